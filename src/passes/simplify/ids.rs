//! Recognises a global id or size that the source works out for itself.

use crate::ir::*;
use crate::limits::SUBGROUP;
use crate::passes::queries::{answer, group_items, local_index};

/// Writes the queries that name no axis in terms of those along the kernel's `axes`.
pub fn number_work_items(function: &mut Function, axes: usize) {
    answer(&mut function.body, |query| match query {
        Query::LocalIndex => Some(local_index(axes)),
        Query::SubgroupLane => Some(Expr::binary(BinaryOp::BitAnd, local_index(axes), number(SUBGROUP - 1))),
        Query::GroupItems => Some(group_items(axes)),
        _ => None,
    });
}

/// Puts back together the ids that compyle's spelling takes apart, which tells their range and reads better.
pub fn join_ids(function: &mut Function) {
    fn queries(expr: &Expr, op: BinaryOp) -> Option<[Query; 2]> {
        match &expr.kind {
            ExprKind::Binary(own, pair) if *own == op => match (&pair[0].kind, &pair[1].kind) {
                (ExprKind::Query(a), ExprKind::Query(b)) => Some([*a.min(b), *a.max(b)]),
                _ => None,
            },
            _ => None,
        }
    }
    each_expr_mut(&mut function.body, &mut |expr| {
        if let Some([Query::NumGroups(axis), Query::LocalSize(same)]) = queries(expr, BinaryOp::Multiply)
            && axis == same
        {
            *expr = Expr::query(Query::GlobalSize(axis));
        }
        let ExprKind::Binary(op, pair) = &mut expr.kind else { return };
        let global_id = (0..2).find_map(|at| match (queries(&pair[at], BinaryOp::Multiply)?, &pair[1 - at].kind) {
            ([Query::LocalSize(axis), Query::GroupId(same)], ExprKind::Query(Query::LocalId(too)))
                if axis == same && axis == *too =>
            {
                Some(axis)
            }
            _ => None,
        });
        if let Some(axis) = global_id.filter(|_| *op == BinaryOp::Add) {
            *expr = Expr::query(Query::GlobalId(axis));
        }
    });
}
