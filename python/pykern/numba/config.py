"""Numba's settings. The flags, such as `ENABLE_CUDASIM`, read as off until they are set. None changes anything."""

from .._context import _backends


def __getattr__(name: str) -> int:
    if not name.isupper():
        raise AttributeError(f"module 'pykern.numba.config' has no attribute {name!r}")
    return _backends.describe(_backends.resolve("c")).compute_units if name.endswith("NUM_THREADS") else 0
