//! The passes for C.

use super::{Blocks, Emission, arrays_among};
use crate::abi::{Cpu, Isa, VectorMath};
use crate::analysis::effects::{Effects, effects};
use crate::analysis::streams::Streams;
use crate::compile::explain::Explanation;
use crate::dtype::DType;
use crate::ir::*;
use crate::options::Fp;
use crate::passes::legalize::{self, Legal};
use crate::passes::polls::{Processor, add_polls};
use crate::passes::regions::{self, Numbering};
use crate::passes::sanitise::Sanitiser;
use crate::passes::schedule::{Geometry, cpu, retrace};
use crate::passes::{complex, elementary, floats, inline, narrow, report, tidy, widen};

/// Larger kernels take the C compiler too long in vector form.
const LARGEST_IN_LANES: usize = 8000;

impl Emission<'_> {
    pub(super) fn for_cpu(
        &self,
        program: &mut Program,
        geometry: Geometry,
        mut cpu: Cpu,
        explanation: &mut Explanation,
    ) -> Blocks {
        // The C library's own functions are what CPython calls, and are nearer the truth than libmvec's.
        if self.kernel.fp == Fp::Exact || cpu.isa == Isa::Portable {
            cpu.vector_math = VectorMath::None;
        }
        let local_size = self.arrangement.local_size;
        let is_whole = !program.has_helpers();
        let numbering = Numbering {
            axes: geometry.named().into(),
            sizes: local_size.map(|size| Expr::int(size.into(), DType::I64)),
            items: Dim::Fixed(local_size.iter().product::<u32>().into()),
            item_last: is_whole,
        };
        let known = effects(program);
        let sanitiser = self.kernel.sanitised.then(|| Sanitiser::new(program, &known, self.arrangement.disjoint));
        regions::split_for_cpu(program.kernel_mut(), &known, &numbering);
        if let Some(sanitiser) = sanitiser {
            sanitiser.place(program, &numbering, geometry.whole_groups);
        }
        self.place_checks(program);
        let known = effects(program);
        self.lay_out(program);
        let (tallies, streamed) = match is_whole && self.arrangement.disjoint && !self.kernel.sanitised {
            true => (
                self.tally(program.kernel_mut(), Space::Local),
                self.streamed(program.kernel(), &known[program.entry.0], cpu),
            ),
            false => Default::default(),
        };
        if is_whole {
            narrow::narrow_lanes(program.kernel_mut(), geometry.order[0], &known);
        }
        // Only `fma` keeps a compiler that may reassociate from merging the steps that reduce an argument.
        if matches!(self.kernel.fp, Fp::Precise | Fp::Fused) || self.kernel.fp == Fp::Fast && cpu.fma {
            elementary::replace_calls(program, elementary::COMMONEST, cpu.fma);
        }
        legalize::legalize(
            program,
            Legal { signed_wraps: true, integer_min_max: false, prefers_shifts: true, converts_halves: false },
        );
        let may_vectorize = is_whole
            && !program.kernel().serial
            && !self.kernel.sanitised
            && size(&program.kernel().body) + inline::growth(program, |_| true) <= LARGEST_IN_LANES;
        if may_vectorize {
            inline::inline(program, |_| true);
            tidy::strip_trivia(program.kernel_mut());
            tidy::flatten_scopes(program.kernel_mut());
            complex::split_values(program.kernel_mut());
            tidy::drop_unused(program.kernel_mut());
        } else {
            tidy::flatten_scopes(program.kernel_mut());
        }

        let known = effects(program);
        let added_items_stop = self.added_items_stop() && known[program.entry.0].faults || self.kernel.sanitised;
        let schedule = cpu::Schedule {
            cpu,
            geometry,
            local_size,
            long_axes: self.arrangement.long_axes,
            streamed: &streamed,
            effects: &known,
            may_vectorize,
            streams: Streams {
                may_reassociate: self.kernel.fp == Fp::Fast,
                has_long_rows: self.arrangement.byte_axes[geometry.order[0]],
            },
            added_items_stop,
            is_repeatable: may_vectorize && retrace::is_repeatable(program.kernel(), self.arrangement.disjoint),
        };
        let choice = schedule.run(program.kernel_mut());
        explanation.form(&choice);
        explanation.memory(tallies.len(), if choice.vectors.is_some() { streamed.len() } else { 0 });
        let ends_of_run = [Query::OpensRun, Query::ClosesRun].map(|end| Expr::query(end).truth());
        tallies.iter().for_each(|tally| tally.surround(program.kernel_mut(), ends_of_run.clone()));
        program.each_function_mut(|function| {
            if choice.vectors.is_none() && !self.kernel.sanitised {
                widen::widen_offsets(function);
            }
            report::mark_rare_branches(function);
            floats::share_vector_math(function, cpu.vector_math);
            if self.kernel.fp != Fp::Fast {
                floats::fence_products(function);
                floats::fence_narrowing(function);
            }
        });
        if self.kernel.fp != Fp::Fast {
            floats::fence_truncations(program);
        }
        add_polls(program, Processor::Cpu);
        Blocks { shape: Some(choice.block), vectors: choice.vectors, count: None, retraces: choice.retraces }
    }

    fn streamed(&self, kernel: &Function, effects: &Effects, cpu: Cpu) -> Vec<ArrayId> {
        // A processor gathers only a few lines at a time.
        const MOST: usize = 3;
        let mut arrays = arrays_among(kernel, self.arrangement.outsize);
        arrays.retain(|array| !effects.reads[array.0] && cpu.isa > Isa::Portable && !self.kernel.whole_groups);
        arrays.truncate(MOST);
        arrays
    }
}
