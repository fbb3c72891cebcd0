//! Copies within one device's memory: by the driver where the bytes lie alike, and otherwise by a kernel.

use std::sync::OnceLock;

use crate::error::Result;
use crate::fork::undisturbed;
use crate::limits::{MAX_AXES, MAX_RANK};
use crate::options::Checks;
use crate::runtime::arrays::arg::Arg;
use crate::runtime::arrays::layout::Layout;
use crate::runtime::arrays::storage::Storage;
use crate::runtime::kernels::kernel::Kernel;
use crate::runtime::kernels::module::Module;

/// # Safety
/// The two lie apart on one device, and have one type and one shape, which is not empty.
pub unsafe fn copy_on_device(to: &Storage, from: &Storage) -> Result<()> {
    let verbatim = to.layout == from.layout && to.layout.is_dense() && to.span().start == 0 && from.span().start == 0;
    match (to.buffer(), from.buffer()) {
        (Some(target), Some(source)) if verbatim => {
            // SAFETY: both spans start their buffers, and have this size.
            unsafe { to.device.driver().copy(source, target, to.span().len()) }?;
        }
        _ => {
            let [to, from] = as_bits([to, from]);
            let args = [Arg::on_device(&to, true), Arg::on_device(&from, false)];
            TransferKernel::Copy.of_rank(to.layout.rank)?.on(&to.device).plan(&args, Checks::Off, |plan| {
                // SAFETY: the launch has the shape of both arrays, which are the device's and so need no mirrors.
                let ended = unsafe { plan.submit(None) };
                plan.finish_writes();
                ended
            })?;
        }
    }
    to.mark_copied_from(from);
    Ok(())
}

/// With one of two ranks, and as integers where there are some of that size, so that few kernels serve and no NaN changes.
fn as_bits(pair: [&Storage; 2]) -> [Storage; 2] {
    let layouts = pair.map(|storage| storage.layout);
    let layouts = if layouts[0].rank > MAX_AXES { Layout::joined(layouts) } else { layouts };
    let (rank, dtype) = (TransferKernel::rank_for(layouts[0].rank.max(MAX_AXES)), layouts[0].dtype.as_bits());
    [0, 1].map(|at| Storage { layout: layouts[at].with_rank(rank, dtype), ..pair[at].clone() })
}

/// The kernels of `kernels/std/transfer.py`.
#[derive(Clone, Copy)]
pub enum TransferKernel {
    Copy,
    Fill,
}

impl TransferKernel {
    /// The rank, of those that have a kernel, that holds this one.
    pub fn rank_for(rank: usize) -> usize {
        if rank > MAX_AXES { MAX_RANK } else { rank }
    }

    /// The one for arrays of a rank that [`Self::rank_for`] gives, and that is at least 1.
    pub fn of_rank(self, rank: usize) -> Result<Kernel> {
        type ByRank = [OnceLock<Result<Kernel>>; MAX_RANK];
        static COPIES: ByRank = [const { OnceLock::new() }; MAX_RANK];
        static FILLS: ByRank = [const { OnceLock::new() }; MAX_RANK];
        let (name, kernels) = match self {
            TransferKernel::Copy => ("copy", &COPIES),
            TransferKernel::Fill => ("fill", &FILLS),
        };
        let parse =
            || Module::new(include_str!("../../../kernels/std/transfer.py"))?.kernel(&format!("{name}_{rank}d"));
        undisturbed(|| kernels[rank - 1].get_or_init(parse)).clone()
    }
}
