//! Checks that each barrier of a kernel is reached by all whom it waits for, and notes what its barriers ask of a launch.

use std::collections::BTreeSet;

use super::checked::inline_for_launch;
use crate::analysis::effects::effects;
use crate::analysis::subgroups::Cut;
use crate::analysis::uniformity::Uniformity;
use crate::diagnostic::{Diagnostic, Span};
use crate::ir::*;
use crate::limits;
use crate::passes::barriers::exchange::board_type;
use crate::passes::simplify::inline;

/// What a kernel's barriers are, besides plain ones.
#[derive(Clone, Copy, Default)]
pub struct Collectives {
    /// Some barrier is not `local_barrier()`.
    pub are_used: bool,
    /// Some depends on the order of a group's work-items.
    pub number_items: bool,
    pub span_the_group: bool,
    /// The local memory that they take for each work-item, on a device that has no instructions for them.
    pub board_bytes: usize,
    /// The group's length along axis 0 must be a multiple of a sub-group's.
    pub need_whole_rows: bool,
}

/// `axes` is how many the kernel names, and `span` is its name.
pub fn check(program: &Program, axes: usize, span: Span) -> Result<Collectives, Vec<Diagnostic>> {
    const MOST_ERRORS: usize = 10;
    let own = effects(program);
    if inline::growth(program, |callee| own[callee.0].barrier) > limits::BARRIER_EXPANSION {
        let message = format!(
            "writing out the helpers that hold barriers would pass the limit of {} operations",
            limits::BARRIER_EXPANSION
        );
        return Err(vec![Diagnostic::new(span, message).help("call them from a loop")]);
    }
    let mut inlined = program.clone();
    inline_for_launch(&mut inlined);
    let (kernel, mut barriers) = (inlined.kernel(), Vec::new());
    each_stmt(&kernel.body, &mut |stmt| {
        barriers.extend(if let StmtKind::Barrier(own) = &stmt.kind { Some(own) } else { None })
    });
    let any = |test: fn(BarrierKind) -> bool| barriers.iter().any(|barrier| test(barrier.kind));
    let (mut errors, mut need_whole_rows) = (errors(&inlined), false);
    if any(|kind| kind.team == Team::Subgroup && !kind.is_lenient) {
        let effects = effects(&inlined);
        let errors_for = |cut| Uniformity::of_subgroups(kernel, &effects, cut).errors;
        need_whole_rows = !errors_for(if axes == 1 { Cut::AlongOneAxis } else { Cut::Unknown }).is_empty();
        errors.extend(errors_for(Cut::WholeRows));
    }
    if !errors.is_empty() {
        errors.truncate(MOST_ERRORS);
        return Err(errors);
    }
    let are_used = any(|kind| kind != BarrierKind::PLAIN);
    // A loop that only some of the group go round takes a vote.
    let vote = any(|kind| kind.is_lenient || kind.team == Team::Subgroup).then_some(crate::dtype::DType::U32);
    let votes = vote.filter(|_| Uniformity::of(kernel, &kernel.body, &effects(&inlined)).misses_a_barrier);
    let boards = BTreeSet::from_iter(barriers.iter().filter_map(|barrier| board_type(barrier)).chain(votes));
    Ok(Collectives {
        are_used,
        number_items: any(|kind| kind.team == Team::Subgroup || kind.collective != Collective::Order),
        span_the_group: any(|kind| kind.team == Team::Group),
        board_bytes: boards.into_iter().map(|ty| ty.size()).sum(),
        need_whole_rows,
    })
}

/// The barriers in the kernel itself that not every work-item of a group reaches, though all must.
pub fn errors(program: &Program) -> Vec<Diagnostic> {
    Uniformity::of(program.kernel(), &program.kernel().body, &effects(program)).errors
}
