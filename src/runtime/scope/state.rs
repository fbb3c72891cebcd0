//! The names, order and recordings in force. A scope never changes: entering one makes another.

use std::sync::Arc;

use super::open;
use crate::error::Result;
use crate::runtime::graph::handle::Graph;
use crate::runtime::graph::order::SequenceBlock;
use crate::runtime::operation::joined;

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

/// The names, order and recordings in force.
#[derive(Clone, Default)]
pub struct Scope {
    pub(in crate::runtime) name: Arc<str>,
    /// The outermost first, here and in `blocks`.
    graphs: Vec<Graph>,
    pub(in crate::runtime) blocks: Vec<SequenceBlock>,
    pub(in crate::runtime) io: bool,
    open: Option<Arc<Open>>,
}

/// Counts a scope as open for as long as any clone of it lasts.
struct Open;

impl Drop for Open {
    fn drop(&mut self) {
        open::count_closed();
    }
}

impl Scope {
    fn inner(&self, change: impl FnOnce(&mut Scope)) -> Scope {
        open::count_opened();
        let mut inner = Scope { open: Some(Arc::new(Open)), ..self.clone() };
        change(&mut inner);
        inner
    }

    /// False for the scope that a thread starts in.
    pub(super) fn was_entered(&self) -> bool {
        self.open.is_some()
    }

    /// See [`name_scope`](crate::name_scope).
    pub fn named(&self, name: &str) -> Scope {
        self.inner(|inner| inner.name = joined(&self.name, name).into())
    }

    /// See [`in_sequence`](crate::in_sequence).
    pub fn in_sequence(&self, sequence: Sequence) -> Scope {
        let block = (sequence != Sequence::Pass).then(|| SequenceBlock::new(sequence == Sequence::Ordered));
        self.inner(|inner| inner.blocks.extend(block))
    }

    /// See [`io_queue`](crate::io_queue).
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
}
