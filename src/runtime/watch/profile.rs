//! Where the time goes: a row for each name, and the events of a trace.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, fs};

use super::operation::{Operation, shared_scope};
use super::scope::Watcher;
use super::trace::{self, Event, Track};
use crate::error::{Result, error};

/// The table goes on counting past this.
const MAX_EVENTS: usize = 1 << 18;

/// What [`profile`] measured. It displays as a table, with the longest time first.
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

/// The operations of one name on one device.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ProfileRow {
    /// As in `step/forces/kernel`. Fused launches have their names joined by ` + `.
    pub name: String,
    /// As in `step/forces`.
    pub scope: String,
    /// The kernel's name, or else `copy` or `fill`.
    pub kernel: String,
    /// As in `opencl:0`, or else `host`.
    pub device: String,
    /// How often it ran.
    pub calls: u64,
    /// For a launch, by the device's clock.
    pub device_time: Duration,
    /// The sizes of the arrays read and of those written, over all calls.
    pub bytes: u64,
    /// The time to compile its code, or to load that from the cache.
    pub compile_time: Duration,
}

/// Runs `body`, and measures what this thread launches, copies and replays in it. Each operation is waited for.
pub fn profile(body: impl FnOnce() -> Result<()>) -> Result<Profile> {
    struct Stop(Watcher);
    impl Drop for Stop {
        fn drop(&mut self) {
            self.0.stop();
        }
    }
    let profile = new_profile();
    let _stop = Stop(Watcher::profile(&profile).install());
    body().map(|()| profile)
}

/// An empty profile, for a [`Watcher`] to add to.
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

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = self.rows();
        let total = rows.iter().fold(ProfileRow { name: "total".into(), ..ProfileRow::default() }, |sum, row| {
            let (calls, bytes) = (sum.calls + row.calls, sum.bytes.saturating_add(row.bytes));
            let (device_time, compile_time) = (sum.device_time + row.device_time, sum.compile_time + row.compile_time);
            ProfileRow { calls, bytes, device_time, compile_time, ..sum }
        });
        let whole = total.device_time.as_secs_f64().max(f64::MIN_POSITIVE);
        rows.push(total);
        let head = ["name", "device", "calls", "device time", "share", "bytes moved", "compile time"].map(String::from);
        let cells = |row: ProfileRow| {
            let (time, compile_time) = (duration(row.device_time), duration(row.compile_time));
            let share = format!("{:.0}%", 100.0 * row.device_time.as_secs_f64() / whole);
            let bytes = scaled(row.bytes as f64, ["B", "kB", "MB", "GB", "TB"]);
            [row.name, row.device, row.calls.to_string(), time, share, bytes, compile_time]
        };
        let lines: Vec<_> = [head].into_iter().chain(rows.into_iter().map(cells)).collect();
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
        let widths: [usize; 7] = std::array::from_fn(width);
        for (number, line) in lines.iter().enumerate() {
            let gap = if number > 0 { "\n" } else { "" };
            // Padded by hand, since a formatter refuses a very long name's width.
            let padding = |column: usize| " ".repeat(widths[column] - line[column].chars().count());
            write!(f, "{gap}{}{}  {}{}", line[0], padding(0), line[1], padding(1))?;
            (2..line.len()).try_for_each(|column| write!(f, "  {}{}", padding(column), line[column]))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn duration(time: Duration) -> String {
    if time.is_zero() { "-".into() } else { scaled(time.as_nanos() as f64, ["ns", "µs", "ms", "s"]) }
}

/// To three digits, in units that are each a thousand of the last.
fn scaled<const N: usize>(value: f64, units: [&str; N]) -> String {
    let step = (0..N).find(|&step| value < 999.5 * 1e3_f64.powi(step as i32)).unwrap_or(N - 1);
    let value = value / 1e3_f64.powi(step as i32);
    let decimals = if step == 0 { 0 } else { usize::from(value < 9.995) + usize::from(value < 99.95) };
    format!("{value:.decimals$} {}", units[step])
}
