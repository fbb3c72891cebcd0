//! Vectors and matrices: making them, and reading and writing their parts.

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, F64};
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::constant::Const;
use crate::front::types::geometry::{Geometry, chosen, compared, constant_shape, numbers, positions};
use crate::front::types::object::{Elementwise, Form, Lazy, Object, Recipe, shape_text};
use crate::front::types::ty::{Class, promote_sized};
use crate::front::types::value::{Scalar, Value};
use crate::front::types::view::View;
use crate::ir::*;
use crate::structure::tensor_name;
use crate::{limits, tuning};

/// The value at a `position` that is in range.
pub fn among(mut values: Vec<Expr>, position: &Expr, first: usize) -> Expr {
    if let Some(at) = position.as_int() {
        return values.swap_remove(at as usize - first);
    }
    let length = first + values.len();
    let number = |at: usize| number(at).written_as(Formula::Position(length));
    if values.len() > tuning::MAX_CHAINED_CHOICES {
        let middle = first + values.len() / 2;
        let later = among(values.split_off(middle - first), position, middle);
        return chosen(compared(position, Comparison::Less, &number(middle)), among(values, position, first), later);
    }
    let last = values.pop().expect("there is a value");
    values.into_iter().enumerate().rev().fold(last, |later, (at, value)| {
        Expr::select(Expr::compare(Comparison::Equal, position.clone(), number(first + at)), value, later)
    })
}

fn element_at(elements: &[Value], shape: &[usize], indices: &[Expr]) -> Scalar {
    let (Some((index, inner)), Some((&length, shape))) = (indices.split_first(), shape.split_first()) else {
        let [Value::Scalar(element)] = elements else { unreachable!("a tensor holds numbers") };
        return element.clone();
    };
    let mut blocks = elements.chunks(elements.len() / length);
    if let Some(at) = index.as_int() {
        return element_at(blocks.nth(at as usize).expect("the index was checked"), shape, inner);
    }
    let options: Vec<_> = blocks.map(|block| element_at(block, shape, inner)).collect();
    let class = options[0].class();
    Scalar::new(among(options.into_iter().map(|option| option.expr).collect(), index, 0), class)
}

pub fn shape_of_tensor(tensor: &Object) -> &[usize] {
    let Form::Tensor(shape) = &tensor.form else { unreachable!("it is a tensor") };
    shape
}

fn shape_of_part(geometry: &Geometry) -> Vec<Expr> {
    geometry.axes.iter().map(|axis| axis.length.clone().expect("a tensor's lengths are known")).collect()
}

/// Refuses a shape that no tensor can have.
pub fn check_tensor_shape(shape: &[usize], span: Span) -> Res<()> {
    let count = shape.iter().fold(1_usize, |count, &length| count.saturating_mul(length));
    let message = match count {
        0 => "a vector or a matrix has at least one element".into(),
        _ if count > limits::TENSOR => format!("this has more elements than the limit of {}", limits::TENSOR),
        _ if shape.len() > limits::MAX_RANK => format!("this has more axes than the limit of {}", limits::MAX_RANK),
        _ => return Ok(()),
    };
    Err(Diagnostic::new(span, message).into())
}

impl Lowerer<'_, '_> {
    /// All of a tensor, ready to be indexed. Its elements are evaluated, though only some may be used.
    pub fn as_part(&mut self, tensor: Object) -> Value {
        let shape = shape_of_tensor(&tensor).to_vec();
        let mut part = Value::Part(tensor, Geometry::whole(shape.len()).ending_in(&shape));
        self.settle(&mut part);
        part
    }

    pub fn part_shape(geometry: &Geometry) -> Vec<Expr> {
        shape_of_part(geometry)
    }

    pub fn tensor_element(tensor: &Object, indices: &[Expr]) -> Scalar {
        element_at(&tensor.items, shape_of_tensor(tensor), indices)
    }

    pub fn load_part(&mut self, tensor: Object, mut geometry: Geometry, span: Span) -> Res<Value> {
        let Some(shape) = constant_shape(&shape_of_part(&geometry)).filter(|shape| !shape.contains(&0)) else {
            let (whole, dtype) = (Value::from(tensor.clone()), tensor.dtype());
            let part = Value::Array(View { geometry, ..self.tensor_in_memory(&tensor, span)? });
            let copy = Form::Lazy(Lazy { recipe: Recipe::Map(Elementwise::Copy), dtype, span });
            return Ok(Value::from(Object::new(copy, vec![part])).viewing(&whole));
        };
        check_tensor_shape(&shape, span)?;
        geometry.each_expr_mut(&mut |index| self.pin_expr("at", index));
        let element = |position: Vec<usize>| Self::tensor_element(&tensor, &geometry.indices(&numbers(&position)));
        let mut elements: Vec<_> = positions(&shape).map(element).collect();
        Ok(match shape[..] {
            [] => elements.remove(0).into(),
            _ => Object { identity: tensor.identity.viewed(), ..Object::tensor(&shape, elements) }.into(),
        })
    }

    pub fn store_part(&mut self, tensor: &Object, mut geometry: Geometry, value: Value, span: Span) -> Res<()> {
        let Some(shape) = constant_shape(&shape_of_part(&geometry)).filter(|shape| !shape.contains(&0)) else {
            let whole = self.tensor_in_memory(tensor, span)?;
            self.fill(Value::Array(View { geometry, ..whole.clone() }), None, value, span)?;
            let mut changed = self.all_elements(Value::Array(whole), shape_of_tensor(tensor))?;
            self.settle(&mut changed);
            return self.write_items(tensor, changed.parts().iter().cloned().enumerate().collect(), span);
        };
        let mut values = self.elements_as(value, tensor.dtype(), &shape, span)?;
        geometry.each_expr_mut(&mut |index| self.pin_expr("at", index));
        if geometry.origin.iter().any(|index| !index.is_literal()) {
            values.iter_mut().for_each(|value| self.pin_expr("value", &mut value.expr));
        }
        let (mut items, mut changed) = (tensor.items.clone(), Vec::new());
        for (position, value) in positions(&shape).zip(values) {
            let indices = geometry.indices(&numbers(&position));
            for (at, own) in positions(shape_of_tensor(tensor)).enumerate() {
                let tests =
                    indices.iter().zip(own).map(|(index, own)| compared(index, Comparison::Equal, &number(own)));
                let tests: Vec<_> = tests.collect();
                if tests.iter().any(|test| test.as_int() == Some(0)) {
                    continue;
                }
                items[at] = match (tests.into_iter().fold(Expr::bool(true), Expr::and), &items[at]) {
                    (is_hit, Value::Scalar(old)) if !is_hit.is_literal() => {
                        Scalar::new(Expr::select(is_hit, value.expr.clone(), old.expr.clone()), value.class()).into()
                    }
                    _ => value.clone().into(),
                };
                changed.extend((!changed.contains(&at)).then_some(at));
            }
        }
        self.write_items(tensor, changed.into_iter().map(|at| (at, items[at].clone())).collect(), span)
    }

    /// The elements of `value`, broadcast to `shape`, as elements of `dtype` would hold them.
    pub fn elements_as(&mut self, value: Value, dtype: DType, shape: &[usize], span: Span) -> Res<Vec<Scalar>> {
        let class = Class::sized(dtype);
        let value = match value {
            Value::Scalar(scalar) => self.assigned_as(scalar, class, span)?.into(),
            _ if value.is_numeric_array() => value,
            _ => self.tensor_from(value, Some(dtype), span)?,
        };
        let value = self.broadcast_to(value, &numbers(shape), span)?;
        let element = |position: Vec<usize>| {
            let element = self.element_of(&value, &numbers(&position))?;
            self.assigned_as(element, class, span)
        };
        positions(shape).map(element).collect()
    }

    /// `value` as a tensor of exactly this shape and type. An array whose shape is not constant is checked as it runs.
    pub fn fit_tensor(&mut self, value: Value, dtype: DType, shape: &[usize], span: Span) -> Res<Value> {
        if matches!(&value, Value::Object(own) if own.form == Form::Tensor(shape.into()) && own.dtype() == dtype) {
            return Ok(value);
        }
        let mut value = if value.is_numeric_array() { value } else { self.tensor_from(value, Some(dtype), span)? };
        self.pin("element", &mut value);
        let own = self.shape_of(&value);
        let is_wrong = |(own, &wanted): (&Expr, &usize)| own.as_int().is_some_and(|own| own != wanted as i128);
        if own.len() != shape.len() || own.iter().zip(shape).any(is_wrong) {
            let message = format!("expected a {}, found {}", tensor_name(dtype, shape), value.describe());
            return Err(Diagnostic::new(span, message).into());
        }
        own.into_iter().zip(shape).for_each(|(own, &wanted)| self.require_length(own, number(wanted), span));
        let element = |position: Vec<usize>| {
            let element = self.element_of(&value, &numbers(&position))?;
            self.assigned_as(element, Class::sized(dtype), span)
        };
        Ok(Object::tensor(shape, positions(shape).map(element).collect::<Res<_>>()?).into())
    }

    /// `np.array(value, dtype)`, for a number, or for nested sequences and arrays of constant shapes.
    pub fn tensor_from(&mut self, value: Value, dtype: Option<DType>, span: Span) -> Res<Value> {
        let (mut shape, mut elements) = (Vec::new(), Vec::new());
        self.gather(value, 0, &mut shape, &mut elements, span)?;
        check_tensor_shape(&shape, span)?;
        if elements.len() != shape.iter().product::<usize>() {
            return Err(Diagnostic::new(span, "the rows of an array must have one shape").into());
        }
        let own = elements.iter().map(|element| element.class().computed().at_run_time().dtype);
        let dtype = dtype.or(own.reduce(|a, b| promote_sized(a, b).unwrap_or(F64))).unwrap_or(F64);
        let converted = elements.into_iter().map(|element| self.assigned_as(element, Class::sized(dtype), span));
        let mut elements = converted.collect::<Res<Vec<_>>>()?;
        Ok(if shape.is_empty() { elements.remove(0).into() } else { Object::tensor(&shape, elements).into() })
    }

    fn gather(
        &mut self,
        value: Value,
        depth: usize,
        shape: &mut Vec<usize>,
        out: &mut Vec<Scalar>,
        span: Span,
    ) -> Res<()> {
        let ragged = || Diagnostic::new(span, "the rows of an array must have one shape").into();
        if let Value::Scalar(scalar) = value {
            out.push(scalar);
            return if depth == shape.len() { Ok(()) } else { Err(ragged()) };
        }
        let Some(items) = self.items_of(&value, span)? else {
            let error = Diagnostic::new(span, format!("expected numbers, found {}", value.describe()));
            let help = match self.is_host() {
                true => "this takes only a small array of a constant shape, such as `vec3(x[i])` or `mat3(a)`",
                false => "its length is not a constant: name the type, as in `vec3(x[i])`",
            };
            return Err(if value.is_numeric_array() { error.help(help) } else { error }.into());
        };
        if depth == shape.len() && out.is_empty() {
            shape.push(items.len());
            check_tensor_shape(shape, span)?;
        }
        if shape.get(depth) != Some(&items.len()) {
            return Err(ragged());
        }
        items.into_iter().try_for_each(|item| self.gather(item, depth + 1, shape, out, span))
    }

    /// `vec3(x, y, z)`, `mat2(row, row)`, `vec4(v, 1)`, `vec3(0)` and the like.
    pub fn construct_tensor(&mut self, dtype: DType, shape: &[usize], arguments: Arguments) -> Res<Value> {
        let (span, count) = (arguments.span, shape.iter().product::<usize>());
        let mut given = arguments.by_position()?;
        let elements = match &mut given[..] {
            [] => self.elements_as(Scalar::literal(Const::int(0)).into(), dtype, shape, span)?,
            [(value @ Value::Scalar(_), span)] => self.elements_as(value.clone(), dtype, shape, *span)?,
            [(value, span)] if value.is_numeric_array() && self.shape_of(value).len() == shape.len() => {
                let tensor = self.fit_tensor(value.clone(), dtype, shape, *span)?;
                return Ok(Object::new(Form::Tensor(shape.into()), tensor.parts().to_vec()).into());
            }
            several => {
                let (mut elements, is_by_rows) = (Vec::new(), shape.len() == 2 && several.len() == shape[0]);
                for (value, span) in several.iter() {
                    let part = match value {
                        Value::Scalar(_) => self.tensor_from(value.clone(), Some(dtype), *span)?,
                        _ if is_by_rows => self.fit_tensor(value.clone(), dtype, &shape[1..], *span)?,
                        _ => self.tensor_from(value.clone(), Some(dtype), *span)?,
                    };
                    if let Some(Form::Tensor(own)) = part.form().filter(|_| several.len() == 1)
                        && own.len() > 1
                        && **own != *shape
                    {
                        let (name, own) = (tensor_name(dtype, shape), shape_text(own));
                        return Err(
                            Diagnostic::new(*span, format!("a {name} cannot be made from the shape {own}")).into()
                        );
                    }
                    part.each(&mut |part| {
                        elements.extend(if let Value::Scalar(one) = part { Some(one.clone()) } else { None })
                    });
                }
                elements
            }
        };
        if elements.len() != count {
            let message =
                format!("a {} has {count} elements, and is given {}", tensor_name(dtype, shape), elements.len());
            return Err(Diagnostic::new(span, message).into());
        }
        Ok(Object::tensor(shape, elements).into())
    }
}
