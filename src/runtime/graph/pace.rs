//! Pauses in a long run, which bound the devices' queues and let a fault end it soon.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::runtime::devices::device::Device;

/// The instructions before the first pause, so that a short run never waits.
const FIRST_INTERVAL: usize = 64;
const LONGEST_INTERVAL: usize = 1 << 12;
/// A signal's handler cannot run during a pause, so an interval that takes longer than this is cut.
const LONG: Duration = Duration::from_millis(100);
/// An interval that was too long is divided by `CUT`, and any other is multiplied by `GROWTH`.
const CUT: usize = 4;
const GROWTH: usize = 2;

pub struct Pace {
    /// The instructions between two pauses, which follows how long they take.
    interval: usize,
    issued: usize,
    /// When the last pause ended.
    resumed: Instant,
}

impl Default for Pace {
    fn default() -> Pace {
        Pace { interval: FIRST_INTERVAL, issued: 0, resumed: Instant::now() }
    }
}

impl Pace {
    /// Pauses if that is due before these instructions.
    #[inline]
    pub fn before(&mut self, instructions: usize, queues: &[Device]) -> Result<()> {
        if self.issued >= self.interval {
            self.pause(queues)?;
        }
        self.issued += instructions;
        Ok(())
    }

    #[cold]
    fn pause(&mut self, queues: &[Device]) -> Result<()> {
        queues.iter().try_for_each(Device::synchronize)?;
        let interval = if self.resumed.elapsed() > LONG { self.interval / CUT } else { GROWTH * self.interval };
        (self.interval, self.issued, self.resumed) = (interval.clamp(1, LONGEST_INTERVAL), 0, Instant::now());
        Ok(())
    }
}
