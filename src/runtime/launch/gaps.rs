//! Closes the gaps in views that share memory, so that they share just the same bytes in less of it.
//!
//! Views that lie apart are put side by side. Where they all keep to a narrow band of some period, as columns of one
//! matrix do, an address splits into a row and a place in the band, and each of the two is packed in the same way.

use std::array;
use std::cmp::Reverse;
use std::ops::Range;

use num_integer::Integer;

use crate::limits::MAX_RANK;

/// Where a view's elements lie.
#[derive(Clone, Copy, Debug)]
pub struct Lattice {
    pub origin: isize,
    /// No extent is zero, and the stride is zero where it is one.
    pub extents: [isize; MAX_RANK],
    pub strides: [isize; MAX_RANK],
    pub size: isize,
}

impl Lattice {
    fn span(&self) -> Range<isize> {
        let reaches: [_; MAX_RANK] = array::from_fn(|axis| (self.extents[axis] - 1) * self.strides[axis]);
        let sum = |side: fn(isize, isize) -> isize| reaches.iter().map(|&reach| side(reach, 0)).sum::<isize>();
        self.origin + sum(isize::min)..self.origin + sum(isize::max) + self.size
    }

    /// Its rows and its places within one, if it keeps to the `period` addresses from `start` in each.
    fn split(&self, period: isize, start: isize) -> Option<(Lattice, Lattice)> {
        let row_strides = self.strides.map(|stride| (stride + period / 2).div_euclid(period));
        let strides = array::from_fn(|axis| self.strides[axis] - row_strides[axis] * period);
        let mut places = Lattice { strides, ..*self };
        let row = (places.span().start - start).div_euclid(period);
        places.origin -= row * period;
        let rows = Lattice { origin: row, strides: row_strides, size: 1, ..*self };
        (places.span().end <= start + period).then_some((rows, places))
    }
}

/// Moves the views to the addresses from zero to the result. That, and each change of an origin or a stride, is a
/// multiple of `unit`.
pub fn close(views: &mut [Lattice], unit: isize) -> isize {
    let mut order: Vec<_> = (0..views.len()).collect();
    order.sort_by_key(|&at| views[at].span().start);
    let (mut used, mut rest) = (0, &order[..]);
    while let Some(&first) = rest.first() {
        let mut end = views[first].span().end;
        let overlaps = |&&at: &&usize| {
            let span = views[at].span();
            (span.start < end).then(|| end = end.max(span.end)).is_some()
        };
        let (members, later) = rest.split_at(rest.iter().take_while(overlaps).count());
        let mut cluster: Vec<_> = members.iter().map(|&at| views[at]).collect();
        let size = close_cluster(&mut cluster, unit, end);
        members.iter().zip(cluster).for_each(|(&at, view)| views[at] = Lattice { origin: view.origin + used, ..view });
        (used, rest) = (used + size, later);
    }
    used
}

/// As [`close`], of views whose spans leave no gap from the start of the first to `end`.
fn close_cluster(views: &mut [Lattice], unit: isize, end: isize) -> isize {
    let start = views[0].span().start.div_euclid(unit) * unit;
    let size = Integer::next_multiple_of(&(end - start), &unit);
    if let Some((mut rows, mut places)) = split(views, unit) {
        let (height, width) = (close(&mut rows, 1), close(&mut places, unit));
        if height.checked_mul(width).is_some_and(|area| area < size) {
            for ((view, row), place) in views.iter_mut().zip(rows).zip(places) {
                view.origin = row.origin * width + place.origin;
                view.strides = array::from_fn(|axis| row.strides[axis] * width + place.strides[axis]);
            }
            return height * width;
        }
    }
    views.iter_mut().for_each(|view| view.origin -= start);
    size
}

/// The rows and places of the views, by the longest period that suits them all.
fn split(views: &[Lattice], unit: isize) -> Option<(Vec<Lattice>, Vec<Lattice>)> {
    let mut strides: Vec<_> = views.iter().flat_map(|view| view.strides).map(isize::abs).collect();
    strides.sort_by_key(|&stride| Reverse(stride));
    let divisors = strides.iter().scan(0, |divisor: &mut isize, stride| {
        *divisor = divisor.gcd(stride);
        Some(*divisor)
    });
    let mut periods: Vec<_> = divisors.filter(|&period| period > unit && period % unit == 0).collect();
    periods.dedup();
    periods.into_iter().find_map(|period| {
        // A band that suits them all can be slid to start where one of them does.
        let mut starts = views.iter().map(|view| {
            let strides = view.strides.map(|stride| (stride + period / 2).rem_euclid(period) - period / 2);
            Lattice { strides, ..*view }.span().start
        });
        starts.find_map(|start| views.iter().map(|view| view.split(period, start)).collect())
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    fn bytes(view: &Lattice) -> Vec<isize> {
        let along = |at: Vec<isize>, (extent, stride): (isize, isize)| {
            at.into_iter().flat_map(|at| (0..extent).map(move |index| at + index * stride)).collect()
        };
        view.extents.into_iter().zip(view.strides).chain([(view.size, 1)]).fold(vec![view.origin], along)
    }

    #[test]
    fn views_share_the_bytes_that_they_did() {
        let mut state = 1_u64;
        let mut pick = |choices: &[isize]| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            choices[(state >> 33) as usize % choices.len()]
        };
        for _ in 0..3000 {
            let mut view = || {
                let (size, extents) =
                    (pick(&[1, 4, 8]), array::from_fn(|axis| if axis < 3 { pick(&[1, 1, 2, 5]) } else { 1 }));
                let steps = [0, size, -size, 3 * size, 400, 800, -800, 808, 2400, 80_000, -160_000];
                let strides = extents.map(|extent| if extent > 1 { pick(&steps) } else { 0 });
                let origin = pick(&[0, 1, 2, 99]) * size + pick(&[0, 800, 1600, 80_000]);
                Lattice { origin, extents, strides, size }
            };
            let before = [view(), view(), view()];
            let mut after = before;
            let size = close(&mut after, 8);
            let (mut forward, mut back) = (HashMap::new(), HashMap::new());
            for (old, new) in before.iter().zip(&after) {
                for (old, new) in bytes(old).into_iter().zip(bytes(new)) {
                    let is_paired = *forward.entry(old).or_insert(new) == new && *back.entry(new).or_insert(old) == old;
                    assert!(is_paired && (0..size).contains(&new) && (new - old) % 8 == 0, "{before:?} {after:?}");
                }
            }
        }
    }

    #[test]
    fn columns_of_one_matrix_take_what_they_hold() {
        const ROW: isize = 8_000_000;
        let columns = |origin, rows, step, count| Lattice {
            origin,
            extents: [rows, count, 1, 1, 1, 1, 1, 1],
            strides: [step, 8, 0, 0, 0, 0, 0, 0],
            size: 8,
        };
        assert_eq!(close(&mut [columns(8, 300, ROW, 3), columns(ROW + 16, 299, ROW, 2)], 8), 300 * 3 * 8);
        assert_eq!(close(&mut [columns(0, 150, 2 * ROW, 2), columns(297 * ROW, 100, -3 * ROW, 2)], 8), 299 * 2 * 8);
        assert_eq!(close(&mut [columns(0, 300, ROW, 2), columns(ROW / 3 / 8 * 8, 300, ROW, 2)], 8), 300 * 4 * 8);
    }
}
