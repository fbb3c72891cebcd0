"""Views of memory that a protocol has described by its address. `owner` keeps it alive, and no strides mean C order."""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._values._tensors import is_element_type

if TYPE_CHECKING:
    from ._device_array import DeviceArray

Axes = tuple[int, ...]


def host_array(
    address: int, dtype: np.dtype[Any], shape: Axes, strides: Axes | None, writable: bool, owner: object
) -> np.ndarray:
    if not _has_elements(address, shape):
        return np.empty(shape, dtype)
    interface = {"version": 3, "data": (address, not writable), "typestr": dtype.str, "shape": shape}
    # A launch follows `__pykern_owner__` to find a tensor that it must mark as written.
    return np.asarray(SimpleNamespace(__array_interface__=interface | {"strides": strides}, __pykern_owner__=owner))


def cuda_array(
    backend: _native.Backend,
    address: int,
    dtype: np.dtype[Any],
    shape: Axes,
    strides: Axes | None,
    writable: bool,
    owner: object,
    stream: int | None,
) -> DeviceArray:
    """`stream` is where its library works, if that is known."""
    _has_elements(address, shape)
    if problem := dtype_problem(dtype):
        raise TypeError(f"it holds {problem}")
    if strides is None:
        strides = tuple(dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    return _native.borrow(backend, address, dtype, (shape, strides), writable, owner, stream)


def dtype_problem(dtype: np.dtype[Any]) -> str | None:
    if is_element_type(dtype):
        return None
    if dtype.char in "gG":
        return f"long double ({dtype.name}), which no back end has\n  = help: convert it to float64 or complex128"
    if dtype.kind in "iufc":
        return f"{dtype.name} in big-endian byte order\n  = help: convert it with `.astype(np.{dtype.name})`"
    return f"the dtype {dtype}, but kernels have only booleans, integers, floats and complex numbers"


def _has_elements(address: int, shape: Axes) -> bool:
    if any(extent < 0 for extent in shape):
        raise ValueError(f"its shape is {shape}")
    if not address and all(shape):
        raise ValueError("it has elements, but its address is null")
    return all(shape)
