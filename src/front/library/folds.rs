//! `sum`, `math.prod`, `min`, `max`, `any` and `all`. Each is typed as the loop that a person would write for it.

use rustpython_parser::ast;

use super::vocabulary::Fold;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::Bool;
use crate::front::lower::call::{Argument, Arguments};
use crate::front::lower::comprehensions::{Consumer, Source};
use crate::front::lower::flow::{Slot, State};
use crate::front::lower::lowerer::{Fail, Lowerer, Res};
use crate::front::types::constant::Const;
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;

impl Lowerer<'_, '_> {
    /// A call whose first argument may be a comprehension or an iterator, which are no values.
    pub fn fold_call(&mut self, fold: Fold, call: &ast::ExprCall, span: Span) -> Res<Value> {
        let Some((first, rest)) = call.args.split_first().filter(|(first, _)| !first.is_starred_expr()) else {
            let arguments = self.arguments(call, |_, _| false)?;
            return self.fold_values(fold, arguments);
        };
        let source = self.source(first)?;
        let (args, func, keywords) = (rest.to_vec(), call.func.clone(), call.keywords.clone());
        let (mut effects, options) = self.capture(|lowerer| {
            let mut options = lowerer.arguments(&ast::ExprCall { args, func, keywords, ..*call }, |_, _| false)?;
            let named = options.keywords.iter_mut().map(|(_, argument)| argument);
            options.positional.iter_mut().chain(named).for_each(|(value, _)| lowerer.settle(value));
            Ok(options)
        })?;
        if source.is_eager && !effects.is_empty() {
            let error = Diagnostic::new(span, "the list would have to be kept while the other arguments are evaluated");
            return Err(error.help("drop its square brackets").into());
        }
        self.out.append(&mut effects);
        self.fold_source(fold, source, options)
    }

    pub fn fold_values(&mut self, fold: Fold, mut arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        let is_number = |(value, _): &Argument| matches!(value, Value::Scalar(_));
        let items = match (fold, arguments.positional.len()) {
            (_, 0) => return Err(Diagnostic::new(span, format!("`{}` needs an argument", arguments.callee)).into()),
            (Fold::Extreme(op), 2..) if arguments.keywords.is_empty() && arguments.positional.iter().all(is_number) => {
                return self.min_max(op, arguments).map(Value::Scalar);
            }
            (Fold::Extreme(_), 2..) => Value::Tuple(arguments.positional.drain(..).map(|(value, _)| value).collect()),
            _ => arguments.positional.remove(0).0,
        };
        let source = Source::of(self.items_in(items, span)?, span);
        self.fold_source(fold, source, arguments)
    }

    /// `options` are the arguments after the first.
    fn fold_source(&mut self, fold: Fold, source: Source, mut options: Arguments) -> Res<Value> {
        let (callee, span) = (options.callee.clone(), options.span);
        let (option, key) = match fold {
            Fold::Sum => (options.optional(0, "start"), None),
            Fold::Product => (options.keyword("start"), None),
            Fold::Extreme(_) => (options.keyword("default"), options.keyword("key")),
            Fold::Any | Fold::All => (None, None),
        };
        if let Some((_, extra)) = options.by_position()?.first() {
            return Err(Diagnostic::new(*extra, format!("`{callee}` is given too many arguments")).into());
        }
        let [option, key] = [option, key].map(|argument| argument.map(|(value, _)| value));
        let start = |unit: i32| option.clone().unwrap_or_else(|| Scalar::literal(Const::int(unit)).into());
        match fold {
            Fold::Sum => self.accumulate("sum", ast::Operator::Add, source, start(0), span),
            Fold::Product => self.accumulate("prod", ast::Operator::Mult, source, start(1), span),
            Fold::Extreme(op) => self.extreme(op, source, option, key.filter(|key| *key != Value::None), span),
            Fold::Any => {
                let found = self.search(source, |lowerer, item| lowerer.truth_of(item, span))?;
                Ok(Scalar::condition(found).into())
            }
            Fold::All => {
                let found = self.search(source, |lowerer, item| Ok(lowerer.truth_of(item, span)?.negated()))?;
                Ok(Scalar::condition(found.negated()).into())
            }
        }
    }

    /// Lends `work` a name that no text can spell, so that its type follows the flow as any variable's does.
    fn with_hidden_name(&mut self, name: &str, work: impl FnOnce(&mut Self, Slot) -> Res<Value>) -> Res<Value> {
        let name = match self.comprehensions.reductions {
            0 => format!("{name}()"),
            depth => format!("{name}({depth})"),
        };
        let slot = self.scope.slots.borrow_mut().add(&name);
        self.comprehensions.reductions += 1;
        let result = work(self, slot);
        self.comprehensions.reductions -= 1;
        for (slot, _) in self.scope.slots.borrow().names.iter().enumerate().filter(|(_, own)| own.starts_with(&name)) {
            self.flow.forget(slot);
        }
        let mut result = result?;
        self.freeze("result", &mut result);
        Ok(result)
    }

    fn accumulate(&mut self, name: &str, op: ast::Operator, source: Source, start: Value, span: Span) -> Res<Value> {
        let (items, env, mut vector) = (source.span, self.flow.env.clone(), None);
        let attempt = self.capture(|lowerer| {
            lowerer.with_hidden_name(name, |lowerer, total| {
                lowerer.bind(total, start.clone(), span)?;
                lowerer.consume(source.clone(), Consumer::Folds, &mut |lowerer, item| {
                    let so_far = lowerer.local(total, span)?;
                    let mut next = lowerer.binary_values(op, (so_far, span), (item, items), span, false)?;
                    if next.is_tensor() && !start.is_tensor() {
                        vector = Some(next);
                        return Err(Fail(Vec::new()));
                    }
                    lowerer.identify(&mut next, span);
                    lowerer.bind(total, next, span)
                })?;
                lowerer.local(total, span)
            })
        });
        match (vector, start) {
            // No variable is first a number and then a vector, so it starts as a vector.
            (Some(Value::Object(mut vector)), Value::Scalar(mut start)) => {
                self.flow.env = env;
                self.begin_copy(items)?;
                self.pin_expr("start", &mut start.expr);
                let start = self.assigned_as(start, Class::sized(vector.dtype()), span)?;
                vector.items.fill(start.into());
                let mut start = vector.into();
                self.identify(&mut start, span);
                self.accumulate(name, op, source, start, span)
            }
            (Some(_), _) => Err(Diagnostic::new(span, "a sum of vectors starts from a number or a vector").into()),
            (None, _) => attempt.map(|(mut block, total)| {
                self.out.append(&mut block);
                total
            }),
        }
    }

    /// `best`, unless `next` is strictly better. With keys, each is a tuple of a key and an item.
    fn better(&mut self, op: BinaryOp, best: Value, next: Value, has_keys: bool, span: Span) -> Res<Value> {
        if let (Value::Scalar(_), Value::Scalar(_)) = (&best, &next) {
            return self.min_max(op, Arguments::of("min", [best, next], span)).map(Value::Scalar);
        }
        if !has_keys && [&best, &next].into_iter().any(Value::is_array) {
            let name = if op == BinaryOp::Min { "minimum" } else { "maximum" };
            let error = Diagnostic::new(span, "Python cannot tell which is greater when one is a vector or an array");
            return Err(error.help(format!("to compare by element, write `np.{name}(a, b)`")).into());
        }
        let beats = if op == BinaryOp::Min { ast::CmpOp::Lt } else { ast::CmpOp::Gt };
        let rank = |value: &Value| (if has_keys { &value.parts()[0] } else { value }.clone(), span);
        let is_better = self.comparison(beats, rank(&next), rank(&best), span)?;
        self.choose(is_better, |_| Ok(next), |_| Ok(best), span)
    }

    fn extreme(
        &mut self,
        op: BinaryOp,
        source: Source,
        default: Option<Value>,
        key: Option<Value>,
        span: Span,
    ) -> Res<Value> {
        let name = if op == BinaryOp::Min { "min" } else { "max" };
        if let Some(items) = source.as_items().filter(|_| key.is_none())
            && let [first, rest @ ..] = self.recall(items, span)?.parts()
        {
            return rest.iter().try_fold(first.clone(), |best, next| self.better(op, best, next.clone(), false, span));
        }
        let default = default.map(|default| self.keep("default", default, span)).transpose()?;
        let seen = self.function.add_var("seen", Bool);
        self.emit(StmtKind::Assign(seen, Expr::bool(false)));
        let has_item = |lowerer: &Self, best: Slot| match lowerer.flow.lookup(best).1 {
            State::Unset => Expr::bool(false),
            _ if lowerer.flow.may_be_unset(best) => lowerer.function.read(seen),
            _ => Expr::bool(true),
        };
        self.with_hidden_name(name, |lowerer, best| {
            lowerer.consume(source, Consumer::Folds, &mut |lowerer, mut item| {
                lowerer.freeze("item", &mut item);
                if let Some(key) = &key {
                    let mut rank = lowerer.call_with(key.clone(), [item.clone()], span)?;
                    lowerer.freeze("key", &mut rank);
                    item = Value::Tuple(vec![rank, item]);
                }
                let better = |lowerer: &mut Self| {
                    let so_far = lowerer.local(best, span)?;
                    lowerer.better(op, so_far, item.clone(), key.is_some(), span)
                };
                let mut next = lowerer.choose(has_item(lowerer, best), better, |_| Ok(item.clone()), span)?;
                if !matches!(next, Value::Scalar(_)) {
                    lowerer.freeze("next", &mut next);
                }
                lowerer.bind(best, next, span)?;
                lowerer.emit(StmtKind::Assign(seen, Expr::bool(true)));
                Ok(())
            })?;
            let has_item = has_item(lowerer, best);
            let found =
                |lowerer: &mut Self| lowerer.local(if key.is_some() { lowerer.part_slot(best, 1) } else { best }, span);
            let empty = format!("the argument of `{name}` is empty");
            match default {
                Some(default) => lowerer.choose(has_item, found, |lowerer| lowerer.recall(&default, span), span),
                None if has_item.as_int() == Some(0) => Err(Diagnostic::new(span, empty).into()),
                None => {
                    lowerer.raise_if(has_item.negated(), &format!("ValueError: {empty}"), span);
                    found(lowerer)
                }
            }
        })
    }

    /// Whether any item passes the test. It stops at the first that does.
    pub fn search(&mut self, source: Source, mut test: impl FnMut(&mut Self, Value) -> Res<Expr>) -> Res<Expr> {
        let (found, label) = (self.function.add_var("found", Bool), self.function.add_label());
        let leave = Stmt::from(StmtKind::Leave(label));
        let mut hit = vec![Stmt::assign(found, Expr::bool(true)).at(self.span)];
        hit.extend((!source.is_eager).then(|| leave.clone()));
        let is_eager = source.is_eager;
        let (mut block, ()) = self.capture(|lowerer| {
            lowerer.consume(source, Consumer::Searches, &mut |lowerer, item| {
                let passes = test(lowerer, item)?;
                lowerer.emit(Stmt::when(passes, hit.clone()).kind);
                Ok(())
            })
        })?;

        // A few plain tests read best as a chain of `or`s, and fold if they are constants.
        let as_test = |stmt: &Stmt| match &stmt.kind {
            StmtKind::If { condition, then, .. } if *then == hit && !(is_eager && condition.may_raise()) => {
                Some(condition.clone())
            }
            _ => None,
        };
        if let Some(tests) = block.iter().map(as_test).collect::<Option<Vec<_>>>() {
            return Ok(tests.into_iter().fold(Expr::bool(false), |any, test| self.shallow(any.or(test))));
        }
        self.emit(StmtKind::Assign(found, Expr::bool(false)));
        let mut loops = 0;
        each_stmt(&block, &mut |stmt| loops += usize::from(stmt.is_loop()));
        if loops == 1
            && block.last().is_some_and(Stmt::is_loop)
            && !any_stmt(&block[..block.len() - 1], &mut |stmt| *stmt == leave)
        {
            each_stmt_mut(&mut block, &mut |stmt| {
                if *stmt == leave {
                    stmt.kind = StmtKind::Break;
                }
            });
        }
        self.emit_scope(label, block);
        Ok(self.function.read(found))
    }
}
