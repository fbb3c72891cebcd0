//! Arguments that hold several values: how they are made, read and named. `kernels/cut.rs` matches them to parameters.

use std::{fmt, slice};

use bytemuck::Pod;

use super::arg::{Arg, Compound, MOST_COPIED_BYTES, Value};
use super::element;
use super::host_array::View;
use super::item::{self, Item, Items};
use super::layout::Layout;
use super::scalar::Shown;
use crate::dtype::DType;
use crate::signature::Number;
use crate::structure::tensor_name;

/// The fields of a record or a tuple, in order, as [`args!`](crate::args) gives them.
impl<'a, const N: usize> From<&'a [Arg<'a>; N]> for Arg<'a> {
    fn from(fields: &'a [Arg<'a>; N]) -> Self {
        Arg::new(Value::Compound(Compound::Fields(fields)))
    }
}

/// The member of an enum that has this name.
impl<'a> From<&'a str> for Arg<'a> {
    fn from(name: &'a str) -> Self {
        Arg::new(Value::Compound(Compound::Member(name)))
    }
}

pub fn copied_tensor<'a, T: Item, const N: usize>(tensor: &[T; N]) -> Arg<'a> {
    // SAFETY: an item has no padding.
    unsafe { copied(tensor, || item::row_of::<T>(N), Items::Numbers(T::RANK + 1)) }
}

pub fn copied_record<'a, T: Pod>(record: &T) -> Arg<'a> {
    // SAFETY: what is `Pod` has no padding.
    unsafe { copied(record, || Layout::row(DType::U8, size_of::<T>()), Items::Records) }
}

pub fn borrowed_record<T: Pod>(record: &T) -> Arg<'_> {
    let (origin, layout) = (std::ptr::from_ref(record).cast_mut().cast(), Layout::row(DType::U8, size_of::<T>()));
    Arg::new(Value::Compound(Compound::HostRecords(View { origin, layout, writable: false, holds_rust_bools: false })))
}

/// # Safety
/// `value` has no padding, and `layout` is its own.
unsafe fn copied<'a, T>(value: &T, layout: fn() -> Layout, items: Items) -> Arg<'a> {
    const { assert!(size_of::<T>() <= MOST_COPIED_BYTES, "pass an argument of more than 128 bytes by reference") };
    let mut bytes = [0; MOST_COPIED_BYTES];
    // SAFETY: the caller's promise.
    bytes[..size_of::<T>()]
        .copy_from_slice(unsafe { slice::from_raw_parts((&raw const *value).cast(), size_of::<T>()) });
    Arg::new(Value::Compound(Compound::Copied { bytes, layout, items }))
}

impl Value<'_> {
    /// Its memory on the host, which lasts as long as this borrow, and whether that holds records.
    fn on_host(&self) -> Option<(View, bool)> {
        match self {
            Value::Host(view) => Some((*view, false)),
            Value::Compound(Compound::HostRecords(view)) => Some((*view, true)),
            Value::Compound(Compound::Copied { bytes, layout, items }) => {
                let origin = bytes.as_ptr().cast_mut();
                let view = View { origin, layout: layout(), writable: false, holds_rust_bools: false };
                Some((view, *items == Items::Records))
            }
            _ => None,
        }
    }

    /// The layout and the numbers, in C order, of a vector, a matrix or any other array on the host.
    pub fn numbers(&self) -> Option<(Layout, impl Iterator<Item = Number>)> {
        let (View { origin, layout, .. }, false) = self.on_host()? else { return None };
        // SAFETY: the offset is an element's, and an argument is live.
        let bytes = move |offset| unsafe { slice::from_raw_parts(origin.offset(offset), layout.dtype.size()) };
        Some((layout, layout.all_offsets().map(move |offset| element::decode(layout.dtype, bytes(offset)))))
    }

    /// The bytes of a single record.
    pub fn record(&self) -> Option<&[u8]> {
        let (View { origin, layout, .. }, true) = self.on_host()? else { return None };
        // SAFETY: the bytes of a record are in a row, and an argument is live.
        (layout.rank == 1).then(|| unsafe { slice::from_raw_parts(origin, layout.len()) })
    }
}

/// As it follows "was given".
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let array = |layout: &Layout| format!("{} of shape {:?}", layout.param_type(), layout.shape());
        let records = |layout: &Layout| match Items::Records.split(layout) {
            ([], size) => format!("a struct of {} bytes", size[0]),
            (shape, size) => format!("an array of shape {shape:?} of structs of {} bytes", size[0]),
        };
        f.write_str(&match self {
            Value::Omitted => "no argument".into(),
            Value::Scalar(number, _) => format!("the scalar {}", Shown(*number)),
            Value::Host(view) => array(&view.layout),
            Value::Device { storage, .. } => array(&storage.layout),
            Value::Local(_) => "local memory".into(),
            Value::Compound(Compound::Fields([_])) => "a list of 1 argument".into(),
            Value::Compound(Compound::Fields(fields)) => format!("a list of {} arguments", fields.len()),
            Value::Compound(Compound::Member(name)) => format!("the name `{name}`"),
            Value::Compound(Compound::Copied { layout, items: Items::Records, .. }) => records(&layout()),
            Value::Compound(Compound::Copied { layout, .. }) => {
                format!("one {}", tensor_name(layout().dtype, layout().shape()))
            }
            Value::Compound(Compound::HostRecords(view)) => records(&view.layout),
            Value::Compound(Compound::DeviceRecords { storage, .. }) => records(&storage.layout),
        })
    }
}
