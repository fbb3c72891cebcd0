//! Keeps values from one region to the next on the CPU. Each is worked out again from the ids, kept once if it is
//! uniform, or kept in an array with an element for each work-item.
//!
//! Afterwards a region assigns no variable that is mentioned outside it.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::regions::Numbering;
use crate::analysis::liveness::Liveness;
use crate::dtype::DType;
use crate::ir::*;
use crate::passes::lower::loops::expand_clears;
use crate::tuning;

/// `varying` is what held before the split. It ignores the work-items that have jumped away, as a uniform value may.
pub fn carry_across_regions(function: &mut Function, varying: &[bool], numbering: &Numbering) {
    let original = function.clone();
    let mut spiller = Spiller {
        recipes: recipes(&original, varying),
        liveness: Liveness::of(&original.body),
        varying,
        function,
        numbering,
        homes: FxHashMap::default(),
    };
    function.body = spiller.group_level(&original.body);
    widen_private_arrays(function, numbering);
}

/// The variables with one assignment, from values that are the same wherever that one reaches.
fn recipes<'a>(function: &'a Function, varying: &[bool]) -> FxHashMap<VarId, &'a Expr> {
    let assignments = function.assignment_counts();
    let mut in_region = vec![false; function.vars.len()];
    each_stmt(&function.body, &mut |stmt| {
        if let StmtKind::Items(body) = &stmt.kind {
            each_stmt(body, &mut |inner| inner.assigned().iter().for_each(|var| in_region[var.0] = true));
        }
    });
    let (mut recipes, mut costs) = (FxHashMap::default(), FxHashMap::default());
    each_stmt(&function.body, &mut |stmt| {
        let StmtKind::Assign(var, value) = &stmt.kind else { return };
        let mut cost = 0;
        value.each(&mut |expr| {
            cost += match &expr.kind {
                ExprKind::Var(operand)
                    if !in_region[operand.0] && assignments[operand.0] == 1 && !varying[operand.0] =>
                {
                    1
                }
                ExprKind::Var(operand) => costs.get(operand).copied().unwrap_or(tuning::MAX_RECOMPUTED_NODES + 1),
                _ if expr.is_harmless_node() => 1,
                _ => tuning::MAX_RECOMPUTED_NODES + 1,
            };
        });
        if in_region[var.0] && assignments[var.0] == 1 && cost <= tuning::MAX_RECOMPUTED_NODES {
            recipes.insert(*var, value);
            costs.insert(*var, cost);
        }
    });
    recipes
}

struct Spiller<'a> {
    function: &'a mut Function,
    numbering: &'a Numbering,
    varying: &'a [bool],
    liveness: Liveness,
    recipes: FxHashMap<VarId, &'a Expr>,
    /// The array in which each variable waits.
    homes: FxHashMap<VarId, ArrayId>,
}

impl Spiller<'_> {
    fn group_level(&mut self, block: &[Stmt]) -> Block {
        let mut out = Block::new();
        for stmt in block {
            if let StmtKind::Items(body) = &stmt.kind {
                self.region(stmt, body, &mut out);
            } else {
                let mut copy = stmt.clone();
                copy.blocks_mut().zip(stmt.blocks()).for_each(|(new, old)| *new = self.group_level(old));
                out.push(copy);
            }
        }
        out
    }

    fn home(&mut self, var: VarId) -> Place {
        let (name, ty) = (self.function.vars[var.0].name.clone(), self.stored_as(var));
        let (name, items, index) = match self.varying[var.0] {
            true => (format!("{name}_of"), self.numbering.items, self.numbering.item()),
            false => (format!("next_{name}"), Dim::Fixed(1), Expr::zero(DType::I64)),
        };
        let new = || self.function.add_array(Array::new(name, ty, Space::Local, vec![items]));
        Place { array: *self.homes.entry(var).or_insert_with(new), indices: vec![index] }
    }

    fn load(&mut self, var: VarId) -> Expr {
        Expr::new(ExprKind::Load(self.home(var)), self.stored_as(var)).to(self.function.vars[var.0].ty)
    }

    fn stored_as(&self, var: VarId) -> DType {
        let Var { ty, fits_i32, .. } = self.function.vars[var.0];
        if ty == DType::I64 && fits_i32 { DType::I32 } else { ty }
    }

    fn region(&mut self, stmt: &Stmt, body: &[Stmt], out: &mut Block) {
        let (mut mentioned, mut assigned) = (BTreeSet::new(), BTreeSet::new());
        each_stmt(body, &mut |stmt| {
            assigned.extend(stmt.assigned());
            stmt.each_mention(&mut |holder| {
                mentioned.extend(if let Holder::Var(var) = holder { Some(var) } else { None })
            });
        });
        let around = self.liveness.around(stmt);
        let own: Vec<_> = mentioned.into_iter().filter(|var| assigned.contains(var) || self.varying[var.0]).collect();
        let live_before: Vec<_> = own.iter().copied().filter(|&var| around.inside.contains(var)).collect();
        let live_after: Vec<VarId> = assigned.iter().copied().filter(|&var| around.after.contains(var)).collect();

        let (mut twins, mut items) = (BTreeMap::new(), Block::new());
        for var in live_before {
            self.restore(var, &mut twins, &mut items);
        }
        own.iter().for_each(|&var| _ = twins.entry(var).or_insert_with(|| self.function.add_twin(var)));
        let mut body = body.to_vec();
        each_stmt_mut(&mut body, &mut |stmt| stmt.rename(&mut |var| twins.get(&var).copied().unwrap_or(var)));

        let (mut kept, mut after) = (Block::new(), Block::new());
        for var in live_after {
            if !self.varying[var.0] || !self.recipes.contains_key(&var) {
                let store = StmtKind::Store(self.home(var), self.function.read(twins[&var]).to(self.stored_as(var)));
                if self.varying[var.0] { &mut kept } else { finishing(&mut body) }.push(store.into());
            }
            after.extend((!self.varying[var.0]).then(|| Stmt::assign(var, self.load(var))));
        }
        items.extend(body.into_iter().chain(kept));
        out.push(Stmt { kind: StmtKind::Items(items), span: stmt.span });
        out.append(&mut after);
    }

    /// Gives the region a variable of its own with the value that `var` has at its start.
    fn restore(&mut self, var: VarId, twins: &mut BTreeMap<VarId, VarId>, out: &mut Block) {
        if twins.contains_key(&var) {
            return;
        }
        let value = match self.recipes.get(&var) {
            Some(&recipe) => {
                let mut value = recipe.clone();
                value.each_mut(&mut |expr| {
                    if let ExprKind::Var(operand) = &mut expr.kind
                        && self.recipes.contains_key(operand)
                    {
                        self.restore(*operand, twins, out);
                        *operand = twins[operand];
                    }
                });
                value
            }
            None if self.varying[var.0] => self.load(var),
            None => self.function.read(var),
        };
        twins.insert(var, self.function.add_twin(var));
        out.push(Stmt::assign(twins[&var], value));
    }
}

/// The block of a region whose end only the work-items that have not jumped away reach.
fn finishing(region: &mut Block) -> &mut Block {
    let is_wrapped = matches!(&region[..], [Stmt { kind: StmtKind::If { .. } | StmtKind::Scope(..), .. }]);
    if !is_wrapped {
        return region;
    }
    match &mut region[0].kind {
        StmtKind::If { then, .. } => finishing(then),
        StmtKind::Scope(_, body) => body,
        _ => unreachable!("matched above"),
    }
}

/// Gives each work-item its own copy of the private arrays that more than one region uses.
fn widen_private_arrays(function: &mut Function, numbering: &Numbering) {
    let mut regions = vec![0; function.arrays.len()];
    each_stmt(&function.body, &mut |stmt| {
        if let StmtKind::Items(body) = &stmt.kind {
            let mut used = BTreeSet::new();
            each_stmt(body, &mut |inner| inner.each_mention(&mut |holder| _ = used.insert(holder)));
            used.into_iter().for_each(|holder| {
                if let Holder::Array(array) = holder {
                    regions[array.0] += 1
                }
            });
        }
    });
    let shared: Vec<_> = function
        .arrays
        .iter()
        .zip(regions)
        .map(|(array, regions)| array.space == Space::Private && regions > 1)
        .collect();
    let mut body = std::mem::take(&mut function.body);
    expand_clears(function, &mut body, |array| shared[array.0]);
    let position = |length: usize| if numbering.item_last { length } else { 0 };
    each_stmt_mut(&mut body, &mut |stmt| {
        stmt.each_place_mut(&mut |place| {
            if shared[place.array.0] {
                place.indices.insert(position(place.indices.len()), numbering.item());
            }
        });
    });
    function.body = body;
    for (array, _) in function.arrays.iter_mut().zip(shared).filter(|(_, shared)| *shared) {
        array.shape.insert(position(array.shape.len()), numbering.items);
        array.space = Space::Local;
    }
}
