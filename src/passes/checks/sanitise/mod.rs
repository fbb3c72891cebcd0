//! The checks that `checks="full"` adds.
//!
//! They wait in the IR as [`Requirement`]s until the kernel has been split at its barriers, so that they change nothing
//! about what is uniform. Then each access to shared memory is told to the driver's watcher. The intrinsics
//! are in `templates/sanitiser.c`.

mod memory;

use std::collections::BTreeSet;

pub use memory::mark_accesses;

use crate::analysis::effects::Effects;
use crate::ir::*;
use crate::passes::barriers::regions::Numbering;
use crate::passes::hoist::hoist;

#[derive(Default)]
pub struct Sanitiser {
    /// The kernel's arrays in which an access could race, or find nothing written.
    watched: BTreeSet<ArrayId>,
}

impl Sanitiser {
    /// The kernel has yet to be split, which adds arrays of its own. With `disjoint`, no array that is written shares
    /// memory with another argument.
    pub fn new(program: &Program, effects: &[Effects], disjoint: bool) -> Sanitiser {
        let (written, arrays) = (&effects[program.entry.0].writes, &program.kernel().arrays);
        let is_watched = |&id: &usize| match arrays[id].space {
            Space::Global => written[id] || !disjoint,
            space => space == Space::Local,
        };
        Sanitiser { watched: (0..arrays.len()).filter(is_watched).map(ArrayId).collect() }
    }

    /// The kernel has been split into regions, and its other checks have yet to be placed.
    pub fn place(&self, program: &mut Program, numbering: &Numbering, whole_groups: bool) {
        for id in program.callees_first() {
            let is_watched = |array: ArrayId| id != program.entry || self.watched.contains(&array);
            let function = &mut program.functions[id.0];
            let is_pending = |expr: &Expr| matches!(&expr.kind, ExprKind::Load(place) if memory::is_marked(place));
            hoist(function, is_pending, |function, expr, out| {
                if let ExprKind::Load(place) = &mut expr.kind {
                    memory::watch_load(function, place, is_watched(place.array), out);
                }
            });
            memory::watch_writes(function);
        }
        let item = if whole_groups { numbering.item() } else { number_in_launch(&numbering.axes) };
        memory::follow_work_items(program.kernel_mut(), &self.watched, &item, whole_groups);
    }
}

/// `axes` has the fastest first.
fn number_in_launch(axes: &[usize]) -> Expr {
    axes.iter().rev().fold(Expr::zero(crate::dtype::DType::I64), |outer, &axis| {
        outer.times(Expr::query(Query::GlobalSize(axis))).plus(Expr::query(Query::GlobalId(axis)))
    })
}
