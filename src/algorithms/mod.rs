//! The host side of map, reduce, scan and sort, whose kernels are in `kernels/std`.
//!
//! Each is a plain sequence of launches on scratch arrays of its own. Nothing is read back in between, no choice
//! depends on the data, and no result on the number of threads.

pub mod arguments;
mod array;
mod compound;
pub mod fused;
mod lanes;
pub mod map;
pub mod op;
mod operands;
pub mod reduce;
pub mod scan;
mod scanning;
pub mod sort;
