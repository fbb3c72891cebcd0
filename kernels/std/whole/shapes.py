"""Functions that rearrange elements. Each gives a view where NumPy does."""

import math

import native
import numpy as np


def size(a):
    return math.prod(np.shape(a))


def reshape(a, *shape):
    given = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
    source = native.stored(native.as_array(a))
    known, unknown = math.prod(max(length, 1) if length else 0 for length in given), sum(length < 0 for length in given)
    if unknown > 1 or (known == 0 or source.size % known != 0 if unknown else known != source.size):
        raise ValueError("the array cannot be given this shape")
    lengths = tuple(source.size // known if length < 0 else length for length in given)
    is_view, result = native.reshaped(source, lengths)
    if not is_view:
        result = copy_in_shape(source, lengths)
    return result


def copy_in_shape(a, shape):
    _, result = native.reshaped(native.stored(a.copy()), shape)
    return result


def flatten(a):
    return copy_in_shape(a, (a.size,))


def ravel(a):
    source = native.as_array(a)
    if not native.is_stored(source):
        return source if source.ndim == 1 else flatten(source)
    is_view, result = native.reshaped(source, (source.size,))
    if not is_view or (source.size > 1 and not native.is_forward(result)):
        result = flatten(source)
    return result


def ascontiguousarray(a, dtype=None):
    source = native.as_array(np.asarray(a, dtype))
    _, result = native.reshaped(native.stored(ravel(source)), source.shape)
    return result


def expand_dims(a, axis):
    return native.expand(a, axis)


def squeeze(a, axis=None):
    if axis is None:
        raise TypeError("`squeeze` needs an `axis`, since the number of dimensions is fixed while compiling")
    axes = native.axes(axis, a.ndim)
    if any(a.shape[k] != 1 for k in axes):
        raise ValueError("an axis that is squeezed out must have a length of one")
    return native.at(a.transpose(axes + tuple(k for k in range(a.ndim) if k not in axes)), *(0 for _ in axes))


def swapaxes(a, axis1, axis2):
    (one,), (other,) = native.axes(axis1, a.ndim), native.axes(axis2, a.ndim)
    return a.transpose(tuple(other if k == one else one if k == other else k for k in range(a.ndim)))


def moveaxis(a, source, destination):
    return native.from_last(native.with_last(a, source), destination)


def broadcast_to(array, shape):
    """NumPy's view is read-only, so nothing can tell it from this copy but a later write to `array`."""
    return np.full(shape, array)


def atleast_1d(a):
    return native.as_array(a)


def atleast_2d(a):
    source = native.as_array(a)
    return source[None] if source.ndim == 1 else source


def diagonal(a, offset=0, axis1=0, axis2=1):
    axes = native.axes((axis1, axis2), a.ndim)
    matrices = native.stored(a).transpose(tuple(k for k in range(a.ndim) if k not in axes) + axes)
    corner = matrices[..., max(-offset, 0) :, max(offset, 0) :]
    return native.diagonal(corner, min(corner.shape[-2:]))


def flip(m, axis=None):
    result = native.as_array(m)
    for own in native.axes(axis, result.ndim):
        result = native.from_last(native.with_last(result, own)[..., ::-1], own)
    return result


def fliplr(m):
    return m[:, ::-1]


def flipud(m):
    return m[::-1]


def picked_along(a, axis, length, source_of):
    """Along one axis of the result, place `k` has what is at `source_of(k)` in `a`."""
    lines = native.with_last(a, axis)
    places = native.ramps((*lines.shape[:-1], length))
    return native.from_last(native.map(lambda *at: native.at(lines, *at[:-1], source_of(at[-1])), *places), axis)


def roll(a, shift, axis=None):
    if axis is None:
        return reshape(roll_along(ravel(a), shift, 0), a.shape) if a.ndim > 1 else roll_along(a, shift, 0)
    result, axes = a, axis if isinstance(axis, tuple) else (axis,)
    if isinstance(shift, tuple) and len(shift) != len(axes):
        raise TypeError("`roll` takes one shift, or one for each axis")
    for k in range(len(axes)):
        result = roll_along(result, shift[k] if isinstance(shift, tuple) else shift, axes[k])
    return result


def roll_along(a, shift, axis):
    length = a.shape[axis]
    by = int(shift) % max(length, 1)
    return picked_along(a, axis, length, lambda k: k - by + (length if k < by else 0))


def repeat(a, repeats, axis=None):
    if np.ndim(repeats):
        raise TypeError("`repeat` takes one count for all elements")
    source, along = (ravel(a), 0) if axis is None else (a, axis)
    (count,) = native.lengths(repeats)
    return picked_along(source, along, source.shape[along] * count, lambda k: native.divide(k, max(count, 1)))


def tile(A, reps):
    source, counts = native.as_array(A), native.lengths(reps)
    result = native.expand(source, tuple(range(len(counts) - source.ndim)))
    for k in range(len(counts)):
        result = tile_along(result, counts[k], k - len(counts))
    return result


def tile_along(a, count, axis):
    length = a.shape[axis]
    return picked_along(a, axis, length * count, lambda k: native.remainder(k, max(length, 1)))


def pad(array, pad_width, mode="constant", *, constant_values=0):
    if mode not in ("constant", "edge", "wrap", "reflect") or np.ndim(constant_values):
        raise TypeError('the mode of `pad` is "constant" with one value, "edge", "wrap" or "reflect"')
    given = pad_width if isinstance(pad_width, tuple) else (pad_width,)
    pairs = given if isinstance(given[0], tuple) else (given,)
    result = array
    for axis in range(array.ndim):
        widths = pairs[axis if len(pairs) > 1 else 0]
        result = pad_along(result, native.lengths((widths[0], widths[-1])), axis, mode, constant_values)
    return result


def pad_along(a, widths, axis, mode, constant):
    (before, after), length = widths, a.shape[axis]
    if mode == "constant":
        lines, value = native.with_last(a, axis), a.dtype.type(constant)

        def element(*at):
            return native.at(lines, *at[:-1], at[-1] - before) if before <= at[-1] < before + length else value

        return native.from_last(native.map(element, *native.ramps((*lines.shape[:-1], before + length + after))), axis)
    if length == 0 and before + after > 0:
        raise ValueError("an empty axis can be padded only with a constant")

    def source_of(k):
        if mode == "edge":
            return min(max(k - before, 0), length - 1)
        if mode == "wrap":
            return (k - before) % max(length, 1)
        return length - 1 - abs((k - before) % max(2 * length - 2, 1) - (length - 1))

    return picked_along(a, axis, before + length + after, source_of)


def diff(a, n=1, axis=-1):
    lines = native.with_last(native.as_array(a), axis)
    for _ in tuple(range(n)):
        lines = lines[..., 1:] != lines[..., :-1] if lines.dtype == np.bool_ else lines[..., 1:] - lines[..., :-1]
    return native.from_last(lines, axis)


def concatenate(arrays, axis=0, *, dtype=None):
    if not isinstance(arrays, tuple) or not len(arrays):
        raise TypeError("the arrays to join must be in a tuple or a list of a constant length")
    parts = tuple(ravel(part) if axis is None else native.as_array(part) for part in arrays)
    if False in tuple(part.ndim == parts[0].ndim for part in parts):
        raise TypeError("the arrays to join must have the same number of dimensions")
    (along,) = native.axes(0 if axis is None else axis, parts[0].ndim)
    for part in parts[1:]:
        for k in tuple(k for k in range(part.ndim) if k != along):
            native.require_length(part.shape[k], parts[0].shape[k])
    shape = (*parts[0].shape[:along], sum(part.shape[along] for part in parts), *parts[0].shape[along + 1 :])
    ty = np.result_type(*(parts[k].dtype if np.ndim(arrays[k]) else arrays[k] for k in range(len(parts))))
    result, start = np.empty(shape, native.dtype(dtype, ty)), 0
    for part in parts:
        stop = start + part.shape[along]
        native.from_last(native.with_last(result, along)[..., start:stop], along)[...] = part
        start = stop
    return result


def append(arr, values, axis=None):
    return concatenate((native.as_array(arr), native.as_array(values)), axis)


def stack(arrays, axis=0, *, dtype=None):
    if isinstance(arrays, tuple) and not native.holds_arrays(arrays):
        return np.moveaxis(np.array(arrays, dtype), 0, axis)
    return concatenate(tuple(native.expand(native.as_array(part), axis) for part in arrays), axis, dtype=dtype)


def vstack(tup):
    return concatenate(tuple(atleast_2d(part) for part in tup))


def hstack(tup):
    return concatenate(tuple(native.as_array(part) for part in tup), 1 if np.ndim(tup[0]) > 1 else 0)


def dstack(tup):
    parts = tuple(atleast_2d(part) for part in tup)
    return concatenate(tuple(part[:, :, None] if part.ndim == 2 else part for part in parts), 2)


def column_stack(tup):
    parts = tuple(native.as_array(part) for part in tup)
    return concatenate(tuple(part[:, None] if part.ndim == 1 else part for part in parts), 1)
