//! A launch that has been checked and compiled, and can be run again and again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::operand::{self, Access, Operand};
use crate::compile::Checked;
use crate::error::{Error, Result};
use crate::options::Checks;
use crate::runtime::arrays::arg::{Arg, PerParam};
use crate::runtime::devices::device::Device;
use crate::runtime::kernels::kernel::Kernel;
use crate::runtime::launch::builder::Launch;
use crate::runtime::launch::plan::submit;
use crate::runtime::launch::planned::Planned;
use crate::runtime::launch::size::Size;
use crate::runtime::operation::{Argument, Operation, OperationKind};
use crate::runtime::profile::measured::Sample;
use crate::runtime::profile::profiles::Profiles;
use crate::runtime::profile::timing::{Observation, Timing};
use crate::runtime::profile::trace::Track;

#[derive(Clone)]
pub struct Call {
    pub kernel: Kernel,
    pub checked: Arc<Checked>,
    pub device: Device,
    pub checks: Checks,
    global_size: Option<Size>,
    pub local_size: Option<Size>,
    /// One for each parameter.
    pub operands: Vec<Operand>,
    /// `None` when there are no work-items.
    pub planned: Option<Planned>,
    /// If its code had to be compiled or loaded.
    pub compile_time: Option<Duration>,
}

impl Call {
    /// # Safety
    /// Whenever it runs, the host's arrays among `args` are alive, and `checks` is on or the launch would not fault.
    pub unsafe fn new(launch: &Launch, args: &[Arg], checks: Checks) -> Result<Call> {
        let start = Instant::now();
        let (checked, device, planned) = launch.plan_for_later(args, checks)?;
        let compile_time = planned.as_ref().is_some_and(|planned| planned.compiled).then(|| start.elapsed());
        let kernel = launch.kernel().clone();
        let (operands, (global_size, local_size)) = (Operand::of_launch(&kernel, &checked, args), launch.sizes());
        Ok(Call { kernel, checked, device, checks, global_size, local_size, operands, planned, compile_time })
    }

    /// The same launch with other scalars.
    pub fn with_operands(&self, operands: &[Operand]) -> Result<Call> {
        let args: PerParam<_> = operands.iter().map(Operand::as_arg).collect();
        // SAFETY: the arrays are the same. Whoever turned the checks off vouched for every run.
        unsafe { Call::new(&self.launch(), &args, self.checks) }
    }

    fn launch(&self) -> Launch<'_> {
        let launch = self.kernel.on(&self.device);
        let launch = self.global_size.into_iter().fold(launch, Launch::global_size);
        self.local_size.into_iter().fold(launch, Launch::local_size)
    }

    pub fn arguments(&self) -> Vec<(String, Argument)> {
        operand::shown(&self.checked, &self.operands)
    }

    pub fn bytes(&self) -> u64 {
        operand::bytes_moved(&self.checked, &self.operands)
    }

    pub fn accesses(&self) -> impl Iterator<Item = Access> {
        self.checked.params.iter().zip(&self.operands).filter_map(|(param, operand)| operand.access(param.written))
    }

    pub fn can_fault(&self) -> bool {
        self.planned.as_ref().is_some_and(Planned::can_fault)
    }

    /// A fault names `operation`. With `afresh`, it does all that an ordinary launch does; otherwise the caller marks
    /// the arrays as written, and takes turns with any library that shares one.
    #[inline]
    pub fn run(&self, operation: &Operation, timing: Option<&Timing>, afresh: bool) -> Result<()> {
        let observation = Observation { operation, timing };
        // SAFETY: `new` was promised this.
        let ran = unsafe {
            match self.planned.as_ref().filter(|_| !afresh).and_then(|planned| planned.submission(&self.checked)) {
                Some(submission) => submit(&self.device, &submission, Some(&observation)),
                None => self.run_afresh(&observation),
            }
        };
        // The queue has named whichever launch faulted, which may be an earlier one.
        ran.map_err(|error| if matches!(error, Error::Fault(_)) { error } else { operation.blame(error) })
    }

    /// # Safety
    /// See `new`.
    unsafe fn run_afresh(&self, observation: &Observation) -> Result<()> {
        let args: PerParam<_> = self.operands.iter().map(Operand::as_arg).collect();
        // SAFETY: the caller's promise.
        unsafe { self.launch().run(&args, self.checks, Some(observation)) }
    }

    /// As `run`, and tells the profiles that `parts` have run.
    pub fn run_profiled(
        &self,
        blamed: &Operation,
        parts: &[Operation],
        profiles: &Profiles,
        afresh: bool,
    ) -> Result<()> {
        let timing = Timing::default();
        self.run(blamed, profiles.any().then_some(&timing), afresh)?;
        if profiles.any() {
            self.report(&timing, parts, profiles);
        }
        Ok(())
    }

    /// The copies of host arrays to and from a device get a row below the kernel's name.
    fn report(&self, timing: &Timing, parts: &[Operation], profiles: &Profiles) {
        let mirrored = |only_written: bool| -> u64 {
            let arrays = self.operands.iter().zip(&self.checked.params).filter(|(_, it)| it.written || !only_written);
            let on_host = arrays.filter(|(operand, _)| matches!(operand, Operand::Host(_)));
            if self.device.limits().shares_host_memory { 0 } else { on_host.map(|(operand, _)| operand.bytes()).sum() }
        };
        let mut end = Instant::now();
        let mut add = |operations: &[Operation], bytes, time| {
            profiles.add_sample(&Sample { operations, track: Track::Device, bytes, end, time });
            end = end.checked_sub(time).unwrap_or(end);
        };
        let copy = || {
            let scope = parts[0].name().into();
            [parts[0].changed(|it| (it.kind, it.scope, it.name) = (OperationKind::Copy, scope, "copy".into()))]
        };
        // The last first.
        if mirrored(true) > 0 {
            add(&copy(), mirrored(true), timing.download.get());
        }
        add(parts, self.bytes(), timing.device.get());
        if mirrored(false) > 0 {
            add(&copy(), mirrored(false), timing.upload.get());
        }
    }
}
