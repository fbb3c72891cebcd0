//! From Python text to typed IR. This is the only user of the parser, and of Python's rules for names and types.

mod builtins;
mod call;
mod constant;
mod control;
mod decode;
mod discover;
mod expr;
mod file;
mod files;
mod flow;
mod foreign;
mod function;
mod layout;
pub mod lookup;
mod lowerer;
mod memory;
mod names;
mod numeric;
mod operators;
mod parallel;
mod pointers;
mod print;
mod recursion;
mod sanitise;
mod scan;
mod session;
mod signature;
mod stmt;
mod syntax;
mod tuples;
mod ty;
mod value;
mod vocabulary;

pub use files::{Files, Imports, SourceFile};
pub use session::{Interface, Lowered, LoweredFunction, Request, Session, Support};
pub use signature::parse_type;
