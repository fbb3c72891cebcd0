//! Whether the element in `a[k] += v` is the work-item's own, so that the update need not be atomic.
//!
//! It is where equal indices imply equal ids, across all of the updates to that array. Each index is followed as an
//! [`Affine`] sum in the pass that records the ranges.

use std::collections::BTreeMap;

use num_integer::Integer;
use rustc_hash::FxHashMap;

use super::affine::{Affine, Atom, Id, Radix, Shared, Term};
use super::{Analysis, Bounds};
use crate::analysis::Interval;
use crate::dtype::DType;
use crate::ir::*;
use crate::limits::MAX_AXES;

/// With [`Bounds::spread`], each of these stands for a size that is not known. Its multiples are kept apart from others.
const STAND_INS: [i128; 8] = [4099, 4111, 4127, 4129, 4133, 4139, 4153, 4157];
/// More than the length of any work-item's own stretch of an array.
const STRETCH: i128 = 1 << 64;
/// The most that are kept of a value's upper limits, which a chain of `min` would double at each link.
const LIMITS: usize = 4;

#[derive(Default)]
pub struct Updates {
    /// What each variable holds at the current statement, as far as it is known.
    forms: FxHashMap<VarId, Known>,
    /// The values that are the same throughout the launch, by the number of their atom.
    uniforms: Vec<Expr>,
    /// The sizes that have a stand-in.
    sizes: Vec<(Vec<(Atom, i128)>, i128)>,
    atoms: usize,
    /// By array, the indices of each update.
    indices: BTreeMap<ArrayId, Vec<Indices>>,
    /// The parameters that nothing assigns.
    constants: Vec<VarId>,
}

#[derive(Clone, Default)]
struct Known {
    value: Affine,
    /// Values that it does not exceed.
    limits: Vec<Affine>,
    source: Option<Source>,
}

#[derive(Clone)]
struct Source {
    /// The index that a value was loaded from, or the number that it is a quotient of.
    number: Affine,
    derivation: Derivation,
}

/// How a value comes from its source's number.
#[derive(Clone, Copy, PartialEq)]
enum Derivation {
    LoadedFrom(ArrayId),
    DividedBy(i128),
}

struct Indices {
    /// By axis: the index before a negative one is counted from the end, its range, and the least extent.
    along: Vec<(Affine, Interval, i128)>,
    /// The ids that a test has fixed, with their values.
    fixed: Vec<(Id, i128)>,
}

fn is_update(expr: &Expr) -> bool {
    matches!(expr.mark, Mark::Updated(_))
}

fn ids() -> impl Iterator<Item = Query> {
    (0..MAX_AXES).flat_map(|axis| [Query::GlobalId(axis), Query::GroupId(axis), Query::LocalId(axis)])
}

impl Updates {
    pub fn of(function: &Function) -> Option<Updates> {
        any_stmt(&function.body, &mut |stmt| stmt.any_node(&mut is_update)).then(|| {
            let counts = function.assignment_counts();
            let is_constant = |var: &VarId| counts[var.0] == 1 && function.is_param(Holder::Var(*var));
            Updates { constants: (0..counts.len()).map(VarId).filter(is_constant).collect(), ..Updates::default() }
        })
    }

    fn new_atom(&mut self, atom: fn(usize) -> Atom, range: Interval) -> Affine {
        self.atoms += 1;
        Affine::atom(atom(self.atoms), range)
    }

    /// Clears the marks of the updates that no other work-item can come between.
    pub fn clear_own(&self, kernel: &mut Function, bounds: &Bounds) {
        let is_own = |array: ArrayId| {
            self.indices.get(&array).is_some_and(|all| are_own(all, kernel.arrays[array.0].space, bounds))
        };
        let mut own: Vec<bool> = (0..kernel.arrays.len()).map(ArrayId).map(is_own).collect();
        kernel
            .each_call(&mut |_, args| args.iter().filter_map(Arg::place).for_each(|place| own[place.array.0] = false));
        each_expr_mut(&mut kernel.body, &mut |expr| match &expr.kind {
            ExprKind::Load(place) if is_update(expr) && own[place.array.0] => expr.mark = Mark::None,
            _ => {}
        });
    }
}

fn are_own(all: &[Indices], space: Space, bounds: &Bounds) -> bool {
    let numbers: Vec<_> = (0..all[0].along.len()).flat_map(|axis| as_numbers(all, axis, bounds.spread)).collect();
    let mut shared = Shared::default();
    while numbers.iter().filter(|places| shared.learn(places)).count() > 0 {}
    let shares = |query: Query, count: i128| {
        let id = Id::Asked(query);
        let fixed = |indices: &Indices| indices.fixed.iter().find(|fixed| fixed.0 == id).copied();
        shared.has(id, count - 1) || fixed(&all[0]).is_some() && all.iter().all(|each| fixed(each) == fixed(&all[0]))
    };
    let tells_apart = |axis: usize| {
        let (global, local) = (bounds.global_size[axis], bounds.local_size[axis]);
        let in_group = shares(Query::LocalId(axis), local.high.min(global.high));
        let groups = (global.high / local.low).max(1);
        shares(Query::GlobalId(axis), global.high)
            || in_group && (space == Space::Local || shares(Query::GroupId(axis), groups))
    };
    shared.has(Id::Turn, i128::MAX) || (0..MAX_AXES).all(tells_apart)
}

/// The indices along one axis as one number in a mixed radix; or, with `spread`, as one for each product of sizes.
fn as_numbers(all: &[Indices], axis: usize, spread: bool) -> Vec<Vec<Radix>> {
    let forms = || all.iter().map(|indices| &indices.along[axis].0);
    let is_named = |atom: Atom| matches!(atom, Atom::Digits(_) | Atom::Uniform(_));
    let named = |form: &Affine| -> Vec<_> {
        form.terms.iter().filter(|term| is_named(term.atom)).map(|term| (term.atom, term.factor)).collect()
    };
    let (first, _, extent) = &all[0].along[axis];
    let reach = all.iter().fold(Interval::EMPTY, |reach, indices| reach.join(indices.along[axis].1));
    let may_wrap_round = reach.low < 0 && reach.high - reach.low >= *extent;
    // A stretch is not really so long, so it cannot outweigh another multiple of an id that it is found by.
    let is_mixed = |term: &Term| term.factor.abs() >= STRETCH / 2 && term.factor % STRETCH != 0;
    let has_mixed_factor = forms().flat_map(|form| &form.terms).any(is_mixed);
    if forms().any(|form| named(form) != named(first)) || has_mixed_factor || may_wrap_round && !spread {
        return Vec::new();
    }

    let mut places = Vec::new();
    for term in &first.terms {
        if let Atom::Digits(digits) = term.atom {
            let alike = forms().flat_map(|form| &form.terms).filter(|other| other.atom == term.atom);
            let range = alike.fold(Interval::EMPTY, |range, other| range.join(other.range));
            places.push(Radix { digits: Some(digits), factor: term.factor.abs(), width: range.high - range.low });
        }
    }
    let others = || forms().flat_map(|form| &form.terms).filter(|term| !is_named(term.atom));
    let mut factors: Vec<_> = others().map(|term| term.factor).collect();
    factors.sort_unstable();
    factors.dedup();
    for factor in factors {
        let sum = |form: &Affine| {
            let terms = form.terms.iter().filter(|term| !is_named(term.atom) && term.factor == factor);
            terms.fold(Interval::exactly(0), |sum, term| Interval::unbounded(BinaryOp::Add, sum, term.range))
        };
        let range = forms().map(sum).fold(Interval::EMPTY, Interval::join);
        places.push(Radix { digits: None, factor: factor.abs(), width: range.high - range.low });
    }
    // The constants differ by multiples of one step, such as the length of a plane.
    let step = forms().fold(0, |step: i128, form| step.gcd(&(form.constant - first.constant)));
    let constants = forms().fold(Interval::EMPTY, |range, form| range.join(Interval::exactly(form.constant)));
    places.extend((step > 0).then(|| Radix {
        digits: None,
        factor: step,
        width: (constants.high - constants.low) / step,
    }));

    if !spread || others().any(|term| matches!(term.atom, Atom::Data(_))) {
        return vec![places];
    }
    let mut by_sizes: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for place in places {
        let sizes = STAND_INS.map(|size| (1..4).take_while(|&power| place.factor % size.pow(power) == 0).count());
        by_sizes.entry(sizes).or_default().push(place);
    }
    by_sizes.into_values().collect()
}

impl Analysis<'_> {
    fn with_updates(&mut self, work: impl FnOnce(&mut Follower)) {
        if let Some(mut updates) = self.updates.take_if(|_| self.recording) {
            // The facts of each expression have been recorded, and parts of it are only looked at again.
            self.recording = false;
            work(&mut Follower { analysis: self, updates: &mut updates });
            (self.recording, self.updates) = (true, Some(updates));
        }
    }

    /// Notes `var = value`, before the variable's range has changed.
    pub fn note_form(&mut self, var: VarId, value: &mut Expr) {
        if value.ty.is_integer() {
            self.with_updates(|follower| {
                let mut known = follower.known(value);
                known.value.as_atom().into_iter().for_each(|term| term.holder = Some(var));
                follower.updates.forms.insert(var, known);
            });
        }
    }

    /// Past a point where paths meet, nothing is known of what these blocks assign.
    pub fn forget_forms<'b>(&mut self, blocks: impl IntoIterator<Item = &'b [Stmt]>) {
        self.with_updates(|follower| {
            blocks.into_iter().flat_map(assigned_in).for_each(|var| _ = follower.updates.forms.remove(&var))
        });
    }

    /// Notes what the variables hold at the head of a loop.
    pub fn note_loop(&mut self, stmt: &mut Stmt, turns: Interval) {
        self.with_updates(|follower| follower.enter_loop(stmt, turns));
    }

    pub fn note_update(&mut self, stmt: &mut Stmt) {
        let is_update = matches!(stmt.kind, StmtKind::Atomic { .. }) || stmt.any_node(&mut is_update);
        if let (StmtKind::Store(place, _) | StmtKind::Atomic { place, .. }, true) = (&mut stmt.kind, is_update) {
            self.with_updates(|follower| {
                let indices = follower.indices(place);
                follower.updates.indices.entry(place.array).or_default().push(indices);
            });
        }
    }
}

struct Follower<'f, 'a> {
    analysis: &'f mut Analysis<'a>,
    updates: &'f mut Updates,
}

impl Follower<'_, '_> {
    fn indices(&mut self, place: &mut Place) -> Indices {
        let along = place.indices.iter_mut().map(|index| {
            let (range, extent) = match &mut index.kind {
                ExprKind::Index(_, pair) => (self.analysis.eval(&mut pair[0]), self.analysis.eval(&mut pair[1]).low),
                _ => (self.analysis.eval(index), 0),
            };
            let written = if let ExprKind::Index(_, pair) = &mut index.kind { &mut pair[0] } else { index };
            let form = self.known(written).value;
            let form = self.narrowed(form);
            let least = form.times(-1).map_or(range.low, |negated| -negated.greatest());
            (form, range.clamped(least, range.high), extent)
        });
        let along = along.collect();
        let mut held: Vec<_> = self.updates.forms.values().map(|known| known.value.clone()).collect();
        held.extend(ids().map(|query| Affine::id(Id::Asked(query), self.analysis.eval(&mut Expr::query(query)))));
        let fixed = held.into_iter().filter_map(|form| {
            let term = *self.narrowed(form).as_atom().filter(|term| term.range.is_single())?;
            let Atom::Digits(digits) = term.atom else { return None };
            (digits.below == 1 && digits.above.is_none()).then_some((digits.id, term.range.low))
        });
        Indices { along, fixed: fixed.collect() }
    }

    /// With what the tests up to here have shown of the variables that still hold its atoms.
    fn narrowed(&self, mut form: Affine) -> Affine {
        for term in &mut form.terms {
            let (Some(holder), Some(state)) = (term.holder, &self.analysis.state) else { continue };
            let held = self.updates.forms.get(&holder).and_then(|known| known.value.clone().as_atom().copied());
            let range = state.vars.get(holder.0).clamped(term.range.low, term.range.high);
            if held.is_some_and(|held| held.atom == term.atom) && !range.is_empty() {
                term.range = range;
            }
        }
        form
    }

    fn known(&mut self, expr: &mut Expr) -> Known {
        let range = self.analysis.eval(expr);
        let known = match &expr.kind {
            _ if expr.mark == Mark::Turn => Some(Affine::id(Id::Turn, range).into()),
            &ExprKind::Query(query) if ids().any(|id| id == query) => Some(Affine::id(Id::Asked(query), range).into()),
            _ if range.is_single() && !expr.as_var().is_some_and(|var| self.updates.forms.contains_key(&var)) => {
                Some(Affine::constant(range.low).into())
            }
            _ => self.derived(expr),
        };
        known.unwrap_or_else(|| self.opaque(expr, range).into())
    }

    fn derived(&mut self, expr: &mut Expr) -> Option<Known> {
        use BinaryOp::*;
        let spread = self.analysis.bounds.spread;
        let cannot_wrap = expr.mark.is_exact() || spread && expr.ty.size() >= 4;
        let is_exact = expr.facts.proven || cannot_wrap;
        match &mut expr.kind {
            ExprKind::Var(var) => self.updates.forms.get(var).cloned(),
            ExprKind::Convert(inner) if is_exact && inner.ty.is_integer() => Some(self.known(inner)),
            ExprKind::Require(_, _, inner) => Some(self.known(inner)),
            ExprKind::Index(_, pair) if pair[0].facts.non_negative || spread => Some(self.known(&mut pair[0])),
            ExprKind::Load(place) => {
                let number = self.known(&mut place.indices[0]).value;
                let source = Some(Source { number, derivation: Derivation::LoadedFrom(place.array) });
                Some(Known { source, ..self.updates.new_atom(Atom::Data, Interval::all(expr.ty)).into() })
            }
            ExprKind::Unary(UnaryOp::Negate, operand) if is_exact => {
                self.known(operand).value.times(-1).map(Known::from)
            }
            ExprKind::Binary(op, pair) => {
                let [a, b] = pair.each_mut().map(|operand| self.known(operand));
                let power = |count: i128| (0..63).contains(&count).then(|| 1 << count);
                let form = match *op {
                    Min => {
                        let limits = [a, b].into_iter().flat_map(|side| [side.value].into_iter().chain(side.limits));
                        let (limits, range) = (limits.take(LIMITS).collect(), self.analysis.eval(expr));
                        return Some(Known { limits, ..self.opaque(expr, range).into() });
                    }
                    Add if is_exact => a.value.plus(1, &b.value),
                    Subtract if is_exact => a.value.plus(-1, &b.value).map(Affine::with_remainder),
                    Multiply if is_exact && a.value.is_uniform() == b.value.is_uniform() => a
                        .value
                        .as_constant()
                        .map_or_else(|| a.value.times(b.value.as_constant()?), |a| b.value.times(a)),
                    Multiply if is_exact && a.value.is_uniform() => b.value.times(self.size(&a.value)?),
                    Multiply if is_exact => a.value.times(self.size(&b.value)?),
                    ShiftLeft => {
                        let factor = power(b.value.as_constant()?)?;
                        let exact =
                            Interval::unbounded(Multiply, self.analysis.eval(&mut pair[0]), Interval::exactly(factor));
                        a.value.times(factor).filter(|_| exact.fits(expr.ty) || cannot_wrap)
                    }
                    ShiftRight => self.narrowed(a.value).digits(power(b.value.as_constant()?)?, true),
                    BitAnd => {
                        let divisor = Some(b.value.as_constant()? + 1).filter(|divisor| divisor.count_ones() == 1)?;
                        self.narrowed(a.value).digits(divisor, false)
                    }
                    Divide | FloorDivide | Remainder | Modulo if a.value.has_id() => {
                        let is_quotient = matches!(op, Divide | FloorDivide);
                        let divisor = self.size(&b.value)?;
                        let digits = self.narrowed(a.value.clone()).digits(divisor, is_quotient);
                        if digits.is_none() && is_quotient {
                            let range = self.analysis.eval(expr);
                            let source = Some(Source { number: a.value, derivation: Derivation::DividedBy(divisor) });
                            return Some(Known { source, ..self.opaque(expr, range).into() });
                        }
                        digits
                    }
                    _ => None,
                };
                form.map(Known::from)
            }
            _ => None,
        }
    }

    /// An atom for a value that is no sum of others.
    fn opaque(&mut self, expr: &Expr, range: Interval) -> Affine {
        let varies = &mut |part: &Expr| match part.kind {
            ExprKind::Var(var) => {
                !self.updates.constants.contains(&var)
                    && !self.updates.forms.get(&var).is_some_and(|known| known.value.is_uniform())
            }
            ExprKind::Query(query) => ids().any(|id| id == query),
            _ => matches!(part.kind, ExprKind::Load(_) | ExprKind::Call(..)),
        };
        if expr.any(varies) {
            return self.updates.new_atom(Atom::Data, range);
        }
        // A variable that is assigned may hold another such value later.
        let is_fixed = !expr.any(&mut |part| part.as_var().is_some_and(|var| !self.updates.constants.contains(&var)));
        let uniforms = &mut self.updates.uniforms;
        let known = uniforms.iter().position(|known| is_fixed && super::state::same_value(known, expr));
        let number = known.unwrap_or_else(|| {
            uniforms.push(expr.clone());
            uniforms.len() - 1
        });
        Affine::atom(Atom::Uniform(number), range)
    }

    /// The value of a factor or a divisor, or a stand-in for it.
    fn size(&mut self, form: &Affine) -> Option<i128> {
        if form.terms.is_empty() || !self.analysis.bounds.spread || !form.is_uniform() {
            return form.as_constant();
        }
        let common = form.terms.iter().fold(form.constant, |common, term| common.gcd(&term.factor));
        let size = (form.terms.iter().map(|term| (term.atom, term.factor / common)).collect(), form.constant / common);
        if !self.updates.sizes.contains(&size) {
            self.updates.sizes.push(size.clone());
        }
        STAND_INS.get(self.updates.sizes.iter().position(|known| *known == size)?).map(|size| size * common)
    }

    fn enter_loop(&mut self, stmt: &mut Stmt, turns: Interval) {
        let counter = if let StmtKind::For(range) = &mut stmt.kind {
            Some((range.counter, self.counter(range, turns)))
        } else {
            None
        };
        let assigned: Vec<_> = stmt.blocks().flat_map(|body| assigned_in(body)).collect();
        let before: FxHashMap<_, _> =
            assigned.iter().filter_map(|&var| Some((var, self.updates.forms.remove(&var)?.value))).collect();
        // A variable whose one assignment adds the same step each time counts too.
        let mut count = |stmt: &mut Stmt| {
            let StmtKind::Assign(var, sum) = &mut stmt.kind else { return None };
            let start = before.get(var).filter(|_| assigned.iter().filter(|other| *other == var).count() == 1)?;
            let ExprKind::Binary(BinaryOp::Add, pair) = &sum.kind else { return None };
            let reads_changing = pair[1].any(&mut |part| part.as_var().is_some_and(|var| assigned.contains(&var)));
            let mut step = Some(pair[1].clone()).filter(|_| pair[0].as_var() == Some(*var) && !reads_changing)?;
            let step = self.known(&mut step).value;
            let steps = self.updates.new_atom(Atom::Counter, Interval::new(0, STRETCH));
            // A narrow variable, or one that takes long strides, soon wraps round.
            let step = self.size(&step).filter(|step| sum.ty.size() >= 4 && step.abs() < 1 << (sum.ty.bits() - 8))?;
            let form = start.clone().plus(step, &steps)?;
            self.updates.forms.insert(*var, form.into())
        };
        stmt.blocks_mut().for_each(|body| each_stmt_mut(body, &mut |stmt| _ = count(stmt)));
        if let Some((var, form)) = counter {
            self.updates.forms.remove(&var);
            self.updates.forms.extend(form.map(|form| (var, form.into())));
        }
    }

    fn counter(&mut self, range: &mut For, turns: Interval) -> Option<Affine> {
        let [start, stop, step] = [&mut range.start, &mut range.stop, &mut range.step].map(|bound| self.known(bound));
        let step = self.size(&step.value).filter(|&step| step != 0)?;
        let span = |limit: &Affine| {
            let span = self.narrowed(limit.clone().plus(-1, &start.value)?.times(step.signum())?);
            Some(span).filter(|span| !span.has_id() && !span.has(|atom| matches!(atom, Atom::Data(_))))
        };
        let limits = stop.limits.iter().filter(|_| step > 0).chain([&stop.value]);
        let spans: Vec<_> = limits.filter_map(span).collect();
        if let Some((owner, to_the_next)) = stretch_owner(&start, &stop).filter(|_| spans.is_empty()) {
            // It reaches right up to the next stretch, so that an index which adds anything may fall in that.
            let last = STRETCH.saturating_mul(to_the_next) - 1;
            let within = self.updates.new_atom(Atom::Counter, Interval::new(0, last));
            let form = within.plus(STRETCH, &owner.number)?;
            let Derivation::DividedBy(divisor) = owner.derivation else { return Some(form) };
            // Another divisor cuts other stretches. A term that stands for it keeps the two from being compared.
            return form.plus(1, &self.opaque(&Expr::int(divisor, DType::I64), Interval::exactly(0)));
        }
        let most =
            spans.iter().map(|span| span.greatest().saturating_sub(1) / step.abs()).fold(turns.high - 1, i128::min);
        let steps = self.updates.new_atom(Atom::Counter, Interval::new(0, most.max(0)));
        start.value.plus(step, &steps)
    }
}

/// What tells one work-item's stretch from another's, if it divides to find ends that do not reach into the next
/// one's, or looks up its own start and the next one's in one array. Such an array is taken to be in order.
/// Also gives how far the source's number is from the next work-item's.
fn stretch_owner<'a>(start: &'a Known, stop: &Known) -> Option<(&'a Source, i128)> {
    let (start, stop) = (start.source.as_ref()?, stop.source.as_ref()?);
    let owner = Some(&start.number).filter(|owner| owner.has_id() && start.derivation == stop.derivation)?;
    let apart = stop.number.clone().plus(-1, owner)?.as_constant()?.abs();
    let ids = owner.terms.iter().filter(|term| matches!(term.atom, Atom::Digits(_)));
    let to_the_next = ids.map(|term| term.factor.abs()).min()?;
    let is_quotient = matches!(start.derivation, Derivation::DividedBy(_));
    (apart == to_the_next || apart < to_the_next && is_quotient).then_some((start, to_the_next))
}

impl From<Affine> for Known {
    fn from(value: Affine) -> Known {
        Known { value, ..Known::default() }
    }
}
