//! Moves out of a counted loop the loads, and the plain assignments, that are the same in every turn.
//!
//! The checks on what they give can then leave the loop too, and a vector is not gathered again in each turn.

use crate::analysis::subscripts::each_place;
use crate::ir::*;

/// The kernel has no helpers, and its arrays do not overlap.
pub fn hoist_invariants(kernel: &mut Function) {
    let (assignments, reads) = (kernel.assignment_counts(), kernel.read_counts());
    let mut body = std::mem::take(&mut kernel.body);
    rewrite(&mut body, &mut |mut stmt, out| {
        if let StmtKind::For(range) = &mut stmt.kind
            && range.simple
            && range.start.is_harmless()
            && range.stop.is_harmless()
        {
            hoist_from(kernel, range, out, |var| (assignments.get(var.0) == Some(&1)).then(|| reads[var.0]));
        }
        out.push(stmt);
    });
    kernel.body = body;
}

/// `reads_of` counts the reads of a variable that has one assignment.
fn hoist_from(kernel: &mut Function, range: &mut For, before: &mut Block, reads_of: impl Fn(VarId) -> Option<usize>) {
    let (mut changing, mut written) = (assigned_in(&range.body), Vec::new());
    changing.push(range.counter);
    each_stmt(&range.body, &mut |stmt| {
        each_place(stmt, &mut |place, writes, _| written.extend(writes.then_some(place.array)));
        written.extend(if let StmtKind::Clear(array) = stmt.kind { Some(array) } else { None });
    });
    // An index may have been proven from the loop's taking a turn.
    let takes_a_turn = range.condition(range.start.clone());
    let mut position = 0;
    while let Some((stmt, rest)) = range.body[position..].split_first_mut() {
        let is_fixed = |expr: &Expr| {
            expr.is_harmless()
                && !expr.may_raise()
                && !expr.any(&mut |part| part.as_var().is_some_and(|var| changing.contains(&var)))
        };
        let mut fixed = Vec::new();
        each_place(stmt, &mut |place, _, is_evaluated| {
            let may_move = is_evaluated && !written.contains(&place.array) && place.indices.iter().all(is_fixed);
            fixed.extend((may_move && !fixed.contains(place)).then(|| place.clone()));
        });
        for place in fixed {
            let (load, ty) = (ExprKind::Load(place.clone()), kernel.arrays[place.array.0].dtype);
            let first = Expr::select(takes_a_turn.clone(), Expr::new(load.clone(), ty), Expr::zero(ty));
            let saved = kernel.save("element", first, before).kind;
            stmt.each_node_mut(&mut |expr| {
                if expr.kind == load {
                    expr.kind = saved.clone();
                }
            });
        }
        if let StmtKind::Assign(var, value) = &stmt.kind
            && is_fixed(value)
            && reads_of(*var) == Some(count_reads(rest, *var))
        {
            changing.retain(|other| other != var);
            before.push(range.body.remove(position));
            continue;
        }
        if stmt.may_jump_out() {
            return;
        }
        position += 1;
    }
}
