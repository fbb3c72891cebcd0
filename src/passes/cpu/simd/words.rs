//! Keeps to 32-bit lanes where 64-bit arithmetic starts from words and is cut to a word, as in a hash.

use super::values::{convert, ramp};
use super::{Vectoriser, splat, wide};
use crate::analysis::lanes::Shape;
use crate::dtype::DType::U32;
use crate::ir::*;

impl Vectoriser<'_> {
    /// The low 32 bits of a 64-bit integer, as `u32`s.
    pub fn low_word(&mut self, expr: &Expr, copy: usize) -> Expr {
        use BinaryOp::*;
        match &expr.kind {
            _ if self.shapes.of(expr) == Shape::Uniform => splat(self.scalar(expr).to(U32)),
            ExprKind::Convert(inner) if inner.ty.is_integer() && inner.ty.size() == 8 => self.low_word(inner, copy),
            ExprKind::Convert(inner) if inner.ty.is_integer() => convert(self.vector(inner, copy), U32, true),
            ExprKind::Binary(op @ (Add | Subtract | Multiply | BitAnd | BitOr | BitXor), pair) => {
                wide(Expr::binary(*op, self.low_word(&pair[0], copy), self.low_word(&pair[1], copy)))
            }
            ExprKind::Binary(ShiftRight, pair)
                if let (ExprKind::Binary(Multiply, factors), Some(32)) = (&pair[0].kind, pair[1].as_int())
                    && factors.iter().all(is_word) =>
            {
                let factors = factors.iter().map(|factor| self.low_word(factor, copy)).collect();
                Expr::intrinsic(Intrinsic::MultiplyHigh.of(U32), factors)
            }
            _ if let Shape::Linear(stride) = self.shapes.of(expr) => {
                ramp(self.base_of_copy(expr, stride, copy).to(U32), stride as u32 as i64)
            }
            _ => convert(self.vector(expr, copy), U32, true),
        }
    }
}

/// Whether its high 32 bits are zero.
fn is_word(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Convert(inner) => inner.ty.is_unsigned() && inner.ty.size() <= 4,
        _ => expr.as_int().is_some_and(|value| u32::try_from(value).is_ok()),
    }
}
