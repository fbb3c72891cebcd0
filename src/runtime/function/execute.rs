//! The steps that a request comes to. A call takes them, and a rehearsal only notes the launches among them.

use smallvec::SmallVec;

use super::assignment::{is_entangled, lengthen_rows, lies_ahead, steps_for, without_repeats};
use super::heap::HeapView;
use super::operands::Received;
use crate::abi::heap::Service;
use crate::dtype::DType;
use crate::error::Result;
use crate::limits::{MAX_AXES, MAX_RANK};
use crate::runtime::arrays::arg::PerParam;
use crate::runtime::copy::on_device::TransferKernel;
use crate::runtime::kernels::kernel::Kernel;
use crate::tuning;

pub trait Executor {
    /// A view in C order of a new block.
    fn allocate(&mut self, dtype: DType, shape: &[usize]) -> Result<HeapView>;
    fn release(&mut self, block: i64);
    /// The two lie apart.
    fn copy(&mut self, to: &HeapView, from: &HeapView) -> Result<()>;
    fn launch(&mut self, kernel: usize, size: &[usize], operands: &[Received]) -> Result<()>;
}

/// The kernel that copies to this view on the host, if that is worth sharing among threads.
pub fn kernel_to_fill(view: &HeapView) -> Option<Result<Kernel>> {
    let is_large = view.len().saturating_mul(view.dtype.size()) >= tuning::MIN_SHARED_COPY_BYTES;
    (is_large && view.axes.len() <= MAX_AXES).then(|| TransferKernel::Copy.of_rank(view.axes.len()))
}

/// Gives the answers to a request that reads no element for them.
pub fn execute(
    executor: &mut impl Executor,
    service: Service,
    operands: &mut [Received],
) -> Result<SmallVec<[i64; MAX_RANK + 1]>> {
    let mut answers = SmallVec::new();
    match service {
        Service::Launch { kernel, axes, .. } => {
            let size =
                SmallVec::<[_; MAX_AXES]>::from_iter(operands[..axes].iter().map(|length| length.int() as usize));
            executor.launch(kernel, &size, &operands[axes..])?
        }
        Service::Assign { kernel, is_uniform, is_update } => {
            let flags = [operands[0].int() != 0, is_uniform, is_update];
            answers.push(assign(executor, kernel, flags, &mut operands[1..])?.into())
        }
        Service::Reshape => {
            let steps = steps_for(operands[0].view(), &PerParam::from_iter(operands[1..].iter().map(Received::int)));
            answers.extend([steps.is_some().into()].into_iter().chain(steps.into_iter().flatten()))
        }
        Service::Allocate { .. } | Service::Sort { .. } | Service::Read => {
            unreachable!("only a call's heap can serve it")
        }
    }
    Ok(answers)
}

/// Gives whether the work is left to the function.
fn assign(
    executor: &mut impl Executor,
    kernel: usize,
    [is_small, is_uniform, is_update]: [bool; 3],
    operands: &mut [Received],
) -> Result<bool> {
    let target = operands[0].view().clone();
    let (mut entangled, mut is_safe_in_order) = (PerParam::new(), true);
    for (at, operand) in operands.iter().enumerate().skip(1) {
        if let Received::View { view, is_in_step } = operand
            && is_entangled(&target, view, *is_in_step)?
        {
            is_safe_in_order &= *is_in_step && lies_ahead(&target, view);
            entangled.push(at);
        }
    }
    if is_small && is_safe_in_order || target.len() == 0 {
        return Ok(is_small);
    }
    // Either the sources that are in the way are copied, or the result is, whichever has fewer elements.
    let in_sources = entangled.iter().map(|&at| without_repeats(operands[at].view()).len()).sum::<usize>();
    let (mut copies, mut between) = (PerParam::new(), None);
    if in_sources <= target.len() * (1 + usize::from(is_update)) {
        for at in entangled {
            let Received::View { view, .. } = &mut operands[at] else { unreachable!("it is entangled") };
            let source = without_repeats(view);
            let mut own = executor.allocate(source.dtype, &source.shape())?;
            executor.copy(&own, &source)?;
            copies.push(own.block);
            own.axes.iter_mut().zip(&view.axes).filter(|(_, old)| old[0] == 0).for_each(|(own, old)| *own = *old);
            *view = own;
        }
    } else {
        let between = between.insert(executor.allocate(target.dtype, &target.shape())?);
        // An update reads its target through the same parameter.
        if is_update {
            executor.copy(between, &target)?;
        }
        copies.push(between.block);
        operands[0] = Received::View { view: between.clone(), is_in_step: true };
    }
    if is_uniform && target.axes.len() > 1 {
        let in_step = operands.iter_mut().filter_map(|operand| match operand {
            Received::View { view, is_in_step: true } => Some(view),
            _ => None,
        });
        lengthen_rows(&mut PerParam::from_iter(in_step));
    }
    let mut size = operands[0].view().shape();
    while size.len() > MAX_AXES {
        size[0] *= size.remove(1);
    }
    executor.launch(kernel, &size, operands)?;
    between.map_or(Ok(()), |between| executor.copy(&target, &between))?;
    copies.into_iter().for_each(|block| executor.release(block));
    Ok(false)
}
