//! Intervals of integers, and arithmetic on them.

use crate::dtype::DType;
use crate::ir::{BinaryOp, Comparison};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
    /// It began within 2^62 of zero and has only taken small steps, so no run lasts long enough for it to overflow
    /// 64 bits. This is what lets a counter with no known bound be a plain C `long`.
    pub creeping: bool,
}

const FAR: i128 = 1 << 62;
const SMALL_STEP: i128 = 256;

impl Interval {
    pub const EMPTY: Interval = Interval { low: i128::MAX, high: i128::MIN, creeping: true };

    /// The integers that an `f64` holds with no gap.
    pub const EXACT_IN_F64: Interval = Interval { low: -(1 << 53), high: 1 << 53, creeping: true };

    pub fn new(low: i128, high: i128) -> Interval {
        if low > high { Interval::EMPTY } else { Interval { low, high, creeping: -FAR <= low && high <= FAR } }
    }

    pub fn exactly(value: i128) -> Interval {
        Interval::new(value, value)
    }

    /// Every value of a type. Floats are not tracked, and get a placeholder.
    pub fn all(ty: DType) -> Interval {
        let (low, high) = ty.limits().unwrap_or((i64::MIN.into(), u64::MAX.into()));
        Interval::new(low, high)
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn is_single(self) -> bool {
        self.low == self.high
    }

    pub fn is_small_step(self) -> bool {
        -SMALL_STEP <= self.low && self.high <= SMALL_STEP
    }

    pub fn contains(self, value: i128) -> bool {
        self.low <= value && value <= self.high
    }

    pub fn within(self, other: Interval) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn fits(self, ty: DType) -> bool {
        self.within(Interval::all(ty))
    }

    pub fn join(self, other: Interval) -> Interval {
        Interval {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            creeping: self.creeping && other.creeping,
        }
    }

    /// The part of it from `low` to `high`.
    pub fn clamped(self, low: i128, high: i128) -> Interval {
        let part = Interval::new(self.low.max(low), self.high.min(high));
        Interval { creeping: part.creeping || self.creeping, ..part }
    }

    /// A superset of both, whose ends can move only a few more times.
    pub fn widened(self, grown: Interval, ty: DType) -> Interval {
        let all = Interval::all(ty);
        let low = if grown.low >= self.low {
            self.low
        } else {
            [0, -1].into_iter().find(|&low| low <= grown.low).unwrap_or(all.low)
        };
        let high = if grown.high <= self.high { self.high } else { all.high };
        Interval { low, high, creeping: self.creeping && grown.creeping }
    }

    /// The values that pass `self comparison other` for some value of `other`.
    pub fn passing(self, comparison: Comparison, other: Interval) -> Interval {
        match comparison {
            Comparison::Equal => self.clamped(other.low, other.high),
            Comparison::NotEqual if other.is_single() => self
                .clamped(self.low + i128::from(self.low == other.low), self.high - i128::from(self.high == other.low)),
            Comparison::NotEqual => self,
            Comparison::Less => self.clamped(i128::MIN, other.high - 1),
            Comparison::LessEqual => self.clamped(i128::MIN, other.high),
            Comparison::Greater => self.clamped(other.low + 1, i128::MAX),
            Comparison::GreaterEqual => self.clamped(other.low, i128::MAX),
        }
    }

    fn corners(self, other: Interval, op: impl Fn(i128, i128) -> i128) -> Interval {
        let corners =
            [op(self.low, other.low), op(self.low, other.high), op(self.high, other.low), op(self.high, other.high)];
        corners.into_iter().fold(Interval::EMPTY, |hull, corner| hull.join(Interval::exactly(corner)))
    }

    /// For an operator whose result is always one of its operands: whether that is the first.
    pub fn gives_first(op: BinaryOp, a: Interval, b: Interval) -> Option<bool> {
        match op {
            BinaryOp::Min | BinaryOp::Max if a.high <= b.low => Some(op == BinaryOp::Min),
            BinaryOp::Min | BinaryOp::Max if b.high <= a.low => Some(op == BinaryOp::Max),
            BinaryOp::Modulo if a.low >= 0 && a.high < b.low => Some(true),
            _ => None,
        }
    }

    /// The result of an operator that can overflow, in integers with no limit. It saturates far past 64 bits.
    pub fn unbounded(op: BinaryOp, a: Interval, b: Interval) -> Interval {
        use BinaryOp::*;
        let largest = a.low.abs().max(a.high.abs());
        let up_to = |most: i128| Interval::new(if a.low >= 0 { 0 } else { -most }, most);
        let power = |base: i128, count: i128| base.saturating_pow(count.clamp(0, 128) as u32);
        match op {
            Add => a.corners(b, |a, b| a + b),
            Subtract => a.corners(b, |a, b| a - b),
            Multiply => a.corners(b, i128::saturating_mul),
            ShiftLeft => a.corners(b, |a, b| a.saturating_mul(power(2, b))),
            Power if a.low >= 1 => a.corners(b, power),
            Power => up_to(power(largest.max(1), b.high)),
            FloorDivide if b.low > 0 => a.corners(b, i128::div_euclid),
            Divide if b.low > 0 => a.corners(b, |a, b| a / b),
            _ if b.low >= 0 => Interval::new(a.low.min(0), a.high.max(0)),
            _ if b.contains(-1) => Interval::new(-largest, largest),
            _ => Interval::new(-largest, largest.min(a.high.max(largest / 2 + 1))),
        }
    }

    /// The result of an operator in `ty`, and whether its plain C form is right.
    pub fn binary(op: BinaryOp, a: Interval, b: Interval, ty: DType) -> (Interval, bool) {
        use BinaryOp::*;
        let all = Interval::all(ty);
        let wrapped = |exact: Interval| if exact.within(all) { (exact, true) } else { (all, false) };
        let plain_count = b.within(Interval::new(0, i128::from(ty.bits()) - 1));
        let ones = |value: i128| (value as u128 + 1).next_power_of_two() as i128 - 1;
        let cannot_overflow = a.low > all.low || !b.contains(-1);
        match op {
            Add | Subtract => {
                let exact = a.corners(b, |a, b| if op == Add { a + b } else { a - b });
                let creeps = ty == DType::I64 && (a.creeping && b.is_small_step() || b.creeping && a.is_small_step());
                if creeps {
                    (Interval { creeping: true, ..exact.clamped(all.low, all.high) }, true)
                } else {
                    wrapped(exact)
                }
            }
            Multiply => wrapped(a.corners(b, i128::saturating_mul)),
            Divide if b.low > 0 => (a.corners(b, |a, b| a / b), true),
            FloorDivide if b.low > 0 => (a.corners(b, i128::div_euclid), true),
            Divide | FloorDivide if a.low >= 0 && b.low >= 0 => (Interval::new(0, a.high), true),
            Modulo | Remainder if a.low >= 0 && b.low >= 0 => (Interval::new(0, a.high.min((b.high - 1).max(0))), true),
            Modulo if b.low >= 0 => (Interval::new(0, (b.high - 1).max(0)), true),
            Divide | FloorDivide | Modulo | Remainder => (all, cannot_overflow),
            ShiftLeft if plain_count && a.low >= 0 => (wrapped(a.corners(b, |a, b| a.saturating_mul(1 << b))).0, true),
            ShiftRight if plain_count => (a.corners(b, |a, b| a >> b), true),
            ShiftRight => (Interval::new(a.low.min(0), a.high.max(-1).max(0)), false),
            ShiftLeft => (all, plain_count),
            BitAnd if a.low >= 0 && b.low >= 0 => (Interval::new(0, a.high.min(b.high)), true),
            BitAnd if a.low >= 0 || b.low >= 0 => (Interval::new(0, if a.low >= 0 { a.high } else { b.high }), true),
            BitOr | BitXor if a.low >= 0 && b.low >= 0 => (Interval::new(0, ones(a.high.max(b.high))), true),
            BitAnd | BitOr | BitXor if a.fits(DType::I32) && b.fits(DType::I32) && ty.size() == 8 => {
                (Interval::all(DType::I32), true)
            }
            BitAnd | BitOr | BitXor => (all, true),
            Min => (
                Interval { creeping: a.creeping && b.creeping, ..Interval::new(a.low.min(b.low), a.high.min(b.high)) },
                true,
            ),
            Max => (
                Interval { creeping: a.creeping && b.creeping, ..Interval::new(a.low.max(b.low), a.high.max(b.high)) },
                true,
            ),
            Power if b.low >= 0 => (wrapped(Interval::unbounded(op, a, b)).0, false),
            Power | Ratio | Excess => (all, false),
        }
    }
}
