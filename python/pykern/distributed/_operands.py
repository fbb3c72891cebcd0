"""What launches and vectorized functions share: the refusal of plain arrays, and fetching what is not at hand."""

from __future__ import annotations

import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._arrays import _protocols
from . import _distribution, _halo
from ._chunk import Chunk
from ._distribution import Distribution, Piece
from ._store import Store
from ._transfer import Transfer


def refuse_if_array(value: Any, what: str) -> None:
    if isinstance(value, numbers.Number | np.generic):
        return
    array = _protocols.view(value, what)
    if (
        isinstance(value, list | tuple | range)
        or array is not None
        and (array.shape or not isinstance(array, np.ndarray))
    ):
        raise TypeError(
            f"{what} was given a plain `{type(value).__name__}`, but other arrays in the call are distributed\n"
            "  = help: pass it through `distributed_array`; the index `...` gives a device or a rank the whole of it"
        )


class Fetch:
    """A plan for new chunks that hold some elements of an array. The keys of `wanted` number them."""

    def __init__(self, source: Distribution, wanted: Mapping[int, Piece], rank: int) -> None:
        self._own = {number: piece for number, piece in wanted.items() if piece.place.rank == rank}
        parts = [
            (number, Piece(piece.place, part))
            for number, piece in wanted.items()
            for part in _halo.unwrapped(piece.box, source.shape)
        ]
        self._owners: Sequence[int] = [number for number, _ in parts]
        self._parts = Distribution(source.shape, (part for _, part in parts))
        self._routes = _distribution.routes(source, self._parts, rank)

    def add_to(self, transfer: Transfer, source: Store) -> dict[int, Chunk]:
        """Gives this rank's new chunks, which the transfer fills."""
        chunks = {
            number: Chunk.new(piece.place.device, source.dtype, piece.box, source.shape)
            for number, piece in self._own.items()
        }
        parts = {part: chunks[owner] for part, owner in enumerate(self._owners) if owner in chunks}
        transfer.add(self._routes, source.end, (self._parts, parts))
        return chunks
