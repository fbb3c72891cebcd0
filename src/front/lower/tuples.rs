//! Picking an item of a tuple, by a constant index or at run time.

use std::cmp::Reverse;

use rustpython_parser::ast;

use super::lowerer::{Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::I64;
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;
use crate::limits;

impl Lowerer<'_, '_> {
    /// `items[index]`, where `written` is the tuple as the source has it.
    pub fn item(&mut self, mut items: Vec<Value>, index: Value, written: &ast::Expr, span: Span) -> Res<Value> {
        let (index, length) = (self.expect_integer(index, "an index", span)?, items.len() as i128);
        let Some(position) = index.known_int() else {
            let is_path = written.is_name_expr() || written.is_attribute_expr();
            let array = if is_path { self.scope.file.text(self.span_of(written)) } else { "tuple" }.into();
            let site = self.site(span, SiteKind::Index { array, axis: None });
            let checked = ExprKind::Index(Some(site), Box::new([self.as_index(index, span)?, Expr::int(length, I64)]));
            // Every item is evaluated, though only one is used.
            items.iter_mut().for_each(|item| self.settle(item));
            let position = self.save("at", Expr::new(checked, I64));
            return self.pick(items, &position, span);
        };
        if !(-length..length).contains(&position) {
            let whole = match written {
                ast::Expr::Attribute(name) if name.attr.as_str() == "shape" => {
                    format!("an array of {length} dimensions")
                }
                _ => format!("a tuple of {length}"),
            };
            return Err(Diagnostic::new(span, format!("index {position} is out of range for {whole}")).into());
        }
        let item = items.remove(position.rem_euclid(length) as usize);
        self.discard(Value::Tuple(items));
        Ok(item)
    }

    /// The item at a `position` that is in range, in a type that holds any of them. It emits no statement.
    pub fn pick(&mut self, items: Vec<Value>, position: &Expr, span: Span) -> Res<Value> {
        if !(1..=limits::PICKED).contains(&items.len()) {
            let message = format!(
                "a tuple that is indexed at run time, or looped over, has 1 to {} items, and this has {}",
                limits::PICKED,
                items.len()
            );
            return Err(Diagnostic::new(span, message).help("pass an array as an argument").into());
        }
        let first = items[0].describe();
        let unlike = |item: &Value| {
            Diagnostic::new(span, format!("cannot choose at run time between {first} and {}", item.describe()))
                .help("the items must all be numbers, or all be tuples of one length")
        };
        if let Value::Tuple(parts) = &items[0] {
            let mut columns = vec![Vec::new(); parts.len()];
            for item in items {
                match item {
                    Value::Tuple(parts) if parts.len() == columns.len() => {
                        columns.iter_mut().zip(parts).for_each(|(column, part)| column.push(part))
                    }
                    other => return Err(unlike(&other).into()),
                }
            }
            let picked = columns.into_iter().map(|column| self.pick(column, position, span));
            return picked.collect::<Res<_>>().map(Value::Tuple);
        }

        let scalar = |item| if let Value::Scalar(scalar) = item { Ok(scalar) } else { Err(unlike(&item)) };
        let scalars = items.into_iter().map(scalar).collect::<Result<Vec<_>, _>>()?;
        // An integer that no other integer's type holds may yet fit a float's, so the highest kind goes first.
        let mut by_kind: Vec<_> = scalars.iter().map(|item| &item.ty).collect();
        by_kind.sort_by_key(|ty| Reverse(ty.class.kind()));
        let class = self.joined_class(&by_kind, span)?;
        let mut values =
            scalars.into_iter().map(|item| self.convert(item, class.dtype, span)).collect::<Res<Vec<_>>>()?;
        let last = values.pop().expect("there is an item");
        let picked = values.into_iter().enumerate().rev().fold(last, |later, (at, value)| {
            Expr::select(Expr::compare(Comparison::Equal, position.clone(), number(at)), value, later)
        });
        Ok(Scalar::new(picked, class).into())
    }
}
