//! The disk cache of compiled kernels.

use std::io;
use std::path::PathBuf;

use crate::driver::cache::Folder;
use crate::error::{Result, error};

/// The state of the disk cache of compiled kernels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cache {
    /// Its folder, which may not exist yet.
    pub folder: PathBuf,
    /// The number of kernels in it.
    pub entries: usize,
    /// Their size.
    pub bytes: u64,
    /// The size past which the kernels that were used longest ago are removed.
    pub max_bytes: u64,
    /// Why the folder is not used, if it is not. Kernels still run, and each process compiles them again.
    pub problem: Option<String>,
}

impl Cache {
    /// Looks at the cache.
    pub fn info() -> Result<Cache> {
        let folder = folder()?;
        let usage = folder.usage();
        let (entries, bytes) = *usage.as_ref().unwrap_or(&(0, 0));
        let problem = folder.check_private().and(usage).err().filter(|error| error.kind() != io::ErrorKind::NotFound);
        let problem = problem.map(|error| error.to_string());
        Ok(Cache { folder: folder.path, entries, bytes, max_bytes: folder.max_bytes, problem })
    }

    /// Removes every kernel from the cache, and nothing else that its folder holds.
    pub fn clear() -> Result<()> {
        let folder = folder()?;
        folder.clear().map_err(|error| error!(Io, "cannot clear the cache in {}: {error}", folder.path.display()))
    }
}

fn folder() -> Result<Folder> {
    Folder::from_environment()
        .ok_or_else(|| error!(Io, "there is no cache folder\n  = help: set PYKERN_CACHE_DIR or HOME"))
}
