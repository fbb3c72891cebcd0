//! The memory in which a CPU function keeps its variables between launches.

use crate::abi::function::{BufferShape, Word};
use crate::error::Result;
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::arrays::element;
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::Layout;
use crate::signature::Number;

/// The function's buffers, which start as zeros.
pub struct Buffers {
    pub views: Vec<View>,
    memory: Vec<u128>,
}

impl Buffers {
    pub fn new(shapes: &[BufferShape]) -> Result<Buffers> {
        let layouts =
            shapes.iter().map(|buffer| Layout::c_order(buffer.dtype, &buffer.shape)).collect::<Result<Vec<_>>>()?;
        let words = |layout: &Layout| layout.bytes().div_ceil(size_of::<u128>());
        let mut memory = vec![0_u128; layouts.iter().map(words).sum()];
        let mut next = memory.as_mut_ptr();
        let view = |layout: Layout| {
            let origin = next.cast();
            next = next.wrapping_add(words(&layout));
            View { origin, layout, writable: true, holds_rust_bools: false }
        };
        Ok(Buffers { views: layouts.into_iter().map(view).collect(), memory })
    }

    pub fn args<'a>(&self) -> impl Iterator<Item = Arg<'a>> {
        self.views.iter().map(|&view| Arg::new(Value::Host(view)))
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.memory[..])
    }

    /// In bytes, how far into their memory a buffer starts.
    pub fn start_of(&self, buffer: usize) -> usize {
        self.views[buffer].origin.addr() - self.memory.as_ptr().addr()
    }

    fn address(&self, word: Word) -> *mut u8 {
        let View { origin, layout, .. } = self.views[word.buffer];
        assert!(word.index < layout.len());
        origin.wrapping_add(word.index * layout.dtype.size())
    }

    pub fn get(&self, word: Word) -> Number {
        let dtype = self.views[word.buffer].layout.dtype;
        // SAFETY: it is an element of ours, and no launch is running.
        element::decode(dtype, unsafe { std::slice::from_raw_parts(self.address(word), dtype.size()) })
    }

    pub fn int(&self, word: Word) -> i128 {
        if let Number::Int(value) = self.get(word) { value } else { unreachable!("the plan says that it is an `i64`") }
    }

    pub fn set_int(&self, word: Word, value: i64) {
        // SAFETY: it is an `i64` of ours, and no launch is running.
        unsafe { self.address(word).cast::<i64>().write(value) }
    }
}
