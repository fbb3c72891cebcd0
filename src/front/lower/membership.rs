//! `in`.

use rustpython_parser::ast::{self, CmpOp};

use super::call::Argument;
use super::comprehensions::Source;
use super::iterables::Iterable;
use super::kept::Kept;
use super::lowerer::{Lowerer, Res};
use super::ranges::Range;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::I64;
use crate::front::types::object::Form;
use crate::front::types::ty::{Class, Kind};
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;

impl Lowerer<'_, '_> {
    /// `wanted in container`, if the container is of a kind that is no value: a set, a generator, a `range` or their kin.
    pub fn in_written(&mut self, wanted: &mut Argument, container: &ast::Expr) -> Res<Option<Expr>> {
        let span = self.span_of(container);
        if !container.is_set_expr() && !container.is_generator_exp_expr() && self.as_iterator_call(container).is_none()
        {
            return Ok(None);
        }
        self.freeze("wanted", &mut wanted.0);
        let source = match container {
            ast::Expr::Set(set) => {
                let items = Value::Tuple(self.sequence(&set.elts)?);
                Source::of(self.items_in(items, span)?, span)
            }
            _ => self.source(container)?,
        };
        if container.is_generator_exp_expr() {
            self.among(wanted, source)
        } else {
            self.in_iterable(wanted, source.first, span)
        }
        .map(Some)
    }

    fn in_iterable(&mut self, wanted: &Argument, items: Iterable, span: Span) -> Res<Expr> {
        match (&items, &wanted.0) {
            (Iterable::Range(range), Value::Scalar(number)) if number.class().kind() <= Kind::Int => {
                self.in_range(number.clone(), range, span)
            }
            _ => self.among(wanted, Source::of(items, span)),
        }
    }

    /// `wanted in container`
    pub fn contains(&mut self, (mut container, span): Argument, mut wanted: Argument) -> Res<Expr> {
        match (&container, &wanted.0) {
            (Value::Text(text), Value::Text(part)) => return Ok(Expr::bool(text.contains(&**part))),
            _ if let Some(method) = self.special_method(&container, "__contains__")? => {
                let found = self.call_with(method, [wanted.0], span)?;
                return self.truth_of(found, span);
            }
            (Value::Scalar(flags), Value::Scalar(wanted))
                if flags.class().lineage.is_flag() && wanted.class().lineage.is_flag() =>
            {
                return self.has_flags(flags.clone(), wanted.clone(), span);
            }
            // NumPy looks at every element, whatever the rank.
            (_, Value::Scalar(_)) if container.is_numeric_array() && self.shape_of(&container).len() > 1 => {
                self.freeze("wanted", &mut wanted.0);
                let rows = Source::of(self.items_in(container, span)?, span);
                return self.search(rows, |lowerer, row| lowerer.contains((row, span), wanted.clone()));
            }
            (_, Value::Scalar(_)) if container.is_numeric_array() => {}
            _ if Self::is_sequence(&container) || matches!(container.form(), Some(Form::Dict(_) | Form::Range)) => {}
            (container, wanted) => {
                let message = format!("`in` cannot look for {} in {}", wanted.describe(), container.describe());
                return Err(Diagnostic::new(span, message).into());
            }
        }
        self.pin("wanted", &mut wanted.0);
        let items = if Self::is_sequence(&container) {
            self.settle(&mut container);
            let length = container.parts().len();
            Iterable::Items(Kept::Frozen(container), length)
        } else {
            self.items_in(container, span)?
        };
        self.in_iterable(&wanted, items, span)
    }

    fn among(&mut self, wanted: &Argument, source: Source) -> Res<Expr> {
        let span = source.span;
        self.search(source, |lowerer, item| lowerer.comparison(CmpOp::Eq, wanted.clone(), (item, span), span))
    }

    fn in_range(&mut self, wanted: Scalar, range: &Range, span: Span) -> Res<Expr> {
        let [start, stop, step] = range.ints();
        let compare = |lowerer: &mut Self, op, left: &Scalar, right: &Scalar| {
            lowerer.comparison(op, (left.clone().into(), span), (right.clone().into(), span), span)
        };
        let zero = Scalar::count(number(0));
        let mut between = Expr::bool(false);
        for [sign, from, to] in [[CmpOp::Gt, CmpOp::GtE, CmpOp::Lt], [CmpOp::Lt, CmpOp::LtE, CmpOp::Gt]] {
            let mut inside = compare(self, sign, &step, &zero)?;
            inside = self.short_circuit(inside, true, |lowerer| compare(lowerer, from, &wanted, &start))?;
            inside = self.short_circuit(inside, true, |lowerer| compare(lowerer, to, &wanted, &stop))?;
            between = between.or(inside);
        }
        if matches!(step.known_int(), Some(1 | -1)) {
            return Ok(between);
        }
        // Their difference might overflow, and their remainders cannot.
        self.short_circuit(between, true, |lowerer| {
            let wanted = lowerer.cast(wanted, Class::python(I64), span)?;
            let own = lowerer.arithmetic(BinaryOp::Modulo, (wanted, span), (step.clone(), span), span)?;
            let first = lowerer.arithmetic(BinaryOp::Modulo, (start, span), (step, span), span)?;
            compare(lowerer, CmpOp::Eq, &own, &first)
        })
    }
}
