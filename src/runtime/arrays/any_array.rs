//! Device arrays whose type is known only at run time, and whose views share memory as NumPy's do.

use super::arg::Arg;
use super::layout::Layout;
use super::storage::Storage;
use crate::driver::{Buffer, Others};
use crate::dtype::DType;
use crate::error::{Result, error};
use crate::options::Backend;
use crate::runtime::devices::device::Device;

/// Clones and views share the elements, and nothing keeps two threads from racing on them.
#[derive(Clone, Debug)]
pub struct AnyArray {
    pub(in crate::runtime) storage: Storage,
    pub(in crate::runtime) writable: bool,
}

/// Memory that lasts as long as its owner.
struct Borrowed {
    address: u64,
    _owner: Box<dyn Send + Sync>,
}

impl Buffer for Borrowed {
    fn address(&self) -> u64 {
        self.address
    }
}

impl AnyArray {
    /// Another library's array on `c` or `cuda`. Work on it takes its turn with the [`others`](Self::others).
    ///
    /// # Safety
    /// Its elements are the device's memory for as long as `owner` lives, and can be written if `writable` is set.
    pub unsafe fn foreign(
        device: &Device,
        origin: u64,
        dtype: DType,
        (shape, strides): (&[usize], &[isize]),
        writable: bool,
        owner: Box<dyn Send + Sync>,
    ) -> Result<AnyArray> {
        if device.backend() == Backend::OpenCl {
            return Err(error!(Value, "OpenCL cannot use another library's memory"));
        }
        let layout = Layout::strided(dtype, shape, strides)?;
        let address = origin.wrapping_add_signed(layout.span().start as i64);
        let buffer = (layout.len() > 0).then(|| Box::new(Borrowed { address, _owner: owner }) as Box<dyn Buffer>);
        let storage = Storage::spanning(device, layout, buffer, true);
        if !storage.is_aligned() {
            return Err(error!(Value, "the elements of an array on a device must be aligned"));
        }
        Ok(AnyArray { storage, writable })
    }

    /// Other elements of the same memory, whose origin is `shift` bytes past this one's. Strides count bytes.
    pub fn view(&self, dtype: DType, shape: &[usize], strides: &[isize], shift: isize) -> Result<AnyArray> {
        Ok(AnyArray { storage: self.storage.view(Layout::strided(dtype, shape, strides)?, shift)?, ..*self })
    }

    /// Where it lives.
    pub fn device(&self) -> &Device {
        &self.storage.device
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.storage.layout.dtype
    }

    /// Its extent along each axis.
    pub fn shape(&self) -> &[usize] {
        self.storage.layout.shape()
    }

    /// The bytes between neighbours along each axis.
    pub fn strides(&self) -> &[isize] {
        self.storage.layout.strides()
    }

    /// Whether a kernel may write it.
    pub fn is_writable(&self) -> bool {
        self.writable
    }

    /// The address of the element whose indices are all zero, or 0 if there is none. OpenCL has no addresses.
    pub fn address(&self) -> Option<u64> {
        (self.device().backend() != Backend::OpenCl).then(|| self.storage.origin().1 as u64)
    }

    /// Its `cl_mem`, if it is on OpenCL and starts where that does.
    pub fn opencl_buffer(&self) -> Option<u64> {
        let (buffer, offset) = self.storage.place();
        (self.device().backend() == Backend::OpenCl && offset == 0).then_some(buffer)
    }

    /// Waits for the queued work, and reports the faults that a read would.
    pub fn settle(&self) -> Result<()> {
        self.storage.settle()
    }

    /// Notes that another library holds its memory too, and from now on may use it on any stream.
    pub fn share(&self) {
        self.storage.share();
    }

    /// The streams with which whoever queues work on it must take a [`Turn`](crate::unstable::Turn).
    /// `owners_stream` is where the library that owns it works now, if that is known.
    #[inline]
    pub fn others(&self, owners_stream: Option<u64>) -> Option<Others> {
        self.storage.others(owners_stream)
    }

    /// Itself as the argument of a launch or a copy.
    ///
    /// # Safety
    /// While that runs, nothing else writes an element, or reads one that it writes.
    #[inline]
    pub unsafe fn as_arg(&self) -> Arg<'_> {
        Arg::on_device(&self.storage, self.writable)
    }
}
