//! The graph that users hold: a recording behind a lock, which is either open or ready to run.

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::action::Action;
use super::dot;
use super::order::SequenceBlock;
use super::recording::Recording;
use super::replay::Replay;
use super::runner::Runner;
use super::scalars::Change;
use crate::error::{Result, error};
use crate::runtime::arrays::arg::Arg;
use crate::runtime::operation::Operation;
use crate::runtime::profile::profiles::Profiles;

/// Launches, copies and fills that were checked once and can be run many times. [`graph`](crate::graph) records one.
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

impl Graph {
    /// An empty one, which is not yet open.
    pub(in crate::runtime) fn new(fuses: bool) -> Graph {
        let recording = Mutex::new(Recording::new(fuses));
        Graph(Arc::new(Shared { is_recording: false.into(), recording, runner: Runner::default() }))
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

    /// Ends its recording. One that is not whole can never run.
    pub(in crate::runtime) fn close(&self, is_whole: bool, profiles: &Profiles) -> Result<()> {
        let mut recording = self.recording();
        self.0.is_recording.store(false, Relaxed);
        recording.is_broken |= !is_whole;
        if is_whole { recording.make_plan(profiles) } else { Ok(()) }
    }

    /// As [`set`](Self::set) of each, or of none if one fails.
    pub(in crate::runtime) fn set_all(&self, values: &[(&str, &Arg)], profiles: &Profiles) -> Result<()> {
        let mut changes = Vec::new();
        for (name, arg) in values {
            changes.extend(Change::all_of(name, &arg.value)?);
        }
        self.between_runs()?.set(&mut changes, profiles)
    }

    pub(in crate::runtime) fn recording(&self) -> MutexGuard<'_, Recording> {
        self.0.recording.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(in crate::runtime) fn check_can_wait(&self) -> Result<()> {
        self.0.runner.check_can_wait()
    }

    /// Its operations as they are now, for another graph to run.
    pub(in crate::runtime) fn snapshot(&self) -> Result<Recording> {
        Ok(self.runnable()?.copy())
    }

    fn between_runs(&self) -> Result<MutexGuard<'_, Recording>> {
        self.check_can_wait().map(|()| self.recording())
    }

    pub(in crate::runtime) fn is_recording(&self) -> bool {
        self.0.is_recording.load(Relaxed)
    }

    pub(in crate::runtime) fn open(&self, base: &Arc<str>) -> Result<()> {
        let mut recording = self.between_runs()?;
        if self.0.is_recording.swap(true, Relaxed) {
            return Err(error!(Graph, "this graph is already being recorded"));
        }
        (recording.base, recording.plan) = (base.clone(), None);
        Ok(())
    }

    pub(in crate::runtime) fn record(
        &self,
        blocks: &[SequenceBlock],
        operation: Operation,
        action: Action,
    ) -> Result<()> {
        self.still_open()?.record(blocks, operation, action)
    }

    /// A thread that was lent the scope can find that the block has just ended.
    pub(in crate::runtime) fn still_open(&self) -> Result<MutexGuard<'_, Recording>> {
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

    pub(in crate::runtime) fn replay(&self, times: u64, scope: &str, profiles: &Profiles) -> Result<()> {
        let mut recording = self.runnable()?;
        recording.make_plan(profiles)?;
        let (Recording { plan, entries, base, .. }, _running) = (&*recording, self.0.runner.start());
        plan.iter().try_for_each(|plan| Replay::new(plan, entries, base, scope, profiles).run(times))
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
