//! pykern's own words.

use crate::dtype::DType::{self, C128, F64, I64};
use crate::front::library::creation::Creation;
use crate::front::library::vocabulary::{Builtin, NUMPY_TYPES, Table, Word, add, functions, sized};
use crate::ir::{AtomicOp, BarrierKind, Collective, Query, Reducer, Space, Team};
use crate::limits::MAX_RANK;
use crate::signature::ParamType;

pub fn words() -> Table {
    let mut table = functions([
        ("global_id", Builtin::Query(Query::GlobalId(0))),
        ("global_size", Builtin::Query(Query::GlobalSize(0))),
        ("local_id", Builtin::Query(Query::LocalId(0))),
        ("local_size", Builtin::Query(Query::LocalSize(0))),
        ("group_id", Builtin::Query(Query::GroupId(0))),
        ("num_groups", Builtin::Query(Query::NumGroups(0))),
        ("atomic_add", Builtin::Atomic(AtomicOp::Add)),
        ("atomic_min", Builtin::Atomic(AtomicOp::Min)),
        ("atomic_max", Builtin::Atomic(AtomicOp::Max)),
        ("atomic_and", Builtin::Atomic(AtomicOp::And)),
        ("atomic_or", Builtin::Atomic(AtomicOp::Or)),
        ("atomic_xor", Builtin::Atomic(AtomicOp::Xor)),
        ("atomic_exchange", Builtin::Atomic(AtomicOp::Exchange)),
        ("atomic_cas", Builtin::Atomic(AtomicOp::CompareExchange)),
        ("local_array", Builtin::NewArray(Space::Local)),
        ("private_array", Builtin::NewArray(Space::Private)),
        ("kernel", Builtin::Kernel),
        ("function", Builtin::Function),
        ("vectorize", Builtin::Function),
        ("prange", Builtin::Prange),
        ("elementwise", Builtin::Elementwise),
        ("serial", Builtin::Serial),
    ]);
    add(&mut table, sized, DType::ALL[1..].iter().map(|&dtype| (dtype.name(), dtype)));
    add(&mut table, sized, NUMPY_TYPES);
    let barriers = [
        ("local_barrier", (Team::Group, Collective::Order)),
        ("group_sum", (Team::Group, Collective::Fold(Reducer::Sum))),
        ("group_min", (Team::Group, Collective::Fold(Reducer::Min))),
        ("group_max", (Team::Group, Collective::Fold(Reducer::Max))),
        ("group_scan", (Team::Group, Collective::Scan)),
        ("group_broadcast", (Team::Group, Collective::Pick)),
        ("subgroup_barrier", (Team::Subgroup, Collective::Order)),
        ("subgroup_sum", (Team::Subgroup, Collective::Fold(Reducer::Sum))),
    ];
    add(&mut table, |(team, what)| Word::Function(Builtin::Barrier(BarrierKind::strict(team, what))), barriers);
    let votes = ["group_any", "group_all", "subgroup_any", "subgroup_all", "subgroup_ballot", "subgroup_lane"];
    let shuffles = ["subgroup_shuffle", "subgroup_shuffle_xor", "subgroup_shuffle_up", "subgroup_shuffle_down"];
    add(&mut table, Word::Standard, votes.into_iter().chain(shuffles).map(|name| (name, "collectives")));
    // These are for the Python package, which writes a captured `IntEnum` as `_int_subclass(2)`.
    for (dtype, flag) in [(I64, false), (I64, true), (F64, false), (C128, false)] {
        let ty = ParamType::Subclass { dtype, flag };
        table.insert(ty.to_string(), Word::Type(ty));
    }
    // It also writes these two above a function that has Numba's typing, whatever `numba` means in its file.
    table.extend(functions([("_njit", Builtin::Jit), ("_cuda_jit", Builtin::CudaJit)]));
    add(&mut table, Word::Module, [("numba", super::numba::ROOT)]);
    add(&mut table, Word::Generic, [("Array", Some(1)), ("Local", None)]);
    table.extend((2..=MAX_RANK).map(|rank| (format!("Array{rank}D"), Word::Generic(Some(rank)))));
    const SHAPES: [[usize; 2]; 3] = [[2, 2], [3, 3], [4, 4]];
    for (prefix, dtype) in [("", DType::F32), ("d", F64), ("i", DType::I32)] {
        for shape in &SHAPES {
            table.insert(format!("{prefix}vec{}", shape[0]), Word::Tensor(dtype, &shape[..1]));
            table.extend(dtype.is_float().then(|| (format!("{prefix}mat{}", shape[0]), Word::Tensor(dtype, shape))));
        }
    }
    add(&mut table, |rank| Word::Function(Builtin::Create(Creation::TensorType(rank))), [("vector", 1), ("matrix", 2)]);
    add(&mut table, Word::Standard, [("Random", "random"), ("Quaternion", "rotations"), ("Transform", "rotations")]);
    add(&mut table, Word::Standard, [("normalize", "vectors"), ("lerp", "vectors")]);
    table
}
