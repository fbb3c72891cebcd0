//! The types of parameters that hold several values, as the tuples that `Structure` in `_native.pyi` describes.

use pykern::unstable::{Sources, Structure};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::numpy::Numpy;

/// Names with their structures.
pub type Described<'py> = Vec<(String, Bound<'py, PyAny>)>;

pub fn describe_sources<'py>(py: Python<'py>, sources: &Sources) -> PyResult<Described<'py>> {
    sources.params.iter().map(|param| Ok((param.name.clone(), describe(py, param.structure.as_ref())?))).collect()
}

pub fn describe<'py>(py: Python<'py>, structure: Option<&Structure>) -> PyResult<Bound<'py, PyAny>> {
    match structure {
        None | Some(Structure::Plain(_)) => Ok(py.None().into_bound(py)),
        Some(Structure::Tensor { dtype, shape }) => {
            ("tensor", Numpy::get(py)?.descriptor(py, *dtype), PyTuple::new(py, shape)?).into_bound_py_any(py)
        }
        Some(Structure::Record { name, fields }) => {
            let fields = fields.iter().map(|(name, inner)| Ok((name, describe(py, Some(inner))?)));
            ("record", name, fields.collect::<PyResult<Vec<_>>>()?).into_bound_py_any(py)
        }
        Some(Structure::Array { rank, element }) => ("array", rank, describe(py, Some(element))?).into_bound_py_any(py),
        Some(Structure::Enum { name, members }) => ("enum", name, members).into_bound_py_any(py),
    }
}
