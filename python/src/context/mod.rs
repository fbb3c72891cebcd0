//! What surrounds a launch: the current back end, scopes, graphs and profiles.

pub mod backend;
pub mod graphs;
pub mod profile;
pub mod scopes;
pub mod variable;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    backend::register(module)?;
    graphs::register(module)?;
    profile::register(module)?;
    scopes::register(module)
}
