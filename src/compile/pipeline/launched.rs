//! The passes that every target runs for a variant, before and after its own, and what they decide.

use super::{Compilation, Dump, Pass, decision, each_function, on_kernel, on_program, run};
use crate::abi::{Abi, Artifact, Combine, Slot, Updated};
use crate::analysis::effects::effects;
use crate::analysis::magnitudes::Magnitudes;
use crate::analysis::order;
use crate::codegen::{self, Launched};
use crate::compile::checked::Checked;
use crate::compile::messages::explain::Explanation;
use crate::compile::variants::arrangement::{Arrangement, ParamSet};
use crate::compile::variants::tactics::{Change, Tactics};
use crate::dtype::DType;
use crate::front::instantiate;
use crate::ir::Invariant::{ChecksPlaced, Flat, Legal, MarksResolved, Printable, SimpleLoops};
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::options::{Backend, Fp};
use crate::passes::barriers::exchange::{self, Boards};
use crate::passes::barriers::predicate::predicate;
use crate::passes::checks::guards::Guards;
use crate::passes::checks::polls::add_polls;
use crate::passes::checks::sanitise::Sanitiser;
use crate::passes::checks::{overflow, shared_updates, versioning};
use crate::passes::cpu::pack::Packed;
use crate::passes::cpu::schedule::Vectors;
use crate::passes::cpu::{partition, scratch};
use crate::passes::gpu::privatise::PrivateCopy;
use crate::passes::loops::{invariants, lengths, unroll};
use crate::passes::lower::legalise::{self, Rules};
use crate::passes::lower::offsets::{self, Addressing};
use crate::passes::lower::{complex, reports};
use crate::passes::queries::{Geometry, local_index};
use crate::passes::simplify::{fold, scalarise, scopes, unused};
use crate::target::{Form, Machine, Target};
use crate::tuning;

/// One variant in the making.
pub struct Emission<'a> {
    pub kernel: &'a Checked,
    pub target: Target,
    pub arrangement: Arrangement,
    pub tactics: Tactics,
    pub geometry: Geometry,
    pub plan: Plan,
    pub explanation: Explanation,
}

/// What passes decide for later ones, and for the driver.
#[derive(Default)]
pub struct Plan {
    shared_updates: usize,
    versioned_loops: usize,
    pub can_fault: bool,
    /// The operations in one work-item, if that can be told.
    cost: Option<usize>,
    /// The kernel calls none of the user's helpers any more.
    pub is_inlined: bool,
    pub sanitiser: Sanitiser,
    /// On OpenCL.
    pub privatised: Vec<PrivateCopy>,
    /// On C, by their positions.
    pub accumulators: Vec<(usize, Combine)>,
    /// The length of the axis that each work-item loops over.
    pub folded: Option<u32>,
    pub non_temporal: Vec<ArrayId>,
    pub packed: Packed,
    pub may_vectorise: bool,
    /// Work-items run in the lanes of vectors.
    pub has_gangs: bool,
    /// Where the cost model may be wrong, the likeliest first.
    pub doubts: Vec<Change>,
    pub vectors: Option<Vectors>,
    /// The work-items in a block, where the code depends on it.
    pub block: Option<[u32; MAX_AXES]>,
    /// How many blocks there are, where the kernel shares the launch among them by itself.
    pub fixed_blocks: Option<u32>,
    pub retraces: bool,
    scratch_bytes: usize,
}

impl<'a> Emission<'a> {
    const SPECIALISE: &'a [Pass<Self>] = &[
        on_program("relax-order", Self::relax_order),
        on_program("protect-shared-updates", Self::protect_shared_updates),
        each_function("require-no-overflow", overflow::require).establishes(MarksResolved),
        each_function("apply-ranges", fold::apply_ranges),
        each_function("fold-branches", fold::fold_branches),
        each_function("drop-unused", unused::drop_unused),
        on_program("fix-lengths", Self::fix_lengths).when(Self::is_gauged),
        on_kernel::<Self>("hoist-invariants", invariants::hoist_invariants).when(Self::may_restructure),
        on_kernel::<Self>("unroll-loops", unroll::unroll_loops).when(Self::fits_loops),
        on_kernel::<Self>("scalarise-arrays", scalarise::promote_arrays).when(Self::fits_loops),
        on_kernel::<Self>("drop-unused", unused::drop_unused).when(Self::fits_loops),
        on_program("estimate-turns", Self::estimate_turns).when(Self::is_gauged),
        on_program("version-loops", Self::version_loops).when(|job| !job.kernel.sanitised),
        decision("count-checks", Self::count_checks),
        on_program("simplify-loops", |_, program| legalise::simplify_loops(program, instantiate))
            .establishes(SimpleLoops),
        on_kernel("split-complex-parameters", complex::split_parameters),
        decision("choose-axes", Self::choose_axes),
    ];

    const FINISH: &'a [Pass<Self>] = &[
        each_function("lower-faults", reports::exit_by_return),
        each_function("lower-prints", reports::lower_prints),
        each_function("flatten-scopes", scopes::flatten_scopes),
        each_function("drop-unused", unused::drop_unused),
        on_kernel("pass-sizes", offsets::pass_sizes).establishes(Printable),
        on_program("move-to-scratch", Self::move_to_scratch).when(|job| job.target.is_c()),
        on_program::<Self>("partition", |_, program| partition::partition(program))
            .when(|job| job.target.is_c() && job.plan.vectors.is_none()),
    ];

    // These are in the list of each machine.
    pub(super) const PREDICATE: Pass<Self> = on_program::<Self>("predicate", Self::predicate)
        .when(|job| job.kernel.collectives.are_used && job.has_group_barriers());
    pub(super) const LOWER_COLLECTIVES: Pass<Self> =
        on_program::<Self>("lower-collectives", Self::lower_collectives).when(|job| job.kernel.collectives.are_used);
    pub(super) const PLACE_OVERFLOW_TESTS: Pass<Self> =
        on_program("place-overflow-tests", |job, program| overflow::place(program, job.target.is_c(), instantiate));
    pub(super) const PLACE_CHECKS: Pass<Self> =
        on_program("place-checks", Self::place_checks).establishes(ChecksPlaced);
    pub(super) const FLATTEN_ARRAYS: Pass<Self> = on_program("flatten-arrays", Self::flatten_arrays).establishes(Flat);
    pub(super) const LEGALISE: Pass<Self> = on_program("legalise", Self::legalise).establishes(Legal);
    pub(super) const ADD_POLLS: Pass<Self> =
        on_program("add-polls", |job, program| add_polls(program, job.target.machine));

    /// A serial kernel runs as any other does, where nothing can show the order of its work-items.
    fn relax_order(&mut self, program: &mut Program) {
        let Arrangement { disjoint, small, .. } = self.arrangement;
        program.kernel_mut().serial = program.kernel().serial
            && self.target.is_c()
            && !(disjoint && small && order::is_unobservable(program, self.kernel.axes));
    }

    fn protect_shared_updates(&mut self, program: &mut Program) {
        let shared = if program.kernel().serial { Default::default() } else { shared_updates::marked_sites(program) };
        shared_updates::protect(program, &shared, self.kernel.fp == Fp::Exact, instantiate);
        self.plan.shared_updates = shared.len();
    }

    /// Whether the code is for the launch's own magnitudes, which only a kernel of moderate size with no helpers is.
    pub fn is_gauged(&self) -> bool {
        self.arrangement.magnitudes.are_known()
    }

    /// The loops of a kernel with groups are left as they were written.
    pub fn fits_loops(&self) -> bool {
        self.is_gauged() && !self.kernel.whole_groups
    }

    pub fn may_restructure(&self) -> bool {
        self.fits_loops() && self.arrangement.disjoint
    }

    fn fix_lengths(&mut self, program: &mut Program) {
        lengths::fix_lengths(program.kernel_mut(), &self.arrangement.magnitudes);
    }

    fn estimate_turns(&mut self, program: &mut Program) {
        lengths::estimate_turns(program.kernel_mut(), &self.arrangement.magnitudes);
    }

    fn version_loops(&mut self, program: &mut Program) {
        let (effects, rules) =
            (effects(program), versioning::Rules { defers: self.target.is_gpu(), moves_fixed: self.fits_loops() });
        program.each_function_mut(|function| {
            self.plan.versioned_loops += versioning::version_loops(function, &effects, rules)
        });
    }

    fn count_checks(&mut self, program: &Program) {
        self.plan.can_fault = effects(program)[program.entry.0].faults;
        self.explanation.checks(program, self.plan.versioned_loops);
        self.explanation.updates(self.plan.shared_updates);
    }

    fn choose_axes(&mut self, program: &Program) {
        let kernel = program.kernel();
        if !self.kernel.collectives.number_items {
            self.geometry.choose_order(kernel, self.target.backend, |axis| self.arrangement.long_axes[axis]);
        }
        self.explanation.axes(self.geometry, self.arrangement);
        self.plan.is_inlined = !program.has_helpers();
        // A launch that costs nothing stays on one thread.
        self.plan.cost = if kernel.serial { Some(0) } else { straight_line_cost(program) };
    }

    /// Whether the code will have barriers for the whole group. Only CUDA has them for a sub-group.
    pub fn has_group_barriers(&self) -> bool {
        self.kernel.collectives.span_the_group || self.kernel.has_barriers && self.target.backend != Backend::Cuda
    }

    fn predicate(&mut self, program: &mut Program) {
        let effects = effects(program);
        predicate(program.kernel_mut(), &effects);
    }

    fn lower_collectives(&mut self, program: &mut Program) {
        if self.target.backend == Backend::Cuda {
            return exchange::use_instructions(program.kernel_mut(), self.has_group_barriers());
        }
        let capacity = self.arrangement.local_size.iter().product::<u32>() as usize;
        let (item, items) = (local_index(self.kernel.axes), number(capacity));
        Boards { item, items, capacity, can_run_once: self.target.is_c() }.place(program.kernel_mut());
    }

    /// Whether the work-items that rounding added just stop at their first access past an array's end.
    pub fn added_items_stop(&self) -> bool {
        self.arrangement.rounded && !self.kernel.has_barriers
    }

    fn place_checks(&mut self, program: &mut Program) {
        let mut effects = effects(program);
        let loops_stop = self.target.is_c() || effects[program.entry.0].faults;
        // Our own loops end soon.
        effects.iter_mut().zip(&program.functions).for_each(|(effects, function)| effects.loops &= !function.support);
        let guards =
            Guards { axes: self.kernel.axes, added_items_stop: self.added_items_stop(), loops_stop, effects: &effects };
        program.each_function_mut(|function| guards.place(function));
    }

    fn flatten_arrays(&mut self, program: &mut Program) {
        let Arrangement { unit_strides, short_strides, small, .. } = self.arrangement;
        let known = |(at, param): (usize, &crate::signature::Param)| {
            let rank = param.ty.rank();
            let stride = |axis: usize| match rank - axis {
                1 if unit_strides.contains(at) => Some(1),
                _ => short_strides.get(at, axis),
            };
            (0..rank).map(stride).collect()
        };
        let strides = self.kernel.params.iter().enumerate().map(known).collect();
        offsets::flatten_arrays(program, &Addressing::Strided { strides, small });
    }

    fn legalise(&mut self, program: &mut Program) {
        let rules = Rules { capabilities: self.target.capabilities, prefers_shifts: true };
        legalise::legalise(program, rules, instantiate);
    }

    /// Whether threads may accumulate into copies of their own.
    pub fn may_privatise(&self, dtype: DType, combine: Combine) -> bool {
        // Partial sums of floats round differently from any order of single additions.
        dtype.is_integer() || dtype.is_float() && (combine != Combine::Sum || self.kernel.fp != Fp::Exact)
    }

    /// Whether atomics would be most of a work-item's time.
    pub fn is_bound_by_atomics(&self) -> bool {
        self.plan.cost.is_some_and(|cost| cost <= tuning::ATOMIC_COST)
    }

    fn move_to_scratch(&mut self, program: &mut Program) {
        self.plan.scratch_bytes = scratch::move_to_scratch(program.kernel_mut(), self.kernel.sanitised);
    }

    fn print(self, program: &Program) -> Artifact {
        let Emission { kernel, target, arrangement, geometry, plan, explanation, .. } = self;
        let Plan { block, vectors, scratch_bytes, .. } = plan;
        let lanes = vectors.map(|vectors| (vectors.lanes, vectors.has_64_bits));
        let mut printed = codegen::launched(
            program,
            &Launched { target, fp: kernel.fp, disjoint: arrangement.disjoint, block, vectors: lanes, scratch_bytes },
        );
        let items_in_block = block.map_or(1, |block| block.iter().product::<u32>() as usize);
        let turns_in_block = items_in_block.div_ceil(vectors.map_or(1, |vectors| vectors.lanes));
        // In vectors, the atomics on an accumulator may all have become loads and stores.
        let has_atomics = target.is_c() && (!plan.accumulators.is_empty() || effects(program)[program.entry.0].atomics);
        let written = kernel.params.iter().enumerate().filter(|(_, param)| has_atomics && param.written);
        let updated = written.filter_map(|(param, declared)| {
            let ty = declared.ty;
            let (buffer, first) =
                (printed.slots.iter().position(|&slot| slot == Slot::Buffer { param })?, printed.slots.len());
            printed
                .slots
                .extend((0..ty.rank()).flat_map(|axis| [Slot::Extent { param, axis }, Slot::Stride { param, axis }]));
            let combine =
                plan.accumulators.iter().find(|(position, _)| *position == param).map(|&(_, combine)| combine);
            Some(Updated { buffer, axes: first..printed.slots.len(), dtype: ty.dtype(), combine })
        });
        let abi = Abi {
            updated: updated.collect(),
            entry: printed.entry,
            slots: printed.slots,
            axes: geometry.order,
            block,
            fixed_blocks: plan.fixed_blocks,
            scratch_bytes,
            block_cost: plan.cost.map(|cost| (cost * turns_in_block) as u64),
            can_fault: plan.can_fault,
            uses_f64: printed.uses_f64,
            uses_64_bit_atomics: printed.uses_64_bit_atomics,
            uses_vector_math: printed.uses_vector_math,
            is_watched: kernel.sanitised,
            retraces: plan.retraces,
        };
        Artifact { source: explanation.comment() + &printed.source, fp: kernel.fp, abi }
    }
}

impl<'a> Compilation<'a> {
    /// The source for a program that has been analysed, and the changes of tactics that might make it faster.
    pub fn emit(
        self,
        program: Program,
        mut arrangement: Arrangement,
        tactics: Tactics,
        dump: &mut Dump,
    ) -> (Artifact, Vec<Change>) {
        let is_large = size(&program.kernel().body) > 2 * tuning::MAX_OPTIMISED_NODES;
        if self.kernel.sanitised || program.has_helpers() || is_large {
            arrangement.magnitudes = Magnitudes::default();
        }
        let unpacked = arrangement.magnitudes.are_known().then(|| program.clone());
        let (mut job, lowered) = self.lower(program, arrangement, tactics, dump);
        let doubts = std::mem::take(&mut job.plan.doubts);
        let (mut job, lowered) = match unpacked {
            // Packing serves only vectors, but must come before they are chosen.
            Some(program) if job.plan.packed.count > 0 && !job.plan.has_gangs => {
                self.lower(program, arrangement, Tactics { form: Some(Form::Scalar), in_place: true, ..tactics }, dump)
            }
            _ => (job, lowered),
        };
        if tactics != Tactics::default() {
            job.explanation.measured();
        }
        (job.print(&lowered), doubts)
    }

    fn lower(
        self,
        mut program: Program,
        arrangement: Arrangement,
        tactics: Tactics,
        dump: &mut Dump,
    ) -> (Emission<'a>, Program) {
        let Compilation { kernel, target, .. } = self;
        let (geometry, (plan, explanation)) = (Geometry::direct(kernel.axes, kernel.whole_groups), Default::default());
        let mut job = Emission { kernel, target, arrangement, tactics, geometry, plan, explanation };
        let own = match target.machine {
            Machine::Cpu(_) => Emission::CPU,
            Machine::CpuRuntime { .. } => Emission::CPU_RUNTIME,
            Machine::Gpu => Emission::GPU,
        };
        for passes in [Emission::SPECIALISE, own, Emission::FINISH] {
            run(passes, &mut job, &mut program, dump);
        }
        (job, program)
    }
}

/// The global arrays that these parameters hold.
pub fn global_arrays(kernel: &Function, params: ParamSet) -> Vec<ArrayId> {
    let chosen = |param: &Param| match (param.holder, param.meaning) {
        (Holder::Array(array), Meaning::Argument(position)) if params.contains(position) => Some(array),
        _ => None,
    };
    kernel.params.iter().filter_map(chosen).filter(|array| kernel.arrays[array.0].space == Space::Global).collect()
}

fn straight_line_cost(program: &Program) -> Option<usize> {
    let (kernel, mut calls) = (program.kernel(), 0);
    each_expr(&kernel.body, &mut |expr| calls += usize::from(matches!(expr.kind, ExprKind::Math(..))));
    let is_straight = !any_stmt(&kernel.body, &mut Stmt::is_source_loop) && program.callees_first().len() == 1;
    is_straight.then(|| size(&kernel.body) + calls * tuning::CALL_COST)
}
