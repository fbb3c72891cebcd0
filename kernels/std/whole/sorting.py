"""Sorting, searching and counting."""

import math

import native
import numpy as np
from pykern import f64, i64

# Each part of a histogram has this many elements for each bin, so that its counts cost little to add up.
ELEMENTS_PER_BIN = 64
MOST_PARTS_ON_HOST = 64


def sort(a, axis=-1, kind=None, *, stable=None):
    return sorted_along(a, axis, False)


def argsort(a, axis=-1, kind=None, *, stable=None):
    return sorted_along(a, axis, True)


def sort_in_place(a, axis=-1, kind=None, *, stable=None):
    a[...] = sort(a, axis)


def sorted_along(a, axis, gives_indices):
    keys, along = (np.ravel(a), 0) if axis is None else (native.as_array(a), axis)
    result = np.empty(keys.shape, i64 if gives_indices else keys.dtype)
    native.sort(native.with_last(result, along), native.with_last(keys, along), gives_indices)
    return result


def searchsorted(a, v, side="left"):
    line = native.stored(native.as_array(a))
    if not np.ndim(v):
        return native.in_order(lambda: np.searchsorted(line, v, side), ())
    return native.map(lambda value: np.searchsorted(line, value, side), native.as_array(v))


def interp(x, xp, fp):
    places, values = native.stored(native.as_array(xp)), native.stored(native.as_array(fp))
    if len(places) != len(values) or len(places) == 0:
        raise ValueError("fp and xp are empty, or are not of the same length")
    if not np.ndim(x):
        return native.in_order(lambda: np.interp(x, places, values), ())
    return native.map(lambda place: np.interp(place, places, values), native.as_array(x))


def bincount(x, weights=None, minlength=0):
    numbers = native.stored(native.as_array(x))
    if numbers.ndim != 1 or np.issubdtype(numbers.dtype, np.inexact):
        raise TypeError("`bincount` takes a vector of integers")
    (bins,) = native.lengths(minlength)
    if len(numbers):
        if numbers.min() < 0:
            raise ValueError("`bincount` is given a negative number")
        bins = max(int(numbers.max()) + 1, bins)
    return tally(numbers, bins, None if weights is None else native.as_array(weights).astype(f64))


def histogram(a, bins=10, range=None, density=False, weights=None):
    values = np.ravel(a)
    if np.issubdtype(values.dtype, np.complexfloating) or isinstance(bins, str):
        raise TypeError("`histogram` takes real numbers, and a count of bins or their edges")
    if np.ndim(bins):
        edges = native.stored(native.as_array(bins))
        if np.any(edges[:-1] > edges[1:]):
            raise ValueError("`bins` must increase monotonically, when an array")
        places = native.map(lambda value: bin_by_search(edges, value), values)
    else:
        edges = even_edges(values, bins, range)
        places = native.map(lambda value: bin_by_scale(edges, value), values)
    if weights is not None and np.shape(weights) != np.shape(a):
        raise ValueError("weights should have the same shape as a")
    counts = tally(places, max(len(edges) - 1, 0), None if weights is None else np.ravel(weights))
    return (counts / np.diff(edges).astype(f64) / counts.sum() if density else counts), edges


def even_edges(values, bins, ends):
    if bins < 1:
        raise ValueError("`bins` must be positive, when an integer")
    ty = values.dtype if np.issubdtype(values.dtype, np.floating) else f64
    if ends is None:
        low, high = ty(0), ty(1)
        if len(values):
            low, high = ty(values.min()), ty(values.max())
    else:
        low, high = float(ends[0]), float(ends[1])
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise ValueError("the range of a histogram must be finite, and must not fall")
    if low == high:
        low, high = low - 0.5, high + 0.5
    return native.stored(np.linspace(low, high, bins + 1, dtype=ty))


def bin_by_search(edges, value):
    """The last bin has both of its edges. A value that is in none gives -1."""
    bins = len(edges) - 1
    if bins < 1 or not native.at(edges, 0) <= value <= native.at(edges, bins):
        return i64(-1)
    return min(np.searchsorted(edges, value, "right"), bins) - 1


def bin_by_scale(edges, value):
    """The same for bins of one width. Rounding may put the first guess one bin out."""
    bins, x = len(edges) - 1, edges.dtype.type(value)
    low, high = native.at(edges, 0), native.at(edges, bins)
    guess = min(max(native.convert((x - low) * (bins / (high - low)) if low <= x <= high else x * 0, i64), 0), bins - 1)
    place = guess - (x < native.at(edges, guess)) + (x >= native.at(edges, guess + 1)) * (guess < bins - 1)
    return place if low <= x <= high else i64(-1)


def tally(places, bins, weights):
    """Adds the weight of each element, or else one, to the bin at its place. A place outside the bins is left out."""
    if weights is not None:
        native.require_length(len(weights), len(places))
    parts = native.parts_for(1, len(places) // (max(bins, 1) * ELEMENTS_PER_BIN))
    if native.is_small(len(places)) or not native.on_device():
        parts = 1 if native.is_small(len(places)) else min(parts, MOST_PARTS_ON_HOST)
    ty = i64 if weights is None else weights.dtype
    shares = np.zeros(
        (parts, bins), np.result_type(ty, f64) if np.issubdtype(ty, np.inexact) and not native.on_device() else ty
    )

    def count(part):
        for k in range(*native.span_of(part, parts, len(places))):
            place = native.at(places, k)
            if 0 <= place < bins:
                weight = 1 if weights is None else native.at(weights, k)
                native.put(shares, (part, place), native.at(shares, part, place) + weight)

    native.each_part(count, parts, len(places))
    return shares.sum(axis=0, dtype=shares.dtype).astype(ty, copy=False)
