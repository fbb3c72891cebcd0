//! Fuses multiplies and adds, where the floating-point mode allows it.

use crate::dtype::DType;
use crate::ir::*;

/// The support library's functions round as they are written.
pub fn fuse_in_users_code(function: &mut Function) {
    if !function.support {
        fuse(function);
    }
}

/// Fuses each product that is an operand of a sum. It runs before inlining, and so stays within a statement.
pub fn fuse(function: &mut Function) {
    each_expr_mut(&mut function.body, &mut |expr| {
        let ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), pair) = &mut expr.kind else { return };
        let is_product = |operand: &Expr| matches!(operand.kind, ExprKind::Binary(BinaryOp::Multiply, _));
        let Some(at) = (0..2).find(|&at| is_product(&pair[at])).filter(|_| matches!(expr.ty, DType::F32 | DType::F64))
        else {
            return;
        };
        let ExprKind::Binary(_, factors) = pair[at].take().kind else { return };
        let ([a, b], addend) = (*factors, pair[1 - at].take());
        let negated = |value: Expr| match value.as_float() {
            Some(constant) => Expr::float(-constant, value.ty),
            None => Expr::unary(UnaryOp::Negate, value),
        };
        let operands = match (*op, at) {
            (BinaryOp::Add, _) => vec![a, b, addend],
            (_, 0) => vec![a, b, negated(addend)],
            _ => vec![negated(a), b, addend],
        };
        *expr = Expr::math(&math::FMA, operands);
    });
}
