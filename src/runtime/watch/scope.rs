//! What is in force where an operation is made: names, order, recordings, hooks and profiles.
//!
//! A scope never changes: entering one makes another. Rust keeps the current one for each thread, and the Python package
//! for each task, through an [`Embedder`].

use std::cell::{Cell, RefCell};
use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use super::operation::{Operation, SourceLine, joined};
use super::profile::Profile;
use crate::error::{Result, error};
use crate::runtime::graph::Graph;

/// The scopes and watchers that exist in any thread.
static OPEN: AtomicUsize = AtomicUsize::new(0);
static EMBEDDER: OnceLock<&'static dyn Embedder> = OnceLock::new();

thread_local! {
    static SCOPE: RefCell<Scope> = RefCell::default();
    static CALLER: Cell<Option<&'static Location<'static>>> = const { Cell::new(None) };
    static WATCHERS: RefCell<Vec<Watcher>> = RefCell::default();
}

/// False when no operation needs a second look, which is all that an ordinary launch pays for.
#[inline]
pub fn any_open() -> bool {
    OPEN.load(Relaxed) != 0
}

/// Another language, which keeps the current scope in its own way.
pub trait Embedder: Sync {
    /// The scope and the watchers of the caller.
    fn context(&self) -> (Scope, Vec<Watcher>);
    /// The line of its program that is calling.
    fn source_line(&self) -> Option<SourceLine>;
}

/// Has `embedder` asked from now on, where the thread has no scope of its own.
pub fn embed(embedder: &'static dyn Embedder) {
    _ = EMBEDDER.set(embedder);
}

/// How a block orders its operations, beyond what they read and write. `true` and `false` convert to the first two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sequence {
    /// Each ends before the next starts.
    Ordered,
    /// They are free among themselves, and the block keeps its place in an enclosing sequence.
    Free,
    /// The enclosing block decides.
    Pass,
}

impl From<bool> for Sequence {
    fn from(ordered: bool) -> Sequence {
        if ordered { Sequence::Ordered } else { Sequence::Free }
    }
}

/// One use of `in_sequence`.
#[derive(Clone, Copy, PartialEq)]
pub struct Block {
    pub id: u64,
    pub ordered: bool,
}

impl Block {
    pub fn new(ordered: bool) -> Block {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Block { id: NEXT.fetch_add(1, Relaxed), ordered }
    }
}

/// The names, order and recordings in force.
#[derive(Clone, Default)]
pub struct Scope {
    pub(in crate::runtime) name: Arc<str>,
    /// The outermost first, here and in `blocks`.
    graphs: Vec<Graph>,
    pub(in crate::runtime) blocks: Vec<Block>,
    pub(in crate::runtime) io: bool,
    _open: Option<Arc<Open>>,
}

struct Open;

impl Drop for Open {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Relaxed);
    }
}

impl Scope {
    fn inner(&self, change: impl FnOnce(&mut Scope)) -> Scope {
        OPEN.fetch_add(1, Relaxed);
        let mut inner = Scope { _open: Some(Arc::new(Open)), ..self.clone() };
        change(&mut inner);
        inner
    }

    /// See [`name_scope`].
    pub fn named(&self, name: &str) -> Scope {
        self.inner(|inner| inner.name = joined(&self.name, name).into())
    }

    /// See [`in_sequence`].
    pub fn in_sequence(&self, sequence: Sequence) -> Scope {
        let block = (sequence != Sequence::Pass).then(|| Block::new(sequence == Sequence::Ordered));
        self.inner(|inner| inner.blocks.extend(block))
    }

    /// See [`io_queue`].
    pub fn on_io_queue(&self) -> Scope {
        self.inner(|inner| inner.io = true)
    }

    /// Opens `graph`, which records what is made in the result until it is closed.
    pub fn recording(&self, graph: &Graph) -> Result<Scope> {
        graph.open(&self.name)?;
        Ok(self.inner(|inner| inner.graphs.push(graph.clone())))
    }

    /// The graphs that are recording, the outermost first. A task can outlive the recording that it began in.
    pub fn graphs(&self) -> impl DoubleEndedIterator<Item = &Graph> {
        self.graphs.iter().filter(|graph| graph.is_recording())
    }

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
pub fn source_line(caller: &Location) -> SourceLine {
    let embedded = EMBEDDER.get().and_then(|embedder| embedder.source_line());
    embedded.unwrap_or_else(|| CALLER.get().unwrap_or(caller).into())
}

/// The caller's scope, and the watchers that are still on.
pub fn context() -> (Scope, Vec<Watcher>) {
    // A destructor may launch while its thread is ending.
    let own = SCOPE.try_with(|scope| scope.borrow().clone()).unwrap_or_default();
    let mut watchers = WATCHERS.try_with(|watchers| watchers.borrow().clone()).unwrap_or_default();
    let (embedded, theirs) = EMBEDDER.get().map(|embedder| embedder.context()).unwrap_or_default();
    let scope = if own._open.is_some() { own } else { embedded };
    watchers.extend(theirs);
    watchers.retain(Watcher::is_on);
    (scope, watchers)
}

/// A hook or a profile. These are apart from scopes, since they need not end in the order in which they began.
#[derive(Clone)]
pub struct Watcher(Arc<Switch>);

struct Switch {
    interest: Interest,
    on: AtomicBool,
}

type HookFunction = dyn Fn(&Operation) -> Result<()> + Send + Sync;

pub enum Interest {
    Hook(Box<HookFunction>),
    Profile(Profile),
}

impl Watcher {
    /// A hook whose error stops the operation.
    pub fn hook(hook: impl Fn(&Operation) -> Result<()> + Send + Sync + 'static) -> Watcher {
        Watcher::new(Interest::Hook(Box::new(hook)))
    }

    /// Adds what runs to `profile`.
    pub fn profile(profile: &Profile) -> Watcher {
        Watcher::new(Interest::Profile(profile.clone()))
    }

    fn new(interest: Interest) -> Watcher {
        OPEN.fetch_add(1, Relaxed);
        Watcher(Arc::new(Switch { interest, on: true.into() }))
    }

    /// False once it has been stopped.
    pub fn is_on(&self) -> bool {
        self.0.on.load(Relaxed)
    }

    pub(super) fn interest(&self) -> &Interest {
        &self.0.interest
    }

    /// Makes it one of this thread's.
    pub fn install(self) -> Watcher {
        WATCHERS.with_borrow_mut(|watchers| watchers.push(self.clone()));
        self
    }

    /// Ends it, in every thread.
    pub fn stop(&self) {
        self.0.stop();
        // Dropped after the borrow has ended, since a hook may own anything.
        _ = WATCHERS.try_with(|watchers| watchers.borrow_mut().extract_if(.., |it| !it.is_on()).collect::<Vec<_>>());
    }
}

impl Switch {
    fn stop(&self) {
        if self.on.swap(false, Relaxed) {
            OPEN.fetch_sub(1, Relaxed);
        }
    }
}

impl Drop for Switch {
    fn drop(&mut self) {
        self.stop();
    }
}

/// The handle of a hook from [`on_launch`]. Dropping it leaves the hook in place.
pub struct Hook(Watcher);

impl std::fmt::Debug for Hook {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hook").finish_non_exhaustive()
    }
}

impl Hook {
    /// Removes the hook.
    pub fn remove(self) {
        self.0.stop();
    }
}

/// Calls `hook` with each operation that this thread makes, once it has been checked and before it runs or is recorded.
/// Replaying a graph makes none.
pub fn on_launch(hook: impl Fn(&Operation) + Send + Sync + 'static) -> Hook {
    let infallible = move |operation: &Operation| {
        hook(operation);
        Ok(())
    };
    Hook(Watcher::hook(infallible).install())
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

fn no_graph() -> crate::Error {
    let opening = if EMBEDDER.get().is_some() { "with pk.graph() as g:" } else { "pykern::graph(|| ...)" };
    error!(Graph, "no graph is being recorded\n  = help: open one with `{opening}`")
}
