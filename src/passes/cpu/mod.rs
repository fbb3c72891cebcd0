//! Passes that turn a launch into loops and vectors on a CPU.

mod gangs;
pub mod interior;
pub mod pack;
pub mod partition;
pub mod retrace;
pub mod schedule;
pub mod scratch;
pub mod serial;
pub mod short_axis;
pub mod simd;
mod tiles;
mod unroll_and_jam;
pub mod widen;
