//! The primitives that `kernels/std/whole` is written with.

use super::vocabulary::{Builtin, Table, Word, add};
use super::whole::{CORE, holds_an_array};
use crate::abi::heap::{Manner, Service};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{Bool, I64};
use crate::front::lower::call::Arguments;
use crate::front::lower::heap::Operands;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::geometry::{Geometry, Pick, compared};
use crate::front::types::object::{Elementwise, Object};
use crate::front::types::value::{Scalar, Value};
use crate::front::types::view::View;
use crate::ir::*;
use crate::signature::ParamType;

/// What the library finds in `native`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Primitive {
    /// `allocate(shape, dtype, zeroed)`
    Allocate,
    /// `stored(a)` is `a` in memory.
    Stored,
    /// `is_stored(a)`
    IsStored,
    /// `holds_arrays(items)` is whether a tuple has an array in it, at any depth.
    HoldsArrays,
    /// `is_forward(a)` is whether the last axis of an array in memory has a step of one.
    IsForward,
    /// `may_share(a, b)` is whether two arrays lie in one block.
    MayShare,
    /// `is_same_view(a, b)`, of two arrays of one type and rank.
    IsSameView,
    /// `checked(a, *indices)` is `a[indices]`, as a view even if it is one element.
    Checked,
    /// `on_device()`
    OnDevice,
    /// `is_small(elements)` is whether so much work is done without a launch.
    IsSmall,
    /// `launch(turn, shape)` and `in_order(turn, shape)` call `turn` with each position. So do `launch_fused` and
    /// `launch_scalar`.
    Launch(Manner),
    InOrder,
    /// `put(a, position, value)`, for a position that is known to exist.
    Put,
    /// `map(function, *arrays)` is a lazy array of what the function gives for their elements.
    Map,
    /// `ramp(n)` is a lazy array of the integers below `n`.
    Ramp,
    /// `lengths(shape)` is the shape as a tuple, or a fault.
    Lengths,
    /// `axes(axis, rank)` is a tuple of constants, each counted from the start. `None` stands for all.
    Axes,
    /// `expand(a, axes)` adds axes of length one, which are these in the result.
    Expand,
    /// `broadcast(a, shape)`
    Broadcast,
    /// `steps(a)` is a tuple of the elements between neighbours along each axis, summed over what a lazy array reads.
    Steps,
    /// `diagonal(a, length)` joins the last two axes of an array in memory, both of which are that long.
    Diagonal,
    /// `reshaped(a, shape)` is whether a view can have that shape, and then that view.
    Reshaped,
    /// `sort(out, a, gives_indices)` sorts along the last axis.
    Sort,
    /// `require_length(length, wanted)`
    RequireLength,
    /// `dtype(ty, default)`
    DType,
}

pub fn natives() -> Table {
    use Primitive::*;
    let (mut table, word) = (Table::default(), |primitive| Word::Function(Builtin::Primitive(primitive)));
    add(&mut table, word, [("allocate", Allocate), ("stored", Stored), ("is_stored", IsStored), ("put", Put)]);
    add(
        &mut table,
        word,
        [("on_device", OnDevice), ("is_small", IsSmall), ("in_order", InOrder), ("checked", Checked)],
    );
    add(&mut table, word, [("map", Map), ("ramp", Ramp), ("lengths", Lengths), ("axes", Axes), ("expand", Expand)]);
    add(&mut table, word, [("broadcast", Broadcast), ("steps", Steps), ("diagonal", Diagonal), ("dtype", DType)]);
    add(
        &mut table,
        word,
        [("reshaped", Reshaped), ("sort", Sort), ("require_length", RequireLength), ("is_same_view", IsSameView)],
    );
    add(&mut table, word, [("holds_arrays", HoldsArrays), ("is_forward", IsForward), ("may_share", MayShare)]);
    add(
        &mut table,
        word,
        [
            ("launch", Launch(Manner::Usual)),
            ("launch_fused", Launch(Manner::Fused)),
            ("launch_scalar", Launch(Manner::Scalar)),
        ],
    );
    let shared = "each each_part unravel as_array with_last from_last parts_for span_of broadcast_shape ramps flat";
    add(&mut table, |()| Word::Standard(CORE), shared.split_whitespace().map(|name| (name, ())));
    table
}

fn tuple_of(numbers: impl IntoIterator<Item = Expr>) -> Value {
    Value::Tuple(numbers.into_iter().map(|number| Scalar::count(number).into()).collect())
}

impl Lowerer<'_, '_> {
    /// `native.at(array, *position)`: the element or the row at a position that is known to exist. A number is its own.
    pub fn element_at(&mut self, arguments: Arguments) -> Res<Value> {
        let (span, mut given) = (arguments.span, arguments.by_position()?.into_iter().map(|(value, _)| value));
        let mut array = given.next().expect("our library gives an array");
        let position = self.integers_in(Value::Tuple(given.collect()), "an index", span)?;
        if position.len() >= self.shape_of(&array).len() {
            return self.element_of(&array, &position).map(Value::Scalar);
        }
        self.take(&mut array, &Vec::from_iter(position.into_iter().map(Pick::At)));
        // A part of a tensor still names the variables of this function, so it must not be passed or returned.
        if matches!(array, Value::Part(..)) { self.load(array, span) } else { Ok(array) }
    }

    pub fn primitive(&mut self, primitive: Primitive, arguments: Arguments) -> Res<Value> {
        use Primitive::*;
        let (span, mut given) = (arguments.span, arguments.by_position()?.into_iter().map(|(value, _)| value));
        let mut next = || given.next().expect("our library gives each argument");
        let is_true = |flag: Value| matches!(flag, Value::Scalar(flag) if flag.known_int() == Some(1));
        Ok(match primitive {
            Allocate => {
                let (shape, dtype) = (self.lengths_of(next(), span)?, self.numpy_dtype(next(), span)?);
                Value::Array(self.allocate(dtype, shape, is_true(next()), span)?)
            }
            Stored => match self.as_numeric(next(), span)? {
                number @ Value::Scalar(_) => number,
                array => Value::Array(self.on_heap(array, span)?),
            },
            IsStored => Scalar::condition(Expr::bool(next().is_stored())).into(),
            HoldsArrays => Scalar::condition(Expr::bool(holds_an_array(&next()))).into(),
            IsForward => {
                let step = self.on_heap(next(), span)?.geometry.axes.pop().expect("it has an axis").step;
                Scalar::condition(compared(&step, Comparison::Equal, &number(1))).into()
            }
            MayShare => {
                let [ours, theirs] =
                    [self.on_heap(next(), span)?, self.on_heap(next(), span)?].map(|view| view.geometry.origin);
                Scalar::condition(compared(&ours[0], Comparison::Equal, &theirs[0])).into()
            }
            IsSameView => {
                let [ours, theirs] =
                    [self.on_heap(next(), span)?, self.on_heap(next(), span)?].map(|view| view.numbers());
                let are_equal = ours.iter().zip(&theirs).map(|(own, other)| compared(own, Comparison::Equal, other));
                Scalar::condition(are_equal.fold(Expr::bool(true), Expr::and)).into()
            }
            Checked => {
                let mut view = self.index(next(), Value::Tuple(given.collect()), None, span)?;
                self.pin("at", &mut view);
                view
            }
            OnDevice => Scalar::condition(Expr::bool(self.session.residence.on_device)).into(),
            IsSmall => {
                let elements = self.integers_in(next(), "a count", span)?.remove(0);
                Scalar::condition(self.is_small(elements)).into()
            }
            Launch(_) | InOrder => {
                let (turn, shape) = (next(), self.integers_in(next(), "a length", span)?);
                let Launch(manner) = primitive else { return self.call_in_order(turn, &shape, span) };
                self.launch(turn, &shape, manner, span).map(|()| Value::None)?
            }
            Put => {
                let (array, position) = (next(), self.integers_in(next(), "an index", span)?);
                let (Value::Array(view), value) = (array, self.expect_scalar(next(), span)?) else {
                    unreachable!("it is stored")
                };
                self.put(view.place(&position), value, span).map(|()| Value::None)?
            }
            Map => {
                let mut function = next();
                function.each_mut(&mut |part| {
                    if let Value::Object(object) = part {
                        object.form = object.form.away_from_home();
                    }
                });
                self.map(Elementwise::Apply, given.chain([function]).map(|operand| (operand, span)).collect(), span)?
            }
            Ramp => {
                let length = self.integers_in(next(), "a length", span)?.remove(0);
                let mut geometry = Geometry::whole(1);
                geometry.axes[0].length = Some(length);
                Object::ramp(&geometry, self.blamed(span)).into()
            }
            Lengths => tuple_of(self.lengths_of(next(), span)?),
            Axes => {
                let (axis, rank) = (next(), self.constant_integer((next(), span), "a rank")? as usize);
                tuple_of(self.axes_among(axis, rank, span)?.into_iter().map(number))
            }
            Expand => {
                let (mut array, added) = (next(), next());
                let rank = Self::rank_of(&array) + added.parts().len().max(usize::from(!Self::is_sequence(&added)));
                let added = self.axes_among(added, rank, span)?;
                let pick = |axis| if added.contains(&axis) { Pick::Repeat(number(1)) } else { Pick::All };
                self.take(&mut array, &Vec::from_iter((0..rank).map(pick)));
                self.within_rank(array, span)?
            }
            Broadcast => {
                let (array, shape) = (next(), self.integers_in(next(), "a length", span)?);
                let array = self.broadcast_to(array, &shape, span)?;
                self.within_rank(array, span)?
            }
            Steps => {
                let mut array = next();
                let mut steps = vec![number(0); Self::rank_of(&array)];
                array.each_view_in_step(&mut |view| {
                    for (sum, axis) in steps.iter_mut().zip(&view.geometry.axes) {
                        *sum = sum.take().plus(Expr::unary(UnaryOp::Abs, axis.step.clone()));
                    }
                });
                tuple_of(steps)
            }
            Diagonal => {
                let (mut view, length) =
                    (self.on_heap(next(), span)?, self.integers_in(next(), "a length", span)?.pop());
                let columns = view.geometry.axes.pop().expect("it has two axes");
                let rows = view.geometry.axes.last_mut().expect("it has two axes");
                (rows.step, rows.length) = (rows.step.take().plus(columns.step), length);
                Value::Array(view)
            }
            Reshaped => {
                let (view, shape) = (self.on_heap(next(), span)?, self.integers_in(next(), "a length", span)?);
                let operands = Operands::default().view(&view, false).numbers(shape.iter().cloned());
                let mut steps =
                    self.request(Service::Reshape, operands, &[vec![Bool], vec![I64; shape.len()]].concat(), span);
                let (is_possible, origin) =
                    (Scalar::condition(steps.remove(0)), [0, 1].map(|at| view.geometry.origin[at].clone()));
                let view =
                    View::on_heap(view.array.dtype, origin, steps.into_iter().zip(shape).map(Into::into).collect());
                Value::Tuple(vec![is_possible.into(), self.within_rank(Value::Array(view), span)?])
            }
            Sort => {
                let (out, keys) = (self.on_heap(next(), span)?, self.on_heap(next(), span)?);
                let service = Service::Sort { gives_indices: is_true(next()) };
                self.request(service, Operands::default().view(&out, false).view(&keys, false), &[], span);
                Value::None
            }
            RequireLength => {
                let lengths = self.integers_in(Value::Tuple(vec![next(), next()]), "a length", span)?;
                let differ = compared(&lengths[0], Comparison::NotEqual, &lengths[1]);
                self.fault_if(differ, SiteKind::Lengths, lengths, span);
                Value::None
            }
            DType => {
                let ty = Some(next()).filter(|ty| *ty != Value::None).unwrap_or_else(next);
                Value::Type(ParamType::Sized(self.numpy_dtype(ty, span)?))
            }
        })
    }

    fn axes_among(&self, axis: Value, rank: usize, span: Span) -> Res<Vec<usize>> {
        let axes = match axis {
            Value::None => return Ok((0..rank).collect()),
            _ if Self::is_sequence(&axis) => axis.parts().to_vec(),
            _ => vec![axis],
        };
        let axes = axes.into_iter().map(|axis| self.axis_among((axis, span), rank)).collect::<Res<Vec<_>>>()?;
        match (1..axes.len()).any(|at| axes[..at].contains(&axes[at])) {
            true => Err(Diagnostic::new(span, "an axis is given twice").into()),
            false => Ok(axes),
        }
    }
}
