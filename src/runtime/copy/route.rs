//! Finds the way between any two arrays: on the host or on devices, strided, broadcast or overlapping.

use std::slice;

use super::host::{Image, copy_elements};
use super::on_device::copy_on_device;
use crate::error::{Result, error};
use crate::runtime::arrays::arg::{Arg, Value};
use crate::runtime::arrays::footprint::{Footprint, overlap};
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::storage::Storage;
use crate::tuning;

/// Refuses two arrays that cannot be copied, and gives the layout of `to`.
pub fn check_copy(to: &Arg, from: &Arg) -> Result<Layout> {
    let (target, source) = (Place::of(to)?, Place::of(from)?);
    let (layout, given) = (target.layout(), source.layout());
    if layout.dtype != given.dtype {
        return Err(error!(Type, "cannot copy elements of {} to an array of {}", given.dtype, layout.dtype));
    }
    if layout.shape() != given.shape() {
        return Err(error!(Value, "cannot copy the shape {:?} to the shape {:?}", given.shape(), layout.shape()));
    }
    if !matches!(to.value, Value::Host(View { writable: true, .. }) | Value::Device { writable: true, .. }) {
        return Err(error!(Value, "cannot copy to a read-only array"));
    }
    Ok(layout)
}

/// Copies two arrays that [`check_copy`] accepts and that are not empty, whatever scopes are open.
pub fn copy_now(to: &Arg, from: &Arg) -> Result<()> {
    let (target, source) = (Place::of(to)?, Place::of(from)?);
    // SAFETY: arguments are live, and the two have been checked.
    unsafe {
        transfer(target, source)?;
        if let Place::Host(view @ View { holds_rust_bools: true, .. }) = target {
            view.repair_bools();
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Host(View),
    /// On a device whose memory the host cannot address.
    Device(&'a Storage),
}

impl<'a> Place<'a> {
    fn of(arg: &Arg<'a>) -> Result<Place<'a>> {
        match arg.value {
            Value::Host(view) => Ok(Place::Host(view)),
            Value::Device { storage, .. } => Ok(storage.on_host().map_or(Place::Device(storage), Place::Host)),
            _ => Err(error!(Type, "only an array can be copied")),
        }
    }

    fn footprint(&self) -> Footprint {
        match self {
            Place::Host(view) => view.footprint(),
            Place::Device(storage) => storage.footprint(),
        }
    }

    fn layout(&self) -> Layout {
        match self {
            Place::Host(view) => view.layout,
            Place::Device(storage) => storage.layout,
        }
    }
}

/// # Safety
/// Here and below: the two are live and of one type and shape, which is not empty, and `to` is writable.
unsafe fn transfer(to: Place, from: Place) -> Result<()> {
    let overlaps = overlap(&to.footprint(), &from.footprint());
    // SAFETY: the caller's promise, and each go-between is new and has their type and shape.
    unsafe {
        match (to, from) {
            (Place::Host(to), Place::Host(from)) if !overlaps => copy_elements(&to, &from),
            (Place::Host(to), Place::Device(from)) => download(&to, from)?,
            (Place::Device(to), Place::Host(from)) => upload(to, &from)?,
            (Place::Device(to), Place::Device(from)) if to.device == from.device && overlaps => {
                let between = Storage::allocate(&to.device, from.layout.packed(), false)?;
                copy_on_device(&between, from)?;
                copy_on_device(to, &between)?;
            }
            (Place::Device(to), Place::Device(from)) if to.device == from.device => copy_on_device(to, from)?,
            (Place::Device(to), Place::Device(from)) if to.device.driver().is_peer(from.device.driver()) => {
                copy_between_peers(to, from)?
            }
            _ => {
                let between = Image::new(from.layout().packed())?;
                transfer(Place::Host(between.view), from)?;
                transfer(to, Place::Host(between.view))?;
            }
        }
    }
    Ok(())
}

unsafe fn upload(to: &Storage, from: &View) -> Result<()> {
    let layout = to.layout;
    let repeats = from.layout.distinct().len() < layout.distinct().len();
    // SAFETY: the caller's promise. A dense layout's span is all elements.
    unsafe {
        if !layout.is_dense() || (repeats && layout.bytes() > tuning::CHEAP_COPY_BYTES) {
            let between = Storage::allocate(&to.device, from.layout.packed(), false)?;
            upload(&between, from)?;
            return copy_on_device(to, &between);
        }
        if from.layout != layout {
            let image = Image::new(layout)?;
            copy_elements(&image.view, from);
            return upload(to, &image.view);
        }
        let bytes = slice::from_raw_parts(from.origin.offset(layout.span().start), layout.span().len());
        to.device.driver().write(to.buffer().expect("it has elements"), to.span().start, bytes)?;
    }
    Ok(())
}

unsafe fn download(to: &View, from: &Storage) -> Result<()> {
    let (layout, span) = (from.layout, from.layout.span());
    // SAFETY: the caller's promise. The span that is written is a dense layout's or an image's.
    unsafe {
        let is_mostly_gaps = span.len() > 2 * layout.distinct().bytes() + tuning::CHEAP_COPY_BYTES;
        if is_mostly_gaps {
            let between = Storage::allocate(&from.device, layout.packed(), false)?;
            copy_on_device(&between, from)?;
            return download(to, &between);
        }
        from.settle()?;
        let image = (to.layout != layout || !layout.is_dense()).then(|| Image::new(layout)).transpose()?;
        let origin = image.as_ref().map_or(to.origin, |image| image.view.origin);
        let bytes = slice::from_raw_parts_mut(origin.offset(span.start), span.len());
        from.device.driver().read(from.buffer().expect("it has elements"), from.span().start, bytes)?;
        if let Some(image) = image {
            copy_elements(to, &image.view);
        }
    }
    Ok(())
}

unsafe fn copy_between_peers(to: &Storage, from: &Storage) -> Result<()> {
    let start = |storage: &Storage| storage.place().0 + storage.span().start as u64;
    // SAFETY: the caller's promise. A dense layout's span is all elements.
    unsafe {
        if !from.layout.is_dense() {
            let between = Storage::allocate(&from.device, from.layout.packed(), false)?;
            copy_on_device(&between, from)?;
            return copy_between_peers(to, &between);
        }
        if to.layout != from.layout {
            let between = Storage::allocate(&to.device, from.layout, false)?;
            copy_between_peers(&between, from)?;
            return copy_on_device(to, &between);
        }
        // A read of `to` waits only for its own device, so it would miss the fault.
        if from.device.queue().may_have_faulted()? {
            from.settle()?;
        }
        to.device.driver().copy_from_peer(from.device.driver(), start(from), start(to), to.span().len())?;
    }
    Ok(())
}
