//! Copies between any two arrays: on the host or on devices, strided, broadcast or overlapping.

use std::panic::Location;
use std::sync::OnceLock;
use std::{ptr, slice};

use super::arg::{Arg, Value};
use super::array::out_of_memory;
use super::bind::{Bound, overlap};
use super::host::View;
use super::kernel::Kernel;
use super::layout::Layout;
use super::module::Module;
use super::storage::Storage;
use super::watch::{self, scope};
use crate::error::{Result, error};
use crate::fork::undisturbed;
use crate::options::Checks;

/// Moving this many needless bytes costs less than a launch that would avoid them.
const CHEAP_BYTES: usize = 64 << 10;

/// Sets each element of `to` to what that of `from` was. A source whose strides are zero makes it a fill.
///
/// Within one device, or between peers, the copy may only be queued. One that leaves a device reports its faults.
#[track_caller]
pub fn copy(to: &Arg, from: &Arg) -> Result<()> {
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
    if layout.len() == 0 {
        return Ok(());
    }
    if scope::any_open() { watch::copy(to, from, Location::caller()) } else { copy_now(to, from) }
}

/// As [`copy`] of two arrays that it accepts and that are not empty, whatever scopes are open.
pub(super) fn copy_now(to: &Arg, from: &Arg) -> Result<()> {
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

    fn bound(&self) -> Bound<'_> {
        match self {
            Place::Host(view) => Bound::Host(view),
            Place::Device(storage) => Bound::Device(storage),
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
    let overlaps = overlap(&to.bound().footprint(), &from.bound().footprint());
    // SAFETY: the caller's promise, and each go-between is new and has their type and shape.
    unsafe {
        match (to, from) {
            (Place::Host(to), Place::Host(from)) if !overlaps => copy_elements(&to, &from),
            (Place::Host(to), Place::Device(from)) => download(&to, from)?,
            (Place::Device(to), Place::Host(from)) => upload(to, &from)?,
            (Place::Device(to), Place::Device(from)) if to.device == from.device && overlaps => {
                let between = Storage::unset(&to.device, from.layout.packed())?;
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
        if !layout.is_dense() || (repeats && layout.bytes() > CHEAP_BYTES) {
            let between = Storage::unset(&to.device, from.layout.packed())?;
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
        if span.len() > 2 * layout.distinct().bytes() + CHEAP_BYTES {
            let between = Storage::unset(&from.device, layout.packed())?;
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
            let between = Storage::unset(&from.device, from.layout.packed())?;
            copy_on_device(&between, from)?;
            return copy_between_peers(to, &between);
        }
        if to.layout != from.layout {
            let between = Storage::unset(&to.device, from.layout)?;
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

/// # Safety
/// As for `transfer`, and the two lie apart on one device.
unsafe fn copy_on_device(to: &Storage, from: &Storage) -> Result<()> {
    let verbatim = to.layout == from.layout && to.layout.is_dense() && to.span().start == 0 && from.span().start == 0;
    match (to.buffer(), from.buffer()) {
        (Some(target), Some(source)) if verbatim => {
            // SAFETY: both spans start their buffers, and have this size.
            unsafe { to.device.driver().copy(source, target, to.span().len()) }?;
        }
        _ => {
            let (to, from) = (as_bits(to), as_bits(from));
            let args = [Arg::on_device(&to, true), Arg::on_device(&from, false)];
            // SAFETY: the launch has the shape of both arrays.
            unsafe { transfer_kernel("copy", 3)?.on(&to.device).run(&args, Checks::Off, None) }?;
        }
    }
    to.mark_copied_from(from);
    Ok(())
}

/// With three axes, and as integers where there are some of that size, so that few kernels serve and no NaN changes.
fn as_bits(storage: &Storage) -> Storage {
    Storage { layout: storage.layout.with_three_axes(storage.layout.dtype.as_bits()), ..storage.clone() }
}

/// `name` is "copy" or "fill".
pub(super) fn transfer_kernel(name: &str, rank: usize) -> Result<Kernel> {
    static KERNELS: [OnceLock<Result<Kernel>>; 6] = [const { OnceLock::new() }; 6];
    let parse = || Module::new(include_str!("../../kernels/std/transfer.py"))?.kernel(&format!("{name}_{rank}d"));
    undisturbed(|| KERNELS[2 * (rank - 1) + usize::from(name == "fill")].get_or_init(parse)).clone()
}

/// Host memory for the span of a layout.
pub struct Image {
    pub view: View,
    _bytes: Vec<u8>,
}

impl Image {
    pub fn new(layout: Layout) -> Result<Image> {
        let (span, mut bytes) = (layout.span(), Vec::<u8>::new());
        bytes.try_reserve_exact(span.len()).map_err(|_| out_of_memory(span.len()))?;
        bytes.resize(span.len(), 0);
        let origin = bytes.as_mut_ptr().wrapping_offset(-span.start);
        Ok(Image { view: View { origin, layout, writable: true, holds_rust_bools: false }, _bytes: bytes })
    }
}

/// Where `to` repeats an element, it gets the first of `from`'s.
///
/// # Safety
/// As for `transfer`, and the two lie apart.
pub unsafe fn copy_elements(to: &View, from: &View) {
    unsafe fn row<const SIZE: usize>(to: *mut u8, from: *const u8, steps: [isize; 2], count: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            if steps == [SIZE as isize; 2] {
                return ptr::copy_nonoverlapping(from, to, count * SIZE);
            }
            for at in 0..count as isize {
                ptr::copy_nonoverlapping(from.offset(at * steps[1]), to.offset(at * steps[0]), SIZE);
            }
        }
    }
    let dtype = to.layout.dtype;
    let row = [row::<1>, row::<2>, row::<4>, row::<8>, row::<16>][dtype.size().ilog2() as usize];
    let (target, source) = (to.layout.distinct().with_three_axes(dtype), from.layout.with_three_axes(dtype));
    let (shape, a, b) = (target.shape(), target.strides(), source.strides());
    for (i, j) in (0..shape[0] as isize).flat_map(|i| (0..shape[1] as isize).map(move |j| (i, j))) {
        // SAFETY: these are the rows of both.
        unsafe {
            row(to.origin.offset(i * a[0] + j * a[1]), from.origin.offset(i * b[0] + j * b[1]), [a[2], b[2]], shape[2]);
        }
    }
}
