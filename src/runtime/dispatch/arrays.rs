//! Making, filling and reading arrays on a device. A graph may record each of these.

use std::panic::Location;

use bytemuck::Pod;

use super::copy::{copy, copy_in_scope};
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::limits::MAX_RANK;
use crate::runtime::arrays::any_array::AnyArray;
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::arrays::device_array::{DeviceArray, some_axes};
use crate::runtime::arrays::host_array::{HostArray, View};
use crate::runtime::arrays::item::{self, Item, Items};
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
    pub fn array<T: Item>(&self, data: &[T]) -> Result<DeviceArray<T>> {
        let mut array = DeviceArray::of(new_storage(self, item::row_of::<T>(data.len()))?, Items::Numbers(T::RANK));
        array.copy_from(data)?;
        Ok(array)
    }

    /// Copies `#[repr(C)]` structs to a new array of one dimension, for a parameter such as `Array[Particle]`.
    #[track_caller]
    pub fn records<T: Pod>(&self, data: &[T]) -> Result<DeviceArray<T>> {
        let mut array = DeviceArray::of(new_storage(self, item::row_of_records::<T>(data.len()))?, Items::Records);
        array.copy_from(data)?;
        Ok(array)
    }

    /// A new array of zeros. With the axes of an [`Item`], which `shape` leaves out, it has one to eight dimensions.
    #[track_caller]
    pub fn zeros<T: Item>(&self, shape: &[usize]) -> Result<DeviceArray<T>> {
        let layout = Layout::c_order(T::NUMBER, &[some_axes(shape)?, item::shape_of::<T>()].concat())?;
        Ok(DeviceArray::of(zeroed_storage(self, layout)?, Items::Numbers(T::RANK)))
    }
}

impl<T: Copy> DeviceArray<T> {
    /// Its numbers, or the bytes of its records.
    fn contents(&self, writable: bool) -> Arg<'_> {
        Arg::on_device(&self.storage, writable)
    }

    /// # Safety
    /// While the result is used, `layout` reaches only the bytes of live items from `origin`, which may be written if
    /// `writable` is set.
    unsafe fn on_host<'a>(origin: *const T, layout: Layout, writable: bool) -> Arg<'a> {
        let holds_rust_bools = layout.dtype == DType::Bool;
        Arg::new(Value::Host(View { origin: origin.cast_mut().cast(), layout, writable, holds_rust_bools }))
    }

    /// A copy on the same device.
    #[track_caller]
    pub fn try_clone(&self) -> Result<Self> {
        let mut clone = DeviceArray::of(new_storage(self.device(), self.storage.layout)?, self.items);
        clone.assign(self)?;
        Ok(clone)
    }

    /// Replaces every item, after the launches already queued.
    #[track_caller]
    pub fn copy_from(&mut self, data: &[T]) -> Result<()> {
        if data.len() != self.len() {
            return Err(error!(Value, "cannot copy {} elements to an array of {}", data.len(), self.len()));
        }
        // SAFETY: `data` has as many items, in C order.
        copy(&self.contents(true), &unsafe { Self::on_host(data.as_ptr(), self.storage.layout, false) })
    }

    /// Replaces every item by that of an array of the same shape, which may be on another device.
    #[track_caller]
    pub fn assign(&mut self, source: &DeviceArray<T>) -> Result<()> {
        copy(&self.contents(true), &source.contents(false))
    }

    /// Sets every item, after the launches already queued.
    #[track_caller]
    pub fn fill(&mut self, value: T) -> Result<()> {
        let (outer, inner) = self.items.split(&self.storage.layout);
        let repeated = Layout::nested((outer, &[0; MAX_RANK]), self.dtype(), inner);
        // SAFETY: every item is `value`, which is only read.
        copy(&self.contents(true), &unsafe { Self::on_host(&raw const value, repeated, false) })
    }

    /// Waits for the queued launches, and copies the items to the host.
    ///
    /// It reports a fault in a launch that was queued by this thread, or by the thread that last wrote the array.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut items = Vec::<T>::new();
        items.try_reserve_exact(self.len()).map_err(|_| out_of_memory(self.storage.layout.bytes()))?;
        // SAFETY: there is room for them, and zero bits are a valid item.
        unsafe {
            items.as_mut_ptr().write_bytes(0, self.len());
            items.set_len(self.len());
        }
        self.read_into(&mut items)?;
        Ok(items)
    }

    /// As [`to_vec`](Self::to_vec), into a slice of the same length.
    #[track_caller]
    pub fn read_into(&self, items: &mut [T]) -> Result<()> {
        check_readable()?;
        if items.len() != self.len() {
            return Err(error!(Value, "cannot copy {} elements to a slice of {}", self.len(), items.len()));
        }
        // SAFETY: `items` has as many, in C order.
        copy(&unsafe { Self::on_host(items.as_mut_ptr(), self.storage.layout, true) }, &self.contents(false))
    }
}

impl AnyArray {
    /// A new array in C order, of zeros or else of unspecified elements.
    pub fn new(device: &Device, dtype: DType, shape: &[usize], zeroed: bool) -> Result<AnyArray> {
        let make = if zeroed { zeroed_storage } else { new_storage };
        Ok(AnyArray { storage: make(device, Layout::c_order(dtype, shape)?)?, writable: true })
    }
}
