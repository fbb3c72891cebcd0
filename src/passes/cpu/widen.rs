//! Computes offsets in 64 bits, for scalar code on the CPU.
//!
//! The C compiler must allow for a 32-bit sum that wraps, and so cannot tell that `a[row + k]` steps along with `k`. It
//! then neither steps a pointer nor loads whole vectors.

use crate::dtype::DType::{I32, I64};
use crate::ir::*;

pub fn widen_offsets(function: &mut Function) {
    let widened = offset_variables(function);
    each_stmt_mut(&mut function.body, &mut |stmt| {
        stmt.each_node_mut(&mut |expr| {
            if expr.as_var().is_some_and(|var| widened[var.0]) {
                let facts = Facts { fits_i32: true, ..expr.facts };
                *expr = Expr { ty: I64, facts, ..expr.take() }.to(I32);
            }
        });
        stmt.each_place_mut(&mut |place| place.indices.iter_mut().for_each(|index| *index = in_64_bits(index.take())));
        if let StmtKind::Assign(var, value) = &mut stmt.kind
            && widened[var.0]
        {
            *value = in_64_bits(value.take());
        }
    });
    function.vars.iter_mut().zip(widened).filter(|(_, widened)| *widened).for_each(|(var, _)| var.ty = I64);
}

/// Whether the node has the same value in any wider type.
fn is_exact(expr: &Expr) -> bool {
    use BinaryOp::*;
    match &expr.kind {
        ExprKind::Convert(inner) => inner.ty.is_integer() && (expr.facts.proven || keeps_values(inner.ty, expr.ty)),
        ExprKind::Binary(Add | Subtract | Multiply, _) => expr.facts.proven && expr.ty.is_signed(),
        _ => false,
    }
}

fn in_64_bits(expr: Expr) -> Expr {
    match expr.kind {
        _ if !is_exact(&expr) => expr.to(I64),
        ExprKind::Convert(inner) => in_64_bits(*inner),
        ExprKind::Binary(op, pair) => {
            let [a, b] = pair.map(in_64_bits);
            Expr::binary(op, a, b).proven()
        }
        _ => unreachable!("no other node is exact"),
    }
}

/// The 32-bit variables that are parts of offsets, and hold only exact sums and products.
fn offset_variables(function: &mut Function) -> Vec<bool> {
    fn each_part(expr: &Expr, visit: &mut impl FnMut(VarId)) {
        if is_exact(expr) {
            expr.each_child(&mut |child| each_part(child, visit));
        }
        expr.as_var().into_iter().for_each(visit);
    }
    let mut may_widen: Vec<bool> = function.vars.iter().map(|var| var.ty == I32).collect();
    for param in &function.params {
        if let Holder::Var(var) = param.holder {
            may_widen[var.0] = false;
        }
    }
    let (mut pending, mut parts) = (Vec::new(), vec![Vec::new(); function.vars.len()]);
    each_stmt_mut(&mut function.body, &mut |stmt| {
        stmt.each_place_mut(&mut |place| {
            place.indices.iter().for_each(|index| each_part(index, &mut |var| pending.push(var)))
        });
        match &stmt.kind {
            StmtKind::Assign(var, value) if is_exact(value) || value.is_atom() => {
                each_part(value, &mut |part| parts[var.0].push(part))
            }
            _ => stmt.assigned().iter().for_each(|var| may_widen[var.0] = false),
        }
    });
    let mut widened = vec![false; may_widen.len()];
    while let Some(var) = pending.pop() {
        if may_widen[var.0] && !std::mem::replace(&mut widened[var.0], true) {
            pending.append(&mut parts[var.0]);
        }
    }
    widened
}
