//! Faults in a gang. Most end it at once. One that must keep its faults in order goes on with the lanes before the one
//! that failed, since any of those may yet fail too.

use super::values::{any, both};
use super::{Vectoriser, first_lanes};
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::passes::lower::reports::exit_by;

pub fn holds_fault(stmt: &Stmt) -> bool {
    stmt.any(&mut |inner| matches!(inner.kind, StmtKind::Fault(..)))
}

impl Vectoriser<'_> {
    /// Runs all of a gang's statements. Only those from the first that can fault to the last pay for a mask.
    pub(super) fn keeping_order(&mut self, items: &[Stmt]) {
        let end = items.iter().rposition(holds_fault).map_or(0, |last| last + 1);
        let start = items[..end].iter().position(holds_fault).unwrap_or(end);
        self.block(&items[..start], false);
        let masks = self.copied_masks("sound");
        self.outlives_faults = true;
        self.level(masks, None, |this| this.block(&items[start..end], true));
        self.outlives_faults = false;
        let has_failed = Expr::intrinsic(Intrinsic::Stopped, Vec::new());
        self.out.push(Stmt::when(has_failed, vec![StmtKind::Stop.into()]));
        self.block(&items[end..], true);
    }

    pub(super) fn fault(&mut self, fault: &Stmt) {
        if !self.outlives_faults {
            return self.in_first_lane(fault, |one, _| vec![one]);
        }
        let (failed, found) = (self.function.add_var("failed", I64), self.function.add_label());
        let report = self.capture(|this| {
            this.in_first_lane(fault, |one, lane| {
                let mut report = vec![one];
                exit_by(&mut report, |_| vec![Stmt::assign(failed, lane.clone()), StmtKind::Leave(found).into()]);
                report
            })
        });
        self.out.extend([Stmt::assign(failed, number(0)), StmtKind::Scope(found, report).into()]);
        for (copy, &mask) in self.levels.iter().flat_map(|level| level.masks.iter().enumerate()) {
            let earlier = first_lanes(self.function.read(failed).minus(number(copy * self.vectors.lanes)));
            self.out.push(Stmt::assign(mask, both(self.function.read(mask), earlier)));
        }
    }

    /// Has `report` deal with the fault of the first active lane, given that lane's place in the gang. There is one,
    /// since a fault is never cheap.
    fn in_first_lane(&mut self, fault: &Stmt, report: impl Fn(Stmt, Expr) -> Block) {
        for copy in 0..self.vectors.copies {
            let mask = self.mask(copy);
            let first = |mask: &Expr| Expr::intrinsic(Intrinsic::FirstLane, vec![mask.clone()]);
            let (lane, mut one) = (mask.as_ref().map_or(number(0), first), fault.clone());
            one.each_operand_mut(&mut |operand| *operand = self.in_lane(operand, copy, &lane));
            let report = report(one, lane.plus(number(copy * self.vectors.lanes)));
            match mask.filter(|_| copy + 1 < self.vectors.copies) {
                Some(mask) => self.out.push(Stmt::when(any(mask), report)),
                None => return self.out.extend(report),
            }
        }
    }
}
