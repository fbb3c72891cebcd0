//! Checks a launch and plans it, down to the words that a driver takes.
//!
//! A launch (`builder`) checks its arguments (`bind`), settles its sizes (`size`, `groups`), finds room for the host arrays
//! that the device cannot use in place (`mirror`), and picks and builds a variant (`select`). That gives a `plan`. Every
//! refusal comes before the first copy. On the host, a launch like an earlier one allocates nothing.

pub mod bind;
pub mod builder;
mod gaps;
pub mod groups;
pub mod mirror;
pub mod plan;
pub mod planned;
mod select;
pub mod shard;
pub mod size;
