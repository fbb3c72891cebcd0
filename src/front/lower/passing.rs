//! How arguments reach a helper: as a description, which it is compiled for, and as numbers and arrays.

use super::heap::Level;
use super::lowerer::{Lowerer, Res};
use crate::diagnostic::Span;
use crate::dtype::DType::{self, I64};
use crate::front::types::geometry::Geometry;
use crate::front::types::object::{Form, Object};
use crate::front::types::ty::{Class, Kind};
use crate::front::types::value::{Scalar, Value};
use crate::front::types::view::{Frame, View};
use crate::ir::*;
use crate::limits;

/// What a function needs to know of an argument in order to be compiled.
#[derive(Clone, Debug, PartialEq)]
pub enum Passed {
    Scalar(Class),
    /// Its array is numbered among those of the call.
    Array {
        frame: Frame,
    },
    Tuple(Vec<Passed>),
    Object(Form, Vec<Passed>),
    /// A type, a function, a string, `None`, or a number that the function needs as a constant.
    Fixed(Value),
    /// It follows the parameters, and the function reads it under this name.
    Named(Name, Box<Passed>),
    /// The caller drops the result, so a path that has none is no fault.
    Unused,
    /// See [`super::lowerer::Scope::called_at`].
    CalledAt(Span),
    /// The function can reach the heap, whose arrays come before its other parameters.
    Heap(Level),
}

impl Passed {
    /// All of an array that a launch passes.
    pub fn array(dtype: DType, space: Space, rank: usize, element_shape: &[usize]) -> Passed {
        let array =
            Array { element_shape: element_shape.into(), ..Array::new("", dtype, space, vec![Dim::Passed; rank]) };
        Passed::Array { frame: View { is_argument: true, ..View::whole(ArrayId(0), array) }.frame() }
    }

    pub fn each_mut(&mut self, visit: &mut impl FnMut(&mut Passed)) {
        visit(self);
        match self {
            Passed::Tuple(items) | Passed::Object(_, items) => items.iter_mut().for_each(|item| item.each_mut(visit)),
            Passed::Named(_, inner) => inner.each_mut(visit),
            _ => {}
        }
    }
}

/// An array that a call passes: one of the caller's, a row of it, or the tail of a row.
pub struct Lent {
    pub view: View,
    /// How many of its first axes the callee does not see.
    hidden: usize,
    is_tail: bool,
    /// It is not inside a function, which might read it at any position.
    pub is_in_step: bool,
}

impl Lent {
    fn as_arg(&self) -> Arg {
        let indices = self.view.geometry.origin[..self.hidden + usize::from(self.is_tail)].to_vec();
        (if self.is_tail { Arg::Tail } else { Arg::Array })(Place { array: self.view.id, indices })
    }

    /// The caller's view that is the callee's view of this array.
    pub fn seen_through(&self, inner: View) -> View {
        let mut origin = self.view.geometry.origin[..self.hidden].to_vec();
        let start = if self.is_tail { self.view.geometry.origin[self.hidden].clone() } else { number(0) };
        origin.extend(inner.geometry.origin.into_iter().map(|index| start.clone().plus(index)));
        let mut axes = inner.geometry.axes;
        axes.iter_mut().for_each(|axis| axis.along = axis.along.map(|along| along + self.hidden));
        View { geometry: Geometry { origin, axes }, element_rank: inner.element_rank, ..self.view.clone() }
    }
}

enum Operand {
    Number(Scalar, Span),
    /// By its place in [`Packing::arrays`].
    Array(usize),
}

/// What carries a part of the arguments to a parameter.
pub enum Carried<'p> {
    Number(Expr),
    Array(&'p Lent),
}

/// The arguments of one call, as the callee's parameters take them.
#[derive(Default)]
pub struct Packing {
    /// The arrays that are passed whole and once, so that the callee can tell how its views of each overlap.
    pub shared: Vec<ArrayId>,
    /// Constant integers are part of what the callee is compiled for.
    pub keeps_constants: bool,
    pub arrays: Vec<Lent>,
    operands: Vec<Operand>,
    /// The callee is a kernel, which takes each view of the heap as an array of its own.
    is_launch: bool,
    in_lazy: bool,
    in_function: bool,
}

impl Packing {
    pub fn new(shared: Vec<ArrayId>, keeps_constants: bool) -> Packing {
        Packing { shared, keeps_constants, ..Packing::default() }
    }

    pub fn for_launch() -> Packing {
        Packing { is_launch: true, ..Packing::new(Vec::new(), true) }
    }

    /// Passes the heap, before anything else.
    pub fn lend_heap(&mut self) {
        for dtype in DType::ALL {
            let view = View { is_argument: true, ..View::whole(ArrayId::heap(dtype), Array::heap(dtype)) };
            self.operands.push(Operand::Array(self.arrays.len()));
            self.arrays.push(Lent { view, hidden: 0, is_tail: false, is_in_step: false });
        }
    }

    pub fn add(&mut self, value: &Value, span: Span) -> Passed {
        match value {
            Value::Scalar(scalar)
                if self.keeps_constants && is_whole_constant(scalar) || self.in_lazy && scalar.ty.known.is_some() =>
            {
                let known = scalar.ty.known.as_ref().expect("it is a constant");
                Passed::Fixed(Scalar { expr: known.to_expr(scalar.dtype(), None), ty: scalar.ty.clone() }.into())
            }
            Value::Scalar(scalar) => {
                self.operands.push(Operand::Number(scalar.clone(), span));
                Passed::Scalar(scalar.class())
            }
            Value::Array(view) if self.is_launch => Passed::Array { frame: self.add_as_whole(view) },
            Value::Array(view) => Passed::Array { frame: self.add_view(view, span) },
            Value::Tuple(items) => Passed::Tuple(items.iter().map(|item| self.add(item, span)).collect()),
            Value::Object(Object { form, items, .. }) => {
                let outer = (self.keeps_constants, self.in_lazy, self.in_function);
                self.in_function |= value.is_function();
                // A power or a quotient is much cheaper for some constants.
                self.in_lazy = value.is_lazy()
                    && (self.is_launch || self.arrays.first().is_some_and(|lent| lent.view.array.is_heap));
                // What can be assigned is no constant.
                self.keeps_constants &= !form.is_mutable();
                let items = items.iter().map(|item| self.add(item, span)).collect();
                (self.keeps_constants, self.in_lazy, self.in_function) = outer;
                Passed::Object(form.away_from_home(), items)
            }
            fixed => Passed::Fixed(fixed.clone()),
        }
    }

    fn add_as_whole(&mut self, view: &View) -> Frame {
        let is_in_step = !self.in_function;
        let is_same =
            |lent: &Lent| (lent.view.id, &lent.view.geometry, lent.is_in_step) == (view.id, &view.geometry, is_in_step);
        let at = self.arrays.iter().position(is_same).unwrap_or_else(|| {
            self.operands.push(Operand::Array(self.arrays.len()));
            self.arrays.push(Lent { view: view.clone(), hidden: 0, is_tail: false, is_in_step });
            self.arrays.len() - 1
        });
        let array = Array::new(
            view.array.name.clone(),
            view.array.dtype,
            Space::Global,
            vec![Dim::Passed; view.geometry.axes.len()],
        );
        View { is_argument: true, ..View::whole(ArrayId(at), array) }.frame()
    }

    fn add_view(&mut self, view: &View, span: Span) -> Frame {
        if view.array.is_heap {
            return self.add_numbers(view, span);
        }
        let is_shared = self.shared.contains(&view.id);
        let hidden = if is_shared { 0 } else { view.fixed_axes().min(view.array.shape.len() - 1) };
        let is_tail = view.is_tail() && !is_shared;
        let at = self.arrays.iter().position(|lent| is_shared && lent.view.id == view.id).unwrap_or_else(|| {
            self.operands.push(Operand::Array(self.arrays.len()));
            self.arrays.push(Lent { view: view.clone(), hidden, is_tail, is_in_step: false });
            self.arrays.len() - 1
        });
        let Array { dtype, space, ref shape, ref element_shape, .. } = view.array;
        let mut array =
            Array::new("", dtype, space, if is_tail { vec![Dim::Passed] } else { shape[hidden..].to_vec() });
        array.element_shape.extend(element_shape.iter().filter(|_| element_shape.len() < array.shape.len()));
        let mut geometry = if is_tail { Geometry::whole(1) } else { view.geometry.clone() };
        if !is_tail {
            geometry.origin.drain(..hidden);
            geometry.axes.iter_mut().for_each(|axis| axis.along = axis.along.map(|along| along - hidden));
        }
        let seen = View { id: ArrayId(at), array, is_argument: true, geometry, element_rank: view.element_rank };
        self.add_numbers(&seen, span)
    }

    fn add_numbers(&mut self, seen: &View, span: Span) -> Frame {
        // A recursive helper would meet ever more starts and steps.
        let (mut frame, numbers) = (seen.frame(), seen.numbers());
        for at in 0..numbers.len() {
            let most = if at < seen.array.shape.len() {
                0
            } else if frame.is_step(at) {
                1
            } else if seen.array.is_heap {
                limits::TENSOR as i128
            } else {
                i128::MAX
            };
            frame.known[at] = frame.known[at].filter(|known| known.abs() <= most);
        }
        let number = |at: usize| Operand::Number(Scalar::new(numbers[at].clone(), Class::sized(I64)), span);
        self.operands.extend(frame.unknowns().into_iter().map(number));
        frame
    }
}

pub fn is_whole_constant(scalar: &Scalar) -> bool {
    scalar.ty.known.is_some() && scalar.class().kind() <= Kind::Int
}

impl Lowerer<'_, '_> {
    /// `scalars` has the type of each of the callee's scalar parameters.
    pub fn carried_by<'p>(&mut self, packing: &'p Packing, scalars: &[DType]) -> Res<Vec<Carried<'p>>> {
        let mut scalars = scalars.iter();
        let carried = |operand: &Operand| match operand {
            Operand::Array(at) => Ok(Carried::Array(&packing.arrays[*at])),
            Operand::Number(scalar, span) => {
                let dtype = *scalars.next().expect("the instance was made for these arguments");
                self.convert(scalar.clone(), dtype, *span).map(Carried::Number)
            }
        };
        packing.operands.iter().map(carried).collect()
    }

    pub fn args_of(&mut self, packing: &Packing, scalars: &[DType]) -> Res<Vec<Arg>> {
        let arg = |carried| match carried {
            Carried::Number(number) => Arg::Value(number),
            Carried::Array(lent) => lent.as_arg(),
        };
        Ok(self.carried_by(packing, scalars)?.into_iter().map(arg).collect())
    }

    /// Adds the parameters that carry one argument. `is_literal` says of each whether its caller passes a constant.
    pub fn receive(&mut self, name: &str, passed: &Passed, is_literal: &mut Vec<bool>) -> Value {
        let mut add = |lowerer: &mut Self, holder: Holder, literal: bool| {
            is_literal.push(literal);
            lowerer.function.params.push(Param { holder, meaning: Meaning::Argument(lowerer.function.params.len()) });
        };
        match passed {
            Passed::Scalar(class) => {
                let var = self.function.add_var(name, class.dtype);
                add(self, Holder::Var(var), class.literal);
                Scalar::new(self.function.read(var), *class).into()
            }
            Passed::Array { frame } => {
                if frame.id.0 == self.function.arrays.len() {
                    let name = Some(frame.array.name.clone()).filter(|own| !own.is_empty()).unwrap_or(name.into());
                    self.function.add_array(Array { name, ..frame.array.clone() });
                    add(self, Holder::Array(frame.id), false);
                }
                let mut unknowns = Vec::new();
                for at in frame.unknowns() {
                    let suffix = Some(frame.suffix(at)).filter(|suffix| !suffix.is_empty()).unwrap_or(".start".into());
                    let var = self.function.add_var(&format!("{name}{suffix}"), I64);
                    add(self, Holder::Var(var), false);
                    unknowns.push(self.function.read(var));
                }
                let id = self.session.twin_of(frame.id);
                Value::Array(Frame { id, array: self.function.arrays[id.0].clone(), ..frame.clone() }.filled(unknowns))
            }
            Passed::Tuple(items) => {
                let items =
                    items.iter().enumerate().map(|(at, item)| self.receive(&format!("{name}.{at}"), item, is_literal));
                Value::Tuple(items.collect())
            }
            Passed::Object(form, items) => {
                let item = |(at, item)| self.receive(&format!("{name}.{}", form.label(at)), item, is_literal);
                Object::new(form.clone(), items.iter().enumerate().map(item).collect()).into()
            }
            Passed::Fixed(value) => value.clone(),
            Passed::Named(_, inner) => self.receive(name, inner, is_literal),
            Passed::Unused | Passed::CalledAt(_) | Passed::Heap(_) => Value::None,
        }
    }
}
