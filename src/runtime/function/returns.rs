//! What a call of a CPU function gives, and its conversion to Rust's types.

use std::fmt;
use std::sync::Arc;

use crate::error::{Result, error};
use crate::runtime::arrays::any_array::AnyArray;
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::arrays::device_array::DeviceArray;
use crate::runtime::arrays::element::{self, Element};
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::item::Items;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::scalar::{self, Shown};
use crate::runtime::arrays::storage::Storage;
use crate::runtime::copy::host::out_of_memory;
use crate::runtime::dispatch::copy::copy;
use crate::signature::{Number, ParamType};
use crate::structure::Structure;

/// What a call gave.
pub struct Returned {
    /// None if the function returns nothing.
    pub values: Vec<Part>,
    /// Whether it gave them as a tuple.
    pub is_tuple: bool,
    /// What they are the leaves of, if that is more than a number or a tuple of numbers.
    pub structure: Option<Structure>,
}

/// A leaf of a result.
pub enum Part {
    /// With its type.
    Number(Number, ParamType),
    /// Only a function with array code gives one.
    Array(ReturnedArray),
}

/// An array among a function's results. Several may share memory, as NumPy's views do.
pub struct ReturnedArray {
    /// If it views one of the host's arguments, it may be used only while that lives.
    pub array: AnyArray,
    /// The position of an argument whose memory it is in.
    pub viewed: Option<usize>,
    /// It is just that argument.
    pub is_argument: bool,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Part::Number(number, _) => write!(f, "{}", Shown(*number)),
            Part::Array(ReturnedArray { array, .. }) => {
                write!(f, "an array of {} with shape {:?}", array.dtype(), array.shape())
            }
        }
    }
}

impl ReturnedArray {
    /// Its elements, in C order.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let layout = Layout::c_order(self.array.dtype(), self.array.shape())?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(layout.bytes()).map_err(|_| out_of_memory(layout.bytes()))?;
        bytes.resize(layout.bytes(), 0);
        let to = View { origin: bytes.as_mut_ptr(), layout, writable: true, holds_rust_bools: false };
        copy(&Arg::new(Value::Host(to)), &Arg::on_device(&self.array.storage, false))?;
        Ok(bytes)
    }
}

/// As Python would show it.
impl fmt::Display for Returned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values = Vec::from_iter(self.values.iter().map(Part::to_string)).join(", ");
        match (self.is_tuple, self.values.len()) {
            (true, 1) => write!(f, "({values},)"),
            (true, _) => write!(f, "({values})"),
            (false, 0) => f.write_str("None"),
            (false, _) => f.write_str(&values),
        }
    }
}

/// What [`Function::call`](crate::Function::call) can give: an [`Element`], a [`DeviceArray`] or a `Vec` of those, a tuple of up
/// to six of all these, or `()`.
///
/// A `DeviceArray` is where the function ran, which for host arrays is on `c`. A `Vec` has the elements in C order.
pub trait Returns: FromReturned {}

impl<T: FromReturned> Returns for T {}

/// No other crate can name it, which seals [`Returns`].
pub trait FromReturned: Sized {
    fn convert(function: &str, returned: Returned) -> Result<Self>;
}

/// The same, of one part of a result.
pub trait FromPart: Sized {
    fn from_part(function: &str, part: Part) -> Result<Self>;
}

fn parts<const N: usize>(function: &str, returned: Returned) -> Result<[Part; N]> {
    let count = returned.values.len();
    returned
        .values
        .try_into()
        .map_err(|_| error!(Type, "`{function}` returns {count} values, but the call asks for {N}"))
}

impl<T: Element> FromPart for T {
    fn from_part(function: &str, part: Part) -> Result<T> {
        let Part::Number(number, _) = part else {
            return Err(error!(Type, "`{function}` returns {part}, but the call asks for a number"));
        };
        let misfit = |_| error!(Value, "`{function}` returned {}, which does not fit in {}", Shown(number), T::DTYPE);
        scalar::convert(number, T::DTYPE).map(element::from_number).map_err(misfit)
    }
}

impl<T: Element> FromPart for DeviceArray<T> {
    fn from_part(function: &str, part: Part) -> Result<Self> {
        let ReturnedArray { array: AnyArray { storage, .. }, viewed, .. } = match part {
            Part::Array(returned) if returned.array.dtype() == T::DTYPE => returned,
            _ => {
                return Err(error!(
                    Type,
                    "`{function}` returns {part}, but the call asks for an array of {}",
                    T::DTYPE
                ));
            }
        };
        // No other array may share its memory, and it starts where that does.
        let layout = Layout::c_order(T::DTYPE, storage.layout.shape())?;
        let is_alone = viewed.is_none() && storage.memory.iter().all(|memory| Arc::strong_count(memory) == 1);
        if is_alone && storage.layout == layout && storage.offset == 0 {
            return Ok(DeviceArray::of(storage, Items::Numbers(0)));
        }
        let own = Storage::allocate(&storage.device, layout, false)?;
        copy(&Arg::on_device(&own, true), &Arg::on_device(&storage, false))?;
        Ok(DeviceArray::of(own, Items::Numbers(0)))
    }
}

impl<T: Element> FromPart for Vec<T> {
    fn from_part(function: &str, part: Part) -> Result<Self> {
        DeviceArray::from_part(function, part)?.to_vec()
    }
}

impl FromReturned for () {
    fn convert(_: &str, _: Returned) -> Result<()> {
        Ok(())
    }
}

impl<T: FromPart> FromReturned for T {
    fn convert(function: &str, returned: Returned) -> Result<T> {
        let [only] = parts(function, returned)?;
        T::from_part(function, only)
    }
}

macro_rules! tuples {
    ($(($($ty:ident $part:ident),+))*) => {$(
        impl<$($ty: FromPart),+> FromReturned for ($($ty,)+) {
            fn convert(function: &str, returned: Returned) -> Result<Self> {
                let [$($part),+] = parts(function, returned)?;
                Ok(($($ty::from_part(function, $part)?,)+))
            }
        }
    )*};
}
tuples!((A a, B b) (A a, B b, C c) (A a, B b, C c, D d) (A a, B b, C c, D d, E e) (A a, B b, C c, D d, E e, F f));
