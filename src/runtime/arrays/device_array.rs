//! Arrays that live on a device.

use std::marker::PhantomData;

use super::item::Items;
use super::storage::Storage;
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::options::Backend;
use crate::runtime::devices::device::Device;

/// An array that stays on a device between launches, in C order. [`Device::array`], [`Device::zeros`] and
/// [`Device::records`] make one.
///
/// It may be dropped while launches that use it are queued.
#[derive(Debug)]
pub struct DeviceArray<T> {
    pub(in crate::runtime) storage: Storage,
    pub(in crate::runtime) items: Items,
    element: PhantomData<T>,
}

impl<T> DeviceArray<T> {
    /// `storage` is in C order, and each of its `items` is a `T`: an `Item`, or a record that is `Pod`.
    pub(in crate::runtime) fn of(storage: Storage, items: Items) -> Self {
        DeviceArray { storage, items, element: PhantomData }
    }

    /// Where it lives.
    pub fn device(&self) -> &Device {
        &self.storage.device
    }

    /// The type of its numbers. Records are held as bytes.
    pub fn dtype(&self) -> DType {
        self.storage.layout.dtype
    }

    /// Its extent along each axis, without the axes of an [`Item`](crate::Item).
    pub fn shape(&self) -> &[usize] {
        self.items.split(&self.storage.layout).0
    }

    /// The number of its items.
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where its elements are, for other code to use: the host's address on `c`, a `CUdeviceptr` on CUDA, and a `cl_mem`
    /// on OpenCL, where a view gives that of the whole array. It is 0 if there are none.
    ///
    /// Order that code's work with ours by [`Device::on_stream`] or [`Device::synchronize`], and keep the array until
    /// that work has ended.
    pub fn raw_pointer(&self) -> u64 {
        let (buffer, offset) = self.storage.place();
        if self.device().backend() == Backend::OpenCl { buffer } else { buffer.wrapping_add_signed(offset as i64) }
    }

    /// The same items in another shape. With the axes of an item, there are one to eight.
    pub fn reshape(mut self, shape: &[usize]) -> Result<Self> {
        self.storage.layout = self.items.reshape(&self.storage.layout, some_axes(shape)?)?;
        Ok(self)
    }
}

pub fn some_axes(shape: &[usize]) -> Result<&[usize]> {
    if shape.is_empty() { Err(error!(Value, "an array on a device needs at least one dimension")) } else { Ok(shape) }
}
