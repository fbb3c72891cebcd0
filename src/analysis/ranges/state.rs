//! What is known at one point of a function.

use std::rc::Rc;

use super::floats::FloatRange;
use crate::analysis::Interval;
use crate::ir::*;
use crate::snapshot::Snapshot;

#[derive(Clone)]
pub struct State {
    pub vars: Snapshot<Interval>,
    /// What conditions have shown of expressions that are not variables.
    pub conditions: Vec<(Rc<Expr>, Interval)>,
    /// The float variables of which anything is known.
    pub floats: Vec<(VarId, FloatRange)>,
}

/// `None` is a point that cannot be reached.
pub fn join(a: Option<State>, b: Option<State>) -> Option<State> {
    let (mut a, b) = match (a, b) {
        (Some(a), Some(b)) => (a, b),
        (a, b) => return a.or(b),
    };
    a.vars.merge(&b.vars, |_, ours, theirs| ours.join(theirs));
    join_conditions(&mut a.conditions, &b.conditions);
    a.floats.retain_mut(|(var, range)| {
        b.floats.iter().find(|(other, _)| other == var).map(|&(_, other)| *range = range.join(other)).is_some()
    });
    Some(a)
}

pub fn join_conditions(ours: &mut Vec<(Rc<Expr>, Interval)>, theirs: &[(Rc<Expr>, Interval)]) {
    ours.retain_mut(|(expr, range)| {
        theirs.iter().find(|(other, _)| same_value(expr, other)).map(|(_, other)| *range = range.join(*other)).is_some()
    });
}

/// Whether two expressions are the same integer arithmetic on variables and the launch.
pub fn same_value(a: &Expr, b: &Expr) -> bool {
    a.is_same_by(b, &|node, _| {
        node.ty.limits().is_some()
            && (node.is_atom() || matches!(node.kind, ExprKind::Binary(..) | ExprKind::Convert(_)))
    })
}
