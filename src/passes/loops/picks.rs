//! Writes out the short loops that mostly choose among variables by their counters, as a loop over a tuple, a vector or a
//! matrix does. Each choice then folds to one variable.

use rustc_hash::FxHashMap;

use super::unroll::{Constants, fold_constants};
use crate::ir::*;
use crate::limits;
use crate::passes::duplicate::Duplicate;
use crate::tuning;

pub fn unroll_picks(function: &mut Function) {
    if picks_in(&function.body) == 0 {
        return;
    }
    let (mut body, first_new) = (std::mem::take(&mut function.body), function.vars.len());
    let (locals, mut room) = (locals_of_loops(&body), tuning::MAX_PICKING_GROWTH);
    rewrite(&mut body, &mut |stmt, out| {
        let is_local = |range: &For, var: VarId| var.0 >= first_new || locals[&range.counter].contains(&var);
        match &stmt.kind {
            StmtKind::For(range) if let Some(turns) = unrolled(function, range, &|var| is_local(range, var), room) => {
                room = room.saturating_sub(size(&turns).saturating_sub(size(&range.body)));
                out.extend(turns)
            }
            _ => out.push(stmt),
        }
    });
    function.body = body;
}

/// Choices among constants do not count: they are tables, which cost a scalar little and a gang less.
fn picks_in(block: &[Stmt]) -> usize {
    let mut count = 0;
    each_expr(block, &mut |expr| {
        if let ExprKind::Select(parts) = &expr.kind
            && matches!(&parts[0].kind, ExprKind::Compare(_, sides) if sides[1].as_int().is_some())
        {
            count += usize::from(parts[1..].iter().any(|arm| arm.as_var().is_some()));
        }
    });
    count
}

fn mentions(block: &[Stmt]) -> FxHashMap<VarId, usize> {
    let mut counts = FxHashMap::default();
    each_stmt(block, &mut |stmt| {
        stmt.each_mention(&mut |holder| {
            if let Holder::Var(var) = holder {
                *counts.entry(var).or_default() += 1;
            }
        })
    });
    counts
}

/// By each loop's counter, the variables that it assigns and that nothing outside it mentions. No turn hands those on.
fn locals_of_loops(body: &[Stmt]) -> FxHashMap<VarId, Vec<VarId>> {
    let (everywhere, mut locals) = (mentions(body), FxHashMap::default());
    each_stmt(body, &mut |stmt| {
        if let StmtKind::For(range) = &stmt.kind {
            let (inside, mut own) = (mentions(&range.body), assigned_in(&range.body));
            own.retain(|var| inside[var] == everywhere[var]);
            locals.insert(range.counter, own);
        }
    });
    locals
}

fn unrolled(function: &mut Function, range: &For, is_local: &dyn Fn(VarId) -> bool, room: usize) -> Option<Block> {
    let values = Constants::default().turns_of(range, limits::PICKED as i128)?;
    let picks = picks_in(&range.body);
    if picks == 0 || range.parallel || any_stmt(&range.body, &mut Stmt::is_barrier) {
        return None;
    }
    let share = (tuning::MOST_LEFT_OF_PICKING_LOOP * (values.len() * size(&range.body)) as f64) as usize;
    let (most, mut out, mut nodes) = (share.max(tuning::MAX_UNROLLED_NODES).min(room), Block::new(), 0);
    let (mut locals, end) = (assigned_in(&range.body), function.add_label());
    locals.retain(|&var| is_local(var) && !function.is_param(Holder::Var(var)));
    locals.sort();
    locals.dedup();
    for value in values {
        let (mut copy, mut known, next) = (Duplicate::default(), Constants::default(), function.add_label());
        locals.iter().for_each(|&var| copy.rename(var, function.add_twin(var)));
        known.set(range.counter, Some(value));
        let mut turn = copy.of_block(function, &range.body);
        replace_escaping_jumps(&mut turn, &mut |mut jump, out| {
            match jump.kind {
                StmtKind::Break => jump.kind = StmtKind::Leave(end),
                StmtKind::Continue => jump.kind = StmtKind::Leave(next),
                _ => {}
            }
            out.push(jump)
        });
        let turn = fold_constants(function, turn, &mut known);
        nodes += size(&turn);
        if picks_in(&turn) == picks || nodes > most {
            return None;
        }
        out.push(StmtKind::Scope(next, turn).into());
    }
    Some(vec![StmtKind::Scope(end, out).into()])
}
