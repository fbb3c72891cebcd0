//! Divides and takes square roots of `f32` values in `f64`, for a GPU that does not round them correctly in `f32`.
//!
//! An `f64` has more than twice the digits, so rounding the result a second time gives the nearest `f32`.

use crate::dtype::DType::{F32, F64};
use crate::ir::*;

pub fn widen_divisions(function: &mut Function) {
    each_expr_mut(&mut function.body, &mut |expr| {
        let may_misround = match expr.kind {
            ExprKind::Binary(op, _) => op == BinaryOp::Divide,
            ExprKind::Math(function, _) => *function == math::SQRT,
            _ => false,
        };
        if may_misround && expr.ty == F32 {
            expr.each_child_mut(&mut |operand| *operand = operand.take().to(F64));
            *expr = Expr { ty: F64, ..expr.take() }.to(F32);
        }
    });
}
