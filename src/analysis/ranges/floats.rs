//! The ranges of floats, as far as they bound the integers that are made of them: `int(x)` where `0 <= x < n`.

use super::state::State;
use super::{Analysis, FloatRules};
use crate::analysis::Interval;
use crate::dtype::DType;
use crate::ir::*;

/// The variables whose ranges are remembered at once.
const MOST_REMEMBERED: usize = 16;

/// A value is within these, or else is NaN.
#[derive(Clone, Copy)]
pub struct FloatRange {
    low: f64,
    high: f64,
    may_be_nan: bool,
}

const ANY: FloatRange = FloatRange { low: f64::NEG_INFINITY, high: f64::INFINITY, may_be_nan: true };

impl FloatRange {
    pub fn join(self, other: FloatRange) -> FloatRange {
        let may_be_nan = self.may_be_nan || other.may_be_nan;
        FloatRange { low: self.low.min(other.low), high: self.high.max(other.high), may_be_nan }
    }

    fn of_integers(range: Interval, ty: DType) -> FloatRange {
        let [low, high] = [range.low, range.high].map(|end| Expr::int(end, ty).as_float().unwrap_or(f64::NAN));
        FloatRange { low, high, may_be_nan: false }
    }

    /// After a function that never decreases, such as rounding.
    fn map(self, function: impl Fn(f64) -> f64) -> FloatRange {
        FloatRange { low: function(self.low), high: function(self.high), ..self }
    }

    fn is_finite(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    /// The values for which `self comparison other` is `outcome`, for some value of `other`.
    fn passing(self, comparison: Comparison, other: FloatRange, outcome: bool) -> FloatRange {
        use Comparison::*;
        // A test fails wherever either side is NaN.
        if !outcome && other.may_be_nan || matches!(comparison, Equal | NotEqual) {
            return self;
        }
        let (low, high) = match if outcome { comparison } else { comparison.negated() } {
            Less => (self.low, self.high.min(other.high.next_down())),
            LessEqual => (self.low, self.high.min(other.high)),
            Greater => (self.low.max(other.low.next_up()), self.high),
            _ => (self.low.max(other.low), self.high),
        };
        if low <= high { FloatRange { low, high, may_be_nan: self.may_be_nan && !outcome } } else { self }
    }
}

impl Analysis<'_> {
    pub fn eval_float(&mut self, expr: &mut Expr) -> FloatRange {
        let (ty, computes) = (expr.ty, self.bounds.floats == FloatRules::Computed);
        let rounded = |value| math::round_to(value, ty);
        match &mut expr.kind {
            _ if self.bounds.floats == FloatRules::Unknown => {
                self.eval(expr);
                ANY
            }
            ExprKind::Literal(Literal::Float(value), _) if !value.is_nan() => {
                FloatRange { low: *value, high: *value, may_be_nan: false }
            }
            ExprKind::Var(var) => {
                let known = self.state.iter().flat_map(|state| &state.floats).find(|(known, _)| known == var);
                known.map_or(ANY, |&(_, range)| range)
            }
            ExprKind::Convert(inner) if inner.ty.is_float() => self.eval_float(inner).map(rounded),
            ExprKind::Convert(inner) => FloatRange::of_integers(self.eval(inner), ty),
            ExprKind::Math(function, operands)
                if let math::Fold::Unary(round) = function.fold
                    && [&math::FLOOR, &math::CEIL, &math::TRUNC, &math::RINT].contains(function) =>
            {
                self.eval_float(&mut operands[0]).map(round)
            }
            // It gives its first operand if either is NaN.
            ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), pair) => {
                let (a, b) = (self.eval_float(&mut pair[0]), self.eval_float(&mut pair[1]));
                let pick = if *op == BinaryOp::Min { f64::min } else { f64::max };
                let picked = FloatRange { low: pick(a.low, b.low), high: pick(a.high, b.high), ..a };
                if b.may_be_nan { picked.join(a) } else { picked }
            }
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply), pair) => {
                let (a, b) = (self.eval_float(&mut pair[0]), self.eval_float(&mut pair[1]));
                let apply = |(a, b): (f64, f64)| match op {
                    BinaryOp::Add => rounded(a + b),
                    BinaryOp::Subtract => rounded(a - b),
                    _ => rounded(a * b),
                };
                let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)].map(apply);
                let (low, high) =
                    (corners.into_iter().fold(ANY.high, f64::min), corners.into_iter().fold(ANY.low, f64::max));
                let range = FloatRange { low, high, may_be_nan: a.may_be_nan || b.may_be_nan };
                if computes && a.is_finite() && b.is_finite() { range } else { ANY }
            }
            _ => {
                self.eval(expr);
                ANY
            }
        }
    }

    /// The range of a float's conversion to an integer, and whether it is sure to fit.
    pub fn truncate(&mut self, expr: &mut Expr) -> (Interval, bool) {
        /// The greatest float below 2^63.
        const MOST: i128 = (1 << 63) - 1024;
        let ExprKind::Convert(inner) = &mut expr.kind else { unreachable!("only a conversion truncates") };
        let (value, all) = (self.eval_float(inner), Interval::all(expr.ty));
        let whole = Interval::new(value.low as i128, value.high as i128);
        let inside = whole.clamped(all.low, if expr.ty == DType::I64 { MOST } else { all.high });
        match whole.within(all) && !value.may_be_nan {
            true => {
                self.clear_mark(expr);
                (whole, true)
            }
            false if expr.mark.is_exact() && !inside.is_empty() => (inside, false),
            false => (all, false),
        }
    }

    /// The states in which a comparison of floats is true and false.
    pub fn compare_floats(&mut self, comparison: Comparison, pair: &mut [Expr; 2]) -> (Option<State>, Option<State>) {
        let (sides, [a, b]) = match pair {
            // An integer and a float, which are compared exactly.
            [Expr { kind: ExprKind::Binary(BinaryOp::Excess, sides), facts, .. }, zero]
                if zero.as_float() == Some(0.0) =>
            {
                let (whole, float) = (self.eval(&mut sides[0]), self.eval_float(&mut sides[1]));
                let is_exact = whole.within(Interval::EXACT_IN_F64);
                facts.proven = if self.recording { is_exact } else { facts.proven };
                (&**sides, [if is_exact { FloatRange::of_integers(whole, DType::F64) } else { ANY }, float])
            }
            _ => {
                let ranges = pair.each_mut().map(|side| self.eval_float(side));
                (&*pair, ranges)
            }
        };
        let [when_true, when_false] = [true, false].map(|outcome| {
            let mut state = self.state.clone()?;
            state.bound_float(&sides[0], a.passing(comparison, b, outcome));
            state.bound_float(&sides[1], b.passing(comparison.mirrored(), a, outcome));
            Some(state)
        });
        (when_true, when_false)
    }
}

impl State {
    fn bound_float(&mut self, expr: &Expr, range: FloatRange) {
        match &expr.kind {
            ExprKind::Var(var) if expr.ty.is_float() => self.set_float(*var, range),
            ExprKind::Convert(inner) if keeps_values(inner.ty, expr.ty) => self.bound_float(inner, range),
            _ => {}
        }
    }

    pub fn set_float(&mut self, var: VarId, range: FloatRange) {
        self.floats.retain(|(known, _)| *known != var);
        if range.low.is_finite() || range.high.is_finite() {
            self.floats.drain(..self.floats.len().saturating_sub(MOST_REMEMBERED - 1));
            self.floats.push((var, range));
        }
    }
}
