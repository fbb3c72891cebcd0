//! What is kept of a launch in flight, so that a fault which comes back later can be explained.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::compile::Checked;
use crate::error::Error;
use crate::fault::Fault;
use crate::limits::MAX_AXES;

/// With this many different launches in flight, the next one waits.
pub const MAX_IN_FLIGHT: usize = 4096;

/// Where in the user's program a launch came from.
pub trait Origin: Send + Sync + 'static {
    /// Says so in an error that the launch caused.
    fn blame(&self, error: Error) -> Error;
}

/// What explains a fault that comes back with the low half of this tag.
#[derive(Clone)]
pub struct Suspect {
    pub tag: u64,
    pub kernel: Arc<Checked>,
    pub requested_size: [i64; MAX_AXES],
    pub origin: Option<Arc<dyn Origin>>,
}

impl Suspect {
    /// A batch fixes its tags once, so they are never used again. Other launches count from zero after each wait.
    pub fn in_batch(kernel: &Arc<Checked>, requested_size: [i64; MAX_AXES], origin: Arc<dyn Origin>) -> Suspect {
        static NEXT: AtomicU64 = AtomicU64::new(MAX_IN_FLIGHT as u64);
        let tag = with_serial(NEXT.fetch_add(1, Relaxed));
        Suspect { tag, kernel: kernel.clone(), requested_size, origin: Some(origin) }
    }
}

/// Launches that are alike share the low half of a tag. See `Slot::Tag` for the high half.
pub fn with_serial(tag: u64) -> u64 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    /// Keeps a serial from being zero when the count wraps round.
    const TOP_BIT: u32 = 1 << (u32::BITS - 1);
    u64::from(NEXT.fetch_add(1, Relaxed) | TOP_BIT) << u32::BITS | tag
}

#[cold]
pub fn explain(kernel: &Checked, fault: &Fault, requested_size: [i64; MAX_AXES], origin: Option<&dyn Origin>) -> Error {
    let error = Error::Fault(kernel.explain_fault(fault, requested_size).0);
    origin.into_iter().fold(error, |error, origin| origin.blame(error))
}
