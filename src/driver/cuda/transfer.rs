//! Copies between the host and a device.

use std::ptr;

use super::api::{self, CUdeviceptr, CUevent, CUevent_flags, check};
use super::context::Current;
use crate::driver::Result;

const BOUNCE_BUFFERS: usize = 4;
const BOUNCE_BYTES: usize = 1 << 20;

/// Page-locked buffers that uploads pass through in turn.
///
/// A direct copy could not be queued: from memory that another library has page-locked, the driver reads the source
/// after the call has returned, and from other memory it may wait for the stream.
#[derive(Default)]
pub struct Uploader {
    buffers: [Option<BounceBuffer>; BOUNCE_BUFFERS],
    next: usize,
}

struct BounceBuffer {
    memory: *mut u8,
    /// Follows the last copy out of `memory`.
    copied: CUevent,
}

// SAFETY: any thread may use an event and page-locked memory.
unsafe impl Send for BounceBuffer {}

impl BounceBuffer {
    fn new(_: &Current) -> Result<BounceBuffer> {
        let (mut memory, mut copied) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the context is current.
        unsafe {
            check(api::cuEventCreate(&mut copied, CUevent_flags::CU_EVENT_DISABLE_TIMING as u32), "make an event")?;
            check(api::cuMemHostAlloc(&mut memory, BOUNCE_BYTES, 0), "allocate page-locked memory")?;
        }
        Ok(BounceBuffer { memory: memory.cast(), copied })
    }
}

impl Uploader {
    /// Queues a copy, and has finished with `from` when it returns.
    ///
    /// # Safety
    /// `to` is the start of as many bytes of the current context's memory, and the context is the same on every call.
    pub unsafe fn upload(&mut self, current: &Current, to: CUdeviceptr, from: &[u8]) -> Result<()> {
        const ACTION: &str = "copy to the device";
        for (chunk, to) in from.chunks(BOUNCE_BYTES).zip((to..).step_by(BOUNCE_BYTES)) {
            self.next = (self.next + 1) % BOUNCE_BUFFERS;
            let buffer = match &mut self.buffers[self.next] {
                Some(buffer) => buffer,
                none => none.insert(BounceBuffer::new(current)?),
            };
            // SAFETY: the chunk fits the buffer, which is written only once its last copy has ended.
            unsafe {
                check(api::cuEventSynchronize(buffer.copied), ACTION)?;
                buffer.memory.copy_from_nonoverlapping(chunk.as_ptr(), chunk.len());
                check(api::cuMemcpyHtoDAsync_v2(to, buffer.memory.cast(), chunk.len(), current.stream()), ACTION)?;
                check(api::cuEventRecord(buffer.copied, current.stream()), ACTION)?;
            }
        }
        Ok(())
    }
}

/// Copies to the host, after the work that is queued.
///
/// # Safety
/// `from` is the start of as many bytes of the current context's memory, and they are valid values of `T`.
pub unsafe fn download<T: Copy>(current: &Current, from: CUdeviceptr, to: &mut [T]) -> Result<()> {
    // SAFETY: `to` stays borrowed until the stream has finished.
    let queued = unsafe { api::cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from, size_of_val(to), current.stream()) };
    check(queued, "copy from the device")?;
    current.synchronize()
}

/// Queues a fill with zeros.
///
/// # Safety
/// `at` is the start of `bytes` of the current context's memory.
pub unsafe fn zero(current: &Current, at: CUdeviceptr, bytes: usize) -> Result<()> {
    // SAFETY: the caller's promise.
    check(unsafe { api::cuMemsetD8Async(at, 0, bytes, current.stream()) }, "fill memory")
}
