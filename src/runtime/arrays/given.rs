//! The macro `args!`, and how it takes the user's structs.
//!
//! No one trait can be implemented both for all that is `Pod` and for `bool`, or tell `f32` from a struct. So each way
//! of making an argument is a method `into_arg`, on types that dereference to one another, and the compiler takes the
//! first that applies.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use super::arg::Arg;
use super::compound;
use super::host_array::Records;
use super::item::Item;

/// Makes the arguments of a launch, in the order of the kernel's parameters.
///
/// | Parameter | Argument |
/// |---|---|
/// | an array that is written | `&mut` a slice, `Vec` or [`DeviceArray`](crate::DeviceArray), or a [`HostArray`](crate::HostArray) made from `&mut` |
/// | an array that is only read | the same, or with `&` |
/// | a scalar | a number or a `bool` that fits its type |
/// | a vector or a matrix | a Rust array such as `[f32; 3]`, or a reference to one |
/// | a record | a `#[repr(C)]` struct that is [`bytemuck::Pod`], or a reference to one |
/// | an array of those | as any array, with those as its items |
/// | a record or a tuple, field by field | another `args!` |
/// | an enum | the name of a member |
/// | local memory | a [`LocalMem`](crate::LocalMem) |
///
/// Parameters at the end that have defaults may be left out.
#[macro_export]
macro_rules! args {
    ($($arg:expr),* $(,)?) => {
        &[$($crate::unstable::Given::new($arg).into_arg()),*]
    };
}

/// What converts to an [`Arg`].
pub struct Given<A>(Row<A>);
/// Failing that, a row of records, or a vector or a matrix by value.
pub struct Row<A>(Single<A>);
/// Failing that, one record.
pub struct Single<A>(Option<A>);

impl<A> Given<A> {
    /// What the macro was given.
    #[inline(always)]
    pub fn new(given: A) -> Given<A> {
        Given(Row(Single(Some(given))))
    }
}

impl<'a, A: Into<Arg<'a>>> Given<A> {
    /// Its argument.
    #[inline(always)]
    pub fn into_arg(self) -> Arg<'a> {
        self.0.0.0.map_or_else(Arg::default, Into::into)
    }
}

#[expect(clippy::wrong_self_convention, reason = "only a borrow comes through `DerefMut`")]
impl<'a, A: Records<'a>> Row<A> {
    pub fn into_arg(&mut self) -> Arg<'a> {
        self.0.0.take().map_or_else(Arg::default, |row| row.into_row().into())
    }
}

/// This is no `From`, or else `sort([1, 2], ...)` would compile, and clippy would advise it.
#[expect(clippy::wrong_self_convention, reason = "only a borrow comes through `DerefMut`")]
impl<T: Item, const N: usize> Row<[T; N]> {
    pub fn into_arg<'a>(&mut self) -> Arg<'a> {
        self.0.0.as_ref().map_or_else(Arg::default, compound::copied_tensor)
    }
}

#[expect(clippy::wrong_self_convention, reason = "only a borrow comes through `DerefMut`")]
impl<A> Single<A> {
    pub fn into_arg<'a, const BORROWED: bool>(&mut self) -> Arg<'a>
    where
        A: Record<'a, BORROWED>,
    {
        self.0.take().map_or_else(Arg::default, Record::into_arg)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the argument of a kernel",
    note = "pass a number, a reference to an array, or a `#[repr(C)]` struct that is `bytemuck::Pod`",
    note = "in `args!`, a slice with several axes is `HostArray::from(&v).reshape(&[rows, columns])?`"
)]
pub trait Record<'a, const BORROWED: bool> {
    fn into_arg(self) -> Arg<'a>;
}

impl<'a, T: Pod> Record<'a, false> for T {
    fn into_arg(self) -> Arg<'a> {
        compound::copied_record(&self)
    }
}

impl<'a, T: Pod> Record<'a, true> for &'a T {
    fn into_arg(self) -> Arg<'a> {
        compound::borrowed_record(self)
    }
}

macro_rules! falls_back {
    ($($first:ident to $next:ident),*) => {$(
        impl<A> Deref for $first<A> {
            type Target = $next<A>;

            fn deref(&self) -> &$next<A> {
                &self.0
            }
        }

        impl<A> DerefMut for $first<A> {
            fn deref_mut(&mut self) -> &mut $next<A> {
                &mut self.0
            }
        }
    )*};
}

falls_back!(Given to Row, Row to Single);
