//! Compiles the kernels that a call is expected to launch, on all cores at once.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use super::heap::HeapView;
use super::operands::as_arguments;
use super::rehearsal::Expected;
use super::server::with_stack;
use crate::driver::cpu::interrupt::{self, Leash};
use crate::driver::signals;
use crate::error::{Error, Result};
use crate::fork::Process;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::devices::device::Device;
use crate::tuning;

struct Backlog {
    device: Device,
    kernels: Vec<Expected>,
    taken: AtomicUsize,
}

impl Backlog {
    /// It fails if the compiler does, or is interrupted. An error in the arguments is left to the launch, which may never come.
    fn work(&self) -> Result<()> {
        while let Some(Expected { kernel, launches }) = self.kernels.get(self.taken.fetch_add(1, Relaxed)) {
            for (size, operands) in launches {
                let launch = kernel.on(&self.device).global_size(&size[..]);
                let build = |args: &[Arg]| with_stack(|| launch.plan(args, kernel.checks(), |_| Ok(())).map(drop));
                if let Err(error @ Error::Backend(_)) = as_arguments(operands, HeapView::on_host, build) {
                    return Err(error);
                }
            }
        }
        Ok(())
    }
}

/// This thread starts with `own_work`. No thread and no compiler is left when it returns.
pub fn prebuild(device: &Device, kernels: Vec<Expected>, own_work: impl FnOnce() -> Result<()>) -> Result<()> {
    let count = (device.limits().compute_units as usize).min(tuning::MAX_COMPILERS).min(kernels.len() + 1) - 1;
    if count == 0 {
        return Ok(());
    }
    let backlog = Arc::new(Backlog { device: device.clone(), kernels, taken: AtomicUsize::new(0) });
    let (leash, process) = (Leash::default(), Process::current());
    let start = |_| {
        let (backlog, leash, caller) = (backlog.clone(), leash.clone(), thread::current());
        let help = move || {
            leash.attach();
            _ = backlog.work();
            drop(backlog);
            caller.unpark();
        };
        signals::blocked(|| thread::Builder::new().name("pykern-compile".into()).spawn(help)).ok()
    };
    let helpers = Vec::from_iter((0..count).filter_map(start));
    let mut outcome = own_work().and_then(|()| backlog.work());
    while outcome.is_ok() && Arc::strong_count(&backlog) > 1 {
        thread::park_timeout(interrupt::PERIOD / 4);
        outcome = interrupt::check().map_err(Into::into);
    }
    if outcome.is_err() {
        backlog.taken.store(backlog.kernels.len(), Relaxed);
        leash.pull();
    }
    // A child that a signal's handler has forked has no helpers to wait for.
    for helper in helpers.into_iter().filter(|_| process.is_current()) {
        helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    }
    outcome
}
