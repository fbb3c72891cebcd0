//! Adds what runs to every profile that is open.

use std::time::{Duration, Instant};

use super::measured::{Profile, Sample};
use super::trace::Track;
use crate::error::Result;
use crate::runtime::operation::Operation;

/// The profiles that are open.
#[derive(Default)]
pub struct Profiles(pub Vec<Profile>);

impl Profiles {
    #[inline]
    pub fn any(&self) -> bool {
        !self.0.is_empty()
    }

    /// Notes a stretch of time that has just ended.
    pub fn add(&self, operations: &[Operation], track: Track, bytes: u64, time: Duration) {
        self.add_sample(&Sample { operations, track, bytes, end: Instant::now(), time });
    }

    pub fn add_sample(&self, sample: &Sample) {
        self.0.iter().for_each(|profile| profile.add(sample));
    }

    /// Runs `work`, and notes it as one call of `operation`.
    pub fn time(&self, operation: &Operation, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let start = Instant::now();
        work().map(|()| self.add(std::slice::from_ref(operation), Track::Device, operation.0.bytes, start.elapsed()))
    }

    /// Notes the time that compiling took, if there was any.
    pub fn add_compiling(&self, operations: &[Operation], time: Option<Duration>) {
        if let Some(time) = time {
            self.add(operations, Track::Compiler, 0, time);
        }
    }
}
