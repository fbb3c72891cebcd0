//! Atomics, on a number or on each element of a vector.

use rustpython_parser::ast;

use crate::diagnostic::{Diagnostic, Span};
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Fail, Lowerer, Res};
use crate::front::lower::objects::tensors::check_tensor_shape;
use crate::front::types::geometry::{constant_shape, numbers, positions};
use crate::front::types::object::Object;
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;

fn operand_count(op: AtomicOp) -> usize {
    if matches!(op, AtomicOp::CompareExchange | AtomicOp::Replace) { 2 } else { 1 }
}

fn index_apart(span: Span) -> Fail {
    Diagnostic::new(span, "an atomic takes the array and the index apart")
        .help("write `atomic_add(a, k, value)`")
        .into()
}

impl Lowerer<'_, '_> {
    /// Refuses `atomic_add(a[k], value)`.
    pub fn check_atomic_call(&self, op: AtomicOp, call: &ast::ExprCall) -> Res<()> {
        let is_joined = call.args.len() == 1 + operand_count(op) && call.args[0].is_subscript_expr();
        if is_joined { Err(index_apart(self.span_of(call))) } else { Ok(()) }
    }

    /// `atomic_add(array, index, value)` and its kin.
    pub fn atomic_call(&mut self, op: AtomicOp, arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        let mut values = arguments.exactly(2 + operand_count(op))?;
        let (array, index) = (values.remove(0).0, values.remove(0).0);
        if !array.is_stored() || !array.is_numeric_array() {
            return Err(index_apart(span));
        }
        let mut target = self.index(array, index, None, span)?;
        if let Value::Array(view) = &target
            && view.geometry.axes.is_empty()
        {
            let operands =
                values.into_iter().map(|(value, span)| self.expect_scalar(value, span)).collect::<Res<_>>()?;
            return self.atomic(op, view.place(&[]), operands, span);
        }
        self.pin("at", &mut target);
        let (dtype, mut operands) = (Self::dtype_of(&target), Vec::new());
        for (value, span) in values {
            operands.push(self.as_numeric(value, span)?);
        }
        let own = self.shape_of(&target);
        let given = operands.iter().map(|operand| self.shape_of(operand)).find(|shape| shape.len() == own.len());
        let Some(shape) = constant_shape(&own).or_else(|| constant_shape(&given?)) else {
            return Err(Diagnostic::new(span, "an atomic takes an element, or a vector of a constant length")
                .help("give an index for each dimension")
                .into());
        };
        check_tensor_shape(&shape, span)?;
        own.into_iter().zip(numbers(&shape)).for_each(|(own, wanted)| self.require_length(own, wanted, span));
        let mut operands = operands
            .into_iter()
            .map(|operand| self.elements_as(operand, dtype, &shape, span))
            .collect::<Res<Vec<_>>>()?;
        operands.iter_mut().flatten().for_each(|operand| self.pin_expr("value", &mut operand.expr));
        let olds = Vec::from_iter(positions(&shape).map(|_| self.function.add_var("old", dtype)));
        self.on_each_view(&target, &mut |lowerer, view| {
            positions(&shape).enumerate().try_for_each(|(at, position)| {
                let operands = operands.iter().map(|operand| operand[at].clone()).collect();
                lowerer.atomic_into(olds[at], op, view.place(&numbers(&position)), operands, span)
            })
        })?;
        let mut olds =
            Vec::from_iter(olds.into_iter().map(|old| Scalar::new(self.function.read(old), Class::sized(dtype))));
        Ok(if shape.is_empty() { olds.remove(0).into() } else { Object::tensor(&shape, olds).into() })
    }

    pub fn atomic(&mut self, op: AtomicOp, place: Place, operands: Vec<Scalar>, span: Span) -> Res<Value> {
        let dtype = self.function.arrays[place.array.0].dtype;
        let old = self.function.add_var("old", dtype);
        self.atomic_into(old, op, place, operands, span)?;
        Ok(Scalar::new(self.function.read(old), Class::sized(dtype)).into())
    }

    fn atomic_into(&mut self, old: VarId, op: AtomicOp, place: Place, operands: Vec<Scalar>, span: Span) -> Res<()> {
        let Array { dtype, space, .. } = self.function.arrays[place.array.0];
        if dtype.is_complex() || dtype.size() < 4 {
            let message = format!("atomics take 32- and 64-bit integers and floats, and this array holds {dtype}");
            return Err(Diagnostic::new(span, message).into());
        }
        if dtype.is_float() && op.is_bitwise() {
            return Err(
                Diagnostic::new(span, format!("bitwise atomics take integers, and this array holds {dtype}")).into()
            );
        }
        if space == Space::Private {
            return Err(Diagnostic::new(span, "atomics are for global and local memory, and this array is private")
                .help("assign to it as usual")
                .into());
        }
        let operands = operands.into_iter().map(|operand| self.convert(operand, dtype, span)).collect::<Res<_>>()?;
        self.note_write(place.array);
        self.emit(StmtKind::Atomic { op, place, operands, result: Some(old) });
        Ok(())
    }
}
