//! A profile in the Trace Event Format, which Perfetto opens.

use std::time::Duration;

use super::row::ProfileRow;
use crate::runtime::operation::Operation;

#[derive(Clone, Copy, PartialEq)]
pub enum Track {
    Device,
    IoQueue,
    Compiler,
}

pub struct Event {
    pub row: usize,
    /// The first, if several were fused.
    pub operation: Operation,
    pub track: Track,
    /// Since the profile began.
    pub start: Duration,
    pub time: Duration,
    pub bytes: u64,
}

pub fn json(rows: &[ProfileRow], events: &[Event], dropped_events: u64) -> String {
    let microseconds = |time: Duration| time.as_nanos() as f64 / 1e3;
    let (mut tracks, mut lines) = (Vec::new(), Vec::new());
    for Event { row, operation, track, start, time, bytes } in events {
        let (track, category) = match track {
            Track::Device => (rows[*row].device.as_str(), operation.kind().to_string()),
            Track::IoQueue => ("io queue", operation.kind().to_string()),
            Track::Compiler => ("compiler", "compile".into()),
        };
        let thread = 1 + tracks.iter().position(|known| *known == track).unwrap_or(tracks.len());
        if thread > tracks.len() {
            tracks.push(track);
            let args = format!(r#"{{"name":{}}}"#, quoted(track));
            lines.push(format!(r#"{{"name":"thread_name","ph":"M","pid":1,"tid":{thread},"args":{args}}}"#));
        }
        let (name, start, time) = (quoted(&rows[*row].name), microseconds(*start), microseconds(*time));
        let (call, source) = (quoted(&operation.to_string()), quoted(&operation.0.source.to_string()));
        let args = format!(r#"{{"call":{call},"source":{source},"bytes":{bytes}}}"#);
        lines.push(format!(
            r#"{{"name":{name},"cat":"{category}","ph":"X","ts":{start},"dur":{time},"pid":1,"tid":{thread},"args":{args}}}"#
        ));
    }
    format!("{{\"traceEvents\":[\n{}\n],\"otherData\":{{\"dropped_events\":{dropped_events}}}}}\n", lines.join(",\n"))
}

fn quoted(text: &str) -> String {
    let escape = |c: char| if c < ' ' || c == '"' || c == '\\' { format!("\\u{:04x}", c as u32) } else { c.into() };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
