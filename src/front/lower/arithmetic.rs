//! Arithmetic: the result's type, and the faults that it may raise.

use rustpython_parser::ast;

use super::lowerer::{Fail, Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, Bool, F32, F64, I8, I64};
use crate::front::spellings::IntegerDivision;
use crate::front::types::constant::{Const, TooLarge};
use crate::front::types::ty::{Class, Kind, Lineage, Ty};
use crate::front::types::value::Scalar;
use crate::ir::BinaryOp::*;
use crate::ir::{BinaryOp, Comparison, Expr, ExprKind, Requirement, SiteKind, UnaryOp, math};
use crate::limits;

/// A value and where it was written.
pub type Operand = (Scalar, Span);

pub fn too_large(span: Span) -> Fail {
    Diagnostic::new(span, format!("this constant is larger than the limit of {} bits", limits::CONSTANT_BITS)).into()
}

/// Whether this product, quotient or power of Python floats would be computed in `f32`, and lose a constant to zero or
/// infinity there.
fn may_leave_f32(op: BinaryOp, left: Class, right: Class) -> bool {
    let is_narrowed = left.python && right.python && left.promote(right).is_some_and(|class| class.dtype == F32);
    is_narrowed && left.is_extreme && (right.is_extreme || op == Power)
}

impl Lowerer<'_, '_> {
    pub fn operator(
        &mut self,
        op: ast::Operator,
        left: Operand,
        right: Operand,
        span: Span,
        wants_integer: bool,
    ) -> Res<Scalar> {
        let op = match op {
            ast::Operator::Add => Add,
            ast::Operator::Sub => Subtract,
            ast::Operator::Mult => Multiply,
            ast::Operator::Div => Divide,
            ast::Operator::FloorDiv => FloorDivide,
            ast::Operator::Mod => Modulo,
            ast::Operator::Pow => Power,
            ast::Operator::LShift => ShiftLeft,
            ast::Operator::RShift => ShiftRight,
            ast::Operator::BitAnd => BitAnd,
            ast::Operator::BitOr => BitOr,
            ast::Operator::BitXor => BitXor,
            ast::Operator::MatMult => {
                return Err(Diagnostic::new(span, "`@` takes vectors and matrices, not numbers").into());
            }
        };
        let integers = left.0.class().kind() <= Kind::Int && right.0.class().kind() <= Kind::Int;
        match self.scope.spelling.integer_division {
            IntegerDivision::Ambiguous(message) if op == Divide && integers => {
                if !wants_integer {
                    let help = "write `a // b` for an integer, or `float(a) / b` for a fraction";
                    return Err(Diagnostic::new(span, message).help(help).into());
                }
                let class = self.promoted(&left.0, &right.0, span)?;
                let class = if class.dtype == Bool { Class::python(I64) } else { class };
                self.apply(Divide, class, left, right, span)
            }
            _ => self.arithmetic(op, left, right, span),
        }
    }

    pub fn promoted(&self, a: &Scalar, b: &Scalar, span: Span) -> Res<Class> {
        a.class().promote(b.class()).ok_or_else(|| {
            let message = format!("{} and {} have no common integer type", a.dtype(), b.dtype());
            Diagnostic::new(span, message)
                .note("NumPy would round both to f64")
                .help("convert one of them, with `u64(...)` or `i64(...)`")
                .into()
        })
    }

    /// An operator with Python's and NumPy's typing.
    pub fn arithmetic(&mut self, op: BinaryOp, left: Operand, right: Operand, span: Span) -> Res<Scalar> {
        let python = left.0.class().python && right.0.class().python;
        let integers = left.0.class().kind() <= Kind::Int && right.0.class().kind() <= Kind::Int;
        if op == Divide && integers && python {
            return self.ratio(left, right);
        }
        let class = if op == Divide && integers { Class::sized(F64) } else { self.promoted(&left.0, &right.0, span)? };
        let negative = right.0.ty.known.as_ref().is_some_and(Const::is_negative);
        let refuse = |message: String, help: &str| Err(Diagnostic::new(span, message).help(help).into());
        let (op, class) = match (op, class.kind()) {
            (BitAnd | BitOr | BitXor, Kind::Bool) => (op, class),
            (Add, Kind::Bool) if !python => (BitOr, class),
            (Multiply, Kind::Bool) if !python => (BitAnd, class),
            (Subtract, Kind::Bool) if !python => {
                return refuse("NumPy's booleans cannot be subtracted".into(), "use `!=`, or convert with `int(...)`");
            }
            (_, Kind::Bool) => (op, Class::new(I8, python)),
            (Power, Kind::Int) if negative && python => (op, Class::python(F64)),
            (Power, Kind::Int) if negative => {
                return refuse(
                    "a sized integer cannot be raised to a negative power".into(),
                    "convert it with `float(...)`",
                );
            }
            (ShiftLeft | ShiftRight, Kind::Int) if negative && python => {
                return refuse("a shift count cannot be negative".into(), "shift the other way");
            }
            (BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight, Kind::Float | Kind::Complex) => {
                let help = if op == BitXor { "a power is written `**`" } else { "convert with `int(...)`" };
                return refuse(format!("`{}` needs integers, and here it has {}", op.symbol(), class.as_type()), help);
            }
            (BitAnd | BitOr | BitXor, _)
                if let lineage @ Lineage::Flag(_) = left.0.class().lineage.join(right.0.class().lineage)
                    && python =>
            {
                let result = self.apply(op, class, left, right, span)?;
                if !result.class().is_non_negative() {
                    return refuse("an `IntFlag` changes a negative result".into(), "convert it with `int(...)`");
                }
                return Ok(result.of_lineage(lineage));
            }
            (FloorDivide | Modulo, Kind::Complex) => {
                return refuse(format!("`{}` cannot take complex numbers", op.symbol()), "take `.real` or `.imag`");
            }
            (_, Kind::Int) if python && (left.0.ty.known.is_none() || right.0.ty.known.is_none()) => {
                return self.on_ints(op, left, right, span);
            }
            (Multiply | Divide | Power, Kind::Float) if may_leave_f32(op, left.0.class(), right.0.class()) => {
                return self.apply_to_extremes(op, left, right, span);
            }
            _ => (op, class),
        };
        self.apply(op, class, left, right, span)
    }

    /// Computes in 64 bits, as Python does for the constant in `max(x, 1e-30) ** 2`. An operand that an `f32` holds is
    /// not that constant, and NumPy then rounds the result.
    fn apply_to_extremes(&mut self, op: BinaryOp, mut left: Operand, mut right: Operand, span: Span) -> Res<Scalar> {
        let mut is_f32 = Expr::bool(false);
        for (operand, _) in [&mut left, &mut right].into_iter().filter(|side| side.0.class().mostly.is_some()) {
            operand.expr = self.repeatable("operand", operand.expr.take());
            let rounded = operand.expr.clone().to(F32).to(F64);
            is_f32 = is_f32.or(Expr::compare(Comparison::Equal, rounded, operand.expr.clone()));
        }
        let wide = self.apply(op, Class::python(F64), left.clone(), right.clone(), span)?;
        let narrow = self.apply(op, Class::sized(F32), left, right, span)?;
        Ok(Scalar::new(Expr::select(is_f32, narrow.expr.to(F64), wide.expr), Class::python(F64)))
    }

    fn ratio(&mut self, (left, left_span): Operand, (right, right_span): Operand) -> Res<Scalar> {
        if let (Some(a), Some(b)) = (&left.ty.known, &right.ty.known) {
            return Ok(Scalar::literal(a.ratio(b)).computed_from([&left, &right], |[a, b]| Expr::binary(Divide, a, b)));
        }
        let is_wide = |side: &Scalar| !side.class().fits(I64);
        let dtype = if is_wide(&left) || is_wide(&right) { F64 } else { I64 };
        let (a, b) = (self.convert(left, dtype, left_span)?, self.convert(right, dtype, right_span)?);
        Ok(Scalar::new(
            Expr { ty: F64, ..Expr::binary(if dtype == I64 { Ratio } else { Divide }, a, b) },
            Class::python(F64),
        ))
    }

    /// An operator on operands that are converted to `class`.
    pub fn apply(
        &mut self,
        op: BinaryOp,
        class: Class,
        (left, left_span): Operand,
        (right, right_span): Operand,
        span: Span,
    ) -> Res<Scalar> {
        let dtype = class.dtype;
        let exact = class.python && dtype == I64;
        let known = match (&left.ty.known, &right.ty.known) {
            // Each of its four products rounds to `f32`.
            _ if dtype == DType::C64 && matches!(op, Multiply | Divide) => None,
            (Some(a), Some(b)) if exact => Const::binary(op, a, b).map_err(|TooLarge| too_large(span))?,
            (Some(a), Some(b)) => {
                Const::binary(op, &a.to(dtype), &b.to(dtype)).ok().flatten().map(|result| result.to(dtype))
            }
            _ => None,
        };
        let written_out = left.expr.is_literal() && right.expr.is_literal();
        let noted = |result: Scalar| result.computed_from([&left, &right], |[a, b]| Expr::binary(op, a, b));
        if exact && let Some(known) = &known {
            let fits = |known: &Option<Const>| known.as_ref().is_some_and(|known| known.fits(I64));
            if written_out || !(known.fits(I64) && fits(&left.ty.known) && fits(&right.ty.known)) {
                return Ok(noted(Scalar::literal(known.clone())));
            }
        }
        let folded = known.clone().filter(|_| written_out).map(|known| noted(Scalar::constant(known, dtype, false)));

        let (a_sign, b_sign) = (left.class().is_non_negative(), right.class().is_non_negative());
        let non_negative = match op {
            Subtract => false,
            Modulo => b_sign,
            ShiftLeft | ShiftRight | Power => a_sign,
            BitAnd | Max => a_sign || b_sign,
            _ => a_sign && b_sign,
        };
        let divisor = right.ty.known.clone().map(|known| known.to(dtype));
        let (a, b) = (self.convert(left, dtype, left_span)?, self.convert(right, dtype, right_span)?);
        let expr = match op {
            _ if let Some(folded) = folded => folded.expr,
            Divide | Remainder | FloorDivide | Modulo
                if dtype.is_integer() && divisor.as_ref().is_none_or(Const::is_zero) =>
            {
                let b = self.require(Requirement::NonZero, SiteKind::DivisionByZero, b, span);
                Expr::binary(op, a, b)
            }
            Power => self.power([a, b], divisor, class, [a_sign, b_sign], span),
            ShiftLeft | ShiftRight
                if exact && !b_sign && self.scope.file.id != crate::front::source::files::SUPPORT =>
            {
                Expr::binary(op, a, self.require(Requirement::NonNegative, SiteKind::NegativeShift, b, span))
            }
            _ => Expr::binary(op, a, b),
        };
        // The support library is written so that its signed arithmetic does not overflow.
        let trusted = self.scope.file.id == crate::front::source::files::SUPPORT && matches!(op, Add | Subtract);
        let expr = if trusted && matches!(expr.kind, ExprKind::Binary(..)) { expr.proven() } else { expr };
        let is_settled = exact && known.is_some() || op == Power;
        let expr = if is_settled { expr } else { self.without_overflow(expr, class, non_negative, span) };
        Ok(match known {
            Some(known) => Scalar { expr, ty: Ty::constant(known, dtype, class.python) },
            None if exact && non_negative => Scalar::new(expr, Class::count()),
            None => Scalar::new(expr, class.at_run_time()),
        })
    }

    fn require(&mut self, requirement: Requirement, kind: SiteKind, value: Expr, span: Span) -> Expr {
        value.requiring(requirement, self.site(span, kind))
    }

    /// `signs` says of each operand whether it is known not to be negative.
    fn power(
        &mut self,
        [base, exponent]: [Expr; 2],
        known: Option<Const>,
        class: Class,
        signs: [bool; 2],
        span: Span,
    ) -> Expr {
        let dtype = base.ty;
        // Each product rounds, which the narrow types cannot afford more than once.
        let most = if dtype == DType::F16 || dtype.is_complex() { 2.0 } else { 3.0 };
        let least = if base.reads_updated_element() { 2.0 } else { 1.0 };
        let power = match known.as_ref().map(Const::parts).filter(|_| !(dtype.is_signed() && self.is_sanitised())) {
            Some([count, 0.0]) if exponent.is_literal() && count.fract() == 0.0 && (least..=most).contains(&count) => {
                let base = self.repeatable("base", base);
                return (1..count as usize).fold(base.clone(), |product, _| {
                    self.without_overflow(Expr::binary(Multiply, product, base.clone()), class, signs[0], span)
                });
            }
            // As NumPy does for an array. No `pow` is nearer.
            Some([-1.0, 0.0]) if exponent.is_literal() && dtype.is_float() => {
                Expr::binary(Divide, Expr::int(1, I64).to(dtype), base)
            }
            _ if dtype.is_float() => Expr::math(&math::POW, vec![base, exponent]),
            _ if dtype.is_signed() && known.is_none() && !(signs[1] && dtype == I64) => {
                let exponent = self.require(Requirement::NonNegative, SiteKind::NegativeExponent, exponent, span);
                Expr::binary(Power, base, exponent)
            }
            _ => Expr::binary(Power, base, exponent),
        };
        self.without_overflow(power, class, signs[0], span)
    }

    pub fn unary(&mut self, op: ast::UnaryOp, operand: Scalar, span: Span) -> Res<Scalar> {
        let class = operand.class();
        let refuse = |message: &str, help: &str| Err(Diagnostic::new(span, message).help(help).into());
        let (op, class) = match (op, class.kind()) {
            (ast::UnaryOp::Invert, Kind::Bool) if !class.python => {
                return Ok(Scalar::new(operand.expr.negated(), class));
            }
            (ast::UnaryOp::Invert, Kind::Bool) if !operand.expr.is_literal() => {
                return refuse(
                    "`~` on a `bool` is ambiguous: Python gives -1 or -2, and NumPy the opposite truth",
                    "write `not x`, or `~int(x)`",
                );
            }
            (ast::UnaryOp::Invert, _) if let Lineage::Flag(bits) = class.lineage => {
                return match bits {
                    Some(bits) => self.other_flags(operand, bits, span),
                    None => refuse("`~` of an `IntFlag` depends on its class's members", "write `~int(x)`"),
                };
            }
            (ast::UnaryOp::Invert, Kind::Float | Kind::Complex) => {
                return refuse("`~` needs an integer", "convert with `int(...)`");
            }
            (_, Kind::Bool) if !class.python => {
                return refuse("NumPy's booleans have no sign", "write `not x`, or convert with `int(...)`");
            }
            (ast::UnaryOp::UAdd, _) if class.mostly.is_some() => return Ok(operand),
            (ast::UnaryOp::USub, _) if class.mostly.is_some() => (UnaryOp::Negate, class),
            (ast::UnaryOp::UAdd, _) => {
                return self.cast(
                    operand,
                    Class::new(if class.dtype == Bool { I64 } else { class.dtype }, class.python),
                    span,
                );
            }
            (ast::UnaryOp::Invert, _) => {
                (UnaryOp::Invert, Class::new(if class.python { I64 } else { class.dtype }, class.python))
            }
            (_, kind) => {
                (UnaryOp::Negate, Class::new(if kind == Kind::Bool { I64 } else { class.dtype }, class.python))
            }
        };
        let known = operand.ty.known.as_ref().map(|known| match known {
            Const::Int(value) if op == UnaryOp::Invert => Const::Int(!value),
            _ => known.negated(),
        });
        self.apply_unary(op, operand, known, class, span)
    }

    /// `known` is the exact result, if the operand is a constant.
    pub fn apply_unary(
        &mut self,
        op: UnaryOp,
        operand: Scalar,
        known: Option<Const>,
        class: Class,
        span: Span,
    ) -> Res<Scalar> {
        match known {
            Some(known) => {
                let known = if class.python { known } else { known.to(class.dtype) };
                Ok(Scalar::constant(known, class.dtype, class.python)
                    .computed_from([&operand], |[a]| Expr::unary(op, a)))
            }
            None => {
                let dtype =
                    if op == UnaryOp::Abs && operand.dtype().is_complex() { operand.dtype() } else { class.dtype };
                let result = Expr::unary(op, self.convert(operand, dtype, span)?);
                Ok(Scalar::new(self.without_overflow(result, class, false, span), class))
            }
        }
    }
}
