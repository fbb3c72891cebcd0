//! Pauses in a long run, which bound the devices' queues and let a fault end it soon.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::runtime::device::Device;

/// The stages before the first pause, so that a short run never waits.
const FIRST_STRETCH: usize = 64;
const LONGEST_STRETCH: usize = 1 << 12;
/// A signal's handler cannot run during a pause, so a stretch that takes longer than this is cut.
const LONG: Duration = Duration::from_millis(100);

pub struct Pace {
    /// The stages between two pauses, which follows how long they take.
    stretch: usize,
    issued: usize,
    /// When the last pause ended.
    resumed: Instant,
}

impl Default for Pace {
    fn default() -> Pace {
        Pace { stretch: FIRST_STRETCH, issued: 0, resumed: Instant::now() }
    }
}

impl Pace {
    /// Pauses if that is due before these stages.
    #[inline]
    pub fn before(&mut self, stages: usize, queues: &[Device]) -> Result<()> {
        if self.issued >= self.stretch {
            self.pause(queues)?;
        }
        self.issued += stages;
        Ok(())
    }

    #[cold]
    fn pause(&mut self, queues: &[Device]) -> Result<()> {
        queues.iter().try_for_each(Device::synchronize)?;
        let stretch = if self.resumed.elapsed() > LONG { self.stretch / 4 } else { 2 * self.stretch };
        (self.stretch, self.issued, self.resumed) = (stretch.clamp(1, LONGEST_STRETCH), 0, Instant::now());
        Ok(())
    }
}
