//! The messages of a report, as data.

use std::fmt;

/// A [warning](crate::on_warning), or one message of an [`Error`](crate::Error), which has several if a file has several
/// mistakes. `Display` prints it whole, without its first `error: ` or `warning: `.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What is wrong, in one line.
    pub message: String,
    /// The place in a kernel's source that it is about.
    pub location: Option<Location>,
    /// What else there is to know.
    pub notes: Vec<String>,
    /// What to do about it.
    pub help: Option<String>,
    /// All of it as the command prints it, with the lines of source.
    pub rendered: String,
}

/// A place in a kernel's source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The path by which the file was opened, or a name such as `<string>`.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(after_level(&self.rendered).unwrap_or(&self.rendered))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Takes apart errors or warnings in the form that `diagnostic.rs` gives them. The public variants of `Error` can hold
/// only that text. It is not ambiguous, since users' text never starts a line of it.
pub fn diagnostics(report: &str) -> Vec<Diagnostic> {
    let lines = Vec::from_iter(report.lines());
    let one = |lines: &[&str]| {
        let remarks = |kind: &'static str| {
            lines.iter().filter_map(move |line| line.trim_start().strip_prefix(kind)).map(str::to_owned)
        };
        Diagnostic {
            message: after_level(lines[0]).unwrap_or(lines[0]).into(),
            location: lines.get(1).copied().and_then(location),
            notes: remarks("= note: ").collect(),
            help: remarks("= help: ").next(),
            rendered: lines.join("\n").trim_end().into(),
        }
    };
    lines.chunk_by(|_, next| after_level(next).is_none()).map(one).collect()
}

fn after_level(text: &str) -> Option<&str> {
    ["error: ", "warning: "].iter().find_map(|level| text.strip_prefix(level))
}

/// From ` --> file:line:column`.
fn location(line: &str) -> Option<Location> {
    let mut parts = line.trim_start().strip_prefix("--> ")?.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some(Location { file: parts.next()?.into(), line, column })
}
