"""Reductions and running totals. How work is divided depends on shapes and steps alone, so a result never varies."""

import builtins
import math

import native
import numpy as np
from pykern import f32, f64, i64, u64

# The floats that are added one after another, as many as in each of NumPy's running sums. Such runs are then added with
# their rounding errors kept, so the error does not grow with the count.
RUN = 16
# A long row gives each of its lanes this many terms.
TERMS_PER_LANE = 16
# A CPU reduces so many long rows at a time, so that their shares stay in the second cache.
ROWS_AT_A_TIME = 1 << 11
# Fewer terms for each work-item would leave too many shares to combine.
FEWEST_TERMS = 128
# The work-items in each launch that goes down columns. Their shares stay in the second cache.
BAND = 1 << 14
# The rows that each of them adds in one launch. From main memory, a CPU cannot fetch ahead in many at once.
CACHED_ROWS, UNCACHED_ROWS, MOST_CACHED = RUN, 8, 1 << 22


def sum(a, axis=None, dtype=None, *, keepdims=False):
    ty = native.dtype(dtype, sum_type(a))
    terms = native.as_array(a).astype(ty, copy=False)
    if ty == np.float16:
        return reduce(terms.astype(f32), axis, keepdims, None, f32(0)).astype(ty)
    return reduce(terms, axis, keepdims, None if np.issubdtype(ty, np.inexact) else np.add, ty(0))


def sum_type(a):
    ty = native.as_array(a).dtype
    return ty if np.issubdtype(ty, np.inexact) else u64 if np.issubdtype(ty, np.unsignedinteger) else i64


def prod(a, axis=None, dtype=None, *, keepdims=False):
    ty = native.dtype(dtype, sum_type(a))
    return reduce(native.as_array(a).astype(ty, copy=False), axis, keepdims, np.multiply, ty(1))


def min(a, axis=None, *, keepdims=False):
    return reduce(not_empty(a, axis), axis, keepdims, np.minimum, limit(a, 1))


def max(a, axis=None, *, keepdims=False):
    return reduce(not_empty(a, axis), axis, keepdims, np.maximum, limit(a, -1))


def not_empty(a, axis):
    terms = native.as_array(a)
    if builtins.any(terms.shape[k] == 0 for k in native.axes(axis, terms.ndim)):
        raise ValueError("an empty array has no least or greatest element")
    return terms


def limit(a, sign):
    """The greatest value that an element can have, or with a negative sign the least."""
    ty = native.as_array(a).dtype
    if ty == np.bool_:
        return ty(sign > 0)
    if np.issubdtype(ty, np.integer):
        return native.most(ty) if sign > 0 else native.least(ty)
    return ty(complex(sign * math.inf, sign * math.inf) if np.issubdtype(ty, np.complexfloating) else sign * math.inf)


def any(a, axis=None, *, keepdims=False):
    return reduce(native.as_array(a).astype(np.bool_), axis, keepdims, np.logical_or, np.bool_(False))


def all(a, axis=None, *, keepdims=False):
    return reduce(native.as_array(a).astype(np.bool_), axis, keepdims, np.logical_and, np.bool_(True))


def count_nonzero(a, axis=None, *, keepdims=False):
    return sum(native.as_array(a) != 0, axis, keepdims=keepdims)


def ptp(a, axis=None, *, keepdims=False):
    return max(a, axis, keepdims=keepdims) - min(a, axis, keepdims=keepdims)


def trace(a, offset=0):
    return sum(np.diagonal(a, offset), -1)


def array_equal(a1, a2):
    return np.shape(a1) == np.shape(a2) and bool(all(np.equal(a1, a2)))


def mean(a, axis=None, dtype=None, *, keepdims=False):
    terms = native.as_array(a)
    ty = native.dtype(dtype, terms.dtype if np.issubdtype(terms.dtype, np.inexact) else f64)
    total = sum(terms, axis, f32 if ty == np.float16 else ty, keepdims=keepdims)
    return (total / count_along(terms, axis)).astype(ty)


def count_along(a, axis):
    return math.prod(a.shape[k] for k in native.axes(axis, a.ndim))


def average(a, axis=None, weights=None, *, keepdims=False):
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    terms, scales = native.as_array(a), native.as_array(weights)
    if scales.ndim != terms.ndim:
        scales = native.from_last(native.expand(scales, tuple(range(terms.ndim - 1))), axis)
    ty = (terms * scales / 1).dtype if np.issubdtype(terms.dtype, np.inexact) else np.result_type(scales.dtype, f64)
    return sum(terms.astype(ty) * scales, axis, keepdims=keepdims) / sum(scales, axis, ty, keepdims=keepdims)


def var(a, axis=None, dtype=None, *, ddof=0, keepdims=False):
    terms = native.as_array(a)
    centre = mean(terms, axis, dtype, keepdims=axis is not None)
    total = sum(squares(terms - centre), axis, dtype, keepdims=keepdims)
    # The count may not fit an `f16`.
    variance = (total.astype(f32) if total.dtype == np.float16 else total) / builtins.max(
        count_along(terms, axis) - ddof, 0
    )
    return variance.astype(total.dtype)


def std(a, axis=None, dtype=None, *, ddof=0, keepdims=False):
    deviation = np.sqrt(var(a, axis, dtype, ddof=ddof, keepdims=keepdims))
    return deviation if dtype is None else deviation.astype(dtype)


def squares(a):
    return a.real * a.real + a.imag * a.imag if np.issubdtype(a.dtype, np.complexfloating) else a * a


def norm(x, ord=None, axis=None, keepdims=False):
    given = native.as_array(x)
    terms = given if np.issubdtype(given.dtype, np.inexact) else given.astype(f64)
    axes = native.axes(axis, terms.ndim)
    if ord is None or (isinstance(ord, str) and ord == "fro" and len(axes) == 2):
        return np.sqrt(sum(squares(terms), axes, keepdims=keepdims))
    if len(axes) != 1 or isinstance(ord, str):
        raise TypeError('`ord` is a number for vectors, and "fro" for matrices')
    sizes = abs(terms)
    if ord == math.inf:
        result = native.stored(max(sizes, axes, keepdims=keepdims))
    elif ord == -math.inf:
        result = native.stored(min(sizes, axes, keepdims=keepdims))
    elif ord == 0:
        result = native.stored(sum(sizes != 0, axes, sizes.dtype, keepdims=keepdims))
    elif ord == 1:
        result = native.stored(sum(sizes, axes, keepdims=keepdims))
    elif ord == 2:
        result = native.stored(np.sqrt(sum(sizes * sizes, axes, keepdims=keepdims)))
    else:
        result = native.stored(sum(sizes ** float(ord), axes, keepdims=keepdims) ** (1 / float(ord)))
    return result


def reduce(a, axis, keepdims, step, identity):
    """Combines elements by `step`. With none, they are floats to add."""
    axes = native.axes(axis, a.ndim)
    kept = tuple(k for k in range(a.ndim) if k not in axes)
    if not len(axes):
        return a.copy()
    if len(kept):
        result = reduce_last(a.transpose(kept + axes), len(kept), step, identity)
        return native.expand(result, axes) if keepdims else result
    if native.is_small(a.size):
        total = native.in_order(lambda: np.sum(a) if step is None and a.ndim == 1 else fold(a, step, identity), ())
    else:
        shares = shares_of(a, 0, step, identity)
        if native.on_device():
            total = native.at(reduce_last(shares[None], 1, step, identity), 0)
        else:
            total = native.in_order(lambda: fold(shares, step, identity), ())
    return np.full((1,) * a.ndim, total) if keepdims else total


def reduce_last(a, kept, step, identity):
    """Reduces all but so many of the first axes."""
    result, count = np.empty(a.shape[:kept], a.dtype), math.prod(a.shape[kept:])
    is_cut = native.parts_for(result.size, count // FEWEST_TERMS) > 1 or has_long_rows(a, kept)
    if native.is_small(a.size) or not (is_cut or has_long_columns(a, kept)):
        fold_into(result, a, step, identity)
    elif native.on_device():
        shares = shares_of(a, kept, step, identity)
        while shares.shape[-1] > lanes_for(a) * TERMS_PER_LANE:
            shares = shares_of(shares, kept, step, identity)
        fold_into(result, shares, step, identity)
    else:
        most = ROWS_AT_A_TIME if has_long_rows(a, kept) else BAND
        stride = builtins.max(most // builtins.max(math.prod(result.shape[1:]), 1), 1)
        for start in range(0, len(result), stride):
            shares = shares_of(a[start : start + stride], kept, step, identity)
            fold_into(result[start : start + stride], shares, step, identity)
    return result


def lanes_for(a):
    """The work-items that take turns along a long row, so that they read neighbours: a warp, or a cache line."""
    return 32 if native.on_device() else builtins.max(64 // a.dtype.itemsize, 8)


def fold_into(result, a, step, identity):
    native.each(lambda *at: native.put(result, at, fold(native.at(a, *at), step, identity)), result.shape, a.size)


def has_long_rows(a, kept):
    """Whether the elements that one result is made of lie closer together than those of neighbouring results."""
    steps, is_long = native.steps(a), a.shape[-1] >= lanes_for(a) * TERMS_PER_LANE
    return is_long and (kept == 0 or steps[-1] <= steps[kept - 1] or a.shape[kept - 1] == 1)


def has_long_columns(a, kept):
    """Whether a CPU would leap through memory to fetch the elements that one result is made of."""
    if native.on_device() or kept == 0 or a.ndim != kept + 1:
        return False
    return a.shape[-1] > 2 * RUN and native.steps(a)[-1] > native.steps(a)[kept - 1]


def shares_by_bands(a, step, identity):
    """Reduces the last axis to a few shares. Each launch adds a run to each share, so memory is read in order."""
    shape, length = a.shape[:-1], a.shape[-1]
    rows = CACHED_ROWS if a.size <= MOST_CACHED else UNCACHED_ROWS
    parts = builtins.max(builtins.min(BAND // builtins.max(math.prod(shape), 1), length // (4 * rows)), 1)
    # What rounding loses is a share too.
    shares = np.empty((parts * (2 if step is None else 1), *shape), a.dtype)
    shares[...] = identity
    for first in range(0, length, parts * rows):
        add_band(shares, parts, rows, a[..., first:], step, identity)
    return native.with_last(shares, 0)


def add_band(shares, parts, rows, a, step, identity):
    def add_run(part, *at):
        run, start = identity, part * rows
        for k in range(start, builtins.min(start + rows, a.shape[-1])):
            run = run + native.at(a, *at, k) if step is None else step(run, native.at(a, *at, k))
        if step is None:
            total, lost = add_exactly(native.at(shares, part, *at), native.at(shares, parts + part, *at), run)
            native.put(shares, (parts + part, *at), lost if is_finite(lost) else identity)
        else:
            total = step(native.at(shares, part, *at), run)
        native.put(shares, (part, *at), total)

    native.launch(add_run, (parts, *a.shape[:-1]))


def shares_of(a, kept, step, identity):
    """Reduces those same axes to one, in many work-items for each result."""
    if not native.on_device() and kept > 0 and a.ndim == kept + 1:
        if has_long_rows(a, kept):
            shares = shares_by_blocks(a, kept, True, step, identity)
        else:
            shares = shares_by_bands(a, step, identity)
        return shares
    return shares_by_blocks(a, kept, has_long_rows(a, kept), step, identity)


def shares_by_blocks(a, kept, is_laned, step, identity):
    shape, rows = a.shape[:kept], math.prod(a.shape[kept:-1])
    lanes = lanes_for(a) if is_laned else 1
    parts = native.parts_for(math.prod(shape) * lanes, rows * a.shape[-1] // (lanes * FEWEST_TERMS))
    down = builtins.max(builtins.min(parts, rows), 1)
    across = parts // down
    shares = np.empty((*shape, down * across * lanes), a.dtype)

    def share(at, part, lane, lanes):
        row_part, column_part = native.divide(part, across), native.remainder(part, across)
        first_row, end_row = native.span_of(row_part, down, rows)
        first, end = native.span_of(column_part, across, native.divide(a.shape[-1] + lanes - 1, lanes))
        start, stop = first * lanes, builtins.min(end * lanes, a.shape[-1])
        total = fold_block(native.at(a, *at), first_row, end_row, start, stop, lane, lanes, step, identity)
        native.put(shares, (*at, part * lanes + lane), total)

    if is_laned:
        native.launch(lambda *at: share(at[:-2], at[-2], at[-1], lanes_for(a)), (*shape, down * across, lanes_for(a)))
    else:
        native.launch(lambda *at: share(at[1:], at[0], 0, 1), (down * across, *shape))
    return shares


def fold(a, step, identity):
    return fold_block(a, 0, math.prod(a.shape[:-1]), 0, a.shape[-1], 0, 1, step, identity)


def fold_block(a, first_row, end_row, start, stop, lane, lanes, step, identity):
    """Of one lane's elements in a range of rows and a range of columns. All axes but the last make up the rows."""
    whole = stop - native.remainder(builtins.max(stop - start, 0), lanes)

    def add_row(line, total, lost):
        if step is None:
            for begin in range(start, whole, RUN * lanes):
                run = identity
                for k in range(begin, builtins.min(begin + RUN * lanes, whole), lanes):
                    run += native.at(line, k + lane)
                total, lost = add_exactly(total, lost, run)
        else:
            for k in range(start, whole, lanes):
                total = step(total, native.at(line, k + lane))
        if lanes > 1 and whole + lane < stop:
            if step is None:
                total, lost = add_exactly(total, lost, native.at(line, whole + lane))
            else:
                total = step(total, native.at(line, whole + lane))
        return total, lost

    if a.ndim == 1:
        total, lost = add_row(a, identity, identity)
    else:
        total = lost = identity
        for row in range(first_row, end_row):
            total, lost = add_row(native.at(a, *native.unravel(row, a.shape[:-1])), total, lost)
    return total + lost if step is None and is_finite(lost) else total


def is_finite(x):
    """It may be complex."""
    return x - x == 0


def add_exactly(total, lost, term):
    """The new total, and all that rounding has lost so far."""
    rounded = total + term
    taken = rounded - total
    return rounded, lost + ((total - (rounded - taken)) + (term - taken))


def argmin(a, axis=None, *, keepdims=False):
    return place_of_best(not_empty(a, axis), axis, keepdims, np.greater_equal)


def argmax(a, axis=None, *, keepdims=False):
    return place_of_best(not_empty(a, axis), axis, keepdims, np.less_equal)


def place_of_best(a, axis, keepdims, is_no_better):
    lines = native.flat(a)[None] if axis is None else native.with_last(a, axis)[None]
    shape, length = lines.shape[:-1], lines.shape[-1]
    parts = 1 if native.is_small(a.size) else native.parts_for(math.prod(shape), math.isqrt(length))
    places = np.empty((parts, *shape), i64)

    def best_among(line, count, place_of):
        """The first of the best, or else the first NaN."""
        best_at = place_of(0)
        best = native.at(line, best_at)
        for k in range(1, count):
            value = native.at(line, place_of(k))
            if not is_no_better(value, best) and best == best:
                best, best_at = value, place_of(k)
        return best_at

    def find(part, *at):
        start, stop = native.span_of(part, parts, length)
        first = builtins.min(start, length - 1)
        native.put(places, (part, *at), best_among(native.at(lines, *at), stop - first, lambda k: first + k))

    native.each(find, places.shape, a.size)
    result = places[0]
    if parts > 1:
        result = np.empty(shape, i64)

        def settle(*at):
            native.put(result, at, best_among(native.at(lines, *at), parts, lambda k: int(native.at(places, k, *at))))

        native.each(settle, shape, places.size)
    found = native.at(result, 0)
    if not keepdims:
        return found
    return native.expand(found, axis) if np.ndim(found) else np.full((1,) * a.ndim, found)


def cumsum(a, axis=None, dtype=None):
    return accumulate(a, axis, native.dtype(dtype, sum_type(a)), np.add)


def cumprod(a, axis=None, dtype=None):
    return accumulate(a, axis, native.dtype(dtype, sum_type(a)), np.multiply)


def accumulate(a, axis, ty, step):
    """On the host each line is one loop, as in NumPy. A device cuts it into parts, and then adds each part's start."""
    terms, along = (native.flat(native.as_array(a)), 0) if axis is None else (a, axis)
    result = np.empty(terms.shape, ty)
    source = terms.astype(ty, copy=False)
    if not native.is_stored(terms):
        # Arithmetic is quicker in a pass of its own, which has vectors and threads.
        result[...] = source
        source = result
    lines, totals = native.with_last(source, along), native.with_last(result, along)
    shape, length = lines.shape[:-1], lines.shape[-1]
    parts = native.parts_for(math.prod(shape), math.isqrt(length)) if native.on_device() else 1

    def run(part, *at):
        start, stop = native.span_of(part, parts, length)
        total = ty(0)
        for k in range(start, stop):
            term = native.at(lines, *at, k)
            total = term if k == start else step(total, term)
            native.put(totals, (*at, k), total)

    native.each(run, (parts, *shape), result.size)
    if native.on_device() and parts > 1:
        width = native.span_of(0, parts, length)[1]
        ends = np.empty((*shape, (length - 1) // width), ty)

        def run_through_ends(_, *at):
            total = ty(0)
            for part in range(ends.shape[-1]):
                end = native.at(totals, *at, part * width + width - 1)
                total = end if part == 0 else step(total, end)
                native.put(ends, (*at, part), total)

        def carry(*at):
            own = (*at[:-1], at[-1] + width)
            native.put(
                totals, own, step(native.at(ends, *at[:-1], native.divide(at[-1], width)), native.at(totals, *own))
            )

        native.launch(run_through_ends, (1, *shape))
        native.launch(carry, (*shape, length - width))
    return result
