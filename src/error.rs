//! The one error type.

use std::fmt;

use crate::compile::Report;
use crate::driver::DriverError;
use crate::report::{self, Diagnostic, Location};

/// Why something could not be done. Each variant holds the whole [report](Error::report). `Display` prints that without
/// its first `error: `, which `main`, `anyhow` and their kin put there themselves.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The source is not a kernel that pykern can compile.
    Compile(String),
    /// A launch was given too many or too few arguments, or one of the wrong type. Nothing ran.
    Type(String),
    /// A number, a size, a shape or a name is not allowed. Nothing ran.
    Value(String),
    /// A running kernel failed a check. The arrays that it writes hold unspecified values; the device is still usable.
    Fault(String),
    /// A device, a driver or the C compiler is missing, has failed or is out of memory.
    Backend(String),
    /// A file could not be read or removed.
    Io(String),
    /// A graph was needed and none is being recorded, or something was done that a recording does not allow.
    Graph(String),
}

/// The result of anything in pykern that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Makes an [`Error`] of the given variant from a format string.
macro_rules! error {
    ($variant:ident, $($format:tt)+) => {
        $crate::error::Error::$variant(format!("error: {}", format_args!($($format)+)))
    };
}
pub(crate) use error;

impl Error {
    /// The message as the command prints it, starting with `error: `.
    pub fn report(&self) -> &str {
        use Error::*;
        let (Compile(report) | Type(report) | Value(report) | Fault(report) | Backend(report) | Io(report)
        | Graph(report)) = self;
        report
    }

    /// Each mistake that it reports, in order.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        report::diagnostics(self.report())
    }

    /// The place in a kernel's source of the first mistake, or of the fault.
    pub fn location(&self) -> Option<Location> {
        self.diagnostics().into_iter().next()?.location
    }

    /// Adds a note, in line with those that the message ends with.
    pub(crate) fn noted(mut self, note: fmt::Arguments) -> Error {
        use Error::*;
        let (Compile(message) | Type(message) | Value(message) | Fault(message) | Backend(message) | Io(message)
        | Graph(message)) = &mut self;
        let last = message.lines().last().unwrap_or_default();
        let indent = if last.trim_start().starts_with("= ") { last.len() - last.trim_start().len() } else { 2 };
        *message += &format!("\n{}= note: {}", " ".repeat(indent), note.to_string().replace(char::is_control, " "));
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.report().strip_prefix("error: ").unwrap_or(self.report()))
    }
}

/// Prints the message too, since `unwrap` and `main` show this, and carets need their lines.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
impl From<Report> for Error {
    fn from(report: Report) -> Error {
        Error::Compile(report.0)
    }
}

#[doc(hidden)]
impl From<DriverError> for Error {
    fn from(error: DriverError) -> Error {
        error!(Backend, "{}", error.0)
    }
}
