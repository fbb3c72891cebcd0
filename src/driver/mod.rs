//! The devices that build and run generated code. Drivers hold the foreign calls, and never see IR.
//!
//! A driver has one queue. Its calls take effect in the order in which they were made, whichever thread made them.

pub mod cache;
pub mod cpu;
pub mod cuda;
pub mod exit;
pub mod extras;
pub mod fork;
mod opencl;
pub mod packages;
mod pool;
pub mod signals;
mod slices;
#[cfg(test)]
mod tests;

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::extras::{Batch, Node, SideQueue};
use crate::abi::{Artifact, FaultRecord, Slot};
use crate::dtype::DType;
use crate::fault::Fault;
use crate::limits::MAX_AXES;
use crate::options::Backend;
use crate::target::Target;

#[cfg(not(all(unix, target_pointer_width = "64", target_endian = "little")))]
compile_error!("pykern needs a 64-bit, little-endian Unix");

/// What went wrong and what to do about it, with no `error: ` before it and no final newline.
#[derive(Clone, Debug)]
pub struct DriverError(pub String);

impl DriverError {
    /// Puts a failure to build down to the source's externs, if it has any, and no longer to pykern.
    pub fn in_building(self, artifact: &Artifact) -> DriverError {
        if !artifact.source.contains(crate::abi::INJECTED) {
            return self;
        }
        let problem = self.0.rsplit_once("\n  = ").map_or(&*self.0, |(problem, _)| problem);
        DriverError(format!("{problem}\n  = help: check the code that the kernel's externs give for this back end"))
    }
}

pub type Result<T> = std::result::Result<T, DriverError>;

/// The devices of a back end, or why there are none. The runtime asks once in a process, and keeps the answer.
///
/// This only describes the devices: a driver makes its context when it first needs one.
pub fn discover(backend: Backend) -> Result<Vec<Arc<dyn Driver>>> {
    match backend {
        Backend::C => cpu::devices(),
        Backend::OpenCl => signals::blocked(opencl::devices),
        Backend::Cuda => signals::blocked(cuda::discover),
    }
}

/// Reads one of the variables with which tests choose a code path.
fn knob<T: Copy>(name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
    let Some(value) = std::env::var_os(name).filter(|value| !value.is_empty()) else { return Ok(None) };
    match choices.iter().find(|(word, _)| value == *word) {
        Some(&(_, choice)) => Ok(Some(choice)),
        None => {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            Err(DriverError(format!("{name} is {value:?}, but can only be {}", words.join(" or "))))
        }
    }
}

/// One device.
pub trait Driver: Any + Send + Sync {
    fn describe(&self) -> &Description;

    /// Compiles and loads a kernel, through the disk cache.
    fn build(&self, artifact: &Artifact) -> Result<Box<dyn Program>>;

    /// Memory of unspecified contents, aligned to at least 16 bytes. `bytes` is never zero.
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Buffer>>;

    /// The same, of zeros.
    fn allocate_zeroed(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        let buffer = self.allocate(bytes)?;
        // SAFETY: the buffer is new, and has this size.
        unsafe { self.zero(&*buffer, bytes) }.map(|()| buffer)
    }

    /// How other libraries' memory and streams are used, where they can be.
    fn sharing(&self) -> Option<&dyn Sharing> {
        None
    }

    /// Queues a copy from the host. `from` may be reused as soon as this returns.
    ///
    /// # Safety
    /// Here and in `read`, `copy` and `zero`: the buffers are this driver's, and the ranges are not empty and lie within
    /// them. With [`Description::shares_host_memory`], nothing else is writing a range, or reading one that is written.
    unsafe fn write(&self, to: &dyn Buffer, offset: usize, from: &[u8]) -> Result<()>;

    /// Copies to the host, once the work queued before has ended. Faults and prints are left for `wait`.
    ///
    /// # Safety
    /// See [`Driver::write`].
    unsafe fn read(&self, from: &dyn Buffer, offset: usize, to: &mut [u8]) -> Result<()>;

    /// Queues a copy of the first `bytes` of one buffer to another.
    ///
    /// # Safety
    /// See [`Driver::write`].
    unsafe fn copy(&self, from: &dyn Buffer, to: &dyn Buffer, bytes: usize) -> Result<()>;

    /// Whether `copy_from_peer` can take memory from `other`, which is another device.
    fn is_peer(&self, _other: &dyn Driver) -> bool {
        false
    }

    /// Queues a copy between two addresses, which is in order with the work of both devices.
    ///
    /// # Safety
    /// `from` starts `bytes` of the peer's memory, and `to` of this driver's.
    unsafe fn copy_from_peer(&self, _peer: &dyn Driver, _from: u64, _to: u64, _bytes: usize) -> Result<()> {
        unreachable!("this driver has no peer")
    }

    /// Queues a fill of the first `bytes` with zeros.
    ///
    /// # Safety
    /// See [`Driver::write`].
    unsafe fn zero(&self, buffer: &dyn Buffer, bytes: usize) -> Result<()>;

    /// Starts a launch. A driver that shares the host's memory runs it to its end and returns its fault; any other
    /// queues it and returns `None`, though it may wait for most of a vast one.
    ///
    /// # Safety
    /// `program` is this driver's, and `launch` is one that its artifact was generated for: within the device's and the
    /// program's limits, with words that describe live memory.
    unsafe fn submit(&self, program: &dyn Program, launch: &Launch) -> Result<Option<Fault>>;

    /// Waits for all queued work, and takes what it left: the fault record and the log are empty afterwards.
    /// The runtime never calls this while another thread is in `submit` or `wait`, except on the host.
    fn wait(&self) -> Result<Finished>;

    /// As `submit`, but waits for the launch and gives the time that it took on the device.
    ///
    /// # Safety
    /// See [`Driver::submit`].
    unsafe fn submit_timed(&self, program: &dyn Program, launch: &Launch) -> Result<(Option<Fault>, Duration)> {
        let start = Instant::now();
        // SAFETY: the caller's promise.
        unsafe { self.submit(program, launch) }.map(|fault| (fault, start.elapsed()))
    }

    /// Joins launches that do not print, if the device can take them as one.
    fn batch(&self, _nodes: &[Node]) -> Result<Option<Box<dyn Batch>>> {
        Ok(None)
    }

    /// Whether a queued launch is known to have faulted. It never waits, and is never called during `wait`.
    fn has_faulted(&self) -> bool {
        false
    }

    /// `None` for a driver that shares the host's memory, whose copies any thread can make.
    fn side_queue(&self) -> Result<Option<&dyn SideQueue>> {
        Ok(None)
    }
}

/// A device whose addresses other libraries know too.
pub trait Sharing {
    /// The handle of the driver's queue.
    fn stream(&self) -> Result<u64>;

    /// The number of the device, among this back end's, whose memory holds `address`.
    fn device_of(&self, address: u64) -> Result<Option<usize>>;

    /// Makes the work that is queued next follow what `others` now hold.
    ///
    /// # Safety
    /// A stream is live.
    unsafe fn follow(&self, others: Others) -> Result<()>;

    /// Makes the work that `others` are given next follow what is queued. That holds even if this fails.
    ///
    /// # Safety
    /// A stream is live.
    unsafe fn precede(&self, others: Others) -> Result<()>;

    /// Makes the device's context this thread's until the result is dropped.
    fn make_current(&self) -> Result<Box<dyn Any>>;
}

/// Where other libraries queue their work on some memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Others {
    /// One stream, by its handle.
    Stream(u64),
    /// Any stream of the device. Before CUDA 12.5, the host has to wait to order those.
    All,
}

/// A device's name and limits.
#[derive(Clone, Debug)]
pub struct Description {
    pub name: String,
    pub is_gpu: bool,
    pub target: Target,
    pub has_f64: bool,
    /// Kernels use the host's addresses, and each call has ended when it returns.
    pub shares_host_memory: bool,
    /// Launches end before they return, and the user has not turned off trying other forms on them.
    pub may_autotune: bool,
    pub compute_units: u32,
    /// The most work-items in a block.
    pub max_block_items: u32,
    /// The most work-items in a block along each hardware axis.
    pub max_block: [u32; MAX_AXES],
    /// The most local memory that a block can have, fixed and dynamic together.
    pub max_local_bytes: usize,
    /// The most bytes of private arrays in a whole block, where they share a thread's stack.
    pub max_block_private_bytes: Option<usize>,
    /// The device's memory, where that is known.
    pub memory_bytes: Option<u64>,
}

/// A built kernel. It may be dropped while its launches are queued.
///
/// A driver gets its own type back with `(program as &dyn Any).downcast_ref()`.
pub trait Program: Any + Send + Sync {
    /// The most work-items in a block of this kernel. Where that is fewer than `Abi::block` asks for, `build` still
    /// succeeds, and the runtime tries smaller groups.
    fn max_block_items(&self) -> u32;

    /// The work-items in a block that keep the most of them running at once, if the driver can tell.
    fn best_block_items(&self) -> Option<u32> {
        None
    }
}

/// Memory on a device. It may be dropped while work that uses it is queued.
pub trait Buffer: Any + Send + Sync {
    /// The address of its first byte as kernels see it; in OpenCL, the `cl_mem`.
    fn address(&self) -> u64;

    /// Says that its contents are no longer wanted, so that the system can have its pages back at once.
    ///
    /// # Safety
    /// Nothing is reading or writing it.
    unsafe fn discard(&self) {}
}

/// One launch of a program.
pub struct Launch<'a> {
    /// One word for each of `Abi::slots`, with the value in its low [`Slot::bytes`] bytes.
    ///
    /// - `Buffer`: any device address, so views and foreign memory need nothing more; in OpenCL, a `cl_mem`.
    ///   It is zero for an empty array.
    /// - `Local`: the offset that the kernel expects; in OpenCL, the argument's size in bytes, which is never zero.
    /// - `Fault`, `Halt`, `Log`, `Tag` and `FirstBlock` are zero: the driver fills them in.
    pub words: &'a [u64],
    /// The blocks along each hardware axis, at least 1. A driver splits a grid that is too large for its hardware.
    pub grid: [i64; MAX_AXES],
    /// The work-items in a block along each hardware axis.
    pub block: [u32; MAX_AXES],
    /// The bytes of all `Local` arguments, padding included.
    pub dynamic_local_bytes: usize,
    /// The value of `Slot::Tag`.
    pub tag: u64,
    /// On the host, receives `[site, values...]` for each `print`, from any thread. Other drivers use the log.
    pub print: &'a (dyn Fn(&[u64]) + Sync),
}

impl Launch<'_> {
    /// See [`Slot::Tag`].
    fn serial(&self) -> u32 {
        (self.tag >> 32) as u32
    }
}

/// What the launches since the last `wait` left behind.
#[derive(Debug, Default)]
pub struct Finished {
    pub fault: Option<FaultRecord>,
    /// The words of `Slot::Log` after word 0: the first `min(log_words_asked, LOG_WORDS - 1)` of them.
    pub log: Vec<u64>,
    /// The low half of the log's word 0.
    pub log_words_asked: usize,
}

impl Slot {
    /// The size of the generated kernel's parameter. Addresses count as 8 bytes.
    pub fn bytes(self) -> usize {
        match self {
            Slot::Scalar { dtype: DType::F16, .. } => 4,
            Slot::Scalar { dtype, .. } => dtype.part().size(),
            _ => 8,
        }
    }
}
