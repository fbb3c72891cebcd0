//! Operations that are recorded once and replayed.
//!
//! Recording checks and compiles each one (`call`, `transfer`) and finds what it must follow (`recording`, `order`). Closing the
//! recording makes a `plan`, with `fusion` and `batch`es, which `replay` runs.

mod action;
mod batch;
mod call;
mod dot;
pub mod embedding;
mod fusion;
pub mod interpreted;
mod operand;
mod order;
mod pace;
mod plan;
mod recording;
mod replay;
mod runner;
mod scalars;
mod transfer;

use std::fmt;
use std::panic::Location;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(super) use self::action::Action;
pub(super) use self::call::Call;
use self::recording::Recording;
use self::replay::Replay;
use self::runner::Runner;
use self::scalars::Change;
pub(super) use self::transfer::Transfer;
use super::arg::{Arg, Value};
use super::watch::operation::{Argument, Operation, OperationKind};
use super::watch::scope::{self, Scope};
use super::watch::{self, Profiles, Site};
use crate::error::{Result, error};
use crate::signature::Number;

/// Launches, copies and fills that were checked once and can be run many times. [`graph`] records one.
///
/// It keeps its arrays alive. Clones are the same graph, and its runs take turns. A run writes its arrays whoever
/// holds them: another thread that reads one meanwhile gets unspecified values.
#[derive(Clone)]
pub struct Graph(Arc<Shared>);

struct Shared {
    is_recording: AtomicBool,
    recording: Mutex<Recording>,
    runner: Runner,
}

/// Records what this thread launches, copies and fills in `body`, in place of running it.
///
/// Its launches take [`DeviceArray`](crate::DeviceArray)s, since a graph outlives any borrow.
///
/// ```
/// # use pykern::{Device, Kernel, args};
/// # let scale = Kernel::new("@kernel\ndef scale(x: Array[f32], a: f32):\n    x[global_id(0)] *= a\n")?;
/// let mut x = Device::open("c")?.array(&[1.0_f32, 2.0])?;
/// let step = pykern::graph(|| scale.launch(args![&mut x, 2.0]))?;
/// step.run(3)?;
/// step.set("a", 0.5)?;
/// step.run(1)?;
/// assert_eq!(x.to_vec()?, [4.0, 8.0]);
/// # Ok::<(), pykern::Error>(())
/// ```
pub fn graph(body: impl FnOnce() -> Result<()>) -> Result<Graph> {
    Graph::of(Recording::new(true)).record_all(body)
}

/// As [`graph`], but each launch stays a pass of its own, and so has its own row in a profile.
pub fn graph_unfused(body: impl FnOnce() -> Result<()>) -> Result<Graph> {
    Graph::of(Recording::new(false)).record_all(body)
}

impl Graph {
    /// Runs the operations `times` times. Inside another graph's recording, that is recorded, with the present scalars.
    ///
    /// As with a launch, work on device arrays may only be queued when this returns. A fault ends the run, and the
    /// arrays that the graph writes then hold unspecified values.
    #[track_caller]
    pub fn run(&self, times: u64) -> Result<()> {
        let site = if scope::any_open() { Site::of(Location::caller()) } else { None };
        match &site {
            Some(site) if let Some(outer) = site.graph() => self.run_inside(outer, times, site),
            Some(site) => self.replay(times, &site.scope.name, &site.profiles()),
            None => self.replay(times, "", &Profiles::default()),
        }
    }

    /// Gives a new value to each scalar parameter that is called `name`. Scopes or a kernel before the name, as in
    /// `forces/dt` or `saxpy/a`, narrow the choice. The value must fit the type that the parameter was recorded with.
    ///
    /// If a launch was recorded with no checks, its promise not to fault must hold for the new value too.
    pub fn set<'a>(&self, name: &str, value: impl Into<Arg<'a>>) -> Result<()> {
        self.set_all(&[(name, &value.into())])
    }

    /// The operations in the order of their recording.
    pub fn operations(&self) -> Vec<Operation> {
        self.recording().entries.iter().map(|entry| entry.operation.clone()).collect()
    }

    /// A drawing for Graphviz. A solid edge comes from shared memory and a dashed one from
    /// [`in_sequence`](crate::in_sequence). A frame surrounds launches that are fused.
    pub fn to_dot(&self) -> String {
        let mut recording = self.recording();
        if !self.is_recording() {
            // A run reports what cannot be planned.
            _ = recording.make_plan(&Profiles::default());
        }
        dot::draw(&recording.entries, recording.plan.as_ref().map_or(&[], |plan| &plan.steps))
    }

    /// Ends a recording that [`Scope::recording`] began.
    fn close(&self, is_whole: bool) -> Result<()> {
        let profiles = Profiles::current();
        let mut recording = self.recording();
        self.0.is_recording.store(false, Relaxed);
        recording.is_broken |= !is_whole;
        if is_whole { recording.make_plan(&profiles) } else { Ok(()) }
    }

    /// As [`set`](Self::set) of each, or of none if one fails.
    fn set_all(&self, values: &[(&str, &Arg)]) -> Result<()> {
        let mut changes = Vec::new();
        for (name, arg) in values {
            let Value::Scalar(value, _) = arg.value else {
                return Err(error!(Type, "`{name}` takes a number: only scalars can be changed between runs"));
            };
            changes.push(Change { name, value, found: false });
        }
        let profiles = if scope::any_open() { Profiles::current() } else { Profiles::default() };
        self.between_runs()?.set(&mut changes, &profiles)
    }

    fn of(recording: Recording) -> Graph {
        Graph(Arc::new(Shared {
            is_recording: false.into(),
            recording: Mutex::new(recording),
            runner: Runner::default(),
        }))
    }

    fn recording(&self) -> MutexGuard<'_, Recording> {
        self.0.recording.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn between_runs(&self) -> Result<MutexGuard<'_, Recording>> {
        self.0.runner.check_can_wait().map(|()| self.recording())
    }

    fn record_all(self, body: impl FnOnce() -> Result<()>) -> Result<Graph> {
        let recorded = Scope::current().recording(&self)?.around(body);
        let closed = self.close(recorded.is_ok());
        recorded.and(closed).map(|()| self)
    }

    pub(super) fn is_recording(&self) -> bool {
        self.0.is_recording.load(Relaxed)
    }

    pub(super) fn open(&self, base: &Arc<str>) -> Result<()> {
        let mut recording = self.between_runs()?;
        if self.0.is_recording.swap(true, Relaxed) {
            return Err(error!(Graph, "this graph is already being recorded"));
        }
        (recording.base, recording.plan) = (base.clone(), None);
        Ok(())
    }

    pub(super) fn record(&self, scope: &Scope, operation: Operation, action: Action) -> Result<()> {
        self.still_open()?.record(scope, operation, action)
    }

    /// A thread that was lent the scope can find that the block has just ended.
    fn still_open(&self) -> Result<MutexGuard<'_, Recording>> {
        let recording = self.recording();
        if self.is_recording() { Ok(recording) } else { Err(error!(Graph, "the graph's recording has ended")) }
    }

    fn runnable(&self) -> Result<MutexGuard<'_, Recording>> {
        let recording = self.between_runs()?;
        if self.is_recording() {
            return Err(error!(
                Graph,
                "a graph cannot run while it is being recorded\n  = help: run it after its block"
            ));
        }
        if recording.is_broken {
            return Err(error!(Graph, "this graph cannot run, since an error ended its recording"));
        }
        Ok(recording)
    }

    fn replay(&self, times: u64, scope: &str, profiles: &Profiles) -> Result<()> {
        let mut recording = self.runnable()?;
        recording.make_plan(profiles)?;
        let (Recording { plan, entries, base, .. }, _running) = (&*recording, self.0.runner.start());
        plan.iter().try_for_each(|plan| Replay::new(plan, entries, base, scope, profiles).run(times))
    }

    fn run_inside(&self, outer: &Graph, times: u64, site: &Site) -> Result<()> {
        let inner = self.runnable()?.copy();
        let count = vec![("times".to_owned(), Argument::Scalar(Number::Int(times.into())))];
        let operation = watch::operation(site.describe(OperationKind::Graph, "graph", count), None, 0);
        site.announce(&operation)?;
        outer.still_open()?.record_runs(&site.scope, operation, inner, times)
    }
}

impl PartialEq for Graph {
    fn eq(&self, other: &Graph) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Graph {}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Graph").field(&self.operations()).finish()
    }
}
