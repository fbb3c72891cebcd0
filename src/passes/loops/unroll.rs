//! Propagates integer constants, and writes out the short loops whose bounds that makes known.

use rustc_hash::FxHashMap;

use crate::dtype::DType::Bool;
use crate::ir::*;
use crate::passes::duplicate::Duplicate;
use crate::tuning;

/// The variables whose values are known at some point.
#[derive(Clone, Default)]
pub struct Constants(FxHashMap<VarId, i128>);

impl Constants {
    pub fn set(&mut self, var: VarId, value: Option<i128>) {
        match value {
            Some(value) => self.0.insert(var, value),
            None => self.0.remove(&var),
        };
    }

    /// Forgets what the statement, or one inside it, assigns.
    pub fn forget(&mut self, stmt: &Stmt) {
        assigned_in(std::slice::from_ref(stmt)).into_iter().for_each(|var| self.set(var, None));
    }

    pub fn fold(&self, expr: &mut Expr) {
        expr.each_mut(&mut |expr| {
            let fits = |value: &i128| expr.ty.limits().is_some_and(|(low, high)| (low..=high).contains(value));
            if let Some(value) = self.value_of_node(expr).filter(fits) {
                *expr = Expr::int(value, expr.ty);
            }
            match &mut expr.kind {
                ExprKind::Select(parts) if let Some(holds) = parts[0].as_int() => {
                    *expr = parts[if holds == 0 { 2 } else { 1 }].take()
                }
                ExprKind::And(pair) => *expr = pair[0].take().and(pair[1].take()),
                ExprKind::Or(pair) => *expr = pair[0].take().or(pair[1].take()),
                _ => {}
            }
        });
    }

    pub fn value_of(&self, expr: &Expr) -> Option<i128> {
        let mut folded = expr.clone();
        self.fold(&mut folded);
        folded.as_int()
    }

    /// The values of a loop's counter, if they are known and no more than `most`.
    pub fn turns_of(&self, range: &For, most: i128) -> Option<Vec<i128>> {
        let (start, stop, step) =
            (self.value_of(&range.start)?, self.value_of(&range.stop)?, self.value_of(&range.step)?);
        let count = (stop - start + step - step.signum()).checked_div(step)?.max(0);
        (count <= most).then(|| (0..count).map(|turn| start + turn * step).collect())
    }

    /// In integers with no limit. Its operands have been folded.
    fn value_of_node(&self, expr: &Expr) -> Option<i128> {
        use BinaryOp::*;
        let both = |pair: &[Expr; 2]| pair[0].as_int().zip(pair[1].as_int());
        match &expr.kind {
            ExprKind::Var(var) => self.0.get(var).copied(),
            ExprKind::Convert(inner) => inner.as_int(),
            ExprKind::Unary(UnaryOp::Negate, inner) => Some(-inner.as_int()?),
            ExprKind::Unary(UnaryOp::Not, inner) => Some(1 - inner.as_int()?),
            ExprKind::Unary(UnaryOp::Abs, inner) => Some(inner.as_int()?.abs()),
            ExprKind::Compare(comparison, pair) => both(pair).map(|(a, b)| comparison.holds(Some(a.cmp(&b))).into()),
            ExprKind::Index(_, pair) => {
                both(pair).filter(|&(at, extent)| (-extent..extent).contains(&at)).map(|(at, n)| at.rem_euclid(n))
            }
            ExprKind::Require(Requirement::NonZero | Requirement::NonNegative, _, inner) => {
                inner.as_int().filter(|&value| value > 0)
            }
            // Arithmetic that overflows has not been folded.
            ExprKind::Require(Requirement::NoOverflow, _, inner) => inner.as_int(),
            ExprKind::Binary(op, pair) if expr.ty != Bool => {
                let (a, b) = both(pair)?;
                match op {
                    Add => Some(a + b),
                    Subtract => Some(a - b),
                    Multiply => a.checked_mul(b),
                    FloorDivide if b > 0 => Some(a.div_euclid(b)),
                    Modulo if b > 0 => Some(a.rem_euclid(b)),
                    Min => Some(a.min(b)),
                    Max => Some(a.max(b)),
                    BitAnd => Some(a & b),
                    ShiftRight if (0..64).contains(&b) => Some(a >> b),
                    ShiftLeft if (0..64).contains(&b) => a.checked_mul(1 << b),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

/// The kernel has no barriers.
pub fn unroll_loops(kernel: &mut Function) {
    let body = std::mem::take(&mut kernel.body);
    let room = tuning::MAX_OPTIMISED_NODES.saturating_sub(size(&body));
    kernel.body = Unroller { kernel, room }.block(body, &mut Constants::default());
}

/// Propagates constants and folds branches, and lets nothing grow.
pub fn fold_constants(kernel: &mut Function, block: Block, known: &mut Constants) -> Block {
    Unroller { kernel, room: 0 }.block(block, known)
}

struct Unroller<'a> {
    kernel: &'a mut Function,
    /// By how many nodes the kernel may yet grow.
    room: usize,
}

impl Unroller<'_> {
    fn block(&mut self, block: Block, known: &mut Constants) -> Block {
        let mut out = Block::new();
        for mut stmt in block {
            if out.last().is_some_and(Stmt::is_jump) {
                break;
            }
            if matches!(stmt.kind, StmtKind::While { .. }) {
                known.forget(&stmt);
            }
            stmt.each_operand_mut(&mut |operand| known.fold(operand));
            match &mut stmt.kind {
                StmtKind::Assign(var, value) => known.set(*var, value.as_int()),
                StmtKind::If { condition, then, otherwise } if let Some(holds) = condition.as_int() => {
                    out.extend(self.block(std::mem::take(if holds == 0 { otherwise } else { then }), known));
                    continue;
                }
                StmtKind::For(range) if let Some(turns) = self.unrolled(range, known) => {
                    out.extend(turns);
                    continue;
                }
                _ => self.inside(&mut stmt, known),
            }
            out.push(stmt);
        }
        out
    }

    fn inside(&mut self, stmt: &mut Stmt, known: &mut Constants) {
        let before = stmt.blocks().next().filter(|_| !stmt.is_loop()).map(|_| known.clone());
        known.forget(stmt);
        for block in stmt.blocks_mut() {
            *block = self.block(std::mem::take(block), &mut before.as_ref().unwrap_or(known).clone());
        }
    }

    fn unrolled(&mut self, range: &For, known: &mut Constants) -> Option<Block> {
        let (values, nodes) = (known.turns_of(range, tuning::MAX_UNROLLED_TURNS)?, size(&range.body));
        // Folding seldom removes more than half.
        if has_escaping_jump(&range.body) || values.len() * nodes > 2 * tuning::MAX_UNROLLED_NODES {
            return None;
        }
        let (mut out, mut after, room) = (Block::new(), known.clone(), self.room);
        for value in values {
            after.set(range.counter, Some(value));
            let turn = Duplicate::default().of_block(self.kernel, &range.body);
            out.extend(self.block(turn, &mut after));
            if size(&out) > tuning::MAX_UNROLLED_NODES.min(room + nodes) {
                self.room = room;
                return None;
            }
        }
        after.set(range.counter, None);
        (*known, self.room) = (after, room + nodes - size(&out));
        Some(out)
    }
}
