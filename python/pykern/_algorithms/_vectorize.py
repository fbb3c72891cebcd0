"""Functions of scalars that apply to whole arrays."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np

from .. import _native
from .._capture._call import Manner
from .._kernels._decorators import Checks, Fp, decorate
from .._kernels._function import Captured
from .._torch import untraced
from . import _operands
from ._operands import Place, Reshaped

_NUMBERS = (int, float, complex, np.generic, type(...))


class Vectorized(Captured):
    """Applies its function to each element of its operands, which broadcast as NumPy's do.

    The result has the type that the function gives for the operands' types. It is on a device if any operand is.
    """

    def _manner(self, what: str) -> Manner:
        return Manner(what, broadcasts=True)

    @untraced
    def __call__(self, /, *operands: Any, out: Any = None, **named: Any) -> Any:
        return self._plans.run(
            operands, named, lambda plan, leaves, rest: apply(plan.form, plan.form.in_order(tuple(leaves), rest), out)
        )


def apply(function: _native.Function, given: list[Any], out: Any) -> Any:
    """With an operand for each leaf."""
    outs = _operands.outs_of(out)
    for each in given + outs:
        if hook := getattr(type(each), "__pykern_vectorize__", None):
            return hook(each, function, tuple(given), out)

    args, results = _take_in(function, given), [_operands.target(each) for each in outs]
    place = Place(args + results)
    is_deep = any(getattr(each, "ndim", 0) > _native.MAX_RANK for each in args + results)
    if is_deep:
        shapes = [each.shape for each in args if not isinstance(each, _NUMBERS)]
        whole = _operands.common_shape(f"function `{function.name}`", shapes, [each.shape for each in results])
    if out is None:
        shape, dtypes, is_tuple = _native.mapped(function, _samples(args) if is_deep else args)
        shape = whole if is_deep else shape
        if not shape and not place.on_device:
            _native.check_readable()
        results = [place.empty(shape, dtype) for dtype in dtypes]
    if is_deep:
        _apply_deep(place, function, results, args)
    else:
        _native.vectorize(place.backend, function, [each if each.ndim else each[None] for each in results], args)
    if out is not None:
        return out
    values = tuple(each if each.ndim or place.on_device else each[()] for each in results)
    return values if is_tuple else values[0]


def _take_in(function: _native.Function, operands: Sequence[Any]) -> list[Any]:
    names = function.parameters + ["..."] * len(operands)
    pairs = zip(operands, names, strict=False)
    return [
        each if isinstance(each, _NUMBERS) else _operands.array(each, f"parameter `{name}`") for each, name in pairs
    ]


def _samples(args: list[Any]) -> list[Any]:
    """Operands of the same types, which surely broadcast."""
    return [each if isinstance(each, _NUMBERS) else np.empty(1, each.dtype) for each in args]


def _apply_deep(place: Place, function: _native.Function, results: list[Any], args: list[Any]) -> None:
    """For more axes than the engine takes, as only NumPy's arrays have. Where broadcasting requires it, this copies."""
    shape = results[0].shape
    flat = (int(np.prod(shape[:-2])), *shape[-2:])

    def flattened(each: Any) -> Any:
        if isinstance(each, _NUMBERS) or each.ndim < len(flat):
            return each
        return _operands.reshaped(np.broadcast_to(each, shape[:-2] + each.shape[-2:]), (flat[0], *each.shape[-2:]))

    with contextlib.ExitStack() as stack:
        arrays = [stack.enter_context(Reshaped(each, flat)) for each in results]
        _native.vectorize(place.backend, function, arrays, [flattened(each) for each in args])


@overload
def vectorize(function: Callable[..., Any], /, *, fp: Fp | None = None, checks: Checks | None = None) -> Vectorized: ...
@overload
def vectorize(*, fp: Fp | None = None, checks: Checks | None = None) -> Callable[[Callable[..., Any]], Vectorized]: ...
def vectorize(
    function: Callable[..., Any] | None = None, /, *, fp: Fp | None = None, checks: Checks | None = None
) -> Any:
    """Makes a function of scalars apply to arrays, as one launch."""
    return decorate(Vectorized, function, fp, checks)
