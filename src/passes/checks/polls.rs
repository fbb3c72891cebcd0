//! Has long work look at whether its launch has been called off: by a fault elsewhere, or on the CPU by the host.
//!
//! The work between two looks is bounded for any launch. A loop that is brief whatever the launch gets no look. A counted
//! one is cut into strips with a look between them, so that its own turns stay as a compiler can vectorise them. Any
//! other looks in each turn. Work is counted in nodes.

use crate::dtype::DType::{I32, I64, U64};
use crate::ir::intrinsic::Cost;
use crate::ir::*;
use crate::passes::barriers::isolate::encloses_barrier;
use crate::passes::duplicate::Duplicate;
use crate::passes::lower::legalise::LESSER;
use crate::target::Machine;
use crate::tuning;

/// The support library's loops go through the bits of a number.
const SUPPORT_TURNS: u64 = 64;
const TYPICAL_LANES: u64 = 8;
const CALL: u64 = tuning::CALL_COST as u64;

/// Every loop is simple, and calls of helpers that loop are followed by a test of whether they stopped. On a GPU, a
/// kernel that has barriers has been isolated.
pub fn add_polls(program: &mut Program, machine: Machine) {
    let mut works = vec![CALL; program.functions.len()];
    let lessers =
        Vec::from_iter(program.functions.iter().map(|function| function.support && &*function.name == LESSER));
    for id in program.callees_first() {
        let function = &mut program.functions[id.0];
        let mut body = std::mem::take(&mut function.body);
        let has_regions = any_stmt(&body, &mut |stmt| matches!(stmt.kind, StmtKind::Items(_)));
        let may_copy = machine != Machine::Gpu && size(&body) <= tuning::MAX_FUNCTION_NODES;
        let mut poller =
            Poller { function, works: &works, lessers: &lessers, machine, may_copy, steers_group: has_regions };
        let work = poller.block(&mut body);
        // OpenCL on a CPU looks cheaply enough to start each work-item with a look.
        if poller.function.recursive
            || id == program.entry
                && matches!(machine, Machine::CpuRuntime { .. })
                && work > tuning::MAX_UNPOLLED_WORK_ITEM
        {
            body.insert(0, poller.poll(0));
        }
        works[id.0] = if function.foreign.is_some() { tuning::MAX_UNPOLLED_BLOCK } else { work };
        function.body = body;
    }
}

struct Poller<'a> {
    function: &'a mut Function,
    /// Of each function: the most work that a call does with no look.
    works: &'a [u64],
    /// Of each function: whether it gives the lesser of its arguments.
    lessers: &'a [bool],
    machine: Machine,
    /// The function can afford a second copy of a small loop.
    may_copy: bool,
    /// The statements at hand are outside the regions of an isolated kernel.
    steers_group: bool,
}

impl Poller<'_> {
    /// The most work between two looks: about a millisecond's.
    fn budget(&self) -> u64 {
        if self.machine == Machine::Gpu { tuning::GPU_POLL_INTERVAL } else { tuning::CPU_POLL_INTERVAL }
    }

    fn poll(&self, work: u64) -> Stmt {
        let is_cancelled = match self.machine {
            Machine::Cpu(_) => Expr::intrinsic(Intrinsic::Cancelled, Vec::new()),
            // A look is slow on a GPU, which therefore makes one only when enough work has added up.
            Machine::CpuRuntime { .. } | Machine::Gpu => {
                Expr::intrinsic(Intrinsic::CancelledAfter, vec![Expr::int(work.into(), I32)])
            }
        };
        let poll = Stmt::when(is_cancelled, vec![StmtKind::Stop.into()]);
        if self.steers_group { StmtKind::Items(vec![poll]).into() } else { poll }
    }

    /// Gives the most work that the block does with no look.
    fn block(&mut self, block: &mut Block) -> u64 {
        let mut total = 0_u64;
        for mut stmt in std::mem::take(block) {
            let steers_group = self.steers_group;
            self.steers_group &= !matches!(stmt.kind, StmtKind::Items(_));
            let inside = stmt.blocks_mut().map(|inner| self.block(inner)).max().unwrap_or(0);
            let inside = periodic_block(&mut stmt).map_or(inside, |(period, _)| inside / period);
            self.steers_group = steers_group;
            let mut work = inside.saturating_add(self.own_work(&stmt));
            if stmt.is_loop() {
                work = self.repeat(stmt, work, block);
            } else {
                block.push(stmt);
            }
            total = total.saturating_add(work);
        }
        total
    }

    fn own_work(&self, stmt: &Stmt) -> u64 {
        let mut work = match stmt.kind {
            StmtKind::Print(..) => tuning::MAX_UNPOLLED_BLOCK,
            StmtKind::Atomic { .. } => CALL,
            _ => 1,
        };
        stmt.each_node(&mut |expr| {
            work += match &expr.kind {
                ExprKind::Math(function, _) if !function.is_instruction() => CALL,
                ExprKind::Intrinsic(overload, _) => match overload.properties().cost {
                    Cost::Free | Cost::Instruction | Cost::Shuffles | Cost::PerLane => 1,
                    Cost::Transposition | Cost::Call => CALL,
                    Cost::CallPerLane => TYPICAL_LANES * CALL,
                },
                _ => 1,
            }
        });
        stmt.each_call(&mut |callee, _| work = work.saturating_add(self.works[callee.0]));
        work
    }

    /// Adds to `out` a loop whose turns each do this much work, and gives the most that it does with no look.
    fn repeat(&mut self, mut stmt: Stmt, turn: u64, out: &mut Block) -> u64 {
        let range = if let StmtKind::For(range) = &stmt.kind { Some(&**range) } else { None };
        let is_support = self.function.support || matches!(stmt.origin(), Some(Origin::Support | Origin::Statement));
        let is_bounded_by_driver = !stmt.is_source_loop() && range.is_some_and(|range| range.short);
        let work = match range.and_then(|range| most_turns(range, out, self.lessers)) {
            _ if is_support => Some(turn.saturating_mul(SUPPORT_TURNS)),
            Some(turns) => Some(turn.saturating_mul(turns)).filter(|&work| work <= self.budget()),
            None => (is_bounded_by_driver && turn <= tuning::MAX_UNPOLLED_BLOCK).then_some(turn),
        };
        if let Some(work) = work {
            out.push(stmt);
            return work;
        }
        let turns = self.budget() / turn;
        let has_small_step = range.is_some_and(|range| range.step.facts.fits_i32 || range.step.ty == I32);
        if has_small_step && turns >= tuning::MIN_STRIP_TURNS && !is_bounded_by_driver && !encloses_barrier(&stmt) {
            self.cut_into_strips(stmt, 1 << turns.ilog2(), out);
            return self.budget();
        }
        // A loop that already does something now and then can look at the same time.
        if let StmtKind::While { body, .. } = &mut stmt.kind
            && let Some((period, seldom)) = body.iter_mut().find_map(periodic_block)
            && turn.saturating_mul(period) <= self.budget()
        {
            seldom.insert(0, self.poll(0));
            out.push(stmt);
            return turn * period;
        }
        // The loops inside most often take few turns.
        let poll = self.poll(turn.min(tuning::MAX_UNPOLLED_BLOCK / 4));
        stmt.blocks_mut().for_each(|body| body.insert(0, poll.clone()));
        out.push(stmt);
        turn
    }

    /// A small loop on a CPU also stays as it is, for when one strip would hold it.
    fn cut_into_strips(&mut self, stmt: Stmt, turns: u64, out: &mut Block) {
        let StmtKind::For(range) = &stmt.kind else { unreachable!("only a counted loop has strips") };
        if !self.may_copy || size(&range.body) > tuning::MAX_UNSTRIPPED_NODES || !range.start.is_harmless() {
            return self.strips(stmt, turns, out);
        }
        let (is_long, mut then) = (takes_more_than(turns, range, &range.start), Block::new());
        let condition = if matches!(self.machine, Machine::Cpu(_)) { is_long.rarely() } else { is_long };
        let copy = Duplicate::default().of(self.function, &stmt);
        self.strips(copy, turns, &mut then);
        out.push(StmtKind::If { condition, then, otherwise: vec![stmt] }.into());
    }

    fn strips(&mut self, mut stmt: Stmt, turns: u64, out: &mut Block) {
        let StmtKind::For(range) = &mut stmt.kind else { unreachable!("only a counted loop has strips") };
        let (from, to, after) =
            (self.function.add_twin(range.counter), self.function.add_twin(range.counter), self.function.add_label());
        self.function.vars[from.0].name = "strip_start".into();
        self.function.vars[to.0].name = "strip_end".into();
        let (first, last) = (self.function.read(from), self.function.read(to));
        let whole_strip = first.clone().to(I64).plus(reach(turns, range)).to(first.ty);
        let end = Expr::select(takes_more_than(turns, range, &first), whole_strip, range.stop.clone());
        let is_last = Expr::compare(Comparison::Equal, last.clone(), range.stop.clone());

        out.push(Stmt::assign(from, std::mem::replace(&mut range.start, first)));
        range.stop = last.clone();
        replace_escaping_jumps(&mut range.body, &mut |jump, out| {
            out.push(if jump.kind == StmtKind::Break { StmtKind::Leave(after).into() } else { jump })
        });
        let strip = vec![
            Stmt::assign(to, end),
            stmt,
            Stmt::when(is_last, vec![StmtKind::Break.into()]),
            Stmt::assign(from, last),
            self.poll(self.budget()),
        ];
        out.push(StmtKind::Scope(after, vec![Stmt::forever(strip)]).into());
    }
}

/// The statements that a turn of a loop runs only once in so many.
fn periodic_block(stmt: &mut Stmt) -> Option<(u64, &mut Block)> {
    let StmtKind::If { condition, then, .. } = &mut stmt.kind else { return None };
    Some((condition.operands_of(Intrinsic::Periodically)?[1].as_int()? as u64, then))
}

/// How far the counter moves in this many turns.
fn reach(turns: u64, range: &For) -> Expr {
    range.step.clone().to(I64).times(number(turns as usize))
}

/// Whether the loop has more than this many turns left at `from`.
fn takes_more_than(turns: u64, range: &For, from: &Expr) -> Expr {
    let (start, stop, reach) = (from.clone().to(I64), range.stop.clone().to(I64), reach(turns, range));
    let (low, high, length) =
        if range.step.facts.non_negative { (start, stop, reach) } else { (stop, start, number(0).minus(reach)) };
    let is_narrow = |bound: &Expr| bound.facts.fits_i32 || bound.ty == I32;
    if is_narrow(from) && is_narrow(&range.stop) || low.facts.non_negative && high.facts.non_negative {
        return Expr::compare(Comparison::Greater, high.minus(low), length);
    }
    let distance = Expr::binary(BinaryOp::Subtract, high.clone().to(U64), low.clone().to(U64));
    Expr::compare(Comparison::Less, low, high).and(Expr::compare(Comparison::Greater, distance, length.to(U64)))
}

/// How many turns a loop takes at most, if its bounds lie a constant apart. `earlier` comes just before it.
fn most_turns(range: &For, earlier: &[Stmt], lessers: &[bool]) -> Option<u64> {
    let step = range.step.as_int().map_or(1, i128::abs).max(1);
    let stops = match &range.stop.kind {
        ExprKind::Select(parts) if range.step.facts.non_negative && is_lesser(parts) => parts[1..].iter().collect(),
        ExprKind::Call(callee, args) if range.step.facts.non_negative && lessers[callee.0] => {
            args.iter().filter_map(|arg| if let Arg::Value(value) = arg { Some(value) } else { None }).collect()
        }
        _ => vec![&range.stop],
    };
    let (base, start) = base_and_offset(&range.start, earlier);
    let stops = stops.iter().map(|stop| base_and_offset(stop, earlier)).filter(|stop| stop.0 == base);
    stops.filter_map(|(_, stop)| u64::try_from(((stop - start).abs() + step - 1) / step).ok()).min()
}

fn is_lesser([condition, a, b]: &[Expr; 3]) -> bool {
    matches!(&condition.kind, ExprKind::Compare(Comparison::Less, pair) if pair[0] == *a && pair[1] == *b)
}

/// An integer as a constant added to something else, or to nothing.
fn base_and_offset<'a>(value: &'a Expr, earlier: &'a [Stmt]) -> (Option<&'a ExprKind>, i128) {
    /// How many statements back a bound's variable is looked for.
    const NEAR: usize = 8;
    match &value.kind {
        ExprKind::Literal(Literal::Int(constant), _) => (None, *constant),
        ExprKind::Convert(inner) if inner.ty.is_integer() => base_and_offset(inner, earlier),
        ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), pair) if let Some(constant) = pair[1].as_int() => {
            let (base, offset) = base_and_offset(&pair[0], earlier);
            (base, if *op == BinaryOp::Add { offset + constant } else { offset - constant })
        }
        ExprKind::Var(var) => {
            let near = &earlier[earlier.len().saturating_sub(NEAR)..];
            let at = near.iter().rposition(|stmt| stmt.any(&mut |inner| inner.assigned().contains(var)));
            match at.map(|at| (&near[at].kind, &near[..at])) {
                Some((StmtKind::Assign(_, given), before)) if given.is_stable() && !given.reads(*var) => {
                    base_and_offset(given, before)
                }
                _ => (Some(&value.kind), 0),
            }
        }
        other => (Some(other), 0),
    }
}
