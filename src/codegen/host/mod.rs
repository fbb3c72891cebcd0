//! The host's side of a kernel, for programs that have no pykern: C headers, a description in JSON, and a library's glue.

mod header;
mod json;
mod launcher;
mod library;

pub use library::{LibraryKernel, LibraryVariant};

use super::names::{Usage, safe};

/// The word that starts the names of a unit's, or a kernel's, functions.
fn stem(name: &str) -> String {
    safe(name, Usage::Variable, true).trim_end_matches('_').into()
}
