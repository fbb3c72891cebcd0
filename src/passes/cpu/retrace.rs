//! Finds the fault that comes first in order, where work-items run in step and so meet theirs in another.
//!
//! Such a kernel gets a second body, which runs its work-items one by one. It is left out of the build, and so costs
//! nothing until there is a fault. The driver then builds it, and runs the blocks around that fault again. A kernel that
//! would not do the same a second time must pay to keep its faults in order as it goes.

use std::collections::BTreeSet;

use crate::ir::*;

/// Whether a work-item that runs again meets the same fault, or none again. `kernel` has no calls. With `disjoint`, no
/// array that is written overlaps another.
pub fn is_repeatable(kernel: &Function, disjoint: bool) -> bool {
    if !any_stmt(&kernel.body, &mut is_fault) {
        return true;
    }
    let deciding = deciding(&kernel.body);
    let is_global = |array: ArrayId| kernel.arrays[array.0].space == Space::Global;
    let memory_decides = deciding.iter().any(|holder| matches!(holder, Holder::Array(array) if is_global(*array)));
    !any_stmt(&kernel.body, &mut |stmt| match &stmt.kind {
        StmtKind::Store(Place { array, .. }, _) | StmtKind::Atomic { place: Place { array, .. }, .. } => {
            is_global(*array) && if disjoint { deciding.contains(&Holder::Array(*array)) } else { memory_decides }
        }
        _ => false,
    })
}

/// Whether one of a row of work-items that run `items` in step can meet a fault before an earlier one meets its own.
pub fn can_overtake(items: &[Stmt]) -> bool {
    let mut chances = 0;
    each_stmt(items, &mut |stmt| chances += usize::from(is_fault(stmt) || stmt.is_loop() && stmt.any(&mut is_fault)));
    chances > 1
}

/// The same of any region of `body`, where this many rows run in step.
pub fn any_can_overtake(body: &[Stmt], rows: usize) -> bool {
    any_stmt(body, &mut |stmt| match &stmt.kind {
        StmtKind::Items(items) => can_overtake(items) || rows > 1 && stmt.any(&mut is_fault),
        _ => false,
    })
}

fn is_fault(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Fault(..))
}

/// The variables and arrays on which it may depend whether a work-item ends, or what its fault says.
fn deciding(body: &[Stmt]) -> BTreeSet<Holder> {
    let mut deciding = BTreeSet::new();
    loop {
        let known = deciding.len();
        each_stmt(body, &mut |stmt| {
            if decides(stmt, &deciding) {
                stmt.each_mention(&mut |holder| _ = deciding.insert(holder));
            }
        });
        if deciding.len() == known {
            return deciding;
        }
    }
}

fn decides(stmt: &Stmt, deciding: &BTreeSet<Holder>) -> bool {
    let assigns = || stmt.assigned().iter().any(|&var| deciding.contains(&Holder::Var(var)));
    match &stmt.kind {
        StmtKind::Store(place, _) | StmtKind::Atomic { place, .. } => {
            deciding.contains(&Holder::Array(place.array)) || assigns()
        }
        StmtKind::Assign(..) => assigns(),
        StmtKind::If { .. } => stmt.blocks().flatten().any(|inner| decides(inner, deciding)),
        StmtKind::Print(..) => false,
        _ => true,
    }
}
