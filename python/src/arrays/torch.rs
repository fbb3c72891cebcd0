//! PyTorch's tensors: reading them in place, checking that their memory is still there, and moving their version
//! counters when they are written.
//!
//! PyTorch is never imported here. A program that has tensors has imported it.

use std::ops::Range;

use pykern::{Arg, unstable};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyMemoryView, PyType};

use super::array::Array;
use super::dlpack::Exchange;
use super::numpy::Numpy;

/// Objects that lend each other memory form no chain this long, unless it is a loop.
const MAX_LENDERS: usize = 64;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(check_storage, module)?)?;
    module.add_function(wrap_pyfunction!(note_written, module)?)
}

pub struct Torch {
    tensor: Py<PyType>,
    /// Older versions have none.
    exchange: Option<&'static Exchange>,
    is_neg: Py<PyAny>,
    /// It takes a tuple of tensors.
    move_versions: Py<PyAny>,
}

static TORCH: PyOnceLock<Torch> = PyOnceLock::new();

impl Torch {
    /// `None` until the program has imported it.
    #[inline]
    pub fn get(py: Python) -> PyResult<Option<&'static Torch>> {
        if let Some(torch) = TORCH.get(py) {
            return Ok(Some(torch));
        }
        Ok(Torch::find(py)?.map(|torch| TORCH.get_or_init(py, || torch)))
    }

    /// As `get`, but it does not look for it.
    #[inline]
    pub fn known(py: Python) -> Option<&'static Torch> {
        TORCH.get(py)
    }

    #[inline(never)]
    fn find(py: Python) -> PyResult<Option<Torch>> {
        static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
        let Some(module) = MODULES.import(py, "sys", "modules")?.get_item(intern!(py, "torch"))? else {
            return Ok(None);
        };
        let found = py.import("pykern._torch")?.call_method1("tensor_type_and_mover", (module,))?;
        let found: Option<(Bound<PyType>, Py<PyAny>)> = found.extract()?;
        let Some((tensor, move_versions)) = found else { return Ok(None) };
        let (exchange, is_neg) = (Exchange::of(&tensor), tensor.getattr("is_neg")?.unbind());
        Ok(Some(Torch { tensor: tensor.unbind(), exchange, is_neg, move_versions }))
    }

    /// A plain tensor on the CPU as an argument. Any other, and every refusal, is left to `__dlpack__`.
    ///
    /// # Safety
    /// Its memory outlives `'a`, and no other thread races on it.
    #[inline]
    pub unsafe fn host_arg<'a>(&self, object: &Bound<PyAny>) -> PyResult<Option<Arg<'a>>> {
        let py = object.py();
        let Some(exchange) = self.exchange.filter(|_| object.get_type_ptr().cast() == self.tensor.as_ptr()) else {
            return Ok(None);
        };
        // SAFETY: it has that type, every tensor can be written, and the caller's promise.
        let Some((arg, dtype)) = (unsafe { exchange.host_arg(object) }) else { return Ok(None) };
        // DLPack cannot say these, and the table does not refuse them.
        let is_special = object.getattr(intern!(py, "requires_grad"))?.is_truthy()?
            || self.is_neg.bind(py).call1((object,))?.is_truthy()?
            || (matches!(dtype, pykern::DType::C64 | pykern::DType::C128)
                && object.call_method0(intern!(py, "is_conj"))?.is_truthy()?);
        Ok((!is_special).then_some(arg))
    }
}

/// The tensor that `object` is, or from which it has its memory.
pub fn tensor_behind<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    let py = object.py();
    let Some(torch) = Torch::get(py)? else { return Ok(None) };
    let (numpy, mut object) = (Numpy::get(py)?, object.clone());
    for _ in 0..MAX_LENDERS {
        let lender = if numpy.is_array(&object) {
            numpy.base(&object).map(Borrowed::to_owned)
        } else if object.get_type().is_subclass(torch.tensor.bind(py))? {
            return Ok(Some(object));
        } else if let Ok(array) = object.cast::<Array>() {
            return Ok(array.get().tensor.as_ref().map(|tensor| tensor.bind(py).clone()));
        } else if object.is_instance_of::<PyMemoryView>() {
            object.getattr(intern!(py, "obj")).ok()
        } else {
            object.getattr_opt(intern!(py, "__pykern_owner__")).ok().flatten()
        };
        let Some(lender) = lender else { break };
        object = lender;
    }
    Ok(None)
}

/// Refuses addresses that are not a tensor's. Its storage can shrink, move or be freed while the tensor and its views
/// remain, as under FSDP, and DLPack describes it as before.
#[pyfunction]
#[inline]
pub fn check_storage(tensor: &Bound<PyAny>, start: isize, end: isize) -> PyResult<()> {
    let py = tensor.py();
    let storage = tensor.call_method0(intern!(py, "untyped_storage"))?;
    let first: isize = storage.call_method0(intern!(py, "data_ptr"))?.extract()?;
    let bytes: isize = storage.call_method0(intern!(py, "nbytes"))?.extract()?;
    if start < first || end - first > bytes {
        return Err(PyValueError::new_err("the tensor's storage has been freed, resized or replaced"));
    }
    Ok(())
}

/// As [`check_storage`]: now, and before each run of the graph being recorded.
#[inline]
pub fn check_storage_for_each_run(tensor: &Bound<PyAny>, Range { start, end }: Range<isize>) -> PyResult<()> {
    static NOTE_IN_GRAPH: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    check_storage(tensor, start, end)?;
    if unstable::is_recording() {
        NOTE_IN_GRAPH.import(tensor.py(), "pykern._context._graphs", "note_storage")?.call1((tensor, start, end))?;
    }
    Ok(())
}

/// Moves a tensor's version counter: now, or in each run of the graph being recorded.
#[inline]
pub fn move_version(tensor: &Bound<PyAny>) -> PyResult<()> {
    static NOTE_IN_GRAPH: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = tensor.py();
    if unstable::is_recording() {
        return NOTE_IN_GRAPH.import(py, "pykern._context._graphs", "note_tensor")?.call1((tensor,)).map(drop);
    }
    Torch::known(py).map_or(Ok(()), |torch| torch.move_versions.bind(py).call1(((tensor,),)).map(drop))
}

/// Moves the version counter of the tensor in which `array` lies, if any.
#[pyfunction]
fn note_written(array: &Bound<PyAny>) -> PyResult<()> {
    tensor_behind(array)?.map_or(Ok(()), |tensor| move_version(&tensor))
}
