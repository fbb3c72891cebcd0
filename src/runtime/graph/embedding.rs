//! What another language needs to record graphs in its own way.

use std::sync::Arc;

use super::Graph;
use super::operand::Operand;
use super::recording::Recording;
use crate::error::Result;
use crate::runtime::arg::{Arg, Value};
use crate::runtime::watch::scope::Scope;

/// An empty graph, for [`Scope::recording`] to open.
pub fn new_graph(fuse: bool) -> Graph {
    Graph::of(Recording::new(fuse))
}

/// Ends its recording. One that is not whole can never run.
pub fn close_graph(graph: &Graph, is_whole: bool) -> Result<()> {
    graph.close(is_whole)
}

/// Refuses a graph whose run this thread would wait for in vain, as inside that run.
pub fn check_can_wait(graph: &Graph) -> Result<()> {
    graph.0.runner.check_can_wait()
}

/// As [`Graph::set`] of each, or of none if one fails.
pub fn set_scalars(graph: &Graph, values: &[(&str, &Arg)]) -> Result<()> {
    graph.set_all(values)
}

/// If `array` is the host's and a graph is being recorded, lets that graph's launches and copies use it.
///
/// # Safety
/// Its memory lasts as long as the owner, and nothing else uses it while the graph runs.
pub unsafe fn keep_host_array(array: &Arg, owner: impl FnOnce() -> Arc<dyn Send + Sync>) {
    if let Value::Host(view) = array.value
        && let Some(graph) = Scope::current().graphs().next_back()
    {
        let owner = owner();
        graph.recording().keep(&Operand::Host(view), &owner);
    }
}
