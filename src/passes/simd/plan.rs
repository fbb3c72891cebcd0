//! The cost model: whether to use vectors, how wide, and how many at once.

use std::collections::BTreeSet;

use super::{Gang, vectorize};
use crate::abi::{Cpu, Form, Isa, VectorMath};
use crate::analysis::effects::Effects;
use crate::analysis::lanes::{Shape, Shapes, each_access, each_weighted};
use crate::analysis::streams::Streams;
use crate::ir::*;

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
        let copies = self.copies.min(registers(cpu) / 8);
        let fits = |rows: &usize| rows * copies * carried <= registers(cpu) / 2 && height.is_multiple_of(*rows);
        [8, 4, 2].into_iter().find(fits).map_or(self, |rows| Vectors { rows, copies, ..self })
    }
}

/// The model is rough, and scalar code is the quicker to compile.
const LEAST_GAIN: f64 = 1.1;
/// What a gathered lane, or one handled by itself, costs in scalar operations.
const PER_LANE: f64 = 3.5;
/// What a call of a math function costs, for a scalar or for a vector.
const MATH: f64 = 20.0;
/// Past this many nodes, further copies of the code gain less than they cost the C compiler.
const LARGE: usize = 1000;
/// Up to this many nodes without a loop, the processor overlaps one gang with the next by itself.
const LONG_CHAIN: usize = 200;

/// `regions` come with how often they run. `group` is the size of one along the hardware's axes.
/// Also gives how many times faster vectors should be.
pub fn choose(
    kernel: &Function,
    regions: &[(Block, f64)],
    cpu: Cpu,
    group: Option<[usize; 3]>,
    effects: &[Effects],
    streams: Streams,
) -> (Option<Vectors>, f64) {
    let row = group.map(|group| group[0]);
    let full = full_lanes(cpu);
    let trial = Gang {
        vectors: Vectors { lanes: full, copies: 1, rows: 1, has_64_bits: false, math: cpu.vector_math, unmasked: true },
        active: None,
        streamed: &[],
        is_trial: true,
    };
    let mut scratch = kernel.clone();
    let tried: Vec<_> = regions
        .iter()
        .map(|(items, weight)| (vectorize(&mut scratch, items.clone(), &trial, effects), *weight))
        .collect();

    let has_64_bits = tried.iter().any(|(block, _)| uses_64_bits(block));
    let nodes: usize = tried.iter().map(|(block, _)| size(block)).sum();
    let is_halved = has_64_bits || row.is_some_and(|row| row <= full / 2);
    let lanes = if is_halved && cpu.isa > Isa::Portable { full / 2 } else { full };

    let as_vectors: f64 = tried.iter().map(|(block, weight)| cost(block, *weight, lanes)).sum();
    let busy_lanes = row.map_or(lanes as f64, |row| row as f64 / row.div_ceil(lanes) as f64);
    let as_scalars = regions.iter().map(|(items, weight)| scalar_cost(kernel, items, *weight, streams, [lanes, full]));
    let gain = as_scalars.sum::<f64>() * busy_lanes / as_vectors.max(1.0);
    if !cpu.form.map_or(gain > LEAST_GAIN, |form| form == Form::Vector) {
        return (None, gain);
    }

    // Several vectors hide the latency of a chain of operations, until registers run out.
    let has = |test: &dyn Fn(&Stmt) -> bool| tried.iter().any(|(block, _)| any_stmt(block, &mut |stmt| test(stmt)));
    let held = tried.iter().map(|(block, _)| held_in_loops(&scratch, block)).max().unwrap_or(0);
    // Lanes that leave a `while` early wait for the rest, and so a wide gang wastes more.
    let may_hold =
        if cpu.isa == Isa::Avx512 && !has(&|stmt| matches!(stmt.kind, StmtKind::While { .. })) { 6 } else { 3 };
    let mut copies = match nodes {
        _ if nodes > LARGE => 1,
        0..=LONG_CHAIN if !has(&Stmt::is_users_loop) && tried.iter().any(|(block, _)| is_stencil(block)) => {
            let named = tried.iter().map(|(block, _)| named_loads(block)).max().unwrap_or(0);
            [4, 2].into_iter().find(|copies| copies * named < registers(cpu)).unwrap_or(1)
        }
        _ if !has(&Stmt::is_users_loop) => 1 + usize::from(nodes > LONG_CHAIN),
        0..=200 if held <= may_hold => 4,
        _ => 2,
    };
    while row.is_some_and(|row| !row.is_multiple_of(lanes * copies)) && copies > 1 {
        copies /= 2;
    }
    (Some(Vectors { lanes, copies, rows: 1, has_64_bits, math: cpu.vector_math, unmasked: nodes <= LARGE }), gain)
}

/// How many lanes of 32 bits a register has.
fn full_lanes(cpu: Cpu) -> usize {
    match cpu.isa {
        Isa::Portable => 4,
        Isa::Avx2 => 8,
        Isa::Avx512 => 16,
    }
}

fn registers(cpu: Cpu) -> usize {
    if cpu.isa == Isa::Avx512 { 32 } else { 16 }
}

fn uses_64_bits(block: &[Stmt]) -> bool {
    any_stmt(block, &mut |stmt| stmt.any_node(&mut |expr| expr.wide && expr.ty.size() == 8))
}

/// Whether it loads whole vectors from one array in three places or more. Some of those loads then look to the processor
/// like the last vector's store, unless several vectors are loaded before any is stored.
fn is_stencil(block: &[Stmt]) -> bool {
    let mut places = Vec::new();
    each_expr(block, &mut |expr| {
        if let ExprKind::Routine(Routine { name: "load", .. }, operands) = &expr.kind
            && let ExprKind::Address(place) = &operands[0].kind
            && !places.contains(&place)
        {
            places.push(place);
        }
    });
    places.iter().any(|place| places.iter().filter(|other| other.array == place.array).count() >= 3)
}

/// How many loaded vectors wait in variables, and so in registers. One within a sum is used at once.
fn named_loads(block: &[Stmt]) -> usize {
    let mut count = 0;
    each_stmt(block, &mut |stmt| {
        if let StmtKind::Assign(_, value) = &stmt.kind {
            count += usize::from(matches!(value.kind, ExprKind::Routine(Routine { name: "load", .. }, _)));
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

/// The cost of one work-item in scalar code. The C compiler's own vectors are taken to be half as good as our `lanes` in a
/// loop, and on bytes twice as good as a `full` register of ours.
fn scalar_cost(kernel: &Function, items: &[Stmt], weight: f64, streams: Streams, [lanes, full]: [usize; 2]) -> f64 {
    let mut total = cost(items, weight, 1);
    if streams.is_narrow(kernel, items) {
        return total / (2 * full) as f64;
    }
    let saving = |stmt: &Stmt| match &stmt.kind {
        StmtKind::For(range) if streams.is_loop(kernel, stmt) => {
            // Where the lengths come from data, half of our lanes would wait for the longest.
            let shapes = Shapes::by_lane(kernel, items);
            let is_uneven = [&range.start, &range.stop].iter().any(|bound| shapes.of(bound) == Shape::Varying);
            1.0 - if is_uneven { 1.0 } else { 2.0 } / lanes as f64
        }
        _ => 0.0,
    };
    each_weighted(items, weight, &mut |stmt, weight| match &stmt.kind {
        StmtKind::For(range) => total -= saving(stmt) * cost(&range.body, weight, 1),
        // The copy of a loop that keeps its checks is counted for vectors too, so it must not tip the balance.
        StmtKind::If { then, otherwise, .. } if let ([fast], [checked]) = (&then[..], &otherwise[..]) => {
            if checked.is_loop() && checked.span == fast.span {
                total -= saving(fast) * cost(otherwise, weight, 1);
            }
        }
        _ => {}
    });
    total
}

/// Roughly the operations that one run of `block` takes.
fn cost(block: &[Stmt], weight: f64, lanes: usize) -> f64 {
    let of_routine = |routine: &Routine| match routine.name {
        "splat" | "lane" | "prefetch" => 0.0,
        "gather" | "scatter" if routine.ty.is_some_and(|ty| ty.size() < 4) => 2.0 * PER_LANE * lanes as f64,
        "gather" | "scatter" | "divide" | "remainder" => PER_LANE * lanes as f64,
        "load_every" => 8.0,
        // Idle lanes are computed too.
        "each" => (MATH + PER_LANE) * lanes as f64,
        "libmvec" => MATH,
        _ => 1.0,
    };
    let mut total = 0.0;
    each_weighted(block, weight, &mut |stmt, weight| {
        // The code that reports a fault does not run.
        if matches!(stmt.kind, StmtKind::Fault(..)) {
            return;
        }
        let mut own = match &stmt.kind {
            StmtKind::Perform(routine, _) => of_routine(routine),
            StmtKind::Atomic { .. } | StmtKind::Print(..) => MATH,
            StmtKind::Store(..) | StmtKind::For(_) => 1.0,
            _ => 0.0,
        };
        stmt.each_node(&mut |expr| {
            own += match &expr.kind {
                ExprKind::Routine(routine, _) => of_routine(routine),
                ExprKind::Math(function, _) if !function.is_instruction() => MATH,
                ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _) => 3.0,
                ExprKind::Address(_) => 0.0,
                ExprKind::Convert(inner) if inner.ty.is_integer() && expr.ty.is_integer() => 0.0,
                _ => f64::from(u8::from(!expr.is_atom())),
            };
        });
        // The C compiler steps an address along, rather than working it out each time.
        let mut stepped = |place: &Place| own -= place.indices.iter().map(sums_and_products).sum::<f64>();
        each_access(stmt, &mut stepped);
        stmt.each_node(&mut |expr| {
            if let ExprKind::Address(place) = &expr.kind {
                stepped(place);
            }
        });
        total += own * weight;
    });
    total
}

fn sums_and_products(index: &Expr) -> f64 {
    match &index.kind {
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Multiply, pair) => {
            1.0 + pair.iter().map(sums_and_products).sum::<f64>()
        }
        ExprKind::Convert(inner) => sums_and_products(inner),
        _ => 0.0,
    }
}
