//! Values that are made of others, and that live in variables.

mod closures;
pub mod collections;
mod enums;
mod fit;
pub mod records;
pub mod sharing;
pub mod tensors;
