//! Writes out the checks that range analysis could not remove, as branches to [`StmtKind::Fault`].

use rustc_hash::FxHashMap;

use crate::analysis::effects::Effects;
use crate::analysis::subscripts::Subscript;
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
        let mut placed = Placed::default();
        hoist(function, is_check, |function, expr, out| {
            let facts = expr.facts;
            let checked = match &mut expr.kind {
                ExprKind::Index(Some(site), pair) => {
                    let operands = pair.iter().all(Expr::is_harmless).then(|| pair.each_ref().map(Subscript::of));
                    let may_wrap = !pair[0].facts.non_negative;
                    let at = self.index(function, *site, pair[0].take(), pair[1].take(), out);
                    if let Some((operands, at)) = operands.zip(at.as_var()).filter(|_| may_wrap) {
                        placed.insert(at, operands);
                    }
                    at
                }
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
        let mut body = std::mem::take(&mut function.body);
        drop_repeated(function, &mut body, &placed, Vec::new());
        function.body = body;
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

/// By the variable that holds each index which may count from the end: the index as it was given, and the extent.
type Placed = FxHashMap<VarId, [Subscript; 2]>;

/// Has an index that is used again with the same extent, as `a` is in `grid[a, b]` and `grid[a, b + 1]`, take its earlier
/// result. A C compiler finds that only for a check that cannot wrap. `passed` are the results that still hold.
fn drop_repeated(function: &Function, block: &mut Block, placed: &Placed, mut passed: Vec<VarId>) {
    const MOST_REMEMBERED: usize = 32;
    let forget = |passed: &mut Vec<VarId>, stmt: &Stmt| {
        let changed = if passed.is_empty() { Vec::new() } else { assigned_in(std::slice::from_ref(stmt)) };
        let is_stale = |atom: &Expr| changed.iter().any(|&var| atom.reads(var));
        passed.retain(|at| !placed[at].iter().flat_map(Subscript::atoms).any(is_stale));
    };
    let mut statements = std::mem::take(block).into_iter();
    while let Some(mut stmt) = statements.next() {
        if let StmtKind::Assign(at, index) = &mut stmt.kind
            && let Some(operands) = placed.get(at)
        {
            let is_same =
                |known: &&VarId| placed[known].iter().zip(operands).all(|(a, b)| a.distance_from(b) == Some(0));
            let mut check = statements.next();
            if let Some(&known) = passed.iter().find(is_same) {
                (*index, check) = (function.read(known), None);
            } else {
                passed.drain(..passed.len().saturating_sub(MOST_REMEMBERED));
                passed.push(*at);
            }
            block.extend([stmt].into_iter().chain(check));
            continue;
        }
        if stmt.is_loop() {
            forget(&mut passed, &stmt);
        }
        stmt.blocks_mut().for_each(|inner| drop_repeated(function, inner, placed, passed.clone()));
        forget(&mut passed, &stmt);
        block.push(stmt);
    }
}
