//! Kernels for the shards of a launch over distributed arrays.

use pykern::unstable::{self, MAX_AXES, Run, Shard, Window};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::kernel::Compiled;
use super::launch::{arguments_of, size};
use crate::error::OrRaise;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Shardable>()
}

const HOOK: &str = "__pykern_launch__";

pub fn is_distributed(object: &Bound<PyAny>) -> PyResult<bool> {
    object.get_type().hasattr(intern!(object.py(), HOOK))
}

/// Hands a launch whose arguments gave `error` to the first of them that is distributed, if there is one.
#[cold]
pub fn launch_elsewhere<'py>(
    kernel: &Bound<'py, PyAny>,
    args: &Bound<'py, PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
    error: PyErr,
) -> PyResult<()> {
    for argument in args.iter().chain(keywords.into_iter().flatten().map(|(_, value)| value)) {
        if is_distributed(&argument)? {
            return argument.call_method1(intern!(kernel.py(), HOOK), (kernel, args, keywords)).map(drop);
        }
    }
    Err(error)
}

/// The first, the count and the step.
type RunTuple = (i64, i64, i64);

fn run((first, count, step): RunTuple) -> Run {
    Run { first, count, step }
}

#[pyclass(frozen, module = "pykern._native")]
struct Shardable(unstable::Shardable);

#[pymethods]
impl Shardable {
    #[new]
    fn new<'py>(compiled: &Compiled, args: &Bound<'py, PyTuple>, keywords: &Bound<'py, PyDict>) -> PyResult<Shardable> {
        unstable::Shardable::new(&compiled.kernel, arguments_of(compiled, args, keywords)?.args())
            .map(Shardable)
            .or_raise()
    }

    #[getter]
    fn axes(&self) -> usize {
        self.0.axes()
    }

    #[getter]
    fn uses(&self) -> Vec<(bool, bool, Option<&'static str>)> {
        self.0
            .uses()
            .iter()
            .map(|each| (each.reads, each.writes, each.accumulates.map(|combine| combine.name())))
            .collect()
    }

    fn default_size(&self, shapes: Vec<Option<Vec<usize>>>) -> PyResult<[i64; MAX_AXES]> {
        self.0.default_size(&shapes).or_raise()
    }

    fn sizes(
        &self,
        global: &Bound<PyAny>,
        local: &Bound<PyAny>,
    ) -> PyResult<([i64; MAX_AXES], Option<[i64; MAX_AXES]>)> {
        self.0.sizes(size(global, "global_size")?.unwrap_or(1.into()), size(local, "local_size")?).or_raise()
    }

    fn shard(
        &self,
        size: [i64; MAX_AXES],
        ids: [RunTuple; MAX_AXES],
        windows: Vec<Vec<(i64, RunTuple, RunTuple)>>,
    ) -> PyResult<Compiled> {
        let window = |(extent, held, writable)| Window { extent, held: run(held), writable: run(writable) };
        let windows = windows.into_iter().map(|axes| axes.into_iter().map(window).collect()).collect();
        self.0.shard(Shard { size, ids: ids.map(run), windows }).map(Compiled::new).or_raise()
    }
}
