//! What became of each `prange`, and the words for why one runs in order.

use crate::diagnostic::{Diagnostic, Span};

pub struct Verdict {
    pub span: Span,
    /// The number of its kernel, if it runs in parallel.
    pub kernel: Option<usize>,
    /// What keeps it in order, or, if it has a kernel, may have it run again in order.
    pub obstruction: Option<Obstruction>,
}

/// An obstacle, and the statement where it is.
pub type Obstruction = (Span, Obstacle);

/// Each name is a variable's or an array's.
pub enum Obstacle {
    Nested,
    Recursive(String),
    EndsEarly,
    ArrayCode,
    SharedScratch(String),
    OtherUpdate(String),
    MaybeUnassigned(String),
    /// A statement that depends on the variable may fault in a turn in which the plain loop skips it.
    Speculative(String),
    Search(String, Flaw),
}

/// Why an `if` that tests and assigns a variable is not a search for the best turn.
pub enum Flaw {
    NotOrdered,
    ComparedTwoWays,
    HasElse,
    OtherValue,
    UsedElsewhere,
    DoesMore,
    /// The loop reads this variable, which the branch assigns.
    Seen(String),
    /// This variable is assigned sometimes with the key, but not just when that is.
    Unpaired(String),
}

impl Verdict {
    /// For when the loop runs in order.
    pub fn warning(&self) -> Option<Diagnostic> {
        let (place, obstacle) = self.obstruction.as_ref()?;
        let (reason, help) = obstacle.words();
        let runs = if self.kernel.is_some() { "had to run" } else { "runs" };
        let mut warning = Diagnostic::new(self.span, format!("this `prange` {runs} in order, because {reason}"));
        if ![Span::default(), self.span].contains(place) {
            warning = warning.label(*place, "here");
        }
        if self.kernel.is_some() {
            warning = warning.note("that happened in this call, or else an array that it writes overlaps another");
        }
        Some(warning.help(help))
    }
}

impl Obstacle {
    /// The reason, to follow "because", and what to write instead.
    pub fn words(&self) -> (String, String) {
        match self {
            Obstacle::Nested => (
                "it is inside another that runs in parallel".into(),
                "write `range` for one of the two, and keep `prange` for the one with enough iterations".into(),
            ),
            Obstacle::Recursive(function) => (
                format!("it is in the recursion of `{function}`"),
                "write `range`, or move the loop to a caller that is not recursive".into(),
            ),
            Obstacle::EndsEarly => (
                "a `break` or a `return` may end it".into(),
                "let every turn run and note what it finds, as in `found = True` or `first = min(first, i)`, or write \
                 `range`"
                    .into(),
            ),
            Obstacle::ArrayCode => (
                "its iterations make arrays, or pass them to a recursive function".into(),
                "make the arrays before the loop, with a row for each iteration, or write `range`".into(),
            ),
            Obstacle::SharedScratch(array) => (
                format!("its iterations write to the private array `{array}`, which is made outside it"),
                format!("make `{array}` inside the loop, or pass it as an argument, or write `range`"),
            ),
            Obstacle::OtherUpdate(var) => (
                format!("`{var}` is updated in a way that depends on the order of the iterations"),
                format!(
                    "update `{var}` only by `+=` and `-=`, or by one of `*=`, `&=`, `|=`, `^=`, `and`, `or`, `min` and \
                     `max`, with no narrower type in between, or write `range`"
                ),
            ),
            Obstacle::MaybeUnassigned(var) => (
                format!("an iteration that does not assign `{var}` may read an earlier iteration's value"),
                format!("give `{var}` a value at the start of each iteration, or write `range`"),
            ),
            Obstacle::Speculative(var) => (
                format!("code that `{var}` guards may fault in an iteration that should skip it"),
                format!("work that value out before `{var}` is tested, or write `range`"),
            ),
            Obstacle::Search(key, flaw) => {
                let (reason, help) = flaw.words(key);
                (reason, help + ", or write `range`")
            }
        }
    }
}

impl Flaw {
    fn words(&self, key: &str) -> (String, String) {
        match self {
            Flaw::NotOrdered => (
                format!("the test of `{key}` is not one `<`, `<=`, `>` or `>=` with a value of the iteration's own"),
                format!(
                    "leave `{key}` out of the condition; or start it from the worst value and write `if x < {key}: \
                     {key} = x`"
                ),
            ),
            Flaw::ComparedTwoWays => {
                (format!("`{key}` is compared in two ways"), "use the same comparison in each place".into())
            }
            Flaw::HasElse => (
                format!("an `elif` or an `else` depends on `{key}`, which earlier iterations change"),
                "make it an `if` of its own".into(),
            ),
            Flaw::OtherValue => (
                format!("`{key}` is not assigned the value that it is compared with"),
                format!("name the value, as in `if x < {key}: {key} = x`"),
            ),
            Flaw::UsedElsewhere => (
                format!("`{key}` is used apart from the comparison that updates it"),
                format!("use `{key}` after the loop"),
            ),
            Flaw::DoesMore => (
                format!("the branch that updates `{key}` does more than assign variables"),
                "note the iteration there, as in `at = i`, and do the rest after the loop".into(),
            ),
            Flaw::Seen(var) => (
                format!("`{var}` is assigned where `{key}` improves, and is read in the loop"),
                format!("read `{var}` only after the loop"),
            ),
            Flaw::Unpaired(var) => (
                format!("`{var}` and `{key}` are not always assigned together"),
                format!("assign `{var}` wherever `{key}` is assigned, and nowhere else in the loop"),
            ),
        }
    }
}
