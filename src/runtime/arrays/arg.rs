//! The arguments of a launch.

use std::marker::PhantomData;

use super::device_array::DeviceArray;
use super::element::{self, Complex, Element, F16};
use super::footprint::Footprint;
use super::host_array::{HostArray, View};
use super::item::Items;
use super::layout::Layout;
use super::scalar;
use super::storage::Storage;
use crate::dtype::DType;
use crate::signature::{Number, ParamType};

/// One argument of a launch, usually made by [`args!`](crate::args).
///
/// A parameter with no type takes its argument's. Rust's numbers are sized, but for `usize`, `isize` and `bool`, which
/// are Python's `int` and `bool`. `Arg::default()` stands for the parameter's default.
#[derive(Debug, Default)]
pub struct Arg<'a> {
    pub(crate) value: Value<'a>,
    borrow: PhantomData<HostArray<'a>>,
}

/// One value for each parameter, on the stack unless there are very many.
pub type PerParam<T> = smallvec::SmallVec<[T; INLINE_PARAMS]>;
const INLINE_PARAMS: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
pub enum Value<'a> {
    #[default]
    Omitted,
    Scalar(Number, ParamType),
    Host(View),
    Device {
        storage: &'a Storage,
        writable: bool,
    },
    Local(usize),
    /// It is cut into leaves before a launch is checked.
    Compound(Compound<'a>),
}

/// An argument that holds several values.
#[derive(Clone, Copy, Debug)]
pub enum Compound<'a> {
    Fields(&'a [Arg<'a>]),
    /// The name of an enum's member.
    Member(&'a str),
    /// A vector, a matrix or a record that was passed by value.
    Copied {
        bytes: [u8; MOST_COPIED_BYTES],
        layout: fn() -> Layout,
        items: Items,
    },
    /// The last axis of these two runs over the bytes of a record.
    HostRecords(View),
    DeviceRecords {
        storage: &'a Storage,
        writable: bool,
    },
}

/// Room for a `dmat4`, in no more than a view takes.
pub const MOST_COPIED_BYTES: usize = 128;

impl<'a> Arg<'a> {
    #[inline]
    pub(crate) fn new(value: Value<'a>) -> Arg<'a> {
        Arg { value, borrow: PhantomData }
    }

    /// The same argument, for another launch.
    pub(crate) fn again(&self) -> Arg<'a> {
        Arg::new(self.value)
    }

    /// `None` unless it is an array of numbers.
    pub(crate) fn footprint(&self) -> Footprint {
        match &self.value {
            Value::Host(view) => view.footprint(),
            Value::Device { storage, .. } => storage.footprint(),
            Value::Omitted | Value::Scalar(..) | Value::Local(_) | Value::Compound(_) => None,
        }
    }

    #[inline]
    pub(in crate::runtime) fn on_device(storage: &'a Storage, writable: bool) -> Arg<'a> {
        Arg::new(Value::Device { storage, writable })
    }

    #[inline]
    fn of_device_array<T>(array: &'a DeviceArray<T>, writable: bool) -> Arg<'a> {
        match array.items {
            Items::Numbers(_) => Arg::on_device(&array.storage, writable),
            Items::Records => Arg::new(Value::Compound(Compound::DeviceRecords { storage: &array.storage, writable })),
        }
    }

    #[inline]
    fn python(number: Number) -> Arg<'a> {
        Arg::new(Value::Scalar(number, scalar::python_type(number)))
    }

    /// A Python `int`, which in arithmetic takes the type of the sized value that it meets.
    pub fn int(value: i128) -> Arg<'a> {
        Arg::python(Number::Int(value))
    }

    /// A Python `float`.
    pub fn float(value: f64) -> Arg<'a> {
        Arg::python(Number::Float(value))
    }

    /// A Python `complex`.
    pub fn complex(re: f64, im: f64) -> Arg<'a> {
        Arg::python(Number::Complex(re, im))
    }
}

impl Value<'_> {
    #[inline]
    pub fn layout(&self) -> Option<&Layout> {
        match self {
            Value::Host(view) => Some(&view.layout),
            Value::Device { storage, .. } => Some(&storage.layout),
            _ => None,
        }
    }
}

/// The argument at this place, which is omitted if the list is shorter.
#[inline]
pub fn value_at<'a>(args: &'a [Arg], at: usize) -> &'a Value<'a> {
    args.get(at).map_or(&Value::Omitted, |arg| &arg.value)
}

/// As [`HostArray::from_raw_parts`], without the checks and moves that would take a fifth of a small launch.
///
/// # Safety
/// As there. The array has one to eight dimensions, and both its bytes and its span fit an `isize`.
#[inline(always)]
pub unsafe fn host_arg<'a>(origin: *mut u8, dtype: DType, axes: (&[usize], &[isize]), writable: bool) -> Arg<'a> {
    let layout = Layout::existing(dtype, axes.0, axes.1);
    Arg::new(Value::Host(View { origin, layout, writable, holds_rust_bools: false }))
}

/// The argument for a `Local[T]` parameter: memory that the work-items of a group share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalMem(usize);

impl LocalMem {
    /// `elements` for each work-item of the group.
    pub const fn new(elements: usize) -> LocalMem {
        LocalMem(elements)
    }
}

impl From<LocalMem> for Arg<'_> {
    #[inline]
    fn from(local: LocalMem) -> Self {
        Arg::new(Value::Local(local.0))
    }
}

impl<'a, A: Into<HostArray<'a>>> From<A> for Arg<'a> {
    #[inline]
    fn from(array: A) -> Self {
        let HostArray { view, items, .. } = array.into();
        if items == Items::Records {
            return Arg::new(Value::Compound(Compound::HostRecords(view)));
        }
        if view.layout.rank > 0 {
            return Arg::new(Value::Host(view));
        }
        let dtype = view.layout.dtype;
        // SAFETY: an array with no dimensions has one element.
        let bytes = unsafe { std::slice::from_raw_parts(view.origin, dtype.size()) };
        Arg::new(Value::Scalar(element::decode(dtype, bytes), ParamType::Sized(dtype)))
    }
}

impl<'a, T> From<&'a DeviceArray<T>> for Arg<'a> {
    #[inline]
    fn from(array: &'a DeviceArray<T>) -> Self {
        Arg::of_device_array(array, false)
    }
}

impl<'a, T> From<&'a mut DeviceArray<T>> for Arg<'a> {
    #[inline]
    fn from(array: &'a mut DeviceArray<T>) -> Self {
        Arg::of_device_array(array, true)
    }
}

macro_rules! scalars {
    ($($($ty:ty),+ => |$value:ident| $arg:expr;)*) => {$($(
        impl From<$ty> for Arg<'_> {
            #[inline]
            fn from($value: $ty) -> Self {
                $arg
            }
        }
    )+)*};
}

#[inline]
fn sized<'a, T: Element>(_: T, number: Number) -> Arg<'a> {
    Arg::new(Value::Scalar(number, ParamType::Sized(T::DTYPE)))
}

scalars! {
    bool => |value| Arg::python(Number::Bool(value));
    isize, usize => |value| Arg::python(Number::Int(value as i128));
    i8, i16, i32, i64, u8, u16, u32, u64 => |value| sized(value, Number::Int(value.into()));
    F16, half::f16, f32 => |value| sized(value, Number::Float(value.into()));
    f64 => |value| sized(value, Number::Float(value));
    Complex<f32>, num_complex::Complex<f32> => |value| sized(value, Number::Complex(value.re.into(), value.im.into()));
    Complex<f64>, num_complex::Complex<f64> => |value| sized(value, Number::Complex(value.re, value.im));
}
