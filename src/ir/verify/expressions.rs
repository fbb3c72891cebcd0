//! The rules for the type of each node of an expression.
#![deny(clippy::wildcard_enum_match_arm)]

use super::{Verdict, Verifier, require};
use crate::dtype::DType::{self, Bool, F64, I64};
use crate::ir::intrinsic::Type;
use crate::ir::*;

const MISTYPED: &str = "a node's type does not follow from its operands'";

impl Verifier<'_> {
    pub fn node(&self, expr: &Expr) -> Verdict {
        let ty = expr.ty;
        let is_like = |operand: &Expr| (operand.ty, operand.wide) == (ty, expr.wide);
        let is_scalar = |operand: &Expr, ty: DType| operand.ty == ty && !operand.wide;
        let holds = match &expr.kind {
            ExprKind::Literal(Literal::Int(value), _) => {
                ty.limits().is_some_and(|(low, high)| (low..=high).contains(value))
            }
            ExprKind::Literal(Literal::Float(_), _) => ty.is_float(),
            ExprKind::Var(id) => {
                let var = self.var(*id)?;
                require(self.may_be_assigned[id.0], "a variable is read before anything assigns it")?;
                (var.ty, var.wide) == (ty, expr.wide)
            }
            ExprKind::Load(place) => is_scalar(expr, self.element(place)?),
            ExprKind::Address(place) => self.element(place).map(|_| !expr.wide)?,
            ExprKind::Extent(array, axis) | ExprKind::Stride(array, axis) => {
                *axis < self.array(*array)?.shape.len() && is_scalar(expr, I64)
            }
            ExprKind::Query(_) => is_scalar(expr, I64),
            ExprKind::Hardware(..) => ty.is_unsigned(),
            ExprKind::Unary(op, operand) => match op {
                UnaryOp::Negate => is_like(operand) && ty != Bool,
                UnaryOp::Not => is_like(operand) && ty == Bool,
                UnaryOp::Invert => is_like(operand) && ty.is_integer(),
                UnaryOp::Abs => operand.ty.part() == ty,
                UnaryOp::Real | UnaryOp::Imaginary => operand.ty.is_complex() && operand.ty.part() == ty,
            },
            ExprKind::Binary(BinaryOp::Ratio, pair) => (pair[0].ty, pair[1].ty, ty) == (I64, I64, F64),
            ExprKind::Binary(BinaryOp::Excess, pair) => (pair[0].ty, pair[1].ty, ty) == (I64, F64, F64),
            ExprKind::Binary(_, pair) => pair.iter().all(is_like),
            ExprKind::Compare(_, pair) => is_scalar(expr, Bool) && pair.iter().all(|side| is_scalar(side, pair[0].ty)),
            ExprKind::And(pair) | ExprKind::Or(pair) => is_scalar(expr, Bool) && pair.iter().all(is_like),
            ExprKind::Select(parts) => is_scalar(&parts[0], Bool) && parts[1..].iter().all(is_like),
            ExprKind::Convert(inner) => {
                ty != Bool && inner.wide == expr.wide && inner.ty.is_complex() == ty.is_complex()
            }
            ExprKind::Compound(..) => false,
            ExprKind::Reinterpret(inner) => inner.ty.size() == ty.size() && inner.wide == expr.wide,
            ExprKind::Complex(parts) => ty.is_complex() && parts.iter().all(|part| is_scalar(part, ty.part())),
            ExprKind::Math(function, operands) => {
                operands.len() == function.arity()
                    && operands.iter().all(|operand| operand.ty.is_float() && is_scalar(operand, operands[0].ty))
                    && is_scalar(expr, if function.is_test() { Bool } else { operands[0].ty })
            }
            ExprKind::Call(callee, args) => self.call(*callee, args)? == [ty],
            ExprKind::Index(_, pair) => ty.is_signed() && pair.iter().all(is_like),
            ExprKind::Require(_, _, operand) => is_like(operand),
            ExprKind::Intrinsic(overload, operands) => {
                intrinsic_operands(*overload, operands)?;
                let result = overload.properties().result;
                if result == Type::AsFirst { is_like(&operands[0]) } else { is_of(expr, result, *overload) }
            }
        };
        require(holds, MISTYPED)
    }

    /// The type of the element that a place names.
    pub fn element(&self, place: &Place) -> Result<DType, &'static str> {
        let array = self.indexed(place)?;
        require(place.indices.len() == array.indices(), "an element has the wrong number of indices")?;
        Ok(array.dtype)
    }

    fn indexed(&self, place: &Place) -> Result<&Array, &'static str> {
        require(place.indices.iter().all(|index| index.ty.is_integer() && !index.wide), "an index is not an integer")?;
        let array = self.array(place.array)?;
        require(place.indices.len() <= array.indices(), "an array has too many indices")?;
        Ok(array)
    }

    /// The types of the call's results.
    pub fn call(&self, id: FuncId, args: &[Arg]) -> Result<&[DType], &'static str> {
        let callee = &self.program.functions[id.0];
        require(self.is_verified[id.0] || callee.recursive, "a cycle of calls is not marked as recursive")?;
        require(args.len() == callee.params.len(), "a call has the wrong number of arguments")?;
        for (param, arg) in callee.params.iter().zip(args) {
            let suits = match (param.holder, arg) {
                (Holder::Var(var), Arg::Value(value)) => callee.vars[var.0].ty == value.ty && !value.wide,
                (Holder::Array(array), Arg::Array(place) | Arg::Tail(place)) => {
                    callee.arrays[array.0].dtype == self.indexed(place)?.dtype
                }
                (Holder::Var(_), _) | (Holder::Array(_), Arg::Value(_)) => false,
            };
            require(suits, "an argument is not of its parameter's type")?;
        }
        Ok(&callee.results)
    }
}

pub fn intrinsic_operands(overload: Overload, operands: &[Expr]) -> Verdict {
    let (types, has_count) = match overload.properties().operands {
        [types @ .., Type::More] => (types, operands.len() >= types.len()),
        types => (types, operands.len() == types.len()),
    };
    require(has_count, "an intrinsic has the wrong number of operands")?;
    let suits = |(at, operand): (usize, &Expr)| is_of(operand, types[at.min(types.len() - 1)], overload);
    require(operands.iter().enumerate().all(suits), "an intrinsic's operand is not of the type in its table")
}

fn is_of(expr: &Expr, ty: Type, overload: Overload) -> bool {
    match overload.resolve(ty) {
        Some(wanted) => wanted == (expr.ty, expr.wide),
        None if ty == Type::Pointer => matches!(expr.kind, ExprKind::Address(_)),
        None => ty == Type::AnyScalar && !expr.wide,
    }
}
