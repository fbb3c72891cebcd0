//! Decides what a graph holds for a copy or a fill: a launch, a copy on the io queue, or a plain copy.

use std::sync::Arc;

use super::action::Action;
use super::call::Call;
use super::handle::Graph;
use super::operand::Operand;
use super::transfer::Transfer;
use crate::dtype::DType;
use crate::error::{Error, Result, error};
use crate::options::Checks;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::storage::Storage;
use crate::runtime::copy::host::Image;
use crate::runtime::copy::on_device::TransferKernel;
use crate::runtime::copy::route::copy_now;
use crate::signature::{Number, ParamType};

/// A source's elements as they were when a copy was recorded.
struct Snapshot(Image);

// SAFETY: the image owns its memory, which is never written again.
unsafe impl Send for Snapshot {}
// SAFETY: as above.
unsafe impl Sync for Snapshot {}

impl Graph {
    /// What it holds for a copy. Within one device that is a launch, which can be fused and be part of a CUDA graph.
    pub(in crate::runtime) fn action_for(&self, mut transfer: Transfer, on_io_queue: bool) -> Result<Action> {
        if !self.recording().keeps(&transfer.to) {
            return Err(unreadable());
        }
        let mut constant = None;
        if !self.recording().keeps(&transfer.from) {
            constant = transfer.repeated();
            let snapshot = Snapshot(Image::new(transfer.from.layout().expect("only arrays are copied").packed())?);
            let view = Operand::Host(snapshot.0.view);
            copy_now(&view.as_arg(), &transfer.from.as_arg())?;
            self.recording().keep(&view, &(Arc::new(snapshot) as _));
            transfer.from = view;
        }
        let is_one_span =
            |operand: &Operand| operand.queue().is_none() || operand.layout().is_some_and(Layout::is_dense);
        let stays = transfer.to.queue().is_some() && transfer.to.queue() == transfer.from.queue();
        transfer.aside =
            on_io_queue && constant.is_none() && !stays && is_one_span(&transfer.to) && is_one_span(&transfer.from);
        Ok(transfer.as_launch(constant)?.map_or(Action::Transfer(transfer), Action::Launch))
    }
}

impl Transfer {
    fn as_launch(&self, constant: Option<Number>) -> Result<Option<Call>> {
        let (Some(to), layout) = (self.to.storage(), self.layout()) else { return Ok(None) };
        let overlaps = matches!((self.to.access(true), self.from.access(false)), (Some(a), Some(b)) if a.overlaps(&b));
        if self.aside || overlaps || layout.rank == 0 || layout.may_overlap_itself() {
            return Ok(None);
        }
        let (kernel, to, source) = match (constant, self.from.storage()) {
            // A scalar argument need not keep the bits of a NaN.
            (Some(Number::Float(value)), _) if value.is_nan() && layout.dtype != DType::F64 => return Ok(None),
            (Some(value), _) => {
                (TransferKernel::Fill, padded(to.clone()), Operand::Scalar(value, ParamType::Sized(layout.dtype)))
            }
            (None, Some(from)) if from.device == to.device => {
                (TransferKernel::Copy, padded(unconverted(to)), Operand::Device(padded(unconverted(from)), false))
            }
            _ => return Ok(None),
        };
        let kernel = kernel.of_rank(to.layout.rank)?;
        // SAFETY: the arrays are the device's, and the checks are on.
        match unsafe {
            Call::new(&kernel.on(&to.device), &[Arg::on_device(&to, true), source.as_arg()], Checks::Bounds)
        } {
            // A device can hold a type that it cannot compute with.
            Err(Error::Backend(_)) => Ok(None),
            call => call.map(Some),
        }
    }
}

/// With a rank that there is a kernel for.
fn padded(storage: Storage) -> Storage {
    let layout = storage.layout.with_rank(TransferKernel::rank_for(storage.layout.rank), storage.layout.dtype);
    Storage { layout, ..storage }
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

pub fn unreadable() -> Error {
    error!(
        Graph,
        "a result cannot be read while a graph is being recorded, since nothing has run yet\n  \
         = help: read it after the graph's `run`, or record a copy into an array"
    )
}
