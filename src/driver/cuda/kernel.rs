//! A loaded kernel, and its launches.

use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::api::{self, CUfunction, CUfunction_attribute, CUmodule, check, error};
use super::context::{Context, Current};
use super::reports::Reports;
use crate::abi::{Abi, Slot};
use crate::driver::slices::{Slice, Slices};
use crate::driver::{Launch, Program, Result};
use crate::limits::MAX_AXES;

/// The limits of a device that a launch has to work around.
#[derive(Clone, Copy)]
pub struct Limits {
    pub grid: [i64; MAX_AXES],
    /// For a kernel that has asked for more than the 48 KiB that all get.
    pub shared_bytes: usize,
}

/// The values of the slots that the driver fills in.
#[derive(Default)]
pub struct Shared {
    pub fault: u64,
    pub halt: u64,
    pub log: u64,
    pub first_block: [Cell<i64>; MAX_AXES],
}

pub struct Kernel {
    context: &'static Context,
    module: CUmodule,
    pub function: CUfunction,
    slots: Vec<Slot>,
    max_block_items: u32,
    best_block_items: Option<u32>,
    fixed_shared_bytes: usize,
    /// How much dynamic shared memory the driver has agreed to.
    dynamic_shared_bytes: AtomicUsize,
}

// SAFETY: any thread may use a module and its functions, and several may at once.
unsafe impl Send for Kernel {}
// SAFETY: as above.
unsafe impl Sync for Kernel {}

impl Kernel {
    /// # Safety
    /// `image` is a whole cubin, or PTX that ends in a zero: the driver is not told its length.
    pub unsafe fn load(context: &'static Context, image: &[u8], abi: &Abi) -> Result<Kernel> {
        use CUfunction_attribute::*;
        const ACTION: &str = "load the kernel";
        let current = context.enter()?;
        let mut module = ptr::null_mut();
        // SAFETY: the context is current, and the caller vouches for the image.
        check(current.needing_memory(|| unsafe { api::cuModuleLoadData(&mut module, image.as_ptr().cast()) }), ACTION)?;
        // From here on, an error unloads the module.
        let mut kernel = Kernel {
            context,
            module,
            function: ptr::null_mut(),
            slots: abi.slots.clone(),
            max_block_items: 0,
            best_block_items: None,
            fixed_shared_bytes: 0,
            dynamic_shared_bytes: AtomicUsize::new(0),
        };
        let entry = CString::new(abi.entry.as_str()).unwrap_or_default();
        // SAFETY: the module is loaded. With lazy loading, this is the call that takes the memory.
        let found = || unsafe { api::cuModuleGetFunction(&mut kernel.function, module, entry.as_ptr()) };
        check(current.needing_memory(found), ACTION)?;
        let function = kernel.function;
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: the function is the current context's.
            check(unsafe { api::cuFuncGetAttribute(&mut value, which, function) }, ACTION).map(|()| value as u32)
        };
        kernel.max_block_items = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        kernel.fixed_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as usize;
        *kernel.dynamic_shared_bytes.get_mut() = attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)? as usize;
        kernel.best_block_items = kernel.fullest_block(&current)?;
        Ok(kernel)
    }

    /// The size of block that puts the most threads on a multiprocessor.
    fn fullest_block(&self, _: &Current) -> Result<Option<u32>> {
        // The best first, where they tie. Smaller blocks cannot be started as fast as memory feeds a light kernel, and
        // larger ones wait longer for their slowest warp.
        const SIZES: [u32; 5] = [256, 512, 128, 64, 1024];
        let mut best = (0, None);
        for items in SIZES.into_iter().filter(|&items| items <= self.max_block_items) {
            let mut blocks = 0;
            // SAFETY: the function is the current context's.
            let asked = unsafe {
                api::cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, self.function, items as i32, 0)
            };
            check(asked, "load the kernel")?;
            if blocks as u32 * items > best.0 {
                best = (blocks as u32 * items, Some(items));
            }
        }
        Ok(best.1)
    }

    pub fn slices(&self, launch: &Launch, limits: Limits) -> Slices {
        // As many work-items as end in a moment, if they do next to nothing.
        Slices::new(launch, &self.slots, limits.grid, 1 << 30)
    }

    /// The addresses of what it reports through.
    pub fn shared(&self, reports: &Reports, current: &Current) -> Result<Shared> {
        let log = if self.slots.contains(&Slot::Log) { reports.log_address(self.context, current)? } else { 0 };
        let halt = if self.slots.contains(&Slot::Halt) { reports.halt_address(self.context, current)? } else { 0 };
        Ok(Shared { fault: reports.fault_address, halt, log, ..Shared::default() })
    }

    /// Queues a launch, as several grids if it is too large for one.
    ///
    /// # Safety
    /// See [`crate::driver::Driver::submit`]. `reports` and `limits` are those of the kernel's device.
    pub unsafe fn launch(&self, launch: &Launch, reports: &Reports, limits: Limits) -> Result<()> {
        let current = self.context.enter()?;
        self.reserve_shared_memory(&current, launch, limits)?;
        let splits = |axis| self.slots.contains(&Slot::FirstBlock { hardware_axis: axis });
        if let Some(axis) = (0..MAX_AXES).find(|&axis| launch.grid[axis] > limits.grid[axis] && !splits(axis)) {
            let (blocks, limit) = (launch.grid[axis], limits.grid[axis]);
            let what = format_args!("the launch has {blocks} groups along one axis, where CUDA allows {limit}");
            return Err(error(what, "use larger groups, or a smaller size"));
        }
        let (shared, slices) = (self.shared(reports, &current)?, self.slices(launch, limits));
        let (mut parameters, stops_at_fault) = (self.parameters(launch, &shared), slices.stop_at_fault);
        let ([width, height, depth], shared_bytes) = (launch.block, launch.dynamic_local_bytes as u32);
        for Slice { first, grid } in slices {
            if stops_at_fault && first != [0; MAX_AXES] && reports.halted(&current)? == launch.serial() {
                break;
            }
            shared.first_block.iter().zip(first).for_each(|(slot, first)| slot.set(first));
            let [x, y, z] = grid.map(|blocks| blocks as u32);
            // SAFETY: the caller vouches for the words, and the driver has copied them when the call returns.
            let queued = current.needing_memory(|| unsafe {
                let (function, stream, parameters) = (self.function, current.stream(), parameters.as_mut_ptr());
                api::cuLaunchKernel(
                    function,
                    x,
                    y,
                    z,
                    width,
                    height,
                    depth,
                    shared_bytes,
                    stream,
                    parameters,
                    ptr::null_mut(),
                )
            });
            check(queued, "launch the kernel")?;
        }
        Ok(())
    }

    /// Where each parameter's value is. The driver copies as many bytes as it has, and every host is little-endian.
    pub fn parameters(&self, launch: &Launch, shared: &Shared) -> Vec<*mut c_void> {
        let address = |(slot, word): (&Slot, &u64)| -> *mut c_void {
            match *slot {
                Slot::Fault => ptr::from_ref(&shared.fault),
                Slot::Halt => ptr::from_ref(&shared.halt),
                Slot::Log => ptr::from_ref(&shared.log),
                Slot::Tag => ptr::from_ref(&launch.tag),
                Slot::FirstBlock { hardware_axis } => shared.first_block[hardware_axis].as_ptr().cast_const().cast(),
                _ => ptr::from_ref(word),
            }
            .cast_mut()
            .cast()
        };
        self.slots.iter().zip(launch.words).map(address).collect()
    }

    #[inline]
    pub fn reserve_shared_memory(&self, current: &Current, launch: &Launch, limits: Limits) -> Result<()> {
        if launch.dynamic_local_bytes <= self.dynamic_shared_bytes.load(Ordering::Acquire) {
            return Ok(());
        }
        self.allow_more_shared_memory(current, launch.dynamic_local_bytes, limits.shared_bytes)
    }

    /// Always asks for the device's whole limit, so that threads that race here cannot lower each other's.
    #[cold]
    fn allow_more_shared_memory(&self, _: &Current, needed: usize, device_limit: usize) -> Result<()> {
        let most = device_limit.saturating_sub(self.fixed_shared_bytes);
        if needed > most {
            let what = format_args!("the `Local` arguments take {needed} bytes, and this kernel has room for {most}");
            return Err(error(what, "use a smaller `LocalMem`, or smaller groups"));
        }
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is the current context's.
        check(unsafe { api::cuFuncSetAttribute(self.function, attribute, most as i32) }, "reserve local memory")?;
        self.dynamic_shared_bytes.store(most, Ordering::Release);
        Ok(())
    }
}

impl Program for Kernel {
    fn max_block_items(&self) -> u32 {
        self.max_block_items
    }

    fn best_block_items(&self) -> Option<u32> {
        self.best_block_items
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // `cuModuleUnload` does not promise to wait for the module's launches.
        if let Ok(current) = self.context.enter()
            && current.synchronize().is_ok()
        {
            // SAFETY: the module is loaded, and none of its launches is queued.
            unsafe { api::cuModuleUnload(self.module) };
        }
    }
}
