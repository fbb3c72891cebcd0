//! Conversions between the types of scalars, implied and written.

use super::flow::convert_choices;
use super::lowerer::{Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, Bool, F32, I64, U64};
use crate::front::types::ty::{Class, Kind, Ty, kind};
use crate::front::types::value::Scalar;
use crate::ir::*;

impl Lowerer<'_, '_> {
    /// `value` as a `dtype`. A Python constant that does not fit is refused.
    pub fn convert(&mut self, value: Scalar, dtype: DType, span: Span) -> Res<Expr> {
        self.assigned_as(value, Class::sized(dtype), span).map(|converted| converted.expr)
    }

    /// As [`Lowerer::convert`], but a float constant may become infinite.
    pub fn convert_or_overflow(&mut self, value: Scalar, dtype: DType, span: Span) -> Res<Expr> {
        self.converted(value, Class::sized(dtype), false, span).map(|converted| converted.expr)
    }

    /// `value` as a variable that is declared to have this class would hold it.
    pub fn assigned_as(&mut self, value: Scalar, class: Class, span: Span) -> Res<Scalar> {
        let dtype = class.dtype;
        match &value.ty.known {
            Some(known) if value.class().python && kind(dtype) >= Kind::Float && known.overflows(dtype) => {
                let error = Diagnostic::new(span, format!("{known} does not fit in {dtype}"));
                Err(error.help("use `math.inf`, or a wider type").into())
            }
            _ => self.converted(value, class, false, span),
        }
    }

    /// `value` in the class that a function takes it as.
    pub fn cast(&mut self, value: Scalar, class: Class, span: Span) -> Res<Scalar> {
        self.cast_as(value, class, false, span)
    }

    /// `u8(value)`, `int(value)` and the like.
    pub fn written_cast(&mut self, value: Scalar, class: Class, span: Span) -> Res<Scalar> {
        self.cast_as(value, class, true, span)
    }

    fn cast_as(&mut self, mut value: Scalar, class: Class, is_written: bool, span: Span) -> Res<Scalar> {
        let to_int = class.python && class.dtype == I64;
        if class.python && value.class().python && value.dtype() == class.dtype {
            value.ty.class.mostly = None;
            return Ok(value.of_lineage(class.lineage));
        }
        let whole = value.ty.known.as_ref().filter(|_| to_int).and_then(|known| known.truncated());
        if let Some(whole) = whole.filter(|whole| !whole.fits(I64)) {
            return Ok(Scalar::literal(whole));
        }
        let stays_non_negative = to_int && value.class().is_non_negative() && value.dtype() != U64;
        let Scalar { expr, ty } = self.converted(value, class, is_written, span)?;
        Ok(match ty.known {
            Some(known) => Scalar { expr, ty: Ty::constant(known, class.dtype, class.python) },
            None => Scalar::new(expr, if stays_non_negative { Class::count() } else { class }),
        })
    }

    fn converted(&mut self, value: Scalar, to: Class, is_written: bool, span: Span) -> Res<Scalar> {
        let dtype = to.dtype;
        let value = if kind(dtype) == Kind::Int { value } else { self.as_unsigned(value, span)? };
        refuse_misfit(&value, dtype, is_written, span)?;
        let mark = self.conversion_mark(&value, to, is_written, span);
        let Scalar { expr, ty: Ty { class, known } } = value;
        if mark != Mark::None {
            return Ok(Scalar::new(with_mark(expr, dtype, mark), to));
        }
        let known = known.map(|known| if !class.python && dtype.part() == F32 { known.rounded_once() } else { known });
        let retyped = expr.as_var().filter(|_| class.literal);
        let expr = match (retyped.and_then(|var| self.flow.retyped(&mut self.function, var, dtype)), &known, &expr.kind)
        {
            (Some(var), ..) => self.function.read(var),
            (_, Some(known), ExprKind::Literal(_, written)) => known.to_expr(dtype, written.0.clone()),
            (_, Some(known), _) if class.python && dtype != class.dtype => known.to_expr(dtype, None),
            _ => convert_choices(expr, dtype),
        };
        Ok(Scalar { expr, ty: Ty { class: to, known: known.map(|known| known.to(dtype)) } })
    }
}

/// Refuses a conversion that is known, while compiling, to be impossible.
fn refuse_misfit(
    Scalar { expr, ty: Ty { class, known } }: &Scalar,
    dtype: DType,
    is_written: bool,
    span: Span,
) -> Res<()> {
    if class.dtype.is_complex() && !dtype.is_complex() && dtype != Bool {
        let message = format!("a complex number cannot become {dtype}");
        return Err(Diagnostic::new(span, message).help("take `.real`, `.imag` or `abs()`").into());
    }
    let is_int = class.python && class.dtype == I64;
    if let Some(known) = known.as_ref().filter(|known| is_int && dtype.is_integer() && !known.fits(dtype)) {
        let error = Diagnostic::new(span, format!("{known} does not fit in {dtype}"));
        return Err(match [I64, U64].into_iter().find(|&wider| known.fits(wider)) {
            Some(wider) => {
                error.help(format!("a constant takes the type of the value it meets: convert that with `{wider}(...)`"))
            }
            None => error.note("a Python `int` has 64 bits in a kernel"),
        }
        .into());
    }
    // A helper's parameter can take the type in which a wide constant is used.
    let can_retype = class.literal && expr.as_var().is_some() && dtype != I64;
    let is_kept = is_written || !dtype.is_integer() || class.fits(dtype);
    if is_int && known.is_none() && !class.fits(I64) && !(can_retype && is_kept) {
        let error = Diagnostic::new(span, "this constant does not fit in a 64-bit `int`");
        return Err(error.help("write it as `u64(...)`").into());
    }
    Ok(())
}

fn with_mark(value: Expr, dtype: DType, mark: Mark) -> Expr {
    let holds =
        |arm: &Expr| arm.as_int().zip(dtype.limits()).is_some_and(|(int, (low, high))| (low..=high).contains(&int));
    match value.kind {
        _ if mark == Mark::Wrapped && matches!(value.mark, Mark::Exact(_)) => value,
        _ if mark == Mark::Wrapped => value.marked(mark),
        _ if holds(&value) => value.to(dtype),
        ExprKind::Select(parts) if parts[1..].iter().any(Expr::is_literal) => {
            let [condition, then, otherwise] = *parts;
            Expr::select(condition, with_mark(then, dtype, mark), with_mark(otherwise, dtype, mark))
        }
        ExprKind::Convert(ref inner)
            if inner.ty.is_integer() && [value.ty, dtype].iter().all(|&ty| keeps_values(inner.ty, ty)) =>
        {
            value.to(dtype)
        }
        _ => Expr::new(ExprKind::Convert(Box::new(value)), dtype).marked(mark),
    }
}
