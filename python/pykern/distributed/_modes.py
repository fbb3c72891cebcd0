"""What overlapping chunks mean."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np

from .._algorithms._vectorize import Vectorized, vectorize


class Mode(enum.Enum):
    """In `REPLICA`, chunks that overlap are equal there. Otherwise an element is that reduction over its chunks."""

    __module__ = "pykern.distributed"

    REPLICA = "replica"
    SUM = "sum"
    PROD = "prod"
    MIN = "min"
    MAX = "max"

    def __repr__(self) -> str:
        return self.name


def checked(mode: Any, dtype: np.dtype[Any]) -> Mode:
    if not isinstance(mode, Mode):
        raise TypeError(f"`mode` is REPLICA, SUM, PROD, MIN or MAX of `pykern.distributed`, but was given {mode!r}")
    if dtype.kind == "c" and mode in (Mode.MIN, Mode.MAX):
        raise TypeError(f"complex numbers have no order, so an array of {dtype} cannot have the mode {mode.name}")
    return mode


def padding(mode: Mode, dtype: np.dtype[Any]) -> Any:
    """What all copies of an element but one must hold, or None if they can equal it. Adding -0.0 keeps either zero."""
    if mode is Mode.SUM:
        return np.array({"f": -0.0, "c": complex(-0.0, -0.0)}.get(dtype.kind, 0), dtype)
    return np.ones((), dtype) if mode is Mode.PROD else None


def ufunc(mode: Mode) -> np.ufunc:
    return {Mode.SUM: np.add, Mode.PROD: np.multiply, Mode.MIN: np.minimum, Mode.MAX: np.maximum}[mode]


def combiner(mode: Mode, dtype: np.dtype[Any]) -> Vectorized:
    """`ufunc` for a device."""
    if dtype.kind == "b":
        return _either if mode in (Mode.SUM, Mode.MAX) else _both
    return {Mode.SUM: _sum, Mode.PROD: _product, Mode.MIN: _least, Mode.MAX: _greatest}[mode]


_sum = vectorize(lambda a, b: a + b, fp="exact")
_product = vectorize(lambda a, b: a * b, fp="exact")
_least = vectorize(lambda a, b: a if a < b or a != a else b)
_greatest = vectorize(lambda a, b: a if a > b or a != a else b)
_either = vectorize(lambda a, b: a | b)
_both = vectorize(lambda a, b: a & b)
