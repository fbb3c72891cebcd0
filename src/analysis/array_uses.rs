//! What a kernel with no helpers does with each of its arrays.

use crate::abi::Combine;
use crate::ir::*;

/// What a kernel does with an array.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ArrayUse {
    /// It loads an element.
    pub reads: bool,
    /// It stores one, or updates one atomically.
    pub writes: bool,
    /// If all that it does is update atomically in one way, and it ignores the old values.
    pub accumulates: Option<Combine>,
}

/// By parameter.
pub fn array_uses(kernel: &Function) -> Vec<ArrayUse> {
    let (reads, mut uses) = (kernel.read_counts(), vec![None::<ArrayUse>; kernel.arrays.len()]);
    let mut note = |place: &Place, new: ArrayUse| {
        let old = uses[place.array.0].unwrap_or(new);
        let accumulates = old.accumulates.filter(|_| old.accumulates == new.accumulates);
        uses[place.array.0] =
            Some(ArrayUse { reads: old.reads | new.reads, writes: old.writes | new.writes, accumulates });
    };
    each_stmt(&kernel.body, &mut |stmt| {
        stmt.each_node(&mut |expr| {
            if let ExprKind::Load(place) = &expr.kind {
                note(place, ArrayUse { reads: true, ..ArrayUse::default() });
            }
        });
        let written = ArrayUse { writes: true, ..ArrayUse::default() };
        match &stmt.kind {
            StmtKind::Store(place, _) => note(place, written),
            StmtKind::Atomic { op, place, result, .. } => {
                let accumulates = match op {
                    _ if result.is_some_and(|old| reads[old.0] > 0) => None,
                    AtomicOp::Add => Some(Combine::Sum),
                    AtomicOp::Min => Some(Combine::Min),
                    AtomicOp::Max => Some(Combine::Max),
                    _ => None,
                };
                note(place, ArrayUse { accumulates, ..written });
            }
            _ => {}
        }
    });
    let of = |param: &Param| if let Holder::Array(array) = param.holder { uses[array.0] } else { None };
    kernel.params.iter().map(|param| of(param).unwrap_or_default()).collect()
}
