//! What sharing a CUDA device with other libraries needs: streams, addresses and their allocators.

use std::sync::Arc;

use pykern::unstable;
use pyo3::prelude::*;

use crate::backend::Backend;
use crate::error::OrRaise;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(cuda_stream, module)?)?;
    module.add_function(wrap_pyfunction!(cuda_device_of, module)?)?;
    module.add_function(wrap_pyfunction!(wait_for_cuda_stream, module)?)?;
    module.add_function(wrap_pyfunction!(set_cuda_allocator, module)?)
}

#[pyfunction]
fn cuda_stream(py: Python, backend: &Backend) -> PyResult<u64> {
    py.detach(|| unstable::cuda_stream(&backend.device)).or_raise()
}

#[pyfunction]
fn cuda_device_of(py: Python, address: u64) -> PyResult<Backend> {
    py.detach(|| unstable::cuda_device_of(address)).map(Backend::from).or_raise()
}

#[pyfunction]
fn wait_for_cuda_stream(py: Python, backend: &Backend, stream: Option<u64>) -> PyResult<()> {
    // SAFETY: `__cuda_array_interface__` promises a live stream.
    py.detach(|| unsafe { unstable::wait_for_cuda_stream(&backend.device, stream) }).or_raise()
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
