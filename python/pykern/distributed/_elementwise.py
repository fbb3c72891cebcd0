"""Applies a vectorized function chunk by chunk."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _native
from .._algorithms import _vectorize
from .._algorithms._operands import common_shape
from .._algorithms._results import is_flat
from .._arrays._device_array import DeviceArray
from . import _maps
from ._boxes import Box
from ._distribution import Distribution, Piece
from ._halo import Halo
from ._modes import Mode
from ._operands import Fetch, refuse_if_array
from ._operation import Operation
from ._store import Form, Store
from ._transfer import Transfer


def apply(
    operation: Operation, compiled: _native.Function, operands: list[Any], outs: list[Any]
) -> tuple[list[Store], bool]:
    """The results, and whether the function gives a tuple. They have the map of `out`, or else of the first operand."""
    for name, is_whole, operand in zip(compiled.parameters, compiled.are_arrays, operands, strict=False):
        if is_whole and isinstance(operand, Store):
            raise TypeError(f"{operation.name} may read any element of `{name}`, so that cannot be distributed")
        if not isinstance(operand, Store) and operand is not ... and not is_whole:
            refuse_if_array(operand, f"parameter `{name}` of {operation.name}")
    if not all(isinstance(out, Store) for out in outs):
        raise TypeError(f"`out` of {operation.name} must be a distributed array, because an operand is")
    samples = [np.empty(1, each.dtype) if isinstance(each, Store) else each for each in operands]
    _, dtypes, structure = _native.mapped(compiled, samples)
    if not is_flat(structure):
        raise TypeError(f"{operation.name} must return numbers to take distributed arrays\n  = help: write a kernel")
    is_tuple = structure is not None
    if outs and len(outs) != len(dtypes):
        raise ValueError(f"{operation.name} gives {len(dtypes)} results, but `out` has {len(outs)} arrays")

    stores = list(dict.fromkeys(each for each in operands if isinstance(each, Store)))
    distribution, halo = _arrangement(operation, stores, outs)
    results = [
        out if out and out.distribution is distribution and not out.form.is_partial
        else Store(operation.ranks, Form(distribution, out.dtype if out else dtype, Mode.REPLICA, halo))
        for out, dtype in zip(outs or [None] * len(dtypes), dtypes, strict=True)
    ]  # fmt: skip
    views = _aligned(operation, stores, distribution)
    for result in results:
        result.halo_is_fresh = False
    for number in results[0].chunks:
        if all(distribution.pieces[number].box):
            args = [views[each][number] if isinstance(each, Store) else each for each in operands]
            targets = tuple(result.own(number) for result in results)
            _vectorize.apply(compiled, args, targets if is_tuple else targets[0])
    for out, result in zip(outs, results, strict=False):
        if out is not result:
            out.assign(result, operation)
    return results, is_tuple


def _arrangement(operation: Operation, operands: Sequence[Store], outs: Sequence[Store]) -> tuple[Distribution, Halo]:
    stores = [*outs, *operands]
    shape = common_shape(operation.name, [store.shape for store in operands], [out.shape for out in outs])
    for store in stores:
        if store.shape == shape:
            return store.distribution, store.halo
    return _maps.split_among(stores[0].distribution.pieces, shape), Halo.of(len(shape))


def _aligned(
    operation: Operation, stores: list[Store], distribution: Distribution
) -> dict[Store, dict[int, DeviceArray]]:
    """What each of this rank's pieces of `distribution` needs of each array, on that piece's device."""
    transfer, must_move, views = Transfer(operation.ranks), False, {}
    for store in stores:
        values = store.values(operation)
        at_hand, fetch = _plan(values.distribution, distribution, operation.ranks.rank)
        views[store] = {number: values.chunks[holder].view(box) for number, (holder, box) in at_hand.items()}
        if fetch:
            must_move = True
            views[store] |= {number: chunk.data for number, chunk in fetch.add_to(transfer, values).items()}
    if must_move:
        transfer.start(operation).finish()
    return views


@functools.lru_cache(maxsize=256)
def _plan(source: Distribution, target: Distribution, rank: int) -> tuple[dict[int, tuple[int, Box]], Fetch | None]:
    """Where this rank's pieces of `target` find what they need beside them; and a fetch, if any rank's do not."""
    at_hand, wanted = {}, {}
    for number, (place, box, *_) in enumerate(target.pieces):
        if not all(box):
            continue
        trailing = box[len(box) - len(source.shape) :]
        needed = tuple(range(1) if extent == 1 else run for run, extent in zip(trailing, source.shape, strict=True))
        # With `out` among the operands, another replica may have been overwritten already.
        holder = number if source is target else source.holder_of(needed, place)
        if holder is None:
            wanted[number] = Piece(place, needed)
        elif place.rank == rank:
            at_hand[number] = holder, needed
    return at_hand, Fetch(source, wanted, rank) if wanted else None
