//! Puts into words what a running kernel has reported: its faults and its prints.

use num_bigint::BigInt;
use rustpython_format::FormatSpec;
use rustpython_format::cformat::{CFormatSpec, CFormatType};

use super::checked::Checked;
use super::{Report, hazards};
use crate::abi::FaultRecord;
use crate::diagnostic::Diagnostic;
use crate::dtype::DType;
use crate::fault::Fault;
use crate::ir::math::round_to;
use crate::ir::{Literal, Piece, Printed, Site, SiteKind, Style};
use crate::limits;
use crate::limits::MAX_AXES;
use crate::passes::report::from_word;
use crate::signature::ParamType;

impl Checked {
    /// The message for a fault. `requested_size` tells a work-item that rounding added.
    pub fn explain_fault(&self, fault: &Fault, requested_size: [i64; MAX_AXES]) -> Report {
        if let Some(report) = self.explain_in_part(fault, requested_size) {
            return report;
        }
        let in_the_whole = self.in_the_whole(fault);
        let (fault, requested_size) =
            in_the_whole.as_ref().map_or((fault, requested_size), |(fault, size)| (fault, *size));
        let FaultRecord { site, index, extent, global_id, .. } = fault.record;
        let Some(Site { span, kind }) = self.sites.get((site as usize).wrapping_sub(1)) else {
            return Report(format!("error: kernel `{}` failed, and the device lost the place", self.name));
        };
        let error = |message: String| Diagnostic::new(*span, message);
        let mut error = match kind {
            _ if let Some(hazard) = &fault.hazard => self.explain_hazard(hazard),
            SiteKind::Index { array, axis } => {
                let axis = axis.map_or(String::new(), |axis| format!("axis {axis} of "));
                error(format!("index {index} is out of bounds for {axis}`{array}`, which has length {extent}"))
            }
            SiteKind::DivisionByZero => error("integer division or modulo by zero".into()),
            SiteKind::ZeroStep => error("the step of `range` is zero".into()),
            SiteKind::NegativeExponent => {
                error("an integer is raised to a negative power".into()).help("convert it with `float(...)`")
            }
            SiteKind::NegativeShift => error(format!("the shift count {index} is negative")),
            SiteKind::Assert(message) => {
                error(message.as_ref().map_or("assertion failed".into(), |text| format!("assertion failed: {text}")))
            }
            SiteKind::MissingReturn(name) => {
                error(format!("`{name}` ended without returning a value, as it does on other paths"))
            }
            SiteKind::TooDeep => {
                let (calls, mebibytes) = (limits::RECURSION, limits::RECURSION_BYTES >> 20);
                error(format!("recursion is deeper than the limit of {calls} calls or {mebibytes} MiB of stack"))
            }
            &SiteKind::Window { param, axis, writes } => self.outside_window(*span, (param, axis), writes, index),
            SiteKind::Unassigned(name) => hazards::unassigned(*span, name),
            SiteKind::Overflow { operation, ty } => hazards::overflow(*span, *operation, *ty, [index, extent]),
            SiteKind::Misfit { from, to } => hazards::misfit(*span, *from, *to, index),
            SiteKind::Print(_) | SiteKind::Access(_) | SiteKind::Update => error("the device failed here".into()),
        };
        if self.in_function {
            return Report::new(&[error.note(format!("in function `{}`", self.name))], &self.sources);
        }
        // A race has named both of its work-items.
        if fault.hazard.as_ref().is_none_or(|hazard| hazard.earlier.is_none()) {
            error = error.note(format!("in work-item {} of kernel `{}`", tuple(&global_id[..self.axes]), self.name));
        }
        if (0..self.axes).any(|axis| global_id[axis] >= requested_size[axis]) {
            let size = tuple(&requested_size[..self.axes]);
            error = error.help(format!("this work-item exists because the size {size} was rounded up to whole groups: test its id before the work"));
        }
        // As when a kernel for pixels is launched on rows, columns and channels.
        let first_rank = self.params.iter().find_map(|param| match param.ty {
            ParamType::Array { rank, .. } => Some(rank),
            _ => None,
        });
        let (id, size) = (global_id[self.axes - 1], requested_size[self.axes - 1]);
        let is_multiplied = (extent..size).contains(&id) && size.checked_rem(extent) == Some(0);
        if let (SiteKind::Index { axis: Some(_), .. }, Some(rank), true) = (kind, first_rank, is_multiplied)
            && rank > self.axes
        {
            let size = tuple(&requested_size[..self.axes]);
            error = error.help(format!(
                "the launch's size is {size}: unless a global size is given, the first array's further axes are \
                 multiplied into the kernel's last"
            ));
        }
        Report::new(&[error], &self.sources)
    }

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

pub fn tuple(values: &[i64]) -> String {
    match values {
        [only] => only.to_string(),
        _ => format!("({})", values.iter().map(i64::to_string).collect::<Vec<_>>().join(", ")),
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
            (CFormatType::Number(_), Literal::Float(value)) if value.is_finite() => {
                spec.format_number(&BigInt::from(value as i128))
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
