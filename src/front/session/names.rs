//! What a module-level name means: Python's scoping, imports, and constants.

use std::sync::Arc;

use rustpython_parser::ast;

use super::Session;
use crate::diagnostic::{Diagnostic, Span};
use crate::front::library::vocabulary::{self, Builtin, FALLBACKS, Namespace, Word};
use crate::front::library::{advice, type_queries};
use crate::front::lower::lowerer::{Lowerer, Scope};
use crate::front::source::file::{Binding, Bound, File, Guard, ModulePath, Test};
use crate::front::source::files::{Files, MAIN};
use crate::front::source::syntax;
use crate::front::spellings::PYKERN;
use crate::front::types::compound::Type;
use crate::front::types::constant::Const;
use crate::front::types::value::{FunctionRef, Scalar, Value};
use crate::ir::{Expr, ExprKind, Formula, Written};
use crate::limits;
use crate::stack::deep;

/// As `before`: after the whole file has run, which is when functions are called.
pub const AT_END: usize = usize::MAX;

fn word_value(session: &mut Session, word: Word, name: &str) -> Result<Value, Diagnostic> {
    Ok(match word {
        Word::Tensor(dtype, shape) => Type::Tensor(dtype, shape.into()).into(),
        Word::Standard(file) => return session.standard(file, name),
        Word::None => Value::None,
        Word::Type(ty) => Value::Type(ty),
        Word::Generic(rank) => Value::Generic(rank),
        Word::Float(value) => {
            let constant = Scalar::literal(Const::Float(value));
            constant.named(&name.to_uppercase()).filter(|_| value.is_finite()).unwrap_or(constant).into()
        }
        Word::Count(count) => Scalar::count(crate::ir::number(count)).into(),
        Word::Query(query) => Scalar::count(Expr::query(query)).into(),
        Word::Module(namespace) => Value::Namespace(namespace),
        Word::Function(builtin) => Value::Builtin(builtin),
    })
}

pub fn expect_constant(value: Value, span: Span) -> Result<Value, Diagnostic> {
    let mut is_constant = true;
    value.each(&mut |part| match part {
        Value::Scalar(scalar) => is_constant &= scalar.ty.known.is_some(),
        _ => is_constant &= !matches!(part, Value::Array(_) | Value::Declared(_)),
    });
    if is_constant { Ok(value) } else { Err(Diagnostic::new(span, "this is known only at run time")) }
}

const UNDECIDED: &str = "only running the file would tell if this branch is taken";

fn not_constant(name: &str, used: Span, cause: Span, reason: &str) -> Diagnostic {
    let error = Diagnostic::new(used, format!("`{name}` is not a constant, so a kernel cannot use it"));
    error.label(cause, reason).help("pass it as an argument")
}

fn module_value(files: &Files, path: &ModulePath) -> Value {
    match vocabulary::namespace(&path.dotted).filter(|_| path.level == 0) {
        _ if path.dotted == "native" && files.is_library(path.from) => Value::Namespace(Namespace::Native),
        Some(namespace) => Value::Namespace(namespace),
        None => Value::Module(path.clone()),
    }
}

impl Session<'_> {
    /// The meaning of `name` at module level, before binding number `before` has run.
    pub fn global(
        &mut self,
        file: &Arc<File>,
        name: &str,
        before: usize,
        span: Span,
    ) -> Option<Result<Value, Diagnostic>> {
        let bound = self.bound_in(file, name, before, span, &mut Vec::new());
        bound.or_else(|| {
            FALLBACKS.iter().find_map(|&space| vocabulary::lookup(space, name)).map(|word| word_value(self, word, name))
        })
    }

    fn bound_in(
        &mut self,
        file: &Arc<File>,
        name: &str,
        before: usize,
        span: Span,
        seen: &mut Vec<u32>,
    ) -> Option<Result<Value, Diagnostic>> {
        if let Some(patch) = self.patch_of(file, name) {
            return Some(Err(not_constant(name, span, patch, "this assigns it from another file")));
        }
        let direct = match self.binding_that_runs(file, name, before, span) {
            Ok(direct) => direct,
            Err(error) => return Some(Err(error)),
        };
        seen.push(file.id);
        for &star in file.stars.iter().rev().filter(|&&star| star < before && direct.is_none_or(|direct| star > direct))
        {
            let Bound::Star(path) = &file.bindings[star].kind else { continue };
            let runs = self.runs(file, star);
            let found = match module_value(self.files, path) {
                _ if runs == Some(false) => None,
                Value::Namespace(namespace) => {
                    vocabulary::lookup(namespace, name).map(|word| word_value(self, word, name))
                }
                _ => match self.files.import(path) {
                    Some(Ok(other))
                        if other
                            .exported
                            .as_ref()
                            .map_or(!name.starts_with('_'), |all| all.iter().any(|known| known == name))
                            && !seen.contains(&other.id) =>
                    {
                        self.bound_in(&other, name, AT_END, span, seen)
                    }
                    Some(Err(error)) => Some(Err(error)),
                    _ => None,
                },
            };
            match found {
                Some(Ok(value)) if runs.is_none() && (direct.is_some() || matches!(value, Value::Scalar(_))) => {
                    return Some(Err(not_constant(name, span, file.bindings[star].span, UNDECIDED)));
                }
                Some(found) => return Some(found),
                None => {}
            }
        }
        let value = self.binding_value(file, direct?, span);
        Some(value.and_then(|value| match self.change_of(file, name, &value) {
            Some(cause) => Err(not_constant(name, span, cause, "this may change it")),
            None => Ok(value),
        }))
    }

    /// The last binding of `name` whose branches are taken. Where that cannot be told, only a lone import or `def` will do.
    fn binding_that_runs(
        &mut self,
        file: &Arc<File>,
        name: &str,
        mut before: usize,
        span: Span,
    ) -> Result<Option<usize>, Diagnostic> {
        let used = before;
        while let Some(index) = file.binding_of(name, before) {
            let Binding { kind, span: bound, .. } = &file.bindings[index];
            let is_value = matches!(kind, Bound::Value { .. });
            match (self.runs(file, index), file.reflection) {
                (Some(false), _) => before = index,
                (None, _) if is_value || file.binding_of(name, index).is_some() => {
                    return Err(not_constant(name, span, *bound, UNDECIDED));
                }
                (_, Some((statement, at))) if is_value && (index + 1..=used).contains(&at) => {
                    return Err(not_constant(name, span, statement, "this may assign any name"));
                }
                _ => return Ok(Some(index)),
            }
        }
        Ok(None)
    }

    /// Whether the branches around a binding are taken, if that can be told.
    fn runs(&mut self, file: &Arc<File>, binding: usize) -> Option<bool> {
        let mut runs = Some(true);
        for guard in std::iter::successors(file.bindings[binding].guard.as_deref(), |guard| guard.outer.as_deref()) {
            match self.guard_holds(file, guard) {
                Some(true) => {}
                Some(false) => runs = Some(false),
                None => runs = runs.filter(|&runs| !runs),
            }
        }
        runs
    }

    fn guard_holds(&mut self, file: &Arc<File>, guard: &Guard) -> Option<bool> {
        let key = match &guard.test {
            Test::If(test) => file.span(&**test),
            Test::Imports { .. } => file.bindings[guard.before].span,
        };
        if !self.tests.contains_key(&key) {
            self.tests.insert(key, None);
            let truth = match &guard.test {
                Test::If(test) => match self.constant(file, guard.before, test) {
                    Ok(Value::Scalar(Scalar { ty, .. })) => ty.known.map(|known| !known.is_zero()),
                    _ => None,
                },
                // Any other module may or may not be installed.
                Test::Imports { count, modules } => {
                    let are_found = modules.iter().all(|path| self.is_found(path));
                    let bindings = &file.bindings[guard.before..][..*count];
                    (are_found && bindings.iter().all(|import| self.is_at_hand(import))).then_some(true)
                }
            };
            self.tests.insert(key, truth);
        }
        self.tests[&key].map(|truth| truth == guard.side)
    }

    /// Whether an import is of the vocabulary or of a sibling file.
    fn is_at_hand(&mut self, import: &Binding) -> bool {
        let (Bound::Module(path) | Bound::Star(path) | Bound::Member(path, _)) = &import.kind else { return false };
        match (&import.kind, module_value(self.files, path)) {
            (Bound::Member(_, member), module) => self.member(&module, member, import.span).is_ok(),
            _ => self.is_found(path),
        }
    }

    fn is_found(&self, path: &ModulePath) -> bool {
        matches!(module_value(self.files, path), Value::Namespace(_)) || self.files.import(path).is_some()
    }

    /// Where the kernel's own file assigns a name of this one, as `settings.N = 8` does.
    fn patch_of(&self, file: &File, name: &str) -> Option<Span> {
        let is_file = |path| matches!(self.files.import(path), Some(Ok(other)) if other.id == file.id);
        let main = (file.id > MAIN).then(|| self.files.get(MAIN))?;
        main.patches.iter().find(|(path, member, _)| member == name && is_file(path)).map(|patch| patch.2)
    }

    fn binding_value(&mut self, file: &Arc<File>, binding: usize, span: Span) -> Result<Value, Diagnostic> {
        let key = FunctionRef::new(file.id, binding);
        let (name, defined) = (&file.bindings[binding].name, file.bindings[binding].span);
        match (&file.bindings[binding].kind, self.constants.get(&key)) {
            (Bound::Function(_) | Bound::InnerFunction(_), _) => Ok(Value::Function(key)),
            _ if self.is_foreign(file, binding) => Ok(Value::Builtin(Builtin::Foreign(key))),
            (Bound::Module(path) | Bound::Star(path), _) => Ok(module_value(self.files, path)),
            (Bound::Uncaptured(message), _) => {
                let (problem, help) = message.split_once('\n').unwrap_or((message, "pass it as an argument"));
                Err(Diagnostic::new(span, problem).help(help))
            }
            (Bound::Unparsed(error), _) => Err(error.clone()),
            (Bound::Unknown(reason), _) => Err(not_constant(name, span, defined, reason)),
            (_, Some(None)) => Err(Diagnostic::new(span, format!("`{name}` is defined in terms of itself"))),
            (_, Some(Some(Ok(value)))) => Ok(self.read_at(value.clone(), span)),
            (Bound::Class(_) | Bound::InnerClass(_), known) => known.cloned().flatten().unwrap_or_else(|| {
                self.constants.insert(key, None);
                let def = file.class(binding).unwrap_or_else(|| Err(Diagnostic::new(defined, "invalid syntax")));
                let class = def.and_then(|def| deep(file.height, || self.read_class(file, binding, def)));
                self.constants.insert(key, Some(class.clone()));
                class
            }),
            (Bound::Value { value, .. }, _) if let Some(number) = syntax::passed_number(value) => {
                Ok(Value::Captured(number))
            }
            (Bound::Member(path, member), _) => {
                self.constants.insert(key, None);
                let value = deep(file.height, || self.member(&module_value(self.files, path), member, span));
                self.constants.remove(&key);
                value.map_err(
                    |error| if error.span() == Some(span) { error.label(defined, "imported here") } else { error },
                )
            }
            (Bound::Value { value, path, annotation }, known) => {
                let outcome = known.cloned().flatten().unwrap_or_else(|| {
                    self.constants.insert(key, None);
                    let outcome = self.assigned_constant(file, binding, value, path, annotation.as_deref());
                    self.constants.insert(key, Some(outcome.clone()));
                    outcome
                });
                outcome.map(|value| self.read_at(value, span)).map_err(|why| {
                    if why.is_about_a_limit() {
                        return why;
                    }
                    let error = not_constant(name, span, why.span().unwrap_or(defined), why.message());
                    error.note("a kernel file is read, never run")
                })
            }
        }
    }

    /// Notes where a named constant is read, so that readable source can tell whether it has kept the name there.
    fn read_at(&mut self, mut value: Value, span: Span) -> Value {
        if let Value::Scalar(Scalar { expr, .. }) = &mut value
            && let ExprKind::Literal(_, Written(Some(Formula::Named(constant, read)))) = &mut expr.kind
        {
            self.constant_reads.insert((constant.name.clone(), *read.insert(span)));
        }
        value
    }

    fn assigned_constant(
        &mut self,
        file: &Arc<File>,
        binding: usize,
        expr: &ast::Expr,
        path: &[usize],
        annotation: Option<&ast::Expr>,
    ) -> Result<Value, Diagnostic> {
        // In `a, b = 1, f()`, `a` is a constant whatever `b` is.
        if let (Some(parts), [position, rest @ ..]) = (syntax::unpacked(expr), path)
            && let Some(part) = parts.get(*position).filter(|_| !parts.iter().any(ast::Expr::is_starred_expr))
        {
            return self.assigned_constant(file, binding, part, rest, annotation);
        }
        let mut value = self.constant(file, binding, expr)?;
        for &position in path {
            value = match value {
                _ if Lowerer::is_sequence(&value) && position < value.parts().len() => value.parts()[position].clone(),
                other => return Err(Diagnostic::new(file.span(expr), format!("cannot unpack {}", other.describe()))),
            };
        }
        let Value::Scalar(mut scalar) = value else {
            value.name_items(&file.bindings[binding].name);
            return Ok(value);
        };
        let declared =
            annotation.and_then(|annotation| self.annotation(file, binding, annotation, &PYKERN).ok().flatten());
        if let Some(class) = declared.and_then(|ty| ty.as_scalar()) {
            let convert = |lowerer: &mut Lowerer| lowerer.cast(scalar, class, file.span(expr));
            scalar = Lowerer::at_module_level(self, &Scope::module(file.clone(), binding), convert)?;
        }
        Ok(scalar.named(&file.bindings[binding].name).unwrap_or(scalar).into())
    }

    /// The value of an expression at module level, which must be known without running anything.
    pub fn constant(&mut self, file: &Arc<File>, before: usize, expr: &ast::Expr) -> Result<Value, Diagnostic> {
        let scope = Scope::module(file.clone(), before);
        if self.defining > limits::CHAIN {
            let message = format!("more constants depend on each other than the limit of {}", limits::CHAIN);
            return Err(Diagnostic::new(file.span(expr), message));
        }
        self.defining += 1;
        let value = deep(file.height, || Lowerer::at_module_level(self, &scope, |lowerer| lowerer.expr(expr)));
        self.defining -= 1;
        expect_constant(value?, file.span(expr))
    }

    /// A name in one of the files of `kernels/std`.
    pub fn standard(&mut self, file: &'static str, name: &str) -> Result<Value, Diagnostic> {
        let file = self.files.standard(file);
        self.bound_in(&file, name, AT_END, Span::default(), &mut Vec::new()).expect("the vocabulary names it")
    }

    /// `module.name`
    pub fn member(&mut self, module: &Value, name: &str, span: Span) -> Result<Value, Diagnostic> {
        let path = match module {
            Value::Module(path) => path,
            Value::Namespace(Namespace::Limits(dtype)) => return type_queries::limit(*dtype, name, span),
            Value::Namespace(namespace) => {
                let is_this =
                    |path| matches!(module_value(self.files, path), Value::Namespace(other) if other == *namespace);
                let patches = &self.files.get(span.file).patches;
                if let Some(patch) = patches.iter().find(|(path, member, _)| member == name && is_this(path)) {
                    return Err(not_constant(name, span, patch.2, "this assigns it"));
                }
                let word = vocabulary::lookup(*namespace, name).ok_or_else(|| {
                    let module = namespace.path();
                    let error = Diagnostic::new(span, format!("`{module}.{name}` is not part of the kernel language"));
                    match advice::for_member(&module, name) {
                        Some(help) => error.help(help),
                        None => error.suggest(name, vocabulary::names(*namespace)),
                    }
                })?;
                return word_value(self, word, name);
            }
            other => {
                return Err(Diagnostic::new(span, format!("{} has no attribute `{name}`", other.describe())));
            }
        };
        let file = self.files.import(path).transpose()?;
        if let Some(found) = file.as_ref().and_then(|file| self.bound_in(file, name, AT_END, span, &mut Vec::new())) {
            return found;
        }
        if let Some(builtin) = vocabulary::of_module(&path.dotted, name).filter(|_| file.is_none() && path.level == 0) {
            return Ok(Value::Builtin(builtin));
        }
        let dotted = if path.dotted.is_empty() { name.to_owned() } else { format!("{}.{name}", path.dotted) };
        let inner = ModulePath { dotted, ..path.clone() };
        match file {
            _ if self.files.import(&inner).is_some() => Ok(Value::Module(inner)),
            Some(file) => Err(Diagnostic::new(span, format!("{} does not define `{name}`", file.source.name))
                .suggest(name, file.bindings.iter().map(|binding| binding.name.as_str()))),
            None if let Some(help) = advice::for_member(&path.dotted, name) => {
                Err(Diagnostic::new(span, format!("`{}` is not part of the kernel language", inner.dotted)).help(help))
            }
            None => Err(Diagnostic::new(span, format!("`{}` is not part of the kernel language", inner.dotted))
                .note(format!("no file for the module `{}` was found beside this one", path.dotted))
                .help("kernels can use `pykern`, `compyle`, `numba`, `math`, `cmath`, `operator`, `numpy` and sibling files")),
        }
    }

    /// The function that `name` is once the file has run.
    pub fn function_named(&mut self, file: u32, name: &str) -> Result<FunctionRef, Diagnostic> {
        let file = self.files.get(file);
        match self.bound_in(&file, &crate::front::source::file::normal(name), AT_END, Span::default(), &mut Vec::new())
        {
            Some(Ok(Value::Function(function))) => Ok(function),
            _ => {
                let functions = file.bindings.iter().filter(|binding| matches!(binding.kind, Bound::Function(_)));
                Err(Diagnostic::without_place(format!("{} has no function named `{name}`", file.source.name))
                    .suggest(name, functions.map(|binding| binding.name.as_str())))
            }
        }
    }
}

pub fn undefined<'a>(name: &str, span: Span, locals: impl Iterator<Item = &'a str>, file: &'a File) -> Diagnostic {
    if let Some(help) = advice::for_builtin(name) {
        return Diagnostic::new(span, format!("Python's `{name}` is not part of the kernel language")).help(help);
    }
    let error = Diagnostic::new(span, format!("`{name}` is not defined"));
    match name {
        "np" | "numpy" => error.help("add `import numpy as np`"),
        "pk" | "pykern" => error.help("add `import pykern as pk`"),
        "breakpoint" => {
            error.help("only a kernel can stop at one, when it is launched from Python on the `python` back end")
        }
        "atomic_sub" => error.help("add the negative with `atomic_add`"),

        "true" | "false" => error.help("Python writes `True` and `False`"),
        "threadIdx" | "get_local_id" => error.help("use `local_id(0)`"),
        "blockIdx" | "get_group_id" => error.help("use `group_id(0)`"),
        "blockDim" | "get_local_size" => error.help("use `local_size(0)`"),
        "get_global_id" => error.help("use `global_id(0)`"),
        "barrier" | "syncthreads" | "__syncthreads" => error.help("use `local_barrier()`"),
        _ => {
            let globals = file.bindings.iter().map(|binding| binding.name.as_str());
            let words = FALLBACKS.into_iter().flat_map(vocabulary::names).map(|word| -> &'a str { word });
            error.suggest(name, locals.chain(globals).chain(words))
        }
    }
}
