//! Passes that fit a kernel's loops to the lengths of a launch.

pub mod carry;
pub mod invariants;
pub mod lengths;
pub mod loads;
pub mod picks;
pub mod unroll;
