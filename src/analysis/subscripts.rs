//! Affine and dependence analysis: each index as a sum of multiples of ids, counters and other values.
//!
//! Packing, strips, vectors along a loop and the reuse of loads all ask it which accesses are neighbours or the same.

use rustc_hash::FxHashMap;

use super::lanes::turns_of;
use crate::ir::*;

/// A larger value is not written into the indices that use it.
const LARGEST_DEFINITION: usize = 40;

/// `constant + factor * atom + ...`, where an atom is any part that is not such a sum itself.
#[derive(Clone, Debug, Default)]
pub struct Subscript {
    pub constant: i128,
    terms: Vec<(Expr, i128)>,
}

impl Subscript {
    /// An index is in bounds, so arithmetic that may wrap in 64 bits still gives its true value.
    pub fn of(expr: &Expr) -> Subscript {
        let mut sum = Subscript::default();
        sum.add(expr, 1);
        sum.terms.retain(|(_, factor)| *factor != 0);
        sum
    }

    fn add(&mut self, expr: &Expr, factor: i128) {
        use BinaryOp::*;
        let is_exact = expr.facts.proven || expr.ty.size() == 8;
        let scaled =
            |by: &Expr| by.as_int().map(|by| by.saturating_mul(factor)).filter(|to| i32::try_from(*to).is_ok());
        match &expr.kind {
            ExprKind::Literal(Literal::Int(value), _) => self.constant += factor * value,
            ExprKind::Convert(inner)
                if inner.ty.is_integer() && (expr.facts.proven || keeps_values(inner.ty, expr.ty)) =>
            {
                self.add(inner, factor)
            }
            ExprKind::Binary(op @ (Add | Subtract), pair) if is_exact => {
                self.add(&pair[0], factor);
                self.add(&pair[1], if *op == Add { factor } else { -factor });
            }
            ExprKind::Binary(Multiply, pair) if is_exact && let Some(by) = scaled(&pair[1]) => self.add(&pair[0], by),
            ExprKind::Binary(Multiply, pair) if is_exact && let Some(by) = scaled(&pair[0]) => self.add(&pair[1], by),
            _ => match self.terms.iter_mut().find(|(atom, _)| is_same(atom, expr)) {
                Some((_, known)) => *known += factor,
                None => self.terms.push((expr.clone(), factor)),
            },
        }
    }

    pub fn atoms(&self) -> impl Iterator<Item = &Expr> {
        self.terms.iter().map(|(atom, _)| atom)
    }

    /// How far it lies past `other`, if that is a constant wherever their variables are the same.
    pub fn distance_from(&self, other: &Subscript) -> Option<i128> {
        let has = |(atom, factor): &(Expr, i128)| other.terms.iter().any(|(b, by)| by == factor && is_same(atom, b));
        (self.terms.len() == other.terms.len() && self.terms.iter().all(has)).then_some(self.constant - other.constant)
    }

    /// The launch's axis, if it is the work-item's id along that and no more.
    pub fn as_id(&self) -> Option<usize> {
        match (&self.terms[..], self.constant) {
            ([(Expr { kind: ExprKind::Query(Query::GlobalId(axis)), .. }, 1)], 0) => Some(*axis),
            _ => None,
        }
    }

    /// How far it moves when `counter` goes up by one, if the rest is harmless and reads nothing that is `changing`.
    pub fn step_along(&self, counter: VarId, changing: &[VarId]) -> Option<i128> {
        let mut changes = |part: &Expr| part.as_var().is_some_and(|var| var == counter || changing.contains(&var));
        self.terms.iter().try_fold(0, |step, (atom, factor)| match atom.as_var() == Some(counter) {
            true => Some(*factor),
            false => (atom.is_harmless() && !atom.any(&mut changes)).then_some(step),
        })
    }
}

/// Whether two expressions are the same arithmetic, whatever is known of each. No two loads are.
fn is_same(a: &Expr, b: &Expr) -> bool {
    use ExprKind::*;
    a.is_same_by(b, &|node, _| node.is_atom() || matches!(node.kind, Binary(..) | Compare(..) | Select(_) | Convert(_)))
}

/// What the integer variables hold at some point, as arithmetic on those whose values cannot be followed.
#[derive(Clone, Default)]
pub struct Definitions(FxHashMap<VarId, Expr>);

impl Definitions {
    pub fn expand(&self, expr: &Expr) -> Expr {
        let mut expanded = expr.clone();
        expanded.each_mut(&mut |part| {
            if let Some(value) = part.as_var().and_then(|var| self.0.get(&var)) {
                let facts = Facts { fits_i32: value.facts.fits_i32 || part.facts.fits_i32, ..value.facts };
                *part = Expr { facts, ..value.clone() };
            }
        });
        expanded
    }

    pub fn subscript(&self, index: &Expr) -> Subscript {
        Subscript::of(&self.expand(index))
    }

    /// Forgets what the statement, or one inside it, changes.
    fn forget(&mut self, stmt: &Stmt) {
        let assigned = assigned_in(std::slice::from_ref(stmt));
        if !assigned.is_empty() {
            let mut is_stale = |part: &Expr| part.as_var().is_some_and(|var| assigned.contains(&var));
            self.0.retain(|var, value| !assigned.contains(var) && !value.any(&mut is_stale));
        }
    }

    /// Visits each statement with what holds before it.
    pub fn walk(block: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt, &Definitions, Frequency)) {
        Definitions::default().walk_under(block, Frequency { is_certain: true, runs: 1.0 }, visit);
    }

    fn walk_under(
        mut self,
        block: &mut [Stmt],
        mut frequency: Frequency,
        visit: &mut impl FnMut(&mut Stmt, &Self, Frequency),
    ) {
        for stmt in block {
            if matches!(stmt.kind, StmtKind::While { .. }) {
                self.forget(stmt);
            }
            visit(stmt, &self, frequency);
            let definition = match &stmt.kind {
                StmtKind::Assign(var, value) if value.ty.is_integer() && value.is_harmless() => {
                    Some((*var, self.expand(value)))
                }
                _ => None,
            };
            if stmt.is_loop() {
                self.forget(stmt);
            }
            let is_entered = matches!(stmt.kind, StmtKind::Scope(..) | StmtKind::Items(_));
            let inside =
                Frequency { is_certain: frequency.is_certain && is_entered, runs: frequency.runs * turns_of(stmt) };
            stmt.blocks_mut().for_each(|inner| self.clone().walk_under(inner, inside, visit));
            self.forget(stmt);
            self.0.extend(definition.filter(|(var, value)| value.size() <= LARGEST_DEFINITION && !value.reads(*var)));
            frequency.is_certain &= !stmt.may_jump_out();
        }
    }
}

/// How often a statement runs, for each run of the block that is walked.
#[derive(Clone, Copy)]
pub struct Frequency {
    /// Every run that does not fault reaches it.
    pub is_certain: bool,
    /// A guess.
    pub runs: f64,
}

/// One load, store or atomic of a flat array.
pub struct Access {
    pub array: ArrayId,
    /// With the definitions written out.
    pub offset: Expr,
    pub subscript: Subscript,
    pub writes: bool,
    /// Every run of its block makes it.
    pub is_certain: bool,
}

pub fn accesses_in(block: &mut [Stmt]) -> Vec<Access> {
    let mut accesses = Vec::new();
    Definitions::walk(block, &mut |stmt, definitions, frequency| {
        each_place(stmt, &mut |place, writes, is_evaluated| {
            let offset = definitions.expand(place.offset());
            let (subscript, is_certain) = (Subscript::of(&offset), frequency.is_certain && is_evaluated);
            accesses.push(Access { array: place.array, offset, subscript, writes, is_certain });
        })
    });
    accesses
}

/// What one turn of a counted loop does with memory.
pub struct Turn {
    pub counter: VarId,
    /// The variables that the body assigns.
    pub changing: Vec<VarId>,
    pub accesses: Vec<Access>,
    /// The certain accesses of any turn may be made early: no jump ends the loop, and no check stands guard over them.
    pub may_look_ahead: bool,
}

impl Turn {
    pub fn of(range: &mut For) -> Turn {
        let (mut may_look_ahead, counter, changing) = (true, range.counter, assigned_in(&range.body));
        for stmt in &range.body {
            each_escaping_jump(stmt, &mut |jump| may_look_ahead &= jump.kind == StmtKind::Continue);
        }
        Definitions::walk(&mut range.body, &mut |stmt, definitions, _| {
            // A check of what the turn itself has worked out, such as a sum, guards no index that can be foreseen. One that
            // reads the counter may, as where a row is cut to a new length in each turn.
            if let StmtKind::If { condition, then, .. } = &stmt.kind
                && then.iter().any(|inner| matches!(inner.kind, StmtKind::Fault(..) | StmtKind::Stop))
            {
                let is_worked_out = &mut |part: &Expr| part.as_var().is_some_and(|var| changing.contains(&var));
                let condition = definitions.expand(condition);
                may_look_ahead &= condition.any(is_worked_out) && !condition.reads(counter);
            }
        });
        Turn { counter, changing, accesses: accesses_in(&mut range.body), may_look_ahead }
    }

    /// How far the access moves when the counter goes up by one, if that is all that moves it.
    pub fn step_of(&self, access: &Access) -> Option<i128> {
        access.subscript.step_along(self.counter, &self.changing)
    }

    /// Whether its offset can be worked out before the loop, given the counter.
    pub fn can_foresee(&self, access: &Access) -> bool {
        access.offset.is_harmless() && !self.changing.iter().any(|&var| access.offset.reads(var))
    }

    /// Whether no turn touches an element of the array that another writes. No other array overlaps it.
    pub fn is_independent_in(&self, array: ArrayId) -> bool {
        let mut own = self.accesses.iter().filter(|access| access.array == array);
        own.clone().find(|access| access.writes).is_none_or(|written| {
            self.step_of(written).is_some_and(|step| step != 0)
                && own.all(|access| access.subscript.distance_from(&written.subscript) == Some(0))
        })
    }
}

/// Visits the elements that the statement itself names, with whether it writes each, and whether it always reaches it.
pub fn each_place<'a>(stmt: &'a Stmt, visit: &mut impl FnMut(&'a Place, bool, bool)) {
    fn search<'a>(expr: &'a Expr, is_evaluated: bool, visit: &mut impl FnMut(&'a Place, bool, bool)) {
        let (is_lazy, mut is_first) =
            (matches!(expr.kind, ExprKind::And(_) | ExprKind::Or(_) | ExprKind::Select(_)), true);
        expr.each_child(&mut |child| search(child, is_evaluated && (std::mem::take(&mut is_first) || !is_lazy), visit));
        match &expr.kind {
            ExprKind::Load(place) => visit(place, false, is_evaluated),
            // What an intrinsic does with it is not known.
            ExprKind::Address(place) => visit(place, true, false),
            _ => {}
        }
    }
    stmt.each_operand(&mut |operand| search(operand, true, visit));
    match &stmt.kind {
        StmtKind::Store(place, _) => visit(place, true, true),
        StmtKind::Atomic { place, .. } => visit(place, true, false),
        _ => {}
    }
}

/// The expression with `value` in place of a variable.
pub fn substituted(expr: &Expr, var: VarId, value: &Expr) -> Expr {
    let mut expr = expr.clone();
    expr.each_mut(&mut |part| {
        if part.as_var() == Some(var) {
            *part = Expr { facts: Facts { proven: true, ..part.facts }, ..value.clone() };
        }
    });
    expr
}
