//! Strip-mines a loop in which each lane walks along a row of its own, as in `total += x[i, k]`.
//!
//! Each strip of the rows is copied to a private array and back, which `transpose.rs` does a tile at a time. The turns
//! then load and store whole vectors, and each work-item's arithmetic keeps its order.

use super::transpose::RowCopy;
use crate::analysis::lanes::{Shape, Shapes};
use crate::analysis::subscripts::{Access, Definitions, Turn, substituted};
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::passes::duplicate::Duplicate;
use crate::tuning;

/// The accesses of a loop to one element in each turn, which is the next along a row.
pub struct Stream<'a> {
    access: &'a Access,
    is_read: bool,
    is_written: bool,
}

/// Those that lanes would gather or scatter, and that can be copied ahead.
pub fn streams<'a>(function: &Function, range: &For, turn: &'a Turn, shapes: &Shapes) -> Vec<Stream<'a>> {
    let mut streams: Vec<Stream> = Vec::new();
    let is_suited = turn.may_look_ahead
        && range.short
        && matches!(range.step.as_int(), Some(1 | -1))
        && [&range.start, &range.stop].iter().all(|bound| bound.is_harmless() && shapes.of(bound) == Shape::Uniform)
        && RowCopy::of(function, range).is_none();
    for access in turn.accesses.iter().filter(|access| is_suited && access.is_certain) {
        let array = &function.arrays[access.array.0];
        let is_same = |other: &&Access| other.array == access.array && is_at(other, access);
        let same = || turn.accesses.iter().filter(is_same);
        let stream = Stream { access, is_read: same().any(|a| !a.writes), is_written: same().any(|a| a.writes) };
        if array.space != Space::Private
            && !array.dtype.is_complex()
            && turn.step_of(access) == Some(1)
            && turn.can_foresee(access)
            && access.offset.facts.fits_i32
            && shapes.of(&access.offset).is_scattered()
            && turn.is_independent_in(access.array)
            // Only what every turn stores can be copied back.
            && stream.is_written == access.writes
            && !any_stmt(&range.body, &mut |stmt| is_opaque(stmt, access.array))
            && !streams.iter().any(|known| is_same(&known.access))
        {
            streams.push(stream);
        }
    }
    streams
}

fn is_at(a: &Access, b: &Access) -> bool {
    a.subscript.distance_from(&b.subscript) == Some(0)
}

fn is_opaque(stmt: &Stmt, array: ArrayId) -> bool {
    matches!(&stmt.kind, StmtKind::Atomic { place, .. } if place.array == array)
        || stmt.any_node(&mut |expr| matches!(&expr.kind, ExprKind::Address(place) if place.array == array))
}

/// The loop, as a loop over whole strips, whose length is a constant, and then one shorter strip.
pub fn cut(function: &mut Function, range: For, streams: &[Stream], out: &mut Block) {
    let widest = streams.iter().map(|stream| lane_type(function.arrays[stream.access.array.0].dtype).size()).max();
    let length = tuning::STRIP_BYTES / widest.unwrap_or(4);
    let start = function.save("start", range.start.clone().to(I64), out);
    let total = function.save_unless_atom("turns", range.length(), out);
    let rest =
        total.as_int().map_or(Expr::binary(BinaryOp::Remainder, total.clone(), number(length)).proven(), |turns| {
            number(turns as usize % length)
        });
    let rest = function.save_unless_atom("rest", rest, out);
    let (whole, done) =
        (function.save_unless_atom("whole", total.minus(rest.clone()), out), function.add_var("done", I64));

    // The loop over strips is the user's, so that it is the one to look for a call to stop.
    let (origin, turns) = (range.origin, range.turns.unwrap_or(tuning::ASSUMED_TURNS));
    let inner = For { origin: Origin::Compiler, turns: Some(length as f64), ..range };
    let is_known = rest.is_literal();
    let last = For {
        is_fallback: !is_known,
        turns: rest.as_int().map(|rest| rest as f64),
        ..inner.around(Duplicate::default().of_block(function, &inner.body))
    };
    if whole.as_int() != Some(0) {
        let body = strip(function, inner, streams, [&start, &function.read(done), &number(length)], length);
        let strips = For::new(done, [number(0), whole.clone(), number(length)], body, origin);
        let turns = whole.as_int().map_or(turns, |whole| whole as f64);
        out.push(For { simple: true, short: true, turns: Some(turns / length as f64), ..strips }.into());
    }
    if rest.as_int() != Some(0) {
        let body = strip(function, last, streams, [&start, &whole, &rest], length);
        if is_known { out.extend(body) } else { out.push(Stmt::when(rest.truth(), body)) }
    }
}

/// Runs `count` turns, of at most `length`, after `done` of the loop that began at `start`.
fn strip(
    function: &mut Function,
    mut range: For,
    streams: &[Stream],
    [start, done, count]: [&Expr; 3],
    length: usize,
) -> Block {
    let (mut strip, ty, is_upward) = (Block::new(), range.start.ty, range.step.facts.non_negative);
    let onward =
        |from: &Expr, by: &Expr| if is_upward { from.clone().plus(by.clone()) } else { from.clone().minus(by.clone()) };
    let first = function.save("first", onward(start, done), &mut strip);
    let stop = onward(&first, count);
    let lowest =
        if is_upward { first.clone() } else { function.save("lowest", stop.clone().plus(number(1)), &mut strip) };

    let mut back = Block::new();
    for Stream { access, is_read, is_written } in streams {
        let Array { name, dtype, .. } = function.arrays[access.array.0].clone();
        let buffer = Array::new(name, lane_type(dtype), Space::Private, vec![Dim::Fixed(length as i64)]);
        let buffer = function.add_array(Array { is_flat: true, ..buffer });
        let own = Place::at_offset(buffer, function.read(range.counter).to(I64).minus(lowest.clone()));
        redirect(&mut range.body, access, &own);
        for (is_wanted, is_back, block) in [(is_read, false, &mut strip), (is_written, true, &mut back)] {
            let at = function.add_var("at", I64);
            let counter = lowest.clone().plus(function.read(at)).to(ty).proven();
            let row = Place::at_offset(access.array, substituted(&access.offset, range.counter, &counter));
            let own = Place::at_offset(buffer, function.read(at));
            let copy = match is_back {
                true => StmtKind::Store(row, Expr::new(ExprKind::Load(own), lane_type(dtype)).to(dtype).proven()),
                false => StmtKind::Store(own, Expr::new(ExprKind::Load(row), dtype).to(lane_type(dtype))),
            };
            let each = For {
                counter: at,
                start: number(0),
                stop: count.clone(),
                step: number(1),
                body: vec![copy.into()],
                ..range
            };
            block.extend(is_wanted.then(|| each.into()));
        }
    }
    (range.start, range.stop) = (first.to(ty), stop.to(ty));
    strip.push(range.into());
    strip.append(&mut back);
    strip
}

/// Has the accesses to the stream's element go to the buffer, which holds it as a lane does.
fn redirect(body: &mut Block, access: &Access, own: &Place) {
    Definitions::walk(body, &mut |stmt, definitions, _| {
        let is_stream = |place: &Place| {
            place.array == access.array
                && definitions.subscript(place.offset()).distance_from(&access.subscript) == Some(0)
        };
        stmt.each_node_mut(&mut |expr| {
            if matches!(&expr.kind, ExprKind::Load(place) if is_stream(place)) {
                let loaded = Expr::new(ExprKind::Load(own.clone()), lane_type(expr.ty));
                *expr = Expr { facts: Facts { proven: true, ..expr.facts }, ..loaded.to(expr.ty) };
            }
        });
        if let StmtKind::Store(place, value) = &mut stmt.kind
            && is_stream(place)
        {
            let ty = lane_type(value.ty);
            (*place, *value) = (own.clone(), value.take().to(ty));
        }
    });
}
