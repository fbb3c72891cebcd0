//! Buffers, which come from the device's pool and go back to it.

use std::ptr::null_mut;
use std::sync::Arc;

use ocl::core::{self as cl, ffi};

use super::OpenCl;
use super::calls::Owned;
use super::discover::Found;
use crate::driver::fork::Process;
use crate::driver::pool::{Pool, block_size};
use crate::driver::{Buffer, DriverError, Result};

/// A CPU device's memory is the whole program's, so its pool is that of a device with no more than this.
const CPU_MEMORY_BYTES: u64 = 2 << 30;

pub type Buffers = Arc<Pool<Owned<cl::Mem>>>;

pub fn pool_of(device: &Found) -> Buffers {
    let bytes = device.description.memory_bytes.unwrap_or_default();
    Arc::new(Pool::new(if device.is_cpu { bytes.min(CPU_MEMORY_BYTES) } else { bytes } as usize))
}

pub struct Block {
    /// `None` only while it is dropped.
    memory: Option<Owned<cl::Mem>>,
    size: usize,
    pool: Buffers,
    process: Process,
}

impl Block {
    pub(super) fn new(driver: &OpenCl, bytes: usize) -> Result<Block> {
        let (context, OpenCl { device, pool, .. }) = (driver.session()?.context.as_ptr(), driver);
        let most = device.max_buffer_bytes as usize;
        if bytes > most {
            return Err(DriverError(format!(
                "out of memory: an array of {bytes} bytes is larger than the {most} that {} allows",
                device.description.name
            )));
        }
        let size = block_size(bytes, 1).map_or(most, |size| size.min(most));
        // An implementation may put off allocating until the first use, where PoCL aborts if it cannot. This has it
        // allocate now, and a CPU's memory is the host's anyway.
        let flags = ffi::CL_MEM_READ_WRITE | if device.is_cpu { ffi::CL_MEM_ALLOC_HOST_PTR } else { 0 };
        // SAFETY: the context is live, no host memory is passed, and the call makes a buffer.
        let create = || unsafe {
            device.create("clCreateBuffer", |code| ffi::clCreateBuffer(context, flags, size, null_mut(), code))
        };
        let retry = |_| {
            driver.empty_pool();
            create()
        };
        let memory = pool.take(size).map_or_else(|| create().or_else(retry), Ok)?;
        Ok(Block { memory: Some(memory), size, pool: pool.clone(), process: driver.process })
    }
}

impl OpenCl {
    /// Gives the pool's idle buffers back to the implementation.
    pub(super) fn empty_pool(&self) {
        self.pool.empty(|buffers| {
            // A released buffer keeps its memory until the commands that use it have ended.
            // SAFETY: the queue is live.
            _ = self.queue().map(|queue| unsafe { ffi::clFinish(queue) });
            drop(buffers);
        });
    }
}

impl Buffer for Block {
    fn address(&self) -> u64 {
        self.memory.as_ref().map_or(0, |memory| memory.as_ptr().expose_provenance() as u64)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // In a forked child, another thread may have held the pool's lock.
        if let Some(memory) = self.memory.take().filter(|_| self.process.is_current())
            && self.pool.put(memory, self.size)
        {
            self.pool.empty(drop);
        }
    }
}

pub fn handle(buffer: &dyn Buffer) -> ffi::cl_mem {
    std::ptr::with_exposed_provenance_mut(buffer.address() as usize)
}
