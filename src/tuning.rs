//! The thresholds that steer the compiler and the runtime toward faster code. No value here can make a result wrong.
//! Only the algorithms keep their own, beside the kernels that must agree with them.
//!
//! Sizes of code are in nodes of the IR, and costs are in scalar operations. `benches/` measures the effect of a change.

use std::time::Duration;

// Inlining and scalars

/// A kernel that inlining would grow by more than this keeps its helpers, and is not vectorised.
pub const MAX_INLINING_GROWTH: usize = 20_000;
/// Each inlined call has its own private arrays, so this many of their bytes count as one node of growth.
pub const PRIVATE_BYTES_PER_NODE: usize = 16;
/// `sum` and its kin are written out for this many items, so that a short vector's indices are constants.
pub const WRITTEN_OUT_TURNS: usize = 16;
/// A private array of more elements would not fit the registers, so it stays an array.
pub const MAX_SCALARISED_ELEMENTS: usize = 64;
/// Work on a slice whose shape is constant is written out if it has no more elements than this.
pub const MAX_WRITTEN_OUT_ELEMENTS: usize = 16;
/// A run-time index picks among no more items than this by testing for each in turn, and among more by halving.
pub const MAX_CHAINED_CHOICES: usize = 8;
/// A loop that picks among variables by its counter is written out if that leaves no more than this share of its work.
pub const MOST_LEFT_OF_PICKING_LOOP: f64 = 0.7;
/// Such loops may grow a function by this many nodes.
pub const MAX_PICKING_GROWTH: usize = 8000;
/// The most nodes that are evaluated again after a barrier, in place of one load.
pub const MAX_RECOMPUTED_NODES: usize = 40;
/// The bytes of fixed arrays that a CPU kernel keeps on its stack. The rest go to its thread's scratch memory.
pub const MAX_STACK_BYTES: usize = 32 << 10;
/// A longer function on the CPU is cut into parts of up to the second size, which the C compiler takes in linear time.
pub const MAX_FUNCTION_NODES: usize = 8000;
pub const PART_NODES: usize = 1500;

// Fusion

/// Past this, a fused kernel could lose its vector form, and takes long to compile.
pub const MAX_FUSED_NODES: usize = 2000;
/// A kernel with more private memory is not fused, since the parts' arrays would add up.
pub const MAX_FUSED_PRIVATE_BYTES: usize = 256;
/// Longer runs of launches gain little more from fusion, and take long to compile.
pub const MAX_FUSED_KERNELS: usize = 16;
/// More arrays defeat a processor's prefetcher. With their strides and these scalars, they fill OpenCL's 1,024 bytes of arguments.
pub const MAX_FUSED_ARRAYS: usize = 12;
pub const MAX_FUSED_SCALARS: usize = 32;

// Variants

/// The launches whose variants are found again with no analysis.
pub const REMEMBERED_LAUNCHES: usize = 32;
/// Past this many variants for one arrangement, a launch that would need another gets the general one.
pub const MAX_VARIANTS: usize = 12;
/// After this many analyses, a brief launch settles for more general code, since it would end sooner than another.
pub const MAX_ANALYSES: usize = 64;
/// An integer that is mere data gets code for this many of its values. Then it gets code for any, if that needs no more checks.
pub const EXACT_VALUES: usize = 2;
/// The work-items, times the turns of their loops, in a launch that counts as brief.
pub const BRIEF_LAUNCH: i64 = 1 << 14;
/// A launch also counts as brief if the time since the last analysis is less than this multiple of what that took.
pub const BRIEF_PAUSE: u32 = 4;

// Constants from the launch

/// A launch with fewer work-items, or turns of their loops, would not repay code for its own lengths.
pub const MIN_GAUGED_WORK: i64 = 1 << 15;
/// The arguments whose lengths are looked at. Few kernels have more.
pub const GAUGED_ARGUMENTS: usize = 16;
/// A length up to this becomes a constant. It is a power of two.
pub const MAX_CONSTANT_LENGTH: i128 = 32;
/// Longer ones all lead to the same code.
pub const MAX_GAUGED_LENGTH: i128 = 1 << 13;
/// After this many new values for its constants, a kernel takes further ones as arguments.
pub const MAX_CHANGES_OF_CONSTANTS: usize = 4;
/// An axis of the launch up to this long, as for a pixel's channels, becomes a loop in the work-item.
pub const MAX_FOLDED_AXIS: i64 = MIN_LANE_AXIS - 1;
/// A loop is written out if it has no more turns than this, and takes no more nodes.
pub const MAX_UNROLLED_TURNS: i128 = 16;
pub const MAX_UNROLLED_NODES: usize = 400;
/// The loop passes leave a larger kernel as it is, so that compile time keeps in line with size.
pub const MAX_OPTIMISED_NODES: usize = 2000;

// Checks

/// A larger loop hardly notices its checks, so it gets no copy without them.
pub const MAX_VERSIONED_NODES: usize = 200;
/// A loop that might take more turns does not defer its checks, since one of them may be all that ends it.
pub const MAX_DEFERRED_TURNS: i128 = 1 << 24;
/// The distances from a launch's edges that are tried for its interior. Stencils seldom reach further than the last.
pub const INTERIOR_MARGINS: [u8; 4] = [1, 2, 4, 8];
/// Past this, a second body for the interior costs the C compiler more than it is likely to gain.
pub const MAX_INTERIOR_NODES: usize = 1500;

// Polls

/// The most nodes that run between two polls on a CPU: about a millisecond's.
pub const CPU_POLL_INTERVAL: u64 = 1 << 20;
/// The same on a GPU, whose work-items are slower.
pub const GPU_POLL_INTERVAL: u64 = 1 << 14;
/// A driver bounds how many blocks one call runs, so a block of up to this many nodes needs no poll.
pub const MAX_UNPOLLED_BLOCK: u64 = 2048;
/// A work-item that does no more than this would feel the cost of a poll at its start.
pub const MAX_UNPOLLED_WORK_ITEM: u64 = 256;
/// Cutting a loop into strips of fewer turns would save nothing.
pub const MIN_STRIP_TURNS: u64 = 16;
/// A loop of up to this many nodes would feel the cost of setting up a strip, so it also stays as it is.
pub const MAX_UNSTRIPPED_NODES: usize = 150;
/// The turns of a loop with barriers between two polls, each of which makes the group wait. It is a power of two.
pub const GROUP_POLL_TURNS: i128 = 1024;

// The cost model

/// A call of a math function, for a scalar or for a vector.
pub const CALL_COST: usize = 20;
pub const DIVISION_COST: f64 = 3.0;
/// A lane that is gathered, or is handled by itself.
pub const LANE_COST: f64 = 3.5;
/// A vector that is picked out of a few whole ones.
pub const SHUFFLES_COST: f64 = 8.0;
/// One lane's part in moving a tile: its load or store, and its share of the shuffles.
pub const TRANSPOSED_LANE_COST: f64 = 2.5;
/// A branch that goes the way that the processor did not foresee.
pub const MISPREDICTION_COST: f64 = 40.0;
/// The turns that a gang takes of a loop whose lanes leave it one by one, over the turns of its average lane.
pub const DIVERGENCE_COST: f64 = 1.5;
/// An atomic that no other core contends for. Lanes make theirs one by one.
pub const UPDATE_COST: f64 = 4.0;
/// An access whose neighbours are far apart, where a consecutive one costs 1.
pub const SCATTERED_ACCESS_COST: f64 = 8.0;
/// An atomic that cores contend for.
pub const ATOMIC_COST: usize = 150;
/// The turns that any loop is taken to make.
pub const ASSUMED_TURNS: f64 = 16.0;
/// The model is rough and scalar code is the quicker to compile, so vectors must promise this much.
pub const MIN_VECTOR_GAIN: f64 = 1.1;

// Vectors

/// Larger kernels take the C compiler too long in vector form.
pub const MAX_VECTORISED_NODES: usize = 8000;
/// A gang with a few 64-bit values keeps all its lanes if that costs no more than this many gangs of half as many.
pub const MOST_COST_OF_MIXED_LANES: f64 = 1.5;
/// Past this, further copies of a gang's code gain less than they cost the C compiler.
pub const MAX_COPIED_NODES: usize = 1000;
/// Up to this many nodes, a gang is short: without a loop the processor overlaps it with the next by itself, and with
/// one there is room for the most vectors.
pub const SHORT_GANG_NODES: usize = 200;
/// The most vectors that a gang has in flight.
pub const MAX_VECTORS_IN_FLIGHT: usize = 4;
/// The values that a loop may keep in each of that many vectors, with 16 registers and with 32.
pub const MAX_HELD_VALUES: [usize; 2] = [3, 6];
/// Loads from one array in this many places make a stencil.
pub const MIN_STENCIL_LOADS: usize = 3;
/// A branch of up to this many harmless nodes runs without asking whether any lane is in it.
pub const MAX_SPECULATED_NODES: usize = 40;
/// A larger branch gets no second copy for when every lane takes it.
pub const MAX_UNMASKED_BRANCH_NODES: usize = 150;
/// A shorter axis would leave lanes empty, so they are laid along it only if no axis is longer.
pub const MIN_LANE_AXIS: i64 = 8;
/// An axis of this length fills a few vectors of bytes, which a C compiler makes better than we do.
pub const MIN_BYTE_AXIS: i64 = 128;
/// A C compiler gains nothing by vectorising a loop of fewer turns.
pub const MIN_AUTOVECTORISED_TURNS: i128 = 16;

// Packing, strips and tiles

/// A row of a constant length up to this is packed whole if half of it is used.
pub const MAX_WHOLE_ROW: usize = 64;
/// A longer one is packed if a loop reads it this many times. Otherwise strips serve it better.
pub const MIN_PACKED_REUSE: f64 = 4.0;
/// The most bytes of a packed row, which a gang has one of for each lane. They should stay in the second cache.
pub const MAX_PACKED_BYTES: usize = 8 << 10;
pub const MAX_SHARED_PACKED_BYTES: usize = 32 << 10;
/// A shorter column stays in the first cache where it is.
pub const MIN_PACKED_COLUMN: usize = 64;
/// Fewer rows of a launch would not repay packing what they share.
pub const MIN_SHARING_ROWS: f64 = 32.0;
/// The rows in a tile of a launch: the first, unless the launch has four times the second. Any jam divides them.
pub const TILE_ROWS: [usize; 2] = [48, 192];
/// The rows of a tile that may run in step. The most that leave a quarter of the registers free are taken.
pub const JAMMED_TILE_ROWS: [usize; 4] = [6, 4, 3, 2];
/// The bytes of each lane's row in a strip. Two tiles' worth is measured to be best, since much of it stays in registers.
pub const STRIP_BYTES: usize = 32;
/// Rows that are a multiple of this many elements apart fall into the same sets of a cache, which holds only eight of them.
pub const ALIASING_STRIDE: i64 = 512;
/// The rows that a gang walks along at once, if it only reads one array and otherwise. More defeat the caches.
pub const STREAMED_ROWS: [usize; 2] = [16, 8];
/// A shorter loop gathers.
pub const MIN_STRIPPED_TURNS: f64 = 6.0;
/// A shorter loop does not get vectors along itself, since too much of it would be left over.
pub const MIN_TURNS_ALONG: f64 = 128.0;
/// The bytes of terms that each lane leaves for its sum at a time, so that a gang's stay in the first cache. Tests take few.
pub const STRETCH_BYTES: usize = 1024;
pub const FORCED_STRETCH_BYTES: usize = 128;
pub const STRETCH_PADDING: usize = 16;
/// Storing the terms must save this many transpositions in each turn.
pub const MIN_SAVED_TRANSPOSITIONS: usize = 1;
/// A private array up to this long takes a blend for each element, in place of a scatter.
pub const MAX_BLENDED_ELEMENTS: usize = 16;
/// The turns of a loop between two counts of the lanes that are left in it. It is a power of two.
pub const TURNS_BETWEEN_COUNTS: usize = 256;
/// This many work-items at the edge of a row run sooner as scalars than under a mask.
pub const MAX_SCALAR_EDGE: usize = 2;

// Autotuning

/// Between these gains that the model expects of vectors, it is often wrong about which form is faster.
pub const DOUBTFUL_GAINS: [f64; 2] = [0.4, 4.0];
/// A variant must use this much before each trial: a few times what a C compiler takes, so that trials cost a small share.
pub const TIME_BEFORE_TRIAL: Duration = Duration::from_secs(1);
/// The launches that each form gets, unless one is this many times faster from the start.
pub const TRIAL_LAUNCHES: usize = 5;
pub const CLEAR_RATIO: f64 = 1.4;
/// A smaller gain may be noise.
pub const WINNING_RATIO: f64 = 0.92;

// Unroll-and-jam

/// Past this, the jammed copies would not fit the registers.
pub const MAX_JAMMED_NODES: usize = 300;
/// The rows that may run in step. The most that fit the registers are taken.
pub const JAMMED_ROWS: [usize; 3] = [8, 4, 2];
/// The independent chains of scalar operations that keep a processor busy.
pub const SCALAR_CHAINS: usize = 8;
/// A work-item of up to this many nodes costs little more than its loop does, so a few run in each turn.
pub const TINY_WORK_ITEM_NODES: usize = 24;
pub const TINY_WORK_ITEMS_PER_TURN: usize = 4;

// Memory

/// How many rows ahead a loop down a column asks for, to cover the latency of memory.
pub const PREFETCH_TURNS: i128 = 8;
/// How far along a row a gang asks for what a later gang will load: two cache lines.
pub const PREFETCH_BYTES: usize = 128;
/// More in one loop would crowd out its loads.
pub const MAX_PREFETCHES: usize = 4;
/// An output of this size stays in no cache, so it is written past them.
pub const MIN_NON_TEMPORAL_BYTES: i64 = 16 << 20;
/// That pays only if the arguments together are too large for the last cache as well.
pub const MIN_NON_TEMPORAL_TOTAL_BYTES: i64 = 48 << 20;
/// And only if few lines hold the end of a row.
pub const MIN_NON_TEMPORAL_ROW: usize = 2048;
/// A processor gathers the stores to only a few lines at a time.
pub const MAX_NON_TEMPORAL_ARRAYS: usize = 3;

// Privatised atomics

/// On `c`, the most bytes in a thread's own copy. A thread keeps that much memory for its next launch.
pub const MAX_PRIVATISED_BYTES: i64 = 32 << 20;
/// With more threads than this, an array that is longer than the launch keeps its atomics.
pub const FEW_THREADS: usize = 8;
/// How fast a copy is cleared and then added in.
pub const COPIED_BYTES_PER_SECOND: f64 = 8e9;
/// A copy that takes less time than this is made without first timing the launch.
pub const TRIVIAL_COPY_SECONDS: f64 = 5e-6;
/// On OpenCL, the most elements in a copy, which should stay in the first cache.
pub const MAX_PRIVATISED_ELEMENTS: usize = 4096;
/// Fewer work-items for each element would not repay clearing the copy and adding it in.
pub const MIN_WORK_ITEMS_PER_PRIVATISED_ELEMENT: i64 = 64;
/// On OpenCL the copies lie on the stack of a thread that is not ours.
pub const MAX_PRIVATISED_OPENCL_ARRAYS: u32 = 4;

// OpenCL on a CPU

/// The sizes of block that are tried, since one that divides the launch needs no guard.
pub const EVEN_BLOCK_SIZES: [u16; 3] = [1024, 256, 64];
/// Fewer blocks would not share out evenly among the cores.
pub const MIN_OPENCL_BLOCKS: u32 = 64;
/// A whole block's private arrays lie on one stack, so a kernel with more keeps to small blocks.
pub const MAX_EVEN_BLOCK_PRIVATE_BYTES: usize = 256;
/// PoCL copies the code after each loop that holds barriers, since a loop that takes no turn misses them.
pub const MAX_PLAIN_BARRIER_LOOPS: usize = 4;

// Launches

/// The group that a large launch gets unless the driver knows better, and the least that any gets.
pub const USUAL_GROUP_ITEMS: u32 = 128;
pub const MIN_GROUP_ITEMS: u32 = 64;
/// The groups that keep one compute unit busy.
pub const GROUPS_TO_FILL_A_UNIT: i64 = 32;
/// A launch of fewer operations than this ends sooner than another thread could join it.
pub const MIN_THREADED_LAUNCH_COST: u64 = 100_000;
/// A thread takes a run of blocks at a time, and one of fewer operations is not worth the trip to the shared counter.
pub const MIN_RUN_COST: u64 = 20_000;
/// What is left of a thread's part is cut into this many runs, so that uneven blocks even out.
pub const RUNS_PER_THREAD: i64 = 8;
/// A `prange` of few turns may have slow ones, which threads serve better than vectors do.
pub const FEW_PRANGE_TURNS: usize = 256;
pub const MANY_PRANGE_TURNS: usize = 1 << 16;
/// Paths double at each `if`. Past this many on which a `prange`'s variable is unassigned, only what they share is kept.
pub const MOST_UNASSIGNED_PATHS: usize = 32;
/// A graph that runs inside another is written out there if that takes no more operations than this, or it runs once.
pub const MAX_UNROLLED_GRAPH: u64 = 64;

// Array code

/// A statement on fewer elements of the host's arrays ends sooner as a plain loop than as a launch.
pub const MIN_LAUNCHED_ELEMENTS: usize = 2048;
/// The same for an assignment that calls no function, which the C compiler puts in vectors itself.
pub const MIN_LAUNCHED_PLAIN_ELEMENTS: usize = 16 << 10;
/// A function with up to this many nodes on the host compiles about as soon for any shapes as for those of its first call.
pub const MAX_GENERAL_HOST_NODES: usize = 1200;
/// A longer one is analysed for so many kinds of call, to see whether they can share its first code.
pub const MAX_HOST_ANALYSES: usize = 6;
/// A call is rehearsed if its arrays are this many times larger than in any that was, since it will need other kernels.
pub const REHEARSAL_GROWTH: usize = 4;
/// A rehearsal takes so many turns of each loop, which shows the sizes that change, and so many statements in all.
pub const REHEARSED_TURNS: usize = 2;
pub const MAX_REHEARSED_STATEMENTS: usize = 100_000;
/// C compilers that run at once. Each may take a few hundred megabytes.
pub const MAX_COMPILERS: usize = 8;
/// A statement whose sizes change gets new code each time that its work has grown by this factor.
pub const SETTLED_GROWTH: i64 = 16;
/// From this many bytes on, the host's threads share the copy that an overlapping statement needs.
pub const MIN_SHARED_COPY_BYTES: usize = 256 << 10;
/// A lazy array with more operations and operands is stored rather than worked out again for each row that it is broadcast to.
pub const MAX_REPEATED_OPERANDS: usize = 8;
/// With more than these, a statement's kernel is slow to compile, and loses its vector form.
pub const MAX_FUSED_OPERANDS: usize = 160;
/// The arguments that its views may take, which with its numbers fill OpenCL's 1,024 bytes.
pub const MAX_FUSED_VIEW_WORDS: usize = 100;
/// Up to this size, a call keeps each block of memory for reuse.
pub const MAX_SMALL_BLOCK_BYTES: usize = 64 << 10;

// Copies

/// Moving this many needless bytes costs less than a launch that would avoid them.
pub const CHEAP_COPY_BYTES: usize = 64 << 10;
/// The same for the copy of a host array that a launch on a device is given.
pub const CHEAP_MIRROR_BYTES: usize = 4 << 20;
/// Such a copy is mostly gaps if it is more than this many times the size of its elements.
pub const SPARSE_MIRROR_RATIO: usize = 4;
