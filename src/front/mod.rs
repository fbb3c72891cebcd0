//! From Python text to typed IR. This is the only user of the parser, and of Python's rules for names and types.

pub mod library;
mod lower;
mod session;
mod source;
mod spellings;
mod types;

pub use session::array_function::HeapEntry;
pub use session::entry::{Interface, Lowered, LoweredFunction, Request};
pub use session::signature::parse_type;
pub use session::{Session, instantiate};
pub use source::files::{Files, Imports, SourceFile};
