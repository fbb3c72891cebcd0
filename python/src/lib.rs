//! The extension module `pykern._native`. It moves Python's objects to and from the Rust library, and decides nothing.
//!
//! `python/pykern/_native.pyi` declares what it exports. Each folder serves the package's folder of the same name.

mod algorithms;
mod arrays;
#[path = "../../src/bin/pykern/command/mod.rs"]
mod command;
mod context;
mod error;
mod kernels;
mod process;
mod threads;
mod warnings;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("GENERATED_MARK", pykern::unstable::GENERATED_MARK)?;
    module.add("MAX_RANK", pykern::unstable::MAX_RANK)?;
    module.add("SUBGROUP", pykern::unstable::SUBGROUP)?;
    module.add("MAX_AXES", pykern::unstable::MAX_AXES)?;
    algorithms::register(module)?;
    arrays::register(module)?;
    context::register(module)?;
    kernels::register(module)?;
    process::register(module)?;
    Ok(())
}
