//! Functions that return a value: calling one on the CPU.

use pykern::unstable::{self, Number, ParamType, Part, SourceParam};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyDict, PyTuple};

use super::kernel::Module;
use super::structure::{Described, describe, describe_sources};
use crate::arrays::argument::Arguments;
use crate::arrays::array::returned_array;
use crate::arrays::numpy::Numpy;
use crate::error::OrRaise;
use crate::threads::without_gil;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Function>()
}

/// The dtype and the rank that a parameter is declared with, and whether it has a default.
type Declaration = (Option<Py<PyAny>>, usize, bool);

#[pyclass(frozen, module = "pykern._native")]
pub struct Function {
    pub function: pykern::Function,
    #[pyo3(get)]
    parameters: Vec<String>,
    /// For each of those, whether it is declared as an array.
    #[pyo3(get)]
    are_arrays: Vec<bool>,
}

impl Function {
    /// Adds the objects for its parameters from number `first` on. An ellipsis leaves one to its default.
    pub fn read<'py>(
        &self,
        first: usize,
        objects: Vec<Bound<'py, PyAny>>,
        arguments: &mut Arguments<'py>,
    ) -> PyResult<()> {
        let names = self.parameters.iter().skip(first).map(String::as_str).chain(std::iter::repeat("..."));
        read_named(self.function.name(), names.zip(objects), arguments)
    }
}

pub fn read_named<'a, 'py>(
    function: &str,
    objects: impl Iterator<Item = (&'a str, Bound<'py, PyAny>)>,
    arguments: &mut Arguments<'py>,
) -> PyResult<()> {
    for (name, object) in objects {
        if object.is(object.py().Ellipsis()) {
            arguments.skip();
        } else {
            arguments.push(object, &format_args!("parameter `{name}` of `{function}`"))?;
        }
    }
    Ok(())
}

#[pymethods]
impl Function {
    #[new]
    fn new(py: Python, module: &Module, name: &str) -> PyResult<Function> {
        let function = py.detach(|| module.0.function(name)).or_raise()?;
        let leaves = |param: &SourceParam| match &param.structure {
            Some(structure) => Vec::from_iter(structure.leaves("").iter().map(|leaf| leaf.ty.rank() > 0)),
            None => vec![false],
        };
        let are_arrays = unstable::function_sources(&function).params.iter().flat_map(leaves).collect();
        Ok(Function { parameters: unstable::parameter_names(&function), are_arrays, function })
    }

    #[getter]
    fn name(&self) -> &str {
        self.function.name()
    }

    #[getter]
    fn declared(&self, py: Python) -> PyResult<Vec<Declaration>> {
        let numpy = Numpy::get(py)?;
        let describe = |(ty, has_default): (Option<ParamType>, bool)| {
            (ty.map(|ty| numpy.descriptor(py, ty.dtype())), ty.map_or(0, |ty| ty.rank()), has_default)
        };
        Ok(unstable::parameter_types(&self.function).into_iter().map(describe).collect())
    }

    #[getter]
    fn sources<'py>(&self, py: Python<'py>) -> PyResult<Described<'py>> {
        describe_sources(py, unstable::function_sources(&self.function))
    }

    /// A call's arguments in the order of the parameters, with an ellipsis for each that it leaves out.
    fn in_order<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        keywords: &Bound<'py, PyDict>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let (mut objects, name) = (Vec::from_iter(args), self.function.name());
        for (key, object) in keywords {
            let key: &str = key.extract()?;
            match self.parameters.iter().position(|parameter| parameter == key) {
                None => return Err(PyTypeError::new_err(format!("`{name}` has no parameter `{key}`"))),
                Some(at) if at < args.len() => {
                    return Err(PyTypeError::new_err(format!("parameter `{key}` of `{name}` was given twice")));
                }
                Some(at) => {
                    objects.resize(objects.len().max(at + 1), args.py().Ellipsis().into_bound(args.py()));
                    objects[at] = object;
                }
            }
        }
        Ok(objects)
    }

    /// `assemble(structure, leaves)` makes a result that is more than a number or a tuple of numbers.
    fn call<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        keywords: &Bound<'py, PyDict>,
        assemble: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, mut arguments) = (args.py(), Arguments::default());
        self.read(0, self.in_order(args, keywords)?, &mut arguments)?;
        let args = arguments.args();
        if arguments.has_a_matrix && unstable::has_array_code(&self.function, args).or_raise()? {
            let name = self.function.name();
            return Err(PyTypeError::new_err(format!(
                "`{name}` would treat an `np.matrix` as a plain array\n  = help: pass `np.asarray(m)`, and multiply with `@`"
            )));
        }
        // SAFETY: no Python object is used, and whoever turned the checks off has promised that nothing faults.
        let returned = arguments.writing(0, || unsafe { without_gil(py, || unstable::call(&self.function, args)) })?;
        let mut values = returned.values.into_iter().map(|part| match part {
            Part::Number(number, ty) => scalar(py, number, ty),
            Part::Array(array) => returned_array(py, array, &arguments),
        });
        match returned.is_tuple {
            _ if returned.structure.is_some() => {
                assemble.call1((describe(py, returned.structure.as_ref())?, values.collect::<PyResult<Vec<_>>>()?))
            }
            true => Ok(PyTuple::new(py, values.collect::<PyResult<Vec<_>>>()?)?.into_any()),
            false => values.next().unwrap_or_else(|| Ok(py.None().into_bound(py))),
        }
    }

    fn explain<'py>(&self, args: &Bound<'py, PyTuple>, keywords: &Bound<'py, PyDict>) -> PyResult<String> {
        let (py, mut arguments) = (args.py(), Arguments::default());
        self.read(0, self.in_order(args, keywords)?, &mut arguments)?;
        let args = arguments.args();
        // SAFETY: as for a call.
        arguments.writing(0, || unsafe { without_gil(py, || unstable::explain_call(&self.function, args)) })
    }

    fn source(&self, py: Python) -> PyResult<String> {
        py.detach(|| self.function.source()).or_raise()
    }
}

/// A sized value becomes one of NumPy's scalars, and any other one of Python's.
fn scalar(py: Python<'_>, number: Number, ty: ParamType) -> PyResult<Bound<'_, PyAny>> {
    let plain = plain_number(py, number)?;
    match ty {
        ParamType::Sized(dtype) => Numpy::get(py)?.descriptor(py, dtype).bind(py).getattr("type")?.call1((plain,)),
        _ => Ok(plain),
    }
}

pub fn plain_number(py: Python<'_>, number: Number) -> PyResult<Bound<'_, PyAny>> {
    match number {
        Number::Bool(value) => value.into_bound_py_any(py),
        Number::Int(value) => value.into_bound_py_any(py),
        Number::Float(value) => value.into_bound_py_any(py),
        Number::Complex(re, im) => PyComplex::from_doubles(py, re, im).into_bound_py_any(py),
    }
}
