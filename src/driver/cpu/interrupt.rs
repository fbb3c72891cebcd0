//! Lets a host such as Python, whose signal handlers run only when it is asked, stop the work of one thread.
//!
//! A timer rings an alarm, which long work looks at. That thread then asks the host, and goes on unless it is told to
//! stop. Only an answered alarm is set again, so an idle process has no timer running.

use std::cell::{OnceCell, RefCell};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::driver::fork::Process;
use crate::driver::{DriverError, Result, signals};

/// Often enough for a person, and seldom enough that asking another language costs nothing.
pub const PERIOD: Duration = Duration::from_millis(50);

/// The two values of the alarm. A kernel takes them for limits: below every block, and above.
const RINGING: i64 = 0;
const QUIET: i64 = i64::MAX;

static ALARM: AtomicI64 = AtomicI64::new(RINGING);
/// The `pthread_t` whose work is stopped, or zero.
static THREAD: AtomicUsize = AtomicUsize::new(0);
static MUST_STOP: OnceLock<fn() -> bool> = OnceLock::new();

/// From now on, long work on `c` by this `pthread_t` calls `must_stop` now and then, and ends in an error if it says so.
/// A forked child calls this again.
pub fn stop_on_interrupt(thread: usize, must_stop: fn() -> bool) {
    _ = MUST_STOP.set(must_stop);
    THREAD.store(thread, Relaxed);
    ring();
}

/// Whether this is the thread that the host can stop.
#[inline]
pub fn can_be_interrupted() -> bool {
    // SAFETY: the call cannot fail.
    THREAD.load(Relaxed) == unsafe { libc::pthread_self() } as usize
}

/// What this thread's kernels must look at in place of their limit, if the host can stop them.
#[inline]
pub fn alarm() -> Option<&'static AtomicI64> {
    can_be_interrupted().then_some(&ALARM)
}

/// Has the next look ask the host.
pub fn ring() {
    ALARM.store(RINGING, Relaxed);
}

/// An error if it is time to ask the host, and it says to stop. The host may run any code meanwhile.
#[inline]
pub fn check() -> Result<()> {
    match ALARM.load(Relaxed) {
        RINGING if can_be_interrupted() => ask(),
        RINGING if Leash::is_pulled_here() => Err(stopped()),
        _ => Ok(()),
    }
}

/// Lets a thread stop the C compilers that other threads run for it.
#[derive(Clone, Default)]
pub struct Leash(Arc<AtomicBool>);

thread_local!(static LEASH: OnceCell<Leash> = const { OnceCell::new() });

impl Leash {
    /// For the rest of this thread's life, [`check`] fails once the leash has been pulled.
    pub fn attach(self) {
        LEASH.with(|own| _ = own.set(self));
    }

    pub fn pull(&self) {
        self.0.store(true, Relaxed);
        ring();
    }

    fn is_pulled_here() -> bool {
        LEASH.try_with(|own| own.get().is_some_and(|leash| leash.0.load(Relaxed))).unwrap_or(false)
    }
}

pub fn stopped() -> DriverError {
    DriverError("the launch was stopped by a signal's handler".into())
}

pub fn is_stop(error: &DriverError) -> bool {
    error.0 == stopped().0
}

#[cold]
fn ask() -> Result<()> {
    let process = Process::current();
    // A child that a handler forks has lost the threads that shared the work.
    if MUST_STOP.get().is_some_and(|must_stop| must_stop()) || !process.is_current() {
        ring();
        return Err(stopped());
    }
    set_alarm(process);
    Ok(())
}

/// Where no thread can start, the alarm goes on ringing, which costs only time.
fn set_alarm(process: Process) {
    thread_local!(static TIMER: RefCell<Option<(Process, Thread)>> = const { RefCell::new(None) });
    let keep_time = || {
        loop {
            thread::park();
            thread::sleep(PERIOD);
            ring();
        }
    };
    _ = TIMER.try_with(|timer| {
        let mut timer = timer.borrow_mut();
        if timer.as_ref().is_none_or(|(owner, _)| *owner != process) {
            let builder = thread::Builder::new().name("pykern-timer".into()).stack_size(64 << 10);
            *timer = signals::blocked(|| builder.spawn(keep_time)).ok().map(|it| (process, it.thread().clone()));
        }
        if let Some((_, thread)) = &*timer {
            ALARM.store(QUIET, Relaxed);
            thread.unpark();
        }
    });
}
