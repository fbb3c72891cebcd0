//! Lowers one function for one set of argument types.
//!
//! The type of its result depends on every `return`, so a function whose returns differ is lowered a second time. So is
//! one that reads a name which may be unassigned.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use rustpython_parser::ast;

use super::flow::{Carried, Flow};
use super::lowerer::{Lowerer, Res, Scope, Slots};
use super::trivia;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType;
use crate::front::session::Session;
use crate::front::session::names::AT_END;
use crate::front::session::signature::{Returned, Signature};
use crate::front::source::file::{File, normal};
use crate::front::source::files::SUPPORT;
use crate::front::source::syntax;
use crate::front::types::ty::Class;
use crate::front::types::value::{FunctionRef, Scalar, Value, View};
use crate::ir::*;
use crate::limits;
use crate::stack::deep;

/// What a function needs to know of an argument in order to be compiled.
#[derive(Clone, Debug, PartialEq)]
pub enum Passed {
    Scalar(Class),
    Array {
        dtype: DType,
        space: Space,
        shape: Vec<Dim>,
    },
    Tuple(Vec<Passed>),
    /// A type, a function, a string or `None`.
    Fixed(Value),
}

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Role {
    #[default]
    Helper,
    Kernel,
    /// A kernel whose first parameter is the work-item's index.
    Elementwise,
}

/// What a caller needs to know of a lowered function.
pub struct Instance {
    pub id: FuncId,
    /// The type of each scalar parameter, in order.
    pub scalars: Vec<DType>,
    /// The local arrays that a caller passes after the arguments.
    pub local_arrays: Vec<Array>,
    pub result: Option<Returned>,
    /// Some path ends without the value that others return.
    pub may_lack_result: bool,
    pub has_effects: bool,
    pub private_bytes: usize,
    /// It stands for a function that is still being lowered.
    pub closes_a_cycle: bool,
}

#[derive(Clone, Default)]
pub struct Results {
    role: Role,
    /// What `return` converts to: the annotation, or else what the last pass found.
    assumed: Option<Returned>,
    annotated: bool,
    /// The join of what this pass has returned, and the first place that returned it.
    found: Option<(Returned, Span)>,
    gives_a_value: bool,
    /// The caller drops the result, so a path that has none is no fault.
    is_ignored: bool,
    may_lack_value: bool,
    /// A `return` gave nothing before it was known that others give something.
    returned_blind: bool,
}

pub const MOST_ERRORS: usize = 20;

pub fn lower(
    session: &mut Session,
    reference: FunctionRef,
    signature: &Signature,
    passed: &[Passed],
    role: Role,
) -> Result<(Function, Instance), Vec<Diagnostic>> {
    let file = session.files.get(reference.file);
    deep(file.height, || lower_in_passes(session, &file, reference, signature, passed, role))
}

fn lower_in_passes(
    session: &mut Session,
    file: &Arc<File>,
    reference: FunctionRef,
    signature: &Signature,
    passed: &[Passed],
    role: Role,
) -> Result<(Function, Instance), Vec<Diagnostic>> {
    let Some(Ok(def)) = file.function(reference.binding) else { unreachable!("its signature was read") };
    let mut slots = Slots::default();
    signature.params.iter().for_each(|param| _ = slots.add(&param.name));
    def.body.iter().for_each(|stmt| syntax::each_bound_name(stmt, &mut |name| _ = slots.add(&normal(name))));
    let scope = Scope {
        file: file.clone(),
        before: AT_END,
        in_function: true,
        spelling: signature.spelling,
        slots: RefCell::new(slots),
        doubtful: RefCell::default(),
    };

    let gives_a_value = role == Role::Helper && syntax::returns_a_value(def);
    let (mut carried, mut assumed) = (Carried::new(), signature.result.clone());
    // A call whose result is dropped passes one thing more, to say so.
    let is_ignored = passed.len() > signature.params.len();
    let mut is_last = false;
    loop {
        let doubtful = scope.doubtful.borrow().len();
        let mut lowerer = Lowerer::new(session, &scope, Flow::new(carried));
        lowerer.results = Results {
            role,
            assumed,
            annotated: signature.result.is_some(),
            gives_a_value,
            is_ignored,
            ..Results::default()
        };
        lowerer.body(def, signature, passed);
        let Results { found, assumed: used, annotated, returned_blind, .. } = &lowerer.results;
        assumed = if *annotated { used.clone() } else { found.clone().map(|(returned, _)| returned) };
        let is_typed = is_last || assumed == *used && !(*returned_blind && gives_a_value && assumed.is_some());
        if is_typed && scope.doubtful.borrow().len() == doubtful {
            return lowerer.finish(def, signature, passed);
        }
        (carried, is_last) = (lowerer.flow.carried, true);
    }
}

impl Lowerer<'_, '_> {
    fn body(&mut self, def: &ast::StmtFunctionDef, signature: &Signature, passed: &[Passed]) {
        self.function.name = signature.name.as_str().into();
        self.function.serial = signature.serial;
        self.span = signature.span;
        self.cursor = signature.span.end as usize;
        for (slot, (param, passed)) in signature.params.iter().zip(passed).enumerate() {
            let value = match slot == 0 && self.results.role == Role::Elementwise {
                true => Scalar::count(Expr::query(Query::GlobalId(0))).into(),
                false => self.receive(&param.name, passed),
            };
            self.declared.extend(param.ty.and_then(Class::of).map(|class| (slot, class)));
            let bound = self.bind(slot, value, param.span);
            self.report(bound);
        }
        let documented = usize::from(syntax::docstring(&def.body).is_some());
        self.statements(&def.body[documented..]);
        if self.flow.env.is_some() && self.results.gives_a_value {
            self.span = signature.span;
            self.return_nothing();
        }
    }

    /// Adds the parameters that carry one argument.
    fn receive(&mut self, name: &str, passed: &Passed) -> Value {
        let meaning = Meaning::Argument(self.function.params.len());
        match passed {
            Passed::Scalar(class) => {
                let var = self.function.add_var(name, class.dtype);
                self.function.params.push(Param { holder: Holder::Var(var), meaning });
                Scalar::new(self.function.read(var), *class).into()
            }
            Passed::Array { dtype, space, shape } => {
                let array = Array::new(name, *dtype, *space, shape.clone());
                let id = self.function.add_array(array.clone());
                self.function.params.push(Param { holder: Holder::Array(id), meaning });
                Value::Array(View { is_argument: true, ..View::whole(id, array) })
            }
            Passed::Tuple(items) => Value::Tuple(
                items.iter().enumerate().map(|(at, item)| self.receive(&format!("{name}.{at}"), item)).collect(),
            ),
            Passed::Fixed(value) => value.clone(),
        }
    }

    pub fn report(&mut self, outcome: Res<()>) {
        for error in outcome.err().into_iter().flat_map(|fail| fail.0) {
            if self.errors.len() < MOST_ERRORS && !self.errors.iter().any(|earlier| earlier.repeats(&error)) {
                self.errors.push(error);
            }
        }
    }

    pub fn return_statement(&mut self, value: Option<&ast::Expr>) -> Res<()> {
        let Some(expr) = value.filter(|value| !syntax::is_none(value)) else {
            self.return_nothing();
            return Ok(());
        };
        let span = self.span_of(expr);
        let wants_integer = matches!(self.results.assumed, Some(Returned::Scalar(class)) if class.dtype.is_integer());
        let value = self.expr_for(expr, self.results.annotated && wants_integer)?;
        if value == Value::None {
            self.return_nothing();
            return Ok(());
        }
        if self.results.role != Role::Helper {
            return Err(Diagnostic::new(span, "a kernel cannot return a value")
                .help("write it to an array that the kernel is given")
                .into());
        }
        let own = self.returned_type(&value, span)?;
        let (joined, first) = match self.results.found.clone() {
            Some((earlier, first)) if !self.results.annotated => {
                let error = Diagnostic::new(span, "no one type holds both this result and an earlier one")
                    .label(first, "the earlier result");
                (join(&earlier, &own).ok_or(error)?, first)
            }
            _ => (own, span),
        };
        self.results.found = Some((joined.clone(), first));
        let wanted = self.results.assumed.get_or_insert(joined).clone();
        let mut values = Vec::new();
        self.convert_result(value, &wanted, span, &mut values)?;
        self.emit(StmtKind::Return(values));
        Ok(())
    }

    /// Where other paths give a value, CPython would give `None` and fail in the caller.
    fn return_nothing(&mut self) {
        let mut zeros = Vec::new();
        if let Some(returned) = self.results.assumed.as_ref().filter(|_| self.results.gives_a_value) {
            each_class(returned, &mut |class| zeros.push(Expr::zero(class.dtype)));
            self.results.may_lack_value = true;
            if !self.results.is_ignored {
                let site = self.site(self.span, SiteKind::MissingReturn(self.function.name.clone()));
                self.emit(StmtKind::Fault(site, Vec::new()));
            }
        } else {
            self.results.returned_blind = true;
        }
        self.emit(StmtKind::Return(zeros));
    }

    fn returned_type(&self, value: &Value, span: Span) -> Res<Returned> {
        match value {
            Value::Tuple(items) => {
                items.iter().map(|item| self.returned_type(item, span)).collect::<Res<_>>().map(Returned::Tuple)
            }
            // What the caller gets is no longer written in its own code.
            Value::Scalar(scalar) => Ok(Returned::Scalar(scalar.class().at_run_time())),
            Value::Array(_) => Err(Diagnostic::new(span, "a function cannot return an array")
                .help("pass the array in, and write to it")
                .into()),
            other => Err(Diagnostic::new(span, format!("a function cannot return {}", other.describe())).into()),
        }
    }

    fn convert_result(&mut self, value: Value, wanted: &Returned, span: Span, values: &mut Vec<Expr>) -> Res<()> {
        match (value, wanted) {
            (Value::Scalar(scalar), Returned::Scalar(class)) => {
                values.push(self.assigned_as(scalar, *class, span)?.expr)
            }
            (Value::Tuple(items), Returned::Tuple(types)) if items.len() == types.len() => {
                for (item, wanted) in items.into_iter().zip(types) {
                    self.convert_result(item, wanted, span, values)?;
                }
            }
            (other, _) => {
                return Err(
                    Diagnostic::new(span, format!("{} is not what this function returns", other.describe())).into()
                );
            }
        }
        Ok(())
    }

    fn finish(
        mut self,
        def: &ast::StmtFunctionDef,
        signature: &Signature,
        passed: &[Passed],
    ) -> Result<(Function, Instance), Vec<Diagnostic>> {
        let own_arrays = || {
            self.function
                .arrays
                .iter()
                .enumerate()
                .filter(|&(id, _)| !self.function.is_param(Holder::Array(ArrayId(id))))
        };
        let in_space = |space| own_arrays().filter(move |(_, array)| array.space == space);
        let private_bytes =
            self.callee_private_bytes + in_space(Space::Private).map(|(_, array)| array.fixed_bytes()).sum::<usize>();
        let local_arrays: Vec<_> = in_space(Space::Local).map(|(id, array)| (ArrayId(id), array.clone())).collect();
        let local_bytes: usize = local_arrays.iter().map(|(_, array)| array.fixed_bytes()).sum();
        for (what, bytes, limit) in
            [("private", private_bytes, limits::PRIVATE_BYTES), ("local", local_bytes, limits::LOCAL_BYTES)]
        {
            if bytes > limit {
                let message =
                    format!("`{}` needs {bytes} bytes of {what} arrays, and the limit is {limit}", signature.name);
                self.errors.push(Diagnostic::new(signature.span, message));
            }
        }
        if !self.errors.is_empty() {
            return Err(self.errors);
        }

        self.session.warnings.extend(self.warnings);
        let mut function = self.function;
        function.body = self.out;
        function.doc = trivia::documentation(&self.scope.file, def);
        function.support = self.scope.file.id == SUPPORT;
        self.flow.resolve(&mut function);
        let mut literal = Vec::new();
        passed.iter().for_each(|passed| each_literal_flag(passed, &mut literal));
        adopt_parameters(&mut function, &literal);
        fix_loop_bounds(&mut function);
        compact(&mut function);
        if self.results.role == Role::Helper {
            function.params.extend(
                local_arrays.iter().map(|&(id, _)| Param { holder: Holder::Array(id), meaning: Meaning::HoistedLocal }),
            );
        }
        let result = self.results.assumed.filter(|_| self.results.gives_a_value);
        result.iter().for_each(|returned| each_class(returned, &mut |class| function.results.push(class.dtype)));
        let scalars = function.params.iter().filter_map(|param| match param.holder {
            Holder::Var(var) => Some(function.vars[var.0].ty),
            Holder::Array(_) => None,
        });
        let instance = Instance {
            id: FuncId(0),
            scalars: scalars.collect(),
            local_arrays: local_arrays.into_iter().map(|(_, array)| array).collect(),
            result,
            may_lack_result: self.results.may_lack_value,
            has_effects: self.has_effects,
            private_bytes,
            closes_a_cycle: false,
        };
        Ok((function, instance))
    }
}

fn join(a: &Returned, b: &Returned) -> Option<Returned> {
    match (a, b) {
        (Returned::Scalar(a), Returned::Scalar(b)) => a.join(*b).map(Returned::Scalar),
        (Returned::Tuple(a), Returned::Tuple(b)) if a.len() == b.len() => {
            a.iter().zip(b).map(|(a, b)| join(a, b)).collect::<Option<_>>().map(Returned::Tuple)
        }
        _ => None,
    }
}

pub fn each_class(returned: &Returned, visit: &mut impl FnMut(Class)) {
    match returned {
        Returned::Scalar(class) => visit(*class),
        Returned::Tuple(items) => items.iter().for_each(|item| each_class(item, visit)),
    }
}

/// For each parameter that carries the argument, whether its caller passes a constant.
fn each_literal_flag(passed: &Passed, flags: &mut Vec<bool>) {
    match passed {
        Passed::Scalar(class) => flags.push(class.literal),
        Passed::Array { .. } => flags.push(false),
        Passed::Tuple(items) => items.iter().for_each(|item| each_literal_flag(item, flags)),
        Passed::Fixed(_) => {}
    }
}

/// Each scalar parameter starts by being copied to its name's variable. Makes that variable the parameter; and if
/// the caller passes a constant, lets it be of whatever type the function wants.
fn adopt_parameters(function: &mut Function, literal: &[bool]) {
    let positions: FxHashMap<_, _> = function.params.iter().enumerate().map(|(at, param)| (param.holder, at)).collect();
    function.body.retain(|stmt| {
        let StmtKind::Assign(target, value) = &stmt.kind else { return true };
        let (source, converts) =
            if let ExprKind::Convert(inner) = &value.kind { (&**inner, true) } else { (value, false) };
        match source.as_var().and_then(|var| positions.get(&Holder::Var(var))) {
            Some(&at) if !converts || literal.get(at) == Some(&true) => {
                function.params[at].holder = Holder::Var(*target);
                false
            }
            _ => true,
        }
    });
}

/// `range` reads its arguments once, so a bound that the body goes on to change is copied first.
fn fix_loop_bounds(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    rewrite(&mut body, &mut |mut stmt, out| {
        if let StmtKind::For(range) = &mut stmt.kind {
            for (name, bound) in [("stop", &mut range.stop), ("step", &mut range.step)] {
                let name_of = |var: VarId| Some(&function.vars[var.0]).filter(|var| var.split).map(|var| &var.name);
                let is_assigned = |name| {
                    any_stmt(&range.body, &mut |stmt| stmt.assigned().iter().any(|&var| name_of(var) == Some(name)))
                };
                if bound.any(&mut |expr| expr.as_var().and_then(name_of).is_some_and(is_assigned)) {
                    *bound = function.save(name, bound.take(), out);
                }
            }
        }
        out.push(stmt);
    });
    function.body = body;
}

/// Drops the variables that nothing mentions, so that two lowerings of the same code are equal.
fn compact(function: &mut Function) {
    let old = std::mem::take(&mut function.vars);
    let mut renamed = vec![None; old.len()];
    let mut rename = |var: VarId| {
        *renamed[var.0].get_or_insert_with(|| {
            function.vars.push(old[var.0].clone());
            VarId(function.vars.len() - 1)
        })
    };
    for param in &mut function.params {
        if let Holder::Var(var) = &mut param.holder {
            *var = rename(*var);
        }
    }
    each_stmt_mut(&mut function.body, &mut |stmt| stmt.rename(&mut rename));
}
