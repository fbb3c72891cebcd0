//! What the source means by an expression, beyond what its operator does in its type.
//!
//! A mark leaves the tree as it is, so analyses see through it. Range analysis clears those that cannot matter, and the
//! rest become checks or atomics before a kernel is scheduled.

use super::SiteId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mark {
    #[default]
    None,
    /// Integer arithmetic or a conversion that keeps the exact value, or else faults at the site.
    Exact(SiteId),
    /// The same of a Python `int`, unless only its low bits are used. Perhaps no operand is negative.
    Unbounded { site: SiteId, non_negative: bool },
    /// Such arithmetic on operands that are not negative, whose result only meets a `u64` and so has all 64 bits.
    Unsigned(SiteId),
    /// The conversion of a Python `int` that is not negative to the `u64` that it meets.
    MeetsUnsigned,
    /// A Python `int` that `i64(...)` cuts to 64 bits.
    Wrapped,
    /// `min` or `max` of Python floats, either of which may be holding a narrower one.
    Mixed,
    /// The load in `a[k] += v`, which no other work-item's update may come between.
    Updated(SiteId),
    /// The number of a `prange`'s turn, which no other work-item has.
    Turn,
}

impl Mark {
    /// Where it faults if the value is not exact.
    pub fn check(self) -> Option<SiteId> {
        match self {
            Mark::Exact(site) | Mark::Unbounded { site, .. } | Mark::Unsigned(site) => Some(site),
            _ => None,
        }
    }

    /// Whether a result that does not fault is the exact one, in the expression's own type.
    pub fn is_exact(self) -> bool {
        matches!(self, Mark::Exact(_) | Mark::Unbounded { .. })
    }

    pub fn site_mut(&mut self) -> Option<&mut SiteId> {
        match self {
            Mark::Exact(site) | Mark::Unbounded { site, .. } | Mark::Unsigned(site) | Mark::Updated(site) => Some(site),
            _ => None,
        }
    }
}
