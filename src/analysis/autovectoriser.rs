//! Finds the scalar code that a C compiler vectorises well by itself: straight lines over neighbouring elements.
//!
//! A wrong guess costs only speed.

use super::lanes::{Shape, Shapes, each_access};
use crate::ir::*;
use crate::tuning;

#[derive(Clone, Copy)]
pub struct AutoVectoriser {
    /// A row of work-items fills a few vectors of bytes.
    pub has_long_rows: bool,
}

impl AutoVectoriser {
    /// Whether it is a loop that walks along its arrays, and carries nothing from turn to turn but totals of integers.
    pub fn is_loop(self, function: &Function, stmt: &Stmt) -> bool {
        let StmtKind::For(range) = &stmt.kind else { return false };
        let turns = range.stop.as_int().zip(range.start.as_int()).map(|(stop, start)| stop - start);
        if range.step.as_int() != Some(1) || turns.is_some_and(|turns| turns < tuning::MIN_AUTOVECTORISED_TURNS) {
            return false;
        }
        if !is_straight(&range.body) {
            return false;
        }
        let carried = carried(&range.body);
        let shapes = Shapes::by_turn(function, range, &carried);
        let mut walks = false;
        range
            .body
            .iter()
            .for_each(|stmt| each_access(stmt, &mut |place| walks |= shapes.of_place(place) != Shape::Uniform));
        walks
            && is_contiguous(&range.body, &shapes)
            && carried.into_iter().all(|var| function.vars[var.0].ty.is_integer() && is_total(&range.body, var))
    }

    /// Whether it is such a loop, of integer arithmetic on elements of one or two bytes.
    pub fn is_narrow_loop(self, function: &Function, stmt: &Stmt) -> bool {
        let is_wide =
            &mut |expr: &Expr| expr.ty.is_float() || matches!(expr.kind, ExprKind::Load(_)) && expr.ty.size() >= 4;
        self.is_loop(function, stmt) && !stmt.any(&mut |inner| inner.any_node(is_wide))
    }

    /// Whether a gang's work-items only do integer arithmetic on neighbouring elements of one or two bytes. The C compiler
    /// finds how few bits that needs, where the gang's own lanes have 32.
    pub fn is_narrow(self, function: &Function, items: &[Stmt]) -> bool {
        if !self.has_long_rows || !is_straight(items) {
            return false;
        }
        let (shapes, mut is_narrow) = (Shapes::by_lane(function, items), true);
        for stmt in items {
            each_access(stmt, &mut |place| {
                is_narrow &= function.arrays[place.array.0].dtype.size() < 4 || shapes.of_place(place) == Shape::Uniform
            });
            is_narrow &= !stmt.any_node(&mut |expr| match shapes.of(expr) {
                Shape::Uniform | Shape::Linear(_) => false,
                _ => expr.ty.is_float() || expr.ty.size() == 8,
            });
        }
        is_narrow && is_contiguous(items, &shapes)
    }

    /// Whether a gang's work-items are, or have, either.
    pub fn any_in(self, function: &Function, items: &[Stmt]) -> bool {
        self.is_narrow(function, items) || any_stmt(items, &mut |stmt| self.is_loop(function, stmt))
    }
}

/// No branch, check or call.
fn is_straight(block: &[Stmt]) -> bool {
    let is_plain = |expr: &Expr| match &expr.kind {
        ExprKind::Load(_) => true,
        // Few processors have vector instructions between floats and 64-bit integers.
        ExprKind::Convert(inner) => {
            inner.ty.is_float() == expr.ty.is_float()
                || [inner.ty, expr.ty].iter().all(|ty| ty.is_float() || ty.size() < 8)
        }
        ExprKind::Select(parts) => !parts[1..].iter().any(loads),
        ExprKind::And(pair) | ExprKind::Or(pair) => !loads(&pair[1]),
        _ => expr.is_harmless_node(),
    };
    block.iter().all(|stmt| {
        matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store(..)) && !stmt.any_node(&mut |expr| !is_plain(expr))
    })
}

fn loads(expr: &Expr) -> bool {
    expr.any(&mut |part| matches!(part.kind, ExprKind::Load(_)))
}

/// Every store is to the next element, and nothing else of its array is loaded. Other loads are too, or stay put.
fn is_contiguous(block: &[Stmt], shapes: &Shapes) -> bool {
    let stored =
        block.iter().filter_map(|stmt| if let StmtKind::Store(place, _) = &stmt.kind { Some(place) } else { None });
    let (stored, mut holds): (Vec<_>, _) = (stored.collect(), true);
    for stmt in block {
        each_access(stmt, &mut |place| {
            let mut stores = stored.iter().filter(|store| store.array == place.array).peekable();
            holds &= match shapes.of_place(place) {
                Shape::Linear(1) => stores.all(|store| *store == place),
                Shape::Uniform => stores.peek().is_none(),
                _ => false,
            };
        });
    }
    holds
}

/// The variables that a straight line reads before it assigns them.
fn carried(body: &[Stmt]) -> Vec<VarId> {
    let (mut waiting, mut carried) = (assigned_in(body), Vec::new());
    for stmt in body {
        stmt.each_node(&mut |expr| carried.extend(expr.as_var().filter(|var| waiting.contains(var))));
        waiting.retain(|var| !stmt.assigned().contains(var));
    }
    carried
}

/// Whether the variable is only added to, or has its extreme or its bits gathered, and is put to no other use.
fn is_total(body: &[Stmt], total: VarId) -> bool {
    fn gathers(value: &Expr, holds_total: &impl Fn(&Expr) -> bool) -> bool {
        use BinaryOp::*;
        let one_of = |[a, b]: &[Expr; 2]| {
            gathers(a, holds_total) && !holds_total(b) || gathers(b, holds_total) && !holds_total(a)
        };
        match &value.kind {
            ExprKind::Var(_) => holds_total(value),
            ExprKind::Convert(inner) => gathers(inner, holds_total),
            ExprKind::Binary(Add | BitAnd | BitOr | BitXor, pair) => one_of(pair),
            ExprKind::Select(parts) if let ExprKind::Compare(_, pair) = &parts[0].kind => {
                one_of(pair) && pair.iter().zip(&parts[1..]).all(|(a, b)| a.kind == b.kind)
            }
            _ => false,
        }
    }
    let mut holders = vec![total];
    body.iter().all(|stmt| {
        let holds_total = |expr: &Expr| holders.iter().any(|&var| expr.reads(var));
        match &stmt.kind {
            StmtKind::Assign(var, value) if gathers(value, &holds_total) => {
                holders.push(*var);
                true
            }
            _ => !stmt.assigned().contains(&total) && !stmt.any_node(&mut |expr| holds_total(expr)),
        }
    })
}
