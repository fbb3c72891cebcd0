"""The elements around a chunk, of which it keeps copies for kernels to read."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _boxes
from ._boxes import Box
from ._distribution import Distribution, Piece


class Halo(NamedTuple):
    """By axis. A periodic one goes on from the array's other end."""

    widths: tuple[int, ...]
    periodic: tuple[bool, ...]

    @staticmethod
    def of(ndim: int, widths: Any = 0, periodic: Any = False) -> Halo:
        def by_axis(name: str, given: Any) -> list[Any]:
            values = list(given) if np.iterable(given) else [given] * ndim
            if len(values) != ndim:
                raise ValueError(f"`{name}` is {given!r}, but needs one value, or one for each of {ndim} axes")
            return values

        try:
            halo = Halo(
                tuple(map(operator.index, by_axis("halo", widths))), tuple(map(bool, by_axis("periodic", periodic)))
            )
        except TypeError:
            raise TypeError(f"`halo` takes an integer, or one for each axis, but was given {widths!r}") from None
        if any(width < 0 for width in halo.widths):
            raise ValueError(f"`halo` cannot be negative, but is {widths!r}")
        return halo

    def around(self, box: Box, shape: Sequence[int]) -> Box:
        """`box` with its halo, which along a periodic axis may reach below zero or past the extent."""
        return tuple(map(_widened, box, shape, *self)) if all(box) else box


def _widened(run: range, extent: int, width: int, periodic: bool) -> range:
    if not width:
        return run
    wide = range(run.start - width, run.stop + width)
    if not periodic:
        return range(max(wide.start, 0), min(wide.stop, extent))
    return wide if wide.stop - wide.start < extent else range(extent)


def unwrapped(box: Box, shape: Sequence[int]) -> list[Box]:
    """The elements of a box that may reach past the array's ends, as boxes within them."""

    def parts(run: range, extent: int) -> list[range]:
        shifted = (range(run.start + shift, run.stop + shift, run.step) for shift in (extent, 0, -extent))
        return [part for part in (_boxes.common(each, range(extent)) for each in shifted) if part]

    return list(itertools.product(*map(parts, box, shape)))


@functools.lru_cache(maxsize=64)
def borders(distribution: Distribution, halo: Halo) -> tuple[Distribution, list[int]]:
    """The halos of all chunks as pieces, and for each the number of its chunk."""
    found = [
        (number, Piece(piece.place, part))
        for number, piece in enumerate(distribution.pieces)
        if all(piece.box)
        for border in _boxes.difference([halo.around(piece.box, distribution.shape)], piece.box)
        for part in unwrapped(border, distribution.shape)
    ]
    return Distribution(distribution.shape, (piece for _, piece in found)), [number for number, _ in found]
