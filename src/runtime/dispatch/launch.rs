//! Starts a launch: at once if no scope is open, and otherwise shows it to the hooks and records or times it.

use std::panic::Location;

use crate::error::{Result, error};
use crate::options::Checks;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::graph::action::Action;
use crate::runtime::graph::call::Call;
use crate::runtime::kernels::kernel::{self, Kernel};
use crate::runtime::kernels::leaves::Param;
use crate::runtime::launch::builder::Launch;
use crate::runtime::operation::{Operation, OperationKind};
use crate::runtime::scope::call_site::CallSite;
use crate::runtime::scope::open::any_open;

impl Kernel {
    /// Launches with the default device and sizes; see [`Launch::launch`].
    #[inline]
    #[track_caller]
    pub fn launch(&self, args: &[Arg<'_>]) -> Result<()> {
        Launch::new(self).launch(args)
    }

    /// Launches with no run-time checks; see [`Launch::launch_unchecked`].
    ///
    /// # Safety
    /// The launch must be one that would not fault.
    #[track_caller]
    pub unsafe fn launch_unchecked(&self, args: &[Arg<'_>]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { Launch::new(self).launch_unchecked(args) }
    }
}

impl Launch<'_> {
    /// Runs the kernel on arguments from [`args!`](crate::args).
    ///
    /// If any is a host array, the results are in it when this returns. With device arrays alone, the launch may only
    /// be queued, and a fault is then reported by the next read or [`Device::synchronize`](crate::Device::synchronize).
    ///
    /// It refuses a kernel that asks for [`Checks::Off`].
    #[track_caller]
    pub fn launch(&self, args: &[Arg<'_>]) -> Result<()> {
        if self.kernel().checks() == Checks::Off {
            return Err(error!(
                Value,
                "kernel `{}` has its checks off\n  = help: call `launch_unchecked`, or set `Checks::Bounds`",
                self.kernel().name()
            ));
        }
        // SAFETY: with checks, generated code touches only its arguments' elements.
        unsafe { self.start(args, self.kernel().checks()) }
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

    /// Launches with the checks that the kernel asks for.
    ///
    /// # Safety
    /// If it asks for none, the launch would not fault.
    pub(in crate::runtime) unsafe fn launch_as_asked(&self, args: &[Arg<'_>]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.start(args, self.kernel().checks()) }
    }

    /// Checks the arguments and compiles the kernel for them, but does not run it. It gives the parameters, with the
    /// types that these arguments gave them.
    #[track_caller]
    pub fn prepare(&self, args: &[Arg<'_>]) -> Result<Vec<Param>> {
        let (kernel, caller) = (self.kernel(), Location::caller());
        kernel.with_leaves(args, |args| {
            if any_open() {
                prepare_in_scope(self, args, kernel.checks(), caller)?;
            }
            let (checked, _) = self.plan(args, kernel.checks(), |_| Ok(()))?;
            Ok(kernel.leaves().params(kernel::params_of(checked)))
        })
    }

    /// # Safety
    /// `checks` is on, or the launch would not fault.
    #[inline]
    #[track_caller]
    unsafe fn start(&self, args: &[Arg], checks: Checks) -> Result<()> {
        let caller = Location::caller();
        // SAFETY: the caller's promise.
        self.kernel().with_leaves(args, |args| unsafe {
            if any_open() { launch_in_scope(self, args, checks, caller) } else { self.run(args, checks, None) }
        })
    }
}

/// # Safety
/// `checks` is on, or no run of the launch would fault.
#[cold]
unsafe fn launch_in_scope(launch: &Launch, args: &[Arg], checks: Checks, caller: &Location) -> Result<()> {
    // SAFETY: the caller's promise.
    let Some(site) = CallSite::of(caller) else { return unsafe { launch.run(args, checks, None) } };
    let name = launch.kernel().name();
    // SAFETY: the caller's promise. The call is dropped before the arguments are, unless a graph keeps their memory.
    let call = unsafe { Call::new(launch, args, checks) }.map_err(|error| site.blame(name, error))?;
    let operation = describe(&call, &site);
    let (profiles, operations) = (site.profiles(), std::slice::from_ref(&operation));
    profiles.add_compiling(operations, call.compile_time);
    site.announce(&operation)?;
    match site.graph() {
        Some(graph) => graph.record(&site.scope.blocks, operation, Action::Launch(call)),
        None => call.run_profiled(&operation, operations, &profiles, true),
    }
}

/// Gives the profiles the time that `prepare` takes, which a later launch is then spared.
#[cold]
fn prepare_in_scope(launch: &Launch, args: &[Arg], checks: Checks, caller: &Location) -> Result<()> {
    if let Some(site) = CallSite::of(caller) {
        // SAFETY: the call is never run.
        let call = unsafe { Call::new(launch, args, checks) }?;
        site.profiles().add_compiling(&[describe(&call, &site)], call.compile_time);
    }
    Ok(())
}

fn describe(call: &Call, site: &CallSite) -> Operation {
    site.operation(OperationKind::Launch, call.kernel.name(), call.arguments(), Some(&call.device), call.bytes())
}
