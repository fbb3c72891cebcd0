//! Tells, as the process ends, of the faults that nothing has read.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use super::Queue;
use crate::driver::{exit, signals};
use crate::fork::undisturbed;

/// Enough to read from a device that is idle.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);

static QUEUES: Mutex<Vec<&'static Queue>> = Mutex::new(Vec::new());

/// A launch that can fault has been left on this queue.
pub fn remember(queue: &'static Queue) {
    extern "C" fn handler() {
        tell_unread_faults();
    }
    undisturbed(|| QUEUES.lock().unwrap_or_else(PoisonError::into_inner).push(queue));
    exit::at_exit(handler);
}

/// Waits a while for the launches that can still fault, and writes every thread's faults to standard error.
pub fn tell_unread_faults() {
    let queues = undisturbed(|| QUEUES.lock().unwrap_or_else(PoisonError::into_inner).clone());
    // A thread that holds the lock is waiting for the device, and will hear by itself.
    let has_news = |queue: &&Queue| queue.process.is_current() && queue.state.try_lock().is_ok_and(|it| it.has_news());
    for queue in queues.into_iter().filter(has_news) {
        let (sender, receiver) = mpsc::channel();
        // No driver's wait can be given a limit.
        let wait = move || {
            let Ok(mut state) = queue.lock() else { return };
            let failure = queue.settle(&mut state).err();
            _ = sender.send(state.faults.drain(..).map(|(_, fault)| fault).chain(failure).collect::<Vec<_>>());
        };
        let started = signals::blocked(|| thread::Builder::new().name("pykern-exit".into()).spawn(wait));
        let Ok(faults) = receiver.recv_timeout(exit::patience_left().max(LEAST_PATIENCE)) else { continue };
        _ = started.map(thread::JoinHandle::join);
        for fault in faults {
            let fault = fault.noted(format_args!("the process ended before anything waited for this launch"));
            _ = writeln!(io::stderr(), "{fault}");
        }
    }
}
