//! Changes the scalars of a recording between runs.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::action::{Action, Entry, Subgraph};
use super::operand::Operand;
use super::recording::Recording;
use crate::error::{Error, Result, error};
use crate::runtime::operation::{Argument, Operation, OperationKind};
use crate::runtime::profile::profiles::Profiles;
use crate::signature::Number;

/// A new value, and the parameters that take it.
pub struct Change<'a> {
    pub name: &'a str,
    pub value: Number,
    pub found: bool,
}

impl Change<'_> {
    /// `forces/dt` names each `dt` of a kernel that is called `forces`, or is in a scope of that name.
    fn names(&self, operation: &Operation, param: &str) -> bool {
        match self.name.rsplit_once('/') {
            None => self.name == param,
            Some((path, name)) => name == param && format!("/{}/", operation.name()).contains(&format!("/{path}/")),
        }
    }
}

/// The place of an entry, and what it becomes.
type Changed = (usize, Operation, Action);

impl Recording {
    /// Makes every change, or none.
    pub fn set(&mut self, changes: &mut [Change], profiles: &Profiles) -> Result<()> {
        let changed = changed_entries(&self.entries, changes, profiles)?;
        if let Some(missing) = changes.iter().find(|change| !change.found) {
            return Err(self.no_such_scalar(missing.name));
        }
        self.replace(changed, profiles)
    }

    fn replace(&mut self, changed: Vec<Changed>, profiles: &Profiles) -> Result<()> {
        let places: Vec<_> = changed.iter().map(|(at, ..)| *at).collect();
        apply(&mut self.entries, changed);
        if let Some(mut plan) = self.plan.take()
            && plan.refresh(&self.entries, &places, profiles)?
        {
            self.plan = Some(plan);
        }
        Ok(())
    }

    #[cold]
    fn no_such_scalar(&self, name: &str) -> Error {
        const SHOWN: usize = 20;
        let mut known = BTreeSet::new();
        list_scalars(&self.entries, &mut known);
        let more = if known.len() > SHOWN { ", ..." } else { "" };
        let known = known.into_iter().take(SHOWN).collect::<Vec<_>>().join(", ");
        let known = if known.is_empty() { "it has none".into() } else { format!("it has {known}{more}") };
        error!(Value, "the graph has no scalar `{name}`\n  = note: {known}")
    }
}

fn changed_entries(entries: &[Entry], changes: &mut [Change], profiles: &Profiles) -> Result<Vec<Changed>> {
    let mut changed = Vec::new();
    for (at, entry) in entries.iter().enumerate() {
        changed.extend(entry.changed(changes, profiles)?.map(|(operation, action)| (at, operation, action)));
    }
    Ok(changed)
}

fn apply(entries: &mut [Entry], changed: Vec<Changed>) {
    for (at, operation, action) in changed {
        (entries[at].operation, entries[at].action) = (operation, action);
    }
}

fn list_scalars(entries: &[Entry], known: &mut BTreeSet<String>) {
    for entry in entries {
        if let Action::Repeat(inner, _) = &entry.action {
            list_scalars(&inner.entries, known);
        }
        known.extend(entry.scalars().map(|(_, param)| format!("{}/{param}", entry.operation.name())));
    }
}

impl Entry {
    /// The place and name of each scalar that may be changed. A fill's is ours, and so are an algorithm's `pk_` ones.
    fn scalars(&self) -> impl Iterator<Item = (usize, &str)> {
        let arguments = self.operation.0.arguments.iter().enumerate();
        let is_launch = self.operation.kind() == OperationKind::Launch;
        let scalars = arguments.filter(move |(_, (_, argument))| is_launch && matches!(argument, Argument::Scalar(_)));
        scalars.map(|(at, (name, _))| (at, name.as_str())).filter(|(_, name)| !name.starts_with("pk_"))
    }

    /// The place and value of each change that names one of its scalars.
    fn new_values(&self, changes: &mut [Change]) -> Vec<(usize, Number)> {
        let mut values = Vec::new();
        for (at, param) in self.scalars() {
            for change in changes.iter_mut().filter(|change| change.names(&self.operation, param)) {
                change.found = true;
                values.push((at, change.value));
            }
        }
        values
    }

    fn changed(&self, changes: &mut [Change], profiles: &Profiles) -> Result<Option<(Operation, Action)>> {
        let values = self.new_values(changes);
        match &self.action {
            Action::Interpreted(launch, interpreter) if !values.is_empty() => {
                let launch = launch.with_scalars(&values).map_err(|error| self.operation.blame(error))?;
                let operation = self.operation.changed(|description| description.arguments = launch.arguments());
                Ok(Some((operation, Action::Interpreted(launch, interpreter.clone()))))
            }
            Action::Launch(call) if !values.is_empty() => {
                let mut operands = call.operands.clone();
                for (at, new) in values {
                    // It keeps the type that it was recorded with.
                    if let Operand::Scalar(value, _) = &mut operands[at] {
                        *value = new;
                    }
                }
                let call = call.with_operands(&operands).map_err(|error| self.operation.blame(error))?;
                let operation = self.operation.changed(|description| description.arguments = call.arguments());
                profiles.add_compiling(std::slice::from_ref(&operation), call.compile_time);
                Ok(Some((operation, Action::Launch(call))))
            }
            // Other graphs may hold this one too.
            Action::Repeat(inner, times) => {
                let changed = changed_entries(&inner.entries, changes, profiles)?;
                if changed.is_empty() {
                    return Ok(None);
                }
                let mut copy = Subgraph { entries: inner.entries.clone(), base: inner.base.clone() };
                apply(&mut copy.entries, changed);
                Ok(Some((self.operation.clone(), Action::Repeat(Arc::new(copy), *times))))
            }
            Action::Launch(_) | Action::Interpreted(..) | Action::Transfer(_) => Ok(None),
        }
    }
}
