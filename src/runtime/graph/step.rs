//! Joins the entries of a recording into steps, each of which is one entry or several that are fused.

use std::ops::Range;

use super::action::{Action, Entry};
use super::call::Call;
use super::fusion::Fusion;
use crate::runtime::operation::Operation;
use crate::runtime::profile::profiles::Profiles;

/// One entry of the recording, or several that were fused.
pub struct Step {
    pub entries: Range<usize>,
    pub action: Action,
    /// What a fault names.
    pub blamed: Operation,
    /// The earlier steps that it follows, each named once.
    pub after: Vec<usize>,
}

pub fn steps(entries: &[Entry], profiles: &Profiles) -> Vec<Step> {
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
pub fn fused(entries: &[Entry], profiles: &Profiles) -> Option<(usize, Action, Operation)> {
    let fusion = Fusion::longest(entries.iter().map_while(|entry| entry.action.call().filter(|_| entry.may_fuse)))?;
    // If the device refuses the larger kernel, the parts still run.
    let (call, parts) = (fusion.fuse().ok()?, &entries[..fusion.len()]);
    profiles.add_compiling(&parts.iter().map(|part| part.operation.clone()).collect::<Vec<_>>(), call.compile_time);
    let blamed = parts.iter().find(|part| part.action.call().is_some_and(Call::can_fault)).unwrap_or(&parts[0]);
    Some((parts.len(), Action::Launch(call), blamed.operation.clone()))
}
