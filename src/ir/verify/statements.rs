//! The rules for statements: their types, where jumps go, and what is assigned before it is read.

use super::{Verdict, Verifier, require, stages};
use crate::dtype::DType::Bool;
use crate::ir::intrinsic::Type;
use crate::ir::*;

impl Verifier<'_> {
    pub fn block(&mut self, block: &[Stmt]) -> Result<(), String> {
        block.iter().try_for_each(|stmt| self.statement(stmt))
    }

    fn statement(&mut self, stmt: &Stmt) -> Result<(), String> {
        let (stage, mut broken) = (&self.program.stage, None);
        stmt.each_node(&mut |expr| {
            if broken.is_none() {
                broken = self.node(expr).and_then(|()| stages::of_node(expr, stage)).err().map(|rule| (rule, expr));
            }
        });
        if let Some((rule, expr)) = broken {
            return Err(self.describe(rule, stmt, Some(expr)));
        }
        let own = self.own_rules(stmt).and_then(|()| stages::of_statement(stmt, stage));
        own.map_err(|rule| self.describe(rule, stmt, None))?;
        self.note_assigned(stmt.assigned());

        match &stmt.kind {
            StmtKind::Scope(label, body) => self.within(Some(*label), body),
            StmtKind::Items(body) => {
                let outside = std::mem::take(&mut self.targets);
                self.in_region = true;
                self.block(body)?;
                (self.targets, self.in_region) = (outside, false);
                Ok(())
            }
            _ if stmt.is_loop() => stmt.blocks().try_for_each(|body| {
                // An earlier turn may have assigned these.
                self.note_assigned(&assigned_in(body));
                self.within(None, body)
            }),
            _ => stmt.blocks().try_for_each(|inner| self.block(inner)),
        }
    }

    fn note_assigned(&mut self, vars: &[VarId]) {
        for var in vars {
            self.may_be_assigned.get_mut(var.0).into_iter().for_each(|is_assigned| *is_assigned = true);
        }
    }

    fn within(&mut self, target: Option<Label>, body: &[Stmt]) -> Result<(), String> {
        self.targets.push(target);
        self.block(body)?;
        self.targets.pop();
        Ok(())
    }

    fn holds(&self, var: VarId, value: &Expr) -> Verdict {
        let Var { ty, wide, .. } = *self.var(var)?;
        require((ty, wide) == (value.ty, value.wide), "a variable is given a value of another type")
    }

    fn own_rules(&mut self, stmt: &Stmt) -> Verdict {
        let is_scalar = |value: &Expr, ty| value.ty == ty && !value.wide;
        match &stmt.kind {
            StmtKind::Assign(var, value) => self.holds(*var, value),
            StmtKind::Store(place, value) => {
                require(is_scalar(value, self.element(place)?), "an element is given a value of another type")
            }
            StmtKind::Call { callee, args, results } => {
                let gives = self.call(*callee, args)?;
                let takes =
                    results.iter().map(|&var| self.var(var).map(|var| var.ty)).collect::<Result<Vec<_>, _>>()?;
                require(gives == takes, "a call's results are not its callee's")
            }
            StmtKind::Atomic { op, place, operands, result } => {
                let (ty, compares) =
                    (self.element(place)?, matches!(op, AtomicOp::CompareExchange | AtomicOp::Replace));
                require(operands.len() == 1 + usize::from(compares), "an atomic has the wrong number of operands")?;
                // A `bool` or an `f16` is replaced as the integer that holds it.
                let suits =
                    |operand: &Expr| is_scalar(operand, ty) || *op == AtomicOp::Replace && operand.ty == ty.as_bits();
                require(operands.iter().all(suits), "an atomic's operand is not of its element's type")?;
                result.map_or(Ok(()), |var| self.holds(var, &operands[0]))
            }
            StmtKind::Clear(array) | StmtKind::Declare(array, _) => self.array(*array).map(drop),
            StmtKind::Barrier(Barrier { kind, operands, .. }) => {
                require(operands.len() >= kind.operand_count(), "a collective lacks an operand")?;
                require(!self.in_region, "a region holds a barrier")
            }
            StmtKind::If { condition, .. } | StmtKind::While { condition, .. } => {
                require(is_scalar(condition, Bool), "a condition is not a `bool`")
            }
            StmtKind::For(range) => self.range(range),
            StmtKind::Break | StmtKind::Continue => require(self.targets.contains(&None), "a jump has no loop"),
            StmtKind::Leave(label) => require(self.targets.contains(&Some(*label)), "a jump has no scope"),
            StmtKind::Return(values) => {
                require(!self.in_region, "a region returns")?;
                let types = values.iter().map(|value| &value.ty);
                require(types.eq(&self.function.results), "what is returned is not the function's results")
            }
            StmtKind::Scope(label, _) => {
                let is_used = self.is_label_used.get_mut(label.0).ok_or("a label does not exist")?;
                require(!std::mem::replace(is_used, true), "two scopes have one label")
            }
            StmtKind::Items(_) => require(!self.in_region && self.id == self.program.entry, "a region is out of place"),
            StmtKind::Perform(overload, operands) => {
                require(overload.properties().result == Type::Nothing, "an intrinsic's result is dropped")?;
                super::expressions::intrinsic_operands(*overload, operands)
            }
            StmtKind::Eval(_) | StmtKind::Print(..) | StmtKind::Fault(..) | StmtKind::Stop => Ok(()),
            StmtKind::Comment { .. } | StmtKind::Blank => Ok(()),
        }
    }

    fn range(&self, range: &For) -> Verdict {
        [&range.start, &range.stop, &range.step].into_iter().try_for_each(|bound| self.holds(range.counter, bound))?;
        let steers = |&var: &VarId| var == range.counter || range.stop.reads(var) || range.step.reads(var);
        require(!assigned_in(&range.body).iter().any(steers), "a loop's body assigns its counter or a bound")
    }
}
