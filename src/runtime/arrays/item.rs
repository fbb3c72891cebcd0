//! The Rust types that a slice of numbers, of vectors or of matrices holds.

use super::element::Element;
use super::layout::Layout;
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::limits::MAX_RANK;

/// An [`Element`], or a Rust array of items: `[f32; 3]` is a `vec3`, and `[[f32; 3]; 3]` is a `mat3` by rows.
///
/// The axes of an item come after those of the array that holds it. So `&[[f32; 3]]` is also an `Array2D[f32]`.
pub trait Item: Copy + Send + Sync + 'static + Numbers {}

impl<T: Copy + Send + Sync + 'static + Numbers> Item for T {}

/// No other crate can name it, which seals [`Item`].
pub trait Numbers {
    const NUMBER: DType;
    const RANK: usize;
    /// 1 past the rank.
    const EXTENTS: [usize; MAX_RANK];
}

impl<T: Element> Numbers for T {
    const NUMBER: DType = T::DTYPE;
    const RANK: usize = 0;
    const EXTENTS: [usize; MAX_RANK] = [1; MAX_RANK];
}

impl<T: Item, const N: usize> Numbers for [T; N] {
    const NUMBER: DType = T::NUMBER;
    const RANK: usize = T::RANK + 1;
    const EXTENTS: [usize; MAX_RANK] = {
        assert!(N > 0 && Self::RANK < MAX_RANK, "an item is not empty, and has at most seven dimensions");
        let (mut extents, mut axis) = ([N; MAX_RANK], 1);
        while axis < MAX_RANK {
            extents[axis] = T::EXTENTS[axis - 1];
            axis += 1;
        }
        extents
    };
}

/// What the last axes of an array's layout stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Items {
    /// This many are the axes of an [`Item`].
    Numbers(usize),
    /// The last one runs over the bytes of a struct. Only the parameter that takes it says what they hold.
    Records,
}

impl Items {
    pub fn rank(self) -> usize {
        if let Items::Numbers(rank) = self { rank } else { 1 }
    }

    /// The axes of `layout` that count items, and those of one item.
    pub fn split(self, layout: &Layout) -> (&[usize], &[usize]) {
        layout.shape().split_at(layout.rank - self.rank())
    }

    /// The same items in another shape.
    pub fn reshape(self, layout: &Layout, shape: &[usize]) -> Result<Layout> {
        let (own, inner) = self.split(layout);
        let count = |shape: &[usize]| shape.iter().try_fold(1, |count: usize, &extent| count.checked_mul(extent));
        if !inner.is_empty() && count(own) != count(shape) {
            let len: usize = own.iter().product();
            return Err(error!(Value, "{len} items cannot be given the shape {shape:?}"));
        }
        layout.reshape(&[shape, inner].concat())
    }
}

pub fn shape_of<T: Item>() -> &'static [usize] {
    let extents = const { &T::EXTENTS };
    &extents[..T::RANK]
}

/// Of `len` items that exist.
#[inline]
pub fn row_of<T: Item>(len: usize) -> Layout {
    if T::RANK == 0 {
        return Layout::row(T::NUMBER, len);
    }
    Layout::nested((&[len], &[size_of::<T>() as isize]), T::NUMBER, shape_of::<T>())
}

/// Of the bytes of `len` records that exist.
pub fn row_of_records<T>(len: usize) -> Layout {
    const { assert!(size_of::<T>() > 0, "a record is not empty") };
    Layout::nested((&[len], &[size_of::<T>() as isize]), DType::U8, &[size_of::<T>()])
}
