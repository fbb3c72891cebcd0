//! How the kernels of a CPU function and the runtime hand values to each other.

use crate::dtype::DType;

/// The most work-items that share a loop which has outputs.
pub const MOST_SHARERS: usize = 8192;
/// In place of a count of work-items: the serial kernel is to run the loop itself.
pub const IN_ORDER: i64 = -1;

/// All that the runtime needs to know of a function's kernels.
pub struct Plan {
    /// The arrays of zeros that the serial kernel takes after the function's own arguments.
    pub buffers: Vec<BufferShape>,
    /// An `i64`: the loop at which the serial kernel has stopped, counting from 1, or 0 once it has ended.
    pub reached: Word,
    /// An `i64` that the runtime sets: how many work-items have shared the last loop.
    pub sharers: Word,
    pub loops: Vec<Loop>,
    pub results: Vec<Word>,
}

pub struct BufferShape {
    pub dtype: DType,
    pub shape: Vec<usize>,
}

/// An element of a buffer.
#[derive(Clone, Copy)]
pub struct Word {
    pub buffer: usize,
    pub index: usize,
}

pub struct Loop {
    /// The start, stop and step of its range.
    pub bounds: [Word; 3],
    /// One for each parameter of its kernel.
    pub inputs: Vec<Input>,
    /// Its kernel runs whole groups, each of which takes a stretch of turns. Otherwise a work-item takes one turn.
    pub has_outputs: bool,
    /// Each work-item must take neighbouring turns, so a group has only one.
    pub in_order: bool,
    /// A work-item may fault where the plain loop does not. So the kernel keeps its checks, and after a fault the loop
    /// runs [`IN_ORDER`]. It reads no array that it writes, so a turn may run twice unless the arguments overlap.
    pub speculates: bool,
}

#[derive(Clone, Copy)]
pub enum Input {
    /// The array that the serial kernel takes at this position.
    Argument(usize),
    Saved(Word),
    /// All of the heap's block whose number is in this word, as an array of this type.
    Block(Word, DType),
    Turns,
    /// The turns for each group: a multiple of its size.
    Stretch,
}
