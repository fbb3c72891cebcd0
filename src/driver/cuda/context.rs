//! A device's primary context and pykern's stream in it.

use std::marker::PhantomData;
use std::ptr;

use super::api::{self, CUcontext, CUdevice, CUresult, CUstream, CUstream_flags, check};
use crate::driver::Result;
use crate::driver::fork::Process;
use crate::driver::pool::Pool;

/// The primary context is the one that PyTorch and CuPy use, so their addresses are valid in it. It is never released.
pub struct Context {
    pub handle: CUcontext,
    stream: CUstream,
    process: Process,
    pub pool: Pool<api::CUdeviceptr>,
}

// SAFETY: any thread may use a context and its streams, and several may at once.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn new(device: CUdevice, pool: Pool<api::CUdeviceptr>) -> Result<Context> {
        let mut handle = ptr::null_mut();
        // SAFETY: the pointer is to a live handle.
        check(unsafe { api::cuDevicePrimaryCtxRetain(&mut handle, device) }, "open the device")?;
        let mut context = Context { handle, stream: ptr::null_mut(), process: Process::current(), pool };
        let mut stream = ptr::null_mut();
        let current = context.enter()?;
        // SAFETY: the context is current.
        let created = unsafe { api::cuStreamCreate(&mut stream, CUstream_flags::CU_STREAM_NON_BLOCKING as u32) };
        drop(current);
        check(created, "make a stream")?;
        context.stream = stream;
        Ok(context)
    }

    /// Makes this the thread's context for a while. It is pushed and popped, because the context that stays current
    /// decides the device of every other CUDA library on the thread.
    pub fn enter(&self) -> Result<Current<'_>> {
        self.process.check("CUDA")?;
        // SAFETY: the context has been retained.
        check(unsafe { api::cuCtxPushCurrent_v2(self.handle) }, "use the device")?;
        Ok(Current { context: self, on_this_thread: PhantomData })
    }
}

/// Shows that a context is current.
pub struct Current<'a> {
    context: &'a Context,
    on_this_thread: PhantomData<*const ()>,
}

impl Current<'_> {
    pub fn stream(&self) -> CUstream {
        self.context.stream
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is the current context's.
        check(unsafe { api::cuStreamSynchronize(self.stream()) }, "finish the queued work")
    }

    /// Gives the pool's idle blocks back to the driver.
    pub fn empty_pool(&self) {
        self.context.pool.empty(|blocks| {
            // `cuMemFree` does not promise to wait for queued work. After an error the context is lost, memory and all.
            if self.synchronize().is_ok() {
                // SAFETY: each block came from `cuMemAlloc`, and nothing uses it.
                blocks.into_iter().for_each(|address| _ = unsafe { api::cuMemFree_v2(address) });
            }
        });
    }

    /// Makes a call that needs device memory. If there is too little, empties the pool and calls again.
    pub fn needing_memory(&self, mut call: impl FnMut() -> CUresult) -> CUresult {
        match call() {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                self.empty_pool();
                call()
            }
            result => result,
        }
    }
}

impl Drop for Current<'_> {
    fn drop(&mut self) {
        let mut popped = ptr::null_mut();
        // SAFETY: `enter` pushed a context on this thread.
        unsafe { api::cuCtxPopCurrent_v2(&mut popped) };
    }
}
