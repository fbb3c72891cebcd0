//! What a comparison of two values says of their difference: under `i < n`, `n - 1 - i` is not negative.
//!
//! Only an analysis that is `trusting` uses this.

use super::Analysis;
use super::state::same_value;
use crate::analysis::Interval;
use crate::dtype::DType::I64;
use crate::ir::*;

/// `minuend - subtrahend + constant`, with no overflow.
#[derive(Default)]
struct Difference<'a> {
    /// What is added, and what is taken away.
    terms: [Vec<&'a Expr>; 2],
    constant: i128,
}

impl<'a> Difference<'a> {
    fn of(left: &'a Expr, op: BinaryOp, right: &'a Expr) -> Difference<'a> {
        let mut difference = Difference::default();
        difference.add(left, false);
        difference.add(right, op == BinaryOp::Subtract);
        difference
    }

    fn add(&mut self, expr: &'a Expr, is_negated: bool) {
        match &expr.kind {
            ExprKind::Literal(Literal::Int(value), _) => self.constant += if is_negated { -value } else { *value },
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), pair) if expr.facts.proven => {
                self.add(&pair[0], is_negated);
                self.add(&pair[1], is_negated != (*op == BinaryOp::Subtract));
            }
            ExprKind::Convert(inner)
                if inner.ty.is_integer() && (expr.facts.proven || keeps_values(inner.ty, expr.ty)) =>
            {
                self.add(inner, is_negated)
            }
            _ => self.terms[usize::from(is_negated)].push(expr),
        }
    }

    /// The difference of its two terms, as what conditions know it by. No code has this operator on integers, so its
    /// range is not taken for that of a subtraction that may wrap.
    fn key(&self) -> Option<Expr> {
        let [[minuend], [subtrahend]] = self.terms.each_ref().map(Vec::as_slice) else { return None };
        Some(Expr { ty: I64, ..Expr::binary(BinaryOp::Excess, Expr::clone(minuend), Expr::clone(subtrahend)) })
    }
}

impl Analysis<'_> {
    /// Notes that `left comparison right` holds.
    pub fn note_order(&mut self, comparison: Comparison, left: &Expr, right: &Expr) {
        let (lesser, greater, gap) = match comparison {
            _ if !self.bounds.trusting => return,
            Comparison::Less => (left, right, 1),
            Comparison::LessEqual => (left, right, 0),
            Comparison::Greater => (right, left, 1),
            Comparison::GreaterEqual => (right, left, 0),
            Comparison::Equal | Comparison::NotEqual => return,
        };
        let difference = Difference::of(greater, BinaryOp::Subtract, lesser);
        if let Some(key) = difference.key() {
            self.constrain(&key, Interval::new(gap - difference.constant, i128::MAX / 2));
        }
    }

    /// The least that `left op right` can be, if it does not overflow.
    pub fn least_difference(&self, op: BinaryOp, [left, right]: &[Expr; 2]) -> Option<i128> {
        (self.bounds.trusting && matches!(op, BinaryOp::Add | BinaryOp::Subtract)).then_some(())?;
        let difference = Difference::of(left, op, right);
        let key = difference.key()?;
        let (_, range) = self.state.as_ref()?.conditions.iter().find(|(known, _)| same_value(known, &key))?;
        Some(range.low + difference.constant)
    }
}
