"""What the parallel algorithms share: taking arrays in, choosing where to run, and making arrays for results."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import _native
from .._arrays import _protocols
from .._arrays._device_array import DeviceArray
from .._arrays._device_records import DeviceRecords
from .._context import _backends
from .._errors import GraphError


def array(thing: Any, what: str) -> Any:
    """`thing` as a device array or a NumPy array, which may have any number of dimensions."""
    found = _protocols.view(thing, what, any_rank=True)
    if found is None and isinstance(thing, list | tuple | range | int | float | complex):
        return array(np.asarray(thing), what)
    if found is None:
        raise TypeError(f"{what} takes an array, but was given an object of type `{type(thing).__name__}`")
    return found


def target(out: Any, shape: Sequence[int] | None = None, dtype: Any = None) -> Any:
    """The caller's array for a result, which must have this shape and this type if they are given."""
    if isinstance(out, list | tuple | range | int | float | complex | np.generic):
        raise TypeError(f"`out` takes an array, but was given an object of type `{type(out).__name__}`")
    found = array(out, "`out`")
    if shape is not None and found.shape != tuple(shape):
        raise ValueError(f"`out` has the shape {found.shape}, but must have the shape {tuple(shape)}")
    if dtype is not None and found.dtype != np.dtype(dtype):
        raise TypeError(f"`out` is an array of {found.dtype}, but must be one of {np.dtype(dtype)}")
    return found


class Place:
    """Where work runs: where its device arrays live, or else on the current back end, with results on the host."""

    def __init__(self, operands: Iterable[object], backend: str | None = None) -> None:
        arrays = (next(each._leaves()) if isinstance(each, DeviceRecords) else each for each in operands)
        home = next((each._backend for each in arrays if isinstance(each, DeviceArray)), None)
        self.on_device = home is not None
        self.backend = home if home and backend is None else _backends.resolve(backend)

    def empty(self, shape: Sequence[int], dtype: np.dtype[Any], kind: type | None = None) -> Any:
        """`kind` is the class of the records, if `dtype` has fields."""
        if not self.on_device:
            return np.empty(shape, dtype)
        if dtype.names:
            return DeviceRecords._made(dtype, kind, lambda _, field: self.empty(shape, field))
        return _native.allocate(self.backend, dtype.base, (*shape, *dtype.shape), False)


def common_shape(what: str, shapes: Sequence[tuple[int, ...]], outs: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
    """What operands of these shapes broadcast to. Each of the shapes `outs` must be that."""
    try:
        shape = np.broadcast_shapes(*shapes, *outs)
    except ValueError:
        listed = ", ".join(map(str, [*shapes, *outs]))
        raise ValueError(f"{what} was given arrays of the shapes {listed}, which do not broadcast") from None
    for out in outs:
        if out != shape:
            raise ValueError(f"`out` of {what} has the shape {out}, but the result has {shape}")
    return shape


def outs_of(out: Any) -> list[Any]:
    """The arrays that a vectorized function was given as `out`."""
    if isinstance(out, tuple) and not out:
        raise TypeError("`out` takes an array for each result, but was given an empty tuple")
    return [] if out is None else list(out) if isinstance(out, tuple) else [out]


def around(shape: Sequence[int], axis: int) -> tuple[int, int, int]:
    """The three axes that the engine takes for an array of more: those before `axis`, itself, and those after."""
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


class Reshaped:
    """Gives `out` as the engine takes it, with one to eight axes: a view if there is one, or else a stand-in."""

    def __init__(self, out: Any, shape: Sequence[int]) -> None:
        self.out, self.is_copy = out, False
        try:
            self.array = out if out.shape == shape else out.reshape(shape, **_no_copy(out))
        except ValueError:
            _check_copyable(out)
            self.array, self.is_copy = Place([out]).empty(shape, out.dtype), True

    def __enter__(self) -> Any:
        return self.array

    def __exit__(self, kind: object, *details: object) -> None:
        if self.is_copy and kind is None:
            self.out[...] = self.array.reshape(self.out.shape)
            _native.note_written(self.out)


def _no_copy(out: Any) -> dict[str, bool]:
    return {} if isinstance(out, DeviceArray) else {"copy": False}


def _check_copyable(x: Any) -> None:
    """NumPy would copy a host array at once, where a graph must copy it in every run."""
    if not isinstance(x, DeviceArray) and _native.is_recording():
        raise GraphError(
            f"a graph cannot record this for a host array of the shape {x.shape} and the strides {x.strides}\n"
            "  = help: pass a contiguous array or a device array, and take one axis at a time"
        )


def fits(x: Any) -> bool:
    """Whether the engine takes it as it is."""
    return 0 < x.ndim <= _native.MAX_RANK


def reshaped(x: Any, shape: Sequence[int]) -> Any:
    """As NumPy's `reshape`, which copies where it must."""
    try:
        return x if x.shape == shape else x.reshape(shape, **_no_copy(x))
    except ValueError:
        _check_copyable(x)
        return x.copy().reshape(shape)
