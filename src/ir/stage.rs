//! How far a program has been lowered. Targets take these steps in different orders, so a stage is a set of them.

/// Something that one pass makes true, and that every later pass keeps true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invariant {
    /// No mark asks for a check.
    MarksResolved,
    /// Every `for` is one that C's `for` can run.
    SimpleLoops,
    /// No expression can fault. Each check is a branch to a `Fault` statement, or has been dropped.
    ChecksPlaced,
    /// Every array that is passed in is flat.
    Flat,
    /// Every operator means what it does in C, and no value is an `f16`.
    Legal,
    /// No region is left, and no query tells work-items apart. Only now can values be vectors.
    Scheduled,
    /// Every node has a spelling in C.
    Printable,
}

#[derive(Clone, Debug, Default)]
pub struct Stage(Vec<Invariant>);

impl Stage {
    pub fn add(&mut self, invariant: Invariant) {
        self.0.push(invariant);
    }

    pub fn has(&self, invariant: Invariant) -> bool {
        self.0.contains(&invariant)
    }

    /// In the order in which they came to hold.
    pub fn invariants(&self) -> &[Invariant] {
        &self.0
    }
}
