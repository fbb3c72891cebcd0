//! Passes that make new kernels from the user's: for a `prange`, for a shard of a launch, and by fusion.

pub mod heap;
pub mod prange;
pub mod shard;
pub mod store_forwarding;
