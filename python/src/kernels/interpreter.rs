//! What the `python` back end asks of the compiler.

use std::sync::Arc;

use pykern::unstable::{self, MAX_AXES, Number, ParamType, Sources};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::function::plain_number;
use super::structure::describe_sources;
use crate::arrays::numpy::Numpy;
use crate::context::graphs::Operation;
use crate::error::{OrRaise, carry};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(type_named, module)?)?;
    module.add_function(wrap_pyfunction!(constant_named, module)?)?;
    module.add_function(wrap_pyfunction!(vocabulary, module)?)?;
    module.add_class::<CheckedLaunch>()
}

#[pyclass(frozen, module = "pykern._native")]
pub struct CheckedLaunch {
    #[pyo3(get)]
    size: [i64; MAX_AXES],
    #[pyo3(get)]
    local_size: Option<[u32; MAX_AXES]>,
    #[pyo3(get)]
    axes: usize,
    #[pyo3(get)]
    has_barriers: bool,
    /// The kind and the dtype of each parameter.
    #[pyo3(get)]
    types: Vec<(&'static str, Py<PyAny>)>,
    #[pyo3(get)]
    sources: Py<PyAny>,
    /// How many of the last `sources` hold what the function has captured.
    #[pyo3(get)]
    captured: usize,
    interpreted: unstable::Interpreted,
}

impl CheckedLaunch {
    pub fn new(py: Python, launch: unstable::CheckedLaunch, sources: &Sources) -> PyResult<CheckedLaunch> {
        let unstable::CheckedLaunch { size, local_size, axes, has_barriers, types, interpreted } = launch;
        let types = types.into_iter().map(|ty| describe(py, ty)).collect::<PyResult<_>>()?;
        let (captured, sources) = (sources.captured, describe_sources(py, sources)?.into_py_any(py)?);
        Ok(CheckedLaunch { size, local_size, axes, has_barriers, types, sources, captured, interpreted })
    }
}

#[pymethods]
impl CheckedLaunch {
    /// Calls `run(scalars, operation)`: at once, or else whenever the graph that is being recorded runs.
    fn launch(&self, py: Python, run: Py<PyAny>) -> PyResult<()> {
        let interpreter = move |scalars: &[Option<Number>], operation: Option<&pykern::Operation>| {
            let call = |py: Python| {
                let scalars = scalars.iter().map(|&number| to_object(py, number)).collect::<PyResult<Vec<_>>>()?;
                run.call1(py, (scalars, operation.cloned().map(Operation))).map(drop)
            };
            Python::attach(call).map_err(carry)
        };
        py.detach(|| self.interpreted.launch(Arc::new(interpreter))).or_raise()
    }
}

fn to_object(py: Python, number: Option<Number>) -> PyResult<Py<PyAny>> {
    number.map_or_else(|| Ok(py.None()), |number| plain_number(py, number).map(Bound::unbind))
}

fn describe(py: Python, ty: ParamType) -> PyResult<(&'static str, Py<PyAny>)> {
    let kind = match ty {
        ParamType::Sized(_) => "sized",
        ParamType::Python(_) => "python",
        ParamType::Subclass { flag: true, .. } => "flag",
        ParamType::Subclass { .. } => "subclass",
        ParamType::Array { .. } => "array",
        ParamType::Local(_) => "local",
    };
    Ok((kind, Numpy::get(py)?.descriptor(py, ty.dtype())))
}

#[pyfunction]
fn type_named(py: Python, text: &str, compyle: bool) -> PyResult<Option<(&'static str, Py<PyAny>)>> {
    unstable::type_named(text, if compyle { "compyle" } else { "pykern" }).map(|ty| describe(py, ty)).transpose()
}

#[pyfunction]
fn constant_named(name: &str) -> Option<f64> {
    unstable::constant_named(name)
}

#[pyfunction]
fn vocabulary(module: &str) -> Vec<&'static str> {
    unstable::vocabulary(module)
}
