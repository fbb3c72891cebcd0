//! Decides which neighbouring launches become one, and makes it.
//!
//! Work-item `i` of the fused launch runs work-item `i` of each part in turn. That gives the bits of separate launches
//! if no element that one part writes is touched by another work-item of another part.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock};

use super::call::Call;
use super::operand::{Access, Operand};
use crate::compile::Checked;
use crate::compile::derive::fused::{MAX_FUSED_EXTENT, Owners, in_common};
use crate::error::Result;
use crate::fork::{Forgetful, undisturbed};
use crate::limits::MAX_AXES;
use crate::options::Checks;
use crate::runtime::arrays::footprint;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::kernels::kernel::Kernel;
use crate::tuning;

const KEPT_KERNELS: usize = 64;

/// Launches that can be fused.
#[derive(Clone)]
pub struct Fusion<'a> {
    calls: Vec<&'a Call>,
    /// For each call, which of `params` each of its arguments is.
    positions: Vec<Vec<usize>>,
    params: Vec<Param<'a>>,
}

/// A parameter of the fused kernel. Arguments that are the same view share one.
#[derive(Clone)]
struct Param<'a> {
    operand: &'a Operand,
    access: Option<Access>,
    owners: Option<Owners>,
    is_shared: bool,
}

impl<'a> Fusion<'a> {
    /// The most launches from the start of `calls` that can be fused, if that is at least two.
    pub fn longest(calls: impl Iterator<Item = &'a Call>) -> Option<Fusion<'a>> {
        let mut fusion = Fusion { calls: Vec::new(), positions: Vec::new(), params: Vec::new() };
        for call in calls.take(tuning::MAX_FUSED_KERNELS) {
            match fusion.clone().with(call) {
                Some(longer) => fusion = longer,
                None => break,
            }
        }
        (fusion.len() > 1).then_some(fusion)
    }

    pub fn len(&self) -> usize {
        self.calls.len()
    }

    fn with(mut self, call: &'a Call) -> Option<Fusion<'a>> {
        let (size, owners) = (call.planned.as_ref()?.size, call.checked.uses().owners.as_ref()?);
        let suits = |other: &&Call| {
            (&other.device, other.checks, other.local_size) == (&call.device, call.checks, call.local_size)
                && other.planned.as_ref().is_some_and(|planned| planned.size == size)
                && other.checked.compiles_like(&call.checked)
                // With one part that can fault, the fault is the one that separate launches would report.
                && !(other.can_fault() && call.can_fault())
        };
        let is_plain = matches!(call.checks, Checks::Bounds | Checks::Off)
            && size.iter().all(|&extent| extent <= MAX_FUSED_EXTENT)
            && !call.operands.iter().any(|operand| matches!(operand, Operand::Local(_)));
        if !is_plain || !self.calls.iter().all(suits) {
            return None;
        }
        let mut positions = Vec::new();
        for ((operand, param), &owners) in call.operands.iter().zip(&call.checked.params).zip(owners) {
            positions.push(self.add(Param {
                operand,
                access: operand.access(param.written),
                owners,
                is_shared: false,
            }));
        }
        self.calls.push(call);
        self.positions.push(positions);
        (self.is_small() && self.is_sound(size)).then_some(self)
    }

    fn add(&mut self, new: Param<'a>) -> usize {
        let Some(at) = self.params.iter().position(|known| known.is_same_view(&new)) else {
            self.params.push(new);
            return self.params.len() - 1;
        };
        let known = &mut self.params[at];
        (known.owners, known.is_shared) = (in_common(known.owners, new.owners), true);
        if new.is_written() {
            // The view that is written is sure to be writable.
            (known.operand, known.access) = (new.operand, new.access);
        }
        at
    }

    fn is_small(&self) -> bool {
        let arrays = self.params.iter().filter(|param| param.operand.layout().is_some()).count();
        let size: usize = self.calls.iter().map(|call| call.checked.uses().size).sum();
        arrays <= tuning::MAX_FUSED_ARRAYS
            && self.params.len() - arrays <= tuning::MAX_FUSED_SCALARS
            && size <= tuning::MAX_FUSED_NODES
    }

    fn is_sound(&self, size: [i64; MAX_AXES]) -> bool {
        self.params.iter().enumerate().filter(|(_, param)| param.is_written()).all(|(at, param)| {
            let tells_items_apart =
                |owners: Owners| (0..MAX_AXES).all(|axis| size[axis] == 1 || owners.contains(&Some(axis)));
            (!param.is_shared || param.owners.is_none_or(tells_items_apart))
                && !param.operand.layout().is_some_and(Layout::may_overlap_itself)
                && self.params.iter().enumerate().all(|(index, other)| index == at || !param.may_share(other))
        })
    }

    pub fn fuse(&self) -> Result<Call> {
        let (first, kernel) = (self.calls[0], self.kernel());
        let size = first.planned.as_ref().map_or([0; MAX_AXES], |planned| planned.size.map(|extent| extent as usize));
        let launch = kernel.on(&first.device).global_size(size);
        let launch = first.local_size.into_iter().fold(launch, |launch, size| launch.local_size(size));
        let args: Vec<_> = self.params.iter().map(|param| param.operand.as_arg()).collect();
        // SAFETY: it does what its parts do, on their arrays.
        unsafe { Call::new(&launch, &args, first.checks) }
    }

    /// Recent ones are kept, since a recording repeats itself, and so do the graphs of a program.
    fn kernel(&self) -> Kernel {
        type Parts = Vec<(Arc<Checked>, Vec<usize>)>;
        static RECENT: LazyLock<Forgetful<VecDeque<(Parts, Kernel)>>> =
            LazyLock::new(|| Forgetful::new(VecDeque::new()));
        let recent = || undisturbed(|| &*RECENT).lock();
        let parts: Parts = self.calls.iter().map(|call| call.checked.clone()).zip(self.positions.clone()).collect();
        let are_these = |known: &Parts| {
            known.len() == parts.len() && known.iter().zip(&parts).all(|(a, b)| Arc::ptr_eq(&a.0, &b.0) && a.1 == b.1)
        };
        let known = recent().iter().find(|(known, _)| are_these(known)).map(|(_, kernel)| kernel.clone());
        known.unwrap_or_else(|| {
            let kernel = self.calls[0].kernel.beside(Checked::fuse(&parts));
            let mut recent = recent();
            recent.truncate(KEPT_KERNELS - 1);
            recent.push_front((parts, kernel.clone()));
            kernel
        })
    }
}

impl Param<'_> {
    fn is_written(&self) -> bool {
        self.access.as_ref().is_some_and(|access| access.written)
    }

    fn may_share(&self, other: &Param) -> bool {
        let footprint = |param: &Param| param.access.clone().map(|access| (access.space, access.bytes));
        footprint::may_share([&footprint(self), &footprint(other)], [self.operand.layout(), other.operand.layout()])
    }

    fn is_same_view(&self, other: &Param) -> bool {
        let place = |param: &Param| param.access.as_ref().map(|access| (access.space, access.bytes.start));
        place(self).is_some() && place(self) == place(other) && self.operand.layout() == other.operand.layout()
    }
}
