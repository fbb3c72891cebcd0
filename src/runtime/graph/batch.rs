//! Steps that one device takes in one call: on CUDA, a CUDA graph.

use std::sync::Arc;

use super::call::Call;
use super::step::Step;
use crate::driver::extras::{self, Node};
use crate::error::Result;
use crate::runtime::devices::device::Device;
use crate::runtime::devices::suspect::Suspect;
use crate::runtime::launch::planned::Planned;

pub struct Batch {
    device: Device,
    /// Its steps, in order.
    pub members: Vec<usize>,
    joined: Box<dyn extras::Batch>,
    /// By member, here and in `planned`, which keeps the programs alive.
    suspects: Arc<[Suspect]>,
    planned: Vec<Planned>,
}

impl Batch {
    /// The device on which a step could be part of a batch.
    pub fn device_of(step: &Step) -> Option<&Device> {
        let call = step.action.call()?;
        call.planned.as_ref()?.submission(&call.checked)?;
        Some(&call.device).filter(|device| !device.limits().shares_host_memory)
    }

    pub fn new(device: &Device, members: &[usize], steps: &[Step]) -> Result<Option<Batch>> {
        // What comes before the batch has ended when it starts.
        let within = |&at: &usize| steps[at].after.iter().filter_map(|it| members.binary_search(it).ok()).collect();
        let after: Vec<Vec<usize>> = members.iter().map(within).collect();
        let suspects: Arc<[_]> = members.iter().map(|&at| suspect(&steps[at])).collect();
        let nodes: Vec<_> = (0..members.len()).map(|at| node(&steps[members[at]], &suspects[at], &after[at])).collect();
        let planned = members.iter().map(|&at| launch_of(&steps[at]).1.clone()).collect();
        let (device, members, joined) = (device.clone(), members.to_vec(), device.driver().batch(&nodes)?);
        Ok(joined.map(|joined| Batch { device, members, joined, suspects, planned }))
    }

    /// Takes in the words of the `changed` steps. False if more than their words has changed.
    pub fn refresh(&mut self, steps: &[Step], changed: &[usize]) -> Result<bool> {
        for at in changed.iter().filter_map(|step| self.members.binary_search(step).ok()) {
            let step = &steps[self.members[at]];
            if Batch::device_of(step).is_none() || !launch_of(step).1.has_code_of(&self.planned[at]) {
                return Ok(false);
            }
            Arc::make_mut(&mut self.suspects)[at] = suspect(step);
            self.joined.update(at, &node(step, &self.suspects[at], &[]))?;
        }
        Ok(true)
    }

    pub fn submit(&self) -> Result<()> {
        // SAFETY: each launch was planned for arrays that its graph keeps, and its program is alive.
        unsafe { self.device.queue().submit_batch(&*self.joined, &self.suspects) }
    }
}

fn launch_of(step: &Step) -> (&Call, &Planned) {
    step.action.call().and_then(|call| Some((call, call.planned.as_ref()?))).expect("a batch holds planned launches")
}

fn suspect(step: &Step) -> Suspect {
    let (call, planned) = launch_of(step);
    Suspect::in_batch(&call.checked, planned.size, step.blamed.0.clone())
}

fn node<'a>(step: &'a Step, suspect: &Suspect, after: &'a [usize]) -> Node<'a> {
    let (call, planned) = launch_of(step);
    let submission = planned.submission(&call.checked).expect("a batch holds launches that are ready");
    Node { program: submission.program, launch: submission.launch(suspect.tag, &|_| {}), after }
}
