//! Kernels and functions, and the ways to call them.

pub mod function;
pub mod guards;
pub mod interpreter;
pub mod kernel;
pub mod launch;
pub mod pointer;
pub mod shard;
pub mod structure;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    function::register(module)?;
    guards::register(module)?;
    interpreter::register(module)?;
    kernel::register(module)?;
    launch::register(module)?;
    pointer::register(module)?;
    shard::register(module)
}
