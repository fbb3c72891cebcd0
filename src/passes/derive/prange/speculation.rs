//! Loops that run in parallel on trust. A turn faults where the trust is misplaced, and the plain loop then runs instead.

use std::collections::BTreeMap;

use super::assignment::unassigned_read;
use super::turn::Turn;
use crate::diagnostic::Span;
use crate::ir::*;

/// For each flag that says whether a name has been assigned, another that can say so of one turn.
pub struct TurnFlags(BTreeMap<VarId, VarId>);

impl TurnFlags {
    pub fn add_to(function: &mut Function) -> TurnFlags {
        let is_flag = |var: &VarId| function.vars[var.0].is_assignment_flag();
        let flags: Vec<_> = (0..function.vars.len()).map(VarId).filter(is_flag).collect();
        TurnFlags(flags.into_iter().map(|flag| (flag, function.add_twin(flag))).collect())
    }

    /// `body`, in which the test that a name has been assigned faults unless this very turn has assigned it.
    ///
    /// Only a name with no value before the loop has such a test. Its author expects each turn to assign it.
    pub fn distrust_earlier_turns(&self, body: &[Stmt], function: &Function) -> Block {
        let (assigned, mut body) = (assigned_in(body), body.to_vec());
        for (&flag, &own) in self.0.iter().filter(|(flag, _)| assigned.contains(flag)) {
            if unassigned_read(&body, flag, function).is_none() {
                continue;
            }
            rewrite(&mut body, &mut |mut stmt, out| {
                match &stmt.kind {
                    StmtKind::Assign(var, value) if *var == flag => out.push(Stmt::assign(own, value.clone())),
                    _ => stmt.rename(&mut |var| if var == flag { own } else { var }),
                }
                out.push(stmt);
            });
            body.insert(0, Stmt::assign(own, Expr::bool(false)));
        }
        body
    }
}

/// A statement that would make it show if some turns ran twice. Arguments that overlap are for the runtime to find.
pub fn unrepeatable(turn: &Turn) -> Option<Span> {
    let is_shared = |array: ArrayId| turn.function().arrays[array.0].space != Space::Private;
    turn.first_effect(turn.body(), |array| is_shared(array) && turn.reads(array))
}
