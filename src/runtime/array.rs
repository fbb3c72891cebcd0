//! Arrays that live on a device.

use std::marker::PhantomData;

use super::arg::Arg;
use super::copy::copy;
use super::device::Device;
use super::element::Element;
use super::host::HostArray;
use super::layout::Layout;
use super::storage::Storage;
use super::watch;
use crate::dtype::DType;
use crate::error::{Result, error};

/// An array that stays on a device between launches, in C order. [`Device::array`] and [`Device::zeros`] make one.
///
/// It may be dropped while launches that use it are queued.
#[derive(Debug)]
pub struct DeviceArray<T> {
    pub(super) storage: Storage,
    element: PhantomData<T>,
}

impl Device {
    /// Copies `data` to a new array of one dimension.
    #[track_caller]
    pub fn array<T: Element>(&self, data: &[T]) -> Result<DeviceArray<T>> {
        let mut array = DeviceArray::unset(self, Layout::row(T::DTYPE, data.len()))?;
        array.copy_from(data)?;
        Ok(array)
    }

    /// A new array of zeros, of one to three dimensions.
    #[track_caller]
    pub fn zeros<T: Element>(&self, shape: &[usize]) -> Result<DeviceArray<T>> {
        let storage = Storage::zeros(self, Layout::c_order(T::DTYPE, some_axes(shape)?)?)?;
        Ok(DeviceArray { storage, element: PhantomData })
    }
}

impl<T: Element> DeviceArray<T> {
    fn unset(device: &Device, layout: Layout) -> Result<Self> {
        Ok(DeviceArray { storage: Storage::unset(device, layout)?, element: PhantomData })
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

    /// The same elements in a shape of one to three dimensions.
    pub fn reshape(mut self, shape: &[usize]) -> Result<Self> {
        self.storage.layout = self.storage.layout.reshape(some_axes(shape)?)?;
        Ok(self)
    }

    /// A copy on the same device.
    #[track_caller]
    pub fn try_clone(&self) -> Result<Self> {
        let mut clone = DeviceArray::unset(self.device(), self.storage.layout)?;
        copy(&Arg::from(&mut clone), &Arg::from(self))?;
        Ok(clone)
    }

    /// Replaces every element, after the launches already queued.
    #[track_caller]
    pub fn copy_from(&mut self, data: &[T]) -> Result<()> {
        if data.len() != self.len() {
            return Err(error!(Value, "cannot copy {} elements to an array of {}", data.len(), self.len()));
        }
        let data = HostArray::from(data).reshape(self.shape())?;
        copy(&Arg::from(self), &Arg::from(data))
    }

    /// Replaces every element by that of an array of the same shape, which may be on another device.
    #[track_caller]
    pub fn assign(&mut self, source: &DeviceArray<T>) -> Result<()> {
        copy(&Arg::from(self), &Arg::from(source))
    }

    /// Sets every element, after the launches already queued.
    #[track_caller]
    pub fn fill(&mut self, value: T) -> Result<()> {
        let (origin, shape) = ((&raw const value).cast_mut().cast(), self.shape());
        // SAFETY: every element is `value`, which is only read.
        let values = unsafe { HostArray::from_raw_parts(origin, T::DTYPE, shape, &[0; 3][..shape.len()], false) }?;
        copy(&Arg::from(self), &Arg::from(values))
    }

    /// Waits for the queued launches, and copies the elements to the host.
    ///
    /// It reports a fault in a launch that was queued by this thread, or by the thread that last wrote the array.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        watch::check_readable()?;
        let mut elements = Vec::<T>::new();
        elements.try_reserve_exact(self.len()).map_err(|_| out_of_memory(self.storage.layout.bytes()))?;
        // SAFETY: there is room for them, and zero bits are a valid element.
        unsafe {
            elements.as_mut_ptr().write_bytes(0, self.len());
            elements.set_len(self.len());
        }
        copy(&HostArray::from(&mut elements).reshape(self.shape())?.into(), &Arg::from(self))?;
        Ok(elements)
    }
}

fn some_axes(shape: &[usize]) -> Result<&[usize]> {
    if shape.is_empty() { Err(error!(Value, "an array on a device needs at least one dimension")) } else { Ok(shape) }
}

pub fn out_of_memory(bytes: usize) -> crate::error::Error {
    error!(Backend, "out of memory: cannot allocate {bytes} bytes on the host")
}
