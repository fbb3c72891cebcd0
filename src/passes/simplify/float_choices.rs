//! Keeps in the narrower type a choice between a Python float and a sized one, where every use rounds it to that type.
//!
//! The front end holds such a choice in 64 bits, so that it never loses the Python float's. Without this pass,
//! `max(x, 0.1)` would bring doubles into code that is otherwise all `f32`.

use std::collections::BTreeSet;

use crate::dtype::DType::{self, C64, C128, F16, F32, F64};
use crate::ir::*;

/// Somewhere that a function keeps a value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cell {
    Var(FuncId, VarId),
    Result(FuncId, usize),
}

/// Where a value goes.
#[derive(Clone, Copy)]
enum Use {
    Rounded,
    Kept(Cell),
    Other,
}

pub fn narrow_choices(program: &mut Program) {
    narrow(program, false);
}

/// Narrows every value that is only ever rounded, the kernel's parameters too, which the host then rounds. A GPU's
/// 64-bit floats are slow, or it has none.
pub fn narrow_all(program: &mut Program) {
    narrow(program, true);
}

fn narrow(program: &mut Program, all: bool) {
    for (wide, narrow) in [(F64, F32), (F64, F16), (C128, C64)] {
        let mut survey = Survey { program, wide, narrow, all, flows: Vec::new(), mixed: Vec::new(), exact: Vec::new() };
        program.callees_first().into_iter().for_each(|id| survey.function(id));
        let cells = survey.narrowed();
        let params: Vec<_> = program.functions.iter().map(|function| function.params.clone()).collect();
        for id in program.callees_first() {
            Narrower { id, wide, narrow, cells: &cells, params: &params }.function(&mut program.functions[id.0]);
        }
    }
}

/// The operands of which the expression is one, or nearly: rounding it is the same as rounding them.
fn choices(expr: &Expr) -> std::ops::Range<usize> {
    match &expr.kind {
        ExprKind::Select(_) => 1..3,
        ExprKind::Binary(..) if expr.mark == Mark::Mixed => 0..2,
        ExprKind::Unary(UnaryOp::Negate | UnaryOp::Abs, operand) if operand.ty == expr.ty => 0..1,
        _ => 0..0,
    }
}

fn parameter(params: &[Param], callee: FuncId, at: usize) -> Option<Cell> {
    if let Holder::Var(var) = params[at].holder { Some(Cell::Var(callee, var)) } else { None }
}

struct Survey<'a> {
    program: &'a Program,
    wide: DType,
    narrow: DType,
    /// See [`narrow_all`].
    all: bool,
    /// From one cell to another.
    flows: Vec<(Cell, Cell)>,
    /// The cells that are given a narrow value.
    mixed: Vec<Cell>,
    /// The cells that must stay wide.
    exact: Vec<Cell>,
}

impl Survey<'_> {
    fn function(&mut self, id: FuncId) {
        let function = &self.program.functions[id.0];
        if self.all {
            let is_wide = |&var: &VarId| function.vars[var.0].ty == self.wide;
            self.mixed.extend((0..function.vars.len()).map(VarId).filter(is_wide).map(|var| Cell::Var(id, var)));
        }
        if id == self.program.entry && !self.all || function.foreign.is_some() {
            self.exact.extend((0..function.params.len()).filter_map(|at| parameter(&function.params, id, at)));
            self.exact.extend((0..function.results.len()).map(|at| Cell::Result(id, at)));
        }
        each_stmt(&function.body, &mut |stmt| match &stmt.kind {
            StmtKind::Assign(var, value) => self.expr(id, value, Use::Kept(Cell::Var(id, *var))),
            StmtKind::Return(values) => {
                values.iter().enumerate().for_each(|(at, value)| self.expr(id, value, Use::Kept(Cell::Result(id, at))))
            }
            StmtKind::Call { callee, args, results } => {
                self.arguments(id, *callee, args);
                for (at, &var) in results.iter().enumerate() {
                    let (result, var) = (Cell::Result(*callee, at), Cell::Var(id, var));
                    self.flows.extend([(result, var), (var, result)]);
                }
            }
            _ => {
                self.exact.extend(stmt.assigned().iter().map(|&var| Cell::Var(id, var)));
                stmt.each_operand(&mut |operand| self.expr(id, operand, Use::Other));
            }
        });
    }

    fn arguments(&mut self, id: FuncId, callee: FuncId, args: &[Arg]) {
        for (at, arg) in args.iter().enumerate() {
            match (arg, parameter(&self.program.functions[callee.0].params, callee, at)) {
                (Arg::Value(value), Some(cell)) => self.expr(id, value, Use::Kept(cell)),
                _ => arg.place().iter().flat_map(|place| &place.indices).for_each(|at| self.expr(id, at, Use::Other)),
            }
        }
    }

    fn expr(&mut self, id: FuncId, expr: &Expr, to: Use) {
        let to = if expr.ty == self.wide { to } else { Use::Other };
        let from = match &expr.kind {
            ExprKind::Var(var) => Cell::Var(id, *var),
            ExprKind::Call(callee, args) => {
                self.arguments(id, *callee, args);
                Cell::Result(*callee, 0)
            }
            ExprKind::Convert(inner) => {
                if let (Use::Kept(cell), true) = (to, inner.ty == self.narrow) {
                    self.mixed.push(cell);
                }
                let rounds = expr.ty == self.narrow && expr.mark == Mark::None;
                return self.expr(id, inner, if rounds { Use::Rounded } else { Use::Other });
            }
            _ => {
                let mut places = (0..).map(|at| if choices(expr).contains(&at) { to } else { Use::Other });
                return expr.each_child(&mut |child| self.expr(id, child, places.next().unwrap_or(Use::Other)));
            }
        };
        match to {
            Use::Rounded => {}
            Use::Kept(cell) => self.flows.push((from, cell)),
            Use::Other => self.exact.push(from),
        }
    }

    /// The cells that a narrow value can reach, and from which no exact use can be reached.
    fn narrowed(mut self) -> BTreeSet<Cell> {
        fn spread(mut pending: Vec<Cell>, flows: &mut [(Cell, Cell)]) -> BTreeSet<Cell> {
            flows.sort_unstable();
            let mut reached = BTreeSet::new();
            while let Some(cell) = pending.pop() {
                let onward =
                    flows[flows.partition_point(|flow| flow.0 < cell)..].iter().take_while(|flow| flow.0 == cell);
                pending.extend(reached.insert(cell).then_some(onward.map(|flow| flow.1)).into_iter().flatten());
            }
            reached
        }
        let mut backward: Vec<_> = self.flows.iter().map(|&(from, to)| (to, from)).collect();
        let (mixed, exact) = (spread(self.mixed, &mut self.flows), spread(self.exact, &mut backward));
        &mixed - &exact
    }
}

struct Narrower<'a> {
    id: FuncId,
    wide: DType,
    narrow: DType,
    cells: &'a BTreeSet<Cell>,
    /// By function.
    params: &'a [Vec<Param>],
}

impl Narrower<'_> {
    fn function(&self, function: &mut Function) {
        let has = |cell: Cell| self.cells.contains(&cell);
        for (_, var) in function.vars.iter_mut().enumerate().filter(|(at, _)| has(Cell::Var(self.id, VarId(*at)))) {
            var.ty = self.narrow;
        }
        for (_, result) in function.results.iter_mut().enumerate().filter(|(at, _)| has(Cell::Result(self.id, *at))) {
            *result = self.narrow;
        }
        each_stmt_mut(&mut function.body, &mut |stmt| {
            stmt.each_node_mut(&mut |expr| match &mut expr.kind {
                ExprKind::Var(var) if has(Cell::Var(self.id, *var)) => self.widen(expr),
                ExprKind::Call(callee, _) if has(Cell::Result(*callee, 0)) => self.widen(expr),
                ExprKind::Convert(inner)
                    if expr.ty == self.narrow && expr.mark == Mark::None && self.is_mixed(inner) =>
                {
                    *expr = self.rounded(inner.take())
                }
                _ => {}
            });
            stmt.each_call_mut(&mut |&mut callee, args| {
                for (at, arg) in args.iter_mut().enumerate() {
                    if let (Arg::Value(value), true) =
                        (arg, parameter(&self.params[callee.0], callee, at).is_some_and(has))
                    {
                        *value = self.rounded(value.take());
                    }
                }
            });
            match &mut stmt.kind {
                StmtKind::Assign(var, value) if has(Cell::Var(self.id, *var)) => *value = self.rounded(value.take()),
                StmtKind::Return(values) => {
                    let narrowed = values.iter_mut().enumerate().filter(|(at, _)| has(Cell::Result(self.id, *at)));
                    narrowed.for_each(|(_, value)| *value = self.rounded(value.take()));
                }
                _ => {}
            }
        });
        self.merge_copies(function);
    }

    /// A value that has become narrow, where a wide one was read.
    fn widen(&self, expr: &mut Expr) {
        *expr = Expr { ty: self.narrow, ..expr.take() }.to(self.wide);
    }

    fn is_mixed(&self, expr: &Expr) -> bool {
        let (mut places, mut found) = (0.., matches!(&expr.kind, ExprKind::Convert(inner) if inner.ty == self.narrow));
        expr.each_child(&mut |child| {
            found |= places.next().is_some_and(|at| choices(expr).contains(&at)) && self.is_mixed(child)
        });
        expr.ty == self.wide && found
    }

    fn rounded(&self, mut expr: Expr) -> Expr {
        let (choices, mut places) = (choices(&expr), 0..);
        if choices.is_empty() {
            return expr.to(self.narrow);
        }
        expr.each_child_mut(&mut |child| {
            if places.next().is_some_and(|at| choices.contains(&at)) {
                *child = self.rounded(child.take());
            }
        });
        Expr { ty: self.narrow, mark: Mark::None, ..expr }
    }

    /// A name that had a variable for each type now needs only one.
    fn merge_copies(&self, function: &mut Function) {
        let mut merged: Vec<_> = (0..function.vars.len()).map(VarId).collect();
        rewrite(&mut function.body, &mut |stmt, out| match stmt.kind {
            StmtKind::Assign(target, Expr { kind: ExprKind::Var(source), .. })
                if self.cells.contains(&Cell::Var(self.id, target))
                    && function.vars[target.0].split
                    && function.vars[target.0] == function.vars[source.0] =>
            {
                let (old, new) = (merged[source.0], merged[target.0]);
                merged.iter_mut().filter(|var| **var == old).for_each(|var| *var = new);
            }
            _ => out.push(stmt),
        });
        each_stmt_mut(&mut function.body, &mut |stmt| stmt.rename(&mut |var| merged[var.0]));
        for param in &mut function.params {
            if let Holder::Var(var) = &mut param.holder {
                *var = merged[var.0];
            }
        }
    }
}
