//! The passes for source that people read: no checks, no narrowing, comments kept, and helpers left as they are.

use super::{Dump, Pass, each_function, on_kernel, on_program, run};
use crate::analysis::effects::effects;
use crate::analysis::ranges::{self, Bounds};
use crate::analysis::{Interval, lanes};
use crate::codegen::{self, PlainKernel};
use crate::compile::checked::{Checked, barrier_errors, inline_barriers, inline_for_launch};
use crate::compile::variants::bounds::any_launch;
use crate::dtype::DType;
use crate::front::instantiate;
use crate::ir::Invariant::{ChecksPlaced, Flat, Legal, MarksResolved, Printable, Scheduled, SimpleLoops};
use crate::ir::*;
use crate::limits;
use crate::options::{Backend, Fp};
use crate::passes::barriers::regions::{self, Numbering};
use crate::passes::checks::{omit, shared_updates};
use crate::passes::cpu::serial;
use crate::passes::gpu::schedule;
use crate::passes::lower::legalise::{self, Rules};
use crate::passes::lower::loops;
use crate::passes::lower::offsets::{self, Addressing};
use crate::passes::queries::Geometry;
use crate::passes::regroup::{self, arrays, temporaries};
use crate::passes::simplify::{copies, fold, scopes, unused};
use crate::signature::ParamType;
use crate::stack::deep;
use crate::target::Capabilities;

/// The kernels as one readable source.
pub fn plain_source(kernels: &[&Checked], backend: Backend) -> String {
    let levels = kernels.iter().map(|kernel| kernel.program.levels).max().unwrap_or(0);
    deep(levels, || codegen::plain(&kernels.iter().map(|kernel| lower(kernel, backend)).collect::<Vec<_>>(), backend))
}

fn lower(kernel: &Checked, backend: Backend) -> PlainKernel<'_> {
    let geometry = Geometry::direct(kernel.axes, kernel.whole_groups);
    let mut job = Plain { kernel, backend, geometry, assumptions: Vec::new(), prologue: Block::new() };
    let mut program = kernel.program.clone();
    run(Plain::PLAIN, &mut job, &mut program, &mut Dump::off());
    regroup::regroup(&mut program, backend == Backend::Cuda);
    PlainKernel {
        program,
        sites: &kernel.sites,
        types: kernel.params.iter().map(|param| param.ty.dtype()).collect(),
        axes: kernel.axes,
        whole_groups: kernel.whole_groups,
        fp: kernel.fp,
        assumptions: job.assumptions,
        is_hidden: kernel.in_function,
    }
}

struct Plain<'a> {
    kernel: &'a Checked,
    backend: Backend,
    geometry: Geometry,
    /// What the code takes for granted, a sentence each. Each pass puts its own first.
    assumptions: Vec<&'static str>,
    /// In C, what goes before the loops over work-items.
    prologue: Block,
}

impl<'a> Plain<'a> {
    const PLAIN: &'a [Pass<Self>] = &[
        on_program("inline-barriers", Self::inline_barriers).when(|job| job.is_c() && job.kernel.has_barriers),
        // Readable C runs on one thread.
        on_program("protect-shared-updates", Self::protect_shared_updates).when(|job| !job.is_c()),
        on_program("drop-checks", Self::drop_checks).establishes(MarksResolved),
        each_function("drop-hints", unused::drop_hints),
        each_function("drop-unused", unused::drop_unused),
        on_program("find-ranges", Self::find_ranges),
        each_function("apply-ranges", fold::apply_ranges).establishes(ChecksPlaced),
        each_function("forward-copies", temporaries::forward_copies),
        each_function("tidy-indices", fold::tidy_indices),
        each_function("coalesce-copies", copies::coalesce_numbers),
        on_program("simplify-loops", |_, program| legalise::simplify_loops(program, instantiate))
            .establishes(SimpleLoops),
        on_program("split-at-barriers", Self::split_at_barriers).when(Self::is_c),
        on_program("schedule", Self::ask_the_hardware).when(|job| !job.is_c()).establishes(Scheduled),
        on_program("choose-elements", |_, program| arrays::choose_elements(program)),
        on_program("flatten-arrays", |_, program| offsets::flatten_arrays(program, &Addressing::Dense))
            .establishes(Flat),
        on_program("schedule", Self::loop_over_work_items).when(Self::is_c).establishes(Scheduled),
        on_kernel("pass-sizes", offsets::pass_sizes).establishes(Printable),
        on_program("legalise", Self::legalise).establishes(Legal),
        each_function("hoist-loop-bounds", loops::hoist_bounds),
        each_function("flatten-scopes", scopes::flatten_scopes),
        each_function("drop-unused", unused::drop_unused),
    ];

    fn is_c(&self) -> bool {
        self.backend == Backend::C
    }

    fn assume(&mut self, sentences: impl IntoIterator<Item = &'static str>) {
        self.assumptions.splice(0..0, sentences);
    }

    fn inline_barriers(&mut self, program: &mut Program) {
        inline_barriers(program);
        // It may take a look inside other helpers to see that a value is uniform.
        if !barrier_errors(program).is_empty() {
            *program = self.kernel.program.clone();
            inline_for_launch(program);
        }
        scopes::flatten_scopes(program.kernel_mut());
    }

    fn protect_shared_updates(&mut self, program: &mut Program) {
        let shared = self.kernel.shared_updates(true);
        let is_spread = shared != self.kernel.shared_updates(false);
        self.assume(is_spread.then_some("No two work-items may update one element, except by an atomic."));
        shared_updates::protect(program, &shared, self.kernel.fp == Fp::Exact, instantiate);
    }

    fn drop_checks(&mut self, program: &mut Program) {
        let mut truncates = false;
        program.each_function_mut(|function| {
            truncates |= any_stmt(&function.body, &mut |stmt| stmt.any_node(&mut omit::is_checked_truncation));
            omit::drop_checks(function);
        });
        self.assume(truncates.then_some("A float that is cast to an integer must fit it."));
    }

    fn find_ranges(&mut self, program: &mut Program) {
        self.assume(annotate(program, self.kernel));
    }

    fn split_at_barriers(&mut self, program: &mut Program) {
        let (effects, kernel) = (effects(program), program.kernel_mut());
        self.geometry.order = lanes::axes_by_contiguity(kernel, self.kernel.axes, |_| true);
        let sizes = std::array::from_fn(|axis| Expr::query(Query::LocalSize(axis)));
        let items = kernel.add_var("group_size", DType::I64);
        let numbering =
            Numbering { axes: self.geometry.named().into(), sizes, items: Dim::Var(items), item_last: false };
        regions::split_for_cpu(kernel, &effects, &numbering);
        if kernel.arrays.iter().any(|array| array.shape.contains(&Dim::Var(items))) {
            let count = numbering.sizes[..self.kernel.axes].iter().cloned().fold(number(1), Expr::times);
            self.prologue.push(Stmt::assign(items, count));
        }
    }

    fn ask_the_hardware(&mut self, program: &mut Program) {
        schedule::plain(program, self.backend, self.geometry);
    }

    fn loop_over_work_items(&mut self, program: &mut Program) {
        serial::schedule(program.kernel_mut(), self.geometry, std::mem::take(&mut self.prologue));
    }

    fn legalise(&mut self, program: &mut Program) {
        let rules = Rules { capabilities: Capabilities::of(self.backend), prefers_shifts: false };
        legalise::legalise(program, rules, instantiate);
    }
}

/// Finds ranges under whichever of two everyday assumptions make the source simpler, and says which those are.
fn annotate(program: &mut Program, kernel: &Checked) -> Vec<&'static str> {
    const ASSUMPTIONS: [&str; 2] =
        ["Sizes and lengths must be below 2^31.", "Arguments that are Python ints must be within 2^53 of zero."];
    let assuming = |[small_sizes, modest_ints]: [bool; 2]| {
        let mut bounds = Bounds {
            trusting: true,
            ..any_launch(kernel, if small_sizes { i32::MAX.into() } else { limits::ELEMENTS })
        };
        for (param, range) in kernel.params.iter().zip(&mut bounds.params) {
            if modest_ints && param.ty == ParamType::Python(DType::I64) {
                range[0] = Interval::EXACT_IN_F64;
            }
        }
        let mut annotated = program.clone();
        ranges::annotate(&mut annotated, &bounds);
        (ranges::plain_form(&annotated), annotated)
    };
    let mut needed = [true, kernel.params.iter().any(|param| param.ty == ParamType::Python(DType::I64))];
    let (simplest, mut annotated) = assuming(needed);
    for dropped in 0..needed.len() {
        if std::mem::take(&mut needed[dropped]) {
            match assuming(needed) {
                (form, weaker) if form == simplest => annotated = weaker,
                _ => needed[dropped] = true,
            }
        }
    }
    *program = annotated;
    ASSUMPTIONS.into_iter().zip(needed).filter_map(|(sentence, needed)| needed.then_some(sentence)).collect()
}
