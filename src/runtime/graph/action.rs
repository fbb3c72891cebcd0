//! What a graph holds for each operation.

use std::sync::Arc;

use super::call::Call;
use super::interpreted::{Interpreted, Interpreter};
use super::operand::{Access, Operand};
use super::order::SequenceBlock;
use super::transfer::Transfer;
use crate::runtime::arrays::footprint::HOST_SPACE;
use crate::runtime::devices::device::Device;
use crate::runtime::operation::Operation;

/// An operation in a recording.
#[derive(Clone)]
pub struct Entry {
    pub operation: Operation,
    pub action: Action,
    pub may_fuse: bool,
    /// The earlier entries that it follows, in order.
    pub after_data: Vec<usize>,
    pub after_sequence: Vec<usize>,
    pub blocks: Vec<SequenceBlock>,
}

/// A graph that runs inside another, as it was when that was recorded. It never changes.
pub struct Subgraph {
    pub entries: Vec<Entry>,
    /// The name scope that the outer graph was opened in.
    pub base: Arc<str>,
}

#[derive(Clone)]
pub enum Action {
    Launch(Call),
    Transfer(Transfer),
    /// Runs a subgraph this many times.
    Repeat(Arc<Subgraph>, u64),
    /// It may touch any of the host's arrays.
    Interpreted(Interpreted, Interpreter),
}

impl Action {
    pub fn call(&self) -> Option<&Call> {
        if let Action::Launch(call) = self { Some(call) } else { None }
    }

    pub fn is_aside(&self) -> bool {
        matches!(self, Action::Transfer(Transfer { aside: true, .. }))
    }

    /// Visits each operand, and whether it is written.
    pub fn each_operand(&self, visit: &mut dyn FnMut(&Operand, bool)) {
        match self {
            Action::Launch(call) => {
                call.operands
                    .iter()
                    .zip(&call.checked.params)
                    .for_each(|(operand, param)| visit(operand, param.written));
            }
            Action::Transfer(transfer) => {
                visit(&transfer.to, true);
                visit(&transfer.from, false);
            }
            Action::Repeat(inner, _) => inner.entries.iter().for_each(|it| it.action.each_operand(visit)),
            Action::Interpreted(..) => {}
        }
    }

    pub fn accesses(&self) -> Vec<Access> {
        match self {
            Action::Launch(call) => call.accesses().collect(),
            Action::Transfer(transfer) => transfer.accesses().collect(),
            Action::Repeat(inner, _) => inner.entries.iter().flat_map(|it| it.action.accesses()).collect(),
            Action::Interpreted(..) => vec![Access { space: HOST_SPACE, bytes: 0..isize::MAX, written: true }],
        }
    }

    /// The devices on which it may still be running when it has been issued.
    pub fn queues(&self) -> Vec<Device> {
        let mut queues = Vec::<Device>::new();
        if !self.is_aside() {
            self.each_operand(&mut |operand, _| {
                queues.extend(operand.queue().filter(|it| !queues.contains(it)).cloned())
            });
        }
        queues
    }

    /// Whether that device's queue alone puts it after what the device was given before.
    pub fn stays_on(&self, device: &Device) -> bool {
        match self {
            Action::Launch(call) => call.device == *device,
            Action::Transfer(transfer) => {
                transfer.queues().any(|own| own == device) && transfer.queues().all(|own| own == device)
            }
            Action::Repeat(..) | Action::Interpreted(..) => false,
        }
    }
}
