//! What `--explain` says of a CPU function.

use crate::compile::{Outcome, Prange};
use crate::runtime::launch::builder::explanation;

/// `sources` has what was compiled for each loop that was launched.
pub fn of_pranges(pranges: &[Prange], sources: &[Option<String>]) -> String {
    if pranges.is_empty() {
        return "It has no `prange`, so it runs on one thread.\n".into();
    }
    let describe = |Prange { place, outcome }: &Prange| match outcome {
        Outcome::InOrder { reason, help } => {
            format!("The `prange` at {place} runs in order, because {reason}.\n  Help: {help}.\n")
        }
        Outcome::Parallel(number) => {
            let kernel = sources[*number].as_deref().map_or("It has no turns in this call.".into(), explanation);
            let details: String = kernel.lines().map(|line| format!("  {line}\n")).collect();
            format!("The `prange` at {place} runs in parallel.\n{details}")
        }
    };
    pranges.iter().map(describe).collect()
}
