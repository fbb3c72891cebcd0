//! What the drivers need as the process ends.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// Longer than any compilation, and short enough that a kernel which never ends cannot keep the process alive.
const PATIENCE: Duration = Duration::from_secs(10);

/// How much longer the process may wait for queued work. The first call starts the clock.
pub fn patience_left() -> Duration {
    static START: OnceLock<Instant> = OnceLock::new();
    PATIENCE.saturating_sub(START.get_or_init(Instant::now).elapsed())
}

/// `handler` runs before those that were added earlier, such as a driver's own. It must not exit.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the handler lives as long as the library, whose unloading runs it.
    unsafe { libc::atexit(handler) };
}
