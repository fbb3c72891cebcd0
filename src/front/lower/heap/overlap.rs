//! What the function's own code can tell of two views that may share elements. The runtime settles the harder cases.

use crate::front::lower::lowerer::Lowerer;
use crate::front::types::geometry::{compared, greatest, least};
use crate::front::types::view::View;
use crate::ir::Comparison::{Equal, GreaterEqual, Less};
use crate::ir::{Expr, number};

/// The least and the greatest offset of a view's elements, if it has any.
fn ends_of(view: &View) -> [Expr; 2] {
    let start = view.geometry.origin[1].clone();
    let reach_along = |[low, high]: [Expr; 2], (axis, length): (usize, Expr)| {
        let step = &view.geometry.axes[axis].step;
        let reach = length.minus(number(1)).times(step.clone());
        match step.as_int() {
            Some(0..) => [low, high.plus(reach)],
            Some(_) => [low.plus(reach), high],
            None => [low.plus(least(reach.clone(), number(0))), high.plus(greatest(reach, number(0)))],
        }
    };
    view.shape().into_iter().enumerate().fold([start.clone(), start], reach_along)
}

impl Lowerer<'_, '_> {
    /// Whether two views of one shape are sure to have the same elements.
    pub fn lie_alike(&self, a: &View, b: &View) -> bool {
        let mut axes = a.geometry.axes.iter().zip(&b.geometry.axes);
        self.start_alike(a, b) && axes.all(|(own, other)| self.are_same(&own.step, &other.step))
    }

    pub(super) fn start_alike(&self, a: &View, b: &View) -> bool {
        let (ours, theirs) = (&a.geometry, &b.geometry);
        (a.id, ours.axes.len()) == (b.id, theirs.axes.len())
            && ours.origin.iter().zip(&theirs.origin).all(|(own, other)| self.are_same(own, other))
    }

    /// The test that the loops of a small statement may write an element of `source` before they have read it.
    pub(super) fn may_be_in_the_way(&self, source: &View, target: &View, is_in_step: bool) -> Expr {
        let (theirs, ours) = (&source.geometry, &target.geometry);
        // Views under different names seldom share a block, so a closer look would only lengthen the code.
        if source.id != target.id || !self.are_same(&theirs.origin[0], &ours.origin[0]) {
            return compared(&theirs.origin[0], Equal, &ours.origin[0]);
        }
        let ([their_first, their_last], [our_first, our_last]) = (ends_of(source), ends_of(target));
        // Those loops run only if no such row is broadcast.
        let is_row = |view: &View| matches!(&view.geometry.axes[..], [axis] if self.before_broadcasting(&axis.step).as_int() == Some(1));
        let lies_after = match is_in_step && is_row(source) && is_row(target) {
            true => compared(&their_first, GreaterEqual, &our_first),
            false => compared(&our_last, Less, &their_first),
        };
        lies_after.or(compared(&their_last, Less, &our_first)).negated()
    }
}
