"""Which back end stands for the GPU, and what Numba's programs ask about it."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from ... import _native
from ..._capture._numba import NOT_ON_PYTHON
from ..._context import _backends
from ..._errors import BackendError
from ..._kernels._decorators import usual_checks

CudaSupportError = BackendError


@functools.cache
def _best() -> list[_backends.Device]:
    """The GPUs of the best one's kind, or else the CPU. The sanitiser runs only there."""
    try:
        best = _backends.describe(_backends.resolve("c" if usual_checks() == "full" else "gpu"))
    except BackendError:
        return [_backends.describe(_backends.resolve("c"))]
    return [best, *(each for each in _of_its_kind(best) if each.is_gpu and each != best)]


def _of_its_kind(device: _backends.Device) -> list[_backends.Device]:
    kind = device.partition(":")[0]
    return [device] if kind == "c" else [each for each in _backends.devices() if each.partition(":")[0] == kind]


def backend() -> str:
    """The one that has been chosen, or else the best."""
    if not _native.is_backend_chosen():
        return _best()[0]
    if (name := _native.current_backend().name) == "python":
        raise BackendError(NOT_ON_PYTHON)
    return name


def _listed() -> list[_backends.Device]:
    current = _backends.describe(_backends.resolve(backend()))
    return _best() if current in _best() else _of_its_kind(current)


class Device:
    """Within `with`, it is the current one."""

    WARP_SIZE = 32
    MAX_GRID_DIM_X = MAX_GRID_DIM_Y = MAX_GRID_DIM_Z = (1 << 31) - 1
    #: That of the first GPUs to have all of what pykern offers on any device.
    compute_capability = 7, 0
    supports_float16 = True

    def __init__(self, number: int, device: _backends.Device) -> None:
        self.id, self.backend, self.name = number, device, device.description.encode()
        self.MULTIPROCESSOR_COUNT, self.MAX_SHARED_MEMORY_PER_BLOCK = device.compute_units, device.max_local_bytes
        self.MAX_THREADS_PER_BLOCK = self.MAX_BLOCK_DIM_X = self.MAX_BLOCK_DIM_Y = min(device.max_group_size, 1024)
        self.MAX_BLOCK_DIM_Z = min(device.max_group_size, 64)
        self._blocks: list[Any] = []

    def __enter__(self) -> Device:
        self._blocks.append(_backends.use_backend(self.backend))
        self._blocks[-1].__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._blocks.pop().__exit__(*exception)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and other.backend == self.backend

    def __hash__(self) -> int:
        return hash(self.backend)

    def reset(self) -> None:
        _backends.synchronize(self.backend)

    def __repr__(self) -> str:
        return f"<device {self.id} {self.backend!r}: {self.backend.description}>"


class _Devices(Sequence[Device]):
    def __len__(self) -> int:
        return len(_listed())

    def __getitem__(self, number: Any) -> Any:
        return [Device(*each) for each in enumerate(_listed())][number]

    @property
    def current(self) -> Device:
        return get_current_device()


gpus = _Devices()


class MemoryInfo(NamedTuple):
    free: int
    total: int


class Context:
    #: Memory is freed as soon as nothing uses it, so none waits to be cleared.
    deallocations = SimpleNamespace(clear=lambda: None)

    def __init__(self, device: Device) -> None:
        self.device = device

    def synchronize(self) -> None:
        _backends.synchronize(self.device.backend)

    reset = synchronize

    def get_memory_info(self) -> MemoryInfo:
        """pykern does not know how much is free, so both are the device's size."""
        total = self.device.backend.memory_bytes or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        return MemoryInfo(total, total)


def is_available() -> bool:
    """There is always a device, since the CPU is one."""
    return True


is_float16_supported = is_available


def list_devices() -> Sequence[Device]:
    return gpus


def get_current_device() -> Device:
    device: Device = gpus[_listed().index(backend())]  # type: ignore[arg-type]
    return device


def select_device(device_id: int) -> Device:
    """Makes it pykern's back end for this thread."""
    device: Device = gpus[device_id]
    _backends.set_backend(device.backend)
    return device


def current_context(devnum: int | None = None) -> Context:
    return Context(get_current_device() if devnum is None else gpus[devnum])


def synchronize() -> None:
    """Waits for the queued work, and raises the first fault in it."""
    _backends.synchronize()


close = synchronize


def detect() -> bool:
    """Prints the devices."""
    print(*gpus, sep="\n")
    return True


@contextlib.contextmanager
def defer_cleanup() -> Iterator[None]:
    yield
