//! Chooses whether to use vectors, how wide, and how many at once.

use std::collections::BTreeSet;

use super::cost::{scalar_cost, vector_cost};
use super::{Freedom, Gang, vectorise};
use crate::analysis::autovectoriser::AutoVectoriser;
use crate::analysis::effects::Effects;
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::target::{Cpu, Form, Isa, VectorMath};
use crate::tuning;

#[derive(Clone, Copy, Debug)]
pub struct Vectors {
    pub lanes: usize,
    /// How many vectors of work-items are in flight.
    pub copies: usize,
    /// How many rows of that many vectors run in step.
    pub rows: usize,
    /// Lanes of 64 bits fill one register.
    pub has_64_bits: bool,
    pub math: VectorMath,
    /// Full gangs get code of their own, with no mask.
    pub unmasked: bool,
}

/// What the choice of vectors depends on, besides the code.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub cpu: Cpu,
    /// The size of a group along the hardware's axes.
    pub group: Option<[usize; MAX_AXES]>,
    /// About how many work-items there are along the lanes.
    pub length: Option<f64>,
    pub has_aliased_rows: bool,
    pub effects: &'a [Effects],
    pub autovectoriser: AutoVectoriser,
    pub freedom: Freedom,
    /// Overrides how many vectors are in flight.
    pub copies: Option<usize>,
}

impl Vectors {
    /// One full register.
    pub fn single(cpu: Cpu, has_64_bits: bool) -> Vectors {
        let lanes = if has_64_bits && cpu.isa > Isa::Portable { full_lanes(cpu) / 2 } else { full_lanes(cpu) };
        Vectors { lanes, copies: 1, rows: 1, has_64_bits, math: cpu.vector_math, unmasked: true }
    }

    /// For a tile, whose loops hardly wait for memory: with as many rows as the registers hold.
    pub fn for_tile(self, cpu: Cpu, carried: usize) -> Vectors {
        let copies = self.copies.min(registers(cpu) / tuning::JAMMED_ROWS[0]);
        let fits = |rows: &usize| rows * copies * carried <= registers(cpu) * 3 / 4;
        tuning::JAMMED_TILE_ROWS.into_iter().find(fits).map_or(self, |rows| Vectors { rows, copies, ..self })
    }

    pub fn width(self) -> usize {
        self.lanes * self.copies
    }

    /// Whether the templates have code for each vector in `block`.
    pub fn can_hold(self, block: &[Stmt], cpu: Cpu) -> bool {
        cpu.isa == Isa::Portable || self.lanes < full_lanes(cpu) || !uses_64_bits(block) || can_mix(block, cpu)
    }

    /// With as many rows as leave half the registers for operands. Each work-item keeps `carried` values through a
    /// loop, and the rows divide `height`.
    pub fn deepened(self, cpu: Cpu, carried: usize, height: usize) -> Vectors {
        let copies = self.copies.min(registers(cpu) / tuning::JAMMED_ROWS[0]);
        let fits = |rows: &usize| rows * copies * carried <= registers(cpu) / 2 && height.is_multiple_of(*rows);
        tuning::JAMMED_ROWS.into_iter().find(fits).map_or(self, |rows| Vectors { rows, copies, ..self })
    }
}

/// `regions` come with how often they run. Also gives how many times faster vectors should be.
pub fn choose(kernel: &Function, regions: &[(Block, f64)], setting: &Setting) -> (Option<Vectors>, f64) {
    let Setting { cpu, group, effects, freedom, .. } = *setting;
    let row = group.map(|group| group[0]);
    let full = full_lanes(cpu);
    let trial = Gang { is_trial: true, freedom, ..Gang::plain(Vectors::single(cpu, false)) };
    let mut scratch = kernel.clone();
    let tried: Vec<_> = regions
        .iter()
        .map(|(items, weight)| (vectorise(&mut scratch, items.clone(), &trial, effects), *weight))
        .collect();

    let cost_of = |lanes: usize, is_mixed: bool| -> f64 {
        tried.iter().map(|(block, weight)| weight * vector_cost(block, lanes, is_mixed)).sum()
    };
    let is_any_long = tried.iter().any(|(block, _)| uses_64_bits(block));
    let is_mixed = is_any_long
        && row.is_none_or(|row| row > full / 2)
        && tried.iter().all(|(block, _)| can_mix(block, cpu))
        && cost_of(full, true) < tuning::MOST_COST_OF_MIXED_LANES * cost_of(full / 2, false);
    let has_64_bits = is_any_long && !is_mixed;
    let nodes: usize = tried.iter().map(|(block, _)| size_of_usual_paths(block)).sum();
    let is_halved = has_64_bits || row.is_some_and(|row| row <= full / 2);
    let lanes = if is_halved && cpu.isa > Isa::Portable { full / 2 } else { full };

    let as_vectors = cost_of(lanes, is_mixed);
    let busy_lanes = row.map_or(lanes as f64, |row| row as f64 / row.div_ceil(lanes) as f64);
    let busy_lanes = busy_lanes.min(setting.length.unwrap_or(busy_lanes));
    let as_scalars = regions.iter().map(|(items, weight)| weight * scalar_cost(kernel, items, setting, [lanes, full]));
    let gain = as_scalars.sum::<f64>() * busy_lanes / as_vectors.max(1.0);
    if !cpu.form.map_or(gain > tuning::MIN_VECTOR_GAIN, |form| form == Form::Vector) {
        return (None, gain);
    }

    // Several vectors hide the latency of a chain of operations, until registers run out.
    let has = |test: &dyn Fn(&Stmt) -> bool| tried.iter().any(|(block, _)| any_stmt(block, &mut |stmt| test(stmt)));
    let held = tried.iter().map(|(block, _)| held_in_loops(&scratch, block)).max().unwrap_or(0);
    // Lanes that leave a `while` early wait for the rest, and so a wide gang wastes more.
    let has_while = has(&|stmt| matches!(stmt.kind, StmtKind::While { .. }));
    let may_hold = tuning::MAX_HELD_VALUES[usize::from(cpu.isa == Isa::Avx512 && !has_while)];
    let mut copies = match nodes {
        _ if nodes > tuning::MAX_COPIED_NODES => 1,
        0..=tuning::SHORT_GANG_NODES
            if !has(&Stmt::is_source_loop) && tried.iter().any(|(block, _)| is_stencil(block)) =>
        {
            let named = tried.iter().map(|(block, _)| named_loads(block)).max().unwrap_or(0);
            [tuning::MAX_VECTORS_IN_FLIGHT, 2].into_iter().find(|copies| copies * named < registers(cpu)).unwrap_or(1)
        }
        _ if !has(&Stmt::is_source_loop) => {
            let has_room = tried.iter().all(|(block, _)| 2 * named_loads(block) < registers(cpu));
            1 + usize::from(has_room && (nodes > tuning::SHORT_GANG_NODES || has(&gathers)))
        }
        0..=tuning::SHORT_GANG_NODES if held <= may_hold => tuning::MAX_VECTORS_IN_FLIGHT,
        _ => 2,
    };
    if let Some(rows) = tried.iter().filter_map(|(block, _)| streamed_rows(block)).min() {
        let rows = if setting.has_aliased_rows { tuning::STREAMED_ROWS[1] } else { rows };
        copies = copies.min((rows / lanes).clamp(1, 2));
    }
    copies = setting.copies.unwrap_or(copies);
    while setting.length.is_some_and(|length| (lanes * copies) as f64 > length) && copies > 1 {
        copies /= 2;
    }
    while row.is_some_and(|row| !row.is_multiple_of(lanes * copies)) && copies > 1 {
        copies /= 2;
    }
    (
        Some(Vectors {
            lanes,
            copies,
            rows: 1,
            has_64_bits,
            math: cpu.vector_math,
            unmasked: nodes <= tuning::MAX_COPIED_NODES,
        }),
        gain,
    )
}

fn gathers(stmt: &Stmt) -> bool {
    stmt.any_node(&mut |expr| expr.calls(Intrinsic::Gather))
}

fn moves_tile(stmt: &Stmt) -> bool {
    stmt.performs(Intrinsic::TransposeIn) || stmt.performs(Intrinsic::TransposeOut)
}

/// How many rows a gang should have, if an innermost loop of the source goes through strips of them.
fn streamed_rows(block: &[Stmt]) -> Option<usize> {
    let mut rows = None::<usize>;
    each_stmt(block, &mut |stmt| {
        let Some(body) =
            stmt.blocks().next().filter(|body| stmt.is_source_loop() && !any_stmt(body, &mut Stmt::is_source_loop))
        else {
            return;
        };
        let mut moves = 0;
        each_stmt(body, &mut |inner| {
            moves += usize::from(moves_tile(inner)) + usize::from(inner.performs(Intrinsic::TransposeOut))
        });
        rows = rows.into_iter().chain((moves > 0).then(|| tuning::STREAMED_ROWS[usize::from(moves > 1)])).min();
    });
    rows
}

/// The nodes outside fallback loops, and outside the loops that only move tiles.
fn size_of_usual_paths(block: &[Stmt]) -> usize {
    let of = |stmt: &Stmt| match &stmt.kind {
        StmtKind::For(range) if range.is_fallback || range.body.last().is_some_and(moves_tile) => 0,
        _ => {
            let mut nodes = 1;
            stmt.each_node(&mut |_| nodes += 1);
            nodes + stmt.blocks().map(|inner| size_of_usual_paths(inner)).sum::<usize>()
        }
    };
    block.iter().map(of).sum()
}

/// How many lanes of 32 bits a register has.
fn full_lanes(cpu: Cpu) -> usize {
    cpu.isa.vector_bits() / 32
}

fn registers(cpu: Cpu) -> usize {
    if cpu.isa == Isa::Avx512 { 32 } else { 16 }
}

pub fn uses_64_bits(block: &[Stmt]) -> bool {
    any_stmt(block, &mut |stmt| stmt.any_node(&mut |expr| expr.wide && expr.ty.size() == 8) || moves_64_bits(stmt))
}

/// Whether its 64-bit lanes may fill two registers, so that the others fill one.
fn can_mix(block: &[Stmt], cpu: Cpu) -> bool {
    let needs_a_register = |expr: &Expr| expr.ty.size() == 8 && expr.calls(Intrinsic::MathLibmvec);
    cpu.isa == Isa::Avx2 && !any_stmt(block, &mut |stmt| stmt.any_node(&mut { needs_a_register }))
}

pub fn moves_64_bits(stmt: &Stmt) -> bool {
    matches!(&stmt.kind, StmtKind::Perform(overload, _) if overload.ty.is_some_and(|ty| ty.size() == 8))
}

/// Whether it loads whole vectors from one array in several places. Some of those loads then look to the processor
/// like the last vector's store, unless several vectors are loaded before any is stored.
fn is_stencil(block: &[Stmt]) -> bool {
    let mut places = Vec::new();
    each_expr(block, &mut |expr| {
        if let Some(operands) = expr.operands_of(Intrinsic::Load)
            && let ExprKind::Address(place) = &operands[0].kind
            && !places.contains(&place)
        {
            places.push(place);
        }
    });
    places
        .iter()
        .any(|place| places.iter().filter(|other| other.array == place.array).count() >= tuning::MIN_STENCIL_LOADS)
}

/// How many loaded vectors wait in variables, and so in registers. One within a sum is used at once.
fn named_loads(block: &[Stmt]) -> usize {
    let mut count = 0;
    each_stmt(block, &mut |stmt| {
        if let StmtKind::Assign(_, value) = &stmt.kind {
            count += usize::from(value.calls(Intrinsic::Load));
        }
    });
    count
}

/// The most vectors that any innermost loop keeps from turn to turn.
fn held_in_loops(function: &Function, block: &[Stmt]) -> usize {
    let mut most = 0;
    each_stmt(block, &mut |stmt| {
        if stmt.is_loop() && !stmt.blocks().any(|body| any_stmt(body, &mut Stmt::is_loop)) {
            let (mut written, mut held) = (BTreeSet::new(), BTreeSet::new());
            each_stmt(std::slice::from_ref(stmt), &mut |inner| {
                inner.each_node(&mut |expr| {
                    held.extend(expr.as_var().filter(|var| function.vars[var.0].wide && !written.contains(var)))
                });
                written.extend(inner.assigned().iter().copied());
            });
            most = most.max(held.len());
        }
    });
    most
}
