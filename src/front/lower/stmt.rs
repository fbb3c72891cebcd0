//! Simple statements, and assignment in all its forms.

use rustc_hash::FxHashSet;
use rustpython_parser::ast;

use super::flow::{Slot, State};
use super::lowerer::{Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::front::source::file::normal;
use crate::front::source::syntax;
use crate::front::spellings::IntegerDivision;
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;
use crate::signature::ParamType;

/// The name of a value that waits for its target.
const HELD: &str = "next";

impl Lowerer<'_, '_> {
    /// Lowers a block into the current one. An error ends its statement only, so that several can be reported.
    pub fn statements(&mut self, block: &[ast::Stmt]) {
        for (position, stmt) in block.iter().enumerate() {
            if self.flow.env.is_none() || self.errors.len() >= super::function::MOST_ERRORS {
                break;
            }
            self.span = self.span_of(stmt);
            self.trivia_up_to(self.span.start as usize, position == 0);
            let (end, emitted) = (self.span.end as usize, self.out.len());
            let outcome = self.lending_variables(stmt, |lowerer| lowerer.statement(stmt));
            if outcome.is_err() {
                syntax::each_bound_name(stmt, &mut |name| self.poison(name));
            }
            self.report(outcome);
            self.trivia_after(end, self.out.len() > emitted);
        }
    }

    /// Lowers a block by itself.
    pub fn block(&mut self, block: &[ast::Stmt]) -> Block {
        let (outer, span) = (std::mem::take(&mut self.out), self.span);
        self.statements(block);
        self.span = span;
        std::mem::replace(&mut self.out, outer)
    }

    pub fn poison(&mut self, name: &str) {
        let slot = self.slot(name);
        self.flow.define(slot, State::Poisoned);
    }

    fn slot(&self, name: &str) -> Slot {
        self.scope.slots.borrow_mut().add(&normal(name))
    }

    fn statement(&mut self, stmt: &ast::Stmt) -> Res<()> {
        match stmt {
            ast::Stmt::Assign(assign) => self.assignment(&assign.targets, &assign.value)?,
            ast::Stmt::AugAssign(assign) => self.augmented(assign)?,
            ast::Stmt::AnnAssign(assign) => self.annotated(assign)?,
            ast::Stmt::If(branch) => self.branch(branch),
            ast::Stmt::While(repeat) => self.while_loop(repeat),
            ast::Stmt::For(repeat) => self.for_loop(repeat),
            ast::Stmt::Break(_) => self.jump(StmtKind::Break)?,
            ast::Stmt::Continue(_) => self.jump(StmtKind::Continue)?,
            ast::Stmt::Return(exit) => {
                let outcome = self.return_statement(exit.value.as_deref());
                self.flow.env = None;
                outcome?;
            }
            ast::Stmt::Assert(assertion) => self.assertion(assertion)?,
            ast::Stmt::With(with) => self.with_statement(stmt, with)?,
            ast::Stmt::Pass(_) => {}
            ast::Stmt::Expr(statement) => self.expression_statement(&statement.value)?,
            other => {
                let (what, help) = syntax::unsupported_statement(other);
                return Err(Diagnostic::new(self.span, format!("{what} is not supported in kernels"))
                    .help(help)
                    .into());
            }
        }
        Ok(())
    }

    fn expression_statement(&mut self, expr: &ast::Expr) -> Res<()> {
        if expr.is_constant_expr() {
            return Ok(());
        }
        match self.dropped_expr(expr)? {
            Value::Function(_) | Value::Builtin(_) => {
                let name = self.scope.file.text(self.span_of(expr));
                Err(Diagnostic::new(self.span, format!("`{name}` is not called here"))
                    .help(format!("write `{name}()`"))
                    .into())
            }
            value => {
                self.discard(value);
                Ok(())
            }
        }
    }

    fn assertion(&mut self, assertion: &ast::StmtAssert) -> Res<()> {
        let failed = self.test(&assertion.test)?.negated();
        // The message is not evaluated on the device, so one that is not constant is quoted.
        let message = assertion.msg.as_deref().map(|message| match self.capture(|lowerer| lowerer.expr(message)) {
            Ok((_, Value::Text(text))) => text.to_string(),
            _ => self.scope.file.text(self.span_of(message)).to_owned(),
        });
        if failed.as_int() != Some(0) {
            let site = self.site(self.span, SiteKind::Assert(message));
            self.emit(Stmt::when(failed, vec![StmtKind::Fault(site, Vec::new()).into()]).kind);
        }
        Ok(())
    }

    /// Whether assigning to `target` converts to an integer.
    fn wants_integer(&mut self, target: &ast::Expr) -> bool {
        match target {
            _ if self.scope.spelling.integer_division == IntegerDivision::True => false,
            ast::Expr::Name(name) => {
                self.declared.get(&self.slot(&name.id)).is_some_and(|class| class.dtype.is_integer())
            }
            ast::Expr::Subscript(subscript) => {
                self.root_dtype(&subscript.value).is_some_and(|dtype| dtype.is_integer())
            }
            _ => false,
        }
    }

    fn assignment(&mut self, targets: &[ast::Expr], source: &ast::Expr) -> Res<()> {
        let wants_integer = targets.iter().all(|target| self.wants_integer(target));
        let mut value = match (targets, source) {
            ([target], ast::Expr::Tuple(items))
                if syntax::unpacked(target).is_some_and(|parts| parts.len() == items.elts.len()) =>
            {
                let parts = syntax::unpacked(target).into_iter().flatten();
                let wanted: Vec<_> = parts.map(|part| self.wants_integer(part)).collect();
                Value::Tuple(self.sequence_for(items.elts.iter().zip(wanted))?)
            }
            _ => self.expr_for(source, wants_integer)?,
        };
        if targets.len() > 1 || matches!(value, Value::Tuple(_)) {
            self.hold_for(targets, &mut value);
        }
        let span = self.span_of(source);
        targets.iter().try_for_each(|target| self.assign(target, value.clone(), span))
    }

    /// Saves the parts of `value` that assigning to the first targets could change before the last are assigned.
    fn hold_for(&mut self, targets: &[ast::Expr], value: &mut Value) {
        fn stores(target: &ast::Expr) -> bool {
            syntax::unpacked(target).map_or(!target.is_name_expr(), |parts| parts.iter().any(stores))
        }
        let repeated = targets.len() > 1;
        let mut names = FxHashSet::default();
        targets.iter().for_each(|target| {
            syntax::each_target_name(target, &mut |name| _ = names.insert(normal(name).into_owned()))
        });
        let stores = targets.iter().any(stores);
        let mut held = Vec::new();
        value.each_expr_mut(&mut |expr| {
            let is_target =
                |var: VarId| self.function.vars[var.0].name.split('.').next().is_some_and(|name| names.contains(name));
            let changes = expr.any(&mut |expr| expr.as_var().is_some_and(is_target)) || stores && !expr.is_stable();
            held.push(changes || repeated && !expr.is_atom() && !expr.is_literal());
        });
        // The first part is used before anything has changed, but must still be evaluated before the others are saved.
        let others_held = held.iter().skip(1).any(|&held| held);
        if let Some(first) = held.first_mut().filter(|_| !repeated && !others_held) {
            *first = false;
        }
        let mut held = held.into_iter();
        self.hold(value, &mut held);
    }

    fn hold(&mut self, value: &mut Value, held: &mut impl Iterator<Item = bool>) {
        match value {
            Value::Tuple(items) => items.iter_mut().for_each(|item| self.hold(item, held)),
            Value::Scalar(scalar) if scalar.ty.known.is_some() => {
                scalar.expr = scalar
                    .ty
                    .known
                    .as_ref()
                    .filter(|_| held.next() == Some(true))
                    .map_or_else(|| scalar.expr.clone(), |known| known.to_expr(scalar.dtype(), None));
            }
            other => other.each_expr_mut(&mut |expr| {
                if held.next() == Some(true) {
                    *expr = self.save(HELD, expr.take());
                }
            }),
        }
    }

    /// `span` is the value's.
    pub fn assign(&mut self, target: &ast::Expr, value: Value, span: Span) -> Res<()> {
        let target_span = self.span_of(target);
        match (target, syntax::unpacked(target), value) {
            (ast::Expr::Name(name), _, value) => self.bind(self.slot(&name.id), value, span),
            (ast::Expr::Subscript(subscript), _, value) => {
                let mut earlier = [value];
                let place = self.after(&mut earlier, |lowerer| lowerer.element(subscript))?;
                let [value] = earlier;
                let value = self.expect_scalar(value, span)?;
                self.store(place, value, span)
            }
            (_, Some(parts), Value::Tuple(items)) if parts.len() == items.len() => {
                parts.iter().zip(items).try_for_each(|(part, item)| self.assign(part, item, span))
            }
            (_, Some(parts), _) if parts.iter().any(ast::Expr::is_starred_expr) => {
                Err(Diagnostic::new(target_span, "unpacking with `*` (a starred target) is not supported in kernels")
                    .into())
            }
            (_, Some(parts), value) => Err(Diagnostic::new(
                target_span,
                format!("cannot unpack {} into {} targets", value.describe(), parts.len()),
            )
            .into()),
            _ => Err(Diagnostic::new(target_span, "cannot assign to this")
                .help("a target is a name or an array's element, never an attribute or a call")
                .into()),
        }
    }

    /// Gives a name a value.
    pub fn bind(&mut self, slot: Slot, value: Value, span: Span) -> Res<()> {
        let name = self.scope.slots.borrow().names[slot].clone();
        match value {
            Value::Scalar(mut scalar) => {
                if let Some(&class) = self.declared.get(&slot) {
                    scalar = self.assigned_as(scalar, class, span)?;
                }
                let continues_sum = self.is_sum_from_int(slot, &scalar);
                let dtype = scalar.dtype();
                if let Some(held) = scalar
                    .expr
                    .as_var()
                    .map(|var| &mut self.function.vars[var.0])
                    .filter(|var| !var.split && &*var.name == HELD)
                {
                    held.name = format!("{HELD}_{name}").into();
                }
                let node = self.flow.define(slot, State::Scalar(scalar.ty));
                if continues_sum {
                    self.flow.continue_sum(node);
                }
                let var = self.flow.variable(&mut self.function, node, &name, dtype);
                self.emit(StmtKind::Assign(var, scalar.expr));
            }
            Value::Declared(dtype) => {
                self.declared.insert(slot, Class::sized(dtype));
                self.bind(slot, Scalar::new(Expr::zero(dtype), Class::sized(dtype)).into(), span)?;
            }
            _ if self.declared.contains_key(&slot) => {
                let message = format!(
                    "`{name}` is declared as {}, so it cannot hold {}",
                    self.declared[&slot].as_type(),
                    value.describe()
                );
                return Err(Diagnostic::new(span, message).into());
            }
            Value::Tuple(items) => {
                self.flow.define(slot, State::Tuple(items.len()));
                for (position, item) in items.into_iter().enumerate() {
                    let item_slot = self.scope.slots.borrow_mut().item(slot, position);
                    self.bind(item_slot, item, span)?;
                }
            }
            Value::Array(mut view) => {
                if view.array.name.is_empty() {
                    view.array.name = name.clone();
                    self.function.arrays[view.id.0].name = name.clone();
                }
                for index in view.rows.iter_mut().chain(&mut view.start) {
                    let is_temporary = index.as_var().is_some_and(|var| !self.function.vars[var.0].split);
                    if !index.is_literal() && !is_temporary {
                        *index = self.save(&name, index.take());
                    }
                }
                self.flow.define(slot, State::Fixed(Value::Array(view)));
            }
            fixed => _ = self.flow.define(slot, State::Fixed(fixed)),
        }
        self.note_assigned(slot);
        Ok(())
    }

    fn augmented(&mut self, assign: &ast::StmtAugAssign) -> Res<()> {
        let (target_span, value_span) = (self.span_of(&*assign.target), self.span_of(&*assign.value));
        let wants_integer = self.wants_integer(&assign.target);
        let (place, current) = match &*assign.target {
            ast::Expr::Subscript(subscript) => {
                let mut place = self.element(subscript)?;
                place.indices.iter_mut().for_each(|index| *index = self.repeatable("at", index.take()));
                (Some(place.clone()), self.load(place).into())
            }
            ast::Expr::Name(_) => (None, self.expr(&assign.target)?),
            _ => return Err(Diagnostic::new(target_span, "cannot assign to this").into()),
        };
        let (mut effects, operand) = self.capture(|lowerer| lowerer.scalar(&assign.value))?;
        let (mut place, mut current) = (place, self.expect_scalar(current, target_span)?);
        if let Some(place) = place.as_mut().filter(|_| !effects.is_empty()) {
            place
                .indices
                .iter_mut()
                .filter(|index| !index.is_atom())
                .for_each(|index| *index = self.save("at", index.take()));
            current = self.load(place.clone());
            if any_stmt(&effects, &mut |stmt| may_write(stmt, place.array)) {
                current.expr = self.save("old", current.expr);
            }
        }
        self.out.append(&mut effects);
        if self.can_be_atomic(assign.op, &current.expr) {
            let site = self.site(target_span, SiteKind::Update);
            current.expr.mark = Mark::Updated(site);
        }
        let result =
            self.operator(assign.op, (current, target_span), (operand, value_span), self.span, wants_integer)?;
        match place {
            Some(place) => self.store(place, result, self.span),
            None => self.assign(&assign.target, result.into(), self.span),
        }
    }

    /// Whether `element` is one that other work-items can reach, and that an atomic could update by `op`.
    fn can_be_atomic(&self, op: ast::Operator, element: &Expr) -> bool {
        let is_sum = matches!(op, ast::Operator::Add | ast::Operator::Sub);
        matches!(&element.kind, ExprKind::Load(place) if self.function.arrays[place.array.0].space != Space::Private)
            && (is_sum || op != ast::Operator::Pow && !element.ty.is_complex())
    }

    fn annotated(&mut self, assign: &ast::StmtAnnAssign) -> Res<()> {
        let span = self.span_of(&*assign.annotation);
        let ast::Expr::Name(name) = &*assign.target else {
            return Err(Diagnostic::new(self.span_of(&*assign.target), "only a name can be annotated").into());
        };
        let slot = self.slot(&name.id);
        let ty = match self.capture(|lowerer| lowerer.expr(&assign.annotation)) {
            Ok((_, Value::Type(ty))) => Some(ty),
            _ => {
                self.session.annotation(&self.scope.file, self.scope.before, &assign.annotation, self.scope.spelling)?
            }
        };
        match ty.and_then(Class::of) {
            Some(class) => self.declared.insert(slot, class),
            None => self.declared.remove(&slot),
        };
        match (&assign.value, ty) {
            (Some(value), _) => self.assignment(std::slice::from_ref(&assign.target), value),
            (None, Some(ParamType::Sized(_) | ParamType::Python(_))) => match self.flow.lookup(slot).1 {
                State::Scalar(_) if !self.flow.may_be_unset(slot) => {
                    let current = self.expr(&assign.target)?;
                    self.bind(slot, current, span)
                }
                _ => Ok(()),
            },
            (None, _) => Ok(()),
        }
    }
}

/// Whether the statement itself stores to `array`, or hands it to a helper that might.
fn may_write(stmt: &Stmt, array: ArrayId) -> bool {
    match &stmt.kind {
        StmtKind::Store(place, _) | StmtKind::Atomic { place, .. } => place.array == array,
        StmtKind::Call { args, .. } => args.iter().filter_map(Arg::place).any(|place| place.array == array),
        _ => false,
    }
}
