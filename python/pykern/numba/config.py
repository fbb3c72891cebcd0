"""Numba's settings, such as `ENABLE_CUDASIM`. Each reads as off until it is set, and none changes anything."""


def __getattr__(name: str) -> int:
    if not name.isupper():
        raise AttributeError(f"module 'pykern.numba.config' has no attribute {name!r}")
    return 0
