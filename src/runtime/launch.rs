//! One launch, from its arguments to the words that a driver takes.

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::arg::{Arg, Value};
use super::bind::{self, Bound};
use super::device::Device;
use super::group::Groups;
use super::kernel::{self, Compiled, Kernel, Param};
use super::planned::{Built, Planned};
use super::queue::Submission;
use super::size::{self, Size};
use super::stage::Staging;
use super::watch::{self, Watch, scope};
use super::{PerParam, scalar};
use crate::abi::Slot;
use crate::compile::{ArgFacts, Checked, LaunchFacts};
use crate::error::{Error, Result, error};
use crate::options::Checks;
use crate::signature::Number;

/// A kernel with the device and sizes to launch it on. It can be launched any number of times.
#[derive(Clone, Debug)]
#[must_use = "nothing runs until `launch` is called"]
pub struct Launch<'k> {
    kernel: &'k Kernel,
    device: Option<Device>,
    global_size: Option<Size>,
    local_size: Option<Size>,
}

impl<'k> Launch<'k> {
    #[inline]
    pub(super) fn new(kernel: &'k Kernel) -> Launch<'k> {
        Launch { kernel, device: None, global_size: None, local_size: None }
    }

    /// Sets the device. The default is where the arguments' device arrays live, or else [`Device::from_env`].
    pub fn on(self, device: &Device) -> Self {
        Launch { device: Some(device.clone()), ..self }
    }

    /// Sets the number of work-items. The default is the first array's shape.
    ///
    /// Axes past the last that the kernel names are multiplied into that one. A kernel that uses groups has the size
    /// rounded up to whole groups.
    pub fn global_size(self, size: impl Into<Size>) -> Self {
        Launch { global_size: Some(size.into()), ..self }
    }

    /// Sets the number of work-items in a group. The default is a power of two within every limit. To a kernel that does
    /// not use groups, it is only a hint.
    pub fn local_size(self, size: impl Into<Size>) -> Self {
        Launch { local_size: Some(size.into()), ..self }
    }

    /// Runs the kernel on arguments from [`args!`](crate::args).
    ///
    /// If any is a host array, the results are in it when this returns. With device arrays alone, the launch may only
    /// be queued, and a fault is then reported by the next read or [`Device::synchronize`].
    ///
    /// It refuses a kernel that asks for [`Checks::Off`].
    #[track_caller]
    pub fn launch(&self, args: &[Arg<'_>]) -> Result<()> {
        if self.kernel.checks() == Checks::Off {
            return Err(error!(
                Value,
                "kernel `{}` has its checks off\n  = help: call `launch_unchecked`, or set `Checks::Bounds`",
                self.kernel.name()
            ));
        }
        // SAFETY: with checks, generated code touches only its arguments' elements.
        unsafe { self.start(args, self.kernel.checks()) }
    }

    /// As [`launch`](Self::launch), but with no run-time checks, whatever the kernel asks for.
    ///
    /// # Safety
    /// The launch must be one that would not fault. That includes the work-items which rounding up to whole groups adds:
    /// nothing stops them at the end of an array. In a [`graph`](crate::graph), it holds of every run.
    #[track_caller]
    pub unsafe fn launch_unchecked(&self, args: &[Arg<'_>]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.start(args, Checks::Off) }
    }

    /// Checks the arguments and compiles the kernel for them, but does not run it. It gives the parameters, with the
    /// types that these arguments gave them.
    #[track_caller]
    pub fn prepare(&self, args: &[Arg<'_>]) -> Result<Vec<Param>> {
        if scope::any_open() {
            watch::prepare(self, args, self.kernel.checks(), Location::caller())?;
        }
        self.plan(args, self.kernel.checks(), |_| Ok(())).map(|(kernel, _)| kernel::params_of(kernel))
    }

    /// # Safety
    /// Here and in `run`: `checks` is on, or the launch would not fault.
    #[inline]
    #[track_caller]
    unsafe fn start(&self, args: &[Arg], checks: Checks) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            if scope::any_open() {
                watch::launch(self, args, checks, Location::caller())
            } else {
                self.run(args, checks, None)
            }
        }
    }

    /// Launches, whatever scopes are open.
    pub(super) unsafe fn run(&self, args: &[Arg], checks: Checks, watch: Option<&Watch>) -> Result<()> {
        // SAFETY: the caller's promise.
        self.plan(args, checks, |plan| unsafe { plan.run(watch) }).map(drop)
    }

    /// Makes every check and compiles, and gives what that settled. There is no plan when there are no work-items.
    pub(super) fn plan_for_later(
        &self,
        args: &[Arg],
        checks: Checks,
    ) -> Result<(Arc<Checked>, Device, Option<Planned>)> {
        let mut planned = None;
        let (kernel, device) = self.plan(args, checks, |plan| {
            planned = Some(plan.keep());
            Ok(())
        })?;
        Ok((kernel.clone(), device, planned))
    }

    pub(super) fn kernel(&self) -> &'k Kernel {
        self.kernel
    }

    /// The global and the local size, where they were given.
    pub(super) fn sizes(&self) -> (Option<Size>, Option<Size>) {
        (self.global_size, self.local_size)
    }

    /// What this launch compiles, headed by a comment on the form that was chosen, and why. Nothing runs. It is empty
    /// if there are no work-items.
    pub fn source(&self, args: &[Arg<'_>]) -> Result<String> {
        let mut source = String::new();
        self.plan(args, self.kernel.checks(), |plan| {
            source.clone_from(&plan.variant.artifact.source);
            Ok(())
        })?;
        Ok(source)
    }

    /// The most work-items that a group may have, as far as launches like this one have shown.
    pub(crate) fn group_limit(&self, device: &Device, args: &[Arg]) -> usize {
        let checks = self.kernel.checks();
        let compiled = self.kernel.instance(args, checks).and_then(|instance| instance.on(device, checks));
        compiled.map_or(usize::MAX, |compiled| compiled.max_group_items.load(Relaxed) as usize)
    }

    /// The work-items along each of the kernel's axes.
    #[inline]
    pub(super) fn size(&self, kernel: &Checked, bound: &[Bound]) -> Result<[i64; 3]> {
        let shapes = || bound.iter().map(|arg| arg.layout().map(|layout| Size::from(layout.shape())));
        let size = self.global_size.map_or_else(|| size::default_size(kernel, shapes), Ok)?;
        size.flatten(kernel.axes, "global")
    }

    /// Makes every check, and calls `finish` unless there are no work-items.
    fn plan(
        &self,
        args: &[Arg],
        checks: Checks,
        finish: impl FnOnce(&mut Plan) -> Result<()>,
    ) -> Result<(&'k Arc<Checked>, Device)> {
        let instance = self.kernel.instance(args, checks)?;
        let kernel = &instance.checked;
        let home = || {
            args.iter().find_map(|arg| match arg.value {
                Value::Device { storage, .. } => Some(storage.device.clone()),
                _ => None,
            })
        };
        let device = &self.device.clone().or_else(home).map_or_else(Device::from_env, Ok)?;
        let mut bound = PerParam::new();
        bind::bind(kernel, self.kernel.declared(), args, device, &mut bound)?;
        let bound = &bound[..];

        let size = self.size(kernel, bound)?;
        let groups = &Groups::new(kernel, bound, device, self.local_size)?;
        let staging = &mut Staging::plan(kernel, bound, device.limits().shares_host_memory)?;
        if size != [0; 3] {
            let (facts, mut compiled) = (&mut PerParam::new(), false);
            let (variant, local_size, block) = Selection { kernel, bound, device, groups, staging, size }.select(
                instance.on(device, checks)?,
                facts,
                &mut compiled,
            )?;
            finish(&mut Plan {
                kernel,
                bound,
                device,
                groups,
                staging,
                size,
                facts,
                variant: &variant,
                local_size,
                block,
                compiled,
            })?;
        }
        Ok((kernel, device.clone()))
    }
}

/// What the choice of a variant depends on.
struct Selection<'a> {
    kernel: &'a Checked,
    bound: &'a [Bound<'a>],
    device: &'a Device,
    groups: &'a Groups<'a>,
    staging: &'a Staging<'a>,
    size: [i64; 3],
}

impl Selection<'_> {
    /// The variant, built; the local size; and the block. `facts` is left with what the variant was chosen for, and
    /// `built` is set if it had to be built.
    #[inline]
    fn select(
        &self,
        compiled: &Compiled,
        facts: &mut PerParam<ArgFacts>,
        built: &mut bool,
    ) -> Result<(Arc<Built>, [u32; 3], [u32; 3])> {
        let disjoint = bind::disjoint(&self.kernel.params, self.bound);
        let punned = !disjoint && bind::punned(&self.kernel.params, self.bound);
        // A kernel's own limit is known only once it is built, so a group that proves too large is chosen again.
        loop {
            let local_size = self.groups.local_size(self.size, compiled.max_group_items.load(Relaxed))?;
            let items = local_size.iter().product();
            facts.clear();
            for param in 0..self.bound.len() {
                facts.push(self.facts(param, items));
            }
            let launch = LaunchFacts { args: facts, requested_size: self.size, local_size, disjoint, punned };
            let variant = compiled.variants.select(&launch);
            let program = match variant.built.get() {
                Some(program) => program,
                None if variant.artifact.abi.uses_f64 && !self.device.limits().has_f64 => {
                    return Err(Error::Backend(self.kernel.explain_need_of_f64(&self.device.limits().name).0));
                }
                None => {
                    // Threads that race each build it: a lock held this long could be inherited by a fork.
                    let outcome = self.device.driver().build(&variant.artifact);
                    let program = outcome.map_err(|error| error.in_building(&variant.artifact))?;
                    *built = true;
                    variant.built.get_or_init(|| program)
                }
            };
            let limit = program.max_block_items();
            let block = self.groups.block(&variant.artifact.abi, self.size, local_size, &**program)?;
            if block.iter().product::<u32>() <= limit {
                return Ok((variant, local_size, block));
            }
            if limit >= items || limit == 0 {
                let (name, device) = (&self.kernel.name, self.device);
                return Err(error!(Backend, "kernel `{name}` needs more registers or memory than {device} has"));
            }
            compiled.max_group_items.fetch_min(limit, Relaxed);
        }
    }

    #[inline]
    fn facts(&self, param: usize, group_items: u32) -> ArgFacts {
        match self.bound[param] {
            Bound::Scalar(Number::Int(value)) => ArgFacts::Int(value),
            Bound::Scalar(_) => ArgFacts::Other,
            Bound::Host(view) => self.staging.find(param).map_or(&view.layout, |(member, _)| &member.layout).facts(),
            Bound::Device(storage) => storage.layout.facts(),
            Bound::Local(elements) => {
                ArgFacts::Array { shape: [elements as i64 * i64::from(group_items), 1, 1], strides: [1, 0, 0] }
            }
        }
    }
}

/// A launch that has passed every check.
struct Plan<'a, 'b> {
    kernel: &'a Arc<Checked>,
    bound: &'a [Bound<'a>],
    device: &'a Device,
    groups: &'a Groups<'a>,
    staging: &'a mut Staging<'b>,
    size: [i64; 3],
    facts: &'a [ArgFacts],
    variant: &'a Arc<Built>,
    local_size: [u32; 3],
    block: [u32; 3],
    compiled: bool,
}

impl Plan<'_, '_> {
    /// # Safety
    /// The variant has checks, or the launch would not fault.
    unsafe fn run(&mut self, watch: Option<&Watch>) -> Result<()> {
        watch::stage(watch, 0, || self.staging.upload(self.device))?;
        let mut words = SmallVec::new();
        self.write_words(&mut words);
        let wait = self.bound.iter().any(|arg| matches!(arg, Bound::Host(_)))
            || !self.bound.iter().any(|arg| matches!(arg, Bound::Device(_)));
        let submission = Submission { wait, ..self.submission(&words) };
        // SAFETY: the variant was selected for these facts, the words come from the same arguments, and those are
        // borrowed or staged until the launch has ended, or else are buffers that the driver keeps until then.
        let ended = unsafe { self.device.queue().submit(&submission, watch) }
            .and_then(|()| watch::stage(watch, 1, || self.staging.download()));
        for (arg, _) in self.bound.iter().zip(&self.kernel.params).filter(|(_, param)| param.written) {
            match arg {
                // SAFETY: the binder has checked that the view is writable.
                Bound::Host(view) if view.holds_rust_bools => unsafe { view.repair_bools() },
                Bound::Device(storage) => storage.mark_written(),
                _ => {}
            }
        }
        ended
    }

    #[inline]
    fn write_words(&self, words: &mut SmallVec<[u64; 64]>) {
        let in_opencl = self.device.limits().target.backend == crate::Backend::OpenCl;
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
            grid: abi.fixed_blocks.map_or_else(|| [blocks(0), blocks(1), blocks(2)], |count| [count.into(), 1, 1]),
            block: self.block,
            dynamic_local_bytes: self.groups.local_bytes_before(self.bound.len(), self.group_items()),
            wait: false,
        }
    }

    fn keep(&self) -> Planned {
        let mut words = SmallVec::new();
        self.write_words(&mut words);
        let needs_more = |param: usize| {
            self.staging.find(param).is_some()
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
        match (self.bound[param], self.staging.find(param)) {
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
