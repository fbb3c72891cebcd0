//! Puts into words the races, the unassigned variables and the overflows that checks find.

use super::faults::tuple;
use super::prints::shortest;
use crate::compile::checked::Checked;
use crate::diagnostic::{Diagnostic, Span};
use crate::dtype::DType;
use crate::fault::{Access, AccessKind, Element, Hazard};
use crate::ir::*;
use crate::signature::ParamType;

impl Checked {
    pub(crate) fn explain_hazard(&self, Hazard { access, earlier, elements }: &Hazard) -> Diagnostic {
        let element = self.element_name(access, elements);
        let Some(earlier) = earlier else {
            return Diagnostic::new(self.sites[access.site].span, format!("`{element}` is read before it is written"))
                .note("local memory is uninitialised at the start of each group")
                .help("write it first, and call `local_barrier()` if another work-item does that");
        };
        let mut both = [earlier, access];
        both.sort_by_key(|access| (self.sites[access.site].span.file, self.sites[access.site].span.start));
        let [first, second] = both.map(|access| self.sites[access.site].span);
        let mut error = Diagnostic::new(second, format!("data race on `{element}`"));
        if first != second {
            error = error.label(first, "the other access");
        }
        for (access, turn) in both.into_iter().zip(["one iteration of the `prange`", "another iteration"]) {
            let verb = match access.kind {
                AccessKind::Read => "reads",
                AccessKind::Write => "writes",
                AccessKind::Atomic | AccessKind::AtomicWrite => "atomically updates",
            };
            let (id, element) = (tuple(&access.global_id[..self.axes]), self.element_name(access, elements));
            let place = self.file_and_line(self.sites[access.site].span);
            let who = if self.in_function { turn.into() } else { format!("work-item {id}") };
            error = error.note(format!("{who} {verb} `{element}` at {place}"));
        }
        if let [one, another, ..] = &elements[..] {
            let [one, another] = [one, another].map(|element| self.subscript(element));
            error = error.note(format!("`{one}` and `{another}` are the same memory"));
        }

        let (name, [ours, theirs]) = (&self.name, both.map(|access| tuple(&access.group_id[..self.axes])));
        let help = if first == second || both.iter().all(|access| access.kind != AccessKind::Read) {
            "give each work-item an element of its own, or make both accesses atomic"
        } else if both.iter().any(|access| access.kind == AccessKind::Atomic) {
            "to take a number from a counter, write `old = atomic_add(a, k, 1)`; to read the total, use a later launch"
        } else {
            "write to another array than is read, or split the work into two launches"
        };
        if self.in_function {
            error.help("use `range`, or give each iteration elements of its own")
        } else if !self.whole_groups {
            error.note(format!("nothing orders the work-items of kernel `{name}`")).help(help)
        } else if ours != theirs {
            error
                .note(format!("they are in groups {ours} and {theirs} of kernel `{name}`, which nothing orders"))
                .help(help)
        } else {
            let help = if first == second { help } else { "call `local_barrier()` between the two" };
            error.note(format!("both are in group {ours} of kernel `{name}`, and no barrier separates them")).help(help)
        }
    }

    /// In the array that the access names, if that is one of the kernel's own.
    fn element_name(&self, access: &Access, elements: &[Element]) -> String {
        let SiteKind::Access(written) = &self.sites[access.site].kind else {
            unreachable!("an access has its own site")
        };
        let named = elements.iter().find(|element| self.array(element).name == *written);
        named.or(elements.first()).map_or(written.to_string(), |element| self.subscript(element))
    }

    /// A helper's local arrays are the kernel's too, so inlining adds none that is watched.
    fn array(&self, element: &Element) -> &Array {
        &self.program.kernel().arrays[element.array]
    }

    fn subscript(&self, element: &Element) -> String {
        let Array { name, shape, .. } = self.array(element);
        let indices: Vec<_> = element.index[..shape.len()].iter().map(i64::to_string).collect();
        format!("{}[{}]", if name.is_empty() { "array" } else { name }, indices.join(", "))
    }

    fn file_and_line(&self, span: Span) -> String {
        self.sources[span.file as usize].place_of(span)
    }
}

pub fn unassigned(span: Span, name: &str) -> Diagnostic {
    Diagnostic::new(span, format!("`{name}` is read before it is assigned"))
        .note("it is unassigned on the path that was taken to here")
        .help("give it a value before the branch or loop")
}

pub fn overflow(span: Span, operation: Operation, ty: ParamType, [a, b]: [i64; 2]) -> Diagnostic {
    let written = match operation {
        Operation::Binary(BinaryOp::Power) if a < 0 => format!("({a}) ** {b}"),
        Operation::Binary(op) => format!("{a} {} {b}", op.symbol()),
        Operation::Unary(UnaryOp::Abs) => format!("abs({a})"),
        Operation::Unary(_) => format!("-({a})"),
    };
    let error = Diagnostic::new(span, format!("signed overflow: {written} does not fit in {ty}"));
    match ty {
        ParamType::Python(_) => error
            .note("a Python `int` has 64 bits in a kernel")
            .help("use a float; or if only the low bits matter, mask them with `&` or compute in `u64`"),
        _ => error.help("use a wider type, or an unsigned one if it is meant to wrap"),
    }
}

/// `word` holds an integer's bits, or a float's. Those of an `f16` are an `f32`'s.
pub fn misfit(span: Span, from: DType, to: ParamType, word: i64) -> Diagnostic {
    let value = match from {
        DType::U64 => (word as u64).to_string(),
        DType::F64 => shortest(f64::from_bits(word as u64), from),
        _ if from.is_float() => shortest(f32::from_bits(word as u32).into(), from),
        _ => word.to_string(),
    };
    let help = match to {
        _ if value == "nan" => "test for it first, with `math.isnan`".into(),
        ParamType::Python(_) if from.is_float() => "clamp it first, or round it to a float with `np.floor`".into(),
        ParamType::Python(_) => "keep it as a `u64`".into(),
        _ if from.is_integer() && to.dtype().is_unsigned() => {
            "use a wider type, or mask it with `&` if it is meant to wrap".to_owned()
        }
        _ => "use a wider type, or clamp it".into(),
    };
    Diagnostic::new(span, format!("conversion overflow: {value} does not fit in {to}")).help(help)
}
