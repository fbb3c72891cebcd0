//! The variants that a library holds. Nothing is known of its launches, so each keeps every check that some launch needs.

use super::Report;
use super::checked::Checked;
use super::pipeline::{Compilation, Dump};
use super::variants::arrangement::{Arrangement, ParamSet, SMALL_SIZE};
use super::variants::bounds;
use super::variants::tactics::Tactics;
use crate::abi::Artifact;
use crate::codegen::{LibraryKernel, LibraryVariant, Listing};
use crate::diagnostic::Diagnostic;
use crate::ir::SiteKind;
use crate::options::Checks;
use crate::stack::deep;
use crate::target::{Isa, Machine, Target};

/// The sources of a library.
pub struct Library {
    pub glue: String,
    /// Each with the position of its target, and the name that its entry must be given.
    pub parts: Vec<(Artifact, usize, String)>,
}

impl Library {
    /// `listing` is the kernels' readable C, whose parameters the library shares. `targets` has the most able first.
    pub fn of(unit: &str, kernels: &[&Checked], listing: &mut Listing, targets: &[Target]) -> Result<Library, Report> {
        let (mut compiled, mut parts) = (Vec::new(), Vec::new());
        for (kernel, convention) in kernels.iter().zip(&mut listing.kernels) {
            let leaves = convention.leaves();
            if let Some(site) = kernel.sites.iter().find(|site| matches!(site.kind, SiteKind::Print(_))) {
                return Err(Report::new(
                    &[Diagnostic::new(site.span, "a kernel in a library cannot print")],
                    &kernel.sources,
                ));
            } else if let Some(at) = leaves.iter().position(|leaf| !leaf.has_whole_strides()) {
                let message =
                    format!("`{}` is in a record whose size is no multiple of its own", kernel.params[at].name);
                return Err(Report::new(
                    &[Diagnostic::without_place(message).help("add a field to pad the record")],
                    &[],
                ));
            }
            let (mut unit_strides, mut dense) = <(ParamSet, ParamSet)>::default();
            for (at, leaf) in leaves.iter().enumerate() {
                unit_strides.add_if(at, leaf.has_unit_stride());
                dense.add_if(at, leaf.fills_its_item() && kernel.params[at].written);
            }
            let typical =
                Arrangement { unit_strides, ..Arrangement::typical(kernel.whole_groups, convention.fix_local_size()) };
            let arrangements = [
                Arrangement { tables: dense, ..typical },
                typical,
                Arrangement { disjoint: false, small: false, ..typical },
            ];
            let mut variants = Vec::new();
            for (at, &target) in targets.iter().enumerate() {
                for (rank, arrangement) in arrangements.into_iter().enumerate() {
                    let artifact = Compilation { kernel, target, checks: Checks::Bounds }.of_any_launch(arrangement);
                    // The first is of use only if it lets threads accumulate into copies of their own.
                    if rank == 0 && artifact.abi.updated.iter().all(|array| array.combine.is_none()) {
                        continue;
                    }
                    let (mut abi, entry) = (artifact.abi.clone(), format!("pk_entry_{}", parts.len()));
                    abi.entry.clone_from(&entry);
                    let needs_avx2 = matches!(target.machine, Machine::Cpu(cpu) if cpu.isa != Isa::Portable);
                    variants.push(LibraryVariant { abi, needs_avx2, is_typical: arrangement.small });
                    parts.push((artifact, at, entry));
                }
            }
            let apart = kernel.apart.iter().map(|apart| apart.params).collect();
            compiled.push(LibraryKernel { faults: kernel.fault_formats(), apart, variants });
        }
        Ok(Library { glue: listing.library_glue(unit, &compiled, SMALL_SIZE), parts })
    }
}

impl Compilation<'_> {
    /// The code that is right for every launch that is arranged so.
    fn of_any_launch(self, arrangement: Arrangement) -> Artifact {
        let dump = &mut Dump::off();
        deep(self.kernel.program.levels, || {
            let program = self.analyse(&self.prepare(dump), &bounds::general(self.kernel, arrangement), dump).1;
            self.emit(program, arrangement, Tactics::default(), dump).0
        })
    }
}
