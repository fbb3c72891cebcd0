//! Puts into words the fault that a running kernel has reported.

use std::fmt::Display;

use super::hazards;
use crate::abi::FaultRecord;
use crate::compile::Report;
use crate::compile::checked::Checked;
use crate::diagnostic::{Diagnostic, Span};
use crate::fault::Fault;
use crate::ir::{Site, SiteKind};
use crate::limits::{self, MAX_AXES};
use crate::signature::Apart;

impl Checked {
    /// The refusal of two arguments that overlap.
    pub fn explain_overlap(&self, apart: &Apart) -> Report {
        let [one, other] = apart.params.map(|at| &self.params[at].name);
        let message =
            format!("`{one}` and `{other}` overlap in memory, and this line writes one while it reads the other");
        let help = "pass a copy of one; or pass the array that both are views of, and take the slices in the kernel";
        Report::new(&[Diagnostic::new(apart.span, message).help(help)], &self.sources)
    }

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
        let mut error = match kind {
            _ if let Some(hazard) = &fault.hazard => self.explain_hazard(hazard),
            &SiteKind::Window { param, axis, writes } => self.outside_window(*span, (param, axis), writes, index),
            SiteKind::Overflow { operation, ty } => hazards::overflow(*span, *operation, *ty, [index, extent]),
            SiteKind::Misfit { from, to } => hazards::misfit(*span, *from, *to, index),
            _ => reason(*span, kind, &index, &extent),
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
        if self.ran_past_multiplied_axes(kind, &fault.record, requested_size) {
            let size = tuple(&requested_size[..self.axes]);
            error = error.help(format!(
                "the launch's size is {size}: unless a global size is given, the first array's further axes are \
                 multiplied into the kernel's last"
            ));
        }
        Report::new(&[error], &self.sources)
    }

    /// As when a kernel for pixels is launched on rows, columns and channels, and its last id runs off the columns.
    fn ran_past_multiplied_axes(&self, kind: &SiteKind, fault: &FaultRecord, size: [i64; MAX_AXES]) -> bool {
        // An array of vectors or matrices has no axes for their elements.
        let rank = |at: usize| self.params[at].ty.rank().saturating_sub(self.params[at].element_shape.len());
        let first = (0..self.params.len()).find(|&at| rank(at) > 0);
        let (SiteKind::Index { array, axis: Some(_) }, Some(first)) = (kind, first) else { return false };
        let (id, size) = (fault.global_id[self.axes - 1], size[self.axes - 1]);
        // If the ids pick its rows and those fit, the launch has a work-item for each row.
        let has_rows = || self.indexed_by_id()[first] >= Some(self.axes) && **array != *self.params[first].name;
        rank(first) > self.axes
            && fault.index == id
            && id < size
            && size.checked_rem(fault.extent) == Some(0)
            && !has_rows()
    }

    /// By site, its message in one line, as a `printf` format that may take the index and then the extent.
    pub fn fault_formats(&self) -> Vec<String> {
        const NUMBER: char = '\u{1}';
        let format = |Site { span, kind }: &Site| {
            let source = &self.sources[span.file as usize];
            let line = source.line_of(*span);
            let words = reason(*span, kind, &NUMBER, &NUMBER);
            let takes_numbers = matches!(kind, SiteKind::Index { .. } | SiteKind::NegativeShift | SiteKind::Lengths);
            let words = words.message().replace('%', "%%").replace(NUMBER, if takes_numbers { "%lld" } else { " " });
            format!("{}:{line}: {words}", source.file_name().unwrap_or(&source.name).replace('%', "%%"))
        };
        self.sites.iter().map(format).collect()
    }
}

/// What went wrong at a site, as far as that can be told without looking at the numbers that it reported.
fn reason(span: Span, kind: &SiteKind, index: &dyn Display, extent: &dyn Display) -> Diagnostic {
    let error = |message: String| Diagnostic::new(span, message);
    match kind {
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
        SiteKind::Lengths => {
            error(format!("the shapes do not match: an axis of length {index} meets one of length {extent}"))
        }
        SiteKind::Invalid(reason) => error(reason.clone()),
        SiteKind::TooDeep => {
            let (calls, mebibytes) = (limits::RECURSION, limits::RECURSION_BYTES >> 20);
            error(format!("recursion is deeper than the limit of {calls} calls or {mebibytes} MiB of stack"))
        }
        SiteKind::Unassigned(name) => hazards::unassigned(span, name),
        SiteKind::SharedUpdate => {
            error("other work-items may update this element too, and no atomic can protect it".into())
                .help("update each field with `+=`, or if no two share an element, write `a[k] = a[k] + v`")
        }
        SiteKind::Overflow { ty, .. } => error(format!("the result does not fit in {ty}")),
        SiteKind::Misfit { to, .. } => error(format!("the value does not fit in {to}")),
        SiteKind::Print(_) | SiteKind::Access(_) | SiteKind::Update | SiteKind::Window { .. } => {
            error("the device failed here".into())
        }
    }
}

pub fn tuple(values: &[i64]) -> String {
    match values {
        [only] => only.to_string(),
        _ => format!("({})", values.iter().map(i64::to_string).collect::<Vec<_>>().join(", ")),
    }
}
