//! Moves the checks on a loop's counter out of the loop: one test chooses between a copy without them and the original.

use super::defer::{Deferred, defer_checks};
use crate::analysis::effects::Effects;
use crate::analysis::uniformity::Uniformity;
use crate::dtype::DType::{I64, U64};
use crate::ir::*;
use crate::passes::duplicate::Duplicate;
use crate::tuning;

#[derive(Clone, Copy)]
pub struct Rules {
    /// The copy also puts off the checks that remain, if it can.
    pub defers: bool,
    /// The test also covers the indices that are the same in every turn, even where it then parts work-items.
    pub moves_fixed: bool,
}

/// Gives how many loops it changed.
pub fn version_loops(function: &mut Function, effects: &[Effects], Rules { defers, moves_fixed }: Rules) -> usize {
    let is_checked = |expr: &Expr| matches!(expr.kind, ExprKind::Index(..));
    if !any_stmt(&function.body, &mut |stmt| is_candidate(stmt) && stmt.any(&mut |s| s.any_node(&mut { is_checked }))) {
        return 0;
    }
    let original = function.clone();
    let uniformity = Uniformity::of(&original, &original.body, effects);
    let (mut body, reads, mut changed) = (std::mem::take(&mut function.body), original.read_counts(), 0);
    rewrite(&mut body, &mut |mut stmt, out| {
        if !is_candidate(&stmt) {
            return out.push(stmt);
        }
        // A test that parts work-items which the loop keeps together would cost them more than the checks do.
        let may_part = uniformity.operands_vary(&stmt);
        let mut changing = assigned_in(std::slice::from_ref(&stmt));
        changing.extend(stmt.assigned());
        let is_invariant = |expr: &Expr| {
            expr.is_harmless() && !expr.any(&mut |part| part.as_var().is_some_and(|var| changing.contains(&var)))
        };
        let is_fixed = |expr: &Expr| is_invariant(expr) && (may_part || !uniformity.varies(expr));
        let mut fast = Duplicate::default().of(function, &stmt);
        let (StmtKind::For(checked), StmtKind::For(unchecked)) = (&mut stmt.kind, &mut fast.kind) else { return };
        let (reaches, mut before) = (remove_checks(unchecked, is_fixed), Block::new());
        let fixed = if moves_fixed { remove_fixed_checks(unchecked, is_invariant) } else { Expr::bool(true) };
        let start = function.save_unless_atom("start", checked.start.clone(), &mut before);
        unchecked.start = start.clone();
        let deferred =
            defers.then(|| defer_checks(function, &mut fast, &reads, is_fixed, !reaches.is_empty())).flatten();
        if reaches.is_empty() && fixed.is_literal() && deferred.is_none() {
            return out.push(stmt);
        }
        (checked.start, checked.is_fallback) = (start, true);
        out.extend(before);
        let condition = reaches.into_iter().fold(fixed, |all, reach| all.and(reach.test(checked)));
        if let Some(Deferred { setup, may_run, missed, restore }) = deferred {
            out.extend(setup);
            let is_unchecked = function.save("is_unchecked", condition.and(may_run), out);
            out.push(Stmt::when(is_unchecked.clone(), vec![fast]));
            out.push(Stmt::when(is_unchecked.negated().or(missed), [restore, vec![stmt]].concat()));
        } else {
            out.push(StmtKind::If { condition, then: vec![fast], otherwise: vec![stmt] }.into());
        }
        changed += 1;
    });
    function.body = body;
    changed
}

fn is_candidate(stmt: &Stmt) -> bool {
    let StmtKind::For(range) = &stmt.kind else { return false };
    range.simple
        && range.step.as_int().is_some_and(|step| step > 0)
        && !any_stmt(&range.body, &mut |inner| inner.is_loop() || inner.is_barrier())
        && size(&range.body) <= tuning::MAX_VERSIONED_NODES
}

/// An index that is the counter plus an offset.
#[derive(PartialEq)]
struct Reach {
    /// It fits 32 bits, so that the test cannot overflow.
    offset: Expr,
    extent: Expr,
}

impl Reach {
    fn test(self, range: &For) -> Expr {
        let (start, stop) = (range.start.clone().to(I64), range.stop.clone().to(I64));
        let low = Expr::compare(Comparison::GreaterEqual, start, Expr::zero(I64).minus(self.offset.clone()));
        low.and(Expr::compare(Comparison::LessEqual, stop, self.extent.minus(self.offset)))
    }
}

fn remove_checks(range: &mut For, is_fixed: impl Fn(&Expr) -> bool) -> Vec<Reach> {
    let (counter, mut reaches) = (range.counter, Vec::new());
    each_expr_mut(&mut range.body, &mut |expr| {
        let ExprKind::Index(_, pair) = &mut expr.kind else { return };
        let Some(offset) = offset_from(counter, &pair[0]).filter(|offset| is_fixed(offset) && is_fixed(&pair[1]))
        else {
            return;
        };
        let reach = Reach { offset, extent: pair[1].take() };
        if !reaches.contains(&reach) {
            reaches.push(reach);
        }
        let index = pair[0].take();
        let fits_i32 = index.facts.fits_i32 || expr.facts.fits_i32;
        *expr = Expr { facts: Facts { non_negative: true, fits_i32, ..index.facts }, ..index };
    });
    reaches
}

/// Gives the test that those indices are within their arrays, counted from the start.
fn remove_fixed_checks(range: &mut For, is_invariant: impl Fn(&Expr) -> bool) -> Expr {
    let mut tests = Vec::new();
    each_expr_mut(&mut range.body, &mut |expr| {
        let ExprKind::Index(Some(_), pair) = &mut expr.kind else { return };
        if pair.iter().all(&is_invariant) {
            let [index, extent] =
                pair.each_ref().map(|operand| Expr::new(ExprKind::Convert(Box::new(operand.clone())), U64));
            let test = Expr::compare(Comparison::Less, index, extent);
            tests.extend((!tests.contains(&test)).then_some(test));
            let index = pair[0].take();
            let fits_i32 = index.facts.fits_i32 || expr.facts.fits_i32;
            *expr = Expr { facts: Facts { non_negative: true, fits_i32, ..index.facts }, ..index };
        }
    });
    tests.into_iter().fold(Expr::bool(true), Expr::and)
}

fn offset_from(counter: VarId, index: &Expr) -> Option<Expr> {
    fn widened(expr: &Expr) -> &Expr {
        match &expr.kind {
            ExprKind::Convert(inner) if inner.ty.is_integer() && keeps_values(inner.ty, expr.ty) => inner,
            _ => expr,
        }
    }
    let is_counter = |expr: &Expr| widened(expr).as_var() == Some(counter);
    let sum = widened(index);
    match &sum.kind {
        _ if is_counter(index) => Some(Expr::zero(I64)),
        ExprKind::Binary(BinaryOp::Add, pair) if sum.ty == I64 || sum.facts.proven => {
            let at = pair.iter().position(is_counter)?;
            pair[1 - at].facts.fits_i32.then(|| pair[1 - at].clone().to(I64))
        }
        _ => None,
    }
}
