//! Which elements of an array or a tensor a view of it has. Every expression here is an `I64`.

use crate::dtype::DType::I64;
use crate::ir::{BinaryOp, Comparison, Expr, number};

#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    /// Along each axis of what is viewed, the index of the view's first element.
    pub origin: Vec<Expr>,
    pub axes: Vec<Axis>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    /// The axis of what is viewed that it runs along. With none, it repeats one element.
    pub along: Option<usize>,
    pub step: Expr,
    /// With none, it runs to the end in steps of one.
    pub length: Option<Expr>,
}

/// One part of an index, which is known to be in bounds.
#[derive(Clone, Debug)]
pub enum Pick {
    At(Expr),
    Range {
        start: Expr,
        step: Expr,
        length: Expr,
    },
    All,
    /// Adds an axis of this length.
    Repeat(Expr),
}

impl Geometry {
    /// All of something with this many axes.
    pub fn whole(rank: usize) -> Geometry {
        let axis = |along| Axis { along: Some(along), step: number(1), length: None };
        Geometry { origin: vec![number(0); rank], axes: (0..rank).map(axis).collect() }
    }

    /// The same, with the lengths of its last axes known.
    pub fn ending_in(mut self, lengths: &[usize]) -> Geometry {
        let pairs = self.axes.iter_mut().rev().zip(lengths.iter().rev());
        pairs.for_each(|(axis, &length)| axis.length = Some(number(length)));
        self
    }

    /// Axes after the last pick stay as they are.
    pub fn take(&mut self, picks: &[Pick]) {
        let mut old = std::mem::take(&mut self.axes).into_iter();
        for pick in picks {
            if let Pick::Repeat(length) = pick {
                self.axes.push(Axis { along: None, step: number(0), length: Some(length.clone()) });
                continue;
            }
            let axis = old.next().expect("there are no more picks than axes");
            if let (Pick::At(start) | Pick::Range { start, .. }, Some(along)) = (pick, axis.along) {
                self.origin[along] = self.origin[along].take().plus(start.clone().times(axis.step.clone()));
            }
            match pick {
                Pick::Range { step, length, .. } => self.axes.push(Axis {
                    step: wrapping_product(axis.step, step.clone()),
                    length: Some(length.clone()),
                    ..axis
                }),
                Pick::All => self.axes.push(axis),
                Pick::At(_) | Pick::Repeat(_) => {}
            }
        }
        self.axes.extend(old);
    }

    /// Axis `k` becomes what was axis `order[k]`. Axes after those stay as they are.
    pub fn permute(&mut self, order: &[usize]) {
        let moved: Vec<_> = order.iter().map(|&axis| self.axes[axis].clone()).collect();
        self.axes.splice(..order.len(), moved);
    }

    /// The indices, in what is viewed, of the view's element at `position`.
    pub fn indices(&self, position: &[Expr]) -> Vec<Expr> {
        let mut element = self.clone();
        element.take(&Vec::from_iter(position.iter().cloned().map(Pick::At)));
        element.origin
    }

    /// The view's axis that runs along this one, if any does.
    pub fn axis_along(&self, along: usize) -> Option<usize> {
        self.axes.iter().position(|axis| axis.along == Some(along))
    }

    pub fn each_expr_mut(&mut self, visit: &mut impl FnMut(&mut Expr)) {
        self.origin.iter_mut().for_each(&mut *visit);
        for axis in &mut self.axes {
            visit(&mut axis.step);
            axis.length.iter_mut().for_each(&mut *visit);
        }
    }
}

/// The step of an axis that has one element may grow without bound, and is never used.
fn wrapping_product(a: Expr, b: Expr) -> Expr {
    let is_plain = |step: &Expr| step.as_int() == Some(1);
    if is_plain(&a) || is_plain(&b) || a.is_literal() && b.is_literal() {
        a.times(b)
    } else {
        Expr::binary(BinaryOp::Multiply, a, b)
    }
}

/// Every position in a constant shape, in C order.
pub fn positions(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> + use<> {
    let shape = shape.to_vec();
    (0..shape.iter().product()).map(move |mut flat: usize| {
        let mut position = vec![0; shape.len()];
        for (index, length) in position.iter_mut().zip(&shape).rev() {
            (*index, flat) = (flat % length, flat / length);
        }
        position
    })
}

pub fn constant_shape(shape: &[Expr]) -> Option<Vec<usize>> {
    shape.iter().map(|length| usize::try_from(length.as_int()?).ok()).collect()
}

pub fn numbers(values: &[usize]) -> Vec<Expr> {
    values.iter().copied().map(number).collect()
}

/// A comparison of two positions or lengths, which is a constant where it can be.
pub fn compared(a: &Expr, comparison: Comparison, b: &Expr) -> Expr {
    match a.as_int().zip(b.as_int()) {
        Some((a, b)) => Expr::bool(comparison.holds(Some(a.cmp(&b)))),
        None if a == b && a.is_stable() => Expr::bool(comparison.holds(Some(std::cmp::Ordering::Equal))),
        None => Expr::compare(comparison, a.clone(), b.clone()),
    }
}

/// `then if condition else otherwise`, without the choice where there is none.
pub fn chosen(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    match condition.as_int() {
        Some(0) => otherwise,
        Some(_) => then,
        None if then == otherwise && condition.is_stable() => then,
        None => Expr::select(condition, then, otherwise),
    }
}

pub fn least(a: Expr, b: Expr) -> Expr {
    a.as_int().zip(b.as_int()).map_or_else(|| Expr::binary(BinaryOp::Min, a, b), |(a, b)| Expr::int(a.min(b), I64))
}

pub fn greatest(a: Expr, b: Expr) -> Expr {
    a.as_int().zip(b.as_int()).map_or_else(|| Expr::binary(BinaryOp::Max, a, b), |(a, b)| Expr::int(a.max(b), I64))
}
