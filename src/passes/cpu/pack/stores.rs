//! Finds the elements of a short row that a work-item is sure to store, by running its loops over constants.

use std::ops::Range;

use crate::ir::*;
use crate::passes::loops::unroll::Constants;

/// The most statements that are followed, and the most turns of one loop.
const PATIENCE: usize = 10_000;
const MOST_TURNS: i128 = 64;

/// The runs of offsets that `items` stores unless it faults, if it can store no others.
pub fn certain_runs(
    items: &[Stmt],
    array: ArrayId,
    length: usize,
    offset: impl Fn(&Place) -> Expr,
) -> Option<Vec<Range<usize>>> {
    let mut walk = Walk { array, offset, is_stored: vec![false; length], has_doubts: false, steps: 0 };
    walk.block(items, &mut Constants::default());
    let (mut runs, mut start) = (Vec::new(), 0);
    for run in walk.is_stored.chunk_by(|a, b| a == b) {
        runs.extend(run[0].then_some(start..start + run.len()));
        start += run.len();
    }
    (!walk.has_doubts || !walk.is_stored.contains(&false)).then_some(runs)
}

struct Walk<F> {
    array: ArrayId,
    offset: F,
    is_stored: Vec<bool>,
    /// Some store may or may not be made, or its offset is not known.
    has_doubts: bool,
    steps: usize,
}

impl<F: Fn(&Place) -> Expr> Walk<F> {
    fn block(&mut self, block: &[Stmt], known: &mut Constants) {
        for (position, stmt) in block.iter().enumerate() {
            self.statement(stmt, known);
            if stmt.may_jump_out() {
                return block[position + 1..].iter().for_each(|rest| self.skip(rest, known));
            }
        }
    }

    fn statement(&mut self, stmt: &Stmt, known: &mut Constants) {
        self.steps += 1;
        match &stmt.kind {
            _ if self.steps > PATIENCE => self.skip(stmt, known),
            StmtKind::Assign(var, value) => known.set(*var, known.value_of(value)),
            StmtKind::Store(place, _) if place.array == self.array => {
                let at = known.value_of(&(self.offset)(place)).and_then(|at| usize::try_from(at).ok());
                *at.and_then(|at| self.is_stored.get_mut(at)).unwrap_or(&mut self.has_doubts) = true;
            }
            StmtKind::If { condition, then, otherwise } if let Some(holds) = known.value_of(condition) => {
                self.block(if holds == 0 { otherwise } else { then }, known)
            }
            StmtKind::For(range)
                if !has_escaping_jump(&range.body)
                    && let Some(values) = known.turns_of(range, MOST_TURNS) =>
            {
                for value in values {
                    known.set(range.counter, Some(value));
                    self.block(&range.body, known);
                }
            }
            StmtKind::Scope(_, body) => self.block(body, known),
            _ => self.skip(stmt, known),
        }
    }

    fn skip(&mut self, stmt: &Stmt, known: &mut Constants) {
        known.forget(stmt);
        self.has_doubts |=
            stmt.any(&mut |inner| matches!(&inner.kind, StmtKind::Store(at, _) if at.array == self.array));
    }
}
