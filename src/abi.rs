//! What generated code and the drivers agree on: parameter slots, and how faults and prints come back.
//!
//! Sizes and ids are in the kernel's own axes, unless they are called *hardware* axes (x, y, z).

pub mod function;
pub mod heap;

use crate::dtype::DType;
use crate::limits::MAX_AXES;
use crate::options::Fp;

/// A source for a driver to build, and how to call it.
///
/// The compiler must not contract multiplies and adds, unless `fp` is `Fast`: the source says `fma` where it is meant.
#[derive(Clone, Debug)]
pub struct Artifact {
    pub source: String,
    pub fp: Fp,
    pub abi: Abi,
}

/// The comment above an extern's code.
pub const INJECTED: &str = "// From an extern. Nothing checks this code, or what it does with memory.";

#[derive(Clone, Debug, PartialEq)]
pub struct Abi {
    /// The symbol of the kernel; on the CPU, a [`CpuEntry`].
    pub entry: String,
    pub slots: Vec<Slot>,
    /// The kernel's axis that each hardware axis runs along.
    pub axes: [usize; MAX_AXES],
    /// The work-items in a block along each hardware axis, where the code depends on it. The grid holds
    /// `ceil(size / block)` blocks. `None` leaves the block to the launch: the kernel stops the surplus itself.
    pub block: Option<[u32; MAX_AXES]>,
    /// Takes the place of that grid: this many blocks along x, among which the kernel shares the work by itself.
    pub fixed_blocks: Option<u32>,
    /// On the CPU, how much of [`CpuContext::scratch`] the kernel takes: a multiple of 64. The `Local` arguments follow.
    pub scratch_bytes: usize,
    /// A rough count of the operations in one block, to tell a launch that is not worth waking threads for.
    /// `None` when it has loops.
    pub block_cost: Option<u64>,
    /// False when every check has been proven or dropped.
    pub can_fault: bool,
    pub uses_f64: bool,
    pub uses_64_bit_atomics: bool,
    pub uses_vector_math: bool,
    /// It needs [`CpuContext::watcher`], and all of its blocks run in order by one call.
    pub is_watched: bool,
    /// On the CPU: a fault may not be the first in order, and the source finds that one if [`IN_ORDER`] heads it.
    pub retraces: bool,
    /// On the CPU, the arrays that a kernel with atomics writes.
    pub updated: Vec<Updated>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Updated {
    /// The slot of its address, and those of the extent and then the stride of each axis.
    pub buffer: usize,
    pub axes: std::ops::Range<usize>,
    pub dtype: DType,
    /// If it is an accumulator: it is in C order, and the kernel updates it only so, with no atomics. No two threads may
    /// then share it.
    pub combine: Option<Combine>,
}

/// How an element takes in a value. A least or a greatest is replaced only by a value that compares beyond it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    Sum,
    Min,
    Max,
}

impl Combine {
    pub fn name(self) -> &'static str {
        ["sum", "min", "max"][self as usize]
    }
}

/// Has a source run its work-items one by one.
pub const IN_ORDER: &str = "#define PK_IN_ORDER\n";

/// One argument of the generated kernel. `param` counts the parameters that a launch passes.
///
/// On the CPU each slot is one `u64`, with a smaller value at its lowest address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// The address of the element whose indices are all zero; in OpenCL, the buffer that holds it.
    Buffer { param: usize },
    /// OpenCL only, `i64`: how many elements into the buffer that element is.
    Offset { param: usize },
    /// `i64`. For a `Local` argument, axis 0 gives the elements of the whole group.
    Extent { param: usize, axis: usize },
    /// `i64`, in elements.
    Stride { param: usize, axis: usize },
    /// A scalar argument, converted to `dtype`: `Bool` travels as `U8`, `F16` as `F32`, and a complex number as two slots.
    Scalar { param: usize, dtype: DType, imaginary: bool },
    /// In OpenCL, a `__local` pointer argument. Elsewhere an `i64`: the argument's byte offset, a multiple of 16, in
    /// CUDA's dynamic shared memory or past [`Abi::scratch_bytes`].
    Local { param: usize },
    /// `i64`: the size, rounded up if the kernel runs whole groups.
    GlobalSize { axis: usize },
    /// `i64`: the size before rounding.
    RequestedSize { axis: usize },
    /// `i64`.
    NumGroups { axis: usize },
    /// Not on the CPU, `i64`: what to add to the block index along a hardware axis, when one launch takes several grids.
    FirstBlock { hardware_axis: usize },
    /// Not on the CPU: a buffer that holds a [`FaultRecord`], zeroed beforehand.
    Fault,
    /// CUDA only: a `u32` in the device's own memory, zeroed beforehand, that stands for [`FaultRecord::halted`].
    Halt,
    /// Not on the CPU: a buffer of [`LOG_WORDS`] `u64`. The low half of word 0, zeroed beforehand, counts the words
    /// asked for after it, and stops growing soon after it passes the end. A record is `[site + 1, tag, values...]`.
    /// Where one did not fit, a zero stands in its place, if there is room for that.
    Log,
    /// Not on the CPU, `u64`: it comes back in records, to tell queued launches apart. With [`Slot::Fault`], its high
    /// half is the launch's *serial*, which is not zero and which no other queued launch has.
    Tag,
}

pub const LOG_WORDS: usize = 1 << 20;

/// The first fault of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct FaultRecord {
    /// Zero for none, or else the site plus one. A GPU claims the record by a compare-and-swap on this.
    pub site: u32,
    /// The serial of the last launch to fault, whose other work-items give up.
    pub halted: u32,
    pub tag: u64,
    pub global_id: [i64; MAX_AXES],
    pub index: i64,
    pub extent: i64,
}

/// What one thread lends to a kernel on the CPU.
#[repr(C)]
pub struct CpuContext {
    /// Long loops read this, and ask `must_stop` when it is at or below the call's `begin`.
    pub limit: *const std::sync::atomic::AtomicI64,
    /// Aligned to 64 bytes.
    pub scratch: *mut u8,
    /// Receives `[site, values...]` for each `print`.
    pub print: unsafe extern "C" fn(context: *mut CpuContext, words: *const u64, count: i64),
    /// The call returns as soon as it has filled this in.
    pub fault: FaultRecord,
    /// The `pk_watch` of `templates/sanitiser.c`, or null.
    pub watcher: *mut (),
    /// Whether the call must give up. It may run any of the host's code.
    pub must_stop: unsafe extern "C" fn(context: *mut CpuContext) -> bool,
}

/// Runs blocks `begin..end` of a grid, numbered with the hardware's x varying fastest.
pub type CpuEntry = unsafe extern "C" fn(
    slots: *const u64,
    context: *mut CpuContext,
    grid: *const [i64; MAX_AXES],
    begin: i64,
    end: i64,
);
