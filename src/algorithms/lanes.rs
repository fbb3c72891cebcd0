//! How many work-items an algorithm's groups have.

use std::cell::Cell;

use crate::error::Result;
use crate::runtime::devices::device::Device;

const MOST: usize = 256;

/// A power of two.
pub struct Lanes {
    pub count: usize,
    /// The limit of a kernel that has refused this many.
    pub allowed: Cell<usize>,
}

impl Lanes {
    pub fn new(most: usize) -> Lanes {
        Lanes { count: 1 << most.max(1).ilog2(), allowed: Cell::new(usize::MAX) }
    }

    /// Runs `launches` in large groups. A kernel's own limit is known only once it is built, so they are run again in
    /// smaller ones if that is too low. All but the last of them must change only scratch arrays.
    pub fn as_many_as_allowed(device: &Device, launches: impl Fn(&Lanes) -> Result<()>) -> Result<()> {
        let mut lanes = Lanes::new(device.max_group_size().min(MOST));
        loop {
            match launches(&lanes) {
                Err(_) if (1..lanes.count).contains(&lanes.allowed.get()) => lanes = Lanes::new(lanes.allowed.get()),
                outcome => return outcome,
            }
        }
    }
}
