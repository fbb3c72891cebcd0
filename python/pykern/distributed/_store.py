"""This rank's part of a distributed array, and the moves that every operation is made of."""

from __future__ import annotations

import functools
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._arrays._device_array import DeviceArray, _copy, asarray
from . import _boxes, _distribution, _halo, _modes
from ._chunk import Chunk, backend_named
from ._distribution import Distribution, Piece, Place
from ._halo import Halo
from ._modes import Mode
from ._operation import Operation
from ._ranks import Ranks
from ._transfer import Transfer


class Form(NamedTuple):
    """All about an array but its elements. It is the same on every rank."""

    distribution: Distribution
    dtype: np.dtype[Any]
    mode: Mode
    halo: Halo

    @staticmethod
    def plain(distribution: Distribution, dtype: np.dtype[Any], mode: Mode = Mode.REPLICA) -> Form:
        return Form(distribution, dtype, mode, Halo.of(len(distribution.shape)))

    @property
    def is_partial(self) -> bool:
        """Whether a chunk may hold something other than the array's elements."""
        return self.mode is not Mode.REPLICA and self.distribution.overlaps


class Store:
    def __init__(self, ranks: Ranks, form: Form, zeroed: bool = False) -> None:
        self.ranks, self.form = ranks, form
        self.distribution, self.dtype, self.mode, self.halo = form
        self.shape = self.distribution.shape
        self.fingerprint = zlib.crc32(repr((self.distribution.fingerprint, *form[1:])).encode())
        #: The form, quicker to hash.
        self.key = (self.distribution, self.dtype.num, self.mode.value, *self.halo.widths, *self.halo.periodic)
        self._chunks = {
            number: Chunk.new(place.device, self.dtype, self.halo.around(box, self.shape), self.shape, zeroed)
            for number, (place, box, *_) in enumerate(self.distribution.pieces)
            if place.rank == ranks.rank
        }
        self.devices = [place.device for place in self.distribution.at if place.rank == ranks.rank]
        #: Those on which work may only have been queued.
        self.queues = [backend_named(device) for device in self.devices if device != "c"]
        #: The same on every rank.
        self.halo_is_fresh = False
        #: The user has views of this rank's chunks, and may write to them at any time.
        self.is_lent = False
        self._arriving: Transfer | None = None

    @property
    def chunks(self) -> dict[int, Chunk]:
        """This rank's, by their numbers in the distribution, once all that is on its way to them has arrived."""
        if self._arriving:
            self._arriving.finish()
            self._arriving = None
        return self._chunks

    @property
    def end(self) -> tuple[Distribution, Mapping[int, Chunk]]:
        """Itself as one end of a transfer."""
        return self.distribution, self.chunks

    def own(self, number: int) -> DeviceArray:
        """A chunk without its halo."""
        return self.chunks[number].view(self.distribution.pieces[number].box)

    def own_tiles(self) -> dict[int, Chunk]:
        """The chunk that holds each of this rank's tiles."""
        return {
            tile: self.chunks[holder]
            for tile, (holder, _) in enumerate(self.distribution.tiles)
            if holder in self.chunks
        }

    def values(self, operation: Operation) -> Store:
        """The array in chunks that hold its true elements. Each is worked out once, so all copies get the same bits."""
        if not self.form.is_partial:
            return self
        merged = Store(self.ranks, Form.plain(self.distribution.tiled, self.dtype))
        for tile, chunk in self.own_tiles().items():
            _copy(merged.own(tile), chunk.view(self.distribution.tiles[tile].box))
        routes, combine = (
            _distribution.contributions(self.distribution, self.ranks.rank),
            _modes.combiner(self.mode, self.dtype),
        )
        Transfer(self.ranks).add(routes, self.end, merged.end, combine).start(operation).finish()
        return merged

    def pad(self) -> tuple[Distribution, Mapping[int, Chunk]]:
        """Readies it for new elements, and says where they must go."""
        self.halo_is_fresh = False
        padding = _modes.padding(self.mode, self.dtype)
        if padding is None or not self.distribution.overlaps:
            return self.end
        for chunk in self.chunks.values():
            chunk.data[...] = padding
        return self.distribution.tiled, self.own_tiles()

    def assign(self, source: Store, operation: Operation, lazy: bool = False) -> Store:
        """Sets its elements to those of another array. Only a new store may be `lazy`: nothing has views of it yet."""
        values, target = source.values(operation), self.pad()
        routes = _distribution.routes(values.distribution, target[0], self.ranks.rank)
        transfer = Transfer(self.ranks, lazy).add(routes, values.end, target).start(operation)
        if lazy:
            self._arriving = transfer
        else:
            transfer.finish()
        return self

    def converted(self, operation: Operation, lazy: bool = False, **changes: Any) -> Store:
        """A copy with other fields of its form."""
        return Store(self.ranks, self.form._replace(**changes)).assign(self, operation, lazy)

    @functools.cached_property
    def halo_exchange(self) -> Transfer:
        borders, owners = _halo.borders(self.distribution, self.halo)
        chunks = {border: self.chunks[owner] for border, owner in enumerate(owners) if owner in self.chunks}
        routes = _distribution.routes(self.distribution, borders, self.ranks.rank)
        return Transfer(self.ranks).add(routes, self.end, (borders, chunks))

    def to_host(self, operation: Operation, receivers: range) -> np.ndarray | None:
        """The whole array, on those ranks."""
        operation.wait_for_devices()
        values, everything, rank = self.values(operation), _boxes.whole(self.shape), self.ranks.rank
        targets = Distribution(self.shape, (Piece(Place(receiver, "c"), everything) for receiver in receivers))
        host, chunks = None, {}
        if rank in receivers:
            host = np.empty(self.shape, self.dtype)
            chunks[receivers.index(rank)] = Chunk(asarray(host, backend="c", copy=False), everything, self.shape)
        routes = _distribution.routes(values.distribution, targets, rank)
        Transfer(self.ranks).add(routes, values.end, (targets, chunks)).start(operation).finish()
        return host
