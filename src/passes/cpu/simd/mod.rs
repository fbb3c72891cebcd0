//! Runs neighbouring work-items in the lanes of vectors, with masks.
//!
//! A uniform value stays a scalar, and a linear one is kept as the scalar for lane 0. Any other becomes a few wide
//! variables, so that several vectors are in flight. Integers of under 32 bits ride in 32-bit lanes.
//!
//! An inactive lane never loads, stores, divides or faults. Code that might do harm runs only while some lane is active,
//! because checks were removed on the strength of the conditions around it.

mod alone;
mod along;
mod atomics;
mod control;
mod cost;
mod distribute;
mod faults;
mod groups;
mod induction;
mod loops;
mod memory;
mod pairs;
mod plan;
mod prefetch;
mod strips;
mod transpose;
mod values;
mod words;

use rustc_hash::FxHashMap;

pub use loops::{Freedom, vectorise_loops};
pub use plan::{Setting, Vectors, choose};
pub use transpose::fewest_columns;

use crate::analysis::effects::Effects;
use crate::analysis::lanes::Shapes;
use crate::analysis::liveness::Liveness;
use crate::analysis::uniformity::Uniformity;
use crate::ir::*;
use crate::passes::hoist::hoist_in;
use crate::passes::lower::loops::expand_clears;
use crate::tuning;

/// The work-items that run together.
pub struct Gang<'a> {
    pub vectors: Vectors,
    /// How many of them exist, where that may be fewer than all.
    pub active: Option<Expr>,
    /// The arrays that are better written past the caches.
    pub non_temporal: &'a [ArrayId],
    /// The fault that it reports must be that of its first lane to have one, wherever the others meet theirs.
    pub keeps_order: bool,
    /// The code is only for the cost model, which would count both copies of a branch.
    pub is_trial: bool,
    pub freedom: Freedom,
}

impl Gang<'_> {
    /// One whose lanes all exist, with nothing more asked of it.
    pub fn plain(vectors: Vectors) -> Self {
        Gang {
            vectors,
            active: None,
            non_temporal: &[],
            keeps_order: false,
            is_trial: false,
            freedom: Freedom::default(),
        }
    }
}

/// The code for one gang. In `items`, [`Query::GangLane`] is all that tells its work-items apart.
pub fn vectorise(function: &mut Function, mut items: Block, gang: &Gang, effects: &[Effects]) -> Block {
    prepare(function, &mut items);
    let along = loops::restructure(function, &mut items, gang.freedom, gang.vectors.width());
    let original = Function { vars: function.vars.clone(), arrays: function.arrays.clone(), ..Function::default() };
    let uniformity = Uniformity::of(&original, &items, effects);
    let liveness = Liveness::of(&items);
    let mut assigned = vec![false; original.vars.len()];
    assigned_in(&items).iter().for_each(|var| assigned[var.0] = true);
    let mut vectoriser = Vectoriser {
        shapes: Shapes::in_gang(&original, &items, &uniformity),
        uniformity: &uniformity,
        liveness: &liveness,
        may_finish_alone: gang.freedom.may_restructure && !gang.is_trial,
        patience: if gang.freedom.is_forced { 2 } else { tuning::TURNS_BETWEEN_COUNTS },
        function,
        vectors: gang.vectors,
        may_duplicate: !gang.is_trial,
        loops: 0,
        outlives_faults: false,
        non_temporal: gang.non_temporal,
        effects,
        along,
        passes_over: transpose::count_passes(&original, &items),
        assigned,
        homes: FxHashMap::default(),
        private: FxHashMap::default(),
        labels: FxHashMap::default(),
        levels: Vec::new(),
        blended: Vec::new(),
        out: Block::new(),
    };
    let mut code = vectoriser.gang(&items, gang);
    if !gang.is_trial {
        pairs::join_pairs(function, &mut code);
    }
    prefetch::prefetch_rows(function, &mut code, gang.vectors.lanes);
    code
}

/// Leaves only what the vectoriser has a rule for.
fn prepare(function: &mut Function, items: &mut Block) {
    // The groups in which a work-item can stop are not run in lanes.
    rewrite(items, &mut |stmt, out| match &stmt.kind {
        StmtKind::If { then, .. } if then.first().is_some_and(|first| first.kind == StmtKind::Stop) => {}
        _ => out.push(stmt),
    });
    expand_clears(function, items, |_| true);
    hoist_in(function, items, |expr| !expr.is_harmless_node(), |_, _, _| {});
    atomics::name_operands(function, items);
    induction::split_inductions(function, items);
}

struct Vectoriser<'a> {
    function: &'a mut Function,
    uniformity: &'a Uniformity<'a>,
    liveness: &'a Liveness,
    shapes: Shapes<'a>,
    /// The last few lanes in a loop may finish it as scalars. They are counted after this many turns.
    may_finish_alone: bool,
    patience: usize,
    vectors: Vectors,
    may_duplicate: bool,
    /// How many are open.
    loops: usize,
    /// A fault here only puts lanes out of the running.
    outlives_faults: bool,
    non_temporal: &'a [ArrayId],
    effects: &'a [Effects],
    /// The sums of each loop that may run lane by lane.
    along: along::Candidates,
    /// For each array that has strips: how many loops over them have been met, and how many there are.
    passes_over: FxHashMap<ArrayId, (usize, usize)>,
    assigned: Vec<bool>,
    /// What stands for each variable: one scalar, or a wide variable for each vector.
    homes: FxHashMap<VarId, Vec<VarId>>,
    /// What stands for each private array: one with the gang's elements side by side.
    private: FxHashMap<ArrayId, ArrayId>,
    labels: FxHashMap<Label, Label>,
    levels: Vec<control::Level>,
    /// Wide variables whose old value is read when they are assigned.
    blended: Vec<VarId>,
    out: Block,
}

fn wide(expr: Expr) -> Expr {
    Expr { wide: true, facts: Facts::default(), ..expr }
}

/// A mask of this many lanes, which may be fewer than none or more than all.
fn first_lanes(count: Expr) -> Expr {
    Expr::intrinsic(Intrinsic::FirstLanes, vec![count])
}

fn splat(value: Expr) -> Expr {
    let ty = lane_type(value.ty);
    Expr::intrinsic(Intrinsic::Splat.of(ty), vec![value.to(ty)])
}
