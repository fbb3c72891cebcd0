//! What is known of a launch, a copy or a fill besides its memory: its name, scope, arguments and source line.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use crate::error::Error;
use crate::runtime::arrays::arg::Value;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::scalar::Shown;
use crate::runtime::devices::device::Device;
use crate::runtime::devices::suspect::Origin;
use crate::signature::Number;

/// A launch, a copy or a fill, as a hook sees it. It keeps no array alive.
///
/// It displays as `step/saxpy(y=f32[1000] on c, a=2.0)`.
#[derive(Clone)]
pub struct Operation(pub(in crate::runtime) Arc<Description>);

/// What an [`Operation`] does. It displays in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OperationKind {
    /// Runs a kernel.
    Launch,
    /// Copies one array to another.
    Copy,
    /// Gives every element of an array one value.
    Fill,
    /// Runs a graph inside another's recording.
    Graph,
}

#[derive(Clone)]
pub struct Description {
    pub kind: OperationKind,
    pub name: String,
    pub scope: Arc<str>,
    pub arguments: Vec<(String, Argument)>,
    pub source: SourceLine,
    /// `None` for work on the host's own arrays.
    pub device: Option<Device>,
    /// The sizes of the arrays read, and of those written.
    pub bytes: u64,
}

#[derive(Clone)]
pub enum Argument {
    Scalar(Number),
    Array(Layout, Option<Device>),
    Local(usize),
}

/// Where an operation was made.
#[derive(Clone)]
pub struct SourceLine {
    /// As the program names it.
    pub file: Arc<str>,
    /// From 1.
    pub line: u32,
}

impl From<&Location<'_>> for SourceLine {
    fn from(location: &Location) -> SourceLine {
        SourceLine { file: location.file().into(), line: location.line() }
    }
}

impl Argument {
    pub fn of(value: &Value) -> Argument {
        match *value {
            Value::Scalar(number, _) => Argument::Scalar(number),
            Value::Host(view) => Argument::Array(view.layout, None),
            Value::Device { storage, .. } => Argument::Array(storage.layout, Some(storage.device.clone())),
            Value::Local(elements) => Argument::Local(elements),
            Value::Omitted | Value::Compound(_) => {
                unreachable!("an operation is described by its leaves, with defaults filled in")
            }
        }
    }
}

impl Operation {
    /// What it does.
    pub fn kind(&self) -> OperationKind {
        self.0.kind
    }

    /// The kernel's name, or else `copy`, `fill` or `graph`.
    pub fn kernel(&self) -> &str {
        &self.0.name
    }

    /// The names of the enclosing [`name_scope`](crate::name_scope)s, as in `step/forces`.
    pub fn scope(&self) -> &str {
        &self.0.scope
    }

    /// Its scope and kernel, as in `step/forces/kernel`.
    pub fn name(&self) -> String {
        joined(self.scope(), self.kernel())
    }

    /// Each parameter's name, and its argument in words.
    pub fn arguments(&self) -> impl Iterator<Item = (&str, String)> {
        self.0.arguments.iter().map(|(name, argument)| (name.as_str(), argument.to_string()))
    }

    /// The file of the call that made it.
    pub fn file(&self) -> &str {
        &self.0.source.file
    }

    /// The line of that call.
    pub fn line(&self) -> u32 {
        self.0.source.line
    }

    /// Where it runs; `None` where no device takes part.
    pub fn device(&self) -> Option<&Device> {
        self.0.device.as_ref()
    }

    pub(in crate::runtime) fn changed(&self, change: impl FnOnce(&mut Description)) -> Operation {
        let mut description = Description::clone(&self.0);
        change(&mut description);
        Operation(Arc::new(description))
    }

    pub(in crate::runtime) fn place(&self) -> String {
        // Only the interpreter launches without a device.
        let otherwise = if self.kind() == OperationKind::Launch { "python" } else { "host" };
        self.device().map_or(otherwise.into(), Device::to_string)
    }

    /// Adds to an error that it caused.
    pub(in crate::runtime) fn blame(&self, error: Error) -> Error {
        self.0.blame(error)
    }

    /// How it is named in a run in `scope`, having been recorded in a graph that was opened in `base`.
    pub(in crate::runtime) fn rescoped(&self, base: &str, scope: &str) -> Operation {
        let shared = shared_scope(self.scope(), shared_scope(base, scope));
        if shared == scope {
            return self.clone();
        }
        let own = self.scope()[shared.len()..].trim_start_matches('/');
        self.changed(|description| description.scope = joined(scope, own).into())
    }
}

impl Origin for Description {
    fn blame(&self, error: Error) -> Error {
        error.noted(format_args!("in {self}")).noted(format_args!("launched at {}", self.source))
    }
}

pub fn joined(scope: &str, name: &str) -> String {
    if scope.is_empty() || name.is_empty() { format!("{scope}{name}") } else { format!("{scope}/{name}") }
}

/// The scopes that both lie in.
pub fn shared_scope<'a>(a: &'a str, b: &str) -> &'a str {
    let shared = a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b);
    &a[..shared.map(|(name, _)| name.len() + 1).sum::<usize>().saturating_sub(1)]
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments: Vec<_> = self.arguments.iter().map(|(name, argument)| format!("{name}={argument}")).collect();
        write!(f, "{}({})", joined(&self.scope, &self.name), arguments.join(", "))
    }
}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} at {}", self.0.source)
    }
}

impl fmt::Display for OperationKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["launch", "copy", "fill", "graph"][*self as usize])
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Argument::Scalar(number) => Shown(*number).fmt(f),
            Argument::Array(layout, None) => write!(f, "{}{:?}", layout.dtype, layout.shape()),
            Argument::Array(layout, Some(device)) => write!(f, "{}{:?} on {device}", layout.dtype, layout.shape()),
            Argument::Local(elements) => write!(f, "LocalMem({elements})"),
        }
    }
}
