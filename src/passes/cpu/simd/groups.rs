//! Loads as one tile the neighbouring elements that each lane would gather one by one, as in a window of an image, or
//! `p[j, 0]`, `p[j, 1]` and `p[j, 2]`.

use rustc_hash::FxHashSet;

use super::transpose::fewest_columns;
use crate::analysis::lanes::{Shape, Shapes};
use crate::analysis::subscripts::{Access, Definitions, accesses_in};
use crate::dtype::DType::I64;
use crate::ir::*;
use crate::tuning;

/// No two arrays overlap.
pub fn group_loads(function: &mut Function, block: &mut Block, shapes: &Shapes) {
    // A region runs lane by lane.
    let in_lanes = block.iter_mut().filter(|stmt| !matches!(stmt.kind, StmtKind::Items(_)));
    in_lanes.flat_map(Stmt::blocks_mut).for_each(|inner| group_loads(function, inner, shapes));
    let mut indices = FxHashSet::default();
    for Access { offset, .. } in accesses_in(block) {
        offset.each(&mut |part| indices.extend(part.as_var()));
    }
    // A load is not made before a check or a jump that comes before it, nor before its index has been loaded.
    let is_fence = |stmt: &Stmt| {
        let mut jumps = false;
        each_escaping_jump(stmt, &mut |_| jumps = true);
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

/// Moves `run` to the end of `out`, after the copies that it then reads.
fn group_in(function: &mut Function, run: &mut Block, shapes: &Shapes, out: &mut Block) {
    let (accesses, changing) = (accesses_in(run), assigned_in(run));
    let mut loads: Vec<&Access> = accesses.iter().collect();
    loads.retain(|Access { array, offset, is_certain, .. }| {
        let Array { space, dtype, .. } = function.arrays[array.0];
        *is_certain
            && space == Space::Global
            && !dtype.is_complex()
            && offset.facts.fits_i32
            && offset.is_harmless()
            && shapes.of(offset).is_scattered()
            // These have shuffles of their own.
            && !matches!(shapes.of(offset), Shape::Linear(2..=3))
            && !changing.iter().any(|&var| offset.reads(var))
            && !accesses.iter().any(|other| other.array == *array && other.writes)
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
}

/// The loop that copies `length` elements from `first` on, where `run` now loads them.
fn copy_ahead(function: &mut Function, run: &mut Block, first: &Access, length: i128) -> Stmt {
    let Array { name, dtype, .. } = function.arrays[first.array.0].clone();
    let buffer = Array::new(name, lane_type(dtype), Space::Private, vec![Dim::Fixed(length as i64)]);
    let buffer = function.add_array(Array { is_flat: true, ..buffer });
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
    let offset = first.offset.clone().to(I64).plus(function.read(at));
    let offset = Expr { facts: Facts { fits_i32: true, ..offset.facts }, ..offset };
    let element = Expr::load(first.array, vec![offset], dtype).to(lane_type(dtype));
    let copy = StmtKind::Store(Place::at_offset(buffer, function.read(at)), element);
    Stmt::count(at, number(0), Expr::int(length, I64), 1, vec![copy.into()])
}
