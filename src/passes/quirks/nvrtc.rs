//! Hides from NVRTC that a 64-bit integer came from an `i32` that may have wrapped.
//!
//! Up to sm_90 it widens two values that are a constant apart, such as `-a` and `~a`, by adding that constant to one of
//! them in 64 bits. That is wrong if only one of the two wrapped.

use crate::dtype::DType::{I32, U32};
use crate::ir::*;

/// The program has been legalised, so arithmetic that may wrap is unsigned.
pub fn fence_widening(program: &mut Program) {
    for id in program.callees_first() {
        fence_in(&mut program.functions[id.0], id != program.entry);
    }
}

/// A helper's arguments may have wrapped.
fn fence_in(function: &mut Function, is_helper: bool) {
    let is_param = |var: usize| is_helper && function.is_param(Holder::Var(VarId(var)));
    let mut has_wrapped: Vec<bool> = (0..function.vars.len()).map(is_param).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        each_stmt(&function.body, &mut |stmt| {
            let mut wraps = matches!(stmt.kind, StmtKind::Call { .. });
            stmt.each_operand(&mut |operand| wraps |= may_have_wrapped(operand, &has_wrapped));
            for var in stmt.assigned().iter().filter(|_| wraps) {
                changed |= !std::mem::replace(&mut has_wrapped[var.0], true);
            }
        });
    }
    each_expr_mut(&mut function.body, &mut |expr| {
        if let ExprKind::Convert(inner) = &mut expr.kind
            && expr.ty.is_integer()
            && expr.ty.size() == 8
            && may_have_wrapped(inner, &has_wrapped)
        {
            *expr = Expr::intrinsic(Intrinsic::OpaqueToLong.of(expr.ty), vec![inner.take()]);
        }
    });
}

fn may_have_wrapped(expr: &Expr, has_wrapped: &[bool]) -> bool {
    let mut in_operand = false;
    match &expr.kind {
        _ if expr.ty != I32 => false,
        ExprKind::Var(var) => has_wrapped[var.0],
        ExprKind::Convert(inner) => inner.ty == U32 && matches!(inner.kind, ExprKind::Binary(..) | ExprKind::Unary(..)),
        ExprKind::Call(..) => true,
        ExprKind::Load(_) => false,
        _ => {
            expr.each_child(&mut |operand| in_operand |= may_have_wrapped(operand, has_wrapped));
            in_operand
        }
    }
}
