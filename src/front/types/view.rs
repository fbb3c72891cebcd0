//! An array, or some of its elements.

use super::geometry::{Axis, Geometry, Pick};
use crate::dtype::DType::{self, I64};
use crate::ir::{Array, ArrayId, Dim, Expr, ExprKind, Place, number};
use crate::signature::ParamType;
use crate::structure::tensor_name;

/// The axis of the heap that every axis of a view of it runs along. The other is that of its blocks.
const OFFSET: usize = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub id: ArrayId,
    pub array: Array,
    /// It was passed in, and so exists throughout the function.
    pub is_argument: bool,
    pub geometry: Geometry,
    /// How many of its last axes are those of its elements, which are then tensors. Their lengths are constants.
    pub element_rank: usize,
}

/// All that a view is, but for the numbers in its geometry that are known only at run time.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub id: ArrayId,
    pub array: Array,
    pub is_argument: bool,
    /// The axis that each runs along, and whether it has a length of its own.
    pub axes: Vec<(Option<usize>, bool)>,
    /// Those of [`View::numbers`] that are constants.
    pub known: Vec<Option<i128>>,
    pub element_rank: usize,
}

impl View {
    pub fn whole(id: ArrayId, array: Array) -> View {
        let geometry = Geometry::whole(array.shape.len()).ending_in(&array.element_shape);
        View { id, is_argument: false, geometry, element_rank: array.element_shape.len(), array }
    }

    /// `origin` is a block and an offset, and each axis has a step and a length.
    pub fn on_heap(dtype: DType, origin: [Expr; 2], axes: Vec<[Expr; 2]>) -> View {
        let axes =
            axes.into_iter().map(|[step, length]| Axis { along: Some(OFFSET), step, length: Some(length) }).collect();
        let geometry = Geometry { origin: origin.into(), axes };
        View { id: ArrayId::heap(dtype), array: Array::heap(dtype), is_argument: true, geometry, element_rank: 0 }
    }

    /// The memory of a view of the heap as another type, which has this many elements for each of its own. It takes the
    /// one of those at `part`.
    pub fn as_type(&self, dtype: DType, parts: usize, part: usize) -> View {
        let (origin, scaled) = (&self.geometry.origin, |count: &Expr| count.clone().times(number(parts)));
        let axes = self.geometry.axes.iter().zip(self.shape()).map(|(axis, length)| [scaled(&axis.step), length]);
        View::on_heap(dtype, [origin[0].clone(), scaled(&origin[OFFSET]).plus(number(part))], axes.collect())
    }

    /// Not counting its elements' axes.
    pub fn rank(&self) -> usize {
        self.geometry.axes.len() - self.element_rank
    }

    pub fn length(&self, axis: usize) -> Expr {
        match &self.geometry.axes[axis] {
            Axis { length: Some(length), .. } => length.clone(),
            Axis { along, .. } => {
                let along = along.expect("an axis that repeats has a length");
                let extent = match self.array.shape[along] {
                    Dim::Fixed(extent) => Expr::int(extent.into(), I64),
                    _ => Expr::new(ExprKind::Extent(self.id, along), I64),
                };
                extent.minus(self.geometry.origin[along].clone())
            }
        }
    }

    /// With its elements' axes.
    pub fn shape(&self) -> Vec<Expr> {
        (0..self.geometry.axes.len()).map(|axis| self.length(axis)).collect()
    }

    pub fn take(&mut self, picks: &[Pick]) {
        let outer = self.rank();
        self.geometry.take(picks);
        // What is left of an element's axes stays an element, as long as its shape is constant.
        let taken = picks.iter().filter(|pick| !matches!(pick, Pick::Repeat(_))).skip(outer);
        self.element_rank -= taken.filter(|pick| matches!(pick, Pick::At(_))).count();
        let is_constant = |axis: &Axis| axis.along.is_some() && axis.length.as_ref().is_some_and(Expr::is_literal);
        if !self.geometry.axes[self.rank()..].iter().all(is_constant) {
            self.element_rank = 0;
        }
        // So views of one rank are alike, and one set of variables can hold any.
        self.geometry.axes.iter_mut().filter(|_| self.array.is_heap).for_each(|axis| axis.along = Some(OFFSET));
    }

    pub fn place(&self, position: &[Expr]) -> Place {
        Place { array: self.id, indices: self.geometry.indices(position) }
    }

    /// How many of the array's first axes it has one index on.
    pub fn fixed_axes(&self) -> usize {
        (0..self.geometry.origin.len()).take_while(|&axis| self.geometry.axis_along(axis).is_none()).count()
    }

    /// Whether it is the rest of a row, from some element on, as compyle's `address` gives.
    pub fn is_tail(&self) -> bool {
        let last = self.geometry.origin.len() - 1;
        matches!(self.geometry.axes[..], [Axis { along: Some(along), length: None, .. }] if along == last)
            && self.geometry.origin[last].as_int() != Some(0)
    }

    /// Its origin, and then the step and the length of each axis.
    pub fn numbers(&self) -> Vec<Expr> {
        let of_axes = self.geometry.axes.iter().enumerate().flat_map(|(at, axis)| [axis.step.clone(), self.length(at)]);
        self.geometry.origin.iter().cloned().chain(of_axes).collect()
    }

    pub fn frame(&self) -> Frame {
        let known = self.numbers().iter().map(Expr::as_int).collect();
        let axes = self.geometry.axes.iter().map(|axis| (axis.along, axis.length.is_some())).collect();
        let View { id, is_argument, element_rank, .. } = *self;
        Frame { id, array: self.array.clone(), is_argument, axes, known, element_rank }
    }

    /// As an annotation would have it.
    pub fn type_name(&self) -> String {
        let (dtype, rank) = (self.array.dtype, self.rank());
        match super::geometry::constant_shape(&self.shape()[rank..]).filter(|shape| !shape.is_empty()) {
            Some(shape) if rank == 1 => format!("Array[{}]", tensor_name(dtype, &shape)),
            Some(shape) => format!("Array{rank}D[{}]", tensor_name(dtype, &shape)),
            None => ParamType::Array { dtype, rank }.to_string(),
        }
    }
}

impl Frame {
    /// Whether one set of variables can hold the geometry of either.
    pub fn is_like(&self, other: &Frame) -> bool {
        self.id == other.id && self.element_rank == other.element_rank && self.alongs() == other.alongs()
    }

    pub fn alongs(&self) -> Vec<Option<usize>> {
        self.axes.iter().map(|axis| axis.0).collect()
    }

    /// Whether one name can stand for either.
    pub fn has_type_of(&self, other: &Frame) -> bool {
        let kind = |frame: &Frame| (frame.array.dtype, frame.axes.len(), frame.element_rank);
        kind(self) == kind(other)
    }

    /// Makes it hold for a view that is like it, too.
    pub fn widen(&mut self, other: &Frame) {
        self.axes.iter_mut().zip(&other.axes).for_each(|(axis, other)| axis.1 |= other.1);
        self.known.iter_mut().zip(&other.known).for_each(|(known, other)| *known = known.filter(|_| known == other));
    }

    /// The positions in [`View::numbers`] of those that it lacks.
    pub fn unknowns(&self) -> Vec<usize> {
        let rank = self.array.shape.len();
        let is_implied = |at: usize| at >= rank && (at - rank) % 2 == 1 && !self.axes[(at - rank) / 2].1;
        (0..self.known.len()).filter(|&at| self.known[at].is_none() && !is_implied(at)).collect()
    }

    /// Whether the number at this position is a step, which alone may be negative.
    pub fn is_step(&self, at: usize) -> bool {
        at.checked_sub(self.array.shape.len()).is_some_and(|at| at % 2 == 0)
    }

    /// What follows a view's name in that of the variable for this number.
    pub fn suffix(&self, at: usize) -> String {
        let Some(of_axes) = at.checked_sub(self.array.shape.len()) else {
            return if at == 0 { String::new() } else { format!(".{at}") };
        };
        let axis = if self.axes.len() == 1 { String::new() } else { (of_axes / 2).to_string() };
        format!(".{}{axis}", if self.is_step(at) { "step" } else { "len" })
    }

    /// The view that has these for its [`Frame::unknowns`].
    pub fn filled(self, unknowns: Vec<Expr>) -> View {
        let mut numbers: Vec<_> = self.known.iter().map(|known| Expr::int(known.unwrap_or(0), I64)).collect();
        self.unknowns().into_iter().zip(unknowns).for_each(|(at, number)| numbers[at] = number);
        let Frame { id, array, is_argument, element_rank, axes, .. } = self;
        let of_axes = numbers.split_off(array.shape.len());
        let axis = |((along, has_length), pair): ((_, bool), &[Expr])| Axis {
            along,
            step: pair[0].clone(),
            length: has_length.then(|| pair[1].clone()),
        };
        let geometry = Geometry { origin: numbers, axes: axes.into_iter().zip(of_axes.chunks(2)).map(axis).collect() };
        View { id, array, is_argument, geometry, element_rank }
    }
}
