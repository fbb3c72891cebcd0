//! The variables of a value's numbers become the members of one struct.
//!
//! That is right for any variables, as long as no two that are live together become the same member.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};

use super::access::write;
use super::signatures::{Joined, Signature, parameters, shared_parameters};
use crate::dtype::DType;
use crate::ir::*;
use crate::structure::Structure;

/// Numbers statements in the order of the text. One that has blocks takes a second number, for its end.
#[derive(Default)]
pub struct Serial(usize);

impl Serial {
    pub fn next(&mut self) -> usize {
        self.0 += 1;
        self.0
    }

    pub fn end(&mut self, stmt: &Stmt) -> usize {
        self.0 += usize::from(stmt.blocks().next().is_some());
        self.0
    }
}

/// The serial numbers outside which a variable holds nothing that will be read.
type Life = RangeInclusive<usize>;

/// By variable. One that nothing mentions has none, and nor has a loop's counter, which must stay a variable.
fn lives(function: &Function) -> Vec<Option<Life>> {
    fn visit(block: &[Stmt], serial: &mut Serial, lives: &mut [Option<Life>], loops: &mut Vec<Life>) {
        for stmt in block {
            let start = serial.next();
            stmt.each_mention(&mut |holder| {
                if let Holder::Var(var) = holder {
                    lives[var.0] = Some(lives[var.0].as_ref().map_or(start, |life| *life.start())..=start);
                }
            });
            stmt.blocks().for_each(|inner| visit(inner, serial, lives, loops));
            let end = serial.end(stmt);
            loops.extend(stmt.is_loop().then_some(start..=end));
        }
    }
    let mut lives =
        Vec::from_iter((0..function.vars.len()).map(|var| function.is_param(Holder::Var(VarId(var))).then_some(0..=0)));
    let mut loops = Vec::new();
    visit(&function.body, &mut Serial::default(), &mut lives, &mut loops);
    for life in lives.iter_mut().flatten() {
        for turn in &loops {
            let is_inside = turn.start() < life.start() && life.end() < turn.end();
            if !is_inside && life.start() <= turn.end() && turn.start() <= life.end() {
                *life = *life.start().min(turn.start())..=*life.end().max(turn.end());
            }
        }
    }
    each_stmt(&function.body, &mut |stmt| {
        if let StmtKind::For(range) = &stmt.kind {
            lives[range.counter.0] = None;
        }
    });
    lives
}

pub fn add_whole(function: &mut Function, name: &str, structure: &Structure) -> VarId {
    let var = function.add_var(name, WHOLE);
    function.vars[var.0].structure = Some(structure.clone().into());
    var
}

/// A variable that may become the number at this position in a struct.
struct Candidate {
    var: VarId,
    leaf: usize,
    life: Life,
}

#[derive(Default)]
pub struct Wholes {
    /// The member that each variable has become.
    leaves: FxHashMap<VarId, Expr>,
    lives: Vec<Option<Life>>,
    /// The members that no variable has become, and so nothing reads.
    unused: FxHashSet<(VarId, Vec<usize>)>,
}

impl Wholes {
    /// Adds a variable for each compound value that has a name, and makes those of the signature parameters.
    pub fn of(function: &mut Function, signature: &Signature) -> Wholes {
        let mut wholes = Wholes { lives: lives(function), ..Wholes::default() };
        for joined in signature.joined.iter().rev() {
            wholes.join_parameters(function, joined);
        }
        for grouping in function.groupings.largest_first().into_iter().filter(|grouping| !grouping.is_array) {
            let types =
                grouping.structure.paths().into_iter().map(|(_, ty)| if ty == DType::F16 { DType::F32 } else { ty });
            let types = Vec::from_iter(types);
            match grouping.structure.holding(&mut types.iter().copied()) {
                Some(Structure::Plain(_)) => wholes.name_member(function, &grouping),
                Some(structure) => wholes.join_locals(function, &Grouping { structure, ..grouping }, &types),
                None => {}
            }
        }
        wholes
    }

    pub fn leaf(&self, var: VarId) -> Option<&Expr> {
        self.leaves.get(&var)
    }

    pub fn is_unused(&self, whole: VarId, path: Vec<usize>) -> bool {
        self.unused.contains(&(whole, path))
    }

    pub fn is_dead_after(&self, leaf: &Expr, serial: usize) -> bool {
        let mut lives = self.leaves.iter().filter(|(_, own)| *own == leaf).flat_map(|(var, _)| &self.lives[var.0]);
        lives.all(|life| !(*life.start()..*life.end()).contains(&serial))
    }

    /// The member of an enum is one number, which takes the name of the whole.
    fn name_member(&self, function: &mut Function, grouping: &Grouping) {
        let is_free = |var: &Var| var.name != grouping.name;
        if function.vars.iter().all(is_free) && !grouping.name.contains(['#', '(']) {
            let own = function.vars.iter_mut().filter(|var| var.name == grouping.leaves[0]);
            own.for_each(|var| var.name = grouping.name.clone());
        }
    }

    /// The variables that have the names and the types of a value's numbers, in the order in which they start to live.
    fn candidates(&self, function: &Function, names: &[Name], types: &[DType]) -> Vec<Candidate> {
        let positions: FxHashMap<_, _> = names.iter().zip(types).zip(0..).collect();
        let candidate = |(id, life): (usize, &Option<Life>)| {
            let (var, own) = (VarId(id), &function.vars[id]);
            let (leaf, life) = (*positions.get(&(&own.name, &own.ty))?, life.clone()?);
            (self.leaf(var).is_none() && !function.is_param(Holder::Var(var))).then_some(Candidate { var, leaf, life })
        };
        let mut candidates = Vec::from_iter(self.lives.iter().enumerate().filter_map(candidate));
        candidates.sort_by_key(|candidate| *candidate.life.start());
        candidates
    }

    fn join_parameters(&mut self, function: &mut Function, Joined { positions, grouping, changes }: &Joined) {
        let own = parameters(function, positions);
        let mut members = Vec::from_iter(own.iter().copied().zip(0..));
        if shared_parameters(function, positions).is_some() {
            let types = Vec::from_iter(own.iter().map(|var| function.vars[var.0].ty));
            let others = self.candidates(function, &grouping.leaves, &types);
            members.extend(
                others.iter().filter(|other| function.vars[other.var.0].split).map(|other| (other.var, other.leaf)),
            );
        }
        let whole = self.join(function, &grouping.name, &grouping.structure, &members);
        function.vars[whole.0].is_pointer = changes.is_some();
        let param = Param { holder: Holder::Var(whole), ..function.params[positions.start] };
        function.params.splice(positions.clone(), [param]);
    }

    /// Makes a struct for each stretch of the function in which some number of the value is live.
    fn join_locals(&mut self, function: &mut Function, grouping: &Grouping, types: &[DType]) {
        let mut stretches = Vec::<Vec<Candidate>>::new();
        for next in self.candidates(function, &grouping.leaves, types) {
            let is_split = |own: &Candidate| function.vars[own.var.0].split;
            let clashes = |own: &Candidate| {
                own.leaf == next.leaf && own.life.end() > next.life.start() && !(is_split(own) && is_split(&next))
            };
            let meets = |own: &Candidate| own.life.end() >= next.life.start();
            match stretches.last_mut().filter(|stretch| stretch.iter().any(meets)) {
                Some(stretch) if stretch.iter().any(clashes) => {}
                Some(stretch) => stretch.push(next),
                None => stretches.push(vec![next]),
            }
        }
        // A name of the compiler's own ends in a number, which the printer adds only where it must.
        let name = grouping.name.split(['#', '(']).next().unwrap_or_default();
        for stretch in stretches {
            let members = Vec::from_iter(stretch.iter().map(|own| (own.var, own.leaf)));
            let whole = self.join(function, name, &grouping.structure, &members);
            let is_users = name == &*grouping.name;
            (function.vars[whole.0].split, function.vars[whole.0].is_temporary) = (is_users, !is_users);
        }
    }

    /// Adds a struct, in which each of `members` becomes the number at its position.
    pub fn join(
        &mut self,
        function: &mut Function,
        name: &str,
        structure: &Structure,
        members: &[(VarId, usize)],
    ) -> VarId {
        let (whole, paths) = (add_whole(function, name, structure), structure.paths());
        self.unused.extend(paths.iter().map(|(path, _)| (whole, path.clone())));
        for &(var, leaf) in members {
            self.unused.remove(&(whole, paths[leaf].0.clone()));
            self.leaves.insert(var, function.read(whole).along(structure, &paths[leaf].0, function.vars[var.0].ty));
        }
        whole
    }

    /// Replaces the variables by the members that they have become.
    pub fn rename(&self, function: &mut Function) {
        each_stmt_mut(&mut function.body, &mut |stmt| {
            stmt.each_node_mut(&mut |expr| {
                if let Some(leaf) = expr.as_var().and_then(|var| self.leaf(var)) {
                    expr.kind = leaf.kind.clone();
                }
            });
            if let StmtKind::Assign(var, value) = &mut stmt.kind
                && let Some(leaf) = self.leaf(*var)
            {
                stmt.kind = write(leaf.clone(), value.take());
            }
        });
    }
}
