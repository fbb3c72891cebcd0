//! A parsed kernel file, and the options with which its kernels are compiled.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::definition::Definition;
use super::imports::{self, Captured, Siblings};
use super::kernel::Kernel;
use super::leaves::Leaves;
use crate::compile::{self, Imports, MAX_FILE_BYTES, Settings, SourceFile};
use crate::error::{Error, Result, error};
use crate::options::{Backend, Checks, Fp};
use crate::signature::{Declared, ParamType};
use crate::structure::Sources;

/// A Python file that holds kernels. It is parsed, never executed.
///
/// Options set here apply to the kernels that are taken from it afterwards, and override their decorators'.
///
/// ```
/// # use pykern::{Fp, Module};
/// # let source = "@kernel\ndef scale(x, a: f32):\n    x[global_id(0)] *= a\n";
/// let scale = Module::new(source)?.fp(Fp::Exact).param_type("x", "Array[f32]")?.kernel("scale")?;
/// # Ok::<(), pykern::Error>(())
/// ```
#[derive(Clone)]
pub struct Module {
    parsed: Arc<compile::Module>,
    name: String,
    settings: Settings,
    fp: Option<Fp>,
    checks: Option<Checks>,
    /// Its kernels and functions are passed the leaves of their compound parameters.
    by_leaves: bool,
}

/// What a function's source and the module's options say together.
struct Options {
    params: Vec<Declared>,
    leaves: Leaves,
    positional: usize,
    settings: Settings,
    checks: Checks,
    /// The parameters by the source alone.
    declared: Vec<Declared>,
}

impl Module {
    /// Parses a string, which messages call `<string>`.
    pub fn new(source: impl AsRef<str>) -> Result<Module> {
        // The mark says that the text is UTF-8, whatever a comment in it claims.
        let mark = "\u{feff}";
        Module::from_reader("<string>", mark.as_bytes().chain(source.as_ref().trim_start_matches(mark).as_bytes()))
    }

    /// Parses bytes or a stream, in whatever encoding Python would accept. Messages call it `name`.
    pub fn from_reader(name: &str, reader: impl Read) -> Result<Module> {
        let file = imports::read(name.to_owned(), reader).map_err(|error| error!(Io, "cannot read {name}: {error}"))?;
        Module::parse(file, None)
    }

    /// Parses a file. Only a module that is opened this way can import the files beside it.
    pub fn open(path: impl AsRef<Path>) -> Result<Module> {
        Module::open_with(path.as_ref(), |siblings| siblings)
    }

    pub(crate) fn open_with<I: Imports + 'static>(path: &Path, imports: impl FnOnce(Siblings) -> I) -> Result<Module> {
        let read = || Ok((imports::read(path.display().to_string(), File::open(path)?)?, Siblings::of(path)?));
        let (file, siblings) =
            read().map_err(|error: std::io::Error| error!(Io, "cannot read {}: {error}", path.display()))?;
        Module::parse(file, Some(Box::new(imports(siblings))))
    }

    pub(crate) fn parse(file: SourceFile, imports: Option<Box<dyn Imports>>) -> Result<Module> {
        let name = file.name.clone();
        if file.bytes.len() > MAX_FILE_BYTES {
            return Err(error!(Compile, "{name} is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20));
        }
        let parsed = Arc::new(compile::Module::parse(file, imports)?);
        Ok(Module { parsed, name, settings: Settings::default(), fp: None, checks: None, by_leaves: false })
    }

    pub(in crate::runtime) fn of_library(parsed: compile::Module, settings: Settings, checks: Checks) -> Module {
        Module {
            parsed: Arc::new(parsed),
            name: String::new(),
            fp: Some(settings.fp),
            settings,
            checks: Some(checks),
            by_leaves: true,
        }
    }

    /// Sets how closely floating-point arithmetic follows NumPy.
    #[must_use]
    pub fn fp(mut self, fp: Fp) -> Module {
        self.fp = Some(fp);
        self
    }

    /// Sets what is checked while a kernel runs.
    #[must_use]
    pub fn checks(mut self, checks: Checks) -> Module {
        self.checks = Some(checks);
        self
    }

    /// Makes every 64-bit float an `f32`, in parameters too.
    #[must_use]
    pub fn single(mut self, single: bool) -> Module {
        self.settings.single = single;
        self
    }

    /// Makes each kernel's first parameter the work-item's index, which a launch does not pass.
    #[must_use]
    pub fn elementwise(mut self, elementwise: bool) -> Module {
        self.settings.elementwise = elementwise;
        self
    }

    /// Gives a type, such as `f32`, `Array2D[u8]` or `gdoublep`, to the parameter `name` where it declares none.
    pub fn param_type(mut self, name: &str, ty: &str) -> Result<Module> {
        let ty = compile::parse_type(ty)?;
        self.settings.types.retain(|(other, _)| other != name);
        self.settings.types.push((name.to_owned(), ty));
        Ok(self)
    }

    /// The names of its kernels in order, or an error that says why it has none.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(self.parsed.kernel_names()?)
    }

    /// Checks the function `name` as a kernel. If a parameter has no type, that waits for the launch that gives it one.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let (kernel, declared) = self.declare(name)?;
        self.check_types_are_used(&declared)?;
        if kernel.is_typed() {
            kernel.checked()?;
        }
        Ok(kernel)
    }

    /// The function `name`, which is not a kernel and so is never elementwise.
    pub(in crate::runtime) fn definition(&self, name: &str) -> Result<Definition> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let plain = self.clone().elementwise(false);
        let Options { params, leaves, positional, settings, checks, declared } = plain.options(name)?;
        self.check_types_are_used(&declared)?;
        let (number, module, name) = (NEXT.fetch_add(1, Relaxed), self.parsed.clone(), name.to_owned());
        Ok(Definition { number, module, name, params, leaves, positional, settings, checks })
    }

    /// Checks its one kernel. It is an error to have several.
    pub fn only_kernel(&self) -> Result<Kernel> {
        match &self.kernel_names()?[..] {
            [name] => self.kernel(name),
            names => Err(error!(
                Compile,
                "{} has {} kernels: {}\n  = help: pick one by its name (`--kernel` in the command)",
                self.name,
                names.len(),
                names.join(", ")
            )),
        }
    }

    /// Checks all of its kernels, and reports the errors of every one. Each parameter needs a type.
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        let (mut kernels, mut params, mut messages) = (Vec::new(), Vec::new(), Vec::new());
        let mut has_untyped = false;
        for name in self.kernel_names()? {
            let checked = self.declare(&name).and_then(|(kernel, declared)| {
                params.extend(declared);
                // In a file that was written with no types, the first kernel's error says all that there is to say.
                if kernel.is_typed() || !std::mem::replace(&mut has_untyped, true) {
                    kernel.checked()?;
                }
                kernels.push(kernel);
                Ok(())
            });
            // A helper's error comes once for each kernel that calls it.
            messages
                .extend(checked.err().map(|error| error.report().to_owned()).filter(|text| !messages.contains(text)));
        }
        if !messages.is_empty() {
            return Err(Error::Compile(messages.join("\n\n")));
        }
        self.check_types_are_used(&params)?;
        Ok(kernels)
    }

    /// All of its kernels as one source; see [`Kernel::source`].
    pub fn source(&self, backend: Backend) -> Result<String> {
        let kernels = self.kernels()?;
        let checked = kernels.iter().map(|kernel| Ok(&**kernel.checked()?)).collect::<Result<Vec<_>>>()?;
        Ok(compile::plain_source(&checked, backend))
    }

    /// The kernel, not yet checked, and its parameters as the source declares them.
    fn declare(&self, name: &str) -> Result<(Kernel, Vec<Declared>)> {
        let Options { params, leaves, settings, checks, declared, .. } = self.options(name)?;
        Ok((Kernel::declare(self.parsed.clone(), name, params, leaves, settings, checks), declared))
    }

    fn options(&self, name: &str) -> Result<Options> {
        let declaration = self.parsed.declaration(name, &self.settings)?;
        let mut settings = Settings { fp: self.fp.or(declaration.fp).unwrap_or_default(), ..self.settings.clone() };
        let mut params = declaration.params.clone();
        settings.types.retain(|(name, ty)| {
            let untyped = params.iter_mut().find(|param| param.name == *name && param.ty.is_none());
            untyped.map(|param| param.ty = Some(*ty)).is_some()
        });
        let checks = self.checks.or(declaration.checks).unwrap_or_default();
        let leaves =
            Leaves::new(Sources { params: declaration.sources, captured: declaration.captured }, self.by_leaves);
        Ok(Options {
            params,
            leaves,
            positional: declaration.positional,
            settings,
            checks,
            declared: declaration.params,
        })
    }

    /// A type that changes nothing is a slip, unless it only repeats the source.
    fn check_types_are_used(&self, params: &[Declared]) -> Result<()> {
        let fits = |param: &Declared, ty: ParamType| param.ty.is_none_or(|declared| declared == ty);
        match self.settings.types.iter().find(|(name, ty)| !params.iter().any(|p| p.name == *name && fits(p, *ty))) {
            Some((name, _)) => Err(error!(Value, "a type was given for `{name}`, which is not an untyped parameter")),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Kernel {
    /// Parses and checks a source that holds one kernel. It needs no device. [`Module`] picks one of several, and sets
    /// options.
    pub fn new(source: impl AsRef<str>) -> Result<Kernel> {
        Module::new(source)?.only_kernel()
    }
}

/// The module of the first of these names and texts, which import each other as `_captured_0` and so on. It is
/// called [`by_leaves`].
///
/// # Safety
/// The C in any file whose name starts with `<extern ` is safe to run.
pub unsafe fn captured_module(files: Vec<(String, String)>) -> Result<Module> {
    let files = Captured(files);
    let first = files.file(0).unwrap_or(SourceFile { name: String::new(), bytes: Vec::new() });
    Module::parse(first, Some(Box::new(files))).map(by_leaves)
}

/// The same module, for a caller that cuts compound arguments into leaves itself.
pub fn by_leaves(module: Module) -> Module {
    Module { by_leaves: true, ..module }
}

/// The functions that a decorator marks as CPU functions, in order.
pub fn function_names(module: &Module) -> Result<Vec<String>> {
    Ok(module.parsed.function_names()?)
}

/// Those of them whose parameters all have types.
pub fn typed_function_names(module: &Module) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for name in function_names(module)? {
        let is_typed = module.options(&name)?.params.iter().all(|param| param.ty.is_some());
        names.extend(is_typed.then_some(name));
    }
    Ok(names)
}
