//! Follows control flow. The whole function is walked again until its loops have settled.

use super::Analysis;
use super::state::{State, join, join_conditions};
use crate::analysis::Interval;
use crate::dtype::DType;
use crate::ir::*;

/// Passes in which a loop's values may grow freely, before they are widened.
const PATIENCE: usize = 2;
/// Passes after which whatever still grows is given up on.
const MOST_PASSES: usize = 24;
/// A loop of at most this many turns is short.
const SHORT: i128 = 1 << 32;

/// What one variable brings to the head of a loop that assigns it.
pub struct Carried {
    var: VarId,
    assumed: Interval,
    /// What reached the back edge in the last pass, which may be less than was assumed.
    found: Interval,
    times_grown: usize,
}

#[derive(Default)]
pub struct Jumps {
    breaks: Option<State>,
    continues: Option<State>,
}

impl Analysis<'_> {
    pub fn block(&mut self, block: &mut [Stmt]) {
        for stmt in block {
            if self.state.is_some() {
                self.statement(stmt);
            }
        }
    }

    /// What the exits of a loop or scope show of an expression is dropped. It may mix a work-item's own values with
    /// uniform ones, which a GPU's group may yet exchange for its first work-item's.
    fn statement(&mut self, stmt: &mut Stmt) {
        let has_exits = stmt.is_loop() || matches!(stmt.kind, StmtKind::Scope(..));
        let before = self.state.as_ref().filter(|_| has_exits).map(|state| state.conditions.clone());
        self.apply(stmt);
        self.forget_forms(stmt.blocks().map(Vec::as_slice));
        if let (Some(before), Some(state)) = (before, &mut self.state) {
            join_conditions(&mut state.conditions, &before);
        }
    }

    fn apply(&mut self, stmt: &mut Stmt) {
        let is_assumed = self.bounds.trusting && stmt.failed_test().is_some_and(|test| !test.is_literal());
        match &mut stmt.kind {
            StmtKind::If { condition, .. } if is_assumed => self.state = self.branch(condition).1,
            StmtKind::Assign(var, value) if value.ty.is_float() => {
                let range = self.eval_float(value);
                if self.recording {
                    self.note_sum(*var, value, Interval::all(value.ty));
                    self.note_form(*var, value);
                }
                self.state.iter_mut().for_each(|state| state.set_float(*var, range));
            }
            StmtKind::Assign(var, value) => {
                let range = self.eval(value);
                if self.recording {
                    self.note_sum(*var, value, range);
                    self.note_form(*var, value);
                }
                self.assign(*var, range);
            }
            StmtKind::If { condition, then, otherwise } => {
                let (when_true, when_false) = self.branch(condition);
                self.state = when_true;
                self.block(then);
                self.forget_forms([then.as_slice()]);
                let after_then = std::mem::replace(&mut self.state, when_false);
                self.block(otherwise);
                self.state = join(after_then, self.state.take());
            }
            StmtKind::While { .. } | StmtKind::For(_) => self.repeat(stmt),
            StmtKind::Scope(label, body) => {
                self.block(body);
                self.state = join(self.state.take(), self.labels.remove(label).flatten());
            }
            StmtKind::Leave(label) => {
                let earlier = self.labels.remove(label).flatten();
                self.labels.insert(*label, join(earlier, self.state.take()));
            }
            kind @ (StmtKind::Break | StmtKind::Continue) => {
                if let Some(jumps) = self.jumps.last_mut() {
                    let arrivals = if *kind == StmtKind::Break { &mut jumps.breaks } else { &mut jumps.continues };
                    *arrivals = join(arrivals.take(), self.state.take());
                }
            }
            StmtKind::Return(values) => {
                let range = values.iter_mut().fold(Interval::EMPTY, |_, value| self.eval(value));
                if self.recording && values.len() == 1 {
                    self.returned = self.returned.join(range);
                }
                self.state = None;
            }
            kind => {
                match kind {
                    StmtKind::Call { callee, args, .. } => self.call(*callee, args),
                    _ => stmt.each_operand_mut(&mut |operand| _ = self.eval(operand)),
                }
                self.note_update(stmt);
                self.forget_forms([std::slice::from_ref(stmt)]);
                for &var in stmt.assigned() {
                    let range = match &stmt.kind {
                        StmtKind::Call { callee, .. } => self.result_of(*callee, self.types[var.0]),
                        _ => Interval::all(self.types[var.0]),
                    };
                    self.sums.start(var, range);
                    self.assign(var, range);
                }
            }
        }
    }

    fn assign(&mut self, var: VarId, range: Interval) {
        self.state.iter_mut().for_each(|state| state.floats.retain(|(known, _)| *known != var));
        if let Some(state) = self.state.as_mut().filter(|_| self.types[var.0].limits().is_some()) {
            state.vars.set(var.0, range);
            state.conditions.retain(|(expr, _)| !expr.reads(var));
            if self.recording {
                self.assigned[var.0] = self.assigned[var.0].join(range);
            }
        }
    }

    fn repeat(&mut self, stmt: &mut Stmt) {
        let key = (&*stmt).into();
        let mut carried = self.loops.remove(&key).unwrap_or_else(|| self.assigned_in(stmt));
        let (counter, turns) = match &mut stmt.kind {
            StmtKind::For(range) => self.count(range),
            _ => (Interval::EMPTY, Interval::new(0, i128::MAX)),
        };
        self.note_loop(stmt, turns);
        let Some(head) = &mut self.state else { return };
        head.floats.retain(|(var, _)| !stmt.any(&mut |inner| inner.assigned().contains(var)));
        for entry in &carried {
            head.conditions.retain(|(expr, _)| !expr.reads(entry.var));
            // One that has no value yet is assigned in each turn before it is read.
            let before = head.vars.get(entry.var.0);
            if !before.is_empty() {
                let narrows = self.recording && !entry.found.is_empty();
                head.vars.set(entry.var.0, before.join(if narrows { entry.found } else { entry.assumed }));
            }
        }
        let head = head.clone();

        let mut at_end = match &mut stmt.kind {
            StmtKind::While { condition, .. } => {
                let (when_true, when_false) = self.branch(condition);
                self.state = when_true;
                when_false
            }
            StmtKind::For(range) => {
                self.assign(range.counter, counter);
                if range.step.as_int().is_some_and(|step| step > 0) {
                    self.constrain(&range.stop, Interval::new(counter.low + 1, i128::MAX));
                    self.note_order(
                        Comparison::Less,
                        &Expr::new(ExprKind::Var(range.counter), range.stop.ty),
                        &range.stop,
                    );
                }
                Some(head.clone())
            }
            _ => unreachable!("only loops repeat"),
        };
        self.jumps.push(Jumps::default());
        let runs = self.sums.enter(turns.high);
        stmt.blocks_mut().for_each(|body| self.block(body));
        self.sums.leave(runs);
        let Jumps { breaks, continues } = self.jumps.pop().unwrap_or_default();

        let back = join(self.state.take(), continues);
        if let Some(back) = back.as_ref().filter(|_| !self.recording) {
            for entry in carried.iter_mut().filter(|entry| !head.vars.get(entry.var.0).is_empty()) {
                let (at_head, ty) = (head.vars.get(entry.var.0), self.types[entry.var.0]);
                entry.found = back.vars.get(entry.var.0);
                if at_head.join(entry.found) != at_head {
                    entry.assumed = match entry.times_grown {
                        _ if self.pass >= MOST_PASSES => Interval::all(ty),
                        0..PATIENCE => entry.assumed.join(entry.found),
                        _ => at_head.widened(entry.found, ty),
                    };
                    entry.times_grown += 1;
                    self.changed = true;
                }
            }
            if self.pass >= MOST_PASSES {
                carried.iter_mut().for_each(|entry| entry.assumed = Interval::all(self.types[entry.var.0]));
            }
        }
        // A loop that takes a turn has set the flags that it always sets.
        if let (Some(at_end), Some(back), 1..) = (&mut at_end, back, turns.low) {
            for var in carried.iter().map(|entry| entry.var.0).filter(|&var| self.types[var] == DType::Bool) {
                at_end.vars.set(var, back.vars.get(var));
            }
        }
        self.loops.insert(key, carried);
        self.state = join(at_end, breaks);
    }

    fn assigned_in(&self, stmt: &Stmt) -> Vec<Carried> {
        let mut vars: Vec<_> = stmt.blocks().flat_map(|body| assigned_in(body)).collect();
        vars.retain(|var: &VarId| self.types[var.0].limits().is_some());
        vars.sort_unstable();
        vars.dedup();
        vars.into_iter()
            .map(|var| Carried { var, assumed: Interval::EMPTY, found: Interval::EMPTY, times_grown: 0 })
            .collect()
    }

    /// The values of a loop's counter, and how many turns it takes. The least is 0 or 1.
    fn count(&mut self, range: &mut For) -> (Interval, Interval) {
        let (start, stop, step) = (self.eval(&mut range.start), self.eval(&mut range.stop), self.eval(&mut range.step));
        // With one start and one step, as over tiles, the last value may be well short of the stop.
        let reach = (stop.high - 1 - start.low).max(0);
        let short_by = if start.is_single() && step.is_single() && step.low > 0 { reach % step.low } else { 0 };
        let (values, last) = match (step.low >= 0, step.high <= 0) {
            (true, _) => {
                (Interval::new(start.low, start.low + reach - short_by), Interval::exactly(stop.high - 1 + step.high))
            }
            (_, true) => {
                (Interval::new((stop.low + 1).min(start.high), start.high), Interval::exactly(stop.low + 1 + step.low))
            }
            _ => (start.join(stop), Interval::all(DType::U64)),
        };
        let creeping =
            values.creeping || self.bounds.trusting && start.creeping && (stop.creeping || step.is_small_step());
        if self.recording {
            let has_sign = step.low >= 0 || step.high <= 0;
            range.simple = has_sign && (last.fits(DType::I64) || creeping && step.fits(DType::I32));
            range.short = values.high - values.low < SHORT;
            self.assigned[range.counter.0] = start.join(stop).join(last).join(step);
            self.sums.start(range.counter, values);
        }
        let takes_a_turn = step.low >= 0 && start.high < stop.low || step.high <= 0 && start.low > stop.high;
        let most_turns = (values.high - values.low) / step.low.max(-step.high).max(1) + 1;
        (Interval { creeping, ..values }, Interval::new(takes_a_turn.into(), most_turns))
    }

    pub fn result_of(&self, callee: FuncId, ty: DType) -> Interval {
        self.results.get(&callee).copied().unwrap_or(Interval::all(ty))
    }

    pub fn call(&mut self, callee: FuncId, args: &mut [Arg]) {
        for (position, arg) in args.iter_mut().enumerate() {
            let range = match arg {
                Arg::Value(value) => self.eval(value),
                Arg::Array(place) | Arg::Tail(place) => {
                    place.indices.iter_mut().fold(Interval::EMPTY, |_, index| self.eval(index))
                }
            };
            if self.recording {
                let known = self.arguments.entry(callee).or_default();
                known.resize(known.len().max(position + 1), Interval::EMPTY);
                known[position] = known[position].join(range);
            }
        }
    }
}
