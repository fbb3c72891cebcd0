//! Files as text and as syntax: decoding them, cutting them into statements, and the names that those bind.

pub mod changes;
mod decode;
pub mod file;
pub mod files;
mod generics;
mod newer_syntax;
mod reflection;
mod scan;
pub mod scopes;
pub mod syntax;
