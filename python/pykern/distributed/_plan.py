"""What a launch needs that depends only on its kernel, its size and the forms of its arrays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .. import _native
from . import _boxes, _distribution, _halo, _work
from ._boxes import Box
from ._distribution import Distribution, Piece, Route
from ._modes import Mode
from ._operands import Fetch
from ._store import Form
from ._work import Work


class Operand(NamedTuple):
    """One array, and what the kernel does with it through all the parameters that it is passed for."""

    form: Form
    params: list[int]
    name: str
    reads: bool
    writes: bool
    accumulates: str | None


class Reach(NamedTuple):
    """What some work-items can use of an array."""

    #: The chunk that they use, or None for a new one.
    holder: int | None
    held: Box
    writable: Box


class Shard(_native.Launcher):
    """One launch on one device."""

    def __init__(self, compiled: _native.Compiled, work: int, size: tuple[int, ...]) -> None:
        self._compiled, self.work, self.size = compiled, work, size


class Plan:
    def __init__(
        self,
        kernel: _native.Shardable,
        operands: list[Operand],
        tables: Mapping[int, tuple[int, ...]],
        global_size: Any,
        local_size: Any,
        rank: int,
    ) -> None:
        size, group = kernel.sizes(global_size, local_size)
        axes, self.local_size = kernel.axes, group or local_size
        leader, space = _leader(operands, tuple(size[:axes]), may_flatten=not group)
        work = _work.divide(leader, space, group)
        self.arrays = [ArrayPlan(operand, work, leader, space, rank) for operand in operands]
        self.sizes = size, group
        self.fetches = any(array.fetch for array in self.arrays)
        self.writes_back = any(array.written for array in self.arrays)
        self.shards = []
        for number, (place, _, box) in enumerate(work):
            if place.rank != rank:
                continue
            windows: list[list[Any]] = [[] for _ in kernel.uses]
            for param, shape in tables.items():
                windows[param] = [(extent, (0, extent, 1), (0, extent, 1)) for extent in shape]
            for operand, array in zip(operands, self.arrays, strict=True):
                _, held, writable = array.reaches[number]
                for param in operand.params:
                    windows[param] = list(
                        zip(operand.form.distribution.shape, _runs(held), _runs(writable), strict=True)
                    )
            for ids in _work.ids(box, space, axes):
                compiled = kernel.shard(size, _runs((*ids, *[range(1)] * (_native.MAX_AXES - len(ids)))), windows)
                self.shards.append(Shard(compiled, number, _boxes.shape_of(ids)))


def _runs(box: Box) -> list[tuple[int, int, int]]:
    return [(run.start, len(run), run.step) for run in box]


def _leader(
    operands: Sequence[Operand], size: tuple[int, ...], may_flatten: bool
) -> tuple[Distribution, tuple[int, ...]]:
    """The distribution that divides the work, and the shape in which it sees the work-items."""

    def space(shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape if may_flatten and len(shape) > len(size) and _work.flattened(shape, len(size)) == size else size

    def unfitness(operand: Operand) -> tuple[bool, ...]:
        distribution = operand.form.distribution
        fits = distribution.shape[: len(space(distribution.shape))] == space(distribution.shape)
        return not fits, bool(operand.accumulates), not operand.writes, not operand.reads, distribution.overlaps

    distribution = min(operands, key=unfitness).form.distribution
    return distribution, space(distribution.shape)


class ArrayPlan:
    def __init__(
        self, operand: Operand, work: list[Work], leader: Distribution, space: tuple[int, ...], rank: int
    ) -> None:
        distribution, halo, shape = operand.form.distribution, operand.form.halo, operand.form.distribution.shape
        self.writes = operand.writes
        accumulates = operand.accumulates if distribution.overlaps else None
        #: The mode that it must be in, which matters where chunks overlap.
        self.mode = (
            Mode(accumulates or "replica")
            if distribution.overlaps and (operand.reads or operand.writes)
            else operand.form.mode
        )

        # An array that matches the launch gives each work-item the elements at its own ids, wherever those lie.
        shared = min(len(shape), len(space))
        matches = shape[:shared] in (space[:shared], leader.shape[:shared]) and not accumulates
        # Even an empty array of vectors has their axes.
        empty = (range(0), *_boxes.whole(shape)[1:])
        nothing = Reach(None, empty, empty)
        self.reaches = []
        for each in work:
            needed = (*map(_boxes.common, each.box, _boxes.whole(shape)), *_boxes.whole(shape)[shared:])
            if not (operand.reads or operand.writes) or matches and not all(needed):
                self.reaches.append(nothing)
            elif matches:
                is_beside = distribution is leader and _boxes.contains(distribution.pieces[each.holder].box, needed)
                holder = each.holder if is_beside else distribution.holder_of(needed, each.place)
                box = needed if holder is None else distribution.pieces[holder].box
                self.reaches.append(Reach(holder, halo.around(box, shape), needed))
            elif (holder := _counterpart(distribution, leader, each)) is not None:
                box = distribution.pieces[holder].box
                self.reaches.append(Reach(holder, halo.around(box, shape), box))
            else:
                self.reaches.append(nothing)

        wanted = {
            number: Piece(each.place, reach.held)
            for number, (each, reach) in enumerate(zip(work, self.reaches, strict=True))
            if reach.holder is None
        }
        #: The same on every rank, as is whether there is a `written`.
        self.moves = any(all(piece.box) for piece in wanted.values())
        self.fetch = Fetch(distribution, wanted, rank) if wanted else None
        self.needs_halo = operand.reads and len(wanted) < len(work) and bool(_halo.borders(distribution, halo)[1])
        #: What the work-items write that other chunks hold too, the work that writes each part, and where it must go.
        self.written: tuple[Distribution, list[int], list[Route]] | None = None
        if operand.writes and not accumulates and (distribution.overlaps or self.moves):
            self.written = self._write_back(operand, work, rank)
        else:
            self.reaches = [
                reach if reach.holder is None else reach._replace(writable=distribution.pieces[reach.holder].box)
                for reach in self.reaches
            ]
        if not operand.writes:
            # Where they may write must not make one shard's code differ from another's.
            self.reaches = [reach._replace(writable=_boxes.whole(shape)) for reach in self.reaches]

    def _write_back(self, operand: Operand, work: list[Work], rank: int) -> tuple[Distribution, list[int], list[Route]]:
        distribution = operand.form.distribution
        writers = {
            (number if reach.holder is None else None, reach.holder, reach.writable): number
            for number, reach in enumerate(self.reaches)
            if all(reach.writable)
        }
        written = Distribution(
            distribution.shape, (Piece(work[number].place, box) for (*_, box), number in writers.items())
        )
        if written.overlaps:
            raise ValueError(
                f"{operand.name} is written, but different chunks could write their copies of the same element\n"
                "  = help: give it the launch's shape, or chunks that do not overlap; or only accumulate into it, "
                "with one of `atomic_add`, `atomic_min` and `atomic_max`"
            )
        return written, list(writers.values()), _distribution.routes(written, distribution, rank)


def _counterpart(distribution: Distribution, leader: Distribution, work: Work) -> int | None:
    """The chunk at the work's place. Of several, the one that is listed as the leader's is, or else the largest."""
    own, leaders = distribution.at.get(work.place, []), leader.at[work.place]
    if len(own) == len(leaders):
        return own[leaders.index(work.holder)]
    return max(own, key=lambda number: _boxes.size_of(distribution.pieces[number].box), default=None)
