//! The compiler's warnings as Python's.

use std::cell::RefCell;

use pyo3::exceptions::PyRuntimeWarning;
use pyo3::prelude::*;

thread_local! {
    /// Python may raise at a warning, or run any code, so each waits until the library has returned.
    static WAITING: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

pub fn collect() {
    pykern::on_warning(|warning| WAITING.with_borrow_mut(|waiting| waiting.push(warning.to_string())));
}

#[inline]
pub fn issue_waiting() -> PyResult<()> {
    if WAITING.with_borrow(Vec::is_empty) { Ok(()) } else { issue(WAITING.take()) }
}

#[cold]
fn issue(warnings: Vec<String>) -> PyResult<()> {
    Python::attach(|py| {
        let (module, category) = (py.import("warnings")?, py.get_type::<PyRuntimeWarning>());
        let level = callers_level(py);
        warnings.iter().try_for_each(|warning| module.call_method1("warn", (warning, &category, level)).map(drop))
    })
}

/// The `stacklevel` of the nearest frame that is not the package's own.
fn callers_level(py: Python) -> usize {
    let module_at = |depth: usize| -> PyResult<String> {
        py.import("sys")?.call_method1("_getframe", (depth,))?.getattr("f_globals")?.get_item("__name__")?.extract()
    };
    1 + (0..).take_while(|&depth| module_at(depth).is_ok_and(|name| name.starts_with("pykern."))).count()
}
