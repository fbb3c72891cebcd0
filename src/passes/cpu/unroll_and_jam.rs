//! Runs a few neighbouring work-items in step, sharing the loops and values that they have in common.
//!
//! Their chains of operations then overlap, and what they all load is loaded once.

use crate::analysis::lanes::{each_access, each_weighted};
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::passes::duplicate::Duplicate;
use crate::passes::queries::answer;
use crate::tuning;

pub struct Jam<'a> {
    items: &'a [Stmt],
    /// What tells the work-items apart.
    id: Query,
    differs: Vec<bool>,
    /// How many values of its own each work-item takes round the loops that they share.
    pub carried: usize,
    /// In such a loop they all load the same element.
    pub shares_a_load: bool,
}

impl<'a> Jam<'a> {
    /// `None` if they are too large, or write private arrays.
    pub fn of(kernel: &Function, items: &'a [Stmt], id: Query) -> Option<Jam<'a>> {
        let writes_private = any_stmt(items, &mut |stmt| match &stmt.kind {
            StmtKind::Store(Place { array, .. }, _)
            | StmtKind::Atomic { place: Place { array, .. }, .. }
            | StmtKind::Clear(array) => kernel.arrays[array.0].space == Space::Private,
            _ => false,
        });
        if writes_private || size(items) > tuning::MAX_JAMMED_NODES {
            return None;
        }
        let mut jam = Jam { items, id, differs: vec![false; kernel.vars.len()], carried: 0, shares_a_load: false };
        while jam.spread(items) {}
        jam.survey(items, false);
        Some(jam)
    }

    /// How many scalar work-items are best run in step.
    pub fn scalars(&self) -> usize {
        match self.carried {
            0 if size(self.items) <= tuning::TINY_WORK_ITEM_NODES && !any_stmt(self.items, &mut Stmt::is_loop) => {
                tuning::TINY_WORK_ITEMS_PER_TURN
            }
            0 => 1,
            carried => (tuning::SCALAR_CHAINS / carried).max(1),
        }
    }

    /// Whether an access in a loop is each work-item's own, and `is_costly`.
    pub fn repeats_an_access(&self, is_costly: impl Fn(&Place) -> bool) -> bool {
        let mut found = false;
        each_weighted(self.items, 1.0, &mut |stmt, runs| {
            each_access(stmt, &mut |place| {
                found |= runs > 1.0 && place.offset().any(&mut |part| self.is_own(part)) && is_costly(place)
            })
        });
        found
    }

    fn is_own(&self, expr: &Expr) -> bool {
        expr.kind == ExprKind::Query(self.id) || expr.as_var().is_some_and(|var| self.differs[var.0])
    }

    /// Whether the statement runs once for them all. Those inside it may still be repeated.
    fn is_shared(&self, stmt: &Stmt) -> bool {
        let holds_together = |inner: &Stmt| !inner.may_jump_out() || self.is_shared(inner);
        (stmt.is_jump() || stmt.blocks().next().is_some() || matches!(stmt.kind, StmtKind::Assign(..)))
            && !stmt.any_node(&mut |expr| self.is_own(expr))
            && !stmt.assigned().iter().any(|var| self.differs[var.0])
            && stmt.blocks().flatten().all(holds_together)
    }

    /// Marks what the repeated statements assign. Gives whether any of it is news.
    fn spread(&mut self, block: &[Stmt]) -> bool {
        let mut changed = false;
        for stmt in block {
            if self.is_shared(stmt) {
                stmt.blocks().for_each(|inner| changed |= self.spread(inner));
            } else {
                each_stmt(std::slice::from_ref(stmt), &mut |inner| {
                    inner
                        .assigned()
                        .iter()
                        .for_each(|var| changed |= !std::mem::replace(&mut self.differs[var.0], true))
                });
            }
        }
        changed
    }

    fn survey(&mut self, block: &[Stmt], in_loop: bool) {
        for stmt in block {
            if in_loop {
                let is_common = |expr: &Expr| !expr.any(&mut |part| self.is_own(part));
                let loads = stmt.any_node(&mut |expr| matches!(expr.kind, ExprKind::Load(_)) && is_common(expr));
                self.shares_a_load |= loads;
            }
            if self.is_shared(stmt) {
                stmt.blocks().for_each(|inner| self.survey(inner, in_loop || stmt.is_loop()));
            } else if in_loop {
                each_stmt(std::slice::from_ref(stmt), &mut |inner| {
                    self.carried +=
                        usize::from(matches!(&inner.kind, StmtKind::Assign(var, value) if value.reads(*var)))
                });
            }
        }
    }

    /// The code for `count` work-items, the first of which has the id `first`.
    pub fn run(&self, kernel: &mut Function, first: &Expr, count: usize) -> Block {
        let mut copies = Vec::new();
        for step in 0..count {
            let mut duplicate = Duplicate::default();
            for var in (0..self.differs.len()).filter(|&var| self.differs[var]).map(VarId) {
                duplicate.rename(var, kernel.add_twin(var));
            }
            copies.push((duplicate, first.clone().plus(Expr::int(step as i128, I64))));
        }
        self.block(kernel, self.items, &copies)
    }

    fn block(&self, kernel: &mut Function, block: &[Stmt], copies: &[(Duplicate, Expr)]) -> Block {
        let mut out = Block::new();
        for stmt in block {
            if self.is_shared(stmt) {
                let mut shared = stmt.clone();
                shared.blocks_mut().for_each(|inner| *inner = self.block(kernel, inner, copies));
                out.push(shared);
                continue;
            }
            for (duplicate, id) in copies {
                let mut own = duplicate.of(kernel, stmt);
                answer(std::slice::from_mut(&mut own), |query| (query == self.id).then(|| id.clone()));
                out.push(own);
            }
        }
        out
    }
}
