//! Answers a kernel's queries about the launch: from a GPU's hardware, or from the counters of loops on the CPU.

use crate::analysis::lanes;
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::options::Backend;

/// How a kernel is launched, as far as its code depends on it.
#[derive(Clone, Copy)]
pub struct Geometry {
    /// How many axes the kernel names.
    pub axes: usize,
    /// The kernel's axis that each hardware axis runs along.
    pub order: [usize; MAX_AXES],
    pub whole_groups: bool,
}

impl Geometry {
    /// Each of the kernel's axes runs along the hardware's of the same number.
    pub fn direct(axes: usize, whole_groups: bool) -> Geometry {
        Geometry { axes, order: std::array::from_fn(|axis| axis), whole_groups }
    }

    /// Lays the hardware's first axis along the one whose accesses are closest, of those that are `usable`.
    pub fn choose_order(&mut self, kernel: &Function, backend: Backend, usable: impl Fn(usize) -> bool) {
        // A GPU allows far fewer work-items in a group along z, so a third axis stays there.
        if !(self.whole_groups && self.axes == MAX_AXES) || backend == Backend::C {
            self.order = lanes::axes_by_contiguity(kernel, self.axes, usable);
        }
    }

    pub fn hardware_axis(&self, axis: usize) -> usize {
        self.order.iter().position(|&along| along == axis).unwrap_or(axis)
    }

    /// The axes that the kernel names, the fastest first.
    pub fn named(&self) -> &[usize] {
        &self.order[..self.axes]
    }
}

/// A work-item's number in its group, with axis 0 the fastest.
pub fn local_index(axes: usize) -> Expr {
    let within =
        |outer: Expr, axis| outer.times(Expr::query(Query::LocalSize(axis))).plus(Expr::query(Query::LocalId(axis)));
    let mut index = (0..axes).rev().fold(number(0), within);
    index.each_mut(&mut |part| (part.facts.fits_i32, part.facts.non_negative) = (true, true));
    index
}

pub fn group_items(axes: usize) -> Expr {
    (0..axes).map(|axis| Expr::query(Query::LocalSize(axis))).fold(number(1), Expr::times)
}

pub fn less(a: &Expr, b: &Expr) -> Expr {
    Expr::compare(Comparison::Less, a.clone(), b.clone())
}

pub fn lesser(a: &Expr, b: &Expr) -> Expr {
    Expr::select(less(b, a), b.clone(), a.clone())
}

pub fn greater(a: &Expr, b: &Expr) -> Expr {
    Expr::select(less(a, b), b.clone(), a.clone())
}

/// Replaces each query that has an answer. What was known of the query holds for the answer.
pub fn answer(block: &mut [Stmt], answer: impl Fn(Query) -> Option<Expr>) {
    each_expr_mut(block, &mut |expr| {
        if let ExprKind::Query(query) = expr.kind
            && let Some(value) = answer(query)
        {
            let facts = if value.is_literal() { value.facts } else { Facts { proven: true, ..expr.facts } };
            *expr = Expr { facts, ..value };
        }
    });
}

/// Writes the global ids and sizes of whole groups in terms of the others.
pub fn expand_global(block: &mut [Stmt], sizes_too: bool) {
    let ask = Expr::query;
    answer(block, |query| match query {
        Query::GlobalId(axis) => {
            Some(ask(Query::GroupId(axis)).times(ask(Query::LocalSize(axis))).plus(ask(Query::LocalId(axis))))
        }
        Query::GlobalSize(axis) if sizes_too => Some(ask(Query::NumGroups(axis)).times(ask(Query::LocalSize(axis)))),
        _ => None,
    });
}

/// Where among the first statements of `block` a variable is given the answer to `query`, for good.
pub fn naming(block: &[Stmt], query: Query, assignments: &[usize], vars: &[Var]) -> Option<(usize, VarId)> {
    // The variables of one name may be one variable in C.
    let has_namesake = |var: VarId| {
        any_stmt(block, &mut |stmt| {
            stmt.assigned().iter().any(|&other| other != var && vars[other.0].name == vars[var.0].name)
        })
    };
    let names_an_id = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Assign(_, value) if value.is_stable());
    let mut leading = block.iter().take_while(|stmt| stmt.is_trivia() || names_an_id(stmt)).enumerate();
    leading.find_map(|(at, stmt)| match &stmt.kind {
        StmtKind::Assign(var, value)
            if value.kind == ExprKind::Query(query) && assignments[var.0] == 1 && !has_namesake(*var) =>
        {
            Some((at, *var))
        }
        _ => None,
    })
}

/// Makes the kernel's own `return`s go on to the next group.
pub fn returning_to_next_group(function: &mut Function, mut body: Block) -> Block {
    let end = function.add_label();
    each_stmt_mut(&mut body, &mut |stmt| {
        if matches!(stmt.kind, StmtKind::Return(_)) {
            stmt.kind = StmtKind::Leave(end);
        }
    });
    vec![StmtKind::Scope(end, body).into()]
}
