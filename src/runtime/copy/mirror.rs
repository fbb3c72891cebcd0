//! Runs a launch between the copies of its host arrays to their mirrors and back.
//!
//! Only the arrays' own elements are read and written on the host, since the gaps between those may be another thread's.

use std::slice;

use super::host::{copy_elements, out_of_memory};
use super::route::copy_now;
use crate::dtype::DType;
use crate::error::Result;
use crate::options::Checks;
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::storage::Storage;
use crate::runtime::devices::device::Device;
use crate::runtime::launch::builder::Launch;
use crate::runtime::launch::mirror::{Member, Mirrors, Region};
use crate::runtime::launch::plan::LaunchPlan;
use crate::runtime::profile::timing::{Observation, timed};
use crate::tuning;

impl Launch<'_> {
    /// Launches, whatever scopes are open.
    ///
    /// # Safety
    /// `checks` is on, or the launch would not fault.
    pub(in crate::runtime) unsafe fn run(
        &self,
        args: &[Arg],
        checks: Checks,
        observation: Option<&Observation>,
    ) -> Result<()> {
        let timing = observation.and_then(|observation| observation.timing);
        let run = |plan: &mut LaunchPlan| {
            timed(timing.map(|timing| &timing.upload), || plan.mirrors.upload(plan.device))?;
            // SAFETY: the caller's promise, and the mirrors have been filled.
            let ended = unsafe { plan.submit(observation) }
                .and_then(|()| timed(timing.map(|timing| &timing.download), || plan.mirrors.download()));
            plan.finish_writes();
            ended
        };
        self.plan_for(true, args, checks, run).map(drop)
    }
}

impl Mirrors<'_> {
    #[inline]
    fn upload(&mut self, device: &Device) -> Result<()> {
        self.regions.iter_mut().try_for_each(|region| region.upload(device))
    }

    /// Copies back what the kernel may have written.
    #[inline]
    fn download(&self) -> Result<()> {
        let mut written = self.regions.iter().filter(|region| region.members.iter().any(|member| member.written));
        written.try_for_each(Region::download)
    }
}

impl Region<'_> {
    /// Whether gaps that no layout can close, as between a row and a column that cross, make an image too dear. Each
    /// member is then copied by itself.
    fn is_sparse(&self) -> bool {
        self.bytes.saturating_sub(tuning::CHEAP_MIRROR_BYTES) / tuning::SPARSE_MIRROR_RATIO > self.held_bytes()
    }

    fn image(&self) -> Result<Vec<u8>> {
        let mut image = Vec::new();
        image.try_reserve_exact(self.bytes).map_err(|_| out_of_memory(self.bytes))?;
        image.resize(self.bytes, 0);
        Ok(image)
    }

    fn upload(&mut self, device: &Device) -> Result<()> {
        let driver = device.driver();
        let buffer = Some(driver.allocate(self.bytes)?);
        let storage = Storage::spanning(device, Layout::row(DType::U8, self.bytes), buffer, false);
        let buffer = storage.buffer().expect("it was given one");
        if let Some(start) = self.verbatim {
            // SAFETY: a dense view's span is all elements, and the buffer is new and has its size.
            unsafe { driver.write(buffer, 0, slice::from_raw_parts(start, self.bytes)) }?;
        } else if self.is_sparse() {
            for member in &self.members {
                let own = storage.view(member.layout, member.offset)?;
                copy_now(&Arg::on_device(&own, true), &Arg::new(Value::Host(*member.view)))?;
            }
        } else {
            let mut image = self.image()?;
            for member in &self.members {
                let to = image.as_mut_ptr().wrapping_offset(member.offset);
                // SAFETY: the view is readable, and the plan put the member within the image.
                unsafe { copy_elements(&member.at(to), member.view) };
            }
            // SAFETY: the buffer is new, and has the image's size.
            unsafe { driver.write(buffer, 0, &image) }?;
        }
        self.buffer = Some(storage);
        Ok(())
    }

    fn download(&self) -> Result<()> {
        let Some(storage) = &self.buffer else { return Ok(()) };
        let (driver, buffer) = (storage.device.driver(), storage.buffer().expect("it was given one"));
        if let Some(start) = self.verbatim {
            // SAFETY: the binder has checked that the view is writable, and its span is all elements.
            return Ok(unsafe { driver.read(buffer, 0, slice::from_raw_parts_mut(start, self.bytes)) }?);
        }
        if self.is_sparse() {
            return self.members.iter().filter(|member| member.written).try_for_each(|member| {
                let own = storage.view(member.layout, member.offset)?;
                copy_now(&Arg::new(Value::Host(*member.view)), &Arg::on_device(&own, false))
            });
        }
        let mut image = self.image()?;
        // SAFETY: the buffer has the image's size.
        unsafe { driver.read(buffer, 0, &mut image) }?;
        for member in self.members.iter().filter(|member| member.written) {
            let from = image.as_mut_ptr().wrapping_offset(member.offset);
            // SAFETY: the binder has checked that the view is writable, and the plan put the member within the image.
            unsafe { copy_elements(member.view, &member.at(from)) };
        }
        Ok(())
    }
}

impl Member<'_> {
    /// Itself in an image of its region.
    fn at(&self, origin: *mut u8) -> View {
        View { origin, layout: self.layout, ..*self.view }
    }
}
