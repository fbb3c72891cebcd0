//! Keeps gcc's optimiser from changing how floats round.

use crate::dtype::DType;
use crate::ir::*;

/// Fences each scalar product that is not fused, so that the C compiler's vectoriser cannot fuse it either.
pub fn fence_products(function: &mut Function) {
    each_expr_mut(&mut function.body, &mut |expr| {
        let ExprKind::Binary(BinaryOp::Multiply, factors) = &mut expr.kind else { return };
        if expr.wide || !expr.ty.is_float() {
            return;
        }
        // Only the last product of a chain can meet a sum.
        for factor in factors.iter_mut() {
            if let ExprKind::Intrinsic(Overload { intrinsic: Intrinsic::Rounded, .. }, inner) = &mut factor.kind {
                *factor = inner[0].take();
            }
        }
        *expr = Expr::intrinsic(Intrinsic::Rounded, vec![expr.take()]);
    });
    // gcc takes a vector apart at each fence. It fuses only where lanes differ, and here they all do the same.
    each_stmt_mut(&mut function.body, &mut |stmt| {
        let StmtKind::For(range) = &mut stmt.kind else { return };
        let (mut stores, mut is_real) = (0, true);
        each_stmt(&range.body, &mut |stmt| stores += usize::from(!matches!(stmt.kind, StmtKind::Assign(..))));
        each_expr(&range.body, &mut |expr| is_real &= !expr.ty.is_complex());
        if range.origin == Origin::Statement && stores == 1 && is_real {
            each_expr_mut(&mut range.body, &mut |expr| {
                if let ExprKind::Intrinsic(Overload { intrinsic: Intrinsic::Rounded, .. }, inner) = &mut expr.kind {
                    *expr = inner[0].take();
                }
            });
        }
    });
}

/// Fences each scalar conversion to `f32`, which gcc's vectoriser drops if one back to `f64` follows.
pub fn fence_narrowing(function: &mut Function) {
    each_expr_mut(&mut function.body, &mut |expr| {
        if let ExprKind::Convert(inner) = &mut expr.kind
            && (inner.ty, expr.ty, expr.wide) == (DType::F64, DType::F32, false)
        {
            *expr = Expr::intrinsic(Intrinsic::OpaqueToFloat.of(expr.ty), vec![inner.take()]);
        }
    });
}

/// Fences each scalar conversion from a float to an integer, if any goes the other way. gcc 12 makes one rounding of the
/// pair, which keeps the sign of a zero.
pub fn fence_truncations(program: &mut Program) {
    let converts = |expr: &Expr, from: fn(DType) -> bool, to: fn(DType) -> bool| matches!(&expr.kind, ExprKind::Convert(inner) if !expr.wide && from(inner.ty) && to(expr.ty));
    let goes_back = &mut |stmt: &Stmt| stmt.any_node(&mut |expr| converts(expr, DType::is_integer, DType::is_float));
    if !program.callees_first().iter().any(|id| any_stmt(&program.functions[id.0].body, goes_back)) {
        return;
    }
    program.each_function_mut(|function| {
        each_expr_mut(&mut function.body, &mut |expr| {
            if converts(expr, DType::is_float, DType::is_integer) {
                *expr = Expr::intrinsic(Intrinsic::OpaqueInteger.of(expr.ty), vec![expr.take()]);
            }
        })
    });
}
