//! A launch as the user describes it, and the checks that turn it into a plan.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::bind::{self, Bound};
use super::groups::Groups;
use super::mirror::Mirrors;
use super::plan::LaunchPlan;
use super::planned::Planned;
use super::select::{Selected, Selection};
use super::size::{self, Size};
use crate::compile::Checked;
use crate::error::Result;
use crate::limits::MAX_AXES;
use crate::options::Checks;
use crate::runtime::arrays::arg::{Arg, PerParam, Value};
use crate::runtime::arrays::layout::Layout;
use crate::runtime::devices::device::Device;
use crate::runtime::kernels::kernel::Kernel;

/// A kernel with the device and sizes to launch it on. It can be launched any number of times.
#[derive(Clone, Debug)]
#[must_use = "nothing runs until `launch` is called"]
pub struct Launch<'k> {
    kernel: &'k Kernel,
    device: Option<Device>,
    global_size: Option<Size>,
    local_size: Option<Size>,
}

impl Kernel {
    /// Starts to describe a launch; see [`Launch::on`].
    pub fn on(&self, device: &Device) -> Launch<'_> {
        Launch::new(self).on(device)
    }

    /// Starts to describe a launch; see [`Launch::global_size`].
    pub fn global_size(&self, size: impl Into<Size>) -> Launch<'_> {
        Launch::new(self).global_size(size)
    }

    /// Starts to describe a launch; see [`Launch::local_size`].
    pub fn local_size(&self, size: impl Into<Size>) -> Launch<'_> {
        Launch::new(self).local_size(size)
    }
}

impl<'k> Launch<'k> {
    #[inline]
    pub(crate) fn new(kernel: &'k Kernel) -> Launch<'k> {
        Launch { kernel, device: None, global_size: None, local_size: None }
    }

    /// Sets the device. The default is where the arguments' device arrays live, or else [`Device::from_env`].
    pub fn on(self, device: &Device) -> Self {
        Launch { device: Some(device.clone()), ..self }
    }

    /// Sets the number of work-items. The default is the first array's shape, without the axes of its vectors or matrices.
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

    /// Makes every check and compiles, and gives what that settled. There is no plan when there are no work-items.
    pub(in crate::runtime) fn plan_for_later(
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

    #[inline]
    pub(in crate::runtime) fn kernel(&self) -> &'k Kernel {
        self.kernel
    }

    /// The global and the local size, where they were given.
    pub(in crate::runtime) fn sizes(&self) -> (Option<Size>, Option<Size>) {
        (self.global_size, self.local_size)
    }

    /// What this launch compiles, headed by a comment on the form that was chosen, and why. Nothing runs. It is empty
    /// if there are no work-items.
    pub fn source(&self, args: &[Arg<'_>]) -> Result<String> {
        let mut source = String::new();
        let keep = |plan: &mut LaunchPlan| {
            source.clone_from(&plan.variant.artifact.source);
            Ok(())
        };
        self.kernel.with_leaves(args, |args| self.plan(args, self.kernel.checks(), keep))?;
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
    pub(in crate::runtime) fn size(&self, kernel: &Checked, bound: &[Bound]) -> Result<[i64; MAX_AXES]> {
        let shapes = || bound.iter().map(|arg| arg.layout().map(Layout::shape));
        let size = self.global_size.map_or_else(|| size::default_size(kernel, self.kernel.own_params(), shapes), Ok)?;
        size.flatten(kernel.axes, "global")
    }

    /// Makes every check, and calls `finish` unless there are no work-items.
    pub(in crate::runtime) fn plan(
        &self,
        args: &[Arg],
        checks: Checks,
        finish: impl FnOnce(&mut LaunchPlan) -> Result<()>,
    ) -> Result<(&'k Arc<Checked>, Device)> {
        self.plan_for(false, args, checks, finish)
    }

    /// The same. With `may_try`, `finish` runs the launch once and keeps nothing, so it may be given a form on trial.
    pub(in crate::runtime) fn plan_for(
        &self,
        may_try: bool,
        args: &[Arg],
        checks: Checks,
        finish: impl FnOnce(&mut LaunchPlan) -> Result<()>,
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
        let mirrors = &mut Mirrors::plan(kernel, bound, device.limits().shares_host_memory)?;
        if size != [0; MAX_AXES] {
            let (facts, mut compiled) = (&mut PerParam::new(), false);
            let Selected { variant, local_size, block, timer } =
                Selection { kernel, bound, device, groups, mirrors, size, may_try }.select(
                    instance.on(device, checks)?,
                    facts,
                    &mut compiled,
                )?;
            finish(&mut LaunchPlan {
                kernel,
                bound,
                device,
                groups,
                mirrors,
                size,
                facts,
                variant: &variant,
                local_size,
                block,
                compiled,
                timer,
            })?;
        }
        Ok((kernel, device.clone()))
    }
}

/// The comment that heads a launch's source, as plain lines.
pub fn explanation(source: &str) -> String {
    source.lines().map_while(|line| line.strip_prefix("// ")).map(|line| format!("{line}\n")).collect()
}
