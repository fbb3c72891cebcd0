//! Roughly how many operations a work-item takes, as scalars and in lanes.

use crate::analysis::autovectoriser::AutoVectoriser;
use crate::analysis::lanes::{Shape, Shapes, each_access, each_weighted};
use crate::ir::intrinsic::Cost;
use crate::ir::*;
use crate::tuning;

const CALL: f64 = tuning::CALL_COST as f64;

/// The cost of one work-item in scalar code. The C compiler's own vectors are taken to be half as good as our `lanes` in a
/// loop, and on bytes twice as good as a `full` register of ours.
pub fn scalar_cost(
    kernel: &Function,
    items: &[Stmt],
    weight: f64,
    autovectoriser: AutoVectoriser,
    [lanes, full]: [usize; 2],
) -> f64 {
    let mut total = cost(items, weight, 1);
    if autovectoriser.is_narrow(kernel, items) {
        return total / (2 * full) as f64;
    }
    let saving = |stmt: &Stmt| match &stmt.kind {
        StmtKind::For(range) if autovectoriser.is_loop(kernel, stmt) => {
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
        StmtKind::If { then, otherwise, .. }
            if let ([fast], [checked]) = (&then[..], &otherwise[..])
                && matches!(&checked.kind, StmtKind::For(range) if range.is_fallback) =>
        {
            total -= saving(fast) * cost(otherwise, weight, 1)
        }
        _ => {}
    });
    total
}

/// Roughly the operations that one run of `block` takes.
pub fn cost(block: &[Stmt], weight: f64, lanes: usize) -> f64 {
    let of_intrinsic = |overload: &Overload| match overload.properties().cost {
        Cost::Free => 0.0,
        Cost::Instruction => 1.0,
        Cost::Shuffles => tuning::SHUFFLES_COST,
        // No instruction gathers elements that are narrower than their lanes.
        Cost::PerLane if overload.ty.is_some_and(|ty| ty != lane_type(ty)) => 2.0 * tuning::LANE_COST * lanes as f64,
        Cost::PerLane => tuning::LANE_COST * lanes as f64,
        Cost::Call => CALL,
        // Idle lanes are computed too.
        Cost::CallPerLane => (CALL + tuning::LANE_COST) * lanes as f64,
    };
    let mut total = 0.0;
    each_weighted(block, weight, &mut |stmt, weight| {
        // The code that reports a fault does not run.
        if matches!(stmt.kind, StmtKind::Fault(..)) {
            return;
        }
        let mut own = match &stmt.kind {
            StmtKind::Perform(overload, _) => of_intrinsic(overload),
            StmtKind::Atomic { .. } | StmtKind::Print(..) => CALL,
            StmtKind::Store(..) | StmtKind::For(_) => 1.0,
            _ => 0.0,
        };
        stmt.each_node(&mut |expr| {
            own += match &expr.kind {
                ExprKind::Intrinsic(overload, _) => of_intrinsic(overload),
                ExprKind::Math(function, _) if !function.is_instruction() => CALL,
                ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _) => tuning::DIVISION_COST,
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
