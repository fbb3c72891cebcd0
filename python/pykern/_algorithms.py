"""Reductions, scans and sorts. They run where their arrays live, and give NumPy's types."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from . import _native, _operands, _protocols
from ._function import Captured
from ._notes import function_of, subject_of
from ._operands import Place, Reshaped
from ._torch import untraced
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


def _operator(op: Op) -> _native.Op:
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
    return _operator(op).result_type(element)


def _room_for(out: Any, place: Place, op: Op, x: Any, initial: Any) -> Any:
    """Where to combine values: in `out` if its type gives the same result, and else in a new array."""
    dtype = result_type(op, x.dtype, initial, None)
    is_whole = all(each.kind in "iu" for each in (dtype, out.dtype))
    if not is_whole and not np.can_cast(dtype, out.dtype, "same_kind"):
        raise TypeError(
            f"the result is {dtype}, which `out` cannot hold as {out.dtype}\n"
            "  = help: give `dtype` too, to convert the values before they are combined"
        )
    wraps_alike = is_whole and op in ("sum", "prod", "min", "max", np.add, np.multiply, np.minimum, np.maximum)
    holds_all = dtype == out.dtype or np.can_cast(dtype, out.dtype) and np.can_cast(x.dtype, out.dtype)
    return out if wraps_alike or holds_all else place.empty(out.shape, dtype)


def _converted(value):  # type: ignore[no-untyped-def]
    return value


def _deliver(room: Any, out: Any) -> None:
    if room is not out:
        Vectorized(_converted)(room if room.ndim else room[None], out=out if out.ndim else out[None])


@untraced
def reduce(
    x: Any,
    op: Op = "sum",
    initial: complex | None = None,
    *,
    axis: int | tuple[int, ...] | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
) -> Any:
    """Combines the elements of `x`, all of them or along some axes, starting from `initial` if that is given.

    `op` is `"sum"`, `"prod"`, `"min"`, `"max"`, or an associative function of two numbers. A single result is a NumPy
    scalar, unless `out` takes it. Floats give the same bits on every run, however many threads there are.
    """
    if hook := getattr(type(x), "__pykern_reduce__", None):
        return hook(x, op, initial, axis, dtype, out, keepdims)
    x, native = _operands.array(x, "`x`"), _operator(op)
    axes = range(x.ndim) if axis is None else sorted(normalize_axis_tuple(axis, x.ndim))
    shape = tuple(1 if k in axes else extent for k, extent in enumerate(x.shape) if keepdims or k not in axes)
    result = None if out is None else _operands.target(out, dtype=dtype)
    place = Place([x, result])
    if result is None:
        dtype = result_type(op, x.dtype, initial, dtype)
        result = place.empty(shape, dtype) if shape else _one_number(dtype)
    elif not (len(axes) == x.ndim and result.size == 1):
        _operands.target(result, shape)
    room = result if out is None or dtype is not None else _room_for(result, place, op, x, initial)

    if len(axes) == x.ndim:
        x, along, flat = x if _operands.fits(x) else _operands.reshaped(x, (x.size,)), None, (1,)
    else:
        x, along = _with_one_axis(x, list(axes))
        flat = x.shape[:along] + x.shape[along + 1 :]
    with Reshaped(room, flat) as array:
        _native.reduce(place.backend, native, array, [x], initial=initial, axis=along)
    _deliver(room, result)
    return out if out is not None else result if shape else result[()]


def _one_number(dtype: Any) -> np.ndarray:
    """Room for a result that the caller reads at once."""
    _native.check_readable()
    return np.empty((), dtype)


def _with_one_axis(x: Any, axes: list[int]) -> tuple[Any, int]:
    """`x` with two or three axes, and the one of those that stands for `axes`."""
    if len(axes) == 1:
        return (x, axes[0]) if _operands.fits(x) else (_operands.reshaped(x, _operands.around(x.shape, axes[0])), 1)
    kept = [k for k in range(x.ndim) if k not in axes]
    moved, shape = x.transpose(*kept, *axes), [math.prod(x.shape[k] for k in part) for part in (kept, axes)]
    return _operands.reshaped(moved, shape), 1


@untraced
def scan(
    x: Any,
    op: Op = "sum",
    initial: complex | None = None,
    *,
    exclusive: bool = False,
    segments: Any = None,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
) -> Any:
    """The running combination of `x` by `op`, as `np.cumsum` is by `+`: along `axis`, or else flattened.

    An `exclusive` scan leaves each element out of its own result. `segments` has the shape of `x`, and is true wherever
    the scan starts again, from `initial` if that is given.
    """
    x, native = _operands.array(x, "`x`"), _operator(op)
    segments = None if segments is None else _operands.array(segments, "`segments`")
    if segments is not None and segments.shape != x.shape:
        raise ValueError(f"`segments` has the shape {segments.shape}, but `x` has {x.shape}")
    axis = None if axis is None else normalize_axis_index(axis, x.ndim)
    result = None if out is None else _operands.target(out, dtype=dtype)
    place, shape = Place([x, segments, result]), (x.size,) if axis is None else x.shape
    if result is None:
        result = place.empty(shape, result_type(op, x.dtype, initial, dtype))
    elif result.shape != x.shape:
        _operands.target(result, shape)
    room = result if out is None or dtype is not None else _room_for(result, place, op, x, initial)

    flat = result.shape if _operands.fits(x) else shape if axis is None else _operands.around(x.shape, axis)
    if not _operands.fits(x):
        x, segments, axis = (
            _operands.reshaped(x, flat),
            None if segments is None else _operands.reshaped(segments, flat),
            axis if axis is None else 1,
        )
    with Reshaped(room, flat) as array:
        _native.scan(place.backend, native, (array, x, segments), initial, bool(exclusive), axis)
    _deliver(room, result)
    return result if out is None else out


@untraced
def sort(x: Any, axis: int | None = -1, *, by: Any = None, out: Any = None) -> Any:
    """A copy of `x` in rising order, or in that of the keys `by`. The sort is stable, and NaNs come last."""
    x = _operands.array(x, "`x`")
    if by is None:
        return _sort(x, None, axis, out, indices=False)
    keys = _operands.array(by, "`by`")
    if keys.shape != x.shape:
        raise ValueError(f"`by` has the shape {keys.shape}, but `x` has {x.shape}")
    return _sort(keys, x, axis, out, indices=False)


@untraced
def argsort(x: Any, axis: int | None = -1, *, out: Any = None) -> Any:
    """The indices that would sort `x`, as `np.argsort` gives them with `stable=True`."""
    return _sort(_operands.array(x, "`x`"), None, axis, out, indices=True)


def _sort(keys: Any, values: Any, axis: int | None, out: Any, indices: bool) -> Any:
    shape = (keys.size,) if axis is None else keys.shape
    axis = normalize_axis_index(0 if axis is None else axis, len(shape))
    result = None if out is None else _operands.target(out, shape)
    place = Place([keys, values, result])
    if result is None:
        result = place.empty(shape, np.dtype(np.int64) if indices else (keys if values is None else values).dtype)
    flat, axis = (shape, axis) if _operands.fits(result) else (_operands.around(shape, axis), 1)
    with Reshaped(result, flat) as array:
        keys, values = (each if each is None else _operands.reshaped(each, flat) for each in (keys, values))
        _native.sort(place.backend, array, keys, values, indices, axis)
    return result if out is None else out


def _as_dtype(dtype: Any, single: bool) -> np.dtype[Any]:
    found: np.dtype[Any] = np.dtype(dtype)
    return np.dtype({"d": "f", "D": "F"}.get(found.char, found) if single else found)


class Reduction:
    """A reduction of `map(i, *args)` for each `i` below the first array's length, or with no `map` of one array."""

    def __init__(
        self,
        op: Op,
        map: Callable[..., Any] | None = None,
        dtype: DTypeLike | None = None,
        initial: complex | None = None,
        single: bool = False,
    ) -> None:
        self.op, self.dtype, self.initial, self.single = op, dtype, initial, single
        self.map = None if map is None else Captured(map, single=single)
        self._last: _native.Function | None = None

    def __call__(self, *args: Any, backend: str | None = None, out: Any = None) -> Any:
        op, place = _operator(self.op), Place([*args, out], backend)
        map = None
        if self.map:
            _, map, bound, _ = self.map._bind(args, {}, first=1)
            args = tuple(bound)
        self._last = map
        result, dtype = out, self.dtype
        if out is None:
            if dtype is None:
                dtype = op.result_type(_native.map_type(map, args) if map else _operands.array(args[0], "`x`").dtype)
            result = _one_number(_as_dtype(dtype, self.single))[None]
        _native.reduce(place.backend, op, result, args, initial=self.initial, map=map)
        return result[0] if out is None else out

    def source(self, backend: str) -> str:
        """The kernels that its calls have needed, as readable source for a back end."""
        return _native.kernels_source(self._last or _operator(self.op), backend)


class Scan:
    """A scan of `input(i, ...)` that starts again wherever `segment(i, ...)`, and gives results to `output(i, ...)`.

    The call names their other arguments, but for `item`, `prev_item`, `last_item` and `N`, which the scan gives.
    """

    def __init__(
        self,
        op: Op,
        input: Callable[..., Any] | None = None,
        output: Callable[..., Any] | None = None,
        segment: Callable[..., Any] | None = None,
        dtype: DTypeLike | None = None,
        initial: complex | None = None,
        single: bool = False,
    ) -> None:
        if output is None:
            raise TypeError("a scan needs an `output` function")
        self.op, self.dtype, self.initial, self.single = op, dtype, initial, single
        self.input, self.segment = (each and Captured(each, single=single) for each in (input, segment))
        self.output = Captured(output, single=single)
        self._last: _native.Function | None = None

    def __call__(self, backend: str | None = None, /, **named: Any) -> None:
        input, segment = (each._compile_for(named) if each else None for each in (self.input, self.segment))
        self._last = self.output._compile_for(named)
        op, fused = _operator(self.op), _native.FusedScan(input, segment, self._last)
        args = [named.get(name, ...) for name in fused.names]
        dtype = op.result_type(fused.value_type(args)) if self.dtype is None else self.dtype
        fused.run(Place(args, backend).backend, op, _as_dtype(dtype, self.single), self.initial, args)

    def source(self, backend: str) -> str:
        """The kernels that its calls have needed, as readable source for a back end."""
        return _native.kernels_source(self._last or self.output._compile(), backend)
