//! What a function's decorators and annotations declare, in any spelling.

use std::rc::Rc;
use std::sync::Arc;

use rustpython_parser::{Parse, ast};

use super::Session;
use super::names::AT_END;
use crate::diagnostic::{Diagnostic, Span};
use crate::front::library::vocabulary::Builtin;
use crate::front::source::file::{File, normal};
use crate::front::source::files::{Files, MAIN, SourceFile};
use crate::front::source::scopes::parameters;
use crate::front::source::syntax::{self, head_name};
use crate::front::spellings::{self, PYKERN, Spelling};
use crate::front::types::compound::Type;
use crate::front::types::ty::Typing;
use crate::front::types::value::{FunctionRef, Value};
use crate::limits;
use crate::options::{Checks, Fp};
use crate::signature::ParamType;
use crate::stack::deep;

#[derive(Default)]
pub struct Signature {
    pub name: String,
    pub span: Span,
    pub params: Vec<Parameter>,
    /// How many of the first parameters cannot be named in a call.
    pub positional_only: usize,
    /// How many can be given by position.
    pub positional: usize,
    /// Its last parameter is `*args`.
    pub has_rest: bool,
    pub result: Option<Type>,
    pub spelling: &'static Spelling,
    pub elementwise: bool,
    pub serial: bool,
    pub fp: Option<Fp>,
    pub checks: Option<Checks>,
    /// Otherwise a `prange` is a `range`.
    pub shares_pranges: bool,
    /// The variables whose types a decorator gives.
    pub locals: Vec<(String, Type)>,
    /// How many axes a launch has, though the kernel may name fewer.
    pub axes: usize,
    /// Of a launch's dynamic shared memory.
    pub shared_bytes: Option<usize>,
}

pub struct Parameter {
    pub name: String,
    pub span: Span,
    pub ty: Option<Type>,
    /// A default that is not constant matters only to a call that relies on it.
    pub default: Option<Result<Value, Diagnostic>>,
}

const TYPE_HELP: &str =
    "a type is like `f32`, `int`, `Array[f64]`, `Array2D[u8]` or `Local[f32]`, or compyle's `\"gdoublep\"`";

/// Reads a type as `--type` gives it. `int` and `float` are Python's.
pub fn parse_type(text: &str) -> Result<ParamType, Diagnostic> {
    let files = Files::new(None);
    files.open(SourceFile { name: String::new(), bytes: b"import numpy as np, numpy, pykern as pk".into() })?;
    let unknown = || Diagnostic::without_place(format!("`{text}` is not a type")).help(TYPE_HELP);
    Session::new(&files)
        .type_in_string(&files.get(MAIN), text, &PYKERN)
        .and_then(|ty| ty.as_plain())
        .ok_or_else(unknown)
}

impl Session<'_> {
    pub fn signature(&mut self, function: FunctionRef) -> Result<Rc<Signature>, Diagnostic> {
        if !self.signatures.contains_key(&function) {
            let signature = self.read_signature(function).map(Rc::new);
            self.signatures.insert(function, signature);
        }
        self.signatures[&function].clone()
    }

    /// Those of its decorators that are ours.
    pub fn decorators(&mut self, function: FunctionRef, def: &ast::StmtFunctionDef) -> Vec<Builtin> {
        let file = self.files.get(function.file);
        let ours = |decorator| Some(self.decorator(&file, function.binding, decorator).ok()?.0);
        def.decorator_list.iter().filter_map(ours).collect()
    }

    /// Whether a decorator says that the function is a kernel, and whether it has our types.
    pub fn markings(&mut self, function: FunctionRef, def: &ast::StmtFunctionDef) -> (bool, bool) {
        let file = self.files.get(function.file);
        let decorators = self.decorators(function, def);
        let marked = decorators.contains(&Builtin::Kernel) || decorators.contains(&Builtin::Elementwise);
        if decorators.contains(&Builtin::Function) || decorators.contains(&Builtin::Jit) {
            return (false, false);
        }
        if decorators.contains(&Builtin::CudaJit) {
            return (false, !self.is_device_function(&file, function.binding, def));
        }
        let annotated = marked
            || decorators.contains(&Builtin::Annotate)
            || parameters(&def.args).filter_map(|param| param.def.annotation.as_ref()).any(|annotation| {
                let ty = self.annotation(&file, function.binding, annotation, &PYKERN);
                matches!(ty, Ok(Some(ty)) if ty.is_array())
            });
        (marked, annotated)
    }

    fn decorator<'a>(
        &mut self,
        file: &Arc<File>,
        before: usize,
        decorator: &'a ast::Expr,
    ) -> Result<(Builtin, Option<&'a ast::ExprCall>), Diagnostic> {
        let call = decorator.as_call_expr();
        match self.constant(file, before, call.map_or(decorator, |call| &call.func)) {
            Ok(Value::Builtin(builtin @ (Builtin::Jit | Builtin::CudaJit))) => Ok((builtin, call)),
            Ok(Value::Builtin(
                builtin @ (Builtin::Kernel
                | Builtin::Serial
                | Builtin::Function
                | Builtin::Annotate
                | Builtin::Elementwise),
            )) if call.is_none_or(|call| call.args.is_empty()) => Ok((builtin, call)),
            _ => Err(Diagnostic::new(
                file.span(decorator),
                "this decorator may change the function, so a kernel cannot use it",
            )
            .help(
                "the decorators are `@kernel`, `@annotate` and `@elementwise`, with keywords only; a helper needs none",
            )),
        }
    }

    fn read_signature(&mut self, function: FunctionRef) -> Result<Signature, Diagnostic> {
        let file = self.files.get(function.file);
        let (binding, inner) =
            (&file.bindings[function.binding.min(file.bindings.len() - 1)], self.inner.get(&function).cloned());
        let def = match inner.as_deref() {
            Some(def) => def,
            None => file
                .function(function.binding)
                .unwrap_or_else(|| Err(Diagnostic::new(binding.span, "invalid syntax")))?,
        };
        file.check_strings(def)?;
        if let Some(rest) = &def.args.kwarg {
            return Err(Diagnostic::new(file.span(&**rest), "`**kwargs` is not supported in kernels")
                .help("name each parameter"));
        }
        let (name, span) = match inner {
            Some(_) => (def.name.to_string(), Span { end: file.span(def).start + 3, ..file.span(def) }),
            None => (binding.name.clone(), binding.span),
        };
        if parameters(&def.args).count() >= limits::TUPLE {
            return Err(Diagnostic::new(
                binding.span,
                format!("it has more parameters than the limit of {}", limits::TUPLE),
            ));
        }
        let decorators = def.decorator_list.iter().map(|decorator| self.decorator(&file, function.binding, decorator));
        let decorators = decorators.collect::<Result<Vec<_>, _>>()?;
        let has = |wanted: Builtin| decorators.iter().any(|(builtin, _)| *builtin == wanted);
        // A function within one of Numba's is Numba's too.
        let owner = self.owners.get(&function).copied().map(|owner| self.signature(owner)).transpose()?;
        let inherited = owner.map(|owner| owner.spelling).filter(|spelling| spelling.typing == Typing::Numba);
        let spelling = inherited.unwrap_or_else(|| Spelling::of(has));
        let mut signature = Signature {
            name,
            span,
            has_rest: def.args.vararg.is_some(),
            positional_only: def.args.posonlyargs.len(),
            positional: def.args.posonlyargs.len() + def.args.args.len(),
            spelling,
            shares_pranges: spelling.typing != Typing::Numba,
            elementwise: has(Builtin::Elementwise),
            serial: has(Builtin::Serial),
            ..Signature::default()
        };
        for param in parameters(&def.args) {
            let annotation =
                param.def.annotation.as_ref().map(|ty| self.annotation(&file, function.binding, ty, spelling));
            let is_compound = |ty: &Result<Option<Type>, _>| matches!(ty, Ok(Some(ty)) if ty.as_scalar().is_none());
            let annotation = annotation.filter(|ty| spelling.reads_annotations || is_compound(ty));
            let (name, span) = (normal(&param.def.arg).into_owned(), file.span(&param.def));
            let default = param.default.as_ref().map(|default| self.constant(&file, function.binding, default));
            if signature.params.iter().any(|earlier| earlier.name == name) {
                return Err(Diagnostic::new(span, format!("there are two parameters called `{name}`")));
            }
            signature.params.push(Parameter { name, span, ty: annotation.transpose()?.flatten(), default });
        }
        let rest = |rest: &ast::Arg| Parameter {
            name: normal(&rest.arg).into_owned(),
            span: file.span(rest),
            ty: None,
            default: None,
        };
        signature.params.extend(def.args.vararg.as_deref().map(rest));
        if let Some(returns) =
            def.returns.as_ref().filter(|returns| spelling.reads_annotations && !syntax::is_none(returns))
        {
            signature.result = self.result_annotation(&file, function.binding, returns, signature.spelling)?;
        }
        for (builtin, call) in decorators.iter().filter_map(|&(builtin, call)| Some((builtin, call?))) {
            if matches!(builtin, Builtin::Jit | Builtin::CudaJit) {
                self.numba_options(&file, function.binding, call, &mut signature)?;
            }
            for keyword in &call.keywords {
                match builtin {
                    Builtin::Annotate => self.annotate(&file, function.binding, keyword, &mut signature)?,
                    Builtin::Kernel | Builtin::Function => {
                        self.kernel_option(&file, function.binding, keyword, &mut signature)?
                    }
                    _ => {}
                }
            }
        }
        Ok(signature)
    }

    fn kernel_option(
        &mut self,
        file: &Arc<File>,
        before: usize,
        keyword: &ast::Keyword,
        signature: &mut Signature,
    ) -> Result<(), Diagnostic> {
        let value = self.constant(file, before, &keyword.value)?;
        match (keyword.arg.as_deref(), if let Value::Text(text) = &value { &**text } else { "" }) {
            (Some("fp"), name) if let Some(fp) = Fp::all().find(|fp| fp.name() == name) => signature.fp = Some(fp),
            (Some("checks"), name) if let Some(checks) = Checks::all().find(|checks| checks.name() == name) => {
                signature.checks = Some(checks)
            }
            _ => {
                return Err(Diagnostic::new(file.span(keyword), "`@kernel` does not have this option")
                    .help("it takes `fp=\"exact\"`, `\"precise\"`, `\"fused\"` or `\"fast\"`, and `checks=\"bounds\"`, `\"full\"` or `\"off\"`"));
            }
        }
        Ok(())
    }

    /// The type that an annotation gives, or `None` if it leaves the type to the argument.
    pub fn annotation(
        &mut self,
        file: &Arc<File>,
        before: usize,
        annotation: &ast::Expr,
        spelling: &Spelling,
    ) -> Result<Option<Type>, Diagnostic> {
        let span = file.span(annotation);
        match (head_name(annotation), annotation) {
            ("Final", ast::Expr::Subscript(subscript)) => {
                return self.annotation(file, before, &subscript.slice, spelling);
            }
            ("Tuple" | "tuple", ast::Expr::Subscript(subscript)) => {
                let items = syntax::unpacked(&subscript.slice).unwrap_or(std::slice::from_ref(&subscript.slice));
                let items = items.iter().map(|item| self.annotation(file, before, item, spelling).ok().flatten());
                return Ok(items.collect::<Option<_>>().map(Type::Tuple));
            }
            (
                "Any" | "Callable" | "Final" | "NDArray" | "ndarray" | "object" | "Optional" | "Self" | "Tuple"
                | "tuple" | "list" | "dict" | "str" | "type",
                _,
            ) => {
                return Ok(None);
            }
            ("Annotated", ast::Expr::Subscript(subscript))
                if let Some([ty, ..]) = syntax::unpacked(&subscript.slice) =>
            {
                return self.annotation(file, before, ty, spelling);
            }
            _ if self.is_foreign_type(file, annotation) => return Ok(None),
            // A generic record, as in `Pair[f32]`.
            (_, ast::Expr::Subscript(generic))
                if let Ok(Value::Class(_)) = self.constant(file, AT_END, &generic.value) =>
            {
                return Ok(None);
            }
            _ => {}
        }
        // A postponed annotation may name what is defined further down.
        match self.constant(file, before, annotation).or_else(|_| self.constant(file, AT_END, annotation))? {
            value if value.as_type().is_some() => Ok(value.as_type()),
            Value::Generic(_) => Ok(None),
            Value::Text(text) => match self.type_in_string(file, &text, spelling) {
                None => Err(Diagnostic::new(span, format!("`{text}` is not a type")).help(TYPE_HELP)),
                ty => Ok(ty),
            },
            other => Err(Diagnostic::new(span, format!("expected a type, found {}", other.describe())).help(TYPE_HELP)),
        }
    }

    pub fn type_in_string(&mut self, file: &Arc<File>, text: &str, spelling: &Spelling) -> Option<Type> {
        const LONGEST: usize = 100;
        let as_expression = |session: &mut Session| {
            let expr = ast::Expr::parse(Some(text.trim()).filter(|text| text.len() <= LONGEST)?, "").ok()?;
            session.constant(file, AT_END, &expr).ok()?.as_type()
        };
        let any_spelling = || spellings::ALL.iter().find_map(|other| (other.type_named)(text)).map(Type::Plain);
        deep(LONGEST, || {
            (spelling.type_named)(text).map(Type::Plain).or_else(|| as_expression(self)).or_else(any_spelling)
        })
    }

    fn result_annotation(
        &mut self,
        file: &Arc<File>,
        before: usize,
        annotation: &ast::Expr,
        spelling: &Spelling,
    ) -> Result<Option<Type>, Diagnostic> {
        let items = match annotation {
            ast::Expr::Subscript(tuple) if ["tuple", "Tuple"].contains(&head_name(annotation)) => {
                syntax::unpacked(&tuple.slice)
            }
            _ if syntax::string(annotation).is_some_and(|text| ["None", "void"].contains(&text)) => return Ok(None),
            _ => syntax::unpacked(annotation),
        };
        match items {
            Some(items) => {
                let items = items.iter().map(|item| self.result_annotation(file, before, item, spelling));
                Ok(items.collect::<Result<Option<_>, _>>()?.map(Type::Tuple))
            }
            None => self.annotation(file, before, annotation, spelling),
        }
    }
}
