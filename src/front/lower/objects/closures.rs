//! Nested functions and `lambda`. Each is a helper, which is passed the variables around it as they are at the call.

use rustpython_parser::ast;

use crate::diagnostic::{Diagnostic, Span};
use crate::front::lower::flow::State;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::source::scopes;
use crate::front::types::object::{Form, Object};
use crate::front::types::value::{FunctionRef, Value};
use crate::ir::Name;

impl Lowerer<'_, '_> {
    pub fn nested_function(&mut self, def: &ast::StmtFunctionDef) -> Res<FunctionRef> {
        let mut in_defaults = Vec::new();
        scopes::defaults(&def.args)
            .for_each(|default| scopes::each_read_name(default, &mut |name| in_defaults.push(name)));
        if let Some(name) = in_defaults.into_iter().find(|name| self.scope.slots.borrow().find(name).is_some()) {
            let message = format!("the default of a nested function cannot be the variable `{name}`");
            return Err(Diagnostic::new(self.span_of(def), message).help("pass it, or use `functools.partial`").into());
        }
        let binding = self.scope.function.map_or(self.scope.before, |function| function.binding);
        let function = self.session.inner_function(&self.scope.file, binding, def);
        self.session.owners.extend(self.scope.function.map(|owner| (function, owner)));
        Ok(function)
    }

    pub fn lambda(&mut self, lambda: &ast::ExprLambda, span: Span) -> Res<Value> {
        let result = ast::StmtReturn { range: lambda.range, value: Some(lambda.body.clone()) };
        let def = ast::StmtFunctionDef {
            range: lambda.range,
            name: "lambda".into(),
            args: lambda.args.clone(),
            body: vec![ast::Stmt::Return(result)],
            decorator_list: Vec::new(),
            returns: None,
            type_comment: None,
            type_params: Vec::new(),
        };
        let function = self.nested_function(&def)?;
        self.with_surroundings(function, span)
    }

    /// A function as a value. If it is nested in this one, it comes with the variables that it reads.
    pub fn with_surroundings(&mut self, function: FunctionRef, span: Span) -> Res<Value> {
        if self.scope.function.is_none() || self.session.owners.get(&function) != self.scope.function.as_ref() {
            return Ok(Value::Function(function));
        }
        let def = self.session.inner[&function].clone();
        if self.session.enclosing.contains(&function) {
            let error = Diagnostic::new(span, format!("the nested function `{}` calls itself", def.name));
            return Err(error.help("write a loop, or in a CPU function move it to the top of the file").into());
        }
        let (mut names, mut slots) = (Vec::<Name>::new(), Vec::new());
        for name in scopes::free_names(&def) {
            if let Some(slot) = self.scope.slots.borrow().find(&name) {
                names.push(name.into());
                slots.push(slot);
            }
        }
        self.session.enclosing.push(function);
        let mut read = |slot| {
            if *self.flow.lookup(slot).1 != State::Unset {
                self.require_assigned(slot, span);
            }
            self.local(slot, span)
        };
        let items = slots.into_iter().map(&mut read).collect::<Res<_>>();
        self.session.enclosing.pop();
        Ok(Object::new(Form::Closure { function, names: names.into(), is_at_home: true }, items?).into())
    }
}
