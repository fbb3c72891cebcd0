//! Formats the values that a running kernel has printed, as Python would.

use num_bigint::BigInt;
use num_traits::FromPrimitive;
use rustpython_format::FormatSpec;
use rustpython_format::cformat::{CFormatSpec, CFormatType};

use crate::compile::checked::Checked;
use crate::dtype::DType;
use crate::ir::math::round_to;
use crate::ir::{Literal, Piece, Printed, SiteKind, Style};
use crate::passes::lower::reports::from_word;

impl Checked {
    fn pieces(&self, site: u64) -> Option<&[Piece]> {
        if let SiteKind::Print(pieces) = &self.sites.get(site as usize)?.kind { Some(pieces) } else { None }
    }

    /// How many values a record of this `print` holds, if there is such a site.
    pub fn print_arity(&self, site: u64) -> Option<usize> {
        let arity = |piece: &Piece| {
            if let Piece::Value(printed) = piece { 1 + usize::from(printed.dtype.is_complex()) } else { 0 }
        };
        Some(self.pieces(site)?.iter().map(arity).sum())
    }

    /// The text of a `print`, with its line ending.
    pub fn format_print(&self, site: u64, values: &[u64]) -> String {
        let mut words = values.iter();
        let text = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(printed) => {
                let mut next = || from_word(words.next().copied().unwrap_or(0), printed.dtype);
                let first = next();
                format(printed, first, printed.dtype.is_complex().then(next))
            }
        };
        self.pieces(site).into_iter().flatten().map(text).collect()
    }
}

fn format(Printed { dtype, style }: &Printed, value: Literal, imaginary: Option<Literal>) -> String {
    // NumPy formats its floats as the Python floats that they equal.
    let shown_as = if matches!(style, Style::Format(_)) { DType::F64 } else { dtype.part() };
    let plain = match (value, imaginary) {
        (Literal::Float(real), Some(Literal::Float(imaginary))) => {
            let [a, b] = [real, imaginary].map(|part| shortest(part, shown_as).trim_end_matches(".0").to_owned());
            if a == "0" { format!("{b}j") } else { format!("({a}{}{b}j)", if b.starts_with('-') { "" } else { "+" }) }
        }
        (Literal::Float(value), _) => shortest(value, shown_as),
        (Literal::Int(value), _) if *dtype == DType::Bool => if value != 0 { "True" } else { "False" }.into(),
        (Literal::Int(value), _) => value.to_string(),
    };
    let styled = match (style, value) {
        (Style::Format(spec), _) if spec.is_empty() => None,
        (Style::Format(spec), Literal::Int(value)) => {
            FormatSpec::parse(spec).and_then(|spec| spec.format_int(&value.into())).ok()
        }
        (Style::Format(spec), Literal::Float(value)) => {
            FormatSpec::parse(spec).and_then(|spec| spec.format_float(value)).ok()
        }
        (Style::Percent(spec), _) => spec.parse::<CFormatSpec>().ok().map(|spec| match (&spec.format_type, value) {
            (CFormatType::Number(_), Literal::Int(value)) => spec.format_number(&value.into()),
            (CFormatType::Number(_), Literal::Float(value)) if let Some(whole) = BigInt::from_f64(value) => {
                spec.format_number(&whole)
            }
            (CFormatType::Float(_), Literal::Int(value)) => spec.format_float(value as f64),
            (CFormatType::Float(_), Literal::Float(value)) => spec.format_float(value),
            _ => spec.format_string(plain.clone()),
        }),
        (Style::Str, _) => None,
    };
    styled.unwrap_or(plain)
}

/// `str` of a float of this type: the fewest digits that read back as it.
pub fn shortest(value: f64, dtype: DType) -> String {
    if !value.is_finite() {
        return value.to_string().to_lowercase();
    }
    let reads_back = |text: &String| text.parse().is_ok_and(|read| round_to(read, dtype) == value);
    let scientific = match dtype {
        DType::F16 => (0..5).map(|digits| format!("{value:.digits$e}")).find(reads_back).unwrap_or_default(),
        DType::F32 => format!("{:e}", value as f32),
        _ => format!("{value:e}"),
    };
    let largest = match dtype {
        DType::F16 => 1e3,
        DType::F32 => 1e6,
        _ => 1e16,
    };
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if value != 0.0 && !(1e-4..largest).contains(&value.abs()) => {
            format!("{digits}e{exponent:+03}")
        }
        _ => format!("{:?}", scientific.parse().unwrap_or(value)),
    }
}
