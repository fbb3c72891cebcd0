//! A device's second queue. It takes the copies that overlap with kernels, and the launches that are timed, so that the
//! first queue never pays for profiling.

use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use ocl::core::{self as cl, ffi};

use super::commands::status_of;
use super::{LAUNCH, OpenCl, Owned};
use crate::driver::extras::{Mark, SideQueue};
use crate::driver::slices::Slice;
use crate::driver::{Buffer, Driver, DriverError, Launch, Program, Result, signals};
use crate::limits::MAX_AXES;

impl OpenCl {
    fn side(&self) -> Result<ffi::cl_command_queue> {
        let (context, id) = (self.session()?.context.as_ptr(), self.device.id.as_raw());
        if let Some(queue) = self.side.get() {
            return Ok(queue.as_ptr());
        }
        // SAFETY: the device is the context's, and the call makes a queue.
        let queue = signals::blocked(|| unsafe {
            let make = |code: &mut i32| ffi::clCreateCommandQueue(context, id, ffi::CL_QUEUE_PROFILING_ENABLE, code);
            self.device.create("clCreateCommandQueue", make)
        })?;
        Ok(self.side.get_or_init(|| queue).as_ptr())
    }

    /// # Safety
    /// See [`crate::driver::Driver::submit`].
    pub(super) unsafe fn time(&self, program: &dyn Program, launch: &Launch) -> Result<Duration> {
        // The mailboxes are cleared on the first queue when they are made.
        self.lend_mailboxes(program)?;
        // SAFETY: the queue is live.
        self.check("clFinish", unsafe { ffi::clFinish(self.queue()?) })?;
        if self.slices(program, launch).stop_at_fault {
            let start = Instant::now();
            // SAFETY: the caller's promise, and the queue is live.
            unsafe { self.submit(program, launch).and_then(|_| self.check("clFinish", ffi::clFinish(self.queue()?))) }?;
            return Ok(start.elapsed());
        }
        let whole = Slice { first: [0; MAX_AXES], grid: launch.grid };
        // SAFETY: the caller's promise. Nothing that came before is still running.
        let event = unsafe { self.enqueue(self.side()?, program, launch, whole) }?;
        let waited = event.wait();
        self.check(LAUNCH, status_of(&event).min(ffi::CL_SUCCESS)).and(waited)?;
        let read = |which| {
            let mut nanoseconds = 0_u64;
            // SAFETY: the event has ended, and its times have this type.
            let code = unsafe {
                ffi::clGetEventProfilingInfo(*event.as_ptr_ref(), which, 8, (&raw mut nanoseconds).cast(), null_mut())
            };
            self.check("clGetEventProfilingInfo", code).map(|()| nanoseconds)
        };
        let (start, end) = (read(ffi::CL_PROFILING_COMMAND_START)?, read(ffi::CL_PROFILING_COMMAND_END)?);
        Ok(Duration::from_nanos(end.saturating_sub(start)))
    }
}

impl SideQueue for OpenCl {
    fn mark(&self) -> Result<Box<dyn Mark>> {
        let (queue, mut event) = (self.queue()?, null_mut());
        // SAFETY: the queue is live, and the event is new. Only work that has been flushed is sure to start.
        unsafe {
            self.check("clEnqueueMarkerWithWaitList", ffi::clEnqueueMarkerWithWaitList(queue, 0, null(), &mut event))?;
            let mark = Owned::new(cl::Event::from_raw_create_ptr(event));
            self.check("clFlush", ffi::clFlush(queue))?;
            Ok(Box::new(mark))
        }
    }

    unsafe fn upload(&self, to: &dyn Buffer, offset: usize, from: &[u8]) -> Result<()> {
        let queue = self.side()?;
        // SAFETY: the caller's promise. The bytes may not have reached the buffer until the queue has finished.
        unsafe { self.write_on(queue, to, offset, from).and_then(|()| self.check("clFinish", ffi::clFinish(queue))) }
    }

    unsafe fn download(&self, from: &dyn Buffer, offset: usize, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.read_on(self.side()?, from, offset, to) }
    }
}

impl Mark for Owned<cl::Event> {
    fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        match unsafe { ffi::clWaitForEvents(1, self.as_ptr_ref()) } {
            ffi::CL_SUCCESS => Ok(()),
            code => Err(DriverError(format!("clWaitForEvents failed with error {code}"))),
        }
    }
}
