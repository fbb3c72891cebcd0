//! Scopes and observers as values. The package keeps them in context variables, and the library asks it for them.

use pykern::Sequence;
use pykern::unstable::{self, Embedder, SourceLine};
use pyo3::prelude::*;

use super::graphs::{Graph, Operation};
use crate::error::{OrRaise, carry};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(embed, module)?)?;
    module.add_class::<Scope>()?;
    module.add_class::<Observer>()
}

#[pyclass(frozen, module = "pykern._native")]
#[derive(Default)]
struct Scope {
    scope: unstable::Scope,
    /// The objects that stand for its graphs.
    graphs: Vec<Py<Graph>>,
}

impl Scope {
    fn with(&self, py: Python, scope: unstable::Scope) -> Scope {
        Scope { scope, graphs: self.graphs.iter().map(|graph| graph.clone_ref(py)).collect() }
    }
}

#[pymethods]
impl Scope {
    #[new]
    fn new() -> Scope {
        Scope::default()
    }

    fn named(&self, py: Python, name: &str) -> Scope {
        self.with(py, self.scope.named(name))
    }

    fn in_sequence(&self, py: Python, ordered: Option<bool>) -> Scope {
        self.with(py, self.scope.in_sequence(ordered.map_or(Sequence::Pass, Sequence::from)))
    }

    fn on_io_queue(&self, py: Python) -> Scope {
        self.with(py, self.scope.on_io_queue())
    }

    fn recording(&self, py: Python, graph: Py<Graph>) -> PyResult<Scope> {
        let mut inner = self.with(py, py.detach(|| self.scope.recording(&graph.get().0)).or_raise()?);
        inner.graphs.push(graph);
        Ok(inner)
    }

    /// Of the current scope.
    fn graph(&self, outermost: bool) -> PyResult<Option<&Py<Graph>>> {
        let wanted = if outermost { pykern::get_main_graph() } else { pykern::get_current_graph() }.or_raise()?;
        Ok(self.graphs.iter().find(|graph| graph.get().0 == wanted))
    }
}

#[pyclass(frozen, module = "pykern._native")]
pub struct Observer(pub unstable::Observer);

#[pymethods]
impl Observer {
    #[new]
    fn of_hook(hook: Py<PyAny>) -> Observer {
        Observer(unstable::Observer::hook(move |operation| {
            Python::attach(|py| hook.call1(py, (Operation(operation.clone()),)).map(drop).map_err(carry))
        }))
    }

    #[getter]
    fn is_on(&self) -> bool {
        self.0.is_on()
    }

    /// Makes it the whole thread's.
    fn install(&self) {
        self.0.clone().install();
    }

    fn stop(&self) {
        self.0.stop();
    }
}

/// The context variables are read without running Python code, where a signal's exception could be lost.
struct Package {
    scope: Py<PyAny>,
    observers: Py<PyAny>,
}

impl Embedder for Package {
    fn context(&self) -> (unstable::Scope, Vec<unstable::Observer>) {
        let ask = |py: Python| -> PyResult<_> {
            let get = pyo3::intern!(py, "get");
            let scope: Py<Scope> = self.scope.call_method0(py, get)?.extract(py)?;
            let observers: Vec<Py<Observer>> = self.observers.call_method0(py, get)?.extract(py)?;
            Ok((scope.get().scope.clone(), observers.iter().map(|observer| observer.get().0.clone()).collect()))
        };
        Python::try_attach(ask).and_then(Result::ok).unwrap_or_default()
    }

    /// The innermost frame that is not the package's own, nor that by which PyTorch leaves the package untraced.
    fn source_line(&self) -> Option<SourceLine> {
        let ask = |py: Python| -> PyResult<_> {
            let mut frame = py.import(pyo3::intern!(py, "sys"))?.call_method0(pyo3::intern!(py, "_getframe"))?;
            let is_ours = |frame: &Bound<PyAny>| {
                let module = frame.getattr(pyo3::intern!(py, "f_globals"))?.get_item(pyo3::intern!(py, "__name__"))?;
                Ok::<_, PyErr>(
                    module.extract::<&str>()?.starts_with("pykern.") || module.eq("torch._dynamo.eval_frame")?,
                )
            };
            while is_ours(&frame).unwrap_or(false) {
                frame = frame.getattr(pyo3::intern!(py, "f_back"))?;
            }
            let file = frame.getattr(pyo3::intern!(py, "f_code"))?.getattr(pyo3::intern!(py, "co_filename"))?.str()?;
            let line = frame.getattr(pyo3::intern!(py, "f_lineno"))?.extract()?;
            Ok(SourceLine { file: file.to_string_lossy().into(), line })
        };
        Python::try_attach(ask)?.ok()
    }
}

/// Takes the context variables that hold a `Scope` and a tuple of `Observer`s.
#[pyfunction]
fn embed(scope: Py<PyAny>, observers: Py<PyAny>) {
    unstable::embed(Box::leak(Box::new(Package { scope, observers })));
}
