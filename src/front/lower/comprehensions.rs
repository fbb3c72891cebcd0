//! Generator expressions and comprehensions. Neither exists at run time: whatever consumes one is handed each item in turn.

use rustpython_parser::ast;

use super::iterables::Iterable;
use super::kept::Kept;
use super::lowerer::{Fail, Lowerer, Res};
use super::objects::collections::too_many;
use crate::diagnostic::{Diagnostic, Span};
use crate::front::source::file::normal;
use crate::front::source::{scopes, syntax};
use crate::front::types::object::{Form, Object};
use crate::front::types::value::{FunctionRef, Value};
use crate::ir::*;
use crate::{limits, tuning};

/// What is known of the comprehensions around the expression being lowered.
#[derive(Default)]
pub struct Comprehensions {
    /// Their variables, innermost last, each with the text that sees it.
    names: Vec<(String, Span, Kept)>,
    /// How many reductions are under way.
    pub reductions: usize,
    /// How many copies of the expression there will be, less one.
    repeats: usize,
    /// How many copies of anything the function has needed.
    pub written: usize,
}

/// Something that is about to be consumed. As in Python, only its outermost iterable has been evaluated.
#[derive(Clone)]
pub struct Source<'e> {
    pub first: Iterable,
    clauses: &'e [ast::Comprehension],
    element: Option<&'e ast::Expr>,
    /// It is a list comprehension, so all of it is evaluated whatever the consumer needs.
    pub is_eager: bool,
    pub span: Span,
}

impl Source<'_> {
    pub fn of(first: Iterable, span: Span) -> Self {
        Source { first, clauses: &[], element: None, is_eager: false, span }
    }

    /// The tuple or the list that it is.
    pub fn as_items(&self) -> Option<&Kept> {
        if let (Iterable::Items(items, _), []) = (&self.first, self.clauses) { Some(items) } else { None }
    }
}

type Visit<'v, 'a, 'f> = &'v mut dyn FnMut(&mut Lowerer<'a, 'f>, Value) -> Res<()>;

#[derive(Clone, Copy, PartialEq)]
pub enum Consumer {
    /// It keeps the items apart, so their number must be a constant.
    Lists,
    Folds,
    /// It may jump out after any item.
    Searches,
}

impl<'a, 'f> Lowerer<'a, 'f> {
    /// The variable of this name that the text at an offset sees.
    pub fn comprehension_variable(&self, name: &str, at: u32) -> Option<Kept> {
        let is_seen = |(own, span, _): &&(String, Span, Kept)| own == name && (span.start..span.end).contains(&at);
        self.comprehensions.names.iter().rfind(is_seen).map(|(.., item)| item.clone())
    }

    pub fn source<'e>(&mut self, expr: &'e ast::Expr) -> Res<Source<'e>> {
        let span = self.span_of(expr);
        let (element, clauses) = match expr {
            ast::Expr::GeneratorExp(ast::ExprGeneratorExp { elt, generators, .. })
            | ast::Expr::ListComp(ast::ExprListComp { elt, generators, .. }) => (elt, generators),
            _ => return Ok(Source::of(self.iterable(expr)?, span)),
        };
        if clauses.len() > limits::FACTORS || clauses.iter().any(|clause| clause.is_async) {
            let message = format!("a comprehension has up to {} `for`s, and none is `async`", limits::FACTORS);
            return Err(Diagnostic::new(span, message).into());
        }
        let first = self.iterable(&clauses[0].iter)?;
        Ok(Source { first, clauses, element: Some(element), is_eager: expr.is_list_comp_expr(), span })
    }

    /// The items of a comprehension or an iterable whose length is a constant.
    pub fn listed(&mut self, expr: &ast::Expr) -> Res<Vec<Value>> {
        let (source, mut items, mut size) = (self.source(expr)?, Vec::new(), 0);
        let span = source.span;
        self.consume(source, Consumer::Lists, &mut |lowerer, item| {
            size += item.size();
            if size >= limits::TUPLE {
                return Err(too_many(span));
            }
            let mut functions = Vec::new();
            item.each(&mut |part| match part {
                Value::Function(function) | Value::Object(Object { form: Form::Closure { function, .. }, .. }) => {
                    functions.push(*function)
                }
                _ => {}
            });
            if functions.into_iter().any(|function| lowerer.reads_comprehension(function)) {
                let error =
                    Diagnostic::new(span, "each of these functions would see the last value of the loop's variable");
                return Err(error.help("use `functools.partial`").into());
            }
            items.push(lowerer.keep("item", item, span)?);
            Ok(())
        })?;
        items.iter().map(|item| self.recall(item, span)).collect()
    }

    fn reads_comprehension(&self, function: FunctionRef) -> bool {
        let def = self.session.inner.get(&function).filter(|_| function.file == self.scope.file.id);
        let is_seen = |def: &ast::StmtFunctionDef, name: &str| {
            self.comprehension_variable(name, self.span_of(def).start).is_some()
        };
        def.is_some_and(|def| scopes::free_names(def).iter().any(|name| is_seen(def, name)))
    }

    /// Has `visit` lower what is done with an item. It may be called for several items, or several times for one.
    pub fn consume(&mut self, source: Source, consumer: Consumer, visit: Visit<'_, 'a, 'f>) -> Res<()> {
        let Source { first, clauses, element, span, .. } = source;
        let (Some((clause, inner)), Some(element)) = (clauses.split_first(), element) else {
            return self.walk(&first, &[], [span, span], consumer, visit);
        };
        let mut names = Vec::new();
        syntax::each_target_name(&clause.target, &mut |name| names.push(name.to_owned()));
        let own = Span { start: self.span_of(&clause.target).start, ..span };
        self.walk(&first, &names, [own, span], consumer, &mut |lowerer, item| {
            let outer = lowerer.comprehensions.names.len();
            let outcome = lowerer.name_item(&clause.target, item, span).and_then(|()| {
                lowerer.filtered(&clause.ifs, consumer, |lowerer| match inner.first() {
                    Some(next) => {
                        let source = Source::of(lowerer.iterable(&next.iter)?, span);
                        lowerer.consume(Source { clauses: inner, element: Some(element), ..source }, consumer, visit)
                    }
                    None => {
                        let item = lowerer.expr(element)?;
                        visit(lowerer, item)
                    }
                })
            });
            lowerer.comprehensions.names.truncate(outer);
            outcome
        })
    }

    fn name_item(&mut self, target: &ast::Expr, item: Value, seen_in: Span) -> Res<()> {
        let span = self.span_of(target);
        match (target, syntax::unpacked(target)) {
            (ast::Expr::Name(name), _) => {
                let item = self.keep(&name.id, item, span)?;
                self.comprehensions.names.push((normal(&name.id).into_owned(), seen_in, item));
                Ok(())
            }
            (_, Some(parts)) => {
                let message = format!("cannot unpack {} into {} targets", item.describe(), parts.len());
                let fits = |items: &Iterable| items.known_length().is_none_or(|length| length == parts.len());
                let items =
                    self.items_in(item, span).ok().filter(fits).ok_or_else(|| Diagnostic::new(span, message))?;
                let length = self.length(&items, span)?;
                self.require_length(length, number(parts.len()), span);
                parts.iter().enumerate().try_for_each(|(position, part)| {
                    let item = self.nth(&items, &number(position), span)?;
                    self.name_item(part, item, seen_in)
                })
            }
            _ => Err(Diagnostic::new(span, "the targets of a comprehension are plain names in a kernel").into()),
        }
    }

    fn filtered(
        &mut self,
        tests: &[ast::Expr],
        consumer: Consumer,
        then: impl FnOnce(&mut Self) -> Res<()>,
    ) -> Res<()> {
        let mut condition = Expr::bool(true);
        for test in tests {
            condition = self.short_circuit(condition, true, |lowerer| lowerer.test(test))?;
            if consumer == Consumer::Lists && condition.as_int().is_none() {
                return Err(varying_length(self.span_of(test)).into());
            }
        }
        match condition.as_int() {
            Some(0) => {}
            Some(_) => then(self)?,
            None => {
                let (then, ()) = self.capture_maybe(then)?;
                self.emit(Stmt::when(condition, then).kind);
            }
        }
        Ok(())
    }

    /// `own` is a part of the text `whole` at which no other loop starts.
    fn walk(
        &mut self,
        iterable: &Iterable,
        names: &[String],
        [own, whole]: [Span; 2],
        consumer: Consumer,
        visit: Visit<'_, 'a, 'f>,
    ) -> Res<()> {
        let copies = |length: usize| length.saturating_mul(self.comprehensions.repeats + 1);
        // A tuple's items keep their own types this way, and a small range's are constant indices.
        let is_written_out = |&length: &usize| {
            consumer == Consumer::Lists
                || !self.scope.in_function
                || iterable.any(&|part| matches!(part, Iterable::Items(..)))
                || copies(length) <= tuning::WRITTEN_OUT_TURNS && !iterable.is_parallel()
        };
        match iterable.known_length().filter(is_written_out) {
            Some(length) => {
                let (repeats, mut stopped) = (self.comprehensions.repeats, None);
                self.comprehensions.repeats = copies(length).saturating_sub(1).min(limits::COPIES);
                let outcome = (0..length).try_for_each(|position| {
                    self.begin_copy(whole)?;
                    let item = self.nth(iterable, &number(position), whole)?;
                    visit(self, item)?;
                    if consumer == Consumer::Searches {
                        stopped = self.flow.merged(stopped.take(), self.flow.env.clone());
                    }
                    Ok::<_, Fail>(())
                });
                self.comprehensions.repeats = repeats;
                self.flow.absorb(stopped);
                outcome?;
            }
            None if consumer == Consumer::Lists => return Err(varying_length(whole).into()),
            None => {
                let iteration = self.iteration(iterable, names, whole)?;
                let ((at_end, body), _) = self.settle_loop(own, None, |lowerer| {
                    (
                        lowerer.flow.env.clone(),
                        lowerer.capture(|lowerer| {
                            lowerer.fetch(&iteration.item, whole).and_then(|item| visit(lowerer, item))
                        }),
                    )
                });
                self.flow.env = at_end;
                let body = [body?.0, iteration.advance.clone()].concat();
                self.out.extend(iteration.around(body, None, self.span));
            }
        }
        self.exhaust(iterable, whole)
    }
}

fn varying_length(span: Span) -> Diagnostic {
    Diagnostic::new(span, "the length of a list or a tuple must be a constant, and this is known only at run time")
        .help("give a comprehension straight to `sum`, `min`, `max`, `any` or `all`, or fill an array in a loop")
}
