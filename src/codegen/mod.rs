//! From lowered IR to text: one printer for the C family, a table for each dialect, and templates for the rest.

mod convention;
mod declarations;
mod dialect;
mod expr;
mod foreign;
mod launched;
mod literal;
mod names;
mod plain;
mod printer;
mod printf;
mod stmt;
mod structs;
mod templates;

pub use launched::{Launched, launched};
pub use plain::{PlainKernel, plain};
