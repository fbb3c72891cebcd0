//! Orders our stream against other libraries' by events, so that the host does not wait.

use std::ptr;
use std::sync::LazyLock;

use super::api::{self, CUcontext, CUevent, CUevent_flags, CUresult, CUstream, CUstreamCaptureStatus, check};
use super::context::{Context, Current};
use super::side::Event;
use crate::driver::{Others, Result};

const ACTION: &str = "order this work with another library's";

type OnContext = unsafe extern "C" fn(CUcontext, CUevent) -> CUresult;

// Drivers have these from CUDA 12.5 on.
// SAFETY: a context exists, so the driver has started, and the function has this signature.
static RECORD_CONTEXT: LazyLock<Option<OnContext>> = LazyLock::new(|| unsafe { api::optional("cuCtxRecordEvent") });
// SAFETY: as above.
static MAKE_CONTEXT_WAIT: LazyLock<Option<OnContext>> = LazyLock::new(|| unsafe { api::optional("cuCtxWaitEvent") });

/// Makes the work that we queue next follow what `others` now hold.
///
/// # Safety
/// Here and in `precede`: a stream is live.
pub unsafe fn follow(context: &'static Context, others: Others) -> Result<()> {
    let current = context.enter()?;
    let ours = Stream { context: context.handle, handle: current.stream() };
    // SAFETY: the caller's promise, and the event is the current context's.
    unsafe {
        if let Others::Stream(handle) = others {
            return ours.follow(Stream::of_another(&current, handle)?);
        }
        let event = Event::new(context, CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        match RECORD_CONTEXT.map(|record| record(context.handle, event.handle)) {
            None | Some(CUresult::CUDA_ERROR_NOT_SUPPORTED) => check(api::cuCtxSynchronize(), ACTION),
            Some(recorded) => check(recorded, ACTION).and_then(|()| ours.wait_for(event.handle)),
        }
    }
}

/// Makes the work that `others` are given next follow what we have queued.
pub unsafe fn precede(context: &'static Context, others: Others) -> Result<()> {
    let current = context.enter()?;
    let ours = Stream { context: context.handle, handle: current.stream() };
    // SAFETY: the caller's promise, and the event is the current context's.
    let by_event = || unsafe {
        if let Others::Stream(handle) = others {
            return Stream::of_another(&current, handle)?.follow(ours);
        }
        let event = Event::new(context, CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        event.record()?;
        match MAKE_CONTEXT_WAIT.map(|wait| wait(context.handle, event.handle)) {
            None | Some(CUresult::CUDA_ERROR_NOT_SUPPORTED) => current.synchronize(),
            Some(queued) => check(queued, ACTION),
        }
    };
    // The others may reuse the memory whatever we return, so the order must hold even after an error.
    by_event().inspect_err(|_| _ = current.synchronize())
}

/// A live stream and its context, which may be another device's.
#[derive(Clone, Copy)]
struct Stream {
    context: CUcontext,
    handle: CUstream,
}

impl Stream {
    /// The default streams are those of the current context. One that is being captured is refused, since an event of
    /// its would draw our stream into the capture, with every other thread's work.
    ///
    /// # Safety
    /// The stream is live.
    unsafe fn of_another(_: &Current, handle: u64) -> Result<Stream> {
        let handle = ptr::with_exposed_provenance_mut(handle as usize);
        let (mut context, mut status) = (ptr::null_mut(), CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE);
        // SAFETY: the caller's promise, and the pointers are to live values.
        unsafe {
            check(api::cuStreamIsCapturing(handle, &mut status), ACTION)?;
            if status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE {
                return Err(api::error("the stream is being captured into a CUDA graph", api::CAPTURE_ADVICE));
            }
            check(api::cuStreamGetCtx(handle, &mut context), ACTION)?;
        }
        Ok(Stream { context, handle })
    }

    fn follow(self, earlier: Stream) -> Result<()> {
        // SAFETY: the event is made in the stream's context. The driver keeps one that is queued until it is reached.
        earlier.in_context(|| unsafe {
            let mut event = ptr::null_mut();
            check(api::cuEventCreate(&mut event, CUevent_flags::CU_EVENT_DISABLE_TIMING as u32), ACTION)?;
            let queued = check(api::cuEventRecord(event, earlier.handle), ACTION).and_then(|()| self.wait_for(event));
            api::cuEventDestroy_v2(event);
            queued
        })
    }

    /// # Safety
    /// The event is live.
    unsafe fn wait_for(self, event: CUevent) -> Result<()> {
        // SAFETY: a stream may wait for any context's event.
        self.in_context(|| check(unsafe { api::cuStreamWaitEvent(self.handle, event, 0) }, ACTION))
    }

    fn in_context(self, calls: impl FnOnce() -> Result<()>) -> Result<()> {
        // SAFETY: a context outlives its streams.
        check(unsafe { api::cuCtxPushCurrent_v2(self.context) }, ACTION)?;
        let (outcome, mut popped) = (calls(), ptr::null_mut());
        // SAFETY: it was pushed above.
        unsafe { api::cuCtxPopCurrent_v2(&mut popped) };
        outcome
    }
}
