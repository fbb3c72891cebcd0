//! Submits launches to a driver, and takes their faults and prints to where they belong.
//!
//! A device keeps only its first fault. So that one thread's fault neither hides another's nor is reported to it, the
//! launches in flight that can fault all come from one thread.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use super::print_log::print_log;
use super::submission::Submission;
use super::suspect::{MAX_IN_FLIGHT, Origin, Suspect, explain, with_serial};
use super::thread::this_thread;
use super::unread::{self, Unread};
use crate::abi::Slot;
use crate::driver::extras::Batch;
use crate::driver::fork::Process;
use crate::driver::{Driver, Finished, Launch};
use crate::error::{Error, Result, error};
use crate::options::Backend;
use crate::runtime::output::write_out;

/// How far back a launch looks for one like itself, to share its tag.
const RECENT: usize = 32;

pub struct Queue {
    driver: Arc<dyn Driver>,
    backend: Backend,
    process: Process,
    state: Mutex<State>,
    remembered: Once,
}

#[derive(Default)]
struct State {
    /// The launches in flight that can fault, and those of the batches in flight.
    in_flight: Vec<Suspect>,
    batches: Vec<Arc<[Suspect]>>,
    /// The thread that queued them.
    thread: u64,
    /// For each thread, the first fault that has not been reported.
    faults: Vec<(u64, Error)>,
    /// Another library may read the results, so no read of ours need come. Until all is reported, launches look instead.
    reports_early: bool,
}

impl Queue {
    pub fn new(backend: Backend, driver: Arc<dyn Driver>) -> Queue {
        Queue { driver, backend, process: Process::current(), state: Mutex::default(), remembered: Once::new() }
    }

    #[inline]
    pub fn driver(&self) -> &dyn Driver {
        &*self.driver
    }

    /// A fault names `origin`. If `device_time` is given, the launch is waited for and timed.
    ///
    /// # Safety
    /// As for [`Driver::submit`].
    pub unsafe fn submit(
        &'static self,
        job: &Submission,
        origin: Option<&Arc<impl Origin>>,
        device_time: Option<&Cell<Duration>>,
    ) -> Result<()> {
        let print = |record: &[u64]| write_out(&job.kernel.format_print(record[0], &record[1..]));
        let mut launch = job.launch(0, &print);
        // SAFETY: the caller's promise.
        let submit = |launch: &Launch| unsafe {
            match device_time {
                None => self.driver.submit(job.program, launch),
                Some(time) => self.driver.submit_timed(job.program, launch).map(|(fault, taken)| {
                    time.set(taken);
                    fault
                }),
            }
        };
        if self.driver.describe().shares_host_memory {
            let origin = origin.map(|origin| &**origin as &dyn Origin);
            return submit(&launch)?
                .map_or(Ok(()), |fault| Err(explain(job.kernel, &fault, job.requested_size, origin)));
        }

        // A kernel that prints is waited for, so that its output is never late or lost and it has the whole log.
        let wait = job.wait || job.slots.contains(&Slot::Log);
        let mut state = self.make_room(wait)?;
        if wait {
            state.report(this_thread())?;
        }
        if job.slots.contains(&Slot::Fault) {
            launch.tag = with_serial(state.tag(job, origin));
        }
        submit(&launch)?;
        if !wait {
            self.remember();
            return Ok(());
        }
        let (finished, outcome) = (self.settle(&mut state)?, state.report(this_thread()));
        // The printer may be the user's code, and use this device.
        drop(state);
        print_log(job.kernel, &finished);
        outcome
    }

    /// # Safety
    /// As for [`Batch::submit`], and the batch is this device's.
    pub unsafe fn submit_batch(&'static self, batch: &dyn Batch, suspects: &Arc<[Suspect]>) -> Result<()> {
        let mut state = self.make_room(false)?;
        state.thread = this_thread();
        if !state.batches.iter().rev().take(RECENT).any(|known| Arc::ptr_eq(known, suspects)) {
            state.batches.push(suspects.clone());
        }
        // SAFETY: the caller's promise.
        unsafe { batch.submit() }?;
        self.remember();
        Ok(())
    }

    /// Comes after a launch, so that our handler runs before any that the driver has added for it.
    #[inline]
    fn remember(&'static self) {
        self.remembered.call_once(|| unread::remember(self));
    }

    /// Waits for what can fault, if it is another thread's, or there is too much, or `regardless`.
    fn make_room(&self, regardless: bool) -> Result<MutexGuard<'_, State>> {
        let mut state = self.lock()?;
        let count = state.in_flight.len() + state.batches.len();
        if count > 0 && (regardless || state.thread != this_thread() || count >= MAX_IN_FLIGHT) {
            self.settle(&mut state)?;
        }
        if state.reports_early {
            self.report_known(&mut state)?;
        }
        Ok(state)
    }

    /// Has each launch report the faults that are known, for as long as any of those now in flight may come.
    pub fn report_early(&self) -> Result<()> {
        self.lock().map(|mut state| state.reports_early = state.has_news())
    }

    /// Reports a fault of this thread's that the device has already met. It waits only if there is one.
    pub fn report_known_fault(&self) -> Result<()> {
        self.report_known(&mut *self.lock()?)
    }

    fn report_known(&self, state: &mut State) -> Result<()> {
        if self.driver.has_faulted() {
            self.settle(state)?;
        }
        state.report(this_thread())
    }

    /// Waits for all queued work, and leaves any fault to be reported later.
    pub fn drain(&self) -> Result<()> {
        self.settle(&mut *self.lock()?).map(drop)
    }

    /// Waits for all queued work, and reports a fault of this thread's or of `other_thread`'s.
    pub fn synchronize(&self, other_thread: u64) -> Result<()> {
        if self.driver.describe().shares_host_memory {
            return Ok(());
        }
        let mut state = self.lock()?;
        self.settle(&mut state)?;
        state.report(this_thread())?;
        state.report(other_thread)
    }

    /// Whether `synchronize` might have a fault to report.
    pub fn may_have_faulted(&self) -> Result<bool> {
        self.lock().map(|state| state.has_news())
    }

    fn lock(&self) -> Result<MutexGuard<'_, State>> {
        // In a forked child, the lock may be held by a thread that is not there.
        self.process.check(if self.backend == Backend::Cuda { "CUDA" } else { "OpenCL" })?;
        Ok(self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Waits, and keeps any fault for the thread that caused it.
    fn settle(&self, state: &mut State) -> Result<Finished> {
        let finished = self.driver.wait()?;
        if let Some(fault) = &finished.fault
            && state.faults.iter().all(|(thread, _)| *thread != state.thread)
        {
            let mut suspects = state.in_flight.iter().chain(state.batches.iter().flat_map(|batch| batch.iter()));
            let error = match suspects.find(|suspect| suspect.tag as u32 == fault.tag as u32) {
                Some(it) => explain(&it.kernel, &(*fault).into(), it.requested_size, it.origin.as_deref()),
                None => error!(Fault, "a kernel with no checks has overwritten the device's fault record"),
            };
            state.faults.push((state.thread, error));
        }
        state.in_flight.clear();
        state.batches.clear();
        Ok(finished)
    }
}

impl Unread for Queue {
    fn may_hold_faults(&self) -> bool {
        // A thread that holds the lock is waiting for the device, and will hear by itself.
        self.process.is_current() && self.state.try_lock().is_ok_and(|state| state.has_news())
    }

    fn take_faults(&self) -> Vec<Error> {
        let Ok(mut state) = self.lock() else { return Vec::new() };
        let failure = self.settle(&mut state).err();
        state.faults.drain(..).map(|(_, fault)| fault).chain(failure).collect()
    }
}

impl State {
    fn has_news(&self) -> bool {
        self.in_flight.len() + self.batches.len() + self.faults.len() > 0
    }

    fn tag(&mut self, job: &Submission, origin: Option<&Arc<impl Origin>>) -> u64 {
        self.thread = this_thread();
        let address = origin.map(|origin| Arc::as_ptr(origin).addr());
        let is_like = |known: &&Suspect| {
            Arc::ptr_eq(&known.kernel, job.kernel)
                && known.requested_size == job.requested_size
                && known.origin.as_ref().map(|origin| Arc::as_ptr(origin).addr()) == address
        };
        self.in_flight.iter().rev().take(RECENT).find(is_like).map(|known| known.tag).unwrap_or_else(|| {
            let (tag, kernel) = (self.in_flight.len() as u64, job.kernel.clone());
            let origin = origin.map(|origin| origin.clone() as Arc<dyn Origin>);
            self.in_flight.push(Suspect { tag, kernel, requested_size: job.requested_size, origin });
            tag
        })
    }

    fn report(&mut self, thread: u64) -> Result<()> {
        let found = self.faults.iter().position(|(owner, _)| *owner == thread);
        let outcome = found.map_or(Ok(()), |at| Err(self.faults.swap_remove(at).1));
        self.reports_early &= self.has_news();
        outcome
    }
}
