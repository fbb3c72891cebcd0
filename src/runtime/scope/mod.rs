//! What is in force where an operation is made: names, order, the graphs that are recording, hooks and profiles.

pub mod call_site;
pub mod current;
pub mod observer;
pub mod open;
pub mod state;
