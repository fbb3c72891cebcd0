//! Which meaning an operator has for the values that it is given: a number's, an array's, a sequence's or a class's own.

use rustpython_parser::ast::{self, CmpOp, Operator};

use super::call::Argument;
use super::lowerer::{Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::front::types::object::{Elementwise, Form};
use crate::front::types::value::{ClassKind, Scalar, Value};
use crate::ir::Expr;

/// As in `__add__`.
pub fn method_stem(op: Operator) -> &'static str {
    match op {
        Operator::Add => "add",
        Operator::Sub => "sub",
        Operator::Mult => "mul",
        Operator::MatMult => "matmul",
        Operator::Div => "truediv",
        Operator::Mod => "mod",
        Operator::Pow => "pow",
        Operator::LShift => "lshift",
        Operator::RShift => "rshift",
        Operator::BitOr => "or",
        Operator::BitXor => "xor",
        Operator::BitAnd => "and",
        Operator::FloorDiv => "floordiv",
    }
}

/// The method for a comparison, and the one for its operands exchanged.
fn comparison_methods(op: CmpOp) -> Option<[&'static str; 2]> {
    Some(match op {
        CmpOp::Eq | CmpOp::NotEq => ["__eq__"; 2],
        CmpOp::Lt => ["__lt__", "__gt__"],
        CmpOp::LtE => ["__le__", "__ge__"],
        CmpOp::Gt => ["__gt__", "__lt__"],
        CmpOp::GtE => ["__ge__", "__le__"],
        CmpOp::Is | CmpOp::IsNot | CmpOp::In | CmpOp::NotIn => return None,
    })
}

impl Lowerer<'_, '_> {
    /// Two operands, in order.
    fn pair(&mut self, left: &ast::Expr, right: &ast::Expr) -> Res<[Argument; 2]> {
        let mut first = [self.expr(left)?];
        let second = self.after(&mut first, |lowerer| lowerer.expr(right))?;
        let [first] = first;
        Ok([(first, self.span_of(left)), (second, self.span_of(right))])
    }

    pub fn binary(&mut self, op: &ast::ExprBinOp, span: Span, wants_integer: bool) -> Res<Value> {
        let [left, right] = self.pair(&op.left, &op.right)?;
        self.binary_values(op.op, left, right, span, wants_integer)
    }

    pub fn binary_values(
        &mut self,
        op: Operator,
        left: Argument,
        right: Argument,
        span: Span,
        wants_integer: bool,
    ) -> Res<Value> {
        if let (Value::Scalar(a), Value::Scalar(b), false) = (&left.0, &right.0, op == Operator::MatMult) {
            return self
                .operator_on_numbers(op, (a.clone(), left.1), (b.clone(), right.1), span, wants_integer)
                .map(Value::Scalar);
        }
        let stem = method_stem(op);
        if let Some(method) = self.special_method(&left.0, &format!("__{stem}__"))? {
            return self.call_with(method, [right.0], span);
        }
        if let Some(method) = self.special_method(&right.0, &format!("__r{stem}__"))?.filter(|_| !left.0.is_array()) {
            return self.call_with(method, [left.0], span);
        }
        if op == Operator::MatMult {
            return self.matrix_product(left, right, span);
        }
        if left.0.is_numeric_array() || right.0.is_numeric_array() {
            return self.map(Elementwise::Binary(op), vec![left, right], span);
        }
        if let Some(sequence) = self.combine_sequences(op, &left.0, &right.0, span)? {
            return Ok(sequence);
        }
        let (left, right) =
            ((self.expect_scalar(left.0, left.1)?, left.1), (self.expect_scalar(right.0, right.1)?, right.1));
        self.operator(op, left, right, span, wants_integer).map(Value::Scalar)
    }

    pub fn unary_value(&mut self, op: ast::UnaryOp, operand: Argument, span: Span) -> Res<Value> {
        let name = match op {
            ast::UnaryOp::USub => "__neg__",
            ast::UnaryOp::UAdd => "__pos__",
            _ => "__invert__",
        };
        match self.special_method(&operand.0, name)? {
            Some(method) => self.call_with(method, [], span),
            None if operand.0.is_numeric_array() => self.map(Elementwise::Unary(op), vec![operand], span),
            None => self
                .expect_scalar(operand.0, operand.1)
                .and_then(|number| self.unary_on_a_number(op, number, span))
                .map(Value::Scalar),
        }
    }

    /// One comparison of arrays gives an array. A chain takes the truth of each.
    pub fn compare(&mut self, chain: &ast::ExprCompare) -> Res<Value> {
        let (&[op], [right]) = (&chain.ops[..], &chain.comparators[..]) else {
            return Ok(Scalar::condition(self.comparisons(chain)?).into());
        };
        if comparison_methods(op).is_none() {
            return Ok(Scalar::condition(self.comparisons(chain)?).into());
        }
        let ([left, right], span) = (self.pair(&chain.left, right)?, self.span_of(chain));
        if left.0.is_numeric_array() || right.0.is_numeric_array() {
            return self.map(Elementwise::Compare(op), vec![left, right], span);
        }
        Ok(Scalar::condition(self.comparison(op, left, right, span)?).into())
    }

    /// The tuple that a list or a record compares as.
    fn compared_items(&mut self, value: &Value, op: CmpOp, span: Span) -> Res<Argument> {
        let mut items = value.parts().to_vec();
        if let Some(Form::Record(class)) = value.form().filter(|_| !Self::is_sequence(value)) {
            let (definition, is_equality) = (self.session.class(class), matches!(op, CmpOp::Eq | CmpOp::NotEq));
            if definition.lacks_equality || !is_equality && !definition.has_order {
                let error = Diagnostic::new(span, format!("the class `{}` does not have this comparison", class.name));
                return Err(error.help("compare its fields").into());
            }
            let mut fields = definition.fields.iter();
            items.retain(|_| fields.next().is_some_and(|field| field.compare));
        }
        Ok((Value::Tuple(items), span))
    }

    /// A comparison of records, lists, members of enums or compound types, if it is one.
    pub fn compare_objects(&mut self, op: CmpOp, left: &Value, right: &Value, span: Span) -> Res<Option<Expr>> {
        let is_negated = matches!(op, CmpOp::NotEq | CmpOp::IsNot);
        let as_asked = |holds: Expr| Ok(Some(if is_negated { holds.negated() } else { holds }));
        for (own, other) in [(left, right), (right, left)].into_iter().filter(|_| op == CmpOp::NotEq) {
            if let Some(method) = self.special_method(own, "__ne__")? {
                let result = self.call_with(method, [other.clone()], span)?;
                return self.truth_of(result, span).map(Some);
            }
        }
        for (name, (own, other)) in comparison_methods(op).into_iter().flatten().zip([(left, right), (right, left)]) {
            if let Some(method) = self.special_method(own, name)? {
                let result = self.call_with(method, [other.clone()], span)?;
                return as_asked(self.truth_of(result, span)?);
            }
        }
        let (is_equality, is_identity) =
            (matches!(op, CmpOp::Eq | CmpOp::NotEq), matches!(op, CmpOp::Is | CmpOp::IsNot));
        let is_member = |value: &Value| matches!(value.form(), Some(Form::Member(_)));
        let is_type = |value: &Value| matches!(value, Value::Compound(_) | Value::Class(_) | Value::Function(_));
        let has_fields = |value: &Value| matches!(value.form(), Some(Form::List | Form::Record(_)));
        let is_like_a_tuple = |value: &Value| match value.form() {
            Some(Form::Record(class)) => class.kind == ClassKind::NamedTuple,
            _ => matches!(value, Value::Tuple(_)),
        };
        if (is_type(left) || is_type(right)) && (is_equality || is_identity) {
            return as_asked(Expr::bool(left == right));
        }
        if (is_member(left) || is_member(right)) && (is_equality || is_identity)
            || is_equality && (has_fields(left) || has_fields(right))
        {
            if left.form() != right.form() && !(is_like_a_tuple(left) && is_like_a_tuple(right)) {
                self.discard(Value::Tuple(vec![left.clone(), right.clone()]));
                return as_asked(Expr::bool(false));
            }
            let (ours, theirs) = (self.compared_items(left, op, span)?, self.compared_items(right, op, span)?);
            return as_asked(self.comparison(CmpOp::Eq, ours, theirs, span)?);
        }
        if matches!(op, CmpOp::Lt | CmpOp::LtE | CmpOp::Gt | CmpOp::GtE)
            && (has_fields(left) || has_fields(right))
            && (left.form() == right.form() || is_like_a_tuple(left) && is_like_a_tuple(right))
        {
            let (ours, theirs) = (self.compared_items(left, op, span)?, self.compared_items(right, op, span)?);
            return self.comparison(op, ours, theirs, span).map(Some);
        }
        if is_identity && left.form().is_some() && right.form().is_some() {
            return Err(
                Diagnostic::new(span, "`is` is not supported between vectors, records or lists in kernels").into()
            );
        }
        Ok(None)
    }
}
