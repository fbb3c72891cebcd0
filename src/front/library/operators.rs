//! Operators by name: the module `operator`, and NumPy's comparisons and logic.

use rustpython_parser::ast::{self, CmpOp};

use super::vocabulary::{Builtin, Flavour, Operands, Table, Word, add, functions};
use crate::dtype::DType::{Bool, I64};
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::object::Elementwise;
use crate::front::types::ty::Class;
use crate::front::types::value::{Scalar, Value};
use crate::ir::{BinaryOp, Expr};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Binary(ast::Operator),
    Unary(ast::UnaryOp),
    Compare(CmpOp, Flavour),
    /// `np.logical_and` and its kin, by what they do to the two truths.
    Logical(BinaryOp),
    LogicalNot,
    Truth,
    Index,
    Contains,
}

impl Operator {
    /// Whether it applies to each element of an array.
    pub fn is_numpys(self) -> bool {
        matches!(self, Operator::Compare(_, Flavour::Numpy) | Operator::Logical(_) | Operator::LogicalNot)
    }
}

/// Each with its name in `operator`, and in NumPy.
const COMPARISONS: [(CmpOp, &str, &str); 6] = [
    (CmpOp::Eq, "eq", "equal"),
    (CmpOp::NotEq, "ne", "not_equal"),
    (CmpOp::Lt, "lt", "less"),
    (CmpOp::LtE, "le", "less_equal"),
    (CmpOp::Gt, "gt", "greater"),
    (CmpOp::GtE, "ge", "greater_equal"),
];

fn word(operator: Operator) -> Word {
    Word::Function(Builtin::Operator(operator))
}

/// The module `operator`.
pub fn words() -> Table {
    use ast::Operator::*;
    use ast::UnaryOp::*;
    let mut table = functions([("abs", Builtin::Abs(Flavour::Python))]);
    let binary = |op| word(Operator::Binary(op));
    add(&mut table, binary, [("add", Add), ("sub", Sub), ("mul", Mult), ("truediv", Div), ("floordiv", FloorDiv)]);
    add(&mut table, binary, [("mod", Mod), ("pow", Pow), ("lshift", LShift), ("rshift", RShift), ("matmul", MatMult)]);
    add(&mut table, binary, [("and_", BitAnd), ("or_", BitOr), ("xor", BitXor)]);
    let unary = [("neg", USub), ("pos", UAdd), ("invert", Invert), ("inv", Invert), ("not_", Not)];
    add(&mut table, |op| word(Operator::Unary(op)), unary);
    let compare = |op| word(Operator::Compare(op, Flavour::Python));
    add(&mut table, compare, COMPARISONS.map(|(op, name, _)| (name, op)));
    add(&mut table, compare, [("is_", CmpOp::Is), ("is_not", CmpOp::IsNot)]);
    add(&mut table, word, [("truth", Operator::Truth), ("index", Operator::Index), ("contains", Operator::Contains)]);
    table
}

/// NumPy's names for the operators that are not arithmetic, and for the parts of a number.
pub fn numpy_words() -> Table {
    use BinaryOp::*;
    let mut table = Table::default();
    let compare = |op| word(Operator::Compare(op, Flavour::Numpy));
    add(&mut table, compare, COMPARISONS.map(|(op, _, name)| (name, op)));
    let logical = [("logical_and", BitAnd), ("logical_or", BitOr), ("logical_xor", BitXor)];
    add(&mut table, |op| word(Operator::Logical(op)), logical);
    add(&mut table, word, [("logical_not", Operator::LogicalNot)]);
    let ufunc = |op| Word::Function(Builtin::Ufunc(op));
    add(&mut table, ufunc, [("bitwise_and", BitAnd), ("bitwise_or", BitOr), ("bitwise_xor", BitXor)]);
    add(&mut table, ufunc, [("left_shift", ShiftLeft), ("bitwise_left_shift", ShiftLeft)]);
    add(&mut table, ufunc, [("right_shift", ShiftRight), ("bitwise_right_shift", ShiftRight)]);
    let library = |operands| move |name| Word::Function(Builtin::Library(name, operands, Flavour::Numpy));
    let alike = ["negative", "positive", "invert", "reciprocal", "angle", "float_power", "bitwise_count", "gcd", "lcm"];
    add(&mut table, library(Operands::Alike), alike.map(|name| (name, name)));
    add(&mut table, library(Operands::Alike), [("bitwise_not", "invert"), ("bitwise_invert", "invert")]);
    add(
        &mut table,
        library(Operands::Alike),
        [("real", "real_part"), ("imag", "imaginary_part"), ("isclose", "is_near")],
    );
    add(&mut table, library(Operands::Alike), ["nan_to_num", "sinc", "isposinf", "isneginf"].map(|name| (name, name)));
    add(&mut table, library(Operands::Floats), [("logaddexp2", "logaddexp2")]);
    table
}

impl Lowerer<'_, '_> {
    pub fn named_operator(&mut self, operator: Operator, arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        let numpy_bool = |truth| Scalar::new(truth, Class::sized(Bool));
        Ok(Value::Scalar(match operator {
            Operator::Binary(op) => {
                let [left, right] = arguments.positional_only()?;
                return self.binary_values(op, left, right, span, false);
            }
            Operator::Unary(ast::UnaryOp::Not) | Operator::Truth => {
                let [(value, span)] = arguments.positional_only()?;
                let truth = self.truth_of(value, span)?;
                Scalar::condition(if operator == Operator::Truth { truth } else { truth.negated() })
            }
            Operator::Unary(op) => {
                let [operand] = arguments.positional_only()?;
                return self.unary_value(op, operand, span);
            }
            Operator::Compare(op, Flavour::Python) => {
                let [left, right] = arguments.positional_only()?;
                if (left.0.is_numeric_array() || right.0.is_numeric_array()) && !matches!(op, CmpOp::Is | CmpOp::IsNot)
                {
                    return self.map(Elementwise::Compare(op), vec![left, right], span);
                }
                Scalar::condition(self.comparison(op, left, right, span)?)
            }
            Operator::Compare(op, Flavour::Numpy) => {
                let [left, right] = self.operands(arguments)?;
                if !matches!(op, CmpOp::Eq | CmpOp::NotEq)
                    && (left.0.dtype().is_complex() || right.0.dtype().is_complex())
                {
                    let or_equal = Scalar::condition(Expr::bool(matches!(op, CmpOp::LtE | CmpOp::GtE)));
                    let [a, b] =
                        if matches!(op, CmpOp::Lt | CmpOp::LtE) { [left.0, right.0] } else { [right.0, left.0] };
                    return Ok(numpy_bool(self.support("precedes", [a, b, or_equal], span)?.expr).into());
                }
                let [left, right] = [left, right].map(|(operand, span)| (operand.into(), span));
                numpy_bool(self.comparison(op, left, right, span)?)
            }
            Operator::Logical(op) => {
                let [left, right] = self.operands(arguments)?;
                let (left, right) = (self.truth_of(left.0.into(), span)?, self.truth_of(right.0.into(), span)?);
                numpy_bool(Expr::binary(op, left, right))
            }
            Operator::LogicalNot => {
                let [(operand, _)] = self.operands(arguments)?;
                numpy_bool(self.truth_of(operand.into(), span)?.negated())
            }
            Operator::Index => {
                let [(value, span)] = arguments.positional_only()?;
                let integer = self.expect_integer(value, "an index", span)?;
                self.cast(integer, Class::python(I64), span)?
            }
            Operator::Contains => {
                let [container, wanted] = arguments.positional_only()?;
                Scalar::condition(self.contains(container, wanted)?)
            }
        }))
    }
}
