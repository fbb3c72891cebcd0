//! Tests for integer arithmetic that overflows, and for conversions that do not fit. A fault carries the operands.

use crate::dtype::DType::{self, Bool, F16, F32, F64, I64, U32, U64};
use crate::ir::BinaryOp::*;
use crate::ir::Comparison::{Equal, Greater, GreaterEqual, Less, NotEqual};
use crate::ir::*;
use crate::passes::hoist::hoist;
use crate::passes::support::{Instantiate, Support};

/// Turns the marks that ask for a check into requirements, which later passes know may fault.
pub fn require(function: &mut Function) {
    each_expr_mut(&mut function.body, &mut |expr| {
        let Some(site) = expr.mark.check() else { return };
        let (mark, ty, facts) = (std::mem::take(&mut expr.mark), expr.ty, expr.facts);
        if let ExprKind::Convert(inner) = &mut expr.kind {
            **inner = inner.take().requiring(Requirement::Fits(ty), site);
            // A float that has passed needs no saturating, and an integer keeps its value.
            expr.facts.proven |= ty.is_integer();
            return;
        }
        // What is known of the result holds only once it has passed.
        expr.facts = Facts { proven: facts.proven, ..Facts::default() };
        let mut operation = expr.take();
        if let Mark::Unsigned(_) = mark {
            operation.ty = U64;
            operation.each_child_mut(&mut |operand| *operand = operand.take().to(U64));
        }
        let passed = operation.requiring(Requirement::NoOverflow, site).to(ty);
        *expr = Expr { facts: Facts { proven: false, outcome: None, ..facts }, ..passed };
    });
    let mut body = std::mem::take(&mut function.body);
    rewrite(&mut body, &mut |mut stmt, out| {
        if let StmtKind::For(range) = &mut stmt.kind
            && [&range.stop, &range.step].iter().any(|bound| bound.any(&mut is_test))
        {
            for (name, bound) in [("start", &mut range.start), ("stop", &mut range.stop), ("step", &mut range.step)] {
                *bound = function.save_unless_atom(name, bound.take(), out);
            }
        }
        out.push(stmt);
    });
    function.body = body;
}

fn is_test(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Require(Requirement::NoOverflow | Requirement::Fits(_), ..))
}

/// Replaces each of those requirements by its operand, after the test of it. With `speculates`, a cheap choice stays one
/// expression, and both of its sides are worked out.
pub fn place(program: &mut Program, speculates: bool, instantiate: Instantiate) {
    let order = program.callees_first();
    let mut support = Support::new(program, instantiate);
    for id in order {
        support.rewrite(id, |function, support| {
            if speculates {
                hoist(function, is_cheap_choice, |function, choice, out| {
                    Tester { function, support, out }.choice(choice)
                });
            }
            hoist(function, is_test, |function, expr, out| {
                Tester { function, support, out }.test(expr, Expr::bool(true))
            });
        });
    }
}

fn is_cheap_choice(expr: &Expr) -> bool {
    let ExprKind::Select(parts) = &expr.kind else { return false };
    let is_costly = |part: &Expr| match &part.kind {
        ExprKind::Select(_) | ExprKind::And(_) | ExprKind::Or(_) => true,
        _ => !is_test(part) && !part.is_harmless_node(),
    };
    let arms = &parts[1..];
    arms.iter().any(|arm| arm.any(&mut is_test)) && !arms.iter().any(|arm| arm.any(&mut { is_costly }))
}

struct Tester<'a, 'p> {
    function: &'a mut Function,
    support: &'a mut Support<'p>,
    out: &'a mut Block,
}

impl Tester<'_, '_> {
    fn choice(&mut self, choice: &mut Expr) {
        let ExprKind::Select(parts) = &mut choice.kind else { return };
        let [condition, then, otherwise] = &mut **parts;
        *condition = self.function.save_unless_atom("is_first", condition.take(), self.out);
        for (arm, is_taken) in [(then, condition.clone()), (otherwise, condition.clone().negated())] {
            arm.each_mut(&mut |expr| {
                if is_test(expr) {
                    self.test(expr, is_taken.clone());
                }
            });
        }
    }

    fn test(&mut self, expr: &mut Expr, matters: Expr) {
        let facts = Facts { proven: false, ..expr.facts };
        let ExprKind::Require(requirement, site, mut operand) = expr.take().kind else { return };
        let (fails, told) = if let Requirement::Fits(dtype) = requirement {
            *expr = self.function.save_unless_atom("converted", *operand, self.out);
            (misfits(expr, dtype), vec![as_word(expr.clone()), Expr::zero(I64)])
        } else {
            let mut operands = Vec::new();
            operand.each_child_mut(&mut |child| {
                *child = self.function.save_unless_atom("operand", child.take(), self.out);
                operands.push(child.clone());
            });
            operands.resize(2, Expr::int(-1, operand.ty));
            // Only the least integer has no opposite.
            let op = if let ExprKind::Binary(op, _) = operand.kind { op } else { Divide };
            *expr = Expr { facts: Facts { proven: operand.facts.proven, ..facts }, ..*operand };
            (self.overflows(op, &operands[0], &operands[1]), operands.into_iter().map(as_word).collect())
        };
        // Whether the result matters is asked only in the rare case.
        let mut report = Stmt::from(StmtKind::Fault(site, told));
        if !matters.is_literal() {
            report = Stmt::when(matters, vec![report]);
        }
        self.out.push(Stmt::when(fails, vec![report]));
    }

    /// The operands cost nothing to repeat.
    fn overflows(&mut self, op: BinaryOp, a: &Expr, b: &Expr) -> Expr {
        let ty = a.ty;
        let (least, most) = ty.limits().unwrap_or_default();
        let is = |comparison, value: &Expr, bound| Expr::compare(comparison, value.clone(), Expr::int(bound, value.ty));
        let result = || Expr::binary(op, a.clone(), b.clone());
        let xor = |a: &Expr, b: Expr| Expr::binary(BitXor, a.clone(), b);
        match (op, a.as_int(), b.as_int()) {
            (Add, Some(addend), _) => outside(b, least - addend, most - addend),
            (Add, _, Some(addend)) => outside(a, least - addend, most - addend),
            (Subtract, Some(minuend), _) => outside(b, minuend - most, minuend - least),
            (Subtract, _, Some(subtrahend)) => outside(a, least + subtrahend, most + subtrahend),
            (Multiply, Some(factor), _) => scales_past(b, factor),
            (Multiply, _, Some(factor)) => scales_past(a, factor),
            (ShiftLeft, _, Some(count @ 0..64)) => scales_past(a, 1 << count),
            (Divide | FloorDivide, ..) => is(Equal, a, least).and(is(Equal, b, -1)),
            (Add, ..) if ty == U64 => Expr::compare(Less, result(), a.clone()),
            (Add, ..) if a.facts.non_negative && b.facts.non_negative => is(Less, &result(), 0),
            (Add, ..) => is(Less, &Expr::binary(BitAnd, xor(a, result()), xor(b, result())), 0),
            (Subtract, ..) => is(Less, &Expr::binary(BitAnd, xor(a, result()), xor(a, b.clone())), 0),
            _ if ty.size() < 8 => {
                let [a, b] = [a, b].map(|operand| operand.clone().to(I64));
                let is_past_64_bits = if op == Multiply { Expr::bool(false) } else { self.overflows(op, &a, &b) };
                is_past_64_bits.or(outside(&Expr::binary(op, a, b), least, most))
            }
            (Multiply, ..) => {
                // Two factors of 32 bits are the usual case, and need no more.
                let bias = |factor: &Expr| if ty == U64 || factor.facts.non_negative { 0 } else { 1 << 30 };
                let biased = |factor: &Expr| factor.clone().to(U64).plus(Expr::int(bias(factor), U64));
                let high_bits = Expr::binary(ShiftRight, Expr::binary(BitOr, biased(a), biased(b)), Expr::int(31, U64));
                is(NotEqual, &high_bits, 0).and(self.support.call("product_overflows", vec![a.clone(), b.clone()]))
            }
            (ShiftLeft, ..) => self.support.call("shift_overflows", vec![a.clone(), b.clone()]),
            _ => self.support.call("power_overflows", vec![a.clone(), b.clone()]),
        }
    }
}

/// An integer's bits, or a float's. An `f16` is told as an `f32`.
fn as_word(value: Expr) -> Expr {
    match value.ty {
        F16 | F32 => value.to(F32).reinterpret(U32).to(I64),
        F64 => value.reinterpret(I64),
        _ => value.to(I64),
    }
}

/// Whether an integer is not within these bounds, which may be past its type's.
fn outside(value: &Expr, least: i128, most: i128) -> Expr {
    let (low, high) = value.ty.limits().unwrap_or_default();
    let low = if value.facts.non_negative { 0 } else { low };
    let beyond = |may: bool, comparison, bound| {
        Expr::bool(may).and(Expr::compare(comparison, value.clone(), Expr::int(bound, value.ty)))
    };
    beyond(low < least, Less, least).or(beyond(high > most, Greater, most))
}

fn scales_past(value: &Expr, factor: i128) -> Expr {
    let (least, most) = value.ty.limits().unwrap_or_default();
    match factor {
        0 => Expr::bool(false),
        1.. => outside(value, least / factor, most / factor),
        _ => outside(value, most / factor, least / factor),
    }
}

fn misfits(value: &Expr, to: DType) -> Expr {
    let float = value.clone().to(if matches!(value.ty, F16 | F32) { F32 } else { F64 });
    let is =
        |comparison, value: &Expr, bound: f64| Expr::compare(comparison, value.clone(), Expr::float(bound, value.ty));
    match to.limits() {
        Some((least, most)) if value.ty.is_integer() || value.ty == Bool => outside(value, least, most),
        Some((least, most)) => {
            // The limits are powers of two, and so exact, but one less than the least may not be. NaN is within neither.
            let below = math::round_to((least - 1) as f64, float.ty);
            let is_above = is(if below == least as f64 { GreaterEqual } else { Greater }, &float, below);
            let is_outside = is_above.and(is(Less, &float, (most + 1) as f64)).negated();
            // One comparison lets every usual value through.
            let is_large = is(Less, &Expr::math(&math::FABS, vec![float]), (most + 1) as f64).negated();
            if least < 0 { is_large.and(is_outside) } else { is_outside }
        }
        None => {
            // Halfway from the greatest value to the next power of two, where rounding reaches infinity.
            let too_large = if to == F16 { 65520.0 } else { f64::from(f32::MAX) + 2.0_f64.powi(103) };
            let size = Expr::math(&math::FABS, vec![float]);
            is(GreaterEqual, &size, too_large).and(is(Less, &size, f64::INFINITY))
        }
    }
}
