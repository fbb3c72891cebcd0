//! Recognises the variables that a `prange` only updates, and so can reduce.

use super::alike::are_alike;
use super::turn::may_fail;
use crate::diagnostic::Span;
use crate::dtype::DType;
use crate::ir::*;

/// The operator by which `body` updates `var`, if it does nothing else with it.
pub fn reduction(body: &[Stmt], var: VarId) -> Option<BinaryOp> {
    common_operator(body, var, |value| update(value, var, value.ty))
}

/// As [`reduction`], for updates of a float such as `best = max(x, best)`. Each of those takes a NaN that the next drops.
pub fn forgetful_extreme(body: &[Stmt], var: VarId) -> Option<BinaryOp> {
    common_operator(body, var, |value| extreme_of(value, var).map(Some))
}

/// An update such as `ok = ok and a[i] > 0`, in which `var` decides whether something that may fault is evaluated.
pub fn short_circuit(body: &[Stmt], var: VarId) -> Option<Span> {
    let mut guards = |expr: &Expr| matches!(&expr.kind, ExprKind::And(pair) | ExprKind::Or(pair) if pair[0].reads(var) && may_fail(&pair[1], &[]));
    let mut found = None;
    each_stmt(body, &mut |stmt| found = found.or(stmt.any_node(&mut guards).then_some(stmt.span)));
    found
}

fn extreme_of(value: &Expr, var: VarId) -> Option<BinaryOp> {
    let ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), pair) = &value.kind else { return None };
    (value.ty.is_float() && pair[1].as_var() == Some(var) && !pair[0].reads(var)).then_some(*op)
}

fn common_operator(body: &[Stmt], var: VarId, of: impl Fn(&Expr) -> Option<Option<BinaryOp>>) -> Option<BinaryOp> {
    let mut common = None;
    let misuses = any_stmt(body, &mut |stmt| match &stmt.kind {
        StmtKind::Assign(target, value) if *target == var => {
            of(value).is_none_or(|op| op.is_none_or(|op| *common.get_or_insert(op) != op))
        }
        _ => stmt.assigned().contains(&var) || stmt.any_node(&mut |expr| expr.as_var() == Some(var)),
    });
    common.filter(|_| !misuses)
}

/// If `value` is `var` combined with other values by one operator, that operator; `Some(None)` if it is `var` alone.
/// `ty` is the variable's.
fn update(value: &Expr, var: VarId, ty: DType) -> Option<Option<BinaryOp>> {
    use BinaryOp::*;
    match &value.kind {
        ExprKind::Var(read) if *read == var => Some(None),
        // Neither does rounding change what a sum or a product means, nor wrapping that keeps the variable's own bits.
        ExprKind::Convert(inner) if ty.is_integer() => {
            let keeps_bits = [inner.ty, value.ty].iter().all(|step| step.is_integer() && step.size() >= ty.size());
            update(inner, var, ty)
                .filter(|op| keeps_bits && value.mark.check().is_none() && !matches!(op, Some(Min | Max)))
        }
        ExprKind::Convert(inner) if [inner.ty, value.ty].iter().all(|step| step.limits().is_none()) => {
            update(inner, var, ty).filter(|_| ty != DType::Bool)
        }
        ExprKind::Binary(_, pair) | ExprKind::And(pair) | ExprKind::Or(pair) => {
            let side = (0..2).find(|&side| pair[side].reads(var)).filter(|&side| !pair[1 - side].reads(var))?;
            let op = match value.kind {
                ExprKind::And(_) => BitAnd,
                ExprKind::Or(_) => BitOr,
                ExprKind::Binary(Subtract, _) if side == 0 => Add,
                ExprKind::Binary(Min | Max, _) if side == 1 && ty.is_float() => return None,
                ExprKind::Binary(op @ (Add | Multiply | Min | Max | BitAnd | BitOr | BitXor), _) => op,
                _ => return None,
            };
            update(&pair[side], var, ty)?.is_none_or(|inner| inner == op).then_some(Some(op))
        }
        _ => None,
    }
}

/// Each of `s += a` and `s += b` in a row has a variable of its own. In a `prange`, this makes them one again.
pub fn join_updates(function: &mut Function) {
    let mut joined: Vec<_> = (0..function.vars.len()).map(VarId).collect();
    let mut note = |stmt: &Stmt| {
        let StmtKind::Assign(target, value) = &stmt.kind else { return };
        value.each(&mut |expr| {
            let Some(source) = expr.as_var() else { return };
            let [a, b] = [source, *target].map(|var| &function.vars[var.0]);
            if a.split
                && b.split
                && (&a.name, a.ty) == (&b.name, b.ty)
                && (update(value, source, a.ty).is_some()
                    || extreme_of(value, source).is_some()
                    || kept_side(value, source).is_some())
            {
                let (old, new) = (joined[target.0], joined[source.0]);
                joined.iter_mut().filter(|var| **var == old).for_each(|var| *var = new);
            }
        });
    };
    each_stmt(&function.body, &mut |stmt| {
        stmt.blocks().filter(|_| stmt.is_prange()).for_each(|body| each_stmt(body, &mut note));
    });
    each_stmt_mut(&mut function.body, &mut |stmt| stmt.rename(&mut |var| joined[var.0]));
    for param in &mut function.params {
        if let Holder::Var(var) = &mut param.holder {
            *var = joined[var.0];
        }
    }
}

/// Which side of a choice is `var` itself.
fn kept_side(value: &Expr, var: VarId) -> Option<usize> {
    let ExprKind::Select(parts) = &value.kind else { return None };
    (1..3).find(|&side| parts[side].as_var() == Some(var))
}

fn each_prange_body(function: &mut Function, mut change: impl FnMut(&mut Block)) {
    each_stmt_mut(&mut function.body, &mut |stmt| {
        if stmt.is_prange() {
            stmt.blocks_mut().for_each(&mut change);
        }
    });
}

/// In a `prange`, writes `v = x if c else v` as `if c: v = x`.
pub fn expand_choices(function: &mut Function) {
    let expanded = |stmt: &Stmt| {
        let StmtKind::Assign(var, value @ Expr { kind: ExprKind::Select(parts), .. }) = &stmt.kind else { return None };
        let kept = kept_side(value, *var)?;
        let condition = if kept == 1 { parts[0].clone().negated() } else { parts[0].clone() };
        Some(Stmt::when(condition, vec![Stmt::assign(*var, parts[3 - kept].clone()).at(stmt.span)]).at(stmt.span))
    };
    each_prange_body(function, |body| rewrite(body, &mut |stmt, out| out.push(expanded(&stmt).unwrap_or(stmt))));
}

/// In a `prange`, writes `if x > best: best = x` as `best = max(best, x)`, and likewise for `min`. That needs no note of
/// the turn, but cannot tell the first zero from the last. So it is done to a float only where `min` or `max` updates it too.
pub fn name_extremes(function: &mut Function) {
    let extreme = |stmt: &Stmt, named: &[VarId]| {
        let StmtKind::If { condition, then, otherwise } = &stmt.kind else { return None };
        let mut code = then.iter().chain(otherwise).filter(|stmt| !stmt.is_trivia());
        let (Some(Stmt { kind: StmtKind::Assign(best, value), .. }), None) = (code.next(), code.next()) else {
            return None;
        };
        let ExprKind::Compare(comparison, sides) = &condition.kind else { return None };
        // A Python float is rounded to be compared with a narrower one, which is widened to be assigned.
        let is_mixed = value.ty.is_float() && sides[0].ty.is_float() && sides[0].ty != value.ty;
        let bare = |expr: &Expr| match &expr.kind {
            ExprKind::Convert(inner) if is_mixed && keeps_values(sides[0].ty, value.ty) => (**inner).clone(),
            _ => expr.clone(),
        };
        let side = (0..2)
            .find(|&side| bare(&sides[side]).as_var() == Some(*best) && are_alike(&sides[1 - side], &bare(value)))?;
        let op = match if side == 1 { *comparison } else { comparison.mirrored() } {
            Comparison::Greater | Comparison::GreaterEqual => BinaryOp::Max,
            Comparison::Less | Comparison::LessEqual => BinaryOp::Min,
            _ => return None,
        };
        let is_plain = otherwise.is_empty() && (value.ty.is_integer() || value.ty.is_float() && named.contains(best));
        let extreme = Expr::binary(op, bare(&sides[side]), sides[1 - side].clone().to(value.ty));
        is_plain.then(|| Stmt::assign(*best, extreme).at(stmt.span))
    };
    each_prange_body(function, |body| {
        let mut named = Vec::new();
        each_stmt(body, &mut |stmt| {
            if let StmtKind::Assign(var, value) = &stmt.kind
                && matches!(update(value, *var, value.ty), Some(Some(BinaryOp::Min | BinaryOp::Max)))
            {
                named.push(*var);
            }
        });
        rewrite(body, &mut |stmt, out| out.push(extreme(&stmt, &named).unwrap_or(stmt)));
    });
}
