//! Passes that work round one compiler's bugs. `target/quirks.rs` says which compiler has which.

pub mod division;
pub mod gcc;
pub mod nvrtc;
pub mod pocl;
