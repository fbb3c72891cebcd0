"""DLPack's calling conventions, for other libraries' arrays and for ours."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from . import _streams
from ._memory import cuda_array, host_array

if TYPE_CHECKING:
    from ._device_array import DeviceArray

CPU, CUDA, PINNED, OPENCL, MANAGED = 1, 2, 3, 4, 13
#: As a stream, it asks the producer to order nothing.
NO_ORDER = -1
_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_DTYPES = {(_CODES[dtype.kind], 8 * dtype.itemsize, 1): dtype for dtype in map(np.dtype, "?bhilBHILefdFD")}
_BFLOAT = 4


def is_on_cuda(thing: Any) -> bool:
    try:
        return thing.__dlpack_device__()[0] in (CUDA, MANAGED)
    except Exception:
        # If no other protocol serves, `take` gives the reason.
        return False


def take(thing: Any, writable: bool) -> np.ndarray | DeviceArray:
    """A view of what `thing.__dlpack__` offers, whose uses are ordered with its producer's work."""
    kind, index = thing.__dlpack_device__() if hasattr(thing, "__dlpack_device__") else (CPU, 0)
    _check_device(kind)
    if kind not in (CUDA, MANAGED):
        return take_capsule(_export(thing), thing, writable)
    with _streams.exporting(thing, index) as stream:
        if stream is not None:
            # The producer's own event would draw our stream into a capture before that could be refused.
            return take_capsule(_export(thing, stream=NO_ORDER), thing, writable, stream)
    ours = _native.cuda_stream(_native.Backend(f"cuda:{index}"))
    try:
        # This also covers work that the producer has yet to queue, as JAX may have.
        capsule = _export(thing, stream=ours)
    except RuntimeError:
        # TensorFlow takes no stream, and waits instead.
        capsule = _export(thing, stream=None)
    return take_capsule(capsule, thing, writable)


def _export(thing: Any, **options: int | None) -> object:
    try:
        return thing.__dlpack__(**options, max_version=(1, 0), copy=False)
    except TypeError:
        return thing.__dlpack__(**options)


def take_capsule(
    capsule: object, producer: object, writable: bool, stream: int | None = None
) -> np.ndarray | DeviceArray:
    """`stream` is where its producer works, if that is known."""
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
    if kind in (CPU, PINNED):
        return host_array(*layout)
    return cuda_array(_native.Backend(f"cuda:{index}"), *layout, stream)


def _check_device(kind: int) -> None:
    if kind not in (CPU, CUDA, PINNED, MANAGED):
        raise ValueError(f"it is on DLPack's device type {kind!r}, but only host and CUDA memory can be shared")


def device_of(array: DeviceArray) -> tuple[int, int]:
    family, _, index = array._backend.name.partition(":")
    return {"cuda": CUDA, "opencl": OPENCL}.get(family, CPU), int(index or 0)


def give(array: DeviceArray, max_version: tuple[int, int] | None, is_copy: bool, stream: int | None) -> object:
    """The consumer may use any stream. One that names no order may use none, as MPI does, so the host waits for it."""
    versioned = max_version is not None and max_version[0] >= 1
    if not (versioned or array._writable):
        raise BufferError("the array is read-only, which only a versioned DLPack capsule can say")
    if device_of(array)[0] == CUDA and stream != NO_ORDER:
        array._lend_to_streams()
    else:
        array._lend()
    return _native.to_dlpack(array, device_of(array), _CODES[array.dtype.kind], versioned, is_copy)
