//! The passes for source that people read: no checks, no narrowing, comments kept, and helpers left as they are.

use super::{Dump, Pass, decision, each_function, on_kernel, on_program, premises, run};
use crate::analysis::effects::effects;
use crate::analysis::group_size::GroupSize;
use crate::analysis::{Interval, low_bits};
use crate::codegen::{self, Listing, PlainKernel, Premise, Style};
use crate::compile::barriers;
use crate::compile::checked::{Checked, inline_barriers, inline_for_launch};
use crate::dtype::DType;
use crate::front::instantiate;
use crate::ir::Invariant::{ChecksPlaced, Flat, Legal, MarksResolved, Printable, Scheduled, SimpleLoops};
use crate::ir::*;
use crate::limits::{MAX_AXES, READABLE_GROUP, SUBGROUP};
use crate::options::{Backend, Fp};
use crate::passes::barriers::exchange::{self, Boards};
use crate::passes::barriers::predicate::predicate;
use crate::passes::barriers::regions::{self, Numbering};
use crate::passes::checks::{omit, shared_updates};
use crate::passes::cpu::serial;
use crate::passes::gpu::schedule;
use crate::passes::lower::legalise::{self, Rules};
use crate::passes::lower::loops;
use crate::passes::lower::offsets::{self, Addressing};
use crate::passes::queries::{Geometry, answer, group_items, local_index};
use crate::passes::readable::{assumptions, idioms, integers, tables};
use crate::passes::regroup::{self, arrays, temporaries};
use crate::passes::simplify::{copies, fold, scopes, unused};
use crate::stack::deep;
use crate::target::Capabilities;

/// The kernels as one readable source.
pub fn plain_source(kernels: &[&Checked], backend: Backend) -> String {
    listing(kernels, backend, Style::default()).source()
}

pub fn listing(kernels: &[&Checked], backend: Backend, style: Style) -> Listing {
    let levels = kernels.iter().map(|kernel| kernel.program.levels).max().unwrap_or(0);
    let local_size = |at: usize| style.local_sizes.get(at).copied().flatten();
    let lowered =
        kernels.iter().enumerate().map(|(at, kernel)| lower(kernel, backend, style.trusts_integers, local_size(at)));
    deep(levels, || codegen::plain(&Vec::from_iter(lowered), backend, style))
}

fn lower(
    kernel: &Checked,
    backend: Backend,
    trusts_integers: bool,
    local_size: Option<[u32; MAX_AXES]>,
) -> PlainKernel<'_> {
    let geometry = Geometry::direct(kernel.axes, kernel.whole_groups);
    let (group_size, assumptions, premises, prologue) = Default::default();
    let mut job =
        Plain { kernel, backend, trusts_integers, local_size, geometry, group_size, assumptions, premises, prologue };
    let mut program = kernel.program.clone();
    run(Plain::PLAIN, &mut job, &mut program, &mut Dump::off());
    program.each_function_mut(tables::find_tables);
    regroup::regroup(&mut program, backend == Backend::Cuda);
    program.each_function_mut(tables::name_wholes);
    program.each_function_mut(integers::choose_types);
    PlainKernel {
        program,
        sites: &kernel.sites,
        sources: &kernel.sources,
        params: &kernel.params,
        order: job.geometry.named().into(),
        whole_groups: kernel.whole_groups,
        group_size: job.group_size,
        row_multiple: if kernel.collectives.need_whole_rows { SUBGROUP as u32 } else { 1 },
        fp: kernel.fp,
        assumptions: job.assumptions,
        premises: job.premises,
        is_hidden: kernel.in_function,
    }
}

struct Plain<'a> {
    kernel: &'a Checked,
    backend: Backend,
    trusts_integers: bool,
    local_size: Option<[u32; MAX_AXES]>,
    geometry: Geometry,
    group_size: GroupSize,
    /// What the code takes for granted, a sentence each.
    assumptions: Vec<String>,
    premises: Vec<Premise>,
    /// In C, what goes before the loops over work-items.
    prologue: Block,
}

impl<'a> Plain<'a> {
    const PLAIN: &'a [Pass<Self>] = &[
        decision("plan-launch", Self::plan_launch),
        on_program("inline-barriers", Self::inline_barriers).when(Self::needs_barriers_in_kernel),
        // Readable C runs on one thread.
        on_program("protect-shared-updates", Self::protect_shared_updates).when(|job| !job.is_c()),
        on_program("drop-checks", Self::drop_checks).establishes(MarksResolved),
        each_function::<Self>("trust-integers", assumptions::assume_no_overflow).when(|job| job.trusts_integers),
        each_function("drop-hints", unused::drop_hints),
        each_function("drop-unused", unused::drop_unused),
        on_program("find-ranges", Self::find_ranges),
        on_program("drop-faults", Self::drop_faults),
        each_function("drop-unused", unused::drop_unused),
        each_function("apply-ranges", fold::apply_ranges).establishes(ChecksPlaced),
        each_function("release-row-indices", idioms::release_row_indices),
        each_function("forward-copies", temporaries::forward_copies),
        each_function("tidy-indices", fold::tidy_indices),
        each_function("shift-in-loops", idioms::shift_in_loops),
        each_function("coalesce-copies", copies::coalesce_numbers),
        each_function::<Self>("add-plainly", idioms::add_plainly).when(Self::is_c),
        on_program("call-square", |_, program| idioms::call_square(program, instantiate)),
        on_program("simplify-loops", |_, program| legalise::simplify_loops(program, instantiate))
            .establishes(SimpleLoops),
        on_program::<Self>("lower-collectives", Self::lower_collectives).when(|job| job.kernel.collectives.are_used),
        on_program("split-at-barriers", Self::split_at_barriers).when(Self::is_c),
        on_kernel::<Self>("use-spilled-elements", idioms::use_spilled_elements).when(Self::is_c),
        on_program("schedule", Self::ask_the_hardware).when(|job| !job.is_c()).establishes(Scheduled),
        on_program("choose-elements", |_, program| arrays::choose_elements(program)),
        on_program("flatten-arrays", |_, program| offsets::flatten_arrays(program, &Addressing::Dense))
            .establishes(Flat),
        on_program("schedule", Self::loop_over_work_items).when(Self::is_c).establishes(Scheduled),
        on_kernel("pass-sizes", offsets::pass_sizes).establishes(Printable),
        on_kernel::<Self>("forward-lengths", idioms::forward_lengths).when(Self::is_c),
        on_program("legalise", Self::legalise).establishes(Legal),
        each_function("tidy-loaded-bounds", idioms::tidy_loaded_bounds),
        each_function("hoist-loop-bounds", loops::hoist_bounds),
        each_function("flatten-scopes", scopes::flatten_scopes),
        each_function("drop-unused", unused::drop_unused),
    ];

    fn is_c(&self) -> bool {
        self.backend == Backend::C
    }

    /// Chooses the axes as a launch does, and finds what size its groups must have.
    fn plan_launch(&mut self, program: &Program) {
        if self.kernel.axes == 1 && !self.kernel.whole_groups {
            return;
        }
        let mut inlined = program.clone();
        inline_for_launch(&mut inlined);
        scopes::flatten_scopes(inlined.kernel_mut());
        if !self.kernel.collectives.number_items {
            self.geometry.choose_order(inlined.kernel(), self.backend, |_| true);
        }
        self.group_size = GroupSize::of(inlined.kernel());
        let given = self.local_size.iter().flatten().take(self.kernel.axes).filter(|_| self.kernel.whole_groups);
        for (exactly, &length) in self.group_size.exactly.iter_mut().zip(given) {
            exactly.get_or_insert(number(length as usize));
        }
    }

    fn needs_barriers_in_kernel(&self) -> bool {
        self.is_c() && self.kernel.has_barriers || self.backend == Backend::OpenCl && self.kernel.collectives.are_used
    }

    fn lower_collectives(&mut self, program: &mut Program) {
        let Checked { axes, collectives, .. } = *self.kernel;
        if self.backend == Backend::Cuda {
            return program.each_function_mut(|function| exchange::use_instructions(function, false));
        }
        let effects = effects(program);
        predicate(program.kernel_mut(), &effects);
        let fixed: Option<usize> =
            self.group_size.exactly[..axes].iter().map(|length| Some(length.as_ref()?.as_int()? as usize)).product();
        let fixed = fixed.filter(|&items| items <= READABLE_GROUP);
        let (item, items) = (local_index(axes), fixed.map_or_else(|| group_items(axes), number));
        let capacity = fixed.unwrap_or(READABLE_GROUP);
        Boards { item, items, capacity, can_run_once: self.is_c() }.place(program.kernel_mut());
        let fits = || format!("A group has at most {READABLE_GROUP} work-items.");
        self.assumptions.extend((collectives.board_bytes > 0 && fixed.is_none()).then(fits));
    }

    fn inline_barriers(&mut self, program: &mut Program) {
        inline_barriers(program);
        // It may take a look inside other helpers to see that a value is uniform.
        if !barriers::errors(program).is_empty() {
            *program = self.kernel.program.clone();
            inline_for_launch(program);
        }
        scopes::flatten_scopes(program.kernel_mut());
    }

    fn protect_shared_updates(&mut self, program: &mut Program) {
        let shared = self.kernel.shared_updates(true);
        let is_spread = shared != self.kernel.shared_updates(false);
        self.assumptions
            .extend(is_spread.then(|| "No two work-items may update one element, except by an atomic.".into()));
        shared_updates::protect(program, &shared, self.kernel.fp == Fp::Exact, instantiate);
    }

    fn drop_checks(&mut self, program: &mut Program) {
        low_bits::exempt_for_any_launch(program);
        program.each_function_mut(|function| {
            assumptions::assume_no_faults(function);
            omit::drop_checks_of_values(function);
        });
    }

    fn find_ranges(&mut self, program: &mut Program) {
        self.premises = premises::annotate(program, self.kernel, |bounds| {
            bounds.non_negative = self.trusts_integers;
            for (range, exactly) in bounds.local_size.iter_mut().zip(&self.group_size.exactly) {
                *range = exactly.as_ref().and_then(Expr::as_int).map_or(*range, Interval::exactly);
            }
        });
        self.assumptions.extend(premises::sentences(self.kernel, &self.premises));
    }

    fn drop_faults(&mut self, program: &mut Program) {
        program.each_function_mut(|function| {
            assumptions::quote_assertions(function, &self.kernel.sources, |stmt| self.group_size.covers(stmt));
            omit::drop_faults(function);
        });
    }

    fn split_at_barriers(&mut self, program: &mut Program) {
        let (effects, kernel) = (effects(program), program.kernel_mut());
        let sizes = std::array::from_fn(|axis| Expr::query(Query::LocalSize(axis)));
        let items = kernel.add_var("group_size", DType::I64);
        let numbering =
            Numbering { axes: self.geometry.named().into(), sizes, items: Dim::Var(items), item_last: false };
        regions::split_for_cpu(kernel, &effects, &numbering);
        if kernel.arrays.iter().any(|array| array.shape.contains(&Dim::Var(items))) {
            let mut count = numbering.sizes[..self.kernel.axes].iter().cloned().fold(number(1), Expr::times);
            // The stack holds something for each of them.
            count.facts.fits_i32 = true;
            self.prologue.push(Stmt::assign(items, count));
        }
    }

    fn ask_the_hardware(&mut self, program: &mut Program) {
        schedule::plain(program, self.backend, self.geometry);
    }

    fn loop_over_work_items(&mut self, program: &mut Program) {
        let kernel = program.kernel_mut();
        serial::schedule(kernel, self.geometry, std::mem::take(&mut self.prologue));
        answer(&mut kernel.body, |query| match query {
            Query::LocalSize(axis) => self.group_size.exactly[axis].clone().map(|length| length.to(DType::I64)),
            _ => None,
        });
    }

    fn legalise(&mut self, program: &mut Program) {
        let capabilities = Capabilities { converts_halves: true, ..Capabilities::of(self.backend) };
        let rules = Rules { capabilities, prefers_shifts: false };
        legalise::legalise(program, rules, instantiate);
    }
}
