//! Builds an OpenCL kernel, from its cached binary where there is one.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use ocl::core::{self as cl, ffi};

use super::calls::{Owned, as_number, as_text, query};
use super::discover::Found;
use crate::abi::{Artifact, Slot};
use crate::driver::cache::{self, Key};
use crate::driver::{DriverError, Program, Result};
use crate::options::Fp;

pub struct ClProgram {
    /// Setting a kernel's arguments is the one call in OpenCL that is not thread-safe. A kernel retains its program.
    pub kernel: Mutex<Owned<cl::Kernel>>,
    pub slots: Vec<Slot>,
    /// The kernel's fixed arrays, and whatever the implementation adds.
    pub local_bytes: usize,
    pub has_run: AtomicBool,
    max_block_items: u32,
}

impl Program for ClProgram {
    fn max_block_items(&self) -> u32 {
        self.max_block_items
    }
}

pub fn build(device: &Found, context: &cl::Context, artifact: &Artifact) -> Result<ClProgram> {
    check_features(device, artifact)?;
    let options = options(device, artifact.fp);
    let key = Key::new(["opencl", &device.identity, &options, preamble(device, artifact), &artifact.source]);
    let builder = Builder { device, context: context.as_ptr(), artifact, options: c_string(&options) };
    let kernel = match cache::load(&key).map(|binary| builder.kernel_of(&*builder.load(&binary)?)) {
        Some(Ok(kernel)) => kernel,
        _ => {
            let program = builder.parse()?;
            let kernel =
                builder.kernel_of(&program).map_err(|error| explain_arguments(device, &artifact.abi.slots, error))?;
            // PoCL compiles the kernel once more to give its binary.
            if let Some(binary) = cache::is_usable().then(|| binary_of(&program)).flatten() {
                cache::store(&key, &binary);
            }
            kernel
        }
    };

    let ask = |name| {
        // SAFETY: the kernel was built for this device, and `query` passes room for `room` bytes.
        let answer = query(|room, to, size| unsafe {
            ffi::clGetKernelWorkGroupInfo(kernel.as_ptr(), device.id.as_raw(), name, room, to, size)
        });
        let (kernel, device) = (&artifact.abi.entry, &device.description.name);
        answer.and_then(as_number).ok_or_else(|| {
            DriverError(format!(
                "clGetKernelWorkGroupInfo failed on {device}, so kernel `{kernel}` has no known limits"
            ))
        })
    };
    let max_block_items = u32::try_from(ask(ffi::CL_KERNEL_WORK_GROUP_SIZE)?).unwrap_or(u32::MAX).max(1);
    let max_block_items = max_block_items.min(device.max_kernel_items);
    // No argument has been set yet, so this leaves the `Local` ones out.
    let local_bytes = ask(ffi::CL_KERNEL_LOCAL_MEM_SIZE)? as usize;
    let slots = artifact.abi.slots.clone();
    Ok(ClProgram { kernel: Mutex::new(kernel), slots, local_bytes, has_run: false.into(), max_block_items })
}

struct Builder<'a> {
    device: &'a Found,
    context: ffi::cl_context,
    artifact: &'a Artifact,
    options: CString,
}

impl Builder<'_> {
    fn parse(&self) -> Result<Owned<cl::Program>> {
        let source = [preamble(self.device, self.artifact), &self.artifact.source].concat();
        let (text, length) = (source.as_ptr().cast(), source.len());
        // SAFETY: there is one string, of this length, and the call makes a program.
        unsafe {
            self.device.create("clCreateProgramWithSource", |code| {
                ffi::clCreateProgramWithSource(self.context, 1, &text, &length, code)
            })
        }
    }

    fn load(&self, binary: &[u8]) -> Result<Owned<cl::Program>> {
        let (device, bytes, length) = (self.device.id.as_raw(), binary.as_ptr(), binary.len());
        // SAFETY: there is one binary, which its checksum shows this device to have given, and the call makes a program.
        unsafe {
            self.device.create("clCreateProgramWithBinary", |code| {
                ffi::clCreateProgramWithBinary(self.context, 1, &device, &length, &bytes, null_mut(), code)
            })
        }
    }

    fn kernel_of(&self, program: &cl::Program) -> Result<Owned<cl::Kernel>> {
        let (program, device, entry) = (program.as_ptr(), self.device.id.as_raw(), &self.artifact.abi.entry);
        // SAFETY: the program is live and has no kernel yet. With no callback, the call ends when the build does.
        let code = unsafe { ffi::clBuildProgram(program, 1, &device, self.options.as_ptr(), None, null_mut()) };
        if code == ffi::CL_BUILD_PROGRAM_FAILURE {
            // SAFETY: `query` passes room for `room` bytes.
            let log = query(|room, to, size| unsafe {
                ffi::clGetProgramBuildInfo(program, device, ffi::CL_PROGRAM_BUILD_LOG, room, to, size)
            });
            let log: String =
                log.map(as_text).unwrap_or_default().lines().map(|line| format!("\n  | {line}")).collect();
            return Err(DriverError(format!(
                "{} cannot build kernel `{entry}`{log}{A_BUG}",
                self.device.description.name
            )));
        }
        self.device.check("clBuildProgram", code)?;
        let name = c_string(entry);
        // SAFETY: the program has been built, and the call makes a kernel.
        unsafe { self.device.create("clCreateKernel", |code| ffi::clCreateKernel(program, name.as_ptr(), code)) }
    }
}

const A_BUG: &str = "\n  = note: this is a bug in pykern or in the OpenCL driver";

fn c_string(text: &str) -> CString {
    CString::new(text).expect("our own options and symbols hold no zero")
}

/// Of a program that has been built for one device.
fn binary_of(program: &cl::Program) -> Option<Vec<u8>> {
    // SAFETY: each call passes room for `room` bytes.
    let ask = |name, room, to, size| unsafe { ffi::clGetProgramInfo(program.as_ptr(), name, room, to, size) };
    let length = as_number(query(|room, to, size| ask(ffi::CL_PROGRAM_BINARY_SIZES, room, to, size))?)?;
    let mut binary = vec![0_u8; length as usize];
    let mut start = binary.as_mut_ptr();
    let mut fetch = || ask(ffi::CL_PROGRAM_BINARIES, size_of::<*mut u8>(), (&raw mut start).cast(), null_mut());
    (length > 0 && fetch() == ffi::CL_SUCCESS).then_some(binary)
}

/// Names the likely cause of a failure, if the arguments are past the device's limit. No error code tells that.
pub fn explain_arguments(device: &Found, slots: &[Slot], DriverError(failure): DriverError) -> DriverError {
    let bytes = slots.iter().fold(0, |bytes: usize, slot| bytes.next_multiple_of(slot.bytes()) + slot.bytes());
    if bytes <= device.max_argument_bytes {
        return DriverError(failure);
    }
    DriverError(format!(
        "the kernel's arguments take {bytes} bytes, and {} allows {}\n  \
         = help: pass fewer, or gather some in one array\n  = note: {}",
        device.description.name,
        device.max_argument_bytes,
        failure.trim_end_matches(A_BUG),
    ))
}

pub fn check_features(device: &Found, artifact: &Artifact) -> Result<()> {
    let (kernel, name) = (&artifact.abi.entry, &device.description.name);
    if artifact.abi.uses_64_bit_atomics && !device.has_64_bit_atomics {
        return Err(DriverError(format!(
            "kernel `{kernel}` uses 64-bit atomics, which {name} does not have\n  \
             = help: use atomics on a 32-bit type, or use another device"
        )));
    }
    if artifact.fp == Fp::Exact && !device.has_exact_f32 && artifact.source.contains("float") {
        return Err(DriverError(format!(
            "kernel `{kernel}` asks for exact floats, and {name} flushes subnormals or misrounds division\n  \
             = help: use fp=\"precise\" to allow that, or use another device"
        )));
    }
    Ok(())
}

/// What comes before the source.
fn preamble(device: &Found, artifact: &Artifact) -> &'static str {
    // No compiler may repeat a volatile load.
    const VOLATILE: &str = "#define __global volatile __global\n#define __local volatile __local\n";
    if device.description.target.quirks.reloads_past_barriers && artifact.source.contains("barrier(") {
        VOLATILE
    } else {
        ""
    }
}

fn options(device: &Found, fp: Fp) -> String {
    let arithmetic = match fp {
        // Not `-cl-fast-relaxed-math`, which assumes that no value is infinite or NaN.
        Fp::Fast => " -cl-mad-enable -cl-unsafe-math-optimizations",
        _ if device.rounds_divide_correctly => " -cl-fp32-correctly-rounded-divide-sqrt",
        _ => "",
    };
    let optimiser = if device.description.target.quirks.misreads_optimised_code { " -cl-opt-disable" } else { "" };
    format!("-cl-std=CL1.2 -w{arithmetic}{optimiser}")
}
