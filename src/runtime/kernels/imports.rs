//! Reads kernel files, and finds the files that they import.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::compile::{Imports, MAX_FILE_BYTES, SourceFile};

/// Reads at most one byte past the limit, which is enough to know that the file is too large.
pub fn read(name: String, reader: impl Read) -> io::Result<SourceFile> {
    let mut bytes = Vec::new();
    reader.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(SourceFile { name, bytes })
}

impl SourceFile {
    pub(crate) fn of_text(name: &str, text: &str) -> SourceFile {
        // The mark says that the text is UTF-8, whatever a comment in it claims.
        SourceFile { name: name.into(), bytes: format!("\u{feff}{text}").into() }
    }
}

/// Finds modules as Python does for a script: beside it, or for a relative import beside the file that asks.
pub struct Siblings {
    script: Place,
    /// The files found so far, by name.
    found: Mutex<HashMap<String, Place>>,
}

#[derive(Clone)]
struct Place {
    /// As messages give it.
    shown: PathBuf,
    /// Still right after the working directory has changed.
    absolute: PathBuf,
}

impl Place {
    fn folder(&self, levels: usize) -> Place {
        let up = |path: &Path| {
            let mut folder = path.parent().unwrap_or(path).to_owned();
            for _ in 1..levels {
                if folder.file_name().is_none() || !folder.pop() {
                    folder.push("..");
                }
            }
            folder
        };
        Place { shown: up(&self.shown), absolute: up(&self.absolute) }
    }

    fn join(&self, path: &str) -> Place {
        Place { shown: self.shown.join(path), absolute: self.absolute.join(path) }
    }
}

impl Siblings {
    pub fn of(script: &Path) -> io::Result<Siblings> {
        let script = Place { shown: script.to_owned(), absolute: std::path::absolute(script)? };
        Ok(Siblings { script, found: Mutex::default() })
    }
}

impl Imports for Siblings {
    fn find(&self, from: &str, level: usize, dotted: &str) -> Option<SourceFile> {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = found.get(from).filter(|_| level > 0).unwrap_or(&self.script).folder(level);
        let stem = dotted.replace('.', "/");
        let paths = match dotted {
            "" => vec!["__init__.py".to_owned()],
            _ => vec![format!("{stem}/__init__.py"), format!("{stem}.py")],
        };
        let place = paths.iter().map(|path| folder.join(path)).find(|place| place.absolute.is_file())?;
        let file = read(place.shown.display().to_string(), File::open(&place.absolute).ok()?).ok()?;
        found.insert(file.name.clone(), place);
        Some(file)
    }
}

/// The files that stand for live Python functions, each with the name that messages give it. File `k` is the module
/// `_captured_k`.
pub struct Captured(pub Vec<(String, String)>);

impl Captured {
    pub fn file(&self, number: usize) -> Option<SourceFile> {
        self.0.get(number).map(|(name, text)| SourceFile::of_text(name, text))
    }
}

impl Imports for Captured {
    fn find(&self, _: &str, _: usize, dotted: &str) -> Option<SourceFile> {
        self.file(dotted.strip_prefix("_captured_")?.parse().ok()?)
    }

    fn may_inject(&self, name: &str) -> bool {
        name.starts_with("<extern ")
    }
}
