//! Modules, and the kernels that are taken from them.

use pykern::{Checks, Fp, unstable};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use super::guards::Guards;
use super::structure::{Described, describe_sources};
use crate::error::OrRaise;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(check_options, module)?)?;
    module.add_function(wrap_pyfunction!(is_in_vocabulary, module)?)?;
    module.add_class::<Module>()?;
    module.add_class::<Compiled>()
}

fn choice<T: Copy>(
    option: &str,
    all: impl Iterator<Item = T>,
    name: fn(T) -> &'static str,
    given: &str,
) -> PyResult<T> {
    let choices = Vec::from_iter(all);
    choices.iter().copied().find(|&choice| name(choice) == given).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&choice| format!("{:?}", name(choice))).collect();
        PyValueError::new_err(format!("`{option}` is {given:?}, but must be one of {}", names.join(", ")))
    })
}

fn options(fp: Option<&str>, checks: Option<&str>) -> PyResult<(Option<Fp>, Option<Checks>)> {
    let fp = fp.map(|given| choice("fp", Fp::all(), Fp::name, given)).transpose()?;
    Ok((fp, checks.map(|given| choice("checks", Checks::all(), Checks::name, given)).transpose()?))
}

#[pyfunction]
fn check_options(fp: Option<&str>, checks: Option<&str>) -> PyResult<()> {
    options(fp, checks).map(drop)
}

#[pyfunction]
fn is_in_vocabulary(module: &str, name: &str) -> bool {
    unstable::is_in_vocabulary(module, name)
}

#[pyclass(frozen, module = "pykern._native")]
pub struct Module(pub pykern::Module);

#[pymethods]
impl Module {
    #[staticmethod]
    fn of_captured(files: Vec<(String, String)>) -> PyResult<Module> {
        // SAFETY: whoever writes an `Extern` vouches for its code.
        unsafe { unstable::captured_module(files) }.map(Module).or_raise()
    }

    #[pyo3(signature = (*, fp = None, checks = None, single = false, elementwise = false, types = Vec::new()))]
    fn with_options(
        &self,
        fp: Option<&str>,
        checks: Option<&str>,
        single: bool,
        elementwise: bool,
        types: Vec<(String, String)>,
    ) -> PyResult<Module> {
        let mut module = self.0.clone().single(single).elementwise(elementwise);
        let (fp, checks) = options(fp, checks)?;
        if let Some(fp) = fp {
            module = module.fp(fp);
        }
        if let Some(checks) = checks {
            module = module.checks(checks);
        }
        types.iter().try_fold(module, |module, (name, ty)| module.param_type(name, ty)).map(Module).or_raise()
    }

    /// The function `name` as a kernel, or else the only kernel.
    fn kernel(&self, py: Python, name: Option<&str>) -> PyResult<Compiled> {
        py.detach(|| name.map_or_else(|| self.0.only_kernel(), |name| self.0.kernel(name)))
            .map(Compiled::new)
            .or_raise()
    }
}

/// A kernel, which stands for its function while its guards hold.
#[pyclass(frozen, module = "pykern._native")]
pub struct Compiled {
    pub kernel: pykern::Kernel,
    #[pyo3(get)]
    pub parameters: Vec<String>,
    guards: Option<Py<Guards>>,
}

impl Compiled {
    pub fn new(kernel: pykern::Kernel) -> Compiled {
        Compiled { parameters: kernel.params().into_iter().map(|param| param.name).collect(), kernel, guards: None }
    }

    pub fn is_guarded(&self) -> bool {
        self.guards.is_some()
    }
}

#[pymethods]
impl Compiled {
    #[getter]
    fn name(&self) -> &str {
        self.kernel.name()
    }

    #[getter]
    fn sources<'py>(&self, py: Python<'py>) -> PyResult<Described<'py>> {
        describe_sources(py, unstable::kernel_sources(&self.kernel))
    }

    fn guarded_by(&self, guards: Py<Guards>) -> Compiled {
        Compiled { kernel: self.kernel.clone(), parameters: self.parameters.clone(), guards: Some(guards) }
    }

    #[inline]
    pub fn is_current(&self, py: Python) -> bool {
        self.guards.as_ref().is_none_or(|guards| guards.get().hold(py))
    }

    fn source(&self, py: Python, backend: &str, as_launched: bool) -> PyResult<String> {
        let source = if as_launched { pykern::Kernel::source_as_launched } else { pykern::Kernel::source };
        py.detach(|| source(&self.kernel, backend.parse()?)).or_raise()
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.guards)
    }
}
