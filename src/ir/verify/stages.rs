//! What each [`Invariant`] rules out.

use super::{Verdict, require};
use crate::dtype::DType::{Bool, F16};
use crate::ir::*;

pub fn of_function(function: &Function, stage: &Stage) -> Verdict {
    let any_array = |test: fn(&Array) -> bool| function.arrays.iter().any(test);
    let has_axes = stage.has(Invariant::Flat) && any_array(|array| array.shape[0] == Dim::Passed && !array.is_flat);
    require(!has_axes, "an array is not flat")?;
    require(
        !(stage.has(Invariant::Legal) && any_array(|array| matches!(array.dtype, Bool | F16))),
        "C has no such element",
    )
}

pub fn of_statement(stmt: &Stmt, stage: &Stage) -> Verdict {
    match &stmt.kind {
        StmtKind::For(range) if !range.simple => require(!stage.has(Invariant::SimpleLoops), "a loop is not simple"),
        StmtKind::Items(_) => require(!stage.has(Invariant::Scheduled), "a region is left after scheduling"),
        StmtKind::Fault(..) | StmtKind::Stop => require(!stage.has(Invariant::Printable), "a fault has no way out"),
        _ => Ok(()),
    }
}

pub fn of_node(expr: &Expr, stage: &Stage) -> Verdict {
    require(!expr.wide || stage.has(Invariant::Scheduled), "there is a vector before scheduling")?;
    stage.invariants().iter().try_for_each(|invariant| match invariant {
        Invariant::MarksResolved => require(expr.mark.check().is_none(), "a mark still asks for a check"),
        Invariant::ChecksPlaced => {
            require(!matches!(expr.kind, ExprKind::Index(Some(_), _) | ExprKind::Require(..)), "a check is not placed")
        }
        Invariant::Legal => require(is_legal(expr), "C has no such operation"),
        Invariant::Scheduled => {
            let is_open = matches!(expr.kind, ExprKind::Query(query) if query.varies() || matches!(query, Query::GroupId(_) | Query::Interior(_)));
            require(!is_open, "a query is left after scheduling")
        }
        Invariant::Printable => {
            let is_implicit = matches!(expr.kind, ExprKind::Extent(..) | ExprKind::Stride(..) | ExprKind::Query(_));
            require(!is_implicit, "a size is not a parameter")
        }
        Invariant::SimpleLoops | Invariant::Flat => Ok(()),
    })
}

fn is_legal(expr: &Expr) -> bool {
    use BinaryOp::*;
    match &expr.kind {
        _ if expr.ty == F16 => false,
        ExprKind::Index(..) | ExprKind::Unary(UnaryOp::Abs, _) => false,
        ExprKind::Binary(FloorDivide | Modulo | Power | Ratio | Excess, _) => false,
        ExprKind::Binary(..) | ExprKind::Convert(_) | ExprKind::Unary(UnaryOp::Negate, _) => !expr.ty.is_complex(),
        ExprKind::Compare(_, pair) => !pair[0].ty.is_complex(),
        _ => true,
    }
}
