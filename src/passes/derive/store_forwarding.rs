//! Keeps in a variable the element that one part of a fused kernel hands to the next.
//!
//! An array whose element each work-item sets before any use is then stored once and never loaded, so its old contents
//! need not come from memory.

use crate::analysis::ownership::owners;
use crate::ir::*;

/// The kernel's body is one scope for each part.
pub fn forward_elements(kernel: &mut Function) {
    for (array, owners) in owners(kernel).into_iter().enumerate() {
        let (array, rank) = (ArrayId(array), kernel.arrays[array].shape.len());
        let ids: Option<Vec<_>> = owners.and_then(|owners| owners[..rank].iter().copied().collect());
        if let Some(ids) = ids.filter(|_| kernel.is_param(Holder::Array(array))) {
            forward(kernel, array, &ids);
        }
    }
}

/// Every access to `array` is indexed by the global ids along the axes `ids`.
fn forward(kernel: &mut Function, array: ArrayId, ids: &[usize]) {
    let Some(first) = first_store(&kernel.body, array) else { return };
    let StmtKind::Store(place, _) = &first.kind else { return };
    // The indices are checked where they were, which covers the later accesses.
    let checks = place.indices.iter().map(|index| Stmt::from(StmtKind::Eval(index.clone())).at(first.span));
    let (checked, span) = (checks.collect::<Block>(), first.span);
    let element = kernel.add_var("element", kernel.arrays[array.0].dtype);
    let (held, mut checked) = (kernel.read(element), Some(checked));
    rewrite(&mut kernel.body, &mut |mut stmt, out| {
        stmt.each_node_mut(&mut |expr| {
            if matches!(&expr.kind, ExprKind::Load(place) if place.array == array) {
                *expr = held.clone();
            }
        });
        match &mut stmt.kind {
            StmtKind::Store(place, value) if place.array == array => {
                out.push(Stmt::assign(element, value.take()).at(stmt.span));
                out.extend(checked.take().into_iter().flatten());
            }
            _ => out.push(stmt),
        }
    });
    let indices = ids.iter().map(|&axis| Expr::query(Query::GlobalId(axis))).collect();
    kernel.body.push(Stmt::from(StmtKind::Store(Place { array, indices }, held)).at(span));
}

/// The store that every work-item makes before any other use of `array`, if a later part uses the array too.
fn first_store(parts: &[Stmt], array: ArrayId) -> Option<&Stmt> {
    let names = |stmt: &Stmt| {
        let mut found = false;
        stmt.each_mention(&mut |holder| found |= holder == Holder::Array(array));
        found
    };
    let mut users = parts.iter().filter(|part| part.any(&mut |stmt| names(stmt)));
    let (StmtKind::Scope(_, part), Some(_)) = (&users.next()?.kind, users.next()) else { return None };
    let first =
        part.iter().find(|stmt| stmt.any(&mut |stmt| names(stmt) || matches!(stmt.kind, StmtKind::Leave(_))))?;
    let loads = first.any_node(&mut |expr| matches!(&expr.kind, ExprKind::Load(place) if place.array == array));
    matches!(&first.kind, StmtKind::Store(place, _) if place.array == array && !loads).then_some(first)
}
