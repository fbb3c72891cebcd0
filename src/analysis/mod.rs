//! What can be known of a program without changing what it does.

pub mod array_uses;
pub mod autovectoriser;
pub mod branch_prediction;
pub mod effects;
pub mod group_size;
pub mod indexing;
mod interval;
pub mod lanes;
pub mod liveness;
pub mod low_bits;
pub mod magnitudes;
pub mod order;
pub mod ownership;
pub mod ranges;
pub mod subgroups;
pub mod subscripts;
mod tiles;
pub mod uniformity;

pub use interval::Interval;

use crate::ir::Stmt;

/// Names a statement for as long as its tree is not changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StmtKey(*const Stmt);

impl From<&Stmt> for StmtKey {
    fn from(stmt: &Stmt) -> StmtKey {
        StmtKey(stmt)
    }
}
