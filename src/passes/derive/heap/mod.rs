//! Readies a function with array code to run: see [`crate::abi::heap`].
//!
//! Its helpers are inlined first, so that each of these passes sees where every block comes from.

pub mod blocks;
pub mod offload;
pub mod origins;
pub mod requests;

use crate::abi::heap::Operand;
use crate::ir::*;

/// Each operand of a request, with the arguments that give it.
fn operands_of<'a>(operands: &'a [Operand], mut args: &'a [Arg]) -> impl Iterator<Item = (Operand, Vec<&'a Expr>)> {
    operands.iter().map(move |&operand| {
        let own;
        (own, args) = args.split_at(operand.values());
        (operand, own.iter().filter_map(|arg| if let Arg::Value(value) = arg { Some(value) } else { None }).collect())
    })
}

/// Whether a statement itself calls a helper that can reach the heap, and so may ask the runtime for anything.
pub fn lends_the_heap(function: &Function, stmt: &Stmt) -> bool {
    let mut lends = false;
    stmt.each_call(&mut |_, args| lends |= args.iter().filter_map(Arg::place).any(|place| function.is_on_heap(place)));
    lends
}

/// Whether a statement, or one inside it, can run only in the function's own code on the host.
pub fn needs_the_runtime(program: &Program, stmt: &Stmt) -> bool {
    stmt.any(&mut |stmt| program.request(stmt).is_some() || lends_the_heap(program.kernel(), stmt))
}

/// The variables whose value an expression may simply pass on.
fn copied_vars(expr: &Expr) -> Vec<VarId> {
    match &expr.kind {
        ExprKind::Var(var) => vec![*var],
        ExprKind::Select(parts) => parts[1..].iter().flat_map(copied_vars).collect(),
        _ => Vec::new(),
    }
}
