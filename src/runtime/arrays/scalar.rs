//! Converts scalar arguments to their parameters' types, and to the words that kernels take.

use std::fmt;

use super::element::F16;
use crate::dtype::DType;
use crate::signature::{Number, ParamType};

/// Why a number cannot be given to a parameter.
#[derive(Debug, PartialEq)]
pub enum Misfit {
    /// It would lose its fraction or its imaginary part.
    Kind,
    Range,
}

/// `number` as `dtype` holds it: an `Int` for an integer or a `Bool`. Only a float's low digits may be lost.
#[inline]
pub fn convert(number: Number, dtype: DType) -> Result<Number, Misfit> {
    if let Some((least, greatest)) = dtype.limits() {
        let value = match number {
            Number::Bool(value) => value.into(),
            Number::Int(value) => value,
            Number::Float(value) if value.is_finite() && value.trunc() == value => value as i128,
            _ => return Err(Misfit::Kind),
        };
        return if (least..=greatest).contains(&value) { Ok(Number::Int(value)) } else { Err(Misfit::Range) };
    }
    let round = |value: f64| {
        let rounded = match dtype.part() {
            DType::F16 => F16::from_f64(value).into(),
            DType::F32 => (value as f32).into(),
            _ => value,
        };
        if rounded.is_infinite() && value.is_finite() { Err(Misfit::Range) } else { Ok(rounded) }
    };
    let (re, im) = parts(number);
    match number {
        _ if dtype.is_complex() => Ok(Number::Complex(round(re)?, round(im)?)),
        Number::Complex(..) => Err(Misfit::Kind),
        _ => Ok(Number::Float(round(re)?)),
    }
}

fn parts(number: Number) -> (f64, f64) {
    match number {
        Number::Bool(value) => (value.into(), 0.0),
        Number::Int(value) => (value as f64, 0.0),
        Number::Float(value) => (value, 0.0),
        Number::Complex(re, im) => (re, im),
    }
}

/// The word of a `Slot::Scalar`, for a number that `convert` gave.
#[inline]
pub fn word(number: Number, dtype: DType, imaginary: bool) -> u64 {
    let part = || if imaginary { parts(number).1 } else { parts(number).0 };
    match (dtype.part(), number) {
        (DType::F16, _) => (f64::from(F16::from_f64(part())) as f32).to_bits().into(),
        (DType::F32, _) => (part() as f32).to_bits().into(),
        (DType::F64, _) => part().to_bits(),
        (_, Number::Int(value)) => value as u64,
        _ => part() as u64,
    }
}

/// The type that Python gives a number.
pub fn python_type(number: Number) -> ParamType {
    ParamType::Python(match number {
        Number::Bool(_) => DType::Bool,
        Number::Int(_) => DType::I64,
        Number::Float(_) => DType::F64,
        Number::Complex(..) => DType::C128,
    })
}

/// A number that C has widened to 64-bit words. A float is the bits of an `f64`, and a complex number is two of those.
pub fn from_words(dtype: DType, mut next: impl FnMut() -> u64) -> Number {
    match dtype {
        DType::Bool => Number::Bool(next() != 0),
        DType::U64 => Number::Int(next().into()),
        _ if dtype.is_complex() => Number::Complex(f64::from_bits(next()), f64::from_bits(next())),
        _ if dtype.is_float() => Number::Float(f64::from_bits(next())),
        _ => Number::Int((next() as i64).into()),
    }
}

/// Shows a number much as Python would.
pub struct Shown(pub Number);

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Number::Bool(value) => f.write_str(if value { "True" } else { "False" }),
            Number::Int(value) => write!(f, "{value}"),
            Number::Float(value) => write!(f, "{value:?}"),
            Number::Complex(re, im) => write!(f, "({re:?}{im:+?}j)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dtype::DType::{Bool, C64, F32, I8, I64, U8, U64};
    use crate::signature::Number::{Complex, Float, Int};

    #[test]
    fn a_scalar_converts_only_where_it_fits() {
        let cases = [
            (Int(255), U8, Ok(Int(255))),
            (Int(256), U8, Err(Misfit::Range)),
            (Int(-1), U64, Err(Misfit::Range)),
            (Int(2), Bool, Err(Misfit::Range)),
            (Number::Bool(true), F32, Ok(Float(1.0))),
            (Float(-128.0), I8, Ok(Int(-128))),
            (Float(2.5), I64, Err(Misfit::Kind)),
            (Float(f64::NAN), I64, Err(Misfit::Kind)),
            (Float(2f64.powi(63)), I64, Err(Misfit::Range)),
            (Float(0.1), F32, Ok(Float(0.1_f32.into()))),
            (Float(1e39), F32, Err(Misfit::Range)),
            (Float(f64::INFINITY), F32, Ok(Float(f64::INFINITY))),
            (Int(70_000), DType::F16, Err(Misfit::Range)),
            (Int(3), C64, Ok(Complex(3.0, 0.0))),
            (Complex(1.0, 0.0), F32, Err(Misfit::Kind)),
        ];
        for (number, dtype, want) in cases {
            assert_eq!(convert(number, dtype), want, "{number:?} to {dtype}");
        }
    }
}
