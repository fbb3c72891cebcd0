//! The base of `pykern.DeviceArray`: memory and its layout. Indexing and the protocols are in Python.

use pykern::unstable::{self, AnyArray};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use crate::argument::Arguments;
use crate::backend::{Backend, note_in_use};
use crate::error::OrRaise;
use crate::numpy::Numpy;
use crate::threads::without_gil;
use crate::torch;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(allocate, module)?)?;
    module.add_function(wrap_pyfunction!(borrow, module)?)?;
    module.add_function(wrap_pyfunction!(copy, module)?)?;
    module.add_class::<Array>()
}

#[pyclass(frozen, subclass, module = "pykern._native")]
pub struct Array {
    pub array: AnyArray,
    interpreted: bool,
    /// PyTorch's tensor whose memory it is.
    pub tensor: Option<Py<PyAny>>,
}

/// `array` as a `pykern.DeviceArray`. `interpreted` gives it to the `python` back end.
fn device_array(
    py: Python<'_>,
    array: AnyArray,
    interpreted: bool,
    tensor: Option<Py<PyAny>>,
) -> PyResult<Bound<'_, PyAny>> {
    static CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    note_in_use(py, array.device());
    CLASS.import(py, "pykern._array", "DeviceArray")?.call1((Array { array, interpreted, tensor },))
}

#[pymethods]
impl Array {
    #[new]
    fn same_as(py: Python, other: &Array) -> Array {
        let tensor = other.tensor.as_ref().map(|tensor| tensor.clone_ref(py));
        Array { array: other.array.clone(), interpreted: other.interpreted, tensor }
    }

    /// Its extent along each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.array.shape())
    }

    /// The bytes between neighbours along each axis.
    #[getter]
    fn strides<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.array.strides())
    }

    /// The type of its elements.
    #[getter]
    fn dtype(&self, py: Python) -> PyResult<Py<PyAny>> {
        Ok(Numpy::get(py)?.descriptor(py, self.array.dtype()))
    }

    #[getter(_backend)]
    pub fn backend(&self) -> Backend {
        Backend { device: self.array.device().clone(), interprets: self.interpreted }
    }

    #[getter]
    fn _writable(&self) -> bool {
        self.array.is_writable()
    }

    #[getter]
    fn _address(&self) -> Option<u64> {
        self.array.address()
    }

    fn _view<'py>(
        &self,
        dtype: &Bound<'py, PyAny>,
        shape: Vec<usize>,
        strides: Vec<isize>,
        shift: isize,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = dtype.py();
        let view = self.array.view(Numpy::get(py)?.dtype(dtype)?, &shape, &strides, shift).or_raise()?;
        device_array(py, view, self.interpreted, self.tensor.as_ref().map(|tensor| tensor.clone_ref(py)))
    }

    /// Notes that another library holds it too.
    fn _share(&self) {
        self.array.share();
    }

    /// Waits for the queued work, before another library gets it.
    fn _lend(&self, py: Python) -> PyResult<()> {
        unstable::check_readable().or_raise()?;
        py.detach(|| self.array.settle()).or_raise().map(|()| self.array.share())
    }

    unsafe fn __getbuffer__(
        this: Bound<Self>,
        view: *mut pyo3::ffi::Py_buffer,
        flags: std::ffi::c_int,
    ) -> PyResult<()> {
        if this.get().array.device().backend() == pykern::Backend::C {
            this.get()._lend(this.py())?;
        }
        // SAFETY: Python passes the view.
        unsafe { crate::buffer::fill(this, view, flags) }
    }
}

#[pyfunction]
fn allocate<'py>(
    backend: &Backend,
    dtype: &Bound<'py, PyAny>,
    shape: Vec<usize>,
    zeroed: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let py = dtype.py();
    let dtype = Numpy::get(py)?.dtype(dtype)?;
    let array = py.detach(|| AnyArray::new(&backend.device, dtype, &shape, zeroed)).or_raise()?;
    device_array(py, array, backend.interprets, None)
}

/// Another library's memory, which `owner` keeps alive.
#[pyfunction]
fn borrow<'py>(
    backend: &Backend,
    address: u64,
    dtype: &Bound<'py, PyAny>,
    shape: Vec<usize>,
    strides: Vec<isize>,
    writable: bool,
    owner: Py<PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = dtype.py();
    let dtype = Numpy::get(py)?.dtype(dtype)?;
    let tensor = torch::tensor_behind(owner.bind(py))?.map(Bound::unbind);
    // SAFETY: an array protocol promises this.
    let array =
        unsafe { AnyArray::foreign(&backend.device, address, dtype, (&shape, &strides), writable, Box::new(owner)) };
    device_array(py, array.or_raise()?, backend.interprets, tensor)
}

/// Copies between any two arrays of one type and shape. A graph takes a `constant` source as it is now.
#[pyfunction]
#[pyo3(signature = (to, source, constant = false))]
fn copy<'py>(py: Python<'py>, to: Bound<'py, PyAny>, source: Bound<'py, PyAny>, constant: bool) -> PyResult<()> {
    let mut arguments = Arguments::default();
    arguments.push(to, &"the target of a copy")?;
    arguments.are_constants = constant;
    arguments.push(source, &"the source of a copy")?;
    let args = arguments.args();
    // SAFETY: arguments are not Python objects.
    arguments.writing(1, || unsafe { without_gil(py, || unstable::copy(&args[0], &args[1])) })
}
