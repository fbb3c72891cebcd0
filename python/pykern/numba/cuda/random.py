"""Numba's generators, which are xoroshiro128+. Each thread has a state of its own in one array."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._njit import njit
from ..types import from_dtype
from ._arrays import DeviceNDArray, device_array
from ._words import words_of

_WORDS = words_of("numba.cuda.random")
globals().update(_WORDS)
_seed, _jump = _WORDS["init_xoroshiro128p_state"], _WORDS["xoroshiro128p_jump"]

__all__ = ["create_xoroshiro128p_states", "init_xoroshiro128p_states", "xoroshiro128p_dtype", "xoroshiro128p_type"]
__all__ += _WORDS

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
xoroshiro128p_type = from_dtype(xoroshiro128p_dtype)


@njit
def _start(states: Any, seed: int, first: int) -> None:
    for index in range(len(states)):
        if index == 0:
            _seed(states, 0, seed)
        else:
            states[index] = states[index - 1]
        for _ in range(1 if index else first):
            _jump(states, index)


def init_xoroshiro128p_states(states: DeviceNDArray, seed: int, subsequence_start: int = 0, stream: object = 0) -> None:
    """Starts each state 2^64 steps after the one before."""
    on_host = np.empty(states.shape, xoroshiro128p_dtype)
    _start(on_host, np.uint64(int(seed) % (1 << 64)), int(subsequence_start))
    states.copy_to_device(on_host)


def create_xoroshiro128p_states(n: int, seed: int, subsequence_start: int = 0, stream: object = 0) -> DeviceNDArray:
    states = device_array(n, xoroshiro128p_dtype)
    init_xoroshiro128p_states(states, seed, subsequence_start)
    return states


def __getattr__(name: str) -> Any:
    """Tells type checkers that there are more names, which the compiler lists."""
    raise AttributeError(f"module 'pykern.numba.cuda.random' has no attribute {name!r}")
