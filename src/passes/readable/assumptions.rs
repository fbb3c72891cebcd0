//! What readable source takes for granted in place of its checks.

use std::sync::Arc;

use crate::diagnostic::Source;
use crate::ir::BinaryOp::*;
use crate::ir::*;

/// Takes it that whatever would fault on overflow does not overflow.
pub fn assume_no_faults(function: &mut Function) {
    each_expr_mut(&mut function.body, &mut |expr| {
        let is_plain = matches!(
            expr.kind,
            ExprKind::Binary(Add | Subtract | Multiply, _) | ExprKind::Unary(UnaryOp::Negate, _) | ExprKind::Convert(_)
        );
        expr.facts.proven |= is_plain && expr.ty.is_integer() && expr.mark.is_exact() && !is_known_misfit(expr);
    });
}

/// The conversion of a constant that does not fit, on a path that must not be taken.
fn is_known_misfit(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Convert(inner) if inner.is_literal())
}

/// Takes it that no signed arithmetic overflows, and that a float fits the integer that it becomes. The operands of a bit
/// operator are left alone, since a hash is meant to wrap.
pub fn assume_no_overflow(function: &mut Function) {
    fn visit(expr: &mut Expr) {
        expr.facts.proven |= match &expr.kind {
            ExprKind::Binary(BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight, _) => return,
            ExprKind::Binary(Add | Subtract | Multiply, _) | ExprKind::Unary(UnaryOp::Negate, _) => {
                expr.ty.is_signed() && expr.ty.size() >= 4
            }
            ExprKind::Convert(inner) => inner.ty.is_float() && expr.ty.is_integer(),
            _ => false,
        };
        expr.each_child_mut(&mut visit);
    }
    if !function.support {
        each_stmt_mut(&mut function.body, &mut |stmt| stmt.each_operand_mut(&mut visit));
    }
}

/// Leaves a comment in place of each `assert`, unless the heading will say the same.
pub fn quote_assertions(function: &mut Function, sources: &[Arc<Source>], is_in_heading: impl Fn(&Stmt) -> bool) {
    each_stmt_mut(&mut function.body, &mut |stmt| {
        let text = sources.get(stmt.span.file as usize).map_or("", |source| source.text_of(stmt.span));
        if let Some(claim) = text.strip_prefix("assert").filter(|rest| rest.starts_with([' ', '(']))
            && stmt.failed_test().is_some()
            && !is_in_heading(stmt)
        {
            let text = format!("Not checked: assert {}", Vec::from_iter(claim.split_whitespace()).join(" "));
            stmt.kind = StmtKind::Comment { text, trailing: false };
        }
    });
}
