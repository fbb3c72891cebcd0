//! How values differ between neighbouring work-items: the ones that share a vector, or a GPU's memory transaction.

use super::uniformity::Uniformity;
use crate::ir::intrinsic::Variation;
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::tuning;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Uniform,
    /// In each active lane, exactly some base plus the lane's number times this.
    Linear(i64),
    /// A neighbour's value plus one in most vectors, as a clamped or wrapped index is.
    MostlyConsecutive,
    Varying,
}

use Shape::*;

impl Shape {
    fn stride(self) -> Option<i64> {
        match self {
            Uniform => Some(0),
            Linear(stride) => Some(stride),
            _ => None,
        }
    }

    /// Strides stay small, so that multiplying one by a lane's number is exact.
    fn with_stride(stride: Option<i128>) -> Shape {
        match stride.and_then(|stride| i32::try_from(stride).ok()) {
            Some(0) => Uniform,
            Some(stride) => Linear(stride.into()),
            None => Varying,
        }
    }

    pub fn is_consecutive(self) -> bool {
        matches!(self, Linear(1) | MostlyConsecutive)
    }

    /// Whether lanes that have such an offset would have to gather.
    pub fn is_scattered(self) -> bool {
        self != Uniform && !self.is_consecutive()
    }

    /// What is left of it after an operation that is the identity in most vectors.
    fn blurred(self) -> Shape {
        if self.is_consecutive() { MostlyConsecutive } else { Varying }
    }

    fn join(self, other: Shape) -> Shape {
        match (self, other) {
            _ if self == other => self,
            (Varying, _) | (_, Varying) => Varying,
            _ if self.is_consecutive() || other.is_consecutive() => MostlyConsecutive,
            _ => Varying,
        }
    }
}

pub struct Shapes<'a> {
    arrays: &'a [Array],
    /// The axis that lanes run along, while ids are still queries.
    axis: Option<usize>,
    vars: Vec<Option<Shape>>,
}

impl<'a> Shapes<'a> {
    /// An estimate for neighbours along `axis`, which ignores how control flow parts them.
    pub fn along(function: &'a Function, axis: usize) -> Shapes<'a> {
        Shapes::new(function, Some(axis)).solve(&function.body, None)
    }

    /// The same estimate, in a block whose only varying query is [`Query::GangLane`].
    pub fn by_lane(function: &'a Function, block: &[Stmt]) -> Shapes<'a> {
        Shapes::new(function, None).solve(block, None)
    }

    /// The same estimate for neighbouring turns of one work-item's loop, which takes `carried` from each to the next.
    pub fn by_turn(function: &'a Function, range: &For, carried: &[VarId]) -> Shapes<'a> {
        let mut shapes = Shapes::new(function, None);
        shapes.vars[range.counter.0] = Some(Linear(1));
        carried.iter().for_each(|var| shapes.vars[var.0] = Some(Varying));
        shapes.solve(&range.body, None)
    }

    /// The exact shapes in a block whose only varying query is [`Query::GangLane`].
    pub fn in_gang(function: &'a Function, block: &[Stmt], uniformity: &Uniformity) -> Shapes<'a> {
        Shapes::new(function, None).solve(block, Some(uniformity))
    }

    fn new(function: &'a Function, axis: Option<usize>) -> Shapes<'a> {
        Shapes { arrays: &function.arrays, axis, vars: vec![None; function.vars.len()] }
    }

    fn solve(self, block: &[Stmt], uniformity: Option<&Uniformity>) -> Shapes<'a> {
        let mut shapes = self;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            each_stmt(block, &mut |stmt| {
                for &var in stmt.assigned() {
                    let own = match &stmt.kind {
                        StmtKind::Assign(_, value) => shapes.of(value),
                        StmtKind::For(range) if shapes.of(&range.step) == Uniform => shapes.of(&range.start),
                        _ => Varying,
                    };
                    let own = match own {
                        _ if !uniformity.is_some_and(|uniformity| uniformity.is_partial(stmt)) => own,
                        Uniform if shapes.vars[var.0].is_some_and(Shape::is_consecutive) => MostlyConsecutive,
                        _ => own.blurred(),
                    };
                    // Such as `i - i`: the analysis of branches has taken it to vary, and the two must agree.
                    let own = if own == Uniform && uniformity.is_some_and(|uniformity| uniformity.var_varies(var)) {
                        Linear(0)
                    } else {
                        own
                    };
                    let joined = Some(shapes.vars[var.0].map_or(own, |earlier| earlier.join(own)));
                    changed |= std::mem::replace(&mut shapes.vars[var.0], joined) != joined;
                }
            });
        }
        shapes
    }

    pub fn of_var(&self, var: VarId) -> Shape {
        self.vars.get(var.0).copied().flatten().unwrap_or(Uniform)
    }

    pub fn of(&self, expr: &Expr) -> Shape {
        let mut operands = [Uniform; 3];
        let (mut count, mut all_uniform) = (0, true);
        expr.each_child(&mut |child| {
            let shape = self.of(child);
            operands[count.min(2)] = shape;
            (count, all_uniform) = (count + 1, all_uniform && shape == Uniform);
        });
        let [a, b, c] = operands;
        // Bases are kept in 64 bits, so only arithmetic that cannot wrap in fewer is linear.
        let exact = expr.ty.is_integer() && (expr.facts.proven || expr.ty.size() == 8);
        let linear = |stride: Option<i128>| match Shape::with_stride(stride) {
            Uniform => Linear(0),
            shape => shape,
        };
        let strides = a.stride().zip(b.stride()).map(|(a, b)| (i128::from(a), i128::from(b)));
        match &expr.kind {
            ExprKind::Var(var) => self.of_var(*var),
            ExprKind::Query(Query::GangLane) => Linear(1),
            ExprKind::Query(Query::GlobalId(axis) | Query::LocalId(axis)) if Some(*axis) == self.axis => Linear(1),
            ExprKind::Load(place) if self.arrays[place.array.0].space == Space::Private => Varying,
            ExprKind::Intrinsic(overload, _) if overload.properties().uniformity == Variation::Always => Varying,
            _ if all_uniform => Uniform,
            _ if !expr.ty.is_integer() => Varying,
            ExprKind::Binary(op, pair) => match (op, strides) {
                (BinaryOp::Add, Some((a, b))) if exact => linear(Some(a + b)),
                (BinaryOp::Subtract, Some((a, b))) if exact => linear(Some(a - b)),
                (BinaryOp::Multiply, Some((a, b))) if exact => {
                    linear(pair[1].as_int().map(|factor| a * factor).or(pair[0].as_int().map(|factor| b * factor)))
                }
                (BinaryOp::Add | BinaryOp::Min | BinaryOp::Max, _) if a == Uniform => b.blurred(),
                (BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Min | BinaryOp::Max, _) if b == Uniform => a.blurred(),
                (BinaryOp::Modulo | BinaryOp::Remainder | BinaryOp::BitAnd, _)
                    if b == Uniform && pair[1].as_int().is_none_or(|n| n > 30) =>
                {
                    a.blurred()
                }
                _ => Varying,
            },
            ExprKind::Unary(UnaryOp::Negate, _) if exact => linear(a.stride().map(|stride| -i128::from(stride))),
            ExprKind::Convert(inner)
                if inner.ty.is_integer() && (expr.facts.proven || expr.ty.size() == 8 && inner.ty.size() == 8) =>
            {
                a
            }
            ExprKind::Convert(_) | ExprKind::Index(..) | ExprKind::Require(..) => a.blurred(),
            ExprKind::Select(_) => b.join(c).blurred(),
            _ => Varying,
        }
    }

    /// How the address of an element differs between lanes.
    pub fn of_place(&self, place: &Place) -> Shape {
        let Some((last, outer)) = place.indices.split_last() else { return Uniform };
        if outer.iter().all(|index| self.of(index) == Uniform) { self.of(last) } else { Varying }
    }
}

/// A guess at how often the statement's blocks run each time that it does.
pub fn turns_of(stmt: &Stmt) -> f64 {
    match &stmt.kind {
        StmtKind::For(range) if range.is_fallback => 0.0,
        StmtKind::For(range) => range.turns.unwrap_or(tuning::ASSUMED_TURNS),
        StmtKind::While { .. } => tuning::ASSUMED_TURNS,
        _ => 1.0,
    }
}

/// Visits each statement with a guess at how often it runs.
pub fn each_weighted<'a>(block: &'a [Stmt], weight: f64, visit: &mut impl FnMut(&'a Stmt, f64)) {
    for stmt in block {
        let weight = (weight * turns_of(stmt)).min(1e15);
        visit(stmt, weight);
        stmt.blocks().for_each(|inner| each_weighted(inner, weight, visit));
    }
}

/// Visits the elements that the statement itself loads and stores.
pub fn each_access<'a>(stmt: &'a Stmt, visit: &mut impl FnMut(&'a Place)) {
    stmt.each_node(&mut |expr| {
        if let ExprKind::Load(place) = &expr.kind {
            visit(place);
        }
    });
    if let StmtKind::Store(place, _) | StmtKind::Atomic { place, .. } = &stmt.kind {
        visit(place);
    }
}

/// The kernel's axes, starting with the one along which neighbours' accesses are closest. `usable` rules out those
/// that are too short to fill a vector.
pub fn axes_by_contiguity(kernel: &Function, axes: usize, usable: impl Fn(usize) -> bool) -> [usize; MAX_AXES] {
    let cost = |axis: usize| {
        let (shapes, mut total) = (Shapes::along(kernel, axis), 0.0);
        each_weighted(&kernel.body, 1.0, &mut |stmt, weight| {
            each_access(stmt, &mut |place| {
                let shape = shapes.of_place(place);
                total += weight
                    * if shape == Uniform || shape.is_consecutive() { 1.0 } else { tuning::SCATTERED_ACCESS_COST };
            });
        });
        total
    };
    let mut order = std::array::from_fn(|axis| axis);
    if axes > 1 {
        // Other things being equal, the last axis is the contiguous one, as in NumPy.
        order[..axes].reverse();
        let costs: Vec<f64> = (0..axes).map(|axis| if usable(axis) { cost(axis) } else { f64::INFINITY }).collect();
        order[..axes].sort_by(|&a, &b| costs[a].total_cmp(&costs[b]));
    }
    order
}
