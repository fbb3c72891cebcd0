//! What only a CPU function may say, `prange` and Cython's `with nogil, parallel():`, and what only a kernel may.

use rustpython_parser::ast;

use super::lowerer::{Lowerer, Res};
use crate::diagnostic::{Diagnostic, Span};
use crate::front::library::vocabulary::Builtin;
use crate::front::source::syntax;
use crate::front::types::value::Value;

/// Cython's, which say how to share the turns out. That is left to the runtime.
const PRANGE_KEYWORDS: [&str; 5] = ["nogil", "schedule", "chunksize", "num_threads", "use_threads_if"];

impl Lowerer<'_, '_> {
    pub fn check_prange(&self, call: &ast::ExprCall, span: Span) -> Res<()> {
        if !self.session.on_cpu {
            let help = "the work-items of a kernel already run in parallel: use `range`, or make this a `@function`";
            return Err(Diagnostic::new(span, "`prange` is only for CPU functions").help(help).into());
        }
        let is_known =
            |keyword: &&ast::Keyword| keyword.arg.as_deref().is_some_and(|arg| PRANGE_KEYWORDS.contains(&arg));
        if let Some(keyword) = call.keywords.iter().find(|keyword| !is_known(keyword)) {
            return Err(Diagnostic::new(self.span_of(keyword), "`prange` does not have this option").into());
        }
        Ok(())
    }

    /// The body of `with nogil, parallel():` runs once, as in Python. Only its `prange` loops are shared out.
    pub fn with_statement(&mut self, stmt: &ast::Stmt, with: &ast::StmtWith) -> Res<()> {
        for item in &with.items {
            let name = item.context_expr.as_call_expr().map_or(&item.context_expr, |call| &call.func);
            let is_cython = matches!(self.peek(name), Some(Value::Builtin(Builtin::CythonBlock)))
                // `parallel` is one of compyle's modules too.
                || matches!(self.peek(name), Some(Value::Namespace(_))) && item.context_expr.is_call_expr();
            let is_known = is_cython || self.ignores_float_errors(&item.context_expr);
            if !is_known || item.optional_vars.is_some() || !self.session.on_cpu {
                let (what, help) = syntax::unsupported_statement(stmt);
                let error = match self.session.on_cpu {
                    true => {
                        Diagnostic::new(self.span_of(&item.context_expr), "`with` takes only `nogil` and `parallel()`")
                    }
                    false => Diagnostic::new(self.span, format!("{what} is not supported in kernels")).help(help),
                };
                return Err(error.into());
            }
        }
        self.statements(&with.body);
        Ok(())
    }

    /// Whether it is `np.errstate(...)` with only "ignore", which is what compiled code does anyway.
    fn ignores_float_errors(&mut self, context: &ast::Expr) -> bool {
        let Some((call, path)) = context.as_call_expr().and_then(|call| Some((call, call.func.as_attribute_expr()?)))
        else {
            return false;
        };
        let ignores = |keyword: &ast::Keyword| {
            keyword
                .value
                .as_constant_expr()
                .and_then(|constant| constant.value.as_str())
                .is_some_and(|text| text == "ignore")
        };
        path.attr.as_str() == "errstate"
            && matches!(self.peek(&path.value), Some(Value::Namespace(_)))
            && call.args.is_empty()
            && call.keywords.iter().all(ignores)
    }

    /// Refuses a word that is about work-items, unless a kernel is being lowered.
    pub fn expect_kernel(&self, span: Span) -> Res<()> {
        if self.session.in_kernel {
            return Ok(());
        }
        let help = match self.session.on_cpu {
            true => "a CPU function runs once: loop with `prange`, or make this a `@kernel`",
            false => "a function that an algorithm applies has only its arguments to go by",
        };
        Err(Diagnostic::new(span, format!("`{}` is only for kernels", self.scope.file.text(span))).help(help).into())
    }
}
