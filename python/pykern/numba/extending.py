"""Numba's extensions. All but `register_jitable` are refused by name."""

from __future__ import annotations

from types import FunctionType
from typing import Any

from .._capture._notes import Jit, notes_of
from ._lacking import Lacking

__all__ = ["intrinsic", "overload", "overload_attribute", "overload_method", "register_jitable"]

_ADVICE = "write an `@njit` function, which may test its arguments' types with `isinstance`"
intrinsic = Lacking("numba.extending.intrinsic", _ADVICE)
overload = Lacking("numba.extending.overload", _ADVICE)
overload_attribute = Lacking("numba.extending.overload_attribute", _ADVICE)
overload_method = Lacking("numba.extending.overload_method", _ADVICE)


def register_jitable(function: FunctionType | None = None, /, **options: object) -> Any:
    """Leaves a function as it is for Python, and gives it Numba's typing where compiled code calls it."""
    if function is None:
        return register_jitable
    notes_of(function, keep=True).jit = Jit(is_cuda=False)
    return function
