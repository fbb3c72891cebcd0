//! The ways in which a kernel can be written. Each is one row here, and the rest of the front end asks only its row.

pub mod compyle;
mod pykern;

use super::library::vocabulary::{Builtin, Namespace, Table};
use crate::signature::ParamType;

pub struct Spelling {
    /// Its words are imported from this package, or from any module in it.
    pub package: &'static str,
    pub namespace: Namespace,
    pub words: fn() -> Table,
    /// A function with this decorator follows the rules below. One with no such decorator follows pykern's.
    pub decorator: Builtin,
    /// Reads its own names for types, which come before the meaning of a string as an expression.
    pub type_named: fn(&str) -> Option<ParamType>,
    pub integer_division: IntegerDivision,
    /// `x + k` is the part of the array `x` from `k` on.
    pub adds_to_arrays: bool,
    /// A parameter that declares an array of floats takes one of any precision.
    pub floats_have_any_precision: bool,
}

/// What `/` between two integers does.
#[derive(Clone, Copy, PartialEq)]
pub enum IntegerDivision {
    /// It gives a float, as in Python.
    True,
    /// It truncates where the result goes straight into an integer. Anywhere else it is refused with this message.
    Ambiguous(&'static str),
}

pub static PYKERN: Spelling = Spelling {
    package: "pykern",
    namespace: Namespace::Pykern,
    words: pykern::words,
    decorator: Builtin::Kernel,
    type_named: |_| None,
    integer_division: IntegerDivision::True,
    adds_to_arrays: false,
    floats_have_any_precision: false,
};

pub static COMPYLE: Spelling = Spelling {
    package: "compyle",
    namespace: Namespace::Pykern,
    words: compyle::words,
    decorator: Builtin::Annotate,
    type_named: compyle::type_named,
    integer_division: IntegerDivision::Ambiguous(
        "`/` between integers is ambiguous under `@annotate`: compyle truncates, and Python does not",
    ),
    adds_to_arrays: true,
    // Which precision a `doublep` has depends on compyle's settings.
    floats_have_any_precision: true,
};

/// Where a function has the decorators of several, the last of those applies.
pub static ALL: [&Spelling; 2] = [&PYKERN, &COMPYLE];

/// The spelling that a string is read in where it is an argument, as in `private_array(4, "int")`.
pub static OF_ARGUMENTS: &Spelling = &COMPYLE;

impl Spelling {
    pub fn of(has_decorator: impl Fn(Builtin) -> bool) -> &'static Spelling {
        ALL.into_iter().rfind(|spelling| has_decorator(spelling.decorator)).unwrap_or(&PYKERN)
    }
}

impl Default for &'static Spelling {
    fn default() -> Self {
        &PYKERN
    }
}
