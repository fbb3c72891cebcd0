//! NVRTC, chosen to suit the driver and the device. cudarc's binding cannot be told which file to open.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::{mem, ptr};

use libloading::Library;

use super::api::{OLDEST_MAJOR, Version, error};
use super::search;
use crate::driver::cache::Key;
use crate::driver::{DriverError, Result};
use crate::options::Fp;

/// NVRTC recurses as deep as expressions nest, on a stack that it takes for a main thread's.
const STACK_BYTES: usize = 64 << 20;

type Handle = *mut c_void;
type Strings = *const *const c_char;

/// The two functions that fetch one result of a compilation.
struct Output {
    size: unsafe extern "C" fn(Handle, *mut usize) -> c_int,
    copy: unsafe extern "C" fn(Handle, *mut u8) -> c_int,
}

/// A library that stays loaded until the process ends.
struct Nvrtc {
    file: PathBuf,
    version: Version,
    /// Compute capabilities, such as 75.
    archs: Vec<c_int>,
    create: unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Strings, Strings) -> c_int,
    compile: unsafe extern "C" fn(Handle, c_int, Strings) -> c_int,
    destroy: unsafe extern "C" fn(*mut Handle) -> c_int,
    error_string: unsafe extern "C" fn(c_int) -> *const c_char,
    log: Output,
    cubin: Output,
    ptx: Output,
}

impl Nvrtc {
    /// `Ok(None)` if the system's loader does not have a bare name.
    fn open(file: &Path) -> std::result::Result<Option<Nvrtc>, libloading::Error> {
        // SAFETY: this is NVIDIA's library, by its name. The types of its functions are those of nvrtc.h.
        unsafe {
            let library: &Library = match Library::new(file) {
                Err(_) if file.is_relative() => return Ok(None),
                library => Box::leak(Box::new(library?)),
            };
            let output = |name: &str| {
                Ok::<_, libloading::Error>(Output {
                    size: *library.get(format!("{name}Size").as_bytes())?,
                    copy: *library.get(name.as_bytes())?,
                })
            };
            type Query = unsafe extern "C" fn(*mut c_int) -> c_int;
            let (mut major, mut minor, mut count) = (0, 0, 0);
            library.get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>(b"nvrtcVersion")?(
                &mut major, &mut minor,
            );
            library.get::<Query>(b"nvrtcGetNumSupportedArchs")?(&mut count);
            let mut archs = vec![0; count.max(0) as usize];
            library.get::<Query>(b"nvrtcGetSupportedArchs")?(archs.as_mut_ptr());
            // NVRTC opens its built-ins by name, and some wheels do not look beside themselves.
            mem::forget(Library::new(file.with_file_name(format!("libnvrtc-builtins.so.{major}.{minor}"))));
            Ok(Some(Nvrtc {
                file: file.to_owned(),
                version: Version { major, minor },
                archs,
                create: *library.get(b"nvrtcCreateProgram")?,
                compile: *library.get(b"nvrtcCompileProgram")?,
                destroy: *library.get(b"nvrtcDestroyProgram")?,
                error_string: *library.get(b"nvrtcGetErrorString")?,
                log: output("nvrtcGetProgramLog")?,
                cubin: output("nvrtcGetCUBIN")?,
                ptx: output("nvrtcGetPTX")?,
            }))
        }
    }

    /// The image, or what NVRTC said.
    fn run(&self, source: &CStr, options: &[CString], image: &Output) -> std::result::Result<Vec<u8>, String> {
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let check = |status: c_int| match status {
            0 => Ok(()),
            // SAFETY: NVRTC has a static string for every number.
            _ => Err(unsafe { CStr::from_ptr((self.error_string)(status)) }.to_string_lossy().into_owned()),
        };
        let mut program = ptr::null_mut();
        // SAFETY: the strings outlive the program, each buffer has the size that NVRTC gave, and the program is
        // destroyed once, after its last use.
        unsafe {
            check((self.create)(&mut program, source.as_ptr(), c"kernel.cu".as_ptr(), 0, ptr::null(), ptr::null()))?;
            let fetch = |output: &Output| {
                let mut size = 0;
                check((output.size)(program, &mut size))?;
                let mut bytes = vec![0; size];
                check((output.copy)(program, bytes.as_mut_ptr())).map(|()| bytes)
            };
            let result = match check((self.compile)(program, options.len() as c_int, options.as_ptr())) {
                Ok(()) => fetch(image),
                Err(status) => {
                    // ptxas's errors come after a zero in the middle of the log.
                    let log = String::from_utf8_lossy(&fetch(&self.log).unwrap_or_default()).replace('\0', "");
                    Err(format!("{status}\n{}", log.trim_end()))
                }
            };
            (self.destroy)(&mut program);
            result
        }
    }
}

/// An NVRTC, and what it makes for one device.
pub struct Compiler {
    nvrtc: Nvrtc,
    arch: c_int,
    /// The device is newer than NVRTC, so the driver finishes the job from an older architecture's PTX.
    makes_ptx: bool,
}

impl Compiler {
    /// The first NVRTC that knows the device, or else the first that can make PTX for it. A driver loads the cubins of
    /// its own major version and of earlier ones.
    pub fn find(driver: Version, arch: c_int) -> Result<Compiler> {
        let majors: Vec<i32> = (OLDEST_MAJOR..=driver.major).rev().collect();
        let mut fallback = None;
        let mut rejected = Vec::new();
        for file in search::nvrtc_files(&majors) {
            match Nvrtc::open(&file) {
                Ok(Some(nvrtc)) => match nvrtc.archs.iter().copied().filter(|&known| known <= arch).max() {
                    Some(known) if known == arch => return Ok(Compiler { nvrtc, arch, makes_ptx: false }),
                    Some(arch) => _ = fallback.get_or_insert(Compiler { nvrtc, arch, makes_ptx: true }),
                    None => rejected.push(format!("{} no longer compiles for sm_{arch}", file.display())),
                },
                Ok(None) => {}
                Err(why) => rejected.push(why.to_string()),
            }
        }
        fallback.ok_or_else(|| none_found(driver, arch, rejected))
    }

    fn architecture(&self) -> String {
        format!("--gpu-architecture={}_{}", if self.makes_ptx { "compute" } else { "sm" }, self.arch)
    }

    fn options(&self, fp: Fp) -> Vec<String> {
        let mut options = vec![self.architecture()];
        // Not `--use_fast_math`, whose `powf` gives NaN for every negative base.
        let floats: &[&str] = match fp {
            Fp::Fast => &["--fmad=true", "--prec-div=false", "--prec-sqrt=false"],
            Fp::Exact | Fp::Precise | Fp::Fused => &["--fmad=false"],
        };
        options.extend(floats.iter().map(|option| option.to_string()));
        options
    }

    pub fn cache_key(&self, source: &str, fp: Fp) -> Key {
        let compiler = format!("{} {}", self.nvrtc.version, self.nvrtc.file.display());
        Key::new(["cuda", source, &self.options(fp).join(" "), &compiler])
    }

    /// A cubin, or PTX with its closing zero.
    pub fn compile(&self, source: &str, fp: Fp) -> Result<Vec<u8>> {
        self.compile_with(source, self.options(fp))
    }

    fn compile_with(&self, source: &str, options: Vec<String>) -> Result<Vec<u8>> {
        let options: Vec<CString> = options.into_iter().flat_map(CString::new).collect();
        let image = if self.makes_ptx { &self.nvrtc.ptx } else { &self.nvrtc.cubin };
        let source = CString::new(source).map_err(|why| self.explain(&why.to_string()))?;
        stacker::grow(STACK_BYTES, || self.nvrtc.run(&source, &options, image)).map_err(|log| self.explain(&log))
    }

    fn explain(&self, log: &str) -> DriverError {
        if log.contains("uses too much shared data") {
            return error(
                "the kernel's fixed local arrays take more than CUDA's limit of 48 KiB",
                "make them smaller, or pass the memory as a `Local` argument, which can be larger",
            );
        }
        let help = if log.contains("BUILTIN_OPERATION_FAILURE") {
            "reinstall NVRTC: libnvrtc-builtins must be beside it"
        } else {
            "this is a bug in pykern: please report it with the kernel"
        };
        error(format_args!("NVRTC {} could not compile the generated code: {log}", self.nvrtc.version), help)
    }
}

/// Compiles for an architecture with no driver. The oldest NVRTC that knows it is used, since more drivers load its PTX.
pub fn compile_for(arch: c_int, makes_ptx: bool, source: &str, options: &str) -> Result<Vec<u8>> {
    let files = search::nvrtc_files(&[OLDEST_MAJOR, OLDEST_MAJOR + 1]);
    let found = Vec::from_iter(files.into_iter().filter_map(|file| Nvrtc::open(&file).ok().flatten()));
    let known = BTreeSet::from_iter(found.iter().flat_map(|nvrtc| nvrtc.archs.clone()));
    let Some(nvrtc) = found.into_iter().filter(|nvrtc| nvrtc.archs.contains(&arch)).min_by_key(|own| own.version.major)
    else {
        return Err(match Vec::from_iter(known.iter().map(|arch| format!("sm_{arch}"))).join(", ") {
            names if names.is_empty() => error(
                format_args!("no NVRTC was found\n  = note: looked in {}", search::PLACES),
                "run `pip install 'pykern-jit[cuda12]'`, or set CUDA_HOME to a CUDA toolkit",
            ),
            names => error(format_args!("NVRTC cannot compile for sm_{arch}"), format_args!("it knows {names}")),
        });
    };
    let compiler = Compiler { nvrtc, arch, makes_ptx };
    let options = options.split_whitespace().map(str::to_owned).chain([compiler.architecture()]);
    let mut image = compiler.compile_with(source, options.collect())?;
    image.pop_if(|last| makes_ptx && *last == 0);
    Ok(image)
}

fn none_found(driver: Version, arch: c_int, mut rejected: Vec<String>) -> DriverError {
    for file in search::nvrtc_files(&[driver.major + 1]) {
        if let Ok(Some(nvrtc)) = Nvrtc::open(&file) {
            rejected.push(format!("{} is of CUDA {}, and needs a newer driver", file.display(), nvrtc.version));
        }
    }
    let mut what = format!("no NVRTC was found for this GPU (sm_{arch}) and its driver (CUDA {driver})");
    for note in [format!("looked in {}", search::PLACES)].into_iter().chain(rejected) {
        what = what + "\n  = note: " + &note;
    }
    // CUDA 13 dropped the GPUs before Turing.
    let major = if driver.major == 12 || arch < 75 { 12 } else { 13 };
    error(what, format_args!("run `pip install 'pykern-jit[cuda{major}]'`, or set CUDA_HOME to a CUDA {major} toolkit"))
}
