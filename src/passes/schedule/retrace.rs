//! Finds the fault that comes first in order, where work-items run in step and so meet theirs in another.
//!
//! Such a kernel gets a second body, which runs its work-items one by one. It is left out of the build, and so costs
//! nothing until there is a fault. The driver then builds it, and runs the blocks around that fault again.

use std::collections::BTreeSet;

use super::cpu::Choice;
use crate::abi::Retrace;
use crate::ir::*;

/// Holds only in the second build.
pub const IN_ORDER: Routine = Routine::untyped("in_order");

/// What must run again, if the first fault in order can differ from the one that is met, and running again finds it.
/// `body` is split into regions and has no calls. With `disjoint`, no array that is written overlaps another.
pub fn plan(kernel: &Function, body: &[Stmt], choice: &Choice, has_groups: bool, disjoint: bool) -> Option<Retrace> {
    let rows = choice.vectors.map_or(1, |vectors| vectors.rows);
    let mut is_ambiguous = false;
    each_stmt(body, &mut |stmt| {
        if let StmtKind::Items(items) = &stmt.kind {
            let (mut faults, mut repeats) = (0, rows > 1);
            each_stmt(items, &mut |inner| {
                faults += usize::from(is_fault(inner));
                repeats |= inner.is_loop() && inner.any(&mut is_fault);
            });
            is_ambiguous |= faults > usize::from(!repeats);
        }
    });
    if !is_ambiguous || choice.vectors.is_none() && choice.scalars == 1 {
        return None;
    }

    let deciding = deciding(body);
    let is_global = |array: ArrayId| kernel.arrays[array.0].space == Space::Global;
    let memory_decides = deciding.iter().any(|holder| matches!(holder, Holder::Array(array) if is_global(*array)));
    let spoils = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Store(Place { array, .. }, _) | StmtKind::Atomic { place: Place { array, .. }, .. } => {
            is_global(*array) && if disjoint { deciding.contains(&Holder::Array(*array)) } else { memory_decides }
        }
        _ => false,
    };
    // Running more than the gang that faulted repeats work-items that had ended.
    if !has_groups && (rows > 1 || choice.margins != [0; 3]) {
        return (!any_stmt(body, &mut { spoils })).then_some(Retrace::Around);
    }
    (!faults_after(body, &mut false, &spoils)).then_some(Retrace::Block)
}

fn is_fault(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Fault(..))
}

/// The variables and arrays that a work-item's path, or what its fault says, may depend on.
fn deciding(body: &[Stmt]) -> BTreeSet<Holder> {
    let mut deciding = BTreeSet::new();
    loop {
        let known = deciding.len();
        each_stmt(body, &mut |stmt| {
            let decides = match &stmt.kind {
                StmtKind::Store(place, _) | StmtKind::Atomic { place, result: None, .. } => {
                    deciding.contains(&Holder::Array(place.array))
                }
                StmtKind::Assign(var, _) => deciding.contains(&Holder::Var(*var)),
                StmtKind::Print(..) => false,
                _ => true,
            };
            if decides {
                stmt.each_mention(&mut |holder| _ = deciding.insert(holder));
            }
        });
        if deciding.len() == known {
            return deciding;
        }
    }
}

/// Whether a fault can follow a statement that passes the test. `has_passed` says whether one may have run by now.
fn faults_after(block: &[Stmt], has_passed: &mut bool, test: &impl Fn(&Stmt) -> bool) -> bool {
    block.iter().any(|stmt| {
        *has_passed |= test(stmt) || stmt.is_loop() && stmt.any(&mut |inner| test(inner));
        *has_passed && is_fault(stmt) || stmt.blocks().any(|inner| faults_after(inner, has_passed, test))
    })
}
