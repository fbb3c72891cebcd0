"""Divides a launch: each work-item runs once, where one array has the element of the same index."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from . import _boxes, _maps
from ._boxes import Box
from ._distribution import Distribution, Piece, Place


class Work(NamedTuple):
    """The work-items that run beside one chunk."""

    place: Place
    #: That chunk's number.
    holder: int
    box: Box


def divide(leader: Distribution, space: tuple[int, ...], group: Sequence[int] | None) -> list[Work]:
    """Work-items fill the shape `space`. `group` is the local size of a kernel that runs whole groups."""
    if not all(space):
        return []
    pieces = [
        Piece(piece.place, box, number)
        for number, piece in enumerate(leader.pieces)
        for box in _seen_in(space, piece.box, leader.shape)
    ]
    if not pieces or group and any(run.step > 1 for piece in pieces for run in piece.box):
        firsts = (Piece(place, (), numbers[0]) for place, numbers in leader.at.items())
        pieces = list(_maps.split_among(firsts, space).pieces)
    work = []
    for number, box in Distribution(space, pieces).shared_out(least=1):
        place, _, holder, _ = pieces[number]
        assert isinstance(holder, int)
        work.append(Work(place, holder, tuple(map(_in_whole_groups, box, group, space)) if group else box))
    return [each for each in work if all(each.box)]


def _seen_in(space: tuple[int, ...], box: Box, shape: tuple[int, ...]) -> list[Box]:
    """The work-items that go with a chunk. Those past the array's end go with its last element."""

    def runs(axis: int, size: int) -> list[range]:
        if axis >= len(shape):
            return [range(size)]
        run, extent = box[axis], shape[axis]
        if size <= extent or run.stop < extent:
            return [_boxes.common(run, range(size))]
        return [range(run.start, size)] if run.step == 1 else [run, range(extent, size)]

    return list(itertools.product(*itertools.starmap(runs, enumerate(space)))) if all(box) else []


def _in_whole_groups(run: range, group: int, size: int) -> range:
    """A group goes with its first work-item."""
    return _boxes.tidied(range(-(-run.start // group) * group, min(-(-run.stop // group) * group, size)))


def flattened(shape: Sequence[int], axes: int) -> tuple[int, ...]:
    """A size as a kernel that names so many axes sees it."""
    return (*(*shape, 1, 1)[: axes - 1], math.prod(shape[axes - 1 :]))


def ids(box: Box, space: tuple[int, ...], axes: int) -> list[Box]:
    """The ids of some work-items, where the kernel has the trailing axes of `space` as one."""
    runs, extent = [box[-1]], space[-1]
    for axis in reversed(range(axes - 1, len(space) - 1)):
        outer = box[axis]
        if runs == [range(extent)] and outer.step == 1:
            runs = [range(outer.start * extent, outer.stop * extent)]
        else:
            runs = [range(at * extent + run.start, at * extent + run.stop, run.step) for at in outer for run in runs]
        extent *= space[axis]
    return [(*box[: axes - 1], run) for run in runs]
