//! Turns any nest of barriers into one loop with one barrier, in which a variable says what state runs next.
//!
//! No path can then miss a barrier. The price is that every variable lasts across it.

use rustc_hash::FxHashMap;

use crate::dtype::DType::{I32, I64};
use crate::ir::*;
use crate::passes::barriers::isolate::encloses_barrier;
use crate::passes::lower::loops::expand_clears;

const END: usize = 0;
const START: usize = 1;

/// The kernel has been isolated, so its group stays together outside the statements that hold no barrier.
pub fn run_as_state_machine(kernel: &mut Function) {
    let mut body = std::mem::take(&mut kernel.body);
    expand_clears(kernel, &mut body, |_| true);
    let (next, turn, end) = (kernel.add_var("stage", I32), kernel.add_label(), kernel.add_label());
    let mut machine = StateMachine {
        kernel,
        next,
        turn,
        closed: Block::new(),
        open: State { number: START, end, code: Block::new() },
        count: START,
        loops: Vec::new(),
        scopes: FxHashMap::default(),
        looks: false,
        shared: None,
    };
    machine.block(body);
    machine.go_on_in(END);
    let StateMachine { kernel, closed, looks, shared, .. } = machine;

    let mut turn = vec![StmtKind::Scope(turn, closed).into(), Stmt::barrier(BarrierKind::PLAIN)];
    if looks {
        turn.push(Stmt::when(Expr::intrinsic(Intrinsic::AnyStopped, Vec::new()), vec![Stmt::assign(next, state(END))]));
    }
    turn.extend(shared.map(|var| Stmt::assign(var, Expr::intrinsic(Intrinsic::Broadcast, vec![kernel.read(var)]))));
    let is_over = Expr::compare(Comparison::Equal, kernel.read(next), state(END));
    turn.push(Stmt::when(is_over, vec![StmtKind::Break.into()]));
    kernel.body = declared_ahead(kernel, &turn);
    kernel.body.extend([Stmt::assign(next, state(START)), Stmt::forever(turn)]);
}

fn state(number: usize) -> Expr {
    Expr::int(number as i128, I32)
}

/// A mention of each variable and array, so that it is declared outside the loop and lasts from turn to turn.
fn declared_ahead(kernel: &Function, turn: &[Stmt]) -> Block {
    let mut vars = assigned_in(turn);
    vars.sort_unstable();
    vars.dedup();
    vars.retain(|&var| !kernel.is_param(Holder::Var(var)));
    let arrays = (0..kernel.arrays.len()).map(ArrayId);
    let arrays =
        arrays.filter(|&id| kernel.arrays[id.0].space == Space::Private && !kernel.is_param(Holder::Array(id)));
    let zeros = vars.into_iter().map(|var| Stmt::assign(var, Expr::zero(kernel.vars[var.0].ty)));
    zeros.chain(arrays.map(|id| StmtKind::Declare(id, Vec::new()).into())).collect()
}

struct State {
    number: usize,
    end: Label,
    code: Block,
}

struct StateMachine<'a> {
    kernel: &'a mut Function,
    /// The number of the state that runs next: later in this turn if it lies ahead, and else in the next turn.
    next: VarId,
    turn: Label,
    closed: Block,
    open: State,
    count: usize,
    /// Where `continue` and `break` go, in each loop that is open.
    loops: Vec<[usize; 2]>,
    scopes: FxHashMap<Label, usize>,
    /// Each turn must end by looking for a failure.
    looks: bool,
    /// What each turn ends by sharing.
    shared: Option<VarId>,
}

impl StateMachine<'_> {
    fn new_states<const N: usize>(&mut self) -> [usize; N] {
        [(); N].map(|()| {
            self.count += 1;
            self.count
        })
    }

    fn jump(&self, to: usize) -> Block {
        vec![Stmt::assign(self.next, state(to)), StmtKind::Leave(self.open.end).into()]
    }

    /// Ends the open state by going `to` one, and opens another.
    fn switch(&mut self, to: usize, opened: usize) {
        let opened = State { number: opened, end: self.kernel.add_label(), code: Block::new() };
        let State { number, end, mut code } = std::mem::replace(&mut self.open, opened);
        if !code.last().is_some_and(Stmt::is_jump) {
            code.push(Stmt::assign(self.next, state(to)));
        }
        let is_due = Expr::compare(Comparison::Equal, self.kernel.read(self.next), state(number));
        self.closed.push(Stmt::when(is_due, vec![StmtKind::Scope(end, code).into()]));
    }

    fn go_on_in(&mut self, number: usize) {
        self.switch(number, number);
    }

    fn wait(&mut self) {
        let [after] = self.new_states();
        self.open.code.extend([Stmt::assign(self.next, state(after)), StmtKind::Leave(self.turn).into()]);
        self.go_on_in(after);
    }

    fn unless(&mut self, condition: Expr, to: usize) {
        self.open.code.push(Stmt::when(condition.negated(), self.jump(to)));
    }

    fn block(&mut self, block: Block) {
        block.into_iter().for_each(|stmt| self.statement(stmt));
    }

    fn statement(&mut self, mut stmt: Stmt) {
        stmt.each_node_mut(&mut |expr| {
            if let ExprKind::Intrinsic(Overload { intrinsic: Intrinsic::Broadcast, .. }, mine) = &mut expr.kind {
                let shared = *self.shared.get_or_insert_with(|| self.kernel.add_var("shared", I64));
                self.open.code.push(Stmt::assign(shared, mine[0].take()));
                self.wait();
                *expr = self.kernel.read(shared);
            }
        });
        let is_nest = encloses_barrier(&stmt);
        match stmt.kind {
            StmtKind::Barrier(_) => self.wait(),
            StmtKind::If { condition, .. } if condition.calls(Intrinsic::AnyStopped) => {
                self.looks = true;
                self.wait();
            }
            StmtKind::If { condition, then, otherwise } if is_nest => {
                let [other, after] = self.new_states();
                self.unless(condition, other);
                self.block(then);
                self.switch(after, other);
                self.block(otherwise);
                self.go_on_in(after);
            }
            StmtKind::While { condition, body, .. } if is_nest => self.repeat(condition, body, Block::new()),
            StmtKind::For(range) if is_nest => {
                let counter = self.kernel.read(range.counter);
                let condition = range.condition(counter.clone());
                self.open.code.push(Stmt::assign(range.counter, range.start));
                self.repeat(condition, range.body, vec![Stmt::assign(range.counter, counter.plus(range.step))]);
            }
            StmtKind::Scope(label, body) if is_nest => {
                let [after] = self.new_states();
                self.scopes.insert(label, after);
                self.block(body);
                self.go_on_in(after);
            }
            kind => self.plain(Stmt { kind, ..stmt }),
        }
    }

    fn repeat(&mut self, condition: Expr, body: Block, step: Block) {
        let [head, foot, after] = self.new_states();
        self.go_on_in(head);
        self.unless(condition, after);
        self.loops.push([foot, after]);
        self.block(body);
        self.loops.pop();
        self.go_on_in(foot);
        self.open.code.extend(step);
        self.switch(head, after);
    }

    /// A statement that holds no barrier.
    fn plain(&mut self, stmt: Stmt) {
        let mut code = vec![stmt];
        replace_escaping_jumps(&mut code, &mut |jump, out| match (&jump.kind, self.loops.last()) {
            (StmtKind::Continue, Some(&[to, _])) | (StmtKind::Break, Some(&[_, to])) => out.extend(self.jump(to)),
            (StmtKind::Leave(label), _) => out.extend(self.jump(self.scopes[label])),
            (StmtKind::Return(_), _) => out.extend(self.jump(END)),
            _ => out.push(jump),
        });
        self.open.code.append(&mut code);
    }
}
