//! Calls: evaluating their arguments, and what each kind of value does when it is called.

use rustpython_parser::ast;

use super::lowerer::{Lowerer, Res};
use super::objects::sharing::LOST_WRITE_HELP;
use crate::diagnostic::{Diagnostic, Span};
use crate::front::source::file::normal;
use crate::front::source::syntax;
use crate::front::types::compound::Type;
use crate::front::types::object::{Elementwise, Form, Object};
use crate::front::types::ty::Class;
use crate::front::types::value::{ClassKind, Scalar, Value};
use crate::ir::*;
use crate::limits;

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
    /// For a call that the source does not write.
    pub fn of(callee: &str, values: impl IntoIterator<Item = Value>, span: Span) -> Arguments {
        let positional = values.into_iter().map(|value| (value, span)).collect();
        Arguments { callee: callee.into(), span, positional, keywords: Vec::new(), is_statement: false }
    }

    pub fn positional_only<const N: usize>(self) -> Res<[Argument; N]> {
        self.named([""; N])
    }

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
            // Anywhere but here, an extern's name is that of a constant.
            ast::Expr::Name(name) => self.name(&normal(&name.id), self.span_of(name))?,
            ast::Expr::Attribute(_) => self.reference(&call.func).and_then(|callee| self.load(callee, span))?,
            other => self.expr(other)?,
        };
        let (signature, converts) = match callee {
            Value::Builtin(builtin) => return self.builtin(builtin, call, span, is_statement),
            Value::Function(function) => (Some(self.session.signature(function)?), false),
            Value::Type(ty) => (None, ty.rank() == 0 && ty.dtype().is_integer()),
            _ => (None, false),
        };
        let wants_integer = |position: usize, name: Option<&str>| {
            let params = signature.as_ref().map_or(&[][..], |signature| &signature.params);
            let param = name.map_or(params.get(position), |name| params.iter().find(|param| param.name == name));
            converts || param.and_then(|param| param.ty.as_ref()).is_some_and(Type::is_integer)
        };
        let mut earlier = [callee];
        let arguments = self.after(&mut earlier, |lowerer| lowerer.arguments(call, wants_integer))?;
        let [callee] = earlier;
        let (written, receiver) = (self.writes.len(), callee.parts().get(1).cloned());
        let result = self.invoke(callee, Arguments { is_statement, ..arguments })?;
        self.refuse_lost_writes(call, receiver, written, is_statement).map(|()| result)
    }

    /// Refuses `particles[i].move()` and `clear(x[i])`, which are meant to change an array and would change a copy.
    fn refuse_lost_writes(
        &self,
        call: &ast::ExprCall,
        receiver: Option<Value>,
        written: usize,
        is_statement: bool,
    ) -> Res<()> {
        let mut parts =
            [&*call.func].into_iter().chain(&call.args).chain(call.keywords.iter().map(|keyword| &keyword.value));
        let is_for_its_writes = is_statement && parts.all(|part| part.is_constant_expr() || syntax::is_path(part));
        let receiver = receiver.filter(|_| call.func.is_attribute_expr() && syntax::is_path(&call.func));
        let own = Vec::from_iter(receiver.iter().flat_map(Value::mutable_objects));
        if !self
            .lost_writes(written)
            .any(|lost| is_for_its_writes || own.iter().any(|own| own.identity.may_share(lost)))
        {
            return Ok(());
        }
        let error = Diagnostic::new(self.span_of(call), "this call changes only a copy")
            .note("an array's element is a copy, and so is an argument that its parameter's type converts");
        Err(error.help(LOST_WRITE_HELP).into())
    }

    pub fn call_with(&mut self, callee: Value, values: impl IntoIterator<Item = Value>, span: Span) -> Res<Value> {
        self.invoke(callee, Arguments::of(self.scope.file.text(span), values, span))
    }

    /// Calls a value with arguments that have been evaluated.
    pub fn invoke(&mut self, callee: Value, mut arguments: Arguments) -> Res<Value> {
        let span = arguments.span;
        match callee {
            Value::Builtin(builtin) => self.builtin_on(builtin, arguments),
            Value::Function(function) => self.call_helper(function, arguments, Vec::new()),
            Value::Type(ty) if let Some(class) = Class::of(ty) => match &arguments.positional[..] {
                [(array, _)] if array.is_numeric_array() && !class.python => {
                    self.map(Elementwise::Cast(class.dtype), arguments.exactly(1)?, span)
                }
                _ => self.construct(self.class_constructed(class, &arguments), arguments).map(Value::Scalar),
            },
            Value::Compound(ref ty) if let Type::Tensor(dtype, shape) = &**ty => {
                self.construct_tensor(*dtype, shape, arguments)
            }
            Value::Class(class) => match class.kind {
                ClassKind::NamedTuple | ClassKind::Dataclass { .. } => self.construct_record(&class, arguments),
                ClassKind::Enum | ClassKind::IntEnum { .. } => self.member_with_value(&class, arguments),
            },
            Value::Object(Object { form: Form::Closure { function, names, .. }, items, .. }) => {
                self.call_helper(function, arguments, names.iter().cloned().zip(items).collect())
            }
            Value::Object(Object { form: Form::Defaults(params), mut items, .. }) => {
                for ((position, name), value) in params.iter().zip(items.split_off(1)) {
                    if *position >= arguments.positional.len() && arguments.keywords.iter().all(|(own, _)| own != name)
                    {
                        arguments.keywords.push((name.clone(), (value, span)));
                    }
                }
                self.invoke(items.remove(0), arguments)
            }
            Value::Object(Object { form: Form::Partial(names), mut items, .. }) => {
                let named = names.iter().cloned().zip(items.split_off(items.len() - names.len()));
                let named =
                    Vec::from_iter(named.filter(|(name, _)| arguments.keywords.iter().all(|(own, _)| own != name)));
                arguments.keywords.extend(named.into_iter().map(|(name, value)| (name, (value, span))));
                arguments.positional.splice(0..0, items.drain(1..).map(|value| (value, span)));
                self.invoke(items.remove(0), arguments)
            }
            _ if let Some(method) = self.special_method(&callee, "__call__")? => self.invoke(method, arguments),
            _ if callee.is_array() => {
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
        let by_position = call.args.iter().enumerate().map(|(at, expr)| (expr, wants_integer(at, None)));
        let (mut values, mut spans) = self.sequence_with_spans(by_position)?;
        let (count, mut names) = (values.len(), Vec::new());
        for keyword in &call.keywords {
            let (name, span) = (keyword.arg.as_deref().map(normal), self.span_of(&keyword.value));
            let wants_integer = name.is_some() && wants_integer(count, name.as_deref());
            let entries =
                match (name, self.after(&mut values, |lowerer| lowerer.expr_for(&keyword.value, wants_integer))?) {
                    (Some(name), value) => Some(vec![(name.into_owned(), value)]),
                    (None, Value::Object(Object { form: Form::Dict(keys), items, .. })) => {
                        let name =
                            |key: &Value| if let Value::Text(name) = key { Some(name.to_string()) } else { None };
                        keys.iter().zip(items).map(|(key, value)| Some((name(key)?, value))).collect()
                    }
                    (None, _) => None,
                };
            let error =
                || Diagnostic::new(self.span_of(keyword), "unpacking with `**` takes a dict whose keys are strings");
            for (name, value) in entries.filter(|_| values.len() < limits::TUPLE).ok_or_else(error)? {
                names.push(name);
                values.push(value);
                spans.push(span);
            }
        }
        let mut positional: Vec<_> = values.into_iter().zip(spans).collect();
        let keywords = names.into_iter().zip(positional.split_off(count)).collect();
        let callee = self.scope.file.text(self.span_of(&*call.func)).to_owned();
        Ok(Arguments { callee, span: self.span_of(call), positional, keywords, is_statement: false })
    }
}
