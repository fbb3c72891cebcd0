//! Kernels that are made from the user's: the parts of a CPU function, fused kernels, and shards.

pub mod array_function;
pub mod cpu_function;
mod forecast;
pub mod fused;
pub mod shard;
