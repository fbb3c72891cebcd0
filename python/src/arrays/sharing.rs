//! What sharing a CUDA device with other libraries needs: streams, addresses and their allocators.

use std::sync::Arc;

use pykern::Device;
use pykern::unstable::{self, Others, Turn};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyTuple;

use crate::context::backend::Backend;
use crate::context::variable::ContextVariable;
use crate::error::OrRaise;

/// Holds the handle that a `use_stream` block names. It is made for the first, so other programs never look.
static CHOSEN_STREAM: PyOnceLock<ContextVariable> = PyOnceLock::new();

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(chosen_stream, module)?)?;
    module.add_function(wrap_pyfunction!(cuda_stream, module)?)?;
    module.add_function(wrap_pyfunction!(cuda_device_of, module)?)?;
    module.add_function(wrap_pyfunction!(follow_cuda_stream, module)?)?;
    module.add_function(wrap_pyfunction!(call_in_cuda_context, module)?)?;
    module.add_function(wrap_pyfunction!(set_cuda_allocator, module)?)
}

#[pyfunction]
fn chosen_stream(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    Ok(CHOSEN_STREAM.get_or_try_init(py, || ContextVariable::new(py, "pykern.stream"))?.object.bind(py))
}

/// Within a `use_stream` block, orders the work on `device` with that block's stream.
#[inline]
pub fn add_chosen_stream(py: Python, turn: &mut Turn, device: &Device) -> PyResult<()> {
    if let Some(variable) = CHOSEN_STREAM.get(py)
        && device.backend() == pykern::Backend::Cuda
        && let Some(stream) = variable.value(py)?
    {
        let stream = stream.extract()?;
        // SAFETY: `use_stream` asks for a live stream.
        unsafe { turn.add(device, Others::Stream(stream)) };
    }
    Ok(())
}

/// Does `work` in its turn. An older driver may wait at either end, so those let go of the GIL.
#[inline(always)]
pub fn in_turn<T>(turn: &Turn, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    #[inline(never)]
    fn take(turn: &Turn, step: fn(&Turn) -> pykern::Result<()>) -> pykern::Result<()> {
        Python::attach(|py| py.detach(|| step(turn)))
    }
    if !turn.is_empty() {
        take(turn, Turn::begin).or_raise()?;
    }
    let outcome = work();
    if turn.is_empty() {
        return outcome;
    }
    let ended = take(turn, Turn::end);
    outcome.and_then(|outcome| ended.or_raise().map(|()| outcome))
}

#[pyfunction]
fn cuda_stream(py: Python, backend: &Backend) -> PyResult<u64> {
    py.detach(|| unstable::cuda_stream(&backend.device)).or_raise()
}

#[pyfunction]
fn cuda_device_of(py: Python, address: u64) -> PyResult<Backend> {
    py.detach(|| unstable::cuda_device_of(address)).map(Backend::from).or_raise()
}

/// Makes our next work follow what `stream` holds, or with `None` what every stream of the device does.
#[pyfunction]
fn follow_cuda_stream(py: Python, backend: &Backend, stream: Option<u64>) -> PyResult<()> {
    let mut turn = Turn::default();
    // SAFETY: the array protocols promise a live stream.
    unsafe { turn.add(&backend.device, stream.map_or(Others::All, Others::Stream)) };
    py.detach(|| turn.follow()).or_raise()
}

#[pyfunction]
#[pyo3(signature = (backend, function, *args))]
fn call_in_cuda_context<'py>(
    backend: &Backend,
    function: &Bound<'py, PyAny>,
    args: &Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    unstable::in_cuda_context(&backend.device, || function.call1(args)).or_raise()?
}

/// `allocator(device, bytes)` gives an address and its owner.
#[pyfunction]
fn set_cuda_allocator(allocator: Option<Py<PyAny>>) {
    let allocator = allocator.map(|allocator| {
        Arc::new(move |device, bytes| {
            let given = Python::attach(|py| allocator.bind(py).call1((device, bytes))?.extract::<(u64, Py<PyAny>)>());
            let (address, owner) =
                given.map_err(|error| format!("the GPU allocator failed on {bytes} bytes: {error}"))?;
            Ok((address, Box::new(owner) as Box<dyn Send + Sync>))
        }) as Arc<_>
    });
    // SAFETY: that is what `set_gpu_allocator` asks of an allocator.
    unsafe { unstable::set_cuda_allocator(allocator) };
}
