//! Which kernels and CPU functions of a file a verb works on.

use pykern::{Backend, Function, Kernel, Module, Param, unstable};

use super::usage::Selection;
use super::{Failure, Outcome};

impl Selection {
    /// The kernel that is named, or else all of the file's.
    pub fn kernels(&self, module: &Module) -> pykern::Result<Vec<Kernel>> {
        self.kernel.as_ref().map_or_else(|| module.kernels(), |name| Ok(vec![module.kernel(name)?]))
    }

    /// The same, but if it names a CPU function or the file has only those, the kernels that they launch.
    pub fn kernels_for(&self, module: &Module, backend: Backend) -> pykern::Result<Vec<Kernel>> {
        let mut functions = unstable::function_names(module)?;
        functions.retain(|name| self.kernel.as_ref().map_or(module.kernel_names().is_err(), |chosen| chosen == name));
        let typed = unstable::typed_function_names(module)?;
        if functions.iter().any(|name| typed.contains(name)) {
            functions.retain(|name| typed.contains(name));
        }
        let mut kernels = Vec::new();
        for name in functions {
            kernels.extend(unstable::array_kernels(&module.function(&name)?, backend)?);
        }
        if kernels.is_empty() { self.kernels(module) } else { Ok(kernels) }
    }
}

pub enum Subject {
    Kernel(Kernel),
    Function(Function),
}

impl Subject {
    /// The one that is named, or else the file's only kernel, or in a file with no kernel, its only function.
    pub fn one(module: &Module, selection: &Selection) -> Outcome<Subject> {
        let functions = unstable::function_names(module)?;
        Ok(match (&selection.kernel, &functions[..]) {
            (Some(name), _) if functions.contains(name) => Subject::Function(module.function(name)?),
            (Some(name), _) => Subject::Kernel(module.kernel(name)?),
            (None, _) if functions.is_empty() || module.kernel_names().is_ok() => {
                Subject::Kernel(module.only_kernel()?)
            }
            (None, [name]) => Subject::Function(module.function(name)?),
            (None, names) => {
                return Err(Failure::input(format!(
                    "the file has no kernel, and {} functions: {}\n  = help: pick one with `--kernel`",
                    names.len(),
                    names.join(", ")
                )));
            }
        })
    }

    /// The one that is named, or else the file's kernels, and its functions whose parameters have types.
    pub fn all(module: &Module, selection: &Selection) -> Outcome<Vec<Subject>> {
        let has_kernels = module.kernel_names().is_ok();
        let functions = if selection.kernel.is_none() { unstable::typed_function_names(module)? } else { Vec::new() };
        if selection.kernel.is_some() || !has_kernels && functions.is_empty() {
            return Ok(vec![Subject::one(module, selection)?]);
        }
        let kernels = if has_kernels { module.kernels()? } else { Vec::new() };
        let functions = functions.iter().map(|name| Ok(Subject::Function(module.function(name)?)));
        kernels.into_iter().map(|kernel| Ok(Subject::Kernel(kernel))).chain(functions).collect()
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Subject::Kernel(_) => "kernel",
            Subject::Function(_) => "function",
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Subject::Kernel(kernel) => kernel.name(),
            Subject::Function(function) => function.name(),
        }
    }

    pub fn sources(&self) -> &unstable::Sources {
        match self {
            Subject::Kernel(kernel) => unstable::kernel_sources(kernel),
            Subject::Function(function) => unstable::function_sources(function),
        }
    }

    /// The leaves of its parameters.
    pub fn params(&self) -> Vec<Param> {
        match self {
            Subject::Kernel(kernel) => kernel.params(),
            Subject::Function(function) => unstable::function_params(function),
        }
    }
}
