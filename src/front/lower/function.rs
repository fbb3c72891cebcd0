//! Lowers one function for one set of argument types.
//!
//! The type of its result depends on every `return`, so a function whose returns differ is lowered a second time. So is
//! one that reads a name which may be unassigned.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use rustpython_parser::ast;

use super::arrays::overlap::Apart;
use super::flow::{Carried, Flow, Slot, State};
use super::lowerer::{Lowerer, Res, Scope, Slots};
use super::objects::sharing::Write;
use super::passing::Passed;
use super::results::{Outcome, Results, Returned};
use super::trivia;
use crate::diagnostic::Diagnostic;
use crate::dtype::DType;
use crate::front::session::Session;
use crate::front::session::entry::shown;
use crate::front::session::names::AT_END;
use crate::front::session::signature::Signature;
use crate::front::source::file::{File, normal};
use crate::front::source::files::SUPPORT;
use crate::front::source::{scopes, syntax};
use crate::front::types::compound::Type;
use crate::front::types::identity::{Identity, Token};
use crate::front::types::value::{FunctionRef, Scalar, Value};
use crate::ir::*;
use crate::limits;
use crate::stack::deep;

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Role {
    #[default]
    Helper,
    Kernel,
    /// A kernel whose first parameter is the work-item's index.
    Elementwise,
}

/// What a caller needs to know of a lowered function.
#[derive(Default)]
pub struct Instance {
    pub id: FuncId,
    /// The type of each scalar parameter, in order.
    pub scalars: Vec<DType>,
    /// The local arrays that a caller passes after the arguments.
    pub local_arrays: Vec<Array>,
    pub result: Option<Returned>,
    /// The objects among its arguments that it changes, by their numbers, and a tuple of what they become.
    pub changed: Vec<usize>,
    pub changes: Option<Returned>,
    /// The parameters that it may write to.
    pub written: Vec<ArrayId>,
    pub has_barrier: bool,
    pub apart: Vec<Apart>,
    /// It only gives something that is known while compiling.
    pub does_nothing: bool,
    /// Some path ends without the value that others return.
    pub may_lack_result: bool,
    pub has_effects: bool,
    /// See [`Lowerer::has_array_code`].
    pub has_array_code: bool,
    pub private_bytes: usize,
    /// It stands for a function that is still being lowered.
    pub closes_a_cycle: bool,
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
    let inner = session.inner.get(&reference).cloned();
    let def = inner.as_deref().or_else(|| file.function(reference.binding)?.ok()).expect("its signature was read");
    let mut slots = Slots::default();
    signature.params.iter().for_each(|param| _ = slots.add(&param.name));
    let mut rebound = Vec::new();
    scopes::each_local_name(def, &mut |name| rebound.push(slots.add(&normal(name))));
    let called_at =
        passed.iter().find_map(|passed| if let Passed::CalledAt(span) = passed { Some(*span) } else { None });
    let scope = Scope {
        in_function: true,
        spelling: signature.spelling,
        shares_pranges: signature.shares_pranges,
        slots: RefCell::new(slots),
        function: Some(reference),
        called_at,
        ..Scope::module(file.clone(), AT_END)
    };

    let declared = signature.result.as_ref().and_then(Returned::declared);
    let mut results = Results {
        role,
        value: Outcome { assumed: declared.clone(), found: None },
        annotation: signature.result.clone(),
        gives_a_value: role == Role::Helper && syntax::returns_a_value(def),
        is_ignored: passed.contains(&Passed::Unused),
        ..Results::default()
    };
    let (mut carried, mut is_last) = (Carried::new(), false);
    loop {
        let known =
            || (scope.doubtful.borrow().len() + scope.sums.borrow().count(), scope.sharing.borrow().changed.len());
        let (before, had_changes) = (known(), results.changes.assumed.is_some());
        let stored = scope.temporaries.borrow().count();
        let mut lowerer = Lowerer::new(session, &scope, Flow::new(carried, scope.spelling.typing));
        lowerer.results = results.clone();
        let is_literal = lowerer.body(def, signature, passed, &rebound);
        // A name that has gained memory changes the types of all that is made from it.
        if scope.temporaries.borrow().count() > stored {
            (results.value.assumed, results.changes.assumed) = (declared.clone(), None);
            (carried, is_last) = (Carried::new(), false);
            continue;
        }
        let Results { value, changes, returned_blind, gives_a_value, .. } = &lowerer.results;
        let found = |outcome: &Outcome| outcome.found.clone().map(|(returned, _)| returned);
        results.value.assumed = declared.clone().or_else(|| found(value));
        results.changes.assumed = found(changes).filter(|_| known().1 == before.1);
        let is_blind = *returned_blind && *gives_a_value && results.value.assumed.is_some();
        let is_typed = is_last || results.value.assumed == value.assumed && !is_blind;
        if is_typed && (had_changes || found(changes) == changes.assumed) && known() == before {
            return lowerer.finish(def, signature, &is_literal);
        }
        (carried, is_last) = (lowerer.flow.carried, true);
    }
}

impl Lowerer<'_, '_> {
    /// Says of each parameter whether its caller passes a constant. `rebound` has the slots that the body assigns.
    fn body(
        &mut self,
        def: &ast::StmtFunctionDef,
        signature: &Signature,
        passed: &[Passed],
        rebound: &[Slot],
    ) -> Vec<bool> {
        self.function.name = signature.name.as_str().into();
        self.function.serial = signature.serial;
        self.span = signature.span;
        self.cursor = signature.span.end as usize;
        let (mut is_literal, mut objects) = (Vec::new(), 0);
        if let Some(level) =
            passed.iter().find_map(|passed| if let Passed::Heap(level) = passed { Some(*level) } else { None })
        {
            self.level = level;
            self.receive_heap(&mut is_literal);
        }
        for (name, ty) in &signature.locals {
            self.declared.insert(self.slot(name), ty.clone());
        }
        for (position, passed) in passed.iter().enumerate() {
            let (name, ty) = match (signature.params.get(position), passed) {
                (Some(param), _) => {
                    (param.name.as_str(), param.ty.clone().filter(|_| signature.spelling.reads_annotations))
                }
                (None, Passed::Named(name, _)) => (&**name, None),
                (None, _) => continue,
            };
            let mut value = match position == 0 && self.results.role == Role::Elementwise {
                true => Scalar::count(Expr::query(Query::GlobalId(0))).into(),
                false => self.receive(&shown(name), passed, &mut is_literal),
            };
            let slot = self.slot(name);
            if matches!(value, Value::Scalar(_)) && matches!(passed, Passed::Fixed(_)) && !rebound.contains(&slot) {
                self.flow.define(slot, State::Fixed(value));
                continue;
            }
            let first = objects;
            self.number_objects(&mut value, &mut objects);
            self.declared.extend(ty.filter(|ty| !ty.is_array() && !matches!(ty, Type::Tuple(_))).map(|ty| (slot, ty)));
            let bound = self
                .bind(slot, value, self.span)
                .and_then(|()| self.hold_changed(slot, rebound.contains(&slot), first..objects));
            self.report(bound);
        }
        let documented = usize::from(syntax::docstring(&def.body).is_some());
        self.statements(&def.body[documented..]);
        if self.flow.env.is_some() && (self.results.gives_a_value || !self.results.changed.is_empty()) {
            self.span = signature.span;
            let returned = self.return_nothing();
            self.report(returned);
        }
        is_literal
    }

    /// Gives each object in an argument its identity.
    fn number_objects(&self, value: &mut Value, count: &mut usize) {
        let is_entry = self.session.is_at_entry();
        value.each_mut(&mut |value| match value {
            Value::Object(object) if object.form.is_mutable() => {
                object.identity = Identity::of(if is_entry { Token::Outside } else { Token::Passed(*count) });
                *count += 1;
            }
            _ => {}
        });
    }

    /// Keeps hold of the objects that the function changes, among those with these numbers in a parameter.
    fn hold_changed(&mut self, slot: Slot, is_rebound: bool, numbers: Range<usize>) -> Res<()> {
        let changed = Vec::from_iter(self.scope.sharing.borrow().changed.range(numbers.clone()).copied());
        for number in changed {
            let whole = self.local(slot, self.span)?;
            let object = whole.mutable_objects()[number - numbers.start].clone();
            let is_whole = object.identity.home == Some(slot);
            let holder = if is_whole && !is_rebound { slot } else { self.slot(&format!("passed#{number}")) };
            if holder != slot {
                self.bind(holder, object.into(), self.span)?;
            }
            self.results.changed.push(holder);
        }
        Ok(())
    }

    pub fn report(&mut self, outcome: Res<()>) {
        for error in outcome.err().into_iter().flat_map(|fail| fail.0) {
            if self.errors.len() < MOST_ERRORS && !self.errors.iter().any(|earlier| earlier.repeats(&error)) {
                self.errors.push(error);
            }
        }
    }

    fn finish(
        mut self,
        def: &ast::StmtFunctionDef,
        signature: &Signature,
        is_literal: &[bool],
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

        self.note_results();
        self.session.warnings.extend(self.warnings);
        let mut function = self.function;
        function.body = self.out;
        function.span = signature.span;
        function.doc = trivia::documentation(&self.scope.file, def);
        function.support = self.scope.file.id == SUPPORT;
        self.flow.resolve(&mut function);
        adopt_parameters(&mut function, is_literal);
        fix_loop_bounds(&mut function);
        compact(&mut function);
        if self.results.role == Role::Helper {
            function.params.extend(
                local_arrays.iter().map(|&(id, _)| Param { holder: Holder::Array(id), meaning: Meaning::HoistedLocal }),
            );
        }
        let result = self.results.value.assumed.filter(|_| self.results.gives_a_value);
        let changes = self.results.changes.assumed;
        function.results.extend(result.iter().chain(&changes).flat_map(Returned::classes).map(|class| class.dtype));
        let written =
            self.writes.iter().filter_map(|write| if let Write::Array(array) = write { Some(*array) } else { None });
        let written = BTreeSet::from_iter(written.filter(|&array| function.is_param(Holder::Array(array))));
        let is_idle = |stmt: &Stmt| stmt.is_trivia() || stmt.kind == StmtKind::Return(Vec::new());
        super::raising::return_after_raise(&mut function);
        let scalars = function.params.iter().filter_map(|param| match param.holder {
            Holder::Var(var) => Some(function.vars[var.0].ty),
            Holder::Array(_) => None,
        });
        let instance = Instance {
            id: FuncId(0),
            scalars: scalars.collect(),
            local_arrays: local_arrays.into_iter().map(|(_, array)| array).collect(),
            does_nothing: result.is_some() && function.body.iter().all(is_idle),
            result,
            changed: changes
                .as_ref()
                .map(|_| self.scope.sharing.borrow().changed.iter().copied().collect())
                .unwrap_or_default(),
            changes,
            written: written.into_iter().collect(),
            has_barrier: self.writes.iter().any(|write| matches!(write, Write::Shared)),
            apart: self.apart,
            may_lack_result: self.results.may_lack_value,
            has_effects: self.has_effects,
            has_array_code: self.has_array_code,
            private_bytes,
            closes_a_cycle: false,
        };
        Ok((function, instance))
    }
}

/// Each scalar parameter starts by being copied to its name's variable. Makes that variable the parameter; and if
/// the caller passes a constant, lets it be of whatever type the function wants.
fn adopt_parameters(function: &mut Function, literal: &[bool]) {
    let mut positions: FxHashMap<_, _> =
        function.params.iter().enumerate().map(|(at, param)| (param.holder, at)).collect();
    let mut adopted = FxHashMap::default();
    function.body.retain(|stmt| {
        let StmtKind::Assign(target, value) = &stmt.kind else { return true };
        let (source, converts) =
            if let ExprKind::Convert(inner) = &value.kind { (&**inner, true) } else { (value, false) };
        let Some((source, &at)) = source.as_var().and_then(|var| Some((var, positions.get(&Holder::Var(var))?))) else {
            return true;
        };
        if converts && !literal[at] {
            return true;
        }
        positions.remove(&Holder::Var(source));
        adopted.insert(source, *target);
        function.params[at].holder = Holder::Var(*target);
        false
    });
    // Another name may start with the same value.
    each_stmt_mut(&mut function.body, &mut |stmt| stmt.rename(&mut |var| adopted.get(&var).copied().unwrap_or(var)));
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
