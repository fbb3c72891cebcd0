//! Which values, branches and jumps are the same for all the work-items that run a block together.
//!
//! Where work-items part, those that wait are *parked* until the others reach them. A variable varies if its value
//! does, or if it is assigned while it is live for a parked work-item. A fault parks nobody: it ends the launch.
#![deny(clippy::wildcard_enum_match_arm)]

use rustc_hash::{FxHashMap, FxHashSet};

use super::StmtKey;
use super::effects::Effects;
use super::liveness::{Liveness, VarSet};
use super::subgroups::{Cut, Subgroups};
use crate::diagnostic::{Diagnostic, Span};
use crate::ir::intrinsic::Variation;
use crate::ir::*;

pub struct Uniformity<'a> {
    arrays: &'a [Array],
    effects: &'a [Effects],
    varying: Vec<bool>,
    /// Jumps that only some of the work-items in their target take.
    divergent: FxHashSet<StmtKey>,
    /// Statements that assign a variable which a parked work-item still needs.
    partial: FxHashSet<StmtKey>,
    /// The work-items that run together are those of a sub-group.
    subgroups: Option<Subgroups<'a>>,
    /// Not every work-item reaches some barrier, which may be one that does not need them to.
    pub misses_a_barrier: bool,
    /// The barriers that need them to, and that they do not.
    pub errors: Vec<Diagnostic>,
}

impl<'a> Uniformity<'a> {
    /// Variables that `block` does not assign are taken to be uniform.
    pub fn of(function: &'a Function, block: &[Stmt], effects: &'a [Effects]) -> Uniformity<'a> {
        Uniformity::within(None, function, block, effects)
    }

    pub fn of_subgroups(function: &'a Function, effects: &'a [Effects], cut: Cut) -> Uniformity<'a> {
        Uniformity::within(Some(Subgroups::of(function, cut)), function, &function.body, effects)
    }

    fn within(
        subgroups: Option<Subgroups<'a>>,
        function: &'a Function,
        block: &[Stmt],
        effects: &'a [Effects],
    ) -> Self {
        let liveness = Liveness::of(block);
        let varying = vec![false; function.vars.len()];
        let (arrays, (divergent, partial, misses_a_barrier, errors)) = (&function.arrays, Default::default());
        let found = Uniformity { arrays, effects, varying, divergent, partial, subgroups, misses_a_barrier, errors };
        let mut walk = Walk {
            found,
            liveness: &liveness,
            parked: Vec::new(),
            targets: Vec::new(),
            escapes: FxHashMap::default(),
            changed: true,
        };
        while std::mem::take(&mut walk.changed) {
            walk.found.errors.clear();
            walk.parked.clear();
            walk.block(block);
        }
        walk.found
    }

    pub fn var_varies(&self, var: VarId) -> bool {
        self.varying.get(var.0).is_none_or(|&varies| varies)
    }

    pub fn varies(&self, expr: &Expr) -> bool {
        use ExprKind::*;
        let by_operands = || {
            let mut varies = false;
            expr.each_child(&mut |operand| varies = varies || self.varies(operand));
            varies
        };
        match &expr.kind {
            _ if self.subgroups.as_ref().is_some_and(|subgroups| subgroups.agree_on(expr, self)) => false,
            Literal(..) | Extent(..) | Stride(..) => false,
            Var(var) => self.var_varies(*var),
            Query(query) => query.varies(),
            Hardware(query, _) => matches!(query, HardwareQuery::GlobalId | HardwareQuery::LocalId),
            Load(place) | Address(place) => self.is_private(place) || by_operands(),
            Call(callee, args) => self.call_varies(*callee, args) || by_operands(),
            Intrinsic(overload, _) => match overload.properties().uniformity {
                Variation::ByOperands => by_operands(),
                Variation::Never => false,
                Variation::Always => true,
            },
            Compound(..) => unreachable!("no pass follows the one that makes it"),
            Unary(..) | Binary(..) | Compare(..) | And(_) | Or(_) | Select(_) | Convert(_) | Reinterpret(_) => {
                by_operands()
            }
            Complex(_) | Math(..) | Index(..) | Require(..) => by_operands(),
        }
    }

    fn team(&self) -> Team {
        if self.subgroups.is_some() { Team::Subgroup } else { Team::Group }
    }

    fn result_varies(&self, Barrier { kind, operands, .. }: &Barrier) -> bool {
        let is_smaller = kind.team == Team::Subgroup && (kind.is_lenient || self.team() == Team::Group);
        match kind.collective {
            Collective::Order | Collective::Wait | Collective::Vote | Collective::Fold(_) => is_smaller,
            Collective::Pick => is_smaller || self.varies(&operands[1]),
            Collective::Scan => true,
        }
    }

    fn is_private(&self, place: &Place) -> bool {
        self.arrays[place.array.0].space == Space::Private
    }

    fn call_varies(&self, callee: FuncId, args: &[Arg]) -> bool {
        self.effects[callee.0].varies() || args.iter().filter_map(Arg::place).any(|place| self.is_private(place))
    }

    /// Whether any of the statement's own expressions varies.
    pub fn operands_vary(&self, stmt: &Stmt) -> bool {
        let mut varies = false;
        stmt.each_operand(&mut |operand| varies = varies || self.varies(operand));
        varies
    }

    pub fn is_divergent(&self, jump: &Stmt) -> bool {
        self.divergent.contains(&jump.into())
    }

    pub fn is_partial(&self, assignment: &Stmt) -> bool {
        self.partial.contains(&assignment.into())
    }
}

#[derive(Clone, Copy)]
struct Parked<'l> {
    /// What they will read.
    live: Option<&'l VarSet>,
    /// How many targets were open where they parted.
    depth: usize,
    /// They are back once only this many are open. Those on the other side of a branch have `None`.
    until: Option<usize>,
    /// They come back for the loop's next turn.
    continues: bool,
    cause: Span,
    what: &'static str,
}

/// One for each jump's destination and origin.
fn distinct<'l>(all: impl Iterator<Item = Parked<'l>>) -> Vec<Parked<'l>> {
    let mut seen = FxHashSet::default();
    all.filter(|parked| seen.insert((parked.until, parked.continues, parked.depth))).collect()
}

struct Walk<'a, 'l> {
    found: Uniformity<'a>,
    liveness: &'l Liveness,
    parked: Vec<Parked<'l>>,
    /// The loops and scopes that are open.
    targets: Vec<&'l Stmt>,
    /// For each loop, those that an earlier turn may have parked.
    escapes: FxHashMap<StmtKey, Vec<Parked<'l>>>,
    changed: bool,
}

impl<'l> Walk<'_, 'l> {
    fn block(&mut self, block: &'l [Stmt]) {
        block.iter().for_each(|stmt| self.statement(stmt));
    }

    fn statement(&mut self, stmt: &'l Stmt) {
        let varies = self.found.operands_vary(stmt);
        match &stmt.kind {
            StmtKind::If { then, otherwise, .. } => {
                let (around, before) = (self.liveness.around(stmt), self.parked.len());
                let mut jumped = Vec::new();
                for (block, live) in [(then, &around.inside), (otherwise, &around.after)] {
                    if varies {
                        self.park(Some(live), None, stmt, "work-items can take different sides of this branch");
                        self.parked.append(&mut jumped);
                    }
                    self.block(block);
                    jumped.extend(self.parked.drain(before..).filter(|parked| parked.until.is_some()));
                }
                self.parked.append(&mut jumped);
            }
            StmtKind::While { .. } | StmtKind::For(_) => self.repeat(stmt, varies),
            StmtKind::Scope(_, body) => {
                let before = self.parked.len();
                self.targets.push(stmt);
                self.block(body);
                self.close_target(before);
            }
            StmtKind::Items(body) => self.block(body),
            StmtKind::Barrier(barrier) => {
                self.barrier(stmt, barrier);
                self.assign(stmt, self.found.result_varies(barrier));
            }
            StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) | StmtKind::Leave(_) => self.jump(stmt),
            StmtKind::Call { callee, args, .. } => self.assign(stmt, varies || self.found.call_varies(*callee, args)),
            StmtKind::Atomic { .. } => self.assign(stmt, true),
            StmtKind::Assign(..) => self.assign(stmt, varies),
            StmtKind::Store(..) | StmtKind::Eval(_) | StmtKind::Clear(_) | StmtKind::Print(..) => {}
            StmtKind::Fault(..) | StmtKind::Stop | StmtKind::Perform(..) => {}
            StmtKind::Comment { .. } | StmtKind::Blank | StmtKind::Declare(..) => {}
        }
    }

    fn park(&mut self, live: Option<&'l VarSet>, until: Option<usize>, cause: &Stmt, what: &'static str) {
        let continues = cause.kind == StmtKind::Continue;
        let depth = self.targets.len();
        let is_known = |parked: &Parked| {
            until.is_some() && (parked.until, parked.continues, parked.depth) == (until, continues, depth)
        };
        if !self.parked.iter().any(is_known) {
            self.parked.push(Parked { live, depth, until, continues, cause: cause.span, what });
        }
    }

    fn assign(&mut self, stmt: &Stmt, varies: bool) {
        for &var in stmt.assigned() {
            let is_needed = self.parked.iter().any(|parked| parked.live.is_some_and(|live| live.contains(var)));
            // What a sub-group agrees on depends on it.
            self.changed |= is_needed && self.found.partial.insert(stmt.into()) && self.found.subgroups.is_some();
            if varies || is_needed {
                self.changed |= !std::mem::replace(&mut self.found.varying[var.0], true);
            }
        }
    }

    fn repeat(&mut self, stmt: &'l Stmt, varies: bool) {
        if let StmtKind::For(range) = &stmt.kind
            && (self.found.varies(&range.start) || self.found.varies(&range.step))
        {
            self.changed |= !std::mem::replace(&mut self.found.varying[range.counter.0], true);
        }
        let before = self.parked.len();
        self.targets.push(stmt);
        let earlier = self.escapes.get(&stmt.into()).cloned().unwrap_or_default();
        self.parked.extend(&earlier);
        if varies {
            let after = &self.liveness.around(stmt).after;
            self.park(
                Some(after),
                Some(self.targets.len() - 1),
                stmt,
                "work-items can go round this loop a different number of times",
            );
        }
        stmt.blocks().for_each(|body| self.block(body));
        let own = Some(self.targets.len() - 1);
        let stay_parked = |parked: &&Parked| !(parked.continues && parked.until == own);
        let escaped = distinct(self.parked[before..].iter().filter(stay_parked).copied());
        if escaped.len() > earlier.len() {
            self.escapes.insert(stmt.into(), escaped);
            self.changed = true;
        }
        self.close_target(before);
    }

    /// `before` is how many were parked when the target opened.
    fn close_target(&mut self, before: usize) {
        self.targets.pop();
        let open = self.targets.len();
        let inside = self.parked.split_off(before).into_iter().filter(|parked| parked.until != Some(open));
        self.parked.extend(distinct(inside.map(|parked| Parked { depth: parked.depth.min(open), ..parked })));
    }

    fn jump(&mut self, stmt: &'l Stmt) {
        let target = self.targets.iter().rposition(|target| match (&stmt.kind, &target.kind) {
            (StmtKind::Leave(label), StmtKind::Scope(own, _)) => label == own,
            (StmtKind::Break | StmtKind::Continue, _) => target.is_loop(),
            _ => false,
        });
        if !self.parked.iter().any(|parked| target.is_none_or(|target| parked.depth > target)) {
            return;
        }
        self.found.divergent.insert(stmt.into());
        let around = target.map(|target| self.liveness.around(self.targets[target]));
        let (live, what) = if stmt.kind == StmtKind::Continue {
            (around.map(|around| &around.inside), "only some work-items reach this `continue`")
        } else if stmt.kind == StmtKind::Break {
            (around.map(|around| &around.after), "only some work-items reach this `break`")
        } else {
            (around.map(|around| &around.after), "only some work-items reach this `return`")
        };
        self.park(live, Some(target.unwrap_or(usize::MAX)), stmt, what);
    }

    fn barrier(&mut self, stmt: &Stmt, Barrier { kind, operands, .. }: &Barrier) {
        self.found.misses_a_barrier |= !self.parked.is_empty();
        let team = if kind.team == Team::Group { "group" } else { "sub-group" };
        let what = if kind.collective == Collective::Order { "barrier" } else { "collective" };
        let mut error = match self.parked.first() {
            _ if kind.is_lenient || kind.team != self.found.team() => return,
            Some(parked) => {
                Diagnostic::new(stmt.span, format!("not every work-item of a {team} is sure to reach this {what}"))
                    .label(parked.cause, parked.what)
                    .help("let all of them reach it, and put the work between barriers under the condition instead")
            }
            None if (kind.team, kind.collective) == (Team::Group, Collective::Pick)
                && self.found.varies(&operands[1]) =>
            {
                Diagnostic::new(stmt.span, "the work-items of a group may ask for different ones' values here")
                    .help("give all of them the same index, or hand the values round in a `local_array`")
            }
            None => return,
        };
        // The calls from the one that the barrier is put down to are in our libraries.
        let calls = self.targets.iter().take_while(|target| target.span != stmt.span).collect::<Vec<_>>();
        for call in calls.into_iter().rev().filter(|target| !target.is_loop() && target.span != Span::default()) {
            error = error.label(call.span, "through this call");
        }
        if !self.found.errors.iter().any(|earlier| earlier.repeats(&error)) {
            self.found.errors.push(error);
        }
    }
}
