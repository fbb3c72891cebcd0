"""What an `Array` holds as `dev`: a NumPy array on the CPU, and elsewhere a device array that acts much like one."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

import pykern as pk

from .. import _native
from .._algorithms._operands import reshaped
from .._algorithms._reduce import Reduction
from ._backends import device_name, is_host

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def _operator(function: Callable[[Any, Any], Any]) -> tuple[Any, Any, Any]:
    """Its plain, reflected and in-place methods."""
    each = pk.vectorize(function)
    return (
        lambda self, other: adopt(each(self, other)),
        lambda self, other: adopt(each(other, self)),
        lambda self, other: (each(self, other, out=self), self)[1],
    )


class DeviceBuffer(pk.DeviceArray):
    """A device array with the methods that programs use most on PyOpenCL's and PyCUDA's."""

    # NumPy's scalars must leave arithmetic to this class.
    __array_priority__ = 1.0

    __add__, __radd__, __iadd__ = _operator(lambda a, b: a + b)
    __sub__, __rsub__, __isub__ = _operator(lambda a, b: a - b)
    __mul__, __rmul__, __imul__ = _operator(lambda a, b: a * b)
    __truediv__, __rtruediv__, __itruediv__ = _operator(lambda a, b: a / b)

    def get(self) -> np.ndarray:
        return self.numpy()

    def set(self, ary: np.ndarray) -> None:
        self[...] = np.asarray(ary, self.dtype)

    def copy(self) -> DeviceBuffer:
        return adopt(super().copy())

    def _like(self, change: Callable[[np.ndarray], np.ndarray]) -> DeviceBuffer:
        return adopt(super()._like(change))


Buffer = np.ndarray | DeviceBuffer


def adopt(array: Any) -> Any:
    """A new array, which nothing else holds, as a buffer."""
    if isinstance(array, pk.DeviceArray):
        array.__class__ = DeviceBuffer
    return array


def zeros(shape: Any, dtype: DTypeLike, backend: str) -> Buffer:
    return np.zeros(shape, dtype) if is_host(backend) else adopt(pk.zeros(shape, dtype, device_name(backend)))


def empty(shape: Any, dtype: DTypeLike, backend: str) -> Buffer:
    return np.empty(shape, dtype) if is_host(backend) else adopt(pk.empty(shape, dtype, device_name(backend)))


def on(backend: str, array: Any) -> Buffer:
    """The array where `backend` can use it. It is shared if it is there already."""
    if is_host(backend):
        return np.asarray(array)
    there = pk.asarray(array, backend=device_name(backend))
    return there if isinstance(there, DeviceBuffer) else adopt(there[...])


def flat(buffer: Any) -> Any:
    """Its elements as one row, for reading: they are copied where they must be."""
    return buffer if buffer.ndim == 1 else reshaped(buffer, (buffer.size,))


def flat_view(buffer: Any) -> Any:
    """Its own memory as one row, which is how compyle's kernels index every array."""
    if buffer.ndim == 1:
        return buffer
    try:
        return buffer.reshape(-1, copy=False) if isinstance(buffer, np.ndarray) else buffer.reshape(-1)
    except ValueError:
        raise ValueError(
            f"an array of the shape {buffer.shape} and the strides {buffer.strides} cannot be written as one row\n"
            "  = help: wrap a copy that is in C order"
        ) from None


def store(target: Buffer, source: Any) -> None:
    """Copies a number or an array from anywhere, converting it as NumPy would."""
    if getattr(source, "dtype", None) != target.dtype:
        source = np.asarray(source).astype(target.dtype) if np.ndim(source) else np.array(source, target.dtype)
    target[...] = source
    if isinstance(target, np.ndarray):
        _native.note_written(target)


def _like(buffer: DeviceBuffer, length: int, dtype: DTypeLike | None = None) -> DeviceBuffer:
    return adopt(pk.zeros(length, buffer.dtype if dtype is None else dtype, buffer.backend))


@pk.kernel
def _gather(indices, out, values):  # type: ignore[no-untyped-def]
    i = pk.global_id(0)
    out[i] = values[indices[i]]


@pk.kernel
def _pack(kept, ends, values, out):  # type: ignore[no-untyped-def]
    i = pk.global_id(0)
    if kept[i]:
        out[ends[i] - 1] = values[i]


@pk.kernel
def _mark(indices, marks):  # type: ignore[no-untyped-def]
    marks[indices[pk.global_id(0)]] = 1


_as_flag = pk.vectorize(lambda x: pk.i32(x != 0))
_as_opposite_flag = pk.vectorize(lambda x: pk.i32(x == 0))
_choose = pk.vectorize(lambda condition, x, y: x if condition else y)
_COMPARISONS = {
    np.less: pk.vectorize(lambda a, b: pk.i32(a < b)),
    np.less_equal: pk.vectorize(lambda a, b: pk.i32(a <= b)),
    np.greater: pk.vectorize(lambda a, b: pk.i32(a > b)),
    np.greater_equal: pk.vectorize(lambda a, b: pk.i32(a >= b)),
    np.equal: pk.vectorize(lambda a, b: pk.i32(a == b)),
    np.not_equal: pk.vectorize(lambda a, b: pk.i32(a != b)),
}


def compare(comparison: Any, buffer: Buffer, other: Any) -> Buffer:
    """One of NumPy's comparisons, giving 0 or 1 in 32 bits."""
    if isinstance(buffer, np.ndarray):
        return comparison(buffer, other).astype(np.int32)
    return adopt(_COMPARISONS[comparison](buffer, other))


def where(condition: Buffer, x: Buffer, y: Buffer) -> Buffer:
    return np.where(condition, x, y) if isinstance(x, np.ndarray) else adopt(_choose(condition, x, y))


def total(buffer: Buffer, op: str) -> Any:
    """The `"sum"`, `"min"` or `"max"`, in NumPy's type."""
    if isinstance(buffer, np.ndarray):
        return getattr(buffer, op)()
    return pk.reduce(flat(buffer), op, dtype=getattr(np.zeros(1, buffer.dtype), op)().dtype)


@functools.cache
def _products(dtype: np.dtype[Any]) -> Reduction:
    return Reduction("sum", lambda i, a, b: a[i] * b[i], dtype)


def dot(a: Buffer, b: Buffer) -> Any:
    return np.dot(a, b) if isinstance(a, np.ndarray) else _products(np.result_type(a.dtype, b.dtype))(flat(a), flat(b))


def _launch_at(indices: Any, length: int, kernel: pk.Kernel, *args: Any) -> None:
    """Launches a kernel for each of a user's indices, and fails as NumPy would."""
    try:
        kernel(flat(indices), *args)
        pk.synchronize(indices.backend)
    except pk.KernelFault as fault:
        raise IndexError(f"an index is out of bounds for an array of {length} elements") from fault


def _check_indices(indices: Buffer) -> None:
    if indices.dtype.kind not in "iu":
        raise TypeError(f"indices must be integers, but these are {indices.dtype}")


def take(values: Buffer, indices: Buffer) -> Buffer:
    _check_indices(indices)
    if isinstance(values, np.ndarray):
        return np.take(values, np.asarray(indices, np.intp))
    out = _like(values, indices.size)
    _launch_at(indices, values.size, _gather, out, flat(values))
    return adopt(out.reshape(indices.shape))


def put(values: Buffer, key: Any, source: Any) -> None:
    """`values[key] = source`. On a device, a key that picks elements goes through the host."""
    if isinstance(values, np.ndarray):
        values[key] = source
        _native.note_written(values)
    elif isinstance(key, list) or getattr(key, "ndim", 0) > 0:
        host = values.numpy()
        host[key if isinstance(key, list) else np.asarray(key)] = source
        values[...] = host
    else:
        store(adopt(values._part(key)), source)


def compress(values: Buffer, condition: Buffer) -> Buffer:
    """The values where `condition` is not zero."""
    if condition.size != values.size:
        raise ValueError(f"the condition has {condition.size} elements, but the array has {values.size}")
    if isinstance(values, np.ndarray):
        return values.ravel()[np.ravel(condition) != 0]
    kept = _as_flag(flat(condition))
    ends = pk.scan(kept, "sum", dtype=np.int64)
    out = _like(values, int(ends[-1]) if ends.size else 0)
    _pack(kept, ends, flat(values), out)
    return out


def without(values: Buffer, indices: Buffer) -> Buffer:
    """The values but those at `indices`, which may repeat."""
    _check_indices(indices)
    if isinstance(values, np.ndarray):
        return np.delete(values, indices)
    marks = _like(values, values.size, np.int32)
    _launch_at(indices, values.size, _mark, marks)
    return compress(values, _as_opposite_flag(marks))
