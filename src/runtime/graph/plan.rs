//! Turns a recording into what a run does: fuses launches, moves copies ahead on the io queue, waits where one device
//! follows another, and joins what a device can take as one.

use std::ops::Range;

use super::Action;
use super::batch::Batch;
use super::call::Call;
use super::fusion::Group;
use super::recording::Entry;
use crate::error::Result;
use crate::runtime::device::Device;
use crate::runtime::storage::Storage;
use crate::runtime::watch::Profiles;
use crate::runtime::watch::operation::Operation;

pub struct Plan {
    pub steps: Vec<Step>,
    pub stages: Vec<Stage>,
    /// The devices that have queues.
    pub queues: Vec<Device>,
    /// The arrays on them, one for each allocation, and whether it is written.
    pub arrays: Vec<(Storage, bool)>,
    pub has_io: bool,
}

/// One entry of the recording, or several that were fused.
pub struct Step {
    pub entries: Range<usize>,
    pub action: Action,
    /// What a fault names.
    pub blamed: Operation,
    /// The earlier steps that it follows, each named once.
    pub after: Vec<usize>,
}

pub enum Stage {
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
        let steps = steps(entries, profiles);
        let stages = batched(stages(&steps), &steps)?;
        let has_io = steps.iter().any(|step| step.action.is_aside());
        let mut plan = Plan { steps, stages, queues: vec![], arrays: vec![], has_io };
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
                _ => match fused(parts, profiles) {
                    Some((count, action, blamed)) if count == parts.len() => (action, blamed),
                    _ => return Ok(false),
                },
            };
            (step.action, step.blamed) = (action, blamed);
        }
        for stage in &mut self.stages {
            if let Stage::Batch(batch) = stage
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

fn steps(entries: &[Entry], profiles: &Profiles) -> Vec<Step> {
    let (mut steps, mut step_of) = (Vec::new(), Vec::<usize>::new());
    while let rest @ [first, ..] = &entries[step_of.len()..] {
        let alone = || (1, first.action.clone(), first.operation.clone());
        let (count, action, blamed) = fused(rest, profiles).unwrap_or_else(alone);
        let start = step_of.len();
        let earlier = rest[..count].iter().flat_map(|entry| entry.after_data.iter().chain(&entry.after_sequence));
        let mut after: Vec<_> = earlier.filter_map(|&entry| step_of.get(entry).copied()).collect();
        after.sort_unstable();
        after.dedup();
        step_of.resize(start + count, steps.len());
        steps.push(Step { entries: start..start + count, action, blamed, after });
    }
    steps
}

/// How many of the first entries are fused, into what, and which of them can fault.
fn fused(entries: &[Entry], profiles: &Profiles) -> Option<(usize, Action, Operation)> {
    let group = Group::longest(entries.iter().map_while(|entry| entry.action.call().filter(|_| entry.may_fuse)))?;
    // If the device refuses the larger kernel, the parts still run.
    let (call, parts) = (group.fuse().ok()?, &entries[..group.len()]);
    profiles.add_compiling(&parts.iter().map(|part| part.operation.clone()).collect::<Vec<_>>(), &call);
    let blamed = parts.iter().find(|part| part.action.call().is_some_and(Call::can_fault)).unwrap_or(&parts[0]);
    Some((parts.len(), Action::Launch(call), blamed.operation.clone()))
}

fn stages(steps: &[Step]) -> Vec<Stage> {
    let queues: Vec<_> = steps.iter().map(|step| step.action.queues()).collect();
    // The copies of the io queue keep their order, and each is sent as soon as all that it follows has been issued.
    let aside: Vec<_> = (0..steps.len()).filter(|&at| steps[at].action.is_aside()).collect();
    let (mut stages, mut sent, mut awaited) = (Vec::new(), 0, 0);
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
            stages.push(Stage::Send(copy, marked));
            sent += 1;
        }
        let Some(step) = steps.get(at).filter(|step| !step.action.is_aside()) else { continue };
        let needed = step.after.iter().filter_map(|earlier| aside.binary_search(earlier).ok()).max();
        if let Some(last) = needed.filter(|&last| last >= awaited) {
            awaited = last + 1;
            stages.push(Stage::Await(awaited));
        }
        for &earlier in &step.after {
            for device in queues[earlier].iter().filter(|&device| !step.action.stays_on(device)) {
                if !settled.iter().any(|&(known, issued)| known == device && issued > earlier) {
                    settled.retain(|&(known, _)| known != device);
                    settled.push((device, at));
                    stages.push(Stage::Settle(device.clone()));
                }
            }
        }
        stages.push(Stage::Run(at));
    }
    stages.extend((awaited < aside.len()).then_some(Stage::Await(aside.len())));
    stages
}

/// Joins each run of launches that one device can take as one.
fn batched(stages: Vec<Stage>, steps: &[Step]) -> Result<Vec<Stage>> {
    let candidate = |stage: &Stage| match stage {
        Stage::Run(at) => Batch::device_of(&steps[*at]).map(|device| (*at, device)),
        _ => None,
    };
    let (mut joined, mut stages) = (Vec::new(), stages.into_iter().peekable());
    while let Some(stage) = stages.next() {
        let Some((first, device)) = candidate(&stage) else {
            joined.push(stage);
            continue;
        };
        let mut members = vec![first];
        while let Some((at, _)) = stages.peek().and_then(candidate).filter(|(_, other)| *other == device) {
            members.push(at);
            stages.next();
        }
        match Batch::new(device, &members, steps)? {
            Some(batch) => joined.push(Stage::Batch(batch)),
            None => joined.extend(members.into_iter().map(Stage::Run)),
        }
    }
    Ok(joined)
}
