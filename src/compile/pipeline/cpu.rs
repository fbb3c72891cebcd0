//! The passes for C.

use super::launched::{Emission, global_arrays};
use super::{Pass, decision, each_function, on_kernel, on_program};
use crate::analysis::autovectoriser::AutoVectoriser;
use crate::analysis::effects::effects;
use crate::front::instantiate;
use crate::ir::Invariant::Scheduled;
use crate::ir::*;
use crate::options::Fp;
use crate::passes::barriers::regions::{self, Numbering};
use crate::passes::checks::sanitise::Sanitiser;
use crate::passes::cpu::{retrace, schedule, widen};
use crate::passes::lower::{complex, elementary, reports};
use crate::passes::quirks::gcc;
use crate::passes::simplify::{inline, narrow, scopes, unused};
use crate::target::{Cpu, Isa, Machine, VectorMath};
use crate::tuning;

impl<'a> Emission<'a> {
    pub(super) const CPU: &'a [Pass<Self>] = &[
        decision("choose-watched-arrays", Self::choose_watched_arrays).when(|job| job.kernel.sanitised),
        on_program("split-at-barriers", Self::split_at_barriers),
        on_program("watch-accesses", Self::watch_accesses).when(|job| job.kernel.sanitised),
        Self::PLACE_OVERFLOW_TESTS,
        Self::PLACE_CHECKS,
        Self::FLATTEN_ARRAYS,
        decision("choose-non-temporal-stores", Self::choose_non_temporal_stores).when(Self::owns_its_arrays),
        on_program("privatise-atomics", Self::privatise_atomics).when(Self::owns_its_arrays),
        on_program("narrow-integers", Self::narrow_lanes).when(|job| job.plan.is_inlined),
        on_program("use-own-math", Self::use_own_math).when(Self::has_own_math),
        Self::LEGALISE,
        decision("allow-vectors", Self::allow_vectors),
        on_program("inline-support", |_, program| inline::inline(program, |_| true)).when(Self::may_vectorise),
        on_kernel("strip-trivia", unused::strip_trivia).when(Self::may_vectorise),
        on_kernel("flatten-scopes", scopes::flatten_scopes),
        on_kernel("split-complex-values", complex::split_values).when(Self::may_vectorise),
        on_kernel("drop-unused", unused::drop_unused).when(Self::may_vectorise),
        on_program("schedule", Self::schedule_on_cpu).establishes(Scheduled),
        on_program("merge-private-copies", Self::merge_at_ends_of_run).when(|job| !job.plan.privatised.is_empty()),
        each_function("widen-offsets", widen::widen_offsets).when(Self::is_left_to_the_c_compiler),
        each_function("mark-rare-branches", reports::mark_rare_branches),
        on_program("call-libmvec", Self::call_libmvec),
        each_function("fence-products", gcc::fence_products)
            .when(|job| job.target.quirks.fuses_products && job.keeps_rounding()),
        each_function("fence-narrowing", gcc::fence_narrowing)
            .when(|job| job.target.quirks.cancels_narrowing && job.keeps_rounding()),
        on_program("fence-truncations", |_, program| gcc::fence_truncations(program))
            .when(|job| job.target.quirks.merges_truncations && job.keeps_rounding()),
        Self::ADD_POLLS,
    ];

    /// The processor, with only the vector math that this kernel may use.
    fn cpu(&self) -> Cpu {
        let Machine::Cpu(cpu) = self.target.machine else { unreachable!("these passes are for C") };
        // The C library's own functions are what CPython calls, and are nearer the truth than libmvec's.
        let is_scalar = self.kernel.fp == Fp::Exact || cpu.isa == Isa::Portable;
        Cpu { vector_math: if is_scalar { VectorMath::None } else { cpu.vector_math }, ..cpu }
    }

    fn numbering(&self) -> Numbering {
        let local_size = self.arrangement.local_size;
        Numbering {
            axes: self.geometry.named().into(),
            sizes: local_size.map(|size| number(size as usize)),
            items: Dim::Fixed(local_size.iter().product::<u32>().into()),
            item_last: self.plan.is_inlined,
        }
    }

    fn split_at_barriers(&mut self, program: &mut Program) {
        let effects = effects(program);
        regions::split_for_cpu(program.kernel_mut(), &effects, &self.numbering());
    }

    fn choose_watched_arrays(&mut self, program: &Program) {
        self.plan.sanitiser = Sanitiser::new(program, &effects(program), self.arrangement.disjoint);
    }

    fn watch_accesses(&mut self, program: &mut Program) {
        self.plan.sanitiser.place(program, &self.numbering(), self.geometry.whole_groups);
    }

    /// Whether every access to an array is in the kernel's body, under that array's name, and is not watched.
    fn owns_its_arrays(&self) -> bool {
        self.plan.is_inlined && self.arrangement.disjoint && !self.kernel.sanitised
    }

    fn choose_non_temporal_stores(&mut self, program: &Program) {
        if self.cpu().isa > Isa::Portable && !self.kernel.whole_groups {
            let reads = effects(program).swap_remove(program.entry.0).reads;
            let outputs =
                global_arrays(program.kernel(), self.arrangement.outsize).into_iter().filter(|array| !reads[array.0]);
            self.plan.non_temporal = outputs.take(tuning::MAX_NON_TEMPORAL_ARRAYS).collect();
        }
    }

    fn narrow_lanes(&mut self, program: &mut Program) {
        let effects = effects(program);
        narrow::narrow_lanes(program.kernel_mut(), self.geometry.order[0], &effects);
    }

    fn has_own_math(&self) -> bool {
        match self.kernel.fp {
            Fp::Exact => false,
            Fp::Precise | Fp::Fused => true,
            // Only `fma` keeps a compiler that may reassociate from merging the steps that reduce an argument.
            Fp::Fast => self.target.capabilities.fma,
        }
    }

    fn use_own_math(&mut self, program: &mut Program) {
        elementary::replace_calls(program, elementary::COMMONEST, self.target.capabilities.fma, instantiate);
    }

    fn allow_vectors(&mut self, program: &Program) {
        self.plan.may_vectorise = self.plan.is_inlined
            && !program.kernel().serial
            && !self.kernel.sanitised
            && size(&program.kernel().body) + inline::growth(program, |_| true) <= tuning::MAX_VECTORISED_NODES;
    }

    fn may_vectorise(&self) -> bool {
        self.plan.may_vectorise
    }

    fn schedule_on_cpu(&mut self, program: &mut Program) {
        let (effects, arrangement, may_vectorise) = (effects(program), self.arrangement, self.plan.may_vectorise);
        let schedule = schedule::Schedule {
            cpu: self.cpu(),
            geometry: self.geometry,
            local_size: arrangement.local_size,
            long_axes: arrangement.long_axes,
            non_temporal: &self.plan.non_temporal,
            effects: &effects,
            may_vectorise,
            autovectoriser: AutoVectoriser {
                may_reassociate: self.kernel.fp == Fp::Fast,
                has_long_rows: arrangement.byte_axes[self.geometry.order[0]],
            },
            added_items_stop: self.added_items_stop() && effects[program.entry.0].faults || self.kernel.sanitised,
            is_repeatable: may_vectorise && retrace::is_repeatable(program.kernel(), arrangement.disjoint),
        };
        let choice = schedule.run(program.kernel_mut());
        self.explanation.form(&choice);
        let non_temporal = if choice.vectors.is_some() { self.plan.non_temporal.len() } else { 0 };
        self.explanation.memory(self.plan.privatised.len(), non_temporal);
        (self.plan.block, self.plan.vectors, self.plan.retraces) =
            (Some(choice.block), choice.vectors, choice.retraces);
    }

    fn merge_at_ends_of_run(&mut self, program: &mut Program) {
        let ends = [Query::OpensRun, Query::ClosesRun].map(|end| Expr::query(end).truth());
        self.plan.privatised.iter().for_each(|copy| copy.surround(program.kernel_mut(), ends.clone()));
    }

    fn is_left_to_the_c_compiler(&self) -> bool {
        self.plan.vectors.is_none() && !self.kernel.sanitised
    }

    fn call_libmvec(&mut self, program: &mut Program) {
        program.each_function_mut(|function| elementary::call_libmvec(function, self.cpu().vector_math));
    }

    fn keeps_rounding(&self) -> bool {
        self.kernel.fp != Fp::Fast
    }
}
