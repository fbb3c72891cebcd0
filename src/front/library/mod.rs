//! The built-in functions: their names in `builtins`, `math` and NumPy, and how a call of each is lowered.

pub mod array_words;
mod arrays;
mod builtins;
pub mod creation;
pub mod lookup;
mod numeric;
mod print;
mod reductions;
pub mod vocabulary;
