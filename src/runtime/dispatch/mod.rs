//! The entry points of everything that a scope can affect: launches, copies, new arrays and graphs' runs.
//!
//! With no scope open, each goes straight to the layers below. Otherwise the operation is described, shown to the hooks, and
//! then recorded, or else run and timed.

pub mod arrays;
pub mod copy;
pub mod graph;
pub mod interpreted;
mod launch;
pub mod views;
