//! Passes that turn a launch into loops and vectors on a CPU.

mod gangs;
pub mod interior;
pub mod privatise;
pub mod retrace;
pub mod schedule;
pub mod scratch;
pub mod serial;
pub mod simd;
mod unroll_and_jam;
pub mod widen;
