//! Kernel files that are checked when a crate is built, and launched through typed functions.
//!
//! With pykern among its build dependencies too, a crate's `build.rs` calls [`build`]:
//!
//! ```no_run
//! fn main() -> pykern::Result<()> {
//!     pykern::typed::build("kernels/saxpy.py")
//! }
//! ```
//!
//! Then `pykern::include_kernels!("saxpy")` defines a function for each kernel, with the Python's parameters. It gives a
//! [`Call`], as in `saxpy(&mut y, &x, 2.0).launch()?`. A `@function` whose parameters all have types gets one too,
//! which returns its result.

mod arrays;
mod bindings;
mod embedded;

use std::path::{Path, PathBuf};
use std::{env, fs};

pub use arrays::{Input, Output, Shaped, Stored, shaped};
#[doc(hidden)]
pub use bytemuck;
#[doc(hidden)]
pub use embedded::Embedded;

use crate::error::{Result, error};
use crate::runtime::devices::device::Device;
use crate::runtime::launch::builder::Launch;
use crate::runtime::launch::size::Size;

/// Checks a kernel file, and writes its typed functions where [`include_kernels!`](crate::include_kernels) finds them.
///
/// It is for a build script. Cargo shows the file's errors and warnings, and runs the script again when the file or one
/// that it imports has changed.
pub fn build(path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let folder =
        env::var_os("OUT_DIR").ok_or_else(|| error!(Io, "OUT_DIR is not set: call `build` from a build script"))?;
    crate::on_warning(|warning| warning.to_string().lines().for_each(|line| println!("cargo::warning={line}")));
    let (code, files) = bindings::of(path)?;
    files.iter().for_each(|file| println!("cargo::rerun-if-changed={file}"));
    let target = PathBuf::from(folder).join(path.with_extension("rs").file_name().unwrap_or_default());
    fs::write(&target, code).map_err(|error| error!(Io, "cannot write {}: {error}", target.display()))
}

/// The Rust that [`build`] writes. It holds the kernels' text, so a program needs no Python file when it runs.
pub fn generate(path: impl AsRef<Path>) -> Result<String> {
    Ok(bindings::of(path.as_ref())?.0)
}

/// Defines what [`typed::build`](crate::typed::build) made of the file with this name, less its `.py`.
#[macro_export]
macro_rules! include_kernels {
    ($stem:literal) => {
        ::core::include!(::core::concat!(::core::env!("OUT_DIR"), "/", $stem, ".rs"));
    };
}

/// A kernel with its arguments, as a typed function gives it.
#[must_use = "nothing runs until `launch` is called"]
pub struct Call<'a> {
    launch: Result<Launch<'static>>,
    pass_arguments: PassArguments<'a>,
}

type PassArguments<'a> = Box<dyn FnOnce(&Launch) -> Result<()> + 'a>;

impl Call<'_> {
    /// See [`Launch::on`].
    pub fn on(self, device: &Device) -> Self {
        Call { launch: self.launch.map(|launch| launch.on(device)), ..self }
    }

    /// See [`Launch::global_size`].
    pub fn global_size(self, size: impl Into<Size>) -> Self {
        Call { launch: self.launch.map(|launch| launch.global_size(size)), ..self }
    }

    /// See [`Launch::local_size`].
    pub fn local_size(self, size: impl Into<Size>) -> Self {
        Call { launch: self.launch.map(|launch| launch.local_size(size)), ..self }
    }

    /// See [`Launch::launch`].
    #[track_caller]
    pub fn launch(self) -> Result<()> {
        let _caller = crate::runtime::scope::call_site::Caller::enter();
        (self.pass_arguments)(&self.launch?)
    }
}
