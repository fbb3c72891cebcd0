//! Lets the serial kernel stop at a `prange`, and find its way back there when it is launched again.
//!
//! The loops are numbered from 1 in the order of the source. While the variable `sought` holds a loop's number, the
//! kernel skips every statement and takes the branches that lead to that loop. There it becomes zero.

use std::collections::BTreeMap;

use super::Serial;
use super::data_flow::{Output, Sharing};
use super::outline::{Outlined, outline};
use crate::abi::function::{IN_ORDER, Loop, Word};
use crate::diagnostic::Span;
use crate::dtype::DType::{Bool, I64, U64};
use crate::ir::*;

struct Resumer<'a> {
    serial: &'a mut Serial,
    surveyed: std::vec::IntoIter<Option<Sharing>>,
    reached: Word,
    sharers: Word,
    sought: VarId,
    saved: BTreeMap<VarId, Word>,
    /// The variables that steer the `for` loops around the statement at hand.
    steering: Vec<VarId>,
    loops: Vec<(Function, Loop)>,
}

/// Gives the new body, and the kernel of each loop that is shared out.
pub fn make_resumable(
    serial: &mut Serial,
    body: Block,
    surveyed: Vec<Option<Sharing>>,
    [reached, sharers]: [Word; 2],
) -> (Block, Vec<(Function, Loop)>) {
    let sought = serial.function.add_var("sought", I64);
    let (saved, steering, loops) = (BTreeMap::new(), Vec::new(), Vec::new());
    let mut resumer =
        Resumer { serial, surveyed: surveyed.into_iter(), reached, sharers, sought, saved, steering, loops };
    let body = resumer.block(body);

    let serial = &*resumer.serial;
    let mut out = vec![Stmt::assign(sought, serial.load(reached))];
    for (&var, &word) in &resumer.saved {
        let restore = Stmt::assign(var, serial.load(word));
        let mut is_assigned = |stmt: &Stmt| stmt.assigned().contains(&var);
        if !serial.function.is_param(Holder::Var(var)) {
            out.push(restore);
        } else if any_stmt(&body, &mut is_assigned) {
            out.push(Stmt::when(resumer.is_running().negated(), vec![restore]));
        }
    }
    out.extend(body);
    out.push(serial.store(reached, Expr::zero(I64)));
    (out, resumer.loops)
}

impl Resumer<'_> {
    fn sought_is(&self, comparison: Comparison, number: usize) -> Expr {
        Expr::compare(comparison, self.serial.function.read(self.sought), Expr::int(number as i128, I64))
    }

    fn is_running(&self) -> Expr {
        self.sought_is(Comparison::Equal, 0)
    }

    /// Whether the kernel is running, or seeks one of the loops so far.
    fn has_arrived(&self) -> Expr {
        self.sought_is(Comparison::LessEqual, self.loops.len())
    }

    fn block(&mut self, block: Block) -> Block {
        let (mut out, mut plain) = (Block::new(), Block::new());
        for stmt in block {
            let before = self.loops.len();
            let code = self.statement(stmt);
            if self.loops.len() == before {
                plain.extend(code);
                continue;
            }
            if !plain.is_empty() {
                out.push(Stmt::when(self.is_running(), std::mem::take(&mut plain)));
            }
            out.push(Stmt::when(self.has_arrived(), code));
        }
        // A block is entered only to run, or to seek a loop within it.
        out.extend(plain);
        out
    }

    fn statement(&mut self, stmt: Stmt) -> Block {
        let (before, span) = (self.loops.len(), stmt.span);
        let sharing = if stmt.is_prange() { self.surveyed.next().flatten() } else { None };
        let kind = match (stmt.kind, sharing) {
            (StmtKind::For(range), Some(sharing)) => return self.hand_over(*range, span, &sharing),
            (StmtKind::For(range), None) => return self.for_loop(*range, span),
            (StmtKind::If { mut condition, then, otherwise }, _) => {
                let then = self.block(then);
                let is_in_then = self.has_arrived();
                let otherwise = self.block(otherwise);
                if self.loops.len() > before {
                    condition = Expr::select(self.is_running(), condition, is_in_then);
                }
                StmtKind::If { condition, then, otherwise }
            }
            (StmtKind::While { mut condition, body, origin }, _) => {
                let body = self.block(body);
                if self.loops.len() > before {
                    condition = self.is_running().negated().or(condition);
                }
                StmtKind::While { condition, body, origin }
            }
            (StmtKind::Scope(label, body), _) => StmtKind::Scope(label, self.block(body)),
            (kind, _) => kind,
        };
        vec![Stmt { kind, span }]
    }

    /// One with a `prange` inside becomes a `while` loop, whose state can be saved.
    fn for_loop(&mut self, range: For, span: Span) -> Block {
        let function = &mut self.serial.function;
        let (before, next, goes_on) =
            (self.loops.len(), function.add_var("next", I64), function.add_var("goes_on", Bool));
        self.steering.extend([next, goes_on]);
        let range = For { body: self.block(range.body), ..range };
        self.steering.truncate(self.steering.len() - 2);
        if self.loops.len() == before {
            return vec![Stmt { kind: StmtKind::For(Box::new(range)), span }];
        }

        let For { counter, start, stop, step, mut body, origin, .. } = range;
        let function = &self.serial.function;
        let rises = || Expr::compare(Comparison::Greater, step.clone(), Expr::zero(I64));
        let ahead = |comparison| Expr::compare(comparison, function.read(next), stop.clone());
        let has_a_turn = Expr::select(rises(), ahead(Comparison::Less), ahead(Comparison::Greater));
        // Distances are unsigned, so that a step past the end of `int` ends the loop.
        let distance = |from: Expr, to: Expr| {
            let between =
                |low: &Expr, high: &Expr| Expr::binary(BinaryOp::Subtract, high.clone().to(U64), low.clone().to(U64));
            Expr::select(rises(), between(&from, &to), between(&to, &from))
        };
        let (left, stride) = (distance(function.read(next), stop.clone()), distance(Expr::zero(I64), step.clone()));
        let start_turn = vec![
            Stmt::assign(counter, function.read(next)),
            Stmt::assign(goes_on, Expr::compare(Comparison::Greater, left, stride)),
            Stmt::assign(next, Expr::binary(BinaryOp::Add, function.read(next), step.clone())),
        ];
        body.insert(0, Stmt::when(self.is_running(), start_turn));
        let condition = self.is_running().negated().or(function.read(goes_on));
        vec![
            Stmt::when(self.is_running(), vec![Stmt::assign(next, start), Stmt::assign(goes_on, has_a_turn)]),
            Stmt { kind: StmtKind::While { condition, body, origin }, span },
        ]
    }

    /// Saves the variables and returns; or, on the way back, takes up what the loop has left.
    fn hand_over(&mut self, range: For, span: Span, sharing: &Sharing) -> Block {
        let serial = &mut *self.serial;
        let mut stop = Block::new();
        let bounds = [&range.start, &range.stop, &range.step].map(|bound| serial.save(bound.clone(), &mut stop));
        for &var in sharing.live.iter().chain(&self.steering) {
            let value = serial.function.read(var);
            let word = *self.saved.entry(var).or_insert_with(|| serial.word(value.ty));
            stop.push(serial.store(word, value));
        }
        stop.push(serial.store(self.reached, Expr::int(self.loops.len() as i128 + 1, I64)));
        stop.push(StmtKind::Return(Vec::new()).into());

        let Outlined { kernel, inputs, gather } =
            outline(serial, (&range, span), sharing, |var| self.saved[&var], (bounds, self.sharers));
        let in_order = sharing.outputs.iter().any(|(_, output)| matches!(output, Output::Forgetful(_)));
        let (has_outputs, speculates) = (!sharing.outputs.is_empty(), sharing.speculates);
        self.loops.push((kernel, Loop { bounds, inputs, has_outputs, in_order, speculates }));
        let mut out = vec![Stmt::when(self.is_running(), stop), Stmt::assign(self.sought, Expr::zero(I64))];
        if speculates {
            let serial = &mut *self.serial;
            let is_refused =
                Expr::compare(Comparison::Equal, serial.load(self.sharers), Expr::int(IN_ORDER.into(), I64));
            let mut plain = Block::new();
            let [start, stop, step] = [(&range.start, 0), (&range.stop, 1), (&range.step, 2)].map(|(bound, at)| {
                let value = if bound.is_literal() { bound.clone() } else { serial.load(bounds[at]) };
                serial.function.save_unless_atom("bound", value, &mut plain)
            });
            plain.push(Stmt::from(For { start, stop, step, ..range }).at(span));
            out.push(StmtKind::If { condition: is_refused, then: plain, otherwise: gather }.into());
        } else {
            out.extend(gather);
        }
        out
    }
}
