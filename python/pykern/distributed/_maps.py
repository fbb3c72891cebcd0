"""Turns the index maps that users write into distributions."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterable, Mapping, Sequence
from types import EllipsisType
from typing import Any

import numpy as np

from .. import _native
from .._context import _backends
from . import _boxes
from ._boxes import Box
from ._distribution import Distribution, Piece, Place
from ._operation import Operation
from ._ranks import Ranks

#: For each device or rank, an index or a list of them; or just the devices or ranks, for an even split.
IndexMap = Mapping[Any, Any] | Sequence[Any] | EllipsisType | None


def distribution_of(
    index_map: IndexMap, shape: tuple[int, ...], operation: Operation, home: str | None = None
) -> Distribution:
    """Every rank gives the whole map. `home` is the device for this rank's chunks, where their key names none."""
    ranks, own, outline = operation.ranks, [], []
    for key, indices in spelled_out(index_map, shape, ranks).items():
        rank, _ = parts_of(key, ranks)
        parsed = [parse_index(index, shape, key) for index in listed(indices)]
        outline.append(repr((key if isinstance(key, tuple) else rank, parsed)))
        if rank == ranks.rank:
            own += [Piece(place_of(key, ranks, home), box, key, backwards) for box, backwards in parsed]
    operation.depends_on(shape, sorted(outline))
    return gathered(own, shape, operation)


def gathered(own: list[Piece], shape: tuple[int, ...], operation: Operation) -> Distribution:
    """The distribution of each rank's own pieces, which must cover the array."""
    distribution = Distribution(shape, (piece for pieces in operation.gather(own) for piece in pieces))
    if uncovered := distribution.uncovered():
        count, first = uncovered
        raise ValueError(
            f"the index map leaves {count} of the elements of an array of shape {shape} uncovered, "
            f"starting with {list(first)}"
        )
    if not distribution.pieces:
        raise ValueError("the index map has no chunks")
    return distribution


def spelled_out(index_map: IndexMap, shape: tuple[int, ...], ranks: Ranks) -> Mapping[Any, Any]:
    if isinstance(index_map, Mapping):
        return index_map
    if index_map is None or index_map is ...:
        keys: Sequence[Any] = _devices_like_the_current() if ranks.comm is None else range(ranks.size)
        return dict.fromkeys(keys, ...) if index_map is ... else spelled_out(keys, shape, ranks)
    if isinstance(index_map, str) or not isinstance(index_map, Sequence):
        raise TypeError(f"`index_map` takes a dict, a list of devices or ranks, or `...`, not {index_map!r}")
    indices: dict[Any, list[tuple[slice, ...]]] = {}
    for key, box in zip(index_map, evenly(shape, len(index_map)), strict=True):
        indices.setdefault(key, []).append(_boxes.slices_of(box))
    return indices


def evenly(shape: Sequence[int], count: int, axis: int = 0) -> list[Box]:
    return _boxes.split(_boxes.whole(shape), axis, count) if shape and count else [()] * count


def split_among(pieces: Iterable[Piece], shape: Sequence[int], axis: int = 0) -> Distribution:
    """An even split over the places of some pieces."""
    keys = {piece.place: piece.key for piece in pieces}
    return Distribution(shape, map(Piece, keys, evenly(shape, len(keys), axis), keys.values()))


def _devices_like_the_current() -> list[str]:
    kind = _current_kind()
    return [kind] if kind in ("c", "python") else [name for name in _backends.devices() if name.startswith(kind)]


def _current_kind() -> str:
    return _native.current_backend().name.partition(":")[0]


def listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def parts_of(key: Any, ranks: Ranks) -> tuple[int, Any]:
    """The rank and the device that a key names. With a communicator, it need name no device."""
    if ranks.comm is None:
        return 0, key
    rank, device = key if isinstance(key, tuple) and len(key) == 2 else (key, None)
    if not _is_integer(rank):
        raise TypeError(f"with `comm`, a key of the index map is a rank or `(rank, device)`, but one is {key!r}")
    if not 0 <= operator.index(rank) < ranks.size:
        raise ValueError(f"the index map names rank {rank}, but the communicator has {ranks.size} ranks")
    return operator.index(rank), device


def place_of(key: Hashable, ranks: Ranks, home: str | None) -> Place:
    """Only the rank itself can tell which of its devices is meant."""
    rank, device = parts_of(key, ranks)
    if _is_integer(device):
        device = f"{_current_kind()}:{device}"
    elif not isinstance(device, str) and (ranks.comm is None or device is not None):
        raise TypeError(f'the index map names a device by a string such as "opencl:1", or a number, not by {device!r}')
    backend = _backends.resolve(device or home)
    if backend.interprets:
        raise ValueError("the `python` back end cannot hold a distributed array\n  = help: use `c`")
    return Place(rank, backend.name)


def _is_integer(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def parse_index(index: Any, shape: tuple[int, ...], key: Hashable) -> tuple[Box, tuple[int, ...]]:
    """Its elements, and the axes that it runs through backwards. An integer keeps its axis."""
    where, items = (
        f"the index {index!r} of {key!r} in the index map",
        list(index) if isinstance(index, tuple) else [index],
    )
    if not all(item is ... or isinstance(item, slice) or _is_integer(item) for item in items):
        raise TypeError(f"{where} may hold only slices, integers and `...`\n  = help: put several indices in a list")
    if ... not in items:
        items.append(...)
    if items.count(...) > 1 or len(items) - 1 > len(shape):
        raise IndexError(f"{where} has too many parts for the shape {shape}")
    at = items.index(...)
    items[at : at + 1] = [slice(None)] * (len(shape) + 1 - len(items))
    try:
        picked = [range(extent)[item] for extent, item in zip(shape, items, strict=True)]
    except IndexError:
        raise IndexError(f"{where} is out of bounds for the shape {shape}") from None
    except (TypeError, ValueError) as error:
        raise type(error)(f"{where} is not valid: {error}") from None
    runs = [run if isinstance(run, range) else range(run, run + 1) for run in picked]
    backwards = tuple(axis for axis, run in enumerate(runs) if run.step < 0 and len(run) > 1)
    return tuple(map(_boxes.tidied, runs)), backwards


def index_of(piece: Piece) -> tuple[slice, ...]:
    """The inverse of `parse_index`."""
    return tuple(
        slice(run[-1], run.start - 1 if run.start else None, -run.step) if axis in piece.backwards else forwards
        for axis, (run, forwards) in enumerate(zip(piece.box, _boxes.slices_of(piece.box), strict=True))
    )


def turned(array: Any, piece: Piece) -> Any:
    """A chunk in the order that the index map gives it, from one in ascending order; or the other way round."""
    steps = (-1 if axis in piece.backwards else 1 for axis in range(len(piece.box)))
    return array[tuple(slice(None, None, step) for step in steps)] if piece.backwards else array
