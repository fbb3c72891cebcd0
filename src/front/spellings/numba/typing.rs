//! Numba's types for numbers. Every one is sized, and arithmetic on integers has 64 bits.

use rustpython_parser::ast::{self, Operator};

use crate::diagnostic::Span;
use crate::dtype::DType::{self, Bool, C64, F32, F64, I64, U64};
use crate::front::library::vocabulary::{Builtin, Flavour};
use crate::front::lower::arithmetic::Operand;
use crate::front::lower::call::Arguments;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::types::ty::{Class, Kind, Typing, promote_sized};
use crate::front::types::value::{Scalar, Value};

/// The 64-bit type that an integer computes in.
fn widened(dtype: DType) -> DType {
    if dtype.is_unsigned() { U64 } else { I64 }
}

/// Whether CPython works it out before Numba sees it, as it does `2**64 - 1`.
fn is_folded(expr: &ast::Expr) -> bool {
    match expr {
        ast::Expr::BinOp(op) => is_folded(&op.right) && is_folded(&op.left),
        ast::Expr::UnaryOp(op) => is_folded(&op.operand),
        _ => expr.is_constant_expr(),
    }
}

impl Lowerer<'_, '_> {
    pub fn has_numbas_typing(&self) -> bool {
        self.scope.spelling.typing == Typing::Numba
    }

    /// The value of arithmetic on literals, which is Python's in any typing.
    pub fn folded_by_python(&mut self, expr: &ast::Expr) -> Res<Option<Value>> {
        let is_pythons = self.has_numbas_typing() && is_folded(expr);
        Ok(is_pythons.then(|| self.session.constant(&self.scope.file, self.scope.before, expr)).transpose()?)
    }

    /// A Python number as the sized one that it is in Numba's typing. A condition stays as it is.
    pub fn as_typed(&mut self, value: Value, span: Span) -> Res<Value> {
        match value {
            Value::Scalar(number) if self.has_numbas_typing() && number.class().python && number.dtype() != Bool => {
                let dtype = number.class().at_run_time().computed().dtype;
                self.cast(number, Class::sized(dtype), span).map(Value::Scalar)
            }
            other => Ok(other),
        }
    }

    /// An operator on two numbers that the source names, rather than on the elements of arrays, which NumPy types.
    pub fn operator_on_numbers(
        &mut self,
        op: Operator,
        left: Operand,
        right: Operand,
        span: Span,
        wants_integer: bool,
    ) -> Res<Scalar> {
        if !self.has_numbas_typing() {
            return self.operator(op, left, right, span, wants_integer);
        }
        let (a, b) = (left.0.class().at_run_time().computed(), right.0.class().at_run_time().computed());
        let dtype = match (op, a.kind().max(b.kind())) {
            (Operator::BitAnd | Operator::BitOr | Operator::BitXor, Kind::Bool) => {
                return self.operator(op, left, right, span, false);
            }
            (Operator::Div, Kind::Bool | Kind::Int) => F64,
            (Operator::LShift | Operator::RShift, Kind::Bool | Kind::Int) => widened(a.dtype),
            (_, Kind::Bool | Kind::Int) if widened(a.dtype) == widened(b.dtype) => widened(a.dtype),
            (_, Kind::Bool | Kind::Int) => I64,
            (Operator::Pow, Kind::Float) if b.kind() <= Kind::Int => a.dtype,
            _ => promote_sized(a.dtype, b.dtype).expect("one is not an integer"),
        };
        let left = (self.cast(left.0, Class::sized(dtype), left.1)?, left.1);
        let right = (self.cast(right.0, Class::sized(dtype), right.1)?, right.1);
        if op == Operator::Pow && dtype == I64 && right.0.known_int().is_none_or(|exponent| exponent < 0) {
            let operands = Arguments::of("pow", [left.0.into(), right.0.into()], span);
            return self
                .call_standard("numba_cuda", "integer_power", operands)
                .and_then(|power| self.expect_scalar(power, span));
        }
        self.operator(op, left, right, span, false)
    }

    /// In Numba's ufuncs an integer takes the type of the float beside it, so that `2 * a` keeps the type of `a`.
    pub fn mix_as_numba_does(&mut self, operands: &mut [Scalar], span: Span) -> Res<()> {
        let float = operands.iter().map(Scalar::class).find(|class| class.kind() > Kind::Int && !class.python);
        let Some(float) = float.filter(|_| self.has_numbas_typing()) else { return Ok(()) };
        for operand in operands.iter_mut().filter(|operand| operand.class().kind() == Kind::Int) {
            *operand = self.cast(operand.clone(), float, span)?;
        }
        Ok(())
    }

    /// `-`, `+` or `~`. Numba works one out in an integer's own width, and only then widens it.
    pub fn unary_on_a_number(&mut self, op: ast::UnaryOp, operand: Scalar, span: Span) -> Res<Scalar> {
        let own = match operand.dtype() {
            _ if !self.has_numbas_typing() || operand.class().kind() > Kind::Int => {
                return self.unary(op, operand, span);
            }
            Bool if op != ast::UnaryOp::Invert => I64,
            dtype => dtype,
        };
        let operand = self.cast(operand, Class::sized(own), span)?;
        let result = self.unary(op, operand, span)?;
        if result.dtype() == Bool { Ok(result) } else { self.cast(result, Class::sized(widened(own)), span) }
    }

    /// The built-in functions whose types differ in Numba's typing. For any other call it gives `None`.
    pub fn numbas_builtin(&mut self, builtin: Builtin, arguments: &Arguments) -> Res<Option<Value>> {
        let (span, given) = (arguments.span, &arguments.positional[..]);
        let number = |at: usize| {
            if let (Value::Scalar(number), span) = &given[at] { Some((number.clone(), *span)) } else { None }
        };
        let numbers = (0..given.len()).map(number).collect::<Option<Vec<_>>>();
        let Some(numbers) = numbers.filter(|_| self.has_numbas_typing() && arguments.keywords.is_empty()) else {
            return Ok(None);
        };
        Ok(Some(match (builtin, &numbers[..]) {
            (Builtin::Pow, [a, b]) => {
                self.operator_on_numbers(Operator::Pow, a.clone(), b.clone(), span, false)?.into()
            }
            (Builtin::Divmod, [a, b]) => {
                let [a, b] = [a, b].map(|(number, at)| (self.repeatable_number(number), *at));
                let each = [Operator::FloorDiv, Operator::Mod]
                    .map(|op| self.operator_on_numbers(op, a.clone(), b.clone(), span, false).map(Value::Scalar));
                Value::Tuple(each.into_iter().collect::<Res<_>>()?)
            }
            (Builtin::ToInt(rounding), [(number, _)]) if self.scope.spelling.rounds_to_floats => {
                let dtype = if number.dtype().is_float() { number.dtype() } else { F64 };
                let float = self.cast(number.clone(), Class::sized(dtype), span)?;
                self.math(rounding, Flavour::Python, Arguments::of(&arguments.callee, [float.into()], span))?
            }
            (Builtin::Round(Flavour::Python), [_, _]) => {
                let operands = Arguments::of("round", given.iter().map(|(value, _)| value.clone()), span);
                self.call_standard("numba_cuda", "round_to_digits", operands)?
            }
            _ => return Ok(None),
        }))
    }

    /// The class that `int(...)`, `float(...)` or `complex(...)` gives for these arguments.
    pub fn class_constructed(&self, class: Class, arguments: &Arguments) -> Class {
        let is_all = |test: fn(DType) -> bool| {
            let passes = |(value, _): &(Value, Span)| matches!(value, Value::Scalar(number) if test(number.dtype()));
            !arguments.positional.is_empty() && arguments.positional.iter().all(passes)
        };
        match (class.kind(), arguments.positional.first()) {
            _ if !self.has_numbas_typing() || !class.python => class,
            (Kind::Int, Some((Value::Scalar(number), _))) if is_all(DType::is_integer) => number.class(),
            (Kind::Float, _) if is_all(|dtype| dtype == F32) => Class::sized(F32),
            (Kind::Complex, _) if is_all(|dtype| dtype == F32) => Class::sized(C64),
            (Kind::Bool, _) => class,
            _ => Class::sized(class.dtype),
        }
    }

    fn repeatable_number(&mut self, number: &Scalar) -> Scalar {
        let expr = self.repeatable("operand", number.expr.clone());
        Scalar { expr, ty: number.ty.clone() }
    }
}
