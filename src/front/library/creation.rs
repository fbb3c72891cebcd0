//! The functions that make vectors, matrices and their types.

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::F64;
use crate::front::lower::call::{Argument, Arguments};
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::lower::objects::tensors::check_tensor_shape;
use crate::front::types::compound::Type;
use crate::front::types::constant::Const;
use crate::front::types::geometry::{numbers, positions};
use crate::front::types::object::{Elementwise, Form, Object};
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;
use crate::limits;
use crate::signature::ParamType;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Creation {
    /// `np.array`, or if it need not copy, `np.asarray`.
    Array {
        copies: bool,
    },
    /// `np.zeros` and its kin. With no value, that is an argument.
    Filled {
        name: &'static str,
        value: Option<u8>,
        is_like: bool,
    },
    Eye {
        name: &'static str,
    },
    Diagonal {
        name: &'static str,
    },
    Range,
    Reshape,
    /// `ravel`, or if it copies, `flatten`.
    Flatten {
        copies: bool,
    },
    Join(Joining),
    /// `pk.vector` or `pk.matrix`, by the number of axes.
    TensorType(usize),
    /// `np.dtype`
    DType,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Joining {
    Concatenate,
    Stack,
    Rows,
    Columns,
    Horizontal,
}

fn int(value: i128) -> Value {
    Scalar::literal(Const::int(value)).into()
}

impl Lowerer<'_, '_> {
    pub fn create(&mut self, creation: Creation, mut arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        match creation {
            Creation::Array { copies } => {
                let dtype = self.optional_dtype(arguments.optional(1, "dtype"))?;
                let [(value, at)] = arguments.named(["object"])?;
                match dtype.filter(|&dtype| !value.is_numeric_array() || Self::dtype_of(&value) != dtype) {
                    _ if !value.is_numeric_array() => self.tensor_from(value, dtype, at),
                    Some(dtype) => self.map(Elementwise::Cast(dtype), vec![(value, at)], span),
                    None if copies => self.map(Elementwise::Copy, vec![(value, at)], span),
                    None => Ok(value),
                }
            }
            Creation::Filled { value, is_like, .. } => self.filled(value, is_like, arguments),
            Creation::Eye { .. } => {
                let dtype = self.optional_dtype(arguments.keyword("dtype"))?.unwrap_or(F64);
                let (columns, [rows]) = (arguments.optional(1, "M"), arguments.named(["N"])?);
                let shape = self.constant_lengths(vec![rows.clone(), columns.unwrap_or(rows)])?;
                check_tensor_shape(&shape, span)?;
                let element = |at: Vec<usize>| Scalar::constant(Const::int(at[0] == at[1]).to(dtype), dtype, false);
                Ok(Object::tensor(&shape, positions(&shape).map(element).collect()).into())
            }
            Creation::Diagonal { name } => {
                let [(value, at)] = arguments.named(["v"])?;
                self.diagonal(name, value, at)
            }
            Creation::Range => {
                let dtype = self.optional_dtype(arguments.keyword("dtype"))?;
                let bounds = arguments
                    .by_position()?
                    .into_iter()
                    .map(|bound| self.constant_integer(bound, "a bound of `arange`"));
                let (start, stop, step) = match bounds.collect::<Res<Vec<_>>>()?[..] {
                    [stop] => (0, stop, 1),
                    [start, stop] => (start, stop, 1),
                    [start, stop, step] if step != 0 => (start, stop, step),
                    _ => {
                        return Err(Diagnostic::new(
                            span,
                            "`arange` takes one to three integers, and a step is not zero",
                        )
                        .into());
                    }
                };
                let values = std::iter::successors(Some(start), |value| value.checked_add(step));
                let values = values.take_while(|&value| if step > 0 { value < stop } else { value > stop });
                self.tensor_from(Value::Tuple(values.take(limits::TENSOR + 1).map(int).collect()), dtype, span)
            }
            Creation::Reshape | Creation::Flatten { .. } => self.reshape(creation, arguments),
            Creation::Join(joining) => self.join(joining, arguments),
            Creation::TensorType(rank) => {
                let dtype = self.optional_dtype(arguments.optional(rank, "dtype"))?;
                let dtype = dtype
                    .ok_or_else(|| Diagnostic::new(span, "this takes its lengths, and then a type such as `f32`"))?;
                let shape = self.constant_lengths(arguments.exactly(rank)?)?;
                check_tensor_shape(&shape, span)?;
                Ok(Type::Tensor(dtype, shape.into()).into())
            }
            Creation::DType => {
                let [(ty, at)] = arguments.named(["dtype"])?;
                Ok(Value::Type(ParamType::Sized(self.numpy_dtype(ty, at)?)))
            }
        }
    }

    fn constant_lengths(&self, lengths: Vec<Argument>) -> Res<Vec<usize>> {
        let length = |length: Argument| {
            let span = length.1;
            let length = self.constant_integer(length, "a length").map_err(|mut fail| {
                fail.0 = fail
                    .0
                    .into_iter()
                    .map(|error| error.help("a kernel allocates nothing: pass an array to it"))
                    .collect();
                fail
            })?;
            usize::try_from(length).map_err(|_| Diagnostic::new(span, format!("a length cannot be {length}")).into())
        };
        lengths.into_iter().map(length).collect()
    }

    /// The lengths in a shape, which may be one alone.
    fn lengths_in((shape, span): Argument) -> Vec<Argument> {
        if Self::is_sequence(&shape) {
            shape.parts().iter().map(|length| (length.clone(), span)).collect()
        } else {
            vec![(shape, span)]
        }
    }

    fn filled(&mut self, value: Option<u8>, is_like: bool, mut arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        let dtype = self.optional_dtype(arguments.optional(1 + usize::from(value.is_none()), "dtype"))?;
        let is_given = value.is_none();
        let (model, value) = match value {
            Some(value) => (arguments.named(["shape"]).map(|[model]| model)?, int(value.into())),
            None => arguments.named(["shape", "fill_value"]).map(|[model, (value, _)]| (model, value))?,
        };
        let (lengths, own) = if is_like {
            let model = self.expect_array(model.0, model.1)?;
            (
                self.shape_of(&model).into_iter().map(|length| (Scalar::count(length).into(), span)).collect(),
                Some(Self::dtype_of(&model)),
            )
        } else {
            (Self::lengths_in(model), None)
        };
        let (shape, is_zero) = (self.constant_lengths(lengths)?, value == int(0));
        let dtype = match (dtype.or(own), self.as_numeric(value.clone(), span)?) {
            (Some(dtype), _) => dtype,
            _ if !is_given => F64,
            (_, Value::Scalar(number)) => number.class().computed().at_run_time().dtype,
            (_, array) => Self::dtype_of(&array),
        };
        if shape.iter().fold(1_usize, |count, &length| count.saturating_mul(length)) <= limits::FILLED_TENSOR {
            check_tensor_shape(&shape, span)?;
            let mut elements = self.elements_as(value, dtype, &shape, span)?;
            return Ok(if shape.is_empty() {
                elements.remove(0).into()
            } else {
                Object::tensor(&shape, elements).into()
            });
        }
        let extents = Vec::from_iter(shape.iter().map(|&length| length as i128));
        let array = self.new_array(Space::Private, dtype, &extents, numbers(&shape), span)?;
        if !is_zero {
            self.fill(array.clone(), None, value, span)?;
        }
        Ok(array)
    }

    /// Any array of a constant shape, as a tensor that may be the same object.
    fn expect_tensor(&mut self, value: Value, span: Span) -> Res<(Object, Vec<usize>)> {
        let array = self.expect_array(value, span)?;
        match if array.is_tensor() { array } else { self.tensor_from(array, None, span)? } {
            Value::Object(tensor) if let Form::Tensor(shape) = tensor.form.clone() => Ok((tensor, shape.to_vec())),
            _ => unreachable!("it was an array"),
        }
    }

    fn diagonal(&mut self, name: &str, value: Value, span: Span) -> Res<Value> {
        let (tensor, shape) = self.expect_tensor(value, span)?;
        let zero = Scalar::constant(Const::int(0).to(tensor.dtype()), tensor.dtype(), false);
        match shape[..] {
            [_] if name == "diagonal" => {
                Err(Diagnostic::new(span, "`diagonal` takes a matrix").help("`np.diag` makes one of a vector").into())
            }
            [length] => {
                check_tensor_shape(&[length, length], span)?;
                let element =
                    |at: Vec<usize>| if at[0] == at[1] { tensor.element(at[0]).clone() } else { zero.clone() };
                Ok(Object::tensor(&[length, length], positions(&[length, length]).map(element).collect()).into())
            }
            [rows, columns] => {
                let elements =
                    Vec::from_iter((0..rows.min(columns)).map(|at| tensor.element(at * columns + at).clone()));
                Ok(Object { identity: tensor.identity.viewed(), ..Object::tensor(&[elements.len()], elements) }.into())
            }
            _ => Err(Diagnostic::new(span, "`diag` takes a vector or a matrix").into()),
        }
    }

    fn reshape(&mut self, creation: Creation, arguments: Arguments) -> Res<Value> {
        let (span, mut given) = (arguments.span, arguments.by_position()?.into_iter());
        let (value, at) = given.next().ok_or_else(|| Diagnostic::new(span, "this takes an array"))?;
        if value.is_stored() && creation != (Creation::Flatten { copies: true }) {
            let error = Diagnostic::new(span, "only a vector or a matrix can be given another shape in a kernel");
            return Err(error.help("reshape the array before the launch").into());
        }
        let (tensor, _) = self.expect_tensor(value, at)?;
        let lengths = given.flat_map(Self::lengths_in).map(|length| self.constant_integer(length, "a length"));
        let lengths = if creation == Creation::Reshape { lengths.collect::<Res<Vec<_>>>()? } else { vec![-1] };
        let (count, known) = (tensor.items.len() as i128, lengths.iter().filter(|&&length| length != -1));
        let rest = count / known.fold(1_i128, |product, &length| product.saturating_mul(length)).max(1);
        let shape = Vec::from_iter(
            lengths.iter().map(|&length| if length == -1 { rest } else { length.clamp(0, count + 1) } as usize),
        );
        check_tensor_shape(&shape, span)?;
        if shape.is_empty() || shape.iter().product::<usize>() != tensor.items.len() {
            return Err(Diagnostic::new(span, format!("{count} elements cannot be given this shape")).into());
        }
        let identity = if creation == (Creation::Flatten { copies: true }) {
            Default::default()
        } else {
            tensor.identity.viewed()
        };
        Ok(Object { form: Form::Tensor(shape.into()), items: tensor.items, identity }.into())
    }

    fn join(&mut self, joining: Joining, mut arguments: Arguments) -> Res<Value> {
        let (span, takes_axis) = (arguments.span, matches!(joining, Joining::Concatenate | Joining::Stack));
        let axis = if takes_axis { arguments.optional(1, "axis") } else { None };
        let [(arrays, at)] = arguments.named(["arrays"])?;
        let mut parts = Vec::new();
        for array in self.expect_items(&arrays, at)? {
            let is_number = matches!(array, Value::Scalar(_)) && joining != Joining::Concatenate;
            let (tensor, shape) = self.expect_tensor(if is_number { Value::Tuple(vec![array]) } else { array }, at)?;
            parts.push((tensor, if is_number && joining == Joining::Stack { Vec::new() } else { shape }));
        }
        let rank = parts.first().ok_or_else(|| Diagnostic::new(at, "there is nothing to join"))?.1.len();
        let axis = match joining {
            Joining::Columns => 1,
            Joining::Horizontal => usize::from(rank > 1),
            _ => axis.map_or(Ok(0), |axis| self.axis_among(axis, rank + usize::from(joining == Joining::Stack)))?,
        };
        for (_, shape) in &mut parts {
            if joining == Joining::Stack && axis <= shape.len()
                || matches!(joining, Joining::Rows | Joining::Columns) && shape.len() == 1
            {
                shape.insert(axis, 1);
            }
        }
        let others = |shape: &[usize]| (axis < shape.len()).then(|| [&shape[..axis], &shape[axis + 1..]].concat());
        if parts.iter().any(|(_, shape)| others(shape).is_none() || others(shape) != others(&parts[0].1)) {
            return Err(Diagnostic::new(span, "the shapes of these do not fit together").into());
        }
        let mut shape = parts[0].1.clone();
        shape[axis] = parts.iter().map(|(_, shape)| shape[axis]).sum();
        let outer: usize = shape[..axis].iter().product();
        let blocks = (0..outer).flat_map(|block| {
            parts.iter().flat_map(move |(part, _)| part.items.chunks(part.items.len() / outer).nth(block))
        });
        let joined = self.tensor_from(Value::Tuple(blocks.flatten().cloned().collect()), None, span)?;
        Ok(Object::new(Form::Tensor(shape.into()), joined.parts().to_vec()).into())
    }
}
