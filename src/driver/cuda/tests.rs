//! The driver on the stand-in of `tests/cuda_standin`, with hand-written kernels.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs, ptr, thread};

use cudarc::driver::sys;

use crate::abi::{Abi, Artifact, LOG_WORDS, Slot};
use crate::driver::{Buffer, Driver, Launch, Program, Result};
use crate::dtype::DType;
use crate::options::Fp;

const TRACE: &str = "CUDA_STANDIN_TRACE";
const ARRAY: Slot = Slot::Buffer { param: 0 };
const INT: Slot = Slot::Scalar { param: 1, dtype: DType::I32, imaginary: false };

/// Runs the calling test again in a process that finds the stand-in, as the loader reads its path only at the start.
fn on_standin(switches: &[(&str, &str)], body: impl FnOnce(Device, Device)) {
    if env::var_os(TRACE).is_some() {
        let devices = super::discover().unwrap();
        return body(Device(devices[0].clone()), Device(devices[1].clone()));
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let python = Some(root.join(".venv/bin/python")).filter(|path| path.exists()).unwrap_or(PathBuf::from("python3"));
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(python)
        .args(["-m", "cuda_standin"])
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env("PYTHONPATH", root.join("tests"))
        .env("PYKERN_CACHE_DIR", folder.path().join("cache"))
        .env(TRACE, folder.path().join("trace"))
        .envs(switches.iter().copied())
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
}

/// How many lines of the stand-in's trace hold `text`.
fn calls(text: &str) -> usize {
    fs::read_to_string(env::var_os(TRACE).unwrap()).unwrap().lines().filter(|line| line.contains(text)).count()
}

fn message<T>(result: Result<T>) -> String {
    result.err().expect("an error").0
}

fn artifact(slots: &[Slot], parameters_and_body: &str) -> Artifact {
    let abi = Abi {
        entry: "test".into(),
        slots: slots.to_vec(),
        axes: [0, 1, 2],
        block: None,
        fixed_blocks: None,
        scratch_bytes: 0,
        block_cost: None,
        can_fault: true,
        uses_f64: false,
        uses_64_bit_atomics: false,
        uses_vector_math: false,
        is_watched: false,
        retraces: false,
        updated: Vec::new(),
    };
    Artifact { source: format!("extern \"C\" __global__ void test{parameters_and_body}"), fp: Fp::Fused, abi }
}

fn add() -> Artifact {
    artifact(&[ARRAY, INT], "(int* a, int n) { a[blockIdx.x * blockDim.x + threadIdx.x] += n; }")
}

fn launch(words: &[u64], threads: u32) -> Launch<'_> {
    Launch { words, grid: [1; 3], block: [threads, 1, 1], dynamic_local_bytes: 0, tag: 0, print: &|_| {} }
}

/// The stand-in checks every address, which makes the driver's unsafe calls safe to try.
struct Device(Arc<dyn Driver>);

impl Device {
    fn array(&self, values: &[i32]) -> Box<dyn Buffer> {
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        let buffer = self.0.allocate(bytes.len()).unwrap();
        // SAFETY: see `Device`.
        unsafe { self.0.write(&*buffer, 0, &bytes) }.unwrap();
        buffer
    }

    fn values(&self, buffer: &dyn Buffer, count: usize) -> Vec<i32> {
        let mut bytes = vec![0; 4 * count];
        // SAFETY: see `Device`.
        unsafe { self.0.read(buffer, 0, &mut bytes) }.unwrap();
        bytes.as_chunks().0.iter().copied().map(i32::from_le_bytes).collect()
    }

    fn submit(&self, program: &dyn Program, launch: Launch) -> Result<()> {
        // SAFETY: see `Device`.
        unsafe { self.0.submit(program, &launch) }.map(|fault| assert_eq!(fault, None))
    }

    /// Builds `add`, and checks its answer.
    fn adds(&self) {
        let (program, array) = (self.0.build(&add()).unwrap(), self.array(&[1, 2, 3]));
        self.submit(&*program, launch(&[array.address(), 10], 3)).unwrap();
        assert_eq!(self.values(&*array, 3), [11, 12, 13]);
    }
}

#[test]
fn queued_launches_take_no_copy_and_no_wait() {
    on_standin(&[], |device, _| {
        let (program, array) = (device.0.build(&add()).unwrap(), device.array(&[0; 4]));
        for n in 1..=100 {
            device.submit(&*program, launch(&[array.address(), n], 4)).unwrap();
        }
        assert_eq!(calls("cuStreamSynchronize"), 0);
        assert_eq!(device.0.wait().unwrap().fault, None);
        assert_eq!((calls("cuMemcpy"), calls("cuMemset"), calls("cuStreamSynchronize")), (1, 0, 1));
        assert_eq!(device.values(&*array, 4), [5050; 4]);
    });
}

#[test]
fn no_context_is_made_until_one_is_needed() {
    on_standin(&[], |device, _| {
        assert_eq!(device.0.describe().max_local_bytes, 227 << 10);
        device.0.wait().unwrap();
        assert_eq!(calls("cuDevicePrimaryCtxRetain"), 0);
    });
}

#[test]
fn threads_share_two_devices_and_keep_their_own_context() {
    on_standin(&[], |first, second| {
        thread::scope(|scope| {
            for device in [&first, &second, &first, &second] {
                scope.spawn(move || {
                    device.adds();
                    let mut current = ptr::dangling_mut();
                    // SAFETY: the pointer is to a live handle.
                    unsafe { sys::cuCtxGetCurrent(&mut current) };
                    assert!(current.is_null());
                });
            }
        });
        assert_eq!((calls("cuDevicePrimaryCtxRetain"), calls("cuStreamCreate")), (2, 2));
    });
}

#[test]
fn uploads_copies_and_fills_keep_their_order() {
    on_standin(&[], |device, _| {
        // More than all the bounce buffers hold.
        let mut values: Vec<i32> = (0..1_500_001).collect();
        let (from, to) = (device.array(&values), device.0.allocate(4 * values.len()).unwrap());
        // SAFETY: see `Device`.
        unsafe {
            device.0.write(&*from, 20, &(-1_i32).to_le_bytes()).unwrap();
            device.0.copy(&*from, &*to, 4 * values.len()).unwrap();
            device.0.zero(&*to, 12).unwrap();
        }
        values[5] = -1;
        values[..3].fill(0);
        assert!(device.values(&*to, values.len()) == values);
    });
}

#[test]
fn the_pool_reuses_blocks_and_gives_them_up_when_memory_is_short() {
    on_standin(&[("CUDA_STANDIN_MEMORY", "67108864")], |device, _| {
        let addresses = [1_000_000, 999_000, 1_000_100].map(|bytes| device.0.allocate(bytes).unwrap().address());
        assert_eq!((addresses, calls("cuMemAlloc"), calls("cuMemFree")), ([addresses[0]; 3], 1, 0));
        let all = device.0.allocate(64 << 20).unwrap();
        assert_eq!(calls("cuMemFree"), 1);
        for bytes in [1, usize::MAX] {
            let text = message(device.0.allocate(bytes));
            assert!(text.contains("out of memory") && text.contains("0 of its 64 MiB are free"), "{text}");
        }
        drop(all);
        assert_eq!(calls("cuMemFree"), 2);
        device.adds();
    });
}

#[test]
fn memory_and_kernels_may_be_dropped_with_work_queued() {
    on_standin(&[("CUDA_STANDIN_MEMORY", "67108864")], |device, _| {
        let program = device.0.build(&add()).unwrap();
        let (kept, too_large_to_pool) = (device.array(&[1]), device.0.allocate(32 << 20).unwrap());
        device.submit(&*program, launch(&[too_large_to_pool.address(), 1], 1)).unwrap();
        drop(too_large_to_pool);
        device.submit(&*program, launch(&[kept.address(), 1], 1)).unwrap();
        drop(program);
        assert_eq!((calls("cuMemFree"), calls("cuModuleUnload")), (1, 1));
        assert_eq!(device.values(&*kept, 1), [2]);
    });
}

#[test]
fn the_first_fault_comes_back_once_with_its_tag() {
    on_standin(&[], |device, _| {
        let source = "(unsigned* fault, unsigned long long tag) {
            if (atomicCAS(fault, 0u, 7u) == 0) ((unsigned long long*)fault)[1] = tag;
        }";
        let program = device.0.build(&artifact(&[Slot::Fault, Slot::Tag], source)).unwrap();
        for first in [41, 51] {
            for tag in first..first + 3 {
                device.submit(&*program, Launch { tag, ..launch(&[0, 0], 8) }).unwrap();
            }
            assert_eq!(device.0.wait().unwrap().fault.map(|fault| (fault.site, fault.tag)), Some((7, first)));
            assert_eq!(device.0.wait().unwrap().fault, None);
        }
        assert_eq!(calls("cuMemcpy"), 0);
    });
}

#[test]
fn the_log_comes_back_once_and_says_when_it_overflowed() {
    on_standin(&[], |device, _| {
        let source =
            "(unsigned long long* log, int n) { log[1 + atomicAdd((unsigned*)log, (unsigned)n)] = 90 + threadIdx.x; }";
        let program = device.0.build(&artifact(&[Slot::Log, INT], source)).unwrap();
        for _ in 0..2 {
            device.submit(&*program, launch(&[0, 1], 3)).unwrap();
            let mut finished = device.0.wait().unwrap();
            finished.log.sort_unstable();
            assert_eq!((finished.log, finished.log_words_asked), (vec![90, 91, 92], 3));
        }
        let copies = calls("cuMemcpy");
        assert_eq!((device.0.wait().unwrap().log.len(), calls("cuMemcpy")), (0, copies));
        device.submit(&*program, launch(&[0, LOG_WORDS as u64 + 5], 1)).unwrap();
        let finished = device.0.wait().unwrap();
        assert_eq!((finished.log.len(), finished.log_words_asked), (LOG_WORDS - 1, LOG_WORDS + 5));
    });
}

#[test]
fn a_grid_past_the_limits_runs_each_block_once() {
    on_standin(&[], |device, _| {
        let source =
            "(int* a, int height, long long y, long long z) { a[(z + blockIdx.z) * height + y + blockIdx.y] += 1; }";
        let slots = [ARRAY, INT, Slot::FirstBlock { hardware_axis: 1 }, Slot::FirstBlock { hardware_axis: 2 }];
        let program = device.0.build(&artifact(&slots, source)).unwrap();
        for (height, depth) in [(65_535, 1), (65_536, 2), (3, 2 * 65_535 + 1)] {
            let count = (height * depth) as usize;
            let array = device.array(&vec![0; count]);
            let words = [array.address(), height as u64, 0, 0];
            device.submit(&*program, Launch { grid: [1, height, depth], ..launch(&words, 1) }).unwrap();
            assert!(device.values(&*array, count) == vec![1; count]);
        }
        assert_eq!(calls("cuLaunchKernel"), 1 + 2 + 3);
        let unsplit = device.submit(&*program, Launch { grid: [1 << 31, 1, 1], ..launch(&[0; 4], 1) });
        assert!(message(unsplit).contains("2147483648 groups"));
    });
}

#[test]
fn dynamic_shared_memory_reaches_the_limit_of_the_device() {
    on_standin(&[], |device, _| {
        let source = "(int* a, int last) {
            __shared__ int fixed[256];
            extern __shared__ __align__(16) unsigned char pk_shared[];
            fixed[threadIdx.x] = ((int*)pk_shared)[last - threadIdx.x] = threadIdx.x;
            int any = __syncthreads_or(threadIdx.x == 2), all = __syncthreads_and(threadIdx.x < 2);
            a[threadIdx.x] = 1000 * any + 100 * all + 10 * fixed[2 - threadIdx.x] + ((int*)pk_shared)[last - 2];
        }";
        let (program, array) = (device.0.build(&artifact(&[ARRAY, INT], source)).unwrap(), device.array(&[0; 3]));
        let run = |bytes: usize| {
            let words = [array.address(), bytes as u64 / 4 - 1];
            device.submit(&*program, Launch { dynamic_local_bytes: bytes, ..launch(&words, 3) })
        };
        for (kib, raised) in [(47, 0), (48, 1), (226, 1)] {
            run(kib << 10).unwrap();
            assert_eq!((device.values(&*array, 3), calls("cuFuncSetAttribute")), (vec![1022, 1012, 1002], raised));
        }
        assert!(message(run(227 << 10)).contains("room for 231424"));
    });
}

#[test]
fn a_kernel_reports_its_launch_bounds() {
    on_standin(&[], |device, _| {
        let mut bounded = add();
        bounded.source = bounded.source.replace("void", "void __launch_bounds__(96)");
        assert_eq!([add(), bounded].map(|artifact| device.0.build(&artifact).unwrap().max_block_items()), [1024, 96]);
    });
}

#[test]
fn a_second_build_comes_from_the_cache_unless_the_options_differ() {
    on_standin(&[], |first, second| {
        first.adds();
        second.adds();
        assert_eq!((calls("nvrtcCompile"), calls("=sm_90 --fmad=false")), (1, 1));
        first.0.build(&Artifact { fp: Fp::Fast, ..add() }).unwrap();
        assert_eq!((calls("nvrtcCompile"), calls("--fmad=true")), (2, 1));
    });
}

#[test]
fn a_driver_of_cuda_12_gets_nvrtc_12() {
    on_standin(&[("CUDA_STANDIN_VERSION", "12000")], |device, _| device.adds());
}

#[test]
fn a_gpu_that_nvrtc_13_dropped_gets_nvrtc_12() {
    on_standin(&[("CUDA_STANDIN_ARCH", "70")], |device, _| device.adds());
}

#[test]
fn a_gpu_newer_than_nvrtc_gets_ptx() {
    on_standin(&[("CUDA_STANDIN_ARCH", "990"), ("CUDA_STANDIN_VERSION", "14000")], |device, _| {
        device.adds();
        assert_eq!(calls("=compute_"), 1);
    });
}

#[test]
fn what_nvrtc_refuses_is_explained() {
    on_standin(&[], |device, _| {
        let text = message(device.0.build(&artifact(&[], "() { nowhere(); }")));
        assert!(text.contains("nowhere") && text.contains("bug in pykern"), "{text}");
        let source = "(int* a) { __shared__ int t[13000]; t[*a] = 1; __syncthreads(); *a = t[a[1]]; }";
        assert!(message(device.0.build(&artifact(&[ARRAY], source))).contains("48 KiB"));
    });
}

#[test]
fn a_crash_says_that_the_process_must_start_again() {
    on_standin(&[], |device, other| {
        let (program, foreign) = (device.0.build(&add()).unwrap(), other.array(&[0]));
        device.submit(&*program, launch(&[foreign.address(), 1], 1)).unwrap();
        let text = message(device.0.wait());
        assert!(text.contains("CUDA_ERROR_ILLEGAL_ADDRESS") && text.contains("started again"), "{text}");
    });
}

#[test]
fn a_forked_child_is_refused_and_leaves_the_driver_alone() {
    on_standin(&[], |device, unused| {
        let (program, array) = (device.0.build(&add()).unwrap(), device.array(&[1]));
        let before = calls("cu");
        // SAFETY: the only other thread is the harness's, which waits and holds no lock.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let results = [
                device.submit(&*program, launch(&[array.address(), 1], 1)),
                device.0.build(&add()).map(drop),
                device.0.wait().map(drop),
                unused.0.allocate(1).map(drop),
            ];
            drop((program, array));
            let refused = results.into_iter().all(|result| result.is_err_and(|error| error.0.contains("forked")));
            // SAFETY: ends the child before it can return into the harness.
            unsafe { libc::_exit(i32::from(!refused)) };
        }
        let mut status = -1;
        // SAFETY: the pointer is to a live integer.
        unsafe { libc::waitpid(child, &mut status, 0) };
        assert_eq!((status, calls("cu")), (0, before));
        device.adds();
    });
}

#[test]
fn a_callers_stream_is_ordered_both_ways_and_the_host_does_not_wait() {
    on_standin(&[], |_, _| {
        let device = crate::Device::open("cuda").unwrap();
        let double = crate::Kernel::new("@kernel\ndef double(x: Array[u8]):\n    x[global_id(0)] *= 2\n").unwrap();
        let (mut x, mut read) = (device.zeros::<u8>(&[4]).unwrap(), [0_u8; 4]);
        let (mut context, mut stream, pointer) = (ptr::null_mut(), ptr::null_mut(), x.raw_pointer());
        device.synchronize().unwrap();
        let waits = calls("Synchronize");
        // SAFETY: the stream is never destroyed, and both ranges last until it has finished.
        unsafe {
            sys::cuDevicePrimaryCtxRetain(&mut context, 0);
            sys::cuCtxPushCurrent_v2(context);
            sys::cuStreamCreate(&mut stream, 1);
            sys::cuMemsetD8Async(pointer, 21, 4, stream);
            device.on_stream(stream.addr() as u64, || double.launch(crate::args![&mut x])).unwrap();
            assert_eq!((calls("Synchronize"), x.to_vec().unwrap()), (waits, vec![42; 4]));
            device.on_stream(stream.addr() as u64, || double.launch(crate::args![&mut x])).unwrap();
            sys::cuMemcpyDtoHAsync_v2(read.as_mut_ptr().cast(), pointer, 4, stream);
            sys::cuStreamSynchronize(stream);
            assert!(crate::Device::open("c").unwrap().on_stream(0, || Ok(())).is_err());
        }
        assert_eq!(read, [84; 4]);
    });
}
