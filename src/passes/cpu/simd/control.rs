//! Statements and masks.
//!
//! Each construct in which lanes part opens a level, with a mask of the lanes that are in it. A jump that only some
//! lanes take removes them from every level up to its target, and a level that is left with none is left at once.

use super::faults::holds_fault;
use super::transpose::RowCopy;
use super::values::{any, blend, both, either, opposite};
use super::{Gang, Vectoriser, first_lanes, splat};
use crate::analysis::branch_prediction::is_likely;
use crate::analysis::lanes::Shape;
use crate::dtype::DType::{Bool, I64};
use crate::ir::*;
use crate::tuning;

pub struct Level {
    /// One for each vector.
    pub masks: Vec<VarId>,
    end: Label,
    /// The jump that lands at its end.
    target_of: Option<StmtKind>,
}

impl Vectoriser<'_> {
    pub fn gang(&mut self, items: &[Stmt], gang: &Gang) -> Block {
        let run = |this: &mut Self| if gang.keeps_order { this.keeping_order(items) } else { this.block(items, true) };
        let body = self.capture(|this| match &gang.active {
            Some(count) => {
                let lanes = this.vectors.lanes;
                let masks = this.new_masks("active", |_, copy| first_lanes(count.clone().minus(number(copy * lanes))));
                this.level(masks, None, run);
            }
            None => run(this),
        });
        self.blended.sort_unstable();
        self.blended.dedup();
        let zeros = self.blended.iter().map(|&var| Stmt::assign(var, splat(Expr::zero(self.function.vars[var.0].ty))));
        zeros.chain(body).collect()
    }

    pub fn capture(&mut self, work: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.out);
        work(self);
        std::mem::replace(&mut self.out, outer)
    }

    /// The active lanes of one vector, unless they all are.
    pub fn mask(&self, copy: usize) -> Option<Expr> {
        self.levels.last().map(|level| self.function.read(level.masks[copy]))
    }

    fn within_mask(&self, condition: Expr, copy: usize) -> Expr {
        self.mask(copy).into_iter().fold(condition, |condition, mask| both(mask, condition))
    }

    fn new_masks(&mut self, name: &str, mut value: impl FnMut(&mut Self, usize) -> Expr) -> Vec<VarId> {
        let copies = self.vectors.copies;
        let new = |copy| {
            let value = value(self, copy);
            let var = self.function.add_var_for(name, &value);
            self.out.push(Stmt::assign(var, value));
            var
        };
        (0..copies).map(new).collect()
    }

    pub fn copied_masks(&mut self, name: &str) -> Vec<VarId> {
        self.new_masks(name, |this, copy| this.mask(copy).unwrap_or_else(|| splat(Expr::bool(true))))
    }

    fn any(&self, masks: &[VarId]) -> Expr {
        any(masks.iter().map(|&mask| self.function.read(mask)).reduce(either).expect("a gang has a vector"))
    }

    pub fn level(&mut self, masks: Vec<VarId>, target_of: Option<StmtKind>, work: impl FnOnce(&mut Self)) {
        let end = self.function.add_label();
        self.levels.push(Level { masks, end, target_of });
        let body = self.capture(work);
        self.levels.pop();
        self.out.push(StmtKind::Scope(end, body).into());
    }

    fn leave_if_empty(&mut self) {
        if let Some(level) = self.levels.last() {
            self.out.push(Stmt::when(self.any(&level.masks).negated(), vec![StmtKind::Leave(level.end).into()]));
        }
    }

    /// The jumps out of `block` that only some lanes take.
    fn divergent_exits<'s>(&self, block: &'s [Stmt]) -> Vec<&'s StmtKind> {
        let mut exits = Vec::new();
        for stmt in block {
            each_escaping_jump(stmt, &mut |jump| {
                exits.extend(self.uniformity.is_divergent(jump).then_some(&jump.kind))
            });
        }
        exits
    }

    fn drops_failed_lanes(&self, block: &[Stmt]) -> bool {
        self.outlives_faults && block.iter().any(holds_fault)
    }

    /// `ends_level` is whether nothing follows the block that needs a lane to be active.
    pub fn block(&mut self, block: &[Stmt], ends_level: bool) {
        let mut rest = block;
        while let [stmt, after @ ..] = rest {
            if let Some(length) = self.add_to_rows(rest) {
                rest = &rest[length..];
                continue;
            }
            self.statement(stmt);
            rest = after;
            let needs_a_lane = !ends_level || !rest.is_empty();
            let stmt = std::slice::from_ref(stmt);
            if needs_a_lane && (!self.divergent_exits(stmt).is_empty() || self.drops_failed_lanes(stmt)) {
                self.leave_if_empty();
            }
        }
    }

    pub fn statement(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Assign(var, value) => self.assign(*var, value, self.uniformity.is_partial(stmt)),
            StmtKind::Store(place, value) => self.store(place, value),
            StmtKind::If { condition, then, otherwise } if self.shapes.of(condition) == Shape::Uniform => {
                let (then, otherwise) =
                    (self.capture(|this| this.block(then, true)), self.capture(|this| this.block(otherwise, true)));
                let condition = self.scalar(condition);
                self.out.push(StmtKind::If { condition, then, otherwise }.into());
            }
            StmtKind::If { condition, then, otherwise } if self.is_nearly_always_taken(stmt) => {
                let lanes = (0..self.vectors.copies).map(|copy| self.vector(condition, copy)).reduce(both);
                let holds = Expr::intrinsic(Intrinsic::All, lanes.into_iter().collect());
                let unmasked = self.capture(|this| this.block(then, true));
                let masked = self.capture(|this| this.branch(condition, then, otherwise));
                let condition = holds.negated().rarely();
                self.out.push(StmtKind::If { condition, then: masked, otherwise: unmasked }.into());
            }
            StmtKind::If { condition, then, otherwise } => self.branch(condition, then, otherwise),
            StmtKind::While { body, .. } => self.repeat(stmt, body),
            StmtKind::For(range) => match RowCopy::of(self.function, range) {
                Some(copy) if self.can_transpose(stmt, &copy) => self.transpose(stmt, range, &copy),
                _ => self.repeat(stmt, &range.body),
            },
            StmtKind::Items(alone) => self.along_each_lane(&alone[0]),
            StmtKind::Atomic { .. } => self.atomic(stmt),
            StmtKind::Scope(label, body) => {
                let (own, leave) = (self.function.add_label(), StmtKind::Leave(*label));
                self.labels.insert(*label, own);
                let body = self.capture(|this| match this.divergent_exits(body).contains(&&leave) {
                    true => {
                        let masks = this.copied_masks("inside");
                        this.level(masks, Some(leave), |this| this.block(body, true));
                    }
                    false => this.block(body, true),
                });
                self.out.push(StmtKind::Scope(own, body).into());
            }
            _ if stmt.is_jump() && self.uniformity.is_divergent(stmt) => self.park(&stmt.kind),
            StmtKind::Leave(label) => self.out.push(StmtKind::Leave(self.labels[label]).into()),
            StmtKind::Break | StmtKind::Continue => self.out.push(stmt.clone()),
            StmtKind::Eval(_) => {}
            StmtKind::Fault(..) => self.fault(stmt),
            StmtKind::Print(..)
            | StmtKind::Perform(..)
            | StmtKind::Call { .. }
            | StmtKind::Clear(_)
            | StmtKind::Declare(..)
            | StmtKind::Barrier(_)
            | StmtKind::Stop
            | StmtKind::Return(_)
            | StmtKind::Comment { .. }
            | StmtKind::Blank => self.lane_by_lane(stmt),
        }
    }

    fn assign(&mut self, var: VarId, value: &Expr, is_partial: bool) {
        for (copy, home) in self.home(var).into_iter().enumerate() {
            let value = match (self.shapes.of_var(var), self.mask(copy).filter(|_| is_partial)) {
                (Shape::Uniform, _) => self.scalar(value),
                (Shape::Linear(_), _) => self.base(value),
                (_, None) => self.vector(value, copy),
                (_, Some(mask)) => {
                    self.blended.push(home);
                    let (new, old) = (self.vector(value, copy), self.function.read(home));
                    if adds_one(value, var) {
                        Expr::intrinsic(Intrinsic::Count.of(old.ty), vec![old, mask])
                    } else {
                        blend(mask, new, old)
                    }
                }
            };
            self.out.push(Stmt::assign(home, value));
        }
    }

    /// Whether a branch deserves a second copy, with no masks, for when every lane takes it. Where lanes often part, the
    /// test for that would cost more than the masks do.
    fn is_nearly_always_taken(&self, branch: &Stmt) -> bool {
        let StmtKind::If { condition, then, .. } = &branch.kind else { return false };
        let is_simple = || {
            size(then) <= tuning::MAX_UNMASKED_BRANCH_NODES
                && !any_stmt(then, &mut |stmt| stmt.is_loop() || stmt.is_jump())
        };
        self.may_duplicate && self.loops > 0 && self.levels.is_empty() && is_likely(condition, then) && is_simple()
    }

    fn branch(&mut self, condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) {
        let last_lane_passes = self.last_lane_passes(condition).filter(|_| otherwise.is_empty());
        let mut code = self.capture(|this| {
            let taken = this.new_masks("taken", |this, copy| {
                let holds = this.vector(condition, copy);
                this.within_mask(holds, copy)
            });
            let others = (!otherwise.is_empty()).then(|| {
                this.new_masks("others", |this, copy| this.within_mask(opposite(this.function.read(taken[copy])), copy))
            });
            let sides = [(Some(taken), then, false), (others, otherwise, this.drops_failed_lanes(then))];
            for (masks, block, is_stale) in sides {
                let Some(masks) = masks else { continue };
                for (copy, &mask) in masks.iter().enumerate().filter(|_| is_stale) {
                    this.out.push(Stmt::assign(mask, this.within_mask(this.function.read(mask), copy)));
                }
                let is_needed = this.any(&masks);
                let mut side = this.capture(|this| this.level(masks, None, |this| this.block(block, true)));
                if is_cheap(block) { this.out.append(&mut side) } else { this.out.push(Stmt::when(is_needed, side)) }
            }
        });
        match last_lane_passes {
            Some(test) => self.out.push(Stmt::when(test, code)),
            None => self.out.append(&mut code),
        }
    }

    /// For `rising >= uniform`, as a bounds check is: a scalar test that fails only if every lane fails.
    fn last_lane_passes(&mut self, condition: &Expr) -> Option<Expr> {
        let ExprKind::Compare(comparison @ (Comparison::Greater | Comparison::GreaterEqual), pair) = &condition.kind
        else {
            return None;
        };
        let (Shape::Linear(stride @ 1..), Shape::Uniform) = (self.shapes.of(&pair[0]), self.shapes.of(&pair[1])) else {
            return None;
        };
        let cannot_wrap = pair[0].ty.is_signed() && (pair[0].ty.size() < 8 || pair[0].facts.fits_i32);
        let last = self.base(&pair[0]).plus(number(stride as usize * (self.vectors.width() - 1)));
        cannot_wrap.then(|| Expr::compare(*comparison, last, self.scalar(&pair[1]).to(I64)))
    }

    fn park(&mut self, jump: &StmtKind) {
        let target = self
            .levels
            .iter()
            .rposition(|level| level.target_of.as_ref() == Some(jump))
            .expect("its target has opened a level");
        for level in &self.levels[target..] {
            for (copy, &mask) in level.masks.iter().enumerate() {
                let staying = self.mask(copy).map(|jumping| both(self.function.read(mask), opposite(jumping)));
                self.out.extend(staying.map(|staying| Stmt::assign(mask, staying)));
            }
        }
    }

    pub fn repeat(&mut self, stmt: &Stmt, body: &[Stmt]) {
        self.loops += 1;
        let exits = self.divergent_exits(body);
        let varies = self.uniformity.operands_vary(stmt);
        let continues = exits.contains(&&StmtKind::Continue);
        let loses_lanes = exits.iter().any(|&exit| *exit != StmtKind::Continue) || self.drops_failed_lanes(body);
        let turn = |this: &mut Self| match continues {
            true => {
                let masks = this.copied_masks("turn");
                this.level(masks, Some(StmtKind::Continue), |this| this.block(body, true));
            }
            false => this.block(body, true),
        };
        if varies || exits.contains(&&StmtKind::Break) {
            let masks = self.copied_masks("looping");
            self.level(masks, Some(StmtKind::Break), |this| {
                if varies { this.varying_loop(stmt, turn) } else { this.uniform_loop(stmt, true, turn) }
            });
        } else {
            self.uniform_loop(stmt, loses_lanes, turn);
        }
        self.loops -= 1;
    }

    fn uniform_loop(&mut self, stmt: &Stmt, loses_lanes: bool, turn: impl FnOnce(&mut Self)) {
        let body = self.capture(|this| {
            turn(this);
            if loses_lanes {
                this.leave_if_empty();
            }
        });
        let kind = match &stmt.kind {
            StmtKind::While { condition, origin, .. } => {
                StmtKind::While { condition: self.scalar(condition), body, origin: *origin }
            }
            StmtKind::For(range) => {
                let [start, stop, step] = [&range.start, &range.stop, &range.step].map(|bound| self.scalar(bound));
                let counter = self.home(range.counter)[0];
                StmtKind::For(Box::new(For { counter, start, stop, step, body, ..**range }))
            }
            _ => unreachable!("only loops repeat"),
        };
        self.out.push(Stmt { kind, span: stmt.span });
    }

    fn varying_loop(&mut self, stmt: &Stmt, turn: impl FnOnce(&mut Self)) {
        let (condition, range, origin) = match &stmt.kind {
            StmtKind::While { condition, origin, .. } => (condition.clone(), None, *origin),
            StmtKind::For(range) => (range.condition(self.function.read(range.counter)), Some(range), range.origin),
            _ => unreachable!("only loops repeat"),
        };
        range.iter().for_each(|range| self.assign(range.counter, &range.start, false));
        let mut before = Block::new();
        let body = self.capture(|this| {
            for (copy, mask) in this.levels.last().map(|level| level.masks.clone()).into_iter().flatten().enumerate() {
                let goes_on = both(this.function.read(mask), this.vector(&condition, copy));
                this.out.push(Stmt::assign(mask, goes_on));
            }
            this.leave_if_empty();
            this.finish_stragglers(stmt, &mut before);
            turn(this);
            // The condition may load or divide, and so needs a lane too.
            if !condition.is_harmless() {
                this.leave_if_empty();
            }
            for range in range.iter() {
                let next = Expr::binary(BinaryOp::Add, this.function.read(range.counter), range.step.clone()).proven();
                this.assign(range.counter, &next, false);
            }
        });
        self.out.append(&mut before);
        self.out.push(Stmt { kind: StmtKind::While { condition: Expr::bool(true), body, origin }, span: stmt.span });
    }

    /// Runs an atomic or a print for each active lane in turn.
    pub fn lane_by_lane(&mut self, stmt: &Stmt) {
        for copy in 0..self.vectors.copies {
            let counter = self.function.add_var("lane", I64);
            let lane = self.function.read(counter);
            let mut one = stmt.clone();
            one.each_operand_mut(&mut |operand| *operand = self.in_lane(operand, copy, &lane));
            let mut body = Block::new();
            if let StmtKind::Atomic { result: Some(result), .. } = &mut one.kind {
                let (home, ty) = (self.home(*result)[copy], self.function.vars[result.0].ty);
                *result = self.function.add_var("old", ty);
                let operands = vec![self.function.read(home), lane.clone(), self.function.read(*result)];
                body.push(Stmt::assign(home, Expr::intrinsic(Intrinsic::WithLane.of(lane_type(ty)), operands)));
                self.blended.push(home);
            }
            body.insert(0, one);
            if let Some(mask) = self.mask(copy) {
                body = vec![Stmt::when(Expr::intrinsic(Intrinsic::Lane.of(Bool), vec![mask, lane]), body)];
            }
            self.out.push(Stmt::count(counter, number(0), number(self.vectors.lanes), 1, body));
        }
    }
}

fn adds_one(value: &Expr, var: VarId) -> bool {
    let ExprKind::Binary(BinaryOp::Add, pair) = &value.kind else { return false };
    pair[0].as_var() == Some(var) && pair[1].as_int() == Some(1)
}

pub fn is_cheap(block: &[Stmt]) -> bool {
    let is_costly = |stmt: &Stmt| {
        let is_plain =
            stmt.is_jump() || matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::If { .. } | StmtKind::Scope(..));
        !is_plain || stmt.any_node(&mut |expr| !expr.is_harmless_node())
    };
    size(block) <= tuning::MAX_SPECULATED_NODES && !any_stmt(block, &mut { is_costly })
}
