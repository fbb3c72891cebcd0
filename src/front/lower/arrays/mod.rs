//! Arrays and views: indexing them, arithmetic on them, and statements on many of their elements.

pub mod access;
mod atomics;
mod fixed;
mod indexing;
mod lazy;
pub mod overlap;
mod slices;
mod statements;
