//! The library's errors as Python's exceptions.

use std::cell::Cell;

use pykern::Error;
use pyo3::exceptions::{PyOSError, PyTypeError, PyValueError};
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(pykern._errors, BackendError);
import_exception!(pykern._errors, CompileError);
import_exception!(pykern._errors, GraphError);
import_exception!(pykern._errors, KernelFault);

const CARRIED: &str = "error: Python raised an exception";

thread_local! {
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// An error that takes an exception through the library, to be raised again by this thread's `or_raise`.
pub fn carry(raised: PyErr) -> Error {
    RAISED.set(Some(raised));
    Error::Backend(CARRIED.into())
}

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for pykern::Result<T> {
    #[inline]
    fn or_raise(self) -> PyResult<T> {
        let outcome = self.map_err(exception);
        crate::warnings::issue_waiting()?;
        outcome
    }
}

#[cold]
fn exception(error: Error) -> PyErr {
    // A signal's handler stops a launch with an error, and what it raised takes the place of that.
    if let Err(raised) = Python::attach(crate::process::run_handlers) {
        return raised;
    }
    if let Some(raised) = RAISED.take().filter(|_| error.report().starts_with(CARRIED)) {
        return raised;
    }
    let message = error.to_string();
    match error {
        Error::Compile(_) => CompileError::new_err(message),
        Error::Type(_) => PyTypeError::new_err(message),
        Error::Value(_) => PyValueError::new_err(message),
        Error::Fault(_) => KernelFault::new_err(message),
        Error::Graph(_) => GraphError::new_err(message),
        Error::Io(_) => PyOSError::new_err(message),
        _ => BackendError::new_err(message),
    }
}
