//! What a launch is asked to measure, and the times that it leaves.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::runtime::operation::Operation;

/// What a launch is told when it is made inside a scope, or replayed by a graph.
pub struct Observation<'a> {
    /// Named by the message of a fault.
    pub operation: &'a Operation,
    /// If given, the launch is waited for.
    pub timing: Option<&'a Timing>,
}

#[derive(Default)]
pub struct Timing {
    /// Of the copies of host arrays before the kernel.
    pub upload: Cell<Duration>,
    pub device: Cell<Duration>,
    /// Of the copies back.
    pub download: Cell<Duration>,
}

/// Does `work`, and leaves how long it took in `time` if that is given.
#[inline]
pub fn timed(time: Option<&Cell<Duration>>, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let started = time.map(|time| (time, Instant::now()));
    work().map(|()| started.into_iter().for_each(|(time, start)| time.set(start.elapsed())))
}
