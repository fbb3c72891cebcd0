//! Sharing a CUDA device with other libraries.
//!
//! Our work always runs on our own stream. Work on memory that others use too is put between a [`Turn::begin`] and a
//! [`Turn::end`], which order it against their streams.

use super::device::Device;
use crate::driver::{Others, Sharing};
use crate::error::{Result, error};

impl Device {
    pub(in crate::runtime) fn sharing(&self) -> Result<&'static dyn Sharing> {
        self.driver().sharing().ok_or_else(|| error!(Value, "{self} is not a CUDA device"))
    }

    /// Calls `body`, and orders what it queues on this CUDA device as if it were on `stream`: after the work that the
    /// stream now holds, and before what it is given once this returns. The host does not wait.
    ///
    /// A fault is reported as for any queued launch, and also by this thread's first launch after the device has met it.
    /// A stream that is being captured into a CUDA graph is refused.
    ///
    /// # Safety
    /// `stream` is a `CUstream` that lives until this returns, or is 0, 1 or 2, which name the default streams.
    pub unsafe fn on_stream<T>(&self, stream: u64, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut turn = Turn::default();
        // SAFETY: the caller's promise.
        unsafe { turn.add(self, Others::Stream(stream)) };
        turn.around(body)
    }
}

/// The streams between whose work a piece of ours takes its turn.
#[derive(Default)]
pub struct Turn(Vec<(Device, Others)>);

impl Turn {
    /// # Safety
    /// A stream lives for as long as this is used.
    pub unsafe fn add(&mut self, device: &Device, others: Others) {
        let entry = (device.clone(), others);
        if !self.0.contains(&entry) {
            // Asking one stream whether it is being captured leaves the capture whole, so those come first.
            self.0.insert(if others == Others::All { self.0.len() } else { 0 }, entry);
        }
    }

    /// Whether there is nothing to order.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Makes the work that we queue next follow what the streams hold.
    pub fn follow(&self) -> Result<()> {
        // SAFETY: `add` was promised a live stream.
        self.0.iter().try_for_each(|(device, others)| Ok(unsafe { device.sharing()?.follow(*others) }?))
    }

    /// Reports a fault of this thread's that the devices have already met.
    pub fn report_known_faults(&self) -> Result<()> {
        self.0.iter().try_for_each(|(device, _)| device.queue().report_known_fault())
    }

    /// What comes before the work. If it fails, the work must not be queued.
    pub fn begin(&self) -> Result<()> {
        self.follow().and_then(|()| self.report_known_faults())
    }

    /// Makes what the streams are given next follow our work. It is needed even after work that failed part of the way.
    pub fn end(&self) -> Result<()> {
        let end = |(device, others): &(Device, Others)| {
            // SAFETY: `add` was promised a live stream.
            unsafe { device.sharing()?.precede(*others) }?;
            device.queue().report_early()
        };
        self.0.iter().map(end).fold(Ok(()), Result::and)
    }

    pub(in crate::runtime) fn around<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.begin()?;
        let (outcome, ended) = (work(), self.end());
        outcome.and_then(|outcome| ended.map(|()| outcome))
    }
}

/// The stream that all our work on `device` goes to.
pub fn cuda_stream(device: &Device) -> Result<u64> {
    Ok(device.sharing()?.stream()?)
}

/// The device whose memory holds `address`.
pub fn cuda_device_of(address: u64) -> Result<Device> {
    match Device::open("cuda")?.sharing()?.device_of(address)? {
        Some(index) => Device::open(&format!("cuda:{index}")),
        None => Err(error!(Value, "the address {address:#x} is not in any CUDA device's memory")),
    }
}

/// Calls `body` while the device's context is this thread's.
pub fn in_cuda_context<T>(device: &Device, body: impl FnOnce() -> T) -> Result<T> {
    let _current = device.sharing()?.make_current()?;
    Ok(body())
}
