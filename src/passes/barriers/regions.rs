//! Splits a kernel at its barriers: what steers the whole group runs once, and each run of other statements becomes
//! [`StmtKind::Items`], which runs for each work-item.
//!
//! Helpers with barriers have been inlined, and uniformity analysis has shown that every work-item reaches each
//! barrier. So after a jump that only some work-items take there is no barrier until its target. Such a jump ends its
//! region, and sets a flag that makes the work-item skip the regions on the way.

use crate::analysis::effects::Effects;
use crate::analysis::uniformity::Uniformity;
use crate::dtype::DType;
use crate::ir::intrinsic::{Effect, Variation};
use crate::ir::*;
use crate::limits::MAX_AXES;
use crate::passes::simplify::unused::drop_unused;

pub fn has_barrier(stmt: &Stmt) -> bool {
    stmt.any(&mut waits)
}

/// Whether the statement itself is a barrier, or calls an intrinsic that holds one.
pub fn waits(stmt: &Stmt) -> bool {
    let mut waits = stmt.is_barrier();
    stmt.each_intrinsic(&mut |overload, _| waits |= overload.properties().effect == Effect::Waits);
    waits
}

/// Where a branch ends in a jump that some work-items take earlier, has them wait and take it together.
pub fn gather_jumps(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    rewrite(&mut body, &mut |mut stmt, out| {
        let is_branch = matches!(stmt.kind, StmtKind::If { .. });
        for block in stmt.blocks_mut().filter(|_| is_branch) {
            let Some(jump) = block.pop_if(|last| last.is_jump()) else { continue };
            let mut label = None;
            replace_escaping_jumps(block, &mut |early, out| match early.kind == jump.kind {
                true => out
                    .push(Stmt { kind: StmtKind::Leave(*label.get_or_insert_with(|| function.add_label())), ..early }),
                false => out.push(early),
            });
            if let Some(label) = label {
                *block = vec![StmtKind::Scope(label, std::mem::take(block)).into()];
            }
            block.push(jump);
        }
        out.push(stmt);
    });
    function.body = body;
}

/// `shared` says which uniform values may be worked out once for the group. Gives whether each variable varies.
pub fn split(function: &mut Function, effects: &[Effects], shared: impl Fn(&Expr) -> bool) -> Vec<bool> {
    let original = function.clone();
    let uniformity = Uniformity::of(&original, &original.body, effects);
    let last_barrier = original.body.iter().rposition(has_barrier).map_or(0, |at| at + 1);
    let mut splitter = Splitter { function, uniformity, shared, targets: Vec::new(), skipping: Vec::new() };
    let body = splitter.target(None, |splitter| splitter.block(&original.body, last_barrier));
    let varying = (0..splitter.function.vars.len()).map(|var| splitter.uniformity.var_varies(VarId(var))).collect();
    function.body = body;
    varying
}

/// A loop or a scope that runs for the group as a whole, or the kernel itself.
struct Target {
    /// The jump that only some work-items can take to it.
    jump: StmtKind,
    skip: Option<VarId>,
}

struct Splitter<'a, S> {
    function: &'a mut Function,
    uniformity: Uniformity<'a>,
    shared: S,
    targets: Vec<Target>,
    /// The flags that may be set by now.
    skipping: Vec<VarId>,
}

impl<S: Fn(&Expr) -> bool> Splitter<'_, S> {
    fn target(&mut self, jump: Option<StmtKind>, body: impl FnOnce(&mut Self) -> Block) -> Block {
        self.targets.push(Target { jump: jump.unwrap_or(StmtKind::Return(Vec::new())), skip: None });
        let mut body = body(self);
        if let Some(skip) = self.targets.pop().and_then(|target| target.skip) {
            self.skipping.retain(|&flag| flag != skip);
            body.insert(0, StmtKind::Items(vec![Stmt::assign(skip, Expr::bool(false))]).into());
        }
        body
    }

    fn steers_group(&self, stmt: &Stmt) -> bool {
        let jumps_together = stmt.any_escaping_jump(|jump| !self.uniformity.is_divergent(jump));
        let runs_once =
            matches!(stmt.kind, StmtKind::Perform(routine, _) if routine.properties().uniformity == Variation::Never);
        jumps_together || runs_once || has_barrier(stmt)
    }

    /// Statements from `end` on need no splitting.
    fn block(&mut self, block: &[Stmt], end: usize) -> Block {
        let (mut out, mut run) = (Block::new(), Block::new());
        for (position, stmt) in block.iter().enumerate() {
            if position < end && self.steers_group(stmt) {
                let comments = take_comments(&mut run);
                self.flush(&mut run, &mut out);
                out.extend(comments);
                out.push(self.steering(stmt));
            } else if matches!(stmt.kind, StmtKind::Declare(array, _) if self.function.arrays[array.0].space == Space::Local)
                || stmt.is_trailing_comment() && run.is_empty()
                || self.is_shared(stmt) && is_independent(stmt, &run)
            {
                out.extend(take_comments(&mut run).into_iter().chain([stmt.clone()]));
            } else {
                run.push(stmt.clone());
            }
        }
        self.flush(&mut run, &mut out);
        out
    }

    fn is_shared(&self, stmt: &Stmt) -> bool {
        self.skipping.is_empty()
            && matches!(&stmt.kind, StmtKind::Assign(var, value) if !self.uniformity.var_varies(*var) && (self.shared)(value))
    }

    fn steering(&mut self, stmt: &Stmt) -> Stmt {
        let kind = match &stmt.kind {
            StmtKind::If { condition, then, otherwise } => {
                let before = self.skipping.clone();
                let then = self.block(then, usize::MAX);
                let after_then = std::mem::replace(&mut self.skipping, before);
                let otherwise = self.block(otherwise, usize::MAX);
                self.skipping.extend(after_then);
                StmtKind::If { condition: condition.clone(), then, otherwise }
            }
            StmtKind::While { condition, body, origin } => {
                let body = self.target(Some(StmtKind::Continue), |splitter| splitter.block(body, usize::MAX));
                StmtKind::While { condition: condition.clone(), body, origin: *origin }
            }
            StmtKind::For(range) => {
                let body = self.target(Some(StmtKind::Continue), |splitter| splitter.block(&range.body, usize::MAX));
                StmtKind::For(Box::new(range.around(body)))
            }
            StmtKind::Scope(label, body) => StmtKind::Scope(
                *label,
                self.target(Some(StmtKind::Leave(*label)), |splitter| splitter.block(body, usize::MAX)),
            ),
            simple => simple.clone(),
        };
        Stmt { kind, span: stmt.span }
    }

    /// Makes a region of the statements collected so far.
    fn flush(&mut self, run: &mut Block, out: &mut Block) {
        let mut body = std::mem::take(run);
        let jumps = has_escaping_jump(&body);
        let last_own = body.iter().rposition(|stmt| !stmt.is_trivia() && (jumps || !self.is_shared(stmt)));
        let after = body.split_off(
            last_own.map_or(0, |at| at + 1 + usize::from(body.get(at + 1).is_some_and(Stmt::is_trailing_comment))),
        );
        if !body.is_empty() {
            let skipping = self.skipping.iter().fold(Expr::bool(false), |any, &flag| any.or(self.function.read(flag)));
            let end = self.function.add_label();
            replace_escaping_jumps(&mut body, &mut |jump, out| {
                let target = self
                    .targets
                    .iter_mut()
                    .rfind(|target| target.jump == jump.kind)
                    .expect("only some work-items cannot `break` a loop of the group");
                let skip = *target.skip.get_or_insert_with(|| self.function.add_var("done", DType::Bool));
                self.skipping.extend((!self.skipping.contains(&skip)).then_some(skip));
                out.extend([Stmt::assign(skip, Expr::bool(true)), StmtKind::Leave(end).into()]);
            });
            let region = StmtKind::Scope(end, body).into();
            out.push(
                StmtKind::Items(vec![if skipping.is_literal() {
                    region
                } else {
                    Stmt::when(skipping.negated(), vec![region])
                }])
                .into(),
            );
        }
        out.extend(after);
    }
}

/// Removes the comments at the end of `run`, which belong to the statement below them.
fn take_comments(run: &mut Block) -> Block {
    let is_leading = |stmt: &&Stmt| matches!(stmt.kind, StmtKind::Comment { trailing: false, .. } | StmtKind::Blank);
    run.split_off(run.len() - run.iter().rev().take_while(is_leading).count())
}

/// Whether an assignment gives the same result before `run` as after it.
fn is_independent(assignment: &Stmt, run: &[Stmt]) -> bool {
    const FARTHEST: usize = 64;
    let StmtKind::Assign(var, value) = &assignment.kind else { return false };
    let interferes = |stmt: &Stmt| {
        let writes = matches!(
            stmt.kind,
            StmtKind::Store(..)
                | StmtKind::Atomic { .. }
                | StmtKind::Call { .. }
                | StmtKind::Print(..)
                | StmtKind::Fault(..)
        );
        let mut mentions = false;
        stmt.each_mention(&mut |holder| mentions |= holder == Holder::Var(*var));
        mentions
            || stmt.is_jump()
            || writes && !value.is_stable()
            || stmt.assigned().iter().any(|&assigned| value.reads(assigned))
    };
    run.len() <= FARTHEST && !any_stmt(run, &mut { interferes })
}

/// How the CPU numbers the work-items of a group.
pub struct Numbering {
    /// The kernel's axes, the fastest first.
    pub axes: Vec<usize>,
    /// The group's size along each of the kernel's axes.
    pub sizes: [Expr; MAX_AXES],
    pub items: Dim,
    /// A work-item's own element of an array comes last, so that neighbours' are adjacent.
    pub item_last: bool,
}

impl Numbering {
    pub fn item(&self) -> Expr {
        let mut item = self.axes.iter().rev().fold(Expr::zero(DType::I64), |outer, &axis| {
            outer.times(self.sizes[axis].clone()).plus(Expr::query(Query::LocalId(axis)))
        });
        item.each_mut(&mut |part| (part.facts.fits_i32, part.facts.non_negative) = (true, true));
        item
    }
}

/// Many work-items run in one call, so each gets its own copy of a parameter that the kernel assigns.
fn copy_parameters(kernel: &mut Function) {
    let assignments = kernel.assignment_counts();
    for at in 0..kernel.params.len() {
        let Holder::Var(var) = kernel.params[at].holder else { continue };
        if assignments[var.0] > 1 {
            let given = kernel.add_twin(var);
            kernel.params[at].holder = Holder::Var(given);
            kernel.body.insert(0, Stmt::assign(var, kernel.read(given)));
        } else {
            kernel.vars[var.0].split = false;
        }
    }
}

/// Splits the kernel for the CPU, where a region is a loop and values must be kept from one to the next.
pub fn split_for_cpu(function: &mut Function, effects: &[Effects], numbering: &Numbering) {
    let has_barriers = function.body.iter().any(has_barrier);
    copy_parameters(function);
    let varying = split(function, effects, |_| has_barriers);
    drop_unused(function);
    if has_barriers {
        function.vars.iter_mut().for_each(|var| var.split = false);
        super::spill::carry_across_regions(function, &varying, numbering);
        drop_unused(function);
    }
}
