//! An update under a mask, such as `z[m] = z[m] ** 2 + c[m]`. It is one pass, which gathers nothing.

use rustpython_parser::ast::{self, Operator};

use crate::dtype::DType::Bool;
use crate::front::library::vocabulary::Builtin;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::geometry::compared;
use crate::front::types::value::Value;
use crate::front::types::view::View;
use crate::ir::Comparison::Less;
use crate::ir::{Expr, number};

/// What is found in the right side.
struct Masked {
    /// The names of the target, and of the arrays that it reads through the mask.
    arrays: Vec<ast::Expr>,
    /// It has an operation that can fault on integers, which must not see the elements that the mask leaves out.
    needs_floats: bool,
}

/// Whether working it out twice is the same as doing so once.
fn is_pure(expr: &ast::Expr) -> bool {
    match expr {
        ast::Expr::Name(_) | ast::Expr::Constant(_) => true,
        ast::Expr::UnaryOp(unary) => is_pure(&unary.operand),
        ast::Expr::BinOp(binary) => binary.op != Operator::MatMult && is_pure(&binary.left) && is_pure(&binary.right),
        ast::Expr::Compare(compare) => is_pure(&compare.left) && compare.comparators.iter().all(is_pure),
        _ => false,
    }
}

fn can_fault(op: Operator) -> bool {
    matches!(op, Operator::FloorDiv | Operator::Mod | Operator::Pow)
}

impl Lowerer<'_, '_> {
    /// Lowers `target = source`, or with an operator `target += source`, if it is such an update. Gives whether it was.
    pub fn update_under_mask(&mut self, target: &ast::Expr, op: Option<Operator>, source: &ast::Expr) -> Res<bool> {
        let ast::Expr::Subscript(ast::ExprSubscript { value: array, slice: index, .. }) = target else {
            return Ok(false);
        };
        let may_be_mask =
            matches!(**index, ast::Expr::Name(_) | ast::Expr::Compare(_) | ast::Expr::BinOp(_) | ast::Expr::UnaryOp(_));
        if !self.is_host() || self.is_in_whole_library() || !array.is_name_expr() || !may_be_mask || !is_pure(index) {
            return Ok(false);
        }
        let is_mask = |mask: &Value| mask.is_numeric_array() && Self::dtype_of(mask) == Bool;
        let Some(rank) = self.glance(index).filter(is_mask).map(|mask| Self::rank_of(&mask)) else { return Ok(false) };
        let mut found = Masked { arrays: vec![(**array).clone()], needs_floats: op.is_some_and(can_fault) };
        let Some(whole) = self.without_mask(source, index, &mut found) else { return Ok(false) };
        let suits = |own: Value| {
            own.is_numeric_array()
                && Self::rank_of(&own) == rank
                && !(found.needs_floats && (Self::dtype_of(&own).is_integer() || Self::dtype_of(&own) == Bool))
        };
        let is_update = op.is_some() || found.arrays.len() > 1;
        if !is_update
            || !matches!(self.glance(array), Some(Value::Array(_)))
            || !found.arrays.iter().all(|name| self.glance(name).is_some_and(suits))
        {
            return Ok(false);
        }

        let arrays = found.arrays.iter().map(|name| self.expr(name)).collect::<Res<Vec<_>>>()?;
        let Value::Array(View { id, .. }) = arrays[0] else { unreachable!("it has been seen") };
        let (span, target, mut mask) = (self.span_of(source), arrays[0].clone(), self.expr(index)?);
        self.pin("mask", &mut mask);
        let masked = vec![Value::Tuple(arrays), mask.clone()];
        // An empty mask suits arrays of any lengths, which need not suit each other.
        let has_elements = compared(&number(0), Less, &self.shape_of(&mask).into_iter().fold(number(1), Expr::times));
        let update = |lowerer: &mut Self| {
            let mut value = lowerer.expr(&whole)?;
            if let Some(op) = op {
                lowerer.check_in_place(op, &target, &value, span)?;
                value = lowerer.binary_values(op, (target.clone(), span), (value, span), span, false)?;
            }
            lowerer.call_whole("store_where", [&masked[..], &[value]].concat(), lowerer.span).map(drop)
        };
        self.either(has_elements, update, |lowerer| {
            lowerer.call_whole("require_shapes", masked.clone(), lowerer.span).map(drop)
        })?;
        self.note_write(id);
        Ok(true)
    }

    /// The expression on whole arrays, if it works on each element by itself, and has only numbers and arrays under `mask`.
    fn without_mask(&mut self, expr: &ast::Expr, mask: &ast::Expr, found: &mut Masked) -> Option<ast::Expr> {
        let mut whole = expr.clone();
        match &mut whole {
            ast::Expr::Constant(_) | ast::Expr::Name(_) => {
                self.glance(expr).filter(|value| matches!(value, Value::Scalar(_)))?;
            }
            ast::Expr::Subscript(picked) if picked.value.is_name_expr() => {
                let [ours, theirs] = [mask, &picked.slice].map(|index| self.span_of(index));
                (self.scope.file.text(ours) == self.scope.file.text(theirs)).then_some(())?;
                found.arrays.push((*picked.value).clone());
                return Some((*picked.value).clone());
            }
            ast::Expr::UnaryOp(unary) => *unary.operand = self.without_mask(&unary.operand, mask, found)?,
            ast::Expr::BinOp(binary) if binary.op != Operator::MatMult => {
                found.needs_floats |= can_fault(binary.op);
                *binary.left = self.without_mask(&binary.left, mask, found)?;
                *binary.right = self.without_mask(&binary.right, mask, found)?;
            }
            ast::Expr::Call(call) if call.keywords.is_empty() && call.args.len() == 1 => {
                let is_named =
                    |expr: &ast::Expr| expr.as_attribute_expr().map_or(expr, |path| &path.value).is_name_expr();
                let function = is_named(&call.func).then(|| self.glance(&call.func))??;
                matches!(function, Value::Builtin(Builtin::Math(..) | Builtin::Abs(_))).then_some(())?;
                call.args[0] = self.without_mask(&call.args[0], mask, found)?;
            }
            _ => return None,
        }
        Some(whole)
    }
}
