//! Writes results, and never leaves half a file.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Failure, Outcome};

pub fn print(text: &str) -> Outcome {
    Destination::Stdout.write(&[text.as_bytes()])
}

/// Fails unless the file holds `wanted`. Text may have the line endings and the mark that a checkout or an editor gave it.
pub fn check_is_current(path: &Path, wanted: &[u8]) -> Outcome {
    let stale =
        |why: String| Failure::input(format!("{} {why}\n  = help: run this again without `--check`", path.display()));
    let mut found = Vec::new();
    // Twice the length leaves room for any line endings, and ends the reading of an endless file.
    let read = File::open(path).and_then(|file| file.take(2 * wanted.len() as u64 + 4).read_to_end(&mut found));
    match (read, str::from_utf8(&found), str::from_utf8(wanted)) {
        (Err(error), ..) if error.kind() == io::ErrorKind::NotFound => Err(stale("does not exist".into())),
        (Err(error), ..) => Err(Failure::input(format!("cannot read {}: {error}", path.display()))),
        (_, Ok(found), Ok(wanted)) => {
            let [found, wanted] =
                [found.trim_start_matches('\u{feff}'), wanted].map(|text| Vec::from_iter(text.lines()));
            match (0..found.len().max(wanted.len())).find(|&at| found.get(at) != wanted.get(at)) {
                Some(at) => Err(stale(format!("is stale, from line {}", at + 1))),
                None => Ok(()),
            }
        }
        _ if found == wanted => Ok(()),
        _ => Err(stale("is stale".into())),
    }
}

pub enum Destination {
    Stdout,
    /// A pipe or a device, which cannot be replaced.
    Stream(PathBuf),
    /// Written under another name, and renamed.
    File(PathBuf),
}

impl Destination {
    /// Finds out, before any work is done, whether `path` can be written without losing the kernel file `source`.
    pub fn check(path: &Path, source: &Path) -> Outcome<Destination> {
        if path == "-" {
            return Ok(Destination::Stdout);
        }
        // Following links replaces the file that one points to, and not the link.
        let real = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if fs::canonicalize(source).is_ok_and(|source| source == real) {
            return Err(Failure::input(format!("cannot write {}: it is the kernel's own file", path.display())));
        }
        let checked = match fs::metadata(path) {
            Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
            Ok(found) if !found.is_file() => Ok(Destination::Stream(path.to_owned())),
            Ok(found) if found.permissions().readonly() => Err(io::ErrorKind::PermissionDenied.into()),
            _ => partial_file(&real).map(|_| Destination::File(real)),
        };
        checked.map_err(|error| cannot_write(path, &error))
    }

    /// The file that it replaces, by its one true name.
    pub fn replaced(&self) -> Option<PathBuf> {
        let Destination::File(path) = self else { return None };
        Some(fs::canonicalize(folder_of(path)).ok()?.join(path.file_name()?))
    }

    pub fn write(&self, pieces: &[&[u8]]) -> Outcome {
        let fill =
            |to: &mut dyn Write| pieces.iter().try_for_each(|piece| to.write_all(piece)).and_then(|()| to.flush());
        let replace = |path: &Path| {
            let mut partial = partial_file(path)?;
            if let Ok(old) = fs::metadata(path) {
                partial.as_file().set_permissions(old.permissions())?;
            }
            fill(partial.as_file_mut())?;
            partial.persist(path)?;
            Ok(())
        };
        let (path, written) = match self {
            Destination::Stdout => (Path::new("standard output"), fill(&mut io::stdout().lock())),
            Destination::Stream(path) => (path.as_path(), File::create(path).and_then(|mut file| fill(&mut file))),
            Destination::File(path) => (path.as_path(), replace(path)),
        };
        match written {
            // A reader that has left, as `head` does, has all that it wants.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(cannot_write(path, &error)),
            _ => Ok(()),
        }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn partial_file(beside: &Path) -> io::Result<NamedTempFile> {
    let folder = folder_of(beside);
    let partial =
        tempfile::Builder::new().prefix(".pykern-").permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
    // The error would name the temporary file, which the user has never heard of.
    partial.map_err(|error| error.kind().into())
}

fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    let reason =
        if error.kind() == io::ErrorKind::NotFound { "its folder does not exist".into() } else { error.to_string() };
    Failure::input(format!("cannot write {}: {reason}", path.display()))
}
