//! Which arrays a kernel indexes by the work-item's id, so that their shape may be the launch's.

use crate::ir::*;

/// The parts of the id that a value is made from, a bit each.
type Parts = u8;
const WHOLE: Parts = 1;
const GROUP: Parts = 2;
const WITHIN_GROUP: Parts = 4;
const QUOTIENT: Parts = 8;
const REMAINDER: Parts = 16;

/// By array that an id indexes, how many of its first axes always take a whole id. Helpers have been inlined.
pub fn indexed_by_id(kernel: &mut Function) -> Vec<Option<usize>> {
    let (mut vars, mut changed) = (vec![0; kernel.vars.len()], true);
    while std::mem::take(&mut changed) {
        each_stmt(&kernel.body, &mut |stmt| {
            let (var, value) = match &stmt.kind {
                StmtKind::Assign(var, value) => (var, value),
                StmtKind::For(range) => (&range.counter, &range.start),
                _ => return,
            };
            let parts = vars[var.0] | parts_of(value, &vars);
            changed |= std::mem::replace(&mut vars[var.0], parts) != parts;
        });
    }
    let mut indexed = vec![None; kernel.arrays.len()];
    each_stmt_mut(&mut kernel.body, &mut |stmt| {
        stmt.each_place_mut(&mut |place| {
            let parts = place.indices.iter().fold(0, |parts, index| parts | parts_of(index, &vars));
            let has = |wanted: Parts| parts & wanted == wanted;
            if has(WHOLE) || has(GROUP | WITHIN_GROUP) || has(QUOTIENT | REMAINDER) {
                // With no quotient beside it, a remainder is an id that wraps round.
                let is_id = if has(QUOTIENT) { WHOLE } else { WHOLE | REMAINDER };
                let whole = place.indices.iter().take_while(|index| parts_of(index, &vars) & is_id != 0).count();
                let known = indexed[place.array.0].get_or_insert(whole);
                *known = whole.min(*known);
            }
        })
    });
    indexed
}

fn parts_of(expr: &Expr, vars: &[Parts]) -> Parts {
    use BinaryOp::*;
    let cut = |parts: Parts, to: Parts| if parts & WHOLE == 0 { parts } else { parts & !WHOLE | to };
    match &expr.kind {
        ExprKind::Query(Query::GlobalId(_)) => WHOLE,
        ExprKind::Query(Query::GroupId(_)) => GROUP,
        ExprKind::Query(Query::LocalId(_)) => WITHIN_GROUP,
        ExprKind::Var(var) => vars[var.0],
        ExprKind::Load(_) | ExprKind::Compare(..) => 0,
        ExprKind::Binary(Divide | FloorDivide | ShiftRight, pair) => cut(parts_of(&pair[0], vars), QUOTIENT),
        ExprKind::Binary(Remainder | Modulo | BitAnd, pair) => cut(parts_of(&pair[0], vars), REMAINDER),
        _ => {
            let mut parts = 0;
            expr.each_child(&mut |child| parts |= parts_of(child, vars));
            parts
        }
    }
}
