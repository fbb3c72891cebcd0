"""A stand-in for PyOpenCL's queue, for programs that only wait on it or ask about its device."""

from __future__ import annotations

from types import SimpleNamespace

from .._context import _backends
from ._backends import device_name, wait

__all__ = ["get_queue"]


class Queue:
    def __init__(self, backend: str) -> None:
        found = _backends.describe(_backends.resolve(device_name(backend)))
        self._backend = backend
        self.device = SimpleNamespace(
            name=found.description,
            max_work_group_size=found.max_group_size,
            max_compute_units=found.compute_units,
            local_mem_size=found.max_local_bytes,
        )

    def finish(self) -> None:
        wait(self._backend)


def get_queue() -> Queue:
    return Queue("opencl")
