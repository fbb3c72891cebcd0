//! Lists the OpenCL devices that can run generated code, with their limits.

use std::ptr;

use ocl::core::{DeviceId, PlatformId, ffi};

use super::calls::{as_number, as_text, query};
use crate::driver::cpu::processor;
use crate::driver::{Description, DriverError, Result, knob};
use crate::target::Target;
use crate::target::{Compiler, Machine};

/// A CPU runtime keeps a whole group's private arrays on one thread's stack, and does not check that they fit.
const CPU_BLOCK_PRIVATE_BYTES: usize = 1 << 20;
/// The compiler takes no group to be larger.
const MAX_GROUP_ITEMS: u32 = 1 << 16;

/// A device, and what decides the programs that it can build.
pub struct Found {
    pub platform: PlatformId,
    pub id: DeviceId,
    pub description: Description,
    /// The platform, the device and their versions.
    pub identity: String,
    pub is_cpu: bool,
    pub is_pocl: bool,
    pub has_64_bit_atomics: bool,
    pub rounds_divide_correctly: bool,
    /// It keeps subnormals, and division can be made to round correctly.
    pub has_exact_f32: bool,
    /// No kernel's own limit on its groups is above this.
    pub max_kernel_items: u32,
    pub max_buffer_bytes: u64,
    /// The bytes of a kernel's arguments that it promises to take. Some take more.
    pub max_argument_bytes: usize,
    /// The most that the device's `size_t` holds.
    pub max_size: u64,
}

/// What tests have a device pass for, so that a CPU or a simulator executes the code that a GPU gets.
#[derive(Clone, Copy, PartialEq)]
enum Disguise {
    Gpu,
    /// With no 64-bit floats, and kernels that allow far smaller groups than the device does.
    SmallGpu,
}

/// GPUs come first.
pub fn find() -> Result<Vec<Found>> {
    const HELP: &str =
        "\n  = help: install your GPU's OpenCL driver, or PoCL for the CPU (`apt install pocl-opencl-icd`)";
    // SAFETY: it is only asked for a count. No real loader gives this error, but `loader.c` does if it finds none.
    if unsafe { ffi::clGetPlatformIDs(0, std::ptr::null_mut(), &mut 0) } == ffi::CL_INVALID_OPERATION {
        return Err(DriverError(format!("OpenCL is not installed: found no libOpenCL.so.1{HELP}")));
    }
    // `ocl`'s own listing sleeps for ten seconds when there is no platform.
    // SAFETY: `list` passes room for `room` handles.
    let platforms = list(|room, ids, count| unsafe { ffi::clGetPlatformIDs(room, ids, count) });
    if platforms.is_empty() {
        return Err(DriverError(format!("the OpenCL loader found no platform{HELP}")));
    }
    let disguise = knob("PYKERN_OPENCL_AS", &[("gpu", Disguise::Gpu), ("small-gpu", Disguise::SmallGpu)])?;
    let mut found = Vec::new();
    for platform in platforms {
        // SAFETY: as above, and the platform came from the loader.
        let ids = list(|room, ids, count| unsafe {
            ffi::clGetDeviceIDs(platform, ffi::CL_DEVICE_TYPE_ALL, room, ids, count)
        });
        // SAFETY: both handles came from the loader.
        let handles = ids.into_iter().map(|id| unsafe { (PlatformId::from_raw(platform), DeviceId::from_raw(id)) });
        found.extend(handles.filter_map(|(platform, id)| describe(platform, id, disguise)));
    }
    if found.is_empty() {
        return Err(DriverError(format!("no OpenCL platform has a device that compiles OpenCL C 1.2{HELP}")));
    }
    found.sort_by_key(|device| !device.description.is_gpu);
    Ok(found)
}

/// Asks for a count and then for the handles. An error means that there are none.
fn list(query: impl Fn(u32, *mut *mut ffi::c_void, *mut u32) -> i32) -> Vec<*mut ffi::c_void> {
    let mut count = 0;
    if query(0, ptr::null_mut(), &mut count) != ffi::CL_SUCCESS || count == 0 {
        return Vec::new();
    }
    let mut handles = vec![ptr::null_mut(); count as usize];
    query(count, handles.as_mut_ptr(), ptr::null_mut());
    handles.retain(|handle| !handle.is_null());
    handles
}

/// `None` for a device that cannot be used.
fn describe(platform: PlatformId, id: DeviceId, disguise: Option<Disguise>) -> Option<Found> {
    // SAFETY: the device came from the loader, and `query` passes room for `room` bytes.
    let raw = |name| query(|room, to, size| unsafe { ffi::clGetDeviceInfo(id.as_raw(), name, room, to, size) });
    let (text, number) = (|name| raw(name).map(as_text), |name| as_number(raw(name)?));
    let narrow = |number: u64| u32::try_from(number).unwrap_or(u32::MAX).max(1);

    let extensions = text(ffi::CL_DEVICE_EXTENSIONS)?;
    let has = |extension| extensions.split_whitespace().any(|name| name == extension);
    let single = number(ffi::CL_DEVICE_SINGLE_FP_CONFIG)?;
    // The embedded profile makes each of these optional. Faults are reported through an atomic.
    let is_complete = text(ffi::CL_DEVICE_PROFILE)? == "FULL_PROFILE"
        || ["cles_khr_int64", "cl_khr_global_int32_base_atomics"].into_iter().all(has)
            && [ffi::CL_FP_INF_NAN, ffi::CL_FP_ROUND_TO_NEAREST].iter().all(|flag| single & flag != 0);
    let usable = number(ffi::CL_DEVICE_AVAILABLE)? != 0
        && number(ffi::CL_DEVICE_COMPILER_AVAILABLE)? != 0
        && (number(ffi::CL_DEVICE_ENDIAN_LITTLE)? != 0) == cfg!(target_endian = "little")
        && text(ffi::CL_DEVICE_OPENCL_C_VERSION)?.strip_prefix("OpenCL C ")? >= "1.2"
        && is_complete;
    if !usable {
        return None;
    }

    let kind = number(ffi::CL_DEVICE_TYPE)?;
    let is_cpu = kind & ffi::CL_DEVICE_TYPE_CPU != 0;
    let sizes = raw(ffi::CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
    let mut sizes = sizes.as_chunks().0.iter().map(|&bytes| narrow(usize::from_ne_bytes(bytes) as u64));
    let platform_text = |name| {
        // SAFETY: as for the device.
        query(|room, to, size| unsafe { ffi::clGetPlatformInfo(platform.as_ptr(), name, room, to, size) }).map(as_text)
    };
    let (name, platform_name) = (text(ffi::CL_DEVICE_NAME)?, platform_text(ffi::CL_PLATFORM_NAME)?);
    let versions =
        [platform_text(ffi::CL_PLATFORM_VERSION), text(ffi::CL_DEVICE_VERSION), text(ffi::CL_DRIVER_VERSION)];
    let is_pocl = platform_name == "Portable Computing Language";
    let major = |version: &String| version.split_once("PoCL ")?.1.split('.').next()?.parse().ok();
    let compiler = match platform_name.as_str() {
        _ if is_pocl && is_cpu => Compiler::Pocl { major: versions[0].as_ref().and_then(major).unwrap_or(0) },
        "Oclgrind" => Compiler::Oclgrind,
        _ => Compiler::Other,
    };
    // A CPU runtime builds for the features of the processor, which its name may not tell.
    let host = is_cpu.then(processor::identity);
    let max_block_items = narrow(number(ffi::CL_DEVICE_MAX_WORK_GROUP_SIZE)?).min(MAX_GROUP_ITEMS);
    let max_block = [sizes.next()?, sizes.next()?, sizes.next()?];
    let machine = match is_cpu && disguise.is_none() {
        true => Machine::CpuRuntime { max_block_items: max_block_items.min(max_block[0]) },
        false => Machine::Gpu,
    };
    let has_fma = single & ffi::CL_FP_FMA != 0 && (!is_cpu || processor::has_fma());
    let has_f64 = number(ffi::CL_DEVICE_DOUBLE_FP_CONFIG).is_some_and(|config| config != 0)
        && disguise != Some(Disguise::SmallGpu);
    let rounds_divide_correctly = single & ffi::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0;
    let mut target = Target::opencl(machine, compiler, has_fma);
    target.quirks.misrounds_division = !is_cpu && !rounds_divide_correctly && has_f64;
    Some(Found {
        platform,
        id,
        identity: format!("{:?}", (&platform_name, &name, versions, host)),
        description: Description {
            name: format!("{name} ({platform_name})"),
            is_gpu: kind & ffi::CL_DEVICE_TYPE_GPU != 0 && !is_cpu || disguise.is_some(),
            target,
            has_f64,
            shares_host_memory: false,
            may_autotune: false,
            compute_units: narrow(number(ffi::CL_DEVICE_MAX_COMPUTE_UNITS)?),
            max_block_items,
            max_block,
            max_local_bytes: number(ffi::CL_DEVICE_LOCAL_MEM_SIZE)? as usize,
            max_block_private_bytes: is_cpu.then_some(CPU_BLOCK_PRIVATE_BYTES),
            memory_bytes: number(ffi::CL_DEVICE_GLOBAL_MEM_SIZE),
        },
        is_cpu,
        is_pocl,
        max_kernel_items: if disguise == Some(Disguise::SmallGpu) { 32 } else { u32::MAX },
        has_64_bit_atomics: has("cl_khr_int64_base_atomics"),
        rounds_divide_correctly,
        has_exact_f32: is_cpu || single & ffi::CL_FP_DENORM != 0 && (rounds_divide_correctly || has_f64),
        max_buffer_bytes: number(ffi::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
        max_argument_bytes: number(ffi::CL_DEVICE_MAX_PARAMETER_SIZE)? as usize,
        max_size: if number(ffi::CL_DEVICE_ADDRESS_BITS)? == 32 { u32::MAX.into() } else { u64::MAX },
    })
}
