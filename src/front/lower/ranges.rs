//! `range`: its bounds, its length and its items.

use rustpython_parser::ast;

use super::call::Arguments;
use super::lowerer::{Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::I64;
use crate::front::types::constant::Const;
use crate::front::types::object::{Form, Object};
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;

#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    /// The start, the stop and the step.
    pub bounds: [Expr; 3],
    /// The same, if all are constants.
    pub known: Option<[i128; 3]>,
    /// The class of its items.
    pub class: Class,
    /// It is a `prange`.
    pub parallel: bool,
}

impl Range {
    pub fn up_to(stop: Expr) -> Range {
        let known = stop.as_int().map(|stop| [0, stop, 1]);
        Range { bounds: [number(0), stop, number(1)], known, class: Class::count(), parallel: false }
    }

    pub fn known_length(&self) -> Option<usize> {
        let [start, stop, step] = self.known?;
        let length = (stop - start + step - step.signum()).checked_div(step)?;
        i64::try_from(length.max(0)).ok().map(|length| length as usize)
    }

    /// Its bounds as Python `int`s.
    pub fn ints(&self) -> [Scalar; 3] {
        match self.known {
            Some(known) => known.map(|bound| Scalar::literal(Const::int(bound))),
            None => self.bounds.clone().map(int),
        }
    }
}

fn int(value: Expr) -> Scalar {
    value.as_int().map_or_else(|| Scalar::new(value, Class::python(I64)), |value| Scalar::literal(Const::int(value)))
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

impl Lowerer<'_, '_> {
    pub fn range(&mut self, arguments: Arguments) -> Res<Range> {
        let span = arguments.span;
        if !(1..=3).contains(&arguments.positional.len()) || !arguments.keywords.is_empty() {
            return Err(Diagnostic::new(span, "`range` takes one to three arguments, by position").into());
        }
        let mut bounds = Vec::new();
        for (value, span) in arguments.positional {
            bounds.push(self.expect_integer(value, "a bound of `range`", span)?);
        }
        if bounds.len() == 1 {
            bounds.insert(0, Scalar::literal(Const::int(0)));
        }
        bounds.resize(3, Scalar::literal(Const::int(1)));
        let known: Option<Vec<_>> = bounds.iter().map(Scalar::known_int).collect();
        let counts_up = bounds[0].class().is_non_negative() && bounds[2].class().is_non_negative();
        let nonzero_step = bounds[2].known_int().is_some_and(|step| step != 0) || is_a_size(&bounds[2].expr);
        let bounds = bounds.into_iter().map(|bound| self.convert(bound, I64, span)).collect::<Res<Vec<_>>>()?;
        let Ok([mut start, mut stop, mut step]) = <[Expr; 3]>::try_from(bounds) else { unreachable!("resized above") };
        if !nonzero_step {
            step = step.requiring(Requirement::NonZero, self.site(span, SiteKind::ZeroStep));
        }
        if !stop.is_stable() || !step.is_stable() {
            for (name, bound) in [("start", &mut start), ("stop", &mut stop), ("step", &mut step)] {
                if !bound.is_stable() {
                    *bound = self.save(name, bound.take());
                }
            }
        }
        Ok(Range {
            bounds: [start, stop, step],
            known: known.and_then(|known| known.try_into().ok()).filter(|_| nonzero_step),
            class: if counts_up { Class::count() } else { Class::python(I64) },
            parallel: false,
        })
    }

    /// A `range` that is not looped over at once.
    pub fn range_value(&mut self, arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        let mut range = self.range(arguments)?;
        self.freeze_range(&mut range);
        let mut bounds = range.ints();
        for bound in bounds.iter_mut().step_by(2).filter(|_| range.class.is_non_negative() && range.known.is_none()) {
            *bound = Scalar::count(self.convert(bound.clone(), I64, span)?);
        }
        Ok(Object::new(Form::Range, bounds.map(Value::Scalar).into()).into())
    }

    pub fn freeze_range(&mut self, range: &mut Range) {
        for (name, bound) in ["start", "stop", "step"].into_iter().zip(&mut range.bounds) {
            self.freeze_expr(name, bound);
        }
    }

    pub fn on_bounds(&mut self, op: BinaryOp, left: Scalar, right: Scalar, span: Span) -> Res<Scalar> {
        match (op, left.known_int(), right.known_int()) {
            (BinaryOp::Add | BinaryOp::Subtract, _, Some(0)) | (BinaryOp::Multiply, _, Some(1)) => Ok(left),
            (BinaryOp::Add, Some(0), _) => Ok(right),
            _ => self.arithmetic(op, (left, span), (right, span), span),
        }
    }

    pub fn reversed_range(&mut self, range: Range, span: Span) -> Res<Range> {
        let [start, stop, step] = range.ints();
        let end = match step.known_int() {
            Some(1 | -1) => stop,
            _ => {
                let length = self.range_length(&range, span)?;
                self.range_item(&range, length, span)?
            }
        };
        let last = self.on_bounds(BinaryOp::Subtract, end, step.clone(), span)?;
        let before = self.on_bounds(BinaryOp::Subtract, start, step.clone(), span)?;
        let back = self.unary(ast::UnaryOp::USub, step, span)?;
        let known = last.known_int().zip(before.known_int()).zip(back.known_int()).map(|((a, b), c)| [a, b, c]);
        let bounds = [self.convert(last, I64, span)?, self.convert(before, I64, span)?, self.convert(back, I64, span)?];
        let mut reversed = Range { bounds, known, class: range.class, parallel: false };
        self.freeze_range(&mut reversed);
        Ok(reversed)
    }

    pub fn range_length(&mut self, range: &Range, span: Span) -> Res<Expr> {
        let [start, stop, step] = range.ints();
        if step.known_int() == Some(1) {
            let distance = self.on_bounds(BinaryOp::Subtract, stop, start, span)?;
            return Ok(Expr::binary(BinaryOp::Max, self.convert(distance, I64, span)?, number(0)));
        }
        let bounds = range.bounds.clone().map(|bound| Scalar::new(bound, Class::sized(I64)));
        Ok(self.support("range_length", bounds, span)?.expr)
    }

    pub fn range_item(&mut self, range: &Range, position: Expr, span: Span) -> Res<Scalar> {
        let [start, _, step] = range.ints();
        let offset = self.on_bounds(BinaryOp::Multiply, Scalar::count(position), step, span)?;
        let item = self.on_bounds(BinaryOp::Add, start, offset, span)?;
        Ok(if item.ty.known.is_some() { item } else { Scalar::new(item.expr, range.class) })
    }
}
