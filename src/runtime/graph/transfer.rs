//! A copy or a fill that can be run again and again.

use std::slice;

use super::operand::{Access, Operand};
use crate::error::Result;
use crate::options::Backend;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::arrays::element;
use crate::runtime::arrays::host_array::View;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::storage::Storage;
use crate::runtime::copy::host::Image;
use crate::runtime::copy::route::copy_now;
use crate::runtime::devices::device::Device;
use crate::runtime::operation::{Argument, Operation, OperationKind};
use crate::runtime::profile::profiles::Profiles;
use crate::signature::Number;

#[derive(Clone)]
pub struct Transfer {
    pub to: Operand,
    pub from: Operand,
    /// It runs on the io queue.
    pub aside: bool,
}

impl Transfer {
    /// # Safety
    /// The two are arrays that can be copied, and those of the host are alive whenever it runs.
    pub unsafe fn new(to: &Arg, from: &Arg) -> Transfer {
        let [to, from] = [to, from].map(|arg| Operand::of(arg).expect("only arrays are copied"));
        Transfer { to, from, aside: false }
    }

    pub fn layout(&self) -> &Layout {
        self.to.layout().expect("only arrays are copied")
    }

    /// The value of a source on the host that repeats one element.
    pub fn repeated(&self) -> Option<Number> {
        let Operand::Host(View { origin, layout, .. }) = self.from else { return None };
        // SAFETY: the view is alive, and has an element.
        let first = || element::decode(layout.dtype, unsafe { slice::from_raw_parts(origin, layout.dtype.size()) });
        (layout.distinct().len() == 1).then(first)
    }

    /// What its operation is, and that operation's arguments.
    pub fn describe(&self) -> (OperationKind, Vec<(String, Argument)>) {
        let argument = |name: &str, operand: &Operand| (name.to_owned(), Argument::of(&operand.as_arg().value));
        let (kind, source) = match self.repeated().filter(|_| self.layout().len() > 1) {
            Some(value) => (OperationKind::Fill, ("value".to_owned(), Argument::Scalar(value))),
            None => (OperationKind::Copy, argument("source", &self.from)),
        };
        (kind, vec![argument("to", &self.to), source])
    }

    /// The device that takes part, which is the target's if both have one.
    pub fn device(&self) -> Option<&Device> {
        self.to.storage().or(self.from.storage()).map(|storage| &storage.device)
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
    pub fn run_profiled(&self, operation: &Operation, profiles: &Profiles) -> Result<()> {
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
