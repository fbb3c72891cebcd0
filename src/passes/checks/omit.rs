//! Does without checks, for `checks="off"` and for readable source.

use crate::ir::*;

/// Removes every check, but not the counting of negative indices from the end.
pub fn drop_checks(function: &mut Function) {
    drop_faults(function);
    drop_checks_of_values(function);
}

/// Removes the statements that fault, such as an `assert`.
pub fn drop_faults(function: &mut Function) {
    let is_kept = |stmt: &Stmt| {
        !matches!(stmt.kind, StmtKind::Fault(..)) && !stmt.performs(Intrinsic::Deepen) && stmt.failed_test().is_none()
    };
    function.body.retain(is_kept);
    each_stmt_mut(&mut function.body, &mut |stmt| stmt.blocks_mut().for_each(|block| block.retain(is_kept)));
}

pub fn drop_checks_of_values(function: &mut Function) {
    each_expr_mut(&mut function.body, &mut |expr| match &mut expr.kind {
        ExprKind::Index(site, _) => *site = None,
        ExprKind::Require(_, _, operand) => *expr = operand.take(),
        _ if expr.mark.check().is_some() => {
            expr.facts.proven |= is_checked_truncation(expr);
            expr.mark = Mark::None;
        }
        _ => {}
    });
}

/// Whether it converts a float to an integer that must hold it, and so has no need to saturate.
fn is_checked_truncation(expr: &Expr) -> bool {
    let is_from_float = matches!(&expr.kind, ExprKind::Convert(inner) if inner.ty.is_float() && !inner.is_literal());
    is_from_float && expr.ty.is_integer() && expr.mark.is_exact()
}
