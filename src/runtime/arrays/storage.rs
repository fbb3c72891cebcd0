//! Elements on a device: a strided view of memory that other views may share.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::footprint::{self, CUDA_SPACE, Footprint, HOST_SPACE};
use super::host_array::View;
use super::layout::Layout;
use crate::driver::{Buffer, Others};
use crate::error::{Result, error};
use crate::options::Backend;
use crate::runtime::devices::device::Device;
use crate::runtime::devices::thread::this_thread;

/// Its elements are aligned, and lie within its memory. Clones share them.
#[derive(Clone)]
pub struct Storage {
    pub device: Device,
    pub layout: Layout,
    /// `None` when there are no elements.
    pub memory: Option<Arc<Memory>>,
    /// The bytes from the start of the memory to the element whose indices are all zero.
    pub offset: isize,
}

pub struct Memory {
    pub buffer: Box<dyn Buffer>,
    bytes: usize,
    /// Another library owns it.
    foreign: bool,
    /// Set once another library holds it too, and may have work on it in any stream.
    shared: OnceLock<Device>,
    /// The thread that last queued a launch that writes it, whose fault a read must report.
    writer: AtomicU64,
}

impl Drop for Memory {
    fn drop(&mut self) {
        // Our pool may hand it out at once.
        if let Some(Ok(sharing)) = self.shared.get().filter(|_| !self.foreign).map(Device::sharing) {
            // SAFETY: no stream is named.
            _ = unsafe { sharing.follow(Others::All) };
        }
    }
}

impl Storage {
    /// New memory, for a layout with no negative stride. Unless it is `zeroed`, its contents are unspecified.
    pub fn allocate(device: &Device, layout: Layout, zeroed: bool) -> Result<Storage> {
        let bytes = layout.span().len();
        let allocate = || if zeroed { device.driver().allocate_zeroed(bytes) } else { device.driver().allocate(bytes) };
        Ok(Storage::spanning(device, layout, (layout.len() > 0).then(allocate).transpose()?, false))
    }

    /// Clears so many bytes at the start of its memory, or all if it has fewer.
    pub fn zero(&self, bytes: usize) -> Result<()> {
        // SAFETY: the bytes are the buffer's.
        let zero =
            |memory: &Arc<Memory>| unsafe { self.device.driver().zero(&*memory.buffer, bytes.min(memory.bytes)) };
        Ok(self.memory.iter().filter(|_| bytes > 0).try_for_each(zero)?)
    }

    /// As dropping it. If that frees its memory, the system has the pages back at once.
    pub fn discard(self) {
        if let Some(memory) = self.memory.and_then(Arc::into_inner).filter(|memory| !memory.foreign) {
            // SAFETY: nothing else holds the memory, and a launch on the host has ended when it returns.
            unsafe { memory.buffer.discard() }
        }
    }

    /// The view whose span is exactly `buffer`.
    pub fn spanning(device: &Device, layout: Layout, buffer: Option<Box<dyn Buffer>>, foreign: bool) -> Storage {
        let span = layout.span();
        let (bytes, shared, writer) = (span.len(), OnceLock::new(), 0.into());
        let memory = buffer.map(|buffer| Arc::new(Memory { buffer, bytes, foreign, shared, writer }));
        Storage { device: device.clone(), layout, memory, offset: -span.start }
    }

    /// Other elements of the same memory, whose origin is `shift` bytes past this one's.
    pub fn view(&self, layout: Layout, shift: isize) -> Result<Storage> {
        if layout.len() == 0 {
            return Ok(Storage { device: self.device.clone(), layout, memory: None, offset: 0 });
        }
        let (offset, span) = (self.offset as i128 + shift as i128, layout.span());
        let bytes = self.memory.as_ref().map_or(0, |memory| memory.bytes);
        if offset + (span.start as i128) < 0 || offset + span.end as i128 > bytes as i128 {
            return Err(error!(Value, "a view cannot reach outside its array's memory"));
        }
        let view = Storage { layout, offset: offset as isize, ..self.clone() };
        if !view.is_aligned() {
            return Err(error!(Value, "the elements of an array on a device must be aligned"));
        }
        Ok(view)
    }

    pub fn is_aligned(&self) -> bool {
        let (dtype, (buffer, offset)) = (self.layout.dtype, self.place());
        self.layout.has_whole_strides()
            && match self.device.backend() {
                Backend::OpenCl => (offset as usize).is_multiple_of(dtype.size()),
                _ => (buffer as usize).wrapping_add_signed(offset).is_multiple_of(dtype.part().size()),
            }
    }

    #[inline]
    pub fn buffer(&self) -> Option<&dyn Buffer> {
        self.memory.as_ref().map(|memory| &*memory.buffer)
    }

    /// Its buffer's address, and the bytes from there to the element whose indices are all zero.
    #[inline]
    pub fn place(&self) -> (u64, isize) {
        (self.buffer().map_or(0, Buffer::address), self.offset)
    }

    /// The bytes of its buffer from the lowest element to the end of the highest.
    pub fn span(&self) -> Range<usize> {
        let span = self.layout.span();
        (self.offset + span.start) as usize..(self.offset + span.end) as usize
    }

    /// The address space that it lies in, and its origin there.
    #[inline]
    pub fn origin(&self) -> (u64, isize) {
        let (buffer, offset) = self.place();
        match self.device.backend() {
            Backend::C => (HOST_SPACE, buffer as isize + offset),
            Backend::Cuda => (CUDA_SPACE, buffer as isize + offset),
            Backend::OpenCl => (buffer, offset),
        }
    }

    #[inline(always)]
    pub fn footprint(&self) -> Footprint {
        footprint::of(self.origin(), &self.layout)
    }

    /// Itself as the host sees it, if the host can.
    pub fn on_host(&self) -> Option<View> {
        let (HOST_SPACE, origin) = self.origin() else { return None };
        let origin = std::ptr::with_exposed_provenance_mut(origin as usize);
        Some(View { origin, layout: self.layout, writable: true, holds_rust_bools: false })
    }

    /// Where other libraries may have work on it. `owners_stream` is where its owner does now, if that is known.
    #[inline]
    pub fn others(&self, owners_stream: Option<u64>) -> Option<Others> {
        let memory = self.memory.as_ref()?;
        if memory.shared.get().is_some() {
            return Some(Others::All);
        }
        (memory.foreign && self.device.backend() == Backend::Cuda)
            .then(|| owners_stream.map_or(Others::All, Others::Stream))
    }

    /// Notes that another library holds it from now on. Only CUDA has anything to order.
    pub fn share(&self) {
        if let (Some(memory), Backend::Cuda) = (&self.memory, self.device.backend()) {
            memory.shared.get_or_init(|| self.device.clone());
        }
    }

    /// Notes that this thread has queued work which writes it.
    #[inline]
    pub fn mark_written(&self) {
        if let Some(memory) = &self.memory {
            memory.writer.store(this_thread(), Relaxed);
        }
    }

    /// Makes a read of this report the faults that a read of `source` would.
    pub fn mark_copied_from(&self, source: &Storage) {
        if let (Some(memory), writer @ 1..) = (&self.memory, source.writer()) {
            memory.writer.store(writer, Relaxed);
        }
    }

    fn writer(&self) -> u64 {
        self.memory.as_ref().map_or(0, |memory| memory.writer.load(Relaxed))
    }

    /// Waits for the device, and reports a fault of this thread's or of the thread that last wrote it.
    pub fn settle(&self) -> Result<()> {
        self.device.queue().synchronize(self.writer())
    }
}

impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?} on {}", self.layout.dtype, self.layout.shape(), self.device)
    }
}
