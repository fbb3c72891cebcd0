//! Whether the turns of a `prange` can be shared out, and what becomes of each variable if they are.

use std::collections::BTreeSet;

use super::assignment::unassigned_read;
use super::selection::{self, Selection};
use super::speculation::{TurnFlags, unrepeatable};
use super::turn::Turn;
use super::updates::{forgetful_extreme, reduction, short_circuit};
use super::verdict::{Obstacle, Obstruction, Verdict};
use crate::analysis::effects::Effects;
use crate::analysis::liveness::Liveness;
use crate::diagnostic::{Diagnostic, Span};
use crate::ir::*;

pub struct Survey {
    /// For each `prange` in order, but for those inside one that is shared out. `None` leaves it a plain loop.
    pub loops: Vec<Option<Sharing>>,
    /// The private arrays that are used outside every `prange`.
    pub outer_arrays: Vec<ArrayId>,
    /// For every `prange`.
    pub verdicts: Vec<Verdict>,
}

#[derive(Default)]
pub struct Sharing {
    /// A turn as the kernel runs it.
    pub body: Block,
    /// The variables that are read in the loop or after it.
    pub live: Vec<VarId>,
    /// Those that the loop reads and never assigns.
    pub inputs: Vec<VarId>,
    pub outputs: Vec<(VarId, Output)>,
    pub selections: Vec<Selection>,
    /// Those that each turn assigns before it reads them, though it takes its conditions to see that.
    pub scratch: Vec<VarId>,
    /// A work-item may fault where the plain loop does not, and that must then run instead.
    pub speculates: bool,
}

/// How a variable that the loop assigns gets its value afterwards.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    /// Every mention of it is in an update by this operator.
    Reduced(BinaryOp),
    /// The same, but the updates forget all that came before a NaN, so each work-item must take its turns in order.
    Forgetful(BinaryOp),
    /// From the latest turn that assigns it.
    Latest,
    /// It is the key of a [`Selection`].
    Key,
    /// From the turn that a [`Selection`] picks.
    Companion,
}

struct Surveyor<'a> {
    program: &'a Program,
    effects: &'a [Effects],
    flags: &'a TurnFlags,
    liveness: Liveness,
    loops: Vec<Option<Sharing>>,
    verdicts: Vec<Verdict>,
    errors: Vec<Diagnostic>,
}

impl Survey {
    pub fn of(program: &Program, effects: &[Effects], flags: &TurnFlags) -> Result<Survey, Vec<Diagnostic>> {
        let body = &program.kernel().body;
        let (loops, verdicts, errors) = Default::default();
        let mut surveyor = Surveyor { program, effects, flags, liveness: Liveness::of(body), loops, verdicts, errors };
        let mut outer_arrays = BTreeSet::new();
        surveyor.block(body, &mut outer_arrays);
        // Every other helper that holds a `prange` has been inlined.
        for id in program.callees_first().into_iter().filter(|&id| id != program.entry) {
            let helper = &program.functions[id.0];
            surveyor.keep_in_order(&helper.body, || Obstacle::Recursive(helper.name.to_string()));
        }
        let Surveyor { loops, verdicts, errors, .. } = surveyor;
        let outer_arrays = Vec::from_iter(outer_arrays);
        if errors.is_empty() { Ok(Survey { loops, outer_arrays, verdicts }) } else { Err(errors) }
    }
}

impl Surveyor<'_> {
    /// A private array is cleared before it is used, so `outer` has those that a loop could share when it is reached.
    fn block(&mut self, block: &[Stmt], outer: &mut BTreeSet<ArrayId>) {
        for stmt in block {
            if let (StmtKind::For(range), true) = (&stmt.kind, stmt.is_prange()) {
                let (sharing, obstruction) = self.decide(stmt, range, outer);
                let is_shared = sharing.is_some();
                let kernel = is_shared.then(|| self.loops.iter().flatten().count());
                self.verdicts.push(Verdict { span: stmt.span, kernel, obstruction });
                self.loops.push(sharing);
                if is_shared {
                    self.keep_in_order(&range.body, || Obstacle::Nested);
                    continue;
                }
            }
            stmt.each_mention(&mut |holder| match holder {
                Holder::Array(array) if self.program.kernel().arrays[array.0].space == Space::Private => {
                    outer.insert(array);
                }
                _ => {}
            });
            stmt.blocks().for_each(|inner| self.block(inner, outer));
        }
    }

    fn keep_in_order(&mut self, block: &[Stmt], obstacle: impl Fn() -> Obstacle) {
        each_stmt(block, &mut |stmt| {
            if stmt.is_prange() {
                self.verdicts.push(Verdict {
                    span: stmt.span,
                    kernel: None,
                    obstruction: Some((stmt.span, obstacle())),
                });
            }
        });
    }

    /// A loop that gets both runs in parallel until a fault shows that the obstacle may be real.
    fn decide(
        &mut self,
        stmt: &Stmt,
        range: &For,
        outer: &BTreeSet<ArrayId>,
    ) -> (Option<Sharing>, Option<Obstruction>) {
        let mut errors = Vec::new();
        let (sharing, doubt) = match self.sharing(stmt, range, outer, &mut errors) {
            Ok((sharing, doubt)) => (Some(sharing), doubt),
            Err(doubt @ (_, Obstacle::MaybeUnassigned(_))) => {
                let tested = range.around(self.flags.distrust_earlier_turns(&range.body, self.program.kernel()));
                (self.sharing(stmt, &tested, outer, &mut Vec::new()).ok().map(|(sharing, _)| sharing), Some(doubt))
            }
            Err(obstruction) => (None, Some(obstruction)),
        };
        self.errors.extend(errors);
        let speculates = doubt.is_some();
        let is_safe = !speculates || unrepeatable(&Turn::of(range, self.program, self.effects)).is_none();
        (sharing.filter(|_| is_safe).map(|sharing| Sharing { speculates, ..sharing }), doubt)
    }

    /// Also gives a place where a work-item may fault though the plain loop does not.
    fn sharing(
        &self,
        stmt: &Stmt,
        range: &For,
        outer: &BTreeSet<ArrayId>,
        errors: &mut Vec<Diagnostic>,
    ) -> Result<(Sharing, Option<Obstruction>), Obstruction> {
        let (kernel, turn) = (self.program.kernel(), Turn::of(range, self.program, self.effects));
        if let Some(span) = early_end(&range.body) {
            return Err((span, Obstacle::EndsEarly));
        }
        if let Some((span, array)) = turn.first_write(&range.body, |array| outer.contains(&array)) {
            return Err((span, Obstacle::SharedScratch(kernel.arrays[array.0].name.to_string())));
        }

        let (around, mut sharing) =
            (self.liveness.around(stmt), Sharing { body: range.body.clone(), ..Sharing::default() });
        let (mut speculation, outlives) = (None, |var| around.after.contains(var));
        for var in (0..kernel.vars.len()).map(VarId).filter(|&var| var != range.counter) {
            sharing.live.extend((around.inside.contains(var) || outlives(var)).then_some(var));
            if !turn.assigns(var) {
                sharing.inputs.extend(turn.is_exposed(var).then_some(var));
                continue;
            }
            let early_read = turn.is_exposed(var).then(|| unassigned_read(&range.body, var, kernel)).flatten();
            let Some(early_read) = early_read else {
                if outlives(var) {
                    sharing.outputs.push((var, Output::Latest));
                } else if turn.is_exposed(var) {
                    sharing.scratch.push(var);
                }
                continue;
            };
            let (output, may_fault) = if let Some(op) = reduction(&range.body, var) {
                (Output::Reduced(op), short_circuit(&range.body, var))
            } else if let Some(op) = forgetful_extreme(&range.body, var) {
                (Output::Forgetful(op), None)
            } else if selection::is_attempted(&turn, var) {
                let selection = selection::selection(&turn, var, outlives)?;
                let may_fault = selection.speculation;
                sharing.selections.push(selection);
                (Output::Key, may_fault)
            } else {
                let (obstacle, error) = carried(&turn, var, early_read, stmt.span);
                errors.extend(error);
                return Err((early_read, obstacle));
            };
            sharing.outputs.push((var, output));
            speculation = speculation.or(may_fault.map(|span| (span, Obstacle::Speculative(turn.name(var)))));
        }
        for (var, output) in &mut sharing.outputs {
            if sharing.selections.iter().any(|selection| selection.companions.contains(var)) {
                *output = Output::Companion;
            }
        }
        Ok((sharing, speculation))
    }
}

fn early_end(body: &[Stmt]) -> Option<Span> {
    let mut found = None;
    for stmt in body {
        each_escaping_jump(stmt, &mut |jump| found = found.or((jump.kind != StmtKind::Continue).then_some(jump.span)));
    }
    found
}

/// What is wrong with a variable that a turn may take from an earlier one. It is an error where it plainly does. Two
/// others only keep the loop in order: one that is assigned before it is read, though not on every path, and one that
/// is read only to update it.
fn carried(turn: &Turn, var: VarId, early_read: Span, repeat: Span) -> (Obstacle, Option<Diagnostic>) {
    let name = turn.name(var);
    let reads = |stmt: &Stmt| stmt.any_node(&mut |expr| expr.as_var() == Some(var));
    let (mut first_use, mut is_assigned_first) = (None, None);
    each_stmt(turn.body(), &mut |stmt| {
        let assigns = stmt.assigned().contains(&var);
        if reads(stmt) || assigns {
            is_assigned_first.get_or_insert(!reads(stmt));
        }
        first_use = first_use.or((reads(stmt) && !assigns).then_some(stmt.span));
    });
    if is_assigned_first == Some(true) || turn.function().vars[var.0].is_assignment_flag() {
        return (Obstacle::MaybeUnassigned(name), None);
    }
    let error = first_use.map(|span| {
        let span = [span, early_read].into_iter().find(|&span| span != Span::default()).unwrap_or(repeat);
        let error =
            Diagnostic::new(span, format!("`{name}` carries a value from one iteration of a `prange` to the next"));
        error.note("the iterations run in parallel").help(format!(
            "use `range`; or only update it, as in `{name} += x`, `{name} = max({name}, x)` or `if x < {name}: \
             {name} = x`, and read it after the loop"
        ))
    });
    (Obstacle::OtherUpdate(name), error)
}
