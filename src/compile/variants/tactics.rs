//! Choices that change a variant's speed and never its results, and those that are worth measuring.

use crate::target::Form;

/// The default leaves each to the cost model.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tactics {
    pub form: Option<Form>,
    /// How many vectors are in flight.
    pub copies: Option<usize>,
    /// Nothing is packed.
    pub in_place: bool,
    /// No store goes past the caches.
    pub cached: bool,
}

/// One way to overrule the cost model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Form(Form),
    Copies(usize),
    InPlace,
    Cached,
}

impl Tactics {
    pub fn with(self, change: Change) -> Tactics {
        match change {
            Change::Form(form) => Tactics { form: Some(form), ..self },
            Change::Copies(copies) => Tactics { copies: Some(copies), ..self },
            Change::InPlace => Tactics { in_place: true, ..self },
            Change::Cached => Tactics { cached: true, ..self },
        }
    }
}
