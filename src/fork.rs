//! Keeps a forked child usable. It has none of its parent's other threads, so a lock that one of them held would stay
//! held.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// Counts the forks between the first process and this one. Reading it is far cheaper than asking for the pid.
static FORKS: AtomicU32 = AtomicU32::new(0);
/// The threads that are in [`undisturbed`], and those that are forking.
static BUSY: AtomicU32 = AtomicU32::new(0);
static FORKING: AtomicU32 = AtomicU32::new(0);
thread_local!(static IS_BUSY: Cell<bool> = const { Cell::new(false) });

const POLL: Duration = Duration::from_micros(200);
/// A fork goes ahead after this, in case the work that it waits for is waiting for it.
const PATIENCE: Duration = Duration::from_secs(10);

/// The process in which something was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(u32);

impl Process {
    pub fn current() -> Process {
        watch_for_forks();
        Process(FORKS.load(Relaxed))
    }

    /// Differs from that of every process that this one was forked from.
    pub fn number(self) -> u32 {
        self.0
    }

    /// False in a forked child, which must then leak what it inherited instead of releasing it.
    #[inline]
    pub fn is_current(self) -> bool {
        self.0 == FORKS.load(Relaxed)
    }
}

fn watch_for_forks() {
    extern "C" fn before() {
        FORKING.fetch_add(1, SeqCst);
        let start = Instant::now();
        while BUSY.load(SeqCst) > IS_BUSY.get().into() && start.elapsed() < PATIENCE {
            thread::sleep(POLL);
        }
    }
    extern "C" fn in_parent() {
        FORKING.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
        FORKING.store(0, SeqCst);
        BUSY.store(IS_BUSY.get().into(), SeqCst);
    }
    static WATCH: std::sync::Once = std::sync::Once::new();
    // SAFETY: the child's handler only sets atomics, which is allowed there.
    WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) });
}

/// Runs `work`, which may hold locks and set up statics, while other threads' forks wait. It is not for a launch's
/// fast path, since every caller writes one counter.
pub fn undisturbed<T>(work: impl FnOnce() -> T) -> T {
    struct Leave;
    impl Drop for Leave {
        fn drop(&mut self) {
            IS_BUSY.set(false);
            BUSY.fetch_sub(1, SeqCst);
        }
    }

    if IS_BUSY.get() {
        return work();
    }
    watch_for_forks();
    BUSY.fetch_add(1, SeqCst);
    while FORKING.load(SeqCst) > 0 {
        BUSY.fetch_sub(1, SeqCst);
        thread::sleep(POLL);
        BUSY.fetch_add(1, SeqCst);
    }
    IS_BUSY.set(true);
    let _leave = Leave;
    work()
}

/// A mutex around something that can be made again. A child that finds it held starts from the default.
pub struct Forgetful<T> {
    value: Mutex<T>,
    process: Process,
    in_child: OnceLock<Box<Forgetful<T>>>,
}

impl<T: Default> Forgetful<T> {
    pub fn new(value: T) -> Self {
        Forgetful { value: Mutex::new(value), process: Process::current(), in_child: OnceLock::new() }
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        if self.process.is_current() {
            return self.value.lock().unwrap_or_else(PoisonError::into_inner);
        }
        let inherit = || self.value.try_lock().map(|mut value| std::mem::take(&mut *value)).unwrap_or_default();
        let start = || undisturbed(|| self.in_child.get_or_init(|| Box::new(Forgetful::new(inherit()))));
        self.in_child.get().unwrap_or_else(start).lock()
    }
}
