//! Static branch prediction, by two rules of thumb. A wrong guess costs only speed.
//!
//! Two numbers are seldom equal, unless one is an integer constant and so perhaps a flag. And a test that keeps a divisor
//! away from zero is there for a rare case.

use crate::ir::*;

/// Whether `condition` nearly always holds, given the block that it guards.
pub fn is_likely(condition: &Expr, guarded: &[Stmt]) -> bool {
    let (comparison, [left, right]) = match &condition.kind {
        ExprKind::Compare(comparison, pair) => (*comparison, &**pair),
        ExprKind::Unary(UnaryOp::Not, test) if let ExprKind::Compare(comparison, pair) = &test.kind => {
            (comparison.negated(), &**pair)
        }
        _ => return false,
    };
    let bounds_a_divisor = |value: &Expr| value.ty.is_float() && reaches_a_divisor(value, guarded);
    match comparison {
        Comparison::NotEqual => right.as_int().is_none(),
        Comparison::Equal => false,
        Comparison::Greater | Comparison::GreaterEqual => bounds_a_divisor(left) && !bounds_a_divisor(right),
        Comparison::Less | Comparison::LessEqual => bounds_a_divisor(right) && !bounds_a_divisor(left),
    }
}

/// Whether the block divides by something that is worked out from the variables in `value`.
fn reaches_a_divisor(value: &Expr, block: &[Stmt]) -> bool {
    let mut derived = Vec::new();
    value.each(&mut |part| derived.extend(part.as_var()));
    any_stmt(block, &mut |stmt| {
        let is_derived = |expr: &Expr| derived.iter().any(|&var| expr.reads(var));
        let divides = stmt.any_node(
            &mut |expr| matches!(&expr.kind, ExprKind::Binary(BinaryOp::Divide, pair) if is_derived(&pair[1])),
        );
        if let StmtKind::Assign(var, assigned) = &stmt.kind
            && is_derived(assigned)
        {
            derived.push(*var);
        }
        divides
    })
}
