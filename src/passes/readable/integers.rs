//! Gives integers the types that a person would: `int` for a variable that fits one, and no cast that changes nothing.
//!
//! It follows `legalise`, after which every signed operation gives its exact result. So such an operation may be done in
//! any type that holds its operands and that result.

use rustc_hash::FxHashSet;

use crate::dtype::DType::{self, I32, I64};
use crate::ir::BinaryOp::*;
use crate::ir::*;

/// Each round gives up on the variables that needed a cast in the last.
const MOST_ROUNDS: usize = 4;

pub fn choose_types(function: &mut Function) {
    let mut narrowed = candidates(function);
    for round in 1.. {
        let (mut body, mut chooser) = (function.body.clone(), Chooser { narrowed: &narrowed, costly: Vec::new() });
        each_stmt_mut(&mut body, &mut |stmt| chooser.statement(stmt));
        let costly = chooser.costly;
        if costly.is_empty() || round == MOST_ROUNDS {
            function.body = body;
            break;
        }
        costly.iter().for_each(|var| narrowed[var.0] = false);
        keep_namesakes_alike(function, &mut narrowed);
    }
    function.vars.iter_mut().zip(narrowed).filter(|(_, narrowed)| *narrowed).for_each(|(var, _)| var.ty = I32);
}

/// By variable, whether it is a 64-bit one that an `int` could stand for.
fn candidates(function: &Function) -> Vec<bool> {
    let fits = |(id, var): (usize, &Var)| var.ty == I64 && var.fits_i32 && !function.is_param(Holder::Var(VarId(id)));
    let mut narrowed = Vec::from_iter(function.vars.iter().enumerate().map(fits));
    each_stmt(&function.body, &mut |stmt| {
        if !matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::For(_)) {
            stmt.assigned().iter().for_each(|var| narrowed[var.0] = false);
        }
    });
    keep_namesakes_alike(function, &mut narrowed);
    narrowed
}

/// The variables of one name are one in C only if they have one type. A loop's counter has a scope of its own.
fn keep_namesakes_alike(function: &Function, narrowed: &mut [bool]) {
    let mut counters = FxHashSet::default();
    each_stmt(&function.body, &mut |stmt| {
        if let StmtKind::For(range) = &stmt.kind {
            counters.insert(range.counter.0);
        }
    });
    let shared = || function.vars.iter().enumerate().filter(|(id, var)| var.split && !counters.contains(id));
    let wide =
        FxHashSet::from_iter(shared().filter(|(id, var)| var.ty == I64 && !narrowed[*id]).map(|(_, var)| &var.name));
    shared().for_each(|(id, var)| narrowed[id] &= !wide.contains(&var.name));
}

struct Chooser<'a> {
    narrowed: &'a [bool],
    /// Those of them that have needed a cast.
    costly: Vec<VarId>,
}

impl Chooser<'_> {
    fn statement(&mut self, stmt: &mut Stmt) {
        stmt.each_operand_mut(&mut |operand| self.expr(operand));
        match &mut stmt.kind {
            StmtKind::Assign(var, value) if self.narrowed[var.0] => *value = exactly(value.take(), I32),
            StmtKind::For(range) if self.narrowed[range.counter.0] || range.stop.ty == I32 => {
                // C compares signed integers of any two sizes by their values.
                let ty = Some(natural(&range.stop)).filter(|ty| ty.is_signed()).unwrap_or(I32);
                range.stop = exactly(range.stop.take(), ty);
                (range.start, range.step) = (exactly(range.start.take(), I32), exactly(range.step.take(), I32));
            }
            _ => {}
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        // The terms of a sum are no larger than it is, unless one is negative.
        if let ExprKind::Binary(Add, terms) = &mut expr.kind
            && expr.ty.is_signed()
            && terms.iter().all(is_non_negative)
        {
            terms.iter_mut().for_each(|term| term.facts.fits_i32 |= expr.facts.fits_i32);
        }
        expr.each_child_mut(&mut |child| self.expr(child));
        let (ty, facts, is_never_negative) = (expr.ty, expr.facts, is_non_negative(expr));
        let holds_result = |other: DType| holds(other, facts.fits_i32, is_never_negative);
        let (operands, chosen): (&mut [Expr], _) = match &mut expr.kind {
            ExprKind::Var(var) if self.narrowed[var.0] => {
                return *expr = exactly(Expr { ty: I32, ..expr.take() }, ty);
            }
            ExprKind::Convert(inner)
                if ty == I32
                    && let Some(low) = low_word(inner) =>
            {
                return *expr = Expr { facts, ..low.to(ty) };
            }
            ExprKind::Convert(inner) if ty.is_integer() && inner.ty.is_integer() && facts.proven => {
                return *expr = exactly(expr.take(), ty);
            }
            ExprKind::Convert(inner) if inner.ty.is_integer() => {
                return *expr = Expr { facts, ..bare(inner).clone().to(ty) };
            }
            ExprKind::Compare(_, sides) if matches!(sides[0].ty, I32 | I64) => {
                let chosen = compared_as(sides);
                (&mut sides[..], Some(chosen))
            }
            _ if !matches!(ty, I32 | I64) => return,
            ExprKind::Select(parts) => {
                let chosen = common(&parts[1..]).filter(|other| other.is_signed());
                (&mut parts[1..], chosen)
            }
            ExprKind::Unary(UnaryOp::Negate | UnaryOp::Invert, operand) => {
                let chosen = Some(natural(operand)).filter(|&other| other.is_signed() && holds_result(other));
                (std::slice::from_mut(&mut **operand), chosen)
            }
            ExprKind::Binary(op, pair) => {
                let is_right = |&other: &DType| holds_result(other) && suits(*op, &pair[1], other);
                let chosen = common(&pair[..]).filter(is_right).or(are_ints(&pair[..]).then_some(I32).filter(is_right));
                (&mut pair[..], chosen)
            }
            _ => return,
        };
        let Some(chosen) = chosen else {
            let is_overloaded = matches!(expr.kind, ExprKind::Binary(Min | Max, _));
            return self.note_casts(expr, is_overloaded);
        };
        operands.iter_mut().for_each(|operand| *operand = exactly(operand.take(), chosen));
        if matches!(expr.kind, ExprKind::Binary(Min | Max, _)) && chosen == I64 {
            self.note_casts(expr, true);
        }
        if ty.is_integer() {
            expr.facts.non_negative = is_never_negative;
            *expr = exactly(Expr { ty: chosen, ..expr.take() }, ty);
        }
    }

    /// Of an operation in 64 bits. One operand of that size is enough for it, unless it `is_overloaded`.
    fn note_casts(&mut self, operation: &Expr, is_overloaded: bool) {
        let (mut has_wide, mut narrow) = (false, Vec::new());
        operation.each_child(&mut |operand| match natural(operand).size() {
            8 => has_wide = true,
            _ => narrow.push(operand),
        });
        for operand in narrow.into_iter().filter(|_| operation.ty == I64 && (is_overloaded || !has_wide)) {
            operand.each(&mut |node| self.costly.extend(node.as_var().filter(|var| self.narrowed[var.0])));
        }
    }
}

/// An integer without the conversions that keep its value.
fn bare(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Convert(inner) if inner.ty.is_integer() && (expr.facts.proven || keeps_values(inner.ty, expr.ty)) => {
            bare(inner)
        }
        _ => expr,
    }
}

/// The low 32 bits of sums and products of `u32`s, which need no wider type.
fn low_word(expr: &Expr) -> Option<Expr> {
    match bare(expr) {
        own if own.ty == DType::U32 => Some(own.clone()),
        Expr { kind: ExprKind::Binary(op @ (Add | Multiply), pair), ty: I64, .. } => {
            Some(Expr::binary(*op, low_word(&pair[0])?, low_word(&pair[1])?))
        }
        _ => None,
    }
}

/// The type that an integer has in C with no cast.
fn natural(expr: &Expr) -> DType {
    let ty = bare(expr).ty;
    if ty.size() < 4 || expr.as_int().is_some() && expr.facts.fits_i32 { I32 } else { ty }
}

fn is_non_negative(expr: &Expr) -> bool {
    match &expr.kind {
        _ if expr.facts.non_negative || bare(expr).ty.is_unsigned() => true,
        ExprKind::Binary(Add | Multiply, pair) => pair.iter().all(is_non_negative),
        _ => false,
    }
}

/// Whether a type of 32 or 64 bits holds a signed value of which this is known.
fn holds(ty: DType, fits_i32: bool, non_negative: bool) -> bool {
    (ty.size() == 8 || fits_i32) && (ty.is_signed() || non_negative)
}

/// The type in which C would take the operands with no cast, if that keeps their values.
fn common(operands: &[Expr]) -> Option<DType> {
    let ty = operands.iter().map(natural).reduce(DType::common_in_c)?;
    operands.iter().all(|operand| ty.is_signed() || is_non_negative(operand)).then_some(ty)
}

/// Whether a cast to `int` will do for those of the operands that are not one.
fn are_ints(operands: &[Expr]) -> bool {
    operands.iter().all(|operand| natural(operand) == I32 || natural(operand) != I64 && operand.facts.fits_i32)
}

/// Whether an operator whose result `ty` holds is also defined in it.
fn suits(op: BinaryOp, right: &Expr, ty: DType) -> bool {
    match op {
        ShiftLeft | ShiftRight => ty.is_signed() && right.as_int().is_some_and(|count| count < ty.bits().into()),
        // The least `int` over -1 overflows, even when only its remainder is wanted.
        Divide | Remainder => is_non_negative(right),
        Min | Max => ty.is_signed(),
        _ => true,
    }
}

/// Compilers warn of a signed variable that is compared with an unsigned one, so that keeps its cast.
fn compared_as(sides: &[Expr; 2]) -> DType {
    let is_unsigned = |side: &Expr| side.is_literal() || bare(side).ty.is_unsigned();
    match common(sides) {
        Some(ty) if ty.is_signed() || sides.iter().all(is_unsigned) => ty,
        _ if are_ints(sides) => I32,
        _ => sides[0].ty,
    }
}

/// An integer as a type that is known to hold it.
fn exactly(value: Expr, ty: DType) -> Expr {
    let (own, non_negative) = (bare(&value), is_non_negative(&value));
    let fits_i32 = value.facts.fits_i32 || keeps_values(own.ty, I32) || ty == I32;
    let facts = Facts { non_negative, fits_i32, proven: true, ..Facts::default() };
    match &own.kind {
        ExprKind::Literal(..) => own.clone().to(ty),
        _ if own.ty == ty => Expr { facts: Facts { non_negative, fits_i32, ..own.facts }, ..own.clone() },
        // A float whose whole part fits the narrower type needs only one cast.
        ExprKind::Convert(float) if float.ty.is_float() && own.facts.proven && ty.size() < own.ty.size() => {
            Expr { ty, facts, ..own.clone() }
        }
        _ => Expr { facts, ..Expr::new(ExprKind::Convert(own.clone().into()), ty) },
    }
}
