//! The folders where pip may have put a package that a driver needs. Relative paths are ignored, so the working folder
//! never supplies a library or a compiler.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

static IMPORT_PATH: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Gives the `sys.path` of the Python that has loaded this library, whose environment need not be the active one.
pub fn set_import_path(mut folders: Vec<PathBuf>) {
    folders.retain(|folder| folder.is_absolute());
    _ = IMPORT_PATH.set(folders);
}

/// Those of the running Python, the active environment, this program's, and those of the Pythons on `PATH`.
pub fn folders() -> Vec<PathBuf> {
    let mut prefixes: Vec<PathBuf> = paths_in(&["VIRTUAL_ENV", "CONDA_PREFIX"]).collect();
    let pythons = paths_in(&["PATH"]).map(|folder| folder.join("python3")).filter(|python| python.exists());
    let programs = env::current_exe().into_iter().chain(pythons);
    prefixes.extend(programs.filter_map(|program| Some(program.parent()?.parent()?.to_owned())));
    prefixes.extend(paths_in(&["HOME"]).map(|home| home.join(".local")));
    prefixes.push("/usr/local".into());

    let versions = prefixes.into_iter().flat_map(|prefix| children(&prefix.join("lib"), "python3"));
    let installed = versions.flat_map(|version| [version.join("site-packages"), version.join("dist-packages")]);
    IMPORT_PATH.get().into_iter().flatten().cloned().chain(paths_in(&["PYTHONPATH"])).chain(installed).collect()
}

pub fn paths_in(variables: &[&str]) -> impl Iterator<Item = PathBuf> {
    let values = variables.iter().filter_map(env::var_os);
    values.flat_map(|value| env::split_paths(&value).collect::<Vec<_>>()).filter(|path| path.is_absolute())
}

/// What a folder holds whose name starts with `prefix`, in order of name.
pub fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let wanted = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    let mut paths: Vec<PathBuf> = wanted.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
