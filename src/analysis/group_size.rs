//! What a kernel's own code asks of the size of its groups.

use crate::ir::*;
use crate::limits::{self, MAX_AXES};

/// Along each axis, a literal.
pub type Lengths = [Option<Expr>; MAX_AXES];

#[derive(Clone, Default)]
pub struct GroupSize {
    /// What an `assert` requires.
    pub exactly: Lengths,
    /// The length of a local array that every work-item indexes with its local id.
    pub at_most: Lengths,
}

impl GroupSize {
    /// Of a kernel whose helpers have been inlined.
    pub fn of(kernel: &Function) -> GroupSize {
        let mut size = GroupSize::default();
        let (assignments, mut queries) = (kernel.assignment_counts(), vec![None; kernel.vars.len()]);
        each_sure_stmt(&kernel.body, &mut |stmt| {
            let query = |expr: &Expr| match &expr.kind {
                ExprKind::Query(query) => Some(*query),
                ExprKind::Var(var) => queries[var.0],
                _ => None,
            };
            for (axis, length) in stmt.failed_test().map(|test| required(test, &query).0).unwrap_or_default() {
                size.exactly[axis] = Some(length.clone());
            }
            if let StmtKind::Store(place, _) = &stmt.kind {
                for (index, dim) in place.indices.iter().zip(&kernel.arrays[place.array.0].shape) {
                    if let (ExprKind::Index(_, pair), &Dim::Fixed(length)) = (&index.kind, dim)
                        && let Some(Query::LocalId(axis)) = query(&pair[0])
                        && size.at_most[axis].as_ref().is_none_or(|known| known.as_int() > Some(length.into()))
                    {
                        size.at_most[axis] = Some(number(length as usize));
                    }
                }
            }
            if let StmtKind::Assign(var, value) = &stmt.kind {
                queries[var.0] = query(value).filter(|_| assignments[var.0] == 1);
            }
        });
        size
    }

    /// Whether a statement asserts nothing but what [`GroupSize::exactly`] holds.
    pub fn covers(&self, stmt: &Stmt) -> bool {
        let query = |expr: &Expr| if let ExprKind::Query(query) = expr.kind { Some(query) } else { None };
        stmt.failed_test().map(|test| required(test, &query)).is_some_and(|(lengths, is_all)| {
            let is_known = |(axis, length): &(usize, &Expr)| {
                self.exactly[*axis].as_ref().and_then(Expr::as_int) == length.as_int()
            };
            is_all && lengths.iter().all(is_known)
        })
    }
}

/// Visits the statements that every work-item runs, taking each loop to take a turn. Gives whether it reached the end.
fn each_sure_stmt(block: &[Stmt], visit: &mut impl FnMut(&Stmt)) -> bool {
    block.iter().all(|stmt| {
        visit(stmt);
        if matches!(stmt.kind, StmtKind::For(_) | StmtKind::Scope(..)) {
            stmt.blocks().for_each(|body| _ = each_sure_stmt(body, visit));
        }
        !stmt.may_jump_out()
    })
}

/// The local sizes without which `failed` holds, and whether it tests nothing else.
fn required<'a>(failed: &'a Expr, query: &impl Fn(&Expr) -> Option<Query>) -> (Vec<(usize, &'a Expr)>, bool) {
    fn visit<'a>(test: &'a Expr, holds: bool, found: &mut impl FnMut(&'a Expr, &'a Expr) -> bool) -> bool {
        match (&test.kind, holds) {
            (ExprKind::Unary(UnaryOp::Not, operand), _) => visit(operand, !holds, found),
            (ExprKind::And(pair), true) | (ExprKind::Or(pair), false) => {
                visit(&pair[0], holds, found) & visit(&pair[1], holds, found)
            }
            (ExprKind::Compare(Comparison::Equal, pair), true)
            | (ExprKind::Compare(Comparison::NotEqual, pair), false) => {
                found(&pair[0], &pair[1]) || found(&pair[1], &pair[0])
            }
            _ => false,
        }
    }
    let mut lengths = Vec::new();
    let is_all = visit(failed, false, &mut |size, length| match (query(size), length.as_int()) {
        (Some(Query::LocalSize(axis)), Some(value)) if (1..=limits::GROUP.into()).contains(&value) => {
            lengths.push((axis, length));
            true
        }
        _ => false,
    });
    (lengths, is_all)
}
