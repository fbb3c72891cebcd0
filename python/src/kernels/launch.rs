//! Calling a kernel. A launch on NumPy arrays or device arrays runs no Python code.

use std::fmt;

use pykern::unstable::MAX_AXES;
use pykern::{Checks, Launch, Size, unstable};
use pyo3::exceptions::{PyRuntimeWarning, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyString, PyTuple};
use smallvec::SmallVec;

use super::interpreter::CheckedLaunch;
use super::kernel::Compiled;
use super::shard::launch_elsewhere;
use crate::arrays::argument::Arguments;
use crate::arrays::array::Array;
use crate::context::backend::{Backend, current_backend, may_interpret};
use crate::error::OrRaise;
use crate::threads::without_gil;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(check_launch, module)?)?;
    module.add_function(wrap_pyfunction!(explain_launch, module)?)?;
    module.add_class::<Launcher>()
}

/// The base of `pykern.Kernel`, which gives it `_compiled`, `_launch` and `_interpret`.
#[pyclass(frozen, subclass, module = "pykern._native")]
struct Launcher;

#[pymethods]
impl Launcher {
    #[new]
    #[pyo3(signature = (*_args, **_keywords))]
    fn new(_args: &Bound<PyTuple>, _keywords: Option<&Bound<PyDict>>) -> Launcher {
        Launcher
    }

    #[pyo3(signature = (*args, **keywords))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<()> {
        let py = this.py();
        // `backend="python"` may be the first mention of the interpreter.
        if (may_interpret() || keywords.is_some()) && is_for_interpreter(args, keywords)? {
            return this.call_method1(intern!(py, "_interpret"), (args, keywords)).map(drop);
        }
        let compiled = match this.getattr(intern!(py, "_compiled"))?.cast_into::<Compiled>() {
            Ok(compiled) if compiled.get().is_current(py) => compiled,
            _ => return this.call_method1(intern!(py, "_launch"), (args, keywords)).map(drop),
        };
        let mut call = Call::new(compiled.get());
        if let Err(error) = call.read(args, keywords) {
            // A kernel with guards stands for a function, which can be compiled for other kinds of argument.
            return match compiled.get().is_guarded() && error.is_instance_of::<PyTypeError>(py) {
                true => this.call_method1(intern!(py, "_launch"), (args, keywords)).map(drop),
                false => launch_elsewhere(this, args, keywords, error),
            };
        }
        let backend = call.backend.take().map_or_else(|| call.arguments.backend(py), Ok)?;
        let (launch, args) = (call.launch_on(&backend), call.arguments.args());
        let unchecked = call.compiled.kernel.checks() == Checks::Off;
        // SAFETY: no Python object is used, and whoever turned the checks off has promised that nothing faults.
        call.arguments.writing(0, || unsafe {
            without_gil(py, || if unchecked { launch.launch_unchecked(args) } else { launch.launch(args) })
        })
    }
}

/// This is settled before the kernel is compiled, since the interpreter takes statements that the compiler refuses.
fn is_for_interpreter(args: &Bound<PyTuple>, keywords: Option<&Bound<PyDict>>) -> PyResult<bool> {
    let py = args.py();
    let named = keywords.map(|keywords| keywords.get_item(intern!(py, "backend"))).transpose()?.flatten();
    if let Some(name) = named.as_ref().and_then(|name| name.extract::<&str>().ok()) {
        return Ok(Backend::named(py, name)?.interprets);
    }
    if !may_interpret() {
        return Ok(false);
    }
    let mut objects = args.iter().chain(keywords.into_iter().flatten().map(|(_, value)| value));
    let home = objects.find_map(|object| Some(object.cast::<Array>().ok()?.get().backend()));
    Ok(home.map_or_else(|| current_backend(py), Ok)?.interprets)
}

/// Checks a launch for the interpreter, and gives its arguments as arrays and numbers.
#[pyfunction]
fn check_launch<'py>(
    compiled: &Compiled,
    args: &Bound<'py, PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<(CheckedLaunch, Vec<Option<Bound<'py, PyAny>>>)> {
    let (py, mut call) = (args.py(), Call::new(compiled));
    call.arguments.are_kept = true;
    call.read(args, keywords)?;
    if compiled.kernel.checks() == Checks::Full {
        let message = c"the `python` back end does not make the checks of `checks=\"full\"`: use `c` for those";
        PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), message, 2)?;
    }
    let backend = Backend::named(py, "python")?;
    let check = || unstable::check_launch(&call.launch_on(&backend), &backend.device, call.arguments.args()).or_raise();
    let checked = call.arguments.writing(0, check)?;
    Ok((CheckedLaunch::new(py, checked, unstable::kernel_sources(&compiled.kernel))?, call.arguments.objects.to_vec()))
}

/// What `--explain` says of the launch that a call would make.
#[pyfunction]
fn explain_launch<'py>(
    compiled: &Compiled,
    args: &Bound<'py, PyTuple>,
    keywords: &Bound<'py, PyDict>,
) -> PyResult<String> {
    let (py, mut call) = (args.py(), Call::new(compiled));
    call.read(args, Some(keywords))?;
    let backend = call.backend.take().map_or_else(|| call.arguments.backend(py), Ok)?;
    if backend.interprets {
        return Ok("It runs in Python, one work-item at a time.\n".into());
    }
    let (launch, args) = (call.launch_on(&backend), call.arguments.args());
    // SAFETY: no Python object is used.
    Ok(unstable::explanation(&unsafe { without_gil(py, || launch.source(args)) }?))
}

/// The arguments that a call would launch with.
pub fn arguments_of<'py>(
    compiled: &Compiled,
    args: &Bound<'py, PyTuple>,
    keywords: &Bound<'py, PyDict>,
) -> PyResult<Arguments<'py>> {
    let mut call = Call::new(compiled);
    call.read(args, Some(keywords))?;
    Ok(call.arguments)
}

/// What one call says.
struct Call<'a, 'py> {
    compiled: &'a Compiled,
    arguments: Arguments<'py>,
    global_size: Option<Size>,
    local_size: Option<Size>,
    backend: Option<Backend>,
}

impl<'a, 'py> Call<'a, 'py> {
    #[inline]
    fn new(compiled: &'a Compiled) -> Self {
        let arguments = Arguments::of_launch();
        Call { compiled, arguments, global_size: None, local_size: None, backend: None }
    }

    #[inline]
    fn read(&mut self, args: &Bound<'py, PyTuple>, keywords: Option<&Bound<'py, PyDict>>) -> PyResult<()> {
        for (at, object) in args.iter().enumerate() {
            self.arguments.push(object, &Parameter(self.compiled, at))?;
        }
        keywords.map_or(Ok(()), |keywords| self.read_keywords(keywords, args.len()))
    }

    /// The kernel's own parameters come before the launch's keywords.
    fn read_keywords(&mut self, keywords: &Bound<'py, PyDict>, positional: usize) -> PyResult<()> {
        let mut named = SmallVec::<[_; 8]>::new();
        for (key, value) in keywords {
            let key = key.cast::<PyString>()?.to_str()?;
            match (self.compiled.parameters.iter().position(|name| name == key), key) {
                (Some(at), _) if at >= positional => named.push((at, value)),
                (_, "global_size") => self.global_size = size(&value, key)?,
                (_, "local_size") => self.local_size = size(&value, key)?,
                (_, "backend") if value.is_none() => {}
                (_, "backend") => self.backend = Some(Backend::named(value.py(), value.extract()?)?),
                (Some(at), _) => {
                    return Err(PyTypeError::new_err(format!("{} was given twice", Parameter(self.compiled, at))));
                }
                (None, _) => {
                    let help = match key {
                        "checks" | "fp" => format!("\n  = help: launch `pk.kernel(the_kernel, {key}={value:?})`"),
                        _ => String::new(),
                    };
                    return Err(PyTypeError::new_err(format!(
                        "kernel `{}` has no parameter `{key}`\n  \
                         = note: its parameters are ({}), and a launch also takes global_size, local_size and backend{help}",
                        self.compiled.kernel.name(),
                        self.compiled.parameters.join(", ")
                    )));
                }
            }
        }
        named.sort_unstable_by_key(|&(at, _)| at);
        for (at, object) in named {
            (self.arguments.objects.len()..at).for_each(|_| self.arguments.skip());
            self.arguments.push(object, &Parameter(self.compiled, at))?;
        }
        Ok(())
    }

    #[inline]
    fn launch_on(&self, backend: &Backend) -> Launch<'a> {
        let mut launch = self.compiled.kernel.on(&backend.device);
        if let Some(size) = self.global_size {
            launch = launch.global_size(size);
        }
        if let Some(size) = self.local_size {
            launch = launch.local_size(size);
        }
        launch
    }
}

/// Displays as "parameter `x` of kernel `f`".
struct Parameter<'a>(&'a Compiled, usize);

impl fmt::Display for Parameter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.parameters.get(self.1) {
            Some(name) => write!(f, "parameter `{name}`")?,
            None => write!(f, "extra argument {}", self.1 + 1)?,
        }
        write!(f, " of kernel `{}`", self.0.kernel.name())
    }
}

/// An integer or a sequence of them, or `None` for the default.
pub fn size(value: &Bound<PyAny>, keyword: &str) -> PyResult<Option<Size>> {
    let wrong_type =
        |_| PyTypeError::new_err(format!("`{keyword}` takes one to three integers, but was given {value:?}"));
    let extent = |item: &Bound<PyAny>| match item.extract::<usize>() {
        Ok(extent) => Ok(extent),
        Err(error) if error.is_instance_of::<PyTypeError>(item.py()) => Err(wrong_type(error)),
        Err(_) => Err(PyValueError::new_err(format!("`{keyword}` cannot be {value:?}: it is negative or too large"))),
    };
    if value.is_none() {
        return Ok(None);
    }
    if value.is_instance_of::<PyInt>() || value.len().is_err() {
        return Ok(Some(extent(value)?.into()));
    }
    // One axis too many is enough for the launch to refuse.
    let extents = value.try_iter().map_err(wrong_type)?.take(MAX_AXES + 1).map(|item| extent(&item?));
    Ok(Some(extents.collect::<PyResult<SmallVec<[usize; MAX_AXES + 1]>>>()?[..].into()))
}
