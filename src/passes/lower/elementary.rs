//! Chooses what computes a math function, in place of the target's own: our code in `kernels/std`, or libmvec.

use crate::dtype::DType::{F32, F64};
use crate::ir::*;
use crate::passes::simplify::fma;
use crate::passes::support::{Instantiate, Support};
use crate::target::VectorMath;

/// The commonest ones, which then give the same results in every form on the CPU.
pub const COMMONEST: &[(&str, &str)] =
    &[("exp", "exponential"), ("log", "logarithm"), ("sin", "sine"), ("cos", "cosine")];
/// For a compiler that crashes on its own.
pub const RINT: &[(&str, &str)] = &[("rint", "nearest_whole")];

/// `written` has each function's name and that of ours. With `fuse`, ours use `fma`.
pub fn replace_calls(program: &mut Program, written: &[(&str, &'static str)], fuse: bool, instantiate: Instantiate) {
    let (callers, known) = (program.callees_first(), program.functions.len());
    for id in callers {
        let mut body = std::mem::take(&mut program.functions[id.0].body);
        let mut support = Support::new(program, instantiate);
        each_expr_mut(&mut body, &mut |expr| {
            if let (ExprKind::Math(function, operands), F32 | F64) = (&mut expr.kind, expr.ty)
                && let Some((_, ours)) = written.iter().find(|(name, _)| *name == function.name)
            {
                *expr = support.call(ours, std::mem::take(operands));
            }
        });
        program.functions[id.0].body = body;
    }
    program.functions[known..].iter_mut().filter(|_| fuse).for_each(fma::fuse);
}

/// Sends scalar calls to libmvec too, so that a result does not depend on which form computed it.
pub fn call_libmvec(function: &mut Function, available: VectorMath) {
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
