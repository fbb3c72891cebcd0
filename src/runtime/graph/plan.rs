//! Turns a recording into what a run does: fuses launches, moves copies ahead on the io queue, waits where one device
//! follows another, and joins what a device can take as one.

use std::cell::OnceCell;

use super::action::{Entry, Subgraph};
use super::batch::Batch;
use super::step::{self, Step};
use crate::error::Result;
use crate::runtime::arrays::storage::Storage;
use crate::runtime::devices::device::Device;
use crate::runtime::profile::profiles::Profiles;

pub struct Plan {
    pub steps: Vec<Step>,
    pub instructions: Vec<Instruction>,
    /// The devices that have queues.
    pub queues: Vec<Device>,
    /// The arrays on them, one for each allocation, and whether it is written.
    pub arrays: Vec<(Storage, bool)>,
    pub has_io: bool,
    /// By step, the plan of the subgraph that it repeats. Each is made when it first runs.
    subplans: Vec<OnceCell<Box<Plan>>>,
}

pub enum Instruction {
    Run(usize),
    Batch(Batch),
    /// Waits for a device.
    Settle(Device),
    /// Hands a copy to the io queue, to start once these devices have done what they have been given.
    Send(usize, Vec<Device>),
    /// Waits until the io queue has done this many copies.
    Await(usize),
}

impl Plan {
    pub fn new(entries: &[Entry], profiles: &Profiles) -> Result<Plan> {
        let steps = step::steps(entries, profiles);
        let instructions = batched(instructions(&steps), &steps)?;
        let has_io = steps.iter().any(|step| step.action.is_aside());
        let subplans = steps.iter().map(|_| OnceCell::new()).collect();
        let mut plan = Plan { steps, instructions, queues: vec![], arrays: vec![], has_io, subplans };
        for entry in entries {
            entry.action.each_operand(&mut |operand, written| {
                let (Some(storage), Some(device)) = (operand.storage(), operand.queue()) else { return };
                add_once(&mut plan.queues, device);
                plan.arrays.push((storage.clone(), written));
            });
        }
        plan.arrays.sort_unstable_by_key(|(storage, written)| (storage.place().0, !written));
        plan.arrays.dedup_by_key(|(storage, _)| storage.place().0);
        Ok(plan)
    }

    /// The plan of `subgraph`, which the step at this place repeats.
    pub fn subplan(&self, at: usize, subgraph: &Subgraph, profiles: &Profiles) -> Result<&Plan> {
        if let Some(plan) = self.subplans[at].get() {
            return Ok(plan);
        }
        let plan = Box::new(Plan::new(&subgraph.entries, profiles)?);
        Ok(self.subplans[at].get_or_init(|| plan))
    }

    /// Takes in the new scalars of the `changed` entries, which are in order. False if a new plan is needed.
    pub fn refresh(&mut self, entries: &[Entry], changed: &[usize], profiles: &Profiles) -> Result<bool> {
        let mut steps: Vec<_> =
            changed.iter().map(|&entry| self.steps.partition_point(|step| step.entries.end <= entry)).collect();
        steps.dedup();
        for &at in &steps {
            let step = &mut self.steps[at];
            let parts = &entries[step.entries.clone()];
            let (action, blamed) = match parts {
                [only] => (only.action.clone(), only.operation.clone()),
                _ => match step::fused(parts, profiles) {
                    Some((count, action, blamed)) if count == parts.len() => (action, blamed),
                    _ => return Ok(false),
                },
            };
            (step.action, step.blamed) = (action, blamed);
            self.subplans[at].take();
        }
        for instruction in &mut self.instructions {
            if let Instruction::Batch(batch) = instruction
                && !batch.refresh(&self.steps, &steps)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn add_once(devices: &mut Vec<Device>, device: &Device) {
    if !devices.contains(device) {
        devices.push(device.clone());
    }
}

fn instructions(steps: &[Step]) -> Vec<Instruction> {
    let queues: Vec<_> = steps.iter().map(|step| step.action.queues()).collect();
    // The copies of the io queue keep their order, and each is sent as soon as all that it follows has been issued.
    let aside: Vec<_> = (0..steps.len()).filter(|&at| steps[at].action.is_aside()).collect();
    let (mut instructions, mut sent, mut awaited) = (Vec::new(), 0, 0);
    // For each device, how many steps had been issued when it was last waited for.
    let mut settled: Vec<(&Device, usize)> = Vec::new();
    for at in 0..=steps.len() {
        while let Some(&copy) = aside.get(sent)
            && steps[copy].after.iter().all(|&earlier| earlier < at || steps[earlier].action.is_aside())
        {
            let mut marked = Vec::new();
            steps[copy].after.iter().flat_map(|&earlier| &queues[earlier]).for_each(|it| add_once(&mut marked, it));
            steps[copy].action.each_operand(&mut |operand, _| {
                operand.queue().into_iter().for_each(|device| add_once(&mut marked, device));
            });
            instructions.push(Instruction::Send(copy, marked));
            sent += 1;
        }
        let Some(step) = steps.get(at).filter(|step| !step.action.is_aside()) else { continue };
        let needed = step.after.iter().filter_map(|earlier| aside.binary_search(earlier).ok()).max();
        if let Some(last) = needed.filter(|&last| last >= awaited) {
            awaited = last + 1;
            instructions.push(Instruction::Await(awaited));
        }
        for &earlier in &step.after {
            for device in queues[earlier].iter().filter(|&device| !step.action.stays_on(device)) {
                if !settled.iter().any(|&(known, issued)| known == device && issued > earlier) {
                    settled.retain(|&(known, _)| known != device);
                    settled.push((device, at));
                    instructions.push(Instruction::Settle(device.clone()));
                }
            }
        }
        instructions.push(Instruction::Run(at));
    }
    instructions.extend((awaited < aside.len()).then_some(Instruction::Await(aside.len())));
    instructions
}

/// Joins each run of launches that one device can take as one.
fn batched(instructions: Vec<Instruction>, steps: &[Step]) -> Result<Vec<Instruction>> {
    let candidate = |instruction: &Instruction| match instruction {
        Instruction::Run(at) => Batch::device_of(&steps[*at]).map(|device| (*at, device)),
        _ => None,
    };
    let (mut joined, mut instructions) = (Vec::new(), instructions.into_iter().peekable());
    while let Some(instruction) = instructions.next() {
        let Some((first, device)) = candidate(&instruction) else {
            joined.push(instruction);
            continue;
        };
        let mut members = vec![first];
        while let Some((at, _)) = instructions.peek().and_then(candidate).filter(|(_, other)| *other == device) {
            members.push(at);
            instructions.next();
        }
        match Batch::new(device, &members, steps)? {
            Some(batch) => joined.push(Instruction::Batch(batch)),
            None => joined.extend(members.into_iter().map(Instruction::Run)),
        }
    }
    Ok(joined)
}
