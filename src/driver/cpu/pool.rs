//! Threads that help with one job at a time. A forked child starts a pool of its own.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{hint, thread};

use super::interrupt;
use crate::driver::fork::Process;
use crate::driver::signals;

pub const STACK_BYTES: usize = 4 << 20;
/// Long enough to bridge the gap between launches in a loop, where waking a thread would cost more than the launch.
const SPIN: Duration = Duration::from_micros(50);

/// It is given the helper's number, from 1.
type Job<'a> = &'a (dyn Fn(usize) + Sync);

/// The pool of whichever process asks.
pub struct Pools {
    helpers: usize,
    latest: AtomicPtr<Pool>,
}

impl Pools {
    pub fn new(helpers: usize) -> Pools {
        Pools { helpers, latest: AtomicPtr::default() }
    }

    /// Starts the threads on first use. They last as long as the process.
    pub fn current(&self) -> &'static Pool {
        loop {
            let latest = self.latest.load(Acquire);
            // SAFETY: a pool that was stored is never freed.
            if let Some(pool) = unsafe { latest.as_ref() }
                && pool.process.is_current()
            {
                return pool;
            }
            let pool: &'static Pool = Box::leak(Box::new(Pool::new()));
            if self.latest.compare_exchange(latest, ptr::from_ref(pool).cast_mut(), Release, Relaxed).is_ok() {
                for number in 1..=self.helpers {
                    // A job needs no helper, so a thread that cannot start only costs time.
                    let builder = thread::Builder::new().name(format!("pykern-{number}")).stack_size(STACK_BYTES);
                    _ = signals::blocked(|| builder.spawn(move || pool.help(number)));
                }
            }
        }
    }
}

pub struct Pool {
    process: Process,
    /// Whether a thread is in `try_run`.
    taken: AtomicBool,
    /// The open job, or null.
    job: AtomicPtr<Job<'static>>,
    jobs_opened: AtomicU64,
    /// The helpers that may be reading `job`.
    inside: AtomicUsize,
    opened: Signal,
    emptied: Signal,
}

impl Pool {
    fn new() -> Pool {
        Pool {
            process: Process::current(),
            taken: AtomicBool::new(false),
            job: AtomicPtr::default(),
            jobs_opened: AtomicU64::new(0),
            inside: AtomicUsize::new(0),
            opened: Signal::default(),
            emptied: Signal::default(),
        }
    }

    /// Calls `own` here, and `job` on each helper that arrives before `own` returns; then waits for those helpers,
    /// and calls `idle` now and then. If the pool has another job, does nothing and returns false.
    pub fn try_run(&self, job: Job, own: impl FnOnce(), idle: &dyn Fn()) -> bool {
        struct Close<'a>(&'a Pool, &'a dyn Fn());
        impl Drop for Close<'_> {
            fn drop(&mut self) {
                self.0.job.store(ptr::null_mut(), SeqCst);
                // A signal's handler may have forked.
                let is_empty = || self.0.inside.load(SeqCst) == 0 || !self.0.process.is_current();
                while !self.0.emptied.wait_until(is_empty, Some(interrupt::PERIOD / 4)) {
                    self.1();
                }
                self.0.taken.store(false, Release);
            }
        }

        if self.taken.swap(true, Acquire) {
            return false;
        }
        let _close = Close(self, idle);
        self.job.store(ptr::from_ref(&job).cast_mut().cast(), SeqCst);
        self.jobs_opened.fetch_add(1, SeqCst);
        self.opened.notify();
        own();
        true
    }

    fn help(&self, number: usize) {
        let mut seen = 0;
        loop {
            self.opened.wait_until(|| self.jobs_opened.load(SeqCst) != seen, None);
            seen = self.jobs_opened.load(SeqCst);
            self.inside.fetch_add(1, SeqCst);
            // SAFETY: `try_run` clears the pointer and then waits for `inside` to be zero, so a job that is seen after
            // `inside` was raised lives until it is lowered.
            if let Some(job) = unsafe { self.job.load(SeqCst).as_ref() } {
                job(number);
            }
            if self.inside.fetch_sub(1, SeqCst) == 1 {
                self.emptied.notify();
            }
        }
    }
}

/// A condition that is waited for by spinning and then sleeping. Its state must be read and written with `SeqCst`.
#[derive(Default)]
struct Signal {
    sleepers: AtomicUsize,
    lock: Mutex<()>,
    changed: Condvar,
}

impl Signal {
    /// False if it has run out of `patience`.
    fn wait_until(&self, holds: impl Fn() -> bool, patience: Option<Duration>) -> bool {
        let mut start = None;
        while start.is_none_or(|start: Instant| start.elapsed() < SPIN) {
            for _ in 0..32 {
                if holds() {
                    return true;
                }
                hint::spin_loop();
            }
            start.get_or_insert_with(Instant::now);
        }
        let guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        self.sleepers.fetch_add(1, SeqCst);
        match patience {
            Some(patience) => drop(self.changed.wait_timeout_while(guard, patience, |()| !holds())),
            None => drop(self.changed.wait_while(guard, |()| !holds())),
        }
        self.sleepers.fetch_sub(1, SeqCst);
        holds()
    }

    fn notify(&self) {
        if self.sleepers.load(SeqCst) > 0 {
            // Once the lock is free, a thread that saw the old state is asleep and will be woken.
            drop(self.lock.lock());
            self.changed.notify_all();
        }
    }
}
