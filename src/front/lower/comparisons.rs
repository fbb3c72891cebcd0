//! Comparisons, which are exact whatever the two types.

use rustpython_parser::ast;

use super::lowerer::{Fail, Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, F64, I64, U64};
use crate::front::types::constant::Const;
use crate::front::types::ty::{Kind, promote_sized};
use crate::front::types::value::{Scalar, Value};
use crate::ir::BinaryOp::Excess;
use crate::ir::{Comparison, Expr};

fn ambiguous_types(span: Span) -> Fail {
    Diagnostic::new(span, "a type can be compared only with one of its own kind in a kernel")
        .help("write `x.dtype == f64`")
        .into()
}

impl Lowerer<'_, '_> {
    /// `a < b <= c` evaluates each operand once, and stops at the first comparison that fails.
    pub fn comparisons(&mut self, chain: &ast::ExprCompare) -> Res<Expr> {
        let mut left = (self.expr(&chain.left)?, self.span_of(&*chain.left));
        let mut result = Expr::bool(true);
        for (position, (&op, operand)) in chain.ops.iter().zip(&chain.comparators).enumerate() {
            result = self.short_circuit(result, true, |lowerer| {
                if matches!(op, ast::CmpOp::In | ast::CmpOp::NotIn)
                    && position + 1 == chain.ops.len()
                    && let Some(found) = lowerer.in_written(&mut left, operand)?
                {
                    return Ok(if op == ast::CmpOp::In { found } else { found.negated() });
                }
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

    pub fn comparison(
        &mut self,
        op: ast::CmpOp,
        (left, left_span): (Value, Span),
        (right, right_span): (Value, Span),
        span: Span,
    ) -> Res<Expr> {
        use ast::CmpOp::*;
        if let Some(holds) = self.compare_objects(op, &left, &right, span)? {
            return Ok(holds);
        }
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
            (Lt | LtE | Gt | GtE, Value::Tuple(ours), Value::Tuple(theirs)) => {
                let mut both: Vec<_> = ours.iter().chain(theirs).cloned().collect();
                both.iter_mut().for_each(|item| self.settle(item));
                let (ours, theirs) = both.split_at(ours.len());
                return self.compare_in_order(op, ours, theirs, span);
            }
            (Eq | NotEq, Value::None, Value::Scalar(_) | Value::Tuple(_) | Value::None | Value::Text(_))
            | (Eq | NotEq, Value::Scalar(_) | Value::Tuple(_), Value::None | Value::Text(_)) => {
                let is_equal = left == right;
                self.discard(Value::Tuple(vec![left, right]));
                return Ok(Expr::bool(is_equal == (op == Eq)));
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
            (In | NotIn, ..) => {
                let found = self.contains((right, right_span), (left, left_span))?;
                return Ok(if op == In { found } else { found.negated() });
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

    /// The first items that differ decide, and failing that the lengths.
    fn compare_in_order(&mut self, op: ast::CmpOp, ours: &[Value], theirs: &[Value], span: Span) -> Res<Expr> {
        let length = |items: &[Value]| (Scalar::literal(Const::int(items.len())).into(), span);
        let mut holds = self.comparison(op, length(ours), length(theirs), span)?;
        for (a, b) in ours.iter().zip(theirs).rev() {
            let mut compare = |op| self.comparison(op, (a.clone(), span), (b.clone(), span), span);
            let (equal, decides) = (compare(ast::CmpOp::Eq)?, compare(op)?);
            holds = match equal.as_int() {
                Some(0) => decides,
                Some(_) => holds,
                None => self.shallow(Expr::select(equal, holds, decides)),
            };
        }
        Ok(holds)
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
