//! Where an array's elements lie, relative to the one whose indices are all zero.

use std::array;
use std::ops::Range;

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
        Layout { dtype, rank: 1, extents: [len, 1, 1], strides: [dtype.size() as isize, 0, 0] }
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
            return Layout { strides: [stride, 0, 0], ..Layout::row(dtype, len) };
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

    pub fn transpose(&self) -> Layout {
        let mut turned = *self;
        turned.extents[..self.rank].reverse();
        turned.strides[..self.rank].reverse();
        Layout::existing(self.dtype, turned.shape(), &turned.strides)
    }

    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.extents[..self.rank]
    }

    pub fn strides(&self) -> &[isize] {
        &self.strides[..self.rank]
    }

    /// The same elements as a type of the same size, behind as many axes of 1 as make `MAX_RANK`.
    pub fn with_max_rank(&self, dtype: DType) -> Layout {
        let (mut extents, mut strides) = (self.extents, self.strides);
        extents.rotate_left(self.rank);
        strides.rotate_left(self.rank);
        Layout::existing(dtype, &extents, &strides)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.extents.iter().product()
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
        if let (1, [len @ (1..), ..], [stride @ (0..), ..]) = (self.rank, self.extents, self.strides) {
            return 0..(len as isize - 1) * stride + self.dtype.size() as isize;
        }
        if self.len() == 0 {
            return 0..0;
        }
        let mut span = 0..self.dtype.size() as isize;
        for (extent, stride) in self.extents.into_iter().zip(self.strides) {
            let reach = (extent as isize - 1) * stride;
            span = span.start + reach.min(0)..span.end + reach.max(0);
        }
        span
    }

    /// Whether strides can be counted in elements.
    #[inline]
    pub fn has_whole_strides(&self) -> bool {
        self.strides.iter().all(|&stride| is_multiple(stride as usize, self.dtype.size()))
    }

    /// False when no two elements share a byte. It may be true of some intricate layouts where none do.
    #[inline]
    pub fn may_overlap_itself(&self) -> bool {
        if self.rank == 1 {
            return self.extents[0] > 1 && self.strides[0].unsigned_abs() < self.dtype.size();
        }
        let mut axes: [_; MAX_RANK] = array::from_fn(|axis| (self.strides[axis].unsigned_abs(), self.extents[axis]));
        axes.sort_unstable();
        let mut covered = self.dtype.size();
        axes.into_iter().filter(|&(_, extent)| extent > 1).any(|(stride, extent)| {
            let overlaps = stride < covered;
            covered += stride * (extent - 1);
            overlaps
        })
    }

    /// Whether its elements and the other's, whose lowest lies `distance` bytes after its own, take turns within a period.
    pub fn interleaves(&self, other: &Layout, distance: isize) -> bool {
        fn divisor(a: usize, b: usize) -> usize {
            if b == 0 { a } else { divisor(b, a % b) }
        }
        let steps = [self, other].into_iter().flat_map(|layout| layout.extents.into_iter().zip(layout.strides));
        let period = steps.filter(|&(extent, _)| extent > 1).map(|(_, stride)| stride.unsigned_abs()).fold(0, divisor);
        let phase = distance.checked_rem_euclid(period as isize).map(|phase| phase as usize);
        phase.is_some_and(|phase| self.dtype.size() <= phase && phase + other.dtype.size() <= period)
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
        let ([a, b, c], [x, y, z]) = (self.distinct().extents.map(|extent| extent as isize), self.strides);
        (0..a).flat_map(move |i| (0..b).flat_map(move |j| (0..c).map(move |k| i * x + j * y + k * z)))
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
    fn absurd_layouts_are_refused() {
        assert!(Layout::c_order(DType::F64, &[1 << 40, 1 << 40]).is_err());
        assert!(Layout::c_order(DType::F64, &[0, usize::MAX]).is_err());
        assert!(Layout::c_order(DType::F64, &[1, 1, 1, 1]).is_err());
        assert!(Layout::strided(DType::F64, &[3], &[isize::MIN]).is_err());
        assert!(layout(&[2, 3], &[4, 8]).reshape(&[6]).is_err());
    }
}
