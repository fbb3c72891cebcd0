//! Views of the host's memory.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::footprint::{self, Footprint, HOST_SPACE};
use super::item::{self, Item, Items};
use super::layout::Layout;
use crate::dtype::DType;
use crate::error::{Result, error};

/// An array in the host's memory, borrowed for a launch.
///
/// Slices and `Vec`s are arguments as they are, with one dimension. This gives them a shape:
///
/// ```
/// # use pykern::HostArray;
/// let mut pixels = vec![0_u8; 6];
/// let image = HostArray::from(&mut pixels).reshape(&[2, 3])?;
/// # Ok::<(), pykern::Error>(())
/// ```
///
/// The `c` back end uses it in place. For any other it is copied to the device and, if the kernel writes it, back.
/// With no dimensions, it is passed as a scalar of its type.
#[derive(Debug)]
pub struct HostArray<'a> {
    pub(in crate::runtime) view: View,
    pub(in crate::runtime) items: Items,
    borrow: PhantomData<&'a mut ()>,
}

#[derive(Clone, Copy, Debug)]
pub struct View {
    /// The element whose indices are all zero.
    pub origin: *mut u8,
    pub layout: Layout,
    pub writable: bool,
    /// The elements are Rust's `bool`, so each must be left 0 or 1.
    pub holds_rust_bools: bool,
}

impl<'a> HostArray<'a> {
    #[inline]
    fn typed<T: Item>(origin: *const T, layout: Layout, writable: bool) -> HostArray<'a> {
        let view = View { origin: origin as *mut u8, layout, writable, holds_rust_bools: T::NUMBER == DType::Bool };
        HostArray { view, items: Items::Numbers(T::RANK), borrow: PhantomData }
    }

    fn of_records<T: Pod>(origin: *const T, len: usize, writable: bool) -> HostArray<'a> {
        HostArray {
            items: Items::Records,
            ..HostArray::typed(origin.cast::<u8>(), item::row_of_records::<T>(len), writable)
        }
    }

    /// A slice or a `Vec` of `#[repr(C)]` structs that are [`bytemuck::Pod`], to be given a shape as for `Array2D[Cell]`.
    /// [`args!`](crate::args) takes one of one dimension as it is.
    pub fn records(records: impl Records<'a>) -> HostArray<'a> {
        records.into_row()
    }

    /// Bytes as a writable row of `dtype`, for when the type is known only at run time. They need not be aligned.
    pub fn from_bytes(bytes: &'a mut [u8], dtype: DType) -> Result<HostArray<'a>> {
        if !bytes.len().is_multiple_of(dtype.size()) {
            return Err(error!(Value, "{} bytes are not a whole number of {dtype} elements", bytes.len()));
        }
        Ok(HostArray::typed(bytes.as_mut_ptr(), Layout::row(dtype, bytes.len() / dtype.size()), true))
    }

    /// Any strided array, as NumPy describes one. `origin` is the element whose indices are all zero. Strides count
    /// bytes, and may be zero or negative. Elements need not be aligned, and may be shared with other arguments.
    ///
    /// # Safety
    /// For `'a`, every element must be initialised and readable, and writable if `writable` is set. During a launch,
    /// nothing else may write an element, or read one of a writable array.
    pub unsafe fn from_raw_parts(
        origin: *mut u8,
        dtype: DType,
        shape: &[usize],
        strides: &[isize],
        writable: bool,
    ) -> Result<HostArray<'a>> {
        Ok(HostArray::typed(origin, Layout::strided(dtype, shape, strides)?, writable))
    }

    /// The same items in another shape, with the last index varying fastest. With the axes of an [`Item`], which the
    /// shape leaves out, there are up to eight.
    pub fn reshape(mut self, shape: &[usize]) -> Result<HostArray<'a>> {
        self.view.layout = self.items.reshape(&self.view.layout, shape)?;
        Ok(self)
    }

    /// The same items with the axes in reverse order, which turns C order into Fortran order.
    #[must_use]
    pub fn transpose(mut self) -> HostArray<'a> {
        self.view.layout = self.view.layout.transpose(self.view.layout.rank - self.items.rank());
        self
    }
}

impl View {
    #[inline(always)]
    pub fn footprint(&self) -> Footprint {
        footprint::of((HOST_SPACE, self.origin.addr() as isize), &self.layout)
    }

    /// Repairs the `bool`s that a kernel may have filled from unset local memory or from another array's raw bytes.
    ///
    /// # Safety
    /// The view is live and writable.
    pub unsafe fn repair_bools(&self) {
        self.layout.offsets().for_each(|offset| {
            // SAFETY: the offset is an element's.
            let byte = unsafe { &mut *self.origin.offset(offset) };
            if *byte > 1 {
                *byte = 1;
            }
        });
    }
}

/// A borrowed row of records. No other crate can name it.
pub trait Records<'a> {
    fn into_row(self) -> HostArray<'a>;
}

macro_rules! from_rows {
    ($([$($generics:tt)*] $row:ty;)*) => {$(
        impl<'a, T: Item, $($generics)*> From<&'a $row> for HostArray<'a> {
            #[inline]
            fn from(row: &'a $row) -> Self {
                HostArray::typed(row.as_ptr(), item::row_of::<T>(row.len()), false)
            }
        }

        impl<'a, T: Item, $($generics)*> From<&'a mut $row> for HostArray<'a> {
            #[inline]
            fn from(row: &'a mut $row) -> Self {
                let layout = item::row_of::<T>(row.len());
                HostArray::typed(row.as_mut_ptr(), layout, true)
            }
        }

        impl<'a, T: Pod, $($generics)*> Records<'a> for &'a $row {
            fn into_row(self) -> HostArray<'a> {
                HostArray::of_records(self.as_ptr(), self.len(), false)
            }
        }

        impl<'a, T: Pod, $($generics)*> Records<'a> for &'a mut $row {
            fn into_row(self) -> HostArray<'a> {
                let len = self.len();
                HostArray::of_records(self.as_mut_ptr(), len, true)
            }
        }
    )*};
}

from_rows! {
    [] [T];
    [] Vec<T>;
    [] Box<[T]>;
    [] &mut [T];
    [const N: usize] [T; N];
}

impl<'a, T: Item> From<&'a &[T]> for HostArray<'a> {
    #[inline]
    fn from(row: &'a &[T]) -> Self {
        HostArray::from(*row)
    }
}

impl<'a, T: Pod> Records<'a> for &'a &[T] {
    fn into_row(self) -> HostArray<'a> {
        (*self).into_row()
    }
}

#[cfg(feature = "ndarray")]
mod from_ndarray {
    use ndarray::{ArrayBase, ArrayView, ArrayViewMut, Data, DataMut, Dimension, Ix1, Ix2, Ix3, Ix4, Ix5, Ix6, IxDyn};

    use super::{HostArray, Item, Layout, Result, error, item};
    use crate::limits::MAX_RANK;

    fn layout<T: Item, D: Dimension>(shape: &[usize], strides: &[isize]) -> Layout {
        const {
            assert!(
                !matches!(D::NDIM, Some(rank) if rank + T::RANK > MAX_RANK),
                "an array has at most eight dimensions"
            )
        };
        let strides: smallvec::SmallVec<[isize; MAX_RANK]> =
            strides.iter().map(|stride| stride.wrapping_mul(size_of::<T>() as isize)).collect();
        Layout::nested((shape, &strides), T::NUMBER, item::shape_of::<T>())
    }

    macro_rules! dimensions {
        ($($dimension:ty),*) => {$(
            impl<'a, T: Item> From<ArrayView<'a, T, $dimension>> for HostArray<'a> {
                fn from(view: ArrayView<'a, T, $dimension>) -> Self {
                    HostArray::typed(view.as_ptr(), layout::<T, $dimension>(view.shape(), view.strides()), false)
                }
            }

            impl<'a, T: Item> From<ArrayViewMut<'a, T, $dimension>> for HostArray<'a> {
                fn from(mut view: ArrayViewMut<'a, T, $dimension>) -> Self {
                    HostArray::typed(view.as_mut_ptr(), layout::<T, $dimension>(view.shape(), view.strides()), true)
                }
            }

            impl<'a, S: Data<Elem: Item>> From<&'a ArrayBase<S, $dimension>> for HostArray<'a> {
                fn from(array: &'a ArrayBase<S, $dimension>) -> Self {
                    array.view().into()
                }
            }

            impl<'a, S: DataMut<Elem: Item>> From<&'a mut ArrayBase<S, $dimension>> for HostArray<'a> {
                fn from(array: &'a mut ArrayBase<S, $dimension>) -> Self {
                    array.view_mut().into()
                }
            }
        )*};
    }

    dimensions!(Ix1, Ix2, Ix3, Ix4, Ix5, Ix6);

    fn check_rank(rank: usize) -> Result<()> {
        if rank > MAX_RANK {
            return Err(error!(Value, "an array has at most {MAX_RANK} dimensions, but this one has {rank}"));
        }
        Ok(())
    }

    impl<'a, T: Item> TryFrom<ArrayView<'a, T, IxDyn>> for HostArray<'a> {
        type Error = crate::error::Error;

        fn try_from(view: ArrayView<'a, T, IxDyn>) -> Result<Self> {
            check_rank(view.ndim() + T::RANK)?;
            Ok(HostArray::typed(view.as_ptr(), layout::<T, IxDyn>(view.shape(), view.strides()), false))
        }
    }

    impl<'a, T: Item> TryFrom<ArrayViewMut<'a, T, IxDyn>> for HostArray<'a> {
        type Error = crate::error::Error;

        fn try_from(mut view: ArrayViewMut<'a, T, IxDyn>) -> Result<Self> {
            check_rank(view.ndim() + T::RANK)?;
            Ok(HostArray::typed(view.as_mut_ptr(), layout::<T, IxDyn>(view.shape(), view.strides()), true))
        }
    }
}
