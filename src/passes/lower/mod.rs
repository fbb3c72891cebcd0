//! Passes that replace what C lacks by what it has.

pub mod complex;
pub mod elementary;
pub mod legalise;
pub mod loops;
pub mod offsets;
pub mod reports;
mod storage;
