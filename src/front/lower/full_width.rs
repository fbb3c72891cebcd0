//! Python `int`s that take all 64 bits, as the state of a hash does after `& 0xFFFFFFFFFFFFFFFF`.
//!
//! Such a *full-width* `int` is held in an `i64`, and is a fault past 63 bits like any other `int`, unless only its low bits are used
//! or it is read as a `u64`. The operators that need its high bits read it so.

use super::arithmetic::Operand;
use super::flow::State;
use super::lowerer::{Lowerer, Res};
use crate::diagnostic::Span;
use crate::dtype::DType::{I64, U64};
use crate::front::types::constant::Const;
use crate::front::types::ty::{Class, Ty};
use crate::front::types::value::Scalar;
use crate::ir::BinaryOp::*;
use crate::ir::{BinaryOp, Expr, ExprKind, Mark, SiteKind};

impl Scalar {
    fn is_constant(&self, value: i128) -> bool {
        self.ty.known == Some(Const::int(value))
    }

    /// One of a few constants, of which some need the 64th bit.
    fn is_wide_constant(&self) -> bool {
        self.class().literal && !self.class().fits(I64) && self.class().fits(U64)
    }
}

impl Lowerer<'_, '_> {
    /// An operator on two Python `int`s, of which one at least is not a constant.
    pub fn on_ints(&mut self, op: BinaryOp, left: Operand, right: Operand, span: Span) -> Res<Scalar> {
        let is_full_width = |side: &Operand| side.0.class().is_full_width() || side.0.is_wide_constant();
        match op {
            Modulo if let Some(bits) = [63, 64].into_iter().find(|bits| right.0.is_constant(1 << bits)) => {
                self.on_ints(BitAnd, left, (Scalar::literal(Const::int((1_i128 << bits) - 1)), right.1), span)
            }
            BitAnd if left.0.is_wide_constant() && !right.0.is_wide_constant() => self.on_ints(op, right, left, span),
            BitAnd if right.0.is_wide_constant() => {
                let mut bits = Scalar::new(self.as_int(left)?.0.expr.to(U64), Class::sized(U64));
                if !right.0.is_constant(u64::MAX.into()) {
                    bits = self.apply(op, Class::sized(U64), (bits, span), right, span)?;
                }
                Ok(self.full_width(bits.expr, span))
            }
            ShiftRight | FloorDivide | Modulo if is_full_width(&left) => {
                let bits = self.apply(op, Class::sized(U64), left, right, span)?;
                Ok(self.full_width(bits.expr, span))
            }
            _ => {
                let stays_full_width = matches!(op, BitOr | BitXor) && (is_full_width(&left) || is_full_width(&right));
                let (left, right) = (self.as_int(left)?, self.as_int(right)?);
                let mut result = self.apply(op, Class::python(I64), left, right, span)?;
                result.ty.class.has_64_bits = stays_full_width;
                Ok(result)
            }
        }
    }

    /// A full-width `int` as the `u64` that it is. Any other value stays as it was.
    pub fn as_unsigned(&mut self, value: Scalar, span: Span) -> Res<Scalar> {
        if value.class().is_full_width() { self.assigned_as(value, Class::sized(U64), span) } else { Ok(value) }
    }

    /// Makes full-width each `int` that the loop at `span` will make so, such as a hash's seed. Otherwise it might be
    /// negative, and the hash would have only 63 bits. A negative seed is a fault, unless only low bits are used.
    pub fn start_hashes(&mut self, span: Span) -> Res<()> {
        for slot in self.flow.returning_with_64_bits(span) {
            let State::Scalar(Ty { class, .. }) = *self.flow.lookup(slot).1 else { continue };
            let is_plain_int = class.python && class.dtype == I64 && !class.literal && !class.has_64_bits;
            if !is_plain_int || class.is_non_negative() || self.flow.may_be_unset(slot) {
                continue;
            }
            let seed = self.local(slot, span).and_then(|seed| self.expect_scalar(seed, span))?;
            let name = self.variable_name(slot);
            let reason = format!("`{name}` is negative, but this loop gives it 64 bits: mask it first, with `% 2**64`");
            let mark = Mark::Unbounded { site: self.site(span, SiteKind::Invalid(reason)), non_negative: false };
            let checked = Expr::new(ExprKind::Convert(Box::new(seed.expr.to(U64))), I64).marked(mark);
            self.bind_parts(slot, Scalar::new(checked, Class::full_width()).into(), span)?;
            self.flow.expect_full_width(span, slot);
        }
        Ok(())
    }

    fn as_int(&mut self, (value, span): Operand) -> Res<Operand> {
        if !value.is_wide_constant() {
            return Ok((value, span));
        }
        let bits = self.convert(value, U64, span)?;
        Ok((self.full_width(bits, span), span))
    }

    fn full_width(&mut self, bits: Expr, span: Span) -> Scalar {
        let class = Class::full_width();
        let site = self.site(span, SiteKind::Misfit { from: U64, to: class.as_type() });
        let value = Expr::new(ExprKind::Convert(Box::new(bits)), I64);
        Scalar::new(value.marked(Mark::Unbounded { site, non_negative: true }), class)
    }
}
