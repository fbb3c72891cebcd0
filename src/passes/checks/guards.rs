//! Writes out the checks that range analysis could not remove, as branches to [`StmtKind::Fault`].

use crate::analysis::effects::Effects;
use crate::dtype::DType::{I64, U64};
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::passes::hoist::hoist;

pub struct Guards<'a> {
    /// How many axes the kernel names.
    pub axes: usize,
    /// Rounding may have added work-items, which just stop at their first access past an array's end.
    pub added_items_stop: bool,
    /// A helper that loops may be told to give up, as one that faults does.
    pub loops_stop: bool,
    pub effects: &'a [Effects],
}

impl Guards<'_> {
    pub fn place(&self, function: &mut Function) {
        let can_stop =
            |callee: FuncId| self.effects[callee.0].faults || self.loops_stop && self.effects[callee.0].loops;
        let unwind = || Stmt::when(Expr::intrinsic(Intrinsic::Stopped, Vec::new()), vec![StmtKind::Stop.into()]);
        rewrite(&mut function.body, &mut |stmt, out| match stmt.kind {
            StmtKind::Fault(site, values) => {
                let [index, extent] = values.try_into().unwrap_or_else(|_| [0; 2].map(|_| Expr::zero(I64)));
                out.push(self.fault(site, index, extent));
            }
            StmtKind::Call { callee, .. } if can_stop(callee) => out.extend([stmt, unwind()]),
            _ => out.push(stmt),
        });
        let is_check = |expr: &Expr| match expr.kind {
            ExprKind::Index(site, _) => site.is_some(),
            ExprKind::Call(callee, _) => can_stop(callee),
            _ => matches!(expr.kind, ExprKind::Require(..)),
        };
        hoist(function, is_check, |function, expr, out| {
            let facts = expr.facts;
            let checked = match &mut expr.kind {
                ExprKind::Index(Some(site), pair) => self.index(function, *site, pair[0].take(), pair[1].take(), out),
                ExprKind::Require(requirement, site, operand) => {
                    let value = function.save_unless_atom("checked", operand.take(), out);
                    let comparison =
                        if *requirement == Requirement::NonZero { Comparison::Equal } else { Comparison::Less };
                    let fails = Expr::compare(comparison, value.clone(), Expr::zero(value.ty));
                    let is_told = *requirement == Requirement::NonNegative && value.ty == I64;
                    let told = if is_told { value.clone() } else { Expr::zero(I64) };
                    out.push(Stmt::when(fails, vec![self.fault(*site, told, Expr::zero(I64))]));
                    value
                }
                _ => {
                    let result = function.save("result", expr.take(), out);
                    out.push(unwind());
                    result
                }
            };
            *expr = Expr { facts: Facts { proven: false, ..facts }, ..checked };
        });
    }

    pub fn fault(&self, site: SiteId, index: Expr, extent: Expr) -> Stmt {
        let id = |axis: usize| if axis < self.axes { Expr::query(Query::GlobalId(axis)) } else { Expr::zero(I64) };
        StmtKind::Fault(site, (0..MAX_AXES).map(id).chain([index, extent]).collect()).into()
    }

    fn index(&self, function: &mut Function, site: SiteId, index: Expr, extent: Expr, out: &mut Block) -> Expr {
        let (index, extent) =
            (function.save_unless_atom("index", index, out), function.save_unless_atom("extent", extent, out));
        let past_the_end = Expr::compare(Comparison::GreaterEqual, index.clone(), extent.clone());
        let mut failure = vec![self.fault(site, index.clone(), extent.clone())];
        if self.added_items_stop {
            let is_added = (0..self.axes).fold(Expr::bool(false), |any, axis| {
                any.or(Expr::compare(
                    Comparison::GreaterEqual,
                    Expr::query(Query::GlobalId(axis)),
                    Expr::query(Query::RequestedSize(axis)),
                ))
            });
            let stops = if index.facts.non_negative { is_added } else { is_added.and(past_the_end.clone()) };
            failure.insert(0, Stmt::when(stops, vec![StmtKind::Stop.into()]));
        }
        if index.facts.non_negative {
            out.push(Stmt::when(past_the_end, failure));
            return index;
        }
        // One unsigned comparison lets the usual index through. A negative one is as rare as a fault.
        let at = function.add_var("at", I64);
        function.vars[at.0].fits_i32 = index.facts.fits_i32 && extent.facts.fits_i32;
        let unsigned = |value: Expr| Expr::new(ExprKind::Convert(Box::new(value)), U64);
        let is_outside = Expr::compare(Comparison::GreaterEqual, unsigned(function.read(at)), unsigned(extent.clone()));
        let from_the_end =
            Expr { facts: function.read(at).facts, ..Expr::binary(BinaryOp::Add, function.read(at), extent) };
        out.push(Stmt::assign(at, index));
        out.push(Stmt::when(is_outside.clone(), vec![Stmt::assign(at, from_the_end), Stmt::when(is_outside, failure)]));
        function.read(at)
    }
}
