//! Where an array's elements lie, relative to the one whose indices are all zero.

use std::array;
use std::ops::Range;

use num_integer::Integer;

use crate::compile::ArgFacts;
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::limits::MAX_RANK;
use crate::signature::ParamType;

/// The number of elements, and the bytes of the span, both fit an `isize`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub dtype: DType,
    pub rank: usize,
    /// 1 past the rank.
    extents: [usize; MAX_RANK],
    /// In bytes, and 0 past the rank. Where a stride cannot matter it is C order's, so that like arrays look alike.
    strides: [isize; MAX_RANK],
}

impl Layout {
    /// `len` elements in a row, which exist.
    #[inline]
    pub fn row(dtype: DType, len: usize) -> Layout {
        Layout::along(dtype, len, dtype.size() as isize)
    }

    #[inline(always)]
    fn along(dtype: DType, len: usize, stride: isize) -> Layout {
        let mut layout = Layout { dtype, rank: 1, extents: [1; MAX_RANK], strides: [0; MAX_RANK] };
        (layout.extents[0], layout.strides[0]) = (len, stride);
        layout
    }

    pub fn c_order(dtype: DType, shape: &[usize]) -> Result<Layout> {
        let rank = shape.len();
        if rank > MAX_RANK {
            return Err(error!(Value, "an array has at most {MAX_RANK} dimensions, but this one has {rank}"));
        }
        let mut layout = Layout { dtype, rank, extents: [1; MAX_RANK], strides: [0; MAX_RANK] };
        let mut stride = dtype.size() as isize;
        for (axis, &extent) in shape.iter().enumerate().rev() {
            (layout.extents[axis], layout.strides[axis]) = (extent, stride);
            let next = isize::try_from(extent.max(1)).ok().and_then(|extent| extent.checked_mul(stride));
            stride = next.ok_or_else(|| error!(Value, "an array of {dtype} with shape {shape:?} is too large"))?;
        }
        Ok(layout)
    }

    pub fn strided(dtype: DType, shape: &[usize], strides: &[isize]) -> Result<Layout> {
        Layout::c_order(dtype, shape)?;
        if strides.len() != shape.len() {
            return Err(error!(Value, "the shape {shape:?} and the strides {strides:?} differ in length"));
        }
        let layout = Layout::existing(dtype, shape, strides);
        let reach =
            |axis: usize| layout.extents[axis].saturating_sub(1) as u128 * layout.strides[axis].unsigned_abs() as u128;
        if (0..layout.rank).map(reach).sum::<u128>() + dtype.size() as u128 > isize::MAX as u128 {
            return Err(error!(Value, "the shape {shape:?} and the strides {strides:?} reach past all memory"));
        }
        Ok(layout)
    }

    /// The layout of an array that exists, and so needs no check.
    #[inline(always)]
    pub fn existing(dtype: DType, shape: &[usize], strides: &[isize]) -> Layout {
        if let (&[len @ (2..)], &[stride, ..]) = (shape, strides) {
            return Layout::along(dtype, len, stride);
        }
        let mut layout = Layout { dtype, rank: shape.len(), extents: [1; MAX_RANK], strides: [0; MAX_RANK] };
        let mut c_stride = dtype.size() as isize;
        for (axis, &extent) in shape.iter().enumerate().rev() {
            layout.extents[axis] = extent;
            layout.strides[axis] = if extent > 1 && !shape.contains(&0) { strides[axis] } else { c_stride };
            c_stride = c_stride.wrapping_mul(extent.max(1) as isize);
        }
        layout
    }

    /// Of an array that exists, with these extents and strides, each of whose items is a block of the shape `inner` in C
    /// order. Together they have at most `MAX_RANK` axes.
    pub fn nested(outer: (&[usize], &[isize]), dtype: DType, inner: &[usize]) -> Layout {
        let (mut extents, mut strides, rank) = ([1; MAX_RANK], [0; MAX_RANK], outer.0.len());
        extents[..rank].copy_from_slice(outer.0);
        strides[..rank].copy_from_slice(&outer.1[..rank]);
        let mut stride = dtype.size();
        for (axis, &extent) in inner.iter().enumerate().rev() {
            (extents[rank + axis], strides[rank + axis]) = (extent, stride as isize);
            stride *= extent;
        }
        Layout::existing(dtype, &extents[..rank + inner.len()], &strides)
    }

    /// The same elements in another shape.
    pub fn reshape(&self, shape: &[usize]) -> Result<Layout> {
        let layout = Layout::c_order(self.dtype, shape)?;
        if layout.len() != self.len() {
            return Err(error!(Value, "{} elements cannot be given the shape {shape:?}", self.len()));
        }
        if *self != Layout::c_order(self.dtype, self.shape())? {
            return Err(error!(Value, "only an array that is contiguous in C order can be given another shape"));
        }
        Ok(layout)
    }

    /// With its first `axes` axes in reverse order.
    pub fn transpose(&self, axes: usize) -> Layout {
        let mut turned = *self;
        turned.extents[..axes].reverse();
        turned.strides[..axes].reverse();
        Layout::existing(self.dtype, turned.shape(), &turned.strides)
    }

    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.extents[..self.rank]
    }

    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides[..self.rank]
    }

    /// The extent and the stride of each axis.
    #[inline]
    fn axes(&self) -> impl Iterator<Item = (usize, isize)> + Clone {
        self.shape().iter().copied().zip(self.strides().iter().copied())
    }

    /// The same elements as a type of the same size, behind as many axes of 1 as make `rank`.
    pub fn with_rank(&self, rank: usize, dtype: DType) -> Layout {
        let (mut extents, mut strides) = (self.extents, self.strides);
        extents[..rank].rotate_left(self.rank);
        strides[..rank].rotate_left(self.rank);
        Layout::existing(dtype, &extents[..rank], &strides)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.len() * self.dtype.size()
    }

    #[inline]
    pub fn param_type(&self) -> ParamType {
        ParamType::Array { dtype: self.dtype, rank: self.rank }
    }

    /// The bytes from the lowest element to the end of the highest.
    #[inline]
    pub fn span(&self) -> Range<isize> {
        if let (1, len @ (1..), stride @ (0..)) = (self.rank, self.extents[0], self.strides[0]) {
            return 0..(len as isize - 1) * stride + self.dtype.size() as isize;
        }
        if self.len() == 0 {
            return 0..0;
        }
        let mut span = 0..self.dtype.size() as isize;
        for (extent, stride) in self.axes() {
            let reach = (extent as isize - 1) * stride;
            span = span.start + reach.min(0)..span.end + reach.max(0);
        }
        span
    }

    /// Whether strides can be counted in elements.
    #[inline]
    pub fn has_whole_strides(&self) -> bool {
        self.strides().iter().all(|&stride| is_multiple(stride as usize, self.dtype.size()))
    }

    /// False when no two elements share a byte. It may be true of some intricate layouts where none do.
    #[inline]
    pub fn may_overlap_itself(&self) -> bool {
        if self.rank == 1 {
            return self.extents[0] > 1 && self.strides[0].unsigned_abs() < self.dtype.size();
        }
        // Each step must clear all that the smaller steps cover.
        let steps = self.steps().enumerate();
        steps.clone().any(|(axis, (_, step))| {
            let smaller = steps.clone().filter(|&(other, (_, size))| (size, other) < (step, axis));
            step < self.dtype.size() + smaller.map(|(_, (extent, size))| (extent - 1) * size).sum::<usize>()
        })
    }

    /// The extent and the size of the stride, for each axis that has several elements.
    #[inline]
    fn steps(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        self.axes().filter(|&(extent, _)| extent > 1).map(|(extent, stride)| (extent, stride.unsigned_abs()))
    }

    /// Whether its elements and the other's, whose lowest lies `distance` bytes after its own, take turns within a period.
    pub fn interleaves(&self, other: &Layout, distance: isize) -> bool {
        // The steps from `least` up make the period, and the smaller ones stay within it, as along a field's own axes.
        let steps = self.steps().chain(other.steps()).map(|(_, step)| step);
        steps.clone().any(|least| {
            let period = steps.clone().filter(|&step| step > least).fold(least, |period, step| period.gcd(&step));
            let width = |layout: &Layout| {
                let within = layout.steps().filter(|&(_, step)| step < least);
                layout.dtype.size() + within.map(|(extent, step)| (extent - 1) * step).sum::<usize>()
            };
            let phase = distance.checked_rem_euclid(period as isize).map(|phase| phase as usize);
            phase.is_some_and(|phase| width(self) <= phase && width(other) <= period - phase)
        })
    }

    /// Without the repeats that a stride of zero makes.
    pub fn distinct(&self) -> Layout {
        let extents = array::from_fn(|axis| if self.strides[axis] == 0 { 1 } else { self.extents[axis] });
        Layout { extents, ..*self }
    }

    /// Whether the elements fill their span, in whatever order.
    pub fn is_dense(&self) -> bool {
        !self.distinct().may_overlap_itself() && self.distinct().bytes() == self.span().len()
    }

    /// The same shape with no gaps, in C order. Elements that a stride of zero repeats are still held once.
    pub fn packed(&self) -> Layout {
        let mut packed = *self;
        let mut stride = self.dtype.size() as isize;
        for axis in (0..self.rank).rev().filter(|&axis| self.strides[axis] != 0) {
            packed.strides[axis] = stride;
            stride *= self.extents[axis].max(1) as isize;
        }
        packed
    }

    /// The offset of each distinct element, in C order.
    pub fn offsets(&self) -> impl Iterator<Item = isize> + use<> {
        self.distinct().all_offsets()
    }

    /// The offset of the element at each index, in C order.
    pub fn all_offsets(&self) -> impl Iterator<Item = isize> + use<> {
        let [joined] = Layout::joined([*self]);
        let (len, step) = joined.axes().last().unwrap_or((1, 0));
        Layout::rows([joined]).flat_map(move |[row]| (0..len as isize).map(move |at| row + at * step))
    }

    /// The same elements of layouts of one shape, along the fewest axes that keep their order. There is at least one.
    pub fn joined<const N: usize>(layouts: [Layout; N]) -> [Layout; N] {
        let mut joined = layouts.map(|layout| Layout::row(layout.dtype, 1));
        for (axis, &extent) in layouts[0].shape().iter().enumerate().filter(|&(_, &extent)| extent != 1) {
            let last = joined[0].rank - 1;
            let goes_on = |(new, old): (&Layout, &Layout)| {
                new.extents[last] == 1 || old.strides[axis].checked_mul(extent as isize) == Some(new.strides[last])
            };
            let at = if joined.iter().zip(&layouts).all(goes_on) { last } else { last + 1 };
            for (new, old) in joined.iter_mut().zip(&layouts) {
                (new.rank, new.extents[at], new.strides[at]) = (at + 1, new.extents[at] * extent, old.strides[axis]);
            }
        }
        joined
    }

    /// In C order, the offset of each row along the last axis, in each of these layouts of one shape.
    pub fn rows<const N: usize>(layouts: [Layout; N]) -> impl Iterator<Item = [isize; N]> {
        let (outer, extents) = (layouts[0].rank.saturating_sub(1), layouts[0].extents);
        let (mut index, mut offsets) = ([0; MAX_RANK], [0; N]);
        (0..extents[..outer].iter().product::<usize>()).map(move |_| {
            let row = offsets;
            for axis in (0..outer).rev() {
                let wraps = index[axis] + 1 == extents[axis];
                let moves = if wraps { -(index[axis] as isize) } else { 1 };
                index[axis] = index[axis].wrapping_add_signed(moves);
                offsets.iter_mut().zip(&layouts).for_each(|(offset, layout)| *offset += moves * layout.strides[axis]);
                if !wraps {
                    break;
                }
            }
            row
        })
    }

    /// For a layout that has whole strides.
    #[inline]
    pub fn facts(&self) -> ArgFacts {
        // An element's size is a power of two, so a shift divides by it.
        let shift = self.dtype.size().trailing_zeros();
        ArgFacts::Array {
            shape: self.extents.map(|extent| extent as i64),
            strides: self.strides.map(|stride| (stride >> shift) as i64),
        }
    }
}

/// Whether `bytes` is a multiple of `size`, which is a power of two. Each launch asks, and a division would be slow.
#[inline]
pub fn is_multiple(bytes: usize, size: usize) -> bool {
    bytes & (size - 1) == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(shape: &[usize], strides: &[isize]) -> Layout {
        Layout::strided(DType::F32, shape, strides).unwrap()
    }

    #[test]
    fn span_overlap_and_density() {
        let cases = [
            (layout(&[2, 3], &[12, 4]), 0..24, false, true),
            (layout(&[2, 3], &[4, 8]), 0..24, false, true),
            (layout(&[2, 3], &[-12, 4]), -12..12, false, true),
            (layout(&[3], &[8]), 0..20, false, false),
            (layout(&[5, 3], &[0, 4]), 0..12, true, true),
            (layout(&[3, 3], &[4, 4]), 0..20, true, false),
            (layout(&[1, 3], &[999, 4]), 0..12, false, true),
            (layout(&[0, 3], &[-999, 7]), 0..0, false, true),
        ];
        for (layout, span, overlaps, dense) in cases {
            assert_eq!((layout.span(), layout.may_overlap_itself(), layout.is_dense()), (span, overlaps, dense));
        }
    }

    #[test]
    fn joined_axes_reach_the_same_elements_in_the_same_order() {
        let deep = layout(&[2, 1, 3, 2, 2], &[-200, 7, 16, 8, 4]);
        assert_eq!(Layout::joined([deep]), [layout(&[2, 12], &[-200, 4])]);
        assert!(deep.offsets().eq([0, -200].into_iter().flat_map(|row| (0..12).map(move |at| row + 4 * at))));
        assert!(layout(&[2, 2, 2], &[4, 40, 12]).offsets().eq([0, 12, 40, 52, 4, 16, 44, 56]));
    }

    #[test]
    fn fields_of_records_interleave() {
        let (vector, number) = (layout(&[5, 4, 3], &[112, -28, 4]), layout(&[20], &[28]));
        let apart = |a: &Layout, b| Vec::from_iter((-28..28).step_by(4).filter(|&at| a.interleaves(b, at)));
        assert_eq!(apart(&vector, &vector), [-16, -12, 12, 16]);
        assert_eq!(apart(&vector, &number), [-16, -12, -8, -4, 12, 16, 20, 24]);
        assert_eq!(apart(&number, &layout(&[20], &[4])), []);
    }

    #[test]
    fn absurd_layouts_are_refused() {
        assert!(Layout::c_order(DType::F64, &[1 << 40, 1 << 40]).is_err());
        assert!(Layout::c_order(DType::F64, &[0, usize::MAX]).is_err());
        assert!(Layout::c_order(DType::F64, &[1; 9]).is_err());
        assert!(Layout::strided(DType::F64, &[3], &[isize::MIN]).is_err());
        assert!(layout(&[2, 3], &[4, 8]).reshape(&[6]).is_err());
    }
}
