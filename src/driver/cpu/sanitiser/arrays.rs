//! Where the elements of a watched array lie.

use std::ops::Range;

use crate::fault::Element;
use crate::limits::MAX_RANK;

/// The `pk_array` of `templates/sanitiser.c`. Axes past the rank have extent 1.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct WatchedArray {
    pub number: i64,
    /// The address of the element whose indices are all zero.
    pub origin: usize,
    pub element_bytes: i64,
    pub is_local: i64,
    pub shape: [i64; MAX_RANK],
    /// In elements.
    pub strides: [i64; MAX_RANK],
}

impl WatchedArray {
    /// The axes along which the address changes, each with its stride in bytes.
    pub fn steps(&self) -> impl Iterator<Item = (usize, i64)> {
        let moves = |&axis: &usize| self.shape[axis] > 1 && self.strides[axis] != 0;
        (0..MAX_RANK).filter(moves).map(|axis| (axis, self.strides[axis] * self.element_bytes))
    }

    /// The least and greatest offset that these steps reach.
    fn reach(&self, steps: impl Iterator<Item = (usize, i64)>) -> (i64, i64) {
        let ends = steps.map(|(axis, step)| (self.shape[axis] - 1) * step);
        ends.fold((0, 0), |(least, most), end| (least + end.min(0), most + end.max(0)))
    }

    /// The addresses from its lowest byte to its highest, unless it is empty.
    pub fn span(&self) -> Option<Range<usize>> {
        let at = |offset: i64| self.origin.wrapping_add_signed(offset as isize);
        (!self.shape.contains(&0)).then(|| {
            let (least, most) = self.reach(self.steps());
            at(least)..at(most + self.element_bytes)
        })
    }

    /// An element that holds the byte at `address`.
    pub fn element_at(&self, address: usize) -> Option<Element> {
        let mut steps: Vec<_> = self.steps().collect();
        steps.sort_by_key(|&(_, step)| -step.abs());
        let index = self.index_at(address.wrapping_sub(self.origin) as i64, &steps)?;
        Some(Element { array: self.number as usize, index })
    }

    /// Tries the indices that leave the rest within the smaller steps' reach: just one, unless the axes interleave.
    fn index_at(&self, offset: i64, steps: &[(usize, i64)]) -> Option<[i64; MAX_RANK]> {
        let Some((&(axis, step), smaller)) = steps.split_first() else {
            return (0..self.element_bytes).contains(&offset).then_some([0; MAX_RANK]);
        };
        let (least, most) = self.reach(smaller.iter().copied());
        let [a, b] = [least, most + self.element_bytes].map(|rest| (offset - rest) / step);
        (a.min(b).max(0)..=a.max(b).min(self.shape[axis] - 1)).find_map(|at| {
            let mut index = self.index_at(offset - at * step, smaller)?;
            index[axis] = at;
            Some(index)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_of_every_layout_leads_back_to_its_element() {
        for strides in [[12, 4, 1], [1, 2, 6], [-24, 8, -2], [0, 1, 1], [5, 3, 2]] {
            let (shape, strides) = ([2, 3, 4, 1, 1, 1, 1, 1], std::array::from_fn(|axis| strides[axis.min(2)]));
            let array = WatchedArray { number: 0, origin: 1000, element_bytes: 4, is_local: 0, shape, strides };
            let start = |index: &[i64]| 1000 + 4 * (0..3).map(|axis| index[axis] * strides[axis]).sum::<i64>();
            let starts: Vec<_> = (0..24).map(|at| start(&[at / 12, at / 4 % 3, at % 4])).collect();
            for address in 800..1200 {
                let wanted = starts.iter().copied().find(|start| (0..4).contains(&(address - start)));
                assert_eq!(array.element_at(address as usize).map(|found| start(&found.index)), wanted);
                assert!(wanted.is_none() || array.span().unwrap().contains(&(address as usize)));
            }
        }
    }
}
