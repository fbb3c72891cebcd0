//! What planning a launch settled, kept so that a graph need not settle it again.

use std::sync::Arc;

use crate::abi::Slot;
use crate::compile::Checked;
use crate::limits::MAX_AXES;
use crate::runtime::devices::submission::Submission;
use crate::runtime::kernels::autotune::Built;

#[derive(Clone)]
pub struct Planned {
    pub size: [i64; MAX_AXES],
    /// Its code had to be compiled or loaded.
    pub compiled: bool,
    variant: Arc<Built>,
    /// `None` when each run has more to do than submit them.
    words: Option<Box<[u64]>>,
    grid: [i64; MAX_AXES],
    block: [u32; MAX_AXES],
    dynamic_local_bytes: usize,
}

impl Planned {
    /// `in_place` says that the device uses each array where it is.
    pub fn new(variant: &Arc<Built>, submission: &Submission, in_place: bool, compiled: bool) -> Planned {
        let Submission { requested_size: size, grid, block, dynamic_local_bytes, slots, words, .. } = *submission;
        let words = (in_place && !slots.contains(&Slot::Log)).then(|| words.into());
        Planned { size, compiled, variant: variant.clone(), words, grid, block, dynamic_local_bytes }
    }

    pub fn can_fault(&self) -> bool {
        self.variant.artifact.abi.can_fault
    }

    /// Whether the two differ only in their words.
    pub fn has_code_of(&self, other: &Planned) -> bool {
        let shape = |planned: &Planned| (planned.grid, planned.block, planned.dynamic_local_bytes);
        Arc::ptr_eq(&self.variant.built, &other.variant.built) && shape(self) == shape(other)
    }

    /// The launch of `kernel` that was planned, if submitting it is all that a run takes.
    #[inline]
    pub fn submission<'a>(&'a self, kernel: &'a Arc<Checked>) -> Option<Submission<'a>> {
        let Planned { size, grid, block, dynamic_local_bytes, .. } = *self;
        Some(Submission {
            kernel,
            program: &**self.variant.built.get()?,
            slots: &self.variant.artifact.abi.slots,
            words: self.words.as_ref()?,
            requested_size: size,
            grid,
            block,
            dynamic_local_bytes,
            wait: false,
        })
    }
}
