//! Passes that split a kernel at its barriers, and keep a group together from one to the next.

pub mod isolate;
pub mod regions;
mod spill;
