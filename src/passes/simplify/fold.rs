//! Acts on what range analysis found.

use crate::dtype::DType;
use crate::ir::*;

/// Uses plain conversions for Python's exact mixed arithmetic: where they lose nothing, or `regardless`.
pub fn round_integers(expr: &mut Expr, regardless: bool) {
    match &mut expr.kind {
        ExprKind::Binary(BinaryOp::Ratio, pair) if regardless || expr.facts.proven => {
            *expr = Expr::binary(BinaryOp::Divide, pair[0].take().to(expr.ty), pair[1].take().to(expr.ty));
        }
        ExprKind::Compare(_, sides) if regardless || sides[0].facts.proven => {
            if let ExprKind::Binary(BinaryOp::Excess, pair) = &mut sides[0].kind {
                **sides = [pair[0].take().to(pair[1].ty), pair[1].take()];
            }
        }
        _ => {}
    }
}

/// Removes the checks and the wrapping of indices that cannot matter.
pub fn apply_ranges(function: &mut Function) {
    each_expr_mut(&mut function.body, &mut |expr| match &mut expr.kind {
        ExprKind::Index(site, pair) => {
            *site = site.filter(|_| !expr.facts.proven);
            let facts = expr.facts;
            match pair[0].as_int() {
                _ if site.is_some() => {}
                Some(index) if index < 0 => {
                    *expr = Expr { facts, ..pair[1].take().minus(Expr::int(-index, DType::I64)) }.proven()
                }
                _ if pair[0].facts.non_negative => *expr = pair[0].take(),
                _ => {}
            }
        }
        ExprKind::Require(_, _, operand) if expr.facts.proven => *expr = operand.take(),
        // An `f64` holds such an integer exactly, so it is rounded only once either way.
        ExprKind::Convert(wide)
            if (wide.ty, expr.ty, expr.mark) == (DType::F64, DType::F32, Mark::None)
                && let ExprKind::Convert(whole) = &wide.kind
                && whole.ty.is_integer()
                && whole.facts.fits_i32 =>
        {
            *expr = (**whole).clone().to(DType::F32)
        }
        _ => round_integers(expr, false),
    });
}

/// Writes what views and unrolled loops leave in an index as a person would.
pub fn tidy_indices(function: &mut Function) {
    let unnamed = Expr::as_bare_int;
    each_expr_mut(&mut function.body, &mut |expr| {
        let (ty, ExprKind::Binary(op, pair)) = (expr.ty, &mut expr.kind) else { return };
        let [left, right] = &mut **pair;
        match (*op, unnamed(right), &mut right.kind) {
            _ if ty != DType::I64 => {}
            (BinaryOp::Add | BinaryOp::Subtract, Some(0), _) => *expr = left.take(),
            (BinaryOp::Add | BinaryOp::Subtract, Some(value), _) if value < 0 && value > i64::MIN.into() => {
                *op = if *op == BinaryOp::Add { BinaryOp::Subtract } else { BinaryOp::Add };
                *right = Expr::int(-value, ty);
            }
            (BinaryOp::Multiply | BinaryOp::Divide | BinaryOp::FloorDivide, Some(1), _) => *expr = left.take(),
            (BinaryOp::Remainder | BinaryOp::Modulo, Some(1), _) if left.is_stable() => *expr = Expr::zero(ty),
            // `n + 1 - 1`
            (BinaryOp::Subtract, Some(value), _)
                if let ExprKind::Binary(BinaryOp::Add, terms) = &mut left.kind
                    && unnamed(&terms[1]) == Some(value) =>
            {
                *expr = terms[0].take();
            }
            // `start + k * -1`
            (BinaryOp::Add, _, ExprKind::Binary(BinaryOp::Multiply, factors))
                if unnamed(&factors[1]) == Some(-1) && factors[0].facts.non_negative =>
            {
                (*op, *right) = (BinaryOp::Subtract, factors[0].take());
            }
            // `k * (n == 1 ? 0 : 1)`, along an axis that may be broadcast
            (BinaryOp::Multiply, _, ExprKind::Select(parts))
                if (unnamed(&parts[1]), unnamed(&parts[2])) == (Some(0), Some(1)) && left.is_stable() =>
            {
                *expr = Expr::select(parts[0].take(), parts[1].take(), left.take());
            }
            _ => {}
        }
    });
}

/// Removes the tests whose outcome is known, and the code that they rule out.
pub fn fold_branches(function: &mut Function) {
    each_expr_mut(&mut function.body, &mut |expr| {
        if let Some(outcome) = expr.facts.outcome.filter(|_| !expr.may_raise()) {
            *expr = match &mut expr.kind {
                ExprKind::Binary(_, pair) => pair[usize::from(!outcome)].take(),
                _ if expr.ty == DType::Bool => Expr::bool(outcome),
                _ => expr.take(),
            };
        }
        match &mut expr.kind {
            ExprKind::And(pair) => *expr = pair[0].take().and(pair[1].take()),
            ExprKind::Or(pair) => *expr = pair[0].take().or(pair[1].take()),
            ExprKind::Unary(UnaryOp::Not, operand) => *expr = operand.take().negated(),
            ExprKind::Select(parts) if let Some(value) = parts[0].as_int() => {
                *expr = parts[if value != 0 { 1 } else { 2 }].take()
            }
            _ => {}
        }
    });
    rewrite(&mut function.body, &mut |stmt, out| match stmt.kind {
        _ if out.last().is_some_and(Stmt::is_jump) => {}
        StmtKind::If { condition, then, otherwise } if condition.is_literal() => {
            out.extend(if condition.as_int() == Some(0) { otherwise } else { then })
        }
        StmtKind::While { condition, .. } if condition.as_int() == Some(0) => {}
        _ => out.push(stmt),
    });
}
