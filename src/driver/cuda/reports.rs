//! Where kernels leave their faults and prints.

use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::api::{self, CU_MEMHOSTALLOC_DEVICEMAP, CUdeviceptr, check};
use super::context::{Context, Current};
use super::memory::Block;
use super::transfer::{download, zero};
use crate::abi::{FaultRecord, LOG_WORDS};
use crate::driver::{Buffer, Finished, Result};

pub struct Reports {
    /// Host memory that the device maps, so that learning that there was no fault takes no copy. Its atomics are not
    /// atomic to the host, which writes it only while the stream is idle.
    fault: *mut FaultRecord,
    pub fault_address: CUdeviceptr,
    /// On the device, where kernels can afford to look at it. It is made for the first that can fault.
    halt: OnceLock<Block>,
    /// On the device, and made for the first kernel that prints.
    log: OnceLock<Block>,
    log_was_used: AtomicBool,
}

// SAFETY: the record is never freed, and the host writes it only in `take`, which has it to itself.
unsafe impl Send for Reports {}
// SAFETY: as above.
unsafe impl Sync for Reports {}

impl Reports {
    pub fn new(_: &Current) -> Result<Reports> {
        const ACTION: &str = "map host memory";
        let (mut memory, mut fault_address) = (ptr::null_mut(), 0);
        // SAFETY: the context is current, and the memory is large enough and aligned to a page.
        unsafe {
            check(api::cuMemHostAlloc(&mut memory, size_of::<FaultRecord>(), CU_MEMHOSTALLOC_DEVICEMAP), ACTION)?;
            check(api::cuMemHostGetDevicePointer_v2(&mut fault_address, memory, 0), ACTION)?;
            memory.cast::<FaultRecord>().write_volatile(FaultRecord::default());
        }
        let (halt, log, log_was_used) = Default::default();
        Ok(Reports { fault: memory.cast(), fault_address, halt, log, log_was_used })
    }

    pub fn halt_address(&self, context: &'static Context, current: &Current) -> Result<CUdeviceptr> {
        Ok(made(&self.halt, size_of::<u64>(), context, current)?.address())
    }

    /// Waits for the stream, and gives the serial of the last launch to fault.
    pub fn halted(&self, current: &Current) -> Result<u32> {
        let mut serial = [0];
        // SAFETY: the block starts with one.
        self.halt.get().map_or(Ok(()), |halt| unsafe { download(current, halt.address(), &mut serial) })?;
        Ok(serial[0])
    }

    /// Whether a kernel has claimed the record, the rest of which it may still be writing.
    pub fn has_fault(&self) -> bool {
        // SAFETY: the record is never freed, and only the device can be writing it.
        unsafe { (&raw const (*self.fault).site).read_volatile() != 0 }
    }

    /// The log, for a launch that is about to be queued.
    pub fn log_address(&self, context: &'static Context, current: &Current) -> Result<CUdeviceptr> {
        let log = made(&self.log, LOG_WORDS * size_of::<u64>(), context, current)?;
        self.log_was_used.store(true, Ordering::Relaxed);
        Ok(log.address())
    }

    /// Waits for the stream, and takes what its kernels left. No launch may be queued meanwhile.
    pub fn take(&self, current: &Current) -> Result<Finished> {
        current.synchronize()?;
        let mut finished = Finished::default();
        if let Some(log) = self.log.get().filter(|_| self.log_was_used.swap(false, Ordering::Relaxed)) {
            let mut asked = [0_u32];
            // SAFETY: every range lies within the log's words.
            unsafe {
                download(current, log.address(), &mut asked)?;
                finished.log_words_asked = asked[0] as usize;
                if finished.log_words_asked > 0 {
                    finished.log = vec![0; finished.log_words_asked.min(LOG_WORDS - 1)];
                    download(current, log.address() + size_of::<u64>() as u64, &mut finished.log)?;
                    zero(current, log.address(), size_of::<u64>())?;
                }
            }
        }
        // SAFETY: no kernel is running.
        unsafe {
            finished.fault = Some(self.fault.read_volatile()).filter(|record| record.site != 0);
            if finished.fault.is_some() {
                self.fault.write_volatile(FaultRecord::default());
                self.halt.get().map_or(Ok(()), |halt| zero(current, halt.address(), size_of::<u64>()))?;
            }
        }
        Ok(finished)
    }
}

/// The block in `cell`. A new one has `bytes`, at least a word, and its first word is zero.
fn made<'a>(
    cell: &'a OnceLock<Block>,
    bytes: usize,
    context: &'static Context,
    current: &Current,
) -> Result<&'a Block> {
    if let Some(block) = cell.get() {
        return Ok(block);
    }
    let block = Block::new(context, bytes)?;
    // SAFETY: the block has a first word.
    unsafe { zero(current, block.address(), size_of::<u64>())? };
    Ok(cell.get_or_init(|| block))
}
