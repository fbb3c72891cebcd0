"""The operators of reductions and scans, and the types in which they combine values."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._arrays import _protocols
from .._capture._notes import function_of, subject_of
from .._kernels._function import Captured
from ._operands import Place
from ._vectorize import Vectorized

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Op = str | Callable[..., Any]

# fmt: off
_KNOWN_OPS: dict[Any, str] = {
    np.add: "sum", np.multiply: "prod", np.minimum: "min", np.maximum: "max",
    np.bitwise_and: "a & b", np.bitwise_or: "a | b", np.bitwise_xor: "a ^ b",
    np.logical_and: "bool(a) & bool(b)", np.logical_or: "bool(a) | bool(b)",
    operator.add: "a + b", operator.mul: "a * b", min: "min(a, b)", max: "max(a, b)",
    operator.and_: "a & b", operator.or_: "a | b", operator.xor: "a ^ b",
}
# fmt: on
_parsed = functools.lru_cache(maxsize=256)(_native.Op)


def native_op(op: Op) -> _native.Op:
    if isinstance(op, Captured) and subject_of(op) is not op:
        return _native.Op(op._compile_for({}))
    if function := function_of(op):
        return _native.Op(_plain(function)._compile_for({}))
    text = op if isinstance(op, str) else next((name for known, name in _KNOWN_OPS.items() if known is op), None)
    if text is None:
        raise TypeError(f'`op` is "sum", "prod", "min", "max" or a Python function, but was given {op!r}')
    return _parsed(text)


@functools.lru_cache(maxsize=256)
def _plain(function: Callable[..., Any]) -> Captured:
    return Captured(function)


def result_type(op: Op, element: np.dtype[Any], initial: Any, dtype: DTypeLike | None) -> np.dtype[Any]:
    """The type in which `op` combines such elements."""
    if dtype is not None:
        _protocols.check_dtype(np.dtype(dtype), "`dtype`")
        return np.dtype(dtype)
    if isinstance(initial, int | float | complex | np.number | np.ndarray):
        element = np.result_type(element, initial)
    return native_op(op).result_type(element)


def as_dtype(dtype: Any, single: bool) -> np.dtype[Any]:
    found: np.dtype[Any] = np.dtype(dtype)
    return np.dtype({"d": "f", "D": "F"}.get(found.char, found) if single else found)


def room_for(out: Any, place: Place, op: Op, x: Any, initial: Any) -> Any:
    """Where to combine values: in `out` if its type gives the same result, and else in a new array."""
    dtype = result_type(op, x.dtype, initial, None)
    is_whole = all(each.kind in "iu" for each in (dtype, out.dtype))
    if not is_whole and not np.can_cast(dtype, out.dtype, "same_kind"):
        raise TypeError(
            f"the result is {dtype}, which `out` cannot hold as {out.dtype}\n"
            "  = help: give `dtype` too, to convert the values before they are combined"
        )
    wraps_alike = is_whole and op in ("sum", "prod", np.add, np.multiply)
    holds_all = dtype == out.dtype or np.can_cast(dtype, out.dtype) and np.can_cast(x.dtype, out.dtype)
    return out if wraps_alike or holds_all else place.empty(out.shape, dtype)


def _converted(value):  # type: ignore[no-untyped-def]
    return value


@functools.cache
def _copier() -> Vectorized:
    return Vectorized(_converted)


def copy(source: Any, out: Any) -> None:
    """As a launch, which a graph records."""
    _copier()(source, out=out)


def deliver(room: Any, out: Any) -> None:
    if room is not out:
        copy(room if room.ndim else room[None], out if out.ndim else out[None])
