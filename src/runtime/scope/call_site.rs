//! The place where an operation is made: its scope, its line in the user's program, and the hooks and profiles there.

use std::cell::Cell;
use std::panic::Location;
use std::sync::Arc;

use super::current;
use super::observer::{self, Interest, Observer};
use super::state::Scope;
use crate::error::{Error, Result};
use crate::runtime::devices::device::Device;
use crate::runtime::graph::handle::Graph;
use crate::runtime::operation::{Argument, Description, Operation, OperationKind, SourceLine, joined};
use crate::runtime::profile::profiles::Profiles;

thread_local! {
    static CALLER: Cell<Option<&'static Location<'static>>> = const { Cell::new(None) };
}

/// Where an operation is being made, and who observes it.
pub struct CallSite {
    pub scope: Scope,
    observers: Vec<Observer>,
    source: SourceLine,
}

impl CallSite {
    /// `None` when what is open belongs to other threads.
    pub fn of(caller: &Location) -> Option<CallSite> {
        let (scope, observers) = current::context();
        let is_observed = !scope.name.is_empty() || !observers.is_empty() || scope.graphs().next().is_some();
        is_observed.then(|| CallSite { source: source_line(caller), scope, observers })
    }

    pub fn graph(&self) -> Option<&Graph> {
        self.scope.graphs().next_back()
    }

    /// An operation that is made here. `bytes` counts the arrays read and those written.
    pub fn operation(
        &self,
        kind: OperationKind,
        name: &str,
        arguments: Vec<(String, Argument)>,
        device: Option<&Device>,
        bytes: u64,
    ) -> Operation {
        let (scope, source, device) = (self.scope.name.clone(), self.source.clone(), device.cloned());
        Operation(Arc::new(Description { kind, name: name.into(), scope, arguments, source, device, bytes }))
    }

    /// Shows an operation to the hooks. They do not see what they make themselves.
    pub fn announce(&self, operation: &Operation) -> Result<()> {
        thread_local!(static IN_HOOK: Cell<bool> = const { Cell::new(false) });
        struct Leave;
        impl Drop for Leave {
            fn drop(&mut self) {
                IN_HOOK.set(false);
            }
        }
        if IN_HOOK.replace(true) {
            return Ok(());
        }
        let _leave = Leave;
        self.observers.iter().filter(|observer| observer.is_on()).try_for_each(|observer| match observer.interest() {
            Interest::Hook(hook) => hook(operation),
            Interest::Profile(_) => Ok(()),
        })
    }

    pub fn profiles(&self) -> Profiles {
        observer::profiles_among(&self.observers)
    }

    /// Adds to an error that came before the operation could be described.
    pub fn blame(&self, name: &str, error: Error) -> Error {
        error.noted(format_args!("in {}, launched at {}", joined(&self.scope.name, name), self.source))
    }
}

/// While it lasts, operations are put down to the line that called one of our algorithms, and not to lines of ours.
pub struct Caller(Option<&'static Location<'static>>);

impl Caller {
    #[track_caller]
    pub fn enter() -> Caller {
        Caller(CALLER.replace(CALLER.get().or(Some(Location::caller()))))
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        CALLER.set(self.0);
    }
}

/// The user's line, for an operation that `caller` makes.
fn source_line(caller: &Location) -> SourceLine {
    current::embedded_source_line().unwrap_or_else(|| CALLER.get().unwrap_or(caller).into())
}
