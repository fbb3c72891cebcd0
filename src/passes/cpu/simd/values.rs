//! Expressions: as a vector, as the base of a linear value, or as the scalar of one lane.

use super::{Vectoriser, splat, wide};
use crate::analysis::lanes::Shape;
use crate::dtype::DType::{self, Bool, F32, F64, I32, I64, U32, U64};
use crate::ir::math::{self, Math};
use crate::ir::*;

pub fn both(a: Expr, b: Expr) -> Expr {
    wide(Expr::binary(BinaryOp::BitAnd, a, b))
}

pub fn either(a: Expr, b: Expr) -> Expr {
    wide(Expr::binary(BinaryOp::BitOr, a, b))
}

/// Whether any lane is set.
pub fn any(mask: Expr) -> Expr {
    Expr::intrinsic(Intrinsic::Any, vec![mask])
}

pub fn opposite(mask: Expr) -> Expr {
    wide(Expr::unary(UnaryOp::Not, mask))
}

pub fn blend(mask: Expr, then: Expr, otherwise: Expr) -> Expr {
    if then.ty == Bool {
        return either(both(mask.clone(), then), both(opposite(mask), otherwise));
    }
    Expr::intrinsic(Intrinsic::Select.of(then.ty), vec![mask, then, otherwise])
}

/// `first`, `first + stride`, and so on.
pub fn ramp(first: Expr, stride: i64) -> Expr {
    Expr::intrinsic(Intrinsic::Ramp.of(first.ty), vec![first.clone(), Expr::int(stride.into(), first.ty)])
}

impl Vectoriser<'_> {
    /// The variables that stand for `var`.
    pub fn home(&mut self, var: VarId) -> Vec<VarId> {
        if !self.assigned[var.0] {
            return vec![var];
        }
        let Var { name, ty, .. } = self.function.vars[var.0].clone();
        let (function, shape, copies) = (&mut *self.function, self.shapes.of_var(var), self.vectors.copies);
        let home = self.homes.entry(var).or_insert_with(|| match shape {
            Shape::Uniform => vec![function.add_var(&name, ty)],
            Shape::Linear(_) => vec![function.add_var(&name, I64)],
            _ => (0..copies).map(|_| function.add_var_for(&name, &wide(Expr::zero(lane_type(ty))))).collect(),
        });
        home.clone()
    }

    fn read(&mut self, var: VarId, copy: usize) -> Expr {
        let home = self.home(var);
        self.function.read(home[copy.min(home.len() - 1)])
    }

    /// A uniform expression.
    pub fn scalar(&mut self, expr: &Expr) -> Expr {
        self.in_lane(expr, 0, &number(0))
    }

    /// The expression as one work-item would evaluate it.
    pub fn in_lane(&mut self, expr: &Expr, copy: usize, lane: &Expr) -> Expr {
        let mut expr = expr.clone();
        let item = number(copy * self.vectors.lanes).plus(lane.clone());
        expr.each_mut(&mut |expr| match &mut expr.kind {
            ExprKind::Var(var) => {
                let (var, ty) = (*var, expr.ty);
                let value = self.read(var, copy);
                *expr = match self.shapes.of_var(var) {
                    Shape::Uniform => Expr { facts: expr.facts, ..value },
                    Shape::Linear(stride) => value.plus(item.clone().times(Expr::int(stride.into(), I64))).to(ty),
                    _ => Expr::intrinsic(Intrinsic::Lane.of(value.ty), vec![value, lane.clone()]).to(ty),
                };
            }
            ExprKind::Query(Query::GangLane) => *expr = item.clone(),
            ExprKind::Load(place) => self.interleave(place, item.clone()),
            _ => {}
        });
        expr
    }

    /// The value in lane 0 of the first vector, in 64 bits, of a uniform or linear expression.
    pub fn base(&mut self, expr: &Expr) -> Expr {
        match &expr.kind {
            _ if self.shapes.of(expr) == Shape::Uniform => self.scalar(expr).to(I64),
            ExprKind::Var(var) => self.read(*var, 0),
            ExprKind::Binary(BinaryOp::Add, pair) => self.base(&pair[0]).plus(self.base(&pair[1])),
            ExprKind::Binary(op, pair) => Expr::binary(*op, self.base(&pair[0]), self.base(&pair[1])),
            ExprKind::Unary(op, operand) => Expr::unary(*op, self.base(operand)),
            ExprKind::Convert(inner) => self.base(inner),
            ExprKind::Query(_) => number(0),
            other => unreachable!("{other:?} is never linear"),
        }
    }

    /// The value in lane 0 of one vector.
    pub fn base_of_copy(&mut self, expr: &Expr, stride: i64, copy: usize) -> Expr {
        self.base(expr).plus(Expr::int(i128::from(stride) * (copy * self.vectors.lanes) as i128, I64))
    }

    pub fn vector(&mut self, expr: &Expr, copy: usize) -> Expr {
        let ty = lane_type(expr.ty);
        match (self.shapes.of(expr), &expr.kind) {
            (Shape::Uniform, _) => splat(self.scalar(expr)),
            (Shape::Linear(stride), _) => ramp(self.base_of_copy(expr, stride, copy).to(ty), stride),
            (_, ExprKind::Var(var)) => self.read(*var, copy),
            (_, ExprKind::Load(place)) => self.load(place, expr.ty, copy),
            (_, ExprKind::Unary(op, operand)) => wide(Expr::unary(*op, self.vector(operand, copy))),
            (_, ExprKind::Binary(op, pair)) => self.binary(*op, pair, copy),
            (_, ExprKind::Compare(comparison, pair)) => {
                let (a, b) = (self.vector(&pair[0], copy), self.vector(&pair[1], copy));
                compare(*comparison, a, b)
            }
            (_, ExprKind::And(pair)) => both(self.vector(&pair[0], copy), self.vector(&pair[1], copy)),
            (_, ExprKind::Or(pair)) => either(self.vector(&pair[0], copy), self.vector(&pair[1], copy)),
            (_, ExprKind::Select(parts)) if let Some((intrinsic, operands)) = as_instruction(parts) => {
                Expr::intrinsic(intrinsic.of(ty), operands.iter().map(|operand| self.vector(operand, copy)).collect())
            }
            (_, ExprKind::Select(parts)) => {
                let (then, otherwise) = (self.vector(&parts[1], copy), self.vector(&parts[2], copy));
                match self.shapes.of(&parts[0]) {
                    Shape::Uniform => wide(Expr::select(self.scalar(&parts[0]), then, otherwise)),
                    _ => blend(self.vector(&parts[0], copy), then, otherwise),
                }
            }
            (_, ExprKind::Convert(inner)) if inner.ty.is_integer() && ty.is_float() => {
                let value = self.vector(inner, copy);
                match (value.ty, ty) {
                    // Before AVX-512, only a signed 32-bit lane converts in one instruction.
                    (U32, _) if inner.facts.fits_i32 => convert(value.reinterpret(I32), ty, true),
                    (I64 | U64, F32) if inner.facts.fits_i32 => convert(convert(value, I32, true), ty, true),
                    (I64 | U64, F64) => Expr::intrinsic(Intrinsic::ToDouble.of(value.ty), vec![value]),
                    _ => convert(value, ty, true),
                }
            }
            (_, ExprKind::Convert(inner)) if inner.ty.is_integer() && inner.ty.size() == 8 && ty.size() == 4 => {
                convert(self.low_word(inner, copy), expr.ty, expr.facts.proven)
            }
            (_, ExprKind::Convert(inner)) => convert(self.vector(inner, copy), expr.ty, expr.facts.proven),
            (_, ExprKind::Reinterpret(inner)) => self.vector(inner, copy).reinterpret(ty),
            (_, ExprKind::Math(function, operands)) => self.math(function, operands, copy),
            (_, other) => unreachable!("{other:?} is lowered before vectorising"),
        }
    }

    /// The vector, with a harmless value in the lanes that are not active.
    fn tamed(&mut self, expr: &Expr, copy: usize) -> Expr {
        let value = self.vector(expr, copy);
        match self.mask(copy).filter(|_| self.shapes.of(expr) != Shape::Uniform) {
            Some(mask) => blend(mask, value, splat(Expr::int(1, expr.ty))),
            None => value,
        }
    }

    fn binary(&mut self, op: BinaryOp, [a, b]: &[Expr; 2], copy: usize) -> Expr {
        let divides = matches!(op, BinaryOp::Divide | BinaryOp::Remainder) && a.ty.is_integer() && !b.is_literal();
        let left = self.vector(a, copy);
        if divides {
            // A uniform divisor of -1 would still trap on the least integer in a lane that is not active.
            let divisor = self.vector(b, copy);
            let divisor = self
                .mask(copy)
                .into_iter()
                .fold(divisor, |divisor, mask| blend(mask, divisor, splat(Expr::int(1, b.ty))));
            let intrinsic = if op == BinaryOp::Divide { Intrinsic::Divide } else { Intrinsic::Remainder };
            return Expr::intrinsic(intrinsic.of(left.ty), vec![left, divisor]);
        }
        let right = if matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight) {
            self.tamed(b, copy)
        } else {
            self.vector(b, copy)
        };
        wide(Expr::binary(op, left, right))
    }

    fn math(&mut self, function: &'static Math, operands: &[Expr], copy: usize) -> Expr {
        let ty = operands[0].ty;
        let operands: Vec<_> = operands
            .iter()
            .map(
                |operand| {
                    if function.is_instruction() { self.vector(operand, copy) } else { self.tamed(operand, copy) }
                },
            )
            .collect();
        if *function == math::ISNAN {
            return compare(Comparison::NotEqual, operands[0].clone(), operands[0].clone());
        }
        let intrinsic = match function.vector {
            _ if function.is_instruction() => Intrinsic::MathInstruction,
            Some(needed) if needed <= self.vectors.math => Intrinsic::MathLibmvec,
            _ => Intrinsic::MathEachLane,
        };
        Expr::intrinsic(intrinsic.of(ty).with(Suffix::Math(function)), operands)
    }
}

/// The intrinsic and its operands, for a choice that is a minimum, a maximum or an absolute value.
fn as_instruction([condition, then, otherwise]: &[Expr; 3]) -> Option<(Intrinsic, &[Expr])> {
    let ExprKind::Compare(comparison, pair) = &condition.kind else { return None };
    let is = |a: &Expr, b: &Expr| a.is_atom() && a.ty == b.ty && a.kind == b.kind;
    let picks = is(&pair[0], then) && is(&pair[1], otherwise);
    let negates = matches!(&then.kind, ExprKind::Unary(UnaryOp::Negate, operand) if is(operand, otherwise));
    match comparison {
        Comparison::Less if picks => Some((Intrinsic::Lesser, &pair[..])),
        Comparison::Greater if picks => Some((Intrinsic::Greater, &pair[..])),
        Comparison::Less if negates && then.ty == I32 && is(&pair[0], otherwise) && pair[1].as_int() == Some(0) => {
            Some((Intrinsic::Absolute, &pair[..1]))
        }
        _ => None,
    }
}

pub fn compare(comparison: Comparison, a: Expr, b: Expr) -> Expr {
    let (comparison, operands) = match comparison {
        Comparison::Greater | Comparison::GreaterEqual => (comparison.mirrored(), [b, a]),
        _ => (comparison, [a, b]),
    };
    Expr::intrinsic(Intrinsic::Compare.of(operands[0].ty).with(Suffix::Comparison(comparison)), operands.into())
}

/// `kept` is whether the value is known to fit.
pub fn convert(value: Expr, ty: DType, kept: bool) -> Expr {
    let lanes = lane_type(ty);
    if value.ty == Bool {
        return blend(value, splat(Expr::int(1, lanes)), splat(Expr::zero(lanes)));
    }
    let value = if value.ty == lanes { value } else { wide(Expr::new(ExprKind::Convert(Box::new(value)), lanes)) };
    let with = |op, value, operand: i128| wide(Expr::binary(op, value, splat(Expr::int(operand, I32))));
    let spare_bits = i128::from(32 - ty.bits().min(32));
    match ty {
        _ if kept || lanes == ty => value,
        _ if ty.is_signed() => with(BinaryOp::ShiftRight, with(BinaryOp::ShiftLeft, value, spare_bits), spare_bits),
        _ => with(BinaryOp::BitAnd, value, (1 << ty.bits()) - 1),
    }
}

/// A variable's vector, in which each lane that the mask leaves out has the value of one that it does not. There is one.
pub fn with_active_lanes_only(vector: Expr, mask: Expr) -> Expr {
    let lane = Expr::intrinsic(Intrinsic::FirstLane, vec![mask.clone()]);
    let spare = splat(Expr::intrinsic(Intrinsic::Lane.of(vector.ty), vec![vector.clone(), lane]));
    blend(mask, vector, spare)
}
