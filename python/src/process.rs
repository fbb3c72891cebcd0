//! What belongs to the whole process: standard output, signals, its packages, its end and the command.

use std::cell::Cell;
use std::ffi::{OsString, c_int, c_void};

use pykern::unstable;
use pyo3::exceptions::{PyException, PyOSError};
use pyo3::prelude::*;
use pyo3::{ffi, intern};

thread_local! {
    /// What a signal's handler has raised while the library was working.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    unstable::set_printer(print);
    let import_path = module.py().import("sys")?.getattr("path")?;
    unstable::set_import_path(import_path.try_iter()?.filter_map(|folder| folder.ok()?.extract().ok()).collect());
    crate::warnings::collect();
    module.py().import("atexit")?.call_method1("register", (wrap_pyfunction!(tell_unread_faults, module)?,))?;
    module.add_function(wrap_pyfunction!(stop_on_interrupt, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)
}

/// Through `sys.stdout`, so that it keeps its order with Python's prints and reaches a notebook.
fn print(text: &str) {
    Python::try_attach(|py| {
        let written = py.import(intern!(py, "sys")).and_then(|sys| {
            let out = sys.getattr(intern!(py, "stdout"))?;
            out.call_method1(intern!(py, "write"), (text,))?;
            out.call_method0(intern!(py, "flush"))
        });
        // A closed or missing stream does not stop a kernel, but a handler may run within the stream's code.
        if let Err(error) = written
            && unstable::can_be_interrupted()
            && may_be_a_handlers(py, &error)
        {
            keep(error);
        }
    });
}

/// A stream that is broken raises from C, or else with an `errno`.
fn may_be_a_handlers(py: Python, error: &PyErr) -> bool {
    let has_errno =
        error.is_instance_of::<PyOSError>(py) && error.value(py).getattr("errno").is_ok_and(|it| !it.is_none());
    !error.is_instance_of::<PyException>(py) || error.traceback(py).is_some() && !has_errno
}

/// Runs the handlers of the signals that have come, unless one has raised already.
pub fn run_handlers(py: Python) -> PyResult<()> {
    RAISED.take().map_or_else(|| py.check_signals(), Err)
}

/// Holds what a handler raised until the library's error can give way to it. Where there is no error, since the work had
/// all but ended, Python raises it at its next instruction.
fn keep(raised: PyErr) {
    extern "C" fn raise_kept(_: *mut c_void) -> c_int {
        RAISED.take().map_or(0, |raised| {
            Python::attach(|py| raised.restore(py));
            -1
        })
    }
    RAISED.set(Some(raised));
    // SAFETY: it may be called at any time, and the main thread makes the call.
    unsafe { ffi::Py_AddPendingCall(Some(raise_kept), std::ptr::null_mut()) };
}

#[pyfunction]
fn stop_on_interrupt(thread: usize) {
    unstable::stop_on_interrupt(thread, || {
        Python::try_attach(|py| run_handlers(py).map_err(keep).is_err()) == Some(true)
    });
}

/// Python ends before the library's own handler runs, and its drivers are in better shape now.
#[pyfunction]
fn tell_unread_faults(py: Python) {
    py.detach(unstable::tell_unread_faults);
}

#[pyfunction]
fn run_command(py: Python, args: Vec<OsString>) -> u8 {
    py.detach(|| crate::command::main(args))
}
