//! The methods of numbers.

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, Bool, F16, F32, F64, I64, U16, U32, U64};
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::constant::Const;
use crate::front::types::ty::{Class, Kind};
use crate::front::types::value::Scalar;
use crate::ir::Expr;

pub const OF_NUMBERS: [&str; 6] = ["astype", "bit_count", "bit_length", "is_integer", "item", "view"];

impl Lowerer<'_, '_> {
    /// One of [`OF_NUMBERS`], whose first argument is the number.
    pub fn method_of_number(&mut self, name: &str, mut arguments: Arguments) -> Res<Scalar> {
        let number = self.expect_scalar(arguments.positional.remove(0).0, arguments.span)?;
        let (span, class) = (arguments.span, number.class().computed());
        let lacks = |help: &str| {
            let message = format!("a value of type {} has no method `{name}`", class.as_type());
            Err(Diagnostic::new(span, message).help(help).into())
        };
        match name {
            "astype" | "view" | "item" if class.python => {
                lacks("only NumPy's numbers have it: write `f64(x)` or `i64(x)`")
            }
            "astype" | "view" => {
                let [(dtype, dtype_span)] = arguments.named(["dtype"])?;
                let (dtype, number) = (self.numpy_dtype(dtype, dtype_span)?, self.cast(number, class, span)?);
                if name == "view" {
                    self.bit_cast(number, dtype, span)
                } else {
                    self.written_cast(number, Class::sized(dtype), span)
                }
            }
            _ if !arguments.positional.is_empty() || !arguments.keywords.is_empty() => {
                Err(Diagnostic::new(span, format!("`{name}` takes no arguments")).into())
            }
            "item" => self.cast(number, Class::python(class.dtype), span),
            "is_integer" if class.kind() == Kind::Float => Ok(Scalar::condition(match &number.ty.known {
                Some(known) => Expr::bool(known.parts()[0].fract() == 0.0),
                None => self.support("is_integer", [number], span)?.expr,
            })),
            _ if class.kind() > Kind::Int => lacks("it is for integers"),
            _ if !class.python && (name == "bit_length" || class.dtype == Bool) => {
                lacks(&format!("write `int(x).{name}()`"))
            }
            "is_integer" => {
                self.discard(number.into());
                Ok(Scalar::condition(Expr::bool(true)))
            }
            _ => match &number.ty.known {
                Some(Const::Int(value)) if name == "bit_count" => {
                    Ok(Scalar::literal(Const::int(value.magnitude().count_ones())))
                }
                Some(Const::Int(value)) => Ok(Scalar::literal(Const::int(value.bits()))),
                _ => {
                    let number = self.as_unsigned(number, span)?;
                    let sized = Scalar::new(number.expr.clone(), Class::sized(number.dtype()));
                    let function = if name == "bit_count" { "bitwise_count" } else { "bit_length" };
                    Ok(Scalar::count(self.support(function, [sized], span)?.expr.to(I64)))
                }
            },
        }
    }

    /// `number.view(dtype)`
    pub fn bit_cast(&mut self, number: Scalar, dtype: DType, span: Span) -> Res<Scalar> {
        let (from, to) = (number.dtype(), Class::sized(dtype));
        let unsigned = |float: DType| match float {
            F16 => U16,
            F32 => U32,
            _ => U64,
        };
        if from == dtype {
            return Ok(number);
        }
        if from.size() != dtype.size() || from.is_complex() || dtype.is_complex() || dtype == Bool {
            let error = Diagnostic::new(span, format!("{from} cannot be viewed as {dtype}"));
            return Err(error
                .help("`view` goes between integers and floats of one size; `astype` converts a value")
                .into());
        }
        let known = number.ty.known.as_ref().and_then(|known| match (from, dtype) {
            (F32, _) => Some(Const::int((known.parts()[0] as f32).to_bits())),
            (F64, _) => Some(Const::int(known.parts()[0].to_bits())),
            (_, F32) => Some(Const::Float(f32::from_bits(known.as_i128()? as u32).into())),
            (_, F64) => Some(Const::Float(f64::from_bits(known.as_i128()? as u64))),
            (F16, _) | (_, F16) => None,
            _ => Some(known.clone()),
        });
        // A constant NaN would lose its payload.
        if let Some(known) = known.filter(|known| !known.parts()[0].is_nan()) {
            return Ok(Scalar::constant(known.to(dtype), dtype, false));
        }
        let bits = match from {
            F16 => self.support("half_bits", [Scalar::new(number.expr.to(F32), Class::sized(F32))], span)?.expr,
            F32 | F64 => number.expr.reinterpret(unsigned(from)),
            _ => number.expr,
        };
        let expr = match dtype {
            F16 => self.support("half_to_float", [Scalar::new(bits.to(U16), Class::sized(U16))], span)?.expr.to(F16),
            F32 | F64 => bits.to(unsigned(dtype)).reinterpret(dtype),
            _ => bits.to(dtype),
        };
        Ok(Scalar::new(expr, to))
    }
}
