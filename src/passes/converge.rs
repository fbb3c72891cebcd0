//! Adds barriers where paths meet, for the sake of OpenCL compilers that run a group as loops on a CPU.
//!
//! PoCL aborts on a barrier loop whose paths return to its head separately. And where a barrier is conditional, it lets
//! the first work-item choose for all between paths that end at different places. No optimiser can split a path at a
//! barrier, so one at each meeting point keeps the shape that it handles. Every work-item must run to the kernel's end.

use super::isolate::{encloses_barrier, waits};
use super::stages::run_in_stages;
use crate::ir::*;

/// Past this many ways round barriers, a CPU's compiler is given the kernel in stages.
const MOST_DETOURS: usize = 4;

pub fn converge(kernel: &mut Function, is_cpu: bool) {
    lift_barriers(kernel);
    if is_cpu && detours(&kernel.body) > MOST_DETOURS {
        run_in_stages(kernel);
    }
    close_turns(kernel);
    rewrite(&mut kernel.body, &mut |mut stmt, out| {
        let is_conditional = !stmt.is_loop() && encloses_barrier(&stmt);
        stmt.blocks_mut().filter(|block| is_conditional && !block.is_empty()).for_each(end_branch);
        // Otherwise the test can be copied into each side of a branch before it, which work-items take apart.
        if is_conditional && matches!(stmt.kind, StmtKind::If { .. }) {
            end_with_barrier(out);
        }
        out.push(stmt);
        out.extend(is_conditional.then(|| StmtKind::Barrier.into()));
    });
    end_with_barrier(&mut kernel.body);
}

/// A loop can be missed, and a branch counts twice since it gains barriers on both sides.
fn detours(body: &[Stmt]) -> usize {
    let mut count = 0;
    each_stmt(body, &mut |stmt| count += usize::from(encloses_barrier(stmt)) * if stmt.is_loop() { 1 } else { 2 });
    count
}

/// Runs the barriers of a simple `if` whichever way it goes. PoCL copies all the code after a conditional barrier, so
/// each one in a row would triple the time of a build.
fn lift_barriers(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    rewrite(&mut body, &mut |stmt, out| {
        let mut is_simple = encloses_barrier(&stmt);
        is_simple &= !stmt.blocks().flatten().any(|inner| encloses_barrier(inner) || inner.any_node(&mut waits));
        each_escaping_jump(&stmt, &mut |_| is_simple = false);
        match stmt.kind {
            StmtKind::If { condition, then, otherwise } if is_simple => {
                let taken = function.save("taken", condition, out);
                for (block, test) in [(then, taken.clone()), (otherwise, taken.negated())] {
                    for (at, piece) in block.split(|inner| inner.kind == StmtKind::Barrier).enumerate() {
                        out.extend((at > 0).then(|| StmtKind::Barrier.into()));
                        out.extend((!piece.is_empty()).then(|| Stmt::when(test.clone(), piece.to_vec())));
                    }
                }
            }
            kind => out.push(Stmt { kind, ..stmt }),
        }
    });
    function.body = body;
}

/// An optimiser would otherwise merge the barriers of two branches into one, where their paths meet.
fn end_branch(block: &mut Block) {
    end_with_barrier(block);
    block.insert(before_jump(block), StmtKind::Perform(Routine::KEEP_APART, Vec::new()).into());
}

fn before_jump(block: &[Stmt]) -> usize {
    block.len() - usize::from(block.last().is_some_and(Stmt::is_jump))
}

fn end_with_barrier(block: &mut Block) {
    let end = before_jump(block);
    if end > 0 && block[end - 1].kind != StmtKind::Barrier {
        block.insert(end, StmtKind::Barrier.into());
    }
}

/// Ends with a barrier each loop in which a turn can miss all the others.
fn close_turns(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    rewrite(&mut body, &mut |mut stmt, out| {
        let holds_barrier = stmt.is_loop() && encloses_barrier(&stmt);
        for turn in stmt.blocks_mut().filter(|_| holds_barrier) {
            let mut end = None;
            replace_escaping_jumps(turn, &mut |jump, out| match jump.kind {
                StmtKind::Continue => {
                    out.push(StmtKind::Leave(*end.get_or_insert_with(|| function.add_label())).into())
                }
                _ => out.push(jump),
            });
            let is_sometimes = turn.iter().any(encloses_barrier);
            if let Some(end) = end {
                *turn = vec![StmtKind::Scope(end, std::mem::take(turn)).into()];
            }
            if end.is_some() || is_sometimes {
                end_with_barrier(turn);
            }
        }
        out.push(stmt);
    });
    function.body = body;
}
