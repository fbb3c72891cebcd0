//! Barriers, and the collectives that exchange values at one.

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, Bool, F16, F32, I32, I64, U32};
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::lower::objects::sharing::Write;
use crate::front::types::object::{Form, Object};
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;

impl Lowerer<'_, '_> {
    /// The arguments are the barrier's operands, but a value may be any number, or a vector, a tuple or a record of them.
    pub fn barrier(&mut self, kind: BarrierKind, arguments: Arguments) -> Res<Value> {
        let (span, count) = (arguments.span, kind.operand_count());
        let mut given = match kind.collective {
            Collective::Pick if kind.team == Team::Group => arguments.named(["value", "local_index"])?.into(),
            Collective::Fold(_) | Collective::Scan => arguments.named(["value"])?.into(),
            _ => arguments.exactly(count + usize::from(kind.has_members()))?,
        };
        self.expect_kernel(span)?;
        // All are evaluated before the first of several exchanges.
        given.iter_mut().filter(|_| count > 1).for_each(|(value, _)| self.settle(value));
        let mut rest = Vec::new();
        for (position, (value, span)) in given.split_off(count.min(1)).into_iter().enumerate() {
            let integer = self.expect_integer(value, "this argument", span)?;
            let ty = if kind.collective == Collective::Pick && position == 0 { I64 } else { U32 };
            rest.push(self.written_cast(integer, Class::sized(ty), span)?.expr);
        }
        if (kind.team, kind.collective) == (Team::Group, Collective::Pick) {
            let site = self.site(span, SiteKind::Index { array: "group".into(), axis: None });
            let bounded = Box::new([rest.remove(0), Expr::query(Query::GroupItems)]);
            rest.push(self.save("item", Expr::new(ExprKind::Index(Some(site), bounded), I64)));
        }
        self.has_effects = true;
        let result = match given.pop() {
            None => {
                self.emit_barrier(Barrier { kind, operands: rest, result: None }, span);
                Value::None
            }
            Some((value, at)) if kind.collective == Collective::Vote => {
                let truth = self.truth_of(value, at)?;
                Scalar::new(self.exchange(kind, truth, &rest, span), Class::sized(U32)).into()
            }
            Some((value, at)) => {
                let mut value = if value.is_numeric_array() && !value.is_tensor() {
                    self.tensor_from(value, None, at)?
                } else {
                    value
                };
                self.exchange_parts(kind, &mut value, &rest, span)?;
                value
            }
        };
        self.note_memory_write(Write::Shared);
        Ok(result)
    }

    fn exchange_parts(&mut self, kind: BarrierKind, value: &mut Value, rest: &[Expr], span: Span) -> Res<()> {
        match value {
            Value::Scalar(number) => *number = self.exchange_number(kind, number.clone(), rest, span)?,
            Value::Tuple(items) => items.iter_mut().try_for_each(|item| self.exchange_parts(kind, item, rest, span))?,
            Value::Object(Object { form: form @ (Form::Tensor(_) | Form::Record(_)), items, .. })
                if kind.collective == Collective::Pick || matches!(form, Form::Tensor(_)) =>
            {
                items.iter_mut().try_for_each(|item| self.exchange_parts(kind, item, rest, span))?;
                *value = Object::new(form.clone(), std::mem::take(items)).into();
            }
            other => {
                let message = format!("a collective takes a number or a vector, and this is {}", other.describe());
                return Err(Diagnostic::new(span, message).into());
            }
        }
        Ok(())
    }

    fn exchange_number(&mut self, kind: BarrierKind, number: Scalar, rest: &[Expr], span: Span) -> Res<Scalar> {
        let own = number.class().at_run_time();
        let is_sum = matches!(kind.collective, Collective::Fold(Reducer::Sum) | Collective::Scan);
        let value = self.convert(number, own.dtype, span)?;
        if own.dtype.is_complex() {
            if !is_sum && kind.collective != Collective::Pick {
                return Err(Diagnostic::new(span, "complex numbers have no order").into());
            }
            let value = self.repeatable("value", value);
            let [real, imaginary] = [UnaryOp::Real, UnaryOp::Imaginary]
                .map(|part| self.exchange(kind, Expr::unary(part, value.clone()), rest, span));
            return Ok(Scalar::new(Expr::complex(real, imaginary), Class::new(own.dtype, own.python)));
        }
        let result = self.exchange(kind, value.to(carrier(own.dtype)), rest, span);
        let class = match own.dtype {
            _ if !is_sum => own,
            Bool if own.python => Class::count(),
            F16 => own,
            _ => Class::new(result.ty, own.python),
        };
        Ok(Scalar::new(result.to(class.dtype), class))
    }

    fn exchange(&mut self, kind: BarrierKind, value: Expr, rest: &[Expr], span: Span) -> Expr {
        let result = self.function.add_var("gathered", if value.ty == Bool { U32 } else { value.ty });
        self.emit_barrier(Barrier { kind, operands: [&[value], rest].concat(), result: Some(result) }, span);
        self.function.read(result)
    }

    fn emit_barrier(&mut self, barrier: Barrier, span: Span) {
        self.out.push(Stmt { kind: StmtKind::Barrier(barrier), span: self.scope.called_at.unwrap_or(span) });
    }
}

/// The type in which a real number travels, and is summed.
fn carrier(dtype: DType) -> DType {
    match dtype {
        F16 => F32,
        _ if dtype.size() < 4 => I32,
        _ => dtype,
    }
}
