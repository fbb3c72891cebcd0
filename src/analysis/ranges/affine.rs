//! An integer as a sum of multiples of ids and of other things, and what its value then tells of the ids.

use std::collections::BTreeSet;

use crate::analysis::Interval;
use crate::ir::{Query, VarId};

/// A number that tells work-items, or the turns of a `prange`, apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Id {
    Asked(Query),
    Turn,
}

/// `id % above // below`
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Digits {
    pub id: Id,
    pub below: i128,
    pub above: Option<i128>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atom {
    Digits(Digits),
    /// A value, by its number, that is the same throughout the launch.
    Uniform(usize),
    /// A value, by its number, that goes with the turns of a loop.
    Counter(usize),
    /// A value, by its number, of which only the range is known.
    Data(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub atom: Atom,
    pub factor: i128,
    /// The atom's.
    pub range: Interval,
    /// A variable that held the atom, and whose range a later test may have narrowed.
    pub holder: Option<VarId>,
}

#[derive(Clone, Debug, Default)]
pub struct Affine {
    /// In the order of their atoms.
    pub terms: Vec<Term>,
    pub constant: i128,
}

/// Larger numbers could overflow in the tests below.
const LARGEST: i128 = 1 << 100;

impl Affine {
    pub fn constant(constant: i128) -> Affine {
        Affine { terms: Vec::new(), constant }
    }

    pub fn atom(atom: Atom, range: Interval) -> Affine {
        Affine { terms: vec![Term { atom, factor: 1, range, holder: None }], constant: 0 }
    }

    pub fn id(id: Id, range: Interval) -> Affine {
        Affine::atom(Atom::Digits(Digits { id, below: 1, above: None }), range)
    }

    /// `self + factor * other`
    pub fn plus(mut self, factor: i128, other: &Affine) -> Option<Affine> {
        let add = |a: i128, b: i128| b.checked_mul(factor)?.checked_add(a).filter(|sum| sum.abs() < LARGEST);
        self.constant = add(self.constant, other.constant)?;
        for term in &other.terms {
            match self.terms.binary_search_by_key(&term.atom, |own| own.atom) {
                Ok(at) => self.terms[at].factor = add(self.terms[at].factor, term.factor)?,
                Err(at) => self.terms.insert(at, Term { factor: add(0, term.factor)?, ..*term }),
            }
        }
        self.terms.retain(|term| term.factor != 0);
        Some(self)
    }

    /// Writes `id - id // n * n` as `id % n`.
    pub fn with_remainder(mut self) -> Affine {
        if let [whole, quotient] = self.terms[..]
            && let (Atom::Digits(ours), Atom::Digits(theirs)) = (whole.atom, quotient.atom)
            && (ours.id, ours.above) == (theirs.id, theirs.above)
            && theirs.below % ours.below == 0
            && whole.factor.checked_mul(theirs.below) == quotient.factor.checked_mul(-ours.below)
            && let Some(rest) = Affine::atom(whole.atom, whole.range).digits(theirs.below / ours.below, false)
        {
            self.terms = vec![Term { factor: whole.factor, ..rest.terms[0] }];
        }
        self
    }

    pub fn times(&self, factor: i128) -> Option<Affine> {
        Affine::default().plus(factor, self)
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Its term, if it is one atom and no more.
    pub fn as_atom(&mut self) -> Option<&mut Term> {
        if let ([term @ Term { factor: 1, .. }], 0) = (&mut self.terms[..], self.constant) { Some(term) } else { None }
    }

    pub fn has(&self, test: impl Fn(Atom) -> bool) -> bool {
        self.terms.iter().any(|term| test(term.atom))
    }

    pub fn is_uniform(&self) -> bool {
        !self.has(|atom| !matches!(atom, Atom::Uniform(_)))
    }

    pub fn has_id(&self) -> bool {
        self.has(|atom| matches!(atom, Atom::Digits(_)))
    }

    pub fn greatest(&self) -> i128 {
        let most =
            |term: &Term| term.factor.saturating_mul(if term.factor > 0 { term.range.high } else { term.range.low });
        self.terms.iter().map(most).fold(self.constant, i128::saturating_add)
    }

    /// The quotient or the remainder of some digits of an id.
    pub fn digits(mut self, divisor: i128, is_quotient: bool) -> Option<Affine> {
        let Term { atom: Atom::Digits(digits), range, .. } = *self.as_atom().filter(|_| divisor > 0)? else {
            return None;
        };
        let cut = digits.below.checked_mul(divisor).filter(|cut| digits.above.is_none_or(|above| above % cut == 0))?;
        Some(match is_quotient {
            true => Affine::atom(Atom::Digits(Digits { below: cut, ..digits }), Interval::new(0, range.high / divisor)),
            false => Affine::atom(
                Atom::Digits(Digits { above: Some(cut), ..digits }),
                Interval::new(0, range.high.min(divisor - 1)),
            ),
        })
    }
}

/// One place of a number in a mixed radix: it adds to the number a multiple of `factor`, within `width` such steps.
#[derive(Clone, Copy)]
pub struct Radix {
    pub digits: Option<Digits>,
    pub factor: i128,
    pub width: i128,
}

/// The digits of ids that two work-items are known to share.
#[derive(Default)]
pub struct Shared(BTreeSet<Digits>);

impl Shared {
    /// Learns what it can from two such numbers being equal. Gives whether that is anything new.
    pub fn learn(&mut self, places: &[Radix]) -> bool {
        let known = self.0.len();
        let mut places = places.to_vec();
        places.retain(|place| place.digits.is_none_or(|digits| !self.0.contains(&digits)));
        places.sort_by_key(|place| (place.width == 0, place.factor));
        while let Some(top) = places.pop() {
            let rest =
                places.iter().map(|place| place.factor.saturating_mul(place.width)).fold(0, i128::saturating_add);
            if top.width > 0 && top.factor <= rest {
                break;
            }
            self.0.extend(top.digits);
        }
        self.0.len() > known
    }

    /// Whether they share the whole of an id that is at most `greatest`.
    pub fn has(&self, id: Id, greatest: i128) -> bool {
        // They share `id % reach`. The set has the lowest digits first.
        let mut reach = 1;
        for digits in self.0.iter().filter(|digits| digits.id == id) {
            match digits.above {
                _ if reach % digits.below != 0 => {}
                None => return true,
                Some(above) if above % reach == 0 => reach = above,
                Some(_) => {}
            }
        }
        reach > greatest
    }
}
