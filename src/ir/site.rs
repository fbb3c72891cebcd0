//! Places that report to the host. Launched code names them by number, so users' text never enters it.

use super::{BinaryOp, Name, UnaryOp};
use crate::diagnostic::Span;
use crate::dtype::DType;
use crate::signature::ParamType;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub span: Span,
    pub kind: SiteKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SiteKind {
    /// `axis` is given for an array that has several.
    Index {
        array: Name,
        axis: Option<usize>,
    },
    DivisionByZero,
    ZeroStep,
    NegativeExponent,
    NegativeShift,
    Assert(Option<String>),
    MissingReturn(Name),
    TooDeep,
    /// Two lengths that must be equal, or else broadcast.
    Lengths,
    /// An operation that NumPy or Python refuses, for this reason.
    Invalid(String),
    Print(Vec<Piece>),
    /// Of an element of the array that has this name there.
    Access(Name),
    /// Of an index that a shard of a launch must hold, along an axis of a parameter's array.
    Window {
        param: usize,
        axis: usize,
        writes: bool,
    },
    /// Of `a[k] += v`. It reports nothing.
    Update,
    /// The same of a record, or by `@=`, which is a fault if the element may be shared.
    SharedUpdate,
    Unassigned(Name),
    Overflow {
        operation: Operation,
        ty: ParamType,
    },
    Misfit {
        from: DType,
        to: ParamType,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Text(String),
    /// Takes one value of the statement, or two for a complex number.
    Value(Printed),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Printed {
    pub dtype: DType,
    pub style: Style,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    /// `str(value)`
    Str,
    /// `format(value, spec)`
    Format(String),
    /// One conversion of `printf` or of the `%` operator, such as `%8.3f`.
    Percent(String),
}
