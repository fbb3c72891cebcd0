//! Reads the values of `run`'s arguments. Numbers are written as in Python.

use std::ffi::OsStr;
use std::num::IntErrorKind::{NegOverflow, PosOverflow};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use pykern::unstable::{MAX_AXES, MAX_RANK};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    Int(i128),
    Float(f64),
    Complex(f64, f64),
    /// Of an enum's member. For any other parameter it is read as a number, as `NaN` can be.
    Name(String),
    /// The numbers and names in a vector, a matrix or a record.
    List(Vec<Value>),
    File(PathBuf),
    Made(Fill, Shape),
    Local(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fill {
    Zeros,
    Ones,
    Random,
    Linspace(f64, f64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Shape(pub Vec<usize>);

pub fn parse(word: &OsStr) -> Result<Value, String> {
    if word == "-" || word.as_bytes().ends_with(b".npy") {
        return Ok(Value::File(word.into()));
    }
    let text = word.to_string_lossy();
    match text.split_once(':') {
        Some(("zeros", rest)) => Ok(Value::Made(Fill::Zeros, shape(rest)?)),
        Some(("ones", rest)) => Ok(Value::Made(Fill::Ones, shape(rest)?)),
        Some(("random", rest)) => Ok(Value::Made(Fill::Random, shape(rest)?)),
        Some(("linspace", rest)) => linspace(rest).ok_or_else(|| "write linspace:A,B,N, as in linspace:0,1,100".into()),
        Some(("local", rest)) => count(rest).map(Value::Local).ok_or_else(|| "write local:K, as in local:1".into()),
        // A pipe from the shell has no suffix.
        _ if text.starts_with(['/', '.']) && text.contains('/') => Ok(Value::File(word.into())),
        _ if text.contains([',', '[']) => list(&text),
        _ => item(&text),
    }
}

/// Brackets only help the reader, so `[(1, 0), (0, 1)]` is `1,0,0,1`.
fn list(text: &str) -> Result<Value, String> {
    let flat = text.replace(['(', ')', '[', ']'], "");
    flat.trim().split_terminator(',').map(item).collect::<Result<_, _>>().map(Value::List)
}

fn item(text: &str) -> Result<Value, String> {
    let text = text.trim();
    let is_name = text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text.chars().all(|letter| letter.is_alphanumeric() || matches!(letter, '_' | '.'));
    if is_name && !matches!(text, "True" | "False") { Ok(Value::Name(text.to_owned())) } else { scalar(text) }
}

/// Of a launch or a group.
pub fn size(text: &str) -> Result<Shape, String> {
    let size = shape(text).ok().filter(|size| size.0.len() <= MAX_AXES);
    size.ok_or_else(|| "write one to three whole numbers, as in 1000 or 64,64".into())
}

fn shape(text: &str) -> Result<Shape, String> {
    let extents: Option<Vec<_>> = text.split([',', 'x']).map(count).collect();
    let shape = extents.filter(|extents| extents.len() <= MAX_RANK).map(Shape);
    shape.ok_or_else(|| "write one to eight whole numbers, as in 1000 or 64,64".into())
}

fn count(text: &str) -> Option<usize> {
    text.trim().replace('_', "").parse().ok()
}

fn linspace(text: &str) -> Option<Value> {
    let [first, last, number] = text.split(',').collect::<Vec<_>>()[..] else { return None };
    let end = |text: &str| text.trim().parse().ok().filter(|end: &f64| end.is_finite());
    Some(Value::Made(Fill::Linspace(end(first)?, end(last)?), Shape(vec![count(number)?])))
}

pub fn scalar(text: &str) -> Result<Value, String> {
    let text = text.trim();
    let text = text.strip_prefix('(').and_then(|text| text.strip_suffix(')')).unwrap_or(text);
    if let "True" | "False" = text {
        return Ok(Value::Bool(text == "True"));
    }
    let text = text.replace('_', "").to_ascii_lowercase();
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['-', '+'])));
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, unsigned),
    };
    if digits.chars().all(|digit| digit.is_digit(radix)) {
        match i128::from_str_radix(&format!("{sign}{digits}"), radix) {
            Ok(value) => return Ok(Value::Int(value)),
            Err(error) if matches!(error.kind(), PosOverflow | NegOverflow) => {
                return Err(
                    "no integer type holds this number; for a float, write it with a point or an exponent".into()
                );
            }
            Err(_) => {}
        }
    }
    text.parse().ok().map(Value::Float).or_else(|| complex(&text)).ok_or_else(|| {
        "write a number, True, False, a list such as 0,1,0, FILE.npy, zeros:SHAPE, ones:SHAPE, random:SHAPE, linspace:A,B,N or local:K".into()
    })
}

fn complex(text: &str) -> Option<Value> {
    let text = text.strip_suffix('j')?.replace(" + ", "+").replace(" - ", "-");
    let mut signs = text.rmatch_indices(['+', '-']).map(|(at, _)| at);
    match signs.find(|&at| at > 0 && !text[..at].ends_with('e')) {
        Some(at) => Some(Value::Complex(text[..at].parse().ok()?, text[at..].parse().ok()?)),
        None => Some(Value::Complex(0.0, text.parse().ok()?)),
    }
}

#[cfg(test)]
mod tests {
    use super::Value::*;
    use super::*;

    #[test]
    fn values_read_as_python_reads_them() {
        let cases = [
            ("True", Bool(true)),
            ("-7", Int(-7)),
            ("1_000", Int(1000)),
            ("-0x1F", Int(-31)),
            ("0xe", Int(14)),
            ("0b101", Int(5)),
            ("18446744073709551615", Int(u64::MAX.into())),
            (".5", Float(0.5)),
            ("1e3", Float(1000.0)),
            ("-inf", Float(f64::NEG_INFINITY)),
            ("(1+2j)", Complex(1.0, 2.0)),
            ("-2.5j", Complex(0.0, -2.5)),
            ("(1e-3-1e+2j)", Complex(0.001, -100.0)),
            ("(inf-infj)", Complex(f64::INFINITY, f64::NEG_INFINITY)),
            ("zeros:2,3", Made(Fill::Zeros, Shape(vec![2, 3]))),
            ("linspace:-1,1,5", Made(Fill::Linspace(-1.0, 1.0), Shape(vec![5]))),
            ("zeros:a.npy", File("zeros:a.npy".into())),
            ("local:2", Local(2)),
            ("Kind.WATER", Name("Kind.WATER".into())),
            ("[(0, -9.5), (True, A)]", List(vec![Int(0), Float(-9.5), Bool(true), Name("A".into())])),
        ];
        for (text, value) in cases {
            assert_eq!(parse(text.as_ref()), Ok(value), "{text}");
        }
        assert!(matches!(scalar("nan"), Ok(Float(value)) if value.is_nan()));
    }

    #[test]
    fn other_words_are_refused() {
        let huge = "9".repeat(50);
        for text in ["", "+", "--1", "0x", "0x-1", "1,,2", "1+j", "zeros:", "ones:1,2,3,4,5,6,7,8,9", "local:-1", &huge]
        {
            assert!(parse(text.as_ref()).is_err(), "{text}");
        }
    }
}
