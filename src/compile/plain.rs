//! The passes for source that people read.

use std::collections::BTreeSet;

use super::checked::{Checked, barrier_errors, inline_barriers, inline_for_launch};
use super::launched;
use crate::analysis::effects::effects;
use crate::analysis::ranges::{self, Bounds};
use crate::analysis::{Interval, lanes};
use crate::codegen::{self, PlainKernel};
use crate::dtype::DType;
use crate::ir::*;
use crate::limits;
use crate::options::{Backend, Fp};
use crate::passes::layout::{self, Layout};
use crate::passes::legalize::{self, Legal};
use crate::passes::regions::{self, Numbering};
use crate::passes::schedule::{Geometry, gpu, serial};
use crate::passes::{scatter, simplify, tidy};
use crate::signature::ParamType;
use crate::stack::deep;

/// The kernels as one readable source.
pub fn plain_source(kernels: &[&Checked], backend: Backend) -> String {
    let levels = kernels.iter().map(|kernel| kernel.program.levels).max().unwrap_or(0);
    deep(levels, || codegen::plain(&kernels.iter().map(|kernel| lower(kernel, backend)).collect::<Vec<_>>(), backend))
}

fn lower(kernel: &Checked, backend: Backend) -> PlainKernel<'_> {
    let mut program = kernel.program.clone();
    if backend == Backend::C && kernel.has_barriers {
        inline_barriers(&mut program);
        // It may take a look inside other helpers to see that a value is uniform.
        if !barrier_errors(&program).is_empty() {
            program = kernel.program.clone();
            inline_for_launch(&mut program);
        }
        tidy::flatten_scopes(program.kernel_mut());
    }
    // Readable C runs on one thread.
    let shared = if backend == Backend::C { BTreeSet::new() } else { kernel.shared_updates(true) };
    let is_spread = backend != Backend::C && shared != kernel.shared_updates(false);
    scatter::protect(&mut program, &shared, kernel.fp == Fp::Exact);
    let mut truncates = false;
    program.each_function_mut(|function| {
        truncates |= any_stmt(&function.body, &mut |stmt| stmt.any_node(&mut simplify::is_checked_truncation));
        simplify::drop_checks(function);
        rewrite(&mut function.body, &mut |stmt, out| {
            out.extend((!(stmt.performs(Intrinsic::Prefetch) || stmt.performs(Intrinsic::KeepApart))).then_some(stmt))
        });
        tidy::drop_unused(function);
    });
    let mut assumptions = annotate(&mut program, kernel);
    assumptions.extend(truncates.then_some("A float that is cast to an integer must fit it."));
    assumptions.extend(is_spread.then_some("No two work-items may update one element, except by an atomic."));
    program.each_function_mut(|function| {
        simplify::apply_ranges(function);
        tidy::coalesce(function);
    });
    legalize::legalize_loops(&mut program);

    let mut geometry = Geometry { axes: kernel.axes, order: [0, 1, 2], whole_groups: kernel.whole_groups };
    if backend == Backend::C {
        geometry.order = lanes::axes_by_contiguity(program.kernel(), kernel.axes, |_| true);
        serialize(&mut program, geometry);
    } else {
        gpu::plain(&mut program, backend, geometry);
        layout::lay_out(&mut program, &Layout::Dense);
    }
    layout::pass_sizes(program.kernel_mut());
    legalize::legalize(
        &mut program,
        Legal {
            signed_wraps: false,
            integer_min_max: backend != Backend::C,
            prefers_shifts: false,
            converts_halves: backend != Backend::C,
        },
    );
    program.each_function_mut(|function| {
        tidy::hoist_bounds(function);
        tidy::flatten_scopes(function);
        tidy::drop_unused(function);
    });
    let types = kernel.params.iter().map(|param| param.ty.dtype()).collect();
    PlainKernel {
        program,
        sites: &kernel.sites,
        types,
        axes: kernel.axes,
        whole_groups: kernel.whole_groups,
        fp: kernel.fp,
        assumptions,
        is_hidden: kernel.in_function,
    }
}

/// Turns the launch into loops.
fn serialize(program: &mut Program, geometry: Geometry) {
    let (effects, kernel) = (effects(program), program.kernel_mut());
    let sizes = [0, 1, 2].map(|axis| Expr::query(Query::LocalSize(axis)));
    let items = kernel.add_var("group_size", DType::I64);
    let count = sizes[..geometry.axes].iter().cloned().fold(Expr::int(1, DType::I64), Expr::times);
    regions::split_for_cpu(
        kernel,
        &effects,
        &Numbering { axes: geometry.named().into(), sizes, items: Dim::Var(items), item_last: false },
    );
    let is_needed = kernel.arrays.iter().any(|array| array.shape.contains(&Dim::Var(items)));
    layout::lay_out(program, &Layout::Dense);
    serial::schedule(program.kernel_mut(), geometry, Vec::from_iter(is_needed.then(|| Stmt::assign(items, count))));
}

/// Finds ranges under whichever of two everyday assumptions make the source simpler, and says which those are.
fn annotate(program: &mut Program, kernel: &Checked) -> Vec<&'static str> {
    const ASSUMPTIONS: [&str; 2] =
        ["Sizes and lengths must be below 2^31.", "Arguments that are Python ints must be within 2^53 of zero."];
    let assuming = |[small_sizes, modest_ints]: [bool; 2]| {
        let mut bounds = Bounds {
            trusting: true,
            ..launched::any_launch(kernel, if small_sizes { i32::MAX.into() } else { limits::ELEMENTS })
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
