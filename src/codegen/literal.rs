//! Numbers, comments and strings as text.

use super::dialect::Dialect;
use crate::dtype::DType::{self, *};
use crate::ir::Literal;

/// A literal that has exactly this type, or `int` for a narrower one. A negative one starts with `-`.
pub fn typed(value: Literal, ty: DType, dialect: &Dialect, hexadecimal: bool) -> String {
    match value {
        Literal::Int(value) if ty == Bool => (value != 0).to_string(),
        Literal::Int(value) => {
            let suffix = match ty {
                U32 => "u".into(),
                I64 => dialect.long_suffix.into(),
                U64 => format!("U{}", dialect.long_suffix),
                _ => String::new(),
            };
            match ty.limits() {
                // Its magnitude is no literal of the type.
                Some((least, _)) if value == least && ty.size() >= 4 && ty.is_signed() => {
                    format!("({}{suffix} - 1)", value + 1)
                }
                // Such a large one is a mask or a multiplier, unless it is round.
                _ if hexadecimal && value > 15 || value > i32::MAX.into() && ty.is_unsigned() && value % 1000 != 0 => {
                    format!("0x{value:X}{suffix}")
                }
                _ => format!("{value}{suffix}"),
            }
        }
        Literal::Float(value) => {
            let (sign, cast) =
                (if value.is_sign_negative() { "-" } else { "" }, if ty == F64 { "(double)" } else { "" });
            match ty {
                _ if value.is_nan() => format!("{sign}{cast}NAN"),
                _ if value.is_infinite() => format!("{sign}{cast}INFINITY"),
                F64 => format!("{value:?}"),
                _ => format!("{:?}f", value as f32),
            }
        }
    }
}

/// One line of a `//` comment that cannot reach the next, nor reorder what a reader sees.
pub fn comment(text: &str) -> String {
    let is_unsafe = |c: char| {
        c.is_control() || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let text: String = text.chars().map(|c| if is_unsafe(c) { ' ' } else { c }).collect();
    let text = text.trim_end().replace("??", "? ?");
    let stop = if text.ends_with('\\') { "." } else { "" };
    format!("// {text}{stop}").trim_end().to_owned()
}

/// The inside of a string literal.
pub fn escaped(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'\n' => "\\n".into(),
        b'\t' => "\\t".into(),
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        0 => String::new(),
        _ => format!("\\{byte:03o}"),
    };
    text.bytes().map(escape).collect()
}
