//! From lowered IR to text: one printer for the C family, a table for each dialect, and templates for the rest.

mod constants;
mod convention;
mod declarations;
mod dialect;
mod expr;
mod foreign;
mod host;
mod launched;
mod listing;
mod literal;
mod names;
mod page;
mod plain;
mod printer;
mod printf;
mod stmt;
mod structs;
mod tables;
mod templates;

pub use convention::{Premise, listed};
pub use host::{LibraryKernel, LibraryVariant};
pub use launched::{Launched, launched};
pub use listing::Listing;
pub use literal::misleads;
pub use plain::{PlainKernel, Style, plain};
