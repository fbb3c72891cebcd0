//! What one turn of a `prange` reads, assigns and writes.

use std::collections::BTreeSet;

use super::alike::are_alike;
use crate::analysis::effects::Effects;
use crate::analysis::liveness::Liveness;
use crate::diagnostic::Span;
use crate::ir::*;

pub struct Turn<'a> {
    program: &'a Program,
    effects: &'a [Effects],
    /// A loop that runs the body once. With nothing live after it, what is live before it comes from outside the turn.
    once: Block,
    liveness: Liveness,
    assigned: BTreeSet<VarId>,
}

impl<'a> Turn<'a> {
    pub fn of(range: &For, program: &'a Program, effects: &'a [Effects]) -> Turn<'a> {
        let mut body = range.body.clone();
        // A `continue` ends the turn too.
        replace_escaping_jumps(&mut body, &mut |jump, out| out.push(Stmt::from(StmtKind::Break).at(jump.span)));
        body.push(StmtKind::Break.into());
        let once = vec![Stmt::forever(body)];
        let assigned = assigned_in(&range.body).into_iter().chain([range.counter]).collect();
        Turn { program, effects, liveness: Liveness::of(&once), once, assigned }
    }

    pub fn function(&self) -> &'a Function {
        self.program.kernel()
    }

    pub fn body(&self) -> &[Stmt] {
        self.once[0].blocks().next().expect("a loop has a body")
    }

    /// The name in the source, for which a flag stands too.
    pub fn name(&self, var: VarId) -> String {
        self.function().vars[var.0].source_name().to_owned()
    }

    pub fn assigns(&self, var: VarId) -> bool {
        self.assigned.contains(&var)
    }

    /// Whether some path reads `var` before the turn has assigned it.
    pub fn is_exposed(&self, var: VarId) -> bool {
        self.liveness.around(&self.once[0]).inside.contains(var)
    }

    /// Whether the rest of the turn may read what `branch`, a statement of [`Turn::body`], leaves in `var`.
    pub fn is_read_after(&self, branch: &Stmt, var: VarId) -> bool {
        self.liveness.around(branch).after.contains(var)
    }

    /// Whether the loop changes nothing that `expr` reads, but for `except`.
    pub fn is_invariant(&self, expr: &Expr, except: VarId) -> bool {
        let mut changes = false;
        Stmt::from(StmtKind::Eval(expr.clone())).each_mention(&mut |holder| {
            changes |= match holder {
                Holder::Var(var) => var != except && self.assigns(var),
                Holder::Array(array) => self.first_write(self.body(), |written| written == array).is_some(),
            }
        });
        !changes
    }

    pub fn reads(&self, array: ArrayId) -> bool {
        any_stmt(self.body(), &mut |stmt| {
            let mut found = matches!(&stmt.kind, StmtKind::Atomic { place, .. } if place.array == array)
                || stmt.any_node(&mut |expr| matches!(&expr.kind, ExprKind::Load(place) if place.array == array));
            self.each_array_passed(stmt, |passed, callee, inner| {
                found |= passed == array && (callee.reads[inner.0] || callee.atomics);
            });
            found
        })
    }

    /// Gives `visit` each with its callee's effects, and its id there.
    fn each_array_passed(&self, stmt: &Stmt, mut visit: impl FnMut(ArrayId, &Effects, ArrayId)) {
        stmt.each_call(&mut |callee, args| {
            for (param, arg) in self.program.functions[callee.0].params.iter().zip(args) {
                if let (Holder::Array(inner), Some(place)) = (param.holder, arg.place()) {
                    visit(place.array, &self.effects[callee.0], inner);
                }
            }
        });
    }

    /// The first statement of `block` that writes one of the `chosen` arrays, and that array.
    pub fn first_write(&self, block: &[Stmt], chosen: impl Fn(ArrayId) -> bool) -> Option<(Span, ArrayId)> {
        let mut found = None;
        each_stmt(block, &mut |stmt| {
            let mut note = |array| found = found.or(chosen(array).then_some((stmt.span, array)));
            match &stmt.kind {
                StmtKind::Store(place, _) | StmtKind::Atomic { place, .. } => note(place.array),
                StmtKind::Clear(array) => note(*array),
                _ => {}
            }
            self.each_array_passed(stmt, |passed, callee, inner| {
                if callee.writes[inner.0] {
                    note(passed);
                }
            });
        });
        found
    }

    /// The first statement of `block` that writes one of the `chosen` arrays, or else that prints or runs foreign code.
    pub fn first_effect(&self, block: &[Stmt], chosen: impl Fn(ArrayId) -> bool) -> Option<Span> {
        let mut found = self.first_write(block, chosen).map(|(span, _)| span);
        let mut seen = BTreeSet::new();
        each_stmt(block, &mut |stmt| found = found.or_else(|| self.reaches_out(stmt, &mut seen).then_some(stmt.span)));
        found
    }

    fn reaches_out(&self, stmt: &Stmt, seen: &mut BTreeSet<FuncId>) -> bool {
        let mut found = matches!(stmt.kind, StmtKind::Print(..));
        stmt.each_call(&mut |id, _| {
            let callee = &self.program.functions[id.0];
            found |= callee.foreign.is_some()
                || seen.insert(id) && any_stmt(&callee.body, &mut |stmt| self.reaches_out(stmt, seen));
        });
        found
    }
}

/// Whether `expr` may fault, given that each of `evaluated` has not.
pub fn may_fail(expr: &Expr, evaluated: &[&Expr]) -> bool {
    if evaluated.iter().any(|known| are_alike(known, expr)) {
        return false;
    }
    let mut fails = expr.mark.check().is_some()
        || matches!(expr.kind, ExprKind::Index(Some(_), _) | ExprKind::Require(..) | ExprKind::Call(..));
    expr.each_child(&mut |child| fails |= may_fail(child, evaluated));
    fails
}
