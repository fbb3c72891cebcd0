//! How the kernels of a CPU function and the runtime hand values to each other.

use crate::dtype::DType;

/// The most work-items that share a loop which has outputs.
pub const MOST_SHARERS: usize = 8192;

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
    /// A work-item may fault in code that the plain loop skips. So the kernel keeps its checks, and after a fault it
    /// runs again as one work-item. It writes nothing but its outputs.
    pub speculates: bool,
}

#[derive(Clone, Copy)]
pub enum Input {
    /// The array that the serial kernel takes at this position.
    Argument(usize),
    Saved(Word),
    Turns,
    /// The turns for each group: a multiple of its size.
    Stretch,
}
