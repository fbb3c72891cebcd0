//! Where launches run, and which place is current.

use std::cell::RefCell;
use std::env;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use pykern::{Device, Error};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use super::variable::ContextVariable;
use crate::error::OrRaise;

pub const INTERPRETER: &str = "python";

/// A device, or the interpreter, whose arrays are those of `c`.
#[pyclass(frozen, eq, module = "pykern._native")]
#[derive(Clone, PartialEq)]
pub struct Backend {
    pub device: Device,
    #[pyo3(get)]
    pub interprets: bool,
}

/// Holds the `Backend` of a task or of a `use_backend` block.
static CHOSEN_IN_CONTEXT: PyOnceLock<ContextVariable> = PyOnceLock::new();

static INTERPRETER_IS_OPEN: AtomicBool = AtomicBool::new(false);

/// False in most programs, whose launches then need not ask.
#[inline]
pub fn may_interpret() -> bool {
    INTERPRETER_IS_OPEN.load(Relaxed)
}

thread_local! {
    static CHOSEN_BY_THREAD: RefCell<Option<Backend>> = const { RefCell::new(None) };
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let py = module.py();
    INTERPRETER_IS_OPEN.store(env::var_os("PYKERN_BACKEND").is_some_and(|name| name == INTERPRETER), Relaxed);
    let variable = CHOSEN_IN_CONTEXT.get_or_try_init(py, || ContextVariable::new(py, "pykern.backend"))?;
    module.add("chosen_backend", &variable.object)?;
    module.add_function(wrap_pyfunction!(current_backend, module)?)?;
    module.add_function(wrap_pyfunction!(is_backend_chosen, module)?)?;
    module.add_function(wrap_pyfunction!(all_backends, module)?)?;
    module.add_function(wrap_pyfunction!(backends_in_use, module)?)?;
    module.add_function(wrap_pyfunction!(forget_backends_in_use, module)?)?;
    module.add_class::<Backend>()
}

impl From<Device> for Backend {
    fn from(device: Device) -> Backend {
        Backend { device, interprets: false }
    }
}

impl Backend {
    fn open(name: &str) -> pykern::Result<Backend> {
        let interprets = name == INTERPRETER;
        INTERPRETER_IS_OPEN.fetch_or(interprets, Relaxed);
        let device = Device::open(if interprets { "c" } else { name }).map_err(|error| match error {
            Error::Value(unknown) => Error::Value(format!("{unknown}, or {INTERPRETER} for the interpreter")),
            other => other,
        })?;
        Ok(Backend { device, interprets })
    }
}

#[pymethods]
impl Backend {
    #[new]
    pub fn named(py: Python, name: &str) -> PyResult<Backend> {
        py.detach(|| Backend::open(name)).or_raise()
    }

    /// The shortest name that opens it.
    #[getter]
    pub fn name(&self) -> String {
        let name = if self.interprets { INTERPRETER.to_owned() } else { self.device.to_string() };
        name.trim_end_matches(":0").to_owned()
    }

    #[getter]
    fn description(&self) -> &str {
        if self.interprets { "the Python interpreter" } else { self.device.name() }
    }

    #[getter]
    fn is_gpu(&self) -> bool {
        self.device.is_gpu()
    }

    #[getter]
    fn compute_units(&self) -> usize {
        if self.interprets { 1 } else { self.device.compute_units() }
    }

    #[getter]
    fn max_group_size(&self) -> usize {
        self.device.max_group_size()
    }

    #[getter]
    fn max_local_bytes(&self) -> usize {
        self.device.max_local_bytes()
    }

    #[getter]
    fn memory_bytes(&self) -> Option<u64> {
        self.device.memory_bytes()
    }

    fn synchronize(&self, py: Python) -> PyResult<()> {
        py.detach(|| self.device.synchronize()).or_raise()
    }

    fn choose_for_thread(&self) {
        CHOSEN_BY_THREAD.set(Some(self.clone()));
    }
}

/// The context's back end, or else the thread's, or else the one that `PYKERN_BACKEND` names.
#[pyfunction]
#[inline]
pub fn current_backend(py: Python) -> PyResult<Backend> {
    static DEFAULT: LazyLock<pykern::Result<Backend>> = LazyLock::new(|| match env::var("PYKERN_BACKEND").as_deref() {
        Ok(INTERPRETER) => Backend::open(INTERPRETER),
        _ => Device::from_env().map(Backend::from),
    });
    let variable = CHOSEN_IN_CONTEXT.get(py).expect("the module has started");
    match variable.value(py)? {
        Some(chosen) => Ok(chosen.cast::<Backend>()?.get().clone()),
        None => CHOSEN_BY_THREAD.with_borrow(Clone::clone).map_or_else(|| DEFAULT.clone().or_raise(), Ok),
    }
}

/// Whether the program or its environment has named the current one.
#[pyfunction]
fn is_backend_chosen(py: Python) -> PyResult<bool> {
    let variable = CHOSEN_IN_CONTEXT.get(py).expect("the module has started");
    Ok(variable.value(py)?.is_some()
        || CHOSEN_BY_THREAD.with_borrow(Option::is_some)
        || env::var_os("PYKERN_BACKEND").is_some_and(|name| !name.is_empty()))
}

#[pyfunction]
fn all_backends(py: Python) -> Vec<Backend> {
    py.detach(|| pykern::Backend::all().flat_map(Device::list).flatten().map(Backend::from).collect())
}

/// The devices that have held an array, and so may have queued work. The GIL keeps a fork from finding it locked.
pub fn in_use(_: Python) -> MutexGuard<'static, Vec<Device>> {
    static IN_USE: Mutex<Vec<Device>> = Mutex::new(Vec::new());
    IN_USE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn note_in_use(py: Python, device: &Device) {
    let mut devices = in_use(py);
    if !devices.contains(device) {
        devices.push(device.clone());
    }
}

#[pyfunction]
fn backends_in_use(py: Python) -> Vec<Backend> {
    in_use(py).iter().cloned().map(Backend::from).collect()
}

#[pyfunction]
fn forget_backends_in_use(py: Python) {
    in_use(py).clear();
}
