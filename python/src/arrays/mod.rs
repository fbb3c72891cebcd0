//! Arrays and the other arguments: ours, NumPy's, and those that other libraries lend.

pub mod argument;
pub mod array;
pub mod buffer;
pub mod dlpack;
pub mod numpy;
pub mod sharing;
pub mod torch;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    argument::register(module)?;
    array::register(module)?;
    dlpack::register(module)?;
    sharing::register(module)?;
    torch::register(module)
}
