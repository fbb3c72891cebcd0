//! Which assignments reach each use of a name, and so which type the use has and which variable it reads.
//!
//! Each assignment is a node, and so is each point where paths with different assignments meet. A use reads a
//! provisional variable for its node and type. [`Flow::resolve`] then joins those that must be one variable, and has
//! each assignment write to one variable for each type in which it is read.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Span;
use crate::dtype::DType;
use crate::front::types::constant::Const;
use crate::front::types::identity::{Identity, Token};
use crate::front::types::object::Form;
use crate::front::types::ty::{Class, Ty, Typing};
use crate::front::types::value::Value;
use crate::front::types::view::Frame;
use crate::ir::*;
use crate::snapshot::Snapshot;

pub type NodeId = usize;
/// A name, or a part of what a name holds.
pub type Slot = usize;
/// The node of each slot at one point of the function. `None` is a point that nothing reaches.
pub type Env = Option<Snapshot<NodeId>>;

const UNSET: NodeId = 0;

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Unset,
    /// Its assignment had an error, which has been reported.
    Poisoned,
    Scalar(Ty),
    /// Something that exists only while compiling, such as a function or a type.
    Fixed(Value),
    /// Its items have slots of their own.
    Tuple(usize),
    /// The same.
    Object {
        form: Form,
        length: usize,
        identity: Identity,
    },
    /// It is one of these views. Their geometries have slots of their own, and so has the choice between them.
    Array(Vec<Frame>),
    /// Different paths bring things that no one variable can hold.
    Conflict {
        message: String,
        help: &'static str,
    },
}

impl State {
    pub fn is_of(&self, dtype: DType) -> bool {
        matches!(self, State::Scalar(ty) if ty.class.dtype == dtype)
    }

    fn describe(&self) -> String {
        match self {
            State::Scalar(Ty { known: Some(value), class }) if class.python => value.to_string(),
            State::Scalar(ty) => format!("a value of type {}", ty.class.as_type()),
            State::Array(frames) => {
                let Frame { array, axes, element_rank, .. } = &frames[0];
                format!("a {}-D array of {}", axes.len() - element_rank, array.dtype)
            }
            State::Object { form, length, .. } => form.describe(*length),
            State::Fixed(value) => value.describe(),
            State::Tuple(length) => format!("a tuple of {length}"),
            _ => "unassigned".into(),
        }
    }

    fn join(&self, other: &State, typing: Typing) -> State {
        let conflict = || {
            let (one, another) = (self.describe(), other.describe());
            let message = if one == another {
                format!("{one} that differs by path")
            } else {
                format!("{one} on one path to here and {another} on another")
            };
            match (self, other) {
                (State::Scalar(_), State::Scalar(_)) => State::Conflict {
                    message: message + ", and no one type holds both",
                    help: "convert one of them, as in `u64(x)` or `i64(x)`",
                },
                (State::Scalar(_), State::Object { form: Form::Tensor(_), .. })
                | (State::Object { form: Form::Tensor(_), .. }, State::Scalar(_)) => {
                    State::Conflict { message, help: "make it a vector on both, as in `best = vec3(1)`" }
                }
                (State::Object { form: Form::List, .. }, State::Object { form: Form::List, .. }) => State::Conflict {
                    message,
                    help: "the length of a list is a constant: use `private_array(n, f32)`, and keep a count",
                },
                _ => State::Conflict { message, help: "give it one kind of value on every path, or use two names" },
            }
        };
        match (self, other) {
            (State::Poisoned | State::Conflict { .. }, _) => self.clone(),
            (_, State::Poisoned | State::Conflict { .. }) => other.clone(),
            (State::Scalar(a), State::Scalar(b)) => a.join_by(b, typing).map_or_else(conflict, State::Scalar),
            _ if self == other => self.clone(),
            (
                State::Object { form, length, identity },
                State::Object { form: same, length: count, identity: theirs },
            ) if (form, length) == (same, count) => {
                State::Object { form: form.clone(), length: *length, identity: identity.join(theirs) }
            }
            (State::Scalar(Ty { known: Some(zero), .. }), State::Object { form, length, identity })
            | (State::Object { form, length, identity }, State::Scalar(Ty { known: Some(zero), .. }))
                if zero.is_zero() && matches!(form, Form::Tensor(_)) =>
            {
                // It is not surely that tensor.
                State::Object { form: form.clone(), length: *length, identity: identity.viewed() }
            }
            (State::Array(ours), State::Array(theirs)) if ours[0].has_type_of(&theirs[0]) => {
                State::Array(join_frames(ours, theirs))
            }
            (State::Unset, set) | (set, State::Unset) => match set {
                // With checks off, it reads as zero on the other path.
                State::Scalar(ty) => {
                    let zero = Ty::constant(Const::int(0).to(ty.class.dtype), ty.class.dtype, ty.class.python);
                    ty.join(&zero).map_or_else(conflict, State::Scalar)
                }
                State::Array(frames) if frames.iter().any(|frame| !frame.is_argument) => State::Conflict {
                    message: "an array that is made on only one path to here".into(),
                    help: MAKE_IT_EARLIER,
                },
                _ => set.clone(),
            },
            _ => conflict(),
        }
    }
}

const MAKE_IT_EARLIER: &str = "make it before the branch or loop, and give it new elements with `a[...] = b`";

/// The order depends only on which there are, so that a loop's states can settle.
pub fn join_frames(ours: &[Frame], theirs: &[Frame]) -> Vec<Frame> {
    let mut all = ours.to_vec();
    for frame in theirs {
        match all.iter_mut().find(|known| known.is_like(frame)) {
            Some(known) => known.widen(frame),
            None => all.push(frame.clone()),
        }
    }
    all.sort_by_key(|frame| (frame.id, frame.alongs()));
    all
}

struct Node {
    state: State,
    /// The nodes that meet here. An assignment has none.
    inputs: Vec<NodeId>,
    /// Some path to here has not assigned the name.
    may_be_unset: bool,
    /// On some path it is a Python `int`, or a sum that began as one.
    began_as_int: bool,
}

/// What the back edge of each loop brought when it was last lowered, by the loop's offset in the file.
pub type Carried = BTreeMap<u32, Returning>;

#[derive(Clone, Default)]
pub struct Returning {
    states: BTreeMap<Slot, State>,
    rounds: usize,
    /// The slots that have been guessed to come back full-width.
    hashes: Vec<Slot>,
}

/// After this many rounds a loop's types only widen, so that they cannot oscillate.
const FREE_ROUNDS: usize = 300;
/// Loops inside this many others forget their types when an outer loop's change. Each level doubles the work.
const FORGETFUL_DEPTH: usize = 4;

/// The top of a loop that is being lowered.
pub struct LoopHead {
    span: Span,
    /// Arrays from this one on are made inside it.
    first_array: ArrayId,
    entry: Snapshot<NodeId>,
    head: Snapshot<NodeId>,
}

pub struct Flow {
    typing: Typing,
    nodes: Vec<Node>,
    pub env: Env,
    provisional: FxHashMap<(NodeId, DType), VarId>,
    origins: FxHashMap<VarId, NodeId>,
    pub carried: Carried,
}

impl Flow {
    pub fn new(carried: Carried, typing: Typing) -> Flow {
        Flow {
            typing,
            nodes: vec![Node { state: State::Unset, inputs: Vec::new(), may_be_unset: true, began_as_int: false }],
            env: Some(Snapshot::new(UNSET)),
            provisional: FxHashMap::default(),
            origins: FxHashMap::default(),
            carried,
        }
    }

    pub fn lookup(&self, slot: Slot) -> (NodeId, &State) {
        let node = self.env.as_ref().map_or(UNSET, |env| env.get(slot));
        (node, &self.nodes[node].state)
    }

    pub fn may_be_unset(&self, slot: Slot) -> bool {
        let (node, state) = self.lookup(slot);
        self.nodes[node].may_be_unset && *state != State::Unset
    }

    pub fn began_as_int(&self, slot: Slot) -> bool {
        self.nodes[self.lookup(slot).0].began_as_int
    }

    /// Whether `var` is provisional, and holds what the name has here.
    pub fn holds(&self, var: VarId, slot: Slot) -> bool {
        self.origins.get(&var) == Some(&self.lookup(slot).0)
    }

    /// Notes that an assignment goes on with a sum that began as a Python `int`.
    pub fn continue_sum(&mut self, node: NodeId) {
        self.nodes[node].began_as_int = true;
    }

    fn meeting(&mut self, state: State, inputs: Vec<NodeId>) -> NodeId {
        let any = |test: fn(&Node) -> bool| inputs.iter().any(|&input| test(&self.nodes[input]));
        let (may_be_unset, began_as_int) = (any(|node| node.may_be_unset), any(|node| node.began_as_int));
        self.nodes.push(Node { state, inputs, may_be_unset, began_as_int });
        self.nodes.len() - 1
    }

    pub fn define(&mut self, slot: Slot, state: State) -> NodeId {
        let began_as_int = matches!(&state, State::Scalar(ty) if ty.class.python && ty.class.dtype == DType::I64);
        self.nodes.push(Node { state, inputs: Vec::new(), may_be_unset: false, began_as_int });
        if let Some(env) = &mut self.env {
            env.set(slot, self.nodes.len() - 1);
        }
        self.nodes.len() - 1
    }

    /// Takes a slot back to having no value.
    pub fn forget(&mut self, slot: Slot) {
        self.env.iter_mut().for_each(|env| env.set(slot, UNSET));
    }

    /// The provisional variable that holds `node` as a `dtype`.
    pub fn variable(&mut self, function: &mut Function, node: NodeId, name: &str, dtype: DType) -> VarId {
        *self.provisional.entry((node, dtype)).or_insert_with(|| {
            let var = function.add_var(name, dtype);
            function.vars[var.0].split = true;
            self.origins.insert(var, node);
            var
        })
    }

    /// The same name as another type, if `var` is provisional.
    pub fn retyped(&mut self, function: &mut Function, var: VarId, dtype: DType) -> Option<VarId> {
        let (node, name) = (*self.origins.get(&var)?, function.vars[var.0].name.clone());
        Some(self.variable(function, node, &name, dtype))
    }

    /// The point where two paths meet.
    pub fn merged(&mut self, a: Env, b: Env) -> Env {
        let (mut a, b) = match (a, b) {
            (Some(a), Some(b)) => (a, b),
            (a, b) => return a.or(b),
        };
        a.merge(&b, |_, ours, theirs| {
            // As when one `break` after another brings the same assignment.
            if self.nodes[ours].inputs.get(1) == Some(&theirs) {
                return ours;
            }
            let state = self.nodes[ours].state.join(&self.nodes[theirs].state, self.typing);
            self.meeting(state, vec![ours, theirs])
        });
        Some(a)
    }

    /// Lets another path flow into the current point.
    pub fn absorb(&mut self, other: Env) {
        let current = self.env.take();
        self.env = self.merged(current, other);
    }

    pub fn enter_loop(&mut self, span: Span, first_array: ArrayId) -> LoopHead {
        let entry = self.env.clone().unwrap_or_else(|| Snapshot::new(UNSET));
        let mut head = entry.clone();
        let returning = self.carried.get(&span.start).into_iter().flat_map(|returning| &returning.states);
        let states: Vec<_> = returning
            .map(|(&slot, back)| (slot, Self::at_head(self.typing, &self.nodes[entry.get(slot)].state, back)))
            .collect();
        for (slot, state) in states {
            head.set(slot, self.meeting(state, vec![entry.get(slot)]));
        }
        self.env = Some(head.clone());
        LoopHead { span, first_array, entry, head }
    }

    /// The slots in which the loop at `span` brought back an `int` of 64 bits when it was last lowered.
    pub fn returning_with_64_bits(&self, span: Span) -> Vec<Slot> {
        let states = self.carried.get(&span.start).into_iter().flat_map(|returning| &returning.states);
        let has_64_bits = |state: &State| matches!(state, State::Scalar(ty) if ty.class.has_64_bits);
        states.filter(|(_, state)| has_64_bits(state)).map(|(&slot, _)| slot).collect()
    }

    /// Guesses, once, that a slot which now enters the loop at `span` full-width comes back so. Otherwise the chance of
    /// its being negative would feed itself.
    pub fn expect_full_width(&mut self, span: Span, slot: Slot) {
        let returning = self.carried.entry(span.start).or_default();
        if !returning.hashes.contains(&slot) {
            returning.hashes.push(slot);
            returning.states.insert(slot, State::Scalar(Class::full_width().into()));
        }
    }

    /// An error inside a loop may come from taking a name to be the constant that it starts as.
    fn at_head(typing: Typing, entry: &State, back: &State) -> State {
        match (entry, back) {
            (State::Scalar(ty), State::Poisoned) => State::Scalar(ty.class.into()),
            (_, State::Poisoned) => entry.clone(),
            _ => entry.join(back, typing),
        }
    }

    /// The type of a number that some path gave the name with no error. The others may have failed only for want of it,
    /// as `total += x` does where another branch of the same loop starts the total.
    fn despite_errors(nodes: &[Node], node: NodeId) -> State {
        let (mut pending, mut seen) = (vec![node], FxHashSet::default());
        while let Some(node) = pending.pop() {
            match &nodes[node].state {
                State::Scalar(ty) => return State::Scalar(ty.class.into()),
                State::Poisoned if seen.insert(node) => pending.extend(&nodes[node].inputs),
                _ => {}
            }
        }
        State::Poisoned
    }

    /// Takes the current point back to the head of a loop that is inside `depth` others, and leaves it unreachable.
    /// Gives how often the loop has been lowered in vain, unless it brought back only what its head had assumed.
    pub fn close_loop(
        &mut self,
        LoopHead { span, first_array, entry, head }: LoopHead,
        depth: usize,
        is_its_own: impl Fn(Token) -> bool,
    ) -> Option<usize> {
        let mut back = self.env.take()?;
        let returning = self.carried.entry(span.start).or_default();
        let (mut settled, mut retyped) = (true, false);
        back.merge(&head, |slot, node, at_head| {
            let mut state = match &self.nodes[node].state {
                State::Array(frames) if frames.iter().any(|frame| frame.id >= first_array) => State::Conflict {
                    message: "an array that lasts for only one iteration of the loop".into(),
                    help: MAKE_IT_EARLIER,
                },
                State::Poisoned if self.nodes[entry.get(slot)].state == State::Unset => Self::despite_errors(&self.nodes, node),
                state => state.clone(),
            };
            if let State::Object { identity, .. } = &mut state {
                identity.tokens = identity.tokens.iter().map(|&token| if is_its_own(token) { token.aged() } else { token }).collect();
            }
            if let Some(earlier) = returning.states.get(&slot).filter(|_| returning.rounds > FREE_ROUNDS) {
                state = if state == State::Poisoned { earlier.clone() } else { Self::at_head(self.typing, &state, earlier) };
            }
            let has_own_node = at_head != entry.get(slot);
            if has_own_node {
                self.nodes[at_head].inputs.push(node);
            }
            let (expected, assumed) = (Self::at_head(self.typing, &self.nodes[entry.get(slot)].state, &state), &self.nodes[at_head].state);
            let both_conflict = matches!((&expected, assumed), (State::Conflict { .. }, State::Conflict { .. }));
            settled &= has_own_node && (expected == *assumed || both_conflict);
            retyped |= matches!((&expected, assumed), (State::Scalar(a), State::Scalar(b)) if a.class.as_type() != b.class.as_type());
            returning.states.insert(slot, state);
            node
        });
        returning.rounds += usize::from(!settled);
        let rounds = returning.rounds;
        // A type that an inner loop took from a wrong guess would otherwise feed itself.
        if retyped && depth < FORGETFUL_DEPTH {
            self.carried.range_mut(span.start + 1..span.end).for_each(|(_, inner)| inner.states.clear());
        }
        (!settled).then_some(rounds)
    }

    /// Has what a loop failed to assign cause no more errors after it.
    pub fn poison_after(&mut self, span: Span) {
        let states = self.carried.get(&span.start).into_iter().flat_map(|returning| &returning.states);
        let failed = states.filter(|&(&slot, state)| *state == State::Poisoned && *self.lookup(slot).1 == State::Unset);
        Vec::from_iter(failed.map(|(&slot, _)| slot))
            .into_iter()
            .for_each(|slot| _ = self.define(slot, State::Poisoned));
    }

    /// Replaces the provisional variables of `function` by real ones.
    pub fn resolve(mut self, function: &mut Function) {
        let mut read = Vec::new();
        each_expr(&function.body, &mut |expr| read.extend(expr.as_var().filter(|var| self.origins.contains_key(var))));

        // Walk back from each use to the assignments that reach it. All on the way share a variable.
        let mut sets = DisjointSets::default();
        let mut seen: FxHashSet<VarId> = FxHashSet::default();
        let mut wanted: FxHashMap<NodeId, Vec<VarId>> = FxHashMap::default();
        let mut maybe_unset = Vec::new();
        while let Some(var) = read.pop() {
            if !seen.insert(var) {
                continue;
            }
            let node = self.origins[&var];
            wanted.entry(node).or_default().push(var);
            let Var { name, ty, .. } = function.vars[var.0].clone();
            for input in self.nodes[node].inputs.clone() {
                if self.nodes[input].state == State::Unset {
                    maybe_unset.push(var);
                } else {
                    let earlier = self.variable(function, input, &name, ty);
                    sets.unite(var.0, earlier.0);
                    read.push(earlier);
                }
            }
        }

        let mut body = std::mem::take(&mut function.body);
        rewrite(&mut body, &mut |stmt, out| match stmt.kind {
            StmtKind::Assign(var, value) if self.origins.contains_key(&var) => {
                let node = self.origins[&var];
                let known = if let State::Scalar(ty) = &self.nodes[node].state { ty.known.as_ref() } else { None };
                let mut targets = wanted.remove(&node).unwrap_or_default();
                targets.sort_unstable();
                let first = out.len();
                assign_to_all(function, var, &targets, value, known, out);
                out[first..].iter_mut().for_each(|written| written.span = stmt.span);
            }
            _ => out.push(stmt),
        });
        let mut zeroed: Vec<_> = maybe_unset.into_iter().map(|var| VarId(sets.find(var.0))).collect();
        zeroed.sort_unstable();
        zeroed.dedup();
        function.body = zeroed.into_iter().map(|var| Stmt::assign(var, Expr::zero(function.vars[var.0].ty))).collect();
        function.body.append(&mut body);
        each_stmt_mut(&mut function.body, &mut |stmt| stmt.rename(&mut |var| VarId(sets.find(var.0))));
    }
}

/// Writes `value`, which was assigned to `own`, to each of the variables through which it is read.
fn assign_to_all(
    function: &Function,
    own: VarId,
    targets: &[VarId],
    value: Expr,
    known: Option<&Const>,
    out: &mut Block,
) {
    let ty = |var: VarId| function.vars[var.0].ty;
    match (targets, known) {
        ([], _) if value.may_raise() => out.push(StmtKind::Eval(value).into()),
        ([], _) => {}
        (_, Some(known)) if value.is_literal() || targets != [own] || !known.fits(value.ty) => {
            out.extend(targets.iter().map(|&var| Stmt::assign(var, known.to_expr(ty(var), value.formula().cloned()))));
        }
        (&[only], _) => out.push(Stmt::assign(only, convert_choices(value, ty(only)))),
        _ => {
            out.push(Stmt::assign(own, value));
            let others = targets.iter().filter(|&&var| var != own);
            out.extend(others.map(|&var| Stmt::assign(var, function.read(own).to(ty(var)))));
        }
    }
}

/// Converts, and a choice between constants by converting the constants.
pub fn convert_choices(value: Expr, ty: DType) -> Expr {
    match value.kind {
        ExprKind::Select(parts) if value.ty != ty && parts[1..].iter().any(Expr::is_literal) => {
            let [condition, then, otherwise] = *parts;
            Expr::select(condition, convert_choices(then, ty), convert_choices(otherwise, ty))
        }
        _ => value.to(ty),
    }
}

#[derive(Default)]
struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    fn find(&mut self, mut item: usize) -> usize {
        self.parents.extend(self.parents.len()..=item);
        while self.parents[item] != item {
            self.parents[item] = self.parents[self.parents[item]];
            item = self.parents[item];
        }
        item
    }

    fn unite(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b)] = a.min(b);
    }
}
