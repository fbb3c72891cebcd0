//! Loads a shared library from its bytes.
//!
//! A cache entry is never mapped itself: it could be cut short while in use, or lie on a mount that forbids execution.

use std::ffi::OsStr;
use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::workspace::{WORK_FILE, temporary_folders, workspace_in};
use crate::driver::{DriverError, Result};
use crate::fork::undisturbed;

/// # Safety
/// `bytes` are a whole library that the C compiler built from generated code.
pub unsafe fn load(bytes: &[u8]) -> Result<Library> {
    check_room()?;
    // SAFETY: generated code has no initialisers. Binding now makes a missing symbol an error here, not a crash later.
    let open = |path: &OsStr| undisturbed(|| unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) });
    #[cfg(target_os = "linux")]
    if let Ok((_file, path)) = in_memory(bytes)
        && let Ok(library) = open(path.as_ref())
    {
        return Ok(library);
    }
    let mut reason = None;
    for folder in temporary_folders().flat_map(|parent| workspace_in(&parent, bytes)) {
        match open(folder.path().join(WORK_FILE).as_os_str()) {
            Ok(library) => return Ok(library),
            Err(error) => _ = reason.get_or_insert(error.to_string()),
        }
    }
    Err(DriverError(format!(
        "cannot load the compiled kernel: {}\n  \
         = help: CC must build for this machine, and TMPDIR must be writable and allow execution",
        reason.as_deref().unwrap_or("there is no temporary folder"),
    )))
}

/// Linux limits a process's mappings, and one that has used them all cannot even allocate. Counting them is slow, so it
/// is done now and then, with room to spare for the libraries in between.
fn check_room() -> Result<()> {
    const INTERVAL: usize = 256;
    const SPARE_MAPPINGS: usize = 4096;
    static UNCOUNTED: AtomicUsize = AtomicUsize::new(0);
    if UNCOUNTED.fetch_add(1, Relaxed) < INTERVAL {
        return Ok(());
    }
    let limit = fs::read_to_string("/proc/sys/vm/max_map_count").ok().and_then(|text| text.trim().parse().ok());
    let used = fs::read("/proc/self/maps").map_or(0, |maps| maps.iter().filter(|&&byte| byte == b'\n').count());
    match limit {
        Some(limit) if used + SPARE_MAPPINGS > limit => Err(DriverError(format!(
            "cannot load another kernel: the process has {used} of its {limit} memory mappings in use\n  \
             = help: drop the kernels that are no longer needed, or raise vm.max_map_count"
        ))),
        _ => {
            UNCOUNTED.store(0, Relaxed);
            Ok(())
        }
    }
}

/// A file with no name on any disk, and a path to it that no loaded library has.
#[cfg(target_os = "linux")]
fn in_memory(bytes: &[u8]) -> std::io::Result<(std::fs::File, String)> {
    use std::io::Write;
    use std::os::fd::FromRawFd;
    use std::os::unix::fs::MetadataExt;

    // SAFETY: the name is a C string. The raw call works with a libc that is older than its wrapper.
    let descriptor = unsafe { libc::syscall(libc::SYS_memfd_create, c"pykern".as_ptr(), libc::MFD_CLOEXEC) } as i32;
    if descriptor < 0 {
        return Err(std::io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    let mut file = unsafe { std::fs::File::from_raw_fd(descriptor) };
    file.write_all(bytes)?;
    // `dlopen` gives the old code for a path that it knows, and descriptors are reused. An inode is not while it is
    // mapped, so its bits are spelt in path components that lead nowhere.
    let inode = file.metadata()?.ino();
    let spelling: String = format!("{inode:b}").chars().map(|bit| if bit == '1' { "./" } else { "/" }).collect();
    // A debugger opens this path too, and would hang on its own descriptor if the path said `self`.
    let process = std::fs::read_link("/proc/self")?;
    Ok((file, format!("/proc/{}/fd/{spelling}{descriptor}", process.display())))
}
