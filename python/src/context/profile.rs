//! The base of `pykern.Profile`.

use std::path::PathBuf;

use pykern::{ProfileRow, unstable};
use pyo3::prelude::*;

use super::scopes::Observer;
use crate::error::OrRaise;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Profile>()
}

#[pyclass(frozen, subclass, module = "pykern._native")]
struct Profile(pykern::Profile);

type Row = (String, String, String, String, u64, f64, u64, f64);

#[pymethods]
impl Profile {
    #[new]
    fn new() -> Profile {
        Profile(unstable::new_profile())
    }

    /// Writes the first 262,144 events in the JSON format that Perfetto and `chrome://tracing` open.
    fn save_trace(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save_trace(path)).or_raise()
    }

    fn _rows(&self) -> Vec<Row> {
        let fields = |ProfileRow { name, scope, kernel, device, calls, device_time, bytes, compile_time, .. }| {
            let device = device.trim_end_matches(":0").to_owned();
            (name, scope, kernel, device, calls, device_time.as_secs_f64(), bytes, compile_time.as_secs_f64())
        };
        self.0.rows().into_iter().map(fields).collect()
    }

    fn _new_observer(&self) -> Observer {
        Observer(unstable::Observer::profile(&self.0))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        self.0.to_string()
    }
}
