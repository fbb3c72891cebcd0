//! Shares a device with other CUDA libraries: their addresses, their streams and their allocators.

use std::any::Any;
use std::sync::{Arc, PoisonError, RwLock};

use super::api::{self, CUpointer_attribute, CUresult};
use super::context::Context;
use super::{Cuda, order};
use crate::driver::{Buffer, DriverError, Others, Result, Sharing};

/// Takes a device's number and a size, and gives an address and what keeps it allocated, or says why it cannot.
/// The device's context is current.
pub type Allocator = dyn Fn(usize, usize) -> std::result::Result<(u64, Box<dyn Send + Sync>), String> + Send + Sync;

static ALLOCATOR: RwLock<Option<Arc<Allocator>>> = RwLock::new(None);

/// Sets where CUDA's memory comes from. `None` is our own pool.
///
/// # Safety
/// Each block that it gives has the size that was asked for, and nothing else uses it while its owner lives.
pub unsafe fn set_allocator(allocator: Option<Arc<Allocator>>) {
    // The old one is dropped once the lock is free.
    let _old = std::mem::replace(&mut *ALLOCATOR.write().unwrap_or_else(PoisonError::into_inner), allocator);
}

/// Memory from the allocator that was set, if one was.
pub fn allocate(context: &'static Context, device: usize, bytes: usize) -> Result<Option<Box<dyn Buffer>>> {
    let Some(allocator) = ALLOCATOR.read().unwrap_or_else(PoisonError::into_inner).clone() else { return Ok(None) };
    let current = context.enter()?;
    current.empty_pool();
    let (address, owner) = allocator(device, bytes).map_err(DriverError)?;
    if !address.is_multiple_of(16) || device_of(address) != Some(device) {
        return Err(DriverError(format!(
            "the GPU allocator gave the address {address:#x}, which is not memory of cuda:{device} aligned to 16 bytes"
        )));
    }
    Ok(Some(Box::new(Lent { context, address, _owner: owner })))
}

struct Lent {
    context: &'static Context,
    address: u64,
    _owner: Box<dyn Send + Sync>,
}

impl Buffer for Lent {
    fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        // Its pool knows nothing of our stream, and may hand it out at once.
        // SAFETY: no stream is named.
        _ = unsafe { order::precede(self.context, Others::All) };
    }
}

/// This needs no context, so it makes none on a device that is not in use.
fn device_of(address: u64) -> Option<usize> {
    let (mut ordinal, attribute) = (-1_i32, CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
    // SAFETY: this attribute is an `int`, and the address is only looked up.
    let found = unsafe { api::cuPointerGetAttribute((&raw mut ordinal).cast(), attribute, address) };
    usize::try_from(ordinal).ok().filter(|_| found == CUresult::CUDA_SUCCESS)
}

impl Sharing for Cuda {
    fn stream(&self) -> Result<u64> {
        Ok(self.context()?.enter()?.stream().addr() as u64)
    }

    fn device_of(&self, address: u64) -> Result<Option<usize>> {
        self.process.check("CUDA").map(|()| device_of(address))
    }

    unsafe fn follow(&self, others: Others) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { order::follow(self.context()?, others) }
    }

    unsafe fn precede(&self, others: Others) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { order::precede(self.context()?, others) }
    }

    fn make_current(&self) -> Result<Box<dyn Any>> {
        Ok(Box::new(self.context()?.enter()?))
    }
}
