//! Assignments to many elements at once: a vector in an array, a record, a row or a slice.

use rustpython_parser::ast;

use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, I64};
use crate::front::library::whole::holds_an_array;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::constant::Const;
use crate::front::types::geometry::{chosen, compared, constant_shape, numbers, positions};
use crate::front::types::object::{Form, Object};
use crate::front::types::ty::{Class, Kind, kind};
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;

/// What is done at each position in a shape.
pub type Turn<'w, 'a, 'f> = &'w mut dyn FnMut(&mut Lowerer<'a, 'f>, &[Expr]) -> Res<()>;

impl<'a, 'f> Lowerer<'a, 'f> {
    /// `target[...] = value`, or with an operator `target += value` and its kin. The target lies in memory.
    pub fn fill(&mut self, mut target: Value, op: Option<ast::Operator>, value: Value, span: Span) -> Res<()> {
        if let Some(Form::Records(_)) = target.form() {
            return self.fill_records(target, op, value, span);
        }
        if op == Some(ast::Operator::MatMult) {
            self.pin("at", &mut target);
            if !self.is_host() {
                self.require_own(&target, span)?;
            }
            let product = self.matrix_product((target.clone(), span), (value, span), span)?;
            self.check_in_place(ast::Operator::Add, &target, &product, span)?;
            return self.fill(target, None, product, span);
        }
        let dtype = Self::dtype_of(&target);
        let mut value = match value {
            _ if Self::is_sequence(&value) && Self::shape_of(self, &target).is_empty() => {
                self.expect_scalar(value, span)?.into()
            }
            _ if Self::is_sequence(&value) && !(self.is_host() && holds_an_array(&value)) => {
                self.tensor_from(value, op.is_none().then_some(dtype), span)?
            }
            _ if self.shape_of(&target).is_empty() => self.expect_scalar(value, span)?.into(),
            _ => self.as_numeric(value, span)?,
        };
        if let (Value::Array(view), Value::Scalar(number), None) = (&target, &value, op)
            && view.geometry.axes.is_empty()
        {
            return self.store(view.place(&[]), number.clone(), span);
        }
        if let Some(op) = op.filter(|_| Self::rank_of(&target) > 0) {
            self.check_in_place(op, &target, &value, span)?;
        }
        if !value.is_tensor() {
            self.pin("value", &mut value);
        }
        self.pin("at", &mut target);
        let shape = self.shape_of(&target);
        let is_written_out =
            |shape: &Vec<usize>| Self::is_short(shape) || value.is_tensor() && self.shape_of(&value) == numbers(shape);
        let Some(constant) = constant_shape(&shape).filter(is_written_out) else {
            if self.is_host() && target.views().into_iter().chain(value.views()).all(|view| view.array.is_heap) {
                return self.fill_whole(target, op, value, span);
            }
            self.note_array_code(&shape);
            let value = self.in_memory(value, span)?;
            let value = self.broadcast_to(value, &shape, span)?;
            return self.on_each_view(&target, &mut |lowerer, view| lowerer.fill_in_order(view, op, &value, span));
        };
        let value = self.broadcast_to(value, &shape, span)?;
        let mut elements = Vec::new();
        // Each is read before any is written, which they might be made from.
        for position in positions(&constant) {
            let mut element = self.element_of(&value, &numbers(&position))?;
            if !element.expr.is_stable() || !matches!(target, Value::Array(_)) {
                self.pin_expr("value", &mut element.expr);
            }
            elements.push(element);
        }
        self.on_each_view(&target, &mut |lowerer, view| {
            let mut pairs = positions(&constant).zip(&elements);
            pairs.try_for_each(|(at, element)| {
                lowerer.store_or_update(view.place(&numbers(&at)), op, element.clone(), span)
            })
        })
    }

    /// For an update that no atomic can make. It stores the first element back unchanged, with the mark of an update,
    /// which becomes a fault unless the element is shown to be the work-item's own. The sanitiser finds the race itself.
    fn require_own(&mut self, target: &Value, span: Span) -> Res<()> {
        if !target.is_numeric_array() {
            return target.parts().first().map_or(Ok(()), |field| self.require_own(field, span));
        }
        let site = self.site(self.span, SiteKind::SharedUpdate);
        self.on_each_view(target, &mut |lowerer, view| {
            if view.array.space != Space::Private && !lowerer.is_sanitised() {
                let shape = view.shape();
                let place = view.place(&vec![number(0); shape.len()]);
                let element = Expr::new(ExprKind::Load(place.clone()), view.array.dtype);
                let store = StmtKind::Store(place, Expr { mark: Mark::Updated(site), ..element });
                let has_any = shape.iter().map(|length| compared(length, Comparison::Greater, &number(0)));
                lowerer
                    .emit(Stmt::when(has_any.fold(Expr::bool(true), Expr::and), vec![Stmt::from(store).at(span)]).kind);
            }
            Ok(())
        })
    }

    /// NumPy refuses an update whose result is of a higher kind than the array's elements.
    pub fn check_in_place(&mut self, op: ast::Operator, target: &Value, value: &Value, span: Span) -> Res<()> {
        let sample = |value: &Value| match value {
            Value::Scalar(number) => number.clone(),
            array => Scalar::new(Expr::int(1, Self::dtype_of(array)), Class::sized(Self::dtype_of(array))),
        };
        let (_, result) =
            self.capture(|lowerer| lowerer.operator(op, (sample(target), span), (sample(value), span), span, false))?;
        self.check_same_kind(result.dtype(), Self::dtype_of(target), span)
    }

    pub fn check_same_kind(&self, result: DType, dtype: DType, span: Span) -> Res<()> {
        if kind(result) <= kind(dtype) && (kind(dtype) != Kind::Int || dtype.is_signed() || !result.is_signed()) {
            return Ok(());
        }
        let message = format!("this update gives {result}, which NumPy does not store in an array of {dtype}");
        Err(Diagnostic::new(span, message).help("write `a[...] = a[...] + b`, which converts").into())
    }

    fn fill_records(&mut self, mut target: Value, op: Option<ast::Operator>, mut value: Value, span: Span) -> Res<()> {
        let Some(Form::Records(class)) = target.form().cloned() else { unreachable!("it holds records") };
        if let Some(op) = op {
            self.settle(&mut target);
            self.require_own(&target, span)?;
            let current = self.load(target.clone(), span)?;
            value = self.binary_values(op, (current, span), (value, span), span, false)?;
        }
        match &value {
            Value::Object(Object { form: Form::Record(own) | Form::Records(own), .. }) if *own == class => {}
            Value::Tuple(items) => value = self.call_with(Value::Class(class), items.clone(), span)?,
            other => {
                let message = format!("an array of `{}` cannot be assigned {}", class.name, other.describe());
                return Err(Diagnostic::new(span, message).into());
            }
        }
        self.settle(&mut value);
        self.fill_fields(&target, value, span)
    }

    fn fill_fields(&mut self, target: &Value, value: Value, span: Span) -> Res<()> {
        if target.is_numeric_array() {
            let value = self.load(value, span)?;
            return self.fill(target.clone(), None, value, span);
        }
        target
            .parts()
            .iter()
            .zip(value.parts())
            .try_for_each(|(field, value)| self.fill_fields(field, value.clone(), span))
    }

    /// Does `turn` at each position in `shape`, in C order but for the axes where `is_backward` holds.
    pub fn each_position(&mut self, shape: &[Expr], is_backward: &[Expr], turn: Turn<'_, 'a, 'f>) -> Res<()> {
        self.positions_after(&mut Vec::new(), shape, is_backward, turn)
    }

    fn positions_after(
        &mut self,
        position: &mut Vec<Expr>,
        shape: &[Expr],
        is_backward: &[Expr],
        turn: Turn<'_, 'a, 'f>,
    ) -> Res<()> {
        let axis = position.len();
        let Some(length) = shape.get(axis) else { return turn(self, position) };
        let mut inner = |lowerer: &mut Self, count: Expr| {
            let from_the_end = length.clone().minus(number(1)).minus(count.clone());
            let mut index = chosen(is_backward.get(axis).cloned().unwrap_or(Expr::bool(false)), from_the_end, count);
            lowerer.pin_expr("k", &mut index);
            position.push(index);
            let outcome = lowerer.positions_after(position, shape, is_backward, turn);
            position.pop();
            outcome
        };
        match constant_shape(&shape[axis..]).filter(|rest| axis > 0 && Self::is_short(rest)) {
            Some(rest) => (0..rest[0]).try_for_each(|count| inner(self, number(count))),
            None => self.count_up(number(0), length.clone(), inner),
        }
    }

    /// A loop whose body gives no name a value.
    pub fn count_up(&mut self, start: Expr, mut stop: Expr, body: impl FnOnce(&mut Self, Expr) -> Res<()>) -> Res<()> {
        if !stop.is_stable() {
            stop = self.save("stop", stop);
        }
        let counter = self.function.add_var("k", I64);
        let (body, ()) = self.capture(|lowerer| body(lowerer, lowerer.function.read(counter)))?;
        let step = Const::int(1).to_expr(I64, None);
        self.emit(StmtKind::For(Box::new(For::new(counter, [start, stop, step], body, Origin::User))));
        Ok(())
    }
}
