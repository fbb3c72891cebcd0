//! What a typed function takes for an array.

use crate::error::Result;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::arrays::device_array::DeviceArray;
use crate::runtime::arrays::host_array::HostArray;
use crate::runtime::arrays::item::Item;
use crate::runtime::dispatch::views::{DeviceView, DeviceViewMut};

/// An array of `T` with `RANK` axes, which a kernel can read.
///
/// It is a reference to a slice, a `Vec`, a Rust array, a [`DeviceArray`], a view of one or an `ndarray`; or a [`shaped`]
/// slice. The rank of an array on a device is checked at the launch.
#[diagnostic::on_unimplemented(
    message = "the kernel takes an array of `{T}` with {RANK} axes here, and `{Self}` is not one",
    note = "pass a reference; for more than one axis, a slice needs `pykern::typed::shaped`"
)]
pub trait Input<'a, T, const RANK: usize>: 'a {
    #[doc(hidden)]
    fn into_arg(self) -> Result<Arg<'a>>;
}

/// An [`Input`] that a kernel can write, because it is lent by `&mut`.
#[diagnostic::on_unimplemented(
    message = "the kernel writes an array of `{T}` with {RANK} axes here, and `{Self}` is not one that it can",
    note = "pass it by `&mut`; for more than one axis, a slice needs `pykern::typed::shaped`"
)]
pub trait Output<'a, T, const RANK: usize>: Input<'a, T, RANK> {}

/// What an array can hold: an [`Item`], or a struct that was generated for a record. Only generated code implements it.
pub trait Stored: Sized + 'static {
    #[doc(hidden)]
    fn lend(items: &[Self]) -> HostArray<'_>;
    #[doc(hidden)]
    fn lend_mut(items: &mut [Self]) -> HostArray<'_>;
}

impl<T: Item> Stored for T {
    fn lend(items: &[T]) -> HostArray<'_> {
        items.into()
    }

    fn lend_mut(items: &mut [T]) -> HostArray<'_> {
        items.into()
    }
}

/// A slice, or its like, with a shape. [`shaped`] makes one.
#[derive(Clone, Copy, Debug)]
pub struct Shaped<Items, const RANK: usize>(Items, [usize; RANK]);

/// Takes the items of a slice, a `Vec` or a Rust array in C order, as in `shaped(&mut pixels, [rows, columns])`.
pub fn shaped<Items, const RANK: usize>(items: Items, shape: [usize; RANK]) -> Shaped<Items, RANK> {
    Shaped(items, shape)
}

macro_rules! rows {
    ($([$($generics:tt)*] $row:ty;)*) => {$(
        rows!(@lent [$($generics)*] &'a $row, lend);
        rows!(@lent [$($generics)*] &'a mut $row, lend_mut);
        impl<'a, T: Stored, $($generics)*> Output<'a, T, 1> for &'a mut $row {}
        impl<'a, T: Stored, const RANK: usize, $($generics)*> Output<'a, T, RANK> for Shaped<&'a mut $row, RANK> {}
    )*};
    (@lent [$($generics:tt)*] $lent:ty, $lend:ident) => {
        impl<'a, T: Stored, $($generics)*> Input<'a, T, 1> for $lent {
            fn into_arg(self) -> Result<Arg<'a>> {
                Ok(T::$lend(self).into())
            }
        }

        impl<'a, T: Stored, const RANK: usize, $($generics)*> Input<'a, T, RANK> for Shaped<$lent, RANK> {
            fn into_arg(self) -> Result<Arg<'a>> {
                Ok(T::$lend(self.0).reshape(&self.1)?.into())
            }
        }
    };
}

rows! {
    [] [T];
    [] Vec<T>;
    [] Box<[T]>;
    [const N: usize] [T; N];
}

macro_rules! on_devices {
    ($($lent:ty),*) => {$(
        impl<'a, T, const RANK: usize> Input<'a, T, RANK> for $lent {
            fn into_arg(self) -> Result<Arg<'a>> {
                Ok(self.into())
            }
        }
    )*};
}

on_devices!(&'a DeviceArray<T>, &'a mut DeviceArray<T>);
on_devices!(&'a DeviceView<'_, T>, &'a DeviceViewMut<'_, T>, &'a mut DeviceViewMut<'_, T>);
impl<'a, T, const RANK: usize> Output<'a, T, RANK> for &'a mut DeviceArray<T> {}
impl<'a, T, const RANK: usize> Output<'a, T, RANK> for &'a mut DeviceViewMut<'_, T> {}

#[cfg(feature = "ndarray")]
mod of_ndarray {
    use ndarray::{ArrayBase, Dim, RawData};

    use super::{Arg, Input, Output, Result};

    type Ranked<S, const RANK: usize> = ArrayBase<S, Dim<[usize; RANK]>>;

    impl<'a, T, S: RawData<Elem = T>, const RANK: usize> Input<'a, T, RANK> for &'a Ranked<S, RANK>
    where
        Self: Into<Arg<'a>>,
    {
        fn into_arg(self) -> Result<Arg<'a>> {
            Ok(self.into())
        }
    }

    impl<'a, T, S: RawData<Elem = T>, const RANK: usize> Input<'a, T, RANK> for &'a mut Ranked<S, RANK>
    where
        Self: Into<Arg<'a>>,
    {
        fn into_arg(self) -> Result<Arg<'a>> {
            Ok(self.into())
        }
    }

    impl<'a, T, S: RawData<Elem = T>, const RANK: usize> Output<'a, T, RANK> for &'a mut Ranked<S, RANK> where
        Self: Into<Arg<'a>>
    {
    }
}
