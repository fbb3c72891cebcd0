//! Writes errors and warnings to standard error, for people or as JSON.

use std::io::{self, Write};

use pykern::{Diagnostic, unstable};
use serde_json::json;

use super::usage::MessageFormat;

/// Gives what writes a report in this format, and has the compiler's warnings go the same way.
pub fn writer(format: MessageFormat) -> fn(&str) {
    let write = match format {
        MessageFormat::Text => as_text,
        MessageFormat::Json => as_json,
    };
    pykern::on_warning(write);
    write
}

fn as_text(report: &str) {
    _ = writeln!(io::stderr(), "{report}");
}

fn as_json(report: &str) {
    for Diagnostic { message, location, notes, help, rendered, .. } in unstable::diagnostics(report) {
        let described = json!({
            "level": if rendered.starts_with("warning") { "warning" } else { "error" },
            "message": message,
            "file": location.as_ref().map(|place| &place.file),
            "line": location.as_ref().map(|place| place.line),
            "column": location.as_ref().map(|place| place.column),
            "notes": notes,
            "help": help,
            "rendered": rendered,
        });
        as_text(&described.to_string());
    }
}
