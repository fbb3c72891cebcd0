//! The passes for C.

use super::launched::{Emission, global_arrays};
use super::{Pass, decision, each_function, on_kernel, on_program};
use crate::abi::heap::Manner;
use crate::analysis::array_uses::array_uses;
use crate::analysis::autovectoriser::AutoVectoriser;
use crate::analysis::effects::effects;
use crate::analysis::order;
use crate::compile::variants::tactics::Change;
use crate::front::instantiate;
use crate::ir::Invariant::Scheduled;
use crate::ir::*;
use crate::options::Fp;
use crate::passes::barriers::regions::{self, Numbering};
use crate::passes::checks::sanitise::Sanitiser;
use crate::passes::cpu::pack::Packing;
use crate::passes::cpu::{retrace, schedule, short_axis, widen};
use crate::passes::loops::{carry, loads};
use crate::passes::lower::{complex, elementary, reports};
use crate::passes::quirks::gcc;
use crate::passes::simplify::{inline, narrow, scopes, unused};
use crate::target::{Cpu, Form, Isa, Machine, VectorMath};
use crate::tuning;

impl<'a> Emission<'a> {
    pub(super) const CPU: &'a [Pass<Self>] = &[
        decision("choose-watched-arrays", Self::choose_watched_arrays).when(|job| job.kernel.sanitised),
        Self::PREDICATE,
        Self::LOWER_COLLECTIVES,
        on_program("split-at-barriers", Self::split_at_barriers),
        on_program("watch-accesses", Self::watch_accesses).when(|job| job.kernel.sanitised),
        Self::PLACE_OVERFLOW_TESTS,
        Self::PLACE_CHECKS,
        on_program("fold-short-axis", Self::fold_short_axis).when(Self::fits_loops),
        on_program("pack", Self::pack).when(Self::may_pack),
        Self::FLATTEN_ARRAYS,
        on_program("carry-stores", |_, program| in_regions(program, carry::carry_stores)).when(Self::may_restructure),
        on_program("reuse-loads", |_, program| in_regions(program, loads::reuse_loads)).when(Self::may_restructure),
        decision("choose-non-temporal-stores", Self::choose_non_temporal_stores).when(Self::owns_its_arrays),
        on_program("privatise-atomics", Self::choose_accumulators).when(Self::owns_its_arrays),
        on_program("narrow-integers", Self::narrow_lanes).when(|job| job.plan.is_inlined),
        on_program::<Self>("use-own-math", Self::use_own_math).when(|job| job.kernel.fp != Fp::Exact),
        Self::LEGALISE,
        decision("allow-vectors", Self::allow_vectors),
        on_program("inline-support", |_, program| inline::inline(program, |_| true)).when(Self::may_vectorise),
        on_kernel("strip-trivia", unused::strip_trivia).when(Self::may_vectorise),
        on_kernel("flatten-scopes", scopes::flatten_scopes),
        on_kernel("split-complex-values", complex::split_values).when(Self::may_vectorise),
        on_kernel("drop-unused", unused::drop_unused).when(Self::may_vectorise),
        on_program("schedule", Self::schedule_on_cpu).establishes(Scheduled),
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
        Cpu {
            vector_math: if is_scalar { VectorMath::None } else { cpu.vector_math },
            form: cpu
                .form
                .or(self.tactics.form)
                .or((self.kernel.array_code == Some(Manner::Scalar)).then_some(Form::Scalar)),
            ..cpu
        }
    }

    /// A test has forced a form, and so wants every transformation that is right.
    fn is_forced(&self) -> bool {
        matches!(self.target.machine, Machine::Cpu(Cpu { form: Some(_), .. }))
    }

    fn fold_short_axis(&mut self, program: &mut Program) {
        self.plan.folded =
            short_axis::fold(program.kernel_mut(), &mut self.geometry, self.arrangement.magnitudes.launch);
    }

    fn may_pack(&self) -> bool {
        self.may_restructure() && !self.tactics.in_place && self.cpu().form != Some(Form::Scalar)
    }

    fn pack(&mut self, program: &mut Program) {
        let packing =
            Packing { magnitudes: &self.arrangement.magnitudes, geometry: self.geometry, is_forced: self.is_forced() };
        if !program.kernel().serial {
            self.plan.packed = packing.run(program.kernel_mut());
        }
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
        // The ends of rows take ordinary stores, and a cache line that gets both kinds is many times slower.
        let along = self.geometry.order[0];
        let has_long_rows =
            self.arrangement.magnitudes.launch[along].bound().is_none_or(|row| row >= tuning::MIN_NON_TEMPORAL_ROW);
        if self.cpu().isa > Isa::Portable && !self.kernel.whole_groups && has_long_rows && !self.tactics.cached {
            let reads = effects(program).swap_remove(program.entry.0).reads;
            let outputs =
                global_arrays(program.kernel(), self.arrangement.outsize).into_iter().filter(|array| !reads[array.0]);
            self.plan.non_temporal = outputs.take(tuning::MAX_NON_TEMPORAL_ARRAYS).collect();
        }
    }

    /// The driver gives each further thread a copy of these arrays.
    fn choose_accumulators(&mut self, program: &mut Program) {
        let kernel = program.kernel_mut();
        for (param, using) in array_uses(kernel).into_iter().enumerate() {
            let Param { holder: Holder::Array(array), meaning: Meaning::Argument(position) } = kernel.params[param]
            else {
                continue;
            };
            let Array { dtype, space, .. } = kernel.arrays[array.0];
            if let Some(combine) = using.accumulates
                && space == Space::Global
                && self.arrangement.tables.contains(position)
                && self.may_privatise(dtype, combine)
            {
                kernel.arrays[array.0].is_exclusive = true;
                self.plan.accumulators.push((position, combine));
            }
        }
    }

    fn narrow_lanes(&mut self, program: &mut Program) {
        let effects = effects(program);
        narrow::narrow_lanes(program.kernel_mut(), self.geometry.order[0], &effects);
    }

    fn use_own_math(&mut self, program: &mut Program) {
        elementary::replace_calls(program, elementary::COMMONEST, self.target.capabilities.fma, instantiate);
    }

    fn allow_vectors(&mut self, program: &Program) {
        self.plan.may_vectorise = self.plan.is_inlined
            && !program.kernel().serial
            && !order::may_wait_for_others(program.kernel())
            && !self.kernel.sanitised
            && size(&program.kernel().body) + inline::growth(program, |_| true) <= tuning::MAX_VECTORISED_NODES;
    }

    fn may_vectorise(&self) -> bool {
        self.plan.may_vectorise
    }

    fn schedule_on_cpu(&mut self, program: &mut Program) {
        let (effects, arrangement, may_vectorise) = (effects(program), self.arrangement, self.plan.may_vectorise);
        let may_tune = self.is_gauged()
            && !self.is_forced()
            && self.kernel.fp != Fp::Fast
            && !order::shows_order(program.kernel());
        let schedule = schedule::Schedule {
            cpu: self.cpu(),
            geometry: self.geometry,
            local_size: arrangement.local_size,
            long_axes: arrangement.long_axes,
            non_temporal: &self.plan.non_temporal,
            effects: &effects,
            may_vectorise,
            autovectoriser: AutoVectoriser { has_long_rows: arrangement.byte_axes[self.geometry.order[0]] },
            added_items_stop: self.added_items_stop() && effects[program.entry.0].faults || self.kernel.sanitised,
            is_repeatable: may_vectorise && retrace::is_repeatable(program.kernel(), arrangement.disjoint),
            may_overlap: self.may_restructure() && self.plan.non_temporal.is_empty() && order::is_idempotent(program),
            magnitudes: &arrangement.magnitudes,
            freedom: schedule::Freedom {
                may_restructure: self.may_restructure(),
                may_reassociate: self.kernel.fp == Fp::Fast,
                is_forced: self.is_forced(),
            },
            shared_packs: &self.plan.packed.shared,
            copies: self.tactics.copies,
        };
        let choice = schedule.run(program.kernel_mut());
        self.explanation.form(&choice);
        let non_temporal = if choice.vectors.is_some() { self.plan.non_temporal.len() } else { 0 };
        self.explanation.memory(self.plan.accumulators.len(), non_temporal);
        self.explanation.packing(self.plan.packed.count, if self.kernel.whole_groups { 1 } else { choice.block[1] });
        if may_tune && may_vectorise {
            self.plan.doubts = self.doubts(&choice);
        }
        let [x, y, z] = choice.block;
        (self.plan.block, self.plan.retraces) = (Some([x, y, self.plan.folded.unwrap_or(z)]), choice.retraces);
        (self.plan.vectors, self.plan.has_gangs) = (choice.vectors.or(choice.along), choice.vectors.is_some());
    }

    fn doubts(&self, choice: &schedule::Choice) -> Vec<Change> {
        let (gain, [least, most]) = (choice.gain.unwrap_or(0.0), tuning::DOUBTFUL_GAINS);
        let Some(vectors) = choice.vectors else {
            return Vec::from_iter((gain > least).then_some(Change::Form(Form::Vector)));
        };
        let items: f64 = self.arrangement.magnitudes.launch.iter().filter_map(|size| size.typical()).product();
        // The model knows nothing of the threads, which few gangs cannot keep busy.
        let has_few_gangs = items / (vectors.width() as f64) < tuning::FEW_THREADS as f64;
        let doubts = [
            (!self.plan.non_temporal.is_empty(), Change::Cached),
            (gain < most || has_few_gangs, Change::Form(Form::Scalar)),
            (vectors.unmasked && vectors.rows == 1, Change::Copies(if vectors.copies == 2 { 4 } else { 2 })),
            (self.plan.packed.count > self.plan.packed.shared.len(), Change::InPlace),
        ];
        doubts.into_iter().filter_map(|(is_doubtful, change)| is_doubtful.then_some(change)).collect()
    }

    fn is_left_to_the_c_compiler(&self) -> bool {
        !self.plan.has_gangs && !self.kernel.sanitised
    }

    fn call_libmvec(&mut self, program: &mut Program) {
        program.each_function_mut(|function| elementary::call_libmvec(function, self.cpu().vector_math));
    }

    fn keeps_rounding(&self) -> bool {
        self.kernel.fp != Fp::Fast
    }
}

fn in_regions(program: &mut Program, pass: fn(&mut Function, &mut Block)) {
    let kernel = program.kernel_mut();
    let mut body = std::mem::take(&mut kernel.body);
    for stmt in &mut body {
        if let StmtKind::Items(items) = &mut stmt.kind {
            pass(kernel, items);
        }
    }
    kernel.body = body;
}
