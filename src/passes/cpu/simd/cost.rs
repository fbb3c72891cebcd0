//! Roughly how many operations a work-item takes, as scalars and in lanes.

use super::control::is_cheap;
use super::loops::vectorise_loops;
use super::plan::{Setting, moves_64_bits};
use super::transpose::RowCopy;
use crate::analysis::lanes::{Shape, Shapes, each_access, turns_of};
use crate::ir::intrinsic::Cost;
use crate::ir::*;
use crate::tuning;

const CALL: f64 = tuning::CALL_COST as f64;

/// The cost of one work-item in scalar code. The C compiler's own vectors are taken to be half as good as our `lanes` in a
/// loop, and on bytes twice as good as a `full` register of ours.
pub fn scalar_cost(kernel: &Function, items: &[Stmt], setting: &Setting, [lanes, full]: [usize; 2]) -> f64 {
    let (mut kernel, mut items, autovectoriser) = (kernel.clone(), items.to_vec(), setting.autovectoriser);
    let along = vectorise_loops(&mut kernel, &mut items, setting);
    let shapes = Shapes::by_lane(&kernel, &items);
    let is_uneven = |stmt: &Stmt| {
        let mut varies = false;
        stmt.each_operand(&mut |operand| varies |= shapes.of(operand) == Shape::Varying);
        varies
    };
    let adjust = |stmt: &Stmt, inside: f64| match &stmt.kind {
        // Scalars are not packed.
        StmtKind::For(range) if RowCopy::of(&kernel, range).is_some() => 0.0,
        StmtKind::For(_) if autovectoriser.is_narrow_loop(&kernel, stmt) => inside / full as f64,
        StmtKind::For(_) if autovectoriser.is_loop(&kernel, stmt) => inside * 2.0 / lanes as f64,
        StmtKind::For(_) | StmtKind::While { .. } if is_uneven(stmt) => inside + tuning::MISPREDICTION_COST,
        StmtKind::If { then, otherwise, .. } if is_uneven(stmt) && inside > 0.0 => {
            // One with two sides is a toss-up, as in a search. A cheap one with one side is a conditional move.
            let missed = if !otherwise.is_empty() {
                0.4
            } else if is_cheap(then) {
                0.0
            } else {
                0.25
            };
            inside * if otherwise.is_empty() { 0.5 } else { 1.0 } + missed * tuning::MISPREDICTION_COST
        }
        _ => inside,
    };
    let total = cost(&items, &|stmt| own_cost(stmt, along.map_or(1, |vectors| vectors.lanes)), &adjust);
    if autovectoriser.is_narrow(&kernel, &items) { total / (2 * full) as f64 } else { total }
}

/// The cost of one gang of one vector. If it `is_mixed`, its 64-bit lanes fill two registers.
pub fn vector_cost(block: &[Stmt], lanes: usize, is_mixed: bool) -> f64 {
    // Lanes wait for the longest loop among them.
    let waits = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::While { condition, .. } if condition.is_literal());
    let own = |stmt: &Stmt| own_cost(stmt, lanes) + if is_mixed { cost_of_mixing(stmt, lanes) } else { 0.0 };
    cost(block, &own, &|stmt, inside| if waits(stmt) { inside * tuning::DIVERGENCE_COST } else { inside })
}

/// A C compiler does arithmetic on such lanes by halves, and the rest one by one.
fn cost_of_mixing(stmt: &Stmt, lanes: usize) -> f64 {
    let (is_long, by_lane) = (|expr: &Expr| expr.wide && expr.ty.size() == 8, tuning::LANE_COST * lanes as f64);
    let mut total = if moves_64_bits(stmt) { by_lane } else { 0.0 };
    stmt.each_node(&mut |expr| {
        let mut touches = is_long(expr);
        expr.each_child(&mut |operand| touches |= is_long(operand));
        total += match &expr.kind {
            _ if !touches || expr.calls(Intrinsic::Splat) || expr.calls(Intrinsic::Lane) => 0.0,
            ExprKind::Binary(BinaryOp::Divide, _) => tuning::DIVISION_COST,
            ExprKind::Intrinsic(..) | ExprKind::Convert(_) => by_lane,
            _ => 1.0,
        };
    });
    total
}

/// `own_cost` is that of a statement without its blocks. `adjust` is given each statement that has blocks, with what they cost.
fn cost(block: &[Stmt], own_cost: &impl Fn(&Stmt) -> f64, adjust: &impl Fn(&Stmt, f64) -> f64) -> f64 {
    let of = |stmt: &Stmt| {
        let blocks = stmt.blocks().map(|inner| cost(inner, own_cost, adjust));
        let inside = match &stmt.kind {
            StmtKind::If { then, otherwise, .. } if otherwise.is_empty() && ends_in_fault(then) => 0.0,
            StmtKind::If { .. } => blocks.fold(0.0, f64::max),
            _ => blocks.sum(),
        };
        let own = own_cost(stmt);
        if stmt.is_loop() { adjust(stmt, (own + inside) * turns_of(stmt)) } else { own + adjust(stmt, inside) }
    };
    block.iter().map(of).sum()
}

fn ends_in_fault(block: &[Stmt]) -> bool {
    block.last().is_some_and(|last| matches!(last.kind, StmtKind::Fault(..)) || last.blocks().any(|b| ends_in_fault(b)))
}

fn own_cost(stmt: &Stmt, lanes: usize) -> f64 {
    let of_intrinsic = |overload: &Overload| match overload.properties().cost {
        Cost::Free => 0.0,
        Cost::Instruction => 1.0,
        Cost::Shuffles => tuning::SHUFFLES_COST,
        Cost::Transposition => tuning::TRANSPOSED_LANE_COST * lanes as f64,
        // No instruction gathers elements that are narrower than their lanes.
        Cost::PerLane if overload.ty.is_some_and(|ty| ty != lane_type(ty)) => 2.0 * tuning::LANE_COST * lanes as f64,
        Cost::PerLane => tuning::LANE_COST * lanes as f64,
        Cost::Call => CALL,
        // Idle lanes are computed too.
        Cost::CallPerLane => (CALL + tuning::LANE_COST) * lanes as f64,
    };
    let mut own = match &stmt.kind {
        StmtKind::Perform(overload, _) => of_intrinsic(overload),
        StmtKind::Print(..) => CALL,
        StmtKind::Atomic { .. } => tuning::UPDATE_COST,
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
    own
}

fn sums_and_products(index: &Expr) -> f64 {
    match &index.kind {
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply, pair) => {
            1.0 + pair.iter().map(sums_and_products).sum::<f64>()
        }
        ExprKind::Convert(inner) => sums_and_products(inner),
        _ => 0.0,
    }
}
