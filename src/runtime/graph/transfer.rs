//! A copy or a fill that can be run again and again.

use std::slice;
use std::sync::Arc;

use super::call::Call;
use super::operand::{Access, Operand};
use super::{Action, Graph};
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::options::{Backend, Checks};
use crate::runtime::arg::Arg;
use crate::runtime::copy::{Image, copy_now, transfer_kernel};
use crate::runtime::device::Device;
use crate::runtime::element;
use crate::runtime::host::View;
use crate::runtime::layout::Layout;
use crate::runtime::storage::Storage;
use crate::runtime::watch::operation::{Argument, Operation, OperationKind};
use crate::runtime::watch::{self, Profiles, Site};
use crate::signature::{Number, ParamType};

#[derive(Clone)]
pub struct Transfer {
    pub to: Operand,
    pub from: Operand,
    /// It runs on the io queue.
    pub aside: bool,
}

/// A source's elements as they were when a copy was recorded.
struct Snapshot(Image);

// SAFETY: the image owns its memory, which is never written again.
unsafe impl Send for Snapshot {}
// SAFETY: as above.
unsafe impl Sync for Snapshot {}

impl Transfer {
    /// # Safety
    /// The two are arrays that can be copied, and those of the host are alive whenever it runs.
    pub unsafe fn new(to: &Arg, from: &Arg) -> Transfer {
        let [to, from] = [to, from].map(|arg| Operand::of(arg).expect("only arrays are copied"));
        Transfer { to, from, aside: false }
    }

    fn layout(&self) -> &Layout {
        self.to.layout().expect("only arrays are copied")
    }

    /// The value of a source on the host that repeats one element.
    fn repeated(&self) -> Option<Number> {
        let Operand::Host(View { origin, layout, .. }) = self.from else { return None };
        // SAFETY: the view is alive, and has an element.
        let first = || element::decode(layout.dtype, unsafe { slice::from_raw_parts(origin, layout.dtype.size()) });
        (layout.distinct().len() == 1).then(first)
    }

    pub fn operation(&self, site: &Site) -> Operation {
        let argument = |name: &str, operand: &Operand| (name.to_owned(), Argument::of(&operand.as_arg().value));
        let (kind, source) = match self.repeated().filter(|_| self.layout().len() > 1) {
            Some(value) => (OperationKind::Fill, ("value".to_owned(), Argument::Scalar(value))),
            None => (OperationKind::Copy, argument("source", &self.from)),
        };
        let description = site.describe(kind, &kind.to_string(), vec![argument("to", &self.to), source]);
        let device = self.to.storage().or(self.from.storage()).map(|storage| &storage.device);
        watch::operation(description, device, self.to.bytes())
    }

    /// What a graph does for it. Within one device that is a launch, which can be fused and be part of a CUDA graph.
    pub fn for_recording(mut self, graph: &Graph, on_io_queue: bool) -> Result<Action> {
        if !graph.recording().keeps(&self.to) {
            return Err(watch::unreadable());
        }
        let mut constant = None;
        if !graph.recording().keeps(&self.from) {
            constant = self.repeated();
            let snapshot = Snapshot(Image::new(self.from.layout().expect("only arrays are copied").packed())?);
            let view = Operand::Host(snapshot.0.view);
            copy_now(&view.as_arg(), &self.from.as_arg())?;
            graph.recording().keep(&view, &(Arc::new(snapshot) as _));
            self.from = view;
        }
        let is_one_span =
            |operand: &Operand| operand.queue().is_none() || operand.layout().is_some_and(Layout::is_dense);
        let stays = self.to.queue().is_some() && self.to.queue() == self.from.queue();
        self.aside = on_io_queue && constant.is_none() && !stays && is_one_span(&self.to) && is_one_span(&self.from);
        Ok(self.as_launch(constant)?.map_or(Action::Transfer(self), Action::Launch))
    }

    fn as_launch(&self, constant: Option<Number>) -> Result<Option<Call>> {
        let (Some(to), layout) = (self.to.storage(), self.layout()) else { return Ok(None) };
        let overlaps = matches!((self.to.access(true), self.from.access(false)), (Some(a), Some(b)) if a.overlaps(&b));
        if self.aside || overlaps || layout.rank == 0 || layout.may_overlap_itself() {
            return Ok(None);
        }
        let (name, to, source) = match (constant, self.from.storage()) {
            // A scalar argument need not keep the bits of a NaN.
            (Some(Number::Float(value)), _) if value.is_nan() && layout.dtype != DType::F64 => return Ok(None),
            (Some(value), _) => ("fill", to.clone(), Operand::Scalar(value, ParamType::Sized(layout.dtype))),
            (None, Some(from)) if from.device == to.device => {
                ("copy", unconverted(to), Operand::Device(unconverted(from), false))
            }
            _ => return Ok(None),
        };
        let kernel = transfer_kernel(name, layout.rank)?;
        // SAFETY: the arrays are the device's, and the checks are on.
        match unsafe {
            Call::new(&kernel.on(&to.device), &[Arg::on_device(&to, true), source.as_arg()], Checks::Bounds)
        } {
            // A device can hold a type that it cannot compute with.
            Err(Error::Backend(_)) => Ok(None),
            call => call.map(Some),
        }
    }

    /// OpenCL does not let two queues use one buffer at once if either writes it, even in different places.
    pub fn accesses(&self) -> impl Iterator<Item = Access> {
        [(&self.to, true), (&self.from, false)].into_iter().filter_map(|(operand, written)| {
            let whole = self.aside && operand.queue().is_some_and(|device| device.backend() == Backend::OpenCl);
            operand.access(written).map(|access| if whole { Access { bytes: 0..isize::MAX, ..access } } else { access })
        })
    }

    pub fn queues(&self) -> impl Iterator<Item = &Device> {
        [&self.to, &self.from].into_iter().filter_map(Operand::queue)
    }

    /// Copies on the devices' own queues.
    pub fn run_watched(&self, operation: &Operation, profiles: &Profiles) -> Result<()> {
        let run = || copy_now(&self.to.as_arg(), &self.from.as_arg());
        if !profiles.any() {
            return run();
        }
        let drain = || self.queues().try_for_each(|device| device.queue().drain());
        drain()?;
        profiles.time(operation, || run().and_then(|()| drain()))
    }

    /// Copies on the devices' side queues.
    ///
    /// # Safety
    /// It is `aside`, and no work that conflicts with its accesses is queued or running.
    pub unsafe fn run_aside(&self) -> Result<()> {
        // A device's elements are one span, so they pass through host memory that is laid out as they are.
        let source = match &self.from {
            Operand::Device(from, _) if self.from.queue().is_some() => match &self.to {
                // SAFETY: the caller's promise.
                Operand::Host(to) if to.layout == from.layout => return unsafe { move_span(from, to, false) },
                _ => {
                    let image = Image::new(from.layout)?;
                    // SAFETY: the caller's promise.
                    unsafe { move_span(from, &image.view, false) }?;
                    Some(image)
                }
            },
            _ => None,
        };
        let from = source.as_ref().map_or_else(|| self.from.clone(), |image| Operand::Host(image.view));
        match (&self.to, &from) {
            (Operand::Device(to, _), _) if self.to.queue().is_some() => {
                let direct =
                    if let Operand::Host(view) = from { Some(view) } else { from.storage().and_then(Storage::on_host) };
                if let Some(view) = direct.filter(|view| view.layout == to.layout) {
                    // SAFETY: the caller's promise.
                    return unsafe { move_span(to, &view, true) };
                }
                let image = Image::new(to.layout)?;
                copy_now(&Operand::Host(image.view).as_arg(), &from.as_arg())?;
                // SAFETY: the caller's promise.
                unsafe { move_span(to, &image.view, true) }
            }
            (to, from) => copy_now(&to.as_arg(), &from.as_arg()),
        }
    }
}

/// # Safety
/// The two have one layout, which is dense, and nothing else is using them.
unsafe fn move_span(storage: &Storage, view: &View, upload: bool) -> Result<()> {
    let queue = storage.device.driver().side_queue()?.expect("a device with memory of its own has a side queue");
    let (buffer, offset, span) = (storage.buffer().expect("it has elements"), storage.span().start, view.layout.span());
    // SAFETY: the caller's promise. A dense layout's span is all elements.
    Ok(unsafe {
        let start = view.origin.offset(span.start);
        if upload {
            queue.upload(buffer, offset, slice::from_raw_parts(start, span.len()))
        } else {
            queue.download(buffer, offset, slice::from_raw_parts_mut(start, span.len()))
        }
    }?)
}

/// Kernels convert these two types as they load them. The others keep their type, so that the copy can be fused.
fn unconverted(storage: &Storage) -> Storage {
    let mut bits = storage.clone();
    bits.layout.dtype = match storage.layout.dtype {
        DType::Bool => DType::U8,
        DType::F16 => DType::U16,
        other => other,
    };
    bits
}
