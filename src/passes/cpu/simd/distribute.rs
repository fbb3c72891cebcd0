//! Splits a long loop in which only the order of its sums keeps the turns from being independent.
//!
//! For a stretch of turns, each lane then runs along its own rows and leaves the terms in a buffer, and the lanes add their
//! terms side by side. Memory is read in order, and only the buffer is transposed.

use super::along::Candidates;
use crate::analysis::lanes::{Shape, Shapes};
use crate::analysis::subscripts::Turn;
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::passes::queries::lesser;
use crate::tuning;

/// `candidates` has the loops that could have vectors along them if floats might be added in any order.
pub fn distribute(function: &mut Function, items: &mut Block, candidates: &Candidates, width: usize, is_forced: bool) {
    let original = Function { vars: function.vars.clone(), arrays: function.arrays.clone(), ..Function::default() };
    let shapes = Shapes::by_lane(&original, items);
    rewrite(items, &mut |mut stmt, out| {
        if let StmtKind::For(range) = &mut stmt.kind
            && let Some(sums) = candidates.get(&range.counter)
            && let Some(positions) = additions(function, &range.body, sums)
            && [&range.start, &range.stop].iter().all(|bound| bound.is_harmless() && bound.facts.fits_i32)
            && [&range.start, &range.stop].iter().all(|bound| shapes.of(bound) == Shape::Uniform)
            && pays(&Turn::of(range), &shapes, positions.len())
            && (is_forced || range.turns >= Some(2.0 * tuning::MIN_TURNS_ALONG))
        {
            let bytes = if is_forced { tuning::FORCED_STRETCH_BYTES } else { tuning::STRETCH_BYTES };
            let widest = positions.iter().map(|&at| function.vars[range.body[at].assigned()[0].0].ty.size()).max();
            let stretch = bytes / widest.unwrap_or(4);
            **range = split(function, (**range).clone(), &positions, stretch, width);
        }
        out.push(stmt);
    });
}

/// Where the body adds to each sum of floats, if it has some, and each gets one term in every turn.
fn additions(function: &Function, body: &[Stmt], sums: &[VarId]) -> Option<Vec<usize>> {
    let jumps = has_escaping_jump(body);
    let position = |&sum: &VarId| {
        let mut assigning = (0..body.len()).filter(|&at| assigned_in(&body[at..=at]).contains(&sum));
        assigning.next().filter(|&at| assigning.next().is_none() && term_of(&mut body[at].clone()).is_some())
    };
    let floats = sums.iter().filter(|sum| function.vars[sum.0].ty.is_float());
    floats.map(position).collect::<Option<Vec<_>>>().filter(|positions| !positions.is_empty() && !jumps)
}

fn term_of(stmt: &mut Stmt) -> Option<&mut Expr> {
    let StmtKind::Assign(sum, Expr { kind: ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, pair), .. }) =
        &mut stmt.kind
    else {
        return None;
    };
    let at = pair.iter().position(|side| side.as_var() == Some(*sum))?;
    Some(&mut pair[1 - at])
}

/// Whether strips would have more to transpose than the terms.
fn pays(turn: &Turn, shapes: &Shapes, sums: usize) -> bool {
    let walked = turn.accesses.iter().filter(|access| turn.step_of(access) == Some(1));
    let walked = walked.filter(|access| shapes.of(&access.offset).is_scattered());
    walked.map(|access| 1 + usize::from(access.writes)).sum::<usize>() >= sums + tuning::MIN_SAVED_TRANSPOSITIONS
}

fn split(function: &mut Function, mut range: For, positions: &[usize], stretch: usize, width: usize) -> For {
    let narrow = |expr: Expr| Expr { facts: Facts { fits_i32: true, proven: true, ..expr.facts }, ..expr };
    let (ty, mut body) = (range.start.ty, Block::new());
    let [start, stop] = [&range.start, &range.stop].map(|bound| narrow(bound.clone().to(I64)));
    let counter = function.add_var("stretch", I64);
    let first = narrow(function.read(counter));
    let end = narrow(function.save("end", lesser(&stop, &first.clone().plus(number(stretch))), &mut body));
    // Rows that are a power of two apart would fall into the same sets of the cache.
    let pitch = stretch + tuning::STRETCH_PADDING;
    let row = narrow(function.save("row", narrow(Expr::query(Query::GangLane).times(number(pitch))), &mut body));

    let (at, mut adding) = (function.add_var("at", I64), Block::new());
    for &position in positions {
        let mut addition = range.body[position].clone();
        let Var { name, ty, .. } = function.vars[addition.assigned()[0].0].clone();
        let terms = Array::new(name, ty, Space::Local, vec![Dim::Fixed((width * pitch) as i64)]);
        let terms = function.add_array(Array { is_flat: true, ..terms });
        let place = |past: Expr| Place::at_offset(terms, narrow(row.clone().plus(narrow(past))));
        let stored = Expr::new(ExprKind::Load(place(function.read(at))), ty);
        let term = std::mem::replace(term_of(&mut addition).expect("it adds a term"), stored);
        range.body[position].kind =
            StmtKind::Store(place(function.read(range.counter).to(I64).minus(first.clone())), term);
        adding.push(addition);
    }

    let (origin, turns) = (range.origin, range.turns.unwrap_or(tuning::ASSUMED_TURNS));
    let each = Some(turns.min(stretch as f64));
    let (from, to) = (first.clone().to(ty).proven(), end.clone().to(ty).proven());
    body.push(For { start: from, stop: to, origin: Origin::Compiler, turns: each, ..range }.into());
    let adding = For::new(at, [number(0), narrow(end.minus(first)), number(1)], adding, Origin::Compiler);
    body.push(For { simple: true, short: true, turns: each, ..adding }.into());
    // The loop over stretches is the user's, so that it is the one to look for a call to stop.
    let stretches = For::new(counter, [start, stop, number(stretch)], body, origin);
    For { simple: true, short: true, turns: Some((turns / stretch as f64).max(1.0)), ..stretches }
}
