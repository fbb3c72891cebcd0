//! Numba's words, by the modules that have them. Those that need more than a row are in `kernels/std/numba_*.py`.

pub mod decorators;
mod typing;
pub mod words;

use crate::dtype::DType::{self, *};
use crate::front::library::vocabulary::{Builtin, NUMPY_TYPES, Namespace, Table, Word, add, functions, sized};
use crate::ir::{AtomicOp, BarrierKind, Collective, Query, Space, Team};
use crate::limits::SUBGROUP;

/// The other names of types.
const TYPES: [(&str, DType); 30] = [
    ("boolean", Bool),
    ("bool", Bool),
    ("b1", Bool),
    ("i1", I8),
    ("i2", I16),
    ("i4", I32),
    ("i8", I64),
    ("u1", U8),
    ("u2", U16),
    ("u4", U32),
    ("u8", U64),
    ("f2", F16),
    ("f4", F32),
    ("f8", F64),
    ("c8", C64),
    ("c16", C128),
    ("byte", U8),
    ("char", I8),
    ("uchar", U8),
    ("short", I16),
    ("ushort", U16),
    ("intc", I32),
    ("uintc", U32),
    ("int_", I64),
    ("uint", U64),
    ("intp", I64),
    ("uintp", U64),
    ("longlong", I64),
    ("ulonglong", U64),
    ("double", F64),
];

/// The package itself.
pub const ROOT: Namespace = Namespace::Numba("numba");

pub fn words() -> Table {
    let mut table = functions([
        ("jit", Builtin::Jit),
        ("njit", Builtin::Jit),
        ("vectorize", Builtin::Jit),
        ("register_jitable", Builtin::Jit),
        ("prange", Builtin::Prange),
    ]);
    add(&mut table, sized, NUMPY_TYPES.into_iter().chain(TYPES));
    add(&mut table, Word::Module, ["types", "core", "extending"].map(|name| (name, ROOT)));
    add(&mut table, Word::Module, [("cuda", Namespace::Numba("numba.cuda"))]);
    table
}

/// The tables of the modules in the package, and of what is used as they are.
pub fn modules() -> Vec<(Namespace, Table)> {
    let axes = |query: fn(usize) -> Query| {
        Table::from_iter(
            ["x", "y", "z"].into_iter().zip(0..).map(|(name, axis)| (name.into(), Word::Query(query(axis)))),
        )
    };
    let mut atomic = written_in("numba_atomic", "sub inc dec nanmin nanmax compare_and_swap");
    let direct = [
        ("add", AtomicOp::Add),
        ("min", AtomicOp::Min),
        ("max", AtomicOp::Max),
        ("and_", AtomicOp::And),
        ("or_", AtomicOp::Or),
        ("xor", AtomicOp::Xor),
        ("exch", AtomicOp::Exchange),
        ("cas", AtomicOp::CompareExchange),
    ];
    add(&mut atomic, |op| Word::Function(Builtin::Atomic(op)), direct);
    let random = "init_xoroshiro128p_state xoroshiro128p_next xoroshiro128p_jump xoroshiro128p_uniform_float32 \
        xoroshiro128p_uniform_float64 xoroshiro128p_normal_float32 xoroshiro128p_normal_float64";
    let halves = "hadd hsub hmul hdiv hfma hneg habs hmin hmax heq hne hlt hle hgt hge hsin hcos hlog hlog2 hlog10 hexp \
        hexp2 hexp10 hsqrt hrsqrt hrcp hceil hfloor htrunc hrint";
    let inner = [
        ("numba.cuda.threadIdx", axes(Query::LocalId)),
        ("numba.cuda.blockIdx", axes(Query::GroupId)),
        ("numba.cuda.blockDim", axes(Query::LocalSize)),
        ("numba.cuda.gridDim", axes(Query::NumGroups)),
        ("numba.cuda.shared", functions([("array", Builtin::SharedArray)])),
        ("numba.cuda.local", functions([("array", Builtin::NewArray(Space::Private))])),
        ("numba.cuda.const", written_in("numba_cuda", "array_like")),
        ("numba.cuda.atomic", atomic),
        ("numba.cuda.random", written_in("numba_random", random)),
        ("numba.cuda.fp16", written_in("numba_fp16", halves)),
    ];
    let mut cuda = cuda();
    let member = |path: &'static str| (&path["numba.cuda.".len()..], Namespace::Numba(path));
    add(&mut cuda, Word::Module, inner.iter().map(|(path, _)| member(path)));
    inner.into_iter().chain([("numba.cuda", cuda)]).map(|(path, table)| (Namespace::Numba(path), table)).collect()
}

fn cuda() -> Table {
    let mut table = functions([
        ("jit", Builtin::CudaJit),
        ("grid", Builtin::Grid { gives_size: false }),
        ("gridsize", Builtin::Grid { gives_size: true }),
        ("syncthreads", Builtin::Barrier(BarrierKind::lenient(Team::Group, Collective::Order))),
        ("threadfence", Builtin::MemoryFence),
        ("threadfence_block", Builtin::MemoryFence),
        ("threadfence_system", Builtin::MemoryFence),
    ]);
    table.extend([("laneid".into(), Word::Query(Query::SubgroupLane)), ("warpsize".into(), Word::Count(SUBGROUP))]);
    let names = "syncthreads_count syncthreads_and syncthreads_or syncwarp shfl_sync shfl_up_sync shfl_down_sync \
        shfl_xor_sync ballot_sync all_sync any_sync eq_sync match_any_sync match_all_sync activemask lanemask_lt popc \
        clz ffs brev selp fma cbrt nanosleep";
    table.extend(written_in("numba_cuda", names));
    table
}

fn written_in(file: &'static str, names: &str) -> Table {
    names.split(' ').map(|name| (name.into(), Word::Standard(file))).collect()
}
