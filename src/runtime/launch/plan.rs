//! A launch that has passed every check, and the words that a driver takes for it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::bind::Bound;
use super::groups::Groups;
use super::mirror::Mirrors;
use super::planned::Planned;
use crate::abi::Slot;
use crate::compile::{ArgFacts, Checked};
use crate::error::Result;
use crate::limits::MAX_AXES;
use crate::options::Backend;
use crate::runtime::arrays::scalar;
use crate::runtime::devices::device::Device;
use crate::runtime::devices::submission::Submission;
use crate::runtime::kernels::autotune::{Built, Timer};
use crate::runtime::profile::timing::Observation;

/// The words of a launch, on the stack unless there are very many.
type Words = SmallVec<[u64; INLINE_WORDS]>;
const INLINE_WORDS: usize = 64;

/// A launch that has passed every check.
pub struct LaunchPlan<'a, 'b> {
    pub kernel: &'a Arc<Checked>,
    pub bound: &'a [Bound<'a>],
    pub device: &'a Device,
    pub groups: &'a Groups<'a>,
    pub mirrors: &'a mut Mirrors<'b>,
    pub size: [i64; MAX_AXES],
    pub facts: &'a [ArgFacts],
    pub variant: &'a Arc<Built>,
    pub local_size: [u32; MAX_AXES],
    pub block: [u32; MAX_AXES],
    pub compiled: bool,
    /// If its time may decide between forms.
    pub timer: Option<Timer<'a>>,
}

impl LaunchPlan<'_, '_> {
    /// Hands it to the device. Whatever comes of that, the caller then calls [`finish_writes`](Self::finish_writes).
    ///
    /// # Safety
    /// The variant has checks, or the launch would not fault. Its mirrors, if it has any, have been filled.
    #[inline]
    pub unsafe fn submit(&self, observation: Option<&Observation>) -> Result<()> {
        let mut words = Words::new();
        self.write_words(&mut words);
        let wait = self.bound.iter().any(|arg| matches!(arg, Bound::Host(_)))
            || !self.bound.iter().any(|arg| matches!(arg, Bound::Device(_)));
        let submission = Submission { wait, ..self.submission(&words) };
        // SAFETY: the variant was selected for these facts, the words come from the same arguments, and those are
        // borrowed or mirrored until the launch has ended, or else are buffers that the driver keeps until then.
        let run = || unsafe { submit(self.device, &submission, observation) };
        match &self.timer {
            Some(timer) => timer.time(run),
            None => run(),
        }
    }

    /// Repairs the Rust `bool`s that it may have written, and notes which thread wrote its device arrays.
    #[inline]
    pub fn finish_writes(&self) {
        for (arg, _) in self.bound.iter().zip(&self.kernel.params).filter(|(_, param)| param.written) {
            match arg {
                // SAFETY: the binder has checked that the view is writable.
                Bound::Host(view) if view.holds_rust_bools => unsafe { view.repair_bools() },
                Bound::Device(storage) => storage.mark_written(),
                _ => {}
            }
        }
    }

    #[inline]
    fn write_words(&self, words: &mut Words) {
        let in_opencl = self.device.limits().target.backend == Backend::OpenCl;
        for &slot in &self.variant.artifact.abi.slots {
            words.push(self.word(slot, in_opencl));
        }
    }

    #[inline]
    fn submission<'s>(&'s self, words: &'s [u64]) -> Submission<'s> {
        let abi = &self.variant.artifact.abi;
        // Most axes need no division, which is slow.
        let blocks = |axis: usize| match (self.size[abi.axes[axis]], self.block[axis]) {
            (size, block) if size <= block.into() => 1,
            (size, block) => (size as u64).div_ceil(block.into()) as i64,
        };
        Submission {
            kernel: self.kernel,
            program: &**self.variant.built.get().expect("selecting a variant builds it"),
            slots: &abi.slots,
            words,
            requested_size: self.size,
            grid: abi.fixed_blocks.map_or_else(|| std::array::from_fn(blocks), |count| [count.into(), 1, 1]),
            block: self.block,
            dynamic_local_bytes: self.groups.local_bytes_before(self.bound.len(), self.group_items()),
            wait: false,
        }
    }

    pub fn keep(&self) -> Planned {
        let mut words = Words::new();
        self.write_words(&mut words);
        let needs_more = |param: usize| {
            self.mirrors.find(param).is_some()
                || matches!(self.bound[param], Bound::Host(view) if view.holds_rust_bools)
        };
        Planned::new(self.variant, &self.submission(&words), !(0..self.bound.len()).any(needs_more), self.compiled)
    }

    fn group_items(&self) -> u32 {
        self.local_size.iter().product()
    }

    /// An array's buffer, and the bytes from its start to the element whose indices are all zero.
    #[inline]
    fn place(&self, param: usize) -> (u64, isize) {
        match (self.bound[param], self.mirrors.find(param)) {
            (_, Some((member, buffer))) => (buffer, member.offset),
            (Bound::Host(view), _) if view.layout.len() > 0 => (view.origin.expose_provenance() as u64, 0),
            (Bound::Device(storage), _) => storage.place(),
            _ => (0, 0),
        }
    }

    #[inline]
    fn word(&self, slot: Slot, in_opencl: bool) -> u64 {
        let groups = |axis: usize| (self.size[axis] as u64).div_ceil(self.local_size[axis].into());
        let array = |param: usize| match &self.facts[param] {
            ArgFacts::Array { shape, strides } => (shape, strides),
            _ => unreachable!("only an array has extents and strides"),
        };
        match slot {
            Slot::Buffer { param } => {
                let (buffer, offset) = self.place(param);
                if in_opencl { buffer } else { buffer + offset as u64 }
            }
            Slot::Offset { param } => {
                (self.place(param).1 as usize / self.kernel.params[param].ty.dtype().size()) as u64
            }
            Slot::Extent { param, axis } => array(param).0[axis] as u64,
            Slot::Stride { param, axis } => array(param).1[axis] as u64,
            Slot::Scalar { param, dtype, imaginary } => match self.bound[param] {
                Bound::Scalar(number) => scalar::word(number, dtype, imaginary),
                _ => unreachable!("only a scalar has a value"),
            },
            Slot::Local { param } if in_opencl => self.groups.local_argument_bytes(param, self.group_items()) as u64,
            Slot::Local { param } => self.groups.local_bytes_before(param, self.group_items()) as u64,
            Slot::GlobalSize { axis } if self.kernel.whole_groups => groups(axis) * u64::from(self.local_size[axis]),
            Slot::GlobalSize { axis } | Slot::RequestedSize { axis } => self.size[axis] as u64,
            Slot::NumGroups { axis } => groups(axis),
            Slot::FirstBlock { .. } | Slot::Fault | Slot::Halt | Slot::Log | Slot::Tag => 0,
        }
    }
}

/// # Safety
/// As for [`Driver::submit`](crate::driver::Driver::submit).
#[inline]
pub unsafe fn submit(device: &Device, submission: &Submission, observation: Option<&Observation>) -> Result<()> {
    let origin = observation.map(|observation| &observation.operation.0);
    let device_time = observation.and_then(|observation| Some(&observation.timing?.device));
    // SAFETY: the caller's promise.
    unsafe { device.queue().submit(submission, origin, device_time) }
}
