//! Writes errors and warnings to standard error, for people or as JSON.

use std::io::{self, Write};

use pykern::{Diagnostic, unstable};
use serde_json::json;

use super::usage::MessageFormat;

pub fn write_warnings_as(format: MessageFormat) {
    pykern::on_warning(move |warning| match format {
        MessageFormat::Text => write_line(&warning.rendered),
        MessageFormat::Json => write_json("warning", warning),
    });
}

pub fn write_errors(report: &str, format: MessageFormat) {
    match format {
        MessageFormat::Text => write_line(report),
        MessageFormat::Json => unstable::diagnostics(report).iter().for_each(|error| write_json("error", error)),
    }
}

fn write_line(text: &str) {
    _ = writeln!(io::stderr(), "{text}");
}

fn write_json(level: &str, Diagnostic { message, location, notes, help, rendered, .. }: &Diagnostic) {
    let described = json!({
        "level": level,
        "message": message,
        "file": location.as_ref().map(|place| &place.file),
        "line": location.as_ref().map(|place| place.line),
        "column": location.as_ref().map(|place| place.column),
        "notes": notes,
        "help": help,
        "rendered": rendered,
    });
    write_line(&described.to_string());
}
