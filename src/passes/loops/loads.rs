//! Loads once an element that a work-item reads again, as in `if x[k] < low: low = x[k]`.
//!
//! The C compiler does this for scalars. In vectors the second load would be masked or gathered, which hides it.

use crate::analysis::subscripts::{Subscript, each_place};
use crate::ir::*;

/// The loads that are remembered at once.
const MOST_REMEMBERED: usize = 32;

#[derive(Clone)]
struct Loaded {
    array: ArrayId,
    offset: Subscript,
    value: Expr,
}

impl Loaded {
    fn is(&self, array: ArrayId, offset: &Subscript) -> bool {
        self.array == array && self.offset.distance_from(offset) == Some(0)
    }
}

/// The arrays are flat and do not overlap, the checks have been placed, and `items` has no call that is given an array.
pub fn reuse_loads(kernel: &mut Function, items: &mut Block) {
    let first_saved = kernel.vars.len();
    reuse_in(kernel, items, Vec::new());
    // A value that was not wanted again goes back where it was.
    let mut reads = vec![0; kernel.vars.len()];
    each_expr(items, &mut |expr| expr.as_var().into_iter().for_each(|var| reads[var.0] += 1));
    let mut single = vec![None; reads.len()];
    each_stmt_mut(items, &mut |stmt| {
        stmt.each_node_mut(&mut |expr| {
            if let Some(load) = expr.as_var().and_then(|var| single[var.0].take()) {
                *expr = load;
            }
        });
        if let StmtKind::Assign(var, load) = &mut stmt.kind
            && var.0 >= first_saved
            && reads[var.0] == 1
        {
            single[var.0] = Some(load.take());
            stmt.kind = StmtKind::Blank;
        }
    });
    rewrite(items, &mut |stmt, out| out.extend((stmt.kind != StmtKind::Blank).then_some(stmt)));
}

fn reuse_in(kernel: &mut Function, block: &mut Block, mut loaded: Vec<Loaded>) {
    for mut stmt in std::mem::take(block) {
        if stmt.is_loop() {
            forget(&mut loaded, &stmt);
        } else {
            let mut certain = Vec::new();
            each_place(&stmt, &mut |place, writes, is_evaluated| {
                certain.extend((is_evaluated && !writes && place.offset().is_harmless()).then(|| place.clone()))
            });
            certain.extend(loaded_on_both_sides(&stmt));
            for place in certain {
                let (array, offset) = (place.array, Subscript::of(place.offset()));
                if !loaded.iter().any(|known| known.is(array, &offset)) {
                    let load = Expr::new(ExprKind::Load(place), kernel.arrays[array.0].dtype);
                    loaded.push(Loaded { array, offset, value: kernel.save("element", load, block) });
                }
            }
        }
        stmt.each_node_mut(&mut |expr| {
            let ExprKind::Load(place) = &expr.kind else { return };
            let offset = Subscript::of(place.offset());
            if let Some(known) = loaded.iter().find(|known| known.is(place.array, &offset)) {
                expr.kind = known.value.kind.clone();
            }
        });
        loaded.drain(..loaded.len().saturating_sub(MOST_REMEMBERED));
        stmt.blocks_mut().for_each(|inner| reuse_in(kernel, inner, loaded.clone()));
        forget(&mut loaded, &stmt);
        block.push(stmt);
    }
}

/// The elements that each side of a branch loads before it does anything but compute.
fn loaded_on_both_sides(stmt: &Stmt) -> Vec<Place> {
    let StmtKind::If { then, otherwise, .. } = &stmt.kind else { return Vec::new() };
    let changing = assigned_in(std::slice::from_ref(stmt));
    let [ours, theirs] = [then, otherwise].map(|side| {
        let mut places = Vec::new();
        for stmt in side {
            if !matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store(..)) {
                break;
            }
            each_place(stmt, &mut |place, writes, is_evaluated| {
                let is_fixed = place.offset().is_harmless() && !changing.iter().any(|&var| place.offset().reads(var));
                places.extend((is_evaluated && !writes && is_fixed).then_some(place))
            });
        }
        places
    });
    // Equal offsets have equal facts, which therefore hold on either side.
    ours.into_iter().filter(|place| theirs.contains(place)).cloned().collect()
}

/// Forgets the elements that the statement may write, and those whose indices it changes.
fn forget(loaded: &mut Vec<Loaded>, stmt: &Stmt) {
    each_stmt(std::slice::from_ref(stmt), &mut |inner| {
        each_place(inner, &mut |place, writes, _| {
            let offset = Subscript::of(place.offset());
            let is_apart = |known: &Loaded| known.offset.distance_from(&offset).is_some_and(|distance| distance != 0);
            loaded.retain(|known| !writes || known.array != place.array || is_apart(known));
        });
        loaded.retain(|known| {
            inner.kind != StmtKind::Clear(known.array)
                && !inner.assigned().iter().any(|&var| known.offset.atoms().any(|atom| atom.reads(var)))
        });
    });
}
