//! Tells a device with no 64-bit floats which line needs them.

use crate::compile::Report;
use crate::compile::checked::Checked;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType::F64;
use crate::ir::*;
use crate::passes::simplify::{float_choices, unused};
use crate::stack::deep;

impl Checked {
    pub fn explain_need_of_f64(&self, device: &str) -> Report {
        let message = format!("kernel `{}` uses 64-bit floats, which {device} does not have", self.name);
        // A fused kernel's lines are in its parts' files.
        let kernels = if self.parts.is_empty() { vec![self] } else { self.parts.iter().map(|part| &**part).collect() };
        let found = kernels.into_iter().find_map(|kernel| {
            deep(kernel.program.levels, || first_f64(kernel.program.clone())).map(|span| (span, &kernel.sources))
        });
        let (error, sources) = match found {
            Some((span, sources)) => (Diagnostic::new(span, message), sources),
            None => (Diagnostic::without_place(message), &self.sources),
        };
        let error = error
            .note("arithmetic on Python floats has 64 bits, and so has `f32 * i32`")
            .help("convert with `f32(...)`, or have the option `single` (`--single`) do so throughout");
        Report::new(&[error], sources)
    }
}

/// The first of the user's statements that works on a 64-bit float, itself or through our own helpers.
fn first_f64(mut program: Program) -> Option<Span> {
    program.each_function_mut(unused::drop_unused);
    float_choices::narrow_all(&mut program);
    // A value that one line needs whole is also read by lines that only pass it on or round it.
    let computes = |expr: &Expr| {
        let mut takes_f64 = false;
        expr.each_child(&mut |operand| takes_f64 |= is_f64(operand));
        match expr.kind {
            ExprKind::Load(_) => is_f64(expr),
            ExprKind::Convert(_) => takes_f64 && expr.ty.is_integer(),
            _ => takes_f64 && !matches!(expr.kind, ExprKind::Call(..) | ExprKind::Select(_)),
        }
    };
    first_with(&program, computes).or_else(|| first_with(&program, is_f64))
}

fn is_f64(expr: &Expr) -> bool {
    expr.ty.part() == F64
}

fn first_with(program: &Program, test: impl Fn(&Expr) -> bool) -> Option<Span> {
    let mut found: Vec<Option<Span>> = vec![None; program.functions.len()];
    for id in program.callees_first() {
        let mut first = None;
        each_stmt(&program.functions[id.0].body, &mut |stmt| {
            let mut in_callee = None;
            stmt.each_call(&mut |callee, _| {
                let is_ours = program.functions[callee.0].support;
                in_callee = in_callee.or(found[callee.0].map(|inner| if is_ours { stmt.span } else { inner }));
            });
            first = first.or(in_callee).or(stmt.any_node(&mut |expr| test(expr)).then_some(stmt.span));
        });
        found[id.0] = first;
    }
    found[program.entry.0]
}
