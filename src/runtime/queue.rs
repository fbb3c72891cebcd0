//! Submits launches to a driver, and takes their faults and prints to where they belong.
//!
//! A device keeps only its first fault. So that one thread's fault neither hides another's nor is reported to it, the
//! launches in flight that can fault all come from one thread.

pub mod unread;

use std::io::{self, Write};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use super::output::write_out;
use super::watch::Watch;
use super::watch::operation::Operation;
use crate::abi::Slot;
use crate::compile::Checked;
use crate::driver::extras::Batch;
use crate::driver::fork::Process;
use crate::driver::{Driver, Finished, Launch, Program};
use crate::error::{Error, Result, error};
use crate::fault::Fault;
use crate::options::Backend;

/// With this many different launches in flight, the next one waits.
const MAX_IN_FLIGHT: usize = 4096;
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

/// What explains a fault that comes back with the low half of this tag.
#[derive(Clone)]
pub struct Suspect {
    pub tag: u64,
    kernel: Arc<Checked>,
    requested_size: [i64; 3],
    operation: Option<Operation>,
}

impl Suspect {
    /// A batch fixes its tags once, so they are never used again. Other launches count from zero after each wait.
    pub fn in_batch(kernel: &Arc<Checked>, requested_size: [i64; 3], operation: &Operation) -> Suspect {
        static NEXT: AtomicU64 = AtomicU64::new(MAX_IN_FLIGHT as u64);
        let (tag, operation) = (with_serial(NEXT.fetch_add(1, Relaxed)), Some(operation.clone()));
        Suspect { tag, kernel: kernel.clone(), requested_size, operation }
    }
}

pub struct Submission<'a> {
    pub kernel: &'a Arc<Checked>,
    pub program: &'a dyn Program,
    pub slots: &'a [Slot],
    pub words: &'a [u64],
    pub requested_size: [i64; 3],
    pub grid: [i64; 3],
    pub block: [u32; 3],
    pub dynamic_local_bytes: usize,
    /// Whether the launch must have ended when `submit` returns.
    pub wait: bool,
}

impl<'a> Submission<'a> {
    #[inline]
    pub fn launch(&self, tag: u64, print: &'a (dyn Fn(&[u64]) + Sync)) -> Launch<'a> {
        let Submission { words, grid, block, dynamic_local_bytes, .. } = *self;
        Launch { words, grid, block, dynamic_local_bytes, tag, print }
    }
}

/// Launches that are alike share the low half of a tag. See [`Slot::Tag`] for the high half.
fn with_serial(tag: u64) -> u64 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    u64::from(NEXT.fetch_add(1, Relaxed) | 1 << 31) << 32 | tag
}

/// A number for this thread, which is not zero and is never used again.
pub fn this_thread() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    thread_local!(static NUMBER: u64 = NEXT.fetch_add(1, Relaxed));
    NUMBER.with(|number| *number)
}

impl Queue {
    pub fn new(backend: Backend, driver: Arc<dyn Driver>) -> Queue {
        Queue { driver, backend, process: Process::current(), state: Mutex::default(), remembered: Once::new() }
    }

    #[inline]
    pub fn driver(&self) -> &dyn Driver {
        &*self.driver
    }

    /// # Safety
    /// As for [`Driver::submit`].
    pub unsafe fn submit(&'static self, job: &Submission, watch: Option<&Watch>) -> Result<()> {
        let print = |record: &[u64]| write_out(&job.kernel.format_print(record[0], &record[1..]));
        let (mut launch, operation) = (job.launch(0, &print), watch.map(|watch| watch.operation));
        // SAFETY: the caller's promise.
        let submit = |launch: &Launch| unsafe {
            match watch.and_then(|watch| watch.timing) {
                None => self.driver.submit(job.program, launch),
                Some(timing) => self.driver.submit_timed(job.program, launch).map(|(fault, taken)| {
                    timing.device.set(taken);
                    fault
                }),
            }
        };
        if self.driver.describe().shares_host_memory {
            return submit(&launch)?
                .map_or(Ok(()), |fault| Err(explain(job.kernel, &fault, job.requested_size, operation)));
        }

        // A kernel that prints is waited for, so that its output is never late or lost and it has the whole log.
        let wait = job.wait || job.slots.contains(&Slot::Log);
        let mut state = self.make_room(wait)?;
        if wait {
            state.report(this_thread())?;
        }
        if job.slots.contains(&Slot::Fault) {
            launch.tag = with_serial(state.tag(job, operation));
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
                Some(it) => explain(&it.kernel, &(*fault).into(), it.requested_size, it.operation.as_ref()),
                None => error!(Fault, "a kernel with no checks has overwritten the device's fault record"),
            };
            state.faults.push((state.thread, error));
        }
        state.in_flight.clear();
        state.batches.clear();
        Ok(finished)
    }
}

impl State {
    fn has_news(&self) -> bool {
        self.in_flight.len() + self.batches.len() + self.faults.len() > 0
    }

    fn tag(&mut self, job: &Submission, operation: Option<&Operation>) -> u64 {
        self.thread = this_thread();
        let identity = |operation: Option<&Operation>| operation.map(|operation| Arc::as_ptr(&operation.0));
        let is_like = |known: &&Suspect| {
            Arc::ptr_eq(&known.kernel, job.kernel)
                && known.requested_size == job.requested_size
                && identity(known.operation.as_ref()) == identity(operation)
        };
        self.in_flight.iter().rev().take(RECENT).find(is_like).map(|known| known.tag).unwrap_or_else(|| {
            let (tag, kernel, operation) = (self.in_flight.len() as u64, job.kernel.clone(), operation.cloned());
            self.in_flight.push(Suspect { tag, kernel, requested_size: job.requested_size, operation });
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

#[cold]
fn explain(kernel: &Checked, fault: &Fault, requested_size: [i64; 3], operation: Option<&Operation>) -> Error {
    let error = Error::Fault(kernel.explain_fault(fault, requested_size).0);
    operation.into_iter().fold(error, |error, operation| operation.blame(error))
}

fn print_log(kernel: &Checked, finished: &Finished) {
    let (mut rest, mut text, mut shown, mut longest) = (&finished.log[..], String::new(), 0, 2);
    while let [site @ (1..), _tag, after @ ..] = rest
        && let Some((values, after)) = kernel.print_arity(site - 1).and_then(|arity| after.split_at_checked(arity))
    {
        text += &kernel.format_print(site - 1, values);
        (rest, shown, longest) = (after, shown + 1, longest.max(values.len() + 2));
    }
    write_out(&text);
    // Kernels stop counting soon after the log is full, so the number is a lower bound.
    let lost_words = finished.log_words_asked - (finished.log.len() - rest.len());
    if lost_words > 0 {
        let (name, lost) = (&kernel.name, (lost_words / longest).max(1));
        _ = writeln!(
            io::stderr(),
            "warning: kernel `{name}` printed too much: {shown} prints shown, at least {lost} dropped"
        );
    }
}
