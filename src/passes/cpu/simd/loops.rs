//! Chooses how each loop of a gang meets the rows that its lanes walk along: by gathers, by strips, or lane by lane.

use super::along::{self, Candidates};
use super::plan::{Setting, Vectors, uses_64_bits};
use super::{distribute, groups, strips};
use crate::analysis::lanes::Shapes;
use crate::analysis::subscripts::Turn;
use crate::ir::*;
use crate::tuning;

/// What may be done to a kernel's loops.
#[derive(Clone, Copy, Default)]
pub struct Freedom {
    /// Its arrays do not overlap, and it is small enough.
    pub may_restructure: bool,
    /// Floats may be added in any order.
    pub may_reassociate: bool,
    /// Whatever can be done is, whether or not that should pay.
    pub is_forced: bool,
}

/// For a kernel that runs as scalars: gives vectors to the loops that can have them, if any can.
pub fn vectorise_loops(kernel: &mut Function, items: &mut Block, setting: &Setting) -> Option<Vectors> {
    let Setting { cpu, freedom, effects, autovectoriser, .. } = *setting;
    if !freedom.may_restructure || !any_stmt(items, &mut Stmt::is_loop) {
        return None;
    }
    let candidates = along::candidates(kernel, items, freedom.may_reassociate);
    let with = |kernel: &mut Function, vectors: Vectors| {
        let (mut items, mut has_any) = (items.clone(), false);
        rewrite(&mut items, &mut |stmt, out| match &stmt.kind {
            StmtKind::For(range)
                if let Some(sums) = candidates.get(&range.counter)
                    && (freedom.is_forced || range.turns > Some(tuning::MAX_UNROLLED_TURNS as f64))
                    && !autovectoriser.is_narrow_loop(kernel, &stmt) =>
            {
                has_any = true;
                out.extend(along::vectorise_along(kernel, (**range).clone(), sums, vectors, effects))
            }
            _ => out.push(stmt),
        });
        has_any.then_some(items)
    };
    let mut vectors = Vectors::single(cpu, false);
    let mut vectorised = with(kernel, vectors)?;
    if uses_64_bits(&vectorised) {
        vectors = Vectors::single(cpu, true);
        vectorised = with(kernel, vectors)?;
    }
    *items = vectorised;
    Some(vectors)
}

/// Cuts loops into strips. Those that are to run lane by lane become regions, which run for each work-item in turn, and
/// are given back with their sums.
pub fn restructure(function: &mut Function, items: &mut Block, freedom: Freedom, width: usize) -> Candidates {
    if !freedom.may_restructure {
        return Candidates::default();
    }
    if !freedom.may_reassociate {
        let candidates = along::candidates(function, items, true);
        distribute::distribute(function, items, &candidates, width, freedom.is_forced);
    }
    let candidates = along::candidates(function, items, freedom.may_reassociate);
    let original = Function { vars: function.vars.clone(), arrays: function.arrays.clone(), ..Function::default() };
    let shapes = Shapes::by_lane(&original, items);
    rewrite(items, &mut |stmt, out| {
        let StmtKind::For(mut range) = stmt.kind else { return out.push(stmt) };
        let (turn, turns) = (Turn::of(&mut range), range.turns.unwrap_or(tuning::ASSUMED_TURNS));
        let is_shared =
            |array: ArrayId| original.arrays.get(array.0).is_some_and(|array| array.space != Space::Private);
        let gathers =
            turn.accesses.iter().any(|access| is_shared(access.array) && shapes.of(&access.offset).is_scattered());
        let has_region = any_stmt(&range.body, &mut |inner| matches!(inner.kind, StmtKind::Items(_)));
        let streams = match gathers && !range.is_fallback && !has_region {
            true => strips::streams(function, &range, &turn, &shapes),
            false => Vec::new(),
        };
        // A forced form takes strips for the loops that carry sums, so that tests meet both.
        let is_along = candidates.get(&range.counter).is_some_and(|sums| {
            let is_long = turns >= tuning::MIN_TURNS_ALONG * if sums.is_empty() { 1.0 } else { 2.0 };
            gathers && (is_long || freedom.is_forced && (streams.is_empty() || sums.is_empty()))
        });
        if is_along {
            out.push(StmtKind::Items(vec![Stmt { kind: StmtKind::For(range), span: stmt.span }]).into());
        } else if !streams.is_empty() && (turns >= tuning::MIN_STRIPPED_TURNS || freedom.is_forced) {
            strips::cut(function, *range, &streams, out);
        } else {
            out.push(Stmt { kind: StmtKind::For(range), span: stmt.span });
        }
    });
    let original = Function { vars: function.vars.clone(), arrays: function.arrays.clone(), ..Function::default() };
    let shapes = Shapes::by_lane(&original, items);
    groups::group_accesses(function, items, &shapes);
    candidates
}
