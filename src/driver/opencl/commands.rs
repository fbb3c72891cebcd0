//! Queues commands, and learns how they ended.
//!
//! A command that fails while it executes says so only in its event. `clFinish` succeeds, and so does a later read.

use std::collections::VecDeque;
use std::ptr::null_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ocl::core::{self as cl, ffi};

use super::OpenCl;
use super::calls::{Object, Owned};
use crate::driver::Result;

/// With this many events kept, those of the commands that have ended are let go.
const KEPT_EVENTS: usize = 256;

/// The commands whose end has not been seen, the oldest first, each with the call that queued it.
#[derive(Default)]
pub struct Commands {
    pending: VecDeque<(&'static str, Owned<cl::Event>)>,
    /// The first that failed and has not been reported, with its error.
    failure: Option<(&'static str, i32)>,
}

impl Commands {
    /// Whether the command has ended. If it has failed, that is kept.
    fn has_ended(failure: &mut Option<(&'static str, i32)>, (call, event): &(&'static str, Owned<cl::Event>)) -> bool {
        let status = status_of(event);
        *failure = failure.or((status < ffi::CL_COMPLETE).then_some((call, status)));
        status <= ffi::CL_COMPLETE
    }
}

/// `CL_COMPLETE`, a greater number before that, or an error.
pub fn status_of(event: &cl::Event) -> i32 {
    let (mut status, name) = (ffi::CL_COMPLETE, ffi::CL_EVENT_COMMAND_EXECUTION_STATUS);
    // SAFETY: the event is live, and a status has this type.
    match unsafe { ffi::clGetEventInfo(*event.as_ptr_ref(), name, 4, (&raw mut status).cast(), null_mut()) } {
        ffi::CL_SUCCESS => status,
        error => error,
    }
}

impl OpenCl {
    fn commands(&self) -> MutexGuard<'_, Commands> {
        Mutex::lock(&self.commands).unwrap_or_else(PoisonError::into_inner)
    }

    /// Queues a command, and gives its event.
    ///
    /// # Safety
    /// Where `enqueue` succeeds, it leaves a new event at its argument.
    pub(super) unsafe fn start(
        &self,
        call: &str,
        enqueue: impl Fn(*mut ffi::cl_event) -> i32,
    ) -> Result<Owned<cl::Event>> {
        let mut event = null_mut();
        let mut code = enqueue(&raw mut event);
        // A GPU's implementation allocates a buffer at its first use.
        if code == ffi::CL_MEM_OBJECT_ALLOCATION_FAILURE {
            self.empty_pool();
            code = enqueue(&raw mut event);
        }
        // SAFETY: the caller's promise.
        self.check(call, code).map(|()| Owned::new(unsafe { cl::Event::adopt(event) }))
    }

    /// Queues a command whose failure [`OpenCl::check_commands`] will report.
    ///
    /// # Safety
    /// As for [`OpenCl::start`].
    pub(super) unsafe fn command(&self, call: &'static str, enqueue: impl Fn(*mut ffi::cl_event) -> i32) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.start(call, enqueue) }.map(|event| self.watch(call, event))
    }

    pub(super) fn watch(&self, call: &'static str, event: Owned<cl::Event>) {
        let Commands { pending, failure } = &mut *self.commands();
        pending.push_back((call, event));
        if pending.len() % KEPT_EVENTS == 0 {
            let ended = pending.iter().take_while(|command| Commands::has_ended(failure, command)).count();
            pending.drain(..ended);
        }
    }

    /// Reports the first failure among the commands that have ended.
    pub(super) fn check_commands(&self) -> Result<()> {
        let Commands { pending, failure } = &mut *self.commands();
        pending.retain(|command| !Commands::has_ended(failure, command));
        failure.take().map_or(Ok(()), |(call, code)| self.check(&format!("the work that {call} queued"), code))
    }
}
