//! Simple statements, and assignment in all its forms.

use rustc_hash::FxHashSet;
use rustpython_parser::ast;

use super::bindings::HELD;
use super::flow::State;
use super::lowerer::{Lowerer, Res};
use crate::diagnostic::Diagnostic;
use crate::front::source::file::normal;
use crate::front::source::syntax;
use crate::front::spellings::IntegerDivision;
use crate::front::types::compound::Type;
use crate::front::types::value::Value;
use crate::ir::*;

impl Lowerer<'_, '_> {
    /// Lowers a block into the current one. An error ends its statement only, so that several can be reported.
    pub fn statements(&mut self, block: &[ast::Stmt]) {
        for (position, stmt) in block.iter().enumerate() {
            if self.flow.env.is_none() || self.errors.len() >= super::function::MOST_ERRORS {
                break;
            }
            self.span = self.span_of(stmt);
            if self.loops.is_empty() {
                self.made.clear();
            }
            self.trivia_up_to(self.span.start as usize, position == 0);
            let (end, emitted) = (self.span.end as usize, self.out.len());
            let reads = self.scope.temporaries.borrow().reads();
            let outcome = self.lending_variables(stmt, |lowerer| lowerer.statement(stmt));
            if outcome.is_err() {
                self.scope.temporaries.borrow_mut().store_reads_since(reads);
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

    fn statement(&mut self, stmt: &ast::Stmt) -> Res<()> {
        match stmt {
            ast::Stmt::Assign(ast::StmtAssign { targets, value, .. })
                if targets.len() == 1 && self.update_under_mask(&targets[0], None, value)? => {}
            ast::Stmt::AugAssign(assign)
                if self.update_under_mask(&assign.target, Some(assign.op), &assign.value)? => {}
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
            ast::Stmt::Raise(raise) => self.raise(raise)?,
            ast::Stmt::Match(choice) => self.match_statement(choice)?,
            ast::Stmt::With(with) => self.with_statement(stmt, with)?,
            ast::Stmt::FunctionDef(def) => {
                let function = self.nested_function(def)?;
                self.bind(self.slot(&def.name), function, self.span)?;
                self.cursor = self.span.end as usize;
            }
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
            value if value.is_function() => {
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
        let message = assertion.msg.as_deref().map(|message| self.quoted(message));
        if failed.as_int() != Some(0) {
            let site = self.site(self.span, SiteKind::Assert(message));
            self.emit(Stmt::when(failed, vec![StmtKind::Fault(site, Vec::new()).into()]).kind);
        }
        Ok(())
    }

    /// Whether assigning to `target` converts to an integer.
    pub fn wants_integer(&mut self, target: &ast::Expr) -> bool {
        match target {
            _ if self.scope.spelling.integer_division == IntegerDivision::True => false,
            ast::Expr::Name(name) => self.declared.get(&self.slot(&name.id)).is_some_and(Type::is_integer),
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
                if syntax::unpacked(target).is_some_and(|parts| parts.len() == items.elts.len())
                    && !items.elts.iter().any(ast::Expr::is_starred_expr) =>
            {
                let parts = syntax::unpacked(target).into_iter().flatten();
                let wanted: Vec<_> = parts.map(|part| self.wants_integer(part)).collect();
                Value::Tuple(self.sequence_with_spans(items.elts.iter().zip(wanted))?.0)
            }
            _ => self.expr_for(source, wants_integer)?,
        };
        if targets.len() > 1 || matches!(value, Value::Tuple(_)) {
            if self.is_host() && !self.is_in_whole_library() {
                self.store_lazies(&mut value, self.span_of(source))?;
            }
            self.hold_for(targets, targets.len() > 1, &mut value);
        }
        let (span, written) = (self.span_of(source), self.writes.len());
        targets.iter().try_for_each(|target| {
            self.refresh(&mut value, written)?;
            self.assign(target, value.clone(), span)
        })
    }

    /// Saves the parts of `value` that assigning to the first targets could change before the last are assigned. If it is
    /// `repeated`, each target gets all of it.
    pub fn hold_for(&mut self, targets: &[ast::Expr], repeated: bool, value: &mut Value) {
        fn stores(target: &ast::Expr) -> bool {
            syntax::unpacked(target).map_or(!target.is_name_expr(), |parts| parts.iter().any(stores))
        }
        let mut names = FxHashSet::default();
        targets.iter().for_each(|target| {
            syntax::each_target_name(target, &mut |name| _ = names.insert(normal(name).into_owned()))
        });
        let stores = targets.iter().any(stores);
        let mut held = Vec::new();
        value.each_expr_mut(&mut |expr| {
            // A write to a part of an object may reach any name for it.
            let is_target = |var: VarId| match self.function.vars[var.0].name.split_once('.') {
                Some((whole, _)) => stores && self.function.vars[var.0].split || names.contains(whole),
                None => names.contains(&*self.function.vars[var.0].name),
            };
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
            Value::Tuple(_) | Value::Object(_) => value.parts_mut().iter_mut().for_each(|item| self.hold(item, held)),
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

    fn annotated(&mut self, assign: &ast::StmtAnnAssign) -> Res<()> {
        if !self.scope.spelling.reads_annotations {
            return assign
                .value
                .iter()
                .try_for_each(|value| self.assignment(std::slice::from_ref(&assign.target), value));
        }
        let span = self.span_of(&*assign.annotation);
        let ast::Expr::Name(name) = &*assign.target else {
            return Err(Diagnostic::new(self.span_of(&*assign.target), "only a name can be annotated").into());
        };
        let slot = self.slot(&name.id);
        let ty = match self.capture(|lowerer| lowerer.expr(&assign.annotation)) {
            Ok((_, value)) if value.as_type().is_some() => value.as_type(),
            _ => {
                self.session.annotation(&self.scope.file, self.scope.before, &assign.annotation, self.scope.spelling)?
            }
        };
        match ty.clone().filter(|ty| !ty.is_array() && !matches!(ty, Type::Tuple(_))) {
            Some(ty) => self.declared.insert(slot, ty),
            None => self.declared.remove(&slot),
        };
        match (&assign.value, ty.and_then(|ty| ty.as_scalar())) {
            (Some(value), _) => self.assignment(std::slice::from_ref(&assign.target), value),
            (None, Some(_)) => match self.flow.lookup(slot).1 {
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
