//! Computes in 32 bits the 64-bit integers that are known to fit: twice the lanes on a CPU, half the work on a GPU.

use crate::analysis::effects::Effects;
use crate::analysis::uniformity::Uniformity;
use crate::dtype::DType::{I32, I64, U32, U64};
use crate::ir::*;

/// Narrows what differs along the `axis` of the lanes, except where a 64-bit vector would first have to be cut down.
pub fn narrow_lanes(kernel: &mut Function, axis: usize, effects: &[Effects]) {
    let is_shared = |expr: &Expr| matches!(expr.kind, ExprKind::Query(Query::GlobalId(other) | Query::LocalId(other)) if other != axis);
    let mut gang = kernel.clone();
    each_expr_mut(&mut gang.body, &mut |expr| {
        if is_shared(expr) {
            *expr = Expr::zero(I64);
        }
    });
    let uniformity = Uniformity::of(&gang, &gang.body, effects);
    let varies = |expr: &Expr| {
        expr.any(&mut |part| match &part.kind {
            ExprKind::Load(place) => gang.arrays[place.array.0].space == Space::Private,
            _ => part.is_atom() && !is_shared(part) && uniformity.varies(part),
        })
    };
    let is_wide = |operand: &Expr| match &operand.kind {
        ExprKind::Convert(_) | ExprKind::Query(_) => false,
        _ => operand.ty == I64 && varies(operand),
    };
    let is_worthwhile = |expr: &Expr| {
        let mut cuts_down = false;
        expr.each_child(&mut |operand| cuts_down |= is_wide(operand));
        varies(expr) && (!cuts_down || matches!(expr.kind, ExprKind::Convert(_)) || divides(expr))
    };
    narrow(kernel, |var| uniformity.var_varies(var), is_worthwhile);
}

fn divides(expr: &Expr) -> bool {
    use BinaryOp::*;
    matches!(expr.kind, ExprKind::Binary(Divide | Remainder | FloorDivide | Modulo, _))
}

pub fn narrow_everywhere(function: &mut Function) {
    narrow(function, |_| true, |_| true);
}

/// Narrows the `chosen` variables, and the expressions that are `worthwhile`.
fn narrow(function: &mut Function, chosen: impl Fn(VarId) -> bool, worthwhile: impl Fn(&Expr) -> bool) {
    let mut narrowed: Vec<bool> =
        function.vars.iter().enumerate().map(|(id, var)| var.ty == I64 && var.fits_i32 && chosen(VarId(id))).collect();
    for param in &function.params {
        if let Holder::Var(var) = param.holder {
            narrowed[var.0] = false;
        }
    }
    each_stmt(&function.body, &mut |stmt| {
        if !matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::For(_)) {
            stmt.assigned().iter().for_each(|var| narrowed[var.0] = false);
        }
    });
    each_stmt_mut(&mut function.body, &mut |stmt| {
        stmt.each_node_mut(&mut |expr| match expr.kind {
            ExprKind::Var(var) if narrowed[var.0] => *expr = Expr { ty: I32, ..expr.take() }.to(I64),
            _ if worthwhile(expr) => narrow_node(expr),
            _ => {}
        });
        if stmt.assigned().iter().any(|var| narrowed[var.0]) {
            stmt.each_operand_mut(&mut |operand| *operand = known_to_fit(operand.take()));
        }
    });
    function.vars.iter_mut().zip(narrowed).filter(|(_, narrowed)| *narrowed).for_each(|(var, _)| var.ty = I32);
}

fn known_to_fit(mut value: Expr) -> Expr {
    value.facts.fits_i32 = true;
    value.to(I32)
}

fn fits(value: &Expr) -> bool {
    value.ty == I64 && value.facts.fits_i32
}

/// The operands have been narrowed, and stand as conversions from 32 bits where they could be.
fn narrow_node(expr: &mut Expr) {
    let (result_fits, is_proven, ty) = (fits(expr), expr.facts.proven, expr.ty);
    let operands: &mut [Expr] = match &mut expr.kind {
        ExprKind::Binary(BinaryOp::ShiftLeft | BinaryOp::ShiftRight, pair)
            if !pair[1].as_int().is_some_and(|count| (0..32).contains(&count)) =>
        {
            return;
        }
        // The least `i32` over -1 is fine in 64 bits, even when only its remainder is wanted.
        ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, pair) if !pair[1].facts.non_negative => return,
        ExprKind::Binary(_, pair) | ExprKind::Index(_, pair) if result_fits => &mut pair[..],
        ExprKind::Unary(_, operand) if result_fits => std::slice::from_mut(&mut **operand),
        ExprKind::Select(parts) if result_fits => &mut parts[1..],
        ExprKind::Compare(_, pair) if pair[0].ty == U64 => return narrow_unsigned(pair),
        ExprKind::Compare(_, pair) => &mut pair[..],
        ExprKind::Convert(operand) if operand.ty.is_float() && result_fits && is_proven => &mut [],
        ExprKind::Convert(operand) if ty.is_float() => std::slice::from_mut(&mut **operand),
        ExprKind::Convert(operand)
            if operand.ty == I64 && matches!(&operand.kind, ExprKind::Convert(inner) if inner.ty == I32) =>
        {
            let direct = operand.take().to(ty);
            *expr = Expr { facts: Facts { proven: direct.facts.proven, ..expr.facts }, ..direct };
            return;
        }
        _ => return,
    };
    if operands.iter().all(fits) {
        operands.iter_mut().for_each(|operand| *operand = known_to_fit(operand.take()));
        if result_fits {
            *expr = Expr { ty: I32, ..expr.take() }.to(I64);
        }
    }
}

/// Sign extension keeps the unsigned order of two numbers.
fn narrow_unsigned(pair: &mut [Expr; 2]) {
    let is_extended = |side: &Expr| match &side.kind {
        ExprKind::Convert(inner) => inner.ty == I32 || fits(inner),
        _ => side.is_literal() && side.facts.fits_i32,
    };
    if pair.iter().all(is_extended) {
        pair.iter_mut().for_each(|side| *side = side.take().to(U32));
    }
}
