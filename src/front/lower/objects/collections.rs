//! Lists and dicts, whose lengths and keys are constants, and whatever else has a constant length.

use rustpython_parser::ast;

use crate::diagnostic::{Diagnostic, Span};
use crate::front::lower::call::Argument;
use crate::front::lower::lowerer::{Fail, Lowerer, Res};
use crate::front::types::constant::Const;
use crate::front::types::geometry::Pick;
use crate::front::types::object::{Form, Object};
use crate::front::types::value::{ClassKind, Scalar, Value};
use crate::ir::*;
use crate::limits;

pub fn too_many(span: Span) -> Fail {
    Diagnostic::new(span, format!("this holds more than the limit of {} values", limits::TUPLE)).into()
}

pub fn too_deep(span: Span) -> Fail {
    Diagnostic::new(span, format!("the values in this nest deeper than the limit of {}", limits::NESTING)).into()
}

/// The same constant with no trace of where it came from, so that equal keys compare equal.
fn as_key(value: &Value) -> Option<Value> {
    Some(match value {
        Value::Scalar(scalar) => {
            let known = scalar.ty.known.as_ref()?;
            let whole = known.truncated().filter(|whole| whole.compare(known).is_some_and(|order| order.is_eq()));
            Scalar::literal(whole.unwrap_or_else(|| known.clone())).into()
        }
        Value::Tuple(items) => Value::Tuple(items.iter().map(as_key).collect::<Option<_>>()?),
        Value::Object(Object { form: form @ Form::Member(_), items, .. }) => {
            Object::new(form.clone(), vec![as_key(&items[0])?]).into()
        }
        Value::Text(_) | Value::None | Value::Type(_) => value.clone(),
        _ => return None,
    })
}

impl Lowerer<'_, '_> {
    /// Whether it is a tuple or a list.
    pub fn is_sequence(value: &Value) -> bool {
        matches!(value, Value::Tuple(_))
            || matches!(value.form(), Some(Form::List))
            || matches!(value.form(), Some(Form::Record(class)) if class.kind == ClassKind::NamedTuple)
    }

    /// What a loop over `value` would give, if there is a constant number of them.
    pub fn items_of(&mut self, value: &Value, span: Span) -> Res<Option<Vec<Value>>> {
        Self::refuse_one_record(value, span)?;
        Ok(match value {
            _ if Self::is_sequence(value) => Some(value.parts().to_vec()),
            Value::Object(Object { form: Form::Dict(keys), .. }) => Some(keys.to_vec()),
            Value::Object(tensor @ Object { form: Form::Tensor(shape), .. }) if shape.len() == 1 => {
                Some(tensor.items.clone())
            }
            Value::Object(Object { form: Form::Range, .. }) => {
                let range = self.items_in(value.clone(), span)?;
                let positions = range.known_length().filter(|&length| length <= limits::TUPLE).map(|length| 0..length);
                positions.map(|all| all.map(|at| self.nth(&range, &number(at), span)).collect()).transpose()?
            }
            Value::Class(class) if matches!(class.kind, ClassKind::Enum | ClassKind::IntEnum { .. }) => {
                Some(self.listed_members(class)?)
            }
            _ if value.is_array() => {
                match self.length_of(value).as_int().filter(|&length| length <= limits::TENSOR as i128) {
                    Some(length) => Some(self.first_items(value.clone(), length as usize, span)?),
                    None => None,
                }
            }
            _ => None,
        })
    }

    pub fn expect_items(&mut self, value: &Value, span: Span) -> Res<Vec<Value>> {
        let error =
            || Diagnostic::new(span, format!("expected something of a constant length, found {}", value.describe()));
        self.items_of(value, span)?
            .ok_or_else(|| error().help("for a row, say how long it is, as in `vec3(x[i])`").into())
    }

    /// The first items of an array that has at least so many.
    pub fn first_items(&mut self, mut array: Value, count: usize, span: Span) -> Res<Vec<Value>> {
        self.pin("element", &mut array);
        (0..count).map(|at| self.item_at(array.clone(), number(at), span)).collect()
    }

    /// `array[position]`, for a position that is in range. If both have been pinned, it emits nothing.
    pub fn item_at(&mut self, mut array: Value, position: Expr, span: Span) -> Res<Value> {
        self.take(&mut array, &[Pick::At(position)]);
        self.load(array, span)
    }

    /// A tuple or a list, as it is written.
    pub fn display(&mut self, items: &[ast::Expr], is_list: bool, span: Span) -> Res<Value> {
        let items = self.sequence(items)?;
        Self::collection(items, is_list, span)
    }

    pub fn collection(items: Vec<Value>, is_list: bool, span: Span) -> Res<Value> {
        let value = if is_list { Object::new(Form::List, items).into() } else { Value::Tuple(items) };
        match value {
            Value::Tuple(_) if value.size() > limits::TUPLE => {
                Err(Diagnostic::new(span, format!("this tuple holds more than the limit of {} values", limits::TUPLE))
                    .into())
            }
            _ if value.size() > limits::TUPLE => Err(too_many(span)),
            _ => Ok(value),
        }
    }

    pub fn dict(&mut self, dict: &ast::ExprDict, span: Span) -> Res<Value> {
        let mut written = Vec::new();
        for (key, value) in dict.keys.iter().zip(&dict.values) {
            let error = || Diagnostic::new(self.span_of(value), "unpacking with `**` is not supported in a dict");
            written.extend([key.as_ref().ok_or_else(error)?, value]);
        }
        let values = self.sequence(written.iter().copied())?;
        let entry =
            |(pair, written): (&[Value], &[&ast::Expr])| ((pair[0].clone(), self.span_of(written[0])), pair[1].clone());
        Self::dict_of(values.chunks(2).zip(written.chunks(2)).map(entry), span)
    }

    /// A dict of these keys and values.
    pub fn dict_of(entries: impl IntoIterator<Item = (Argument, Value)>, span: Span) -> Res<Value> {
        let (mut keys, mut items) = (Vec::new(), Vec::new());
        for ((key, key_span), value) in entries {
            let error = || Diagnostic::new(key_span, "the keys of a dict must be constants in a kernel");
            let plain = as_key(&key).ok_or_else(error)?;
            if let Some(Some(at)) = Self::position_of_key(&keys, &key) {
                items[at] = value;
                continue;
            }
            keys.push(match key {
                Value::Scalar(Scalar { ty, .. }) if let Some(known) = ty.known.clone() => {
                    Scalar { expr: known.to_expr(ty.class.dtype, None), ty }.into()
                }
                _ => plain,
            });
            items.push(value);
        }
        Some(Value::from(Object::new(Form::Dict(keys.into()), items)))
            .filter(|dict| dict.size() <= limits::TUPLE)
            .ok_or_else(|| too_many(span))
    }

    /// The position of a key that is a constant, if the dict has it.
    pub fn position_of_key(keys: &[Value], key: &Value) -> Option<Option<usize>> {
        let key = as_key(key)?;
        Some(keys.iter().position(|known| as_key(known).as_ref() == Some(&key)))
    }

    /// `dict[key]`, or with a default `dict.get(key, default)`.
    pub fn look_up(&mut self, dict: Object, mut key: Value, default: Option<Value>, span: Span) -> Res<Value> {
        let Object { form: Form::Dict(keys), mut items, .. } = dict else { unreachable!("it is a dict") };
        items.extend(default);
        items.iter_mut().for_each(|item| self.settle(item));
        match Self::position_of_key(&keys, &key) {
            Some(Some(at)) => return Ok(items.swap_remove(at)),
            Some(None) if items.len() > keys.len() => return Ok(items.swap_remove(keys.len())),
            Some(None) => {
                let key = if let Value::Text(text) = &key { format!("the key {text:?}") } else { "this key".into() };
                return Err(Diagnostic::new(span, format!("the dict does not have {key}")).into());
            }
            None => self.pin("key", &mut key),
        }
        let mut position = number(keys.len());
        for (at, known) in keys.iter().enumerate().rev() {
            let is_equal = self.comparison(ast::CmpOp::Eq, (key.clone(), span), (known.clone(), span), span)?;
            position = Expr::select(is_equal, number(at), position);
        }
        let position = self.save("at", position);
        let is_missing = Expr::compare(Comparison::Equal, position.clone(), number(keys.len()));
        if items.len() == keys.len() {
            self.fault_if(is_missing, SiteKind::Invalid("the dict does not have this key".into()), Vec::new(), span);
        }
        self.pick(items, &position, span)
    }

    /// `collection[index] = value`
    pub fn store_item(&mut self, collection: &Object, index: Value, mut value: Value, span: Span) -> Res<()> {
        if let Form::Dict(keys) = &collection.form {
            let error = || Diagnostic::new(span, "only a constant key that a dict already has can be assigned");
            let position = Self::position_of_key(keys, &index).flatten().ok_or_else(error)?;
            return self.write_items(collection, vec![(position, value)], span);
        }
        if index.form() == Some(&Form::Slice) {
            return Err(Diagnostic::new(span, "a slice of a list cannot be assigned in a kernel")
                .help("assign each item")
                .into());
        }
        let position = self.position_in(collection.items.len(), index, "list", span)?;
        if let Some(at) = position.as_int() {
            return self.write_items(collection, vec![(at as usize, value)], span);
        }
        self.pin("value", &mut value);
        let mut changes = Vec::new();
        for (at, old) in collection.items.iter().enumerate() {
            let is_hit = Expr::compare(Comparison::Equal, position.clone(), number(at));
            changes.push((at, self.pick(vec![old.clone(), value.clone()], &is_hit.to(position.ty), span)?));
        }
        self.write_items(collection, changes, span)
    }

    /// `a + b` and `a * 3` of tuples or lists.
    pub fn combine_sequences(
        &mut self,
        op: ast::Operator,
        left: &Value,
        right: &Value,
        span: Span,
    ) -> Res<Option<Value>> {
        let is_list = |value: &Value| value.form() == Some(&Form::List);
        let (mut sequence, other) = if Self::is_sequence(left) { (left.clone(), right) } else { (right.clone(), left) };
        let items = match (op, other) {
            _ if !Self::is_sequence(&sequence) => return Ok(None),
            (ast::Operator::Add, _) if Self::is_sequence(other) && is_list(left) == is_list(right) => {
                [left.parts(), right.parts()].concat()
            }
            (ast::Operator::Mult, Value::Scalar(count)) if let Some(Const::Int(_)) = count.ty.known => {
                let count = count.known_int().unwrap_or(i128::MAX).max(0);
                if count.saturating_mul(sequence.size() as i128 - 1) > limits::TUPLE as i128 {
                    return Err(too_many(span));
                }
                self.pin("item", &mut sequence);
                sequence.parts().iter().cycle().take(count as usize * sequence.parts().len()).cloned().collect()
            }
            _ => return Ok(None),
        };
        Self::collection(items, is_list(&sequence), span).map(Some)
    }
}
