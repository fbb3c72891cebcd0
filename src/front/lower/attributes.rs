//! Attributes of numbers, arrays, records and modules.

use super::lowerer::{Lowerer, Res};
use super::objects::records::bound;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType;
use crate::front::library::advice;
use crate::front::library::array_words::method;
use crate::front::types::compound::Type;
use crate::front::types::constant::Const;
use crate::front::types::geometry::numbers;
use crate::front::types::object::{Elementwise, Form, Object};
use crate::front::types::ty::{Class, Lineage};
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;
use crate::signature::ParamType;

const COMPONENTS: [&str; 4] = ["x", "y", "z", "w"];

fn shape_value(lengths: Vec<Expr>) -> Value {
    Value::Tuple(lengths.into_iter().map(|length| Scalar::count(length).into()).collect())
}

impl Lowerer<'_, '_> {
    /// The owner may be an element that has not been read, and so may the result.
    pub fn attribute(&mut self, owner: Value, name: &str, span: Span) -> Res<Value> {
        let is_field =
            matches!(owner.form(), Some(Form::Records(class)) if class.fields.iter().any(|field| **field == *name));
        match owner {
            Value::Object(records) if is_field => return self.field_of_records(records, name, span),
            Value::Part(..) if name == "fill" => {
                return Ok(bound(Value::Builtin(method(&owner, name).expect("it is an array")), owner));
            }
            // It stays an element that has not been read, so that a store to a part of it reaches the array.
            Value::Array(mut view) if name == "T" && view.rank() == 0 && view.element_rank > 0 => {
                view.geometry.permute(&Vec::from_iter((0..view.element_rank).rev()));
                return Ok(Value::Array(view));
            }
            _ if owner.is_numeric_array() && COMPONENTS.contains(&name) => return self.component(owner, name, span),
            _ => {}
        }
        match (self.load(owner, span)?, name) {
            (array, _) if array.is_array() => self.array_attribute(array, name, span),
            (Value::Object(record @ Object { form: Form::Record(_) | Form::Member(_), .. }), _) => {
                self.record_attribute(record, name, span)
            }
            (Value::Class(class), _) => self.class_attribute(&class, name, span),
            (Value::Type(ty), "type") => Ok(Value::Type(ty)),
            (Value::Type(ty), "itemsize") => Ok(Scalar::count(number(ty.dtype().size())).into()),
            (Value::Compound(ty), "dtype") if let Type::Tensor(dtype, _) = *ty => {
                Ok(Value::Type(ParamType::Sized(dtype)))
            }
            (Value::Compound(ref ty), "shape") if let Type::Tensor(_, shape) = &**ty => Ok(shape_value(numbers(shape))),
            (Value::Scalar(scalar), "dtype") => Ok(Value::Type(ParamType::Sized(scalar.class().computed().dtype))),
            (Value::Scalar(scalar), "real" | "imag") => Ok(self.part(scalar, name == "imag").into()),
            (Value::Scalar(member), "value") if member.class().lineage != Lineage::Plain => {
                Ok(member.of_lineage(Lineage::Plain).into())
            }
            (owner, _) if let Some(method) = method(&owner, name) => Ok(bound(Value::Builtin(method), owner)),
            (owner @ (Value::Module(_) | Value::Namespace(_)), _) => {
                let mut member = self.session.member(&owner, name, span)?;
                self.resolve_captured(&mut member, span)?;
                Ok(member)
            }
            (owner @ Value::Scalar(_), _) => Err(no_attribute(
                &owner,
                name,
                &["real", "imag", "conjugate", "astype", "view", "bit_count", "bit_length"],
                span,
            )
            .into()),
            (Value::Object(Object { form: Form::List, .. }), "insert" | "pop" | "remove" | "clear") => {
                let error = Diagnostic::new(span, "a list can only grow at its end in a kernel");
                Err(error.help("use `private_array(n, f32)`, and keep a count").into())
            }
            (owner, _) => Ok(self.session.member(&owner, name, span)?),
        }
    }

    fn field_of_records(&mut self, records: Object, name: &str, span: Span) -> Res<Value> {
        let (Form::Records(class), is_element) = (records.form.clone(), Self::rank_of(&records.clone().into()) == 0)
        else {
            unreachable!("it holds records")
        };
        let at = Self::field_named(&class, name, span)?;
        let (field, definition) = (records.items[at].clone(), self.session.class(&class));
        match &definition.fields[at].ty {
            // These are not what their arrays hold.
            Some(ty @ (Type::Tuple(_) | Type::Plain(_) | Type::Class(_)))
                if is_element && !matches!(field.form(), Some(Form::Records(_))) =>
            {
                self.load_fields(field, Some(ty), span)
            }
            _ => Ok(field),
        }
    }

    /// `.x` and its kin.
    fn component(&mut self, vector: Value, name: &str, span: Span) -> Res<Value> {
        let (at, shape) = (COMPONENTS.iter().position(|known| *known == name).unwrap_or(0), self.shape_of(&vector));
        let index = Value::from(Scalar::count(number(at)));
        match &shape[..] {
            [length] if length.as_int().is_none_or(|length| length > at as i128) => {
                self.index(vector, index, None, span)
            }
            [_, .., last]
                if vector.is_stored()
                    && Self::rank_of(&vector) + 1 == shape.len()
                    && last.as_int() > Some(at as i128) =>
            {
                self.index(vector, Value::Tuple(vec![Value::Ellipsis, index]), None, span)
            }
            _ => {
                let vector = self.load(vector, span)?;
                Err(Diagnostic::new(span, format!("{} has no `{name}`", vector.describe())).into())
            }
        }
    }

    fn array_attribute(&mut self, mut array: Value, name: &str, span: Span) -> Res<Value> {
        let (mut shape, is_numeric) = (self.shape_of(&array), array.is_numeric_array());
        let axes = shape.len();
        shape.truncate(Self::rank_of(&array));
        let value = match name {
            "shape" => shape_value(shape),
            "size" => Scalar::count(shape.into_iter().fold(Expr::int(1, DType::I64), Expr::times)).into(),
            "ndim" => Scalar::literal(Const::int(shape.len())).into(),
            "itemsize" if is_numeric => Scalar::count(number(Self::dtype_of(&array).size())).into(),
            "dtype" if is_numeric => Value::Type(ParamType::Sized(Self::dtype_of(&array))),
            "dtype" if let Some(Form::Records(class)) = array.form() => Value::Class(class.clone()),
            "T" => {
                self.permute(&mut array, &Vec::from_iter((0..axes).rev()));
                return Ok(array);
            }
            "real" if is_numeric && !Self::dtype_of(&array).is_complex() => return Ok(array),
            "real" | "imag"
                if let Value::Array(view) = &array
                    && view.array.is_heap
                    && view.array.dtype.is_complex() =>
            {
                return Ok(Value::Array(view.as_type(view.array.dtype.part(), 2, usize::from(name == "imag"))));
            }
            "real" | "imag" if is_numeric => {
                let part = Elementwise::Part { imaginary: name == "imag" };
                return self.map(part, vec![(array.clone(), span)], span).map(|part| part.viewing(&array));
            }
            _ if let Some(method) = method(&array, name) => return Ok(bound(Value::Builtin(method), array)),
            _ if let Some(Form::Records(class)) = array.form() => {
                return Self::field_named(class, name, span).map(|_| Value::None);
            }
            _ if let Some(help) = advice::for_method(name) => {
                return Err(Diagnostic::new(span, format!("{} has no attribute `{name}`", array.describe()))
                    .help(help)
                    .into());
            }
            _ => {
                return Err(no_attribute(
                    &array,
                    name,
                    &["shape", "size", "ndim", "dtype", "T", "sum", "astype", "copy"],
                    span,
                )
                .into());
            }
        };
        self.discard(array);
        Ok(value)
    }

    pub fn part(&mut self, number: Scalar, imaginary: bool) -> Scalar {
        let (dtype, python) = (number.dtype().part(), number.class().python);
        match &number.ty.known {
            _ if !number.dtype().is_complex() && !imaginary => number.of_lineage(Lineage::Plain),
            _ if !number.dtype().is_complex() => {
                self.discard(number.into());
                Scalar::constant(Const::int(0).to(dtype), dtype, python)
            }
            Some(known) => Scalar::constant(Const::Float(known.parts()[usize::from(imaginary)]), dtype, python),
            None => {
                let part = if imaginary { UnaryOp::Imaginary } else { UnaryOp::Real };
                Scalar::new(Expr::unary(part, number.expr), Class::new(dtype, python))
            }
        }
    }

    /// `.conjugate()` of a number.
    pub fn conjugate(&mut self, number: Scalar, span: Span) -> Res<Value> {
        let number = number.of_lineage(Lineage::Plain);
        match number.dtype().is_complex() {
            true => self.call_support("conjugate", super::call::Arguments::of("conjugate", [number.into()], span)),
            false => Ok(number.into()),
        }
    }

    /// The values that a launch passes for what a live function has captured, each with the name of its slot.
    pub fn captured(&mut self, span: Span) -> Res<Vec<(Name, Value)>> {
        let names = self.session.captured.clone();
        names.into_iter().map(|name| Ok((name.clone(), self.local(self.slot(&name), span)?))).collect()
    }

    /// Puts those values in the places that a constant has for them.
    pub fn resolve_captured(&mut self, value: &mut Value, span: Span) -> Res<()> {
        match value {
            Value::Captured(number) if self.scope.in_function => {
                let error =
                    || Diagnostic::new(span, "a captured array cannot be used here").help("pass it as an argument");
                let name = self.session.captured.get(*number).cloned().ok_or_else(error)?;
                *value = self.local(self.slot(&name), span)?;
                Ok(())
            }
            _ => value.parts_mut().iter_mut().try_for_each(|part| self.resolve_captured(part, span)),
        }
    }
}

fn no_attribute(owner: &Value, name: &str, known: &[&str], span: Span) -> Diagnostic {
    let error = Diagnostic::new(span, format!("in a kernel, {} has no attribute `{name}`", owner.describe()));
    error.help(format!("it has `{}`", known.join("`, `"))).suggest(name, known.iter().copied())
}
