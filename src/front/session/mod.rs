//! Lowers one kernel and what it reaches, compiling each helper once for each set of argument types.

mod discover;
pub mod names;
mod recursion;
pub mod signature;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::recursion::Recursion;
use self::signature::{Returned, Signature};
use super::lower::function::{self, Instance, Passed, Role};
use super::lower::lowerer::Fail;
use super::source::files::{Files, MAIN, SUPPORT};
use super::types::ty::Class;
use super::types::value::{FunctionRef, Value};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType;
use crate::ir::{Dim, FuncId, Function, Program, Query, Site, SiteId, Space};
use crate::limits;
use crate::options::{Checks, Fp};
use crate::signature::{Declared, ParamType};
use crate::structure::{SourceParam, Structure};

pub struct Session<'f> {
    pub files: &'f Files,
    /// It adds what `checks="full"` requires.
    pub sanitised: bool,
    /// Ids and barriers may be used.
    pub in_kernel: bool,
    /// A CPU function is being lowered, so `prange` and recursion may be used.
    pub on_cpu: bool,
    pub named_queries: FxHashSet<Query>,
    pub warnings: Vec<Diagnostic>,
    pub recursion: Recursion,
    pub functions: Vec<Function>,
    pub instances: FxHashMap<FunctionRef, Vec<(Vec<Passed>, Compiled)>>,
    instance_count: usize,
    /// The functions being lowered, outermost first.
    /// Each has the functions that it was passed, since `twice(f)` inside `twice(g)` is no recursion.
    calling: Vec<(FunctionRef, Vec<Passed>)>,
    /// How many constants are being worked out.
    pub defining: usize,
    pub signatures: FxHashMap<FunctionRef, Result<Rc<Signature>, Diagnostic>>,
    /// The values of module-level bindings. `None` marks one that is being worked out.
    pub constants: FxHashMap<FunctionRef, Option<Result<Value, Diagnostic>>>,
    /// The truth of module-level tests, where it is constant.
    pub tests: FxHashMap<Span, Option<bool>>,
    sites: Vec<Site>,
    site_ids: FxHashMap<Site, SiteId>,
}

type Compiled = Result<Rc<Instance>, Rc<[Diagnostic]>>;

/// Which function to treat as the kernel, and how.
pub struct Request<'a> {
    pub name: &'a str,
    pub types: &'a [(String, ParamType)],
    pub elementwise: bool,
    pub sanitised: bool,
}

/// What a kernel declares, before it is checked.
pub struct Interface {
    /// The leaves of `sources`.
    pub params: Vec<Declared>,
    pub sources: Vec<SourceParam>,
    /// How many of the last `sources` the function does not declare: they hold what a live function has captured.
    pub captured: usize,
    /// How many of the function's first parameters can be given by position.
    pub positional: usize,
    pub fp: Option<Fp>,
    pub checks: Option<Checks>,
}

pub struct Lowered {
    pub program: Program,
    pub sites: Vec<Site>,
    /// The parameters that a launch passes.
    pub params: Vec<(String, ParamType)>,
    pub private_bytes: usize,
    /// The ids and sizes that the text asks for. One whose value is unused is not in `program`, and still shapes the launch.
    pub named_queries: FxHashSet<Query>,
    /// A bound on the height of the kernel with every helper inlined.
    pub height: usize,
    /// The kernel's name.
    pub span: Span,
    pub warnings: Vec<Diagnostic>,
}

impl Lowered {
    /// A kernel that was made from others, and has no text of its own.
    pub fn derived(
        program: Program,
        sites: Vec<Site>,
        params: Vec<(String, ParamType)>,
        private_bytes: usize,
        height: usize,
    ) -> Lowered {
        let (named_queries, span, warnings) = Default::default();
        Lowered { program, sites, params, private_bytes, named_queries, height, span, warnings }
    }
}

/// A function that is called rather than launched.
pub struct LoweredFunction {
    /// Its entry is a helper.
    pub lowered: Lowered,
    /// The scalars that it returns, with tuples flattened.
    pub results: Vec<ParamType>,
    pub returns_a_tuple: bool,
    pub has_effects: bool,
}

/// What a function is compiled for, and the parameters that carry that.
type Typed = (Vec<Passed>, Vec<(String, ParamType)>);

impl<'f> Session<'f> {
    pub fn new(files: &'f Files) -> Session<'f> {
        Session {
            files,
            sanitised: false,
            in_kernel: true,
            on_cpu: false,
            named_queries: FxHashSet::default(),
            warnings: Vec::new(),
            recursion: Recursion::default(),
            functions: Vec::new(),
            instances: FxHashMap::default(),
            instance_count: 0,
            calling: Vec::new(),
            defining: 0,
            signatures: FxHashMap::default(),
            constants: FxHashMap::default(),
            tests: FxHashMap::default(),
            sites: Vec::new(),
            site_ids: FxHashMap::default(),
        }
    }

    pub fn add_function(&mut self, function: Function) -> FuncId {
        self.functions.push(function);
        FuncId(self.functions.len() - 1)
    }

    /// The function, and whether its first parameter is the work-item's index.
    fn find(&mut self, request: &Request) -> Result<(FunctionRef, Rc<Signature>, bool), Diagnostic> {
        let function = self.function_named(MAIN, request.name)?;
        let signature = self.signature(function)?;
        let elementwise = request.elementwise || signature.elementwise;
        let is_index = |ty: ParamType| Class::of(ty).is_some_and(|class| class.dtype.is_integer());
        if elementwise && !signature.params.first().is_some_and(|index| index.ty.is_none_or(is_index)) {
            let message = "the first parameter of an elementwise kernel is the work-item's index, an integer";
            return Err(Diagnostic::new(signature.params.first().map_or(signature.span, |first| first.span), message));
        }
        if signature.params.len() > limits::PARAMETERS {
            let message = format!("the kernel has more parameters than the limit of {}", limits::PARAMETERS);
            return Err(Diagnostic::new(signature.span, message));
        }
        Ok((function, signature, elementwise))
    }

    pub fn interface(&mut self, request: &Request) -> Result<Interface, Diagnostic> {
        let (_, signature, elementwise) = self.find(request)?;
        let params = signature.params[usize::from(elementwise)..].iter().map(|param| {
            let default = match &param.default {
                Some(Ok(Value::Scalar(scalar))) => {
                    scalar.ty.known.as_ref().and_then(|known| known.to_number(scalar.dtype()))
                }
                _ => None,
            };
            Declared { name: param.name.clone(), ty: param.ty, default }
        });
        let source =
            |param: &Declared| SourceParam { name: param.name.clone(), structure: param.ty.map(Structure::Plain) };
        Ok(Interface {
            sources: params.clone().map(|param| source(&param)).collect(),
            captured: 0,
            params: params.collect(),
            positional: signature.positional,
            fp: signature.fp,
            checks: signature.checks,
        })
    }

    fn typed(request: &Request, signature: &Signature, elementwise: bool) -> Result<Typed, Vec<Diagnostic>> {
        let given = |name: &str| request.types.iter().rev().find(|(known, _)| known == name).map(|&(_, ty)| ty);
        let (mut passed, mut params, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for (position, param) in signature.params.iter().enumerate() {
            let is_index = elementwise && position == 0;
            let defaulted = match &param.default {
                Some(Ok(Value::Scalar(scalar))) => Some(scalar.class().as_type()),
                _ => None,
            };
            match param.ty.or_else(|| given(&param.name)).or(defaulted) {
                None if is_index => passed.push(Passed::Scalar(Class::count())),
                None => {
                    errors
                        .push(Diagnostic::new(param.span, format!("the parameter `{}` has no type", param.name)).help(
                        format!(
                            "annotate it, as in `{0}: Array[f32]`, or give its type (`--type {0}=TYPE` in the command)",
                            param.name
                        ),
                    ))
                }
                Some(ty) => {
                    passed.push(Passed::of(ty));
                    params.extend((!is_index).then(|| (param.name.clone(), ty)));
                }
            }
        }
        if errors.is_empty() { Ok((passed, params)) } else { Err(errors) }
    }

    pub fn lower(mut self, request: &Request) -> Result<Lowered, Vec<Diagnostic>> {
        self.sanitised = request.sanitised;
        let (function, signature, elementwise) = self.find(request).map_err(|error| vec![error])?;
        let (passed, params) = Self::typed(request, &signature, elementwise)?;
        self.calling.push((function, Vec::new()));
        self.named_queries.extend(elementwise.then_some(Query::GlobalId(0)));
        let role = if elementwise { Role::Elementwise } else { Role::Kernel };
        let (lowered, instance) = function::lower(&mut self, function, &signature, &passed, role)?;
        self.functions.push(lowered);
        let id = FuncId(self.functions.len() - 1);
        Ok(self.finish(&Instance { id, ..instance }, params, signature.span))
    }

    /// Lowers a function as a helper: a CPU function if `on_cpu`, and else one for an algorithm to apply.
    pub fn lower_function(mut self, request: &Request, on_cpu: bool) -> Result<LoweredFunction, Vec<Diagnostic>> {
        (self.in_kernel, self.on_cpu, self.sanitised) = (false, on_cpu, request.sanitised);
        let (function, signature, _) = self.find(request).map_err(|error| vec![error])?;
        let (passed, params) = Self::typed(request, &signature, false)?;
        self.calling.push((function, Vec::new()));
        let instance = self.lower_helper(function, &signature, &passed)?;

        let mut results = Vec::new();
        if let Some(returned) = &instance.result {
            function::each_class(returned, &mut |class| {
                results.push(if on_cpu { class } else { class.computed() }.as_type())
            });
        }
        let returns_a_tuple = matches!(instance.result, Some(Returned::Tuple(_)));
        if matches!(&instance.result, Some(Returned::Tuple(items)) if items.iter().any(|item| matches!(item, Returned::Tuple(_))))
        {
            let error = Diagnostic::new(signature.span, format!("`{}` returns a tuple inside a tuple", signature.name));
            return Err(vec![error.help("return one flat tuple")]);
        }
        if !instance.local_arrays.is_empty() || params.iter().any(|(_, ty)| matches!(ty, ParamType::Local(_))) {
            return Err(vec![Diagnostic::new(signature.span, "local memory is only for kernels")]);
        }
        let is_recursive = self.recursion.is_used;
        let mut lowered = self.finish(&instance, params, signature.span);
        if is_recursive {
            recursion::mark_cycles(&mut lowered.program);
        }
        Ok(LoweredFunction { lowered, results, returns_a_tuple, has_effects: instance.has_effects })
    }

    fn finish(self, entry: &Instance, params: Vec<(String, ParamType)>, span: Span) -> Lowered {
        let height = self.files.height() * self.functions.len().min(limits::CALL_DEPTH);
        let program = Program::new(self.functions, entry.id);
        let Session { sites, named_queries, warnings, .. } = self;
        Lowered { program, sites, params, private_bytes: entry.private_bytes, named_queries, height, span, warnings }
    }

    pub fn site(&mut self, site: Site) -> SiteId {
        *self.site_ids.entry(site).or_insert_with_key(|site| {
            self.sites.push(site.clone());
            SiteId(self.sites.len() - 1)
        })
    }

    /// The helper `function` for these arguments. `call` is where it is called.
    pub fn instance(
        &mut self,
        function: FunctionRef,
        mut passed: Vec<Passed>,
        call: Span,
    ) -> Result<Rc<Instance>, Fail> {
        let signature = self.signature(function)?;
        if let Some(assumed) = self.reentry(function, &mut passed) {
            return assumed;
        }
        let known = self.instances.get(&function).and_then(|all| all.iter().find(|(key, _)| *key == passed));
        let compiled = match known {
            Some((_, compiled)) => compiled.clone(),
            None => {
                let is_function = |passed: &&Passed| matches!(passed, Passed::Fixed(Value::Function(_)));
                let caller = (function, passed.iter().filter(is_function).cloned().collect());
                self.admit(&caller, &signature.name, call)?;
                self.calling.push(caller);
                let compiled: Compiled =
                    self.lower_helper(function, &signature, &passed).map(Rc::new).map_err(Into::into);
                self.calling.pop();
                self.recursion.made.push(function);
                self.instances.entry(function).or_default().push((passed, compiled.clone()));
                compiled
            }
        };
        // A cached instance that lacks a recursive call's type lacks it at this call too.
        self.recursion.left_out += usize::from(compiled.as_ref().is_err_and(|errors| errors.is_empty()));
        compiled.map_err(|errors| match function.file {
            SUPPORT => Diagnostic::new(call, format!("`{}` cannot take values of these types", signature.name)).into(),
            _ => Fail(errors.iter().map(|error| error.clone().called_from(call, &signature.name)).collect()),
        })
    }

    fn lower_helper(
        &mut self,
        function: FunctionRef,
        signature: &Signature,
        passed: &[Passed],
    ) -> Result<Instance, Vec<Diagnostic>> {
        if self.on_cpu {
            return self.lower_reentrant(function, signature, passed);
        }
        let (lowered, instance) = function::lower(self, function, signature, passed, Role::Helper)?;
        Ok(Instance { id: self.intern(function, lowered), ..instance })
    }

    fn admit(&mut self, function: &(FunctionRef, Vec<Passed>), name: &str, call: Span) -> Result<(), Diagnostic> {
        self.instance_count += 1;
        if !self.on_cpu && self.calling.contains(function) {
            Err(Diagnostic::new(call, format!("`{name}` is recursive, and kernels cannot use recursion"))
                .help("write a loop, with a `private_array` as its stack if it needs one"))
        } else if self.calling.len() > limits::CALL_DEPTH {
            Err(Diagnostic::new(call, format!("calls nest deeper than the limit of {}", limits::CALL_DEPTH)))
        } else if self.instance_count > limits::INSTANCES {
            let message = format!("the kernel needs more helper instances than the limit of {}", limits::INSTANCES);
            Err(Diagnostic::new(call, message).note("a helper counts once for each set of argument types"))
        } else {
            Ok(())
        }
    }

    /// Arguments of different classes often give the same code, which is then kept once.
    pub fn intern(&mut self, function: FunctionRef, lowered: Function) -> FuncId {
        let siblings =
            self.instances.get(&function).into_iter().flatten().filter_map(|(_, compiled)| compiled.as_ref().ok());
        let same = siblings.map(|instance| instance.id).find(|id| self.functions[id.0] == lowered);
        same.unwrap_or_else(|| {
            self.functions.push(lowered);
            FuncId(self.functions.len() - 1)
        })
    }
}

impl Passed {
    fn of(ty: ParamType) -> Passed {
        match ty {
            ParamType::Sized(dtype) => Passed::Scalar(Class::sized(dtype)),
            ParamType::Python(dtype) => Passed::Scalar(Class::python(dtype)),
            ParamType::Subclass { dtype, flag } => Passed::Scalar(Class::subclass(dtype, flag)),
            ParamType::Array { dtype, rank } => {
                Passed::Array { dtype, space: Space::Global, shape: vec![Dim::Passed; rank] }
            }
            ParamType::Local(dtype) => Passed::Array { dtype, space: Space::Local, shape: vec![Dim::Passed] },
        }
    }
}

/// Adds the support library's function `name` to a program, for sized operands of these types. A conversion also takes
/// the type that is `wanted`.
pub fn instantiate(program: &mut Program, name: &str, types: &[DType], wanted: Option<DType>) -> FuncId {
    let files = Files::new(None);
    let mut session = Session::new(&files);
    session.functions = std::mem::take(&mut program.functions);
    let passed = types.iter().map(|&dtype| Passed::Scalar(Class::sized(dtype)));
    let passed = passed.chain(wanted.map(|dtype| Passed::Fixed(Value::Type(ParamType::Sized(dtype))))).collect();
    let function = session.function_named(SUPPORT, name).ok();
    let instance = function.and_then(|function| session.instance(function, passed, Span::default()).ok());
    program.functions = session.functions;
    instance.unwrap_or_else(|| panic!("the support library has no `{name}` for {types:?}")).id
}
