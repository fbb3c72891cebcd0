"""Where the chunks of an array lie, and the routes by which elements reach other places. Every rank knows all of it."""

from __future__ import annotations

import functools
import math
import weakref
import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from . import _boxes
from ._boxes import Box

#: Replicas share the work on their elements only if each gets this many. Fewer are not worth a message.
LEAST_SHARE = 4096


class Place(NamedTuple):
    rank: int
    device: str


class Piece(NamedTuple):
    """Some elements at a place."""

    place: Place
    box: Box
    #: How the index map names the place.
    key: Hashable = None
    #: The axes that the index map runs through backwards.
    backwards: tuple[int, ...] = ()


class Tile(NamedTuple):
    """Elements that one piece answers for."""

    holder: int
    box: Box


class Route(NamedTuple):
    """Elements that go from one numbered piece to another."""

    source: int
    target: int
    box: Box


class Distribution:
    """Equal distributions are one object, so that plans for them can be looked up cheaply."""

    shape: tuple[int, ...]
    pieces: tuple[Piece, ...]
    _known: weakref.WeakValueDictionary[Hashable, Distribution] = weakref.WeakValueDictionary()

    def __new__(cls, shape: Sequence[int], pieces: Iterable[Piece]) -> Distribution:
        new = super().__new__(cls)
        new.shape, new.pieces = tuple(shape), tuple(pieces)
        return cls._known.setdefault((new.shape, new.pieces), new)

    @functools.cached_property
    def fingerprint(self) -> int:
        return zlib.crc32(repr((self.shape, [piece[:2] for piece in self.pieces])).encode())

    @functools.cached_property
    def at(self) -> dict[Place, list[int]]:
        """The numbers of the pieces at each place."""
        numbers = defaultdict(list)
        for number, piece in enumerate(self.pieces):
            numbers[piece.place].append(number)
        return dict(numbers)

    @functools.cached_property
    def _runs(self) -> np.ndarray:
        """Starts, stops and steps, by piece and axis."""
        runs = [[(run.start, run.stop, run.step) for run in piece.box] for piece in self.pieces]
        return np.array(runs, np.int64).reshape(len(self.pieces), len(self.shape), 3).transpose(2, 0, 1)

    def meeting(self, box: Box) -> list[tuple[int, Box]]:
        """Each piece that has elements of `box`, in order, with those elements."""
        starts, stops, steps = self._runs
        start, stop, step = np.array([(run.start, run.stop, run.step) for run in box], np.int64).reshape(-1, 3).T
        may_meet = (starts < stop) & (start < stops) & ((starts - start) % np.gcd(steps, step) == 0)
        numbers = np.flatnonzero(may_meet.all(axis=1)).tolist()
        found = ((number, _boxes.intersection(self.pieces[number].box, box)) for number in numbers)
        return [(number, shared) for number, shared in found if shared is not None]

    def holder_of(self, box: Box, place: Place) -> int | None:
        """A piece at `place` that has all of `box`."""
        return next(
            (number for number in self.at.get(place, ()) if _boxes.contains(self.pieces[number].box, box)), None
        )

    @functools.cached_property
    def _firsts(self) -> list[Tile]:
        """Each element once, with the first piece that has it."""
        tiles, seen = [], set()
        for number, piece in enumerate(self.pieces):
            if piece.box in seen or not all(piece.box):
                continue
            seen.add(piece.box)
            left = [piece.box]
            for earlier, shared in self.meeting(piece.box):
                if earlier < number:
                    left = _boxes.difference(left, shared)
            tiles += [Tile(number, box) for box in left]
        return tiles

    @functools.cached_property
    def _distinct_elements(self) -> int:
        return sum(_boxes.size_of(tile.box) for tile in self._firsts)

    @functools.cached_property
    def overlaps(self) -> bool:
        return self._distinct_elements < sum(_boxes.size_of(piece.box) for piece in self.pieces)

    def uncovered(self) -> tuple[int, tuple[int, ...]] | None:
        """How many elements no piece has and the index of the first, if there are any."""
        missing = math.prod(self.shape) - self._distinct_elements
        if not missing:
            return None
        left = functools.reduce(_boxes.difference, (tile.box for tile in self._firsts), [_boxes.whole(self.shape)])
        return missing, min(tuple(run.start for run in box) for box in left)

    def shared_out(self, least: int) -> list[Tile]:
        """Each element once. Pieces that have the same ones take equal shares, of at least `least`."""
        if not self.overlaps:
            return self._firsts
        tiles: list[Tile] = []
        for _, box in self._firsts:
            holders = [number for number, shared in self.meeting(box) if shared == box]
            lengths = _boxes.shape_of(box)
            count = min(len(holders), _boxes.size_of(box) // least, max(lengths, default=1))
            axis = next((axis for axis, length in enumerate(lengths) if length >= count), 0)
            tiles += map(Tile, holders, _boxes.split(box, axis, count) if count > 1 else [box])
        return tiles

    @functools.cached_property
    def tiles(self) -> list[Tile]:
        return self.shared_out(LEAST_SHARE)

    @functools.cached_property
    def tiled(self) -> Distribution:
        """A piece for each tile."""
        return Distribution(
            self.shape, (self.pieces[holder]._replace(box=box, backwards=()) for holder, box in self.tiles)
        )


@functools.lru_cache(maxsize=256)
def routes(source: Distribution, targets: Distribution, rank: int) -> list[Route]:
    """How each target gets each of its elements once, from the nearest copy. Only routes that touch `rank` are given.

    Two ranks list the routes between them in the same order.
    """
    own_tiles = [box for holder, box in source.tiles if source.pieces[holder].place.rank == rank]
    numbers = {number for number, target in enumerate(targets.pieces) if target.place.rank == rank}
    numbers.update(number for box in own_tiles for number, _ in targets.meeting(box))
    found = []
    for number in sorted(numbers):
        place, left = targets.pieces[number].place, [targets.pieces[number].box]
        if source.overlaps:
            near = [near for near, _ in source.meeting(left[0]) if source.pieces[near].place.rank == place.rank]
            for holder in sorted(near, key=lambda near: source.pieces[near].place != place):
                shared = (_boxes.intersection(box, source.pieces[holder].box) for box in left)
                found += [Route(holder, number, box) for box in shared if box is not None]
                left = _boxes.difference(left, source.pieces[holder].box)
        for box in left:
            found += [Route(source.tiles[tile].holder, number, shared) for tile, shared in source.tiled.meeting(box)]
    return _touching(rank, found, source, targets)


@functools.lru_cache(maxsize=256)
def contributions(distribution: Distribution, rank: int) -> list[Route]:
    """How each tile hears from every piece that overlaps it, but for its own holder."""
    found = [
        Route(number, tile, shared)
        for tile, (holder, box) in enumerate(distribution.tiles)
        if distribution.pieces[holder].place.rank == rank
        for number, shared in distribution.meeting(box)
    ]
    found += [
        Route(number, tile, shared)
        for number, piece in enumerate(distribution.pieces)
        if piece.place.rank == rank
        for tile, shared in distribution.tiled.meeting(piece.box)
    ]
    others = {route for route in found if route.source != distribution.tiles[route.target].holder}
    return sorted(others, key=lambda route: (route.target, route.source))


def _touching(rank: int, found: list[Route], source: Distribution, targets: Distribution) -> list[Route]:
    def ends(route: Route) -> tuple[int, int]:
        return source.pieces[route.source].place.rank, targets.pieces[route.target].place.rank

    return [route for route in found if rank in ends(route)]
