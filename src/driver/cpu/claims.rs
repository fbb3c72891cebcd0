//! Keeps a launch that accumulates without atomics apart from other threads' launches that update the same memory.

use std::ops::Range;
use std::sync::LazyLock;
use std::thread::{self, ThreadId};
use std::time::Duration;

use crate::abi::Updated;
use crate::fork::{Forgetful, Process};

const POLL: Duration = Duration::from_micros(50);

type Holder = (Process, ThreadId);

struct Held {
    holder: Holder,
    bytes: Range<i64>,
    is_exclusive: bool,
}

impl Held {
    /// A forked child has none of its parent's other threads. A thread's own earlier claim belongs to a launch that
    /// waits for a signal's handler to return.
    fn bars(&self, wanted: &Held) -> bool {
        let overlaps = self.bytes.start < wanted.bytes.end && wanted.bytes.start < self.bytes.end;
        overlaps
            && (self.is_exclusive || wanted.is_exclusive)
            && self.holder != wanted.holder
            && self.holder.0.is_current()
    }
}

static HELD: LazyLock<Forgetful<Vec<Held>>> = LazyLock::new(|| Forgetful::new(Vec::new()));

/// A thread's latest entries there.
pub struct Claim {
    holder: Holder,
    count: usize,
}

impl Claim {
    /// Waits for its turn. `None` if it `must_stop` first.
    pub fn take(arrays: &[Updated], words: &[u64], must_stop: impl Fn() -> bool) -> Option<Claim> {
        let holder = (Process::current(), thread::current().id());
        let wanted = || {
            arrays.iter().map(|array| Held {
                holder,
                bytes: bytes_of(array, words),
                is_exclusive: array.combine.is_some(),
            })
        };
        loop {
            let mut held = HELD.lock();
            if !wanted().any(|wanted| held.iter().any(|held| held.bars(&wanted))) {
                held.extend(wanted());
                return Some(Claim { holder, count: arrays.len() });
            }
            drop(held);
            if must_stop() {
                return None;
            }
            thread::sleep(POLL);
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut held = HELD.lock();
        for _ in 0..self.count {
            if let Some(latest) = held.iter().rposition(|held| held.holder == self.holder) {
                held.remove(latest);
            }
        }
    }
}

/// From the array's lowest address to its highest.
fn bytes_of(array: &Updated, words: &[u64]) -> Range<i64> {
    let (origin, size) = (words[array.buffer] as i64, array.dtype.size() as i64);
    let reaches = words[array.axes.clone()]
        .chunks(2)
        .map(|axis| (axis[0] as i64 - 1).max(0).saturating_mul(axis[1] as i64).saturating_mul(size));
    reaches.fold(origin..origin + size, |bytes, reach| {
        bytes.start.saturating_add(reach.min(0))..bytes.end.saturating_add(reach.max(0))
    })
}
