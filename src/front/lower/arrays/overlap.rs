//! The order in which a slice is written, so that its right side is as if it had been worked out first.
//!
//! Most statements can run forward or backward. One that reverses or transposes its target writes the elements in pairs.
//! Any other holds its results back in a short queue until nothing more is to be read from their places.

use rustpython_parser::ast;

use super::access::alternatives;
use crate::diagnostic::Span;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::geometry::{Axis, chosen, compared, greatest, least};
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::front::types::view::View;
use crate::ir::Comparison::*;
use crate::ir::*;
use crate::limits;

/// Two of a function's array parameters that it takes to share no memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Apart {
    pub arrays: [ArrayId; 2],
    /// The statement that relies on it.
    pub span: Span,
}

/// A view of the target's array that the right side reads, and the condition under which it does.
type Source<'v> = (Expr, &'v View);

/// For each axis of the target, another of its axes, and whether that is counted from the end.
type Symmetry = Vec<(usize, bool)>;

fn add_sources<'v>(value: &'v Value, sources: &mut Vec<Source<'v>>) {
    if !value.is_stored() {
        return value.parts().iter().for_each(|part| add_sources(part, sources));
    }
    let mut none_earlier = Expr::bool(true);
    for (when, view) in alternatives(value) {
        sources.push((none_earlier.clone().and(when.clone()), view));
        none_earlier = none_earlier.and(when.negated());
    }
}

fn all(conditions: impl IntoIterator<Item = Expr>) -> Expr {
    conditions
        .into_iter()
        .fold(Expr::bool(true), |all, next| if next.as_int() == Some(0) { next } else { all.and(next) })
}

fn any(conditions: impl IntoIterator<Item = Expr>) -> Expr {
    conditions
        .into_iter()
        .fold(Expr::bool(false), |any, next| if next.as_int() == Some(1) { next } else { any.or(next) })
}

/// The first and the last index that a view has along an axis of its array.
fn ends(view: &View, along: usize) -> (Expr, Expr) {
    let first = view.geometry.origin[along].clone();
    let reach = |axis: usize| view.length(axis).minus(number(1)).times(view.geometry.axes[axis].step.clone());
    (first.clone(), view.geometry.axis_along(along).map(reach).into_iter().fold(first, Expr::plus))
}

/// Whether there is an axis along which one view ends before the other starts.
fn are_disjoint(a: &View, b: &View) -> Expr {
    let range = |view: &View, along: usize| {
        let first = view.geometry.origin[along].clone();
        let runs_along = view.geometry.axes.iter().enumerate().filter(|(_, axis)| axis.along == Some(along));
        runs_along.fold((first.clone(), first), |(low, high), (at, axis)| {
            let reach = view.length(at).minus(number(1)).times(axis.step.clone());
            let is_down = compared(&axis.step, Less, &number(0));
            (low.plus(chosen(is_down.clone(), reach.clone(), number(0))), high.plus(chosen(is_down, number(0), reach)))
        })
    };
    any((0..a.geometry.origin.len()).flat_map(|along| {
        let ((a_low, a_high), (b_low, b_high)) = (range(a, along), range(b, along));
        [compared(&a_high, Less, &b_low), compared(&b_high, Less, &a_low)]
    }))
}

/// How the first source that runs against the target would have to lie on it, if that pairs its elements.
fn symmetry(target: &View, sources: &[Source]) -> Option<Symmetry> {
    let of_source = |(_, source): &Source| {
        let partner = |axis: &Axis| {
            let other = source.geometry.axis_along(axis.along?).filter(|&other| other < target.geometry.axes.len())?;
            // A step that broadcasting may make zero keeps its sign in the other arm.
            let sign = |step: &Expr| {
                let mut is_negative = false;
                step.each(&mut |part| is_negative ^= part.as_int().is_some_and(|value| value < 0));
                is_negative
            };
            Some((other, sign(&axis.step) != sign(&source.geometry.axes[other].step)))
        };
        let map: Symmetry = target.geometry.axes.iter().map(partner).collect::<Option<_>>()?;
        let is_pairing = map.iter().enumerate().all(|(axis, &(other, flips))| map[other] == (axis, flips));
        (is_pairing && map.iter().enumerate().any(|(axis, &pair)| pair != (axis, false))).then_some(map)
    };
    sources.iter().filter(|_| target.geometry.axes.len() == 1 || !target.array.is_heap).find_map(of_source)
}

impl Lowerer<'_, '_> {
    /// Notes that a statement is right only if two arrays share no memory. Whoever passes them sees to that.
    pub fn keep_apart(&mut self, a: ArrayId, b: ArrayId, span: Span) {
        let arrays = [a.min(b), a.max(b)];
        let is_param = |array| self.function.is_param(Holder::Array(array)) && !self.function.arrays[array.0].is_heap;
        if a != b && is_param(a) && is_param(b) && self.apart.iter().all(|known| known.arrays != arrays) {
            self.apart.push(Apart { arrays, span: self.scope.called_at.unwrap_or(span) });
        }
    }

    /// Writes each element of `target` from `value`, which is a number or has its shape. Both have been pinned.
    pub fn fill_in_order(&mut self, target: &View, op: Option<ast::Operator>, value: &Value, span: Span) -> Res<()> {
        let mut sources = Vec::new();
        add_sources(value, &mut sources);
        sources.iter().for_each(|(_, source)| self.keep_apart(target.id, source.id, self.span));
        sources.retain(|(_, source)| source.id == target.id && !self.moves_with(source, target));
        let statement = Statement { target, op, value, span };
        if !target.array.is_heap {
            return self.write_in_order(statement, sources);
        }
        let is_elsewhere =
            |(_, source): &Source| compared(&source.geometry.origin[0], NotEqual, &target.geometry.origin[0]);
        let directly = |lowerer: &mut Self| lowerer.write_directly(&statement, Vec::new());
        self.either(all(sources.iter().map(is_elsewhere)), directly, |lowerer| {
            lowerer.write_in_order(statement, sources)
        })
    }

    fn write_in_order(&mut self, statement: Statement, sources: Vec<Source>) -> Res<()> {
        let target = statement.target;
        let axes = 0..target.geometry.axes.len();

        // Where each lag is a constant, or there is only one, some direction is always right.
        let lags = Vec::from_iter(sources.iter().map(|(_, source)| self.lags(target, source)));
        let goes = |axis: usize, order: Comparison, exempt: &[Expr]| {
            let is_ahead = |lags: &Option<Vec<[Expr; 2]>>| {
                lags.as_ref().map_or(Expr::bool(false), |lags| {
                    all(lags[axis].iter().map(|lag| compared(lag, order, &number(0))))
                })
            };
            all(lags
                .iter()
                .enumerate()
                .map(|(at, lags)| any(exempt.get(at).cloned().into_iter().chain([is_ahead(lags)]))))
        };
        let is_settled =
            |axis| [LessEqual, GreaterEqual].into_iter().any(|order| goes(axis, order, &[]).as_int() == Some(1));
        let is_one_shift = matches!(&lags[..], [Some(lags)] if lags.iter().all(|[first, last]| first == last));
        if is_one_shift || axes.clone().all(is_settled) {
            let is_backward = |axis| match goes(axis, LessEqual, &[]) {
                forward if forward.as_int() != Some(1) && goes(axis, GreaterEqual, &[]).as_int() == Some(1) => {
                    Expr::bool(true)
                }
                forward => forward.negated(),
            };
            return self.write_directly(&statement, axes.map(is_backward).collect());
        }

        let exempt = sources.iter().map(|(when, source)| any([when.clone().negated(), are_disjoint(target, source)]));
        let mut exempt: Vec<_> = exempt.collect();
        exempt.iter_mut().for_each(|is_exempt| self.pin_expr("is_apart", is_exempt));
        let has_direction =
            all(axes.clone().map(|axis| any([LessEqual, GreaterEqual].map(|order| goes(axis, order, &exempt)))));
        let is_backward = axes.map(|axis| goes(axis, LessEqual, &exempt).negated()).collect();
        let otherwise = |lowerer: &mut Self| {
            let queued = |lowerer: &mut Self| lowerer.write_through_queue(&statement, &lags, &exempt);
            let Some(symmetry) = symmetry(target, &sources) else { return queued(lowerer) };
            let suits = |((_, source), exempt): (&Source, &Expr)| {
                let same = Symmetry::from_iter((0..symmetry.len()).map(|axis| (axis, false)));
                any([exempt.clone(), lies_on(source, target, &symmetry), lies_on(source, target, &same)])
            };
            let is_paired = all(sources.iter().zip(&exempt).map(suits));
            lowerer.either(is_paired, |lowerer| lowerer.write_in_pairs(&statement, &symmetry), queued)
        };
        self.either(has_direction, |lowerer| lowerer.write_directly(&statement, is_backward), otherwise)
    }

    pub fn either(
        &mut self,
        condition: Expr,
        then: impl FnOnce(&mut Self) -> Res<()>,
        otherwise: impl FnOnce(&mut Self) -> Res<()>,
    ) -> Res<()> {
        match condition.as_int() {
            Some(0) => otherwise(self),
            Some(_) => then(self),
            None => {
                let (then, otherwise) = (self.capture(then)?.0, self.capture(otherwise)?.0);
                self.emit(StmtKind::If { condition, then, otherwise });
                Ok(())
            }
        }
    }

    /// Whether each element of `source` is the target's own, or in another row.
    fn moves_with(&self, source: &View, target: &View) -> bool {
        target.array.is_heap && self.lie_alike(source, target)
            || self.lags(target, source).is_some_and(|lags| lags.iter().flatten().all(|lag| lag.as_int() == Some(0)))
    }

    /// Along each axis, how far a source is behind the target at the first position and at the last. There are none if it
    /// runs along other axes.
    fn lags(&self, target: &View, source: &View) -> Option<Vec<[Expr; 2]>> {
        let difference = |a: &Expr, b: &Expr| if self.are_same(a, b) { number(0) } else { a.clone().minus(b.clone()) };
        let (ours, theirs) = (&target.geometry, &source.geometry);
        let of_axis = |(axis, (own, other)): (usize, (&Axis, &Axis))| {
            let Some(along) = own.along else { return other.along.is_none().then(|| [number(0), number(0)]) };
            let runs_along = theirs.axis_along(along);
            (runs_along == Some(axis) || runs_along.is_none() && other.along.is_none()).then_some(())?;
            let step = if other.along.is_some() { other.step.clone() } else { number(0) };
            let first = difference(&ours.origin[along], &theirs.origin[along]);
            let last = first.clone().plus(difference(&own.step, &step).times(target.length(axis).minus(number(1))));
            let is_down = compared(&own.step, Less, &number(0));
            Some([first, last].map(|lag| chosen(is_down.clone(), number(0).minus(lag.clone()), lag)))
        };
        // On the heap, an offset does not tell which axis a lag is along.
        (ours.axes.len() == theirs.axes.len() && (ours.axes.len() == 1 || !target.array.is_heap)).then_some(())?;
        ours.axes.iter().zip(&theirs.axes).enumerate().map(of_axis).collect()
    }

    fn write_directly(
        &mut self,
        &Statement { target, op, value, span }: &Statement,
        mut is_backward: Vec<Expr>,
    ) -> Res<()> {
        is_backward.iter_mut().for_each(|is_backward| self.pin_expr("is_backward", is_backward));
        self.each_position(&target.shape(), &is_backward, &mut |lowerer, position| {
            let element = lowerer.element_of(value, position)?;
            lowerer.store_or_update(target.place(position), op, element, span)
        })
    }

    fn write_in_pairs(&mut self, &Statement { target, op, value, span }: &Statement, symmetry: &Symmetry) -> Res<()> {
        let shape = target.shape();
        let flat = |position: &[Expr]| {
            position
                .iter()
                .zip(&shape)
                .fold(number(0), |flat, (index, length)| flat.times(length.clone()).plus(index.clone()))
        };
        self.each_position(&shape, &[], &mut |lowerer, position| {
            let index = |&(axis, flips): &(usize, bool)| match flips {
                true => shape[axis].clone().minus(number(1)).minus(position[axis].clone()),
                false => position[axis].clone(),
            };
            let partner: Vec<_> = symmetry.iter().map(index).collect();
            let both = |lowerer: &mut Self| {
                let mut pair = [lowerer.element_of(value, position)?, lowerer.element_of(value, &partner)?];
                pair.iter_mut().for_each(|element| lowerer.pin_expr("value", &mut element.expr));
                let [own, other] = pair;
                lowerer.store_or_update(target.place(position), op, own, span)?;
                let second = |lowerer: &mut Self| lowerer.store_or_update(target.place(&partner), op, other, span);
                lowerer.either(compared(&flat(position), Less, &flat(&partner)), second, |_| Ok(()))
            };
            lowerer.either(compared(&flat(position), LessEqual, &flat(&partner)), both, |_| Ok(()))
        })
    }

    fn write_through_queue(
        &mut self,
        statement: &Statement,
        lags: &[Option<Vec<[Expr; 2]>>],
        exempt: &[Expr],
    ) -> Res<()> {
        let (&Statement { target, op, value, span }, shape) = (statement, statement.target.shape());
        let mut count = shape.iter().cloned().fold(number(1), Expr::times);
        self.pin_expr("count", &mut count);
        // How many positions after an element's own it may still be read.
        let delay_of = |lags: &Option<Vec<[Expr; 2]>>| {
            let behind = |[first, last]: &[Expr; 2]| greatest(greatest(first.clone(), last.clone()), number(0));
            let along = |lag: Expr, length: &Expr| if lag.is_literal() { lag } else { least(lag, length.clone()) };
            let flat = |lags: &Vec<[Expr; 2]>| {
                lags.iter().zip(&shape).fold(number(0), |flat, (lags, length)| {
                    flat.times(length.clone()).plus(along(behind(lags), length))
                })
            };
            lags.as_ref().map_or(count.clone(), |lags| flat(lags).plus(number(1)))
        };
        let delays: Vec<_> = lags.iter().map(delay_of).collect();
        let longest = delays.iter().try_fold(1, |longest, delay| Some(delay.as_int()?.max(longest)));
        let (room, delay) = match longest.filter(|&longest| longest <= limits::OVERLAPPED as i128) {
            Some(longest) => ((longest as usize).next_power_of_two(), number(longest as usize)),
            None => {
                let needed =
                    delays.into_iter().zip(exempt).map(|(delay, exempt)| chosen(exempt.clone(), number(1), delay));
                let delay =
                    self.save("delay", greatest(least(needed.fold(number(1), greatest), count.clone()), number(1)));
                let reason = format!(
                    "the two sides of this statement overlap, and need a copy of more than the limit of {} elements",
                    limits::OVERLAPPED
                );
                self.fault_if(
                    compared(&delay, Greater, &number(limits::OVERLAPPED)),
                    SiteKind::Invalid(reason),
                    Vec::new(),
                    self.span,
                );
                (limits::OVERLAPPED, delay)
            }
        };
        let dtype = Self::dtype_of(value);
        let queue = self.scratch_array("queue", dtype, &[room], span)?;
        let in_queue = |turn: &Expr| queue.place(&[Expr::binary(BinaryOp::BitAnd, turn.clone(), number(room - 1))]);
        // An array is declared in the innermost block that uses it, and this one must outlast a turn.
        self.emit(StmtKind::Store(queue.place(&[number(0)]), Expr::zero(dtype)));
        self.count_up(number(0), count.clone().plus(delay.clone()), |lowerer, turn| {
            let write = |lowerer: &mut Self| {
                let earlier = lowerer.save("earlier", turn.clone().minus(delay.clone()));
                let (position, element) = (lowerer.unravel(&earlier, &shape), lowerer.read(in_queue(&earlier)).expr);
                lowerer.store_or_update(target.place(&position), op, Scalar::new(element, Class::sized(dtype)), span)
            };
            let read = |lowerer: &mut Self| {
                let position = lowerer.unravel(&turn, &shape);
                let element = lowerer.element_of(value, &position)?;
                lowerer.emit(StmtKind::Store(in_queue(&turn), element.expr));
                Ok(())
            };
            lowerer.either(compared(&turn, GreaterEqual, &delay), write, |_| Ok(()))?;
            lowerer.either(compared(&turn, Less, &count), read, |_| Ok(()))
        })
    }

    /// The position in `shape` that is at this place in C order.
    pub fn unravel(&mut self, flat: &Expr, shape: &[Expr]) -> Vec<Expr> {
        let (mut rest, mut position) = (flat.clone(), Vec::new());
        for length in shape[1..].iter().rev() {
            // A vector's idle lanes divide too.
            let length = greatest(length.clone(), number(1));
            position.push(self.save("k", Expr::binary(BinaryOp::Remainder, rest.clone(), length.clone()).proven()));
            rest = self.save("k", Expr::binary(BinaryOp::Divide, rest, length).proven());
        }
        position.into_iter().chain([rest]).rev().collect()
    }
}

#[derive(Clone, Copy)]
struct Statement<'v> {
    target: &'v View,
    op: Option<ast::Operator>,
    value: &'v Value,
    span: Span,
}

/// Whether each element of `source` is the target's at the position that `symmetry` gives, but for the row that it is in.
fn lies_on(source: &View, target: &View, symmetry: &Symmetry) -> Expr {
    let of_axis = |(axis, &(other, flips)): (usize, &(usize, bool))| {
        let own = &target.geometry.axes[axis];
        let Some(along) = own.along.filter(|&along| source.geometry.axis_along(along) == Some(other)) else {
            return Expr::bool(false);
        };
        let ((first, last), (start, stop)) = (ends(target, along), ends(source, along));
        let (start, stop) = if flips { (stop, start) } else { (start, stop) };
        all([
            compared(&first, Equal, &start),
            compared(&last, Equal, &stop),
            compared(&target.length(axis), Equal, &target.length(other)),
        ])
    };
    if source.geometry.axes.len() == symmetry.len() {
        all(symmetry.iter().enumerate().map(of_axis))
    } else {
        Expr::bool(false)
    }
}
