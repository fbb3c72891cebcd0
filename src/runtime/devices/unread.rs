//! Tells, as the process ends, of the faults that nothing has read.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use crate::driver::{exit, signals};
use crate::error::Error;
use crate::fork::undisturbed;

/// Enough to read from a device that is idle.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

static QUEUES: Mutex<Vec<&'static dyn Unread>> = Mutex::new(Vec::new());

/// A queue that may hold faults when the process ends.
pub trait Unread: Sync {
    /// Whether there is anything to wait for. This never waits.
    fn may_hold_faults(&self) -> bool;
    /// Waits for the device, and takes every thread's faults.
    fn take_faults(&self) -> Vec<Error>;
}

/// A launch that can fault has been left on this queue.
pub fn remember(queue: &'static dyn Unread) {
    extern "C" fn handler() {
        tell_unread_faults();
    }
    undisturbed(|| QUEUES.lock().unwrap_or_else(PoisonError::into_inner).push(queue));
    exit::at_exit(handler);
}

/// Waits a while for the launches that can still fault, and writes every thread's faults to standard error.
pub fn tell_unread_faults() {
    let queues = undisturbed(|| QUEUES.lock().unwrap_or_else(PoisonError::into_inner).clone());
    for queue in queues.into_iter().filter(|queue| queue.may_hold_faults()) {
        let (sender, receiver) = mpsc::channel();
        // No driver's wait can be given a limit.
        let wait = move || _ = sender.send(queue.take_faults());
        let started = signals::blocked(|| thread::Builder::new().name("pykern-exit".into()).spawn(wait));
        let Ok(faults) = receiver.recv_timeout(exit::patience_left().max(LEAST_PATIENCE)) else { continue };
        _ = started.map(thread::JoinHandle::join);
        for fault in faults {
            let fault = fault.noted(format_args!("the process ended before anything waited for this launch"));
            _ = writeln!(io::stderr(), "{fault}");
        }
    }
}
