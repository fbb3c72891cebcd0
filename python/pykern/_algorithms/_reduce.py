"""Reductions: of an array, or of what a function gives for each index."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _native
from .._kernels._function import Captured
from .._torch import untraced
from . import _operands
from ._compound import Elements
from ._operands import Place, Reshaped
from ._operators import Op, as_dtype, deliver, native_op, result_type, room_for

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


@untraced
def reduce(
    x: Any,
    op: Op = "sum",
    initial: Any = None,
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
    if elements := Elements.of(x, op, out, dtype=dtype):
        return elements.reduce(initial, axis, keepdims)
    x, native = _operands.array(x, "`x`"), native_op(op)
    axes = range(x.ndim) if axis is None else sorted(normalize_axis_tuple(axis, x.ndim))
    shape = tuple(1 if k in axes else extent for k, extent in enumerate(x.shape) if keepdims or k not in axes)
    result = None if out is None else _operands.target(out, dtype=dtype)
    place = Place([x, result])
    if result is None:
        dtype = result_type(op, x.dtype, initial, dtype)
        result = place.empty(shape, dtype) if shape else _one_number(dtype)
    elif not (len(axes) == x.ndim and result.size == 1):
        _operands.target(result, shape)
    room = result if out is None or dtype is not None else room_for(result, place, op, x, initial)

    if len(axes) == x.ndim:
        x, along, flat = x if _operands.fits(x) else _operands.reshaped(x, (x.size,)), None, (1,)
    else:
        x, along = _with_one_axis(x, list(axes))
        flat = x.shape[:along] + x.shape[along + 1 :]
    with Reshaped(room, flat) as array:
        _native.reduce(place.backend, native, array, [x], initial=initial, axis=along)
    deliver(room, result)
    return out if out is not None else result if shape else result[()]


def _one_number(dtype: Any) -> np.ndarray:
    """Room for a result that the caller reads at once."""
    _native.check_readable()
    return np.empty((), dtype)


def _with_one_axis(x: Any, axes: list[int]) -> tuple[Any, int]:
    """`x` as the engine takes it, and the axis of that which stands for `axes`."""
    if len(axes) == 1:
        return (x, axes[0]) if _operands.fits(x) else (_operands.reshaped(x, _operands.around(x.shape, axes[0])), 1)
    kept = [k for k in range(x.ndim) if k not in axes]
    moved, shape = x.transpose(*kept, *axes), [math.prod(x.shape[k] for k in part) for part in (kept, axes)]
    return _operands.reshaped(moved, shape), 1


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
        if self.map:
            return self.map._plans.run(args, {}, lambda plan, leaves, _: self._run(plan.form, leaves, backend, out))
        return self._run(None, args, backend, out)

    def _run(self, map: _native.Function | None, args: Sequence[Any], backend: str | None, out: Any) -> Any:
        op, place = native_op(self.op), Place([*args, out], backend)
        self._last = map
        result, dtype = out, self.dtype
        if out is None:
            if dtype is None:
                dtype = op.result_type(_native.map_type(map, args) if map else _operands.array(args[0], "`x`").dtype)
            result = _one_number(as_dtype(dtype, self.single))[None]
        _native.reduce(place.backend, op, result, args, initial=self.initial, map=map)
        return result[0] if out is None else out

    def source(self, backend: str) -> str:
        """The kernels that its calls have needed, as readable source for a back end."""
        return _native.kernels_source(self._last or native_op(self.op), backend)
