//! A C header that holds a source, so that the two cannot fall out of step, and launches its kernels.

use serde::Serialize;

use super::launcher::Launcher;
use super::stem;
use crate::codegen::dialect::Dialect;
use crate::codegen::listing::Listing;
use crate::codegen::{literal, templates};
use crate::options::Backend;

#[derive(Serialize)]
struct Values<'a> {
    /// A dialect's id, or `library`.
    kind: &'static str,
    heading: String,
    guard: String,
    unit: String,
    sizes: &'static str,
    grid: &'static str,
    types: &'a str,
    /// As code in C, and else as a string.
    source: String,
    options: &'static str,
    success: &'static str,
    invalid: &'static str,
    kernels: Vec<Launcher>,
}

impl Listing {
    /// `unit` starts the names that are not any one kernel's. `source` is this listing's, in any form.
    pub fn header(&self, unit: &str, source: &str) -> String {
        let quoted = |line: &str| format!("    \"{}\\n\"", literal::escaped(line).replace("\\? ", "? "));
        let source = match self.backend {
            Backend::C => source.trim_end().into(),
            Backend::OpenCl | Backend::Cuda => Vec::from_iter(source.lines().map(quoted)).join("\n"),
        };
        self.render_header(Dialect::of(self.backend).id, unit, source)
    }

    /// It declares the same functions as the header for C defines.
    pub fn library_header(&self, unit: &str) -> String {
        self.render_header("library", unit, String::new())
    }

    fn render_header(&self, kind: &'static str, unit: &str, source: String) -> String {
        let (success, invalid) = match self.backend {
            Backend::C => ("PK_OK", "PK_INVALID"),
            Backend::OpenCl => ("CL_SUCCESS", "CL_INVALID_VALUE"),
            Backend::Cuda => ("CUDA_SUCCESS", "CUDA_ERROR_INVALID_VALUE"),
        };
        templates::HEADER.render(&Values {
            kind,
            heading: literal::heading("A header", self.file_name()),
            guard: format!("PK_{}_{kind}_H", stem(unit)).to_uppercase(),
            unit: stem(unit),
            sizes: templates::HOST_SIZE.trim_end(),
            grid: templates::HOST_GRID.trim_end(),
            types: &self.host_types,
            source,
            options: self.options,
            success,
            invalid,
            kernels: self.kernels.iter().map(|kernel| Launcher::of(kernel, kind == "library")).collect(),
        })
    }
}
