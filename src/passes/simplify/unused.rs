//! Removes what has no bearing on a result: unused values, comments and hints.

use crate::ir::intrinsic::Effect;
use crate::ir::*;

/// Removes assignments that nothing reads, and what is left empty.
pub fn drop_unused(function: &mut Function) {
    const ROUNDS: usize = 4;
    for _ in 0..ROUNDS {
        let (mut reads, mut changed) = (function.read_counts(), false);
        for dim in function.arrays.iter().flat_map(|array| &array.shape) {
            if let Dim::Var(var) = dim {
                reads[var.0] += 1;
            }
        }
        rewrite(&mut function.body, &mut |mut stmt, out| {
            match &mut stmt.kind {
                StmtKind::Assign(var, value) if reads[var.0] == 0 || value.as_var() == Some(*var) => {
                    stmt.kind = StmtKind::Eval(value.take())
                }
                StmtKind::Atomic { result, .. } => *result = result.filter(|var| reads[var.0] > 0),
                StmtKind::If { condition, then, otherwise } if then.is_empty() && otherwise.is_empty() => {
                    stmt.kind = StmtKind::Eval(condition.take())
                }
                StmtKind::Items(body) if body.is_empty() => return,
                _ => {}
            }
            match &stmt.kind {
                StmtKind::Eval(value) if !value.may_raise() => changed = true,
                _ => out.push(stmt),
            }
        });
        if !changed {
            break;
        }
    }
}

/// Drops comments, and lets no two variables share one in C, since passes may move their assignments.
pub fn strip_trivia(function: &mut Function) {
    function.doc = None;
    function.vars.iter_mut().for_each(|var| var.split = false);
    rewrite(&mut function.body, &mut |stmt, out| out.extend((!stmt.is_trivia()).then_some(stmt)));
}

/// Removes the statements that only steer a compiler or a cache.
pub fn drop_hints(function: &mut Function) {
    rewrite(&mut function.body, &mut |stmt, out| match stmt.kind {
        StmtKind::Perform(overload, _) if overload.properties().effect == Effect::Hint => {}
        _ => out.push(stmt),
    });
}
