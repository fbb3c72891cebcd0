//! The passes for OpenCL and CUDA: on a GPU, and under a driver that runs blocks as loops on a CPU.

use super::launched::{Emission, global_arrays};
use super::{Pass, each_function, on_kernel, on_program};
use crate::abi::Combine;
use crate::analysis::effects::effects;
use crate::front::instantiate;
use crate::ir::Invariant::Scheduled;
use crate::ir::Program;
use crate::limits::MAX_AXES;
use crate::options::Fp;
use crate::passes::barriers::isolate;
use crate::passes::gpu::{alias_fences, coarsen, privatise, schedule};
use crate::passes::lower::elementary;
use crate::passes::quirks::{division, nvrtc, pocl};
use crate::passes::simplify::narrow;
use crate::tuning;

impl<'a> Emission<'a> {
    pub(super) const GPU: &'a [Pass<Self>] = &[
        Self::PREDICATE,
        Self::LOWER_COLLECTIVES,
        Self::ISOLATE_FAULTS,
        Self::PLACE_OVERFLOW_TESTS,
        Self::PLACE_CHECKS,
        Self::ADD_POLLS.when(|job| job.plan.can_fault),
        Self::SKIP_REGIONS,
        Self::FLATTEN_ARRAYS,
        Self::SCHEDULE,
        each_function("narrow-integers", narrow::narrow_everywhere),
        Self::LEGALISE,
        each_function::<Self>("widen-divisions", division::widen_divisions)
            .when(|job| job.target.quirks.misrounds_division && job.kernel.fp != Fp::Fast),
        on_program::<Self>("fence-widening", |_, program| nvrtc::fence_widening(program))
            .when(|job| job.target.quirks.widens_wrapped_integers),
        Self::FENCE_ALIASED_WRITES,
    ];

    /// It narrows no integers, since a CPU's compiler takes an index of 32 bits for one that may wrap, and gathers.
    pub(super) const CPU_RUNTIME: &'a [Pass<Self>] = &[
        Self::PREDICATE,
        Self::LOWER_COLLECTIVES,
        Self::ISOLATE_FAULTS,
        Self::PLACE_OVERFLOW_TESTS,
        Self::PLACE_CHECKS,
        Self::ADD_POLLS.when(|job| job.plan.can_fault),
        Self::SKIP_REGIONS,
        on_program("give-loops-exits", |_, program| pocl::give_loops_exits(program)).when(Self::needs_exits),
        on_kernel("converge-barriers", pocl::converge).when(Self::must_converge),
        Self::FLATTEN_ARRAYS,
        on_program("use-own-rint", Self::use_own_rint).when(|job| job.target.quirks.crashes_on_large_rint),
        on_program("privatise-atomics", Self::privatise_atomics).when(Self::may_coarsen),
        Self::SCHEDULE.when(|job| !job.coarsens()),
        on_program("coarsen", Self::coarsen).when(Self::coarsens).establishes(Scheduled),
        Self::ADD_POLLS.when(|job| job.coarsens() && job.plan.can_fault),
        Self::LEGALISE,
        Self::FENCE_ALIASED_WRITES,
    ];

    const ISOLATE_FAULTS: Pass<Self> =
        on_program("isolate-faults", Self::isolate_faults).when(Self::has_group_barriers);
    const SKIP_REGIONS: Pass<Self> =
        on_program("skip-regions", |job, program| isolate::skip_regions(program.kernel_mut(), job.plan.can_fault));
    const SCHEDULE: Pass<Self> = on_program("schedule", Self::schedule_on_device).establishes(Scheduled);
    const FENCE_ALIASED_WRITES: Pass<Self> = each_function::<Self>("fence-aliased-writes", alias_fences::fence_writes)
        .when(|job| job.arrangement.aliases_across_types);

    fn must_converge(&self) -> bool {
        self.kernel.has_barriers && !self.target.is_gpu() && self.target.quirks.miscompiles_conditional_barriers
    }

    fn needs_exits(&self) -> bool {
        self.kernel.has_barriers && self.target.quirks.hangs_on_endless_loops
    }

    fn isolate_faults(&mut self, program: &mut Program) {
        let effects = effects(program);
        isolate::isolate(program.kernel_mut(), &effects, self.plan.can_fault, self.must_converge());
    }

    fn use_own_rint(&mut self, program: &mut Program) {
        elementary::replace_calls(program, elementary::RINT, false, instantiate);
    }

    fn schedule_on_device(&mut self, program: &mut Program) {
        let Emission { target, arrangement, geometry, .. } = *self;
        self.plan.block = match geometry.whole_groups {
            true => Some(geometry.order.map(|axis| arrangement.local_size[axis])),
            false => arrangement.even_blocks[geometry.order[0]].map(|items| [items.into(), 1, 1]),
        };
        let small = target.is_gpu() && arrangement.small;
        schedule::launched(program.kernel_mut(), target.backend, geometry, self.plan.block, small, self.plan.can_fault);
    }

    /// Whether it pays to run work-items one at a time, so that each core can add into copies of its own.
    fn may_coarsen(&self) -> bool {
        (1..=tuning::MAX_PRIVATISED_OPENCL_ARRAYS).contains(&self.arrangement.tables.len())
            && self.arrangement.disjoint
            && !self.kernel.whole_groups
            && self.is_bound_by_atomics()
    }

    fn privatise_atomics(&mut self, program: &mut Program) {
        let kernel = program.kernel_mut();
        let mut tables = global_arrays(kernel, self.arrangement.tables);
        tables.retain(|array| self.may_privatise(kernel.arrays[array.0].dtype, Combine::Sum));
        self.plan.privatised = privatise::redirect(kernel, tables);
    }

    fn coarsens(&self) -> bool {
        !self.plan.privatised.is_empty()
    }

    fn coarsen(&mut self, program: &mut Program) {
        let kernel = program.kernel_mut();
        coarsen::schedule(kernel, self.geometry);
        self.plan.privatised.iter().for_each(|copy| copy.surround(kernel));
        self.explanation.memory(self.plan.privatised.len(), 0);
        (self.plan.block, self.plan.fixed_blocks) = (Some([1; MAX_AXES]), Some(tuning::MIN_OPENCL_BLOCKS));
    }
}
