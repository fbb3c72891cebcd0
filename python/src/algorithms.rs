//! The parallel algorithms. Each writes to an array that the caller has made, of a type that it can ask for here.

use pykern::unstable::{self, Fused, Sorted};
use pykern::{DType, Reduce, Scan};
use pyo3::prelude::*;

use crate::arrays::argument::Arguments;
use crate::arrays::numpy::Numpy;
use crate::context::backend::Backend;
use crate::error::OrRaise;
use crate::kernels::function::{Function, read_named};
use crate::kernels::structure::describe;
use crate::threads::without_gil;

type Object<'py> = Bound<'py, PyAny>;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(mapped, module)?)?;
    module.add_function(wrap_pyfunction!(vectorize, module)?)?;
    module.add_function(wrap_pyfunction!(map_type, module)?)?;
    module.add_function(wrap_pyfunction!(reduce, module)?)?;
    module.add_function(wrap_pyfunction!(scan, module)?)?;
    module.add_function(wrap_pyfunction!(sort, module)?)?;
    module.add_function(wrap_pyfunction!(kernels_source, module)?)?;
    module.add_class::<Op>()?;
    module.add_class::<FusedScan>()
}

fn descriptor(py: Python, dtype: DType) -> PyResult<Py<PyAny>> {
    Ok(Numpy::get(py)?.descriptor(py, dtype))
}

/// The objects that are given, each under its parameter's name.
fn read<'py, const N: usize>(objects: [(&str, Option<Object<'py>>); N]) -> PyResult<Arguments<'py>> {
    let mut arguments = Arguments::default();
    for (name, object) in objects {
        object.map_or(Ok(()), |object| arguments.push(object, &format_args!("`{name}`")))?;
    }
    Ok(arguments)
}

#[pyclass(frozen, module = "pykern._native")]
struct Op(pykern::Op);

#[pymethods]
impl Op {
    #[new]
    fn new(op: &Bound<PyAny>) -> PyResult<Op> {
        match op.cast::<Function>() {
            Ok(function) => Ok(Op((&function.get().function).into())),
            Err(_) => op.extract::<&str>()?.parse().map(Op).or_raise(),
        }
    }

    fn result_type(&self, dtype: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
        let py = dtype.py();
        descriptor(py, unstable::result_type(&self.0, Numpy::get(py)?.dtype(dtype)?).or_raise()?)
    }
}

/// The shape of a vectorized function's results, their types, and what they are the leaves of.
#[pyfunction]
fn mapped<'py>(
    py: Python<'py>,
    function: &Function,
    operands: Vec<Object>,
) -> PyResult<(Vec<usize>, Vec<Py<PyAny>>, Object<'py>)> {
    let mut arguments = Arguments::default();
    function.read(0, operands, &mut arguments)?;
    let mapped = unstable::mapped(&function.function, arguments.args()).or_raise()?;
    let dtypes = mapped.dtypes.into_iter().map(|dtype| descriptor(py, dtype)).collect::<PyResult<_>>()?;
    Ok((mapped.shape, dtypes, describe(py, mapped.structure.as_ref())?))
}

#[pyfunction]
fn vectorize<'py>(
    py: Python,
    backend: &Backend,
    function: &Function,
    out: Vec<Object<'py>>,
    operands: Vec<Object<'py>>,
) -> PyResult<()> {
    let (mut arguments, count) = (Arguments::default(), out.len());
    out.into_iter().try_for_each(|array| arguments.push(array, &"`out`"))?;
    function.read(0, operands, &mut arguments)?;
    let (out, operands) = arguments.args().split_at(count);
    let run = || unstable::vectorize_on(Some(&backend.device), &function.function, out, operands);
    // SAFETY: here and below, arguments are not Python objects.
    arguments.writing(count, || unsafe { without_gil(py, run) })
}

#[pyfunction]
fn map_type(py: Python, map: &Function, args: Vec<Object>) -> PyResult<Py<PyAny>> {
    let mut arguments = Arguments::default();
    map.read(1, args, &mut arguments)?;
    descriptor(py, unstable::map_type(&map.function, arguments.args()).or_raise()?)
}

#[pyfunction]
#[pyo3(signature = (backend, op, out, args, *, initial = None, axis = None, map = None))]
fn reduce<'py>(
    backend: &Backend,
    op: &Op,
    out: Object<'py>,
    args: Vec<Object<'py>>,
    initial: Option<Object<'py>>,
    axis: Option<isize>,
    map: Option<&Function>,
) -> PyResult<()> {
    let (py, initial, mut arguments) = (out.py(), read([("initial", initial)])?, read([("out", Some(out))])?);
    let mut reduce = Reduce::new(op.0.clone()).on(&backend.device);
    reduce = initial.args().iter().map(unstable::again).fold(reduce, Reduce::initial);
    reduce = axis.into_iter().fold(reduce, Reduce::axis);
    match map {
        Some(map) => reduce = map.read(1, args, &mut arguments).map(|()| reduce.map(&map.function))?,
        None => args.into_iter().try_for_each(|x| arguments.push(x, &"`x`"))?,
    }
    let args = arguments.args();
    // SAFETY: as above.
    arguments.writing(1, || unsafe { without_gil(py, || reduce.run_into(unstable::again(&args[0]), &args[1..])) })
}

fn new_scan(backend: &Backend, op: &Op, initial: Option<Object>) -> PyResult<Scan> {
    let scan = Scan::new(op.0.clone()).on(&backend.device);
    Ok(read([("initial", initial)])?.args().iter().map(unstable::again).fold(scan, Scan::initial))
}

/// `arrays` are the result, the values and the segments.
#[pyfunction]
fn scan<'py>(
    backend: &Backend,
    op: &Op,
    arrays: (Object<'py>, Object<'py>, Option<Object<'py>>),
    initial: Option<Object<'py>>,
    exclusive: bool,
    axis: Option<isize>,
) -> PyResult<()> {
    let scan = axis.into_iter().fold(new_scan(backend, op, initial)?.exclusive(exclusive), Scan::axis);
    let (py, arguments) =
        (arrays.0.py(), read([("out", Some(arrays.0)), ("x", Some(arrays.1)), ("segments", arrays.2)])?);
    let [out, x] = [0, 1].map(|at| unstable::again(&arguments.args()[at]));
    let segments = arguments.args().get(2).map(unstable::again);
    let run = || match segments {
        Some(segments) => scan.run_segmented(out, x, segments),
        None => scan.run(out, x),
    };
    // SAFETY: as above.
    arguments.writing(1, || unsafe { without_gil(py, run) })
}

/// Gives `values` in the order of `keys`; with none, the keys themselves or their indices.
#[pyfunction]
fn sort<'py>(
    backend: &Backend,
    out: Object<'py>,
    keys: Object<'py>,
    values: Option<Object<'py>>,
    indices: bool,
    axis: isize,
) -> PyResult<()> {
    let (py, arguments) = (out.py(), read([("out", Some(out)), ("keys", Some(keys)), ("values", values)])?);
    let args = arguments.args();
    let sorted = if indices { Sorted::Indices } else { args.get(2).map_or(Sorted::Keys, Sorted::Values) };
    let run = || unstable::sort_on(Some(&backend.device), &args[0], sorted, &args[1], axis);
    // SAFETY: as above.
    arguments.writing(1, || unsafe { without_gil(py, run) })
}

/// The kernels that have been made for a function or an operator.
#[pyfunction]
fn kernels_source(owner: Object, backend: &str) -> PyResult<String> {
    let op = owner.cast::<Op>().map(|op| op.get().0.clone()).or_else(|_| Op::new(&owner).map(|op| op.0))?;
    owner.py().detach(|| Ok(unstable::kernels_source(&op, backend.parse()?))).or_raise()
}

/// The functions around a scan.
#[pyclass(frozen, module = "pykern._native")]
struct FusedScan {
    fused: Fused,
    #[pyo3(get)]
    names: Vec<String>,
}

impl FusedScan {
    fn read<'py>(&self, objects: Vec<Object<'py>>) -> PyResult<Arguments<'py>> {
        let mut arguments = Arguments::default();
        read_named(self.fused.output.name(), self.names.iter().map(String::as_str).zip(objects), &mut arguments)?;
        Ok(arguments)
    }
}

#[pymethods]
impl FusedScan {
    #[new]
    fn new(input: Option<&Function>, segment: Option<&Function>, output: &Function) -> FusedScan {
        let inner = |function: &Function| function.function.clone();
        let fused = Fused { input: input.map(inner), segment: segment.map(inner), output: inner(output) };
        FusedScan { names: fused.names().into_iter().map(str::to_owned).collect(), fused }
    }

    fn value_type(&self, py: Python, args: Vec<Object>) -> PyResult<Py<PyAny>> {
        descriptor(py, self.fused.value_type(self.read(args)?.args()).or_raise()?)
    }

    fn run(
        &self,
        backend: &Backend,
        op: &Op,
        dtype: Object,
        initial: Option<Object>,
        args: Vec<Object>,
    ) -> PyResult<()> {
        let (py, scan, arguments) = (dtype.py(), new_scan(backend, op, initial)?, self.read(args)?);
        let (dtype, args) = (Numpy::get(py)?.dtype(&dtype)?, arguments.args());
        // SAFETY: as above.
        arguments.writing(0, || unsafe { without_gil(py, || self.fused.run(&scan, dtype, args)) })
    }
}
