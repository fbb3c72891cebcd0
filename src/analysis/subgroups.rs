//! The expressions that vary within a group, and yet are the same for all of a sub-group, such as `local_id(0) // 32`.

use rustc_hash::FxHashMap;

use super::uniformity::Uniformity;
use crate::ir::BinaryOp::{Add, FloorDivide, Modulo, Multiply, ShiftLeft, ShiftRight, Subtract};
use crate::ir::*;
use crate::limits::SUBGROUP;

/// How many operators and variables are looked through.
const DEEPEST: usize = 10;

/// What is known of how a group is cut into sub-groups.
#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    Unknown,
    /// The kernel has one axis.
    AlongOneAxis,
    /// The group's length along axis 0 is a multiple of a sub-group's.
    WholeRows,
}

pub struct Subgroups<'a> {
    cut: Cut,
    /// The one assignment of each variable that has no other.
    definitions: FxHashMap<VarId, &'a Stmt>,
}

impl<'a> Subgroups<'a> {
    pub fn of(function: &'a Function, cut: Cut) -> Subgroups<'a> {
        let (assignments, mut definitions) = (function.assignment_counts(), FxHashMap::default());
        each_stmt(&function.body, &mut |stmt| match stmt.kind {
            StmtKind::Assign(var, _) if assignments[var.0] == 1 => _ = definitions.insert(var, stmt),
            _ => {}
        });
        Subgroups { cut, definitions }
    }

    /// Whether `expr` is the same for a sub-group, though its operands may not be.
    pub fn agree_on(&self, expr: &Expr, uniformity: &Uniformity) -> bool {
        let judge = Judge { subgroups: self, uniformity };
        match &expr.kind {
            ExprKind::Query(Query::LocalId(axis) | Query::GlobalId(axis)) => *axis > 0 && self.cut == Cut::WholeRows,
            ExprKind::Binary(FloorDivide, pair) => {
                judge.counts_lanes(&pair[0], DEEPEST) && judge.is_multiple(&pair[1], DEEPEST)
            }
            ExprKind::Binary(ShiftRight, pair) => judge.counts_lanes(&pair[0], DEEPEST) && judge.passes_lanes(&pair[1]),
            ExprKind::Compare(comparison, pair) => {
                judge.splits(*comparison, &pair[0], &pair[1]) || judge.splits(comparison.mirrored(), &pair[1], &pair[0])
            }
            _ => false,
        }
    }
}

struct Judge<'j> {
    subgroups: &'j Subgroups<'j>,
    uniformity: &'j Uniformity<'j>,
}

impl<'j> Judge<'j> {
    /// What an integer was made from, through variables, checks and conversions.
    fn source(&self, mut expr: &'j Expr) -> &'j Expr {
        for _ in 0..DEEPEST {
            expr = match &expr.kind {
                ExprKind::Convert(inner) | ExprKind::Require(_, _, inner)
                    if expr.ty.is_integer() && inner.ty.is_integer() =>
                {
                    inner
                }
                ExprKind::Var(var)
                    if let Some(stmt @ Stmt { kind: StmtKind::Assign(_, value), .. }) =
                        self.subgroups.definitions.get(var)
                        && !self.uniformity.is_partial(stmt) =>
                {
                    value
                }
                _ => break,
            };
        }
        expr
    }

    /// Whether a shift by this count passes the bits that tell lanes apart.
    fn passes_lanes(&self, count: &'j Expr) -> bool {
        self.source(count).as_int().is_some_and(|count| count >= SUBGROUP.ilog2().into())
    }

    /// Whether it is one multiple of a sub-group's size for all of a sub-group.
    fn is_multiple(&self, expr: &'j Expr, depth: usize) -> bool {
        let (source, Some(depth)) = (self.source(expr), depth.checked_sub(1)) else { return false };
        let is_multiple = match &source.kind {
            ExprKind::Query(Query::LocalSize(0) | Query::GlobalSize(0)) => self.subgroups.cut == Cut::WholeRows,
            ExprKind::Binary(Multiply, pair) => pair.iter().any(|factor| self.is_multiple(factor, depth)),
            ExprKind::Binary(Add | Subtract, pair) => pair.iter().all(|term| self.is_multiple(term, depth)),
            ExprKind::Binary(ShiftLeft, pair) => self.passes_lanes(&pair[1]),
            _ => source.as_int().is_some_and(|value| value % SUBGROUP as i128 == 0),
        };
        is_multiple && source.ty.is_integer() && !self.uniformity.varies(expr)
    }

    /// Whether it is such a multiple plus the lane.
    fn counts_lanes(&self, expr: &'j Expr, depth: usize) -> bool {
        let Some(depth) = depth.checked_sub(1) else { return false };
        let is_moved = |ramp, by| self.counts_lanes(ramp, depth) && self.is_multiple(by, depth);
        match &self.source(expr).kind {
            ExprKind::Query(Query::LocalId(0)) => self.subgroups.cut != Cut::Unknown,
            ExprKind::Query(Query::GlobalId(0)) => self.subgroups.cut == Cut::WholeRows,
            ExprKind::Binary(Add, pair) => is_moved(&pair[0], &pair[1]) || is_moved(&pair[1], &pair[0]),
            ExprKind::Binary(Subtract | Modulo, pair) => is_moved(&pair[0], &pair[1]),
            _ => false,
        }
    }

    /// Whether a comparison changes its answer only from one sub-group to the next.
    fn splits(&self, comparison: Comparison, ramp: &'j Expr, bound: &'j Expr) -> bool {
        let is_between_subgroups = match comparison {
            Comparison::Less | Comparison::GreaterEqual => self.is_multiple(bound, DEEPEST),
            Comparison::LessEqual | Comparison::Greater => {
                self.source(bound).as_int().is_some_and(|last| (last + 1) % SUBGROUP as i128 == 0)
            }
            Comparison::Equal | Comparison::NotEqual => false,
        };
        is_between_subgroups && self.counts_lanes(ramp, DEEPEST)
    }
}
