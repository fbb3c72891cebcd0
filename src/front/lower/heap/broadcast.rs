//! Broadcasting of whole arrays, whose lengths are known only as the function runs.
//!
//! An axis of length one gets a step of zero, once. It can then be stretched any number of times by its length alone, so a
//! long expression costs one test for each of its views, and not one for each operator above that.

use rustpython_parser::ast::Operator;

use crate::diagnostic::Span;
use crate::dtype::DType;
use crate::front::library::vocabulary::Builtin;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::geometry::{Geometry, chosen, compared};
use crate::front::types::object::{Elementwise, Form, Lazy, Recipe};
use crate::front::types::value::Value;
use crate::ir::*;
use crate::tuning;

/// Whether an element of a lazy array takes more than a little plain arithmetic.
fn is_costly(array: &Value) -> bool {
    use rustpython_parser::ast::Operator::{Div, FloorDiv, Mod, Pow};
    let mut is_costly = array.size() > tuning::MAX_REPEATED_OPERANDS;
    array.each(&mut |part| {
        is_costly |= matches!(
            part.form(),
            Some(Form::Lazy(Lazy {
                recipe: Recipe::Map(
                    Elementwise::Builtin(Builtin::Math(..), _) | Elementwise::Binary(Div | FloorDiv | Mod | Pow)
                ),
                ..
            }))
        )
    });
    is_costly
}

impl Lowerer<'_, '_> {
    /// Converts an operand where NumPy's whole arrays get a type that single numbers in a kernel do not.
    pub fn promote_as_arrays(&mut self, op: &Elementwise, operands: &mut [Value], span: Span) -> Res<()> {
        use Operator::*;
        let dtype = |operand: &Value| match operand {
            Value::Scalar(number) => Some(number.dtype()).filter(|_| !number.class().python),
            _ => Some(Self::dtype_of(operand)),
        };
        let promoted = match op {
            Elementwise::Binary(Add | Sub | Mult | FloorDiv | Mod | Pow)
            | Elementwise::Builtin(Builtin::Library("minimum" | "maximum" | "clip", ..) | Builtin::Ufunc(_), _) => {
                operands
            }
            Elementwise::Where => &mut operands[1..],
            _ => return Ok(()),
        };
        let (from, to) = match &*promoted {
            // NumPy squares here, and `np.square` makes bytes of `bool`s.
            [_, Value::Scalar(two)]
                if *op == Elementwise::Binary(Pow) && two.class().python && two.expr.as_int() == Some(2) =>
            {
                (DType::Bool, DType::I8)
            }
            all if all.iter().filter_map(dtype).any(DType::is_signed) => (DType::U64, DType::F64),
            _ => return Ok(()),
        };
        for operand in promoted.iter_mut().filter(|operand| dtype(operand) == Some(from)) {
            *operand = self.map(Elementwise::Cast(to), vec![(operand.clone(), span)], span)?;
        }
        Ok(())
    }

    /// Stores each lazy operand that is costly and would be worked out many times, and any that would make a kernel too large.
    pub fn store_costly_operands(&mut self, operands: &mut [Value], shape: &[Expr], span: Span) -> Res<()> {
        for operand in operands.iter_mut().filter(|operand| operand.is_lazy() && is_costly(operand)) {
            let own = self.shape_of(operand);
            let is_stretched = |(own, wanted): (&Expr, &Expr)| own.as_int() == Some(1) && wanted.as_int() != Some(1);
            if own.len() < shape.len() || own.iter().zip(shape).any(is_stretched) {
                self.store_lazies(operand, span)?;
            }
        }
        let words = |value: &Value| value.views().iter().map(|view| 2 + view.geometry.axes.len()).sum::<usize>();
        while (operands.iter().map(words).sum::<usize>() > tuning::MAX_FUSED_VIEW_WORDS
            || operands.iter().map(Value::size).sum::<usize>() > tuning::MAX_FUSED_OPERANDS)
            && let Some(largest) =
                operands.iter_mut().filter(|operand| operand.is_lazy()).max_by_key(|operand| operand.size())
        {
            self.store_lazies(largest, span)?;
        }
        Ok(())
    }

    /// Gives the axes that an array has the lengths at the end of a shape that it is known to broadcast to.
    pub fn stretch_last_axes(&mut self, array: &mut Value, shape: &[Expr]) {
        let own = self.shape_of(array);
        let wanted = &shape[shape.len() - own.len()..];
        let axes = Vec::from_iter((0..own.len()).filter(|&axis| !self.are_same(&own[axis], &wanted[axis])));
        if axes.is_empty() {
            return;
        }
        self.pin("element", array);
        let mut stretch = |geometry: &mut Geometry| {
            for &axis in &axes {
                let (step, length) = (&mut geometry.axes[axis].step, own[axis].clone());
                if step.as_int() != Some(0)
                    && !step.as_var().is_some_and(|var| self.collapsed.contains(&(var, length.clone())))
                {
                    *step = chosen(compared(&length, Comparison::Equal, &number(1)), number(0), step.take());
                    self.pin_expr("step", step);
                }
                self.collapsed.extend(step.as_var().map(|var| (var, wanted[axis].clone())));
                geometry.axes[axis].length = Some(wanted[axis].clone());
            }
        };
        array.each_geometry_in_step(&mut stretch);
    }

    /// What a step is if its axis is not stretched.
    pub fn before_broadcasting<'e>(&'e self, step: &'e Expr) -> &'e Expr {
        match step.as_var().and_then(|var| self.pinned.get(&var)).map(|value| &value.kind) {
            Some(ExprKind::Select(parts)) if parts[1].as_int() == Some(0) => self.before_broadcasting(&parts[2]),
            _ => step,
        }
    }
}
