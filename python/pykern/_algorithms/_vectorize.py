"""Functions of numbers, vectors and records that apply to whole arrays."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from .. import _native
from .._capture._call import Manner
from .._kernels._decorators import Checks, Fp, decorate
from .._kernels._function import Captured
from .._kernels._plans import Plan
from .._kernels._results import assemble
from .._torch import untraced
from . import _operands, _results
from ._operands import Place, Reshaped

if TYPE_CHECKING:
    from .._native import Structure

_NUMBERS = (int, float, complex, np.generic, type(...))


class Vectorized(Captured):
    """Applies its function to each element of its operands, which broadcast as NumPy's do.

    The result has the type that the function gives for the operands' types. It is on a device if any operand is.
    """

    def _manner(self, what: str) -> Manner:
        return Manner(what, broadcasts=True)

    def _first_structure(self) -> Structure:
        sources = self._compile_for({}, passes=True).sources
        return sources[0][1] if sources else None

    @untraced
    def __call__(self, /, *operands: Any, out: Any = None, **named: Any) -> Any:
        def run(plan: Plan[_native.Function], leaves: Sequence[Any], rest: dict[str, Any]) -> Any:
            return apply(plan.form, plan.form.in_order(tuple(leaves), rest), out, plan.kinds)

        return self._plans.run(operands, named, run)


def apply(function: _native.Function, given: list[Any], out: Any, kinds: Sequence[type] = ()) -> Any:
    """With an operand for each leaf. `kinds` are the classes that a result may have."""
    outs = _operands.outs_of(out)
    for each in given + outs:
        if hook := getattr(type(each), "__pykern_vectorize__", None):
            return hook(each, function, tuple(given), out)

    args, what = _take_in(function, given), f"function `{function.name}`"
    is_deep = any(getattr(each, "ndim", 0) > _native.MAX_RANK for each in args + outs)
    shape, dtypes, structure = _native.mapped(function, samples(function, args) if is_deep else args)
    results = [] if out is None else _results.targets(out, structure, what)
    place = Place(args + results)
    if is_deep:
        shapes = [each.shape for each, is_spread in _spread(function, args) if is_spread]
        shape = _operands.common_shape(what, shapes, [each.shape for each in results])
    if out is None:
        if not shape and not place.on_device:
            _native.check_readable()
        out, results = _results.allocate(place, shape, structure, iter(dtypes), kinds)
    if is_deep:
        _apply_deep(place, function, results, args)
    else:
        _native.vectorize(place.backend, function, [each if each.ndim else each[None] for each in results], args)
    return out if outs or shape or place.on_device else assemble(kinds, structure, [each[()] for each in results])


def _take_in(function: _native.Function, operands: Sequence[Any]) -> list[Any]:
    names = function.parameters + ["..."] * len(operands)
    pairs = zip(operands, names, strict=False)
    return [
        each if isinstance(each, _NUMBERS) else _operands.array(each, f"parameter `{name}`") for each, name in pairs
    ]


def _spread(function: _native.Function, args: list[Any]) -> list[tuple[Any, bool]]:
    """Each operand, and whether it is an array that stands for its elements."""
    pairs = zip(args, function.are_arrays + [False] * len(args), strict=False)
    return [(each, not is_whole and not isinstance(each, _NUMBERS)) for each, is_whole in pairs]


def samples(function: _native.Function, args: list[Any]) -> list[Any]:
    """Operands of the same types, which surely broadcast."""
    return [np.empty(1, each.dtype) if is_spread else each for each, is_spread in _spread(function, args)]


def _apply_deep(place: Place, function: _native.Function, results: list[Any], args: list[Any]) -> None:
    """For more axes than the engine takes, as only NumPy's arrays have. Where broadcasting requires it, this copies."""
    shape = results[0].shape
    flat = (int(np.prod(shape[:-2])), *shape[-2:])

    def flattened(each: Any, is_spread: bool) -> Any:
        if not is_spread or each.ndim < len(flat):
            return each
        return _operands.reshaped(np.broadcast_to(each, shape[:-2] + each.shape[-2:]), (flat[0], *each.shape[-2:]))

    with contextlib.ExitStack() as stack:
        arrays = [stack.enter_context(Reshaped(each, flat)) for each in results]
        _native.vectorize(place.backend, function, arrays, [flattened(*each) for each in _spread(function, args)])


@overload
def vectorize(function: Callable[..., Any], /, *, fp: Fp | None = None, checks: Checks | None = None) -> Vectorized: ...
@overload
def vectorize(*, fp: Fp | None = None, checks: Checks | None = None) -> Callable[[Callable[..., Any]], Vectorized]: ...
def vectorize(
    function: Callable[..., Any] | None = None, /, *, fp: Fp | None = None, checks: Checks | None = None
) -> Any:
    """Makes a function of numbers, vectors or records apply to arrays, as one launch."""
    return decorate(Vectorized, function, fp, checks)
