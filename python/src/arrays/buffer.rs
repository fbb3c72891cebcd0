//! The buffer protocol, for arrays in the host's memory.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;

use pykern::Backend;
use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;

use super::array::Array;

/// In the order of `DTYPES`.
const FORMATS: [&CStr; pykern::unstable::DTYPES.len()] =
    [c"?", c"b", c"h", c"i", c"l", c"B", c"H", c"I", c"L", c"e", c"f", c"d", c"Zf", c"Zd"];

/// # Safety
/// `view` is the one that Python has asked to have filled in.
pub unsafe fn fill(exporter: Bound<Array>, view: *mut ffi::Py_buffer, flags: c_int) -> PyResult<()> {
    let (array, asks) = (&exporter.get().array, |flag| flags & flag == flag);
    // SAFETY: the caller's promise. A refusal must leave it with no object.
    let view = unsafe {
        view.write(ffi::Py_buffer::new());
        &mut *view
    };
    let (Backend::C, Some(address)) = (array.device().backend(), array.address()) else {
        return Err(PyBufferError::new_err(format!("the array is on {}: copy it with `.numpy()`", array.device())));
    };
    if asks(ffi::PyBUF_WRITABLE) && !array.is_writable() {
        return Err(PyBufferError::new_err("the array is read-only"));
    }
    // With no elements it has no memory, but some consumers refuse null.
    view.buf = if address == 0 {
        ptr::dangling_mut::<u128>().cast()
    } else {
        ptr::with_exposed_provenance_mut(address as usize)
    };
    view.itemsize = array.dtype().size() as isize;
    view.len = array.shape().iter().product::<usize>() as isize * view.itemsize;
    view.readonly = (!array.is_writable()).into();
    view.ndim = array.shape().len() as c_int;
    // These lie in the exporter, which never changes.
    view.shape = array.shape().as_ptr().cast_mut().cast();
    view.strides = array.strides().as_ptr().cast_mut();
    if asks(ffi::PyBUF_FORMAT) {
        view.format = FORMATS[array.dtype() as usize].as_ptr().cast_mut();
    }
    let orders = [
        (asks(ffi::PyBUF_C_CONTIGUOUS) || !asks(ffi::PyBUF_STRIDES), b'C'),
        (asks(ffi::PyBUF_F_CONTIGUOUS), b'F'),
        (asks(ffi::PyBUF_ANY_CONTIGUOUS), b'A'),
    ];
    // SAFETY: the view is complete.
    if orders.iter().any(|&(asked, order)| asked && unsafe { ffi::PyBuffer_IsContiguous(view, order as c_char) } == 0) {
        return Err(PyBufferError::new_err("the array is not contiguous: pass its `.copy()`"));
    }
    if !asks(ffi::PyBUF_STRIDES) {
        view.strides = ptr::null_mut();
    }
    if !asks(ffi::PyBUF_ND) {
        (view.shape, view.ndim) = (ptr::null_mut(), 1);
    }
    view.obj = exporter.into_ptr();
    Ok(())
}
