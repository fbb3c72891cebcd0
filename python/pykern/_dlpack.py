"""DLPack's calling conventions, for other libraries' arrays and for ours."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._memory import cuda_array, host_array

if TYPE_CHECKING:
    from ._array import DeviceArray

CPU, CUDA, PINNED, OPENCL, MANAGED = 1, 2, 3, 4, 13
_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_DTYPES = {(_CODES[dtype.kind], 8 * dtype.itemsize, 1): dtype for dtype in map(np.dtype, "?bhilBHILefdFD")}
_BFLOAT = 4


def take(thing: Any, writable: bool) -> np.ndarray | DeviceArray:
    """A view of what `thing.__dlpack__` offers, whose producer has ordered its work before ours."""
    kind, index = thing.__dlpack_device__() if hasattr(thing, "__dlpack_device__") else (CPU, 0)
    _check_device(kind)
    options = {"stream": _native.cuda_stream(_native.Backend(f"cuda:{index}"))} if kind in (CUDA, MANAGED) else {}
    try:
        capsule = thing.__dlpack__(**options, max_version=(1, 0), copy=False)
    except TypeError:
        capsule = thing.__dlpack__(**options)
    return take_capsule(capsule, thing, writable)


def take_capsule(capsule: object, producer: object, writable: bool) -> np.ndarray | DeviceArray:
    tensor = _native.Tensor(capsule, producer)
    kind, index = tensor.device
    _check_device(kind)
    dtype = _DTYPES.get(tensor.dtype)
    if dtype is None:
        code, bits, lanes = tensor.dtype
        name = f"bfloat{bits}" if code == _BFLOAT else f"DLPack's type {code} of {bits} bits in {lanes} lanes"
        raise TypeError(f"its elements are {name}, which kernels do not have")
    strides = None if tensor.strides is None else tuple(stride * dtype.itemsize for stride in tensor.strides)
    layout = tensor.address, dtype, tuple(tensor.shape), strides, writable and tensor.writable, tensor.owner
    return host_array(*layout) if kind in (CPU, PINNED) else cuda_array(_native.Backend(f"cuda:{index}"), *layout)


def _check_device(kind: int) -> None:
    if kind not in (CPU, CUDA, PINNED, MANAGED):
        raise ValueError(f"it is on DLPack's device type {kind!r}, but only host and CUDA memory can be shared")


def device_of(array: DeviceArray) -> tuple[int, int]:
    family, _, index = array._backend.name.partition(":")
    return {"cuda": CUDA, "opencl": OPENCL}.get(family, CPU), int(index or 0)


def give(array: DeviceArray, max_version: tuple[int, int] | None, is_copy: bool) -> object:
    """The array's queued work has ended when this returns, so the consumer may use any stream."""
    versioned = max_version is not None and max_version[0] >= 1
    if not (versioned or array._writable):
        raise BufferError("the array is read-only, which only a versioned DLPack capsule can say")
    array._lend()
    return _native.to_dlpack(array, device_of(array), _CODES[array.dtype.kind], versioned, is_copy)
