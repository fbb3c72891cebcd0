"""`numba.cuda`, on the best GPU or else on `c`, unless a back end is chosen."""

from typing import Any as _Any

from .._lacking import Lacking as _Lacking
from . import cudadrv, random
from ._arrays import (
    DeviceNDArray,
    In,
    InOut,
    Out,
    as_cuda_array,
    device_array,
    device_array_like,
    from_cuda_array_interface,
    is_cuda_array,
    managed_array,
    mapped,
    mapped_array,
    mapped_array_like,
    pinned,
    pinned_array,
    pinned_array_like,
    to_device,
)
from ._devices import (
    CudaSupportError,
    close,
    current_context,
    defer_cleanup,
    detect,
    get_current_device,
    gpus,
    is_available,
    is_float16_supported,
    list_devices,
    select_device,
    synchronize,
)
from ._kernels import Reduce, jit, reduce
from ._streams import (
    default_stream,
    event,
    event_elapsed_time,
    external_stream,
    legacy_default_stream,
    per_thread_default_stream,
    stream,
)
from ._words import words_of as _words_of
from .cudadrv import devicearray

cg = _Lacking("numba.cuda.cg", "a grid cannot wait for itself: end the kernel there, and launch another")
libdevice = _Lacking("numba.cuda.libdevice", "use `math` or NumPy")
declare_device = _Lacking("numba.cuda.declare_device", "write it as a device function")
compile_ptx = _Lacking("numba.cuda.compile_ptx", "`pykern compile --backend cuda` gives CUDA C")

# fmt: off
__all__ = [
    "jit", "reduce", "Reduce", "random", "cudadrv", "devicearray", "cg", "libdevice", "declare_device", "compile_ptx",
    "DeviceNDArray", "to_device", "device_array", "device_array_like", "as_cuda_array", "from_cuda_array_interface",
    "is_cuda_array", "managed_array", "mapped", "mapped_array", "mapped_array_like", "pinned", "pinned_array",
    "pinned_array_like", "In", "InOut", "Out",
    "CudaSupportError", "close", "current_context", "defer_cleanup", "detect", "get_current_device", "gpus",
    "is_available", "is_float16_supported", "list_devices", "select_device", "synchronize",
    "stream", "default_stream", "external_stream", "legacy_default_stream", "per_thread_default_stream", "event",
    "event_elapsed_time",
]
# fmt: on

_WORDS = {name: word for name, word in _words_of("numba.cuda").items() if name not in __all__}
globals().update(_WORDS)
__all__ += _WORDS


def __getattr__(name: str) -> _Any:
    """Tells type checkers that there are more names, which the compiler lists."""
    raise AttributeError(f"module 'pykern.numba.cuda' has no attribute {name!r}")
