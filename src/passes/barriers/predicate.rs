//! Makes the whole group reach every barrier, as a GPU's hardware does for a warp.
//!
//! Only some of a group may come to a sub-group's barrier, or to a lenient one. Here the rest come too, with a flag that
//! is clear, and skip all the work on the way. Both sides of a branch then run in turn, a jump clears the flag until its
//! target, and a loop goes on while any work-item has the flag.

use super::regions::has_barrier;
use crate::analysis::effects::Effects;
use crate::analysis::uniformity::Uniformity;
use crate::dtype::DType::{Bool, U32};
use crate::ir::*;

/// The kernel's helpers have no barriers, and its `for` loops are simple. One that is not active gives a collective zeros.
pub fn predicate(kernel: &mut Function, effects: &[Effects]) {
    // A variable that is now assigned under the flag varies, and may steer a barrier somewhere else.
    loop {
        let original = kernel.clone();
        let uniformity = Uniformity::of(&original, &original.body, effects);
        if !uniformity.misses_a_barrier {
            return;
        }
        let assignments = original.assignment_counts();
        let is_fixed = |var: usize| assignments[var] == 1 && original.is_param(Holder::Var(VarId(var)));
        let is_agreed = (0..assignments.len()).map(is_fixed).collect();
        kernel.vars.iter_mut().for_each(|var| var.split = false);
        let active = kernel.add_var("active", Bool);
        let mut predicator =
            Predicator { kernel, uniformity, assignments, is_agreed, active, targets: Vec::new(), forks: 0 };
        let mut body = vec![Stmt::assign(active, Expr::bool(true))];
        predicator.target(StmtKind::Return(Vec::new()), &mut body, |this, out| this.block(&original.body, out));
        // What is last only sets the flags for what would follow.
        let is_flag = |var: &VarId| var.0 >= active.0;
        while body.pop_if(|stmt| matches!(&stmt.kind, StmtKind::Assign(var, _) if is_flag(var))).is_some() {}
        kernel.body = body;
    }
}

struct Target {
    jump: StmtKind,
    /// Set in the work-items that have jumped to it, and are not active until then.
    waiting: Option<VarId>,
}

struct Predicator<'a> {
    kernel: &'a mut Function,
    uniformity: Uniformity<'a>,
    assignments: Vec<usize>,
    /// By variable, whether the work-items that are not active have its value too.
    is_agreed: Vec<bool>,
    active: VarId,
    targets: Vec<Target>,
    /// How many of the branches and loops around this point leave some work-items out.
    forks: usize,
}

/// Statements with no barrier, which are skipped together.
struct Run {
    body: Block,
    end: Label,
    is_guarded: bool,
}

impl Predicator<'_> {
    /// Whether some work-items may not be active here.
    fn is_partial(&self) -> bool {
        self.forks > 0 || self.targets.iter().any(|target| target.waiting.is_some())
    }

    fn active(&self) -> Expr {
        self.kernel.read(self.active)
    }

    /// Adds statements for the work-items that are active.
    fn guard(&self, block: Block, out: &mut Block) {
        if self.is_partial() { self.always_guard(block, out) } else { out.extend(block) }
    }

    fn always_guard(&self, block: Block, out: &mut Block) {
        match self.open_guard(out) {
            Some(guarded) => guarded.extend(block),
            None => out.push(Stmt::when(self.active(), block)),
        }
    }

    /// What the last statement guards, if it is a test of the flag that still holds at its end.
    fn open_guard<'b>(&self, out: &'b mut Block) -> Option<&'b mut Block> {
        let last = out.last_mut().filter(|last| !last.any(&mut |stmt| stmt.assigned().contains(&self.active)))?;
        match &mut last.kind {
            StmtKind::If { condition, then, .. } if condition.as_var() == Some(self.active) => Some(then),
            _ => None,
        }
    }

    /// Whether the whole group can evaluate it here, and gets one value.
    fn is_for_all(&self, expr: &Expr) -> bool {
        let is_unknown = |part: &Expr| part.as_var().is_some_and(|var| !self.is_agreed[var.0]);
        !self.uniformity.varies(expr)
            && (!self.is_partial() || expr.is_harmless() && !expr.may_raise() && !expr.any(&mut { is_unknown }))
    }

    fn block(&mut self, block: &[Stmt], out: &mut Block) {
        let mut run = None;
        for stmt in block {
            if has_barrier(stmt) {
                self.flush(run.take(), out);
                self.steer(stmt, out);
            } else if self.settles(stmt) || !self.is_partial() && !self.parts_at(stmt) {
                out.push(stmt.clone());
            } else {
                let is_guarded = self.is_partial();
                let run = run.get_or_insert_with(|| Run { body: Vec::new(), end: self.kernel.add_label(), is_guarded });
                self.extend(run, stmt);
            }
        }
        self.flush(run, out);
    }

    /// Whether the whole group is to make an assignment, which is then noted.
    fn settles(&mut self, stmt: &Stmt) -> bool {
        let StmtKind::Assign(var, value) = &stmt.kind else { return false };
        // In a loop, it might replace the value of an earlier turn though no work-item is active.
        let is_repeated = self.targets.iter().any(|target| target.jump == StmtKind::Break);
        self.is_agreed[var.0] = self.assignments[var.0] == 1
            && !self.uniformity.var_varies(*var)
            && self.is_for_all(value)
            && !(is_repeated && self.is_partial());
        self.is_agreed[var.0]
    }

    fn parts_at(&self, stmt: &Stmt) -> bool {
        stmt.any_escaping_jump(|jump| self.uniformity.is_divergent(jump))
    }

    fn extend(&mut self, run: &mut Run, stmt: &Stmt) {
        let mut added = vec![stmt.clone()];
        replace_escaping_jumps(&mut added, &mut |jump, out| {
            out.extend(self.wait_for(&jump.kind));
            out.push(StmtKind::Leave(run.end).into());
        });
        run.body.append(&mut added);
    }

    fn wait_for(&mut self, jump: &StmtKind) -> [Stmt; 2] {
        let target = self.targets.iter_mut().rfind(|target| target.jump == *jump).expect("a jump has a target");
        let waiting = *target.waiting.get_or_insert_with(|| self.kernel.add_var("waiting", Bool));
        [Stmt::assign(waiting, Expr::bool(true)), Stmt::assign(self.active, Expr::bool(false))]
    }

    fn flush(&mut self, run: Option<Run>, out: &mut Block) {
        if let Some(Run { body, end, is_guarded }) = run {
            let scope = StmtKind::Scope(end, body).into();
            if is_guarded { self.always_guard(vec![scope], out) } else { out.push(scope) }
        }
    }

    /// Has those that take `jump` in what `body` adds wait for its end.
    fn target(&mut self, jump: StmtKind, out: &mut Block, body: impl FnOnce(&mut Self, &mut Block)) {
        let start = out.len();
        self.targets.push(Target { jump, waiting: None });
        body(self, out);
        if let Some(waiting) = self.targets.pop().and_then(|target| target.waiting) {
            out.insert(start, Stmt::assign(waiting, Expr::bool(false)));
            out.push(Stmt::assign(self.active, self.active().or(self.kernel.read(waiting))));
        }
    }

    fn inner(&mut self, block: &[Stmt]) -> Block {
        let mut out = Block::new();
        self.block(block, &mut out);
        out
    }

    /// For a statement that is a barrier, or holds one.
    fn steer(&mut self, stmt: &Stmt, out: &mut Block) {
        let kind = match &stmt.kind {
            StmtKind::Barrier(barrier) if self.is_partial() => return self.barrier(barrier, stmt, out),
            StmtKind::If { condition, then, otherwise } if self.is_for_all(condition) => {
                StmtKind::If { condition: condition.clone(), then: self.inner(then), otherwise: self.inner(otherwise) }
            }
            StmtKind::If { condition, then, otherwise } => return self.fork(condition, [then, otherwise], out),
            StmtKind::Scope(label, body) => {
                return self.target(StmtKind::Leave(*label), out, |this, out| {
                    out.push(Stmt { kind: StmtKind::Scope(*label, this.inner(body)), span: stmt.span })
                });
            }
            StmtKind::While { .. } | StmtKind::For(_) => {
                let repeat = if self.stays_together(stmt) { Self::shared_loop } else { Self::voted_loop };
                return self.target(StmtKind::Break, out, |this, out| repeat(this, stmt, out));
            }
            kind => kind.clone(),
        };
        out.push(Stmt { kind, span: stmt.span });
    }

    fn barrier(&mut self, barrier: &Barrier, stmt: &Stmt, out: &mut Block) {
        let operands = Vec::from_iter(barrier.operands.iter().map(|operand| self.zero_unless_active(operand, out)));
        let result = barrier.result.map(|result| self.kernel.add_twin(result));
        out.push(Stmt { kind: StmtKind::Barrier(Barrier { kind: barrier.kind, operands, result }), span: stmt.span });
        if let Some((own, result)) = barrier.result.zip(result) {
            self.kernel.vars[result.0].fits_i32 = false;
            self.guard(vec![Stmt::assign(own, self.kernel.read(result))], out);
        }
    }

    fn zero_unless_active(&mut self, value: &Expr, out: &mut Block) -> Expr {
        let given = self.kernel.add_var("given", value.ty);
        if self.is_partial() {
            let before_guard = usize::from(self.open_guard(out).is_some());
            out.insert(out.len() - before_guard, Stmt::assign(given, Expr::zero(value.ty)));
        }
        self.guard(vec![Stmt::assign(given, value.clone())], out);
        self.kernel.read(given)
    }

    fn fork(&mut self, condition: &Expr, [then, otherwise]: [&Block; 2], out: &mut Block) {
        let taken = self.zero_unless_active(condition, out);
        let others = self.kernel.save("others", self.active().and(taken.clone().negated()), out);
        out.push(Stmt::assign(self.active, taken));
        self.forks += 1;
        self.block(then, out);
        let mut waiting = others;
        if !otherwise.is_empty() {
            let arrived = self.kernel.save("arrived", self.active(), out);
            out.push(Stmt::assign(self.active, std::mem::replace(&mut waiting, arrived)));
            self.block(otherwise, out);
        }
        self.forks -= 1;
        out.push(Stmt::assign(self.active, self.active().or(waiting)));
    }

    /// Whether all that enter a loop leave it at once, by a test that the whole group can make.
    fn stays_together(&self, repeat: &Stmt) -> bool {
        let (mut is_shared, mut has_exits) = (true, false);
        repeat.each_operand(&mut |operand| is_shared &= self.is_for_all(operand));
        for inner in repeat.blocks().flatten() {
            each_escaping_jump(inner, &mut |jump| has_exits |= jump.kind != StmtKind::Continue);
        }
        let forks = |stmt: &Stmt| {
            self.uniformity.is_divergent(stmt)
                || !stmt.is_barrier() && self.uniformity.operands_vary(stmt) && has_barrier(stmt)
        };
        is_shared && !(has_exits && (self.is_partial() || repeat.any(&mut { forks })))
    }

    fn turn(&mut self, body: &[Stmt], out: &mut Block) {
        self.target(StmtKind::Continue, out, |this, out| this.block(body, out));
    }

    fn shared_loop(&mut self, repeat: &Stmt, out: &mut Block) {
        repeat.assigned().iter().for_each(|counter| self.is_agreed[counter.0] = true);
        let (mut copy, mut is_constant) = (repeat.clone(), matches!(repeat.kind, StmtKind::For(_)));
        repeat.each_operand(&mut |bound| is_constant &= bound.is_literal());
        for (new, old) in copy.blocks_mut().zip(repeat.blocks()) {
            new.clear();
            self.turn(old, new);
        }
        // Its bounds mean nothing unless some work-item comes to it.
        if self.is_partial() && !is_constant {
            copy = Stmt::when(self.any_is_active(out), vec![copy]);
        }
        out.push(copy);
    }

    fn voted_loop(&mut self, repeat: &Stmt, out: &mut Block) {
        let (condition, body, origin, step) = match &repeat.kind {
            StmtKind::While { condition, body, origin } => (condition.clone(), body, *origin, None),
            StmtKind::For(range) => {
                self.guard(vec![Stmt::assign(range.counter, range.start.clone())], out);
                let counter = self.kernel.read(range.counter);
                let step = Stmt::assign(range.counter, counter.clone().plus(range.step.clone()));
                (range.condition(counter), &range.body, range.origin, Some(step))
            }
            _ => unreachable!("it is a loop"),
        };
        let ends = Stmt::when(condition.negated(), self.wait_for(&StmtKind::Break).into());
        let (mut head, mut turn) = (Block::new(), Block::new());
        self.guard(vec![ends], &mut head);
        let goes_on = self.any_is_active(&mut head);
        self.turn(body, &mut turn);
        step.into_iter().for_each(|step| self.guard(vec![step], &mut turn));
        out.push(Stmt::repeat(head, goes_on, turn, origin).at(repeat.span));
    }

    fn any_is_active(&mut self, out: &mut Block) -> Expr {
        let (kind, count) = (BarrierKind::strict(Team::Group, Collective::Vote), self.kernel.add_var("count", U32));
        out.push(StmtKind::Barrier(Barrier { kind, operands: vec![self.active()], result: Some(count) }).into());
        self.kernel.read(count).truth()
    }
}
