//! Nested functions and `lambda`. Each is a helper, which is passed the variables around it as they are at the call.

use rustpython_parser::ast;

use super::collections::{too_deep, too_many};
use crate::diagnostic::{Diagnostic, Span};
use crate::front::lower::call::Argument;
use crate::front::lower::flow::State;
use crate::front::lower::kept::Kept;
use crate::front::lower::lowerer::{Lowerer, Res};
use crate::front::source::file::normal;
use crate::front::source::scopes;
use crate::front::types::object::{Form, Object};
use crate::front::types::value::{FunctionRef, Value};
use crate::ir::Name;
use crate::limits;

impl Lowerer<'_, '_> {
    /// The function that a `def` or a `lambda` makes. It has yet to read the variables around it.
    pub fn nested_function(&mut self, def: &ast::StmtFunctionDef) -> Res<Value> {
        let binding = self.scope.function.map_or(self.scope.before, |function| function.binding);
        let function = self.session.inner_function(&self.scope.file, binding, def);
        self.session.owners.extend(self.scope.function.map(|owner| (function, owner)));
        let by_position = def.args.posonlyargs.len() + def.args.args.len();
        let (mut params, mut items) = (Vec::new(), vec![Value::Function(function)]);
        for (position, param) in scopes::parameters(&def.args).enumerate() {
            if let Some(default) = param.default.as_deref().filter(|_| self.scope.in_function) {
                let value = self.after(&mut items, |lowerer| lowerer.expr(default))?;
                items.push(value);
                params.push((
                    if position < by_position { position } else { usize::MAX },
                    normal(&param.def.arg).into_owned(),
                ));
            }
        }
        Ok(if params.is_empty() { items.remove(0) } else { Object::new(Form::Defaults(params.into()), items).into() })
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
        let mut value = self.nested_function(&def)?;
        let own = if value.parts().is_empty() { &mut value } else { &mut value.parts_mut()[0] };
        if let Value::Function(function) = *own {
            *own = self.with_surroundings(function, span)?;
        }
        Ok(value)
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
        if self.session.enclosing.len() >= limits::NESTING {
            return Err(too_deep(span));
        }
        let (mut names, mut variables, mut is_at_home) = (Vec::<Name>::new(), Vec::new(), true);
        for name in scopes::free_names(&def) {
            let item = self.comprehension_variable(&name, self.span_of(&*def).start);
            is_at_home &= item.is_none();
            if let Some(variable) = item.or_else(|| self.scope.slots.borrow().find(&name).map(Kept::Named)) {
                names.push(name.into());
                variables.push(variable);
            }
        }
        self.session.enclosing.push(function);
        let mut size = 0;
        let mut read = |variable| {
            if let Kept::Named(slot) = variable
                && *self.flow.lookup(slot).1 != State::Unset
            {
                self.require_assigned(slot, span);
            }
            let value = self.recall(&variable, span)?;
            size += value.size();
            if size > limits::TUPLE { Err(too_many(span)) } else { Ok(value) }
        };
        let items = variables.into_iter().map(&mut read).collect::<Res<_>>();
        self.session.enclosing.pop();
        Ok(Object::new(Form::Closure { function, names: names.into(), is_at_home }, items?).into())
    }

    /// Has the nested functions that come back from a call, which was `given` them, follow this function's variables again.
    pub fn bring_home(&self, returned: &mut Value, given: &[Argument], span: Span) -> Res<()> {
        // Its functions are parts of lazy arrays, which keep the values that they were made with.
        if self.is_in_whole_library() {
            return Ok(());
        }
        let was_given = |wanted: &dyn Fn(FunctionRef, bool) -> bool| {
            let mut found = false;
            for (value, _) in given {
                value.each(&mut |part| {
                    found |= matches!(part.form(), Some(&Form::Closure { function, is_at_home, .. }) if wanted(function, is_at_home))
                });
            }
            found
        };
        let mut is_stranded = false;
        returned.each_mut(&mut |part| {
            let Value::Object(Object { form: Form::Closure { function, names, is_at_home }, .. }) = part else {
                return;
            };
            *is_at_home = was_given(&|other, is_at_home| other == *function && is_at_home);
            is_stranded |= *is_at_home && was_given(&|other, is_at_home| other == *function && !is_at_home);
            // One that a nested function has made holds this one's variables as they were.
            let owner = |function: &FunctionRef| self.session.owners.get(function);
            let mut around = std::iter::successors(owner(function), |function| owner(function));
            if let Some(maker) =
                around.find(|maker| owner(maker) == self.scope.function.as_ref() && owner(maker).is_some())
            {
                let shared = scopes::free_names(&self.session.inner[maker]);
                let mut read = shared.iter().filter(|name| names.iter().any(|own| **own == ***name));
                is_stranded |= read.any(|name| self.definition_passes(|def| scopes::is_rebound(def, name)));
            }
        });
        let error = || Diagnostic::new(span, "this gives a function that reads a variable which may yet be assigned");
        if is_stranded { Err(error().help("pass the variable as an argument").into()) } else { Ok(()) }
    }
}
