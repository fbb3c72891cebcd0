//! Words for what happens once a kernel has been checked: its faults, its prints, and the form that it was given.

mod doubles;
pub mod explain;
mod faults;
mod hazards;
mod prints;
