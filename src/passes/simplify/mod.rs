//! Passes that make a program smaller or cheaper on any target.

pub mod copies;
pub mod float_choices;
pub mod fma;
pub mod fold;
pub mod ids;
pub mod inline;
pub mod narrow;
pub mod numbering;
pub mod precision;
pub mod scalarise;
pub mod scopes;
pub mod unused;
