//! Temporary folders, in which kernels are compiled and from which they are loaded.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tempfile::TempDir;

use crate::driver::{DriverError, Result, cache};

pub const WORK_FILE: &str = "input";

/// The places to try for temporary files, best first.
pub fn temporary_folders() -> impl Iterator<Item = PathBuf> {
    let cache = std::iter::once_with(|| cache::Folder::from_environment().filter(|folder| folder.prepare().is_ok()));
    [env::temp_dir(), "/tmp".into()].into_iter().chain(cache.flatten().map(|folder| folder.path))
}

/// A new private folder in `parent` that holds `bytes` as [`WORK_FILE`].
pub fn workspace_in(parent: &Path, bytes: &[u8]) -> io::Result<TempDir> {
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let folder = tempfile::Builder::new().prefix("pykern-").permissions(private).tempdir_in(parent)?;
    fs::write(folder.path().join(WORK_FILE), bytes)?;
    Ok(folder)
}

pub fn workspace(source: &[u8]) -> Result<TempDir> {
    temporary_folders().find_map(|parent| workspace_in(&parent, source).ok()).ok_or_else(|| {
        DriverError("the C compiler needs a temporary folder\n  = help: set TMPDIR to one that can be written".into())
    })
}
