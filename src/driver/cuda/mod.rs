//! NVIDIA's GPUs, through the driver API and NVRTC. Both are loaded at run time, and may be of CUDA 12 or later.

mod api;
mod context;
pub mod foreign;
mod graph;
mod kernel;
mod memory;
pub mod nvrtc;
mod order;
mod peer;
mod reports;
mod search;
mod side;
#[cfg(test)]
mod tests;
mod transfer;

use std::any::Any;
use std::ffi::CStr;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use self::api::{CUdevice, CUdevice_attribute, CUresult, Version, check};
use self::context::Context;
use self::graph::Graph;
use self::kernel::{Kernel, Limits};
use self::memory::Block;
use self::nvrtc::Compiler;
use self::reports::Reports;
use self::side::SideStream;
use self::transfer::Uploader;
use super::extras::{Batch, Node, SideQueue};
use super::fork::Process;
use super::pool::Pool;
use super::{Buffer, Description, Driver, DriverError, Finished, Launch, Program, Result, cache, signals};
use crate::abi::Artifact;
use crate::fault::Fault;
use crate::target::Target;

pub fn discover() -> Result<Vec<Arc<dyn Driver>>> {
    let process = Process::current();
    let version = api::start()?;
    let mut count = 0;
    // SAFETY: the pointer is to a live integer.
    check(unsafe { api::cuDeviceGetCount(&mut count) }, "count its devices")?;
    if count == 0 {
        return Err(api::explain(CUresult::CUDA_ERROR_NO_DEVICE, "start"));
    }
    (0..count).map(|ordinal| Ok(Arc::new(Cuda::new(ordinal, version, process)?) as Arc<dyn Driver>)).collect()
}

struct Cuda {
    device: CUdevice,
    ordinal: usize,
    description: Description,
    driver_version: Version,
    /// The compute capability, such as 75.
    arch: i32,
    limits: Limits,
    process: Process,
    // Each of these is made when it is first needed. A failure is not kept, as the user may mend its cause.
    context: OnceLock<&'static Context>,
    reports: OnceLock<Reports>,
    compiler: OnceLock<Compiler>,
    side: OnceLock<SideStream>,
    making: Mutex<()>,
    peers: peer::Peers,
    uploader: Mutex<Uploader>,
}

impl Cuda {
    fn new(ordinal: i32, driver_version: Version, process: Process) -> Result<Cuda> {
        use CUdevice_attribute::*;
        const ACTION: &str = "describe a device";
        let (mut device, mut name, mut memory_bytes) = (0, [0_u8; 256], 0);
        // SAFETY: the pointers are to live values, and the name's last byte stays zero.
        unsafe {
            check(api::cuDeviceGet(&mut device, ordinal), ACTION)?;
            check(api::cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, device), ACTION)?;
            check(api::cuDeviceTotalMem_v2(&mut memory_bytes, device), ACTION)?;
        }
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: the pointer is to a live integer.
            check(unsafe { api::cuDeviceGetAttribute(&mut value, attribute, device) }, ACTION).map(|()| value as u32)
        };
        let get_axes = |x, y, z| Ok::<_, DriverError>([get(x)?, get(y)?, get(z)?]);
        let grid = get_axes(
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z,
        )?;
        // A device with nothing to opt in to may give zero.
        let shared_bytes = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
            .max(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?) as usize;
        let arch = 10 * get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let description = Description {
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
            is_gpu: true,
            target: Target::cuda(),
            has_f64: true,
            shares_host_memory: false,
            may_autotune: false,
            compute_units: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            max_block_items: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_block: get_axes(
                CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
                CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y,
                CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z,
            )?,
            max_local_bytes: shared_bytes,
            max_block_private_bytes: None,
            memory_bytes: Some(memory_bytes as u64),
        };
        Ok(Cuda {
            device,
            ordinal: ordinal as usize,
            description,
            driver_version,
            arch: arch as i32,
            limits: Limits { grid: grid.map(i64::from), shared_bytes },
            process,
            context: OnceLock::new(),
            reports: OnceLock::new(),
            compiler: OnceLock::new(),
            side: OnceLock::new(),
            making: Mutex::new(()),
            peers: peer::Peers::default(),
            uploader: Mutex::default(),
        })
    }

    fn once<'a, T>(&self, cell: &'a OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&'a T> {
        self.process.check("CUDA")?;
        if let Some(value) = cell.get() {
            return Ok(value);
        }
        let _alone = self.making.lock().unwrap_or_else(PoisonError::into_inner);
        match cell.get() {
            Some(value) => Ok(value),
            // Any of these may start threads of the driver's.
            None => signals::blocked(make).map(|value| cell.get_or_init(|| value)),
        }
    }

    fn context(&self) -> Result<&'static Context> {
        let make = || {
            let pool = Pool::new(self.description.memory_bytes.unwrap_or_default() as usize);
            Ok(&*Box::leak(Box::new(Context::new(self.device, pool)?)))
        };
        self.once(&self.context, make).copied()
    }

    fn reports(&self) -> Result<&Reports> {
        let context = self.context()?;
        self.once(&self.reports, || Reports::new(&context.enter()?))
    }
}

impl Driver for Cuda {
    fn describe(&self) -> &Description {
        &self.description
    }

    fn build(&self, artifact: &Artifact) -> Result<Box<dyn Program>> {
        let compiler = self.once(&self.compiler, || Compiler::find(self.driver_version, self.arch))?;
        let context = self.context()?;
        // SAFETY: each image is as NVRTC made it: the cache checks its entries' sums.
        let load = |image: &[u8]| unsafe { Kernel::load(context, image, &artifact.abi) };
        let key = compiler.cache_key(&artifact.source, artifact.fp);
        if let Some(Ok(kernel)) = cache::load(&key).map(|image| load(&image)) {
            return Ok(Box::new(kernel));
        }
        let image = compiler.compile(&artifact.source, artifact.fp)?;
        let kernel = load(&image)?;
        cache::store(&key, &image);
        Ok(Box::new(kernel))
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        match foreign::allocate(self.context()?, self.ordinal, bytes)? {
            Some(lent) => Ok(lent),
            None => Ok(Box::new(Block::new(self.context()?, bytes)?)),
        }
    }

    fn sharing(&self) -> Option<&dyn super::Sharing> {
        Some(self)
    }

    unsafe fn write(&self, to: &dyn Buffer, offset: usize, from: &[u8]) -> Result<()> {
        let current = self.context()?.enter()?;
        let mut uploader = self.uploader.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the caller vouches for the range.
        unsafe { uploader.upload(&current, to.address() + offset as u64, from) }
    }

    unsafe fn read(&self, from: &dyn Buffer, offset: usize, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { transfer::download(&self.context()?.enter()?, from.address() + offset as u64, to) }
    }

    unsafe fn copy(&self, from: &dyn Buffer, to: &dyn Buffer, bytes: usize) -> Result<()> {
        let current = self.context()?.enter()?;
        // SAFETY: the caller vouches for the ranges.
        let queued = unsafe { api::cuMemcpyDtoDAsync_v2(to.address(), from.address(), bytes, current.stream()) };
        check(queued, "copy on the device")
    }

    fn is_peer(&self, other: &dyn Driver) -> bool {
        (other as &dyn Any).is::<Cuda>()
    }

    unsafe fn copy_from_peer(&self, peer: &dyn Driver, from: u64, to: u64, bytes: usize) -> Result<()> {
        let peer = (peer as &dyn Any).downcast_ref().expect("a peer is a CUDA device");
        // SAFETY: the caller vouches for the ranges.
        unsafe { peer::copy((self, to), (peer, from), bytes) }
    }

    unsafe fn zero(&self, buffer: &dyn Buffer, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { transfer::zero(&self.context()?.enter()?, buffer.address(), bytes) }
    }

    unsafe fn submit(&self, program: &dyn Program, launch: &Launch) -> Result<Option<Fault>> {
        let kernel: &Kernel = (program as &dyn Any).downcast_ref().expect("the program is this driver's");
        // SAFETY: the caller vouches for the launch.
        unsafe { kernel.launch(launch, self.reports()?, self.limits) }.map(|()| None)
    }

    fn wait(&self) -> Result<Finished> {
        if self.context.get().is_none() {
            return self.process.check("CUDA").map(|()| Finished::default());
        }
        self.reports()?.take(&self.context()?.enter()?)
    }

    unsafe fn submit_timed(&self, program: &dyn Program, launch: &Launch) -> Result<(Option<Fault>, Duration)> {
        // Made first, so that making them is not timed.
        self.reports()?;
        // SAFETY: the caller vouches for the launch.
        side::timed(self.context()?, || unsafe { self.submit(program, launch) }.map(drop)).map(|time| (None, time))
    }

    fn batch(&self, nodes: &[Node]) -> Result<Option<Box<dyn Batch>>> {
        Ok(Graph::new(self, nodes)?.map(|graph| Box::new(graph) as _))
    }

    fn has_faulted(&self) -> bool {
        self.reports.get().is_some_and(Reports::has_fault)
    }

    fn side_queue(&self) -> Result<Option<&dyn SideQueue>> {
        let context = self.context()?;
        Ok(Some(self.once(&self.side, || SideStream::new(context))?))
    }
}
