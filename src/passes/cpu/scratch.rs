//! Places a CPU kernel's fixed arrays: on its stack, or in its thread's scratch memory.

use std::collections::BTreeSet;

use crate::ir::*;
use crate::tuning;

/// Makes parameters of the fixed arrays that the stack has no room for. Gives the bytes that they take.
pub fn move_to_scratch(kernel: &mut Function, sanitised: bool) -> usize {
    // The sanitiser knows an array by its address, so that must never change.
    let stack = if sanitised { 0 } else { tuning::MAX_STACK_BYTES };
    let mut used = BTreeSet::new();
    each_stmt(&kernel.body, &mut |stmt| stmt.each_mention(&mut |holder| _ = used.insert(holder)));
    let (mut on_stack, mut in_scratch) = (0, kernel.scratch_bytes());
    for holder in used {
        let (Holder::Array(array), false) = (holder, kernel.is_param(holder)) else { continue };
        let bytes = kernel.arrays[array.0].fixed_bytes().next_multiple_of(64);
        if on_stack + bytes <= stack {
            on_stack += bytes;
        } else {
            kernel.params.push(Param { holder, meaning: Meaning::Scratch(in_scratch) });
            in_scratch += bytes;
        }
    }
    in_scratch
}
