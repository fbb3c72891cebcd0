"""What the jobs are written with: Numba's words if `CORPUS_NUMBA` is "plain" or "fastmath", or else pykern's."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

f32, f64, i32, u8, u32, u64 = np.float32, np.float64, np.int32, np.uint8, np.uint32, np.uint64

Function = Callable[..., Any]
# Gives the launch's size, the arguments, and the relative error that the output may have, in the Euclidean norm.
Maker = Callable[[], tuple[tuple[int, ...], list[Any], float]]

NUMBA = os.environ.get("CORPUS_NUMBA")
NUMBA_OPTIONS = {"fastmath": NUMBA == "fastmath", "error_model": "numpy"}

if NUMBA:
    import numba

    helper = numba.njit(inline="always", **NUMBA_OPTIONS)

    @helper
    def private_array(shape: Any, dtype: DTypeLike) -> np.ndarray:
        """Unlike pykern's it does not start at zero, so a job writes each element before reading it."""
        return np.empty(shape, dtype)

    # Numba has no atomics on a CPU, so a job that uses these runs on one thread.
    @helper
    def atomic_add(array: np.ndarray, at: Any, value: Any) -> None:
        array[at] += value

    @helper
    def atomic_max(array: np.ndarray, at: Any, value: Any) -> None:
        array[at] = max(array[at], value)
else:
    from pykern import atomic_add, atomic_max, private_array  # type: ignore[no-redef, assignment]  # noqa: F401

    def helper(function: Function) -> Function:
        return function


@dataclass(frozen=True)
class Job:
    body: Function
    make: Maker
    atomics: bool

    @property
    def name(self) -> str:
        return self.body.__name__

    @property
    def package(self) -> str:
        return self.body.__module__.partition(".")[0]

    @property
    def kind(self) -> str:
        return self.body.__module__.partition(".")[2]


JOBS: dict[str, Job] = {}


def job(make: Maker, atomics: bool = False) -> Callable[[Function], Function]:
    """Marks a work-item's body, `body(i[, j[, k]], out, ...)`.

    Only `out` is checked, after the first run. Later runs get the same arrays, and must do the same work.
    """

    def register(body: Function) -> Function:
        new = Job(body, make, atomics)
        JOBS[f"{new.package}.{new.kind}.{new.name}"] = new
        return helper(body)

    return register


def rand(*shape: int, dtype: DTypeLike = f32, seed: int = 1) -> np.ndarray:
    """Uniform between 0 and 1. Arrays of one rank and length need different seeds to differ."""
    return np.random.default_rng(seed + len(shape) + shape[0]).random(shape).astype(dtype)


def ints(top: int, *shape: int, dtype: DTypeLike = i32, seed: int = 2) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, top, shape).astype(dtype)


def zeros(*shape: int, dtype: DTypeLike = f32) -> np.ndarray:
    return np.zeros(shape, dtype)
