//! CPU functions, which are called once and return a value. Each call is a series of launches.

mod buffers;
mod callable;
mod explanation;
pub mod handle;
pub mod inspect;
pub mod returns;
