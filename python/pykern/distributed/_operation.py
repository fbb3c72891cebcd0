"""One call that all ranks make together."""

from __future__ import annotations

import contextlib
import functools
import zlib
from collections.abc import Iterable
from types import TracebackType
from typing import Any, Protocol, Self

from .. import _native
from .._errors import Error, GraphError, KernelFault
from ._ranks import Ranks


class Operand(Protocol):
    ranks: Ranks
    fingerprint: int
    queues: list[_native.Backend]
    halo_is_fresh: bool


@functools.lru_cache(maxsize=256)
def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())


class Operation:
    """Whatever is raised within its `with` block on one rank is raised on all."""

    def __init__(self, ranks: Ranks, name: str, operands: Iterable[Operand] = ()) -> None:
        self.ranks, self.name, self._operands = ranks, name, list(operands)
        # Python's hash of integers is the same in every process.
        self._signature = hash((_checksum(name), *[operand.fingerprint for operand in self._operands]))

    def __enter__(self) -> Self:
        if _native.is_recording():
            raise GraphError(f"a graph cannot record {self.name}, because it works on distributed arrays")
        for operand in self._operands:
            if operand.ranks is not self.ranks:
                raise ValueError(f"{self.name} was given distributed arrays of different communicators")
        return self

    def depends_on(self, *options: object) -> None:
        """The ranks must have been given the same."""
        self._signature = hash((self._signature, _checksum(repr(options))))

    def agree(self, phase: str, flag: bool = False) -> bool:
        """See `Ranks.agree`."""
        return self.ranks.agree(self.name, self._signature ^ _checksum(phase), flag)

    def gather(self, value: Any) -> list[Any]:
        self.agree("gather")
        return self.ranks.gather(value)

    def wait_for_devices(self) -> None:
        for operand in self._operands:
            for backend in operand.queues:
                backend.synchronize()

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: TracebackType | None) -> None:
        if error is not None:
            self._fail(error)
        elif self.ranks.size > 1:
            try:
                # A fault that surfaced later would do so on one rank alone.
                self.wait_for_devices()
                self.agree("end")
            except BaseException as late:
                self._fail(late)
                raise

    def _fail(self, error: BaseException) -> None:
        for operand in self._operands:
            # The ranks may have got to different points.
            operand.halo_is_fresh = False
            # Another device's fault must not be blamed on some later call.
            for backend in operand.queues if isinstance(error, KernelFault) else ():
                with contextlib.suppress(Error):
                    backend.synchronize()
        self.ranks.fail(self.name, error)
