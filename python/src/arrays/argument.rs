//! Turns Python's objects into the arguments of a launch or a copy.

use std::fmt::Display;

use pykern::Arg;
use pykern::unstable::{self, Number, Turn, Writes};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyComplex, PyFloat, PyInt};
use smallvec::SmallVec;

use super::array::Array;
use super::numpy::Numpy;
use super::sharing::{add_chosen_stream, in_turn};
use super::torch::{self, Torch};
use crate::context::backend::{Backend, current_backend};
use crate::error::OrRaise;

const CELL_IN_GRAPH: &str = "error: a graph would keep only the present value of a host array of no dimensions\n  \
                             = help: pass `x[()]` for that value, or `x[None]` as an array that each run reads";

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<LocalMem>()
}

/// The argument for a `Local[T]` parameter: this many elements for each work-item, which their group shares.
#[pyclass(frozen, subclass, module = "pykern")]
pub struct LocalMem {
    #[pyo3(get)]
    elements: usize,
}

#[pymethods]
impl LocalMem {
    #[new]
    fn new(elements: i128) -> PyResult<LocalMem> {
        let refusal = |_| PyValueError::new_err(format!("local memory cannot have {elements} elements"));
        Ok(LocalMem { elements: elements.try_into().map_err(refusal)? })
    }

    fn __getnewargs__(&self) -> (usize,) {
        (self.elements,)
    }

    fn __repr__(&self) -> String {
        format!("LocalMem({})", self.elements)
    }
}

/// Arguments, and the objects whose memory they point to.
#[derive(Default)]
pub struct Arguments<'py> {
    args: SmallVec<[Arg<'py>; 8]>,
    /// For each argument, its object in a form that `Arguments::read` knows, or `None` if it was left out.
    pub objects: SmallVec<[Option<Bound<'py, PyAny>>; 8]>,
    /// Where the first device array lives.
    pub home: Option<Backend>,
    /// A graph takes the present elements of the host arrays that are added, and does not keep them.
    pub are_constants: bool,
    /// The objects are used after this call, so each array must be one that holds on to its memory.
    pub are_kept: bool,
    /// One was an `np.matrix`, whose operators are not an array's.
    pub has_a_matrix: bool,
    /// The places of the arguments that lie in PyTorch's tensors, and those tensors.
    tensors: SmallVec<[(usize, Bound<'py, PyAny>); 4]>,
    /// The streams on which others use the arguments' memory.
    turn: Turn,
    /// A device array with no dimensions is read, and stands for its element as one on the host does.
    reads_lone_elements: bool,
}

impl<'py> Arguments<'py> {
    #[inline]
    pub fn of_launch() -> Self {
        Arguments { reads_lone_elements: true, ..Arguments::default() }
    }

    #[inline]
    pub fn args(&self) -> &[Arg<'_>] {
        &self.args
    }

    /// Where they call for work to run.
    #[inline]
    pub fn backend(&self, py: Python) -> PyResult<Backend> {
        self.home.clone().map_or_else(|| current_backend(py), Ok)
    }

    /// Does `work` in order with the libraries that share the arguments. It writes the first `results` of them and
    /// whatever its kernels write, and PyTorch is told so.
    #[inline(always)]
    pub fn writing<T>(&self, results: usize, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
        let writes = (!self.tensors.is_empty()).then(Writes::track);
        let outcome = in_turn(&self.turn, work);
        // Work that failed may have written some elements.
        let told = writes.map_or(Ok(()), |writes| self.tell_torch(results, &writes));
        outcome.and_then(|outcome| told.map(|()| outcome))
    }

    #[inline(never)]
    fn tell_torch(&self, results: usize, writes: &Writes) -> PyResult<()> {
        let mut written = self.tensors.iter().filter(|&&(at, _)| at < results || writes.reach(&self.args[at]));
        written.try_for_each(|(_, tensor)| torch::move_version(tensor))
    }

    /// Adds a number, a `LocalMem`, or any kind of array. `what` names it in errors, as in "parameter `x`".
    #[inline]
    pub fn push(&mut self, object: Bound<'py, PyAny>, what: &dyn Display) -> PyResult<()> {
        let numpy = Numpy::get(object.py())?;
        match numpy.array(&object) {
            // SAFETY: the object is kept beside the argument.
            Some(elements) => self.args.push(unsafe { elements.to_arg() }),
            None => return self.push_other(object, what),
        }
        if let Some(base) = numpy.base(&object)
            && !(numpy.is_array(&base) && numpy.base(&base).is_none())
        {
            self.find_tensor(&base, what)?;
        }
        self.keep(Some(object));
        Ok(())
    }

    /// Notes the tensor, if any, in which the last argument lies.
    #[inline(never)]
    fn find_tensor(&mut self, owner: &Bound<'py, PyAny>, what: &dyn Display) -> PyResult<()> {
        torch::tensor_behind(owner)?.map_or(Ok(()), |tensor| self.note_tensor(tensor, what))
    }

    /// The last argument lies in it.
    fn note_tensor(&mut self, tensor: Bound<'py, PyAny>, what: &dyn Display) -> PyResult<()> {
        let at = self.args.len() - 1;
        if let Some(addresses) = unstable::addresses(&self.args[at]) {
            torch::check_storage_for_each_run(&tensor, addresses).map_err(|error| {
                PyValueError::new_err(format!("{what} cannot take this array: {}", error.value(tensor.py())))
            })?;
        }
        self.tensors.push((at, tensor));
        Ok(())
    }

    /// Apart from `push`, so that an `ndarray`'s argument is written straight into its place.
    #[inline(never)]
    fn push_other(&mut self, object: Bound<'py, PyAny>, what: &dyn Display) -> PyResult<()> {
        // The first tensor is adopted, which is when PyTorch is found. One that is kept could be given other memory.
        if let Some(torch) = Torch::known(object.py()).filter(|_| !self.are_kept && !unstable::is_recording())
            // SAFETY: the object is kept beside the argument.
            && let Some(arg) = unsafe { torch.host_arg(&object) }?
        {
            self.add(arg, Some(object.clone()));
            return self.note_tensor(object, what);
        }
        // SAFETY: likewise.
        let Some(arg) = (unsafe { self.read(&object) })? else { return self.push_adopted(&object, what) };
        let tensor = object.cast::<Array>().ok().and_then(|array| array.get().tensor.as_ref());
        let tensor = tensor.map(|tensor| tensor.bind(object.py()).clone());
        self.add(arg, Some(object));
        tensor.map_or(Ok(()), |tensor| self.note_tensor(tensor, what))
    }

    /// Leaves a parameter to its default.
    pub fn skip(&mut self) {
        self.add(Arg::default(), None);
    }

    #[inline(always)]
    fn add(&mut self, arg: Arg<'py>, object: Option<Bound<'py, PyAny>>) {
        self.args.push(arg);
        self.keep(object);
    }

    /// Keeps the last argument's object.
    #[inline(always)]
    fn keep(&mut self, object: Option<Bound<'py, PyAny>>) {
        if unstable::any_open()
            && !self.are_constants
            && let (Some(arg), Some(object)) = (self.args.last(), &object)
        {
            crate::context::graphs::keep_while_recording(arg, object);
        }
        self.objects.push(object);
    }

    /// The protocols, and every refusal, are in Python.
    #[cold]
    fn push_adopted(&mut self, object: &Bound<'py, PyAny>, what: &dyn Display) -> PyResult<()> {
        static ADOPT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        static MATRIX: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if crate::kernels::shard::is_distributed(object)? {
            return Err(PyTypeError::new_err(format!(
                "{what} cannot take a distributed array\n  = help: pass its `.get()`"
            )));
        }
        self.has_a_matrix |= object.is_instance(MATRIX.import(object.py(), "numpy", "matrix")?)?;
        let adopt = ADOPT.import(object.py(), "pykern._arrays._protocols", "adopt")?;
        let adopted = adopt.call1((object, what.to_string()))?;
        // SAFETY: the object is kept beside the argument.
        let arg = unsafe { self.read(&adopted) }?.map_or_else(|| of_subclass(&adopted), |arg| Ok(Some(arg)))?;
        let arg = arg.ok_or_else(|| PyTypeError::new_err(format!("{what} cannot take this object")))?;
        self.add(arg, Some(adopted.clone()));
        self.find_tensor(&adopted, what)
    }

    #[cold]
    #[inline(never)]
    fn read_lone_element(&mut self, array: &Bound<'py, PyAny>) -> PyResult<Option<Arg<'py>>> {
        let element = array.get_item(())?;
        if Numpy::get(array.py())?.scalar(&element).is_none() {
            return Ok(None);
        }
        // SAFETY: a scalar's argument is a copy of it.
        unsafe { self.read(&element) }
    }

    /// # Safety
    /// `object` outlives the argument. As with NumPy's own loops, the program keeps threads from racing on an array.
    #[inline(always)]
    unsafe fn read(&mut self, object: &Bound<'py, PyAny>) -> PyResult<Option<Arg<'py>>> {
        let numpy = Numpy::get(object.py())?;
        // SAFETY: the caller's promise.
        let object: &'py Bound<'py, PyAny> = unsafe { &*std::ptr::from_ref(object) };
        Ok(if let Some(elements) = numpy.array(object) {
            // SAFETY: the caller's promise.
            Some(unsafe { elements.to_arg() })
        } else if let Ok(number) = object.cast_exact::<PyFloat>() {
            Some(Arg::float(number.value()))
        } else if object.is_exact_instance_of::<PyInt>() {
            object.extract::<i64>().map(i128::from).or_else(|_| object.extract()).ok().map(Arg::int)
        } else if let Ok(array) = object.cast::<Array>() {
            let elements = &array.get().array;
            if self.reads_lone_elements && elements.shape().is_empty() {
                return self.read_lone_element(object);
            }
            self.home.get_or_insert_with(|| array.get().backend());
            if let Some(others) = elements.others(array.get().stream) {
                // SAFETY: the array keeps its producer, whose protocol promises a live stream.
                unsafe { self.turn.add(elements.device(), others) };
            }
            add_chosen_stream(object.py(), &mut self.turn, elements.device())?;
            // SAFETY: the caller's promise.
            Some(unsafe { elements.as_arg() })
        } else if let Ok(truth) = object.cast_exact::<PyBool>() {
            Some(truth.is_true().into())
        } else if let Ok(number) = object.cast_exact::<PyComplex>() {
            Some(Arg::complex(number.real(), number.imag()))
        } else if let Ok(local) = object.cast::<LocalMem>() {
            Some(pykern::LocalMem::new(local.get().elements).into())
        } else if !self.are_constants && numpy.is_cell(object) && unstable::is_recording() {
            return Err(pykern::Error::Graph(CELL_IN_GRAPH.into())).or_raise();
        } else {
            numpy.scalar(object).map(Arg::from)
        })
    }
}

/// A number whose type is a subclass of Python's, which `adopt` has found to do its arithmetic alike.
fn of_subclass<'a>(object: &Bound<PyAny>) -> PyResult<Option<Arg<'a>>> {
    static FLAG: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let number = if object.is_instance_of::<PyInt>() {
        Number::Int(object.extract()?)
    } else if let Ok(number) = object.cast::<PyFloat>() {
        Number::Float(number.value())
    } else if let Ok(number) = object.cast::<PyComplex>() {
        Number::Complex(number.real(), number.imag())
    } else {
        return Ok(None);
    };
    Ok(Some(unstable::subclass_arg(number, object.is_instance(FLAG.import(object.py(), "enum", "Flag")?)?)))
}
