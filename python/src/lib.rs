//! The extension module `pykern._native`. It moves Python's objects to and from the Rust library, and decides nothing.
//!
//! `python/pykern/_native.pyi` declares what it exports.

mod algorithms;
mod argument;
mod array;
mod backend;
mod buffer;
#[path = "../../src/bin/pykern/command/mod.rs"]
mod command;
mod context;
mod dlpack;
mod error;
mod function;
mod graphs;
mod guards;
mod interpreter;
mod kernel;
mod launch;
mod numpy;
mod pointer;
mod process;
mod profile;
mod scopes;
mod shard;
mod sharing;
mod structure;
mod threads;
mod torch;
mod warnings;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("MAX_RANK", pykern::unstable::MAX_RANK)?;
    module.add("SUBGROUP", pykern::unstable::SUBGROUP)?;
    module.add("MAX_AXES", pykern::unstable::MAX_AXES)?;
    algorithms::register(module)?;
    argument::register(module)?;
    array::register(module)?;
    backend::register(module)?;
    dlpack::register(module)?;
    shard::register(module)?;
    graphs::register(module)?;
    function::register(module)?;
    pointer::register(module)?;
    guards::register(module)?;
    interpreter::register(module)?;
    kernel::register(module)?;
    launch::register(module)?;
    process::register(module)?;
    profile::register(module)?;
    scopes::register(module)?;
    sharing::register(module)?;
    torch::register(module)?;
    Ok(())
}
