//! Expressions: names, literals, conditions, and the order in which operands are evaluated.

use rustpython_parser::ast;

use super::lowerer::{Fail, Lowerer, Res};
use super::objects::collections::{too_deep, too_many};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType;
use crate::front::library::vocabulary::Builtin;
use crate::front::session::names;
use crate::front::source::file::normal;
use crate::front::source::syntax;
use crate::front::types::constant::Const;
use crate::front::types::object::Form;
use crate::front::types::ty::{Class, Kind, Ty};
use crate::front::types::value::{Scalar, Value};
use crate::ir::*;
use crate::limits;

impl Lowerer<'_, '_> {
    pub fn expr(&mut self, expr: &ast::Expr) -> Res<Value> {
        self.expr_for(expr, false)
    }

    /// `wants_integer` is whether the value goes straight into an integer.
    pub fn expr_for(&mut self, expr: &ast::Expr, wants_integer: bool) -> Res<Value> {
        let span = self.span_of(expr);
        let value = match expr {
            ast::Expr::Constant(constant) => self.literal(expr, &constant.value, span)?,
            ast::Expr::Name(name) => self.name(&normal(&name.id), span)?,
            ast::Expr::Tuple(tuple) => self.display(&tuple.elts, false, span)?,
            ast::Expr::List(list) => self.display(&list.elts, true, span)?,
            ast::Expr::ListComp(_) => Self::collection(self.listed(expr)?, true, span)?,
            ast::Expr::Dict(dict) if dict.keys.is_empty() && self.scope.in_function => {
                let error = Diagnostic::new(span, "a dict cannot gain keys in a kernel, so it cannot start empty");
                return Err(error.help("write its keys out, or use `private_array(n, f32)`").into());
            }
            ast::Expr::Dict(dict) => self.dict(dict, span)?,
            ast::Expr::DictComp(ast::ExprDictComp { range, key, value, generators }) => {
                let (elts, ctx) = (vec![(**key).clone(), (**value).clone()], ast::ExprContext::Load);
                let elt = Box::new(ast::ExprTuple { range: *range, elts, ctx }.into());
                let pairs =
                    self.listed(&ast::ExprListComp { range: *range, elt, generators: generators.clone() }.into())?;
                Self::dict_of(
                    pairs.iter().map(|pair| ((pair.parts()[0].clone(), span), pair.parts()[1].clone())),
                    span,
                )?
            }
            ast::Expr::Slice(slice) => self.slice(slice)?,
            ast::Expr::Lambda(lambda) => self.lambda(lambda, span)?,
            ast::Expr::NamedExpr(named) if self.scope.in_function => {
                let value = self.expr(&named.value)?;
                self.assign(&named.target, value, span)?;
                self.expr(&named.target)?
            }
            ast::Expr::BinOp(_) | ast::Expr::UnaryOp(_) if let Some(value) = self.folded_by_python(expr)? => value,
            ast::Expr::BinOp(op) if self.is_pointer_sum(op) => self.pointer_sum(op, span)?,
            ast::Expr::BinOp(op) => self.binary(op, span, wants_integer)?,
            ast::Expr::UnaryOp(op) if op.op == ast::UnaryOp::Not => Scalar::condition(self.test(expr)?).into(),
            ast::Expr::UnaryOp(op) => {
                let operand = (self.expr(&op.operand)?, self.span_of(&*op.operand));
                self.unary_value(op.op, operand, span)?
            }
            ast::Expr::Compare(chain) => self.compare(chain)?,
            ast::Expr::BoolOp(op) => self.and_or(op, span)?,
            ast::Expr::IfExp(choice) => {
                let condition = self.test(&choice.test)?;
                let arm = |arm| move |lowerer: &mut Self| lowerer.expr_for(arm, wants_integer);
                self.choose(condition, arm(&*choice.body), arm(&*choice.orelse), span)?
            }
            ast::Expr::Attribute(_) | ast::Expr::Subscript(_) => {
                let reference = self.reference(expr)?;
                if self.stays_a_view(&reference) { reference } else { self.load(reference, span)? }
            }
            ast::Expr::Call(call) => self.call(call, span, false)?,
            other => return Err(unsupported(other, span)),
        };
        self.finish_value(value, span)
    }

    /// What an expression means, with no code, no effect and no error.
    pub fn glance(&mut self, expr: &ast::Expr) -> Option<Value> {
        let (env, written) = (self.flow.env.clone(), self.writes.len());
        let outcome = self.capture(|lowerer| lowerer.expr(expr));
        self.flow.env = env;
        self.writes.truncate(written);
        outcome.ok().map(|(_, value)| value)
    }

    /// An expression that is a whole statement.
    pub fn dropped_expr(&mut self, expr: &ast::Expr) -> Res<Value> {
        let (ast::Expr::Call(call), span) = (expr, self.span_of(expr)) else { return self.expr(expr) };
        let value = self.call(call, span, true)?;
        self.finish_value(value, span)
    }

    fn finish_value(&mut self, mut value: Value, span: Span) -> Res<Value> {
        if let (Value::Builtin(Builtin::Foreign(reference)), true) = (&value, self.scope.in_function) {
            value = self.foreign(*reference, None)?;
        }
        if let Value::Scalar(scalar) = &mut value {
            if let ExprKind::Query(query) = scalar.expr.kind {
                self.expect_kernel(span)?;
                self.session.named_queries.insert(query);
            }
            scalar.expr = self.shallow(scalar.expr.take());
        }
        if value.form().is_some() && value.size() > limits::TUPLE {
            return Err(too_many(span));
        }
        if value.depth() > limits::NESTING + 1 {
            return Err(too_deep(span));
        }
        self.identify(&mut value, span);
        self.as_typed(value, span)
    }

    pub fn scalar(&mut self, expr: &ast::Expr) -> Res<Scalar> {
        let value = self.expr(expr)?;
        self.expect_scalar(value, self.span_of(expr))
    }

    /// `role` says what the value is for: "an index".
    pub fn expect_integer(&self, value: Value, role: &str, span: Span) -> Res<Scalar> {
        let scalar = self.expect_scalar(value, span)?;
        if scalar.class().kind() <= Kind::Int {
            return Ok(scalar);
        }
        let error =
            Diagnostic::new(span, format!("{role} must be an integer, and this is {}", scalar.class().as_type()));
        let is_quotient = matches!(scalar.expr.kind, ExprKind::Binary(BinaryOp::Divide | BinaryOp::Ratio, _));
        let help = if is_quotient {
            "`/` always gives a float: divide integers with `//`"
        } else {
            "convert it with `int(...)`, and divide integers with `//`"
        };
        Err(error.help(help).into())
    }

    /// Evaluates from left to right.
    pub fn sequence<'e>(&mut self, exprs: impl IntoIterator<Item = &'e ast::Expr>) -> Res<Vec<Value>> {
        Ok(self.sequence_with_spans(exprs.into_iter().map(|expr| (expr, false)))?.0)
    }

    /// As [`Lowerer::sequence`], each with whether it goes straight into an integer. It gives where each value was written too.
    pub fn sequence_with_spans<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = (&'e ast::Expr, bool)>,
    ) -> Res<(Vec<Value>, Vec<Span>)> {
        let (mut values, mut spans) = (Vec::new(), Vec::new());
        for (expr, wants_integer) in exprs {
            let span = self.span_of(expr);
            let more = self.after(&mut values, |lowerer| match expr {
                ast::Expr::Starred(starred) => lowerer.spread(&starred.value),
                _ => Ok(vec![lowerer.expr_for(expr, wants_integer)?]),
            })?;
            if values.len() + more.len() > limits::TUPLE {
                let message = format!("there are more values here than the limit of {}", limits::TUPLE);
                return Err(Diagnostic::new(span, message).into());
            }
            values.extend(more);
            spans.resize(values.len(), span);
        }
        Ok((values, spans))
    }

    /// The values of `*expr`.
    fn spread(&mut self, expr: &ast::Expr) -> Res<Vec<Value>> {
        if expr.is_generator_exp_expr() || self.as_iterator_call(expr).is_some() {
            return self.listed(expr);
        }
        let (value, span) = (self.expr(expr)?, self.span_of(expr));
        let mut items = self.expect_items(&value, span)?;
        items.iter_mut().for_each(|item| self.identify(item, span));
        Ok(items)
    }

    fn literal(&mut self, expr: &ast::Expr, constant: &ast::Constant, span: Span) -> Res<Value> {
        Ok(match constant {
            ast::Constant::None => Value::None,
            ast::Constant::Ellipsis => Value::Ellipsis,
            ast::Constant::Bool(value) => Scalar::condition(Expr::bool(*value)).into(),
            ast::Constant::Str(text) => Value::Text(text.as_str().into()),
            ast::Constant::Int(value) if value.bits() > limits::CONSTANT_BITS => {
                return Err(super::arithmetic::too_large(span));
            }
            ast::Constant::Int(value) => {
                let mut number = Scalar::literal(Const::Int(value.clone()));
                if matches!(self.scope.file.text(span).as_bytes(), [b'0', b'x' | b'X' | b'b' | b'B', ..]) {
                    number.expr = number.expr.written_as(crate::ir::Formula::Hexadecimal);
                }
                number.into()
            }
            ast::Constant::Float(value) => Scalar::literal(Const::Float(*value)).into(),
            ast::Constant::Complex { real, imag } => Scalar::literal(Const::Complex(*real, *imag)).into(),
            _ => return Err(unsupported(expr, span)),
        })
    }

    pub fn name(&mut self, name: &str, span: Span) -> Res<Value> {
        let scope = self.scope;
        let slot = scope.slots.borrow().find(name);
        match slot {
            _ if let Some(item) = self.comprehension_variable(name, span.start) => self.recall(&item, span),
            Some(slot) => {
                if !(scope.spelling.is_forgiving && matches!(self.flow.lookup(slot).1, super::flow::State::Scalar(_))) {
                    self.require_assigned(slot, span);
                }
                self.local(slot, span)
            }
            None => {
                let mut value = self.session.global(&scope.file, name, scope.before, span).unwrap_or_else(|| {
                    Err(names::undefined(
                        name,
                        span,
                        scope.slots.borrow().names.iter().map(|name| &**name),
                        &scope.file,
                    ))
                })?;
                self.resolve_captured(&mut value, span)?;
                Ok(value)
            }
        }
    }

    /// An expression of which only the truth matters.
    pub fn test(&mut self, expr: &ast::Expr) -> Res<Expr> {
        match expr {
            ast::Expr::UnaryOp(op) if op.op == ast::UnaryOp::Not => Ok(self.test(&op.operand)?.negated()),
            ast::Expr::BoolOp(op) => {
                let mut result = Expr::bool(op.op == ast::BoolOp::And);
                for operand in &op.values {
                    result = self.short_circuit(result, op.op == ast::BoolOp::And, |lowerer| lowerer.test(operand))?;
                }
                Ok(result)
            }
            _ => {
                let value = self.expr(expr)?;
                self.truth_of(value, self.span_of(expr))
            }
        }
    }

    pub fn truth_of(&mut self, value: Value, span: Span) -> Res<Expr> {
        if let Some(method) = self.special_method(&value, "__bool__")?.or(self.special_method(&value, "__len__")?) {
            let result = self.call_with(method, [], span)?;
            return self.truth_of(result, span);
        }
        let holds = match &value {
            Value::None => false,
            Value::Text(text) => !text.is_empty(),
            _ if Self::is_sequence(&value) || matches!(value.form(), Some(Form::Dict(_))) => !value.parts().is_empty(),
            _ if matches!(value.form(), Some(Form::Member(_) | Form::Record(_))) => true,
            _ => return self.expect_scalar(value, span).and_then(|scalar| self.truth(scalar, span)),
        };
        self.discard(value);
        Ok(Expr::bool(holds))
    }

    fn truth(&mut self, scalar: Scalar, span: Span) -> Res<Expr> {
        match scalar
            .ty
            .known
            .as_ref()
            .filter(|_| scalar.expr.is_literal() || !scalar.class().fits(scalar.dtype()) && scalar.class().python)
        {
            Some(known) => Ok(Expr::bool(!known.is_zero())),
            None => {
                let dtype = scalar.class().at_run_time().dtype;
                Ok(self.convert(scalar, dtype, span)?.truth())
            }
        }
    }

    /// `first and second`, or `first or second`.
    pub fn short_circuit(
        &mut self,
        first: Expr,
        is_and: bool,
        second: impl FnOnce(&mut Self) -> Res<Expr>,
    ) -> Res<Expr> {
        match first.as_int() {
            Some(value) if (value != 0) == is_and => return second(self),
            Some(_) => return Ok(first),
            None => {}
        }
        let (mut effects, second) = self.capture_maybe(second)?;
        self.lift_flag_tests(&mut effects, &if is_and { first.clone() } else { first.clone().negated() });
        if effects.is_empty() {
            return Ok(self.shallow(if is_and { first.and(second) } else { first.or(second) }));
        }
        let result = self.function.add_var("holds", DType::Bool);
        self.emit(StmtKind::Assign(result, first));
        effects.push(Stmt::assign(result, second).at(self.span));
        let result = self.function.read(result);
        self.emit(Stmt::when(if is_and { result.clone() } else { result.clone().negated() }, effects).kind);
        Ok(result)
    }

    /// `and` and `or` give one of their operands.
    fn and_or(&mut self, op: &ast::ExprBoolOp, span: Span) -> Res<Value> {
        let is_and = op.op == ast::BoolOp::And;
        let (mut first, mut rest) = (&op.values[0], &op.values[1..]);
        let mut value = self.expr(first)?;
        // What is not a number has a constant truth, as the `None` in `scale or 1` has.
        while !matches!(value, Value::Scalar(_)) {
            let Some((next, later)) = rest.split_first() else { return Ok(value) };
            match self.truth_of(value.clone(), self.span_of(first))?.as_int() {
                Some(truth) if (truth != 0) != is_and => return Ok(value),
                Some(_) => (value, first, rest) = (self.expr(next)?, next, later),
                None => break,
            }
        }
        let mut result = self.expect_scalar(value, self.span_of(first))?;
        for operand in rest {
            let is_condition = |scalar: &Scalar| scalar.class().python && scalar.dtype() == DType::Bool;
            let decided =
                result.expr.is_literal() && result.ty.known.as_ref().is_some_and(|known| known.is_zero() == is_and);
            if decided {
                break;
            }
            let (mut effects, next) = self.capture_maybe(|lowerer| lowerer.scalar(operand))?;
            if is_condition(&result) && is_condition(&next) {
                let second = |lowerer: &mut Self| {
                    lowerer.out.append(&mut effects);
                    Ok(next.expr)
                };
                result = Scalar::condition(self.short_circuit(result.expr, is_and, second)?);
                continue;
            }
            result.expr = self.repeatable("first", result.expr.take());
            let truth = self.truth(result.clone(), span)?;
            let goes_on = if is_and { truth } else { truth.negated() };
            let second = |lowerer: &mut Self| {
                lowerer.out.append(&mut effects);
                Ok(next.into())
            };
            let chosen = self.choose(goes_on, second, |_| Ok(result.into()), span)?;
            result = self.expect_scalar(chosen, span)?;
        }
        Ok(result.into())
    }

    /// `then if condition else otherwise`
    pub fn choose(
        &mut self,
        condition: Expr,
        then: impl FnOnce(&mut Self) -> Res<Value>,
        otherwise: impl FnOnce(&mut Self) -> Res<Value>,
        span: Span,
    ) -> Res<Value> {
        if let Some(value) = condition.as_int() {
            return if value != 0 { then(self) } else { otherwise(self) };
        }
        let left_out = self.session.recursion.left_out;
        let before = self.flow.env.clone();
        let then = self.capture(then);
        let after_then = std::mem::replace(&mut self.flow.env, before);
        let ((mut then, first), (mut otherwise, second)) = match (then, self.capture(otherwise)) {
            // The other side holds a recursive call, whose type will come from this one.
            (Ok((_, value)), Err(fail)) | (Err(fail), Ok((_, value)))
                if fail.0.is_empty() && self.session.recursion.left_out > left_out =>
            {
                return Ok(value);
            }
            (then, otherwise) => (then?, otherwise?),
        };
        self.lift_flag_tests(&mut then, &condition);
        self.lift_flag_tests(&mut otherwise, &condition.clone().negated());
        let is_plain = |value: &Value| {
            let mut is_plain = true;
            value.each(&mut |part| is_plain &= matches!(part, Value::Scalar(_) | Value::Tuple(_)));
            is_plain
        };
        if !is_plain(&first) || !is_plain(&second) {
            let arms = [(&mut then, first, after_then), (&mut otherwise, second, self.flow.env.take())];
            let value = self.meet_in_slot(arms, span)?;
            self.emit(StmtKind::If { condition, then, otherwise });
            return Ok(value);
        }
        self.flow.absorb(after_then);
        if let (Value::Scalar(a), Value::Scalar(b), true) = (&first, &second, then.is_empty() && otherwise.is_empty()) {
            let (class, [a, b]) = self.joined(a.clone(), b.clone(), span)?;
            return Ok(Scalar::new(Expr::select(condition, a, b), class).into());
        }
        let value = self.meet(first, second, [&mut then, &mut otherwise], span)?;
        self.emit(StmtKind::If { condition, then, otherwise });
        Ok(value)
    }

    /// Has two blocks leave their values in the same variables.
    fn meet(&mut self, first: Value, second: Value, [then, otherwise]: [&mut Block; 2], span: Span) -> Res<Value> {
        match (first, second) {
            (Value::Scalar(a), Value::Scalar(b)) => {
                let (class, [a, b]) = self.joined(a, b, span)?;
                let var = self.function.add_var("chosen", class.dtype);
                then.push(Stmt::assign(var, a).at(self.span));
                otherwise.push(Stmt::assign(var, b).at(self.span));
                Ok(Scalar::new(self.function.read(var), class).into())
            }
            (Value::Tuple(a), Value::Tuple(b)) if a.len() == b.len() => a
                .into_iter()
                .zip(b)
                .map(|(a, b)| self.meet(a, b, [then, otherwise], span))
                .collect::<Res<_>>()
                .map(Value::Tuple),
            (a, b) => {
                let message = format!("cannot choose at run time between {} and {}", a.describe(), b.describe());
                Err(Diagnostic::new(span, message).help("use an `if` statement, with the work in each branch").into())
            }
        }
    }

    /// Both values in a type that holds either.
    pub fn joined(&mut self, a: Scalar, b: Scalar, span: Span) -> Res<(Class, [Expr; 2])> {
        let class = self.joined_class(&[&a.ty, &b.ty], span)?;
        Ok((class, [self.convert(a, class.dtype, span)?, self.convert(b, class.dtype, span)?]))
    }

    /// A class that holds the values of each of some types.
    pub fn joined_class(&self, types: &[&Ty], span: Span) -> Res<Class> {
        let Ty { class, .. } = types[1..].iter().try_fold(types[0].clone(), |a, b| {
            a.join_by(b, self.scope.spelling.typing).ok_or_else(|| {
                let message = format!("no one type holds both {} and {}", a.class.as_type(), b.class.as_type());
                Diagnostic::new(span, message).help("convert one of them, as in `u64(x)` or `i64(x)`")
            })
        })?;
        Ok(if class.python && !class.fits(class.dtype) { class.at_run_time() } else { class })
    }
}

fn unsupported(expr: &ast::Expr, span: Span) -> Fail {
    let (what, help) = syntax::unsupported_expression(expr);
    Diagnostic::new(span, format!("{what} is not supported in kernels")).help(help).into()
}
