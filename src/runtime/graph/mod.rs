//! Operations that are recorded once and replayed.
//!
//! Recording checks and compiles each one (`call`, `transfer`) and finds what it must follow (`recording`, `order`). Closing
//! the recording makes a `plan`, with `fusion` and `batch`es, which `replay` runs.

pub mod action;
mod batch;
pub mod call;
mod dot;
mod fusion;
pub mod handle;
pub mod interpreted;
pub mod operand;
pub mod order;
mod pace;
mod plan;
pub mod record_copy;
pub mod recording;
mod replay;
mod runner;
mod scalars;
mod step;
pub mod transfer;
