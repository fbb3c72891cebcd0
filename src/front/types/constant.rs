//! Arithmetic on constants. Python integers are exact; a sized result is wrapped or rounded by [`Const::to`].

use std::cmp::Ordering;
use std::fmt;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{FromPrimitive, One, Signed, ToPrimitive, Zero};

use crate::dtype::DType;
use crate::ir::math::round_to;
use crate::ir::{BinaryOp, Expr, Formula, Literal};
use crate::limits;
use crate::signature::Number;

#[derive(Clone, Debug)]
pub enum Const {
    /// An integer, or a `bool` as zero or one.
    Int(BigInt),
    Float(f64),
    Complex(f64, f64),
}

impl PartialEq for Const {
    fn eq(&self, other: &Const) -> bool {
        let bits = |value: &Const| value.parts().map(f64::to_bits);
        match (self, other) {
            (Const::Int(a), Const::Int(b)) => a == b,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other) && bits(self) == bits(other),
        }
    }
}

impl fmt::Display for Const {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Const::Int(value) if value.bits() > 128 => write!(f, "an integer of {} bits", value.bits()),
            Const::Int(value) => write!(f, "{value}"),
            Const::Float(value) => write!(f, "{value:?}"),
            Const::Complex(real, imaginary) => write!(f, "({real:?}{imaginary:+?}j)"),
        }
    }
}

/// A constant past [`limits::CONSTANT_BITS`].
pub struct TooLarge;

impl Const {
    pub fn int(value: impl Into<BigInt>) -> Const {
        Const::Int(value.into())
    }

    pub fn as_i128(&self) -> Option<i128> {
        if let Const::Int(value) = self { value.to_i128() } else { None }
    }

    /// The real and imaginary parts.
    pub fn parts(&self) -> [f64; 2] {
        match *self {
            Const::Int(ref value) => [value.to_f64().unwrap_or(f64::NAN), 0.0],
            Const::Float(value) => [value, 0.0],
            Const::Complex(real, imaginary) => [real, imaginary],
        }
    }

    pub fn is_zero(&self) -> bool {
        self.parts() == [0.0, 0.0]
    }

    pub fn is_negative(&self) -> bool {
        self.parts()[0] < 0.0
    }

    /// Whether `dtype` holds it exactly.
    pub fn fits(&self, dtype: DType) -> bool {
        match (self, dtype.limits()) {
            (Const::Int(value), Some((low, high))) => {
                value.to_i128().is_some_and(|value| (low..=high).contains(&value))
            }
            // Every float type holds these.
            (Const::Int(value), None) if value.bits() <= 11 => true,
            (Const::Int(value), None) => BigInt::from_f64(round_to(self.parts()[0], dtype)).as_ref() == Some(value),
            (_, Some(_)) => false,
            (_, None) => self.parts().into_iter().all(|part| part.is_nan() || round_to(part, dtype) == part),
        }
    }

    /// Whether it prints the same once it has been rounded to this float type, as 0.1 does and `math.pi` does not.
    pub fn survives(&self, dtype: DType) -> bool {
        let prints_back = |part: f64| {
            let rounded = round_to(part, dtype);
            let mut decimals = (0..9).filter_map(|digits| format!("{rounded:.digits$e}").parse().ok());
            decimals.find(|&decimal| round_to(decimal, dtype) == rounded) == Some(part)
        };
        self.fits(dtype) || !matches!(self, Const::Int(_)) && self.parts().into_iter().all(prints_back)
    }

    /// Whether it is a float whose cube would overflow an `f32`, or lose digits there.
    pub fn is_extreme(&self) -> bool {
        matches!(*self, Const::Float(value) if value.is_normal() && !(value.powi(3) as f32).is_normal())
    }

    /// `int(value)`, where Python has one.
    pub fn truncated(&self) -> Option<Const> {
        match self {
            Const::Int(_) => Some(self.clone()),
            Const::Float(value) => BigInt::from_f64(value.trunc()).map(Const::Int),
            Const::Complex(..) => None,
        }
    }

    /// Whether a finite value becomes infinite as this float type.
    pub fn overflows(&self, dtype: DType) -> bool {
        let finite = |part: f64| part.is_finite() || matches!(self, Const::Int(_));
        self.parts().into_iter().any(|part| finite(part) && !round_to(part, dtype).is_finite())
    }

    /// The value as `dtype` holds it: wrapped, rounded, or truncated and saturated.
    pub fn to(&self, dtype: DType) -> Const {
        let [real, imaginary] = self.parts().map(|part| round_to(part, dtype));
        match (self, dtype.limits()) {
            _ if dtype == DType::Bool => Const::int(!self.is_zero()),
            (Const::Int(value), Some((low, high))) => {
                Const::Int((value - low).mod_floor(&(high - low + 1).into()) + low)
            }
            (_, Some((low, high))) => Const::int((real as i128).clamp(low, high)),
            _ if dtype.is_complex() => Const::Complex(real, imaginary),
            _ => Const::Float(real),
        }
    }

    /// The nearest `f32` to an integer of NumPy's. One of Python's becomes an `f64` first, which can round otherwise.
    pub fn rounded_once(self) -> Const {
        self.as_i128().map_or(self, |value| Const::Float((value as f32).into()))
    }

    pub fn to_expr(&self, dtype: DType, formula: Option<Formula>) -> Expr {
        match self.to(dtype) {
            Const::Int(value) => Expr::literal(Literal::Int(value.to_i128().unwrap_or(0)), dtype, formula),
            Const::Float(value) => Expr::literal(Literal::Float(value), dtype, formula),
            Const::Complex(real, imaginary) => {
                Expr::complex(Expr::float(real, dtype.part()), Expr::float(imaginary, dtype.part()))
            }
        }
    }

    pub fn to_number(&self, dtype: DType) -> Option<Number> {
        Some(match *self {
            Const::Int(_) if dtype == DType::Bool => Number::Bool(!self.is_zero()),
            Const::Int(_) => Number::Int(self.as_i128()?),
            Const::Float(value) => Number::Float(value),
            Const::Complex(real, imaginary) => Number::Complex(real, imaginary),
        })
    }

    pub fn negated(&self) -> Const {
        match self {
            Const::Int(value) => Const::Int(-value),
            Const::Float(value) => Const::Float(-value),
            Const::Complex(real, imaginary) => Const::Complex(-real, -imaginary),
        }
    }

    pub fn abs(&self) -> Const {
        match self {
            Const::Int(value) => Const::Int(value.abs()),
            Const::Float(value) => Const::Float(value.abs()),
            Const::Complex(real, imaginary) => Const::Float(real.hypot(*imaginary)),
        }
    }

    /// Exact, also between an integer and a float. Complex numbers are equal or unordered.
    pub fn compare(&self, other: &Const) -> Option<Ordering> {
        match (self, other) {
            (Const::Int(a), Const::Int(b)) => Some(a.cmp(b)),
            (Const::Int(a), Const::Float(b)) if b.is_finite() => {
                Some(a.cmp(&BigInt::from_f64(b.floor())?).then(b.floor().partial_cmp(b)?))
            }
            // Even an integer that is too large for a float lies between the infinities.
            (Const::Int(_), Const::Float(b)) => 0.0_f64.partial_cmp(b),
            (Const::Float(_), Const::Int(_)) => other.compare(self).map(Ordering::reverse),
            _ if self.parts()[1] == 0.0 && other.parts()[1] == 0.0 => self.parts()[0].partial_cmp(&other.parts()[0]),
            _ => (self.parts() == other.parts()).then_some(Ordering::Equal),
        }
    }

    /// Python's `/` of two integers, which rounds once.
    pub fn ratio(&self, other: &Const) -> Const {
        let (Const::Int(a), Const::Int(b), false) = (self, other, self.is_zero() || other.is_zero()) else {
            return Const::Float(self.parts()[0] / other.parts()[0]);
        };
        // A quotient of about 100 bits, with its last bit set if anything was cut off, rounds as the exact one does.
        let shift = 100 + b.bits() as i64 - a.bits() as i64;
        let (quotient, rest) = (a.abs() << shift.max(0)).div_rem(&(b.abs() << (-shift).max(0)));
        let size = libm::ldexp((quotient.to_u128().unwrap_or(0) | u128::from(!rest.is_zero())) as f64, -shift as i32);
        Const::Float(if a.is_negative() == b.is_negative() { size } else { -size })
    }

    /// `op` on two constants of one kind. `None` leaves it to run time, where it may fault.
    pub fn binary(op: BinaryOp, left: &Const, right: &Const) -> Result<Option<Const>, TooLarge> {
        let order = right.compare(left);
        Ok(match (op, left, right) {
            (BinaryOp::Min, ..) => Some(if order == Some(Ordering::Less) { right } else { left }.clone()),
            (BinaryOp::Max, ..) => Some(if order == Some(Ordering::Greater) { right } else { left }.clone()),
            (_, Const::Int(a), Const::Int(b)) => integer(op, a, b)?.map(Const::Int),
            (_, Const::Float(a), Const::Float(b)) => float(op, *a, *b).map(Const::Float),
            _ => complex(op, left.parts(), right.parts()).map(|[real, imaginary]| Const::Complex(real, imaginary)),
        })
    }
}

fn integer(op: BinaryOp, a: &BigInt, b: &BigInt) -> Result<Option<BigInt>, TooLarge> {
    use BinaryOp::*;
    let count = b.to_u64().unwrap_or(u64::MAX);
    let result = match op {
        Divide | Remainder | FloorDivide | Modulo if b.is_zero() => return Ok(None),
        Power | ShiftLeft | ShiftRight if b.is_negative() => return Ok(None),
        Add => a + b,
        Subtract => a - b,
        Multiply => a * b,
        Divide => a / b,
        Remainder => a % b,
        FloorDivide => a.div_floor(b),
        Modulo => a.mod_floor(b),
        Power if a.abs() <= BigInt::one() => a.pow(if b.is_zero() { 0 } else { 2 - u32::from(b.is_odd()) }),
        Power if (a.bits() - 1).saturating_mul(count) > limits::CONSTANT_BITS => return Err(TooLarge),
        Power => a.pow(count as u32),
        ShiftLeft if a.is_zero() => BigInt::zero(),
        ShiftLeft if count > limits::CONSTANT_BITS => return Err(TooLarge),
        ShiftLeft => a << count,
        ShiftRight => a >> count.min(a.bits() + 1),
        BitAnd => a & b,
        BitOr => a | b,
        BitXor => a ^ b,
        Min | Max | Ratio | Excess => return Ok(None),
    };
    if result.bits() > limits::CONSTANT_BITS { Err(TooLarge) } else { Ok(Some(result)) }
}

fn float(op: BinaryOp, a: f64, b: f64) -> Option<f64> {
    let rest = a % b;
    let crosses_zero = rest != 0.0 && (rest < 0.0) != (b < 0.0);
    Some(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Subtract => a - b,
        BinaryOp::Multiply => a * b,
        BinaryOp::Divide => a / b,
        BinaryOp::Power => a.powf(b),
        BinaryOp::Modulo if rest == 0.0 => 0.0_f64.copysign(b),
        BinaryOp::Modulo => {
            if crosses_zero {
                rest + b
            } else {
                rest
            }
        }
        BinaryOp::FloorDivide if b == 0.0 => a / b,
        BinaryOp::FloorDivide => match (a - rest) / b - f64::from(u8::from(crosses_zero)) {
            0.0 => 0.0_f64.copysign(a / b),
            nearly => nearly.floor() + f64::from(u8::from(nearly - nearly.floor() > 0.5)),
        },
        _ => return None,
    })
}

fn complex(op: BinaryOp, [a, b]: [f64; 2], [c, d]: [f64; 2]) -> Option<[f64; 2]> {
    match op {
        BinaryOp::Add => Some([a + c, b + d]),
        BinaryOp::Subtract => Some([a - c, b - d]),
        BinaryOp::Multiply => Some([a * c - b * d, a * d + b * c]),
        BinaryOp::Divide if d == 0.0 && c != 0.0 => Some([a / c, b / c]),
        BinaryOp::Divide if c.abs() > d.abs() => {
            Some([a + b * (d / c), b - a * (d / c)].map(|part| part / (c + d * (d / c))))
        }
        BinaryOp::Divide if d != 0.0 => Some([a * (c / d) + b, b * (c / d) - a].map(|part| part / (c * (c / d) + d))),
        _ => None,
    }
}
