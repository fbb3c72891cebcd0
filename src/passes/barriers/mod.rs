//! Passes that split a kernel at its barriers, and keep a group together from one to the next.

pub mod exchange;
pub mod isolate;
pub mod predicate;
pub mod regions;
mod spill;
