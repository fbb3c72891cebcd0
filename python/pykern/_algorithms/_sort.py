"""Stable sorts along any axis."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _native
from .._torch import untraced
from . import _operands
from ._operands import Place, Reshaped


@untraced
def sort(x: Any, axis: int | None = -1, *, by: Any = None, out: Any = None) -> Any:
    """A copy of `x` in rising order, or in that of the keys `by`. The sort is stable, and NaNs come last."""
    x = _operands.array(x, "`x`")
    if by is None:
        return _sort(x, None, axis, out, indices=False)
    keys = _operands.array(by, "`by`")
    if keys.shape != x.shape:
        raise ValueError(f"`by` has the shape {keys.shape}, but `x` has {x.shape}")
    return _sort(keys, x, axis, out, indices=False)


@untraced
def argsort(x: Any, axis: int | None = -1, *, out: Any = None) -> Any:
    """The indices that would sort `x`, as `np.argsort` gives them with `stable=True`."""
    return _sort(_operands.array(x, "`x`"), None, axis, out, indices=True)


def _sort(keys: Any, values: Any, axis: int | None, out: Any, indices: bool) -> Any:
    shape = (keys.size,) if axis is None else keys.shape
    axis = normalize_axis_index(0 if axis is None else axis, len(shape))
    result = None if out is None else _operands.target(out, shape)
    place = Place([keys, values, result])
    if result is None:
        result = place.empty(shape, np.dtype(np.int64) if indices else (keys if values is None else values).dtype)
    flat, axis = (shape, axis) if _operands.fits(result) else (_operands.around(shape, axis), 1)
    with Reshaped(result, flat) as array:
        keys, values = (each if each is None else _operands.reshaped(each, flat) for each in (keys, values))
        _native.sort(place.backend, array, keys, values, indices, axis)
    return result if out is None else out
