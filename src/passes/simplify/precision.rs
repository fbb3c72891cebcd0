//! The option `single`, which makes every 64-bit float an `f32`.

use super::fold;
use crate::dtype::DType;
use crate::ir::*;
use crate::signature::ParamType;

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
    for grouping in &mut function.groupings.named {
        grouping.structure.retype(false, &|ty| ParamType::Sized(single(ty.dtype())));
    }
    function.foreign.iter_mut().for_each(|foreign| foreign.single = true);
    each_expr_mut(&mut function.body, &mut |expr| {
        expr.ty = single(expr.ty);
        match &mut expr.kind {
            ExprKind::Literal(value, _) => *value = value.converted(expr.ty),
            ExprKind::Convert(inner) if expr.mark == Mark::None || inner.ty == expr.ty => {
                *expr = inner.take().to(expr.ty)
            }
            // The bits are still those of an `f64`.
            ExprKind::Reinterpret(inner) if inner.ty.size() < expr.ty.size() => **inner = inner.take().to(DType::F64),
            ExprKind::Reinterpret(inner) if inner.ty.size() > expr.ty.size() => {
                *expr = inner.take().reinterpret(DType::F64).to(DType::F32)
            }
            _ => fold::round_integers(expr, true),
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
