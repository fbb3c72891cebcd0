//! Running sums, whose intervals grow without end although too few additions run for them to overflow.

use rustc_hash::FxHashMap;

use super::Analysis;
use crate::analysis::Interval;
use crate::dtype::DType::I64;
use crate::ir::*;

/// No statement runs more often than this in one work-item: it would take months.
const MOST_RUNS: i128 = 1 << 54;

pub struct Sums {
    /// By variable, another that it is summed from or into. Each family ends in one that names itself.
    kin: Vec<usize>,
    /// By variable, the greatest size of a value that it starts from.
    starts: Vec<i128>,
    /// By variable, the most that all of the additions to it can come to.
    growth: Vec<i128>,
    /// The variable that each addition is for.
    additions: FxHashMap<*const Expr, VarId>,
    /// The most times that the current statement can run.
    runs: i128,
}

fn size(range: Interval) -> i128 {
    if range.is_empty() { 0 } else { range.low.abs().max(range.high.abs()) }
}

impl Sums {
    /// `passed` has what each variable holds at the start.
    pub fn of(passed: &[Interval]) -> Sums {
        let (kin, growth) = ((0..passed.len()).collect(), vec![0; passed.len()]);
        Sums {
            kin,
            starts: passed.iter().copied().map(size).collect(),
            growth,
            additions: FxHashMap::default(),
            runs: 1,
        }
    }

    pub fn start(&mut self, var: VarId, range: Interval) {
        self.starts[var.0] = self.starts[var.0].max(size(range));
    }

    /// Enters a loop. Gives what [`Sums::leave`] needs.
    pub fn enter(&mut self, most_turns: i128) -> i128 {
        let inside = self.runs.saturating_mul(most_turns).min(MOST_RUNS);
        std::mem::replace(&mut self.runs, inside)
    }

    pub fn leave(&mut self, runs: i128) {
        self.runs = runs;
    }

    fn family(&self, mut var: usize) -> usize {
        while self.kin[var] != var {
            var = self.kin[var];
        }
        var
    }

    /// Gives whether it dropped any.
    pub fn drop_checks(&self, body: &mut Block) -> bool {
        let mut totals = vec![(0, 0_i128); self.kin.len()];
        for var in 0..self.kin.len() {
            let (start, growth) = &mut totals[self.family(var)];
            (*start, *growth) = (self.starts[var].max(*start), growth.saturating_add(self.growth[var]));
        }
        let mut has_dropped = false;
        each_expr_mut(body, &mut |expr| {
            let total = self.additions.get(&std::ptr::from_ref(expr)).map(|var| totals[self.family(var.0)]);
            if total.is_some_and(|(start, growth)| growth.saturating_add(start) <= i64::MAX.into()) {
                has_dropped |= std::mem::take(&mut expr.mark).check().is_some();
            }
        });
        has_dropped
    }
}

impl Analysis<'_> {
    /// Notes `var = value`, whose `range` has been recorded.
    pub fn note_sum(&mut self, var: VarId, value: &mut Expr, range: Interval) {
        self.recording = false;
        let added = self.added(var, value, range);
        self.recording = true;
        let growth = &mut self.sums.growth[var.0];
        *growth = growth.saturating_add(self.sums.runs.saturating_mul(added));
    }

    /// The most that `value` adds to a start, or to a variable of the family.
    fn added(&mut self, var: VarId, value: &mut Expr, range: Interval) -> i128 {
        // A value that is far from the limits is a start like any other.
        let (is_large, address) = (value.ty == I64 && size(range) > MOST_RUNS, std::ptr::from_ref(value));
        let mut either = |choices: &mut [Expr]| {
            let added = choices.iter_mut().map(|choice| {
                let range = self.eval(choice);
                self.added(var, choice, range)
            });
            added.max().unwrap_or(0)
        };
        match &mut value.kind {
            ExprKind::Select(parts) if is_large => either(&mut parts[1..]),
            ExprKind::Binary(BinaryOp::Min | BinaryOp::Max, pair) if is_large => either(&mut pair[..]),
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, pair) if is_large => {
                let ranges = pair.each_mut().map(|operand| self.eval(operand));
                let side = usize::from(size(ranges[1]) > size(ranges[0]));
                self.sums.additions.insert(address, var);
                size(ranges[1 - side]) + self.added(var, &mut pair[side], ranges[side])
            }
            ExprKind::Var(source) if is_large => {
                let (ours, theirs) = (self.sums.family(var.0), self.sums.family(source.0));
                self.sums.kin[ours] = theirs;
                0
            }
            _ => {
                self.sums.start(var, range);
                0
            }
        }
    }
}
