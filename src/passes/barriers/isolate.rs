//! Keeps a GPU's group together at its barriers, whatever faults and races happen between them.
//!
//! A work-item that has failed skips every region, but still follows its group from barrier to barrier. It can, as long
//! as what steers the group depends on the launch alone. Before any other condition the whole group returns if one of
//! them has failed, and else takes the first work-item's view of it, in case a race has given them different ones.
//! Loops that might run long look for a failure now and then.

use std::collections::BTreeSet;

use super::regions;
use crate::analysis::effects::Effects;
use crate::dtype::DType::{I64, U32};
use crate::ir::intrinsic::Effect;
use crate::ir::*;
use crate::passes::lower::reports::exit_by;
use crate::tuning;

/// Whether it is an intrinsic that holds barriers of its own.
pub fn waits(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Intrinsic(overload, _) if overload.properties().effect == Effect::Waits)
}

pub fn encloses_barrier(stmt: &Stmt) -> bool {
    stmt.blocks().flatten().any(regions::has_barrier)
}

/// With `regardless`, the kernel stays split even if nothing can go wrong, so that no work-item returns by itself.
pub fn isolate(function: &mut Function, effects: &[Effects], can_fault: bool, regardless: bool) {
    let original = function.clone();
    regions::split(function, effects, |value| value.is_harmless());
    let mut isolator = Isolator { tainted: tainted(function), function, can_fault, is_needed: can_fault || regardless };
    let body = std::mem::take(&mut isolator.function.body);
    let body = isolator.group_level(body);
    if isolator.is_needed { function.body = body } else { *function = original }
}

/// The variables that a failed work-item may not have kept up with, or that a race may have set.
fn tainted(function: &Function) -> Vec<bool> {
    let mut tainted = vec![false; function.vars.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        each_stmt(&function.body, &mut |stmt| {
            let spreads = matches!(&stmt.kind, StmtKind::Assign(_, value) if is_tainted(value, &tainted));
            let mut taint = |stmt: &Stmt| {
                stmt.assigned().iter().for_each(|var| changed |= !std::mem::replace(&mut tainted[var.0], true))
            };
            match &stmt.kind {
                StmtKind::Items(body) => each_stmt(body, &mut taint),
                _ if spreads => taint(stmt),
                _ => {}
            }
        });
    }
    tainted
}

fn is_tainted(value: &Expr, tainted: &[bool]) -> bool {
    !value.is_stable() || value.any(&mut |expr| expr.as_var().is_some_and(|var| tainted[var.0]))
}

struct Isolator<'a> {
    function: &'a mut Function,
    tainted: Vec<bool>,
    can_fault: bool,
    is_needed: bool,
}

fn return_if_any_failed() -> Stmt {
    let failed = Expr::intrinsic(Intrinsic::AnyStopped, Vec::new());
    Stmt::when(failed, vec![StmtKind::Return(Vec::new()).into()])
}

impl Isolator<'_> {
    fn group_level(&mut self, block: Block) -> Block {
        let mut out = Block::new();
        for mut stmt in block {
            match &stmt.kind {
                StmtKind::Items(_) => out.push(stmt),
                _ if regions::waits(&stmt) => out.push(stmt),
                StmtKind::Assign(_, value) if is_tainted(value, &self.tainted) => {
                    out.push(StmtKind::Items(vec![stmt]).into())
                }
                _ => {
                    stmt.blocks_mut().for_each(|inner| *inner = self.group_level(std::mem::take(inner)));
                    let mut agreement = Block::new();
                    stmt.each_operand_mut(&mut |operand| self.agree(operand, &mut agreement));
                    // The body may broadcast again what a bound reads, and nothing in a loop may assign that.
                    if let StmtKind::For(range) = &mut stmt.kind {
                        let assigned = assigned_in(&range.body);
                        for bound in [&mut range.stop, &mut range.step] {
                            if assigned.iter().any(|&var| bound.reads(var)) {
                                *bound = self.function.save("bound", bound.take(), &mut agreement);
                            }
                        }
                    }
                    let is_watched = match &stmt.kind {
                        StmtKind::For(range) => range.short,
                        _ => !stmt.is_loop() || !agreement.is_empty(),
                    };
                    if self.can_fault && !is_watched {
                        let look = self.occasional_look(&mut out);
                        stmt.blocks_mut().for_each(|body| _ = body.splice(0..0, look.clone()));
                    }
                    match stmt.kind {
                        StmtKind::While { condition, body, origin } => {
                            out.push(Stmt::repeat(agreement, condition, body, origin))
                        }
                        _ => out.extend(agreement.into_iter().chain([stmt])),
                    }
                }
            }
        }
        out
    }

    /// Makes `value` the same for the whole group. So are the integers that it reads, since checks were removed on the
    /// strength of what it says about them.
    fn agree(&mut self, value: &mut Expr, out: &mut Block) {
        if !is_tainted(value, &self.tainted) {
            return;
        }
        self.is_needed = true;
        out.extend(self.can_fault.then(return_if_any_failed));
        let mut vars = BTreeSet::new();
        value.each(&mut |expr| vars.extend(expr.as_var().filter(|var| self.tainted[var.0])));
        let count = vars.len();
        vars.retain(|var| self.function.vars[var.0].ty.limits().is_some());
        if vars.len() < count || !value.is_stable() {
            out.extend(vars.into_iter().map(|var| self.broadcast(var)));
            let (mine, may_fault) = (self.function.add_var_for("agreed", value), value.may_fault());
            let agreed = Expr { facts: Facts { outcome: None, ..value.facts }, ..self.function.read(mine) };
            out.push(Stmt::assign(mine, Expr::zero(value.ty)));
            out.push(StmtKind::Items(vec![Stmt::assign(mine, std::mem::replace(value, agreed))]).into());
            out.extend((self.can_fault && may_fault).then(return_if_any_failed));
            vars = [mine].into();
        }
        out.extend(vars.into_iter().map(|var| self.broadcast(var)));
    }

    fn broadcast(&self, var: VarId) -> Stmt {
        let mine = self.function.read(var);
        Stmt::assign(var, Expr::intrinsic(Intrinsic::Broadcast, vec![mine.clone().to(I64)]).to(mine.ty))
    }

    /// What goes at the top of a loop. Its counter is started in `before`.
    fn occasional_look(&mut self, before: &mut Block) -> Block {
        let counter = self.function.add_var("turns", U32);
        before.push(Stmt::assign(counter, Expr::zero(U32)));
        let turns = self.function.read(counter);
        let is_due = Expr::binary(BinaryOp::BitAnd, turns.clone(), Expr::int(tuning::GROUP_POLL_TURNS - 1, U32))
            .truth()
            .negated();
        vec![Stmt::assign(counter, turns.plus(Expr::int(1, U32))), Stmt::when(is_due, vec![return_if_any_failed()])]
    }
}

/// Has a failed work-item skip each region, and leave the one in which it fails. Checks must be in place by now.
pub fn skip_regions(function: &mut Function, can_fault: bool) {
    let mut body = std::mem::take(&mut function.body);
    rewrite(&mut body, &mut |stmt, out| match stmt.kind {
        StmtKind::Items(mut region) if can_fault => {
            let end = function.add_label();
            exit_by(&mut region, |_| vec![StmtKind::Leave(end).into()]);
            let stopped = Expr::intrinsic(Intrinsic::Stopped, Vec::new());
            out.push(Stmt::when(stopped.negated(), vec![StmtKind::Scope(end, region).into()]));
        }
        StmtKind::Items(region) => out.extend(region),
        _ => out.push(stmt),
    });
    function.body = body;
}
