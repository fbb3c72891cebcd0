//! What the runtime decides about a statement on a whole array: whether it needs a copy, and the order of its axes.

use super::heap::HeapView;
use crate::error::Result;
use crate::runtime::arrays::footprint::{self, HOST_SPACE, may_share};

/// Whether writing `target` may change an element of `source` before it is read.
pub fn is_entangled(target: &HeapView, source: &HeapView, is_in_step: bool) -> Result<bool> {
    if target.block != source.block {
        return Ok(false);
    }
    if is_in_step && target.offset == source.offset && move_alike(target, source) {
        return Ok(false);
    }
    let layouts = [target.layout()?, source.layout()?];
    let [ours, theirs] = [(target, &layouts[0]), (source, &layouts[1])]
        .map(|(view, layout)| footprint::of((HOST_SPACE, view.shift()), layout));
    Ok(may_share([&ours, &theirs], layouts.each_ref().map(Some)))
}

fn move_alike(target: &HeapView, source: &HeapView) -> bool {
    let is_alike = |(own, other): (&[i64; 2], &[i64; 2])| own[0] == other[0] || own[1] <= 1;
    target.dtype.size() == source.dtype.size() && target.axes.iter().zip(&source.axes).all(is_alike)
}

/// Whether a loop in C order reads each element of a source that is in step with `target` before it could write there.
pub fn lies_ahead(target: &HeapView, source: &HeapView) -> bool {
    let further = |reach: i64, &[step, length]: &[i64; 2]| {
        if length <= 1 { Some(reach) } else { (step > reach).then(|| reach + step * (length - 1)) }
    };
    source.offset >= target.offset
        && move_alike(target, source)
        && target.axes.iter().rev().try_fold(0, further).is_some()
}

/// The view with each element only once, where it is broadcast.
pub fn without_repeats(view: &HeapView) -> HeapView {
    let once = |&[step, length]: &[i64; 2]| [step, if step == 0 { length.min(1) } else { length }];
    HeapView { axes: view.axes.iter().map(once).collect(), ..view.clone() }
}

/// Puts the axes of views of one shape in the order of the first one's memory, and joins each to the next where that goes on
/// in all of them. So rows are as long as they can be. The rank stays, with axes of one in front.
pub fn lengthen_rows(views: &mut [&mut HeapView]) {
    let rank = views[0].axes.len();
    for sorted in 1..rank {
        for axis in (1..=sorted).rev() {
            let reach = |axis: usize| match views[0].axes[axis] {
                [_, 1] => u64::MAX,
                [step, _] => step.unsigned_abs(),
            };
            if reach(axis - 1) < reach(axis) {
                views.iter_mut().for_each(|view| view.axes.swap(axis - 1, axis));
            }
        }
    }
    let mut inner = rank - 1;
    for _ in 1..rank {
        let goes_on = |view: &&mut HeapView| {
            view.axes[inner][0].checked_mul(view.axes[inner][1]) == Some(view.axes[inner - 1][0])
        };
        if !views.iter().all(goes_on) {
            inner -= 1;
            continue;
        }
        for view in views.iter_mut() {
            view.axes[inner][1] *= view.axes[inner - 1][1];
            view.axes[inner - 1] = [0, 1];
            view.axes[..inner].rotate_right(1);
        }
    }
}

/// The steps with which the elements of `view`, in C order, have another shape of the same size.
pub fn steps_for(view: &HeapView, shape: &[i64]) -> Option<Vec<i64>> {
    let mut old = view.axes.iter().rev().filter(|axis| axis[1] != 1).peekable();
    // What is left of the old axes that have been joined so far.
    let ([mut step, mut length], mut steps) = ([1, 1], vec![1; shape.len()]);
    for (axis, &wanted) in shape.iter().enumerate().rev().filter(|_| !shape.contains(&0)) {
        while length % wanted != 0 {
            let &[next_step, next_length] = old.next()?;
            step = Some(next_step).filter(|_| length == 1).or((step * length == next_step).then_some(step))?;
            length *= next_length;
        }
        steps[axis] = step;
        (step, length) = (step * wanted, length / wanted);
    }
    Some(steps)
}
