//! A launch as a queue takes it.

use std::sync::Arc;

use crate::abi::Slot;
use crate::compile::Checked;
use crate::driver::{Launch, Program};
use crate::limits::MAX_AXES;

pub struct Submission<'a> {
    pub kernel: &'a Arc<Checked>,
    pub program: &'a dyn Program,
    pub slots: &'a [Slot],
    pub words: &'a [u64],
    pub requested_size: [i64; MAX_AXES],
    pub grid: [i64; MAX_AXES],
    pub block: [u32; MAX_AXES],
    pub dynamic_local_bytes: usize,
    /// Whether the launch must have ended when `submit` returns.
    pub wait: bool,
}

impl<'a> Submission<'a> {
    #[inline]
    pub fn launch(&self, tag: u64, print: &'a (dyn Fn(&[u64]) + Sync)) -> Launch<'a> {
        let Submission { words, grid, block, dynamic_local_bytes, .. } = *self;
        Launch { words, grid, block, dynamic_local_bytes, tag, print }
    }
}
