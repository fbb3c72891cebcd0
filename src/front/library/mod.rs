//! The built-in functions: their names in `builtins`, `math` and NumPy, and how a call of each is lowered.

pub mod advice;
pub mod array_words;
pub mod arrays;
mod builtins;
mod cmath;
mod collections;
mod collectives;
pub mod creation;
mod folds;
mod integers;
pub mod lookup;
pub mod methods;
mod numeric;
mod operators;
mod primitives;
mod print;
pub mod reductions;
pub mod type_queries;
pub mod vocabulary;
pub mod whole;
