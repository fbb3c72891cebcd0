//! `print` in readable source, as the nearest `printf`. The user's text is escaped, and never a conversion.

use super::literal;
use super::printer::Printer;
use crate::dtype::DType;
use crate::ir::*;

/// The flags and letter of a conversion that C has too.
fn conversion(style: &Style) -> Option<(&str, char)> {
    let spec = match style {
        Style::Str => return None,
        // There `-` is the usual way with signs, and in C it aligns to the left.
        Style::Format(spec) => spec.trim_start_matches('-'),
        Style::Percent(spec) => &spec[1..],
    };
    let letter = spec.chars().next_back().filter(|letter| "dxXoeEfFgG".contains(*letter))?;
    let flags = &spec[..spec.len() - 1];
    flags.trim_start_matches(['+', '-', ' ']).chars().all(|c| c.is_ascii_digit() || c == '.').then_some((flags, letter))
}

impl Printer<'_> {
    pub fn printf(&mut self, site: SiteId, values: &[Expr]) -> String {
        let SiteKind::Print(pieces) = &self.sites[site.0].kind else { unreachable!("a print has a print's site") };
        let (mut format, mut arguments, mut values) = (String::new(), String::new(), values.iter());
        for piece in pieces {
            match piece {
                Piece::Text(text) => format += &literal::escaped(text).replace('%', "%%"),
                Piece::Value(Printed { dtype, .. }) if dtype.is_complex() => {
                    format += "(%g%+gj)";
                    values.by_ref().take(2).for_each(|part| arguments += &format!(", {}", self.exact(part).code));
                }
                Piece::Value(Printed { style, .. }) => {
                    let Some(value) = values.next() else { break };
                    let suits = |&(_, letter): &(&str, char)| "dxXo".contains(letter) != value.ty.is_float();
                    let (flags, letter) =
                        conversion(style).filter(suits).unwrap_or(("", if value.ty.is_float() { 'g' } else { 'd' }));
                    let letter = if letter == 'd' && value.ty.is_unsigned() { 'u' } else { letter };
                    let [long, signed, unsigned] = self.file.dialect.printf_long;
                    let text = self.exact(value).code;
                    let (length, text) = match value.ty {
                        DType::I64 if signed != self.file.dialect.scalar(value.ty) => {
                            (long, format!("({signed})({text})"))
                        }
                        DType::U64 if unsigned != self.file.dialect.scalar(value.ty) => {
                            (long, format!("({unsigned})({text})"))
                        }
                        DType::I64 | DType::U64 => (long, text),
                        _ => ("", text),
                    };
                    format += &format!("%{flags}{length}{letter}");
                    arguments += &format!(", {text}");
                }
            }
        }
        self.file.uses_printf = true;
        if format.is_empty() { "printf(\"%s\", \"\")".into() } else { format!("printf(\"{format}\"{arguments})") }
    }
}
