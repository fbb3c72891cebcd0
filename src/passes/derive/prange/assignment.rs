//! Definite assignment that follows conditions, so that `if c: t = ...` covers a later `if c: use(t)`.
//!
//! It tracks the paths on which the variable is still unassigned, each by what is known to hold on it. A branch that
//! contradicts all of them may read the variable.

use rustc_hash::FxHashMap;

use super::alike::{canonical, substituted};
use crate::diagnostic::Span;
use crate::ir::*;
use crate::tuning;

/// A statement that may read `var` before `block` has assigned it.
pub fn unassigned_read(block: &[Stmt], var: VarId, function: &Function) -> Option<Span> {
    let mut walker = Walker { function, var, found: None, jumps: FxHashMap::default() };
    walker.block(block, Paths(vec![Vec::new()]));
    walker.found
}

#[derive(Clone, PartialEq)]
enum Fact {
    Test(Expr, bool),
    /// The variable holds this literal, as a flag or a sentinel does.
    Holds(VarId, Expr),
}

#[derive(Clone, Default, PartialEq)]
struct Paths(Vec<Vec<Fact>>);

impl Paths {
    fn join(mut self, other: Paths) -> Paths {
        let covers = |weaker: &[Fact], stronger: &[Fact]| weaker.iter().all(|fact| stronger.contains(fact));
        for path in other.0 {
            if !self.0.iter().any(|known| covers(known, &path)) {
                self.0.retain(|known| !covers(&path, known));
                self.0.push(path);
            }
        }
        if self.0.len() > tuning::MOST_UNASSIGNED_PATHS {
            let mut common = self.0[0].clone();
            common.retain(|fact| self.0.iter().all(|path| path.contains(fact)));
            self.0 = vec![common];
        }
        self
    }

    fn forget(&mut self, mut is_stale: impl FnMut(&Fact) -> bool) {
        self.0.iter_mut().for_each(|path| path.retain(|fact| !is_stale(fact)));
    }

    /// The paths on which `condition` may be true, and those on which it may be false.
    fn split(self, condition: &Expr) -> (Paths, Paths) {
        match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => {
                let (yes, no) = self.split(operand);
                (no, yes)
            }
            ExprKind::And(pair) => {
                let (first, not_first) = self.split(&pair[0]);
                let (both, not_second) = first.split(&pair[1]);
                (both, not_first.join(not_second))
            }
            ExprKind::Or(pair) => {
                let (first, not_first) = self.split(&pair[0]);
                let (second, neither) = not_first.split(&pair[1]);
                (first.join(second), neither)
            }
            _ => (self.clone().assuming(condition, true), self.assuming(condition, false)),
        }
    }

    fn assuming(mut self, test: &Expr, outcome: bool) -> Paths {
        let (test, outcome) = oriented(canonical(test), outcome);
        let (fact, opposite) = (Fact::Test(test.clone(), outcome), Fact::Test(test.clone(), !outcome));
        let contradicts = |known: &Fact| match known {
            Fact::Holds(var, value) => constant(&substituted(&test, *var, value)) == Some(!outcome),
            Fact::Test(..) => *known == opposite,
        };
        self.0.retain(|path| constant(&test) != Some(!outcome) && !path.iter().any(contradicts));
        self.0.iter_mut().filter(|path| !path.contains(&fact)).for_each(|path| path.push(fact.clone()));
        self
    }
}

/// One spelling for a comparison, its mirror image and, where no NaN can tell them apart, its opposite.
fn oriented(test: Expr, outcome: bool) -> (Expr, bool) {
    use Comparison::*;
    let ExprKind::Compare(comparison, sides) = &test.kind else { return (test, outcome) };
    let [a, b] = (**sides).clone();
    match comparison {
        Greater | GreaterEqual => oriented(Expr::compare(comparison.mirrored(), b, a), outcome),
        LessEqual if !a.ty.is_float() => (Expr::compare(Less, b, a), !outcome),
        NotEqual => (Expr::compare(Equal, a, b), !outcome),
        Less | LessEqual | Equal => (test, outcome),
    }
}

fn constant(test: &Expr) -> Option<bool> {
    match &test.kind {
        ExprKind::Compare(comparison, sides) => {
            Some(comparison.holds(Some(sides[0].as_int()?.cmp(&sides[1].as_int()?))))
        }
        _ => test.as_int().map(|value| value != 0),
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Jump {
    Break,
    Continue,
    Leave(Label),
}

struct Walker<'a> {
    function: &'a Function,
    var: VarId,
    found: Option<Span>,
    /// The paths that are on their way to the end of a loop, a turn or a scope.
    jumps: FxHashMap<Jump, Paths>,
}

impl Walker<'_> {
    fn block(&mut self, block: &[Stmt], paths: Paths) -> Paths {
        block.iter().fold(paths, |paths, stmt| if paths.0.is_empty() { paths } else { self.statement(stmt, paths) })
    }

    fn statement(&mut self, stmt: &Stmt, mut paths: Paths) -> Paths {
        self.check_reads(stmt, &paths);
        match &stmt.kind {
            StmtKind::If { condition, then, otherwise } => {
                let (yes, no) = paths.split(condition);
                self.block(then, yes).join(self.block(otherwise, no))
            }
            StmtKind::While { body, .. } => self.repeat(stmt, body, paths),
            StmtKind::For(range) => self.repeat(stmt, &range.body, paths),
            StmtKind::Scope(label, body) => self.block(body, paths).join(self.arrivals(Jump::Leave(*label))),
            StmtKind::Break => self.jump(Jump::Break, paths),
            StmtKind::Continue => self.jump(Jump::Continue, paths),
            StmtKind::Leave(label) => self.jump(Jump::Leave(*label), paths),
            StmtKind::Return(_) | StmtKind::Fault(..) => Paths::default(),
            _ => {
                self.apply(stmt, &mut paths);
                paths
            }
        }
    }

    fn repeat(&mut self, stmt: &Stmt, body: &[Stmt], mut head: Paths) -> Paths {
        let outer = [Jump::Break, Jump::Continue].map(|jump| self.arrivals(jump));
        loop {
            let mut entry = head.clone();
            self.apply(stmt, &mut entry);
            let again = self.block(body, entry).join(self.arrivals(Jump::Continue));
            let grown = head.clone().join(again);
            if grown == head {
                break;
            }
            head = grown;
        }
        self.check_reads(stmt, &head);
        let ended = if let StmtKind::While { condition, .. } = &stmt.kind { head.split(condition).1 } else { head };
        let after = ended.join(self.arrivals(Jump::Break));
        self.jumps.extend([Jump::Break, Jump::Continue].into_iter().zip(outer));
        after
    }

    fn jump(&mut self, jump: Jump, paths: Paths) -> Paths {
        let waiting = self.jumps.entry(jump).or_default();
        *waiting = std::mem::take(waiting).join(paths);
        Paths::default()
    }

    fn arrivals(&mut self, jump: Jump) -> Paths {
        self.jumps.remove(&jump).unwrap_or_default()
    }

    /// Takes account of what the statement itself assigns and writes.
    fn apply(&self, stmt: &Stmt, paths: &mut Paths) {
        let assigned = stmt.assigned();
        if assigned.contains(&self.var) {
            return paths.0.clear();
        }
        // Any two arrays may overlap.
        let writes = matches!(
            stmt.kind,
            StmtKind::Store(..) | StmtKind::Atomic { .. } | StmtKind::Call { .. } | StmtKind::Clear(_)
        );
        paths.forget(|fact| match fact {
            Fact::Holds(var, _) => assigned.contains(var),
            Fact::Test(test, _) => test.any(&mut |node| match node.kind {
                ExprKind::Var(var) => assigned.contains(&var),
                ExprKind::Load(_) | ExprKind::Call(..) => writes,
                _ => false,
            }),
        });
        if let StmtKind::Assign(var, value) = &stmt.kind
            && value.as_int().is_some()
        {
            paths.0.iter_mut().for_each(|path| path.push(Fact::Holds(*var, value.clone())));
        }
    }

    fn check_reads(&mut self, stmt: &Stmt, paths: &Paths) {
        let mut reads = false;
        stmt.each_operand(&mut |operand| reads |= self.may_read(operand, paths));
        self.found = self.found.or(reads.then_some(stmt.span));
    }

    fn may_read(&self, expr: &Expr, paths: &Paths) -> bool {
        if paths.0.is_empty() || !expr.reads(self.var) {
            return false;
        }
        let is_flag = self.function.vars[self.var.0].is_assignment_flag();
        let split = |condition| paths.clone().split(condition);
        match &expr.kind {
            ExprKind::Var(_) => true,
            // The front end tests such a flag first, and then whether the name will be read at all.
            ExprKind::And(pair) if is_flag && !pair[1].reads(self.var) => self.may_read(&pair[0], &split(&pair[1]).0),
            ExprKind::And(pair) => self.may_read(&pair[0], paths) || self.may_read(&pair[1], &split(&pair[0]).0),
            ExprKind::Or(pair) => self.may_read(&pair[0], paths) || self.may_read(&pair[1], &split(&pair[0]).1),
            ExprKind::Select(parts) => {
                let (yes, no) = split(&parts[0]);
                self.may_read(&parts[0], paths) || self.may_read(&parts[1], &yes) || self.may_read(&parts[2], &no)
            }
            _ => {
                let mut reads = false;
                expr.each_child(&mut |child| reads |= self.may_read(child, paths));
                reads
            }
        }
    }
}
