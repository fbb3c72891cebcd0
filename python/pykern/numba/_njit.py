"""Functions that run on the CPU."""

from __future__ import annotations

import inspect
import itertools
from typing import Any

import numpy as np

from .._errors import KernelFault
from .._kernels._function import Function
from .._kernels._function import prange as prange
from .._values._hints import FORGIVING
from . import config
from ._dispatch import Dispatcher, converted, decorator


class CPUDispatcher(Dispatcher):
    def __call__(self, /, *args: Any, **named: Any) -> Any:
        if self._declared and (named or len(args) != self.py_func.__code__.co_argcount):
            call = inspect.signature(self.py_func, **FORGIVING).bind(*args, **named)
            call.apply_defaults()
            args, named = call.args, call.kwargs
        signature = self._choose(args)
        if signature not in self._compiled:
            self._compiled[signature] = Function(self._copy(signature), fp=self._fp, checks=self._checks)
        try:
            kinds = signature.args if signature else itertools.repeat(None)
            named = {name: converted(each) for name, each in named.items()} if named else named
            return _as_pythons(self._compiled[signature](*map(converted, args, kinds), **named))
        except KernelFault as fault:
            raise self._as_raised(fault) from None


def _as_pythons(result: Any) -> Any:
    if isinstance(result, np.number | np.bool_):
        return result.item()
    if isinstance(result, tuple):
        return getattr(result, "_make", tuple)(map(_as_pythons, result))
    return result


def jit(signature_or_function: Any = None, **options: Any) -> Any:
    """Compiles a function for the CPU, with Numba's typing. There is no object mode."""
    return decorator(CPUDispatcher, signature_or_function, options)


njit = jit


def get_num_threads() -> int:
    """How many threads a `prange` has. `PYKERN_THREADS` sets it."""
    return config.NUMBA_NUM_THREADS


def set_num_threads(n: int) -> None:
    """Changes nothing, since the threads are settled when the process starts."""
    if n < 1:
        raise ValueError(f"the number of threads must be at least 1, and is {n}")
