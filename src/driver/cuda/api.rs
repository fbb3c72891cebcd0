//! NVIDIA's driver library: loading it, and what its errors mean to a user.
//!
//! cudarc panics on a missing library or symbol, so the rest of the driver calls only the functions named here, and
//! only after [`start`] has found them all.

use std::ffi::CStr;
use std::fmt;
use std::ptr;

use cudarc::driver::sys;
pub use cudarc::driver::sys::{
    CU_MEMHOSTALLOC_DEVICEMAP, CUDA_KERNEL_NODE_PARAMS, CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUevent,
    CUevent_flags, CUfunction, CUfunction_attribute, CUgraph, CUgraphExec, CUgraphNode, CUmodule, CUpointer_attribute,
    CUresult, CUstream, CUstream_flags, CUstreamCaptureStatus,
};

use crate::driver::{DriverError, Result};

macro_rules! functions {
    ($($name:ident)*) => {
        pub use cudarc::driver::sys::{$($name),*};
        const FUNCTIONS: &[&str] = &[$(stringify!($name)),*];
    };
}

// Every CUDA 12 driver has these.
functions! {
    cuCtxPopCurrent_v2 cuCtxPushCurrent_v2 cuDeviceGet cuDeviceGetAttribute cuDeviceGetCount cuDeviceGetName
    cuDevicePrimaryCtxRetain cuDeviceTotalMem_v2 cuDriverGetVersion cuEventCreate cuEventRecord cuEventSynchronize
    cuFuncGetAttribute cuFuncSetAttribute cuGetErrorName cuInit cuLaunchKernel cuMemAlloc_v2 cuMemFree_v2
    cuMemGetInfo_v2 cuMemHostAlloc cuMemHostGetDevicePointer_v2 cuMemcpyDtoDAsync_v2 cuMemcpyDtoHAsync_v2
    cuMemcpyHtoDAsync_v2 cuMemsetD8Async cuModuleGetFunction cuModuleLoadData cuModuleUnload cuStreamCreate
    cuStreamSynchronize cuOccupancyMaxActiveBlocksPerMultiprocessor
    cuCtxSynchronize cuEventDestroy_v2 cuGraphAddKernelNode_v2 cuGraphCreate cuGraphDestroy cuGraphExecDestroy
    cuGraphExecKernelNodeSetParams_v2 cuGraphInstantiateWithFlags cuGraphLaunch cuPointerGetAttribute
    cuCtxEnablePeerAccess cuMemcpyPeerAsync cuStreamGetCtx cuStreamIsCapturing cuStreamWaitEvent
}

pub const OLDEST_MAJOR: i32 = 12;

const INSTALL: &str = "install NVIDIA's driver, release 525 or later; in a container, start it with `--gpus all`";

pub const CAPTURE_ADVICE: &str = "pykern's work cannot be part of a capture, such as `torch.cuda.graph`: do it outside \
                                  the capture, and use a graph of pykern's to replay it";

/// A version of CUDA.
#[derive(Clone, Copy, Debug)]
pub struct Version {
    pub major: i32,
    pub minor: i32,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

pub fn error(what: impl fmt::Display, help: impl fmt::Display) -> DriverError {
    DriverError(format!("{what}\n  = help: {help}"))
}

/// Loads and starts the driver, and gives the newest CUDA that it supports.
pub fn start() -> Result<Version> {
    // SAFETY: this runs the initialisers of NVIDIA's library, which any process may load.
    let Some(library) = (unsafe { sys::is_culib_present().then(|| sys::culib()) }) else {
        return Err(error("NVIDIA's driver (libcuda.so.1) was not found", INSTALL));
    };
    // SAFETY: the symbols are only looked up.
    if let Some(name) = FUNCTIONS.iter().find(|name| unsafe { library.get::<*const ()>(name.as_bytes()) }.is_err()) {
        return Err(error(format_args!("NVIDIA's driver is too old or incomplete: it has no `{name}`"), INSTALL));
    }
    // SAFETY: zero is the only valid flag.
    check(unsafe { cuInit(0) }, "start")?;
    let mut number = 0;
    // SAFETY: the pointer is to a live integer.
    check(unsafe { cuDriverGetVersion(&mut number) }, "give its version")?;
    let version = Version { major: number / 1000, minor: number % 1000 / 10 };
    if version.major < OLDEST_MAJOR {
        let what = format_args!("NVIDIA's driver supports CUDA {version}, and pykern needs {OLDEST_MAJOR} or later");
        return Err(error(what, INSTALL));
    }
    Ok(version)
}

/// A function that older drivers lack.
///
/// # Safety
/// [`start`] has succeeded, and `F` is the function's type.
pub unsafe fn optional<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: the caller's promise. The library is never unloaded.
    unsafe { sys::culib().get::<F>(name.as_bytes()) }.ok().map(|function| *function)
}

/// # Safety
/// Both events are the current context's.
pub unsafe fn milliseconds_between(start: CUevent, end: CUevent) -> Result<f32> {
    type Elapsed = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;
    // cudarc declares only the later name, which drivers before CUDA 12.8 lack.
    // SAFETY: the library has been loaded, and both names have this signature.
    let find = |name| unsafe { optional::<Elapsed>(name) };
    let Some(elapsed) = find("cuEventElapsedTime_v2").or_else(|| find("cuEventElapsedTime")) else {
        return Err(error("NVIDIA's driver is incomplete: it has no `cuEventElapsedTime`", INSTALL));
    };
    let mut milliseconds = 0.0;
    // SAFETY: the caller's promise.
    check(unsafe { elapsed(&mut milliseconds, start, end) }, "time a launch").map(|()| milliseconds)
}

/// `action` completes "CUDA could not".
#[inline]
pub fn check(result: CUresult, action: &str) -> Result<()> {
    if result == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(explain(result, action)) }
}

#[cold]
pub fn explain(result: CUresult, action: &str) -> DriverError {
    let mut text = ptr::null();
    // SAFETY: the driver leaves the pointer null, or points it at a static string.
    let name = unsafe {
        cuGetErrorName(result, &mut text);
        (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
    };
    let name = name.unwrap_or_else(|| format!("error {}", result as u32));
    error(format_args!("CUDA could not {action} ({name})"), advice(result))
}

fn advice(result: CUresult) -> &'static str {
    use CUresult::*;
    match result {
        CUDA_ERROR_NO_DEVICE => {
            "there is no CUDA device: check that `nvidia-smi` lists one, and that CUDA_VISIBLE_DEVICES does not hide it"
        }
        CUDA_ERROR_STUB_LIBRARY => {
            "the toolkit's stub was loaded in place of the driver: take its `stubs` folder out of LD_LIBRARY_PATH"
        }
        CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => {
            "libcuda and NVIDIA's kernel module are of different releases: restart the machine after a driver update"
        }
        CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE => {
            "this GPU cannot use the `cuda-compat` package: take its folder out of the library path"
        }
        CUDA_ERROR_SYSTEM_NOT_READY => "start the daemons that the driver needs, such as nvidia-fabricmanager",
        CUDA_ERROR_NOT_INITIALIZED => {
            "if this process was forked from one that had started CUDA, start it by spawning instead"
        }
        CUDA_ERROR_DEVICE_UNAVAILABLE => {
            "another process has the device to itself: see the compute mode in `nvidia-smi`"
        }
        CUDA_ERROR_OUT_OF_MEMORY => {
            "the device is out of memory: free some arrays, make private arrays smaller, or see in `nvidia-smi` what \
             else uses it"
        }
        CUDA_ERROR_NO_BINARY_FOR_GPU | CUDA_ERROR_INVALID_IMAGE | CUDA_ERROR_UNSUPPORTED_PTX_VERSION => {
            "NVRTC may be newer than the driver: update the driver, or set CUDA_HOME to a toolkit of the version that \
             `nvidia-smi` shows"
        }
        CUDA_ERROR_JIT_COMPILER_NOT_FOUND | CUDA_ERROR_JIT_COMPILATION_DISABLED => {
            "the driver cannot compile PTX here: install an NVRTC that is new enough to know this GPU"
        }
        CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => "give the launch a smaller local size",
        CUDA_ERROR_LAUNCH_TIMEOUT => {
            "a GPU that drives a display stops long kernels: split the launch. CUDA stays unusable until the process \
             is started again"
        }
        CUDA_ERROR_ILLEGAL_ADDRESS
        | CUDA_ERROR_MISALIGNED_ADDRESS
        | CUDA_ERROR_INVALID_ADDRESS_SPACE
        | CUDA_ERROR_ILLEGAL_INSTRUCTION
        | CUDA_ERROR_HARDWARE_STACK_ERROR
        | CUDA_ERROR_INVALID_PC
        | CUDA_ERROR_ASSERT
        | CUDA_ERROR_LAUNCH_FAILED => {
            "a kernel crashed, either one launched with checks off or another library's. CUDA stays unusable until the \
             process is started again"
        }
        CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED | CUDA_ERROR_STREAM_CAPTURE_IMPLICIT => CAPTURE_ADVICE,
        CUDA_ERROR_CONTEXT_IS_DESTROYED => "another library reset the device: start the process again",
        _ => "check that `nvidia-smi` works; if it does, report this to pykern",
    }
}
