"""Arrays on any back end, and functions of them. A `backend` that is left out is the first array's."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import pykern as pk

from . import _buffers
from ._backends import device_name, get_backend, is_host
from ._growable import Array, checked, deliver, holding, unwrapped
from .config import get_config
from .profile import profile

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

# fmt: off
__all__ = [
    "Array", "get_backend", "wrap", "wrap_array", "to_device",
    "empty", "zeros", "ones", "empty_like", "zeros_like", "ones_like", "arange", "linspace",
    "minimum", "maximum", "sum", "dot", "trapz", "update_minmax_gpu", "cumsum", "diff",
    "where", "take", "take_bool", "align", "argsort", "sort_by_keys",
]
# fmt: on


def wrap_array(arr: Any, backend: str | None) -> Array:
    """An `Array` of `arr`. The CPU shares its memory. Elsewhere floats take the precision that `use_double` sets."""
    backend = get_backend(backend)
    if isinstance(arr, Array):
        if device_name(arr.backend) == device_name(backend):
            return arr
        arr = arr.get()
    if is_host(backend) or isinstance(arr, pk.DeviceArray):
        return holding(_buffers.on(backend, arr), backend)
    data = np.asarray(arr)
    if data.dtype.kind == "f":
        data = data.astype(np.float64 if get_config().use_double else np.float32)
    array = holding(data, backend)
    array.data = data
    return array


def wrap(*args: Any, backend: str | None = None) -> Any:
    """`wrap_array` of one array, or a list of those of several."""
    arrays = [wrap_array(each, backend) for each in args]
    return arrays[0] if len(arrays) == 1 else arrays


def to_device(array: np.ndarray, backend: str | None = "cython") -> Array:
    """Like `wrap`, but floats keep their precision."""
    return holding(np.asarray(array), get_backend(backend))


def empty(n: Any, dtype: DTypeLike, backend: str | None = "cython") -> Array:
    backend = get_backend(backend)
    return holding(_buffers.empty(n, dtype, backend), backend)


def zeros(n: Any, dtype: DTypeLike, backend: str | None = "cython") -> Array:
    backend = get_backend(backend)
    return holding(_buffers.zeros(n, dtype, backend), backend)


def ones(n: Any, dtype: DTypeLike, backend: str | None = "cython") -> Array:
    array = empty(n, dtype, backend)
    array.fill(1)
    return array


def _shape(array: Array) -> tuple[int, ...]:
    return checked(array)._elements.shape


def empty_like(x: Array, backend: str | None = None) -> Array:
    return empty(_shape(x), x.dtype, backend or x.backend)


def zeros_like(array: Array, backend: str | None = None) -> Array:
    return zeros(_shape(array), array.dtype, backend or array.backend)


def ones_like(array: Array, backend: str | None = None) -> Array:
    return ones(_shape(array), array.dtype, backend or array.backend)


def arange(
    start: float, stop: float, step: float, dtype: DTypeLike = np.int32, backend: str | None = "cython"
) -> Array:
    return to_device(np.arange(start, stop, step, dtype=dtype), backend)


def linspace(
    start: float,
    stop: float,
    num: int,
    dtype: DTypeLike = np.float64,
    backend: str | None = "opencl",
    endpoint: bool = True,
) -> Array:
    if not isinstance(num, numbers.Integral):
        raise TypeError(f"`num` must be an integer, not {num!r}")
    if num < 1:
        raise ValueError(f"`num` must be at least 1, not {num}")
    return to_device(np.linspace(start, stop, num, endpoint=endpoint, dtype=dtype), backend)


def _gathered(backend: str | None, *arrays: Any) -> tuple[Any, ...]:
    """The back end, and then each array's buffer there."""
    backend = backend or checked(arrays[0]).backend
    return backend, *(_buffers.on(backend, unwrapped(array)) for array in arrays)


def minimum(ary: Array, backend: str | None = None) -> Any:
    return _buffers.total(_gathered(backend, ary)[1], "min")


def maximum(ary: Array, backend: str | None = None) -> Any:
    return _buffers.total(_gathered(backend, ary)[1], "max")


def sum(ary: Array, backend: str | None = None) -> Any:
    return _buffers.total(_gathered(backend, ary)[1], "sum")


def update_minmax_gpu(
    ary_list: Sequence[Array], only_min: bool = False, only_max: bool = False, backend: str | None = None
) -> None:
    for array in ary_list:
        checked(array).update_min_max(only_min, only_max)


def dot(a: Array, b: Array, backend: str | None = None) -> Any:
    backend, left, right = _gathered(backend, a, b)
    if left.shape != right.shape:
        raise ValueError(f"`dot` was given arrays of the shapes {left.shape} and {right.shape}")
    return _buffers.dot(left, right)


def trapz(y: Array, x: Array | None = None, dx: float = 1.0, backend: str | None = None) -> Any:
    """The integral by the trapezoidal rule, over points at `x` or else `dx` apart."""
    if x is not None and len(x) != len(y):
        raise ValueError(f"`x` has {len(x)} elements, but `y` has {len(y)}")
    backend, heights = _gathered(backend, y)
    # Halving first keeps integers from overflowing.
    means = heights[:-1] * 0.5 + heights[1:] * 0.5
    if x is None:
        return _buffers.total(means, "sum") * dx
    _, points = _gathered(backend, x)
    return _buffers.dot(points[1:] - points[:-1], means)


@profile
def cumsum(ary: Array, backend: str | None = None, out: Array | None = None) -> Array:
    """The running sums, in the type of `out`; or else on the CPU in NumPy's, and elsewhere in the array's own."""
    backend, values = _gathered(backend, ary)
    dtype = None if out is None else out.dtype
    if is_host(backend):
        return deliver(np.cumsum(values, dtype=dtype), out, backend)
    if dtype is None:
        dtype = np.dtype(np.int32) if values.dtype == bool else values.dtype
    return deliver(pk.scan(_buffers.flat(values), "sum", dtype=dtype), out, backend)


def diff(a: Array, n: int, backend: str | None = None) -> Array:
    """The differences between neighbours, taken `n` times."""
    if n == 0:
        return a
    if not 0 < n < len(a):
        raise ValueError(f"an array of {len(a)} elements has no differences of order {n}")
    backend, values = _gathered(backend, a)
    for _ in range(n):
        values = values[1:] - values[:-1]
    return holding(values, backend)


def where(condition: Array, x: Array, y: Array, backend: str | None = None) -> Array:
    x, y = checked(x), checked(y)
    if backend is None and device_name(x.backend) != device_name(y.backend):
        raise TypeError(f"`x` is on {x.backend}, but `y` is on {y.backend}")
    if x.dtype != y.dtype:
        raise TypeError(f"`x` holds {x.dtype}, but `y` holds {y.dtype}")
    backend, *buffers = _gathered(backend or x.backend, condition, x, y)
    return holding(_buffers.where(*buffers), backend)


def take(ary: Array, indices: Array, backend: str | None = None, out: Array | None = None) -> Array:
    backend, values, picks = _gathered(backend, ary, indices)
    return deliver(_buffers.take(values, picks), out, backend)


def take_bool(ary: Array, condition: Array, backend: str | None = None) -> Array:
    """The elements where `condition` is not zero."""
    backend, values, kept = _gathered(backend, ary, condition)
    return holding(_buffers.compress(values, kept), backend)


def align(
    ary_list: Sequence[Array], order: Array, out_list: Sequence[Array] | None = None, backend: str | None = None
) -> list[Array]:
    """`take` of each array."""
    if out_list and len(out_list) != len(ary_list):
        raise ValueError(f"there are {len(ary_list)} arrays, but `out_list` has {len(out_list)}")
    backend, picks, *sources = _gathered(backend, order, *ary_list)
    # All are read before any is written, since an output may be another's input.
    taken = [_buffers.take(source, picks) for source in sources]
    return [deliver(each, out_list[k] if out_list else None, backend) for k, each in enumerate(taken)]


def _order(keys: Array, backend: str | None) -> Array:
    backend, values = _gathered(backend, keys)
    with pk.use_backend(device_name(backend)):
        return holding(pk.argsort(_buffers.flat(values)), backend)


def argsort(ary: Array, backend: str | None = None) -> Array:
    """The indices of a stable sort. As in compyle, `ary` is left sorted, and a NumPy array that it wrapped is not."""
    order = _order(checked(ary), backend)
    ary.set_data(take(ary, order, backend))
    return order


@profile
def sort_by_keys(
    ary_list: Sequence[Array],
    out_list: Sequence[Array] | None = None,
    key_bits: float | None = None,
    backend: str | None = None,
    use_radix_sort: bool = False,
) -> list[Array]:
    """Each array in the order that sorts the first. The sort is stable, and looks at all of a key's bits."""
    if len({checked(array).length for array in ary_list}) != 1:
        raise ValueError(f"arrays of the lengths {[array.length for array in ary_list]} cannot be sorted together")
    return align(ary_list, _order(ary_list[0], backend), out_list)
