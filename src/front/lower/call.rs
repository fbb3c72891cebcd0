//! Calls: evaluating and matching arguments, and calling helpers.

use rustpython_parser::ast;

use super::function::Passed;
use super::lowerer::{Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType;
use crate::front::session::signature::{Parameter, Returned, Signature};
use crate::front::source::file::normal;
use crate::front::source::files::SUPPORT;
use crate::front::spellings::Spelling;
use crate::front::types::ty::{Class, Lineage};
use crate::front::types::value::{FunctionRef, Scalar, Value};
use crate::ir::*;

pub type Argument = (Value, Span);

/// The evaluated arguments of a call.
pub struct Arguments {
    /// The function's name as the call writes it.
    pub callee: String,
    pub span: Span,
    pub positional: Vec<Argument>,
    pub keywords: Vec<(String, Argument)>,
    /// The call is a whole statement, so it need not give a result.
    pub is_statement: bool,
}

impl Arguments {
    /// Removes an argument that may be given at this position, which is the last, or by this name.
    pub fn optional(&mut self, position: usize, name: &str) -> Option<Argument> {
        if self.positional.len() == position + 1 { self.positional.pop() } else { self.keyword(name) }
    }

    pub fn keyword(&mut self, name: &str) -> Option<Argument> {
        self.keywords.iter().position(|(keyword, _)| keyword == name).map(|at| self.keywords.remove(at).1)
    }

    /// Any number, all by position.
    pub fn by_position(self) -> Res<Vec<Argument>> {
        match self.keywords.first() {
            Some((name, (_, span))) => {
                Err(Diagnostic::new(*span, format!("`{}` takes no keyword `{name}` in a kernel", self.callee)).into())
            }
            None => Ok(self.positional),
        }
    }

    pub fn exactly(self, count: usize) -> Res<Vec<Argument>> {
        if self.positional.len() != count && self.keywords.is_empty() {
            let plural = if count == 1 { "" } else { "s" };
            let message = format!(
                "`{}` takes {count} argument{plural} in a kernel, and is given {}",
                self.callee,
                self.positional.len()
            );
            return Err(Diagnostic::new(self.span, message).into());
        }
        let (callee, span) = (self.callee.clone(), self.span);
        Some(self.by_position()?)
            .filter(|all| all.len() == count)
            .ok_or_else(|| Diagnostic::new(span, format!("`{callee}` lacks an argument")).into())
    }

    /// These, by position or by name.
    pub fn named<const N: usize>(mut self, names: [&str; N]) -> Res<[Argument; N]> {
        for name in names.into_iter().skip(self.positional.len()) {
            let Some(argument) = self.keyword(name) else { break };
            self.positional.push(argument);
        }
        let mut all = self.exactly(N)?.into_iter();
        Ok(names.map(|_| all.next().expect("the count was checked")))
    }
}

impl Lowerer<'_, '_> {
    pub fn call(&mut self, call: &ast::ExprCall, span: Span, is_statement: bool) -> Res<Value> {
        let callee = match &*call.func {
            ast::Expr::Attribute(method)
                if call.args.is_empty() && ["conjugate", "conj"].contains(&method.attr.as_str()) =>
            {
                let number = self.scalar(&method.value)?.of_lineage(Lineage::Plain);
                let arguments = Arguments {
                    callee: "conjugate".into(),
                    span,
                    positional: Vec::new(),
                    keywords: Vec::new(),
                    is_statement,
                };
                return match number.dtype().is_complex() {
                    true => self
                        .call_support("conjugate", Arguments { positional: vec![(number.into(), span)], ..arguments }),
                    false => Ok(number.into()),
                };
            }
            // Anywhere but here, an extern's name is that of a constant.
            ast::Expr::Name(name) => self.name(&normal(&name.id), self.span_of(name))?,
            ast::Expr::Attribute(member) => {
                let owner = self.expr(&member.value)?;
                self.attribute(owner, &normal(&member.attr), self.span_of(member))?
            }
            other => self.expr(other)?,
        };
        match callee {
            Value::Builtin(builtin) => self.builtin(builtin, call, span, is_statement),
            Value::Type(ty) if let Some(class) = Class::of(ty) => {
                let arguments = self.arguments(call, |_, _| class.dtype.is_integer())?;
                self.construct(class, arguments).map(Value::Scalar)
            }
            Value::Function(function) => {
                let signature = self.session.signature(function)?;
                let arguments = self.arguments(call, |position, name| {
                    let param = name.map_or(signature.params.get(position), |name| {
                        signature.params.iter().find(|param| param.name == name)
                    });
                    param.and_then(|param| Class::of(param.ty?)).is_some_and(|class| class.dtype.is_integer())
                })?;
                self.call_helper(function, Arguments { is_statement, ..arguments })
            }
            Value::Array(_) => {
                Err(Diagnostic::new(span, "cannot call an array").help("index it with square brackets").into())
            }
            Value::Scalar(Scalar { expr: Expr { kind: ExprKind::Query(_), .. }, .. }) => {
                Err(Diagnostic::new(span, "cannot call this id, which is a number").help("drop the brackets").into())
            }
            other => Err(Diagnostic::new(span, format!("cannot call {}", other.describe())).into()),
        }
    }

    /// `wants_integer` says, by position or keyword, which arguments go straight into an integer.
    pub fn arguments(
        &mut self,
        call: &ast::ExprCall,
        wants_integer: impl Fn(usize, Option<&str>) -> bool,
    ) -> Res<Arguments> {
        let mut names = Vec::new();
        for keyword in &call.keywords {
            let error = || Diagnostic::new(self.span_of(keyword), "unpacking with `**` is not supported in kernels");
            names.push(normal(keyword.arg.as_ref().ok_or_else(error)?).into_owned());
        }
        let exprs = || call.args.iter().chain(call.keywords.iter().map(|keyword| &keyword.value));
        let name_at = |position: usize| position.checked_sub(call.args.len()).map(|at| names[at].as_str());
        let values = self.sequence_for(exprs().enumerate().map(|(at, expr)| (expr, wants_integer(at, name_at(at)))))?;
        let mut positional: Vec<_> = values.into_iter().zip(exprs().map(|expr| self.span_of(expr))).collect();
        let keywords = names.into_iter().zip(positional.split_off(call.args.len())).collect();
        let callee = self.scope.file.text(self.span_of(&*call.func)).to_owned();
        Ok(Arguments { callee, span: self.span_of(call), positional, keywords, is_statement: false })
    }

    pub fn call_support(&mut self, name: &str, arguments: Arguments) -> Res<Value> {
        let Ok(function) = self.session.function_named(SUPPORT, name) else {
            return Err(Diagnostic::new(
                arguments.span,
                format!("`{}` cannot take complex numbers in a kernel", arguments.callee),
            )
            .into());
        };
        self.call_helper(function, arguments)
    }

    fn call_helper(&mut self, function: FunctionRef, arguments: Arguments) -> Res<Value> {
        let Arguments { span, is_statement, .. } = arguments;
        if !self.scope.in_function {
            return Err(Diagnostic::new(span, "this call would have to be run").into());
        }
        let signature = self.session.signature(function)?;
        let (mut values, mut passed) = (Vec::new(), Vec::new());
        for (param, (value, span)) in signature.params.iter().zip(matched(&signature, arguments)?) {
            let value = self.fit_to_parameter(value, param, signature.spelling, span)?;
            passed.push(passed_as(&value));
            values.push((value, span));
        }
        let mut instance = self.session.instance(function, passed.clone(), span)?;
        if instance.may_lack_result && is_statement {
            passed.push(Passed::Fixed(Value::None));
            instance = self.session.instance(function, passed, span)?;
        }

        let (mut args, mut scalars) = (Vec::new(), instance.scalars.iter());
        for (value, span) in values {
            self.pass(value, span, &mut scalars, &mut args)?;
        }
        for array in &instance.local_arrays {
            args.push(Arg::Array(Place { array: self.add_fixed_array(array.clone(), span)?, indices: Vec::new() }));
        }
        self.callee_private_bytes = self.callee_private_bytes.max(instance.private_bytes);
        self.has_effects |= instance.has_effects;
        match &instance.result {
            Some(Returned::Scalar(class)) if !instance.has_effects => {
                Ok(Scalar::new(Expr::new(ExprKind::Call(instance.id, args), class.dtype), *class).into())
            }
            result => {
                let mut results = Vec::new();
                let value = result.as_ref().map_or(Value::None, |result| self.receive_results(result, &mut results));
                let call = StmtKind::Call { callee: instance.id, args, results };
                if instance.closes_a_cycle {
                    self.emit_counted(call, span)
                } else {
                    self.emit(call)
                }
                Ok(value)
            }
        }
    }

    fn fit_to_parameter(&mut self, value: Value, param: &Parameter, spelling: &Spelling, span: Span) -> Res<Value> {
        let Some(ty) = param.ty else { return Ok(value) };
        let suits = |given: DType| {
            given == ty.dtype() || spelling.floats_have_any_precision && given.is_float() && ty.dtype().is_float()
        };
        match (Class::of(ty), value) {
            (Some(class), Value::Scalar(scalar)) => {
                // A constant keeps its class, so that the helper can take it in the type that it works in.
                let stays = class.python && scalar.class().literal && scalar.dtype() == class.dtype;
                Ok(if stays {
                    scalar.of_lineage(class.lineage)
                } else {
                    Scalar::new(self.assigned_as(scalar, class, span)?.expr, class)
                }
                .into())
            }
            (None, Value::Array(view)) if suits(view.array.dtype) && view.rank() == ty.rank() => Ok(Value::Array(view)),
            (_, other) => {
                let message = format!("`{}` is {ty}, and is given {}", param.name, other.describe());
                Err(Diagnostic::new(span, message).label(param.span, "declared here").into())
            }
        }
    }

    fn pass<'t>(
        &mut self,
        value: Value,
        span: Span,
        scalars: &mut impl Iterator<Item = &'t DType>,
        args: &mut Vec<Arg>,
    ) -> Res<()> {
        match value {
            Value::Scalar(scalar) => {
                let dtype = *scalars.next().expect("the instance was made for these arguments");
                args.push(Arg::Value(self.convert(scalar, dtype, span)?));
            }
            Value::Array(view) => {
                let wrap = if view.start.is_some() { Arg::Tail } else { Arg::Array };
                args.push(wrap(Place { array: view.id, indices: view.rows.into_iter().chain(view.start).collect() }));
            }
            Value::Tuple(items) => items.into_iter().try_for_each(|item| self.pass(item, span, scalars, args))?,
            _ => {}
        }
        Ok(())
    }

    fn receive_results(&mut self, returned: &Returned, results: &mut Vec<VarId>) -> Value {
        match returned {
            Returned::Scalar(class) => {
                let var = self.function.add_var("result", class.dtype);
                results.push(var);
                Scalar::new(self.function.read(var), *class).into()
            }
            Returned::Tuple(items) => {
                Value::Tuple(items.iter().map(|item| self.receive_results(item, results)).collect())
            }
        }
    }
}

fn passed_as(value: &Value) -> Passed {
    match value {
        Value::Scalar(scalar) => Passed::Scalar(scalar.class()),
        Value::Array(view) => {
            Passed::Array { dtype: view.array.dtype, space: view.array.space, shape: view.shape().to_vec() }
        }
        Value::Tuple(items) => Passed::Tuple(items.iter().map(passed_as).collect()),
        fixed => Passed::Fixed(fixed.clone()),
    }
}

/// The argument for each parameter, in order.
fn matched(signature: &Signature, arguments: Arguments) -> Result<Vec<Argument>, Diagnostic> {
    let Arguments { span, positional, keywords, .. } = arguments;
    let Signature { name, params, .. } = signature;
    let error = |span: Span, message: String| {
        let error = Diagnostic::new(span, message);
        if signature.span.file == SUPPORT { error } else { error.label(signature.span, "defined here") }
    };
    if positional.len() > signature.positional {
        let plural = if signature.positional == 1 { "" } else { "s" };
        return Err(error(
            span,
            format!("`{name}` takes {} argument{plural}, and is given {}", signature.positional, positional.len()),
        ));
    }
    let mut given: Vec<_> = positional.into_iter().map(Some).collect();
    given.resize(params.len(), None);
    for (keyword, argument) in keywords {
        match params.iter().position(|param| param.name == keyword).filter(|&at| at >= signature.positional_only) {
            Some(at) if given[at].is_none() => given[at] = Some(argument),
            Some(_) => return Err(error(argument.1, format!("`{name}` is given the argument `{keyword}` twice"))),
            None => {
                let error = error(argument.1, format!("`{name}` has no keyword parameter `{keyword}`"));
                return Err(error
                    .suggest(&keyword, params[signature.positional_only..].iter().map(|param| param.name.as_str())));
            }
        }
    }
    let complete = |(argument, param): (Option<Argument>, &Parameter)| match (argument, &param.default) {
        (Some(argument), _) => Ok(argument),
        (None, Some(default)) => Ok((default.clone()?, span)),
        (None, None) => Err(error(span, format!("this call of `{name}` is missing the argument `{}`", param.name))),
    };
    given.into_iter().zip(params).map(complete).collect()
}
