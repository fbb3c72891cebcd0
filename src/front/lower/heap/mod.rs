//! Array code in a CPU function: arrays that it makes as it runs, and statements that become launches.
//!
//! Such a function holds every array, its arguments too, as a view of the heap. So a name can stand for any array of one
//! type and rank, and a helper can return one that it has made. Arithmetic stays lazy until a statement needs it.

mod broadcast;
mod masked;
mod overlap;
mod selection;
mod statements;
pub mod temporaries;

use super::lowerer::{Lowerer, Res};
use crate::abi::heap::{Operand, Request, Service};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::{self, I64};
use crate::front::types::geometry::{compared, numbers, positions};
use crate::front::types::object::Form;
use crate::front::types::value::Value;
use crate::front::types::view::View;
use crate::ir::*;
use crate::limits;

/// What the code that is being lowered may do with arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// It has only its parameters and its fixed arrays.
    #[default]
    Kernel,
    /// It is one turn of a `prange` or of a statement. It can reach the heap, but otherwise is as a work-item is.
    Turn,
    /// It can make arrays, and launch kernels.
    Host,
}

/// The operands of a request, and the expressions that give them.
#[derive(Default)]
pub struct Operands(Vec<Operand>, Vec<Expr>);

impl Operands {
    pub fn numbers(mut self, numbers: impl IntoIterator<Item = Expr>) -> Operands {
        for number in numbers {
            self.0.push(Operand::Number(number.ty));
            self.1.push(number);
        }
        self
    }

    pub fn view(mut self, view: &View, is_in_step: bool) -> Operands {
        self.0.push(Operand::View { dtype: view.array.dtype, rank: view.geometry.axes.len(), is_in_step });
        self.1.extend(view.numbers());
        self
    }
}

impl Lowerer<'_, '_> {
    pub fn is_host(&self) -> bool {
        self.level == Level::Host
    }

    /// Does `work` at this level, or at the present one if that is lower.
    pub fn at_most<T>(&mut self, level: Level, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.level;
        self.level = level.min(outer);
        let outcome = work(self);
        self.level = outer;
        outcome
    }

    /// Notes a loop over an array whose size only a call can tell, which had better be a launch.
    pub fn note_array_code(&mut self, shape: &[Expr]) {
        self.has_array_code |= !self.in_prange && !shape.iter().all(Expr::is_literal);
    }

    /// Where a fault or a message about `span` is shown. In one of our libraries, that is the user's call.
    pub fn blamed(&self, span: Span) -> Span {
        self.scope.called_at.filter(|_| self.session.files.is_standard(span.file)).unwrap_or(span)
    }

    /// Takes the heap as the function's first parameters.
    pub fn receive_heap(&mut self, is_literal: &mut Vec<bool>) {
        for dtype in DType::ALL {
            let id = self.function.add_array(Array::heap(dtype));
            self.function.take(Holder::Array(id));
            is_literal.push(false);
        }
    }

    /// Asks the runtime, and gives its results.
    pub fn request(&mut self, service: Service, operands: Operands, results: &[DType], span: Span) -> Vec<Expr> {
        let (Operands(operands, values), span) = (operands, self.blamed(span));
        let callee =
            self.session.add_function(Function::of_request(Request::new(service, operands, span), &values, results));
        let results = Vec::from_iter(results.iter().map(|&dtype| self.function.add_var("answer", dtype)));
        let answers = results.iter().map(|&result| self.function.read(result)).collect();
        self.emit(StmtKind::Call { callee, args: values.into_iter().map(Arg::Value).collect(), results });
        self.has_effects = true;
        answers
    }

    /// A new array in C order. No length is negative.
    pub fn allocate(&mut self, dtype: DType, mut shape: Vec<Expr>, zeroed: bool, span: Span) -> Res<View> {
        if !(1..=limits::MAX_RANK).contains(&shape.len()) {
            return Err(Diagnostic::new(span, format!("an array has 1 to {} dimensions", limits::MAX_RANK)).into());
        }
        shape.iter_mut().for_each(|length| self.pin_expr("length", length));
        let operands = Operands::default().numbers(shape.iter().cloned());
        let block = self.request(Service::Allocate { dtype, zeroed }, operands, &[I64], span).remove(0);
        let (mut axes, mut step) = (Vec::new(), number(1));
        for length in shape.into_iter().rev() {
            self.pin_expr("step", &mut step);
            axes.insert(0, [step.clone(), length.clone()]);
            step = step.times(length);
        }
        Ok(View::on_heap(dtype, [block, number(0)], axes))
    }

    /// The lengths in a shape, or the one length that stands for it. A negative one is a fault.
    pub fn lengths_of(&mut self, shape: Value, span: Span) -> Res<Vec<Expr>> {
        let lengths = self.integers_in(shape, "a length", span)?;
        let is_negative = lengths.iter().map(|length| compared(length, Comparison::Less, &number(0)));
        let reason = SiteKind::Invalid("a length is negative".into());
        self.fault_if(is_negative.fold(Expr::bool(false), Expr::or), reason, Vec::new(), span);
        Ok(lengths)
    }

    /// Each integer of a sequence, or one alone, as an `I64` that can be used many times.
    pub fn integers_in(&mut self, integers: Value, role: &str, span: Span) -> Res<Vec<Expr>> {
        let items = if Self::is_sequence(&integers) { integers.parts().to_vec() } else { vec![integers] };
        let integer = |item| {
            let integer = self.expect_integer(item, role, span)?;
            let known = integer.known_int().and_then(|known| i64::try_from(known).ok());
            let mut integer =
                known.map_or_else(|| self.as_index(integer, span), |known| Ok(Expr::int(known.into(), I64)))?;
            self.pin_expr(role.rsplit(' ').next().unwrap_or(role), &mut integer);
            Ok(integer)
        };
        items.into_iter().map(integer).collect()
    }

    /// Any array as a view of the heap. One that has no memory yet gets some.
    pub fn on_heap(&mut self, mut array: Value, span: Span) -> Res<View> {
        match array {
            Value::Array(view) if view.array.is_heap => Ok(view),
            Value::Object(ref tensor) if let Form::Tensor(shape) = &tensor.form => {
                let view = self.allocate(tensor.dtype(), numbers(shape), false, span)?;
                for (at, position) in positions(shape).enumerate() {
                    self.emit(StmtKind::Store(view.place(&numbers(&position)), tensor.element(at).expr.clone()));
                }
                Ok(view)
            }
            _ => {
                self.pin("value", &mut array);
                let view = self.allocate(Self::dtype_of(&array), self.shape_of(&array), false, span)?;
                self.assign_whole(&view, array, false, span)?;
                Ok(view)
            }
        }
    }

    /// Gives memory to each lazy array in a value.
    pub fn store_lazies(&mut self, value: &mut Value, span: Span) -> Res<()> {
        if value.is_lazy() {
            *value = Value::Array(self.on_heap(value.clone(), span)?);
        }
        value.parts_mut().iter_mut().try_for_each(|part| self.store_lazies(part, span))
    }
}
