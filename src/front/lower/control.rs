//! Branches and loops.

use rustpython_parser::ast;

use super::flow::Env;
use super::heap::Level;
use super::iterables::Iterable;
use super::iteration::{Item, Iteration};
use super::lowerer::{Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::Bool;
use crate::front::source::syntax;
use crate::ir::*;
use crate::limits;

/// Where the jumps of a loop that is being lowered come from.
#[derive(Default)]
pub struct LoopExits {
    breaks: Env,
    continues: Env,
    /// A flag that `break` clears, for a loop with an `else` or a nest of several.
    finished: Option<VarId>,
    /// For a loop that is written out: the scopes that `break` and `continue` leave.
    scopes: Option<[Label; 2]>,
}

impl Lowerer<'_, '_> {
    /// A condition whose errors are reported here, so that the blocks under it are still checked.
    fn condition(&mut self, test: &ast::Expr) -> Expr {
        self.test(test).unwrap_or_else(|fail| {
            self.report(Err(fail));
            self.unknown_condition()
        })
    }

    pub fn unknown_condition(&mut self) -> Expr {
        let unknown = self.function.add_var("unknown", Bool);
        self.function.read(unknown)
    }

    /// Emits `block`, in a scope if anything leaves that.
    pub fn emit_scope(&mut self, label: Label, mut block: Block) {
        match any_stmt(&block, &mut |stmt| stmt.kind == StmtKind::Leave(label)) {
            true => self.emit(StmtKind::Scope(label, block)),
            false => self.out.append(&mut block),
        }
    }

    pub fn branch(&mut self, branch: &ast::StmtIf) {
        let condition = self.condition(&branch.test);
        // The other side may be wrong for these constants, as in `if N > 0: x // N`.
        if let Some(value) = condition.as_int() {
            let taken = if value != 0 { &branch.body } else { &branch.orelse };
            if let Some(last) = branch.body.last().filter(|_| value == 0) {
                self.cursor = self.span_of(last).end as usize;
            }
            self.statements(taken);
            self.cursor = self.span_of(branch).end as usize;
            return;
        }
        let before = self.flow.env.clone();
        let then = self.block(&branch.body);
        let after_then = std::mem::replace(&mut self.flow.env, before);
        let otherwise = match branch.orelse.as_slice() {
            // Comments above an `elif` go inside it, which keeps the chain flat.
            [ast::Stmt::If(next)] if self.scope.file.text(self.span_of(next)).starts_with("elif") => {
                let (outer, span) = (std::mem::take(&mut self.out), self.span);
                self.span = self.span_of(next);
                self.branch(next);
                self.span = span;
                std::mem::replace(&mut self.out, outer)
            }
            block => self.block(block),
        };
        self.flow.absorb(after_then);
        self.emit(StmtKind::If { condition, then, otherwise });
    }

    pub fn jump(&mut self, jump: StmtKind) -> Res<()> {
        let Some(mut exits) = self.loops.pop() else {
            return Err(
                Diagnostic::new(self.span, format!("`{}` is outside a loop", self.scope.file.text(self.span))).into()
            );
        };
        let here = self.flow.env.take();
        if jump == StmtKind::Break {
            exits.breaks = self.flow.merged(exits.breaks, here);
            exits.finished.into_iter().for_each(|finished| self.emit(StmtKind::Assign(finished, Expr::bool(false))));
        } else {
            exits.continues = self.flow.merged(exits.continues, here);
        }
        let leave = exits.scopes.map(|scopes| StmtKind::Leave(scopes[usize::from(jump == StmtKind::Continue)]));
        self.loops.push(exits);
        self.emit(leave.unwrap_or(jump));
        Ok(())
    }

    pub fn while_loop(&mut self, repeat: &ast::StmtWhile) {
        let finished = (!repeat.orelse.is_empty()).then(|| self.function.add_var("finished", Bool));
        let ((before_test, condition, at_end, body), exits) = self.settle_loop(self.span, finished, |lowerer| {
            let outer = std::mem::take(&mut lowerer.out);
            let condition = lowerer.condition(&repeat.test);
            let at_end = lowerer.flow.env.clone().filter(|_| condition.as_int() != Some(1));
            (std::mem::replace(&mut lowerer.out, outer), condition, at_end, lowerer.block(&repeat.body))
        });
        let body = self.taking_turns(body);
        let nest = vec![Stmt::repeat(before_test, condition, body, self.loop_origin()).at(self.span)];
        self.finish_loop(nest, at_end, exits, |lowerer| lowerer.statements(&repeat.orelse));
    }

    pub fn for_loop(&mut self, repeat: &ast::StmtFor) {
        let (mut names, span) = (Vec::new(), self.span_of(&*repeat.iter));
        syntax::each_target_name(&repeat.target, &mut |name| names.push(name.to_owned()));
        let planned = self.loop_source(&repeat.iter).and_then(|iterable| {
            match iterable.known_length().filter(|_| !self.has_like_items(&iterable, span)) {
                Some(length) => self.write_out(repeat, &iterable, length).map(|()| None),
                None => self.iteration(&iterable, &names, span).map(|iteration| Some((iterable, iteration))),
            }
        });
        match planned {
            Ok(Some((iterable, iteration))) => self.loop_or_write_out(repeat, &iterable, iteration),
            Ok(None) => {}
            // Its body is still checked.
            Err(fail) => {
                self.report(Err(fail));
                names.iter().for_each(|name| self.poison(name));
                let ((at_end, _), exits) = self
                    .settle_loop(self.span, None, |lowerer| (lowerer.flow.env.clone(), lowerer.block(&repeat.body)));
                self.finish_loop(Block::new(), at_end, exits, |lowerer| lowerer.statements(&repeat.orelse));
            }
        }
    }

    /// A short loop is written out if its body needs the items as constants, as for a slice of a vector.
    fn loop_or_write_out(&mut self, repeat: &ast::StmtFor, iterable: &Iterable, iteration: Iteration) {
        let may_retry =
            self.errors.is_empty() && self.loops.len() < limits::WRITTEN_OUT_DEPTH && !iterable.is_parallel();
        let length = iterable.known_length().filter(|length| may_retry && (1..=limits::PICKED).contains(length));
        let before = length.map(|_| self.checkpoint());
        if iterable.is_parallel() {
            return self.parallel_loop(repeat, iterable, iteration);
        }
        self.counted_loop(repeat, iterable, iteration);
        if let Some((length, before)) = length.zip(before).filter(|_| !self.errors.is_empty()) {
            self.go_back(&before);
            let outcome = self.write_out(repeat, iterable, length);
            self.report(outcome);
        }
    }

    /// The turns of a `prange` are work-items. If they need to make arrays, it is lowered again as the function's own code.
    fn parallel_loop(&mut self, repeat: &ast::StmtFor, iterable: &Iterable, iteration: Iteration) {
        let (before, errors, carried) = (self.checkpoint(), self.errors.len(), self.flow.carried.clone());
        let outer = std::mem::replace(&mut self.in_prange, true);
        self.at_most(Level::Turn, |lowerer| lowerer.counted_loop(repeat, iterable, iteration.clone()));
        self.in_prange = outer;
        if self.is_host() && self.errors.len() > errors {
            self.go_back(&before);
            self.flow.carried = carried;
            self.counted_loop(repeat, iterable, iteration);
        }
    }

    fn counted_loop(&mut self, repeat: &ast::StmtFor, iterable: &Iterable, iteration: Iteration) {
        let is_strict = iterable.any(&|part| matches!(part, Iterable::Zip(_, Some(_))));
        let needs_flag = !repeat.orelse.is_empty() || iteration.is_nested() || is_strict;
        let finished = needs_flag.then(|| self.function.add_var("finished", Bool));
        let ((at_end, body), exits) = self.settle_loop(self.span, finished, |lowerer| {
            let at_end = lowerer.flow.env.clone();
            let mut body = lowerer.start_turn(repeat, &iteration.item);
            body.extend(iteration.advance.iter().cloned().chain(lowerer.block(&repeat.body)));
            (at_end, body)
        });
        let finished = finished.filter(|_| exits.breaks.is_some()).map(|finished| self.function.read(finished));
        let nest = iteration.around(body, finished, self.span);
        self.finish_loop(nest, at_end, exits, |lowerer| lowerer.run_out(repeat, iterable));
    }

    /// A copy of the body for each item.
    fn write_out(&mut self, repeat: &ast::StmtFor, iterable: &Iterable, length: usize) -> Res<()> {
        let (whole, cursor) = (self.function.add_label(), self.cursor);
        let (block, breaks) = self.capture(|lowerer| {
            let mut breaks = None;
            for position in 0..length {
                if lowerer.flow.env.is_none() || !lowerer.errors.is_empty() && position > 0 {
                    break;
                }
                lowerer.begin_copy(lowerer.span)?;
                let turn = lowerer.function.add_label();
                lowerer.cursor = cursor;
                lowerer.loops.push(LoopExits { breaks, scopes: Some([whole, turn]), ..LoopExits::default() });
                let mut body = lowerer.start_turn(repeat, &Item::At(Box::new(iterable.clone()), number(position)));
                body.extend(lowerer.block(&repeat.body));
                let exits = lowerer.loops.pop().unwrap_or_default();
                lowerer.flow.absorb(exits.continues);
                lowerer.emit_scope(turn, body);
                breaks = exits.breaks;
            }
            lowerer.run_out(repeat, iterable);
            Ok(breaks)
        })?;
        self.flow.absorb(breaks);
        self.emit_scope(whole, block);
        Ok(())
    }

    /// Assigns a loop's target.
    fn start_turn(&mut self, repeat: &ast::StmtFor, item: &Item) -> Block {
        let start = self.capture(|lowerer| {
            let span = lowerer.span_of(&*repeat.iter);
            lowerer.fetch(item, span).and_then(|item| lowerer.assign(&repeat.target, item, span))
        });
        start.map(|(block, ())| block).unwrap_or_else(|fail| {
            self.report(Err(fail));
            syntax::each_target_name(&repeat.target, &mut |name| self.poison(name));
            Block::new()
        })
    }

    /// What follows a `for` loop that has taken every item.
    fn run_out(&mut self, repeat: &ast::StmtFor, iterable: &Iterable) {
        let outcome = self.exhaust(iterable, self.span_of(&*repeat.iter));
        self.report(outcome);
        self.statements(&repeat.orelse);
    }

    /// Lowers a `turn` of the loop at `span` again until the types at its head hold. Only the last round counts.
    pub fn settle_loop<T>(
        &mut self,
        span: Span,
        finished: Option<VarId>,
        mut turn: impl FnMut(&mut Self) -> T,
    ) -> (T, LoopExits) {
        let (before, arrays) = (self.checkpoint(), self.function.arrays.len());
        loop {
            let outcome = self.start_hashes(span);
            self.report(outcome);
            let head = self.flow.enter_loop(span, ArrayId(arrays));
            self.loops.push(LoopExits { finished, ..LoopExits::default() });
            let lowered = turn(self);
            let mut exits = self.loops.pop().unwrap_or_default();
            self.flow.absorb(exits.continues.take());
            match self.flow.close_loop(head, self.loops.len(), |token| before.precedes(token)) {
                None => return (lowered, exits),
                Some(limits::ROUNDS..) => {
                    let message =
                        format!("the types in this loop did not settle within the limit of {} rounds", limits::ROUNDS);
                    self.report(Err(Diagnostic::new(span, message)
                        .help("annotate the variables that it changes")
                        .into()));
                    return (lowered, exits);
                }
                Some(_) => self.go_back(&before),
            }
        }
    }

    /// `at_end` is the point where the loop's condition has failed.
    fn finish_loop(&mut self, mut nest: Block, at_end: Env, exits: LoopExits, otherwise: impl FnOnce(&mut Self)) {
        self.flow.env = at_end;
        if !self.errors.is_empty() {
            self.flow.poison_after(self.span);
        }
        match exits.finished.filter(|_| exits.breaks.is_some()) {
            Some(finished) => {
                self.emit(StmtKind::Assign(finished, Expr::bool(true)));
                self.out.append(&mut nest);
                let (outer, span) = (std::mem::take(&mut self.out), self.span);
                otherwise(self);
                let then = std::mem::replace(&mut self.out, outer);
                self.span = span;
                if !then.is_empty() {
                    self.emit(Stmt::when(self.function.read(finished), then).kind);
                }
            }
            None => {
                self.out.append(&mut nest);
                otherwise(self);
            }
        }
        self.flow.absorb(exits.breaks);
    }
}
