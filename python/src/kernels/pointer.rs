//! A CPU function behind a C function pointer.

use pykern::unstable::{self, CParam, Length, Prototype};
use pyo3::prelude::*;

use super::function::Function;
use crate::arrays::numpy::Numpy;
use crate::error::OrRaise;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Pointer>()
}

#[pyclass(frozen, module = "pykern._native")]
struct Pointer(unstable::Pointer);

/// A dtype or `None`, a shape, whether it is `const`, and its fixed word.
/// A length is a number and whether that is an argument's position.
type Described<'py> = (Option<Bound<'py, PyAny>>, Vec<(usize, bool)>, bool, Option<u64>);

#[pymethods]
impl Pointer {
    /// `result` is a dtype, `None` for `void`, or an ellipsis for the function's own type.
    #[new]
    fn new(
        function: &Function,
        params: Vec<Described>,
        sources: Vec<Option<usize>>,
        result: Bound<PyAny>,
    ) -> PyResult<Pointer> {
        let py = result.py();
        let dtype = |dtype: Option<Bound<PyAny>>| dtype.map(|dtype| Numpy::get(py)?.dtype(&dtype)).transpose();
        let length = |(number, is_position)| if is_position { Length::Argument(number) } else { Length::Fixed(number) };
        let param = |(own, shape, is_const, fixed): Described| {
            Ok(CParam { dtype: dtype(own)?, shape: shape.into_iter().map(length).collect(), is_const, fixed })
        };
        let params = params.into_iter().map(param).collect::<PyResult<_>>()?;
        let result = (!result.is(py.Ellipsis())).then(|| dtype(result.extract()?)).transpose()?;
        let prototype = Prototype { params, sources, result };
        py.detach(|| unstable::Pointer::new(&function.function, prototype, report)).or_raise().map(Pointer)
    }

    #[getter]
    fn address(&self) -> usize {
        self.0.address()
    }

    #[getter]
    fn result(&self, py: Python) -> PyResult<Option<Py<PyAny>>> {
        let numpy = Numpy::get(py)?;
        Ok(self.0.result().map(|dtype| numpy.descriptor(py, dtype)))
    }
}

/// No exception can pass through C, so it goes where those of `ctypes`' own callbacks do.
fn report(error: pykern::Error) {
    Python::try_attach(|py| Err(error).or_raise().unwrap_or_else(|raised| raised.write_unraisable(py, None)));
}
