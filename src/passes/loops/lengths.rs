//! Writes a launch's short lengths into the kernel as constants, and estimates how many turns its loops take.

use rustc_hash::FxHashMap;

use crate::analysis::magnitudes::Magnitudes;
use crate::ir::*;

/// A dense array's short trailing axes also become part of its shape, which makes its strides constants.
pub fn fix_lengths(kernel: &mut Function, magnitudes: &Magnitudes) {
    let (assignments, mut body) = (kernel.assignment_counts(), std::mem::take(&mut kernel.body));
    each_expr_mut(&mut body, &mut |expr| {
        let magnitude = match expr.kind {
            ExprKind::Var(var) if assignments[var.0] == 1 && expr.ty.is_integer() => {
                magnitudes.of(kernel, Holder::Var(var)).sizes[0]
            }
            ExprKind::Extent(array, axis) => magnitudes.of(kernel, Holder::Array(array)).sizes[axis],
            _ => return,
        };
        if let Some(value) = magnitude.exact() {
            *expr = Expr::int(value as i128, expr.ty);
        }
    });
    kernel.body = body;
    for id in 0..kernel.arrays.len() {
        let gauge = magnitudes.of(kernel, Holder::Array(ArrayId(id)));
        let trailing = kernel.arrays[id].shape.iter_mut().zip(gauge.sizes).skip(1).rev().filter(|_| gauge.is_dense);
        for (dim, extent) in trailing.map_while(|(dim, size)| Some((dim, size.exact()?))) {
            *dim = Dim::Fixed(extent as i64);
        }
    }
}

pub fn estimate_turns(kernel: &mut Function, magnitudes: &Magnitudes) {
    let mut body = std::mem::take(&mut kernel.body);
    let mut estimator = Estimator { kernel, magnitudes, values: FxHashMap::default() };
    each_stmt_mut(&mut body, &mut |stmt| match &mut stmt.kind {
        StmtKind::Assign(var, value) => _ = estimator.values.insert(*var, estimator.of(value)),
        StmtKind::For(range) => {
            let [start, stop, step] = [&range.start, &range.stop, &range.step].map(|bound| estimator.of(bound));
            let ends = start.zip(stop);
            range.turns = ends.zip(step).map(|((start, stop), step)| ((stop - start) / step).ceil().clamp(1.0, 1e6));
            range.turns = range.turns.filter(|turns| !turns.is_nan());
            estimator.values.insert(range.counter, ends.map(|(start, stop)| (start + stop) / 2.0));
        }
        _ => {}
    });
    kernel.body = body;
}

struct Estimator<'a> {
    kernel: &'a Function,
    magnitudes: &'a Magnitudes,
    /// As each variable was last assigned in the text.
    values: FxHashMap<VarId, Option<f64>>,
}

impl Estimator<'_> {
    /// A typical value of an integer.
    fn of(&self, expr: &Expr) -> Option<f64> {
        use BinaryOp::*;
        let given = |holder, axis: usize| self.magnitudes.of(self.kernel, holder).sizes[axis].typical();
        match &expr.kind {
            ExprKind::Literal(Literal::Int(value), _) => Some(*value as f64),
            ExprKind::Var(var) => self.values.get(var).copied().unwrap_or_else(|| given(Holder::Var(*var), 0)),
            ExprKind::Extent(array, axis) => given(Holder::Array(*array), *axis),
            ExprKind::Query(Query::GlobalSize(axis)) => self.magnitudes.launch[*axis].typical(),
            ExprKind::Query(Query::GlobalId(axis)) => Some(self.magnitudes.launch[*axis].typical()? / 2.0),
            ExprKind::Convert(inner) | ExprKind::Require(_, _, inner) => self.of(inner),
            ExprKind::Unary(UnaryOp::Negate, inner) => Some(-self.of(inner)?),
            ExprKind::Binary(op, pair) => {
                let (a, b) = (self.of(&pair[0])?, self.of(&pair[1])?);
                match op {
                    Add => Some(a + b),
                    Subtract => Some(a - b),
                    Multiply => Some(a * b),
                    Divide | FloorDivide => Some(a / b),
                    Min => Some(a.min(b)),
                    Max => Some(a.max(b)),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
