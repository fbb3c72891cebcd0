"""Reductions. Each chunk reduces its own elements, and the mode of the result says how those combine."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _native
from .._algorithms._operators import result_type
from .._algorithms._reduce import reduce as reduce_array
from .._arrays._device_array import DeviceArray
from . import _elementwise, _maps, _modes
from ._distribution import Distribution, Tile
from ._modes import Mode
from ._operation import Operation
from ._store import Form, Store

_MODES = {mode.value: mode for mode in Mode if mode is not Mode.REPLICA}


def reduce(operation: Operation, store: Store, op: Any, initial: Any, axis: Any, dtype: Any, keepdims: bool) -> Any:
    """A store, or a scalar if there is no `axis`."""
    ndim, mode = len(store.shape), _MODES.get(op) if isinstance(op, str) else None
    axes = tuple(range(ndim)) if axis is None else tuple(sorted(normalize_axis_tuple(axis, ndim)))
    dtype = result_type(op, store.dtype, initial, dtype)
    is_total = axis is None and not keepdims or not mode and len(axes) == ndim
    is_scalar = is_total and not keepdims
    operation.depends_on(axes, dtype, is_scalar, bool(keepdims))
    if mode:
        _modes.checked(mode, dtype)
    if initial is not None:
        # A reduction of nothing converts it, or refuses it, as for any other array.
        initial = reduce_array(np.empty(0, dtype), op, initial, dtype=dtype)
        operation.depends_on(initial)
    if not math.prod(store.shape):
        return _of_nothing(store, op, initial, axes, dtype, keepdims, is_scalar)

    store, tiles = _parts(operation, store, mode, axes, dtype)
    if is_total:
        total = _total(operation, store, tiles, op, mode, initial, dtype)
        return total if is_scalar else _filled(store, (1,) * ndim, dtype, total)
    pieces = (
        store.distribution.pieces[holder]._replace(box=_kept(box, axes, keepdims, range(1)), backwards=())
        for holder, box in tiles
    )
    distribution = Distribution(_kept(store.shape, axes, keepdims, 1), pieces)
    result = Store(store.ranks, Form.plain(distribution, dtype, mode or Mode.REPLICA))
    for number in result.chunks:
        part, start = _view(store, tiles[number]), None if mode else initial
        reduce_array(part, op, start, axis=axes, dtype=dtype, out=result.own(number), keepdims=keepdims)
    if mode and initial is not None:
        _elementwise.apply(operation, _modes.combiner(mode, dtype)._compile_for({}), [initial, result], [result])
    return result


def _kept(by_axis: tuple[Any, ...], axes: tuple[int, ...], keepdims: bool, one: Any) -> tuple[Any, ...]:
    return tuple(one if axis in axes else each for axis, each in enumerate(by_axis) if keepdims or axis not in axes)


def _view(store: Store, tile: Tile) -> DeviceArray:
    return store.chunks[tile.holder].view(tile.box)


def _parts(
    operation: Operation, store: Store, mode: Mode | None, axes: tuple[int, ...], dtype: np.dtype[Any]
) -> tuple[Store, list[Tile]]:
    """Parts whose reductions combine to the array's."""
    if mode is None:
        # The user's function need not commute, so parts follow each other or have the reduced axes whole.
        along = next((axis for axis in range(len(store.shape)) if axis not in axes), 0)
        distribution = _maps.split_among(store.distribution.pieces, store.shape, along)
        store = (
            store
            if distribution is store.distribution and not store.form.is_partial
            else store.converted(operation, distribution=distribution, mode=Mode.REPLICA)
        )
    elif store.mode is mode and store.dtype == dtype:
        return store, [
            Tile(number, piece.box) for number, piece in enumerate(store.distribution.pieces) if all(piece.box)
        ]
    store = store.values(operation)
    return store, store.distribution.tiles


def _total(
    operation: Operation,
    store: Store,
    tiles: list[Tile],
    op: Any,
    mode: Mode | None,
    initial: Any,
    dtype: np.dtype[Any],
) -> Any:
    # As NumPy does, add halves in single precision.
    wide = np.dtype(np.float32) if mode and dtype == np.float16 else dtype
    queued = {}
    for number, tile in enumerate(tiles):
        if tile.holder in store.chunks:
            part = _view(store, tile)
            queued[number] = reduce_array(part, op, dtype=wide, out=_native.allocate(part._backend, wide, (1,), False))
    operation.wait_for_devices()
    gathered = operation.gather({number: partial[0] for number, partial in queued.items()})
    by_number = {number: partial for own in gathered for number, partial in own.items()}
    partials = np.array([by_number[number] for number in range(len(tiles))], wide)
    if mode is None:
        return reduce_array(partials, op, initial, dtype=dtype)
    with np.errstate(all="ignore"):
        return dtype.type(_modes.ufunc(mode).reduce(partials, dtype=wide, initial=initial))


def _of_nothing(
    store: Store, op: Any, initial: Any, axes: tuple[int, ...], dtype: np.dtype[Any], keepdims: bool, is_scalar: bool
) -> Any:
    """Every element of the result is the same, so one stands for all."""
    nothing = np.empty([min(extent, 1) for extent in store.shape], store.dtype)
    value = reduce_array(nothing, op, initial, axis=axes, dtype=dtype)
    return value if is_scalar else _filled(store, _kept(store.shape, axes, keepdims, 1), dtype, value)


def _filled(store: Store, shape: tuple[int, ...], dtype: np.dtype[Any], value: Any) -> Store:
    """A new array at the places of `store`, each of whose elements is the first of `value`."""
    distribution = _maps.split_among(store.distribution.pieces, shape)
    result = Store(store.ranks, Form.plain(distribution, dtype))
    for chunk in result.chunks.values() if value.size else ():
        chunk.data[...] = value.reshape(-1)[0]
    return result
