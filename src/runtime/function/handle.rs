//! A function that is called once on the CPU, or that a parallel algorithm applies.

use std::fmt;
use std::sync::Arc;

use super::arguments::residence_of;
use super::callable::Callable;
use super::repeat::RepeatedCall;
use super::returns::Returned;
use super::server::Sorter;
use crate::abi::heap::Residence;
use crate::compile::{Settings, Summary};
use crate::dtype::DType;
use crate::error::{Error, Result, error};
use crate::options::Checks;
use crate::runtime::arrays::arg::{Arg, PerParam, Value};
use crate::runtime::kernels::chain::Chain;
use crate::runtime::kernels::definition::Definition;
use crate::runtime::kernels::infer::infer_types;
use crate::runtime::kernels::linked::Linked;
use crate::runtime::kernels::module::Module;
use crate::runtime::kernels::twins::{same_twins, twins};
use crate::runtime::launch::builder::Launch;
use crate::runtime::output;
use crate::signature::{Declared, ParamType};

/// A Python function that returns a value. [`Module::function`](crate::Module::function) gives one.
///
/// [`call`](Function::call) runs it once. It may use `prange`, recursion and NumPy's array code, which runs where its
/// arrays are. The parallel algorithms take one too. It is compiled for each set of argument types, and clones share
/// what has been compiled.
///
/// ```
/// # use pykern::{Module, args};
/// let source = "
/// def sum_of_squares(x):
///     total = 0.0
///     for i in prange(len(x)):
///         total += x[i] ** 2
///     return total
/// ";
/// let total: f64 = Module::new(source)?.function("sum_of_squares")?.call(args![&[3.0, 4.0]])?;
/// assert_eq!(total, 25.0);
/// # Ok::<(), pykern::Error>(())
/// ```
#[derive(Clone)]
pub struct Function(Arc<Inner>);

struct Inner {
    definition: Definition,
    /// By the types that the untyped parameters took.
    callables: Chain<Specialised>,
    summaries: Chain<(Vec<ParamType>, Summary)>,
    linked: Linked,
}

/// A function as compiled for some calls.
struct Specialised {
    inferred: Vec<ParamType>,
    twins: Vec<[usize; 2]>,
    residence: Residence,
    checks: Checks,
    callable: Callable,
}

impl Module {
    /// The function `name`, to call on the CPU or to give to a parallel algorithm. It is checked when it is used.
    pub fn function(&self, name: &str) -> Result<Function> {
        let (callables, summaries, linked) = Default::default();
        Ok(Function(Arc::new(Inner { definition: self.definition(name)?, callables, summaries, linked })))
    }
}

impl Function {
    /// The function's name.
    pub fn name(&self) -> &str {
        &self.0.definition.name
    }

    /// The function as self-contained C for people to read, in which a `prange` is a plain loop. Each parameter needs
    /// a type.
    pub fn source(&self) -> Result<String> {
        Ok(self.0.definition.module.function_source(self.name(), &self.0.definition.settings)?)
    }

    /// # Safety
    /// If it is `unchecked` or asks for no checks, the call would not fault.
    pub(crate) unsafe fn run(&self, args: &[Arg], unchecked: bool, sort: Sorter) -> Result<Returned> {
        let checks = if unchecked { Checks::Off } else { self.0.definition.checks };
        // SAFETY: the caller's promise.
        let call = |args: &[Arg]| unsafe {
            self.callable_for(args, checks)?.call(args, sort, |_, _: &Launch, _: &[Arg]| Ok(()))
        };
        self.0.definition.leaves.of(("function", self.name()), args, call)
    }

    /// There is none unless each argument is passed as it is.
    pub(crate) fn for_repeats(&self, args: &[Arg]) -> Result<Option<RepeatedCall>> {
        if self.0.definition.leaves.are_cut {
            return Ok(None);
        }
        self.callable_for(args, self.0.definition.checks)?.for_repeats(args)
    }

    pub(super) fn callable_for(&self, args: &[Arg], checks: Checks) -> Result<&Callable> {
        self.check_given(args.len(), |at| !matches!(args[at].value, Value::Omitted))?;
        let mut inferred = PerParam::new();
        infer_types(self.name(), self.declared(), &self.0.definition.leaves, args, &mut inferred)?;
        let residence = residence_of(args);
        let callable = self.callable(&inferred, &[], residence, checks)?;
        if callable.whole.apart.is_empty() {
            return Ok(callable);
        }
        self.callable(&inferred, &twins(&callable.whole, args)?, residence, checks)
    }

    /// `inferred` has the types of the untyped parameters.
    pub(super) fn callable(
        &self,
        inferred: &[ParamType],
        twins: &[[usize; 2]],
        residence: Residence,
        checks: Checks,
    ) -> Result<&Callable> {
        let Inner { definition: Definition { module, name, params, .. }, callables, .. } = &*self.0;
        let compile = || {
            let untyped = params.iter().filter(|param| param.ty.is_none());
            let function = module.cpu_function(
                name,
                &Settings {
                    sanitised: checks == Checks::Full,
                    twins: twins.to_vec(),
                    residence,
                    ..self.typed(untyped, inferred)
                },
            )?;
            function.serial.warnings.iter().for_each(|warning| output::warn(warning));
            let callable = Callable::new(module, function, params, checks);
            Ok::<_, Error>(Specialised {
                inferred: inferred.to_vec(),
                twins: twins.to_vec(),
                residence,
                checks,
                callable,
            })
        };
        let suits = |known: &Specialised| {
            // Without array code, the steps are left to each launch.
            let is_at_home = known.residence == residence || known.callable.heap.is_none() && !residence.on_device;
            known.inferred == inferred && same_twins(&known.twins, twins) && known.checks == checks && is_at_home
        };
        Ok(&callables.find_or_add(suits, compile)?.callable)
    }

    fn typed<'a>(&self, params: impl Iterator<Item = &'a Declared>, types: &[ParamType]) -> Settings {
        let mut settings = self.0.definition.settings.clone();
        settings.types.extend(params.map(|param| param.name.clone()).zip(types.iter().copied()));
        settings
    }

    pub(crate) fn declared(&self) -> &[Declared] {
        &self.0.definition.params
    }

    /// Refuses too many arguments, or too few.
    pub(crate) fn check_given(&self, count: usize, is_given: impl Fn(usize) -> bool) -> Result<()> {
        let Definition { name, params, leaves, .. } = &self.0.definition;
        if count > params.len() {
            let plural = if params.len() == 1 { "" } else { "s" };
            return Err(error!(Type, "`{name}` takes {} argument{plural}, but is given {count}", params.len()));
        }
        let is_missing = |&(at, param): &(usize, &Declared)| param.default.is_none() && !(at < count && is_given(at));
        match params.iter().enumerate().find(is_missing) {
            Some((at, leaf)) => {
                Err(error!(Type, "`{name}` was given no argument for parameter `{}`", leaves.name_of_missing(at, leaf)))
            }
            None => Ok(()),
        }
    }

    /// What goes between the brackets of a call that gives its first parameters these values.
    pub(crate) fn spell_arguments(&self, values: impl IntoIterator<Item = String>) -> String {
        let spell = |(at, value): (usize, String)| match self
            .0
            .definition
            .params
            .get(at)
            .filter(|_| at >= self.0.definition.positional)
        {
            Some(param) => format!("{}={value}, ", param.name),
            None => value + ", ",
        };
        values.into_iter().enumerate().map(spell).collect()
    }

    /// Checks it as a helper whose first arguments have these types.
    pub(crate) fn summary(&self, types: &[ParamType]) -> Result<&Summary> {
        let Inner { definition: Definition { module, name, params, .. }, summaries, .. } = &*self.0;
        self.check_given(types.len(), |_| true)?;
        let check = || Ok::<_, Error>((types.to_vec(), module.summary(name, &self.typed(params.iter(), types))?));
        Ok(&summaries.find_or_add(|(known, _)| known == types, check)?.1)
    }

    /// The type of the one number that it returns.
    pub(crate) fn scalar_result(&self, types: &[ParamType]) -> Result<DType> {
        match self.summary(types)? {
            Summary { results, returns_a_tuple: false, .. } if results.len() == 1 => Ok(results[0].dtype()),
            _ => Err(error!(Type, "`{}` must return one number", self.name())),
        }
    }

    pub(crate) fn definition(&self) -> &Definition {
        &self.0.definition
    }

    pub(crate) fn linked(&self) -> &Linked {
        &self.0.linked
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function").field("name", &self.0.definition.name).finish_non_exhaustive()
    }
}
