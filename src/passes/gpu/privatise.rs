//! Under OpenCL on a CPU, lets a coarsened work-item add into a small array of its own, and into the real one at its end.
//!
//! No work-item can tell, where the kernel does nothing to an array but atomic additions whose results it ignores.

use crate::dtype::DType::I64;
use crate::ir::*;
use crate::tuning;

pub struct PrivateCopy {
    pub shared: ArrayId,
    own: ArrayId,
}

/// The kernel has been laid out and has no helpers. The `chosen` arrays are in C order, and share memory with no other.
pub fn redirect(kernel: &mut Function, chosen: Vec<ArrayId>) -> Vec<PrivateCopy> {
    let mut copies = Vec::new();
    for shared in chosen {
        let is_addition = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Atomic { op: AtomicOp::Add, place, result: None, .. } if place.array == shared);
        let (mut mentions, mut additions) = (0, 0);
        each_stmt(&kernel.body, &mut |stmt| {
            stmt.each_mention(&mut |holder| mentions += usize::from(holder == Holder::Array(shared)));
            additions += usize::from(is_addition(stmt));
        });
        if additions == 0 || additions < mentions {
            continue;
        }
        let shape = vec![Dim::Fixed(tuning::MAX_PRIVATISED_ELEMENTS as i64)];
        let own = kernel.add_array(Array { space: Space::Private, shape, ..kernel.arrays[shared.0].clone() });
        each_stmt_mut(&mut kernel.body, &mut |stmt| {
            stmt.each_place_mut(&mut |place| place.array = if place.array == shared { own } else { place.array })
        });
        copies.push(PrivateCopy { shared, own });
    }
    copies
}

impl PrivateCopy {
    /// Clears the copy at the kernel's start, and adds it in at its end.
    pub fn surround(&self, kernel: &mut Function) {
        let Array { dtype, shape, .. } = kernel.arrays[self.shared.0].clone();
        let len = (0..shape.len()).fold(Expr::int(1, I64), |len, axis| len.times(kernel.extent(self.shared, axis)));
        let mut each_element = |work: &dyn Fn(Expr) -> Stmt| {
            let at = kernel.add_var("at", I64);
            Stmt::count(at, Expr::zero(I64), len.clone(), 1, vec![work(kernel.read(at))])
        };
        let clear = each_element(&|at| StmtKind::Store(Place::at_offset(self.own, at), Expr::zero(dtype)).into());
        let add_in = each_element(&|at| {
            let sum = Expr::load(self.own, vec![at.clone()], dtype);
            let (place, operands) = (Place::at_offset(self.shared, at), vec![sum.clone()]);
            Stmt::when(sum.truth(), vec![StmtKind::Atomic { op: AtomicOp::Add, place, operands, result: None }.into()])
        });
        kernel.body.insert(0, clear);
        kernel.body.push(add_in);
    }
}
