//! Value numbering: a variable that holds what an earlier one still does is read as that one.
//!
//! Vectors, records and inlined calls leave many copies and repeats. A C compiler would remove them too, but they would
//! hide from our analyses that two indices or checks are the same, and count against every limit on size.

use rustc_hash::FxHashMap;

use crate::ir::*;
use crate::passes::hoist::hoist;

/// The values that are remembered for each first operand.
const MOST_REMEMBERED: usize = 32;

/// The assignments that nothing reads any more are left for `drop-unused`.
pub fn number_values(function: &mut Function) {
    name_repeated_conversions(function);
    merge_webs_of_copies(function);
    let is_fixed = function.assignment_counts().into_iter().map(|count| count <= 1).collect();
    let mut numbering = Numbering { is_fixed, assigned_at: vec![0; function.vars.len()], ..Numbering::default() };
    numbering.block(&mut function.body);
}

/// Only whole right sides are compared, since a name would hide the terms of an index. A conversion hides them anyway.
fn name_repeated_conversions(function: &mut Function) {
    let truncated = |expr: &Expr| match &expr.kind {
        ExprKind::Convert(inner) if inner.ty.is_float() && expr.ty.is_integer() => inner.as_var(),
        _ => None,
    };
    let mut counts = vec![0; function.vars.len()];
    each_expr(&function.body, &mut |expr| truncated(expr).into_iter().for_each(|var| counts[var.0] += 1));
    let is_repeated = |expr: &Expr| truncated(expr).is_some_and(|var| counts.get(var.0) > Some(&1));
    hoist(function, is_repeated, |function, expr, out| *expr = function.save("whole", expr.take(), out));
}

/// What all of a variable's assignments give it.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    NoneYet,
    Only(VarId),
    Several,
}

/// Reads as their one source the variables that only pass it round, as a record's unchanged field is through branches and
/// loops. The source is assigned at most once in a run, so it still holds that value.
fn merge_webs_of_copies(function: &mut Function) {
    let mut is_set_once: Vec<_> = function.assignment_counts().into_iter().map(|count| count == 1).collect();
    let (mut sources, mut copies) = (vec![Source::NoneYet; function.vars.len()], Vec::new());
    each_stmt(&function.body, &mut |stmt| {
        if stmt.is_loop() {
            assigned_in(std::slice::from_ref(stmt)).iter().for_each(|var| is_set_once[var.0] = false);
        }
        match &stmt.kind {
            StmtKind::Assign(var, Expr { kind: ExprKind::Var(from), mark: Mark::None, .. }) => {
                copies.push((*var, *from))
            }
            _ => stmt.assigned().iter().for_each(|var| sources[var.0] = Source::Several),
        }
    });
    for param in &function.params {
        if let Holder::Var(var) = param.holder {
            sources[var.0] = Source::Several;
        }
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &(var, from) in &copies {
            let given = if sources[from.0] == Source::Several && is_set_once[from.0] {
                Source::Only(from)
            } else {
                sources[from.0]
            };
            let met = match (sources[var.0], given) {
                (Source::NoneYet, one) | (one, Source::NoneYet) => one,
                (known, _) if known == given => known,
                _ => Source::Several,
            };
            changed |= std::mem::replace(&mut sources[var.0], met) != met;
        }
    }
    each_expr_mut(&mut function.body, &mut |expr| {
        if let Some(Source::Only(source)) = expr.as_var().map(|var| sources[var.0]) {
            expr.kind = ExprKind::Var(source);
        }
    });
}

/// That `holder` was given `value` at this time.
struct Held {
    holder: VarId,
    value: Expr,
    time: usize,
}

#[derive(Default)]
struct Numbering {
    /// By variable: it has only one assignment.
    is_fixed: Vec<bool>,
    /// By variable: the time of the last assignment that may have run.
    assigned_at: Vec<usize>,
    time: usize,
    /// By variable: the one that it is a copy of, and since when.
    copies: FxHashMap<VarId, (VarId, usize)>,
    /// By the first variable that the value reads.
    computed: FxHashMap<VarId, Vec<Held>>,
}

impl Numbering {
    fn block(&mut self, block: &mut Block) {
        let mut own = Vec::new();
        for stmt in block {
            if stmt.is_loop() {
                self.assign(&assigned_in(std::slice::from_ref(stmt)));
            }
            stmt.each_node_mut(&mut |expr| {
                if let Some(original) = expr.as_var().and_then(|var| self.original_of(var)) {
                    expr.kind = ExprKind::Var(original);
                }
            });
            stmt.blocks_mut().for_each(|inner| self.block(inner));
            own.extend_from_slice(stmt.assigned());
            match &mut stmt.kind {
                StmtKind::Assign(var, value) => self.note(*var, value),
                _ => self.assign(stmt.assigned()),
            }
        }
        // What follows may be reached without this block, or from its middle.
        self.assign(&own);
    }

    fn assign(&mut self, vars: &[VarId]) {
        self.time += 1;
        vars.iter().for_each(|var| self.assigned_at[var.0] = self.time);
    }

    fn original_of(&self, var: VarId) -> Option<VarId> {
        let &(original, time) = self.copies.get(&var)?;
        (self.assigned_at[var.0] == time && self.assigned_at[original.0] < time).then_some(original)
    }

    fn still_holds(&self, Held { holder, value, time }: &Held) -> bool {
        self.assigned_at[holder.0] == *time
            && !value.any(&mut |part| part.as_var().is_some_and(|var| self.assigned_at[var.0] >= *time))
    }

    fn note(&mut self, var: VarId, value: &mut Expr) {
        let mut first = None;
        value.each(&mut |part| first = first.or(part.as_var()));
        let first = first.filter(|_| !value.is_atom() && !value.any(&mut depends_on_more));
        // A check that has passed in one place would pass in another.
        let keyed = first.map(|first| (first, value.without_sites()));
        if let Some((first, key)) = &keyed
            && let Some(known) = self.computed.get(first)
            && let Some(held) = known.iter().find(|held| held.value == *key && self.still_holds(held))
        {
            *value = Expr {
                facts: Facts { proven: false, ..value.facts },
                ..Expr::new(ExprKind::Var(held.holder), value.ty)
            };
        }
        self.assign(&[var]);
        match (value.as_var(), keyed) {
            // A test of an integer's copy tells range analysis nothing of the copy once the original has changed.
            (Some(original), _)
                if value.mark == Mark::None && (self.is_fixed[original.0] || !value.ty.is_integer()) =>
            {
                self.copies.insert(var, (original, self.time));
            }
            (None, Some((first, key))) => {
                let known = self.computed.entry(first).or_default();
                known.drain(..known.len().saturating_sub(MOST_REMEMBERED));
                known.push(Held { holder: var, value: key, time: self.time });
            }
            _ => {}
        }
    }
}

/// Whether a node may give another value for the same operands, or means more than its value.
fn depends_on_more(expr: &Expr) -> bool {
    use ExprKind::*;
    matches!(expr.kind, Load(_) | Address(_) | Call(..) | Intrinsic(..)) || expr.mark == Mark::Turn
}
