//! One launch on the CPU. After a fault, the blocks before it still run, so that the lowest one's is reported.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicPtr};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use super::accumulators::Accumulators;
use super::claims::Claim;
use super::interrupt;
use super::pool::{Pools, STACK_BYTES};
use super::runs::{LONGEST_RUN, Runs};
use super::sanitiser::Watcher;
use crate::abi::{CpuContext, CpuEntry, FaultRecord, Updated};
use crate::driver::{DriverError, Launch, Result};
use crate::tuning;

/// Kernels use up to 512 KB of stack, and the launching thread may not have that.
const STACK_NEEDED: usize = 768 << 10;
const MAX_KEPT_SCRATCH_BYTES: usize = 40 << 20;

pub struct Job<'a> {
    entry: CpuEntry,
    launch: &'a Launch<'a>,
    scratch_bytes: usize,
    block_cost: Option<u64>,
    /// The end of the blocks, or the `begin` of the lowest call that has faulted, or zero once it is interrupted.
    limit: AtomicI64,
    is_interrupted: AtomicBool,
    fault: Mutex<Option<FaultRecord>>,
    watcher: AtomicPtr<Watcher>,
}

/// What the functions of a `CpuContext` are really given.
#[repr(C)]
struct Context<'a> {
    kernel: CpuContext,
    job: &'a Job<'a>,
    begin: i64,
}

impl<'a> Job<'a> {
    /// # Safety
    /// `entry` is safe to call on any blocks of `launch`, with this much scratch memory.
    pub unsafe fn new(entry: CpuEntry, launch: &'a Launch, scratch_bytes: usize, block_cost: Option<u64>) -> Job<'a> {
        let limit = AtomicI64::new(launch.grid.iter().product());
        let (is_interrupted, fault, watcher) = Default::default();
        Job { entry, launch, scratch_bytes, block_cost, limit, is_interrupted, fault, watcher }
    }

    /// Runs only these blocks, in one call on this thread.
    pub fn run_part(self, blocks: Range<i64>) -> Result<Option<FaultRecord>> {
        let mut scratch = self.scratch()?;
        stacker::maybe_grow(STACK_NEEDED, STACK_BYTES, || {
            self.call(blocks.start, blocks.end, &mut scratch, self.launch.words)
        });
        self.outcome()
    }

    /// Runs the blocks in order, on this thread.
    pub fn run_watched(self, watcher: &mut Watcher, pools: &Pools) -> Result<Option<FaultRecord>> {
        self.watcher.store(watcher, Relaxed);
        self.run(1, pools, &[])
    }

    /// Runs to the end, and gives the fault of the lowest block that has one.
    pub fn run(self, threads: usize, pools: &Pools, arrays: &[Updated]) -> Result<Option<FaultRecord>> {
        // Other threads only help: once this one has its memory, every block will be run.
        let (mut scratch, words) = (self.scratch()?, self.launch.words);
        let accumulators = Accumulators { arrays, words };
        let must_stop = || {
            self.heed_host();
            self.is_interrupted.load(Relaxed)
        };
        let _claim = match arrays {
            [] => None,
            _ => Some(Claim::take(arrays, words, must_stop).ok_or_else(interrupt::stopped)?),
        };
        let blocks = self.limit.load(Relaxed);
        let small =
            self.block_cost.is_some_and(|cost| cost.saturating_mul(blocks as u64) < tuning::MIN_THREADED_LAUNCH_COST);
        let work = || {
            // The cost of a launch that must run in order is given as zero, however long it is.
            let is_short = blocks <= LONGEST_RUN || small && self.block_cost != Some(0);
            if blocks == 1 || (small || threads == 1) && is_short {
                return self.call(0, blocks, &mut scratch, words);
            }
            let (threads, done) =
                if small { (1, 0) } else { self.threads_that_pay(threads, accumulators, &mut scratch) };
            let runs = Runs::new(done..blocks, threads, self.block_cost);
            match threads {
                1 => while self.run_next(&runs, &mut 0, &mut scratch, words) {},
                _ => self.share(&runs, threads, pools, accumulators, &mut scratch),
            }
        };
        stacker::maybe_grow(STACK_NEEDED, STACK_BYTES, work);
        self.outcome()
    }

    /// Each helper's copies cost time. So where they are large, this times the first blocks to see how much work is left.
    /// It also gives how many blocks it has run.
    fn threads_that_pay(&self, threads: usize, accumulators: Accumulators, scratch: &mut Scratch) -> (usize, i64) {
        let copying = accumulators.copied_bytes() as f64 / tuning::COPIED_BYTES_PER_SECOND;
        if threads == 1 || copying < tuning::TRIVIAL_COPY_SECONDS {
            return (threads, 0);
        }
        let (start, blocks, mut done) = (Instant::now(), self.limit.load(Relaxed), 0);
        while done < self.limit.load(Relaxed) && start.elapsed().as_secs_f64() < copying / 8.0 {
            let end = (done + (blocks / 256).clamp(1, LONGEST_RUN)).min(blocks);
            self.call(std::mem::replace(&mut done, end), end, scratch, self.launch.words);
        }
        let left = start.elapsed().as_secs_f64() * (blocks - done) as f64 / done.max(1) as f64;
        // This makes the least of `left / threads + copying * threads`.
        (((left / copying).sqrt() as usize).clamp(1, threads), done)
    }

    fn share(&self, runs: &Runs, threads: usize, pools: &Pools, accumulators: Accumulators, scratch: &mut Scratch) {
        let (arrays_in_use, words) = (Mutex::new(()), self.launch.words);
        let help = |mut at: usize| {
            let own_bytes = self.scratch_bytes.next_multiple_of(size_of::<Line>());
            let scratch = (at < threads).then(|| Scratch::take(own_bytes + accumulators.copied_bytes()));
            let Some(mut scratch) = scratch.flatten() else { return };
            if accumulators.copied_bytes() == 0 {
                return while self.run_next(runs, &mut at, &mut scratch, words) {};
            }
            // SAFETY: the scratch memory is this thread's, and the kernel takes only what comes before the copies.
            let copies = unsafe { accumulators.open_copies(scratch.0.as_mut_ptr().cast::<u8>().add(own_bytes)) };
            while self.run_next(runs, &mut at, &mut scratch, &copies) {}
            let _turn = arrays_in_use.lock();
            // SAFETY: whoever touches the arrays holds that lock, and the launch has claimed them.
            unsafe { accumulators.combine_copies(&copies) };
        };
        let (pool, mut at) = (pools.current(), 0);
        // While another launch has the pool, this thread works alone.
        loop {
            let in_use = arrays_in_use.lock();
            let own = || {
                while self.run_next(runs, &mut at, scratch, words) {}
                drop(in_use);
            };
            if pool.try_run(&help, own, &|| self.heed_host()) || !self.run_next(runs, &mut at, scratch, words) {
                return;
            }
        }
    }

    #[inline]
    fn scratch(&self) -> Result<Scratch> {
        Scratch::take(self.scratch_bytes).ok_or_else(|| {
            DriverError(format!(
                "out of memory: a group's local and private arrays take {} bytes\n  = help: use smaller groups",
                self.scratch_bytes
            ))
        })
    }

    #[inline]
    fn outcome(&self) -> Result<Option<FaultRecord>> {
        match self.limit.load(Relaxed) {
            _ if self.is_interrupted.load(Relaxed) => Err(interrupt::stopped()),
            limit if limit == self.launch.grid.iter().product() => Ok(None),
            _ => Ok(*self.fault.lock().unwrap_or_else(PoisonError::into_inner)),
        }
    }

    /// Calls the job off, if this is the thread that the host can stop, and it says to.
    #[inline]
    fn heed_host(&self) {
        if !self.is_interrupted.load(Relaxed) && interrupt::check().is_err() {
            self.is_interrupted.store(true, Relaxed);
            self.limit.store(0, Relaxed);
        }
    }

    /// Claims a run of blocks and runs it. False when there is none left.
    fn run_next(&self, runs: &Runs, at: &mut usize, scratch: &mut Scratch, words: &[u64]) -> bool {
        self.heed_host();
        runs.claim(at, self.limit.load(Relaxed)).map(|run| self.call(run.start, run.end, scratch, words)).is_some()
    }

    fn call(&self, begin: i64, end: i64, scratch: &mut Scratch, words: &[u64]) {
        let scratch = scratch.0.as_mut_ptr().cast();
        let watcher = self.watcher.load(Relaxed).cast();
        // A thread that looks at the alarm learns of a fault elsewhere when that next rings.
        let limit = interrupt::alarm().unwrap_or(&self.limit);
        let kernel = CpuContext { limit, scratch, print, fault: FaultRecord::default(), watcher, must_stop };
        let mut context = Context { kernel, job: self, begin };
        // SAFETY: `new` was promised this. The kernel's context is the first field of ours.
        unsafe { (self.entry)(words.as_ptr(), (&raw mut context).cast(), &self.launch.grid, begin, end) };
        if context.kernel.fault.site != 0 {
            let mut fault = self.fault.lock().unwrap_or_else(PoisonError::into_inner);
            if begin < self.limit.fetch_min(begin, Relaxed) {
                *fault = Some(context.kernel.fault);
            }
        }
    }
}

unsafe extern "C" fn print(context: *mut CpuContext, words: *const u64, count: i64) {
    // SAFETY: the kernel passes back the pointer that `Job::call` gave it, and a record of `count` words.
    unsafe { ((*context.cast::<Context>()).job.launch.print)(std::slice::from_raw_parts(words, count as usize)) }
}

unsafe extern "C" fn must_stop(context: *mut CpuContext) -> bool {
    // SAFETY: the kernel passes back the pointer that `Job::call` gave it.
    let Context { job, begin, .. } = *unsafe { &*context.cast::<Context>() };
    job.heed_host();
    let must_stop = job.limit.load(Relaxed) <= begin;
    if must_stop {
        // The kernel may ask again on its way out.
        interrupt::ring();
    }
    must_stop
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; 64]);

/// Memory for one thread's blocks. The thread keeps it for its next launch.
struct Scratch(Vec<Line>);

thread_local! {
    static KEPT: Cell<Vec<Line>> = const { Cell::new(Vec::new()) };
}

impl Scratch {
    fn take(bytes: usize) -> Option<Scratch> {
        let count = bytes.div_ceil(size_of::<Line>());
        let mut lines = if count == 0 { Vec::new() } else { KEPT.try_with(Cell::take).unwrap_or_default() };
        if lines.len() < count {
            lines = Vec::new();
            lines.try_reserve_exact(count).ok()?;
            lines.resize(count, Line([0; 64]));
        }
        Some(Scratch(lines))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if (1..=MAX_KEPT_SCRATCH_BYTES).contains(&size_of_val(self.0.as_slice())) {
            _ = KEPT.try_with(|kept| kept.set(std::mem::take(&mut self.0)));
        }
    }
}
