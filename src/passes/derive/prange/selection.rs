//! Recognises a search for the best turn: `if d < best: best, at = d, i`, and its kin.
//!
//! The variable that is compared is the *key*, and the others that are assigned with it are its *companions*. Each
//! work-item searches its own turns, starting from the key's value before the loop, and the best of their finds wins.
//! So a work-item takes the branch in some turns in which the plain loop does not, and that must not show.

use std::collections::BTreeSet;

use super::alike::{are_alike, substituted};
use super::assignment::unassigned_read;
use super::turn::{Turn, may_fail};
use super::verdict::{Flaw, Obstacle, Obstruction};
use crate::diagnostic::Span;
use crate::ir::*;

pub struct Selection {
    pub key: VarId,
    /// What a candidate is compared with: the key, or a function of it such as `abs(best)` or `a[at]`.
    pub rank: Expr,
    /// With the candidate on its left. A strict one keeps the first of equals, and another the last.
    pub comparison: Comparison,
    /// Those that are read after the loop.
    pub companions: Vec<VarId>,
    /// A statement that may fault in a turn in which the plain loop skips it.
    pub speculation: Option<Span>,
}

/// An `if` that compares the key, with the `if`s that it alone holds.
struct Guard<'a> {
    stmt: &'a Stmt,
    rank: &'a Expr,
    comparison: Comparison,
    candidate: &'a Expr,
    /// The conditions that are tested once the comparison has held.
    later: Vec<&'a Expr>,
    body: &'a [Stmt],
}

/// Whether an `if` both tests `var` and assigns it, so that the loop is meant as a search.
pub fn is_attempted(turn: &Turn, var: VarId) -> bool {
    any_stmt(turn.body(), &mut |stmt| tests(stmt, var) && stmt.blocks().any(|block| assigned_in(block).contains(&var)))
}

fn tests(stmt: &Stmt, var: VarId) -> bool {
    matches!(&stmt.kind, StmtKind::If { condition, .. } if condition.reads(var))
}

/// `outlives` says whether a variable is read after the loop.
pub fn selection(turn: &Turn, key: VarId, outlives: impl Fn(VarId) -> bool) -> Result<Selection, Obstruction> {
    let flawed = |(span, flaw)| (span, Obstacle::Search(turn.name(key), flaw));
    let (mut tests, mut others) = (Vec::new(), Vec::new());
    partition(turn.body(), key, &mut tests, &mut others);
    let guards = tests.into_iter().map(|stmt| guard(turn, stmt, key).map_err(|flaw| (stmt.span, flaw)));
    let guards: Vec<_> = guards.collect::<Result<_, _>>().map_err(flawed)?;
    let uses_key = |stmt: &&&Stmt| stmt.assigned().contains(&key) || stmt.any_node(&mut |expr| expr.reads(key));
    if let Some(stmt) = others.iter().find(uses_key) {
        return Err(flawed((stmt.span, Flaw::UsedElsewhere)));
    }

    let assigned = BTreeSet::from_iter(guards.iter().flat_map(|guard| assigned_in(guard.body)));
    let companions: Vec<_> = assigned.into_iter().filter(|&var| var != key && outlives(var)).collect();
    for &companion in &companions {
        if let Some(stmt) = others.iter().find(|stmt| stmt.assigned().contains(&companion)) {
            return Err(flawed((stmt.span, Flaw::Unpaired(turn.name(companion)))));
        }
    }
    let first = &guards[0];
    for guard in &guards {
        if guard.comparison != first.comparison || !are_alike(guard.rank, first.rank) {
            return Err(flawed((guard.stmt.span, Flaw::ComparedTwoWays)));
        }
        guard.check_body(turn, key, &companions).map_err(flawed)?;
    }
    let speculation = guards.iter().find_map(Guard::speculation);
    Ok(Selection { key, rank: first.rank.clone(), comparison: first.comparison, companions, speculation })
}

/// Finds the outermost statements that test `key`, and all that are outside those.
fn partition<'a>(block: &'a [Stmt], key: VarId, found: &mut Vec<&'a Stmt>, others: &mut Vec<&'a Stmt>) {
    for stmt in block {
        if tests(stmt, key) {
            found.push(stmt);
        } else {
            others.push(stmt);
            stmt.blocks().for_each(|inner| partition(inner, key, found, others));
        }
    }
}

fn conjuncts<'a>(condition: &'a Expr, out: &mut Vec<&'a Expr>) {
    match &condition.kind {
        ExprKind::And(pair) => pair.iter().for_each(|part| conjuncts(part, out)),
        _ => out.push(condition),
    }
}

fn guard<'a>(turn: &Turn, stmt: &'a Stmt, key: VarId) -> Result<Guard<'a>, Flaw> {
    let (mut conditions, mut body) = (Vec::new(), std::slice::from_ref(stmt));
    while let [Stmt { kind: StmtKind::If { condition, then, otherwise }, .. }] = body {
        if !otherwise.is_empty() {
            return Err(Flaw::HasElse);
        }
        conjuncts(condition, &mut conditions);
        body = then;
    }
    let mut rest = conditions.into_iter().skip_while(|condition| !condition.reads(key));
    let Some(ExprKind::Compare(comparison, sides)) = rest.next().map(|test| &test.kind) else {
        return Err(Flaw::NotOrdered);
    };
    let [a, b] = &**sides;
    let (candidate, comparison, rank) = if b.reads(key) { (a, *comparison, b) } else { (b, comparison.mirrored(), a) };
    let later: Vec<_> = rest.collect();
    if matches!(comparison, Comparison::Equal | Comparison::NotEqual)
        || later.iter().chain([&candidate]).any(|expr| expr.reads(key))
        || !turn.is_invariant(rank, key)
    {
        return Err(Flaw::NotOrdered);
    }
    Ok(Guard { stmt, rank, comparison, candidate, later, body })
}

impl Guard<'_> {
    fn check_body(&self, turn: &Turn, key: VarId, companions: &[VarId]) -> Result<(), (Span, Flaw)> {
        let here = self.stmt.span;
        let mut stray = turn.first_effect(self.body, |_| true);
        self.body.iter().for_each(|stmt| each_escaping_jump(stmt, &mut |jump| stray = stray.or(Some(jump.span))));
        // It may never end in a turn in which the plain loop skips it.
        each_stmt(self.body, &mut |stmt| {
            stray = stray.or(matches!(stmt.kind, StmtKind::While { .. }).then_some(stmt.span));
        });
        if let Some(span) = stray {
            return Err((span, Flaw::DoesMore));
        }
        if let Some(span) = unassigned_read(self.body, key, turn.function()) {
            return Err((span, Flaw::UsedElsewhere));
        }
        if !self.new_rank(key).is_some_and(|rank| are_alike(&rank, self.candidate)) {
            return Err((here, Flaw::OtherValue));
        }
        let is_seen = |&var: &VarId| var != key && (turn.is_exposed(var) || turn.is_read_after(self.stmt, var));
        if let Some(var) = assigned_in(self.body).into_iter().find(is_seen) {
            return Err((here, Flaw::Seen(turn.name(var))));
        }
        let may_be_left = |&&var: &&VarId| {
            let read = StmtKind::Eval(turn.function().read(var)).into();
            unassigned_read(&[self.body, &[read]].concat(), var, turn.function()).is_some()
        };
        companions.iter().find(may_be_left).map_or(Ok(()), |&var| Err((here, Flaw::Unpaired(turn.name(var)))))
    }

    /// The key's rank after the body, in terms of the values before it.
    fn new_rank(&self, key: VarId) -> Option<Expr> {
        // Conversions that cancel may stand on top of the candidate.
        let most_nodes = self.candidate.size() + self.rank.size() + 2;
        let rank = self.body.iter().rev().try_fold(self.rank.clone(), |rank, stmt| match &stmt.kind {
            StmtKind::Assign(var, value) => {
                Some(substituted(&rank, *var, value)).filter(|new| new.size() <= most_nodes)
            }
            _ => (!assigned_in(std::slice::from_ref(stmt)).iter().any(|&var| rank.reads(var))).then_some(rank),
        });
        rank.filter(|rank| !rank.reads(key))
    }

    fn speculation(&self) -> Option<Span> {
        // What is part of the candidate has been evaluated already.
        let (mut evaluated, assigned) = (Vec::new(), assigned_in(self.body));
        if !assigned.iter().any(|&var| self.candidate.reads(var)) {
            unconditional_parts(self.candidate, &mut evaluated);
        }
        let mut found = self.later.iter().any(|test| may_fail(test, &evaluated)).then_some(self.stmt.span);
        each_stmt(self.body, &mut |stmt| {
            let mut fails = matches!(stmt.kind, StmtKind::Fault(..) | StmtKind::Call { .. });
            stmt.each_operand(&mut |operand| fails |= may_fail(operand, &evaluated));
            found = found.or(fails.then_some(stmt.span));
        });
        found
    }
}

/// The parts of `expr` that are evaluated whenever it is.
fn unconditional_parts<'a>(expr: &'a Expr, out: &mut Vec<&'a Expr>) {
    out.push(expr);
    if !matches!(expr.kind, ExprKind::And(_) | ExprKind::Or(_) | ExprKind::Select(_)) {
        expr.each_child(&mut |child| unconditional_parts(child, out));
    }
}
