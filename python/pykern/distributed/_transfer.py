"""Moves elements along routes: by the runtime's copies within a process, and by MPI between processes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from .. import _native
from .._algorithms._vectorize import Vectorized
from .._arrays._device_array import DeviceArray, _copy, asarray
from ._chunk import Chunk, backend_named
from ._distribution import Distribution, Route
from ._operation import Operation
from ._ranks import Job, Ranks

#: MPI counts in 32 bits, so a longer message goes in parts.
MOST_MESSAGE_BYTES = 1 << 30

#: Memory, the other rank, and the CUDA device that holds the memory, if one does.
_Message = tuple[Any, int, _native.Backend | None]


class Transfer:
    """It can be started again once it has finished.

    A `lazy` one has done with its sources when it has started, and need not be finished until its targets are needed.
    """

    def __init__(self, ranks: Ranks, lazy: bool = False) -> None:
        self._ranks, self._lazy = ranks, lazy
        #: Targets and sources: before the messages are posted, while they travel, and once they have arrived.
        self._packs: list[tuple[DeviceArray, DeviceArray]] = []
        self._copies: list[tuple[DeviceArray, DeviceArray]] = []
        self._landings: list[tuple[DeviceArray, DeviceArray, Vectorized | None]] = []
        self._sends: list[_Message] = []
        self._receives: list[_Message] = []
        #: What MPI reads and writes.
        self._on_host: list[DeviceArray] = []
        self._on_device: list[DeviceArray] = []
        self._parcels: dict[object, DeviceArray] = {}
        self._awaited: list[Any] = []

    def add(
        self,
        routes: Iterable[Route],
        source: tuple[Distribution, Mapping[int, Chunk]],
        target: tuple[Distribution, Mapping[int, Chunk]],
        combine: Vectorized | None = None,
    ) -> Transfer:
        """Each end has this rank's chunks by their numbers. `combine` merges what arrives, in the routes' order."""
        (sources, ours), (targets, theirs) = source, target
        for start, end, box in routes:
            if end not in theirs:
                parcel = self._parcels.get((ours[start], box))
                if parcel is None:
                    parcel = self._parcels[ours[start], box] = self._parcel(ours[start].view(box))
                self._sends += self._messages(parcel, targets.pieces[end].place.rank)
            elif start not in ours:
                self._receives += self._messages(
                    self._room(theirs[end].view(box), combine), sources.pieces[start].place.rank
                )
            elif ours[start].view(box) is not theirs[end].view(box):
                self._add_copy(theirs[end].view(box), ours[start].view(box), combine)
        return self

    def _add_copy(self, target: DeviceArray, source: DeviceArray, combine: Vectorized | None) -> None:
        if combine:
            self._landings.append((target, source, combine))
        elif self._lazy and _must_wait_to_copy(target, source):
            self._landings.append((target, self._packed(source, source._backend), None))
        else:
            self._copies.append((target, source))

    def _parcel(self, view: DeviceArray) -> DeviceArray:
        return view if self._suits_mpi(view) and not self._lazy else self._packed(view, self._staging(view))

    def _packed(self, view: DeviceArray, backend: _native.Backend) -> DeviceArray:
        self._packs.append((_native.allocate(backend, view.dtype, view.shape, False), view))
        return self._packs[-1][0]

    def _room(self, view: DeviceArray, combine: Vectorized | None) -> DeviceArray:
        if self._suits_mpi(view) and not combine:
            return view
        self._landings.append((view, _native.allocate(self._staging(view), view.dtype, view.shape, False), combine))
        return self._landings[-1][1]

    def _staging(self, view: DeviceArray) -> _native.Backend:
        """The nearest memory that MPI can use."""
        assert isinstance(self._ranks, Job)
        is_direct = _kind(view) == "cuda" and self._ranks.takes_cuda_memory
        return view._backend if is_direct else backend_named("c")

    def _suits_mpi(self, view: DeviceArray) -> bool:
        return self._staging(view) == view._backend and view._outline().flags.c_contiguous

    def _messages(self, array: DeviceArray, rank: int) -> list[_Message]:
        assert isinstance(self._ranks, Job) and array._address
        device = None if _kind(array) == "c" else array._backend
        (self._on_host if device is None else self._on_device).append(array)
        mpi, size = self._ranks.mpi, array.nbytes
        parts = [(array._address + at, min(size - at, MOST_MESSAGE_BYTES)) for at in range(0, size, MOST_MESSAGE_BYTES)]
        return [([mpi.buffer.fromaddress(address, length), mpi.BYTE], rank, device) for address, length in parts]

    def start(self, operation: Operation) -> Transfer:
        """Every rank calls this, whether or not it has routes."""
        start_together([self], operation)
        return self

    def _pack(self) -> None:
        if self._awaited:
            assert isinstance(self._ranks, Job)
            # An error may have come between the last start and its finish.
            self._ranks.call(self._ranks.mpi.Request.Waitall, self._awaited)
        for target, source in self._packs:
            _copy(target, source)
        # MPI knows nothing of our streams.
        for array in self._on_device:
            array._backend.synchronize()
        if self._lazy:
            self._packs, self._parcels = [], {}

    def _post(self) -> None:
        if not (self._receives or self._sends):
            return
        job = self._ranks
        assert isinstance(job, Job)
        receives = [_post_message(job, job.own.Irecv, message) for message in self._receives]
        everything = receives + [_post_message(job, job.own.Isend, message) for message in self._sends]
        self._awaited = receives if self._lazy else everything
        job.in_flight[self] = everything

    def _copy_locally(self) -> None:
        for target, source in self._copies:
            _copy(target, source)
        if self._lazy:
            self._copies = []

    def finish(self) -> None:
        if self._awaited:
            assert isinstance(self._ranks, Job)
            self._ranks.call(self._ranks.mpi.Request.Waitall, self._awaited)
            if not self._lazy:
                self._ranks.in_flight.pop(self, None)
            self._awaited = []
        for target, source, combine in self._landings:
            if combine:
                combine(target, asarray(source, backend=target._backend.name), out=target)
            else:
                _copy(target, source)


def start_together(transfers: Sequence[Transfer], operation: Operation) -> None:
    for transfer in transfers:
        transfer._pack()
    operation.agree("transfer")
    # Nothing that can fail comes between the agreement and the last message.
    for transfer in transfers:
        transfer._post()
    for transfer in transfers:
        transfer._copy_locally()


def _post_message(job: Job, post: Callable[..., Any], message: _Message) -> Any:
    buffer, rank, device = message
    job.device = device or job.device
    return job.call(post, buffer, rank, 0)


def _kind(array: DeviceArray) -> str:
    return array._backend.name.partition(":")[0]


def _must_wait_to_copy(target: DeviceArray, source: DeviceArray) -> bool:
    """Whether the copy goes through the host, which has to wait for the source's device."""
    return not (_kind(source) == "c" or source._backend == target._backend or _kind(source) == _kind(target) == "cuda")
