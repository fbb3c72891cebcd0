//! Graphs and their operations.

use std::sync::Arc;

use pykern::unstable::{self, Turn};
use pykern::{Arg, OperationKind};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};

use super::backend::{Backend, INTERPRETER, in_use};
use crate::arrays::argument::Arguments;
use crate::arrays::sharing::{add_chosen_stream, in_turn};
use crate::error::OrRaise;
use crate::threads::without_gil;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(check_readable, module)?)?;
    module.add_function(wrap_pyfunction!(is_recording, module)?)?;
    module.add_class::<Operation>()?;
    module.add_class::<Graph>()
}

/// The base of `pykern.Graph`. Another thread's run holds the graph's lock, so each call lets go of the GIL.
#[pyclass(frozen, subclass, module = "pykern._native")]
pub struct Graph(pub pykern::Graph);

#[pymethods]
impl Graph {
    #[new]
    #[pyo3(signature = (*, fuse = true))]
    fn new(fuse: bool) -> Graph {
        Graph(unstable::new_graph(fuse))
    }

    /// What was recorded, in order.
    #[getter]
    fn operations(&self, py: Python) -> PyResult<Vec<Operation>> {
        unstable::check_can_wait(&self.0).or_raise()?;
        Ok(py.detach(|| self.0.operations()).into_iter().map(Operation).collect())
    }

    /// A drawing for Graphviz. A solid edge comes from shared memory and a dashed one from `in_sequence`. A frame
    /// surrounds launches that are fused.
    fn to_dot(&self, py: Python) -> PyResult<String> {
        unstable::check_can_wait(&self.0).or_raise()?;
        Ok(py.detach(|| self.0.to_dot()))
    }

    fn _close(&self, py: Python, is_whole: bool) -> PyResult<()> {
        py.detach(|| unstable::close_graph(&self.0, is_whole)).or_raise()
    }

    fn _run(&self, py: Python, times: u64) -> PyResult<()> {
        let mut turn = Turn::default();
        in_use(py).iter().try_for_each(|device| add_chosen_stream(py, &mut turn, device))?;
        // SAFETY: the graph is not a Python object.
        in_turn(&turn, || unsafe { without_gil(py, || self.0.run(times)) })
    }

    fn _set<'py>(&self, py: Python<'py>, values: Vec<(String, Bound<'py, PyAny>)>) -> PyResult<()> {
        let mut arguments = Arguments::default();
        arguments.are_constants = true;
        for (name, value) in &values {
            arguments.push(value.clone(), &format_args!("the graph's scalar `{name}`"))?;
        }
        let named: Vec<_> = values.iter().map(|(name, _)| name.as_str()).zip(arguments.args()).collect();
        // SAFETY: arguments are not Python objects.
        unsafe { without_gil(py, || unstable::set_scalars(&self.0, &named)) }
    }
}

/// Has the graph that is being recorded, if there is one, keep the object whose memory `arg` points to.
#[cold]
pub fn keep_while_recording(arg: &Arg, object: &Bound<PyAny>) {
    // SAFETY: an array's memory lasts as long as it does, and the program keeps threads from racing on it.
    unsafe { unstable::keep_host_array(arg, || Arc::new(object.clone().unbind())) };
}

#[pyfunction]
fn check_readable() -> PyResult<()> {
    unstable::check_readable().or_raise()
}

#[pyfunction]
fn is_recording() -> bool {
    unstable::is_recording()
}

/// A launch, a copy or a fill, as a hook sees it. It keeps no array alive.
#[pyclass(frozen, module = "pykern")]
pub struct Operation(pub pykern::Operation);

#[pymethods]
impl Operation {
    /// `"launch"`, `"copy"`, `"fill"`, or `"graph"` for the run of one graph inside another.
    #[getter]
    fn kind(&self) -> String {
        self.0.kind().to_string()
    }

    /// Its scope and kernel, as in `step/forces/kernel`.
    #[getter]
    fn name(&self) -> String {
        self.0.name()
    }

    /// The names of the enclosing `name_scope`s, as in `step/forces`.
    #[getter]
    fn scope(&self) -> &str {
        self.0.scope()
    }

    /// The kernel's name, or else its kind.
    #[getter]
    fn kernel(&self) -> &str {
        self.0.kernel()
    }

    /// For each parameter, its argument in words.
    #[getter]
    fn arguments<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.0.arguments().into_py_dict(py)
    }

    /// The file of the call that made it.
    #[getter]
    fn file(&self) -> &str {
        self.0.file()
    }

    /// The line of that call.
    #[getter]
    fn line(&self) -> u32 {
        self.0.line()
    }

    /// Where it runs, or `None` where no device takes part.
    #[getter]
    fn backend(&self) -> Option<String> {
        let interpreter = || (self.0.kind() == OperationKind::Launch).then(|| INTERPRETER.to_owned());
        self.0.device().map(|device| Backend::from(device.clone()).name()).or_else(interpreter)
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Operation {:?}>", self.0)
    }
}
