//! Does without checks, for `checks="off"` and for readable source.

use crate::ir::*;

/// Removes every check, but not the counting of negative indices from the end.
pub fn drop_checks(function: &mut Function) {
    let is_fault = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Fault(..)) || stmt.performs(Intrinsic::Deepen);
    let is_assertion = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::If { then, otherwise, .. } if otherwise.is_empty() && then.len() == 1 && is_fault(&then[0]));
    function.body.retain(|stmt| !is_fault(stmt) && !is_assertion(stmt));
    each_stmt_mut(&mut function.body, &mut |stmt| {
        stmt.blocks_mut().for_each(|block| block.retain(|stmt| !is_fault(stmt) && !is_assertion(stmt)));
        stmt.each_node_mut(&mut |expr| match &mut expr.kind {
            ExprKind::Index(site, _) => *site = None,
            ExprKind::Require(_, _, operand) => *expr = operand.take(),
            _ if expr.mark.check().is_some() => {
                expr.facts.proven |= is_checked_truncation(expr);
                expr.mark = Mark::None;
            }
            _ => {}
        });
    });
}

/// Whether it converts a float to an integer that must hold it, and so has no need to saturate.
pub fn is_checked_truncation(expr: &Expr) -> bool {
    let is_from_float = matches!(&expr.kind, ExprKind::Convert(inner) if inner.ty.is_float() && !inner.is_literal());
    is_from_float && expr.ty.is_integer() && expr.mark.is_exact()
}
