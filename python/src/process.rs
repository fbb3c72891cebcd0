//! What belongs to the whole process: standard output, Ctrl-C and the command.

use std::ffi::OsString;

use pykern::unstable;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::{ffi, intern};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    unstable::set_printer(print);
    crate::warnings::collect();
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
        // A closed or missing stream does not stop a kernel, but Ctrl-C must still be raised once it has ended.
        if written.is_err_and(|error| error.is_instance_of::<PyKeyboardInterrupt>(py)) {
            // SAFETY: it may be called at any time.
            unsafe { ffi::PyErr_SetInterrupt() };
        }
    });
}

#[pyfunction]
fn stop_on_interrupt(thread: usize) {
    unstable::stop_on_interrupt(thread);
}

#[pyfunction]
fn run_command(py: Python, args: Vec<OsString>) -> u8 {
    pykern::on_warning(|warning| eprintln!("{warning}"));
    py.detach(|| crate::command::main(args))
}
