//! Device memory, kept for reuse because allocating and freeing it are slow and may stall the device.
//!
//! A driver has one queue, so a block can be handed out again while work on its old contents is still queued.

use std::collections::HashMap;
use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Drivers round large allocations up to this anyway.
const LARGEST_STEP: usize = 2 << 20;

pub struct Pool<B> {
    idle: Mutex<Idle<B>>,
    /// Other libraries cannot use what the pool holds.
    max_idle_bytes: usize,
}

struct Idle<B> {
    by_size: HashMap<usize, Vec<B>>,
    bytes: usize,
}

impl<B> Pool<B> {
    pub fn new(device_bytes: usize) -> Pool<B> {
        Pool { idle: Mutex::new(Idle { by_size: HashMap::new(), bytes: 0 }), max_idle_bytes: device_bytes / 8 }
    }

    fn idle(&self) -> MutexGuard<'_, Idle<B>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self, size: usize) -> Option<B> {
        let mut idle = self.idle();
        let block = idle.by_size.get_mut(&size)?.pop()?;
        idle.bytes -= size;
        Some(block)
    }

    /// Returns whether the pool now holds too much.
    pub fn put(&self, block: B, size: usize) -> bool {
        let mut idle = self.idle();
        idle.by_size.entry(size).or_default().push(block);
        idle.bytes += size;
        idle.bytes > self.max_idle_bytes
    }

    /// Hands the idle blocks to `free`, if there are any.
    pub fn empty(&self, free: impl FnOnce(Vec<B>)) {
        // Held throughout, so that a thread that ran out of memory meanwhile tries again only once this is free.
        let mut idle = self.idle();
        if mem::take(&mut idle.bytes) > 0 {
            free(mem::take(&mut idle.by_size).into_values().flatten().collect());
        }
    }
}

/// Rounds up to a multiple of `unit`, and by at most an eighth, so that arrays of nearly one size share blocks.
pub fn block_size(bytes: usize, unit: usize) -> Option<usize> {
    bytes.checked_next_multiple_of((bytes.checked_next_power_of_two()? / 16).clamp(unit, LARGEST_STEP))
}
