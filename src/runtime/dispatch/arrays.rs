//! Making, filling and reading arrays on a device. A graph may record each of these.

use std::panic::Location;

use super::copy::{copy, copy_in_scope};
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::limits::MAX_RANK;
use crate::runtime::arrays::any_array::AnyArray;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::arrays::device_array::{DeviceArray, some_axes};
use crate::runtime::arrays::element::Element;
use crate::runtime::arrays::host_array::HostArray;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::storage::Storage;
use crate::runtime::copy::host::out_of_memory;
use crate::runtime::devices::device::Device;
use crate::runtime::scope::current::{check_readable, is_recording};

/// A new array of unspecified elements.
pub fn new_storage(device: &Device, layout: Layout) -> Result<Storage> {
    // What would fill it may be recorded and never run.
    Storage::allocate(device, layout, is_recording())
}

/// An array of zeros that is made while recording starts as zeros in every run.
#[track_caller]
fn zeroed_storage(device: &Device, layout: Layout) -> Result<Storage> {
    let storage = Storage::allocate(device, layout, true)?;
    if is_recording() && layout.len() > 0 {
        record_zeroing(&storage, Location::caller())?;
    }
    Ok(storage)
}

#[cold]
fn record_zeroing(storage: &Storage, caller: &Location) -> Result<()> {
    let zero = 0_u128;
    let shape = if storage.layout.rank == 0 { &[1] } else { storage.layout.shape() };
    let storage = &storage.view(storage.layout.reshape(shape)?, 0)?;
    // SAFETY: every element is the one number, which is as large as any, and is only read.
    let zeros = unsafe {
        let origin = (&raw const zero).cast_mut().cast();
        HostArray::from_raw_parts(origin, storage.layout.dtype, shape, &[0; MAX_RANK][..shape.len()], false)
    }?;
    copy_in_scope(&Arg::on_device(storage, true), &zeros.into(), caller)
}

impl Device {
    /// Copies `data` to a new array of one dimension.
    #[track_caller]
    pub fn array<T: Element>(&self, data: &[T]) -> Result<DeviceArray<T>> {
        let mut array = DeviceArray::of(new_storage(self, Layout::row(T::DTYPE, data.len()))?);
        array.copy_from(data)?;
        Ok(array)
    }

    /// A new array of zeros, of one to eight dimensions.
    #[track_caller]
    pub fn zeros<T: Element>(&self, shape: &[usize]) -> Result<DeviceArray<T>> {
        let storage = zeroed_storage(self, Layout::c_order(T::DTYPE, some_axes(shape)?)?)?;
        Ok(DeviceArray::of(storage))
    }
}

impl<T: Element> DeviceArray<T> {
    /// A copy on the same device.
    #[track_caller]
    pub fn try_clone(&self) -> Result<Self> {
        let mut clone = DeviceArray::of(new_storage(self.device(), self.storage.layout)?);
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
        let values =
            unsafe { HostArray::from_raw_parts(origin, T::DTYPE, shape, &[0; MAX_RANK][..shape.len()], false) }?;
        copy(&Arg::from(self), &Arg::from(values))
    }

    /// Waits for the queued launches, and copies the elements to the host.
    ///
    /// It reports a fault in a launch that was queued by this thread, or by the thread that last wrote the array.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        check_readable()?;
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

impl AnyArray {
    /// A new array in C order, of zeros or else of unspecified elements.
    pub fn new(device: &Device, dtype: DType, shape: &[usize], zeroed: bool) -> Result<AnyArray> {
        let make = if zeroed { zeroed_storage } else { new_storage };
        Ok(AnyArray { storage: make(device, Layout::c_order(dtype, shape)?)?, writable: true })
    }
}
