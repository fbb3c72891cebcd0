//! Arrays that live on a device.

use std::marker::PhantomData;

use super::element::Element;
use super::storage::Storage;
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::runtime::devices::device::Device;

/// An array that stays on a device between launches, in C order. [`Device::array`] and [`Device::zeros`] make one.
///
/// It may be dropped while launches that use it are queued.
#[derive(Debug)]
pub struct DeviceArray<T> {
    pub(in crate::runtime) storage: Storage,
    element: PhantomData<T>,
}

impl<T: Element> DeviceArray<T> {
    /// `storage` holds elements of `T`, in C order.
    pub(in crate::runtime) fn of(storage: Storage) -> Self {
        DeviceArray { storage, element: PhantomData }
    }

    /// Where it lives.
    pub fn device(&self) -> &Device {
        &self.storage.device
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        T::DTYPE
    }

    /// Its extent along each axis.
    pub fn shape(&self) -> &[usize] {
        self.storage.layout.shape()
    }

    /// The number of its elements.
    pub fn len(&self) -> usize {
        self.storage.layout.len()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where its elements are, for other code to use: the host's address on `c`, a `CUdeviceptr` on CUDA, and a `cl_mem`
    /// on OpenCL. It is 0 if there are none.
    ///
    /// Order that code's work with ours by [`Device::on_stream`] or [`Device::synchronize`], and keep the array until
    /// that work has ended.
    pub fn raw_pointer(&self) -> u64 {
        self.storage.place().0
    }

    /// The same elements in a shape of one to eight dimensions.
    pub fn reshape(mut self, shape: &[usize]) -> Result<Self> {
        self.storage.layout = self.storage.layout.reshape(some_axes(shape)?)?;
        Ok(self)
    }
}

pub fn some_axes(shape: &[usize]) -> Result<&[usize]> {
    if shape.is_empty() { Err(error!(Value, "an array on a device needs at least one dimension")) } else { Ok(shape) }
}
