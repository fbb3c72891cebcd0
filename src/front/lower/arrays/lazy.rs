//! Arithmetic on arrays, by element and with broadcasting. A short result is a tensor, and any other is lazy.

use rustpython_parser::ast;

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{Bool, I64};
use crate::front::library::reductions::PAIRWISE_LANES;
use crate::front::library::vocabulary::Builtin;
use crate::front::library::whole::holds_an_array;
use crate::front::lower::call::{Argument, Arguments};
use crate::front::lower::heap::Level;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::lower::objects::tensors::{check_tensor_shape, shape_of_tensor};
use crate::front::types::geometry::{Pick, chosen, compared, constant_shape, numbers, positions};
use crate::front::types::object::{Elementwise, Form, Lazy, Object, Recipe};
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::front::types::view::View;
use crate::ir::*;
use crate::limits;

fn shape_text(shape: &[Expr]) -> String {
    let lengths = shape.iter().map(|length| length.as_int().map_or("n".into(), |length| length.to_string()));
    format!("({}{})", Vec::from_iter(lengths).join(", "), if shape.len() == 1 { "," } else { "" })
}

impl Lowerer<'_, '_> {
    /// A number or an array of numbers, as NumPy would make of `value`.
    pub fn as_numeric(&mut self, value: Value, span: Span) -> Res<Value> {
        match value {
            _ if value.is_numeric_array() => self.load(value, span),
            _ if Self::is_sequence(&value) && self.is_host() && holds_an_array(&value) => {
                self.call_whole("array", vec![value], span)
            }
            _ if Self::is_sequence(&value) => self.tensor_from(value, None, span),
            _ => self.expect_scalar(value, span).map(Value::Scalar),
        }
    }

    /// `op` on each element of the operands.
    pub fn map(&mut self, op: Elementwise, operands: Vec<Argument>, span: Span) -> Res<Value> {
        let is_applied = |value: &Value| op == Elementwise::Apply && value.is_function();
        let operands = operands
            .into_iter()
            .map(|(value, span)| if is_applied(&value) { Ok(value) } else { self.as_numeric(value, span) });
        let mut operands = operands.collect::<Res<Vec<_>>>()?;
        if operands.iter().all(|operand| !operand.is_array()) {
            return self.element_of_map(&op, &operands, &[], span).map(Value::Scalar);
        }
        operands.iter_mut().filter(|operand| !operand.is_tensor()).for_each(|operand| self.pin("operand", operand));
        let shape = self.broadcast_shape(&operands, span)?;
        let has_tensor = operands.iter().any(Value::is_tensor);
        let is_written_out = |shape: &Vec<usize>| {
            !shape.contains(&0) && (Self::is_short(shape) || has_tensor && check_tensor_shape(shape, span).is_ok())
        };
        let is_whole = self.is_host() && operands.iter().any(|operand| operand.is_array() && !operand.is_tensor());
        let constant = constant_shape(&shape).filter(|shape| !is_whole && is_written_out(shape));
        if is_whole {
            self.promote_as_arrays(&op, &mut operands, span)?;
            self.store_costly_operands(&mut operands, &shape, span)?;
        }
        for operand in operands.iter_mut().filter(|operand| operand.is_array()) {
            let own = std::mem::replace(operand, Value::None);
            let own = if constant.is_none() { self.in_memory(own, span)? } else { own };
            *operand = self.stretched(own, &shape);
        }
        let Some(shape) = constant else {
            let zeros = vec![number(0); shape.len()];
            let dtype = self.capture(|lowerer| lowerer.element_of_map(&op, &operands, &zeros, span))?.1.dtype();
            let lazy = Lazy { recipe: Recipe::Map(op), dtype, span: self.blamed(span) };
            let lazy = Object::new(Form::Lazy(lazy), operands).into();
            return if is_whole { Ok(lazy) } else { self.within_limit(lazy, span) };
        };
        let elements = positions(&shape).map(|position| self.element_of_map(&op, &operands, &numbers(&position), span));
        Ok(Object::tensor(&shape, elements.collect::<Res<_>>()?).into())
    }

    /// A lazy array repeats the work of those that it is made from.
    pub fn within_limit(&self, lazy: Value, span: Span) -> Res<Value> {
        let limit = match lazy.size() {
            ..=limits::LAZY if self.work_of(&lazy) <= limits::LAZY_WORK => return Ok(lazy),
            ..=limits::LAZY => limits::LAZY_WORK,
            _ => limits::LAZY,
        };
        let message = format!("this arithmetic on slices has more operations than the limit of {limit}");
        Err(Diagnostic::new(span, message).help("store a part of it in an array").into())
    }

    /// The operations that are written for one element.
    pub fn work_of(&self, value: &Value) -> usize {
        let inner: usize = value
            .parts()
            .iter()
            .filter(|_| matches!(value.form(), Some(Form::Lazy(_))))
            .map(|item| self.work_of(item))
            .sum();
        match value.form() {
            Some(Form::Lazy(Lazy { recipe: Recipe::Reduce(_), .. })) => {
                let length = self.shape_of(&value.parts()[0]).pop().and_then(|length| constant_shape(&[length]));
                inner * length.filter(|length| Self::is_short(length)).map_or(PAIRWISE_LANES, |length| length[0])
            }
            _ => inner + 1,
        }
    }

    pub fn lazy_element(&mut self, lazy: &Lazy, items: &[Value], position: &[Expr]) -> Res<Scalar> {
        match lazy.recipe {
            Recipe::Map(ref op) => self.element_of_map(op, items, position, lazy.span),
            Recipe::Ramp => {
                Ok(Scalar::new(Object::ramp_geometry(items).indices(position).remove(0), Class::sized(I64)))
            }
            Recipe::Reduce(reduction) => {
                let mut line = items[0].clone();
                self.take(&mut line, &Vec::from_iter(position.iter().cloned().map(Pick::At)));
                self.reduce_line(reduction, line, lazy.span)
            }
        }
    }

    fn element_of_map(&mut self, op: &Elementwise, operands: &[Value], position: &[Expr], span: Span) -> Res<Scalar> {
        self.at_most(Level::Turn, |lowerer| {
            let (operands, function) = operands.split_at(operands.len() - usize::from(*op == Elementwise::Apply));
            let mut elements =
                operands.iter().map(|operand| lowerer.element_of(operand, position)).collect::<Res<Vec<_>>>()?;
            if let [function] = function {
                let result = lowerer
                    .invoke(function.clone(), Arguments::of("map", elements.drain(..).map(Value::Scalar), span))?;
                elements.push(lowerer.expect_scalar(result, span)?);
            }
            lowerer.apply_by_element(op, elements, span)
        })
    }

    /// As NumPy's functions do, it gives a sized result.
    pub fn apply_by_element(&mut self, op: &Elementwise, mut operands: Vec<Scalar>, span: Span) -> Res<Scalar> {
        if matches!(op, Elementwise::Binary(_) | Elementwise::Builtin(Builtin::Ufunc(_) | Builtin::Math(..), _)) {
            self.mix_as_numba_does(&mut operands, span)?;
        }
        let mut next = || (operands.remove(0), span);
        let result = match *op {
            Elementwise::Binary(op) => self.operator(op, next(), next(), span, false)?,
            Elementwise::Unary(ast::UnaryOp::Not) => Scalar::condition(next().0.expr.truth().negated()),
            Elementwise::Unary(op) => self.unary(op, next().0, span)?,
            Elementwise::Compare(op) => {
                Scalar::condition(self.comparison(op, (next().0.into(), span), (next().0.into(), span), span)?)
            }
            Elementwise::Cast(dtype) => self.written_cast(next().0, Class::sized(dtype), span)?,
            Elementwise::Part { imaginary } => self.part(next().0, imaginary),
            Elementwise::Bits(dtype) => self.bit_cast(next().0, dtype, span)?,
            Elementwise::Copy | Elementwise::Apply => next().0,
            Elementwise::Where => {
                let (condition, then, otherwise) = (next().0, next().0, next().0);
                let (condition, dtype) =
                    (self.convert(condition, Bool, span)?, self.promoted(&then, &otherwise, span)?.dtype);
                let (then, otherwise) = (self.convert(then, dtype, span)?, self.convert(otherwise, dtype, span)?);
                Scalar::new(chosen(condition, then, otherwise), Class::sized(dtype))
            }
            Elementwise::Builtin(builtin, ref name) => {
                match self.builtin_on(builtin, Arguments::of(name, operands.into_iter().map(Value::Scalar), span))? {
                    Value::Scalar(result) => result,
                    _ => return Err(Diagnostic::new(span, format!("`{name}` cannot take an array in a kernel")).into()),
                }
            }
        };
        let class = Class::sized(result.class().computed().at_run_time().dtype);
        let mut result = if result.class().python { self.assigned_as(result, class, span)? } else { result };
        result.expr = self.shallow(result.expr.take());
        Ok(result)
    }

    /// The shape that the operands broadcast to, or a fault.
    fn broadcast_shape(&mut self, operands: &[Value], span: Span) -> Res<Vec<Expr>> {
        let mut shape: Vec<Expr> = Vec::new();
        for operand in operands.iter().filter(|operand| operand.is_array()) {
            let (own, earlier) = (self.shape_of(operand), shape.clone());
            shape.splice(0..0, std::iter::repeat_n(number(1), own.len().saturating_sub(shape.len())));
            for (length, own_length) in shape.iter_mut().rev().zip(own.iter().rev()) {
                *length = match (length.as_int(), own_length.as_int()) {
                    (Some(1), _) => own_length.clone(),
                    (_, Some(1)) => continue,
                    _ if self.are_same(length, own_length) => continue,
                    (Some(_), Some(_)) => {
                        let message =
                            format!("the shapes {} and {} do not broadcast", shape_text(&earlier), shape_text(&own));
                        return Err(Diagnostic::new(span, message).into());
                    }
                    (Some(_), None) => self.require_broadcast(own_length, length, span),
                    (None, Some(_)) => self.require_broadcast(length, own_length, span),
                    (None, None) => {
                        let is_one = compared(length, Comparison::Equal, &number(1));
                        let longer = self.save("length", chosen(is_one, own_length.clone(), length.clone()));
                        self.require_broadcast(own_length, &longer, span)
                    }
                };
            }
        }
        Ok(shape)
    }

    /// Gives `wanted`, after a fault unless `length` is that or one.
    fn require_broadcast(&mut self, length: &Expr, wanted: &Expr, span: Span) -> Expr {
        let differs = |other: &Expr| compared(length, Comparison::NotEqual, other);
        self.fault_if(
            differs(wanted).and(differs(&number(1))),
            SiteKind::Lengths,
            vec![length.clone(), wanted.clone()],
            span,
        );
        wanted.clone()
    }

    /// `value` in this shape, or a fault. A number is only evaluated.
    pub fn broadcast_to(&mut self, mut value: Value, shape: &[Expr], span: Span) -> Res<Value> {
        if !value.is_tensor()
            && (value.is_array() || constant_shape(shape).is_none_or(|shape| shape.iter().any(|&length| length != 1)))
        {
            self.pin("value", &mut value);
        }
        if !value.is_array() {
            return Ok(value);
        }
        let own = self.shape_of(&value);
        let extra = own.len().saturating_sub(shape.len());
        let padded =
            std::iter::repeat_n(number(1), extra).chain(shape[shape.len() + extra - own.len()..].iter().cloned());
        for (length, wanted) in own.iter().zip(padded) {
            match (length.as_int(), wanted.as_int()) {
                (Some(1), _) => {}
                _ if self.are_same(length, &wanted) => {}
                (Some(_), Some(_)) => {
                    let message = format!("the shape {} does not broadcast to {}", shape_text(&own), shape_text(shape));
                    return Err(Diagnostic::new(span, message).into());
                }
                _ => _ = self.require_broadcast(length, &wanted, span),
            }
        }
        if extra > 0 {
            self.take(&mut value, &vec![Pick::At(number(0)); extra]);
        }
        Ok(self.stretched(value, shape))
    }

    /// An array in a shape that it is known to broadcast to.
    fn stretched(&mut self, mut array: Value, shape: &[Expr]) -> Value {
        if self.is_host() && !array.is_tensor() {
            self.stretch_last_axes(&mut array, shape);
        }
        let own = self.shape_of(&array);
        let (added, shared) = shape.split_at(shape.len() - own.len());
        let mut picks = Vec::from_iter(added.iter().cloned().map(Pick::Repeat));
        for (length, wanted) in own.iter().zip(shared) {
            picks.push(match self.are_same(length, wanted) {
                true => Pick::All,
                false => {
                    let step = chosen(compared(length, Comparison::Equal, &number(1)), number(0), number(1));
                    Pick::Range { start: number(0), step, length: wanted.clone() }
                }
            });
        }
        Self::set_element_rank(&mut array, 0);
        if picks.iter().any(|pick| !matches!(pick, Pick::All)) {
            self.pin("element", &mut array);
            self.take(&mut array, &picks);
        }
        array
    }

    /// A tensor as a private array, which a loop can index. Any other array stays as it is.
    pub fn in_memory(&mut self, array: Value, span: Span) -> Res<Value> {
        match &array {
            _ if array.is_tensor() && self.is_host() => self.on_heap(array, span).map(Value::Array),
            Value::Object(tensor) if array.is_tensor() => self.tensor_in_memory(tensor, span).map(Value::Array),
            _ => Ok(array),
        }
    }

    pub fn tensor_in_memory(&mut self, tensor: &Object, span: Span) -> Res<View> {
        let view = self.scratch_array("vector", tensor.dtype(), shape_of_tensor(tensor), span)?;
        for (at, position) in positions(shape_of_tensor(tensor)).enumerate() {
            self.emit(StmtKind::Store(view.place(&numbers(&position)), tensor.element(at).expr.clone()));
        }
        Ok(view)
    }

    /// A lazy array whose shape is constant, worked out now.
    pub fn kept(&mut self, lazy: &Value, span: Span) -> Res<Option<Value>> {
        let Some(shape) = constant_shape(&self.shape_of(lazy)).filter(|shape| !shape.contains(&0)) else {
            return Ok(None);
        };
        let count = shape.iter().fold(1_usize, |count, &length| count.saturating_mul(length));
        let mut kept = match count {
            ..=limits::FILLED_TENSOR => self.all_elements(lazy.clone(), &shape)?,
            _ => {
                let array = Value::Array(self.scratch_array("", Self::dtype_of(lazy), &shape, span)?);
                self.fill(array.clone(), None, lazy.clone(), span)?;
                array
            }
        };
        self.identify(&mut kept, span);
        Ok(Some(kept))
    }
}
