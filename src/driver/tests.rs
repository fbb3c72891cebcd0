//! The drivers, on sources written by hand, so that a failure here is never the compiler's.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;

use super::cpu::Host;
use super::{Driver, Launch, Program, discover};
use crate::abi::{Abi, Artifact, FaultRecord, LOG_WORDS, Slot};
use crate::dtype::DType;
use crate::options::{Backend, Fp};

static HOST: LazyLock<Host> = LazyLock::new(|| Host::new(4).unwrap());
/// A driver has one fault record, so its tests take turns.
static OPENCL: LazyLock<Mutex<Arc<dyn Driver>>> = LazyLock::new(|| discover(Backend::OpenCl).unwrap().remove(0).into());

fn artifact(source: &str, slots: &[Slot]) -> Artifact {
    let abi = Abi {
        entry: "k".into(),
        slots: slots.to_vec(),
        axes: [0, 1, 2],
        block: None,
        fixed_blocks: None,
        scratch_bytes: 64,
        block_cost: None,
        can_fault: true,
        uses_f64: false,
        uses_64_bit_atomics: false,
        uses_vector_math: false,
        is_watched: false,
        retraces: false,
        updated: Vec::new(),
    };
    Artifact { source: source.into(), fp: Fp::Exact, abi }
}

/// C that runs `body` for each block `b`.
fn on_each_block(body: &str) -> Artifact {
    let source = format!(
        "struct context {{ volatile long *limit; char *scratch; void (*print)(struct context *, const long *, long);
                           unsigned site, halted; long tag, id[3], index, extent; }};
         void k(const long *slots, struct context *c, const long *grid, long begin, long end) {{
             for (long b = begin; b < end; b++) {{ {body} }}
         }}"
    );
    artifact(&source, &[])
}

fn launch(words: &[u64], blocks: i64, items: u32) -> Launch<'_> {
    Launch { words, grid: [blocks, 1, 1], block: [items, 1, 1], dynamic_local_bytes: 0, tag: 0, print: &|_| {} }
}

fn submit(driver: &dyn Driver, program: &dyn Program, launch: &Launch) -> Option<FaultRecord> {
    // SAFETY: each test passes what its own source expects.
    unsafe { driver.submit(program, launch) }.unwrap().map(|fault| fault.record)
}

const COUNT: &str = "__atomic_fetch_add((unsigned *)slots[0] + b, 1, __ATOMIC_RELAXED);";

fn each_block_runs_once(program: &dyn Program, blocks: usize) -> bool {
    let counts: Vec<_> = (0..blocks).map(|_| AtomicU32::new(0)).collect();
    submit(&*HOST, program, &launch(&[counts.as_ptr() as u64], blocks as i64, 1));
    counts.iter().all(|count| count.load(Relaxed) == 1)
}

#[test]
fn threads_that_launch_at_once_each_get_every_block_once() {
    let program = HOST.build(&on_each_block(COUNT)).unwrap();
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (1..200).for_each(|size| assert!(each_block_runs_once(&*program, size * 7))));
        }
    });
}

#[test]
fn blocks_run_on_several_threads_even_after_the_pool_has_slept() {
    // Block 0 can end only once another thread has run block 1, so this needs a pool that no other test takes.
    let host = Host::new(2).unwrap();
    let meet = host.build(&on_each_block("volatile int *met = (int *)slots[0]; if (b) *met = 1; else while (!*met);"));
    for pause in [0, 0, 5, 5] {
        thread::sleep(std::time::Duration::from_millis(pause));
        let met = AtomicU32::new(0);
        submit(&host, &**meet.as_ref().unwrap(), &launch(&[met.as_ptr() as u64], 2, 1));
        assert_eq!(met.into_inner(), 1);
    }
}

#[test]
fn the_lowest_fault_is_reported_and_stops_later_blocks() {
    // The lowest faulty block is the slowest, and those from 900 never end by themselves.
    let program = HOST.build(&on_each_block(
        "if (b == 30) for (volatile int spin = 0; spin < 100000; spin++);
         if (b >= 900) { while (*c->limit > begin); return; }
         if (b && b % 30 == 0) { c->site = 1; c->index = b; return; }",
    ));
    for _ in 0..100 {
        assert_eq!(submit(&*HOST, &**program.as_ref().unwrap(), &launch(&[], 1000, 1)).unwrap().index, 30);
    }
}

#[test]
fn each_thread_has_its_own_aligned_scratch_and_can_print() {
    let program = HOST.build(&on_each_block(
        "volatile long *last = (long *)(c->scratch + 64 + 4088); *last = b;
         long record[] = {b, (long)c->scratch % 64, 0};
         for (volatile int spin = 0; spin < 1000; spin++);
         record[2] = *last; c->print(c, record, 3);",
    ));
    let records = Mutex::new(Vec::new());
    let print = |record: &[u64]| records.lock().unwrap().push(record.to_vec());
    submit(&*HOST, &*program.unwrap(), &Launch { dynamic_local_bytes: 4096, print: &print, ..launch(&[], 500, 1) });
    let mut records = records.into_inner().unwrap();
    records.sort();
    assert_eq!(records, (0..500).map(|block| vec![block, 0, block]).collect::<Vec<_>>());
}

#[test]
fn a_thread_with_a_small_stack_can_launch_a_kernel_that_needs_a_large_one() {
    let body = format!("volatile char deep[500000]; for (int i = 0; i < 500000; i += 1000) deep[i] = 1; {COUNT}");
    let program = HOST.build(&on_each_block(&body)).unwrap();
    let small = thread::Builder::new().stack_size(64 << 10);
    assert!(small.spawn(move || each_block_runs_once(&*program, 9)).unwrap().join().unwrap());
}

#[test]
fn libraries_that_are_loaded_together_keep_their_own_code() {
    let build = |value| HOST.build(&on_each_block(&format!("*(unsigned *)slots[0] = {value};"))).unwrap();
    let programs = [1, 2, 1].map(|value| (value, build(value)));
    for (value, program) in programs {
        let result = AtomicU32::new(0);
        submit(&*HOST, &*program, &launch(&[result.as_ptr() as u64], 1, 1));
        assert_eq!(result.into_inner(), value);
    }
}

#[test]
fn ten_thousand_libraries_can_be_loaded_at_once() {
    let artifact = on_each_block("static unsigned calls; *(unsigned *)slots[0] = ++calls;");
    let programs: Vec<_> = (0..10_000).map(|_| HOST.build(&artifact).unwrap()).collect();
    for program in &programs {
        let calls = AtomicU32::new(0);
        submit(&*HOST, &**program, &launch(&[calls.as_ptr() as u64], 1, 1));
        assert_eq!(calls.into_inner(), 1);
    }
}

#[test]
fn fast_math_finds_libm_and_leaves_the_host_its_subnormals() {
    let body = "double *x = (double *)slots[0]; x[0] = __builtin_cos(x[0]); __builtin_memset(x + 1, 0, slots[1]);";
    let program = HOST.build(&Artifact { fp: Fp::Fast, ..on_each_block(body) }).unwrap();
    let mut values = [0.0_f64, 5.0];
    submit(&*HOST, &*program, &launch(&[values.as_mut_ptr() as u64, 8], 1, 1));
    assert_eq!(values, [1.0, 0.0]);
    assert_ne!((std::hint::black_box(f64::MIN_POSITIVE) / 2.0).to_bits(), 0);
}

#[test]
fn a_source_that_does_not_build_gives_the_compilers_words() {
    let refusal = |driver: &dyn Driver, source| driver.build(&artifact(source, &[])).err().unwrap().0;
    assert!(refusal(&*HOST, "void k(void) { nowhere = 1; }").contains("nowhere"));
    assert!(refusal(&*HOST, "void nowhere(void); void k(void) { nowhere(); }").contains("nowhere"));
    assert!(refusal(&*HOST, "void other(void) {}").contains("no `k`"));
    assert!(refusal(&**OPENCL.lock().unwrap(), "kernel void k(void) { nowhere = 1; }").contains("nowhere"));
}

#[test]
fn buffers_are_written_copied_zeroed_and_read() {
    for driver in [&*HOST as &dyn Driver, &**OPENCL.lock().unwrap()] {
        let (first, second) = (driver.allocate(7).unwrap(), driver.allocate(7).unwrap());
        let mut bytes = [9; 6];
        // SAFETY: every range is within 7 bytes.
        unsafe {
            driver.write(&*first, 0, &[1, 2, 3, 4, 5, 6, 7]).unwrap();
            driver.write(&*first, 5, &[8]).unwrap();
            driver.copy(&*first, &*second, 7).unwrap();
            drop(first);
            driver.zero(&*second, 3).unwrap();
            driver.read(&*second, 1, &mut bytes).unwrap();
        }
        assert_eq!(bytes, [0, 0, 4, 5, 8, 7]);
        assert!(driver.allocate(1 << 60).err().unwrap().0.contains("out of memory"));
    }
}

#[test]
fn opencl_takes_scalars_and_local_memory_up_to_its_limit() {
    let source = "kernel void k(global int *out, global int *empty, uchar add, local int *tile, long last) {
        tile[last - get_local_id(0)] = get_global_id(0) + add;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = tile[last - 1 + get_local_id(0)];
    }";
    let scalar = Slot::Scalar { param: 2, dtype: DType::U8, imaginary: false };
    let (buffer, extent) = (|param| Slot::Buffer { param }, Slot::Extent { param: 3, axis: 0 });
    let kernel = artifact(source, &[buffer(0), buffer(1), scalar, Slot::Local { param: 3 }, extent]);
    let driver = OPENCL.lock().unwrap();
    let most = driver.describe().max_local_bytes;
    // The second is built from the cached binary.
    for _ in 0..2 {
        let (program, out) = (driver.build(&kernel).unwrap(), driver.allocate(16).unwrap());
        let words = [out.address(), 0, 10, most as u64, most as u64 / 4 - 1];
        let too_much = Launch { dynamic_local_bytes: most + 16, ..launch(&words, 2, 2) };
        // SAFETY: it is refused.
        assert!(unsafe { driver.submit(&*program, &too_much) }.unwrap_err().0.contains("local memory"));
        submit(&**driver, &*program, &Launch { dynamic_local_bytes: most, ..launch(&words, 2, 2) });
        drop(program);
        let mut bytes = [0; 16];
        // SAFETY: the buffer has 16 bytes.
        unsafe { driver.read(&*out, 0, &mut bytes) }.unwrap();
        assert_eq!(bytes[..], [11, 10, 13, 12].map(i32::to_le_bytes).concat());
    }
}

#[test]
fn opencl_returns_the_first_fault_and_the_log_once() {
    let source = "kernel void k(long asked, global ulong *fault, global ulong *log, ulong tag) {
        if (asked && atomic_cmpxchg((global uint *)fault, 0, 3) == 0) fault[1] = tag;
        uint at = atomic_add((global uint *)log, asked);
        if (asked) log[1 + at] = tag;
    }";
    let asked = Slot::Scalar { param: 0, dtype: DType::I64, imaginary: false };
    let driver = OPENCL.lock().unwrap();
    let program = driver.build(&artifact(source, &[asked, Slot::Fault, Slot::Log, Slot::Tag])).unwrap();
    let run = |asked, tag| submit(&**driver, &*program, &Launch { tag, ..launch(&[asked, 0, 0, 0], 1, 1) });

    assert_eq!([run(0, 5), run(1, 6), run(1, 7)], [None; 3]);
    let finished = driver.wait().unwrap();
    assert_eq!((finished.fault.map(|fault| (fault.site, fault.tag)), finished.log), (Some((3, 6)), vec![6, 7]));

    run(0, 8);
    let finished = driver.wait().unwrap();
    assert_eq!((finished.fault, finished.log_words_asked), (None, 0));

    run(LOG_WORDS as u64 + 5, 9);
    let finished = driver.wait().unwrap();
    assert_eq!((finished.log[0], finished.log.len(), finished.log_words_asked), (9, LOG_WORDS - 1, LOG_WORDS + 5));
}

#[test]
fn opencl_says_what_a_device_lacks() {
    let _turn = OPENCL.lock().unwrap();
    let mut device = super::opencl::discover::find().unwrap().remove(0);
    device.has_64_bit_atomics = false;
    let check = |uses_64_bit_atomics| {
        let mut kernel = artifact("", &[]);
        kernel.abi.uses_64_bit_atomics = uses_64_bit_atomics;
        super::opencl::program::check_features(&device, &kernel).map_err(|error| error.0)
    };
    assert_eq!(check(false), Ok(()));
    assert!(check(true).unwrap_err().contains("64-bit atomics"));
}

#[test]
fn opencl_refuses_exact_floats_where_a_device_has_none() {
    let _turn = OPENCL.lock().unwrap();
    let mut device = super::opencl::discover::find().unwrap().remove(0);
    device.has_exact_f32 = false;
    let check = |source, fp| super::opencl::program::check_features(&device, &Artifact { fp, ..artifact(source, &[]) });
    assert!(check("float x;", Fp::Precise).is_ok() && check("int x;", Fp::Exact).is_ok());
    assert!(check("float x;", Fp::Exact).unwrap_err().0.contains("exact floats"));
}
