//! CPU functions, which are called once and return a value. Each call is a series of launches.

mod buffers;
mod callable;
pub mod handle;
pub mod returns;
