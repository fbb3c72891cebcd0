//! Which elements of its arrays a work-item can touch, as far as its ids decide them.

use crate::dtype::DType;
use crate::ir::*;
use crate::limits::MAX_RANK;

/// For each axis of an array, the axis of the launch whose global id every access uses as that index, if there is one.
pub type Owners = [Option<usize>; MAX_RANK];

/// By array; `None` for one whose elements are never touched. What a helper is passed counts as touched. The ids fit an `i32`.
pub fn owners(kernel: &mut Function) -> Vec<Option<Owners>> {
    let ids = Ids::of(kernel);
    let mut found = vec![None; kernel.arrays.len()];
    each_stmt_mut(&mut kernel.body, &mut |stmt| {
        stmt.each_place_mut(&mut |place| {
            let own = std::array::from_fn(|axis| ids.axis_of(place.indices.get(axis)?));
            found[place.array.0] = in_common(found[place.array.0], Some(own));
        })
    });
    found
}

/// What holds of the accesses of both.
pub fn in_common(a: Option<Owners>, b: Option<Owners>) -> Option<Owners> {
    match (a, b) {
        (Some(a), Some(b)) => Some(std::array::from_fn(|axis| a[axis].filter(|_| a[axis] == b[axis]))),
        _ => a.or(b),
    }
}

/// The variables that only ever hold one global id.
struct Ids {
    axes: Vec<Option<usize>>,
}

impl Ids {
    fn of(kernel: &Function) -> Ids {
        let (mut ids, assignments) = (Ids { axes: vec![None; kernel.vars.len()] }, kernel.assignment_counts());
        // A variable is assigned before it is read, so one pass follows a chain of copies.
        each_stmt(&kernel.body, &mut |stmt| {
            if let StmtKind::Assign(var, value) = &stmt.kind
                && assignments[var.0] == 1
            {
                ids.axes[var.0] = ids.axis_of(value);
            }
        });
        ids
    }

    fn axis_of(&self, expr: &Expr) -> Option<usize> {
        match &expr.kind {
            ExprKind::Query(Query::GlobalId(axis)) if holds_an_id(expr.ty) => Some(*axis),
            ExprKind::Var(var) => self.axes[var.0],
            ExprKind::Index(_, pair) => self.axis_of(&pair[0]),
            ExprKind::Convert(inner) if holds_an_id(expr.ty) => self.axis_of(inner),
            _ => None,
        }
    }
}

fn holds_an_id(ty: DType) -> bool {
    ty.is_integer() && ty.size() >= 4
}
