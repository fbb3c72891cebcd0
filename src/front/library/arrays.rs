//! NumPy's functions of whole arrays, which are also the methods of arrays and tensors.

use rustpython_parser::ast::{CmpOp, Operator};

use super::reductions::Along;
use super::vocabulary::{Builtin, Flavour, Operands};
use super::whole::only_in_functions;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, F64};
use crate::front::lower::call::{Argument, Arguments};
use crate::front::lower::lowerer::{Fail, Lowerer, Res};
use crate::front::types::constant::Const;
use crate::front::types::geometry::{Pick, constant_shape, least};
use crate::front::types::object::{Elementwise, Object, Reduction};
use crate::front::types::ty::{Kind, kind};
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArrayFunction {
    Reduce(Reduction),
    Mean,
    /// With its root, the standard deviation.
    Variance {
        is_root: bool,
    },
    Norm,
    Dot,
    Matmul,
    Cross,
    Outer,
    Trace,
    Transpose,
    Clip,
    Where,
    Equal,
    AsType,
    Copy,
    Fill,
    Shape,
    /// `np.ndim`
    Rank,
    /// A function of `kernels/std/linalg.py`.
    Linalg(&'static str),
    /// One of `kernels/std/arrays.py`.
    Standard(&'static str),
    /// One of `kernels/std/whole`, which only a function with array code has.
    Whole(&'static str),
    View,
}

impl Lowerer<'_, '_> {
    pub fn array_function(&mut self, function: ArrayFunction, mut arguments: Arguments) -> Res<Value> {
        use ArrayFunction::*;
        let span = arguments.span;
        match function {
            Reduce(_) | Mean | Variance { .. } => self.statistic(function, arguments),
            Norm => self.norm(arguments),
            Dot | Matmul => {
                let [left, right] = arguments.named(["a", "b"])?;
                match function == Dot && [&left, &right].iter().any(|side| matches!(side.0, Value::Scalar(_))) {
                    true => self.map(Elementwise::Binary(Operator::Mult), vec![left, right], span),
                    false => self.matrix_product(left, right, span),
                }
            }
            Cross => self.cross(arguments.named(["a", "b"])?, span),
            Outer => {
                let [left, right] = arguments.named(["a", "b"])?;
                let (mut column, row) = (self.with_axes(left, 1)?, self.with_axes(right, 1)?);
                self.take(&mut column, &[Pick::All, Pick::Repeat(number(1))]);
                self.map(Elementwise::Binary(Operator::Mult), vec![(column, span), (row, span)], span)
            }
            Trace => {
                let [matrix] = arguments.named(["a"])?;
                let matrix = self.with_axes(matrix, 2)?;
                self.trace(matrix, span)
            }
            Transpose => self.transpose(arguments),
            Clip => self.clip(arguments),
            Where => self.map(Elementwise::Where, arguments.named(["condition", "x", "y"])?.into(), span),
            Equal => {
                let [left, right] = arguments.named(["a1", "a2"])?.map(|(value, span)| self.expect_array(value, span));
                self.array_equal(left?, right?, span)
            }
            AsType => {
                let copies = arguments.keyword("copy").map_or(Ok(1), |flag| self.constant_integer(flag, "`copy`"))?;
                let [(value, _), (dtype, at)] = arguments.named(["x", "dtype"])?;
                match self.numpy_dtype(dtype, at)? {
                    dtype if copies == 0 && value.is_numeric_array() => self.cast_array(value, dtype, span),
                    dtype => self.map(Elementwise::Cast(dtype), vec![(value, span)], span),
                }
            }
            Copy => match arguments.named(["a"])? {
                [(Value::Object(object), _)] if object.form.is_mutable() => {
                    Ok(Object::new(object.form, object.items).into())
                }
                operand => self.map(Elementwise::Copy, operand.into(), span),
            },
            Fill => {
                match arguments.named(["a", "value"])? {
                    [(Value::Object(tensor), _), (value, at)] if Value::from(tensor.clone()).is_tensor() => {
                        let Value::Part(tensor, all) = self.as_part(tensor) else { unreachable!("it is a tensor") };
                        self.store_part(&tensor, all, value, at)?
                    }
                    [(Value::Part(tensor, part), _), (value, at)] => self.store_part(&tensor, part, value, at)?,
                    [(array, _), (value, at)] if array.is_stored() => self.fill(array, None, value, at)?,
                    _ => {
                        return Err(Diagnostic::new(
                            span,
                            "the result of arithmetic on slices has no memory to write to",
                        )
                        .into());
                    }
                }
                Ok(Value::None)
            }
            Shape | Rank => {
                let [(value, at)] = arguments.named(["a"])?;
                let shape = match self.as_numeric(value, at)? {
                    Value::Scalar(_) => Value::Tuple(Vec::new()),
                    array => self.attribute(array, "shape", span)?,
                };
                Ok(if function == Shape { shape } else { Scalar::count(number(shape.parts().len())).into() })
            }
            View => {
                let [(array, _), (dtype, at)] = arguments.named(["a", "dtype"])?;
                let dtype = self.numpy_dtype(dtype, at)?;
                if let Value::Array(view) = &array
                    && view.array.is_heap
                    && view.array.dtype.size() == dtype.size()
                    && !view.array.dtype.is_complex()
                {
                    return Ok(Value::Array(view.as_type(dtype, 1, 0)));
                }
                let op = Elementwise::Bits(dtype);
                self.map(op, vec![(array.clone(), span)], span).map(|bits| bits.viewing(&array))
            }
            Whole(name) => Err(only_in_functions(name, span)),
            Standard(name) => {
                for (value, span) in arguments.positional.iter_mut().filter(|(value, _)| Self::is_sequence(value)) {
                    *value = self.tensor_from(value.clone(), None, *span)?;
                }
                self.call_standard("arrays", name, arguments)
            }
            Linalg(name) => {
                for (value, span) in
                    arguments.positional.iter_mut().filter(|(value, _)| value.is_array() && !value.is_tensor())
                {
                    *value = self.tensor_from(value.clone(), None, *span)?;
                }
                self.call_standard("linalg", name, arguments)
            }
        }
    }

    /// `np.clip`, either of whose bounds may be missing.
    fn clip(&mut self, mut arguments: Arguments) -> Res<Value> {
        let mut bound = |position, names: [&str; 2]| {
            let given = arguments.optional(position, names[0]).or_else(|| arguments.keyword(names[1]));
            given.filter(|bound| bound.0 != Value::None)
        };
        let (high, low) = (bound(2, ["a_max", "max"]), bound(1, ["a_min", "min"]));
        let name = match (&low, &high) {
            (Some(_), Some(_)) => "clip",
            (Some(_), None) => "maximum",
            (None, Some(_)) => "minimum",
            (None, None) => "positive",
        };
        let (span, op) = (arguments.span, Builtin::Library(name, Operands::Alike, Flavour::Numpy));
        let op = Elementwise::Builtin(op, arguments.callee.as_str().into());
        let mut operands = Vec::from(arguments.named(["a"])?);
        for (bound, limiter) in [(low, BinaryOp::Max), (high, BinaryOp::Min)] {
            if let Some((bound, span)) = bound {
                operands.push((self.within_limits(bound, limiter, &operands[0].0, span)?, span));
            }
        }
        self.map(op, operands, span)
    }

    /// NumPy ignores a bound that is a Python `int` beyond what the clipped integers can reach.
    fn within_limits(&mut self, bound: Value, limiter: BinaryOp, clipped: &Value, span: Span) -> Res<Value> {
        let dtype = match clipped {
            Value::Scalar(number) => number.class().at_run_time().dtype,
            array if array.is_numeric_array() => Self::dtype_of(array),
            _ => return Ok(bound),
        };
        let (Value::Scalar(number), Some((least, most))) = (&bound, dtype.limits()) else { return Ok(bound) };
        let (class, is_lower) = (number.class(), limiter == BinaryOp::Max);
        let is_within = class.fits(dtype) || if is_lower { class.is_non_negative() } else { dtype.size() == 8 };
        if !class.python || class.dtype != DType::I64 || !dtype.is_integer() || is_within {
            return Ok(bound);
        }
        let limit = Scalar::literal(Const::int(if is_lower { least } else { most }));
        self.min_max(limiter, Arguments::of("clip", [bound, limit.into()], span)).map(Value::Scalar)
    }

    pub fn expect_array(&mut self, value: Value, span: Span) -> Res<Value> {
        match self.as_numeric(value, span)? {
            Value::Scalar(number) => {
                Err(Diagnostic::new(span, format!("expected an array, found {}", Value::from(number).describe()))
                    .into())
            }
            array => Ok(array),
        }
    }

    /// An array that has exactly this many axes, ready to be used many times.
    pub fn with_axes(&mut self, (value, span): Argument, rank: usize) -> Res<Value> {
        let mut array = self.expect_array(value, span)?;
        if self.shape_of(&array).len() != rank {
            let wanted = if rank == 1 { "a vector" } else { "a matrix" };
            return Err(Diagnostic::new(span, format!("expected {wanted}, found {}", array.describe())).into());
        }
        Self::set_element_rank(&mut array, 0);
        self.pin("element", &mut array);
        Ok(array)
    }

    pub fn constant_integer(&self, (value, span): Argument, role: &str) -> Res<i128> {
        let known = self.expect_integer(value, role, span)?.known_int();
        known.ok_or_else(|| Diagnostic::new(span, format!("{role} must be a constant")).into())
    }

    pub fn axis_among(&self, axis: Argument, rank: usize) -> Res<usize> {
        let (span, axis, rank) = (axis.1, self.constant_integer(axis, "an axis")?, rank as i128);
        let error = || Diagnostic::new(span, format!("axis {axis} is out of range for {rank} dimensions")).into();
        (-rank..rank).contains(&axis).then(|| axis.rem_euclid(rank) as usize).ok_or_else(error)
    }

    /// Takes the array, which comes first, and the options that say which axes to reduce.
    fn reduced(&mut self, mut arguments: Arguments, axis_at: usize) -> Res<(Value, Along)> {
        let (axis, keeps_axes) =
            (arguments.optional(axis_at, "axis").filter(|axis| axis.0 != Value::None), arguments.keyword("keepdims"));
        let [(array, span)] = arguments.named(["a"])?;
        let array = match self.as_numeric(array, span)? {
            Value::Scalar(number) => self.tensor_from(Value::Tuple(vec![number.into()]), None, span)?,
            array => array,
        };
        if let Some((_, span)) = axis.as_ref().filter(|axis| Self::is_sequence(&axis.0)) {
            let error = Diagnostic::new(*span, "in a kernel, `axis` is one axis");
            return Err(error.help("reduce along one, and then along the next").into());
        }
        let axis = axis.map(|axis| self.axis_among(axis, self.shape_of(&array).len())).transpose()?;
        let keeps_axes =
            keeps_axes.map(|flag| self.constant_integer(flag, "`keepdims`")).transpose()?.is_some_and(|flag| flag != 0);
        Ok((array, Along { axis, keeps_axes }))
    }

    pub fn optional_dtype(&mut self, dtype: Option<Argument>) -> Res<Option<DType>> {
        dtype.filter(|dtype| dtype.0 != Value::None).map(|(dtype, span)| self.numpy_dtype(dtype, span)).transpose()
    }

    fn statistic(&mut self, function: ArrayFunction, mut arguments: Arguments) -> Res<Value> {
        let (span, dtype) = (arguments.span, self.optional_dtype(arguments.keyword("dtype"))?);
        let lost = if matches!(function, ArrayFunction::Variance { .. }) { arguments.keyword("ddof") } else { None };
        let (mut array, along) = self.reduced(arguments, 1)?;
        if let ArrayFunction::Reduce(reduction) = function {
            return self.reduce(reduction, array, along, dtype, span);
        }
        self.pin("element", &mut array);
        let ArrayFunction::Variance { is_root } = function else { return self.mean(array, along, dtype, None, span) };
        let mean = self.mean(array.clone(), Along { keeps_axes: along.axis.is_some(), ..along }, dtype, None, span)?;
        let deviations = self.map(Elementwise::Binary(Operator::Sub), vec![(array, span), (mean, span)], span)?;
        let squares = self.squares(deviations, span)?;
        let variance = self.mean(squares, along, dtype, lost, span)?;
        let result = if is_root { self.root(variance, span)? } else { variance };
        self.cast_if_asked(result, dtype, span)
    }

    fn root(&mut self, value: Value, span: Span) -> Res<Value> {
        self.map(
            Elementwise::Builtin(Builtin::Math(&math::SQRT, Flavour::Numpy), "sqrt".into()),
            vec![(value, span)],
            span,
        )
    }

    fn norm(&mut self, mut arguments: Arguments) -> Res<Value> {
        let (span, axis) = (arguments.span, arguments.optional(2, "axis"));
        let order = arguments.optional(1, "ord").filter(|order| order.0 != Value::None);
        arguments.keywords.extend(axis.map(|axis| ("axis".into(), axis)));
        let (array, along) = self.reduced(arguments, 1)?;
        let dtype = Self::dtype_of(&array);
        let array = if kind(dtype) <= Kind::Int { self.cast_array(array, F64, span)? } else { array };
        let is_of_vectors = along.axis.is_some() || self.shape_of(&array).len() == 1;
        let reduction = match order {
            None => None,
            Some((Value::Text(name), _)) if &*name == "fro" && !is_of_vectors => None,
            Some((Value::Scalar(order), _))
                if is_of_vectors
                    && let Some([order, 0.0]) = order.ty.known.as_ref().map(Const::parts)
                    && let Some(at) =
                        [2.0, 1.0, f64::INFINITY, f64::NEG_INFINITY].iter().position(|&known| known == order) =>
            {
                [None, Some(Reduction::Sum), Some(Reduction::Max), Some(Reduction::Min)][at]
            }
            Some((_, span)) => {
                return Err(Diagnostic::new(
                    span,
                    "in a kernel, `ord` is 1, 2 or infinite for a vector, and \"fro\" for a matrix",
                )
                .into());
            }
        };
        if let Some(reduction) = reduction {
            let sizes =
                self.map(Elementwise::Builtin(Builtin::Abs(Flavour::Numpy), "abs".into()), vec![(array, span)], span)?;
            return self.reduce(reduction, sizes, along, None, span);
        }
        let squares = self.squares(array, span)?;
        let sum = match along.keeps_axes {
            true => self.reduce(Reduction::Sum, squares, along, None, span)?,
            false => self.inner_sum(squares, along.axis, span)?,
        };
        self.root(sum, span)
    }

    fn cross(&mut self, sides: [Argument; 2], span: Span) -> Res<Value> {
        let [left, right] = sides.map(|(side, span)| self.expect_array(side, span));
        let sides = [left?, right?];
        if sides.iter().any(|side| self.shape_of(side).len() > 1) {
            let [left, right] = sides.map(|side| self.tensor_from(side, None, span));
            return self.call_standard("linalg", "cross_rows", Arguments::of("cross", [left?, right?], span));
        }
        let [left, right] = sides.map(|side| self.with_axes((side, span), 1));
        let sides = [left?, right?];
        let length =
            sides.iter().find_map(|side| self.length_of(side).as_int()).filter(|&length| length == 2).unwrap_or(3);
        let [left, right] = sides.map(|side| {
            let mut side = self.fit_tensor(side.clone(), Self::dtype_of(&side), &[length as usize], span)?;
            self.pin("element", &mut side);
            Ok::<_, Fail>(side)
        });
        let (left, right) = (left?, right?);
        let mut element = |j: usize, k: usize| {
            let mut product = |j: usize, k: usize| {
                let factors = [&left.parts()[j], &right.parts()[k]].map(|factor| (factor.clone(), span));
                Ok::<_, Fail>((self.map(Elementwise::Binary(Operator::Mult), factors.into(), span)?, span))
            };
            let terms = vec![product(j, k)?, product(k, j)?];
            self.map(Elementwise::Binary(Operator::Sub), terms, span)
        };
        if length == 2 {
            return element(0, 1);
        }
        let elements = vec![element(1, 2)?, element(2, 0)?, element(0, 1)?];
        self.tensor_from(Value::Tuple(elements), None, span)
    }

    fn trace(&mut self, matrix: Value, span: Span) -> Res<Value> {
        let shape = self.shape_of(&matrix);
        let Some(length) = constant_shape(&[least(shape[0].clone(), shape[1].clone())]).filter(|length| length[0] > 0)
        else {
            return self.call_standard("sums", "trace", Arguments::of("trace", [matrix], span));
        };
        let diagonal = (0..length[0].min(crate::limits::TENSOR + 1))
            .map(|at| self.element_of(&matrix, &[number(at), number(at)]).map(Value::Scalar));
        let diagonal = Value::Tuple(diagonal.collect::<Res<_>>()?);
        let diagonal = self.tensor_from(diagonal, None, span)?;
        self.reduce(Reduction::Sum, diagonal, Along::default(), None, span)
    }

    fn transpose(&mut self, mut arguments: Arguments) -> Res<Value> {
        let (span, named) = (arguments.span, arguments.keyword("axes"));
        let mut given = arguments.by_position()?.into_iter().chain(named);
        let (array, at) = given.next().ok_or_else(|| Diagnostic::new(span, "`transpose` takes an array"))?;
        let mut array = self.expect_array(array, at)?;
        let rank = self.shape_of(&array).len();
        let axes = given.flat_map(|(axis, span)| match axis {
            _ if Self::is_sequence(&axis) => axis.parts().iter().map(|axis| (axis.clone(), span)).collect(),
            _ => vec![(axis, span)],
        });
        let mut order = axes.map(|axis| self.axis_among(axis, rank)).collect::<Res<Vec<_>>>()?;
        if order.is_empty() {
            order.extend((0..rank).rev());
        } else if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            return Err(Diagnostic::new(span, "`transpose` takes each axis once").into());
        }
        self.permute(&mut array, &order);
        self.load(array, span)
    }

    fn array_equal(&mut self, mut left: Value, mut right: Value, span: Span) -> Res<Value> {
        [&mut left, &mut right].into_iter().for_each(|side| self.pin("element", side));
        let shape = |lowerer: &Self, side| {
            (
                Value::Tuple(lowerer.shape_of(side).into_iter().map(|length| Scalar::count(length).into()).collect()),
                span,
            )
        };
        let is_alike = self.comparison(CmpOp::Eq, shape(self, &left), shape(self, &right), span)?;
        let holds = self.short_circuit(is_alike, true, |lowerer| {
            let equal = lowerer.map(Elementwise::Compare(CmpOp::Eq), vec![(left, span), (right, span)], span)?;
            let all = lowerer.reduce(Reduction::All, equal, Along::default(), None, span)?;
            lowerer.truth_of(all, span)
        })?;
        Ok(Scalar::condition(holds).into())
    }
}
