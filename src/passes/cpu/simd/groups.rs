//! Moves as one tile the neighbouring elements that each lane would gather or scatter one by one, as in a window of an
//! image, or `p[j, 0]`, `p[j, 1]` and `p[j, 2]`.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::transpose::{fewest_columns, touching_rows};
use crate::analysis::lanes::Shapes;
use crate::analysis::subscripts::{Access, Definitions, accesses_in};
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::tuning;

/// No two arrays overlap.
pub fn group_accesses(function: &mut Function, block: &mut Block, shapes: &Shapes) {
    // A region runs lane by lane.
    let in_lanes = block.iter_mut().filter(|stmt| !matches!(stmt.kind, StmtKind::Items(_)));
    in_lanes.flat_map(Stmt::blocks_mut).for_each(|inner| group_accesses(function, inner, shapes));
    let mut indices = FxHashSet::default();
    for Access { offset, .. } in accesses_in(block) {
        offset.each(&mut |part| indices.extend(part.as_var()));
    }
    // A load is not made before a check or a jump that comes before it, nor before its index has been loaded.
    let is_fence = |stmt: &Stmt| {
        let jumps = stmt.may_jump_out();
        let loads_index =
            matches!(&stmt.kind, StmtKind::Assign(var, value) if !value.is_harmless() && indices.contains(var));
        jumps
            || loads_index
            || stmt.is_loop()
            || stmt.any(&mut |inner| matches!(inner.kind, StmtKind::Fault(..) | StmtKind::Items(_)))
    };
    let mut run = Block::new();
    for stmt in std::mem::take(block) {
        if is_fence(&stmt) {
            group_in(function, &mut run, shapes, block);
            block.push(stmt);
        } else {
            run.push(stmt);
        }
    }
    group_in(function, &mut run, shapes, block);
}

/// Whether lanes would gather or scatter it, and it could be made anywhere in a run that assigns what is `changing`.
fn is_movable(function: &Function, access: &Access, shapes: &Shapes, changing: &[VarId]) -> bool {
    let (Array { space, dtype, .. }, offset) = (&function.arrays[access.array.0], &access.offset);
    access.is_certain
        && *space == Space::Global
        && !dtype.is_complex()
        && offset.facts.fits_i32
        && offset.is_harmless()
        && shapes.of(offset).is_scattered()
        && !changing.iter().any(|&var| offset.reads(var))
}

/// Moves `run` to the end of `out`, between the copies that it then reads and those of what it has stored.
fn group_in(function: &mut Function, run: &mut Block, shapes: &Shapes, out: &mut Block) {
    let back = group_stores(function, run, shapes);
    let (accesses, changing) = (accesses_in(run), assigned_in(run));
    let mut loads: Vec<&Access> = accesses.iter().collect();
    loads.retain(|load| {
        is_movable(function, load, shapes, &changing)
            // These have shuffles of their own.
            && touching_rows(shapes.of(&load.offset)).is_none()
            && !accesses.iter().any(|other| other.array == load.array && other.writes)
    });
    loads.sort_by_key(|load| load.subscript.constant);
    while let Some(&first) = loads.first() {
        let (mut last, mut count) = (0, 0);
        loads.retain(|load| {
            let distance = load.subscript.distance_from(&first.subscript).filter(|_| load.array == first.array);
            let joins = distance.filter(|&distance| distance <= last + 2 && distance < tuning::MAX_WHOLE_ROW as i128);
            (last, count) =
                (joins.unwrap_or(last), count + usize::from(joins.is_some_and(|at| count == 0 || at > last)));
            joins.is_none() && !std::ptr::eq(*load, first)
        });
        if count >= fewest_columns(function.arrays[first.array.0].dtype) {
            out.push(copy_ahead(function, run, first, last + 1));
        }
    }
    out.append(run);
    out.extend(back);
}

/// Has `run` store to a buffer in place of each array in which it fills one short row. Gives the copies back.
fn group_stores(function: &mut Function, run: &mut Block, shapes: &Shapes) -> Block {
    let (accesses, changing, mut back) = (accesses_in(run), assigned_in(run), Block::new());
    for array in BTreeSet::from_iter(accesses.iter().filter(|access| access.writes).map(|access| access.array)) {
        let own = || accesses.iter().filter(|access| access.array == array);
        let first = own().filter(|access| access.writes).min_by_key(|store| store.subscript.constant);
        let (first, mut stored) = (first.expect("the array is written"), BTreeSet::new());
        let may_wait = own().all(|access| match access.subscript.distance_from(&first.subscript) {
            Some(at) if access.writes => stored.insert(at) && is_movable(function, access, shapes, &changing),
            Some(at) => !stored.contains(&at),
            None => false,
        });
        let length = stored.len() as i128;
        let pays = touching_rows(shapes.of(&first.offset)) == Some(length)
            || (fewest_columns(function.arrays[array.0].dtype)..=tuning::MAX_WHOLE_ROW).contains(&stored.len());
        if may_wait && pays && stored.last() == Some(&(length - 1)) {
            back.push(copy_back(function, run, first, length));
        }
    }
    back
}

fn buffer_for(function: &mut Function, array: ArrayId, length: i128) -> ArrayId {
    let Array { name, dtype, .. } = function.arrays[array.0].clone();
    let buffer = Array::new(name, lane_type(dtype), Space::Private, vec![Dim::Fixed(length as i64)]);
    function.add_array(Array { is_flat: true, ..buffer })
}

/// The element that lies `at` past `first`.
fn past(first: &Access, at: Expr) -> Place {
    let offset = first.offset.clone().to(I64).plus(at);
    Place::at_offset(first.array, Expr { facts: Facts { fits_i32: true, ..offset.facts }, ..offset })
}

/// The loop that stores `length` elements from `first` on, which `run` now leaves in a buffer.
fn copy_back(function: &mut Function, run: &mut Block, first: &Access, length: i128) -> Stmt {
    let (dtype, buffer) = (function.arrays[first.array.0].dtype, buffer_for(function, first.array, length));
    Definitions::walk(run, &mut |stmt, definitions, _| {
        if let StmtKind::Store(place, value) = &mut stmt.kind
            && place.array == first.array
            && let Some(at) = definitions.subscript(place.offset()).distance_from(&first.subscript)
        {
            (*place, *value) = (Place::at_offset(buffer, Expr::int(at, I64)), value.take().to(lane_type(dtype)));
        }
    });
    let at = function.add_var("at", I64);
    let element = Expr::load(buffer, vec![function.read(at)], lane_type(dtype)).to(dtype).proven();
    let copy = StmtKind::Store(past(first, function.read(at)), element);
    Stmt::count(at, number(0), Expr::int(length, I64), 1, vec![copy.into()])
}

/// The loop that copies `length` elements from `first` on, where `run` now loads them.
fn copy_ahead(function: &mut Function, run: &mut Block, first: &Access, length: i128) -> Stmt {
    let (dtype, buffer) = (function.arrays[first.array.0].dtype, buffer_for(function, first.array, length));
    Definitions::walk(run, &mut |stmt, definitions, _| {
        stmt.each_node_mut(&mut |expr| {
            if let ExprKind::Load(place) = &expr.kind
                && place.array == first.array
                && let Some(at) = definitions.subscript(place.offset()).distance_from(&first.subscript)
                && (0..length).contains(&at)
            {
                let loaded = Expr::load(buffer, vec![Expr::int(at, I64)], lane_type(dtype));
                *expr = Expr { facts: Facts { proven: true, ..expr.facts }, ..loaded.to(dtype) };
            }
        })
    });
    let at = function.add_var("at", I64);
    let element = Expr::new(ExprKind::Load(past(first, function.read(at))), dtype).to(lane_type(dtype));
    let copy = StmtKind::Store(Place::at_offset(buffer, function.read(at)), element);
    Stmt::count(at, number(0), Expr::int(length, I64), 1, vec![copy.into()])
}
