//! Predictive commoning: a turn takes from a variable the element that the turn before it stored, as in
//! `y[k] = a * x[k] + b * y[k - 1]`. The recurrence then waits for no store, and the loop only writes the array.

use crate::analysis::subscripts::{Access, Definitions, Turn, substituted};
use crate::ir::*;

/// The arrays are flat and do not overlap, and the checks have been placed.
pub fn carry_stores(kernel: &mut Function, items: &mut Block) {
    rewrite(items, &mut |mut stmt, out| {
        if let StmtKind::For(range) = &mut stmt.kind
            && range.start.is_harmless()
            && !any_stmt(&range.body, &mut |inner| inner.is_loop() || matches!(inner.kind, StmtKind::Clear(_)))
        {
            let turn = Turn::of(range);
            for load in
                turn.accesses.iter().filter_map(|store| load_of_last_turn(&turn, range, store)).collect::<Vec<_>>()
            {
                carry(kernel, range, load, out);
            }
        }
        out.push(stmt);
    });
}

/// A load, made in every turn, of what `store` wrote in the turn before.
fn load_of_last_turn<'a>(turn: &'a Turn, range: &For, store: &Access) -> Option<&'a Access> {
    let own = || turn.accesses.iter().filter(|access| access.array == store.array);
    let is_only_store = store.writes && store.is_certain && own().filter(|access| access.writes).count() == 1;
    let step = (turn.step_of(store)? * range.step.as_int()?).checked_neg().filter(|&step| step != 0)?;
    let lags = |load: &&Access| {
        load.is_certain && load.offset.is_harmless() && load.subscript.distance_from(&store.subscript) == Some(step)
    };
    own().find(lags).filter(|load| is_only_store && turn.may_look_ahead && turn.can_foresee(load))
}

fn carry(kernel: &mut Function, range: &mut For, load: &Access, before: &mut Block) {
    let ty = kernel.arrays[load.array.0].dtype;
    let [latest, previous] = ["latest", "previous"].map(|name| kernel.add_var(name, ty));
    let first = Expr::load(load.array, vec![substituted(&load.offset, range.counter, &range.start)], ty);
    before.push(Stmt::assign(latest, Expr::select(range.condition(range.start.clone()), first, Expr::zero(ty))));
    Definitions::walk(&mut range.body, &mut |stmt, definitions, _| {
        stmt.each_node_mut(&mut |expr| {
            if let ExprKind::Load(place) = &expr.kind
                && place.array == load.array
                && definitions.subscript(place.offset()).distance_from(&load.subscript) == Some(0)
            {
                expr.kind = ExprKind::Var(previous);
            }
        })
    });
    rewrite(&mut range.body, &mut |mut stmt, out| {
        if let StmtKind::Store(place, value) = &mut stmt.kind
            && place.array == load.array
        {
            out.push(Stmt::assign(latest, std::mem::replace(value, kernel.read(latest))));
        }
        out.push(stmt);
    });
    range.body.insert(0, Stmt::assign(previous, kernel.read(latest)));
}
