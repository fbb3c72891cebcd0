//! How each language spells things.
#![deny(clippy::wildcard_enum_match_arm)]

use crate::dtype::DType::{self, *};
use crate::ir::{AtomicOp, HardwareQuery, Space};
use crate::options::Backend;

pub struct Dialect {
    pub backend: Backend,
    /// How templates know it.
    pub id: &'static str,
    pub title: &'static str,
    /// `i8` to `i64`, then `u8` to `u64`.
    integers: [&'static str; 8],
    pub long_suffix: &'static str,
    pub kernel: &'static str,
    pub helper: &'static str,
    pub inline: &'static str,
    pub restrict: &'static str,
    /// What qualifies a pointer to global memory, and one to local memory.
    pointers: [&'static str; 2],
    /// What qualifies the declaration of a local array.
    pub local_array: &'static str,
    pub barrier: &'static str,
    /// What ends the name of a math function of `f32`.
    pub single_suffix: &'static str,
    /// `printf`'s length letters for 64 bits, and the types that they take.
    pub printf_long: [&'static str; 3],
}

static C: Dialect = Dialect {
    backend: Backend::C,
    id: "c",
    title: "C",
    integers: ["int8_t", "int16_t", "int32_t", "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t"],
    long_suffix: "LL",
    kernel: "void",
    helper: "static",
    inline: "static inline",
    restrict: "restrict",
    pointers: ["", ""],
    local_array: "",
    barrier: "",
    single_suffix: "f",
    printf_long: ["ll", "long long", "unsigned long long"],
};

static OPENCL: Dialect = Dialect {
    backend: Backend::OpenCl,
    id: "opencl",
    title: "OpenCL C",
    integers: ["char", "short", "int", "long", "uchar", "ushort", "uint", "ulong"],
    long_suffix: "L",
    kernel: "__kernel void",
    helper: "static",
    inline: "static inline",
    restrict: "restrict",
    pointers: ["__global ", "__local "],
    local_array: "__local ",
    barrier: "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
    single_suffix: "",
    printf_long: ["l", "long", "ulong"],
};

static CUDA: Dialect = Dialect {
    backend: Backend::Cuda,
    id: "cuda",
    title: "CUDA C",
    integers: [
        "signed char",
        "short",
        "int",
        "long long",
        "unsigned char",
        "unsigned short",
        "unsigned",
        "unsigned long long",
    ],
    long_suffix: "LL",
    kernel: "extern \"C\" __global__ void",
    helper: "static __device__",
    inline: "static __device__ inline",
    restrict: "__restrict__",
    pointers: ["", ""],
    local_array: "__shared__ ",
    barrier: "__syncthreads()",
    single_suffix: "f",
    printf_long: ["ll", "long long", "unsigned long long"],
};

impl Dialect {
    pub fn of(backend: Backend) -> &'static Dialect {
        match backend {
            Backend::C => &C,
            Backend::OpenCl => &OPENCL,
            Backend::Cuda => &CUDA,
        }
    }

    pub fn scalar(&self, ty: DType) -> &'static str {
        match ty {
            Bool => "bool",
            F16 | F32 => "float",
            F64 => "double",
            C64 => "pk_c64",
            C128 => "pk_c128",
            I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 => self.integers[ty as usize - I8 as usize],
        }
    }

    pub fn pointer_to(&self, space: Space) -> &'static str {
        match space {
            Space::Global => self.pointers[0],
            Space::Local => self.pointers[1],
            Space::Private => "",
        }
    }

    pub fn hardware(&self, query: HardwareQuery, axis: usize) -> String {
        let (function, variable) = match query {
            HardwareQuery::GlobalId => ("get_global_id", None),
            HardwareQuery::GlobalSize => ("get_global_size", None),
            HardwareQuery::LocalId => ("get_local_id", Some("threadIdx")),
            HardwareQuery::LocalSize => ("get_local_size", Some("blockDim")),
            HardwareQuery::GroupId => ("get_group_id", Some("blockIdx")),
            HardwareQuery::NumGroups => ("get_num_groups", Some("gridDim")),
        };
        match self.backend {
            Backend::OpenCl => format!("{function}({axis})"),
            Backend::Cuda => format!("{}.{}", variable.expect("scheduling works it out"), ["x", "y", "z"][axis]),
            Backend::C => unreachable!("loops answer the queries in C"),
        }
    }

    /// The language's own function for an atomic, where that has our meaning.
    pub fn atomic(&self, op: AtomicOp, ty: DType) -> Option<&'static str> {
        let (opencl, cuda, cuda_types): (_, _, &[DType]) = match op {
            AtomicOp::Add => ("atomic_add", "atomicAdd", &[I32, U32, U64, F32, F64]),
            AtomicOp::Min => ("atomic_min", "atomicMin", &[I32, U32, I64, U64]),
            AtomicOp::Max => ("atomic_max", "atomicMax", &[I32, U32, I64, U64]),
            AtomicOp::And => ("atomic_and", "atomicAnd", &[I32, U32, U64]),
            AtomicOp::Or => ("atomic_or", "atomicOr", &[I32, U32, U64]),
            AtomicOp::Xor => ("atomic_xor", "atomicXor", &[I32, U32, U64]),
            AtomicOp::Exchange => ("atomic_xchg", "atomicExch", &[I32, U32, U64]),
            AtomicOp::CompareExchange | AtomicOp::Replace => ("atomic_cmpxchg", "atomicCAS", &[I32, U32, U64]),
        };
        match self.backend {
            Backend::C => None,
            Backend::OpenCl => matches!(ty, I32 | U32).then_some(opencl),
            Backend::Cuda => cuda_types.contains(&ty).then_some(cuda),
        }
    }
}
