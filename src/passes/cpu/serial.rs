//! Readable C: the whole launch as nested loops on one thread.

use crate::dtype::DType::I64;
use crate::ir::*;
use crate::passes::queries::{Geometry, answer, expand_global, naming, returning_to_next_group};

/// A query, given its axis.
type Along = fn(usize) -> Query;

/// The kernel has been split into regions. `prologue` goes before its loops.
pub fn schedule(kernel: &mut Function, geometry: Geometry, mut prologue: Block) {
    let assignments = kernel.assignment_counts();
    let mut body = std::mem::take(&mut kernel.body);
    if geometry.whole_groups {
        expand_global(&mut body, true);
    }
    let (id, size): (Along, Along) =
        if geometry.whole_groups { (Query::LocalId, Query::LocalSize) } else { (Query::GlobalId, Query::GlobalSize) };
    rewrite(&mut body, &mut |stmt, out| match stmt.kind {
        StmtKind::Items(mut items) => {
            out.extend(items.drain(..items.iter().take_while(|stmt| stmt.kind == StmtKind::Blank).count()));
            out.extend(nest(kernel, items, geometry, id, size, &assignments));
        }
        StmtKind::Barrier(_) => out.push(
            StmtKind::Comment { text: "Barrier: the whole group has come this far.".into(), trailing: false }.into(),
        ),
        _ => out.push(stmt),
    });
    if geometry.whole_groups {
        body = returning_to_next_group(kernel, body);
        body = nest(kernel, body, geometry, Query::GroupId, Query::NumGroups, &[]);
    }
    prologue.append(&mut body);
    kernel.body = prologue;
}

/// Loops over `id` up to `size` along each axis. A variable that only names the id becomes the loop's counter.
fn nest(
    kernel: &mut Function,
    mut body: Block,
    geometry: Geometry,
    id: Along,
    size: Along,
    assignments: &[usize],
) -> Block {
    let mut counters = Vec::new();
    for &axis in geometry.named() {
        let first = match body.as_mut_slice() {
            [Stmt { kind: StmtKind::Scope(_, inner), .. }] => inner,
            _ => &mut body,
        };
        let named =
            Some(assignments).filter(|all| !all.is_empty()).and_then(|all| naming(first, id(axis), all, &kernel.vars));
        let counter = named.map_or_else(|| kernel.add_var(&id(axis).name(), I64), |(_, var)| var);
        if let Some((at, _)) = named {
            first.remove(at);
            if let Some(Stmt { kind: StmtKind::Comment { trailing, .. }, .. }) = first.get_mut(at) {
                *trailing = false;
            }
        }
        answer(&mut body, |query| (query == id(axis)).then(|| kernel.read(counter)));
        counters.push((counter, axis));
    }
    counters.into_iter().fold(body, |mut body, (counter, axis)| {
        // A group is never empty, though a launch may be.
        if matches!(id(axis), Query::LocalId(_)) && unwrap_first_turn(&mut body, counter) {
            return body;
        }
        vec![Stmt::count(counter, Expr::zero(I64), Expr::query(size(axis)), 1, body)]
    })
}

/// If the body of a loop is only `if counter == 0`, leaves what that holds, and says that the loop is needless.
fn unwrap_first_turn(body: &mut Block, counter: VarId) -> bool {
    if let [Stmt { kind: StmtKind::Scope(_, inner), .. }] = &mut body[..] {
        return unwrap_first_turn(inner, counter);
    }
    let is_code = |stmt: &Stmt| !matches!(stmt.kind, StmtKind::Comment { .. } | StmtKind::Blank);
    let (Some(at), reads) = (body.iter().position(is_code), count_reads(body, counter)) else { return false };
    let is_alone = reads == 1 && !body[at + 1..].iter().any(is_code);
    if let StmtKind::If { condition, then, otherwise } = &mut body[at].kind
        && let ExprKind::Compare(Comparison::Equal, sides) = &condition.kind
        && (sides[0].as_var(), sides[1].as_bare_int()) == (Some(counter), Some(0))
        && is_alone
        && otherwise.is_empty()
    {
        let then = std::mem::take(then);
        body.splice(at..=at, then);
        return true;
    }
    false
}
