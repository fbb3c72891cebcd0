//! Replaces each operation that C would get wrong, or leave undefined, by ones that it gets right.
//!
//! Afterwards integer arithmetic has 32 or 64 bits, every operator means what it does in C, and complex numbers are only
//! built, taken apart and copied.

use super::{loops, storage};
use crate::dtype::DType::{self, Bool, I32, U16, U32, U64};
use crate::ir::BinaryOp::*;
use crate::ir::*;
use crate::passes::support::{Instantiate, Support};
use crate::target::Capabilities;

/// The function of the support library that stands for `min` where its operands must not be repeated.
pub const LESSER: &str = "lesser";

#[derive(Clone, Copy)]
pub struct Rules {
    pub capabilities: Capabilities,
    /// Dividing by a power of two is a shift even where `/` would do, since the compiler may not know the sign.
    pub prefers_shifts: bool,
}

/// Gives every `for` loop C's form. It comes before the kernel is split, since that takes loops apart.
pub fn simplify_loops(program: &mut Program, instantiate: Instantiate) {
    let mut support = Support::new(program, instantiate);
    for id in support.program.callees_first() {
        support.rewrite(id, |function, support| {
            loops::count_turns(function, |bounds| support.call("range_length", bounds))
        });
    }
}

pub fn legalise(program: &mut Program, rules: Rules, instantiate: Instantiate) {
    let mut pending = program.callees_first();
    let mut support = Support::new(program, instantiate);
    while let Some(id) = pending.pop() {
        let known = support.program.functions.len();
        support.rewrite(id, |function, support| {
            storage::lower_storage(function, support, rules.capabilities.converts_halves);
            each_expr_mut(&mut function.body, &mut |expr| Legaliser { support, rules }.node(expr));
        });
        pending.extend((known..support.program.functions.len()).map(FuncId));
    }
}

fn unsigned(ty: DType) -> DType {
    if ty.size() == 8 { U64 } else { U32 }
}

struct Legaliser<'a, 'p> {
    support: &'a mut Support<'p>,
    rules: Rules,
}

impl Legaliser<'_, '_> {
    fn node(&mut self, expr: &mut Expr) {
        let (ty, facts) = (expr.ty, expr.facts);
        let support = &mut *self.support;
        let legal = match &mut expr.kind {
            ExprKind::Binary(op, pair) => {
                let (op, a, b) = (*op, pair[0].take(), pair[1].take());
                match op {
                    Ratio => support.call("ratio", vec![a, b]),
                    Excess => support.call("excess", vec![a, b]),
                    Min | Max => self.min_max(op, a, b),
                    BitAnd | BitOr | BitXor => Expr::binary(op, a, b).proven(),
                    _ if ty.is_complex() => {
                        let names = [
                            (Add, "complex_add"),
                            (Subtract, "complex_subtract"),
                            (Multiply, "complex_multiply"),
                            (Divide, "complex_divide"),
                        ];
                        support.call(
                            names.iter().find(|(known, _)| *known == op).map_or("complex_power", |(_, name)| name),
                            vec![a, b],
                        )
                    }
                    FloorDivide if ty.is_float() => support.call("float_floor_divide", vec![a, b]),
                    Modulo if ty.is_float() => support.call("float_modulo", vec![a, b]),
                    _ if ty.is_float() => Expr::binary(op, a, b),
                    _ => self.integer(op, a, b, facts),
                }
            }
            ExprKind::Unary(op, operand) => match (*op, operand.ty) {
                (UnaryOp::Negate, complex) if complex.is_complex() => {
                    support.call("complex_negate", vec![operand.take()])
                }
                (UnaryOp::Abs, complex) if complex.is_complex() => {
                    support.call("complex_absolute", vec![operand.take()])
                }
                (UnaryOp::Abs, float) if float.is_float() => Expr::math(&math::FABS, vec![operand.take()]),
                (UnaryOp::Abs, _) if operand.facts.non_negative => operand.take(),
                (UnaryOp::Abs, _) => support.call("absolute", vec![operand.take()]),
                (op @ (UnaryOp::Negate | UnaryOp::Invert), integer) if integer.is_integer() => {
                    let wraps = op == UnaryOp::Negate && !facts.proven && !self.rules.capabilities.signed_wraps;
                    let wide = if ty.size() < 4 {
                        I32
                    } else if wraps {
                        unsigned(ty)
                    } else {
                        ty
                    };
                    Expr {
                        facts: if wide == ty { facts } else { Facts::default() },
                        ..Expr::unary(op, operand.take().to(wide))
                    }
                    .to(ty)
                }
                _ => return,
            },
            ExprKind::Compare(comparison, pair) if pair[0].ty.is_complex() => {
                let equal = support.call("complex_equal", vec![pair[0].take(), pair[1].take()]);
                if *comparison == Comparison::Equal { equal } else { equal.negated() }
            }
            ExprKind::Compare(comparison, pair) if pair[0].ty == Bool => {
                Expr::compare(*comparison, pair[0].take().to(I32), pair[1].take().to(I32))
            }
            ExprKind::Convert(inner) if inner.ty.is_complex() => {
                support.call_for("complex_convert", vec![inner.take()], Some(ty))
            }
            ExprKind::Convert(inner) if inner.ty.is_float() && ty.is_integer() && !facts.proven => {
                support.call_for("to_integer", vec![inner.take()], Some(ty))
            }
            ExprKind::Index(_, pair) => support.call("wrap", vec![pair[0].take(), pair[1].take()]),
            _ => return,
        };
        *expr = Expr { facts: Facts { proven: legal.facts.proven, outcome: None, ..facts }, ..legal };
    }

    fn min_max(&mut self, op: BinaryOp, a: Expr, b: Expr) -> Expr {
        if self.rules.capabilities.integer_min_max && a.ty.is_integer() && a.ty.size() >= 4 {
            Expr::binary(op, a, b)
        } else if a.is_atom() && b.is_atom() {
            let comparison = if op == Min { Comparison::Less } else { Comparison::Greater };
            Expr::select(Expr::compare(comparison, b.clone(), a.clone()), b, a)
        } else {
            self.support.call(if op == Min { LESSER } else { "greater" }, vec![a, b])
        }
    }

    fn integer(&mut self, op: BinaryOp, a: Expr, b: Expr, facts: Facts) -> Expr {
        let ty = a.ty;
        if ty.size() < 4 {
            // In 32 bits only a product of two `u16` can overflow, or a shift.
            let wide = if ty == U16 && op == Multiply { U32 } else { I32 };
            let is_shift = matches!(op, ShiftLeft | ShiftRight);
            let in_width = b.as_int().is_some_and(|count| (0..32).contains(&count));
            let inner = Facts { proven: !is_shift || facts.proven || in_width, ..Facts::default() };
            let result = self.integer(op, a.to(wide), b.to(wide), inner).to(ty);
            return if facts.proven && matches!(op, Add | Subtract | Multiply) { result.proven() } else { result };
        }
        let plain =
            |op: BinaryOp, a: Expr, b: Expr| Expr { facts: Facts { proven: true, ..facts }, ..Expr::binary(op, a, b) };
        let as_unsigned =
            |op: BinaryOp, a: Expr, b: Expr| Expr::binary(op, a.to(unsigned(ty)), b.to(unsigned(ty))).to(ty);
        let non_negative = |operand: &Expr| ty.is_unsigned() || operand.facts.non_negative;
        // A shift would lose the name of a divisor that people read.
        let is_named = b.as_bare_int().is_none() && !self.rules.prefers_shifts;
        let power_of_two = b.as_int().filter(|&value| value > 0 && value.count_ones() == 1 && !is_named);
        let shifts = self.rules.prefers_shifts && ty.is_signed() && power_of_two.is_some();
        let in_width = facts.proven || b.as_int().is_some_and(|count| (0..ty.bits().into()).contains(&count));
        match op {
            Add | Subtract | Multiply if facts.proven => plain(op, a, b),
            Add | Subtract | Multiply if self.rules.capabilities.signed_wraps => Expr::binary(op, a, b),
            Add | Subtract | Multiply => as_unsigned(op, a, b),
            Divide | Remainder if facts.proven || non_negative(&b) => plain(op, a, b),
            Divide => self.support.call("divide", vec![a, b]),
            Remainder => self.support.call("remainder", vec![a, b]),
            FloorDivide | Modulo if non_negative(&a) && non_negative(&b) && !shifts => {
                plain(if op == Modulo { Remainder } else { Divide }, a, b)
            }
            FloorDivide if let Some(divisor) = power_of_two => {
                plain(ShiftRight, a, Expr::int(divisor.trailing_zeros().into(), ty))
            }
            Modulo if let Some(divisor) = power_of_two => plain(BitAnd, a, Expr::int(divisor - 1, ty)),
            FloorDivide => {
                self.support.call(if non_negative(&b) { "floor_divide_positive" } else { "floor_divide" }, vec![a, b])
            }
            Modulo => self.support.call(if non_negative(&b) { "modulo_positive" } else { "modulo" }, vec![a, b]),
            // A shift to the left is known not to be negative only when it is known not to overflow.
            ShiftLeft if in_width && (ty.is_unsigned() || facts.non_negative) => plain(op, a, b),
            ShiftLeft if in_width => Expr::binary(op, a.to(unsigned(ty)), b.to(unsigned(ty))).proven().to(ty),
            ShiftRight if in_width => plain(op, a, b),
            ShiftRight if ty.is_signed() => {
                let count = self.min_max(Min, b.to(unsigned(ty)), Expr::int((ty.bits() - 1).into(), unsigned(ty)));
                plain(op, a, count.to(ty))
            }
            ShiftLeft | ShiftRight => {
                let name = if op == ShiftLeft { "shift_left" } else { "shift_right" };
                self.support.call(name, vec![a.to(unsigned(ty)), b.to(unsigned(ty))]).to(ty)
            }
            Power => self.support.call("power", vec![a, b]),
            BitAnd | BitOr | BitXor | Min | Max | Ratio | Excess => unreachable!("{op:?} has been dealt with"),
        }
    }
}
