//! The parameters of a kernel, as a launch sees them.

use std::fmt;

use crate::dtype::DType;

/// The type of a parameter.
#[expect(missing_docs, reason = "it is public only through `unstable`")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ParamType {
    Sized(DType),
    /// Python's `bool`, `int`, `float` or `complex`, held as `Bool`, `I64`, `F64` or `C128`.
    Python(DType),
    /// Of a subclass of one of those, such as an `IntEnum`. Python takes it as the plain type, and NumPy as the sized.
    Subclass {
        dtype: DType,
        /// It is an `enum.IntFlag`, whose bit operators give another.
        flag: bool,
    },
    Array {
        dtype: DType,
        rank: usize,
    },
    /// Local memory, sized by the launch.
    Local(DType),
}

impl ParamType {
    /// The number of axes: none for a scalar.
    pub fn rank(self) -> usize {
        match self {
            Self::Sized(_) | Self::Python(_) | Self::Subclass { .. } => 0,
            Self::Array { rank, .. } => rank,
            Self::Local(_) => 1,
        }
    }

    /// Its type, or its elements'.
    pub fn dtype(self) -> DType {
        match self {
            Self::Sized(dtype) | Self::Python(dtype) | Self::Array { dtype, .. } | Self::Local(dtype) => dtype,
            Self::Subclass { dtype, .. } => dtype,
        }
    }
}

impl fmt::Display for ParamType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Sized(dtype) => write!(f, "{dtype}"),
            Self::Python(DType::Bool) => f.write_str("bool"),
            Self::Python(dtype) if dtype.is_integer() => f.write_str("int"),
            Self::Python(dtype) if dtype.is_float() => f.write_str("float"),
            Self::Python(_) => f.write_str("complex"),
            Self::Subclass { flag: true, .. } => f.write_str("_int_flag"),
            Self::Subclass { dtype, .. } => write!(f, "_{}_subclass", Self::Python(dtype)),
            Self::Array { dtype, rank: 1 } => write!(f, "Array[{dtype}]"),
            Self::Array { dtype, rank } => write!(f, "Array{rank}D[{dtype}]"),
            Self::Local(dtype) => write!(f, "Local[{dtype}]"),
        }
    }
}

/// A scalar on the host.
#[expect(missing_docs, reason = "it is public only through `unstable`")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Bool(bool),
    Int(i128),
    Float(f64),
    Complex(f64, f64),
}

/// A parameter as the source declares it.
#[derive(Clone, Debug)]
pub struct Declared {
    pub name: String,
    /// `None` takes the type of the argument.
    pub ty: Option<ParamType>,
    pub default: Option<Number>,
}

/// A parameter of a checked kernel.
#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub ty: ParamType,
    /// Whether the kernel may write the array's elements.
    pub written: bool,
    /// See [`crate::ir::Array::element_shape`].
    pub element_shape: Vec<usize>,
}

/// Two array parameters, by their positions, that a statement on slices takes to share no memory.
#[derive(Clone, Copy, Debug)]
pub struct Apart {
    pub params: [usize; 2],
    pub span: crate::diagnostic::Span,
}
