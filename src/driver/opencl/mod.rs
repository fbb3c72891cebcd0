//! Runs generated OpenCL C through one in-order queue for each device.

mod calls;
mod commands;
pub mod discover;
mod exit;
mod memory;
pub mod program;
mod side;

use std::any::Any;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use ocl::core::{self as cl, ffi};

use self::calls::Owned;
use self::commands::Commands;
use self::discover::Found;
use self::exit::Backlog;
use self::memory::{Block, Buffers, handle};
use self::program::ClProgram;
use super::extras::SideQueue;
use super::fork::Process;
use super::slices::{Slice, Slices};
use super::{Buffer, Description, Driver, DriverError, Finished, Launch, Program, Result, signals};
use crate::abi::{Artifact, FaultRecord, LOG_WORDS, Slot};
use crate::fault::Fault;
use crate::limits::MAX_AXES;

const LAUNCH: &str = "clEnqueueNDRangeKernel";

pub fn devices() -> Result<Vec<Arc<dyn Driver>>> {
    let process = Process::current();
    let open = |device| {
        let (fault, log) = (Mailbox::new(size_of::<FaultRecord>()), Mailbox::new(LOG_WORDS * 8));
        let (session, side, pool, commands) =
            (OnceLock::new(), OnceLock::new(), memory::pool_of(&device), Mutex::default());
        Arc::new(OpenCl { device, process, session, side, pool, commands, fault, log }) as Arc<dyn Driver>
    };
    Ok(discover::find()?.into_iter().map(open).collect())
}

struct OpenCl {
    device: Found,
    process: Process,
    session: OnceLock<Session>,
    side: OnceLock<Owned<cl::CommandQueue>>,
    pool: Buffers,
    commands: Mutex<Commands>,
    fault: Mailbox,
    log: Mailbox,
}

struct Session {
    queue: Owned<cl::CommandQueue>,
    context: Owned<cl::Context>,
    /// Of a device of PoCL's.
    backlog: Option<&'static Backlog>,
}

/// A buffer through which kernels report, made when the first one needs it.
struct Mailbox {
    bytes: usize,
    buffer: OnceLock<Box<dyn Buffer>>,
    /// Whether a kernel has been given it since it was last read.
    lent: AtomicBool,
}

impl Mailbox {
    fn new(bytes: usize) -> Mailbox {
        Mailbox { bytes, buffer: OnceLock::new(), lent: AtomicBool::new(false) }
    }

    fn lend(&self, driver: &OpenCl) -> Result<u64> {
        if self.buffer.get().is_none() {
            let buffer = driver.allocate(self.bytes)?;
            // SAFETY: the buffer has this size.
            unsafe { driver.zero(&*buffer, self.bytes) }?;
            _ = self.buffer.set(buffer);
        }
        self.lent.store(true, Relaxed);
        Ok(self.buffer.get().map_or(0, |buffer| buffer.address()))
    }

    fn if_lent(&self) -> Option<&dyn Buffer> {
        self.buffer.get().filter(|_| self.lent.load(Relaxed)).map(Box::as_ref)
    }
}

impl OpenCl {
    fn session(&self) -> Result<&Session> {
        self.process.check("OpenCL")?;
        if let Some(session) = self.session.get() {
            return Ok(session);
        }
        // A failure is not kept: the device may be free, or have memory, at the next try.
        let Found { platform, id, .. } = &self.device;
        let (properties, id) = ([ffi::CL_CONTEXT_PLATFORM as isize, platform.as_ptr() as isize, 0], id.as_raw());
        // SAFETY: the properties end in zero, the device is the platform's, and each call makes what it is named for.
        let session = signals::blocked(|| unsafe {
            let context: Owned<cl::Context> = self.device.create("clCreateContext", |code| {
                ffi::clCreateContext(properties.as_ptr(), 1, &id, Some(calls::keep_remark), null_mut(), code)
            })?;
            let make_queue = |code: &mut i32| ffi::clCreateCommandQueue(context.as_ptr(), id, 0, code);
            let queue: Owned<cl::CommandQueue> = self.device.create("clCreateCommandQueue", make_queue)?;
            Ok(Session { backlog: self.device.is_pocl.then(|| Backlog::of(&queue)), queue, context })
        })?;
        Ok(self.session.get_or_init(|| session))
    }

    fn queue(&self) -> Result<ffi::cl_command_queue> {
        Ok(self.session()?.queue.as_ptr())
    }

    fn check(&self, call: &str, code: i32) -> Result<()> {
        self.device.check(call, code)
    }

    /// Refuses what an implementation need not notice: PoCL aborts on too much local memory.
    fn check_limits(&self, program: &ClProgram, launch: &Launch) -> Result<()> {
        let Description { name, max_local_bytes, .. } = &self.device.description;
        let local_bytes = program.local_bytes.saturating_add(launch.dynamic_local_bytes);
        if local_bytes > *max_local_bytes {
            return Err(DriverError(format!(
                "a group needs {local_bytes} bytes of local memory, but {name} has {max_local_bytes}"
            )));
        }
        // Implementations count groups in 32 bits.
        let too_many_groups = launch.grid.iter().product::<i64>() > u32::MAX.into();
        let items = launch.grid.iter().zip(launch.block).map(|(&blocks, items)| blocks as u64 * u64::from(items));
        if too_many_groups || items.product::<u64>() > self.device.max_size {
            return Err(DriverError(format!("the launch is too large for {name}\n  = help: split it into several")));
        }
        Ok(())
    }

    fn lend_mailboxes(&self, program: &dyn Program) -> Result<()> {
        let program: &ClProgram = (program as &dyn Any).downcast_ref().expect("the program is this driver's");
        let mut used = [(Slot::Fault, &self.fault), (Slot::Log, &self.log)]
            .into_iter()
            .filter(|(slot, _)| program.slots.contains(slot));
        used.try_for_each(|(_, mailbox)| mailbox.lend(self).map(drop))
    }

    fn slices(&self, program: &dyn Program, launch: &Launch) -> Slices {
        let program: &ClProgram = (program as &dyn Any).downcast_ref().expect("the program is this driver's");
        // As many work-items as end in a moment, if they do next to nothing.
        Slices::new(launch, &program.slots, [i64::MAX; MAX_AXES], if self.device.is_cpu { 1 << 24 } else { 1 << 30 })
    }

    /// Waits for the queue, and tells whether this launch has faulted.
    fn has_halted(&self, launch: &Launch) -> Result<bool> {
        let (Some(record), mut first) = (self.fault.if_lent(), [0]) else { return Ok(false) };
        // SAFETY: the buffer holds a record, whose first word ends in `halted`.
        unsafe { self.read_words(record, 0, &mut first) }?;
        Ok((first[0] >> 32) as u32 == launch.serial())
    }

    /// Gives the launch's event.
    ///
    /// # Safety
    /// See [`Driver::submit`]. `queue` is this device's.
    unsafe fn enqueue(
        &self,
        queue: ffi::cl_command_queue,
        program: &dyn Program,
        launch: &Launch,
        slice: Slice,
    ) -> Result<Owned<cl::Event>> {
        let program: &ClProgram = (program as &dyn Any).downcast_ref().expect("the program is this driver's");
        self.check_limits(program, launch)?;
        let kernel = program.kernel.lock().unwrap_or_else(PoisonError::into_inner);
        for (index, (&slot, &word)) in (0..).zip(program.slots.iter().zip(launch.words)) {
            let word = match slot {
                Slot::Fault => self.fault.lend(self)?,
                Slot::Log => self.log.lend(self)?,
                Slot::Tag => launch.tag,
                Slot::FirstBlock { hardware_axis } => slice.first[hardware_axis] as u64,
                _ => word,
            };
            let (bytes, value) = match slot {
                Slot::Local { .. } => (word as usize, null()),
                _ => (slot.bytes(), (&raw const word).cast()),
            };
            // SAFETY: the value has the size of the kernel's parameter, and is copied. A null `cl_mem` is allowed.
            self.check("clSetKernelArg", unsafe { ffi::clSetKernelArg(kernel.as_ptr(), index, bytes, value) })?;
        }
        let local = launch.block.map(|items| items as usize);
        let global: [_; MAX_AXES] = std::array::from_fn(|axis| slice.grid[axis] as usize * local[axis]);
        let (global, local) = (global.as_ptr(), local.as_ptr());
        // SAFETY: every argument is set, and the caller promises that they suit the kernel.
        let enqueue = || unsafe {
            self.start(LAUNCH, |event| {
                ffi::clEnqueueNDRangeKernel(
                    queue,
                    kernel.as_ptr(),
                    MAX_AXES as u32,
                    null(),
                    global,
                    local,
                    0,
                    null(),
                    event,
                )
            })
        };
        let start = || {
            let event = enqueue().map_err(|error| program::explain_arguments(&self.device, &program.slots, error))?;
            self.session()?.backlog.inspect(|backlog| backlog.note_launch());
            // SAFETY: the queue is live. Without this, the device need not start until something waits.
            self.check("clFlush", unsafe { ffi::clFlush(queue) }).map(|()| event)
        };
        // An implementation may put off starting its threads until a kernel needs them.
        if program.has_run.swap(true, Relaxed) { start() } else { signals::blocked(start) }
    }

    /// # Safety
    /// See [`Driver::write`]. `queue` is this device's.
    unsafe fn write_on(&self, queue: ffi::cl_command_queue, to: &dyn Buffer, offset: usize, from: &[u8]) -> Result<()> {
        let (bytes, from) = (from.len(), from.as_ptr().cast());
        // SAFETY: the caller keeps the range within the buffer, and the call blocks until `from` may be reused.
        unsafe {
            self.command("clEnqueueWriteBuffer", |event| {
                ffi::clEnqueueWriteBuffer(queue, handle(to), ffi::CL_TRUE, offset, bytes, from, 0, null(), event)
            })
        }
    }

    /// # Safety
    /// As for [`OpenCl::write_on`].
    unsafe fn read_on(
        &self,
        queue: ffi::cl_command_queue,
        from: &dyn Buffer,
        offset: usize,
        to: &mut [u8],
    ) -> Result<()> {
        let (bytes, to) = (to.len(), to.as_mut_ptr().cast());
        // SAFETY: the caller keeps the range within the buffer, and the call blocks until `to` is filled.
        unsafe {
            self.command("clEnqueueReadBuffer", |event| {
                ffi::clEnqueueReadBuffer(queue, handle(from), ffi::CL_TRUE, offset, bytes, to, 0, null(), event)
            })
        }?;
        self.check_commands()
    }

    /// # Safety
    /// `buffer` is this driver's, and holds `offset + words.len()` words.
    unsafe fn read_words(&self, buffer: &dyn Buffer, offset: usize, words: &mut [u64]) -> Result<()> {
        if words.is_empty() {
            return Ok(());
        }
        // SAFETY: any bytes are valid words, and the caller keeps the range within the buffer.
        unsafe { self.read(buffer, offset * 8, words.align_to_mut().1) }
    }
}

impl Driver for OpenCl {
    fn describe(&self) -> &Description {
        &self.device.description
    }

    fn build(&self, artifact: &Artifact) -> Result<Box<dyn Program>> {
        Ok(Box::new(program::build(&self.device, &self.session()?.context, artifact)?))
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(Block::new(self, bytes)?))
    }

    unsafe fn write(&self, to: &dyn Buffer, offset: usize, from: &[u8]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.write_on(self.queue()?, to, offset, from) }
    }

    unsafe fn read(&self, from: &dyn Buffer, offset: usize, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.read_on(self.queue()?, from, offset, to) }
    }

    unsafe fn copy(&self, from: &dyn Buffer, to: &dyn Buffer, bytes: usize) -> Result<()> {
        let queue = self.queue()?;
        // SAFETY: the caller keeps the range within both buffers.
        unsafe {
            self.command("clEnqueueCopyBuffer", |event| {
                ffi::clEnqueueCopyBuffer(queue, handle(from), handle(to), 0, 0, bytes, 0, null(), event)
            })
        }
    }

    unsafe fn zero(&self, buffer: &dyn Buffer, bytes: usize) -> Result<()> {
        // The size must be a multiple of the pattern's, and a longer pattern fills faster.
        let (queue, zeros, length) = (self.queue()?, [0_u128], 1 << bytes.trailing_zeros().min(4));
        let pattern = zeros.as_ptr().cast();
        // SAFETY: the caller keeps the range within the buffer, and the pattern is copied before the call returns.
        unsafe {
            self.command("clEnqueueFillBuffer", |event| {
                ffi::clEnqueueFillBuffer(queue, handle(buffer), pattern, length, 0, bytes, 0, null(), event)
            })
        }
    }

    unsafe fn submit(&self, program: &dyn Program, launch: &Launch) -> Result<Option<Fault>> {
        for (at, slice) in self.slices(program, launch).enumerate() {
            if at > 0 && self.has_halted(launch)? {
                break;
            }
            // SAFETY: the caller's promise.
            self.watch(LAUNCH, unsafe { self.enqueue(self.queue()?, program, launch, slice) }?);
        }
        Ok(None)
    }

    unsafe fn submit_timed(&self, program: &dyn Program, launch: &Launch) -> Result<(Option<Fault>, Duration)> {
        // SAFETY: the caller's promise.
        unsafe { self.time(program, launch) }.map(|time| (None, time))
    }

    fn side_queue(&self) -> Result<Option<&dyn SideQueue>> {
        Ok(Some(self))
    }

    fn wait(&self) -> Result<Finished> {
        let queue = self.queue()?;
        let mut finished = Finished::default();
        if let Some(buffer) = self.fault.if_lent() {
            let mut words = [0; size_of::<FaultRecord>() / 8];
            // SAFETY: the buffer holds one record, which is all integers with no padding.
            unsafe {
                self.read_words(buffer, 0, &mut words)?;
                finished.fault = Some(std::mem::transmute::<[u64; 7], FaultRecord>(words)).filter(|it| it.site != 0);
                if finished.fault.is_some() {
                    self.zero(buffer, self.fault.bytes)?;
                }
            }
        }
        if let Some(buffer) = self.log.if_lent() {
            let mut asked = [0];
            // SAFETY: the buffer holds `LOG_WORDS` words.
            unsafe {
                self.read_words(buffer, 0, &mut asked)?;
                finished.log_words_asked = asked[0] as u32 as usize;
                finished.log = vec![0; finished.log_words_asked.min(LOG_WORDS - 1)];
                self.read_words(buffer, 1, &mut finished.log)?;
                self.zero(buffer, 8)?;
            }
        }
        // SAFETY: the queue is live.
        self.check("clFinish", unsafe { ffi::clFinish(queue) })?;
        self.session()?.backlog.inspect(|backlog| backlog.note_finished());
        self.check_commands()?;
        // Only now: what a failed read left behind must not wait for some later launch to be blamed.
        [&self.fault, &self.log].iter().for_each(|mailbox| mailbox.lent.store(false, Relaxed));
        Ok(finished)
    }
}
