//! Passes for OpenCL and CUDA, whose drivers run the work-items.

pub mod alias_fences;
pub mod coarsen;
pub mod privatise;
pub mod schedule;
