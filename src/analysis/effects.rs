//! What each function does, counting the functions that it calls.

use std::collections::BTreeSet;

use crate::ir::intrinsic::Effect;
use crate::ir::*;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effects {
    /// By array.
    pub reads: Vec<bool>,
    pub writes: Vec<bool>,
    pub queries: BTreeSet<Query>,
    pub barrier: bool,
    pub atomics: bool,
    pub faults: bool,
    /// It has a loop, or is recursive.
    pub loops: bool,
}

impl Effects {
    /// Whether equal arguments can give different results in different work-items.
    pub fn varies(&self) -> bool {
        self.atomics || self.queries.iter().any(|query| query.varies())
    }
}

/// By function. Those that the kernel does not reach have none.
pub fn effects(program: &Program) -> Vec<Effects> {
    let mut all = vec![Effects::default(); program.functions.len()];
    let order = program.callees_first();
    for id in &order {
        // Foreign code may do anything, atomics included.
        let is_foreign = program.functions[id.0].foreign.is_some();
        let touched = vec![is_foreign; program.functions[id.0].arrays.len()];
        all[id.0] = Effects { reads: touched.clone(), writes: touched, atomics: is_foreign, ..Effects::default() };
        all[id.0].loops = program.functions[id.0].recursive;
    }
    let mut again = true;
    while std::mem::take(&mut again) {
        for id in &order {
            let (function, mut own) = (&program.functions[id.0], all[id.0].clone());
            each_stmt(&function.body, &mut |stmt| {
                own.note(stmt);
                stmt.each_call(&mut |callee, args| own.note_call(&program.functions[callee.0], &all[callee.0], args));
            });
            again |= function.recursive && own != all[id.0];
            all[id.0] = own;
        }
    }
    all
}

impl Effects {
    fn note(&mut self, stmt: &Stmt) {
        stmt.each_node(&mut |expr| match &expr.kind {
            ExprKind::Load(place) => self.reads[place.array.0] = true,
            ExprKind::Query(query) => _ = self.queries.insert(*query),
            ExprKind::Index(Some(_), _) | ExprKind::Require(..) => self.faults = true,
            _ => {}
        });
        stmt.each_intrinsic(&mut |overload, operands| {
            let touched = match overload.properties().effect {
                Effect::Reads => &mut self.reads,
                Effect::Writes => &mut self.writes,
                Effect::Waits => return self.barrier = true,
                Effect::Pure | Effect::Hint | Effect::State => return,
            };
            for operand in operands {
                if let ExprKind::Address(place) = &operand.kind {
                    touched[place.array.0] = true;
                }
            }
        });
        use StmtKind::*;
        match &stmt.kind {
            Store(Place { array, .. }, _) | Clear(array) => self.writes[array.0] = true,
            Atomic { place, .. } => {
                (self.reads[place.array.0], self.writes[place.array.0], self.atomics) = (true, true, true);
            }
            Barrier(_) => self.barrier = true,
            Fault(..) | Stop => self.faults = true,
            While { .. } | For(_) => self.loops = true,
            Assign(..) | Eval(_) | Call { .. } | Print(..) | Perform(..) | If { .. } | Scope(..) | Items(_) => {}
            Break | Continue | Return(_) | Leave(_) | Comment { .. } | Blank | Declare(..) => {}
        }
    }

    fn note_call(&mut self, callee: &Function, theirs: &Effects, args: &[Arg]) {
        for (param, arg) in callee.params.iter().zip(args) {
            if let (Holder::Array(inner), Some(place)) = (param.holder, arg.place()) {
                self.reads[place.array.0] |= theirs.reads[inner.0];
                self.writes[place.array.0] |= theirs.writes[inner.0];
            }
        }
        self.queries.extend(&theirs.queries);
        self.barrier |= theirs.barrier;
        self.atomics |= theirs.atomics;
        self.faults |= theirs.faults;
        self.loops |= theirs.loops;
    }
}
