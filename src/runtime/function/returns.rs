//! What a call of a CPU function gives, and its conversion to Rust's types.

use std::fmt;

use crate::error::{Result, error};
use crate::runtime::arrays::element::{self, Element};
use crate::runtime::arrays::scalar::{self, Shown};
use crate::signature::{Number, ParamType};
use crate::structure::Structure;

/// What a call gave.
pub struct Returned {
    /// None if the function returns nothing.
    pub values: Vec<(Number, ParamType)>,
    /// Whether it gave them as a tuple.
    pub is_tuple: bool,
    /// What they are the leaves of, if that is more than a number or a tuple of numbers.
    pub structure: Option<Structure>,
}

/// As Python would show it.
impl fmt::Display for Returned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values = Vec::from_iter(self.values.iter().map(|value| Shown(value.0).to_string())).join(", ");
        match (self.is_tuple, self.values.len()) {
            (true, 1) => write!(f, "({values},)"),
            (true, _) => write!(f, "({values})"),
            (false, 0) => f.write_str("None"),
            (false, _) => f.write_str(&values),
        }
    }
}

/// What [`Function::call`](crate::Function::call) can give: an [`Element`], a tuple of up to six, or `()`.
pub trait Returns: FromReturned {}

impl<T: FromReturned> Returns for T {}

/// No other crate can name it, which seals [`Returns`].
pub trait FromReturned: Sized {
    fn convert(function: &str, returned: &Returned) -> Result<Self>;
}

fn values<const N: usize>(function: &str, returned: &Returned) -> Result<[Number; N]> {
    let (count, numbers) = (returned.values.len(), Vec::from_iter(returned.values.iter().map(|value| value.0)));
    numbers.try_into().map_err(|_| error!(Type, "`{function}` returns {count} values, but the call asks for {N}"))
}

fn value<T: Element>(function: &str, number: Number) -> Result<T> {
    let misfit = |_| error!(Value, "`{function}` returned {}, which does not fit in {}", Shown(number), T::DTYPE);
    scalar::convert(number, T::DTYPE).map(element::from_number).map_err(misfit)
}

impl FromReturned for () {
    fn convert(_: &str, _: &Returned) -> Result<()> {
        Ok(())
    }
}

impl<T: Element> FromReturned for T {
    fn convert(function: &str, returned: &Returned) -> Result<T> {
        let [only] = values(function, returned)?;
        value(function, only)
    }
}

macro_rules! tuples {
    ($(($($ty:ident $number:ident),+))*) => {$(
        impl<$($ty: Element),+> FromReturned for ($($ty,)+) {
            fn convert(function: &str, returned: &Returned) -> Result<Self> {
                let [$($number),+] = values(function, returned)?;
                Ok(($(value::<$ty>(function, $number)?,)+))
            }
        }
    )*};
}
tuples!((A a, B b) (A a, B b, C c) (A a, B b, C c, D d) (A a, B b, C c, D d, E e) (A a, B b, C c, D d, E e, F f));
