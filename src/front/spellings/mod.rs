//! The ways in which a kernel can be written. Each is one row here, and the rest of the front end asks only its row.

pub mod compyle;
pub mod numba;
mod pykern;

use super::library::vocabulary::{Builtin, Namespace, Table};
use super::types::ty::Typing;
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
    pub typing: Typing,
    /// An annotation gives a name its type. Otherwise it counts only on a parameter that is no number, and a
    /// parameter's type converts only its argument.
    pub reads_annotations: bool,
    /// An element of an array of records is a view of it, and so is a field that is an array.
    pub records_are_views: bool,
    /// A number that a path has not assigned is zero there, and a float that does not fit an integer saturates.
    pub is_forgiving: bool,
    /// `math.floor` and its kin give floats.
    pub rounds_to_floats: bool,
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
    typing: Typing::Numpy,
    reads_annotations: true,
    records_are_views: false,
    is_forgiving: false,
    rounds_to_floats: false,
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
    ..PYKERN
};

pub static NUMBA: Spelling = Spelling {
    package: "numba",
    namespace: numba::ROOT,
    words: numba::words,
    decorator: Builtin::Jit,
    typing: Typing::Numba,
    reads_annotations: false,
    records_are_views: true,
    is_forgiving: true,
    ..PYKERN
};

pub static NUMBA_CUDA: Spelling = Spelling { decorator: Builtin::CudaJit, rounds_to_floats: true, ..NUMBA };

/// Where a function has the decorators of several, the last of those applies.
pub static ALL: [&Spelling; 4] = [&PYKERN, &COMPYLE, &NUMBA, &NUMBA_CUDA];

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
