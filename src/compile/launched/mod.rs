//! The passes for source that the runtime builds.

mod cpu;
mod gpu;

use super::arrangement::Arrangement;
use super::checked::{Checked, inline_for_launch};
use super::explain::Explanation;
use crate::abi::{Abi, Artifact, Cpu, Target};
use crate::analysis::effects::effects;
use crate::analysis::ranges::Bounds;
use crate::analysis::{Interval, lanes, order};
use crate::codegen::{self, Launched};
use crate::ir::*;
use crate::limits;
use crate::options::{Checks, Fp};
use crate::passes::guards::Guards;
use crate::passes::layout::{self, Layout};
use crate::passes::schedule::Geometry;
use crate::passes::schedule::cpu::Vectors;
use crate::passes::tally::{self, Tally};
use crate::passes::{
    complex, floats, legalize, mixed, overflow, promote, report, scatter, scratch, simplify, tidy, version,
};

/// All that is known of a launch whose sizes and lengths are at most `longest`.
pub fn any_launch(kernel: &Checked, longest: i64) -> Bounds {
    let longest = i128::from(longest);
    let range = |param: &crate::signature::Param| {
        if param.ty.rank() == 0 { Interval::all(param.ty.dtype()) } else { Interval::new(0, longest) }
    };
    let along_axes = |most: i128| [0, 1, 2].map(|axis| Interval::new(1, if axis < kernel.axes { most } else { 1 }));
    Bounds {
        params: kernel.params.iter().map(|param| [range(param); 3]).collect(),
        global_size: along_axes(longest),
        local_size: along_axes(limits::GROUP.into()),
        margins: [0; 3],
        longest,
        trusting: false,
        spread: false,
    }
}

/// The passes that do not depend on the launch.
pub fn prepare(kernel: &Checked, target: Target, checks: Checks) -> Program {
    let has_fma = !matches!(target, Target::Cpu(Cpu { fma: false, .. }) | Target::OpenCl { fma: false, .. });
    let mut program = kernel.program.clone();
    if !matches!(target, Target::Cpu(_)) {
        mixed::narrow_all(&mut program);
    }
    program.each_function_mut(|function| {
        if kernel.fp.fuses() && has_fma && !function.support {
            floats::fuse(function);
        }
    });
    inline_for_launch(&mut program);
    program.each_function_mut(|function| {
        tidy::strip_trivia(function);
        if checks == Checks::Off {
            simplify::drop_checks(function);
        }
        promote::promote_arrays(function);
        tidy::flatten_scopes(function);
        tidy::drop_unused(function);
        tidy::coalesce(function);
    });
    program
}

pub struct Emission<'a> {
    pub kernel: &'a Checked,
    pub target: Target,
    pub arrangement: Arrangement,
}

/// How a target's passes have cut up the launch.
#[derive(Default)]
struct Blocks {
    /// The work-items in one, where the code depends on it.
    shape: Option<[u32; 3]>,
    /// How many there are, where the kernel shares the launch among them by itself.
    count: Option<u32>,
    vectors: Option<Vectors>,
    retraces: bool,
}

impl Emission<'_> {
    /// `program` has been prepared, and its ranges found.
    pub fn emit(&self, mut program: Program) -> Artifact {
        let Emission { kernel, target, arrangement } = *self;
        let in_order = program.kernel().serial
            && matches!(target, Target::Cpu(_))
            && !(arrangement.disjoint && arrangement.small && order::is_unobservable(&mut program, kernel.axes));
        program.kernel_mut().serial = in_order;
        let shared = if in_order { Default::default() } else { scatter::marked_sites(&program) };
        scatter::protect(&mut program, &shared, kernel.fp == Fp::Exact);
        program.each_function_mut(|function| {
            overflow::require(function);
            simplify::apply_ranges(function);
            simplify::fold_branches(function);
            tidy::drop_unused(function);
        });
        let known = effects(&program);
        let can_fault = known[program.entry.0].faults;
        let (mut explanation, mut hoisted) = (Explanation::default(), 0);
        if !kernel.sanitised {
            program.each_function_mut(|function| hoisted += version::hoist_checks(function, &known, target.is_gpu()));
        }
        explanation.checks(&program, hoisted);
        explanation.updates(shared.len());
        legalize::legalize_loops(&mut program);
        complex::split_parameters(program.kernel_mut());

        let mut order = lanes::axes_by_contiguity(program.kernel(), kernel.axes, |axis| arrangement.long_axes[axis]);
        // A GPU allows far fewer work-items in a group along z, so a third axis stays there.
        if kernel.whole_groups && kernel.axes == 3 && !matches!(target, Target::Cpu(_)) {
            order = [0, 1, 2];
        }
        let geometry = Geometry { axes: kernel.axes, order, whole_groups: kernel.whole_groups };
        explanation.layout(geometry, arrangement);
        // A launch that costs nothing stays on one thread.
        let cost = if in_order { Some(0) } else { straight_line_cost(&program) };
        let Blocks { shape: block, count, vectors, retraces } = match target {
            Target::Cpu(cpu) => self.for_cpu(&mut program, geometry, cpu, &mut explanation),
            _ => self.for_gpu(&mut program, geometry, &mut explanation),
        };
        program.each_function_mut(|function| {
            report::exit_by_return(function);
            report::lower_prints(function);
            tidy::flatten_scopes(function);
            tidy::drop_unused(function);
        });
        layout::pass_sizes(program.kernel_mut());
        let scratch_bytes = if matches!(target, Target::Cpu(_)) {
            scratch::move_to_scratch(program.kernel_mut(), kernel.sanitised)
        } else {
            0
        };

        let lanes = vectors.map(|vectors| (vectors.lanes, vectors.has_64_bits));
        let printed = codegen::launched(
            &program,
            &Launched { target, fp: kernel.fp, disjoint: arrangement.disjoint, block, vectors: lanes, scratch_bytes },
        );
        let passes = block
            .map_or(1, |block| block.iter().product::<u32>() as usize)
            .div_ceil(vectors.map_or(1, |vectors| vectors.lanes));
        let abi = Abi {
            entry: printed.entry,
            slots: printed.slots,
            axes: order,
            block,
            fixed_blocks: count,
            scratch_bytes,
            block_cost: cost.map(|cost| (cost * passes) as u64),
            can_fault,
            uses_f64: printed.uses_f64,
            uses_64_bit_atomics: printed.uses_64_bit_atomics,
            uses_vector_math: printed.uses_vector_math,
            is_watched: kernel.sanitised,
            retraces,
        };
        Artifact { source: explanation.comment() + &printed.source, fp: kernel.fp, abi }
    }

    fn added_items_stop(&self) -> bool {
        self.arrangement.rounded && !self.kernel.has_barriers
    }

    fn place_checks(&self, program: &mut Program) {
        overflow::place(program, matches!(self.target, Target::Cpu(_)));
        let mut effects = effects(program);
        let loops_stop = matches!(self.target, Target::Cpu(_)) || effects[program.entry.0].faults;
        // Our own loops end soon.
        effects.iter_mut().zip(&program.functions).for_each(|(effects, function)| effects.loops &= !function.support);
        let guards =
            Guards { axes: self.kernel.axes, added_items_stop: self.added_items_stop(), loops_stop, effects: &effects };
        program.each_function_mut(|function| guards.place(function));
    }

    /// The kernel has no helpers, and its arguments do not overlap.
    fn tally(&self, kernel: &mut Function, space: Space) -> Vec<Tally> {
        let mut tables = arrays_among(kernel, self.arrangement.tables);
        tables.retain(|array| !kernel.arrays[array.0].dtype.is_complex());
        // Partial sums of floats round differently from any order of single additions.
        tables.retain(|array| self.kernel.fp != Fp::Exact || kernel.arrays[array.0].dtype.is_integer());
        tally::redirect(kernel, tables, space)
    }

    fn lay_out(&self, program: &mut Program) {
        let is_unit = |param: usize| self.arrangement.unit_strides[param / 64] >> (param % 64) & 1 == 1;
        let layout = Layout::Strided {
            unit_stride: (0..self.kernel.params.len()).map(is_unit).collect(),
            channels: self.arrangement.channels.into(),
            small: self.arrangement.small,
        };
        layout::lay_out(program, &layout);
    }
}

/// The global arrays whose parameters have their bit set.
fn arrays_among(kernel: &Function, bits: u64) -> Vec<ArrayId> {
    let chosen = |param: &Param| match (param.holder, param.meaning) {
        (Holder::Array(array), Meaning::Argument(at @ 0..64)) if bits >> at & 1 == 1 => Some(array),
        _ => None,
    };
    kernel.params.iter().filter_map(chosen).filter(|array| kernel.arrays[array.0].space == Space::Global).collect()
}

/// The operations in one work-item, if that can be told.
fn straight_line_cost(program: &Program) -> Option<usize> {
    const CALL: usize = 20;
    let kernel = program.kernel();
    let mut cost = size(&kernel.body);
    each_expr(&kernel.body, &mut |expr| cost += if matches!(expr.kind, ExprKind::Math(..)) { CALL } else { 0 });
    let loops = any_stmt(&kernel.body, &mut Stmt::is_source_loop);
    (!loops && program.callees_first().len() == 1).then_some(cost)
}
