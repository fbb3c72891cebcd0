//! The operations of a graph, in order, with what each must follow.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::action::{Action, Entry, Subgraph};
use super::operand::Operand;
use super::order::{Hazards, SequenceBlock, Sequences};
use super::plan::Plan;
use crate::error::{Result, error};
use crate::runtime::operation::Operation;
use crate::runtime::profile::profiles::Profiles;
use crate::tuning;

/// Graphs inside graphs that are not written out.
const MAX_DEPTH: usize = 64;
/// Operations in a graph, with those of the graphs inside it.
const MAX_OPERATIONS: usize = 1 << 20;

#[derive(Default)]
pub struct Recording {
    pub entries: Vec<Entry>,
    /// The name scope that it was opened in.
    pub base: Arc<str>,
    pub plan: Option<Plan>,
    /// An error ended it.
    pub is_broken: bool,
    fuses: bool,
    /// What [`MAX_DEPTH`] and [`MAX_OPERATIONS`] limit.
    depth: usize,
    size: usize,
    hazards: Hazards,
    sequences: Sequences,
    /// What keeps each span of the host's memory alive.
    owners: BTreeMap<(isize, isize), Arc<dyn Send + Sync>>,
}

impl Recording {
    pub fn new(fuses: bool) -> Recording {
        Recording { fuses, ..Recording::default() }
    }

    /// One that runs the same operations, and is never recorded into.
    pub fn copy(&self) -> Recording {
        let (entries, base, owners) = (self.entries.clone(), self.base.clone(), self.owners.clone());
        Recording { entries, base, owners, depth: self.depth, size: self.size, ..Recording::default() }
    }

    pub fn make_plan(&mut self, profiles: &Profiles) -> Result<()> {
        if self.plan.is_none() {
            self.plan = Some(Plan::new(&self.entries, profiles)?);
        }
        Ok(())
    }

    /// Holds `owner` for the sake of a host array's memory.
    pub fn keep(&mut self, operand: &Operand, owner: &Arc<dyn Send + Sync>) {
        if let (Operand::Host(_), Some(access)) = (operand, operand.access(false)) {
            self.owners.entry((access.bytes.start, access.bytes.end)).or_insert_with(|| owner.clone());
        }
    }

    /// Whether the operand lasts as long as the recording does.
    pub fn keeps(&self, operand: &Operand) -> bool {
        let (Operand::Host(_), Some(access)) = (operand, operand.access(false)) else { return true };
        let mut before = self.owners.range(..=(access.bytes.start, isize::MAX)).rev();
        before.any(|(&(_, end), _)| end >= access.bytes.end)
    }

    pub fn record(&mut self, blocks: &[SequenceBlock], operation: Operation, action: Action) -> Result<()> {
        if let Action::Launch(call) = &action
            && let Some(at) = call.operands.iter().position(|operand| !self.keeps(operand))
        {
            return Err(operation.blame(error!(
                Value,
                "parameter `{}` of kernel `{}` was given a borrowed array, which a graph cannot keep\n  \
                 = help: pass a `DeviceArray`",
                call.checked.params[at].name,
                call.checked.name
            )));
        }
        self.append(blocks, operation, action, 1)
    }

    /// `size` counts the operations that the action stands for.
    fn append(&mut self, blocks: &[SequenceBlock], operation: Operation, action: Action, size: usize) -> Result<()> {
        self.grow(size)?;
        let (blocks, (after_data, after_sequence)) = (blocks.to_vec(), Default::default());
        self.push(Entry { operation, action, may_fuse: self.fuses, after_data, after_sequence, blocks });
        Ok(())
    }

    /// Records `times` runs of a copy of another recording, which `operation` describes.
    pub fn record_runs(
        &mut self,
        scope: &str,
        blocks: &[SequenceBlock],
        operation: Operation,
        mut inner: Recording,
        times: u64,
    ) -> Result<()> {
        let is_unrolled = times == 1 || times.saturating_mul(inner.size.max(1) as u64) <= tuning::MAX_UNROLLED_GRAPH;
        let depth = inner.depth + usize::from(!is_unrolled);
        if depth > MAX_DEPTH {
            return Err(error!(Graph, "graphs are nested past the limit of {MAX_DEPTH} levels"));
        }
        self.depth = self.depth.max(depth);
        inner.owners.iter().for_each(|(span, owner)| _ = self.owners.entry(*span).or_insert(owner.clone()));
        rescope(&mut inner.entries, &inner.base, scope, &self.base);
        inner.entries.iter_mut().for_each(|entry| entry.may_fuse &= self.fuses);
        if !is_unrolled {
            let subgraph = Arc::new(Subgraph { entries: inner.entries, base: self.base.clone() });
            return self.append(blocks, operation, Action::Repeat(subgraph, times), inner.size);
        }
        self.grow(times as usize * inner.size)?;
        for _ in 0..times {
            // Each run is one block in the enclosing sequence, and has blocks of its own.
            let (whole, mut own) = (SequenceBlock::new(false), HashMap::new());
            for entry in &inner.entries {
                let renewed =
                    entry.blocks.iter().map(|it| *own.entry(it.id).or_insert_with(|| SequenceBlock::new(it.ordered)));
                let blocks = blocks.iter().copied().chain([whole]).chain(renewed).collect();
                self.push(Entry { blocks, ..entry.clone() });
            }
        }
        Ok(())
    }

    fn grow(&mut self, operations: usize) -> Result<()> {
        if self.size + operations > MAX_OPERATIONS {
            return Err(error!(
                Graph,
                "the graph is past the limit of {MAX_OPERATIONS} operations\n  \
                 = help: record one step, and run it many times"
            ));
        }
        self.size += operations;
        Ok(())
    }

    fn push(&mut self, mut entry: Entry) {
        let at = self.entries.len();
        entry.after_data.clear();
        entry.action.accesses().iter().for_each(|access| self.hazards.add(at, access, &mut entry.after_data));
        entry.after_data.sort_unstable();
        entry.after_data.dedup();
        entry.after_sequence = self.sequences.add(at, &entry.blocks);
        self.entries.push(entry);
    }
}

/// Names entries that were recorded in `old_base` for a run in `scope`, inside a graph that was opened in `new_base`.
fn rescope(entries: &mut [Entry], old_base: &str, scope: &str, new_base: &Arc<str>) {
    for entry in entries {
        entry.operation = entry.operation.rescoped(old_base, scope);
        if let Action::Repeat(inner, _) = &mut entry.action {
            let mut entries = inner.entries.clone();
            rescope(&mut entries, &inner.base, scope, new_base);
            *inner = Arc::new(Subgraph { entries, base: new_base.clone() });
        }
    }
}
