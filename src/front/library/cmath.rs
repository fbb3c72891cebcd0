//! The module `cmath`. As in CPython, it computes in Python's `complex`, whatever it is given.

use std::f64::consts;

use rustpython_parser::ast::Operator;

use super::vocabulary::{Builtin, Flavour, Operands, Table, Word, add};
use crate::dtype::DType::{C128, F64};
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::ty::Class;
use crate::front::types::value::Value;
use crate::ir::math;

/// Most are `complex_NAME` in the support library.
const FUNCTIONS: &str = "exp log log10 sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh \
                         isnan isinf isfinite isclose phase polar rect";

pub fn words() -> Table {
    let mut table = Table::default();
    add(&mut table, |name| Word::Function(Builtin::Cmath(name)), FUNCTIONS.split(' ').map(|name| (name, name)));
    add(&mut table, Word::Float, [("pi", consts::PI), ("e", consts::E), ("tau", consts::TAU)]);
    add(&mut table, Word::Float, [("inf", f64::INFINITY), ("nan", f64::NAN)]);
    table
}

impl Lowerer<'_, '_> {
    pub fn cmath(&mut self, name: &str, mut arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        let class = Class::python(if name == "rect" { F64 } else { C128 });
        for (value, span) in &mut arguments.positional {
            let number = self.expect_scalar(value.clone(), *span)?;
            *value = self.cast(number, class, *span)?.into();
        }
        let of = |values: Vec<Value>| Arguments::of(name, values, span);
        match (name, arguments.positional.len()) {
            ("log", 2) => {
                let [z, base] = arguments.positional_only()?;
                let logs = (self.cmath(name, of(vec![z.0]))?, self.cmath(name, of(vec![base.0]))?);
                self.binary_values(Operator::Div, (logs.0, span), (logs.1, span), span, false)
            }
            ("phase" | "polar", _) => {
                let [(mut z, _)] = arguments.positional_only()?;
                self.freeze("z", &mut z);
                let parts = vec![self.attribute(z.clone(), "imag", span)?, self.attribute(z.clone(), "real", span)?];
                let phase = self.math(&math::ATAN2, Flavour::Python, of(parts))?;
                Ok(if name == "phase" {
                    phase
                } else {
                    Value::Tuple(vec![self.abs(Flavour::Python, of(vec![z]))?.into(), phase])
                })
            }
            _ => {
                let function = if name == "isclose" { name.to_owned() } else { format!("complex_{name}") };
                self.library(&function, Operands::AsGiven, Flavour::Python, arguments)
            }
        }
    }
}
