//! Whether two expressions that the source wrote apart are the same.

use crate::ir::*;

/// Whether the two give the same value, though they may fault at different places in the source.
pub fn are_alike(a: &Expr, b: &Expr) -> bool {
    a.ty == b.ty && canonical(a) == canonical(b)
}

/// A form in which expressions that are alike are equal. It is only for comparing.
pub fn canonical(expr: &Expr) -> Expr {
    let mut expr = expr.without_sites();
    expr.each_mut(&mut |node| {
        if let (ExprKind::Convert(inner), Mark::None) = (&mut node.kind, node.mark) {
            *node = inner.take().to(node.ty);
        }
        node.facts = Facts::default();
    });
    expr
}

/// `expr` with `value` in place of `var`.
pub fn substituted(expr: &Expr, var: VarId, value: &Expr) -> Expr {
    let mut expr = expr.clone();
    expr.each_mut(&mut |node| {
        if node.as_var() == Some(var) {
            *node = value.clone();
        }
    });
    expr
}
