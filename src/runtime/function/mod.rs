//! CPU functions, which are called once and return a value. Each call is a series of launches.

mod arguments;
mod assignment;
mod buffers;
mod callable;
mod execute;
mod explanation;
pub mod handle;
mod heap;
pub mod inspect;
mod operands;
mod prebuild;
mod rehearsal;
pub mod repeat;
pub mod returns;
pub mod server;
