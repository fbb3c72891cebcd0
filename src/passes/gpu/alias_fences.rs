//! Keeps accesses in order where arrays of different types share memory, which a GPU's compiler assumes they never do.

use crate::ir::*;

pub fn fence_writes(function: &mut Function) {
    let fence = || Stmt::perform(Intrinsic::Fence, Vec::new());
    rewrite(&mut function.body, &mut |stmt, out| match &stmt.kind {
        StmtKind::Store(place, _) | StmtKind::Atomic { place, .. }
            if function.arrays[place.array.0].space == Space::Global =>
        {
            out.extend([fence(), stmt, fence()])
        }
        _ => out.push(stmt),
    });
}
