//! Gives barriers a shape that is safe with the OpenCL compilers that run a group as loops on a CPU.
//!
//! PoCL copies the code after each barrier that a path can miss, so its time to build grows exponentially. Given such
//! barriers it may also abort, or let the first work-item choose a branch for all. So it gets only barriers in a straight
//! line or in a few plain loops, and anything else as a state machine. Every work-item must run to the kernel's end.

mod state_machine;

use self::state_machine::run_as_state_machine;
use crate::ir::*;
use crate::passes::barriers::isolate::{encloses_barrier, waits};
use crate::tuning;

pub fn converge(kernel: &mut Function) {
    lift_barriers(kernel);
    if !has_plain_loops(&kernel.body) {
        run_as_state_machine(kernel);
    }
    // PoCL aborts on a loop whose paths return to its head separately, and no optimiser can split a path at a barrier.
    each_stmt_mut(&mut kernel.body, &mut |stmt| {
        stmt.blocks_mut().filter(|turn| turn.iter().any(encloses_barrier)).for_each(end_with_barrier)
    });
    end_with_barrier(&mut kernel.body);
}

/// PoCL hangs on a loop between barriers that it finds to be endless, though no work-item enters it. So each that might
/// be gets a way out, which is never taken.
pub fn give_loops_exits(program: &mut Program) {
    for (id, function) in program.functions.iter_mut().enumerate().filter(|(_, function)| !function.support) {
        let zeros = function.results.iter().map(|&ty| Expr::zero(ty)).collect();
        let exit = if id == program.entry.0 { StmtKind::Break } else { StmtKind::Return(zeros) };
        let exit = Stmt::when(Expr::intrinsic(Intrinsic::Never, Vec::new()), vec![exit.into()]);
        each_stmt_mut(&mut function.body, &mut |stmt| {
            if matches!(stmt.kind, StmtKind::While { .. }) && !encloses_barrier(stmt) {
                stmt.blocks_mut().for_each(|turn| turn.insert(0, exit.clone()));
            }
        });
    }
}

/// Whether only a few loops, which nothing leaves early, hold barriers.
fn has_plain_loops(body: &[Stmt]) -> bool {
    let (mut loops, mut is_plain) = (0, true);
    each_stmt(body, &mut |stmt| {
        is_plain &= !matches!(stmt.kind, StmtKind::Return(_)) && !stmt.any_node(&mut waits);
        if encloses_barrier(stmt) {
            loops += 1;
            is_plain &= stmt.is_loop() && !stmt.blocks().flatten().any(Stmt::may_jump_out);
        }
    });
    is_plain && loops <= tuning::MAX_PLAIN_BARRIER_LOOPS
}

/// Runs the barriers of a simple `if` whichever way it goes.
fn lift_barriers(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    rewrite(&mut body, &mut |stmt, out| {
        let mut is_simple = encloses_barrier(&stmt) && !stmt.may_jump_out();
        is_simple &= !stmt.blocks().flatten().any(|inner| encloses_barrier(inner) || inner.any_node(&mut waits));
        match stmt.kind {
            StmtKind::If { condition, then, otherwise } if is_simple => {
                let taken = function.save("taken", condition, out);
                for (block, test) in [(then, taken.clone()), (otherwise, taken.negated())] {
                    for (at, piece) in block.split(Stmt::is_barrier).enumerate() {
                        out.extend((at > 0).then(|| Stmt::barrier(BarrierKind::PLAIN)));
                        out.extend((!piece.is_empty()).then(|| Stmt::when(test.clone(), piece.to_vec())));
                    }
                }
            }
            kind => out.push(Stmt { kind, ..stmt }),
        }
    });
    function.body = body;
}

fn end_with_barrier(block: &mut Block) {
    if block.last().is_some_and(|last| !last.is_barrier()) {
        block.push(Stmt::barrier(BarrierKind::PLAIN));
    }
}
