//! Lowers one kernel and what it reaches, compiling each helper once for each set of argument types.

pub mod array_function;
mod changed;
pub mod classes;
mod discover;
pub mod entry;
mod foreign_types;
pub mod names;
mod recursion;
pub mod signature;
mod structures;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use rustpython_parser::ast;

use self::classes::ClassDefinition;
use self::recursion::Recursion;
use self::signature::Signature;
use super::lower::function::{self, Instance, Role};
use super::lower::lowerer::Fail;
use super::lower::passing::Passed;
use super::source::files::{Files, SUPPORT};
use super::types::ty::Class;
use super::types::value::{FunctionRef, Value};
use crate::abi::heap::Residence;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType;
use crate::ir::{ArrayId, FuncId, Function, Name, Program, Query, Site, SiteId};
use crate::limits;
use crate::signature::ParamType;

pub struct Session<'f> {
    pub files: &'f Files,
    /// It adds what `checks="full"` requires.
    pub sanitised: bool,
    /// Ids and barriers may be used.
    pub in_kernel: bool,
    /// A CPU function is being lowered, so `prange` and recursion may be used.
    pub on_cpu: bool,
    /// Of a function with array code.
    pub residence: Residence,
    pub named_queries: FxHashSet<Query>,
    /// Of the launch's dynamic shared memory, if that is known.
    pub shared_bytes: Option<usize>,
    pub warnings: Vec<Diagnostic>,
    constant_reads: FxHashSet<(Name, Span)>,
    pub recursion: Recursion,
    pub functions: Vec<Function>,
    pub instances: FxHashMap<FunctionRef, Vec<(Vec<Passed>, Compiled)>>,
    instance_count: usize,
    /// The functions being lowered, outermost first.
    /// Each has the functions and objects that it was passed, since `twice(f)` inside `twice(g)` is no recursion.
    calling: Vec<(FunctionRef, Vec<Passed>)>,
    /// How many constants are being worked out.
    pub defining: usize,
    pub signatures: FxHashMap<FunctionRef, Result<Rc<Signature>, Diagnostic>>,
    /// The values of module-level bindings. `None` marks one that is being worked out.
    pub constants: FxHashMap<FunctionRef, Option<Result<Value, Diagnostic>>>,
    /// The truth of module-level tests, where it is constant.
    pub tests: FxHashMap<Span, Option<bool>>,
    classes: FxHashMap<FunctionRef, Rc<ClassDefinition>>,
    /// Methods, nested functions and `lambda`s.
    pub inner: FxHashMap<FunctionRef, Rc<ast::StmtFunctionDef>>,
    /// The function that each nested one is in.
    pub owners: FxHashMap<FunctionRef, FunctionRef>,
    /// The nested functions whose surroundings are being read.
    pub enclosing: Vec<FunctionRef>,
    /// The slots of the values that a launch passes for what a live function has captured. Every helper has them.
    pub captured: Vec<Name>,
    twins: Vec<[ArrayId; 2]>,
    sites: Vec<Site>,
    site_ids: FxHashMap<Site, SiteId>,
}

type Compiled = Result<Rc<Instance>, Rc<[Diagnostic]>>;

impl<'f> Session<'f> {
    pub fn new(files: &'f Files) -> Session<'f> {
        Session {
            files,
            sanitised: false,
            in_kernel: true,
            on_cpu: false,
            residence: Residence::default(),
            named_queries: FxHashSet::default(),
            shared_bytes: None,
            warnings: Vec::new(),
            constant_reads: FxHashSet::default(),
            recursion: Recursion::default(),
            functions: Vec::new(),
            instances: FxHashMap::default(),
            instance_count: 0,
            calling: Vec::new(),
            defining: 0,
            signatures: FxHashMap::default(),
            constants: FxHashMap::default(),
            tests: FxHashMap::default(),
            classes: FxHashMap::default(),
            inner: FxHashMap::default(),
            owners: FxHashMap::default(),
            enclosing: Vec::new(),
            captured: Vec::new(),
            twins: Vec::new(),
            sites: Vec::new(),
            site_ids: FxHashMap::default(),
        }
    }

    pub fn add_function(&mut self, function: Function) -> FuncId {
        self.functions.push(function);
        FuncId(self.functions.len() - 1)
    }

    /// Whether the function being lowered is the one that is launched or called from outside.
    pub fn is_at_entry(&self) -> bool {
        self.calling.len() == 1
    }

    pub fn is_calling(&self, function: FunctionRef) -> bool {
        self.calling.iter().any(|(caller, _)| *caller == function)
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
                let is_function =
                    |passed: &&Passed| matches!(passed, Passed::Fixed(Value::Function(_)) | Passed::Object(..));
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
            file if self.files.is_standard(file) => {
                Fail(errors.iter().take(1).map(|error| error.clone().moved_to(call)).collect())
            }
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
