//! Python's context variables, whose own C functions are outside the stable ABI.

use pyo3::prelude::*;
use pyo3::types::PyDict;

/// A `ContextVar` that holds `None` until it is set.
pub struct ContextVariable {
    pub object: Py<PyAny>,
    /// Its bound method, so that a launch looks up no name.
    get: Py<PyAny>,
}

impl ContextVariable {
    pub fn new(py: Python, name: &str) -> PyResult<ContextVariable> {
        let keywords = PyDict::new(py);
        keywords.set_item("default", py.None())?;
        let object = py.import("contextvars")?.call_method("ContextVar", (name,), Some(&keywords))?;
        Ok(ContextVariable { get: object.getattr("get")?.unbind(), object: object.unbind() })
    }

    #[inline]
    pub fn value<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(Some(self.get.bind(py).call0()?).filter(|value| !value.is_none()))
    }
}
