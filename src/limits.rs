//! The sizes past which input is refused. `docs/language.md` states them.

pub const FILE_BYTES: usize = 4 << 20;
/// Files that one module may import, directly or not.
pub const FILES: usize = 1000;
/// Levels of brackets, of indentation, or of values inside others.
pub const NESTING: usize = 100;
/// Operators in one chain, `elif` branches in one `if`, or constants that are each defined by the last.
pub const CHAIN: usize = 1000;
/// Helpers compiled for one kernel, counting each set of argument types.
pub const INSTANCES: usize = 2000;
/// Times that a loop is lowered in search of the types at its head.
pub const ROUNDS: usize = 1000;
/// Helpers that call each other in a row.
pub const CALL_DEPTH: usize = 200;
/// Recursive calls in a row, and the stack that they may take. The CPU's threads have a MiB more.
pub const RECURSION: usize = 20_000;
pub const RECURSION_BYTES: usize = 3 << 20;
/// Bits in a constant integer.
pub const CONSTANT_BITS: u64 = 4096;
/// Scalars in a tuple, nested ones included.
pub const TUPLE: usize = 1024;
/// Items in a tuple that is indexed at run time, or looped over. Each costs a comparison.
pub const PICKED: usize = 32;
/// Elements of a vector or a matrix, each of which is a variable.
pub const TENSOR: usize = 256;
/// Elements up to which `np.zeros` and its kin give a vector or a matrix. Past that they give a private array.
pub const FILLED_TENSOR: usize = 36;
/// Operations and operands in one piece of arithmetic on slices.
pub const LAZY: usize = 200;
/// The same, with those in a sum or a product along an axis counted once for each term that is written out.
pub const LAZY_WORK: usize = 5000;
/// Elements of a slice that is assigned from itself in such a way that no order of writing them will do.
pub const OVERLAPPED: usize = 1024;
/// `for`s in a comprehension, factors of `itertools.product`, or lengths of `np.ndindex`.
pub const FACTORS: usize = 8;
/// Copies that a function's comprehensions and loops over tuples are written out in.
pub const COPIES: usize = 50_000;
/// A loop inside this many others is not tried again as a copy for each item. Each level doubles the work.
pub const WRITTEN_OUT_DEPTH: usize = 4;
/// Parameters of a kernel.
pub const PARAMETERS: usize = 255;
pub const PRIVATE_BYTES: usize = 256 << 10;
pub const LOCAL_BYTES: usize = 1 << 20;
/// `local_array`s in a kernel, counting a helper's once for each call.
pub const LOCAL_ARRAYS: usize = 256;
/// Operations that a kernel gains when the helpers that hold barriers are written out at each call.
pub const BARRIER_EXPANSION: usize = 100_000;
/// The same for all the helpers of a function with array code, NumPy's functions among them.
pub const ARRAY_CODE_EXPANSION: usize = 1_000_000;
/// Work-items in a launch, and elements in an array. No address space holds more.
pub const ELEMENTS: i64 = 1 << 47;
/// Work-items in a group.
pub const GROUP: i64 = 1 << 16;
/// Dimensions of an array.
pub const MAX_RANK: usize = 8;
/// Axes of a launch, of its groups, and of the hardware's grid and blocks.
pub const MAX_AXES: usize = 3;

/// The work-items in a sub-group, on every back end.
pub const SUBGROUP: usize = 32;

/// The work-items in a group of readable source that has collectives, unless that is CUDA C.
pub const READABLE_GROUP: usize = 1024;
