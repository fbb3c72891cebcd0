//! The base of `pykern.DeviceArray`: memory and its layout. Indexing and the protocols are in Python.

use pykern::unstable::{self, AnyArray, Others, ReturnedArray, Turn};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use super::argument::Arguments;
use super::numpy::Numpy;
use super::sharing::{add_chosen_stream, in_turn};
use super::torch;
use crate::context::backend::{Backend, note_in_use};
use crate::error::OrRaise;
use crate::threads::without_gil;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(allocate, module)?)?;
    module.add_function(wrap_pyfunction!(borrow, module)?)?;
    module.add_function(wrap_pyfunction!(copy, module)?)?;
    module.add_class::<Array>()
}

#[pyclass(frozen, subclass, module = "pykern._native")]
pub struct Array {
    pub array: AnyArray,
    /// It belongs to the `python` back end.
    interpreted: bool,
    /// PyTorch's tensor whose memory it is.
    pub tensor: Option<Py<PyAny>>,
    /// The CUDA stream on which the library that owns it worked when it was taken, if that is known.
    #[pyo3(get, name = "_stream")]
    pub stream: Option<u64>,
}

/// `array` as a `pykern.DeviceArray`.
fn device_array(py: Python<'_>, array: Array) -> PyResult<Bound<'_, PyAny>> {
    static CLASS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    note_in_use(py, array.array.device());
    CLASS.import(py, "pykern._arrays._device_array", "DeviceArray")?.call1((array,))
}

/// What a function gives for an array: a `DeviceArray` if it was given one, and otherwise one of NumPy's.
pub fn returned_array<'py>(
    py: Python<'py>,
    returned: ReturnedArray,
    arguments: &Arguments<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    static AS_ARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let ReturnedArray { mut array, viewed, is_argument } = returned;
    let (viewed, home) = (viewed.and_then(|at| arguments.objects[at].as_ref()), arguments.home.as_ref());
    match viewed.map(|viewed| (viewed, viewed.cast::<Array>())) {
        Some((viewed, _)) if is_argument => return Ok(viewed.clone()),
        Some((_, Ok(viewed))) if array.device().backend() != pykern::Backend::C => {
            return device_array(py, Array { array, ..Array::same_as(py, viewed.get()) });
        }
        Some((viewed, _)) if let Some(address) = array.address() => {
            let (axes, owner) = ((array.shape(), array.strides()), Box::new(viewed.clone().unbind()));
            // SAFETY: they are elements of that argument.
            array =
                unsafe { AnyArray::foreign(array.device(), address, array.dtype(), axes, array.is_writable(), owner) }
                    .or_raise()?;
        }
        _ => {}
    }
    let array = Array { array, interpreted: home.is_some_and(|home| home.interprets), tensor: None, stream: None };
    if home.is_some() { device_array(py, array) } else { AS_ARRAY.import(py, "numpy", "asarray")?.call1((array,)) }
}

#[pymethods]
impl Array {
    #[new]
    fn same_as(py: Python, other: &Array) -> Array {
        let tensor = other.tensor.as_ref().map(|tensor| tensor.clone_ref(py));
        Array { array: other.array.clone(), tensor, ..*other }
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

    #[getter]
    fn _opencl_buffer(&self) -> Option<u64> {
        self.array.opencl_buffer()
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
        device_array(py, Array { array: view, ..Array::same_as(py, self) })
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

    /// As `_lend`, for a library that will use it only on CUDA's streams. Those wait, and the host does not.
    fn _lend_to_streams(&self, py: Python) -> PyResult<()> {
        unstable::check_readable().or_raise()?;
        let mut turn = Turn::default();
        // SAFETY: no stream is named.
        unsafe { turn.add(self.array.device(), Others::All) };
        py.detach(|| turn.report_known_faults().and_then(|()| turn.end())).or_raise().map(|()| self.array.share())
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
        unsafe { super::buffer::fill(this, view, flags) }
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
    let mut turn = Turn::default();
    add_chosen_stream(py, &mut turn, &backend.device)?;
    let array = in_turn(&turn, || py.detach(|| AnyArray::new(&backend.device, dtype, &shape, zeroed)).or_raise())?;
    device_array(py, Array { array, interpreted: backend.interprets, tensor: None, stream: None })
}

/// Another library's memory, which `owner` keeps alive. `layout` is its shape and strides.
#[pyfunction]
#[pyo3(signature = (backend, address, dtype, layout, writable, owner, stream = None))]
fn borrow<'py>(
    backend: &Backend,
    address: u64,
    dtype: &Bound<'py, PyAny>,
    layout: (Vec<usize>, Vec<isize>),
    writable: bool,
    owner: Py<PyAny>,
    stream: Option<u64>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = dtype.py();
    let dtype = Numpy::get(py)?.dtype(dtype)?;
    let tensor = torch::tensor_behind(owner.bind(py))?.map(Bound::unbind);
    // SAFETY: an array protocol promises this.
    let array = unsafe {
        AnyArray::foreign(&backend.device, address, dtype, (&layout.0, &layout.1), writable, Box::new(owner))
    };
    device_array(py, Array { array: array.or_raise()?, interpreted: backend.interprets, tensor, stream })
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
