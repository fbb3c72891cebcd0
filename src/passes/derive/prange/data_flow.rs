//! Whether the turns of a `prange` can be shared out, and what becomes of each variable if they are.

use std::collections::BTreeSet;

use super::updates::{forgetful_extreme, reduction};
use crate::analysis::effects::Effects;
use crate::analysis::liveness::Liveness;
use crate::diagnostic::Diagnostic;
use crate::ir::*;

pub struct Survey {
    /// For each `prange` in order, but for those inside one that is shared out. `None` leaves it a plain loop.
    pub loops: Vec<Option<Sharing>>,
    /// The private arrays that are used outside every `prange`.
    pub outer_arrays: Vec<ArrayId>,
}

pub struct Sharing {
    /// The variables that are read in the loop or after it.
    pub live: Vec<VarId>,
    /// Those that the loop reads and never assigns.
    pub inputs: Vec<VarId>,
    pub outputs: Vec<(VarId, Output)>,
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
}

struct Surveyor<'a> {
    program: &'a Program,
    effects: &'a [Effects],
    liveness: Liveness,
    loops: Vec<Option<Sharing>>,
    errors: Vec<Diagnostic>,
}

impl Survey {
    pub fn of(program: &Program, effects: &[Effects]) -> Result<Survey, Vec<Diagnostic>> {
        let body = &program.kernel().body;
        let liveness = Liveness::of(body);
        let mut surveyor = Surveyor { program, effects, liveness, loops: Vec::new(), errors: Vec::new() };
        let mut outer_arrays = BTreeSet::new();
        surveyor.block(body, &mut outer_arrays);
        let Surveyor { loops, errors, .. } = surveyor;
        if errors.is_empty() { Ok(Survey { loops, outer_arrays: Vec::from_iter(outer_arrays) }) } else { Err(errors) }
    }
}

impl Surveyor<'_> {
    /// A private array is cleared before it is used, so `outer` has those that a loop could share when it is reached.
    fn block(&mut self, block: &[Stmt], outer: &mut BTreeSet<ArrayId>) {
        for stmt in block {
            if let (StmtKind::For(range), true) = (&stmt.kind, stmt.is_prange()) {
                let sharing = (!self.needs_order(&range.body, outer)).then(|| self.sharing(stmt, range)).flatten();
                let is_shared = sharing.is_some();
                self.loops.push(sharing);
                if is_shared {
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

    /// Whether a turn may end the loop, or writes a private array from outside it, as scratch space is.
    fn needs_order(&self, body: &[Stmt], outer: &BTreeSet<ArrayId>) -> bool {
        let mut found = false;
        body.iter().for_each(|stmt| each_escaping_jump(stmt, &mut |jump| found |= jump.kind != StmtKind::Continue));
        each_stmt(body, &mut |stmt| {
            if let StmtKind::Store(place, _) | StmtKind::Atomic { place, .. } = &stmt.kind {
                found |= outer.contains(&place.array);
            }
            stmt.each_call(&mut |callee, args| {
                for (param, arg) in self.program.functions[callee.0].params.iter().zip(args) {
                    if let (Holder::Array(inner), Some(place)) = (param.holder, arg.place()) {
                        found |= outer.contains(&place.array) && self.effects[callee.0].writes[inner.0];
                    }
                }
            });
        });
        found
    }

    fn sharing(&mut self, stmt: &Stmt, range: &For) -> Option<Sharing> {
        let kernel = self.program.kernel();
        // With nothing live after one turn, what is live before it comes from outside that turn.
        let mut turn = range.body.clone();
        turn.push(StmtKind::Break.into());
        let turn = [Stmt::forever(turn)];
        let within = Liveness::of(&turn);
        let (exposed, around) = (&within.around(&turn[0]).inside, self.liveness.around(stmt));
        let assigned = BTreeSet::from_iter(assigned_in(&range.body));

        let mut sharing = Sharing { live: Vec::new(), inputs: Vec::new(), outputs: Vec::new() };
        for var in (0..kernel.vars.len()).map(VarId).filter(|&var| var != range.counter) {
            sharing.live.extend((around.inside.contains(var) || around.after.contains(var)).then_some(var));
            match (assigned.contains(&var), exposed.contains(var)) {
                (false, true) => sharing.inputs.push(var),
                (true, false) if around.after.contains(var) => sharing.outputs.push((var, Output::Latest)),
                (true, true) => match reduction(&range.body, var) {
                    Some(op) => sharing.outputs.push((var, Output::Reduced(op))),
                    None if let Some(op) = forgetful_extreme(&range.body, var) => {
                        sharing.outputs.push((var, Output::Forgetful(op)))
                    }
                    None => {
                        self.errors.extend(carried(&range.body, var, &kernel.vars[var.0].name, stmt));
                        return None;
                    }
                },
                _ => {}
            }
        }
        Some(sharing)
    }
}

/// The error for a variable that plainly carries a value from turn to turn. Two others only keep the loop in order: one
/// that is assigned before it is read, though not on every path, and one that is read only to update it.
fn carried(body: &[Stmt], var: VarId, name: &str, repeat: &Stmt) -> Option<Diagnostic> {
    let reads = |stmt: &Stmt| stmt.any_node(&mut |expr| expr.as_var() == Some(var));
    let (mut first, mut is_assigned_first) = (None, None);
    each_stmt(body, &mut |stmt| {
        let assigns = stmt.assigned().contains(&var);
        if reads(stmt) || assigns {
            is_assigned_first.get_or_insert(!reads(stmt));
        }
        first = first.or((reads(stmt) && !assigns).then_some(stmt.span));
    });
    let first = first.filter(|_| is_assigned_first == Some(false) && !name.ends_with(Var::ASSIGNED));
    let span = first.map(|span| if span == Default::default() { repeat.span } else { span })?;
    let error = Diagnostic::new(span, format!("`{name}` carries a value from one turn of a `prange` to the next"));
    Some(error.note("the turns run in parallel").help(format!(
        "use `range`; or only update it, as in `{name} += x`, `{name} *= x` or `{name} = max({name}, x)`, and read it \
         after the loop"
    )))
}
