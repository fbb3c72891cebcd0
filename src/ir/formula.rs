//! How the source wrote a constant. Only readable source looks at this, and only after checking that C gets the same value.

use std::sync::Arc;

use super::{BinaryOp, Expr, ExprKind, Name};
use crate::diagnostic::Span;

/// A longer formula is no easier to read than its value.
const MOST_OPERATIONS: usize = 8;

#[derive(Clone, Debug)]
pub enum Formula {
    Hexadecimal,
    /// With the place that reads the name, if that is in a file.
    Named(Arc<Constant>, Option<Span>),
    /// An operation whose operands are literals.
    Computed(Arc<Expr>),
    /// The number at a position among the `count` that a named tuple, list or array holds.
    Item {
        of: Arc<Constant>,
        position: usize,
        count: usize,
    },
    /// A position in a sequence of at least this length. What it is compared with is a position in that sequence too.
    Position(usize),
}

#[derive(Debug, PartialEq)]
pub struct Constant {
    pub name: Name,
    /// A literal, in a type that holds it exactly.
    pub value: Expr,
}

/// How a literal was written, which has no bearing on whether it equals another.
#[derive(Clone, Debug)]
pub struct Written(pub Option<Formula>);

impl PartialEq for Written {
    fn eq(&self, _: &Written) -> bool {
        true
    }
}

impl Formula {
    pub fn is_hexadecimal(&self) -> bool {
        match self {
            Formula::Item { of, .. } => of.value.formula().is_some_and(Formula::is_hexadecimal),
            formula => matches!(formula, Formula::Hexadecimal),
        }
    }

    /// Whether it says no more than the digits of a number.
    pub fn is_number(&self) -> bool {
        match self {
            Formula::Hexadecimal | Formula::Position(_) => true,
            Formula::Item { of, .. } => of.value.formula().is_none_or(Formula::is_number),
            Formula::Named(..) | Formula::Computed(_) => false,
        }
    }
}

impl Expr {
    pub fn formula(&self) -> Option<&Formula> {
        if let ExprKind::Literal(_, formula) = &self.kind { formula.0.as_ref() } else { None }
    }

    /// An integer that was written as a bare number, so that another may take its place.
    pub fn as_bare_int(&self) -> Option<i128> {
        self.as_int().filter(|_| self.formula().is_none_or(Formula::is_number))
    }

    /// The name of a literal that has one.
    pub fn constant_name(&self) -> Option<&Name> {
        if let Formula::Named(constant, _) = self.formula()? { Some(&constant.name) } else { None }
    }

    /// The same, with a formula if it is a literal.
    pub fn written_as(mut self, formula: Formula) -> Expr {
        if let ExprKind::Literal(_, own) = &mut self.kind {
            own.0 = Some(formula);
        }
        self
    }

    /// The same literal, noted as the result of `operation` if that tells a reader more than the number does.
    pub fn computed_by(self, operation: Expr) -> Expr {
        if let ExprKind::Binary(BinaryOp::Multiply, pair) = &operation.kind
            && pair[1].as_bare_int() == Some(1)
            && pair[0] == self
        {
            return pair[0].clone();
        }
        let (mut are_literals, mut has_formula) = (true, false);
        operation.each_child(&mut |operand| {
            are_literals &= operand.as_literal().is_some();
            has_formula |= operand.formula().is_some_and(|formula| !formula.is_number());
        });
        let is_obscure = match &operation.kind {
            ExprKind::Binary(BinaryOp::ShiftLeft, pair) => pair[0].as_int() == Some(1),
            ExprKind::Binary(BinaryOp::Divide, _) | ExprKind::Math(..) => {
                self.as_float().is_some_and(|value| format!("{:e}", value.abs() as f32).len() > "1.2345e-1".len())
            }
            _ => false,
        };
        let is_worthwhile = are_literals && (has_formula || is_obscure) && operations(&operation) <= MOST_OPERATIONS;
        if is_worthwhile { self.written_as(Formula::Computed(operation.into())) } else { self }
    }
}

fn operations(operation: &Expr) -> usize {
    let mut count = 1;
    operation.each_child(&mut |operand| {
        let own = if let Some(Formula::Item { of, .. }) = operand.formula() { &of.value } else { operand };
        if let Some(Formula::Computed(inner)) = own.formula() {
            count += operations(inner);
        }
    });
    count
}
