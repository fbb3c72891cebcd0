//! Keeps in a scalar an index that a loop steps, as `at` in an insertion sort.
//!
//! Lanes leave such a loop at different turns, so the variable varies afterwards. But the lanes that are still inside
//! agree on it. So they get a copy that nothing else reads, and their accesses stay whole vectors.

use crate::analysis::lanes::each_access;
use crate::ir::*;

pub fn split_inductions(function: &mut Function, block: &mut Block) {
    rewrite(block, &mut |mut stmt, out| {
        if stmt.is_loop() {
            for var in stepped_indices(&stmt) {
                split(function, var, &mut stmt, out);
            }
        }
        out.push(stmt);
    });
}

/// The variables that index something in the loop, and that it only works out from themselves and constants.
fn stepped_indices(stmt: &Stmt) -> Vec<VarId> {
    let body = stmt.blocks().next().map_or(&[][..], Vec::as_slice);
    let (assigned, mut stepped) = (assigned_in(body), Vec::new());
    for inner in body {
        let StmtKind::Assign(var, value) = &inner.kind else { continue };
        let is_step = value.ty.is_integer()
            && value.is_harmless()
            && value.reads(*var)
            && !value.any(&mut |part| part.is_atom() && !part.is_literal() && part.as_var() != Some(*var));
        let mut indexes = false;
        if is_step && assigned.iter().filter(|&other| other == var).count() == 1 {
            each_stmt(std::slice::from_ref(stmt), &mut |user| {
                each_access(user, &mut |place| indexes |= place.offset().reads(*var))
            });
        }
        stepped.extend(indexes.then_some(*var));
    }
    stepped
}

/// `before` holds the statements that lead to the loop.
fn split(function: &mut Function, var: VarId, stmt: &mut Stmt, before: &mut Block) {
    let Some(at) = before.iter().rposition(|earlier| earlier.any(&mut |inner| inner.assigned().contains(&var))) else {
        return;
    };
    let StmtKind::Assign(_, first) = &mut before[at].kind else { return };
    let inside = function.add_twin(var);
    let first = std::mem::replace(first, function.read(inside));
    before.insert(at, Stmt::assign(inside, first));
    each_stmt_mut(std::slice::from_mut(stmt), &mut |inner| {
        inner.rename(&mut |other| if other == var { inside } else { other })
    });
    for body in stmt.blocks_mut() {
        let step = body.iter().position(|inner| inner.assigned() == [inside]).expect("the loop steps it");
        body.insert(step + 1, Stmt::assign(var, function.read(inside)));
    }
}
