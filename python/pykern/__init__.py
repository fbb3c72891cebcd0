"""Compiles annotated Python functions to OpenCL C, CUDA C or C, and launches them.

>>> import numpy as np, pykern as pk
>>> double = pk.Kernel('''
... @kernel
... def double(x: Array[f64]):
...     x[global_id(0)] *= 2
... ''')
>>> x = np.arange(3.0)
>>> double(x)
>>> x
array([0., 2., 4.])
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from ._arrays import _numpy_names
from ._arrays._allocator import set_gpu_allocator
from ._arrays._device_array import DeviceArray, asarray, backend_of, empty, zeros
from ._arrays._device_records import DeviceRecords
from ._arrays._streams import use_stream
from ._capture import _texts
from ._collectives import (
    group_all,
    group_any,
    group_broadcast,
    group_max,
    group_min,
    group_scan,
    group_sum,
    subgroup_all,
    subgroup_any,
    subgroup_ballot,
    subgroup_barrier,
    subgroup_lane,
    subgroup_shuffle,
    subgroup_shuffle_down,
    subgroup_shuffle_up,
    subgroup_shuffle_xor,
    subgroup_sum,
)
from ._context._backends import Device, devices, get_backend, set_backend, synchronize, use_backend
from ._context._graphs import Graph, gcg, get_current_graph, get_main_graph, gmg, graph
from ._context._profile import Profile, ProfileRow, profile
from ._context._scopes import Hook, in_sequence, io_queue, name_scope, on_launch
from ._errors import BackendError, CompileError, Error, GraphError, KernelFault
from ._kernels._kernel import Kernel, kernel
from ._language import (
    Array,
    Array2D,
    Array3D,
    Array4D,
    Array5D,
    Array6D,
    Array7D,
    Array8D,
    Local,
    atomic_add,
    atomic_and,
    atomic_cas,
    atomic_exchange,
    atomic_max,
    atomic_min,
    atomic_or,
    atomic_xor,
    c64,
    c128,
    f16,
    f32,
    f64,
    global_id,
    global_size,
    group_id,
    i8,
    i16,
    i32,
    i64,
    local_array,
    local_barrier,
    local_id,
    local_size,
    num_groups,
    private_array,
    u8,
    u16,
    u32,
    u64,
)
from ._native import LocalMem, Operation
from ._native import __version__ as __version__
from ._values._tensors import (
    dmat2,
    dmat3,
    dmat4,
    dvec2,
    dvec3,
    dvec4,
    ivec2,
    ivec3,
    ivec4,
    mat2,
    mat3,
    mat4,
    matrix,
    vec2,
    vec3,
    vec4,
    vector,
)

if _TYPE_CHECKING:
    from ._algorithms._reduce import reduce
    from ._algorithms._scan import scan
    from ._algorithms._sort import argsort, sort
    from ._algorithms._vectorize import vectorize
    from ._kernels._function import function, prange
    from ._values._libraries import Quaternion, Random, Transform, lerp, normalize
    from ._values._records import dtype

# fmt: off
__all__ = [
    "Kernel", "kernel", "LocalMem",
    "Error", "BackendError", "CompileError", "GraphError", "KernelFault",
    "Device", "backend_of", "devices", "get_backend", "set_backend", "synchronize", "use_backend",
    "DeviceArray", "DeviceRecords", "asarray", "empty", "zeros", "set_gpu_allocator", "use_stream",
    "Graph", "graph", "get_current_graph", "get_main_graph", "gcg", "gmg", "in_sequence", "io_queue",
    "Hook", "Operation", "name_scope", "on_launch", "Profile", "ProfileRow", "profile",
    "Array", "Array2D", "Array3D", "Array4D", "Array5D", "Array6D", "Array7D", "Array8D",
    "Local", "local_array", "private_array", "local_barrier",
    "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64", "c64", "c128",
    "vec2", "vec3", "vec4", "dvec2", "dvec3", "dvec4", "ivec2", "ivec3", "ivec4", "vector",
    "mat2", "mat3", "mat4", "dmat2", "dmat3", "dmat4", "matrix", "dtype", "Quaternion", "Transform", "Random",
    "lerp", "normalize",
    "global_id", "global_size", "group_id", "local_id", "local_size", "num_groups",
    "group_all", "group_any", "group_broadcast", "group_max", "group_min", "group_scan", "group_sum",
    "subgroup_all", "subgroup_any", "subgroup_ballot", "subgroup_barrier", "subgroup_lane", "subgroup_shuffle",
    "subgroup_shuffle_down", "subgroup_shuffle_up", "subgroup_shuffle_xor", "subgroup_sum",
    "atomic_add", "atomic_cas", "atomic_exchange", "atomic_max", "atomic_min", "atomic_and", "atomic_or", "atomic_xor",
    "vectorize", "reduce", "scan", "sort", "argsort", "function", "prange",
]
# fmt: on

_texts.keep_imports()

#: The module of each name that is imported on first use. A package stands for itself.
_LAZY = {
    **dict.fromkeys(["argsort", "sort"], "_algorithms._sort"),
    "reduce": "_algorithms._reduce",
    "scan": "_algorithms._scan",
    **dict.fromkeys(["function", "prange"], "_kernels._function"),
    "vectorize": "_algorithms._vectorize",
    **dict.fromkeys(["Quaternion", "Random", "Transform", "lerp", "normalize"], "_values._libraries"),
    "dtype": "_values._records",
    "compyle": "compyle",
    "numba": "numba",
    "distributed": "distributed",
}

if not _TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise _numpy_names.not_in_package(name)
        import importlib

        module = importlib.import_module(f".{_LAZY[name]}", __name__)
        value = globals()[name] = module if _LAZY[name] == name else getattr(module, name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})
