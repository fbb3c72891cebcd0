//! Picking an item of a tuple or a list, by a constant index or at run time.

use std::cmp::Reverse;

use rustpython_parser::ast;

use super::arrays::access::{alternatives, choice};
use super::lowerer::{Lowerer, Res};
use super::objects::tensors::among;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::I64;
use crate::front::types::geometry::{Pick, compared};
use crate::front::types::object::{Form, Object};
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;
use crate::limits;

impl Lowerer<'_, '_> {
    /// `sequence[index]`, where `written` is the tuple or the list as the source has it.
    pub fn item(&mut self, sequence: Value, index: Value, written: &ast::Expr, span: Span) -> Res<Value> {
        let (is_list, mut items) = (sequence.form() == Some(&Form::List), sequence.parts().to_vec());
        if let Value::Object(slice @ Object { form: Form::Slice, .. }) = index {
            let (start, step, length) = match self.pick_slice(slice, number(items.len()), span)? {
                Pick::Range { start, step, length } => (start.as_int(), step.as_int(), length.as_int()),
                _ => (Some(0), Some(1), Some(items.len() as i128)),
            };
            let error = || Diagnostic::new(span, "a slice of a tuple or a list must have constant bounds");
            let ((start, step), length) = start.zip(step).zip(length).ok_or_else(error)?;
            items.iter_mut().for_each(|item| self.settle(item));
            return Self::collection(
                (0..length).map(|at| items[(start + at * step) as usize].clone()).collect(),
                is_list,
                span,
            );
        }
        let is_path = written.is_name_expr() || written.is_attribute_expr();
        let name = if is_path { self.scope.file.text(self.span_of(written)) } else { "tuple" };
        if !matches!(&index, Value::Scalar(index) if index.ty.known.is_some()) {
            // Every item is evaluated, though only one is used.
            items.iter_mut().for_each(|item| self.settle(item));
        }
        let position = self.position_in(items.len(), index, name, span)?;
        let Some(position) = position.as_int() else { return self.pick(items, &position, span) };
        let item = items.remove(position as usize);
        self.discard(Value::Tuple(items));
        Ok(item)
    }

    /// An index into a tuple or a list of this name, as a constant or a variable that is in range.
    pub fn position_in(&mut self, length: usize, index: Value, name: &str, span: Span) -> Res<Expr> {
        let (index, length) = (self.expect_integer(index, "an index", span)?, length as i128);
        let Some(position) = index.known_int() else {
            let site = self.site(span, SiteKind::Index { array: name.into(), axis: None });
            let checked = ExprKind::Index(Some(site), Box::new([self.as_index(index, span)?, Expr::int(length, I64)]));
            return Ok(self.save("at", Expr::new(checked, I64)));
        };
        if !(-length..length).contains(&position) {
            let whole = if name.ends_with(".shape") {
                format!("an array of {length} dimensions")
            } else {
                format!("a tuple of {length}")
            };
            return Err(Diagnostic::new(span, format!("index {position} is out of range for {whole}")).into());
        }
        Ok(Expr::int(position.rem_euclid(length), I64))
    }

    /// The item at a `position` that is in range, in a type that holds any of them. It emits no statement.
    pub fn pick(&mut self, items: Vec<Value>, position: &Expr, span: Span) -> Res<Value> {
        if !(1..=limits::PICKED).contains(&items.len()) {
            let message = format!(
                "a tuple that is indexed at run time has 1 to {} items, and this has {}",
                limits::PICKED,
                items.len()
            );
            return Err(Diagnostic::new(span, message)
                .help("make it an `np.array`, or pass an array as an argument")
                .into());
        }
        let first = items[0].describe();
        let unlike = |item: &Value| {
            Diagnostic::new(span, format!("cannot choose at run time between {first} and {}", item.describe()))
                .help("the items must all be numbers, or all be alike in some other way")
        };
        if items[0].is_stored() && items[0].is_numeric_array() {
            let frame = |item: &Value| alternatives(item).next().map(|(_, view)| view.frame());
            let mut options = Vec::new();
            for (at, item) in items.iter().enumerate() {
                if !item.is_stored()
                    || !item.is_numeric_array()
                    || !frame(item).zip(frame(&items[0])).is_some_and(|(a, b)| a.has_type_of(&b))
                {
                    return Err(unlike(item).into());
                }
                let is_this = compared(position, Comparison::Equal, &number(at));
                options.extend(alternatives(item).map(|(when, view)| (is_this.clone().and(when), view.clone())));
            }
            return Ok(choice(options));
        }
        if !matches!(items[0], Value::Scalar(_)) {
            let mut picked = items[0].clone();
            for item in &items {
                match (&mut picked, item) {
                    (Value::Object(own), Value::Object(other))
                        if own.form == other.form && own.items.len() == other.items.len() =>
                    {
                        own.identity = own.identity.join(&other.identity)
                    }
                    (Value::Tuple(own), Value::Tuple(other)) if own.len() == other.len() => {}
                    (own, other) if own == other => {}
                    _ => return Err(unlike(item).into()),
                }
            }
            for (at, part) in picked.parts_mut().iter_mut().enumerate() {
                *part = self.pick(items.iter().map(|item| item.parts()[at].clone()).collect(), position, span)?;
            }
            return Ok(picked);
        }

        let scalar = |item| if let Value::Scalar(scalar) = item { Ok(scalar) } else { Err(unlike(&item)) };
        let scalars = items.into_iter().map(scalar).collect::<Result<Vec<_>, _>>()?;
        // An integer that no other integer's type holds may yet fit a float's, so the highest kind goes first.
        let mut by_kind: Vec<_> = scalars.iter().map(|item| &item.ty).collect();
        by_kind.sort_by_key(|ty| Reverse(ty.class.kind()));
        let class = self.joined_class(&by_kind, span)?;
        let values = scalars.into_iter().map(|item| self.convert(item, class.dtype, span)).collect::<Res<Vec<_>>>()?;
        let picked = among(values, position, 0);
        Ok(Scalar::new(picked, class).into())
    }
}
