"""The processes that hold an array, and how they stay in step.

Before any message is posted, and when an operation ends, the ranks *agree*: one small reduction, which is the same call
wherever it is made. A rank that fails, or exits, makes that call once more instead of its next. So it always meets the
others, and they learn of it before they wait for its data.
"""

from __future__ import annotations

import array
import atexit
import contextlib
import ctypes
import functools
import operator
import os
import pickle
import signal
import sys
import traceback
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from .. import _native
from .._errors import Error

#: How long a rank that has died of an exception waits for the others to end, before its death ends them.
GRACE_SECONDS = 10


class _Report(NamedTuple):
    """What a rank says when the ranks do not agree."""

    doing: str
    error: bytes | None = None
    description: str = ""
    has_left: bool = False


class Ranks:
    """One process alone, and the base of `Job`."""

    rank, size = 0, 1
    #: The user's communicator.
    comm: Any = None

    def agree(self, doing: str, signature: int, flag: bool = False) -> bool:
        """Whether any rank sets `flag`. It raises on all if one has failed, or if their signatures differ."""
        return flag

    def fail(self, doing: str, error: BaseException) -> None:
        """Has every rank raise one error. It returns if that is this one."""

    def gather(self, value: Any) -> list[Any]:
        """Each rank's value. They must have just agreed."""
        return [value]


ALONE = Ranks()


class Job(Ranks):
    """The ranks of a communicator. A duplicate of it keeps our messages apart from the user's."""

    def __init__(self, mpi: Any, comm: Any) -> None:
        self.mpi, self.comm, self.own = mpi, comm, comm.Dup()
        self.rank, self.size = comm.rank, comm.size
        #: Requests that nothing has waited for, by the transfer that keeps their buffers alive.
        self.in_flight: dict[object, list[Any]] = {}
        #: The CUDA device whose memory MPI was last given.
        self.device: _native.Backend | None = None
        #: The last error that all ranks have raised.
        self._shared: BaseException | None = None
        #: Why the ranks can never agree again.
        self._ended: str | None = None
        #: This rank's last vote, once it has cast it.
        self._leaving: Any = None
        self._vote, self._votes = array.array("Q", [0] * 4), array.array("Q", [0] * 4)
        self._buffers = [self._vote, mpi.UINT64_T], [self._votes, mpi.UINT64_T]

    def call(self, function: Callable[..., Any], *args: object) -> Any:
        """Calls MPI. Any call may move a message in CUDA memory along, for which MPI needs a current context."""
        return function(*args) if self.device is None else _native.call_in_cuda_context(self.device, function, *args)

    def agree(self, doing: str, signature: int, flag: bool = False) -> bool:
        if self._ended:
            raise Error(self._ended)
        self.call(self._cast(signature, False, flag).Wait)
        if not self._is_unanimous():
            self._raise(self.gather(_Report(doing)))
        if self.in_flight:
            have_ended = functools.partial(self.call, self.mpi.Request.Testall)
            self.in_flight = {key: each for key, each in self.in_flight.items() if not have_ended(each)}
        return bool(self._votes[3])

    def fail(self, doing: str, error: BaseException) -> None:
        shared, self._shared = self._shared, None
        if error is shared or self._ended:
            return
        try:
            pickled = pickle.dumps(error)
        except Exception:
            pickled = b""
        self.call(self._cast(0, True, False).Wait)
        reports = self.gather(_Report(doing, pickled, _describe(error)))
        if any(report.has_left for report in reports) or any(each.error is not None for each in reports[: self.rank]):
            try:
                self._raise(reports)
            finally:
                self._shared = None

    def gather(self, value: Any) -> list[Any]:
        return list(self.call(self.own.allgather, value))

    def _cast(self, signature: int, has_failed: bool, flag: bool) -> Any:
        """It does not block, so that a rank can leave several jobs at once."""
        vote = self._vote
        vote[0], vote[1], vote[2], vote[3] = signature & _WORD, ~signature & _WORD, has_failed, flag
        return self.call(self.own.Iallreduce, *self._buffers, self.mpi.BOR)

    def _is_unanimous(self) -> bool:
        ones, zeros, has_failed, _ = self._votes
        return not (ones & zeros or has_failed)

    def _raise(self, reports: list[_Report]) -> NoReturn:
        self._shared = self._error_in(reports)
        raise self._shared

    def _error_in(self, reports: list[_Report]) -> BaseException:
        for rank, report in enumerate(reports):
            if report.has_left:
                cause = f": {report.description}" if report.description else " while the others still needed it"
                self._ended = f"rank {rank} has exited{cause}"
                return Error(self._ended)
        for rank, report in enumerate(reports):
            if report.error is not None:
                error: BaseException = Error(report.description)
                with contextlib.suppress(Exception):
                    error = pickle.loads(report.error)
                error.add_note(f"This was raised on rank {rank}, in {report.doing}.")
                return error
        other = next((rank for rank, report in enumerate(reports) if report.doing != reports[0].doing), None)
        if other is None:
            problem = f"the ranks gave different shapes, types, maps or options to {reports[0].doing}"
        else:
            problem = f"rank 0 is in {reports[0].doing}, but rank {other} is in {reports[other].doing}"
        return ValueError(f"{problem}\n  = help: every rank must make the same calls in the same order")

    def start_to_leave(self) -> Any:
        if self._leaving is None:
            self._leaving = self.mpi.REQUEST_NULL if self._ended else self._cast(_LEAVING, False, False)
        return self._leaving

    def abandon(self) -> None:
        self.start_to_leave()
        self._ended = "the array's communicator has been freed"

    def is_left_by_all(self) -> bool:
        return self._leaving is not None and self.call(self._leaving.Get_status)

    def finish_leaving(self, error: BaseException | None) -> None:
        if not self._is_unanimous():
            self.gather(_Report("its exit", None, _describe(error) if error else "", has_left=True))
        self._ended = self._ended or "MPI has been finalized"

    @functools.cached_property
    def takes_cuda_memory(self) -> bool:
        """Open MPI and MPICH say so. For another MPI, the user does."""
        if setting := os.environ.get("PYKERN_MPI_CUDA"):
            if setting not in ("0", "1"):
                raise ValueError(f"PYKERN_MPI_CUDA is {setting!r}, but must be 0 or 1")
            return setting == "1"
        query: Callable[[], int] = getattr(ctypes.CDLL(self.mpi.__file__), "MPIX_Query_cuda_support", int)
        return query() == 1


_WORD = (1 << 64) - 1
_LEAVING = zlib.crc32(b"leaving")
_jobs: list[Job] = []
_process = os.getpid()


def _describe(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(error)).strip()


def ranks_of(comm: Any) -> Ranks:
    """The first call for a communicator is collective."""
    if comm is None:
        return ALONE
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm) or not comm:
        raise TypeError(
            f"`comm` takes a communicator of mpi4py, such as `MPI.COMM_WORLD`, but was given {comm!r}"
            + "\n  = help: `pykern-jit[mpi]` installs mpi4py, and `pykern-jit[mpich]` an MPI with it" * (mpi is None)
        )
    if mpi.Is_finalized() or not mpi.Is_initialized():
        raise Error("MPI has been finalized, or is not yet initialized")
    job = comm.Get_attr(_attribute(mpi))
    if job is None:
        _jobs.append(job := Job(mpi, comm))
        comm.Set_attr(_attribute(mpi), job)
    return job


@functools.cache
def _attribute(mpi: Any) -> int:
    # `MPI.Finalize` starts by deleting these.
    mpi.COMM_SELF.Set_attr(mpi.Comm.Create_keyval(delete_fn=lambda *_: _leave(mpi, _jobs[:], None)), None)
    return mpi.Comm.Create_keyval(delete_fn=lambda _comm, _key, job: _release(job))


def _release(job: Job) -> None:
    """Starts to leave a job whose communicator the user is freeing, and frees those that every rank has left.

    It does not wait for the others, since this rank may be on its way out with an exception.
    """
    if job in _jobs:
        job.abandon()
        for each in [each for each in _jobs if each.is_left_by_all()]:
            _leave(each.mpi, [each], None)
            each.own.Free()


def _leave(mpi: Any, jobs: list[Job], error: BaseException | None) -> None:
    _jobs[:] = [job for job in _jobs if job not in jobs]
    requests = [job.start_to_leave() for job in jobs]
    call = next((job.call for job in jobs if job.device is not None), operator.call)
    while (at := call(mpi.Request.Waitany, requests)) != mpi.UNDEFINED:
        jobs[at].finish_leaving(error)
    call(mpi.Request.Waitall, [request for job in jobs for requests in job.in_flight.values() for request in requests])


@atexit.register
def _at_exit() -> None:
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or os.getpid() != _process or not mpi.Is_initialized() or mpi.Is_finalized():
        return
    error = getattr(sys, "last_value", None)
    if error and mpi.COMM_WORLD.size > 1:
        # The others may be waiting for this rank in a call of their own, and `mpiexec` ends them once it is dead.
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(GRACE_SECONDS)
    _leave(mpi, _jobs[:], error)
