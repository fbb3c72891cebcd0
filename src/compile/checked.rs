//! A kernel that has passed every check that needs no launch.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::barriers::{self, Collectives};
use super::derive::fused::Uses;
use super::pipeline::verify_after;
use super::variants::bounds::any_launch;
use super::{Settings, Shard};
use crate::abi::heap::Manner;
use crate::analysis::effects::effects;
use crate::analysis::ranges::{self, Bounds};
use crate::analysis::{Interval, indexing};
use crate::diagnostic::{Diagnostic, Source};
use crate::front::{Lowered, instantiate};
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::options::Fp;
use crate::passes::barriers::regions;
use crate::passes::checks::{sanitise, shared_updates};
use crate::passes::simplify::{ids, inline, precision, scopes};
use crate::signature::{Apart, Param, ParamType};
use crate::stack::{Deep, deep};
use crate::tuning;

pub struct Checked {
    pub name: String,
    pub params: Vec<Param>,
    pub(crate) apart: Vec<Apart>,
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
    pub(crate) program: Deep<Program>,
    pub has_barriers: bool,
    pub(crate) collectives: Collectives,
    /// It asks about the launch, or calls an atomic or an extern.
    pub(crate) tells_items_apart: bool,
    /// It is a part of a CPU function, whose user knows nothing of work-items.
    pub in_function: bool,
    /// If array code launches it, which is often from a loop in which its sizes keep changing.
    pub(crate) array_code: Option<Manner>,
    /// The shard of a launch over distributed arrays that it runs.
    pub(crate) shard: Option<Shard>,
    pub(crate) fp: Fp,
    pub(crate) sites: Vec<Site>,
    pub(crate) sources: Vec<Arc<Source>>,
    pub(crate) uses: OnceLock<Uses>,
    pub(crate) indexed_by_id: OnceLock<Vec<Option<usize>>>,
    /// Each is rendered, and starts with `warning: `.
    pub warnings: Vec<String>,
    /// The kernels that were fused into this one, whose sites it has one after another.
    pub(crate) parts: Vec<Arc<Checked>>,
}

pub fn in_precision(ty: ParamType, settings: &Settings) -> ParamType {
    let dtype = if settings.single { precision::single(ty.dtype()) } else { ty.dtype() };
    match ty {
        ParamType::Sized(_) => ParamType::Sized(dtype),
        ParamType::Array { rank, .. } => ParamType::Array { dtype, rank },
        ParamType::Local(_) => ParamType::Local(dtype),
        ParamType::Python(_) | ParamType::Subclass { .. } => ty,
    }
}

impl Checked {
    /// Whether it is the part of a function with array code that runs on the host.
    pub(crate) fn addresses_the_heap(&self) -> bool {
        self.program.kernel().arrays.iter().any(|array| array.is_heap)
    }

    pub(crate) fn new(
        lowered: Lowered,
        settings: &Settings,
        sources: Vec<Arc<Source>>,
    ) -> Result<Checked, Vec<Diagnostic>> {
        let Lowered { mut program, sites, params, apart, private_bytes, named_queries, height, span, warnings } =
            lowered;
        let own = effects(&program).swap_remove(program.entry.0);
        let queries = || own.queries.iter().chain(&named_queries);
        let axes = 1 + queries().filter_map(|query| query.axis()).max().unwrap_or(0);
        program.each_function_mut(|function| ids::number_work_items(function, axes));
        program.each_function_mut(ids::join_ids);
        verify_after("join-ids", &program);
        let kernel = program.kernel();
        let names_groups = queries().any(|query| !matches!(query, Query::GlobalId(_) | Query::GlobalSize(_)));
        let local_arrays = || kernel.arrays.iter().filter(|array| array.space == Space::Local);
        let params = params.into_iter().zip(&kernel.params).map(|((name, ty), param)| {
            let touches = |by_array: &[bool]| matches!(param.holder, Holder::Array(array) if by_array[array.0]);
            let element_shape = match param.holder {
                Holder::Array(array) => kernel.arrays[array.0].element_shape.clone(),
                Holder::Var(_) => Vec::new(),
            };
            Param { name, ty: in_precision(ty, settings), written: touches(&own.writes), element_shape }
        });
        let collectives = if own.barrier { barriers::check(&program, axes, span)? } else { Collectives::default() };
        let mut checked = Checked {
            name: kernel.name.to_string(),
            params: params.collect(),
            apart,
            axes,
            whole_groups: names_groups || own.barrier || local_arrays().next().is_some(),
            local_bytes: local_arrays().map(|array| array.fixed_bytes().next_multiple_of(8)).sum(),
            private_bytes,
            has_barriers: own.barrier,
            collectives,
            tells_items_apart: queries().next().is_some() || own.atomics || collectives.number_items,
            in_function: false,
            array_code: None,
            shard: None,
            fp: settings.fp,
            sanitised: settings.sanitised,
            sites,
            warnings: rendered(&warnings, &sources),
            sources,
            indexed_by_id: OnceLock::new(),
            uses: OnceLock::new(),
            parts: Vec::new(),
            program: Deep::new(program, height),
        };
        if settings.sanitised {
            // The sanitiser uses no ranges, so whatever any launch might share is atomic in all of them.
            let shared = checked.shared_updates(false);
            shared_updates::keep_marks(&mut checked.program, &shared);
            shared_updates::protect(&mut checked.program, &shared, true, instantiate);
            checked.program.each_function_mut(|function| sanitise::mark_accesses(function, &mut checked.sites));
            verify_after("mark-accesses", &checked.program);
        }
        Ok(checked)
    }

    /// The sites of the updates that must be atomic in a launch of any size. `spread` is as in [`Bounds`].
    pub(crate) fn shared_updates(&self, spread: bool) -> BTreeSet<SiteId> {
        let marked = shared_updates::marked_sites(&self.program);
        if marked.is_empty() {
            return marked;
        }
        let mut bounds = Bounds { spread, ..any_launch(self, i32::MAX.into()) };
        if spread && self.runs_once() {
            bounds.global_size = [Interval::exactly(1); MAX_AXES];
        }
        let mut program = self.program.clone();
        inline_for_launch(&mut program);
        program.each_function_mut(scopes::flatten_scopes);
        ranges::annotate(&mut program, &bounds);
        shared_updates::marked_sites(&program)
    }

    /// Whether a launch that is given no size has one work-item, since more would all do the same.
    pub fn runs_once(&self) -> bool {
        !self.tells_items_apart
    }

    /// By parameter, if it is an array that the work-item's id indexes, how many of its first axes take a whole id.
    pub fn indexed_by_id(&self) -> &[Option<usize>] {
        self.indexed_by_id.get_or_init(|| {
            deep(self.program.levels, || {
                let mut program = self.program.clone();
                inline_for_launch(&mut program);
                let by_array = indexing::indexed_by_id(program.kernel_mut());
                let of_param = |param: &crate::ir::Param| {
                    if let Holder::Array(array) = param.holder { by_array[array.0] } else { None }
                };
                program.kernel().params.iter().map(of_param).collect()
            })
        })
    }
}

/// A helper is lowered for each set of types, and may give one warning each time.
fn rendered(warnings: &[Diagnostic], sources: &[Arc<Source>]) -> Vec<String> {
    let is_first =
        |(at, warning): &(usize, &Diagnostic)| !warnings[..*at].iter().any(|earlier| earlier.repeats(warning));
    warnings.iter().enumerate().filter(is_first).map(|(_, warning)| warning.render_as_warning(sources)).collect()
}

/// Inlines every helper if that is affordable, or else those with barriers.
pub fn inline_for_launch(program: &mut Program) {
    if inline::growth(program, |_| true) <= tuning::MAX_INLINING_GROWTH {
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
