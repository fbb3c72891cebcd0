//! Values that a loop, a comprehension or a `match` evaluates once and uses later.

use super::flow::Slot;
use super::lowerer::{Lowerer, Res};
use crate::diagnostic::Span;
use crate::front::types::identity::Token;
use crate::front::types::object::Form;
use crate::front::types::value::{Scalar, Value};
use crate::front::types::view::View;
use crate::ir::*;

#[derive(Clone)]
pub enum Kept {
    Frozen(Value),
    /// A write through another name would show in it, so it has a hidden name of its own.
    Named(Slot),
}

impl Lowerer<'_, '_> {
    pub fn keep(&mut self, name: &str, mut value: Value, span: Span) -> Res<Kept> {
        self.identify(&mut value, span);
        let mut can_change = false;
        value.each(&mut |part| {
            if let Value::Object(object) = part {
                can_change |= matches!(object.form, Form::Lazy(_) | Form::Closure { is_at_home: true, .. })
                    || object.identity.tokens.iter().any(|&token| token != Token::Outside);
            }
        });
        if !can_change {
            self.freeze(name, &mut value);
            return Ok(Kept::Frozen(value));
        }
        let slot = self.hidden_slot(name, span);
        self.bind(slot, value, span).map(|()| Kept::Named(slot))
    }

    pub fn recall(&mut self, kept: &Kept, span: Span) -> Res<Value> {
        match *kept {
            Kept::Frozen(ref value) => Ok(value.clone()),
            Kept::Named(slot) => self.local(slot, span),
        }
    }

    /// Evaluates a value now, so that no later assignment or store can change it.
    pub fn freeze(&mut self, name: &str, value: &mut Value) {
        value.each_mut(&mut |value| match value {
            Value::Scalar(Scalar { expr, ty }) => match &ty.known {
                Some(known) if !expr.is_literal() => *expr = known.to_expr(ty.class.dtype, None),
                _ => self.freeze_expr(name, expr),
            },
            Value::Array(View { geometry, .. }) | Value::Part(_, geometry) => {
                geometry.each_expr_mut(&mut |expr| self.freeze_expr(name, expr))
            }
            _ => {}
        });
    }

    pub fn freeze_expr(&mut self, name: &str, expr: &mut Expr) {
        let is_fixed = match expr.kind {
            ExprKind::Var(var) => self.name_of(var).is_none(),
            ExprKind::Query(_) | ExprKind::Extent(..) => true,
            _ => expr.is_literal(),
        };
        if !is_fixed {
            *expr = self.save(name, expr.take());
        }
    }
}
