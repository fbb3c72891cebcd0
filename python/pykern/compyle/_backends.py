"""compyle's names for back ends."""

from __future__ import annotations

import functools

from .._context import _backends
from .config import get_config


def get_backend(backend: str | None = None) -> str:
    """`backend`, or else the one that the settings ask for."""
    config = get_config()
    return backend or ("opencl" if config.use_opencl else "cuda" if config.use_cuda else "cython")


@functools.cache
def device_name(backend: str) -> str:
    """pykern's name for it."""
    return _backends.resolve("c" if backend == "cython" else backend).name


def is_host(backend: str) -> bool:
    """Whether it works on NumPy's own arrays."""
    return device_name(backend) in ("c", "python")


def wait(backend: str) -> None:
    """compyle's calls end with their work, so a fault is raised by the call that caused it."""
    if not is_host(backend):
        _backends.synchronize(device_name(backend))
