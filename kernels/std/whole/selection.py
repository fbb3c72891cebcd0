"""Index arrays and masks.

`a` has the axes that they pick from first, and `first` of its other axes come before theirs in the result.
"""

import math

import native
import numpy as np
from pykern import atomic_max, i64

# Fewer elements of a mask are not worth a work-item of their own.
SHORTEST_PART = 1024


def selected(a, indices, first):
    if is_one_mask(indices):
        return in_place_of_axes(compressed(a, indices[0]), 1, first)
    places = positions_in(a, indices)
    if len(places) < a.ndim and not a.size:
        # No element will be read, but NumPy checks the indices even so.
        native.in_order(lambda *at: native.checked(a, *(native.at(index, *at) for index in places)), places[0].shape)
    return in_place_of_axes(gathered(a, places), places[0].ndim, first)


def is_one_mask(indices):
    return len(indices) == 1 and indices[0].dtype == np.bool_


def in_place_of_axes(a, picked, first):
    return a.transpose((*range(picked, picked + first), *range(picked), *range(picked + first, a.ndim)))


def positions_in(a, indices):
    """An array of integers for each axis that is picked from, all in one shape."""
    places = ()
    for index in indices:
        if index.dtype == np.bool_:
            require_shape(index, a.shape[len(places) :])
            places += nonzero(index)
        else:
            places += (index,)
    shape = native.broadcast_shape(*(index.shape for index in places))
    return tuple(native.broadcast(index, shape) for index in places)


def require_shape(mask, shape):
    """NumPy lets an empty axis of a mask stand for one of any length."""
    for axis in range(mask.ndim):
        native.require_length(mask.shape[axis] or shape[axis], shape[axis])


def gathered(array, places):
    count, rank, rest = len(places), places[0].ndim, array.shape[len(places) :]
    spread = tuple(native.expand(index, tuple(range(rank, rank + len(rest)))) for index in places)
    return native.map(lambda *at: native.at(array[at[:count]], *at[count:]), *spread, *native.ramps(rest))


def take(a, indices, axis=None):
    source, along = (np.ravel(a), 0) if axis is None else (a, native.axes(axis, a.ndim)[0])
    if not np.ndim(indices):
        return np.moveaxis(source, along, 0)[indices].copy() if source.ndim > 1 else source[indices]
    return selected(np.moveaxis(source, along, 0), (native.as_array(indices).astype(i64),), along)


def store_selected(a, indices, first, value):
    if is_one_mask(indices) and not np.ndim(value):
        require_shape(indices[0], a.shape)
        mask, number = native.expand(indices[0], tuple(range(indices[0].ndim, a.ndim))), a.dtype.type(value)
        if mask.size:
            a[...] = np.where(mask, number, a)
    elif is_one_mask(indices):
        require_shape(indices[0], a.shape)
        expand(a, apart_from(a, indices[0]), first, value)
    else:
        scatter(a, tuple(apart_from(a, index) for index in positions_in(a, indices)), first, value)


def require_shapes(arrays, mask):
    for a in arrays:
        require_shape(mask, a.shape)


def store_where(arrays, mask, value):
    """Writes the first of the arrays where the mask holds. The value has been worked out from all of their elements."""
    require_shapes(arrays, mask)
    target = arrays[0]
    target[...] = np.where(mask, value.astype(target.dtype), target)


def apart_from(target, a):
    """`a` in memory that no write to `target` can change."""
    if not np.ndim(a):
        return a
    result = native.stored(a)
    if native.is_stored(a) and native.may_share(result, target):
        result = native.stored(a.copy())
    return result


def values_for(a, picked, shape, first, value):
    """The right side of an assignment, with the axes of the indices first."""
    rest = a.shape[picked:]
    values = native.broadcast(apart_from(a, value), (*rest[:first], *shape, *rest[first:]))
    if not np.ndim(values):
        return values
    return values.transpose((*range(first, first + len(shape)), *range(first), *range(first + len(shape), values.ndim)))


def scatter(array, places, first, value):
    """Of several values for one element, the last is kept."""
    shape, rest = places[0].shape, array.shape[len(places) :]
    values = values_for(array, len(places), shape, first, value)

    def place(at):
        return tuple(native.at(index, *at[: len(shape)]) for index in places)

    def store(*at):
        native.put(native.checked(array, *place(at)), at[len(shape) :], native.at(values, *at))

    if not native.on_device():
        native.in_order(store, shape + rest)
    elif not np.ndim(value):
        native.launch(store, shape + rest)
    else:
        last = native.stored(np.full(array.shape[: len(places)], -1, i64))

        def turn(at):
            return sum(at[k] * math.prod(shape[k + 1 :]) for k in range(len(shape)))

        def store_last(*at):
            if last[place(at)] == turn(at):
                store(*at)

        native.launch(lambda *at: atomic_max(last, place(at), turn(at)), shape)
        native.launch(store_last, shape + rest)


def ufunc_at(function, array, indices, b):
    """Each update sees those before it, so one work-item makes them all."""
    given = indices if isinstance(indices, tuple) and native.holds_arrays(indices) else (indices,)
    places = tuple(apart_from(array, index) for index in positions_in(array, tuple(native.as_array(k) for k in given)))
    shape, rest = places[0].shape, array.shape[len(places) :]
    values = values_for(array, len(places), shape, 0, b)

    def update(*at):
        row, within = (
            native.checked(array, *(native.at(index, *at[: len(shape)]) for index in places)),
            at[len(shape) :],
        )
        native.put(row, within, function(native.at(row, *within), native.at(values, *at)))

    native.in_order(update, shape + rest)


def starts_of(mask):
    """Cuts a mask into parts, in C order. Gives how many of its elements hold before each part, and then in all."""
    parts = 1 if native.is_small(mask.size) else native.parts_for(1, mask.size // SHORTEST_PART)
    starts = np.empty(parts + 1, i64)

    def count(part):
        found = 0
        for row in range(*rows_of(mask, part, parts)):
            line, start, stop = line_of(mask, part, parts, row)
            for k in range(start, stop):
                found += int(native.at(line, k))
        native.put(starts, (part + 1,), found)

    def add_up():
        total = i64(0)
        for part in range(parts + 1):
            total += native.at(starts, part) if part else 0
            native.put(starts, (part,), total)

    native.each_part(count, parts, mask.size)
    native.in_order(add_up, ())
    return starts, int(native.at(starts, parts))


def rows_of(mask, part, parts):
    start, stop = native.span_of(part, parts, mask.size)
    width = max(mask.shape[-1], 1)
    return native.divide(start, width), native.divide(stop + width - 1, width)


def line_of(mask, part, parts, row):
    """A row of a mask, and where a part of it starts and stops there."""
    (start, stop), width = native.span_of(part, parts, mask.size), mask.shape[-1]
    line = native.at(mask, *native.unravel(row, mask.shape[:-1]))
    return line, max(start - row * width, 0), min(stop - row * width, width)


def each_found(mask, starts, visit, elements):
    """Calls `visit` with the number and the position of each element that holds."""
    parts = len(starts) - 1

    def walk(part):
        number, end = int(native.at(starts, part)), int(native.at(starts, part + 1))
        for row in range(*rows_of(mask, part, parts)):
            line, start, stop = line_of(mask, part, parts, row)
            outer = native.unravel(row, mask.shape[:-1])
            for k in range(start, stop):
                # This also holds if another thread of the program changes the mask.
                if number == end:
                    break
                if native.at(line, k):
                    visit(number, (*outer, k))
                    number += 1

    native.each_part(walk, parts, elements)


def compressed(a, mask):
    require_shape(mask, a.shape)
    starts, count = starts_of(mask)
    result = np.empty((count, *a.shape[mask.ndim :]), a.dtype)

    def copy(number, at):
        native.in_order(lambda *rest: native.put(result, (number, *rest), native.at(a, *at, *rest)), result.shape[1:])

    each_found(mask, starts, copy, mask.size + result.size)
    return result


def expand(a, mask, first, value):
    starts, count = starts_of(mask)
    values = values_for(a, mask.ndim, (count,), first, value)

    def copy(number, at):
        native.in_order(lambda *rest: native.put(a, (*at, *rest), native.at(values, number, *rest)), values.shape[1:])

    each_found(mask, starts, copy, mask.size + values.size)


def argwhere(a):
    mask = native.as_array(a).astype(np.bool_, copy=False)
    starts, count = starts_of(mask)
    result = np.empty((count, mask.ndim), i64)

    def note(number, at):
        for axis in range(len(at)):
            native.put(result, (number, axis), at[axis])

    each_found(mask, starts, note, mask.size)
    return result


def nonzero(a):
    positions = argwhere(a)
    return tuple(positions[:, axis] for axis in range(np.ndim(a)))


def flatnonzero(a):
    return nonzero(native.flat(native.as_array(a)))[0]
