//! A kernel that has passed every check that needs no launch.

use std::sync::{Arc, OnceLock};

use super::fused::Uses;
use super::{Settings, Share};
use crate::analysis::effects::effects;
use crate::analysis::uniformity::Uniformity;
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::front::Lowered;
use crate::ir::*;
use crate::limits;
use crate::options::Fp;
use crate::passes::{floats, ids, inline, regions, sanitise};
use crate::signature::{Param, ParamType};
use crate::stack::Deep;

pub struct Checked {
    pub name: String,
    pub params: Vec<Param>,
    /// One more than the highest axis that the kernel names, and at least 1.
    pub axes: usize,
    /// Whether the size is rounded up to whole groups.
    pub whole_groups: bool,
    /// The bytes of `local_array`s in a group.
    pub local_bytes: usize,
    /// The bytes of `private_array`s in a work-item.
    pub private_bytes: usize,
    /// It has all that `checks="full"` checks, and is launched in no other way.
    pub sanitised: bool,
    pub(super) program: Deep<Program>,
    pub has_barriers: bool,
    /// It is a part of a CPU function, whose user knows nothing of work-items.
    pub in_function: bool,
    /// The share of a launch over distributed arrays that it runs.
    pub(super) share: Option<Share>,
    pub(super) fp: Fp,
    pub(super) sites: Vec<Site>,
    pub(super) sources: Vec<Arc<Source>>,
    pub(super) uses: OnceLock<Uses>,
    /// The kernels that were fused into this one, whose sites it has one after another.
    pub(super) parts: Vec<Arc<Checked>>,
}

/// A kernel that inlining would grow by more than this keeps its helpers, and is not vectorised.
const INLINE_ALL: usize = 20_000;

pub fn in_precision(ty: ParamType, settings: &Settings) -> ParamType {
    let dtype = if settings.single { floats::single(ty.dtype()) } else { ty.dtype() };
    match ty {
        ParamType::Sized(_) => ParamType::Sized(dtype),
        ParamType::Array { rank, .. } => ParamType::Array { dtype, rank },
        ParamType::Local(_) => ParamType::Local(dtype),
        ParamType::Python(_) => ty,
    }
}

impl Checked {
    pub(super) fn new(
        lowered: Lowered,
        settings: &Settings,
        sources: Vec<Arc<Source>>,
    ) -> Result<Checked, Vec<Diagnostic>> {
        let Lowered { mut program, mut sites, params, private_bytes, named_queries, height, span } = lowered;
        if settings.single {
            program.each_function_mut(floats::to_single);
            sites.iter_mut().for_each(floats::print_single);
        }
        if settings.sanitised {
            program.each_function_mut(|function| sanitise::mark_accesses(function, &mut sites));
        }

        let own = effects(&program).swap_remove(program.entry.0);
        let kernel = program.kernel();
        let queries = || own.queries.iter().chain(&named_queries);
        let names_groups = queries().any(|query| !matches!(query, Query::GlobalId(_) | Query::GlobalSize(_)));
        let local_arrays = || kernel.arrays.iter().filter(|array| array.space == Space::Local);
        let params = params.into_iter().zip(&kernel.params).map(|((name, ty), param)| {
            let touches = |by_array: &[bool]| matches!(param.holder, Holder::Array(array) if by_array[array.0]);
            Param { name, ty: in_precision(ty, settings), written: touches(&own.writes) }
        });
        if own.barrier {
            check_barriers(&program, span)?;
        }
        Ok(Checked {
            name: kernel.name.to_string(),
            params: params.collect(),
            axes: 1 + queries().filter_map(|query| query.axis()).max().unwrap_or(0),
            whole_groups: names_groups || own.barrier || local_arrays().next().is_some(),
            local_bytes: local_arrays().map(|array| array.fixed_bytes().next_multiple_of(8)).sum(),
            private_bytes,
            has_barriers: own.barrier,
            in_function: false,
            share: None,
            fp: settings.fp,
            sanitised: settings.sanitised,
            sites,
            sources,
            uses: OnceLock::new(),
            parts: Vec::new(),
            program: {
                program.each_function_mut(ids::join_ids);
                Deep::new(program, height)
            },
        })
    }
}

/// Inlines every helper if that is affordable, or else those with barriers.
pub fn inline_for_launch(program: &mut Program) {
    if inline::growth(program, |_| true) <= INLINE_ALL {
        inline::inline(program, |_| true);
        regions::gather_jumps(program.kernel_mut());
    } else {
        inline_barriers(program);
    }
}

pub fn inline_barriers(program: &mut Program) {
    let effects = effects(program);
    inline::inline(program, |callee| effects[callee.0].barrier);
    regions::gather_jumps(program.kernel_mut());
}

/// The barriers in the kernel itself that not every work-item reaches.
pub fn barrier_errors(program: &Program) -> Vec<Diagnostic> {
    Uniformity::of(program.kernel(), &program.kernel().body, &effects(program)).errors
}

fn check_barriers(program: &Program, span: Span) -> Result<(), Vec<Diagnostic>> {
    const MOST_ERRORS: usize = 10;
    let effects = effects(program);
    if inline::growth(program, |callee| effects[callee.0].barrier) > limits::BARRIER_EXPANSION {
        let message = format!(
            "writing out the helpers that hold barriers would pass the limit of {} operations",
            limits::BARRIER_EXPANSION
        );
        return Err(vec![Diagnostic::new(span, message).help("call them from a loop")]);
    }
    let mut inlined = program.clone();
    inline_for_launch(&mut inlined);
    let errors: Vec<_> = barrier_errors(&inlined).into_iter().take(MOST_ERRORS).collect();
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}
