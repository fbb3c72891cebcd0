//! Joins kernels into one, each of whose work-items runs them in turn.

use std::sync::Arc;

use crate::abi::FaultRecord;
use crate::analysis::effects::effects;
use crate::analysis::ownership::owners;
pub use crate::analysis::ownership::{Owners, in_common};
use crate::compile::checked::{Checked, inline_for_launch};
use crate::compile::pipeline::verify_after;
use crate::compile::{Report, Settings};
use crate::fault::Fault;
use crate::front::Lowered;
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::passes::derive::store_forwarding;
use crate::passes::simplify::inline;
use crate::stack::deep;
use crate::tuning;

/// The launches that [`Uses::owners`] holds for have at most this many work-items along an axis.
pub const MAX_FUSED_EXTENT: i64 = i32::MAX as i64;

/// What a kernel does with its arguments.
pub struct Uses {
    /// By parameter.
    pub reads: Vec<bool>,
    /// By parameter, for a kernel that can be fused.
    pub owners: Option<Vec<Option<Owners>>>,
    /// Its operations, with the helpers written out.
    pub size: usize,
}

impl Checked {
    pub fn uses(&self) -> &Uses {
        self.uses.get_or_init(|| deep(self.program.levels, || self.find_uses()))
    }

    fn find_uses(&self) -> Uses {
        let own = effects(&self.program).swap_remove(self.program.entry.0);
        let kernel = self.program.kernel();
        let array = |param: &Param| if let Holder::Array(array) = param.holder { Some(array.0) } else { None };
        let arrays = || kernel.params.iter().take(self.params.len()).map(array);
        let size = size(&kernel.body).saturating_add(inline::growth(&self.program, |_| true));
        // Prints would come in another order, and so would the sums of float atomics.
        let prints = self.sites.iter().any(|site| matches!(site.kind, SiteKind::Print(_)));
        let is_small = size <= tuning::MAX_FUSED_NODES && self.private_bytes <= tuning::MAX_FUSED_PRIVATE_BYTES;
        let find_owners = || {
            let mut program = Program::clone(&self.program);
            inline_for_launch(&mut program);
            let by_array = owners(program.kernel_mut());
            arrays().map(|array| by_array[array?]).collect()
        };
        Uses {
            reads: arrays().map(|array| array.is_some_and(|array| own.reads[array])).collect(),
            owners: (is_small && !self.whole_groups && !own.atomics && !prints && !kernel.serial).then(find_owners),
            size,
        }
    }

    /// Whether one kernel can hold the code of both.
    pub fn compiles_like(&self, other: &Checked) -> bool {
        (self.fp, self.axes) == (other.fp, other.axes)
    }

    /// Each part comes with the parameter of the fused kernel that each of its own is given; those are numbered in the
    /// order of their first use. The parts can be fused, and compile alike.
    pub fn fuse(parts: &[(Arc<Checked>, Vec<usize>)]) -> Checked {
        let height = parts.iter().map(|(part, _)| part.program.levels).max().unwrap_or(0) + 2;
        deep(height, || {
            let mut kernel = Function { name: "fused".into(), ..Function::default() };
            let (mut functions, mut sites, mut params) = (Vec::new(), Vec::new(), Vec::new());
            let mut entries = Vec::new();
            for (part, positions) in parts {
                let mut args = Vec::new();
                for ((param, described), &position) in
                    part.program.kernel().params.iter().zip(&part.params).zip(positions)
                {
                    if position == params.len() {
                        add_param(&mut kernel, part.program.kernel(), param.holder);
                        params.push((described.name.clone(), described.ty));
                    }
                    args.push(match kernel.params[position].holder {
                        Holder::Var(var) => Arg::Value(kernel.read(var)),
                        Holder::Array(array) => Arg::Array(Place { array, indices: Vec::new() }),
                    });
                }
                let callee = FuncId(functions.len() + part.program.entry.0);
                entries.push(callee);
                kernel.body.push(StmtKind::Call { callee, args, results: Vec::new() }.into());
                let (first_function, first_site) = (functions.len(), sites.len());
                functions.extend(part.program.functions.iter().map(|own| renumbered(own, first_function, first_site)));
                sites.extend_from_slice(&part.sites);
            }
            let entry = FuncId(functions.len());
            functions.push(kernel);
            let private_bytes = parts.iter().map(|(part, _)| part.private_bytes).sum();
            let mut program = Program::new(functions, entry);
            // The parts' own helpers wait until multiplies and adds have been fused, as they would alone.
            inline::inline(&mut program, |callee| entries.contains(&callee));
            store_forwarding::forward_elements(program.kernel_mut());
            verify_after("fuse-kernels", &program);
            let lowered = Lowered::derived(program, sites, params, private_bytes, height);
            let settings = Settings { fp: parts[0].0.fp, ..Settings::default() };
            let Ok(fused) = Checked::new(lowered, &settings, Vec::new()) else {
                unreachable!("only barriers are checked after lowering, and there are none")
            };
            Checked { axes: parts[0].0.axes, parts: parts.iter().map(|(part, _)| part.clone()).collect(), ..fused }
        })
    }

    /// The message for a fault in a fused kernel, from the part that it was in.
    pub(crate) fn explain_in_part(&self, fault: &Fault, requested_size: [i64; MAX_AXES]) -> Option<Report> {
        let mut site = fault.record.site;
        for part in &self.parts {
            if site as usize <= part.sites.len() {
                return Some(part.explain_fault(&FaultRecord { site, ..fault.record }.into(), requested_size));
            }
            site -= part.sites.len() as u32;
        }
        None
    }
}

fn add_param(kernel: &mut Function, part: &Function, like: Holder) {
    let holder = match like {
        Holder::Var(var) => Holder::Var(kernel.add_var(&part.vars[var.0].name, part.vars[var.0].ty)),
        Holder::Array(array) => Holder::Array(kernel.add_array(part.arrays[array.0].clone())),
    };
    kernel.params.push(Param { holder, meaning: Meaning::Argument(kernel.params.len()) });
}

/// `function` for a program that has other functions and sites before its own.
fn renumbered(function: &Function, first_function: usize, first_site: usize) -> Function {
    let mut function = function.clone();
    each_stmt_mut(&mut function.body, &mut |stmt| {
        stmt.each_call_mut(&mut |callee, _| callee.0 += first_function);
        stmt.each_node_mut(&mut |expr| {
            if let ExprKind::Index(Some(site), _) | ExprKind::Require(_, site, _) = &mut expr.kind {
                site.0 += first_site;
            }
            expr.mark.site_mut().into_iter().for_each(|site| site.0 += first_site);
        });
        if let StmtKind::Fault(site, _) | StmtKind::Print(site, _) = &mut stmt.kind {
            site.0 += first_site;
        }
    });
    function
}
