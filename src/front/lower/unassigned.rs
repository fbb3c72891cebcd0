//! A name that is read where some path has not assigned it. A hidden flag says whether this one has.

use super::flow::{Slot, State};
use super::lowerer::Lowerer;
use crate::diagnostic::Span;
use crate::dtype::DType::Bool;
use crate::front::types::value::Scalar;
use crate::ir::*;

impl Lowerer<'_, '_> {
    /// A hidden name that is set to `True` along with this one. Where every path has set it, it is a constant.
    fn flag_of(&self, slot: Slot) -> (Slot, Name) {
        let mut slots = self.scope.slots.borrow_mut();
        let name = Var::assignment_flag_name(&slots.names[slot]);
        (slots.add(&name), name.into())
    }

    pub fn note_assigned(&mut self, slot: Slot) {
        if self.scope.doubtful.borrow().contains(&slot) {
            let ((flag, name), truth) = (self.flag_of(slot), Scalar::condition(Expr::bool(true)));
            let node = self.flow.define(flag, State::Scalar(truth.ty));
            let var = self.flow.variable(&mut self.function, node, &name, Bool);
            self.emit(StmtKind::Assign(var, truth.expr));
        }
    }

    /// If `block` only tests such flags, has the tests made here instead, `when` it would run. An `and`, an `or` or a choice
    /// can then stay one expression, as it will be read without its checks.
    pub fn lift_flag_tests(&mut self, block: &mut Block, when: &Expr) {
        const MOST_REPEATED: usize = 40;
        let is_test = |stmt: &Stmt| matches!(&stmt.kind, StmtKind::If { then, .. } if matches!(then[..], [Stmt { kind: StmtKind::Fault(..), .. }]));
        if block.iter().all(is_test) && !block.is_empty() && when.size() <= MOST_REPEATED {
            for mut test in block.drain(..) {
                test.each_operand_mut(&mut |is_unset| *is_unset = is_unset.take().and(when.clone()));
                self.out.push(test);
            }
        }
    }

    /// A name that is first doubted here has no flag until the function is lowered again.
    pub fn require_assigned(&mut self, slot: Slot, span: Span) {
        if !self.flow.may_be_unset(slot) {
            return;
        }
        self.scope.doubtful.borrow_mut().insert(slot);
        let (flag, flag_name) = self.flag_of(slot);
        let (node, state) = self.flow.lookup(flag);
        if matches!(state, State::Scalar(ty) if ty.known.is_none()) {
            let var = self.flow.variable(&mut self.function, node, &flag_name, Bool);
            let name = self.scope.slots.borrow().names[slot].clone();
            let fault = StmtKind::Fault(self.site(span, SiteKind::Unassigned(name)), Vec::new());
            self.emit(Stmt::when(self.function.read(var).negated(), vec![fault.into()]).kind);
        }
    }
}
