//! Names the C libraries to link with.
//!
//! Code is generated for the functions that this process's glibc has. A compiler may bring an older glibc of its own, as
//! conda's do, or have none to link with, so it is given the very files that the process loads.

use std::ffi::{CStr, c_void};

use libloading::os::unix::Library;

pub const HAS_GLIBC: bool = cfg!(all(target_os = "linux", target_env = "gnu"));

pub fn math() -> String {
    path_of("libm.so.6", c"erf").unwrap_or_else(|| "-lm".into())
}

pub fn vector_math() -> String {
    path_of("libmvec.so.1", c"_ZGVbN2v_sin").unwrap_or_else(|| "-lmvec".into())
}

/// The helpers that a compiler calls for some operators. Rust's standard library needs this file too.
pub fn shared_helpers() -> Option<String> {
    path_of("libgcc_s.so.1", c"_Unwind_Resume")
}

/// Where the loader finds the library `name`, which defines `symbol`.
fn path_of(name: &str, symbol: &CStr) -> Option<String> {
    // SAFETY: these are the system's own libraries. The symbol is not called, and `dladdr` fills in a C string that lasts
    // while the library is loaded.
    unsafe {
        let library = crate::fork::undisturbed(|| Library::new(name)).ok().filter(|_| HAS_GLIBC)?;
        let address = *library.get::<*const c_void>(symbol.to_bytes_with_nul()).ok()?;
        let mut found: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut found) != 0).then_some(())?;
        CStr::from_ptr(found.dli_fname).to_str().ok().map(str::to_owned)
    }
}
