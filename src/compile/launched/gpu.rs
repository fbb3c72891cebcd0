//! The passes for OpenCL and CUDA.

use super::{Blocks, Emission, straight_line_cost};
use crate::abi::Target;
use crate::analysis::effects::effects;
use crate::compile::explain::Explanation;
use crate::ir::{Expr, Program, Space};
use crate::passes::legalize::{self, Legal};
use crate::passes::polls::{Processor, add_polls};
use crate::passes::schedule::{Geometry, gpu, stretches};
use crate::passes::{converge, elementary, isolate, narrow, puns, wraps};

impl Emission<'_> {
    pub(super) fn for_gpu(&self, program: &mut Program, geometry: Geometry, explanation: &mut Explanation) -> Blocks {
        let may_tally = self.may_tally(program);
        let local_size = self.arrangement.local_size;
        let effects = effects(program);
        let can_fault = effects[program.entry.0].faults;
        let is_cpu = !self.target.is_gpu();
        let legal =
            Legal { signed_wraps: false, integer_min_max: true, prefers_shifts: true, converts_halves: !is_cpu };
        let must_converge = self.kernel.has_barriers && is_cpu;
        if self.kernel.has_barriers {
            isolate::isolate(program.kernel_mut(), &effects, can_fault, must_converge);
        }
        self.place_checks(program);
        let processor = if is_cpu { Processor::CpuAsGpu } else { Processor::Gpu };
        let poll = |program: &mut Program| can_fault.then(|| add_polls(program, processor));
        poll(program);
        isolate::skip_regions(program.kernel_mut(), can_fault);
        if must_converge {
            converge::give_loops_exits(program);
            converge::converge(program.kernel_mut());
        }
        self.lay_out(program);
        if is_cpu {
            elementary::replace_calls(program, elementary::UNRELIABLE, false);
        }
        let tallies = if may_tally { self.tally(program.kernel_mut(), Space::Private) } else { Vec::new() };
        if !tallies.is_empty() {
            explanation.memory(tallies.len(), 0);
            stretches::schedule(program.kernel_mut(), geometry);
            tallies.iter().for_each(|tally| tally.surround(program.kernel_mut(), [true; 2].map(Expr::bool)));
            poll(program);
            legalize::legalize(program, legal);
            return Blocks { shape: Some([1; 3]), count: Some(stretches::COUNT), ..Blocks::default() };
        }
        let block = match geometry.whole_groups {
            true => Some(geometry.order.map(|axis| local_size[axis])),
            false => self.arrangement.even_blocks[geometry.order[0]].map(|items| [items.into(), 1, 1]),
        };
        // A CPU's compiler takes an index that was cut to 32 bits for one that may wrap, and gathers.
        let narrows = !is_cpu;
        let small = narrows && self.arrangement.small;
        gpu::launched(program.kernel_mut(), self.target.backend(), geometry, block, small, can_fault);
        program.each_function_mut(|function| narrow::narrow(function, |_| narrows, |_| narrows));
        legalize::legalize(program, legal);
        if self.target == Target::Cuda {
            let entry = program.entry.0;
            program
                .functions
                .iter_mut()
                .enumerate()
                .for_each(|(id, function)| wraps::fence_widening(function, id != entry));
        }
        if self.arrangement.punned {
            program.each_function_mut(puns::fence_writes);
        }
        Blocks { shape: block, ..Blocks::default() }
    }

    /// Whether atomics would be most of the work, so that it pays to run work-items one by one and keep tallies.
    fn may_tally(&self, program: &Program) -> bool {
        /// About the operations that fit in the time of an atomic which cores contend for.
        const ATOMIC: usize = 150;
        /// The copies lie on the stack of a thread that is not ours.
        const MOST_TABLES: u32 = 4;
        (1..=MOST_TABLES).contains(&self.arrangement.tables.count_ones())
            && self.arrangement.disjoint
            && !self.kernel.whole_groups
            && !program.has_helpers()
            && straight_line_cost(program).is_some_and(|cost| cost <= ATOMIC)
    }
}
