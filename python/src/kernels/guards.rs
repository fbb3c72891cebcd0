//! Tells whether what a function captured is still what it was. This runs at each launch.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit, ffi, intern};

use crate::arrays::numpy::Numpy;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Guards>()
}

#[pyclass(frozen, module = "pykern._native")]
pub struct Guards {
    /// A dictionary, a key, and its value, or `missing`.
    items: Vec<(Py<PyDict>, Py<PyAny>, Py<PyAny>)>,
    /// An object, the name of an attribute, and its value, or `missing`.
    attributes: Vec<(Py<PyAny>, Py<PyString>, Py<PyAny>)>,
    /// An object, and what iterating over it gives. `missing` stands for anything.
    contents: Vec<(Py<PyAny>, Vec<Py<PyAny>>)>,
    missing: Py<PyAny>,
}

#[pymethods]
impl Guards {
    #[new]
    fn new(
        items: Vec<(Py<PyDict>, Py<PyAny>, Py<PyAny>)>,
        attributes: Vec<(Py<PyAny>, Py<PyString>, Py<PyAny>)>,
        contents: Vec<(Py<PyAny>, Vec<Py<PyAny>>)>,
        missing: Py<PyAny>,
    ) -> Guards {
        Guards { items, attributes, contents, missing }
    }

    #[inline]
    pub fn hold(&self, py: Python) -> bool {
        let missing = self.missing.bind(py);
        self.items.iter().all(|(dictionary, key, value)| {
            // SAFETY: both are live, and the borrowed result is used before any Python code can run.
            let now = unsafe { Borrowed::from_ptr_or_opt(py, ffi::PyDict_GetItem(dictionary.as_ptr(), key.as_ptr())) };
            is_same(now.as_deref().unwrap_or(missing), value.bind(py))
        }) && self.attributes.iter().all(|(object, name, value)| {
            is_same(object.bind(py).getattr(name).as_ref().unwrap_or(missing), value.bind(py))
        }) && self.contents.iter().all(|(container, items)| has_contents(container.bind(py), items, missing))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        for (dictionary, _, value) in &self.items {
            visit.call(dictionary)?;
            visit.call(value)?;
        }
        for (object, _, value) in &self.attributes {
            visit.call(object)?;
            visit.call(value)?;
        }
        for (container, items) in &self.contents {
            std::iter::once(container).chain(items).try_for_each(|each| visit.call(each))?;
        }
        Ok(())
    }
}

#[inline(never)]
fn has_contents(container: &Bound<PyAny>, items: &[Py<PyAny>], anything: &Bound<PyAny>) -> bool {
    let Ok(mut now) = container.try_iter() else { return false };
    let is_next = |then: &Py<PyAny>| matches!(now.next(), Some(Ok(now)) if then.is(anything) || is_same(&now, then.bind(container.py())));
    items.iter().all(is_next) && now.next().is_none()
}

#[inline]
fn is_same(now: &Bound<PyAny>, then: &Bound<PyAny>) -> bool {
    now.is(then) || is_same_value(now, then)
}

/// A number, a vector, a shape or a bound method that is worked out again is a new object each time.
#[cold]
fn is_same_value(now: &Bound<PyAny>, then: &Bound<PyAny>) -> bool {
    let is_same_number =
        |now: &Bound<PyAny>, then: &Bound<PyAny>| match (now.cast_exact::<PyFloat>(), then.cast_exact::<PyFloat>()) {
            (Ok(now), Ok(then)) => now.value().to_bits() == then.value().to_bits(),
            _ => [now, then].iter().all(|each| each.is_exact_instance_of::<PyInt>()) && now.eq(then).unwrap_or(false),
        };
    match (now.cast_exact::<PyTuple>(), then.cast_exact::<PyTuple>()) {
        (Ok(now), Ok(then)) => now.len() == then.len() && now.iter().zip(then).all(|(a, b)| is_same_number(&a, &b)),
        _ => is_same_number(now, then) || now.get_type().is(then.get_type()) && is_alike(now, then).unwrap_or(false),
    }
}

/// For two objects of one type.
fn is_alike(now: &Bound<PyAny>, then: &Bound<PyAny>) -> PyResult<bool> {
    let (py, numpy) = (now.py(), Numpy::get(now.py())?);
    let is_tensor = || now.get_type().get_type().hasattr(intern!(py, "__numpy_dtype__"));
    if !numpy.is_array(now) && (numpy.scalar(now).is_some() || is_tensor()?) {
        return now.call_method0(intern!(py, "tobytes"))?.eq(then.call_method0(intern!(py, "tobytes"))?);
    }
    let has_same = |name| PyResult::Ok(now.getattr(name)?.is(then.getattr(name)?));
    Ok(has_same(intern!(py, "__func__"))? && has_same(intern!(py, "__self__"))?)
}
