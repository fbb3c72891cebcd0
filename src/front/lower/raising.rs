//! `raise`. Nothing can catch an exception, so it is a fault that gives the exception's name and message.

use rustpython_parser::ast;

use super::lowerer::{Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::front::types::value::Value;
use crate::ir::*;

impl Lowerer<'_, '_> {
    /// No `Return` follows the fault, so that it parts a group at a barrier no more than `assert` does.
    pub fn raise(&mut self, raise: &ast::StmtRaise) -> Res<()> {
        let exception = self.exception(raise.exc.as_deref());
        // Its caller goes on with what a function of whole arrays returns, even if that is sure to raise.
        if !self.is_in_whole_library() || matches!(exception, Err(_) | Ok(("TypeError", _))) {
            self.flow.env = None;
        }
        let text = match exception? {
            // In our libraries, it depends on types alone.
            ("TypeError", Some(message)) if self.scope.called_at.is_some() => {
                return Err(Diagnostic::new(self.span, message).into());
            }
            (class, Some(message)) => format!("{class}: {message}"),
            (class, None) => class.to_owned(),
        };
        let site = self.site(self.span, SiteKind::Invalid(text));
        self.emit(StmtKind::Fault(site, Vec::new()));
        Ok(())
    }

    /// The name of its class, and its message.
    fn exception<'a>(&mut self, exception: Option<&'a ast::Expr>) -> Res<(&'a str, Option<String>)> {
        let (class, arguments) = match exception {
            Some(ast::Expr::Call(call)) => (Some(&*call.func), &call.args[..]),
            other => (other, &[][..]),
        };
        let name = match class {
            Some(ast::Expr::Name(name)) if self.scope.slots.borrow().find(&name.id).is_none() => name.id.as_str(),
            Some(ast::Expr::Attribute(member)) => member.attr.as_str(),
            _ => {
                let error = Diagnostic::new(self.span, "`raise` takes the class of an exception in a kernel");
                return Err(error.help("write `raise ValueError(\"message\")`").into());
            }
        };
        let parts = Vec::from_iter(arguments.iter().map(|argument| self.quoted(argument)));
        Ok((name, (!parts.is_empty()).then(|| parts.join(", "))))
    }

    /// A fault's message. It is not evaluated on the device, so one that is not a constant string is quoted.
    pub fn quoted(&mut self, message: &ast::Expr) -> String {
        match self.glance(message) {
            Some(Value::Text(text)) => text.to_string(),
            _ => self.scope.file.text(self.span_of(message)).to_owned(),
        }
    }

    /// A fault where one of Python's own functions would raise.
    pub fn raise_if(&mut self, condition: Expr, exception: &str, span: Span) {
        self.fault_if(condition, SiteKind::Invalid(exception.into()), Vec::new(), span);
    }
}

/// Where checks are off, a `raise` is dropped. A function that it ended must still return.
pub fn return_after_raise(function: &mut Function) {
    fn may_end_in_fault(block: &[Stmt]) -> bool {
        block.iter().rfind(|stmt| !stmt.is_trivia()).is_some_and(|last| {
            matches!(last.kind, StmtKind::Fault(..)) || !last.is_loop() && last.blocks().any(|it| may_end_in_fault(it))
        })
    }
    if !function.results.is_empty() && may_end_in_fault(&function.body) {
        function.body.push(StmtKind::Return(function.results.iter().copied().map(Expr::zero).collect()).into());
    }
}
