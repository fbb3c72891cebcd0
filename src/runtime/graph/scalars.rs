//! Changes the scalars of a recording between runs.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::action::{Action, Entry, Subgraph};
use super::operand::Operand;
use super::recording::Recording;
use crate::error::{Error, Result, error};
use crate::limits;
use crate::runtime::arrays::arg::Value;
use crate::runtime::operation::{Argument, Operation, OperationKind};
use crate::runtime::profile::profiles::Profiles;
use crate::signature::Number;

/// A new value, and the parameters that take it.
pub struct Change<'a> {
    name: &'a str,
    /// The leaf of a vector or a matrix that it changes, and how many numbers were given for those.
    element: Option<(usize, usize)>,
    /// `None` for the leaf after the last that was given, which must not exist.
    value: Option<Number>,
    found: bool,
}

impl<'a> Change<'a> {
    /// For a number, or for each of those in a vector or a matrix.
    pub fn all_of(name: &'a str, given: &Value) -> Result<Vec<Change<'a>>> {
        let change = |element, value| Change { name, element, value, found: false };
        if let Value::Scalar(value, _) = *given {
            return Ok(vec![change(None, Some(value))]);
        }
        let Some((layout, numbers)) = given.numbers().filter(|(layout, _)| layout.len() <= limits::PARAMETERS) else {
            return Err(not_a_number(name));
        };
        let values = numbers.map(Some).chain([None]).enumerate();
        Ok(values.map(|(at, value)| change(Some((at, layout.len())), value)).collect())
    }

    /// `forces/dt` names each `dt` of a kernel that is called `forces`, or is in a scope of that name.
    fn names(&self, operation: &Operation, param: &str) -> bool {
        let param = match (self.element, param.rsplit_once('.')) {
            (None, _) => param,
            (Some((at, _)), Some((whole, leaf))) if leaf.parse() == Ok(at) => whole,
            _ => return false,
        };
        match self.name.rsplit_once('/') {
            None => self.name == param,
            Some((path, name)) => name == param && format!("/{}/", operation.name()).contains(&format!("/{path}/")),
        }
    }
}

fn not_a_number(name: &str) -> Error {
    error!(Type, "`{name}` takes a number: only scalars, vectors and matrices can be changed between runs")
}

/// The place of an entry, and what it becomes.
type Changed = (usize, Operation, Action);

impl Recording {
    /// Makes every change, or none.
    pub fn set(&mut self, changes: &mut [Change], profiles: &Profiles) -> Result<()> {
        let changed = changed_entries(&self.entries, changes, profiles)?;
        match changes.iter().find(|change| change.found != change.value.is_some()) {
            None => self.replace(changed, profiles),
            Some(&Change { name, element: None, .. }) => Err(self.no_such_scalar(name)),
            Some(&Change { name, element: Some((0, _)), found: false, .. }) => Err(not_a_number(name)),
            Some(&Change { name, element: Some((_, count)), found, .. }) => {
                Err(error!(Value, "`{name}` takes {} than {count} numbers", if found { "more" } else { "fewer" }))
            }
        }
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
                values.extend(change.value.map(|value| (at, value)));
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
