//! Where the time goes: a row for each name, and the events of a trace.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::row::ProfileRow;
use super::trace::{self, Event, Track};
use crate::error::{Result, error};
use crate::runtime::operation::{Operation, shared_scope};

/// The table goes on counting past this.
const MAX_EVENTS: usize = 1 << 18;

/// What [`profile`](crate::profile) measured. It displays as a table, with the longest time first.
#[derive(Clone)]
pub struct Profile(Arc<Mutex<Measured>>);

struct Measured {
    start: Instant,
    rows: Vec<ProfileRow>,
    /// By name and device.
    places: HashMap<(String, String), usize>,
    events: Vec<Event>,
    dropped_events: u64,
}

/// An empty profile, for an [`Observer`](crate::unstable::Observer) to add to.
pub fn new_profile() -> Profile {
    let (rows, places, events) = Default::default();
    Profile(Arc::new(Mutex::new(Measured { start: Instant::now(), rows, places, events, dropped_events: 0 })))
}

/// One stretch of time, spent on one operation or on several that were fused.
pub struct Sample<'a> {
    pub operations: &'a [Operation],
    pub track: Track,
    pub bytes: u64,
    pub end: Instant,
    pub time: Duration,
}

impl Profile {
    /// The rows of the table, with the longest time first.
    pub fn rows(&self) -> Vec<ProfileRow> {
        let mut rows = self.measured().rows.clone();
        rows.sort_by_key(|row| std::cmp::Reverse(row.device_time));
        rows
    }

    /// The first 262,144 events, in the JSON format that Perfetto and `chrome://tracing` open.
    pub fn trace(&self) -> String {
        let measured = self.measured();
        trace::json(&measured.rows, &measured.events, measured.dropped_events)
    }

    /// Writes [`trace`](Self::trace) to a file.
    pub fn save_trace(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        fs::write(path, self.trace()).map_err(|error| error!(Io, "cannot write {}: {error}", path.display()))
    }

    fn measured(&self) -> MutexGuard<'_, Measured> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(in crate::runtime) fn add(&self, &Sample { operations, track, bytes, end, time }: &Sample) {
        let first = &operations[0];
        let Measured { start, rows, places, events, dropped_events } = &mut *self.measured();
        let key = (listed(operations.iter().map(Operation::name)), first.place());
        let at = *places.entry(key).or_insert_with_key(|(name, device)| {
            let scope = operations.iter().fold(first.scope(), |scope, other| shared_scope(scope, other.scope()));
            let kernel = listed(operations.iter().map(|operation| operation.kernel().to_owned()));
            let (name, scope, device) = (name.clone(), scope.to_owned(), device.clone());
            rows.push(ProfileRow { name, scope, kernel, device, ..ProfileRow::default() });
            rows.len() - 1
        });
        let row = &mut rows[at];
        if track == Track::Compiler {
            row.compile_time += time;
        } else {
            (row.calls, row.device_time) = (row.calls + 1, row.device_time + time);
            row.bytes = row.bytes.saturating_add(bytes);
        }
        if events.len() < MAX_EVENTS {
            let start = end.saturating_duration_since(*start).saturating_sub(time);
            events.push(Event { row: at, operation: first.clone(), track, start, time, bytes });
        } else {
            *dropped_events += 1;
        }
    }
}

/// As in `scale + shift x3`.
fn listed(names: impl Iterator<Item = String>) -> String {
    let mut counts = Vec::<(String, usize)>::new();
    for name in names {
        match counts.iter_mut().find(|(known, _)| *known == name) {
            Some((_, count)) => *count += 1,
            None => counts.push((name, 1)),
        }
    }
    let counted = |(name, count)| if count == 1 { name } else { format!("{name} x{count}") };
    counts.into_iter().map(counted).collect::<Vec<_>>().join(" + ")
}
