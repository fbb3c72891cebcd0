//! `match`, which becomes a chain of `if`s. The shape and type of its subject are known, so only values are tested at run time.

use rustpython_parser::ast;

use super::kept::Kept;
use super::lowerer::{Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::Bool;
use crate::front::library::type_queries::is_instance;
use crate::front::source::syntax;
use crate::front::types::object::Form;
use crate::front::types::value::Value;
use crate::ir::*;

/// The names that a pattern binds if it matches.
type Captures<'p> = Vec<(&'p str, Value)>;

impl Lowerer<'_, '_> {
    pub fn match_statement(&mut self, choice: &ast::StmtMatch) -> Res<()> {
        let (subject, span) = (self.expr(&choice.subject)?, self.span_of(&*choice.subject));
        let subject = self.keep("subject", subject, span)?;
        self.cases(&choice.cases, &(subject, span));
        self.cursor = self.cursor.max(self.span_of(choice).end as usize);
        Ok(())
    }

    fn cases(&mut self, cases: &[ast::MatchCase], subject: &(Kept, Span)) {
        let Some((case, rest)) = cases.split_first() else { return };
        let (outer, before) = (self.span, self.flow.env.clone());
        self.span = self.span_of(&case.pattern);
        let heading = self.heading(case, subject).unwrap_or_else(|fail| {
            self.report(Err(fail));
            syntax::each_capture(&case.pattern, &mut |name| self.poison(name));
            (self.unknown_condition(), Block::new(), true)
        });
        let (condition, mut then, may_skip_guard) = heading;
        // A guard that fails leaves the pattern's names bound.
        let failed = match (&case.guard, may_skip_guard) {
            (None, _) => before,
            (_, true) => self.flow.merged(before, self.flow.env.clone()),
            (_, false) => self.flow.env.clone(),
        };
        match condition.as_int() {
            Some(0) => {
                self.flow.env = failed;
                self.cursor = case.body.last().map_or(self.cursor, |last| self.span_of(last).end as usize);
                self.cases(rest, subject);
            }
            Some(_) => {
                self.out.append(&mut then);
                self.statements(&case.body);
            }
            None => {
                then.extend(self.block(&case.body));
                let after_then = std::mem::replace(&mut self.flow.env, failed);
                let around = std::mem::take(&mut self.out);
                self.cases(rest, subject);
                let otherwise = std::mem::replace(&mut self.out, around);
                self.flow.absorb(after_then);
                self.emit(StmtKind::If { condition, then, otherwise });
            }
        }
        self.span = outer;
    }

    /// Whether a case is taken, what its body starts with, and whether its pattern may fail.
    fn heading(&mut self, case: &ast::MatchCase, subject: &(Kept, Span)) -> Res<(Expr, Block, bool)> {
        let mut captures = Captures::new();
        let value = self.recall(&subject.0, subject.1)?;
        let matches = self.pattern(&case.pattern, value, subject.1, &mut captures)?;
        if matches.as_int() == Some(0) {
            return Ok((matches, Block::new(), true));
        }
        let may_fail = matches.as_int().is_none();
        let bind = |lowerer: &mut Self| {
            captures.into_iter().try_for_each(|(name, value)| lowerer.bind(lowerer.slot(name), value, lowerer.span))
        };
        let Some(guard) = &case.guard else { return Ok((matches, self.capture(bind)?.0, may_fail)) };
        let (mut effects, holds) = self.capture(|lowerer| bind(lowerer).and_then(|()| lowerer.test(guard)))?;
        if effects.is_empty() || !may_fail {
            self.out.append(&mut effects);
            return Ok((matches.and(holds), Block::new(), may_fail));
        }
        let taken = self.function.add_var("matches", Bool);
        self.emit(StmtKind::Assign(taken, matches));
        effects.push(Stmt::assign(taken, holds).at(self.span));
        self.emit(Stmt::when(self.function.read(taken), effects).kind);
        Ok((self.function.read(taken), Block::new(), true))
    }

    /// Whether `subject`, which nothing can change, matches.
    fn pattern<'p>(
        &mut self,
        pattern: &'p ast::Pattern,
        subject: Value,
        subject_span: Span,
        captures: &mut Captures<'p>,
    ) -> Res<Expr> {
        let span = self.span_of(pattern);
        match pattern {
            ast::Pattern::MatchValue(constant) => match (self.expr(&constant.value)?, subject) {
                (Value::Scalar(_), subject) if Self::is_sequence(&subject) => Ok(Expr::bool(false)),
                (value, subject) => self.comparison(ast::CmpOp::Eq, (subject, subject_span), (value, span), span),
            },
            ast::Pattern::MatchSingleton(singleton) => Ok(match (&singleton.value, subject) {
                (ast::Constant::Bool(wanted), Value::Scalar(truth))
                    if truth.class().python && truth.dtype() == Bool =>
                {
                    if *wanted {
                        truth.expr
                    } else {
                        truth.expr.negated()
                    }
                }
                (constant, subject) => Expr::bool(constant.is_none() && subject == Value::None),
            }),
            ast::Pattern::MatchAs(capture) => {
                let matches = match &capture.pattern {
                    Some(inner) => self.pattern(inner, subject.clone(), subject_span, captures)?,
                    None => Expr::bool(true),
                };
                captures.extend(capture.name.as_deref().map(|name| (name, subject)));
                Ok(matches)
            }
            ast::Pattern::MatchOr(choices) => self.alternatives(&choices.patterns, subject, subject_span, captures),
            ast::Pattern::MatchSequence(sequence) if Self::is_sequence(&subject) => {
                self.sequence_pattern(&sequence.patterns, subject.parts().to_vec(), subject_span, captures)
            }
            ast::Pattern::MatchSequence(_) if subject.is_array() => {
                let error = Diagnostic::new(span, "a vector or an array never matches a sequence in Python");
                Err(error.help("match `tuple(v)`").into())
            }
            ast::Pattern::MatchSequence(_) if subject.form() != Some(&Form::Range) => Ok(Expr::bool(false)),
            ast::Pattern::MatchClass(class) => self.class_pattern(class, subject, subject_span, captures),
            _ => Err(Diagnostic::new(span, "this pattern is not supported in kernels")
                .help("use `if` and `elif`")
                .into()),
        }
    }

    fn class_pattern<'p>(
        &mut self,
        pattern: &'p ast::PatternMatchClass,
        subject: Value,
        subject_span: Span,
        captures: &mut Captures<'p>,
    ) -> Res<Expr> {
        let (class, span) = (self.expr(&pattern.cls)?, self.span_of(pattern));
        if !is_instance(&subject, &class, span)? {
            return Ok(Expr::bool(false));
        }
        // A record gives the fields that its class takes by position, and a built-in type stands for the subject itself.
        let mut items: Vec<Value> = match (&class, subject.form()) {
            (Value::Class(heading), Some(Form::Record(_))) => {
                let definition = self.session.class(heading);
                let fields = definition.fields.iter().zip(subject.parts());
                let named = |name: &Value| {
                    let found = fields.clone().find(|(field, _)| *name == Value::Text((*field.name).into()));
                    let error = || Diagnostic::new(span, "`__match_args__` must name only fields");
                    found.map(|(_, item)| item.clone()).ok_or_else(error)
                };
                match definition.attribute("__match_args__") {
                    Some(names) => names.value()?.parts().iter().map(named).collect::<Result<_, _>>()?,
                    None => {
                        fields.filter(|(field, _)| field.init && !field.kw_only).map(|(_, item)| item.clone()).collect()
                    }
                }
            }
            _ => vec![subject.clone()],
        };
        if pattern.patterns.len() > items.len() {
            return Err(
                Diagnostic::new(span, format!("this class takes up to {} patterns by position", items.len())).into()
            );
        }
        items.truncate(pattern.patterns.len());
        let mut all = self.sequence_pattern(&pattern.patterns, items, subject_span, captures)?;
        for (name, inner) in pattern.kwd_attrs.iter().zip(&pattern.kwd_patterns) {
            // A property is run only if the earlier patterns have matched.
            all = self.short_circuit(all, true, |lowerer| {
                let mut item =
                    lowerer.attribute(subject.clone(), name, span).and_then(|item| lowerer.load(item, span))?;
                lowerer.pin("attribute", &mut item);
                lowerer.pattern(inner, item, subject_span, captures)
            })?;
        }
        Ok(all)
    }

    fn alternatives<'p>(
        &mut self,
        patterns: &'p [ast::Pattern],
        subject: Value,
        span: Span,
        captures: &mut Captures<'p>,
    ) -> Res<Expr> {
        let (mut any, mut found) = (Expr::bool(false), Captures::new());
        for pattern in patterns {
            let mut own = Captures::new();
            let matches = self.pattern(pattern, subject.clone(), span, &mut own)?;
            if matches.as_int() == Some(0) {
                continue;
            }
            for (name, value) in &mut own {
                if let Some((_, earlier)) = found.iter().find(|(earlier, _)| earlier == name) {
                    *value = self.choose(any.clone(), |_| Ok(earlier.clone()), |_| Ok(value.clone()), span)?;
                    self.freeze(name, value);
                }
            }
            (any, found) = (if matches.as_int().is_some() { matches } else { self.shallow(any.or(matches)) }, own);
            if any.as_int().is_some() {
                break;
            }
        }
        captures.append(&mut found);
        Ok(any)
    }

    fn sequence_pattern<'p>(
        &mut self,
        patterns: &'p [ast::Pattern],
        items: Vec<Value>,
        span: Span,
        captures: &mut Captures<'p>,
    ) -> Res<Expr> {
        let fixed = patterns.iter().filter(|pattern| !pattern.is_match_star()).count();
        let Some(spare) = items.len().checked_sub(fixed).filter(|&spare| spare == 0 || fixed < patterns.len()) else {
            return Ok(Expr::bool(false));
        };
        let (mut items, mut all) = (items.into_iter(), Expr::bool(true));
        for pattern in patterns {
            if let ast::Pattern::MatchStar(star) = pattern {
                let mut rest = Self::collection(items.by_ref().take(spare).collect(), true, span)?;
                self.identify(&mut rest, self.span_of(star));
                captures.extend(star.name.as_deref().map(|name| (name, rest)));
            } else if let Some(item) = items.next() {
                match self.pattern(pattern, item, span, captures)? {
                    never if never.as_int() == Some(0) => return Ok(never),
                    matches => all = self.shallow(all.and(matches)),
                }
            }
        }
        Ok(all)
    }
}
