//! What a function with array code asks of the runtime while it runs.
//!
//! Its arrays lie in *blocks* of memory, each of which has a number. On the host, that number is the block's address. A
//! view is a block, an offset into it, and a step and a length for each axis, all of which count elements.
//!
//! Generated code writes a request's operands to an array of `i64`, the *words*, and calls the server. The results come
//! back in the same words. A float travels as the bits of an `f64`, and a complex number as two of those.

use crate::diagnostic::Span;
use crate::dtype::DType;

/// The words that hold a [`Server`], and what it needs to find its call.
pub const SERVER: usize = 0;
pub const CALL: usize = 1;
/// The word that counts the blocks made so far.
pub const BLOCKS_MADE: usize = 2;
/// Where operands and results start. When the function starts, the views of its arguments are there.
pub const FIRST_OPERAND: usize = 3;

/// Serves the request that has this number. If it gives `true`, the function must end at once.
pub type Server = unsafe extern "C" fn(words: *mut i64, request: i64) -> bool;

/// What a function is compiled for, besides the types of its arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Residence {
    /// The host cannot address its arrays.
    pub on_device: bool,
    pub steps: Steps,
}

/// What is known of the steps of all of a function's arguments. Each tells less than the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Steps {
    /// They are those of a new array.
    #[default]
    InCOrder,
    /// That of the last axis is one.
    UnitRows,
    Any,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub service: Service,
    pub operands: Vec<Operand>,
    /// The user's line that needs it.
    pub span: Span,
    /// Where the server finds each number of its operands, once it has been written out.
    pub numbers: Vec<Source>,
}

impl Request {
    pub fn new(service: Service, operands: Vec<Operand>, span: Span) -> Request {
        Request { service, operands, span, numbers: Vec::new() }
    }

    /// Each number of its operands. `word` reads one of the words.
    pub fn read<T: From<i64>>(&self, word: impl Fn(usize) -> T) -> impl Iterator<Item = T> {
        self.numbers.iter().map(move |&source| match source {
            Source::Constant(number) => number.into(),
            Source::Word(at) => word(at),
        })
    }
}

/// Most numbers in a request are constants or repeats. Generated code writes only the rest, which keeps it short.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Constant(i64),
    Word(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    /// Takes a shape, and gives a block for it. A count of blocks, a count of roots and the roots follow its operands. Any
    /// block that was made after that many, and is not among the roots, is no longer used.
    Allocate { dtype: DType, zeroed: bool },
    /// Takes a size along each of `axes`, and then the kernel's arguments.
    Launch { kernel: usize, axes: usize, manner: Manner },
    /// Takes a `bool` and then the kernel's arguments, the first of which it fills as if the others had been copied. If
    /// the `bool` is true and nothing needs a copy, it leaves the work to the function, and gives `true`.
    Assign {
        kernel: usize,
        /// The kernel does the same at every position, so the axes can be put in any order, and joined.
        is_uniform: bool,
        /// It reads the elements that it replaces, as `+=` does.
        is_update: bool,
    },
    /// Takes a view and a shape of the same size. Gives whether a view can have that shape, and then its steps.
    Reshape,
    /// Takes a view, and fills it from a second one that is sorted along the last axis.
    Sort { gives_indices: bool },
    /// Takes a view with no axes, waits for the device, and gives its element.
    Read,
}

/// How the library wants one of its kernels compiled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Manner {
    Usual,
    /// A multiply and an add may round once, as they do in the BLAS that NumPy calls.
    Fused,
    /// Each work-item walks through memory of its own, so a CPU gains nothing from putting them in vectors.
    Scalar,
}

impl Service {
    /// The kernel that it may launch.
    pub fn kernel(self) -> Option<usize> {
        match self {
            Service::Launch { kernel, .. } | Service::Assign { kernel, .. } => Some(kernel),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Number(DType),
    View {
        dtype: DType,
        rank: usize,
        /// In an assignment, each of its elements is read only for the target's element at the same position.
        is_in_step: bool,
    },
    /// All of a block, as an array with one axis.
    Block(DType),
}

impl Operand {
    /// How many expressions give it. The first of any but a number's is a block.
    pub fn values(self) -> usize {
        match self {
            Operand::Number(_) | Operand::Block(_) => 1,
            Operand::View { rank, .. } => 2 + 2 * rank,
        }
    }
}
