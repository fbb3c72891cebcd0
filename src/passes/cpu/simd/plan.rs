//! Chooses whether to use vectors, how wide, and how many at once.

use std::collections::BTreeSet;

use super::cost::{cost, scalar_cost};
use super::{Gang, vectorise};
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
    /// Some lanes have 64 bits.
    pub has_64_bits: bool,
    pub math: VectorMath,
    /// Full gangs get code of their own, with no mask.
    pub unmasked: bool,
}

impl Vectors {
    pub fn width(self) -> usize {
        self.lanes * self.copies
    }

    /// Whether each vector in `block` fits a register, as instructions that are named need it to.
    pub fn can_hold(self, block: &[Stmt], cpu: Cpu) -> bool {
        cpu.isa == Isa::Portable || self.lanes < full_lanes(cpu) || !uses_64_bits(block)
    }

    /// With as many rows as leave half the registers for operands. Each work-item keeps `carried` values through a
    /// loop, and the rows divide `height`.
    pub fn deepened(self, cpu: Cpu, carried: usize, height: usize) -> Vectors {
        let copies = self.copies.min(registers(cpu) / tuning::JAMMED_ROWS[0]);
        let fits = |rows: &usize| rows * copies * carried <= registers(cpu) / 2 && height.is_multiple_of(*rows);
        tuning::JAMMED_ROWS.into_iter().find(fits).map_or(self, |rows| Vectors { rows, copies, ..self })
    }
}

/// `regions` come with how often they run. `group` is the size of one along the hardware's axes.
/// Also gives how many times faster vectors should be.
pub fn choose(
    kernel: &Function,
    regions: &[(Block, f64)],
    cpu: Cpu,
    group: Option<[usize; MAX_AXES]>,
    effects: &[Effects],
    autovectoriser: AutoVectoriser,
) -> (Option<Vectors>, f64) {
    let row = group.map(|group| group[0]);
    let full = full_lanes(cpu);
    let trial = Gang {
        vectors: Vectors { lanes: full, copies: 1, rows: 1, has_64_bits: false, math: cpu.vector_math, unmasked: true },
        active: None,
        non_temporal: &[],
        keeps_order: false,
        is_trial: true,
    };
    let mut scratch = kernel.clone();
    let tried: Vec<_> = regions
        .iter()
        .map(|(items, weight)| (vectorise(&mut scratch, items.clone(), &trial, effects), *weight))
        .collect();

    let has_64_bits = tried.iter().any(|(block, _)| uses_64_bits(block));
    let nodes: usize = tried.iter().map(|(block, _)| size(block)).sum();
    let is_halved = has_64_bits || row.is_some_and(|row| row <= full / 2);
    let lanes = if is_halved && cpu.isa > Isa::Portable { full / 2 } else { full };

    let as_vectors: f64 = tried.iter().map(|(block, weight)| cost(block, *weight, lanes)).sum();
    let busy_lanes = row.map_or(lanes as f64, |row| row as f64 / row.div_ceil(lanes) as f64);
    let as_scalars =
        regions.iter().map(|(items, weight)| scalar_cost(kernel, items, *weight, autovectoriser, [lanes, full]));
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
        _ if !has(&Stmt::is_source_loop) => 1 + usize::from(nodes > tuning::SHORT_GANG_NODES),
        0..=tuning::SHORT_GANG_NODES if held <= may_hold => tuning::MAX_VECTORS_IN_FLIGHT,
        _ => 2,
    };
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

/// How many lanes of 32 bits a register has.
fn full_lanes(cpu: Cpu) -> usize {
    cpu.isa.vector_bits() / 32
}

fn registers(cpu: Cpu) -> usize {
    if cpu.isa == Isa::Avx512 { 32 } else { 16 }
}

fn uses_64_bits(block: &[Stmt]) -> bool {
    any_stmt(block, &mut |stmt| stmt.any_node(&mut |expr| expr.wide && expr.ty.size() == 8))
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
