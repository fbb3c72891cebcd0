//! Zig's build of clang, which the `cc` extra installs for a machine that has no C compiler.

use std::path::{Path, PathBuf};

use crate::driver::packages;

/// Unlike clang, it would add debugging information and keep a frame pointer.
pub const FLAGS: [&str; 2] = ["-g0", "-fomit-frame-pointer"];
/// It would otherwise keep every object for ever, in a home folder that a container may lack.
pub const CACHE_VARIABLES: [&str; 2] = ["ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"];

/// The programs that pip may have installed, best first.
pub fn programs() -> impl Iterator<Item = PathBuf> {
    packages::folders().into_iter().map(|folder| folder.join("ziglang/zig"))
}

pub fn is_zig(program: &Path) -> bool {
    program.file_name().is_some_and(|name| name == "zig" || name == "python-zig")
}

/// It has its own names for processors.
pub fn spelling(flag: &str) -> String {
    flag.strip_prefix("-march=").map_or_else(|| flag.into(), |name| format!("-march={}", name.replace('-', "_")))
}
