//! Arguments that share memory, where a statement on slices needs to know how they lie.

use crate::compile::Checked;
use crate::error::{Error, Result};
use crate::runtime::arrays::arg::{Arg, Value, value_at};
use crate::runtime::arrays::footprint::may_share;

/// The pairs of parameters that are given one and the same array, and that the kernel must be compiled to know of. Each
/// later one is paired with the first. Arrays that overlap in another way are refused.
#[cold]
pub fn twins(kernel: &Checked, args: &[Arg]) -> Result<Vec<[usize; 2]>> {
    let array = |at: usize| match value_at(args, at) {
        Value::Host(view) => (view.footprint(), Some(&view.layout)),
        Value::Device { storage, .. } => (storage.footprint(), Some(&storage.layout)),
        _ => (None, None),
    };
    let mut pairs = Vec::new();
    for apart in &kernel.apart {
        let [one, other] = apart.params.map(array);
        if !may_share([&one.0, &other.0], [one.1, other.1]) {
            continue;
        }
        let types = apart.params.map(|at| kernel.params[at].ty);
        if one != other || types[0] != types[1] {
            return Err(Error::Value(kernel.explain_overlap(apart).0));
        }
        let first = (0..=apart.params[0]).find(|&at| array(at) == one && kernel.params[at].ty == types[0]);
        pairs.extend(apart.params.into_iter().filter_map(|at| Some([first.filter(|&first| first < at)?, at])));
    }
    pairs.sort_unstable();
    pairs.dedup();
    Ok(pairs)
}

/// Both are usually empty. `==` would give their dangling pointers to `memcmp`, which costs over 100 ns with AVX-512.
#[inline]
pub fn same_twins(known: &[[usize; 2]], wanted: &[[usize; 2]]) -> bool {
    known.iter().eq(wanted)
}
