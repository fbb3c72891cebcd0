//! Rewrites of the IR, by subject. `compile/pipeline` has the order in which they run.
//!
//! The files here are tools that many passes use.

pub mod barriers;
pub mod checks;
pub mod cpu;
pub mod derive;
mod duplicate;
pub mod gpu;
mod hoist;
pub mod loops;
pub mod lower;
pub mod queries;
pub mod quirks;
pub mod readable;
pub mod regroup;
pub mod simplify;
pub mod support;
