//! Finds the caller's scope. Rust keeps one for each thread, and the Python package one for each task, through an
//! [`Embedder`].

use std::cell::RefCell;
use std::sync::OnceLock;

use super::observer::{self, Observer};
use super::open::any_open;
use super::state::{Scope, Sequence};
use crate::error::{Error, Result, error};
use crate::runtime::graph::handle::Graph;
use crate::runtime::graph::record_copy::unreadable;
use crate::runtime::operation::SourceLine;
use crate::runtime::profile::profiles::Profiles;

static EMBEDDER: OnceLock<&'static dyn Embedder> = OnceLock::new();

thread_local! {
    static SCOPE: RefCell<Scope> = RefCell::default();
}

/// Another language, which keeps the current scope in its own way.
pub trait Embedder: Sync {
    /// The scope and the observers of the caller.
    fn context(&self) -> (Scope, Vec<Observer>);
    /// The line of its program that is calling.
    fn source_line(&self) -> Option<SourceLine>;
}

/// Has `embedder` asked from now on, where the thread has no scope of its own.
pub fn embed(embedder: &'static dyn Embedder) {
    _ = EMBEDDER.set(embedder);
}

impl Scope {
    /// Runs `body` with this as the thread's scope.
    pub(in crate::runtime) fn around<T>(self, body: impl FnOnce() -> T) -> T {
        struct Restore(Scope);
        impl Drop for Restore {
            fn drop(&mut self) {
                SCOPE.set(std::mem::take(&mut self.0));
            }
        }
        let _restore = Restore(SCOPE.replace(self));
        body()
    }

    pub(in crate::runtime) fn current() -> Scope {
        context().0
    }
}

/// The line of the embedder's program that is calling, if there is one.
pub fn embedded_source_line() -> Option<SourceLine> {
    EMBEDDER.get().and_then(|embedder| embedder.source_line())
}

/// The profiles that the caller has open.
pub fn open_profiles() -> Profiles {
    if any_open() { observer::profiles_among(&context().1) } else { Profiles::default() }
}

/// Whether the caller's operations are being recorded, and not run.
pub fn is_recording() -> bool {
    any_open() && Scope::current().graphs().next().is_some()
}

/// Refuses to let the host see an array while the operations that fill it are only being recorded.
pub fn check_readable() -> Result<()> {
    if is_recording() { Err(unreadable()) } else { Ok(()) }
}

/// The caller's scope, and the observers that are still on.
pub fn context() -> (Scope, Vec<Observer>) {
    // A destructor may launch while its thread is ending.
    let own = SCOPE.try_with(|scope| scope.borrow().clone()).unwrap_or_default();
    let mut observers = observer::installed();
    let (embedded, theirs) = EMBEDDER.get().map(|embedder| embedder.context()).unwrap_or_default();
    let scope = if own.was_entered() { own } else { embedded };
    observers.extend(theirs);
    observers.retain(Observer::is_on);
    (scope, observers)
}

/// Runs `body`, whose operations have `name/` before their names in errors, profiles and drawings. Scopes nest.
pub fn name_scope<T>(name: &str, body: impl FnOnce() -> T) -> T {
    Scope::current().named(name).around(body)
}

/// Runs `body`, and orders the operations that it records. Results are always those of program order.
pub fn in_sequence<T>(sequence: impl Into<Sequence>, body: impl FnOnce() -> T) -> T {
    Scope::current().in_sequence(sequence.into()).around(body)
}

/// Runs `body`, and puts the copies that it records on a queue of their own, where they overlap with kernels.
pub fn io_queue<T>(body: impl FnOnce() -> T) -> T {
    Scope::current().on_io_queue().around(body)
}

/// The innermost graph that this thread is recording.
pub fn get_current_graph() -> Result<Graph> {
    Scope::current().graphs().next_back().cloned().ok_or_else(no_graph)
}

/// The outermost graph that this thread is recording.
pub fn get_main_graph() -> Result<Graph> {
    Scope::current().graphs().next().cloned().ok_or_else(no_graph)
}

fn no_graph() -> Error {
    let opening = if EMBEDDER.get().is_some() { "with pk.graph() as g:" } else { "pykern::graph(|| ...)" };
    error!(Graph, "no graph is being recorded\n  = help: open one with `{opening}`")
}
