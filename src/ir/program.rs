//! A kernel with the functions that it calls.

use std::sync::Arc;

use super::{FuncId, Function, Name, Stage};
use crate::diagnostic::Span;

#[derive(Clone, Debug)]
pub struct Program {
    pub functions: Vec<Function>,
    pub entry: FuncId,
    pub stage: Stage,
    /// Each place at which the source reads a constant by its name.
    pub constant_reads: Arc<[(Name, Span)]>,
}

impl Program {
    pub fn new(functions: Vec<Function>, entry: FuncId) -> Program {
        Program { functions, entry, stage: Stage::default(), constant_reads: Arc::default() }
    }

    pub fn kernel(&self) -> &Function {
        &self.functions[self.entry.0]
    }

    pub fn kernel_mut(&mut self) -> &mut Function {
        &mut self.functions[self.entry.0]
    }

    /// The functions that the kernel reaches, each after those that it calls, as far as cycles allow.
    pub fn callees_first(&self) -> Vec<FuncId> {
        self.reached_from(self.entry)
    }

    /// The same, of any function.
    pub fn reached_from(&self, first: FuncId) -> Vec<FuncId> {
        fn visit(program: &Program, id: FuncId, seen: &mut [bool], order: &mut Vec<FuncId>) {
            if !std::mem::replace(&mut seen[id.0], true) {
                program.functions[id.0].each_call(&mut |callee, _| visit(program, callee, seen, order));
                order.push(id);
            }
        }
        let mut order = Vec::new();
        visit(self, first, &mut vec![false; self.functions.len()], &mut order);
        order
    }

    /// Whether the kernel calls any function but those of the support library.
    pub fn has_helpers(&self) -> bool {
        self.callees_first().iter().any(|&id| id != self.entry && !self.functions[id.0].support)
    }

    /// Applies `change` to each function that the kernel reaches.
    pub fn each_function_mut(&mut self, mut change: impl FnMut(&mut Function)) {
        for id in self.callees_first() {
            change(&mut self.functions[id.0]);
        }
    }
}
