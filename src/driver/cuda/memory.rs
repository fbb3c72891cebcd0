//! Blocks of device memory, which come from the context's pool and go back to it.

use super::api::{self, CUdeviceptr, CUresult, check};
use super::context::{Context, Current};
use crate::driver::pool::block_size;
use crate::driver::{Buffer, DriverError, Result};

/// What `cuMemAlloc` rounds up to.
const UNIT: usize = 512;

/// Device memory that goes back to its pool when dropped.
pub struct Block {
    context: &'static Context,
    address: CUdeviceptr,
    size: usize,
}

impl Block {
    pub fn new(context: &'static Context, bytes: usize) -> Result<Block> {
        let current = context.enter()?;
        let size = block_size(bytes, UNIT).ok_or_else(|| out_of_memory(&current, bytes))?;
        if let Some(address) = context.pool.take(size) {
            return Ok(Block { context, address, size });
        }
        let mut address = 0;
        // SAFETY: the context is current.
        match current.needing_memory(|| unsafe { api::cuMemAlloc_v2(&mut address, size) }) {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(out_of_memory(&current, bytes)),
            result => check(result, "allocate memory").map(|()| Block { context, address, size }),
        }
    }
}

fn out_of_memory(_: &Current, bytes: usize) -> DriverError {
    let (mut free, mut total) = (0, 0);
    // SAFETY: the context is current.
    let room = match unsafe { api::cuMemGetInfo_v2(&mut free, &mut total) } {
        CUresult::CUDA_SUCCESS => format!(", and {} of its {} MiB are free", free >> 20, total >> 20),
        _ => String::new(),
    };
    api::error(
        format_args!("the CUDA device is out of memory: {} MiB were asked for{room}", bytes.div_ceil(1 << 20)),
        "use smaller arrays, free some, or see in `nvidia-smi` what else uses the device",
    )
}

impl Buffer for Block {
    fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // This fails in a forked child, where another thread may have held the pool's lock.
        if let Ok(current) = self.context.enter()
            && self.context.pool.put(self.address, self.size)
        {
            current.empty_pool();
        }
    }
}
