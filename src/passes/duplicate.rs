//! Copies statements within one function.

use rustc_hash::FxHashMap;

use crate::ir::*;

/// One copy, with the variables that it has of its own. Its scopes get new labels.
#[derive(Default)]
pub struct Duplicate {
    vars: FxHashMap<VarId, VarId>,
}

impl Duplicate {
    pub fn rename(&mut self, var: VarId, to: VarId) {
        self.vars.insert(var, to);
    }

    pub fn of_block(&self, function: &mut Function, block: &[Stmt]) -> Block {
        block.iter().map(|stmt| self.of(function, stmt)).collect()
    }

    pub fn of(&self, function: &mut Function, stmt: &Stmt) -> Stmt {
        let (mut copy, mut labels) = (stmt.clone(), FxHashMap::default());
        each_stmt_mut(std::slice::from_mut(&mut copy), &mut |stmt| {
            stmt.rename(&mut |var| self.vars.get(&var).copied().unwrap_or(var));
            match &mut stmt.kind {
                StmtKind::Scope(label, _) => *label = *labels.entry(*label).or_insert_with(|| function.add_label()),
                StmtKind::Leave(label) => *label = labels.get(label).copied().unwrap_or(*label),
                _ => {}
            }
        });
        copy
    }
}
