//! The built-in functions: their names in `builtins`, `math` and NumPy, and how a call of each is lowered.

mod builtins;
pub mod lookup;
mod numeric;
mod print;
pub mod vocabulary;
