//! Counts what is open, so that an ordinary launch can tell with one load that nothing is.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// The scopes and observers that exist in any thread.
static OPEN: AtomicUsize = AtomicUsize::new(0);

/// False when no operation needs a second look, which is all that an ordinary launch pays for.
#[inline]
pub fn any_open() -> bool {
    OPEN.load(Relaxed) != 0
}

/// Counts one more, until the matching [`count_closed`].
pub fn count_opened() {
    OPEN.fetch_add(1, Relaxed);
}

pub fn count_closed() {
    OPEN.fetch_sub(1, Relaxed);
}
