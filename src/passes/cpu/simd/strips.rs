//! Strip-mines a loop in which each lane walks along a row of its own, as in `total += x[i, k]`.
//!
//! Each strip of the rows is copied to a private array and back, which `transpose.rs` does a tile at a time. The turns
//! then load and store whole vectors, and each work-item's arithmetic keeps its order.

use super::transpose::RowCopy;
use crate::analysis::lanes::{Shape, Shapes};
use crate::analysis::subscripts::{Access, Definitions, Turn, substituted};
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::passes::queries::lesser;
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
        if array.space == Space::Global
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

/// The loop, as a loop over strips.
pub fn cut(function: &mut Function, mut range: For, streams: &[Stream], out: &mut Block) {
    let widest = streams.iter().map(|stream| lane_type(function.arrays[stream.access.array.0].dtype).size()).max();
    let length = tuning::STRIP_BYTES / widest.unwrap_or(4);
    let turns = range.turns.unwrap_or(tuning::ASSUMED_TURNS);
    let (strips, ty) = ((turns / length as f64).ceil(), range.start.ty);

    let total = function.save_unless_atom("turns", range.length(), out);
    let (done, mut strip) = (function.add_var("done", I64), Block::new());
    let count = function.save("count", lesser(&total.clone().minus(function.read(done)), &number(length)), &mut strip);
    let (start, is_upward) = (function.save("start", range.start.clone().to(I64), out), range.step.facts.non_negative);
    let first = if is_upward { start.plus(function.read(done)) } else { start.minus(function.read(done)) };
    let first = function.save("first", first, &mut strip);
    let stop = if is_upward { first.clone().plus(count.clone()) } else { first.clone().minus(count.clone()) };
    let lowest = if is_upward { first.clone() } else { stop.clone().plus(number(1)) };
    let lowest = function.save_unless_atom("lowest", lowest, &mut strip);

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
            let copy = Stmt::count(at, number(0), count.clone(), 1, vec![copy.into()]);
            block.extend(is_wanted.then(|| copy.lasting(turns / strips)));
        }
    }
    // The loop over strips is the user's, so that it is the one to look for a call to stop.
    let origin = std::mem::replace(&mut range.origin, Origin::Compiler);
    (range.start, range.stop) = (first.to(ty), stop.to(ty));
    strip.push(Stmt::from(range).lasting(turns / strips));
    strip.append(&mut back);
    let whole = For::new(done, [number(0), total, number(length)], strip, origin);
    out.push(For { simple: true, short: true, turns: Some(strips), ..whole }.into());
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
