//! Which arithmetic and which conversions fault when their result does not fit, and which sums are warned of.
//!
//! By default they are those that CPython or NumPy would refuse, or would need more than 64 bits for. `checks="full"`
//! adds those that NumPy lets wrap.

use super::flow::Slot;
use super::lowerer::Lowerer;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{F16, F32, F64, I64, U16, U64};
use crate::front::source::files::SUPPORT;
use crate::front::types::ty::Class;
use crate::front::types::value::Scalar;
use crate::ir::*;

impl Lowerer<'_, '_> {
    pub fn is_sanitised(&self) -> bool {
        self.session.sanitised && self.scope.in_function && self.scope.file.id != SUPPORT
    }

    /// Marks arithmetic that may overflow. `non_negative` is whether its exact result cannot be below zero.
    pub fn without_overflow(&mut self, result: Expr, class: Class, non_negative: bool, span: Span) -> Expr {
        use BinaryOp::*;
        let is_checked = self.is_sanitised() || class.python && self.scope.file.id != SUPPORT;
        let operation = match result.kind {
            _ if !is_checked || !result.ty.is_signed() => return result,
            ExprKind::Binary(op @ (Add | Subtract | Multiply | Divide | FloorDivide | Power), _) => {
                Operation::Binary(op)
            }
            // As in NumPy, a sized integer may shift bits out.
            ExprKind::Binary(ShiftLeft, _) if class.python => Operation::Binary(ShiftLeft),
            ExprKind::Unary(op @ (UnaryOp::Negate | UnaryOp::Abs), _) => Operation::Unary(op),
            _ => return result,
        };
        let site = self.site(span, SiteKind::Overflow { operation, ty: class.as_type() });
        let non_negative = non_negative && matches!(operation, Operation::Binary(Add | Multiply | ShiftLeft | Power));
        result.marked(if class.python { Mark::Unbounded { site, non_negative } } else { Mark::Exact(site) })
    }

    /// The mark for a conversion of `value`. One that `is_written`, as `u8(x)` is, may wrap or saturate.
    pub fn conversion_mark(&mut self, value: &Scalar, to: Class, is_written: bool, span: Span) -> Mark {
        let (class, from, dtype) = (value.class(), value.dtype(), to.dtype);
        let is_int = class.python && from == I64;
        let may_not_fit = match (&value.ty.known, dtype) {
            _ if self.scope.file.id == SUPPORT || from.is_complex() => false,
            (Some(known), _) if dtype.is_integer() => !known.truncated().is_some_and(|whole| whole.fits(dtype)),
            (None, I64) if is_int && is_written && !to.python => return Mark::Wrapped,
            (None, U64) if is_int && !is_written && !class.literal && class.fits(U64) => return Mark::MeetsUnsigned,
            _ if dtype.is_integer() => !keeps_values(from, dtype) && !class.fits(dtype),
            _ if class.literal => false,
            (_, F32) => from == F64,
            (_, F16) => from.size() > 2 || from == U16,
            _ => false,
        };
        // NumPy takes a float to a signed element by way of a Python `int`, and casts it to an unsigned one.
        let is_refused = dtype.is_integer() && !is_written && (class.python || from.is_float() && dtype.is_signed());
        let is_int_of = to.python && dtype == I64;
        if !may_not_fit
            || !((is_refused || is_int_of) && !self.scope.spelling.is_forgiving
                || self.is_sanitised() && !value.expr.is_literal())
        {
            return Mark::None;
        }
        let site = self.site(span, SiteKind::Misfit { from, to: to.as_type() });
        if is_int_of && from == U64 { Mark::Unbounded { site, non_negative: false } } else { Mark::Exact(site) }
    }

    /// Whether `value` adds to a name that began as a Python `int`. Warns if the sum has come to have few bits.
    pub fn is_sum_from_int(&mut self, slot: Slot, value: &Scalar) -> bool {
        if !self.flow.began_as_int(slot) || !self.adds_to(slot, &value.expr, false, &self.out) {
            return false;
        }
        let (name, dtype) = (self.scope.slots.borrow().names[slot].clone(), value.dtype());
        if dtype.is_integer() && dtype.size() <= 2 && self.flow.lookup(slot).1.is_of(dtype) {
            let message = format!("`{name}` becomes {dtype} in this sum, and so wraps at {} bits", dtype.bits());
            let warning = Diagnostic::new(self.span, message)
                .note("a Python `int` takes the type of the value that it meets, as in NumPy")
                .help(format!("start it from `i64(0)`, or from `{dtype}(0)` if it is meant to wrap"));
            self.warnings.push(warning);
        }
        true
    }

    /// Whether `expr` adds to or multiplies the name, or with `in_sum` just holds it. `before` may assign its variables.
    fn adds_to(&self, slot: Slot, expr: &Expr, in_sum: bool, before: &[Stmt]) -> bool {
        /// How far back an assignment is looked for.
        const NEAR: usize = 6;
        match &expr.kind {
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply, pair) => {
                pair.iter().any(|part| self.adds_to(slot, part, true, before))
            }
            ExprKind::Select(parts) => parts[1..].iter().any(|part| self.adds_to(slot, part, in_sum, before)),
            ExprKind::Convert(inner) => self.adds_to(slot, inner, in_sum, before),
            &ExprKind::Var(var) if self.flow.holds(var, slot) => in_sum,
            &ExprKind::Var(var) => {
                let near = &before[before.len().saturating_sub(NEAR)..];
                near.iter().enumerate().rev().any(|(at, stmt)| match &stmt.kind {
                    StmtKind::Assign(assigned, value) if *assigned == var && !in_sum => {
                        self.adds_to(slot, value, in_sum, &near[..at])
                    }
                    _ => false,
                })
            }
            _ => false,
        }
    }
}
