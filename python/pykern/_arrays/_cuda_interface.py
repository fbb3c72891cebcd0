"""`__cuda_array_interface__`, versions 0 to 3."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from . import _streams
from ._memory import cuda_array

if TYPE_CHECKING:
    from ._device_array import DeviceArray

_NEWEST = 3


def take(interface: Mapping[str, Any], owner: object) -> DeviceArray:
    """A view of what `interface` describes, whose uses are ordered with the producer's stream."""
    if missing := [key for key in ("shape", "typestr", "data") if key not in interface]:
        raise ValueError(f"its `__cuda_array_interface__` has no {missing[0]!r}")
    version, stream, strides = interface.get("version", 0), interface.get("stream"), interface.get("strides")
    if not 0 <= version <= _NEWEST:
        raise ValueError(f"its `__cuda_array_interface__` has version {version}, and the newest known is {_NEWEST}")
    if interface.get("mask") is not None:
        raise TypeError("a kernel would ignore its mask")
    # Numba's means the legacy default stream.
    if stream == 0 and _streams.named_in(interface, owner) is None:
        raise ValueError("it names stream 0, which the protocol forbids since it could be either default stream")
    (address, read_only), shape = interface["data"], tuple(interface["shape"])
    backend = _native.cuda_device_of(address) if address and all(shape) else _any_cuda_device()
    dtype, stream = np.dtype(interface["typestr"]), _streams.named_in(interface, owner)
    return cuda_array(backend, address or 0, dtype, shape, strides and tuple(strides), not read_only, owner, stream)


def _any_cuda_device() -> _native.Backend:
    current = _native.current_backend()
    return current if current.name.startswith("cuda") else _native.Backend("cuda")


def describe(array: DeviceArray) -> dict[str, Any]:
    """The array's queued work has ended when this returns, since some consumers, such as MPI, use no stream."""
    array._lend()
    in_c_order = not array.size or array._outline().flags.c_contiguous
    return {
        "version": _NEWEST,
        "shape": array.shape,
        "typestr": array.dtype.str,
        "data": (array._address, not array._writable),
        "strides": None if in_c_order else array.strides,
        "stream": None,
    }
