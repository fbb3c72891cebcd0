"""Scans: of an array, or between functions that give the values and take the results."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numpy.lib.array_utils import normalize_axis_index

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
def scan(
    x: Any,
    op: Op = "sum",
    initial: Any = None,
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
    if elements := Elements.of(x, op, out, dtype=dtype, segments=segments):
        return elements.scan(initial, exclusive, axis)
    x, native = _operands.array(x, "`x`"), native_op(op)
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
    room = result if out is None or dtype is not None else room_for(result, place, op, x, initial)

    flat = result.shape if _operands.fits(x) else shape if axis is None else _operands.around(x.shape, axis)
    if not _operands.fits(x):
        x, segments, axis = (
            _operands.reshaped(x, flat),
            None if segments is None else _operands.reshaped(segments, flat),
            axis if axis is None else 1,
        )
    with Reshaped(room, flat) as array:
        _native.scan(place.backend, native, (array, x, segments), initial, bool(exclusive), axis)
    deliver(room, result)
    return result if out is None else out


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
        op, fused = native_op(self.op), _native.FusedScan(input, segment, self._last)
        args = [named.get(name, ...) for name in fused.names]
        dtype = op.result_type(fused.value_type(args)) if self.dtype is None else self.dtype
        fused.run(Place(args, backend).backend, op, as_dtype(dtype, self.single), self.initial, args)

    def source(self, backend: str) -> str:
        """The kernels that its calls have needed, as readable source for a back end."""
        return _native.kernels_source(self._last or self.output._compile_for({}), backend)
