//! The vocabulary, for the Python package.

use super::vocabulary::{Namespace, Word, lookup, names, namespace, of_module};
use crate::front::session::signature::parse_type;
use crate::front::spellings;
use crate::signature::ParamType;

/// Whether a kernel can use `name` from `module`.
pub fn is_in_vocabulary(module: &str, name: &str) -> bool {
    namespace(module).and_then(|namespace| lookup(namespace, name)).is_some() || of_module(module, name).is_some()
}

/// The names that a kernel can use from `module`.
pub fn vocabulary(module: &str) -> Vec<&'static str> {
    namespace(module).map(names).unwrap_or_default()
}

/// The value of `M_PI` or one of its kin.
pub fn constant_named(name: &str) -> Option<f64> {
    if let Word::Float(value) = lookup(Namespace::Pykern, name)? { Some(value) } else { None }
}

/// The type in a string, as the spelling of this package reads it.
pub fn type_named(text: &str, package: &str) -> Option<ParamType> {
    let spelling = spellings::ALL.iter().find(|spelling| spelling.package == package)?;
    (spelling.type_named)(text).or_else(|| parse_type(text).ok())
}
