//! Views of the host's memory.

use std::marker::PhantomData;

use super::element::Element;
use super::footprint::{self, Footprint, HOST_SPACE};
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
    fn typed<T: Element>(origin: *const T, layout: Layout, writable: bool) -> HostArray<'a> {
        let view = View { origin: origin as *mut u8, layout, writable, holds_rust_bools: T::DTYPE == DType::Bool };
        HostArray { view, borrow: PhantomData }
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

    /// The same elements in a shape of up to eight dimensions, with the last index varying fastest.
    pub fn reshape(mut self, shape: &[usize]) -> Result<HostArray<'a>> {
        self.view.layout = self.view.layout.reshape(shape)?;
        Ok(self)
    }

    /// The same elements with the axes in reverse order, which turns C order into Fortran order.
    #[must_use]
    pub fn transpose(mut self) -> HostArray<'a> {
        self.view.layout = self.view.layout.transpose();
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

macro_rules! from_rows {
    ($([$($generics:tt)*] $row:ty;)*) => {$(
        impl<'a, T: Element, $($generics)*> From<&'a $row> for HostArray<'a> {
            #[inline]
            fn from(row: &'a $row) -> Self {
                HostArray::typed(row.as_ptr(), Layout::row(T::DTYPE, row.len()), false)
            }
        }

        impl<'a, T: Element, $($generics)*> From<&'a mut $row> for HostArray<'a> {
            #[inline]
            fn from(row: &'a mut $row) -> Self {
                let layout = Layout::row(T::DTYPE, row.len());
                HostArray::typed(row.as_mut_ptr(), layout, true)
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

impl<'a, T: Element> From<&'a &[T]> for HostArray<'a> {
    #[inline]
    fn from(row: &'a &[T]) -> Self {
        HostArray::from(*row)
    }
}

#[cfg(feature = "ndarray")]
mod from_ndarray {
    use ndarray::{ArrayBase, ArrayView, ArrayViewMut, Data, DataMut, Ix1, Ix2, Ix3, Ix4, Ix5, Ix6};

    use super::{Element, HostArray, Layout};
    use crate::limits::MAX_RANK;

    fn layout<T: Element>(shape: &[usize], strides: &[isize]) -> Layout {
        let strides: smallvec::SmallVec<[isize; MAX_RANK]> =
            strides.iter().map(|stride| stride.wrapping_mul(size_of::<T>() as isize)).collect();
        Layout::existing(T::DTYPE, shape, &strides)
    }

    macro_rules! dimensions {
        ($($dimension:ty),*) => {$(
            impl<'a, T: Element> From<ArrayView<'a, T, $dimension>> for HostArray<'a> {
                fn from(view: ArrayView<'a, T, $dimension>) -> Self {
                    HostArray::typed(view.as_ptr(), layout::<T>(view.shape(), view.strides()), false)
                }
            }

            impl<'a, T: Element> From<ArrayViewMut<'a, T, $dimension>> for HostArray<'a> {
                fn from(mut view: ArrayViewMut<'a, T, $dimension>) -> Self {
                    HostArray::typed(view.as_mut_ptr(), layout::<T>(view.shape(), view.strides()), true)
                }
            }

            impl<'a, S: Data<Elem: Element>> From<&'a ArrayBase<S, $dimension>> for HostArray<'a> {
                fn from(array: &'a ArrayBase<S, $dimension>) -> Self {
                    array.view().into()
                }
            }

            impl<'a, S: DataMut<Elem: Element>> From<&'a mut ArrayBase<S, $dimension>> for HostArray<'a> {
                fn from(array: &'a mut ArrayBase<S, $dimension>) -> Self {
                    array.view_mut().into()
                }
            }
        )*};
    }

    dimensions!(Ix1, Ix2, Ix3, Ix4, Ix5, Ix6);
}
