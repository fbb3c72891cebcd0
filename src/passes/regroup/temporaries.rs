//! Forward substitution: the value of one of the front end's temporaries goes where that is read, if it is the same there.

use super::access::{as_write, depends_on, touches_memory, variable_of};
use crate::ir::*;

/// How many statements may lie between an assignment and its last read.
const FARTHEST: usize = 1024;
/// A deeper expression is harder to read than two statements.
const DEEPEST: usize = 20;

/// Substitutes the temporaries that only copy a variable or a constant. Any pass may follow it.
pub fn forward_copies(function: &mut Function) {
    Substitution::run(function, &[], Reach::Copies);
}

/// Substitutes those that are read once, too. `effectful` says by function whether its calls have effects, and only
/// `with_effects` are those moved.
pub(super) fn substitute(function: &mut Function, effectful: &[bool], with_effects: bool) {
    Substitution::run(function, effectful, if with_effects { Reach::Effects } else { Reach::Values });
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Reach {
    Copies,
    Values,
    Effects,
}

struct Substitution<'a> {
    function: &'a Function,
    effectful: &'a [bool],
    reach: Reach,
    reads: Vec<usize>,
    assignments: Vec<usize>,
}

fn reads_in(expr: &Expr, var: VarId) -> usize {
    let mut count = 0;
    expr.each(&mut |node| count += usize::from(node.as_var() == Some(var)));
    count
}

fn operands(stmt: &Stmt) -> Vec<&Expr> {
    let mut operands = Vec::new();
    stmt.each_operand(&mut |operand| operands.push(operand));
    operands
}

/// What a call's arguments lend to it.
fn lent(call: &Expr) -> impl Iterator<Item = &Expr> {
    call.children().into_iter().filter(|arg| arg.is_compound(&Compound::Address)).flat_map(Expr::children)
}

/// Whether a call is sure to be made if `expr` reads it in place of `var`, and stands apart from any like it.
fn takes_effects(expr: &Expr, var: VarId) -> bool {
    let mut children = expr.children();
    match expr.kind {
        ExprKind::Select(_) | ExprKind::And(_) | ExprKind::Or(_) => children.truncate(1),
        ExprKind::Compound(Compound::Build(_), _) => children.clear(),
        _ => {}
    }
    expr.as_var() == Some(var) || children.into_iter().any(|child| takes_effects(child, var))
}

impl Substitution<'_> {
    fn run(function: &mut Function, effectful: &[bool], reach: Reach) {
        let (mut reads, mut assignments) = (function.read_counts(), function.assignment_counts());
        for dim in function.arrays.iter().flat_map(|array| &array.shape) {
            if let Dim::Var(var) = dim {
                reads[var.0] += 1;
            }
        }
        each_expr(&function.body, &mut |expr| {
            if expr.is_compound(&Compound::Address) {
                expr.children().into_iter().filter_map(variable_of).for_each(|var| assignments[var.0] += 1);
            }
        });
        let mut body = std::mem::take(&mut function.body);
        Substitution { function, effectful, reach, reads, assignments }.block(&mut body);
        function.body = body;
    }

    fn block(&mut self, block: &mut Block) {
        for at in (0..block.len()).rev() {
            block[at].blocks_mut().for_each(|inner| self.block(inner));
            let StmtKind::Assign(var, value) = &block[at].kind else { continue };
            let is_once = self.assignments[var.0] == 1 && !value.is_compound(&Compound::Replace);
            if !is_once || !self.function.vars[var.0].is_temporary {
                continue;
            }
            let Some(readers) = self.readers(*var, value, &block[at + 1..]) else { continue };
            let (var, value) = (*var, value.clone());
            if readers == 0 && self.has_effects(&value) {
                block[at].kind = StmtKind::Eval(value);
                continue;
            }
            let copies = std::mem::take(&mut self.reads[var.0]);
            value.each(&mut |node| {
                node.as_var().into_iter().for_each(|read| self.reads[read.0] = self.reads[read.0] + copies - 1)
            });
            block.remove(at);
            each_expr_mut(&mut block[at..at + readers], &mut |expr| {
                if expr.as_var() == Some(var) {
                    // A loop's direction rests on what is known of its step.
                    let non_negative = expr.facts.non_negative || value.facts.non_negative;
                    *expr = Expr { facts: Facts { non_negative, ..value.facts }, ..value.clone() };
                }
            });
        }
    }

    fn is_effect(&self, node: &Expr) -> bool {
        matches!(&node.kind, ExprKind::Call(callee, _) if self.effectful.get(callee.0) == Some(&true) || lent(node).next().is_some())
    }

    fn has_effects(&self, expr: &Expr) -> bool {
        expr.any(&mut |node| self.is_effect(node))
    }

    /// How many of the statements that follow hold all the reads of `var`, if `value` can take its place in them.
    fn readers(&self, var: VarId, value: &Expr, following: &[Stmt]) -> Option<usize> {
        let (is_copy, mut left) = (value.is_literal() || variable_of(value).is_some(), self.reads[var.0]);
        if !is_copy && (left > 1 || self.reach == Reach::Copies) {
            return None;
        } else if left == 0 {
            return Some(0);
        } else if self.has_effects(value) {
            return self.is_next_to(var, value, following.first()?).then_some(1);
        }
        for (at, stmt) in following.iter().enumerate().take(FARTHEST) {
            let own = operands(stmt).into_iter().map(|operand| reads_in(operand, var)).sum();
            let all = count_reads(std::slice::from_ref(stmt), var);
            let is_direct = all == own && !stmt.is_loop();
            if all > 0 && !is_copy && !(is_direct && Self::has_room(stmt, value)) {
                return None;
            }
            left -= all;
            if left == 0 && is_direct {
                // C leaves open whether a call comes before or after the operands that are beside it.
                let mut is_beside =
                    |node: &Expr| self.is_effect(node) && reads_in(node, var) < own && self.changes(node, value);
                return (!stmt.any_node(&mut is_beside)).then_some(at + 1);
            } else if stmt.any(&mut |stmt| self.disturbs(stmt, value)) {
                return None;
            } else if left == 0 {
                return Some(at + 1);
            }
        }
        None
    }

    fn has_room(stmt: &Stmt, value: &Expr) -> bool {
        operands(stmt).into_iter().all(|operand| operand.depth() + value.depth() <= DEEPEST)
    }

    /// Whether a value that has effects can move into the next statement, because nothing else there can tell.
    fn is_next_to(&self, var: VarId, value: &Expr, next: &Stmt) -> bool {
        let is_around = |node: &Expr| node.reads(var);
        let can_tell = |operand: &Expr| {
            value.any(&mut |call| self.is_effect(call) && self.changes(call, operand))
                || operand.any(&mut |node| self.is_effect(node) && !is_around(node))
        };
        let operands = operands(next);
        self.reach == Reach::Effects
            && matches!(
                next.kind,
                StmtKind::Assign(..) | StmtKind::Store(..) | StmtKind::Return(_) | StmtKind::If { .. }
            )
            && operands.iter().any(|operand| takes_effects(operand, var))
            && !operands.into_iter().any(can_tell)
            && Self::has_room(next, value)
    }

    /// Whether a call that has effects may change a value.
    fn changes(&self, call: &Expr, value: &Expr) -> bool {
        let writes_memory =
            matches!(call.kind, ExprKind::Call(callee, _) if self.effectful.get(callee.0) == Some(&true));
        writes_memory && value.any(&mut touches_memory)
            || lent(call).any(|target| depends_on(self.function, value, target))
    }

    /// Whether a statement may change a value, not counting the statements inside it.
    fn disturbs(&self, stmt: &Stmt, value: &Expr) -> bool {
        let depends_on = |target: &Expr| depends_on(self.function, value, target);
        let is_written = match as_write(self.function, stmt) {
            Some((target, _)) => depends_on(&target),
            None => stmt.assigned().iter().any(|&var| depends_on(&self.function.read(var))),
        };
        use StmtKind::*;
        let writes_memory = matches!(stmt.kind, Call { .. } | Atomic { .. } | Clear(_) | Barrier(_) | Perform(..));
        is_written
            || writes_memory && value.any(&mut touches_memory)
            || stmt.any_node(&mut |node| {
                self.is_effect(node) && self.changes(node, value)
                    || node.is_compound(&Compound::Address) && node.children().into_iter().any(depends_on)
            })
    }
}
