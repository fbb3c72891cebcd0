//! Recognises the variables that a `prange` only updates, and so can reduce.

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
        ExprKind::Binary(op, pair) => {
            let side = (0..2).find(|&side| pair[side].reads(var)).filter(|&side| !pair[1 - side].reads(var))?;
            let op = match op {
                Subtract if side == 0 => Add,
                Min | Max if side == 1 && ty.is_float() => return None,
                Add | Multiply | Min | Max | BitAnd | BitOr | BitXor => *op,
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
                && (update(value, source, a.ty).is_some() || extreme_of(value, source).is_some())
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

/// In a `prange`, writes `if x > best: best = x` as `best = max(best, x)`, and likewise for `min`.
pub fn name_extremes(function: &mut Function) {
    let extreme = |stmt: &Stmt| {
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
            Comparison::Greater => BinaryOp::Max,
            Comparison::Less => BinaryOp::Min,
            _ => return None,
        };
        let is_plain = otherwise.is_empty() && value.ty != DType::Bool;
        let extreme = Expr::binary(op, bare(&sides[side]), sides[1 - side].clone().to(value.ty));
        is_plain.then(|| Stmt::assign(*best, extreme).at(stmt.span))
    };
    each_stmt_mut(&mut function.body, &mut |stmt| {
        if stmt.is_prange() {
            stmt.blocks_mut().for_each(|body| rewrite(body, &mut |stmt, out| out.push(extreme(&stmt).unwrap_or(stmt))));
        }
    });
}

/// Whether the two give the same value, though they may fault at different places in the source.
fn are_alike(a: &Expr, b: &Expr) -> bool {
    let [mut a, mut b] = [a, b].map(Expr::clone);
    for expr in [&mut a, &mut b] {
        expr.each_mut(&mut |node| {
            node.mark.site_mut().into_iter().for_each(|site| site.0 = 0);
            if let ExprKind::Index(Some(site), _) | ExprKind::Require(_, site, _) = &mut node.kind {
                site.0 = 0;
            }
        });
    }
    a == b
}
