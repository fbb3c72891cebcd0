//! Who is running a graph, so that a wait which could never end is refused.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::error::{Result, error};
use crate::fork::Process;
use crate::runtime::devices::thread::this_thread;

#[derive(Default)]
pub struct Runner {
    /// Zero for none.
    thread: AtomicU64,
    process: AtomicU32,
}

pub struct Running<'a>(&'a Runner);

impl Runner {
    /// The caller holds the graph's lock for longer than the result.
    pub fn start(&self) -> Running<'_> {
        self.process.store(Process::current().number(), Relaxed);
        self.thread.store(this_thread(), Relaxed);
        Running(self)
    }

    pub fn check_can_wait(&self) -> Result<()> {
        match self.thread.load(Relaxed) {
            0 => Ok(()),
            thread if thread == this_thread() => {
                Err(error!(Graph, "a graph cannot be used from inside its own run, as by a signal handler"))
            }
            _ if self.process.load(Relaxed) != Process::current().number() => {
                Err(error!(Graph, "this graph was running when the process was forked\n  = help: record it again"))
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.thread.store(0, Relaxed);
    }
}
