//! The choices about floating point: single precision, and where a multiply and an add fuse.

use super::simplify;
use crate::dtype::DType;
use crate::ir::*;
use crate::target::VectorMath;

pub fn single(dtype: DType) -> DType {
    match dtype {
        DType::F64 => DType::F32,
        DType::C128 => DType::C64,
        other => other,
    }
}

/// Makes every 64-bit float an `f32`.
pub fn to_single(function: &mut Function) {
    function.vars.iter_mut().for_each(|var| var.ty = single(var.ty));
    function.arrays.iter_mut().for_each(|array| array.dtype = single(array.dtype));
    function.results.iter_mut().for_each(|result| *result = single(*result));
    function.foreign.iter_mut().for_each(|foreign| foreign.single = true);
    each_expr_mut(&mut function.body, &mut |expr| {
        expr.ty = single(expr.ty);
        match &mut expr.kind {
            ExprKind::Literal(value, _) => *value = value.converted(expr.ty),
            ExprKind::Convert(inner) if expr.mark == Mark::None || inner.ty == expr.ty => {
                *expr = inner.take().to(expr.ty)
            }
            _ => simplify::round_integers(expr, true),
        }
    });
}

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

/// Fences each scalar product that [`fuse`] left, so that the C compiler's vectoriser cannot fuse it either.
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

/// Sends scalar calls to libmvec too, so that a result does not depend on which form computed it.
pub fn share_vector_math(function: &mut Function, available: VectorMath) {
    each_expr_mut(&mut function.body, &mut |expr| {
        if let ExprKind::Math(function, operands) = &mut expr.kind
            && function.vector.is_some_and(|needed| needed <= available)
        {
            *expr = Expr::intrinsic(
                Intrinsic::ScalarLibmvec.of(expr.ty).with(Suffix::Math(function)),
                std::mem::take(operands),
            );
        }
    });
}

/// Has a site expect the values that [`to_single`] leaves.
pub fn report_single(site: &mut Site) {
    if let SiteKind::Misfit { from, .. } = &mut site.kind {
        *from = single(*from);
    }
    let SiteKind::Print(pieces) = &mut site.kind else { return };
    for piece in pieces {
        if let Piece::Value(printed) = piece {
            printed.dtype = single(printed.dtype);
        }
    }
}
