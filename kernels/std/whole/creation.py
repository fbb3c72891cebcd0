"""Functions that make an array. One whose elements follow a rule is lazy."""

import math

import native
import numpy as np
from pykern import f64, i64


def empty(shape, dtype=None):
    return native.allocate(shape, native.dtype(dtype, f64), False)


def zeros(shape, dtype=None):
    return native.allocate(shape, native.dtype(dtype, f64), True)


def ones(shape, dtype=None):
    return full(shape, 1, native.dtype(dtype, f64))


def full(shape, fill_value, dtype=None):
    shape = native.lengths(shape)
    if not len(shape):
        raise TypeError("an array has 1 to 8 dimensions")
    if np.ndim(fill_value):
        values = native.broadcast(native.as_array(fill_value), shape)
        return values.astype(native.dtype(dtype, values.dtype))
    value = native.dtype(dtype, fill_value.dtype)(fill_value)
    return native.map(lambda _, value: value, native.broadcast(native.ramp(1), shape), value)


def empty_like(a, dtype=None, *, shape=None):
    return empty(*like(a, dtype, shape))


def zeros_like(a, dtype=None, *, shape=None):
    return zeros(*like(a, dtype, shape))


def ones_like(a, dtype=None, *, shape=None):
    return ones(*like(a, dtype, shape))


def full_like(a, fill_value, dtype=None, *, shape=None):
    shape, dtype = like(a, dtype, shape)
    return full(shape, fill_value, dtype)


def like(a, dtype, shape):
    return np.shape(a) if shape is None else shape, native.dtype(dtype, native.as_array(a).dtype)


def array(object, dtype=None):
    if native.holds_arrays(object):
        rows = np.stack(object)
        return rows if dtype is None else rows.astype(dtype)
    if isinstance(object, tuple) and not len(object):
        return empty(0, dtype)
    return native.stored(native.in_order(lambda: np.array(object, dtype), ()))


def arange(start, stop=None, step=1, dtype=None):
    if stop is None:
        first, end = 0, start
    else:
        first, end = start, stop
    if step == 0:
        raise ZeroDivisionError("the step of `arange` is zero")
    if np.issubdtype(np.result_type(first, end, step), np.integer):
        values = native.ramp(len(range(first, end, step))) * i64(step) + i64(first)
        return values if dtype is None else values.astype(dtype)
    count = max(math.ceil((f64(end) - f64(first)) / f64(step)), 0)
    # NumPy steps by the difference of the first two elements.
    ty = native.dtype(dtype, f64)
    return ty(first) + native.ramp(count).astype(ty) * (ty(first + step) - ty(first))


def linspace(start, stop, num=50, endpoint=True, *, dtype=None):
    if np.ndim(start) or np.ndim(stop):
        raise TypeError("`linspace` goes from one number to another")
    (num,) = native.lengths(num)
    ty = np.result_type(start, stop, 1.0)
    first, last, gaps = ty(start), ty(stop), max(num - 1 if endpoint else num, 1)
    step, end = (last - first) / gaps, num - 1 if endpoint and num > 1 else -1
    values = native.map(lambda k: last if k == end else ty(k) * step + first, native.ramp(num))
    if dtype is None:
        return values
    return (np.floor(values) if np.issubdtype(dtype, np.integer) else values).astype(dtype)


def eye(N, M=None, k=0, dtype=None):
    return (diagonals(N, N if M is None else M) == k).astype(native.dtype(dtype, f64))


def identity(n, dtype=None):
    return eye(n, None, 0, dtype)


def tri(N, M=None, k=0, dtype=None):
    return (diagonals(N, N if M is None else M) <= k).astype(native.dtype(dtype, f64))


def triu(m, k=0):
    return np.where(diagonals(*square(m).shape[-2:]) >= k, m, m.dtype.type(0))


def tril(m, k=0):
    return np.where(diagonals(*square(m).shape[-2:]) <= k, m, m.dtype.type(0))


def square(m):
    """A vector stands for each row of a square matrix."""
    return native.broadcast(m, (len(m), len(m))) if m.ndim == 1 else m


def diagonals(rows, columns):
    """How far each element of a matrix lies above the main diagonal."""
    rows, columns = native.lengths((rows, columns))
    return native.ramp(columns) - native.ramp(rows)[:, None]


def diag(v, k=0):
    values = native.as_array(v)
    if values.ndim == 2:
        return np.diagonal(values, k)
    if values.ndim != 1:
        raise TypeError("`diag` takes a vector or a matrix")
    matrix = zeros((len(values) + abs(k),) * 2, values.dtype)
    np.diagonal(matrix, k)[:] = values
    return matrix


def meshgrid(*xi, indexing="xy"):
    lines = tuple(np.ravel(line) for line in xi)
    if indexing == "xy" and len(lines) > 1:
        first, second, *rest = along_axes(lines[1], lines[0], *lines[2:])
        return tuple(grid.copy() for grid in (second, first, *rest))
    return tuple(grid.copy() for grid in along_axes(*lines))


def mgrid(*slices):
    lines = tuple(grid_line(*bounds) for bounds in slices)
    return lines[0] if len(lines) == 1 else np.stack(along_axes(*lines))


def grid_line(start, stop, step):
    first = 0 if start is None else start
    if isinstance(step, complex):
        return linspace(first, stop, int(abs(step)))
    return arange(first, stop, 1 if step is None else step)


def along_axes(*lines):
    """Each line along an axis of its own, repeated along the others."""
    shape, rank = tuple(len(line) for line in lines), len(lines)
    others = tuple(tuple(k for k in range(rank) if k != axis) for axis in range(rank))
    return tuple(native.broadcast(native.expand(lines[axis], others[axis]), shape) for axis in range(rank))
