//! The range of an expression, and what a condition says of its operands.

use std::rc::Rc;

use super::Analysis;
use super::state::{State, join, same_value};
use crate::analysis::Interval;
use crate::dtype::DType;
use crate::ir::*;

/// Conditions on expressions that are remembered at once.
const MOST_CONDITIONS: usize = 12;
/// A value that is known to reach no further below zero than this was made to, and is not merely unknown.
const PLAINLY_NEGATIVE: i128 = 100;

impl Analysis<'_> {
    /// The states in which a condition is true and false. It leaves the current one undefined.
    pub fn branch(&mut self, condition: &mut Expr) -> (Option<State>, Option<State>) {
        if self.state.is_none() {
            return (None, None);
        }
        match &mut condition.kind {
            ExprKind::Literal(Literal::Int(0), _) => (None, self.state.take()),
            ExprKind::Literal(..) => (self.state.take(), None),
            ExprKind::Unary(UnaryOp::Not, operand) => {
                let (when_true, when_false) = self.branch(operand);
                (when_false, when_true)
            }
            ExprKind::And(pair) => {
                let (first_true, first_false) = self.branch(&mut pair[0]);
                self.state = first_true;
                let (when_true, second_false) = self.branch(&mut pair[1]);
                (when_true, join(first_false, second_false))
            }
            ExprKind::Or(pair) => {
                let (first_true, first_false) = self.branch(&mut pair[0]);
                self.state = first_false;
                let (second_true, when_false) = self.branch(&mut pair[1]);
                (join(first_true, second_true), when_false)
            }
            ExprKind::Compare(comparison, pair) if pair[0].ty.is_integer() => {
                let (a, b) = (self.eval(&mut pair[0]), self.eval(&mut pair[1]));
                let before = self.state.take();
                let [when_true, when_false] = [*comparison, comparison.negated()].map(|comparison| {
                    let (a_passing, b_passing) = (a.passing(comparison, b), b.passing(comparison.mirrored(), a));
                    self.state = before.clone();
                    if a_passing.is_empty() || b_passing.is_empty() {
                        return self.state.take().filter(|_| !self.settles(a, b));
                    }
                    self.constrain(&pair[0], a_passing);
                    self.constrain(&pair[1], b_passing);
                    self.note_order(comparison, &pair[0], &pair[1]);
                    self.state.take()
                });
                if self.recording && when_true.is_some() != when_false.is_some() {
                    condition.facts.outcome = Some(when_true.is_some());
                }
                (when_true, when_false)
            }
            ExprKind::Compare(comparison, pair) if pair[0].ty.is_float() => self.compare_floats(*comparison, pair),
            ExprKind::Var(var) if let Some(truth) = self.known_truth(*var) => {
                if self.recording {
                    condition.facts.outcome = Some(truth);
                }
                if truth { (self.state.take(), None) } else { (None, self.state.take()) }
            }
            _ => {
                self.compute(condition, false);
                (self.state.clone(), self.state.take())
            }
        }
    }

    /// Whether a choice between such values is made while compiling. One between two arguments would as a rule only
    /// multiply the variants of the kernel.
    fn settles(&self, a: Interval, b: Interval) -> bool {
        self.bounds.settles_tests || !(a.is_single() && b.is_single())
    }

    fn known_truth(&self, var: VarId) -> Option<bool> {
        Some(self.state.as_ref()?.vars.get(var.0)).filter(|range| range.is_single()).map(|range| range.low != 0)
    }

    /// Notes that `expr` is within `range`.
    pub fn constrain(&mut self, expr: &Expr, range: Interval) {
        let Some(state) = &mut self.state else { return };
        match &expr.kind {
            ExprKind::Var(var) => {
                let narrowed = state.vars.get(var.0).clamped(range.low, range.high);
                if !narrowed.is_empty() {
                    state.vars.set(var.0, narrowed);
                }
            }
            ExprKind::Convert(inner) if inner.ty.is_integer() && keeps_values(inner.ty, expr.ty) => {
                self.constrain(inner, range)
            }
            _ if expr.is_literal() || !same_value(expr, expr) => {}
            _ => match state.conditions.iter().position(|(known, _)| same_value(known, expr)) {
                Some(at) => state.conditions[at].1 = state.conditions[at].1.clamped(range.low, range.high),
                None if state.conditions.len() < MOST_CONDITIONS => {
                    state.conditions.push((Rc::new(expr.clone()), range))
                }
                None => {}
            },
        }
    }

    pub fn eval(&mut self, expr: &mut Expr) -> Interval {
        self.eval_part(expr, false)
    }

    /// `exact` is whether a sum or product here may be assumed not to overflow.
    fn eval_part(&mut self, expr: &mut Expr, exact: bool) -> Interval {
        let all = Interval::all(expr.ty);
        let (mut range, proven) = if expr.ty == DType::Bool && !expr.is_atom() {
            let before = self.state.clone();
            let (when_true, when_false) = self.branch(expr);
            self.state = before;
            let truth = Interval::new(when_false.is_none().into(), when_true.is_some().into());
            (if self.bounds.settles_tests { truth } else { all }, false)
        } else {
            self.compute(expr, exact)
        };
        if let Some((_, known)) =
            self.state.iter().flat_map(|state| &state.conditions).find(|(known, _)| same_value(known, expr))
        {
            range = range.clamped(known.low, known.high);
        }
        if !self.bounds.trusting {
            range = Interval::new(range.low, range.high);
        }
        if range.is_empty() || expr.ty.limits().is_none() {
            return all;
        }
        if self.recording {
            expr.facts.non_negative = range.low >= 0;
            expr.facts.fits_i32 = range.fits(DType::I32);
            expr.facts.proven |= proven;
        }
        range
    }

    fn compute(&mut self, expr: &mut Expr, exact: bool) -> (Interval, bool) {
        let (ty, all) = (expr.ty, Interval::all(expr.ty));
        match &mut expr.kind {
            ExprKind::Literal(Literal::Int(value), _) => (Interval::exactly(*value), true),
            ExprKind::Var(var) => (self.state.as_ref().map_or(all, |state| state.vars.get(var.0)), false),
            ExprKind::Extent(array, axis) => (self.extents[array.0][*axis], false),
            ExprKind::Query(query) => (self.answer(*query), false),
            ExprKind::Binary(BinaryOp::Ratio | BinaryOp::Excess, pair) => {
                let is_exact = pair
                    .each_mut()
                    .map(|operand| self.eval(operand).within(Interval::EXACT_IN_F64) || operand.ty.is_float());
                if self.recording {
                    expr.facts.proven = is_exact == [true; 2];
                }
                (all, false)
            }
            ExprKind::Binary(op, pair) if ty.is_integer() => {
                let exact = exact
                    && matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply)
                    && ty.is_signed()
                    && ty.size() >= 4;
                let (mut a, mut b) = (self.eval_part(&mut pair[0], exact), self.eval_part(&mut pair[1], exact));
                if self.non_negative && matches!(op, BinaryOp::FloorDivide | BinaryOp::Modulo) {
                    // `(i - 1) % n` is written for the sake of its negative case.
                    if *op == BinaryOp::FloorDivide || a.low < -PLAINLY_NEGATIVE {
                        a = self.take_as_non_negative(&mut pair[0], a);
                    }
                    b = self.take_as_non_negative(&mut pair[1], b);
                }
                let (mut range, mut proven) = Interval::binary(*op, a, b, ty);
                if self.bounds.trusting && matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply) {
                    let least = self.least_difference(*op, pair).unwrap_or(i128::MIN);
                    let unbounded = Interval::unbounded(*op, a, b).clamped(least, i128::MAX);
                    proven |= exact || expr.facts.proven || unbounded.within(all);
                    if proven {
                        range = range.clamped(unbounded.low, unbounded.high);
                    }
                }
                pair[1].facts.power_of_two = *op == BinaryOp::Modulo && b.is_single() && b.low.count_ones() == 1;
                // A product keeps its factor when it is cut off at the limits.
                let factor = [a, b].into_iter().find(|side| *op == BinaryOp::Multiply && side.is_single());
                let unbounded = expr.mark.check().map(|_| Interval::unbounded(*op, a, b));
                if self.recording && self.settles(a, b) {
                    expr.facts.outcome = Interval::gives_first(*op, a, b);
                }
                let is_exact = exact || expr.facts.proven && matches!(op, BinaryOp::Add | BinaryOp::Multiply);
                let non_negative = a.low >= 0 && b.low >= 0 && *op != BinaryOp::Subtract;
                let ids =
                    self.tiles.position(expr).map(|axis| Interval::new(0, self.bounds.global_size[axis].high - 1));
                match (ids.filter(|ids| ids.within(all)), unbounded) {
                    (Some(ids), _) => {
                        self.clear_mark(expr);
                        (if proven { range.clamped(ids.low, ids.high) } else { ids }, true)
                    }
                    (_, Some(unbounded)) if unbounded.within(all) || expr.mark.is_exact() => {
                        let factor = factor.map_or(1, |factor| factor.low.abs().max(1));
                        let checked = self.checked(expr, unbounded);
                        let limits = [checked.low, checked.high].map(|limit| limit / factor * factor);
                        (range.clamped(limits[0], limits[1]), proven)
                    }
                    (_, Some(unbounded)) if non_negative && unbounded.fits(DType::U64) => {
                        self.clear_mark(expr);
                        (range, proven)
                    }
                    _ if is_exact && !proven => (if non_negative { all.clamped(0, all.high) } else { all }, true),
                    _ => (range, proven),
                }
            }
            ExprKind::Unary(op, operand) if ty.is_integer() => {
                let value = self.eval(operand);
                let negated = Interval::binary(BinaryOp::Subtract, Interval::exactly(0), value, ty);
                let unbounded = Interval::new(-value.high, -value.low);
                match *op {
                    UnaryOp::Negate if expr.mark.is_exact() => (self.checked(expr, unbounded), negated.1),
                    UnaryOp::Abs if expr.mark.is_exact() => {
                        (self.checked(expr, value.join(unbounded).clamped(0, i128::MAX)), negated.1)
                    }
                    UnaryOp::Negate => negated,
                    UnaryOp::Abs if negated.1 => (value.join(negated.0).clamped(0, all.high), true),
                    UnaryOp::Invert if ty.is_signed() => (Interval::new(!value.high, !value.low), true),
                    _ => (all, false),
                }
            }
            ExprKind::Convert(inner) if ty.is_integer() && inner.ty.limits().is_some() => {
                let value = self.eval_part(inner, exact && keeps_values(inner.ty, ty));
                match value.within(all) {
                    false if self.bounds.trusting && expr.facts.proven => (value.clamped(all.low, all.high), true),
                    fits if expr.mark.is_exact() => (self.checked(expr, value), fits),
                    true => (value, true),
                    false => (all, false),
                }
            }
            ExprKind::Convert(inner) if ty.is_integer() && inner.ty.is_float() => self.truncate(expr),
            ExprKind::Select(parts) => {
                let [condition, then, otherwise] = &mut **parts;
                let before = self.state.clone();
                let (when_true, when_false) = self.branch(condition);
                let mut range = Interval::EMPTY;
                for (state, arm) in
                    [(when_true, then), (when_false, otherwise)].into_iter().filter(|(state, _)| state.is_some())
                {
                    self.state = state;
                    range = range.join(self.eval(arm));
                }
                self.state = before;
                (range, false)
            }
            ExprKind::Index(_, pair) => {
                let (index, extent) = (self.eval_part(&mut pair[0], self.bounds.trusting), self.eval(&mut pair[1]));
                let index = if self.non_negative { self.take_as_non_negative(&mut pair[0], index) } else { index };
                let in_bounds = Interval::new(0, (extent.high - 1).max(0));
                let range = if index.low >= 0 { in_bounds.clamped(index.low, index.high) } else { in_bounds };
                (range, index.within(Interval::new(-extent.low, extent.low - 1)))
            }
            ExprKind::Require(requirement, _, operand) => {
                let value = self.eval(operand);
                let passing = match requirement {
                    Requirement::NonZero => value.passing(Comparison::NotEqual, Interval::exactly(0)),
                    Requirement::NonNegative => value.clamped(0, all.high),
                    _ => return (value, false),
                };
                (passing, if *requirement == Requirement::NonZero { !value.contains(0) } else { value.low >= 0 })
            }
            ExprKind::Call(callee, args) => {
                self.call(*callee, args);
                (self.result_of(*callee, ty), false)
            }
            _ => {
                expr.each_child_mut(&mut |operand| _ = self.eval(operand));
                (all, false)
            }
        }
    }

    /// What the user has promised of an operand, unless it is always negative.
    fn take_as_non_negative(&self, operand: &mut Expr, range: Interval) -> Interval {
        operand.facts.non_negative |= self.recording && range.high >= 0;
        if range.high >= 0 { range.clamped(0, range.high) } else { range }
    }

    /// The values of an expression that faults unless its `unbounded` result fits its type.
    fn checked(&self, expr: &mut Expr, unbounded: Interval) -> Interval {
        let all = Interval::all(expr.ty);
        if unbounded.within(all) {
            self.clear_mark(expr);
        }
        Some(unbounded.clamped(all.low, all.high)).filter(|range| !range.is_empty()).unwrap_or(all)
    }

    pub fn clear_mark(&self, expr: &mut Expr) {
        if self.recording {
            expr.mark = Mark::None;
        }
    }

    fn answer(&self, query: Query) -> Interval {
        let Some(axis) = query.axis() else { return Interval::all(DType::I64) };
        let (global, local) = (self.bounds.global_size[axis], self.bounds.local_size[axis]);
        let margin = self.bounds.margins[axis].into();
        let groups = Interval::new((global.low / local.high).max(1), (global.high / local.low).max(1));
        match query {
            Query::GlobalSize(_) => global,
            Query::LocalSize(_) => local,
            Query::NumGroups(_) => groups,
            Query::GlobalId(_) => Interval::new(margin, global.high - 1 - margin),
            Query::LocalId(_) => Interval::new(0, local.high - 1),
            Query::GroupId(_) => Interval::new(0, groups.high - 1),
            _ => Interval::new(1, global.high),
        }
    }
}
