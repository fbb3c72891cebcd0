//! What a function's decorators and annotations declare, in either spelling.

use std::rc::Rc;
use std::sync::Arc;

use rustpython_parser::{Parse, ast};

use super::file::{File, normal};
use super::files::{Files, MAIN, SourceFile};
use super::names::AT_END;
use super::session::Session;
use super::syntax;
use super::ty::Class;
use super::value::{FunctionRef, Value};
use super::vocabulary::{Builtin, compyle_type};
use crate::diagnostic::{Diagnostic, Span};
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
    pub result: Option<Returned>,
    /// It has `@annotate`, under which `/` between integers is ambiguous.
    pub compyle: bool,
    pub elementwise: bool,
    pub serial: bool,
    pub fp: Option<Fp>,
    pub checks: Option<Checks>,
}

pub struct Parameter {
    pub name: String,
    pub span: Span,
    pub ty: Option<ParamType>,
    /// A default that is not constant matters only to a call that relies on it.
    pub default: Option<Result<Value, Diagnostic>>,
}

/// The type of what a helper returns.
#[derive(Clone, Debug, PartialEq)]
pub enum Returned {
    Scalar(Class),
    Tuple(Vec<Returned>),
}

const TYPE_HELP: &str =
    "a type is like `f32`, `int`, `Array[f64]`, `Array2D[u8]` or `Local[f32]`, or compyle's `\"gdoublep\"`";

/// Reads a type as `--type` gives it. `int` and `float` are Python's.
pub fn parse_type(text: &str) -> Result<ParamType, Diagnostic> {
    let files = Files::new(None);
    files.open(SourceFile { name: String::new(), bytes: b"import numpy as np, numpy, pykern as pk".into() })?;
    let unknown = || Diagnostic::without_place(format!("`{text}` is not a type")).help(TYPE_HELP);
    Session::new(&files).type_in_string(&files.get(MAIN), text, false).ok_or_else(unknown)
}

/// The last name in `typing.Any` or `NDArray[...]`.
fn head_name(expr: &ast::Expr) -> &str {
    match expr {
        ast::Expr::Name(name) => &name.id,
        ast::Expr::Attribute(attribute) => &attribute.attr,
        ast::Expr::Subscript(subscript) => head_name(&subscript.value),
        _ => "",
    }
}

fn parameters(def: &ast::StmtFunctionDef) -> impl Iterator<Item = &ast::ArgWithDefault> {
    def.args.posonlyargs.iter().chain(&def.args.args).chain(&def.args.kwonlyargs)
}

impl Session<'_> {
    pub(super) fn signature(&mut self, function: FunctionRef) -> Result<Rc<Signature>, Diagnostic> {
        if !self.signatures.contains_key(&function) {
            let signature = self.read_signature(function).map(Rc::new);
            self.signatures.insert(function, signature);
        }
        self.signatures[&function].clone()
    }

    /// Whether a decorator says that the function is a kernel, and whether it has our types.
    pub(super) fn markings(&mut self, function: FunctionRef, def: &ast::StmtFunctionDef) -> (bool, bool) {
        let file = self.files.get(function.file);
        let mut decorators = Vec::new();
        for decorator in &def.decorator_list {
            decorators.extend(self.decorator(&file, function.binding, decorator).ok().map(|(builtin, _)| builtin));
        }
        let marked = decorators.contains(&Builtin::Kernel) || decorators.contains(&Builtin::Elementwise);
        if decorators.contains(&Builtin::Function) {
            return (false, false);
        }
        let annotated = marked
            || decorators.contains(&Builtin::Annotate)
            || parameters(def).filter_map(|param| param.def.annotation.as_ref()).any(|annotation| {
                let ty = self.annotation(&file, function.binding, annotation, false);
                matches!(ty, Ok(Some(ParamType::Array { .. } | ParamType::Local(_))))
            });
        (marked, annotated)
    }

    fn decorator<'a>(
        &mut self,
        file: &Arc<File>,
        before: usize,
        decorator: &'a ast::Expr,
    ) -> Result<(Builtin, &'a [ast::Keyword]), Diagnostic> {
        let (callee, keywords) = match decorator {
            ast::Expr::Call(call) if call.args.is_empty() => (&*call.func, &call.keywords[..]),
            other => (other, &[][..]),
        };
        match self.constant(file, before, callee) {
            Ok(Value::Builtin(
                builtin @ (Builtin::Kernel
                | Builtin::Serial
                | Builtin::Function
                | Builtin::Annotate
                | Builtin::Elementwise),
            )) => Ok((builtin, keywords)),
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
        let binding = &file.bindings[function.binding];
        let def =
            file.function(function.binding).unwrap_or_else(|| Err(Diagnostic::new(binding.span, "invalid syntax")))?;
        if let Some(rest) = def.args.vararg.as_ref().or(def.args.kwarg.as_ref()) {
            return Err(Diagnostic::new(file.span(&**rest), "`*args` and `**kwargs` are not supported in kernels")
                .help("name each parameter"));
        }
        if parameters(def).count() >= limits::TUPLE {
            return Err(Diagnostic::new(
                binding.span,
                format!("it has more parameters than the limit of {}", limits::TUPLE),
            ));
        }
        let decorators = def.decorator_list.iter().map(|decorator| self.decorator(&file, function.binding, decorator));
        let decorators = decorators.collect::<Result<Vec<_>, _>>()?;
        let has = |wanted: Builtin| decorators.iter().any(|(builtin, _)| *builtin == wanted);
        let mut signature = Signature {
            name: binding.name.clone(),
            span: binding.span,
            positional_only: def.args.posonlyargs.len(),
            positional: def.args.posonlyargs.len() + def.args.args.len(),
            compyle: has(Builtin::Annotate),
            elementwise: has(Builtin::Elementwise),
            serial: has(Builtin::Serial),
            ..Signature::default()
        };
        for param in parameters(def) {
            let annotation =
                param.def.annotation.as_ref().map(|ty| self.annotation(&file, function.binding, ty, signature.compyle));
            let (name, span) = (normal(&param.def.arg).into_owned(), file.span(&param.def));
            let default = param.default.as_ref().map(|default| self.constant(&file, function.binding, default));
            if signature.params.iter().any(|earlier| earlier.name == name) {
                return Err(Diagnostic::new(span, format!("there are two parameters called `{name}`")));
            }
            signature.params.push(Parameter { name, span, ty: annotation.transpose()?.flatten(), default });
        }
        if let Some(returns) = def.returns.as_ref().filter(|returns| !syntax::is_none(returns)) {
            signature.result = self.result_annotation(&file, function.binding, returns, signature.compyle)?;
        }
        for &(builtin, keywords) in &decorators {
            for keyword in keywords {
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

    /// One keyword of `@annotate`: `name="type"`, `type="name, name"` or `return_="type"`.
    fn annotate(
        &mut self,
        file: &Arc<File>,
        before: usize,
        keyword: &ast::Keyword,
        signature: &mut Signature,
    ) -> Result<(), Diagnostic> {
        let span = file.span(keyword);
        let key =
            normal(keyword.arg.as_ref().ok_or_else(|| Diagnostic::new(span, "`**` is not supported in `@annotate`"))?);
        let is_target = key == "return_" || signature.params.iter().any(|param| param.name == key);
        let (ty, names) = match (compyle_type(&key).filter(|_| !is_target), self.constant(file, AT_END, &keyword.value))
        {
            (Some(ty), Ok(Value::Text(names))) => {
                (Some(ty), names.split(',').map(|name| normal(name.trim()).into_owned()).collect())
            }
            _ if is_target => (self.annotation(file, before, &keyword.value, true)?, vec![key.into_owned()]),
            _ => {
                let error =
                    Diagnostic::new(span, format!("`{key}` is neither a parameter of `{}` nor a type", signature.name));
                return Err(error.suggest(&key, signature.params.iter().map(|param| param.name.as_str())));
            }
        };
        for name in names.iter().filter(|name| !name.is_empty()) {
            match signature.params.iter_mut().find(|param| param.name == *name) {
                Some(param) => param.ty = ty,
                None if name == "return_" => signature.result = ty.map(|ty| returned(ty, span)).transpose()?,
                None => {
                    let error = Diagnostic::new(span, format!("`{}` has no parameter `{name}`", signature.name));
                    return Err(error.suggest(name, signature.params.iter().map(|param| param.name.as_str())));
                }
            }
        }
        Ok(())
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

    /// The type that an annotation gives, or `None` if it leaves the type to the argument. Under `compyle`, the
    /// strings `"int"` and `"float"` have 32 bits.
    pub(super) fn annotation(
        &mut self,
        file: &Arc<File>,
        before: usize,
        annotation: &ast::Expr,
        compyle: bool,
    ) -> Result<Option<ParamType>, Diagnostic> {
        let span = file.span(annotation);
        match (head_name(annotation), annotation) {
            ("Final", ast::Expr::Subscript(subscript)) => {
                return self.annotation(file, before, &subscript.slice, compyle);
            }
            ("Any" | "Callable" | "Final" | "NDArray" | "ndarray" | "object" | "Optional" | "Tuple" | "tuple", _) => {
                return Ok(None);
            }
            _ => {}
        }
        // A postponed annotation may name what is defined further down.
        match self.constant(file, before, annotation).or_else(|_| self.constant(file, AT_END, annotation))? {
            Value::Type(ty) => Ok(Some(ty)),
            Value::Generic(_) => Ok(None),
            Value::Text(text) => match self.type_in_string(file, &text, compyle) {
                None => Err(Diagnostic::new(span, format!("`{text}` is not a type")).help(TYPE_HELP)),
                ty => Ok(ty),
            },
            other => Err(Diagnostic::new(span, format!("expected a type, found {}", other.describe())).help(TYPE_HELP)),
        }
    }

    pub(super) fn type_in_string(&mut self, file: &Arc<File>, text: &str, compyle: bool) -> Option<ParamType> {
        const LONGEST: usize = 100;
        let ours = |session: &mut Session| {
            let expr = ast::Expr::parse(Some(text.trim()).filter(|text| text.len() <= LONGEST)?, "").ok()?;
            if let Ok(Value::Type(ty)) = session.constant(file, AT_END, &expr) { Some(ty) } else { None }
        };
        deep(LONGEST, || {
            if compyle { compyle_type(text).or_else(|| ours(self)) } else { ours(self).or_else(|| compyle_type(text)) }
        })
    }

    fn result_annotation(
        &mut self,
        file: &Arc<File>,
        before: usize,
        annotation: &ast::Expr,
        compyle: bool,
    ) -> Result<Option<Returned>, Diagnostic> {
        let items = match annotation {
            ast::Expr::Subscript(tuple) if ["tuple", "Tuple"].contains(&head_name(annotation)) => {
                syntax::unpacked(&tuple.slice)
            }
            _ if syntax::string(annotation).is_some_and(|text| ["None", "void"].contains(&text)) => return Ok(None),
            _ => syntax::unpacked(annotation),
        };
        match items {
            Some(items) => {
                let items = items.iter().map(|item| self.result_annotation(file, before, item, compyle));
                Ok(items.collect::<Result<Option<_>, _>>()?.map(Returned::Tuple))
            }
            None => self
                .annotation(file, before, annotation, compyle)?
                .map(|ty| returned(ty, file.span(annotation)))
                .transpose(),
        }
    }
}

fn returned(ty: ParamType, span: Span) -> Result<Returned, Diagnostic> {
    let error =
        || Diagnostic::new(span, "a function cannot return an array").help("pass the array in, and write to it");
    Class::of(ty).map(Returned::Scalar).ok_or_else(error)
}
