//! The range of each integer, given bounds on a launch. The findings go into the [`Facts`] of each expression.
//!
//! Code that relies on them is right only for launches within those bounds. A check that passes teaches nothing about
//! its operands, since on a GPU a work-item that has failed still follows its group from barrier to barrier. Nor
//! does an `assert` in launched code, and the passes that make a load early rely on that.

mod affine;
mod differences;
mod floats;
mod state;
mod statements;
mod sums;
mod updates;
mod values;

use rustc_hash::FxHashMap;

use self::state::State;
use self::statements::{Carried, Jumps};
use self::sums::Sums;
use self::updates::Updates;
use super::tiles::Tiles;
use super::{Interval, low_bits};
use crate::dtype::DType;
use crate::ir::*;
use crate::limits::{MAX_AXES, MAX_RANK};
use crate::snapshot::Snapshot;

/// What is assumed of a launch.
#[derive(Clone, Debug, PartialEq)]
pub struct Bounds {
    /// For each parameter: an integer's value, or an array's extent along each axis.
    pub params: Vec<[Interval; MAX_RANK]>,
    /// Rounded up, if the kernel runs whole groups.
    pub global_size: [Interval; MAX_AXES],
    pub local_size: [Interval; MAX_AXES],
    /// Only the work-items at least this far from both ends of each axis are meant.
    pub margins: [u8; MAX_AXES],
    /// No array is longer along any axis.
    pub longest: i128,
    /// Memory safety does not rest on the findings. So the sums and products in an index are taken not to overflow, and
    /// nor is a counter that takes small steps, though a compiler that sums a loop in closed form can make it. An
    /// `assert` is taken to pass.
    pub trusting: bool,
    /// The user has promised that no index is negative, and no operand of `//` or `%`.
    pub non_negative: bool,
    /// Sizes and strides that are not known are taken to keep the elements of different work-items apart.
    pub spread: bool,
    /// Tests of known numbers are settled too. That shortens the code, but other numbers then need another variant.
    pub settles_tests: bool,
    pub floats: FloatRules,
}

/// How far the target's floats can be relied on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FloatRules {
    Unknown,
    /// A variable has the value that a comparison saw.
    Compared,
    /// Sums, products and quotients are also rounded as IEEE 754 says.
    Computed,
}

/// It also clears the marks that cannot matter.
pub fn annotate(program: &mut Program, bounds: &Bounds) {
    let is_unbounded = |mark: &Mark| matches!(mark, Mark::Unbounded { .. } | Mark::Unsigned(_));
    let unannotated = marks(program).iter().any(is_unbounded).then(|| program.clone());
    let mut results = FxHashMap::default();
    if bounds.trusting && program.has_helpers() {
        // A helper is analysed after its callers, who learn of its result in a second run.
        find_ranges(program, bounds, false, &mut results);
    }
    let has_unchecked_sums = find_ranges(program, bounds, true, &mut results);
    let Some(unannotated) = unannotated else { return };
    // The findings rest on every check, so they are made again once some have been dropped without a proof.
    let found = marks(program);
    if (found.iter().any(is_unbounded) && drop_checks_of_low_bits(program, &unannotated)) | has_unchecked_sums {
        let kept = marks(&std::mem::replace(program, unannotated));
        set_marks(program, kept, |_| true);
        find_ranges(program, bounds, false, &mut FxHashMap::default());
    } else {
        set_marks(program, found, |_| true);
    }
}

fn drop_checks_of_low_bits(program: &mut Program, unannotated: &Program) -> bool {
    // A conversion that has been shown to fit still needs all of its operand, whose checks the proof may rest on.
    set_marks(program, marks(unannotated), |expr| matches!(expr.kind, ExprKind::Convert(_)));
    low_bits::exempt(program)
}

/// `marks` has one for each expression.
fn set_marks(program: &mut Program, marks: Vec<Mark>, is_chosen: impl Fn(&Expr) -> bool) {
    let mut marks = marks.into_iter();
    for function in &mut program.functions {
        each_expr_mut(&mut function.body, &mut |expr| {
            expr.mark = marks.next().filter(|_| is_chosen(expr)).unwrap_or(expr.mark)
        });
    }
}

fn marks(program: &Program) -> Vec<Mark> {
    let mut marks = Vec::new();
    program.functions.iter().for_each(|function| each_expr(&function.body, &mut |expr| marks.push(expr.mark)));
    marks
}

/// With `drops_checks`, gives whether it has dropped those of sums that could not overflow in any run that ends.
/// `results` has what an earlier run found that each helper returns, and takes what this one finds.
fn find_ranges(
    program: &mut Program,
    bounds: &Bounds,
    drops_checks: bool,
    results: &mut FxHashMap<FuncId, Interval>,
) -> bool {
    let mut has_dropped = false;
    let mut arguments: FxHashMap<FuncId, Vec<Interval>> = FxHashMap::default();
    for id in program.callees_first().into_iter().rev() {
        let is_kernel = id == program.entry;
        let function = &mut program.functions[id.0];
        let passed = if is_kernel {
            bounds.params.iter().map(|param| param[0]).collect()
        } else {
            // Files that are included together share one definition of each support function.
            let is_general = function.recursive || function.support && bounds.trusting;
            arguments.remove(&id).filter(|_| !is_general).unwrap_or_default()
        };
        let mut start = State { vars: Snapshot::new(Interval::EMPTY), conditions: Vec::new(), floats: Vec::new() };
        let mut extents = vec![[Interval::new(0, bounds.longest); MAX_RANK]; function.arrays.len()];
        let mut assigned = vec![Interval::EMPTY; function.vars.len()];
        for (position, param) in function.params.iter().enumerate() {
            match param.holder {
                Holder::Var(var) => {
                    let known =
                        passed.get(position).filter(|range| !range.is_empty() && function.vars[var.0].ty.is_integer());
                    assigned[var.0] = known.copied().unwrap_or(Interval::all(function.vars[var.0].ty));
                    start.vars.set(var.0, assigned[var.0]);
                }
                Holder::Array(array) if is_kernel => extents[array.0] = bounds.params[position],
                Holder::Array(_) => {}
            }
        }
        let mut analysis = Analysis {
            bounds,
            tiles: Tiles::of(function),
            sums: Sums::of(&assigned),
            updates: Updates::of(function).filter(|_| is_kernel && bounds.margins == [0; MAX_AXES]),
            types: function.vars.iter().map(|var| var.ty).collect(),
            extents,
            assigned,
            arguments: &mut arguments,
            results,
            returned: Interval::EMPTY,
            non_negative: bounds.non_negative && !function.support,
            state: None,
            loops: FxHashMap::default(),
            jumps: Vec::new(),
            labels: FxHashMap::default(),
            pass: 0,
            changed: true,
            recording: false,
        };
        while any_stmt(&function.body, &mut Stmt::is_loop) && std::mem::take(&mut analysis.changed) {
            analysis.state = Some(start.clone());
            analysis.block(&mut function.body);
            analysis.pass += 1;
        }
        (analysis.state, analysis.recording) = (Some(start), true);
        analysis.block(&mut function.body);
        has_dropped |= drops_checks && analysis.sums.drop_checks(&mut function.body);
        if let Some(updates) = analysis.updates {
            updates.clear_own(function, bounds);
        }
        for (var, range) in function.vars.iter_mut().zip(analysis.assigned) {
            var.fits_i32 = var.ty.is_integer() && !range.is_empty() && range.fits(DType::I32);
        }
        let returned = analysis.returned;
        if !returned.is_empty() && !function.recursive {
            results.insert(id, returned);
        }
    }
    has_dropped
}

/// All that [`annotate`] found. Launches that give the same bytes can run the same code.
pub fn fingerprint(program: &Program) -> Vec<u8> {
    let bits = |flags: &[bool]| flags.iter().fold(0, |byte, &flag| byte << 1 | u8::from(flag));
    let mut bytes = Vec::new();
    for function in program.callees_first().into_iter().map(|id| &program.functions[id.0]) {
        bytes.extend(function.vars.iter().map(|var| u8::from(var.fits_i32)));
        each_stmt(&function.body, &mut |stmt| {
            if let StmtKind::For(range) = &stmt.kind {
                bytes.push(bits(&[range.simple, range.short]));
            }
            stmt.each_node(&mut |Expr { facts, mark, .. }| {
                bytes.push(bits(&[
                    facts.non_negative,
                    facts.fits_i32,
                    facts.proven,
                    facts.outcome.is_some(),
                    facts.outcome == Some(true),
                    mark.is_exact(),
                    matches!(mark, Mark::Unsigned(_) | Mark::Updated(_)),
                ]));
            });
        });
    }
    bytes
}

/// How many checks and atomic updates the findings leave in an analysed program.
pub fn checks_left(program: &Program) -> usize {
    let mut count = 0;
    for function in program.callees_first().into_iter().map(|id| &program.functions[id.0]) {
        each_expr(&function.body, &mut |expr| {
            let is_check = matches!(expr.kind, ExprKind::Index(Some(_), _) | ExprKind::Require(..));
            let is_marked = expr.mark.check().is_some() || matches!(expr.mark, Mark::Updated(_));
            count += usize::from(is_check && !expr.facts.proven || is_marked);
        });
    }
    count
}

/// As [`fingerprint`], but only what shows in source that is neither checked nor narrowed.
pub fn plain_form(program: &Program) -> Vec<bool> {
    let mut flags = Vec::new();
    for function in program.callees_first().into_iter().map(|id| &program.functions[id.0]) {
        each_stmt(&function.body, &mut |stmt| {
            if let StmtKind::For(range) = &stmt.kind {
                let is_narrowed = matches!(range.body.first().map(|first| &first.kind), Some(StmtKind::Assign(_, value)) if value.ty == DType::I32);
                flags.extend([range.simple, is_narrowed && function.vars[range.counter.0].fits_i32]);
            }
            stmt.each_node(&mut |expr| match &expr.kind {
                ExprKind::Index(_, pair) => flags.push(pair[0].facts.non_negative),
                ExprKind::Binary(BinaryOp::FloorDivide | BinaryOp::Modulo, pair) => {
                    flags.extend(pair.iter().map(|side| side.facts.non_negative))
                }
                ExprKind::Binary(..) | ExprKind::Unary(..) => flags.push(expr.facts.proven),
                _ => {}
            });
        });
    }
    flags
}

struct Analysis<'a> {
    bounds: &'a Bounds,
    tiles: Tiles,
    sums: Sums,
    /// In a kernel that has any.
    updates: Option<Updates>,
    types: Vec<DType>,
    extents: Vec<[Interval; MAX_RANK]>,
    /// All that each variable is ever given.
    assigned: Vec<Interval>,
    /// All that each helper is ever passed.
    arguments: &'a mut FxHashMap<FuncId, Vec<Interval>>,
    results: &'a FxHashMap<FuncId, Interval>,
    /// All that the function ever returns, if that is one value.
    returned: Interval,
    /// As in [`Bounds`], but never of our own library.
    non_negative: bool,
    state: Option<State>,
    loops: FxHashMap<super::StmtKey, Vec<Carried>>,
    jumps: Vec<Jumps>,
    labels: FxHashMap<Label, Option<State>>,
    pass: usize,
    changed: bool,
    /// The loops have settled, and this last pass writes down what it finds.
    recording: bool,
}
