//! Arithmetic and comparison: the result's type, and the faults that it may raise.

use rustpython_parser::ast;

use super::constant::{Const, TooLarge};
use super::lowerer::{Fail, Lowerer, Res};
use super::ty::{Class, Kind, Lineage, Ty, promote_sized};
use super::value::{Scalar, Value};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, Bool, F64, I8, I64, U64};
use crate::ir::BinaryOp::{self, *};
use crate::ir::{Comparison, Expr, ExprKind, Requirement, SiteKind, UnaryOp, math};
use crate::limits;

/// A value and where it was written.
pub type Operand = (Scalar, Span);

pub fn too_large(span: Span) -> Fail {
    Diagnostic::new(span, format!("this constant is larger than the limit of {} bits", limits::CONSTANT_BITS)).into()
}

fn matrix_product(span: Span) -> Fail {
    Diagnostic::new(span, "matrix multiplication (`@`) is not supported in kernels").help("write the loop").into()
}

fn ambiguous_types(span: Span) -> Fail {
    Diagnostic::new(span, "a type can be compared only with one of its own kind in a kernel")
        .help("write `x.dtype == f64`")
        .into()
}

impl Lowerer<'_, '_> {
    pub fn binary(&mut self, op: &ast::ExprBinOp, span: Span, wants_integer: bool) -> Res<Scalar> {
        if op.op == ast::Operator::MatMult {
            return Err(matrix_product(span));
        }
        let mut left = [self.expr(&op.left)?];
        let right = self.after(&mut left, |lowerer| lowerer.expr(&op.right))?;
        let ([left], left_span, right_span) = (left, self.span_of(&*op.left), self.span_of(&*op.right));
        let (left, right) = (self.expect_scalar(left, left_span)?, self.expect_scalar(right, right_span)?);
        self.operator(op.op, (left, left_span), (right, right_span), span, wants_integer)
    }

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
            ast::Operator::MatMult => return Err(matrix_product(span)),
        };
        let integers = left.0.class().kind() <= Kind::Int && right.0.class().kind() <= Kind::Int;
        match op {
            Divide if integers && self.scope.compyle && wants_integer => {
                let class = self.promoted(&left.0, &right.0, span)?;
                let class = if class.dtype == Bool { Class::python(I64) } else { class };
                self.apply(Divide, class, left, right, span)
            }
            Divide if integers && self.scope.compyle => Err(Diagnostic::new(
                span,
                "`/` between integers is ambiguous under `@annotate`: compyle truncates, and Python does not",
            )
            .help("write `a // b` for an integer, or `float(a) / b` for a fraction")
            .into()),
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
                if python && left.0.class().lineage.max(right.0.class().lineage) == Lineage::Flag =>
            {
                let result = self.apply(op, class, left, right, span)?;
                if !result.class().is_non_negative() {
                    return refuse("an `IntFlag` changes a negative result".into(), "convert it with `int(...)`");
                }
                return Ok(result.of_lineage(Lineage::Flag));
            }
            (FloorDivide | Modulo, Kind::Complex) => {
                return refuse(format!("`{}` cannot take complex numbers", op.symbol()), "take `.real` or `.imag`");
            }
            (_, Kind::Int) if python && (left.0.ty.known.is_none() || right.0.ty.known.is_none()) => {
                return self.on_ints(op, left, right, span);
            }
            _ => (op, class),
        };
        self.apply(op, class, left, right, span)
    }

    fn ratio(&mut self, (left, left_span): Operand, (right, right_span): Operand) -> Res<Scalar> {
        if let (Some(a), Some(b)) = (&left.ty.known, &right.ty.known) {
            return Ok(Scalar::literal(a.ratio(b)));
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
        if exact && let Some(known) = &known {
            let fits = |known: &Option<Const>| known.as_ref().is_some_and(|known| known.fits(I64));
            if written_out || !(known.fits(I64) && fits(&left.ty.known) && fits(&right.ty.known)) {
                return Ok(Scalar::literal(known.clone()));
            }
        }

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
            _ if written_out && let Some(known) = &known => known.to_expr(dtype, None),
            Divide | Remainder | FloorDivide | Modulo
                if dtype.is_integer() && divisor.as_ref().is_none_or(Const::is_zero) =>
            {
                let b = self.require(Requirement::NonZero, SiteKind::DivisionByZero, b, span);
                Expr::binary(op, a, b)
            }
            Power => self.power([a, b], divisor, class, [a_sign, b_sign], span),
            ShiftLeft | ShiftRight if exact && !b_sign && self.scope.file.id != super::files::SUPPORT => {
                Expr::binary(op, a, self.require(Requirement::NonNegative, SiteKind::NegativeShift, b, span))
            }
            _ => Expr::binary(op, a, b),
        };
        // The support library is written so that its signed arithmetic does not overflow.
        let trusted = self.scope.file.id == super::files::SUPPORT && matches!(op, Add | Subtract);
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
        let power = match known.as_ref().map(Const::parts).filter(|_| !(dtype.is_signed() && self.is_sanitised())) {
            Some([count, 0.0]) if exponent.is_literal() && count.fract() == 0.0 && (1.0..=most).contains(&count) => {
                let base = self.repeatable("base", base);
                return (1..count as usize).fold(base.clone(), |product, _| {
                    self.without_overflow(Expr::binary(Multiply, product, base.clone()), class, signs[0], span)
                });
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
            (ast::UnaryOp::Invert, _) if class.lineage == Lineage::Flag => {
                return refuse("`~` of an `IntFlag` depends on its class's members", "write `~int(x)`");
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
            Some(known) if class.python => Ok(Scalar::constant(known, class.dtype, true)),
            Some(known) => Ok(Scalar::constant(known.to(class.dtype), class.dtype, false)),
            None => {
                let dtype =
                    if op == UnaryOp::Abs && operand.dtype().is_complex() { operand.dtype() } else { class.dtype };
                let result = Expr::unary(op, self.convert(operand, dtype, span)?);
                Ok(Scalar::new(self.without_overflow(result, class, false, span), class))
            }
        }
    }

    /// `a < b <= c` evaluates each operand once, and stops at the first comparison that fails.
    pub fn comparisons(&mut self, chain: &ast::ExprCompare) -> Res<Expr> {
        let mut left = (self.expr(&chain.left)?, self.span_of(&*chain.left));
        let mut result = Expr::bool(true);
        for (position, (&op, operand)) in chain.ops.iter().zip(&chain.comparators).enumerate() {
            result = self.short_circuit(result, true, |lowerer| {
                let mut earlier = [std::mem::replace(&mut left.0, Value::None)];
                let right = lowerer.after(&mut earlier, |lowerer| {
                    let mut right = lowerer.expr(operand)?;
                    if position + 1 < chain.ops.len() {
                        right.each_expr_mut(&mut |expr| *expr = lowerer.repeatable("middle", expr.take()));
                    }
                    Ok(right)
                })?;
                let ([first], first_span) = (earlier, left.1);
                left = (right, lowerer.span_of(operand));
                lowerer.comparison(op, (first, first_span), left.clone(), lowerer.span_of(chain))
            })?;
        }
        Ok(result)
    }

    fn comparison(
        &mut self,
        op: ast::CmpOp,
        (left, left_span): (Value, Span),
        (right, right_span): (Value, Span),
        span: Span,
    ) -> Res<Expr> {
        use ast::CmpOp::*;
        let comparison = match (op, &left, &right) {
            // NumPy's dtypes equal their names and Python's types, and its scalar types do not.
            (Eq | NotEq, Value::Type(a), Value::Type(b)) if a != b && a.dtype() == b.dtype() => {
                return Err(ambiguous_types(span));
            }
            (_, Value::Type(_), Value::Text(_)) | (_, Value::Text(_), Value::Type(_)) => {
                return Err(ambiguous_types(span));
            }
            (Eq | NotEq, Value::Tuple(ours), Value::Tuple(theirs)) => {
                let mut both: Vec<_> = ours.iter().chain(theirs).cloned().collect();
                both.iter_mut().for_each(|item| self.settle(item));
                let mut equal = Expr::bool(ours.len() == theirs.len());
                for (a, b) in both.iter().zip(&both[ours.len()..]) {
                    equal = self.short_circuit(equal, true, |lowerer| {
                        lowerer.comparison(Eq, (a.clone(), left_span), (b.clone(), right_span), span)
                    })?;
                }
                return Ok(if op == Eq { equal } else { equal.negated() });
            }
            (Is | IsNot, Value::None, _)
            | (Is | IsNot, _, Value::None)
            | (Is | IsNot | Eq | NotEq, Value::Type(_) | Value::Text(_), _) => {
                return Ok(Expr::bool((left == right) == matches!(op, Is | Eq)));
            }
            (Is | IsNot, ..) => {
                return Err(Diagnostic::new(span, "`is` is not supported between numbers in kernels")
                    .help("use `==`")
                    .into());
            }
            (In | NotIn, _, Value::Tuple(_)) => {
                let mut operands = Value::Tuple(vec![left, right]);
                self.settle(&mut operands);
                let Value::Tuple(operands) = operands else { unreachable!("built above") };
                let Ok([left, Value::Tuple(items)]) = <[Value; 2]>::try_from(operands) else {
                    unreachable!("built above")
                };
                let mut found = Expr::bool(false);
                for item in items {
                    found = self.short_circuit(found, false, |lowerer| {
                        lowerer.comparison(Eq, (left.clone(), left_span), (item, right_span), span)
                    })?;
                }
                return Ok(if op == In { found } else { found.negated() });
            }
            (In | NotIn, ..) => {
                return Err(Diagnostic::new(span, "`in` is supported only with a tuple in kernels")
                    .help("search in a loop")
                    .into());
            }
            (Eq, ..) => Comparison::Equal,
            (NotEq, ..) => Comparison::NotEqual,
            (Lt, ..) => Comparison::Less,
            (LtE, ..) => Comparison::LessEqual,
            (Gt, ..) => Comparison::Greater,
            (GtE, ..) => Comparison::GreaterEqual,
        };
        let (left, right) = (self.expect_scalar(left, left_span)?, self.expect_scalar(right, right_span)?);
        match left.class().kind().max(right.class().kind()) {
            Kind::Complex if !matches!(op, Eq | NotEq) => Err(Diagnostic::new(span, "complex numbers have no order")
                .help("compare `abs(z)`, `z.real` or `z.imag`")
                .into()),
            Kind::Bool | Kind::Int => self.compare_integers(comparison, left, right, span),
            _ => self.compare_floats(comparison, left, right, span),
        }
    }

    fn compare_floats(&mut self, comparison: Comparison, left: Scalar, right: Scalar, span: Span) -> Res<Expr> {
        let class = self.promoted(&left, &right, span)?;
        if let (Some(a), Some(b), true) =
            (&left.ty.known, &right.ty.known, left.expr.is_literal() && right.expr.is_literal())
        {
            let order = if class.python { a.compare(b) } else { a.to(class.dtype).compare(&b.to(class.dtype)) };
            return Ok(Expr::bool(comparison.holds(order)));
        }
        // Python compares an `int` with a `float` exactly, which rounding the `int` would not be past 2^53.
        let is_small =
            |side: &Scalar| side.ty.known.as_ref().is_some_and(|known| known.abs().parts()[0] < 2.0_f64.powi(53));
        if class.python && class.dtype == F64 && left.dtype() != right.dtype() && !is_small(&left) && !is_small(&right)
        {
            let (comparison, int, float) =
                if left.dtype() == F64 { (comparison.mirrored(), &right, &left) } else { (comparison, &left, &right) };
            if int.dtype() == I64 && int.class().fits(I64) {
                let excess = Expr::binary(
                    Excess,
                    self.convert(int.clone(), I64, span)?,
                    self.convert(float.clone(), F64, span)?,
                );
                return Ok(Expr::compare(comparison, Expr { ty: F64, ..excess }, Expr::zero(F64)));
            }
        }
        let (a, b) =
            (self.convert_or_overflow(left, class.dtype, span)?, self.convert_or_overflow(right, class.dtype, span)?);
        Ok(Expr::compare(comparison, a, b))
    }

    /// Exact, whatever the two types.
    fn compare_integers(&mut self, comparison: Comparison, left: Scalar, right: Scalar, span: Span) -> Res<Expr> {
        let (left, right) = (self.as_unsigned(left, span)?, self.as_unsigned(right, span)?);
        let out_of_range = |constant: &Scalar, other: &Scalar| {
            let beyond = |known: &&Const| !(known.fits(I64) || known.fits(U64) && other.dtype() == U64);
            constant.ty.known.as_ref().filter(beyond).map(|known| known.compare(&Const::int(0)))
        };
        let order = match (&left.ty.known, &right.ty.known) {
            (Some(a), Some(b)) if left.expr.is_literal() && right.expr.is_literal() || !a.fits(I64) || !b.fits(I64) => {
                Some(a.compare(b))
            }
            _ => out_of_range(&left, &right)
                .or(out_of_range(&right, &left).map(|order| order.map(std::cmp::Ordering::reverse))),
        };
        if let Some(order) = order {
            // The outcome holds only for an `int` that has not overflowed, so all of it is still compared.
            let is_int = |side: &&Scalar| side.class().python && side.dtype() == I64 && !side.class().literal;
            if let Some(int) = [&left, &right].into_iter().find(is_int).filter(|int| int.ty.known.is_none()) {
                let alike = if comparison.holds(order) { Comparison::LessEqual } else { Comparison::Greater };
                return Ok(Expr::compare(alike, int.expr.clone(), Expr::int(i64::MAX.into(), I64)));
            }
            self.discard(Value::Tuple(vec![left.into(), right.into()]));
            return Ok(Expr::bool(comparison.holds(order)));
        }
        let holds = |side: &Scalar, dtype: DType| {
            !side.class().python && side.dtype() == dtype || side.class().literal && side.class().fits(dtype)
        };
        let own = [left.dtype(), right.dtype()].into_iter().find(|&dtype| holds(&left, dtype) && holds(&right, dtype));
        let (a, b) = (left.class().at_run_time().dtype, right.class().at_run_time().dtype);
        if let Some(dtype) = own.or(promote_sized(a, b)) {
            return Ok(Expr::compare(comparison, self.convert(left, dtype, span)?, self.convert(right, dtype, span)?));
        }
        // A negative number is below every `u64`.
        let (comparison, signed, unsigned) =
            if a == U64 { (comparison.mirrored(), right, left) } else { (comparison, left, right) };
        let dtype = signed.dtype();
        let (signed, unsigned) = (self.convert(signed, dtype, span)?, self.convert(unsigned, U64, span)?);
        let signed = self.repeatable("signed", signed);
        let unsigned = if unsigned.may_fault() { self.save("unsigned", unsigned) } else { unsigned };
        let negative = Expr::compare(Comparison::Less, signed.clone(), Expr::zero(dtype));
        let otherwise = Expr::compare(comparison, signed.to(U64), unsigned);
        Ok(if comparison.holds(Some(std::cmp::Ordering::Less)) {
            negative.or(otherwise)
        } else {
            negative.negated().and(otherwise)
        })
    }
}
