//! A readable source, with how to launch each kernel in it, and the line of Python that each of its lines came from.

use std::sync::Arc;

use super::convention::Convention;
use super::literal;
use crate::diagnostic::{Source, Span};
use crate::options::Backend;

pub struct Listing {
    pub backend: Backend,
    /// If it is traced, a line may start with a mark.
    pub(super) text: String,
    pub(super) sources: Vec<Arc<Source>>,
    /// The position among those of the kernels' own file.
    pub(super) main: usize,
    pub kernels: Vec<Convention>,
    /// What its compiler must be given, for NumPy's bits.
    pub options: &'static str,
    /// In C, the structs that the kernels' parameters have.
    pub(super) host_types: String,
}

/// A line of Python, counted from zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Origin {
    pub file: usize,
    pub line: usize,
}

/// No text of a user's reaches the start of a line, so this cannot be forged.
const MARK: char = '\u{1}';

/// What starts a line that came from `span`.
pub fn mark(span: Span) -> String {
    format!("{MARK}{} {}{MARK}", span.file, span.start)
}

impl Listing {
    /// Of the kernels' own file, if they have one.
    pub(super) fn file_name(&self) -> Option<&str> {
        self.sources.get(self.main)?.file_name()
    }

    pub fn lines(&self) -> Vec<(Option<Origin>, &str)> {
        let ends = |source: &Arc<Source>| Vec::from_iter(source.text.match_indices('\n').map(|(at, _)| at));
        let line_ends = Vec::from_iter(self.sources.iter().map(ends));
        let traced = |line| {
            let (place, text) = str::strip_prefix(line, MARK)?.split_once(MARK)?;
            let (file, start) = place.split_once(' ')?;
            let (file, start): (usize, usize) = (file.parse().ok()?, start.parse().ok()?);
            Some((Some(Origin { file, line: line_ends.get(file)?.partition_point(|&end| end < start) }), text))
        };
        self.text.lines().map(|line| traced(line).unwrap_or((None, line))).collect()
    }

    pub fn source(&self) -> String {
        self.lines().into_iter().flat_map(|(_, text)| [text, "\n"]).collect()
    }

    /// The source, in which compilers and debuggers name the Python's lines.
    pub fn source_with_line_directives(&self) -> String {
        let (mut out, mut last, mut expected) = (String::new(), None::<Origin>, None);
        for (origin, text) in self.lines() {
            if let Some(Origin { file, line }) = origin.filter(|_| origin != expected) {
                out += &format!("#line {}", line + 1);
                if last.is_none_or(|last| last.file != file) {
                    out += &format!(" \"{}\"", literal::escaped(&self.sources[file].name));
                }
                out.push('\n');
            }
            last = origin.or(last);
            expected = origin.or(expected).map(|own: Origin| Origin { line: own.line + 1, ..own });
            out.extend([text, "\n"]);
        }
        out
    }
}
