//! Opens, closes and runs graphs, all of which depend on the scope that the caller is in.

use std::panic::Location;
use std::sync::Arc;

use crate::error::Result;
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::graph::handle::Graph;
use crate::runtime::graph::operand::Operand;
use crate::runtime::operation::{Argument, OperationKind};
use crate::runtime::profile::profiles::Profiles;
use crate::runtime::scope::call_site::CallSite;
use crate::runtime::scope::current::open_profiles;
use crate::runtime::scope::open::any_open;
use crate::runtime::scope::state::Scope;
use crate::signature::Number;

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
    record_all(Graph::new(true), body)
}

/// As [`graph`], but each launch stays a pass of its own, and so has its own row in a profile.
pub fn graph_unfused(body: impl FnOnce() -> Result<()>) -> Result<Graph> {
    record_all(Graph::new(false), body)
}

fn record_all(graph: Graph, body: impl FnOnce() -> Result<()>) -> Result<Graph> {
    let recorded = Scope::current().recording(&graph)?.around(body);
    let closed = close_graph(&graph, recorded.is_ok());
    recorded.and(closed).map(|()| graph)
}

impl Graph {
    /// Runs the operations `times` times. Inside another graph's recording, that is recorded, with the present scalars.
    ///
    /// As with a launch, work on device arrays may only be queued when this returns. A fault ends the run, and the
    /// arrays that the graph writes then hold unspecified values.
    #[track_caller]
    pub fn run(&self, times: u64) -> Result<()> {
        let site = if any_open() { CallSite::of(Location::caller()) } else { None };
        match &site {
            Some(site) if let Some(outer) = site.graph() => self.run_inside(outer, times, site),
            Some(site) => self.replay(times, &site.scope.name, &site.profiles()),
            None => self.replay(times, "", &Profiles::default()),
        }
    }

    /// Gives a new value to each scalar parameter that is called `name`. Scopes or a kernel before the name, as in
    /// `forces/dt` or `saxpy/a`, narrow the choice. The value must fit the type that the parameter was recorded with.
    /// A vector or a matrix takes a reference to a Rust array, and a record's field is named as in `settings.dt`.
    ///
    /// If a launch was recorded with no checks, its promise not to fault must hold for the new value too.
    pub fn set<'a>(&self, name: &str, value: impl Into<Arg<'a>>) -> Result<()> {
        set_scalars(self, &[(name, &value.into())])
    }

    fn run_inside(&self, outer: &Graph, times: u64, site: &CallSite) -> Result<()> {
        let inner = self.snapshot()?;
        let count = vec![("times".to_owned(), Argument::Scalar(Number::Int(times.into())))];
        let operation = site.operation(OperationKind::Graph, "graph", count, None, 0);
        site.announce(&operation)?;
        outer.still_open()?.record_runs(&site.scope.name, &site.scope.blocks, operation, inner, times)
    }
}

/// An empty graph, for [`Scope::recording`] to open.
pub fn new_graph(fuse: bool) -> Graph {
    Graph::new(fuse)
}

/// Ends its recording. One that is not whole can never run.
pub fn close_graph(graph: &Graph, is_whole: bool) -> Result<()> {
    graph.close(is_whole, &open_profiles())
}

/// Refuses a graph whose run this thread would wait for in vain, as inside that run.
pub fn check_can_wait(graph: &Graph) -> Result<()> {
    graph.check_can_wait()
}

/// As [`Graph::set`] of each, or of none if one fails.
pub fn set_scalars(graph: &Graph, values: &[(&str, &Arg)]) -> Result<()> {
    graph.set_all(values, &open_profiles())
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
