//! Whether the order of work-items, or running one again, can be told from what they leave behind.

use super::effects::effects;
use super::ownership::owners;
use crate::ir::*;

/// Whether each work-item keeps to elements of its own in every array that is written, and does nothing else that
/// shows. Helpers have been inlined, no arguments overlap, and the ids fit an `i32`.
pub fn is_unobservable(program: &mut Program, axes: usize) -> bool {
    let own = effects(program).swap_remove(program.entry.0);
    let is_whole = !program.has_helpers();
    let kernel = program.kernel_mut();
    let prints = any_stmt(&kernel.body, &mut |stmt| matches!(stmt.kind, StmtKind::Print(..)));
    let owners = owners(kernel);
    let is_shared = |array: usize| {
        let is_owned = owners[array].is_some_and(|owners| (0..axes).all(|axis| owners.contains(&Some(axis))));
        own.writes[array] && kernel.arrays[array].space != Space::Private && !is_owned
    };
    is_whole && !prints && !own.atomics && !(0..kernel.arrays.len()).any(is_shared)
}

/// Whether a work-item that runs twice leaves the same as one that runs once. No arguments overlap.
pub fn is_idempotent(program: &Program) -> bool {
    let (own, kernel) = (effects(program).swap_remove(program.entry.0), program.kernel());
    let is_updated =
        |array: usize| kernel.arrays[array].space != Space::Private && own.reads[array] && own.writes[array];
    !any_stmt(&kernel.body, &mut |stmt| matches!(stmt.kind, StmtKind::Print(..)))
        && !(0..kernel.arrays.len()).any(is_updated)
}

/// Whether a kernel with no helpers has a `while` that looks at what an atomic found, as one that takes a lock does. In
/// vector lanes, the work-item that it waits for would be waiting for it to leave the loop.
pub fn may_wait_for_others(kernel: &Function) -> bool {
    any_stmt(&kernel.body, &mut |stmt| {
        matches!(stmt.kind, StmtKind::While { origin: Origin::User, .. })
            && stmt.any(&mut |inner| matches!(inner.kind, StmtKind::Atomic { result: Some(_), .. }))
    })
}

/// Whether a kernel with no helpers can give other results, with no race, when its work-items interleave differently.
pub fn shows_order(kernel: &Function) -> bool {
    any_stmt(&kernel.body, &mut |stmt| match &stmt.kind {
        StmtKind::Atomic { op: AtomicOp::Add | AtomicOp::Min | AtomicOp::Max, operands, result: None, .. } => {
            !operands[0].ty.is_integer()
        }
        StmtKind::Atomic { op, result: None, .. } if op.is_bitwise() => false,
        kind => matches!(kind, StmtKind::Atomic { .. } | StmtKind::Print(..)),
    })
}
