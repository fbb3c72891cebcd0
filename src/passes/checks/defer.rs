//! Puts off the checks of a loop that only reads, so that a GPU's compiler can unroll it and overlap its loads.
//!
//! Each index is clamped, and the greatest is remembered. If that proves to be outside its array, what the loop assigned
//! is put back, and the loop runs again with its checks.

use rustc_hash::FxHashMap;

use crate::analysis::liveness::Liveness;
use crate::dtype::DType::{I64, U32, U64};
use crate::ir::*;
use crate::passes::hoist::hoist_in;
use crate::tuning;

pub struct Deferred {
    /// Comes before the loop.
    pub setup: Block,
    /// Whether the loop may run without its checks.
    pub may_run: Expr,
    /// Afterwards, whether a check would have failed.
    pub missed: Expr,
    /// Undoes the loop.
    pub restore: Block,
}

/// `reads` counts the reads of each variable in the function. `is_fixed` tells what has one value throughout the loop, and `is_bounded` that an array's length bounds its turns.
pub fn defer_checks(
    function: &mut Function,
    stmt: &mut Stmt,
    reads: &[usize],
    is_fixed: impl Fn(&Expr) -> bool,
    is_bounded: bool,
) -> Option<Deferred> {
    let StmtKind::For(range) = &stmt.kind else { return None };
    let has_effect = &mut |stmt: &Stmt| {
        !matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::If { .. } | StmtKind::Break | StmtKind::Continue)
            || stmt.any_node(&mut |expr| match &expr.kind {
                ExprKind::Index(Some(_), pair) => !is_fixed(&pair[1]),
                _ => matches!(expr.kind, ExprKind::Require(..) | ExprKind::Call(..) | ExprKind::Intrinsic(..)),
            })
    };
    if any_stmt(&range.body, has_effect) || !any_stmt(&range.body, &mut |stmt| stmt.any_node(&mut { is_check })) {
        return None;
    }
    let turns = range.stop.clone().to(U64).minus(range.start.clone().to(U64));
    let is_brief = Expr::compare(Comparison::LessEqual, turns, Expr::int(tuning::MAX_DEFERRED_TURNS, U64));
    let (setup, restore) = save_what_it_assigns(function, stmt, reads);
    let may_run = if is_bounded { Expr::bool(true) } else { is_brief };
    let mut deferred = Deferred { setup, may_run, missed: Expr::bool(false), restore };

    let clamp =
        |function: &mut Function, expr: &mut Expr, out: &mut Block| *expr = deferred.clamp(function, expr.take(), out);
    hoist_in(function, stmt.blocks_mut().next()?, is_check, clamp);
    Some(deferred)
}

fn is_check(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Index(Some(_), _))
}

/// Statements that keep the values from before the loop, and those that put them back.
fn save_what_it_assigns(function: &mut Function, stmt: &Stmt, reads: &[usize]) -> (Block, Block) {
    let (alone, mut reads_inside) = (std::slice::from_ref(stmt), FxHashMap::<VarId, usize>::default());
    let mut count = |var: VarId| *reads_inside.entry(var).or_default() += 1;
    stmt.blocks().for_each(|body| each_expr(body, &mut |expr| expr.as_var().into_iter().for_each(&mut count)));
    let is_read_outside = |var: &VarId| reads[var.0] > reads_inside.get(var).copied().unwrap_or(0);
    let (liveness, mut assigned) = (Liveness::of(alone), assigned_in(alone));
    assigned.sort_unstable();
    assigned.dedup();
    assigned.retain(|var| is_read_outside(var) || liveness.around(stmt).inside.contains(*var));
    let keep = |var: VarId| {
        let before = function.add_twin(var);
        (Stmt::assign(before, function.read(var)), Stmt::assign(var, function.read(before)))
    };
    assigned.into_iter().filter(|var| !stmt.assigned().contains(var)).map(keep).unzip()
}

impl Deferred {
    fn clamp(&mut self, function: &mut Function, checked: Expr, out: &mut Block) -> Expr {
        let ExprKind::Index(_, pair) = checked.kind else { unreachable!("it is a check") };
        let [mut index, extent] = *pair;
        let ty = if index.facts.fits_i32 && extent.facts.fits_i32 { U32 } else { U64 };
        // A negative index from data is taken to be as rare as a fault. One that is worked out may be meant.
        if !index.facts.non_negative && !index.any(&mut |part| matches!(part.kind, ExprKind::Load(_))) {
            index = function.save_unless_atom("index", index, out);
            let is_negative = Expr::compare(Comparison::Less, index.clone(), Expr::zero(I64));
            index = Expr::select(is_negative, index.clone().to(ty).plus(extent.clone().to(ty)), index.to(ty));
        }
        let (index, extent) = (function.save_unless_atom("index", index.to(ty), out), extent.to(ty));
        let greatest = function.add_var("greatest", ty);
        self.setup.push(Stmt::assign(greatest, Expr::zero(ty)));
        out.push(Stmt::assign(greatest, Expr::binary(BinaryOp::Max, function.read(greatest), index.clone())));
        self.may_run = self.may_run.take().and(extent.clone().truth());
        self.missed =
            self.missed.take().or(Expr::compare(Comparison::GreaterEqual, function.read(greatest), extent.clone()));
        let clamped = Expr::binary(BinaryOp::Min, index, extent.minus(Expr::int(1, ty))).to(I64);
        Expr { facts: Facts { non_negative: true, fits_i32: ty == U32, ..clamped.facts }, ..clamped }
    }
}
