//! Waits for a compiler, and ends it if it takes too long or the user interrupts.

use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use crate::driver::cpu::interrupt;
use crate::driver::signals::Reprieve;
use crate::driver::{DriverError, Result};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
}

/// Waits for a child that leads its own process group, and kills the group if it is not left to end by itself.
pub fn wait(mut child: Child, timeout: Duration) -> io::Result<Ending> {
    let start = Instant::now();
    let ending = loop {
        // A signal's handler may reap the child, so this comes first.
        let is_interrupted = Reprieve::is_over() || interrupt::check().is_err();
        let exited = match child.try_wait() {
            // A host that ignores SIGCHLD gets no status: the library's presence then tells.
            Err(error) if error.raw_os_error() == Some(libc::ECHILD) => Some(ExitStatus::default()),
            other => other?,
        };
        match exited {
            Some(_) if is_interrupted => return Ok(Ending::Interrupted),
            Some(status) => return Ok(Ending::Exited(status)),
            None if is_interrupted => break Ending::Interrupted,
            None if start.elapsed() >= timeout => break Ending::TimedOut,
            None => thread::sleep((start.elapsed() / 100).clamp(Duration::from_micros(200), interrupt::PERIOD / 4)),
        }
    };
    // SAFETY: the child has not been reaped, so its id still names its group and no other.
    unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
    _ = child.wait();
    Ok(ending)
}

pub fn timeout() -> Result<Duration> {
    let Some(text) = env::var_os("PYKERN_CC_TIMEOUT").filter(|text| !text.is_empty()) else {
        return Ok(DEFAULT_TIMEOUT);
    };
    text.to_str()
        .and_then(|text| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok())
        .filter(|timeout| !timeout.is_zero())
        .ok_or_else(|| DriverError(format!("PYKERN_CC_TIMEOUT is {text:?}, but must be a positive number of seconds")))
}
