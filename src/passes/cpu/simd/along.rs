//! Vectors along a loop whose turns are independent, in place of vectors across work-items.
//!
//! That is exact where the loop carries nothing from turn to turn but sums of integers. It takes sums of floats only if
//! they may be reordered. In a gang, each active lane runs such a loop by itself.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Gang, Vectors, vectorise};
use crate::analysis::effects::Effects;
use crate::analysis::liveness::Liveness;
use crate::analysis::subscripts::Turn;
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::passes::duplicate::Duplicate;
use crate::tuning;

/// The loops that can have vectors along them, each by its counter, with the sums that it carries.
pub type Candidates = FxHashMap<VarId, Vec<VarId>>;

/// No two arrays overlap. Each candidate gets a counter of its own, since copies of a loop share theirs.
pub fn candidates(function: &mut Function, items: &mut Block, may_reassociate: bool) -> Candidates {
    let (liveness, mut verdicts) = (Liveness::of(items), Vec::new());
    each_stmt(items, &mut |stmt| {
        let StmtKind::For(range) = &stmt.kind else { return };
        let around = liveness.around(stmt);
        let is_kept = |var: &VarId| around.inside.contains(*var) || around.after.contains(*var);
        let sums = BTreeSet::from_iter(assigned_in(&range.body).into_iter().filter(is_kept));
        let may_sum = |&var: &VarId| {
            let ty = function.vars[var.0].ty;
            ty.size() >= 4 && (ty.is_integer() || ty.is_float() && may_reassociate) && is_sum(&range.body, var)
        };
        verdicts.push((sums.iter().all(may_sum) && is_plain(function, range)).then(|| Vec::from_iter(sums)));
    });
    let (mut verdicts, mut found) = (verdicts.into_iter(), Candidates::default());
    each_stmt_mut(items, &mut |stmt| {
        if let StmtKind::For(range) = &stmt.kind
            && let Some(sums) = verdicts.next().flatten()
        {
            let (shared, own) = (range.counter, function.add_twin(range.counter));
            each_stmt_mut(std::slice::from_mut(stmt), &mut |inner| {
                inner.rename(&mut |var| if var == shared { own } else { var })
            });
            found.insert(own, sums);
        }
    });
    found
}

/// Whether it only computes, and walks along arrays in which no turn touches what another writes.
fn is_plain(function: &Function, range: &For) -> bool {
    let is_other = &mut |stmt: &Stmt| {
        use StmtKind::*;
        !matches!(stmt.kind, Assign(..) | Store(..) | If { .. } | Scope(..) | Leave(_) | Continue)
    };
    let is_counted = range.step.as_int() == Some(1) && range.short && range.start.is_harmless();
    if !is_counted || range.is_fallback || any_stmt(&range.body, is_other) {
        return false;
    }
    let turn = Turn::of(&mut range.clone());
    turn.may_look_ahead
        && turn.accesses.iter().any(|access| turn.step_of(access) == Some(1))
        && turn.accesses.iter().all(|access| {
            function.arrays[access.array.0].space != Space::Private
                && matches!(turn.step_of(access), Some(0 | 1))
                && turn.is_independent_in(access.array)
        })
}

/// Whether the variable is only added to, and is put to no other use.
fn is_sum(body: &[Stmt], sum: VarId) -> bool {
    fn adds_to(value: &Expr, sum: VarId) -> bool {
        match &value.kind {
            ExprKind::Var(var) => *var == sum,
            ExprKind::Binary(BinaryOp::Add, pair) if !pair[0].reads(sum) => adds_to(&pair[1], sum),
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, pair) => adds_to(&pair[0], sum) && !pair[1].reads(sum),
            ExprKind::Math(function, operands) if **function == math::FMA => {
                adds_to(&operands[2], sum) && !operands[..2].iter().any(|factor| factor.reads(sum))
            }
            _ => false,
        }
    }
    !any_stmt(body, &mut |stmt| match &stmt.kind {
        StmtKind::Assign(var, value) if *var == sum => !adds_to(value, sum),
        _ => stmt.any_node(&mut |expr| expr.as_var() == Some(sum)),
    })
}

/// The loop of one work-item, in vectors, and then in scalars for the turns that are left over.
pub fn vectorise_along(
    function: &mut Function,
    mut range: For,
    sums: &[VarId],
    vectors: Vectors,
    effects: &[Effects],
) -> Block {
    // A sum's additions wait for each other, so a few vectors take turns.
    let copies =
        if sums.is_empty() { 1 } else { (tuning::MAX_VECTORS_IN_FLIGHT / sums.len().next_power_of_two()).max(1) };
    let (vectors, ty, mut out) = (Vectors { copies, rows: 1, ..vectors }, range.start.ty, Block::new());
    let (width, turns) = (vectors.width(), range.turns.unwrap_or(tuning::ASSUMED_TURNS));
    let whole = Expr::binary(BinaryOp::Divide, range.length(), number(width)).proven().times(number(width));
    let end = function.save("end", range.start.clone().to(I64).plus(whole), &mut out);

    let (first, mut duplicate, mut items, mut partials) =
        (function.add_var("first", I64), Duplicate::default(), Block::new(), Vec::new());
    for &sum in sums {
        let (own, Var { name, ty, .. }) = (function.add_twin(sum), function.vars[sum.0].clone());
        duplicate.rename(sum, own);
        items.push(Stmt::assign(own, Expr::zero(ty)));
        let lanes = Array::new(name, ty, Space::Local, vec![Dim::Fixed(width as i64)]);
        partials.push((sum, own, function.add_array(Array { is_flat: true, ..lanes })));
    }
    let mut turn = duplicate.of_block(function, &range.body);
    let counter = function.read(first).plus(Expr::query(Query::GangLane)).to(ty).proven();
    turn.insert(0, Stmt::assign(range.counter, counter));
    let bounds = [range.start.clone().to(I64), end.clone(), number(width)];
    items.push(
        For {
            simple: true,
            short: true,
            turns: Some(turns / width as f64),
            ..For::new(first, bounds, turn, range.origin)
        }
        .into(),
    );
    for &(_, own, lanes) in &partials {
        items.push(StmtKind::Store(Place::at_offset(lanes, Expr::query(Query::GangLane)), function.read(own)).into());
    }
    out.extend(vectorise(function, items, &Gang::plain(vectors), effects));
    partials.into_iter().for_each(|(sum, _, lanes)| add_lanes(function, sum, lanes, width, &mut out));

    (range.start, range.origin) = (end.to(ty), Origin::Compiler);
    out.push(Stmt::from(range).lasting(width as f64 / 2.0));
    out
}

/// Adds the halves of the array to each other until one element is left, and that to `sum`.
fn add_lanes(function: &mut Function, sum: VarId, lanes: ArrayId, width: usize, out: &mut Block) {
    let ty = function.vars[sum.0].ty;
    let element = |at: Expr| Expr::load(lanes, vec![at], ty);
    for half in (0..width.ilog2()).rev().map(|power| 1 << power) {
        let at = function.add_var("at", I64);
        let both =
            Expr::binary(BinaryOp::Add, element(function.read(at)), element(function.read(at).plus(number(half))));
        let add = StmtKind::Store(Place::at_offset(lanes, function.read(at)), both);
        out.push(Stmt::count(at, number(0), number(half), 1, vec![add.into()]).lasting(1.0));
    }
    out.push(Stmt::assign(sum, Expr::binary(BinaryOp::Add, function.read(sum), element(number(0)))));
}
