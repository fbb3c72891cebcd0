//! Branches and loops.

use rustpython_parser::ast;

use super::flow::Env;
use super::lowerer::{Fail, Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{Bool, I64};
use crate::front::library::vocabulary::Builtin;
use crate::front::source::syntax;
use crate::front::types::constant::Const;
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;
use crate::limits;

/// Where the jumps of a loop that is being lowered come from.
#[derive(Default)]
pub struct LoopExits {
    breaks: Env,
    continues: Env,
    /// For a loop with an `else`: whether it has run to its end.
    finished: Option<VarId>,
}

/// What a `for` loop runs over: a range of a counter, and what the target gets for each.
struct Iteration {
    start: Expr,
    stop: Expr,
    step: Expr,
    item: Value,
    /// A count that `enumerate` keeps beside the counter.
    count: Option<VarId>,
    /// It is a `prange`.
    parallel: bool,
}

/// Whether it is a size of the launch, which is at least one.
fn is_a_size(expr: &Expr) -> bool {
    let is_query = |expr: &Expr| {
        matches!(expr.kind, ExprKind::Query(Query::GlobalSize(_) | Query::LocalSize(_) | Query::NumGroups(_)))
    };
    let is_group_part = |expr: &Expr| matches!(expr.kind, ExprKind::Query(Query::LocalSize(_)));
    match &expr.kind {
        ExprKind::Binary(BinaryOp::Multiply, pair) => pair.iter().all(is_query) && pair.iter().any(is_group_part),
        _ => is_query(expr),
    }
}

fn bad_range(span: Span) -> Fail {
    Diagnostic::new(span, "`range` takes one to three arguments, by position").into()
}

impl Lowerer<'_, '_> {
    /// A condition whose errors are reported here, so that the blocks under it are still checked.
    fn condition(&mut self, test: &ast::Expr) -> Expr {
        self.test(test).unwrap_or_else(|fail| {
            self.report(Err(fail));
            let unknown = self.function.add_var("unknown", Bool);
            self.function.read(unknown)
        })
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
        self.loops.push(exits);
        self.emit(jump);
        Ok(())
    }

    pub fn while_loop(&mut self, repeat: &ast::StmtWhile) {
        let ((before_test, condition, at_end), body, exits) =
            self.settle_loop(&repeat.body, &repeat.orelse, |lowerer| {
                let outer = std::mem::take(&mut lowerer.out);
                let condition = lowerer.condition(&repeat.test);
                let at_end = lowerer.flow.env.clone().filter(|_| condition.as_int() != Some(1));
                (std::mem::replace(&mut lowerer.out, outer), condition, at_end)
            });
        self.finish_loop(
            Stmt::repeat(before_test, condition, body, self.loop_origin()).kind,
            at_end,
            exits,
            &repeat.orelse,
        );
    }

    pub fn for_loop(&mut self, repeat: &ast::StmtFor) {
        let mut name = None;
        syntax::each_target_name(&repeat.target, &mut |found| _ = name.get_or_insert(found.to_owned()));
        let counter = self.function.add_var(name.as_deref().unwrap_or("k"), I64);
        let iteration = self.iteration(&repeat.iter, counter).map_err(|fail| self.report(Err(fail))).ok();
        let ((mut body, at_end), rest, exits) = self.settle_loop(&repeat.body, &repeat.orelse, |lowerer| {
            let at_end = lowerer.flow.env.clone();
            let start =
                lowerer.capture(|lowerer| lowerer.start_turn(repeat, iteration.as_ref().ok_or(Fail(Vec::new()))?));
            let start = start.map(|(block, ())| block).unwrap_or_else(|fail| {
                lowerer.report(Err(fail));
                syntax::each_target_name(&repeat.target, &mut |name| lowerer.poison(name));
                Block::new()
            });
            (start, at_end)
        });
        body.extend(rest);
        let parallel = iteration.as_ref().is_some_and(|over| over.parallel);
        let bounds =
            iteration.map_or([0, 0, 1].map(|bound| Expr::int(bound, I64)), |over| [over.start, over.stop, over.step]);
        let range = For { parallel, ..For::new(counter, bounds, body, self.loop_origin()) };
        self.finish_loop(StmtKind::For(Box::new(range)), at_end, exits, &repeat.orelse);
    }

    fn loop_origin(&self) -> Origin {
        if self.scope.file.id == crate::front::source::files::SUPPORT { Origin::Support } else { Origin::User }
    }

    fn start_turn(&mut self, repeat: &ast::StmtFor, iteration: &Iteration) -> Res<()> {
        self.assign(&repeat.target, iteration.item.clone(), self.span_of(&*repeat.iter))?;
        if let Some(count) = iteration.count {
            self.emit(StmtKind::Assign(
                count,
                Expr::binary(BinaryOp::Add, self.function.read(count), Expr::int(1, I64)),
            ));
        }
        Ok(())
    }

    /// Lowers a loop's `heading` and body again until the types at its head hold. Only the last round counts.
    fn settle_loop<T>(
        &mut self,
        body: &[ast::Stmt],
        orelse: &[ast::Stmt],
        heading: impl Fn(&mut Self) -> T,
    ) -> (T, Block, LoopExits) {
        let finished = (!orelse.is_empty()).then(|| self.function.add_var("finished", Bool));
        let (env, results, cursor) = (self.flow.env.clone(), self.results.clone(), self.cursor);
        let (errors, arrays, declared) = (self.errors.len(), self.function.arrays.len(), self.declared.clone());
        let warnings = self.warnings.len();
        loop {
            let head = self.flow.enter_loop(self.span, ArrayId(arrays));
            let heading = heading(self);
            self.loops.push(LoopExits { finished, ..LoopExits::default() });
            let block = self.block(body);
            let mut exits = self.loops.pop().unwrap_or_default();
            self.flow.absorb(exits.continues.take());
            match self.flow.close_loop(head, self.loops.len()) {
                None => return (heading, block, exits),
                Some(limits::ROUNDS..) => {
                    let message =
                        format!("the types in this loop did not settle within the limit of {} rounds", limits::ROUNDS);
                    self.report(Err(Diagnostic::new(self.span, message)
                        .help("annotate the variables that it changes")
                        .into()));
                    return (heading, block, exits);
                }
                Some(_) => {
                    (self.flow.env, self.results, self.cursor, self.declared) =
                        (env.clone(), results.clone(), cursor, declared.clone());
                    self.errors.truncate(errors);
                    self.warnings.truncate(warnings);
                    self.function.arrays.truncate(arrays);
                }
            }
        }
    }

    /// `at_end` is the point where the loop's condition has failed.
    fn finish_loop(&mut self, repeat: StmtKind, at_end: Env, exits: LoopExits, orelse: &[ast::Stmt]) {
        self.flow.env = at_end;
        match exits.finished.filter(|_| exits.breaks.is_some()) {
            Some(finished) => {
                self.emit(StmtKind::Assign(finished, Expr::bool(true)));
                self.emit(repeat);
                let then = self.block(orelse);
                self.emit(Stmt::when(self.function.read(finished), then).kind);
            }
            None => {
                self.emit(repeat);
                self.statements(orelse);
            }
        }
        self.flow.absorb(exits.breaks);
    }

    fn iteration(&mut self, source: &ast::Expr, counter: VarId) -> Res<Iteration> {
        let span = self.span_of(source);
        if let ast::Expr::Call(call) = source {
            match self.capture(|lowerer| lowerer.expr(&call.func)) {
                Ok((_, Value::Builtin(Builtin::Range))) if !call.keywords.is_empty() => return Err(bad_range(span)),
                Ok((_, Value::Builtin(Builtin::Range))) => return self.range(call, counter, span),
                Ok((_, Value::Builtin(Builtin::Prange))) => {
                    self.check_prange(call, span)?;
                    return Ok(Iteration { parallel: true, ..self.range(call, counter, span)? });
                }
                Ok((_, Value::Builtin(Builtin::Enumerate))) => return self.enumerate(call, counter, span),
                _ => {}
            }
        }
        let mut array = match self.expr(source)? {
            array if array.is_array() => array,
            Value::Tuple(items) => return self.over_tuple(items, counter, span),
            other => {
                let help = if matches!(other, Value::Scalar(_)) {
                    "write `range(n)`"
                } else {
                    "loop over `range`, an array, a tuple or `enumerate`"
                };
                return Err(Diagnostic::new(span, format!("cannot loop over {}", other.describe())).help(help).into());
            }
        };
        array.each_expr_mut(&mut |index| {
            *index = if index.is_literal() { index.take() } else { self.save("row", index.take()) }
        });
        self.function.vars[counter.0].name = "k".into();
        let stop = self.length_of(&array);
        let item = self.item_at(array, self.function.read(counter), span)?;
        Ok(Iteration { start: Expr::zero(I64), stop, step: Expr::int(1, I64), item, count: None, parallel: false })
    }

    fn over_tuple(&mut self, mut items: Vec<Value>, counter: VarId, span: Span) -> Res<Iteration> {
        // The body may change what the items were made from.
        for item in &mut items {
            item.each_expr_mut(&mut |value| {
                *value = if value.is_literal() { value.take() } else { self.save("item", value.take()) }
            });
        }
        self.function.vars[counter.0].name = "k".into();
        let stop = number(items.len());
        let item = self.pick(items, &self.function.read(counter), span)?;
        Ok(Iteration { start: Expr::zero(I64), stop, step: Expr::int(1, I64), item, count: None, parallel: false })
    }

    fn range(&mut self, call: &ast::ExprCall, counter: VarId, span: Span) -> Res<Iteration> {
        if !(1..=3).contains(&call.args.len()) {
            return Err(bad_range(span));
        }
        let mut bounds = Vec::new();
        for (value, arg) in self.sequence(&call.args)?.into_iter().zip(&call.args) {
            bounds.push(self.expect_integer(value, "a bound of `range`", self.span_of(arg))?);
        }
        if bounds.len() == 1 {
            bounds.insert(0, Scalar::literal(Const::int(0)));
        }
        bounds.resize(3, Scalar::literal(Const::int(1)));
        let counts_up = bounds[0].class().is_non_negative() && bounds[2].class().is_non_negative();
        let nonzero_step = bounds[2].known_int().is_some_and(|step| step != 0) || is_a_size(&bounds[2].expr);
        let bounds = bounds.into_iter().map(|bound| self.convert(bound, I64, span)).collect::<Res<Vec<_>>>()?;
        let Ok([mut start, mut stop, mut step]) = <[Expr; 3]>::try_from(bounds) else { unreachable!("resized above") };
        if !nonzero_step {
            let site = self.site(span, SiteKind::ZeroStep);
            step = Expr::new(ExprKind::Require(Requirement::NonZero, site, Box::new(step)), I64);
        }
        if !stop.is_stable() || !step.is_stable() {
            for (name, bound) in [("start", &mut start), ("stop", &mut stop), ("step", &mut step)] {
                if !bound.is_stable() {
                    *bound = self.save(name, bound.take());
                }
            }
        }
        let item =
            Scalar::new(self.function.read(counter), if counts_up { Class::count() } else { Class::python(I64) });
        Ok(Iteration { start, stop, step, item: item.into(), count: None, parallel: false })
    }

    fn enumerate(&mut self, call: &ast::ExprCall, counter: VarId, span: Span) -> Res<Iteration> {
        let (source, first) = match (call.args.as_slice(), call.keywords.as_slice()) {
            ([source], []) => (source, None),
            ([source, first], []) => (source, Some(first)),
            ([source], [keyword]) if keyword.arg.as_deref() == Some("start") => (source, Some(&keyword.value)),
            _ => {
                return Err(Diagnostic::new(
                    span,
                    "`enumerate` takes an array, a tuple or a `range`, and perhaps a start",
                )
                .into());
            }
        };
        let mut inner = self.iteration(source, counter)?;
        if inner.count.is_some() {
            return Err(Diagnostic::new(span, "`enumerate` of `enumerate` is not supported in kernels").into());
        }
        let position = match first {
            None if inner.start.as_int() == Some(0) && inner.step.as_int() == Some(1) => {
                Scalar::count(self.function.read(counter))
            }
            _ => {
                if !inner.start.is_stable() {
                    inner.start = self.save("start", inner.start.take());
                }
                let first = first.map_or(Ok(Scalar::literal(Const::int(0)).into()), |first| self.expr(first))?;
                let first = self.expect_integer(first, "the start of `enumerate`", span)?;
                let class = if first.class().is_non_negative() { Class::count() } else { Class::python(I64) };
                let first = self.convert(first, I64, span)?;
                let count = self.save("count", first);
                inner.count = count.as_var();
                Scalar::new(count, class)
            }
        };
        inner.item = Value::Tuple(vec![position.into(), inner.item]);
        Ok(inner)
    }
}
