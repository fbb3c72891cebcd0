//! A call that has been checked and planned once, and is then made many times with little more than the kernel's own work.

use std::sync::Arc;

use smallvec::SmallVec;

use super::buffers::Buffers;
use crate::abi::Slot;
use crate::abi::function::Plan;
use crate::compile::Checked;
use crate::dtype::DType;
use crate::error::Result;
use crate::runtime::arrays::element;
use crate::runtime::arrays::scalar;
use crate::runtime::devices::device::Device;
use crate::runtime::devices::submission::Submission;
use crate::runtime::launch::plan::submit;
use crate::runtime::launch::planned::Planned;
use crate::signature::Number;
use crate::stack::with_room_to_recurse;

/// It holds the variables that the function keeps between launches, on the stack.
type Saved = [u128; 8];

/// Of a function that is one launch. Only its floats and the addresses of its arrays may change.
pub struct RepeatedCall {
    kernel: Arc<Checked>,
    device: Device,
    planned: Planned,
    /// How many of the kernel's parameters are the function's own. Its buffers follow.
    arguments: usize,
    /// In bytes, where each buffer starts.
    buffers: Vec<usize>,
    /// In bytes, where the result lies.
    result: Option<(usize, DType)>,
}

impl RepeatedCall {
    /// There is none if a run takes more than submitting the launch, or its buffers are large.
    pub(super) fn new(
        kernel: Arc<Checked>,
        device: Device,
        planned: Planned,
        plan: &Plan,
        laid_out: &Buffers,
    ) -> Option<RepeatedCall> {
        planned.submission(&kernel)?;
        let buffers = Vec::from_iter((0..plan.buffers.len()).map(|buffer| laid_out.start_of(buffer)));
        let result = plan.results.first().map(|word| {
            let dtype = plan.buffers[word.buffer].dtype;
            (buffers[word.buffer] + word.index * dtype.size(), dtype)
        });
        let arguments = kernel.params.len() - buffers.len();
        (laid_out.bytes() <= size_of::<Saved>()).then_some(RepeatedCall {
            kernel,
            device,
            planned,
            arguments,
            buffers,
            result,
        })
    }

    pub fn writes(&self, position: usize) -> bool {
        self.kernel.params[position].written
    }

    /// Whether the argument at this position may change. The code may rest on the value of any other number.
    pub fn takes_any_float(&self, position: usize) -> bool {
        let ty = self.kernel.params[position].ty;
        ty.rank() == 0 && ty.dtype().is_float()
    }

    /// `changed` gives an argument's new word by its position: an array's address, or a float as the bits of an `f64`. There is
    /// no outcome if a float does not fit its parameter.
    ///
    /// # Safety
    /// Each array is aligned, has the layout that was planned, and shares no memory with one that is written. If the function
    /// has no checks, the call would not fault.
    pub unsafe fn call(&self, changed: impl Fn(usize) -> Option<u64>) -> Option<Result<Option<Number>>> {
        let mut saved = Saved::default();
        let start = saved.as_mut_ptr().expose_provenance();
        let planned = self.planned.submission(&self.kernel).expect("`new` has seen it");
        let mut words = SmallVec::<[u64; 32]>::from_slice(planned.words);
        for (&slot, word) in planned.slots.iter().zip(&mut words) {
            *word = match slot {
                Slot::Buffer { param } if param >= self.arguments => {
                    (start + self.buffers[param - self.arguments]) as u64
                }
                Slot::Buffer { param } if let Some(address) = changed(param) => address,
                Slot::Scalar { param, dtype, imaginary }
                    if dtype.is_float()
                        && let Some(bits) = changed(param) =>
                {
                    let number = Number::Float(f64::from_bits(bits));
                    scalar::word(scalar::convert(number, self.kernel.params[param].ty.dtype()).ok()?, dtype, imaginary)
                }
                _ => *word,
            };
        }
        let submission = Submission { words: &words, ..planned };
        // SAFETY: no variant depends on a float, and the caller promises that the arrays are as the planned ones were.
        let outcome = with_room_to_recurse(|| unsafe { submit(&self.device, &submission, None) });
        let bytes = bytemuck::bytes_of(&saved);
        Some(outcome.map(|()| self.result.map(|(at, dtype)| element::decode(dtype, &bytes[at..at + dtype.size()]))))
    }
}
