"""Reductions and scans of vectors, matrices and records, as rounds in which neighbours are combined by `vectorize`."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _native
from .._arrays._device_records import DeviceRecords
from .._arrays._fields import Fields
from .._capture._notes import function_of, subject_of
from .._capture._passing import is_structured
from .._kernels._function import Captured
from .._values._tensors import Tensor
from . import _operands
from ._operands import Place
from ._operators import Op, copy
from ._vectorize import Vectorized

_vectorized = functools.lru_cache(maxsize=256)(Vectorized)


class Elements:
    """An array whose elements are not numbers, with their operator."""

    def __init__(self, x: Any, op: Vectorized, element: tuple[int, ...], out: Any) -> None:
        self._x, self._op, self._element, self._out = x, op, element, out
        self._shape: tuple[int, ...] = x.shape[: x.ndim - len(element)]
        self._place = Place([x, out])

    @classmethod
    def of(cls, x: Any, op: Op, out: Any, **unused: object) -> Elements | None:
        """None if they are numbers. An operator takes vectors or matrices if its first parameter says so."""
        if isinstance(x, Fields) and not isinstance(x, DeviceRecords):
            raise TypeError("only one field of a distributed array of records can be combined at a time")
        is_function = function_of(op) or isinstance(op, Captured) and subject_of(op) is not op
        if not is_function:
            if is_structured(x):
                raise TypeError("`op` must be a function to combine records\n  = help: pass one, or a field of `x`")
            return None
        combine = _vectorized(op)
        element: tuple[int, ...] = ()
        match None if is_structured(x) else combine._first_structure():
            case ("tensor", _, element):
                x = _operands.array(x, "`x`")
                if x.shape[-len(element) :] != element:
                    raise ValueError(f"`op` takes elements of the shape {element}, but `x` has the shape {x.shape}")
            case None if not is_structured(x):
                return None
            case ("record", name, _):
                raise TypeError(f"`op` takes a `{name or 'tuple'}`, so `x` must be a structured array")
        for name, value in unused.items():
            if value is not None:
                raise TypeError(f"`{name}` is only for arrays of numbers")
        return cls(x, combine, element, out)

    def _empty(self, shape: Sequence[int]) -> Any:
        return self._place.empty((*shape, *self._element), self._x.dtype, getattr(self._x, "__pykern_record__", None))

    def _initial(self, initial: Any) -> Any:
        return np.broadcast_to(initial, self._element).astype(self._x.dtype).view(Tensor) if self._element else initial

    def _fill(self, room: Any, initial: Any) -> None:
        if initial is None:
            raise ValueError("this operator has no identity\n  = help: give `initial`")
        copy(self._initial(initial), room)

    def _delivered(self, result: Any) -> Any:
        if self._out is None:
            return result
        if self._out.shape != result.shape:
            raise ValueError(f"`out` has the shape {self._out.shape}, but must have the shape {result.shape}")
        copy(result, self._out)
        return self._out

    def _halved(self, x: Any, axis: int) -> Any:
        """Each pair of neighbours combined. An odd one at the end is left out."""
        shape = x.shape[: x.ndim - len(self._element)]
        pairs = self._empty((*shape[:axis], shape[axis] // 2, *shape[axis + 1 :]))
        return self._op(_part(x, axis, 0, -1, 2), _part(x, axis, 1, None, 2), out=pairs)

    def reduce(self, initial: Any, axis: int | tuple[int, ...] | None, keepdims: bool) -> Any:
        x, rank = self._x, len(self._shape)
        axes = range(rank) if axis is None else sorted(normalize_axis_tuple(axis, rank))
        result = self._empty(kept := [1 if k in axes else extent for k, extent in enumerate(self._shape)])
        if not all(self._shape[k] for k in axes):
            self._fill(result, initial)
        else:
            for k in reversed(axes):
                while x.shape[k] > 1:
                    pairs = self._halved(x, k)
                    if x.shape[k] % 2:
                        self._op(last := _part(pairs, k, -1, None), _part(x, k, -1, None), out=last)
                    x = pairs
            copy(x, result) if initial is None else self._op(self._initial(initial), x, out=result)
        shape = [extent for k, extent in enumerate(kept) if keepdims or k not in axes]
        if self._out is not None and not shape:
            shape = [1] * (self._out.ndim - len(self._element))
        result = result.reshape((*shape, *self._element))
        if shape or self._out is not None:
            return self._delivered(result)
        _native.check_readable()
        result = result.numpy() if self._place.on_device else result
        return result.view(Tensor) if self._element else result[()]

    def scan(self, initial: Any, exclusive: bool, axis: int | None) -> Any:
        copy(self._x, result := self._empty(self._shape))
        if axis is None:
            result, axis = result.reshape((math.prod(self._shape), *self._element)), 0
        axis = normalize_axis_index(axis, result.ndim - len(self._element))
        first = _part(result, axis, 0, 1)
        if exclusive:
            copy(_part(result, axis, 0, -1), _part(result, axis, 1, None))
            self._fill(first, initial)
        elif initial is not None:
            self._op(self._initial(initial), first, out=first)
        self._scan_in_place(result, axis)
        return self._delivered(result)

    def _scan_in_place(self, x: Any, axis: int) -> None:
        if x.shape[axis] > 1:
            pairs, evens = self._halved(x, axis), _part(x, axis, 2, None, 2)
            self._scan_in_place(pairs, axis)
            self._op(_part(pairs, axis, 0, evens.shape[axis]), evens, out=evens)
            copy(pairs, _part(x, axis, 1, None, 2))


def _part(x: Any, axis: int, *bounds: int | None) -> Any:
    return x[(*[slice(None)] * axis, slice(*bounds))]
