//! Lets PoCL finish its queues before the process ends.
//!
//! It compiles a kernel on the threads that run it, and crashes if `exit` tears down its compiler meanwhile. `exit` drops
//! the calling thread's locals before any static, so the thread that loaded us, as a rule the main one, has a local that
//! waits. If another thread exits, a handler waits, though by then the compiler's newest statics are gone.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, Once, PoisonError};
use std::thread;
use std::time::Duration;

use ocl::core::{self as cl, ffi};

use super::calls::{Object, Owned};
use super::commands::status_of;
use crate::driver::exit::{at_exit, patience_left};
use crate::fork::{Process, undisturbed};

static ALL: Mutex<Vec<&'static Backlog>> = Mutex::new(Vec::new());

#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    struct Waiter;
    impl Drop for Waiter {
        fn drop(&mut self) {
            // Any other thread's end is not the process's, and must not use up its patience.
            // SAFETY: the call cannot fail.
            if unsafe { libc::gettid() } as u32 == std::process::id() {
                finish_all();
            }
        }
    }
    thread_local!(static WAITER: Waiter = const { Waiter });
    extern "C" fn make_waiter() {
        WAITER.with(|_| {});
    }
    make_waiter
};

extern "C" fn finish_all() {
    let all = ALL.lock().unwrap_or_else(PoisonError::into_inner).clone();
    all.iter().for_each(|backlog| backlog.finish());
}

/// A queue, and whether it may hold a launch.
pub struct Backlog {
    queue: Owned<cl::CommandQueue>,
    process: Process,
    is_pending: AtomicBool,
}

impl Backlog {
    pub fn of(queue: &cl::CommandQueue) -> &'static Backlog {
        let (queue, process) = (Owned::new(queue.clone()), Process::current());
        let backlog = &*Box::leak(Box::new(Backlog { queue, process, is_pending: AtomicBool::new(false) }));
        undisturbed(|| ALL.lock().unwrap_or_else(PoisonError::into_inner).push(backlog));
        backlog
    }

    pub fn note_launch(&self) {
        static HANDLER: Once = Once::new();
        // It is added after a build, so it runs before most of the compiler is dropped.
        HANDLER.call_once(|| at_exit(finish_all));
        self.is_pending.store(true, Relaxed);
    }

    pub fn note_finished(&self) {
        self.is_pending.store(false, Relaxed);
    }

    fn finish(&self) {
        if !self.process.is_current() || !self.is_pending.swap(false, Relaxed) {
            return;
        }
        let (queue, mut marker) = (self.queue.as_ptr(), null_mut());
        // SAFETY: the queue is live, and the marker is a new event.
        unsafe {
            if ffi::clEnqueueMarkerWithWaitList(queue, 0, null(), &mut marker) != ffi::CL_SUCCESS {
                return;
            }
            let marker = Owned::new(cl::Event::adopt(marker));
            ffi::clFlush(queue);
            while status_of(&marker) > ffi::CL_COMPLETE && !patience_left().is_zero() {
                thread::sleep(Duration::from_micros(200));
            }
        }
    }
}
