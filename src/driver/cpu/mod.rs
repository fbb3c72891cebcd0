//! Runs generated C on the host: the system's compiler builds it, and a pool of threads shares out its blocks.

mod accumulators;
mod claims;
pub mod compiler;
mod cores;
pub mod interrupt;
mod job;
mod library;
mod pool;
pub mod processor;
mod retrace;
mod runs;
mod sanitiser;
pub mod trampoline;
mod workspace;

use std::alloc::{self, Layout};
use std::any::Any;
use std::env;
use std::ptr::{self, NonNull};
use std::sync::{Arc, OnceLock};

use libloading::os::unix::Library;

use self::compiler::Compiler;
use self::job::Job;
use self::pool::Pools;
use self::processor::Processor;
use self::retrace::Retracer;
use self::sanitiser::Watcher;
use super::signals::Reprieve;
use super::{Buffer, Description, Driver, DriverError, Finished, Launch, Program, Result, cache};
use crate::abi::{Artifact, CpuEntry, Updated};
use crate::fault::Fault;
use crate::limits::MAX_AXES;
use crate::target::Isa;

/// As on most GPUs, so that a launch that works here is likely to work there.
const MAX_GROUP_ITEMS: u32 = 1024;
const MAX_LOCAL_BYTES: usize = 1 << 20;
/// A cache line, and the widest vector.
const BUFFER_ALIGNMENT: usize = 64;
#[cfg(target_os = "linux")]
const HUGE_PAGE: usize = 2 << 20;
/// On any processor, a page that is not huge divides this.
#[cfg(target_os = "linux")]
const LARGEST_PLAIN_PAGE: usize = 64 << 10;

pub fn devices() -> Result<Vec<Arc<dyn Driver>>> {
    Ok(vec![Arc::new(Host::new(cores::thread_count()?)?)])
}

pub struct Host {
    description: Description,
    processor: Processor,
    /// Only building needs one, so the `python` back end can keep its arrays here on a machine that has none.
    compiler: OnceLock<Compiler>,
    pools: Pools,
}

impl Host {
    pub fn new(threads: usize) -> Result<Host> {
        let processor = Processor::detect(threads)?;
        let vectors = match processor.cpu.isa {
            Isa::Portable => "128-bit vectors",
            Isa::Avx2 => "AVX2",
            Isa::Avx512 => "AVX-512",
        };
        let description = Description {
            name: format!("{} CPU with {vectors}", env::consts::ARCH),
            is_gpu: false,
            target: processor.target(),
            has_f64: true,
            shares_host_memory: true,
            may_autotune: super::knob("PYKERN_AUTOTUNE", &[("1", true), ("0", false)])?.unwrap_or(true),
            compute_units: threads as u32,
            max_block_items: MAX_GROUP_ITEMS,
            max_block: [MAX_GROUP_ITEMS; MAX_AXES],
            max_local_bytes: MAX_LOCAL_BYTES,
            max_block_private_bytes: None,
            memory_bytes: None,
        };
        Ok(Host { description, processor, compiler: OnceLock::new(), pools: Pools::new(threads - 1) })
    }

    /// A failure is not kept, since a compiler may be installed while a notebook runs.
    fn compiler(&self) -> Result<&Compiler> {
        if let Some(compiler) = self.compiler.get() {
            return Ok(compiler);
        }
        let found = Compiler::find()?;
        Ok(crate::fork::undisturbed(|| self.compiler.get_or_init(|| found)))
    }

    fn load_or_compile(&self, artifact: &Artifact) -> Result<HostProgram> {
        let compiler = self.compiler()?;
        let key = compiler.cache_key(artifact, &self.processor);
        // SAFETY: the checksum shows that these are the bytes which the compiler gave for this source.
        if let Some(program) = cache::load(&key).and_then(|bytes| unsafe { HostProgram::load(&bytes, artifact) }.ok()) {
            return Ok(program);
        }
        // Loading and storing make temporary files too, which must not outlive the process.
        let _reprieve = Reprieve::start();
        let bytes = compiler.compile(artifact, &self.processor)?;
        // SAFETY: the compiler has just given them.
        let program = unsafe { HostProgram::load(&bytes, artifact) }?;
        cache::store(&key, &bytes);
        Ok(program)
    }
}

impl Driver for Host {
    fn describe(&self) -> &Description {
        &self.description
    }

    fn build(&self, artifact: &Artifact) -> Result<Box<dyn Program>> {
        Ok(Box::new(HostProgram { retracer: Retracer::of(artifact), ..self.load_or_compile(artifact)? }))
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        HostBuffer::made_by(bytes, alloc::alloc)
    }

    /// The system gives a large one its pages only as they are written.
    fn allocate_zeroed(&self, bytes: usize) -> Result<Box<dyn Buffer>> {
        HostBuffer::made_by(bytes, alloc::alloc_zeroed)
    }

    unsafe fn write(&self, to: &dyn Buffer, offset: usize, from: &[u8]) -> Result<()> {
        // SAFETY: the caller keeps the range within the buffer.
        unsafe { ptr::copy(from.as_ptr(), start(to).add(offset), from.len()) };
        Ok(())
    }

    unsafe fn read(&self, from: &dyn Buffer, offset: usize, to: &mut [u8]) -> Result<()> {
        // SAFETY: the caller keeps the range within the buffer.
        unsafe { ptr::copy(start(from).add(offset), to.as_mut_ptr(), to.len()) };
        Ok(())
    }

    unsafe fn copy(&self, from: &dyn Buffer, to: &dyn Buffer, bytes: usize) -> Result<()> {
        // SAFETY: the caller keeps the range within both buffers.
        unsafe { ptr::copy(start(from), start(to), bytes) };
        Ok(())
    }

    unsafe fn zero(&self, buffer: &dyn Buffer, bytes: usize) -> Result<()> {
        // SAFETY: the caller keeps the range within the buffer.
        unsafe { start(buffer).write_bytes(0, bytes) };
        Ok(())
    }

    unsafe fn submit(&self, program: &dyn Program, launch: &Launch) -> Result<Option<Fault>> {
        let program: &HostProgram = (program as &dyn Any).downcast_ref().expect("the program is this driver's");
        let scratch_bytes = program.scratch_bytes + launch.dynamic_local_bytes;
        // SAFETY: the caller promises that the launch is one that the program was generated for.
        let job = unsafe { Job::new(program.entry, launch, scratch_bytes, program.block_cost) };
        let Some(axes) = program.watched_axes else {
            let Some(met) = job.run(self.description.compute_units as usize, &self.pools, &program.updated)? else {
                return Ok(None);
            };
            // SAFETY: the caller's promise.
            let first = program.retracer.as_ref().and_then(|retracer| unsafe { retracer.run(self, launch, &met) });
            return Ok(Some(first.unwrap_or(met).into()));
        };
        let mut watcher = Watcher::new(launch.grid, launch.block, axes);
        let recorded = job.run_watched(&mut watcher, &self.pools)?;
        watcher.finish(recorded)
    }

    fn wait(&self) -> Result<Finished> {
        Ok(Finished::default())
    }
}

struct HostProgram {
    entry: CpuEntry,
    scratch_bytes: usize,
    block_cost: Option<u64>,
    /// The kernel's axis that each hardware axis runs along, if it needs a watcher.
    watched_axes: Option<[usize; MAX_AXES]>,
    updated: Vec<Updated>,
    retracer: Option<Box<Retracer>>,
    /// Keeps `entry` mapped.
    _library: Library,
}

impl HostProgram {
    /// # Safety
    /// `bytes` are what the C compiler made of `artifact`.
    unsafe fn load(bytes: &[u8], artifact: &Artifact) -> Result<HostProgram> {
        let abi = &artifact.abi;
        // SAFETY: the caller's promise.
        let library = unsafe { library::load(bytes) }?;
        // SAFETY: generated code defines its entry as a `CpuEntry`.
        let entry = *unsafe { library.get::<CpuEntry>(abi.entry.as_bytes()) }
            .map_err(|_| DriverError(format!("the library that the C compiler built has no `{}`", abi.entry)))?;
        let watched_axes = abi.is_watched.then_some(abi.axes);
        Ok(HostProgram {
            entry,
            scratch_bytes: abi.scratch_bytes,
            block_cost: abi.block_cost,
            watched_axes,
            updated: abi.updated.clone(),
            retracer: None,
            _library: library,
        })
    }
}

impl Program for HostProgram {
    fn max_block_items(&self) -> u32 {
        u32::MAX
    }
}

struct HostBuffer {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: the buffer owns its memory, and only `unsafe` calls reach the contents.
unsafe impl Send for HostBuffer {}
// SAFETY: as above.
unsafe impl Sync for HostBuffer {}

impl HostBuffer {
    /// It aligns its own start, because an allocator that is asked to align zeros writes them all.
    fn made_by(bytes: usize, allocate: unsafe fn(Layout) -> *mut u8) -> Result<Box<dyn Buffer>> {
        let layout = bytes.checked_add(BUFFER_ALIGNMENT).and_then(|padded| Layout::array::<u8>(padded).ok());
        // SAFETY: the size is not zero.
        let buffer =
            layout.and_then(|layout| Some(HostBuffer { start: NonNull::new(unsafe { allocate(layout) })?, layout }));
        #[cfg(target_os = "linux")]
        // As NumPy does for its large arrays: there are fewer page faults, and fewer misses in translating addresses.
        // SAFETY: this advice does not change the contents.
        buffer.iter().for_each(|buffer| unsafe { buffer.advise(libc::MADV_HUGEPAGE, HUGE_PAGE) });
        Ok(Box::new(buffer.ok_or_else(|| DriverError(format!("out of memory: cannot allocate {bytes} bytes")))?))
    }

    /// Advises the system about the pages of this size that lie within a large buffer.
    ///
    /// # Safety
    /// Whatever the advice does to the contents is harmless.
    #[cfg(target_os = "linux")]
    unsafe fn advise(&self, advice: libc::c_int, page: usize) {
        let skipped = self.start.align_offset(page);
        if self.layout.size() >= 2 * HUGE_PAGE {
            let bytes = (self.layout.size() - skipped) / page * page;
            // SAFETY: the range is within the buffer.
            unsafe { libc::madvise(self.start.add(skipped).as_ptr().cast(), bytes, advice) };
        }
    }
}

impl Buffer for HostBuffer {
    fn address(&self) -> u64 {
        self.start.as_ptr().expose_provenance().next_multiple_of(BUFFER_ALIGNMENT) as u64
    }

    /// The allocator would keep a buffer of a few megabytes in memory after it was freed.
    #[cfg(target_os = "linux")]
    unsafe fn discard(&self) {
        // SAFETY: the caller no longer wants the contents.
        unsafe { self.advise(libc::MADV_DONTNEED, LARGEST_PLAIN_PAGE) }
    }
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}

fn start(buffer: &dyn Buffer) -> *mut u8 {
    ptr::with_exposed_provenance_mut(buffer.address() as usize)
}
