//! One parameter of `run`, or one field of a parameter, and what it was given.

use std::ops::Range;

use pykern::DType;
use pykern::unstable::Structure;

use super::array::Array;
use super::table::Table;
use super::value::{self, Fill, Value};
use super::{Failure, Outcome};

/// A parameter, or a field of one.
pub struct Slot<'s> {
    /// Such as `particles.mass`.
    pub path: String,
    /// Of an array of records or tensors, it is an element's.
    pub structure: Option<&'s Structure>,
    /// Of that array, or else zero.
    pub rank: usize,
    pub dtype: DType,
    pub leaves: Range<usize>,
    /// The places of itself and of all that it holds.
    pub family: Range<usize>,
    pub given: Given,
}

pub enum Given {
    Nothing,
    /// One for each leaf.
    Values(Vec<Value>),
    Array(Array),
    /// The file that its fields came from.
    Table(Table),
}

impl Slot<'_> {
    pub fn is_record(&self) -> bool {
        matches!(self.structure, Some(Structure::Record { .. }))
    }

    /// The shape of a vector or a matrix, and otherwise nothing.
    pub fn inner_shape(&self) -> &[usize] {
        self.structure.and_then(Structure::numbers).map_or(&[], |(_, shape)| shape)
    }

    pub fn refusal(&self, given: impl std::fmt::Display) -> Failure {
        let ty = match self.structure {
            Some(element) if self.rank > 0 => {
                Structure::Array { rank: self.rank, element: element.clone().into() }.to_string()
            }
            other => other.map_or("a number or an array".into(), Structure::to_string),
        };
        Failure::input(format!("parameter `{}` takes {ty}, but was given {given}", self.path))
    }

    /// A value for one of its leaves, with any name made a number.
    pub fn resolve(&self, value: &Value) -> Outcome<Value> {
        match (self.structure, value) {
            (Some(Structure::Enum { name, members }), _) => {
                let Value::Name(given) = value else { return Err(self.no_member("a number", members)) };
                let own = given.strip_prefix(name.as_str()).and_then(|rest| rest.strip_prefix('.')).unwrap_or(given);
                let position = members.iter().position(|member| member == own);
                Ok(Value::Int(position.ok_or_else(|| self.no_member(&format!("`{given}`"), members))? as i128))
            }
            (_, Value::Name(text)) => value::scalar(text)
                .map_err(|help| Failure::Usage(format!("error: invalid value '{text}' for `{}`: {help}", self.path))),
            _ => Ok(value.clone()),
        }
    }

    fn no_member(&self, given: &str, members: &[String]) -> Failure {
        self.refusal(format!("{given}\n  = help: write the name of a member: {}", members.join(", ")))
    }

    pub fn make(&self, fill: Fill, shape: &[usize]) -> Outcome<Array> {
        // A parameter gets the same numbers in every run, and not another's.
        let seed = self.path.bytes().fold(0, |seed: u64, byte| seed.wrapping_mul(257).wrapping_add(byte.into()));
        let inner = if shape.len() == self.rank { self.inner_shape() } else { &[] };
        let fill = if matches!(self.structure, Some(Structure::Enum { .. })) { Fill::Zeros } else { fill };
        let array = Array::make(self.dtype, &[shape, inner].concat(), fill, seed);
        array.map_err(|why| Failure::input(format!("cannot make the array for parameter `{}`: {why}", self.path)))
    }
}
