//! Finds the command that compiles C.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::zig;
use crate::driver::{DriverError, Result};

/// Its words, of which there is at least one.
pub fn command() -> Result<Vec<OsString>> {
    match env::var_os("CC").filter(|cc| !cc.as_bytes().trim_ascii().is_empty()) {
        Some(cc) => split_command(cc),
        None => default_command(),
    }
}

/// Splits `CC` as a shell would, unless the whole of it is a program's path.
fn split_command(cc: OsString) -> Result<Vec<OsString>> {
    if find_program(cc.as_ref()).is_some() {
        return Ok(vec![cc]);
    }
    match shlex::bytes::split(cc.as_bytes()) {
        Some(words) if !words.is_empty() => Ok(words.into_iter().map(OsString::from_vec).collect()),
        _ => Err(DriverError(format!("CC is {cc:?}, which is not a command: check its quotes"))),
    }
}

fn default_command() -> Result<Vec<OsString>> {
    if let Some(name) = ["cc", "gcc", "clang"].into_iter().find(|name| find_program(name.as_ref()).is_some()) {
        return Ok(vec![name.into()]);
    }
    let zig = zig::programs().find_map(|program| find_program(&program));
    zig.map(|program| vec![program.into(), "cc".into()]).ok_or_else(|| {
        DriverError(
            "the `c` back end needs a C compiler, and there is no cc, gcc or clang on the PATH\n  \
             = help: install gcc or clang, set CC, or run `pip install 'pykern-jit[cc]'`"
                .into(),
        )
    })
}

pub fn find_program(name: &Path) -> Option<PathBuf> {
    let runs = |path: &PathBuf| fs::metadata(path).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0);
    let found = if name.as_os_str().as_bytes().contains(&b'/') {
        Some(name.to_owned()).filter(runs)
    } else {
        let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
        env::split_paths(&path).map(|folder| folder.join(name)).find(runs)
    };
    std::path::absolute(found?).ok()
}
