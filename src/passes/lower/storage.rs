//! The types that C has no faithful form of. An `f16` is stored as its bits and held as an `f32`, rounded after each
//! operation. A `bool` is stored as a byte, of which any value but zero is true.

use crate::dtype::DType::{self, Bool, F16, F32, F64, U8, U16};
use crate::ir::*;
use crate::passes::support::Support;

fn held_as(ty: DType) -> DType {
    if ty == F16 { F32 } else { ty }
}

/// Converts between an `f32` and the bits of an `f16`.
struct Halves<'a, 'p> {
    support: &'a mut Support<'p>,
    in_hardware: bool,
}

impl Halves<'_, '_> {
    fn value(&mut self, bits: Expr) -> Expr {
        match self.in_hardware {
            true => Expr::intrinsic(Intrinsic::HalfToFloat, vec![bits]),
            false => self.support.call("half_to_float", vec![bits]),
        }
    }

    fn bits(&mut self, mut value: Expr) -> Expr {
        match &mut value.kind {
            ExprKind::Intrinsic(Overload { intrinsic: Intrinsic::HalfToFloat, .. }, bits) => bits[0].take(),
            _ if self.in_hardware => Expr::intrinsic(Intrinsic::FloatToHalf, vec![value]),
            _ => self.support.call("half_bits", vec![value]),
        }
    }

    fn rounded(&mut self, value: Expr) -> Expr {
        match self.in_hardware {
            true => self.value(Expr::intrinsic(Intrinsic::FloatToHalf, vec![value])),
            false => self.support.call("round_to_half", vec![value]),
        }
    }
}

pub fn lower_storage(function: &mut Function, support: &mut Support, in_hardware: bool) {
    let halves = &mut Halves { support, in_hardware };
    each_stmt_mut(&mut function.body, &mut |stmt| {
        let stored =
            if let StmtKind::Store(place, _) = &stmt.kind { Some(function.arrays[place.array.0].dtype) } else { None };
        stmt.each_node_mut(&mut |expr| lower(expr, halves));
        match (&mut stmt.kind, stored) {
            (StmtKind::Store(_, value), Some(F16)) if value.as_float().is_some_and(|zero| zero.to_bits() == 0) => {
                *value = Expr::zero(U16)
            }
            (StmtKind::Store(_, value), Some(F16)) => *value = halves.bits(value.take()),
            (StmtKind::Store(_, value), Some(Bool)) => *value = value.take().to(U8),
            _ => {}
        }
    });
    function.vars.iter_mut().for_each(|var| var.ty = held_as(var.ty));
    function.results.iter_mut().for_each(|result| *result = held_as(*result));
    for array in &mut function.arrays {
        array.dtype = match array.dtype {
            F16 => U16,
            Bool => U8,
            other => other,
        };
    }
}

fn lower(expr: &mut Expr, halves: &mut Halves) {
    let ty = expr.ty;
    expr.ty = held_as(ty);
    *expr = match (&mut expr.kind, ty) {
        (ExprKind::Load(_), Bool) => Expr { ty: U8, ..expr.take() }.truth(),
        (ExprKind::Load(_), F16) => halves.value(Expr { ty: U16, ..expr.take() }),
        (ExprKind::Convert(inner), F16) if inner.ty == F64 => {
            halves.support.call("round_double_to_half", vec![inner.take()])
        }
        (ExprKind::Convert(inner), F16) => halves.rounded(inner.take().to(F32)),
        (ExprKind::Convert(inner), F32) if inner.ty == F32 => inner.take(),
        (ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, _), _) => return,
        (ExprKind::Binary(..) | ExprKind::Math(..), F16) => halves.rounded(expr.take()),
        _ => return,
    };
}
