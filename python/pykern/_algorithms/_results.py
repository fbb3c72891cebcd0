"""The arrays that take a vectorized function's results, and the view of them that each leaf goes to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays._device_records import DeviceRecords
from .._capture._leaves import describe
from .._capture._passing import is_structured
from .._kernels._results import class_named
from . import _operands
from ._operands import Place

if TYPE_CHECKING:
    from .._native import Structure


def is_flat(structure: Structure) -> bool:
    """Whether it is a number or a tuple of numbers."""
    return not structure or structure[0] == "record" and not structure[1] and not any(dict(structure[2]).values())


def allocate(
    place: Place, shape: Sequence[int], structure: Structure, dtypes: Iterator[np.dtype[Any]], kinds: Sequence[type]
) -> tuple[Any, list[Any]]:
    """A new array, or a tuple of them for a tuple, and its leaves."""
    match structure:
        case ("record", None, items):
            made = [allocate(place, shape, inner, dtypes, kinds) for _, inner in items]
            return tuple(array for array, _ in made), [leaf for _, leaves in made for leaf in leaves]
    dtype = _dtype_of(structure, dtypes)
    kind = structure and structure[0] == "record" and class_named(kinds, str(structure[1]), dtype.names or ())
    array = place.empty(shape, dtype, kind or None)
    return array, _leaves(array, structure, "", "") if structure else [array]


def _dtype_of(structure: Structure, dtypes: Iterator[np.dtype[Any]]) -> np.dtype[Any]:
    match structure:
        case ("tensor", _, shape):
            return np.dtype(([next(dtypes) for _ in np.ndindex(shape)][0], shape))
        case ("record", _, fields):
            return np.dtype([(name, _dtype_of(inner, dtypes)) for name, inner in fields], align=True)
    return next(dtypes)


def targets(out: Any, structure: Structure, what: str) -> list[Any]:
    """The leaves of the caller's arrays."""
    outs = _operands.outs_of(out)
    if is_flat(structure):
        return [_operands.target(each) for each in outs]
    items = [structure]
    match structure:
        case ("record", None, fields):
            items = [inner for _, inner in fields]
    if len(outs) != len(items):
        raise TypeError(f"{what} returns {len(items)} values, but `out` has {len(outs)}")
    return [leaf for each, item in zip(outs, items, strict=True) for leaf in _leaves(each, item, "out", what)]


def _leaves(array: Any, structure: Structure, name: str, what: str) -> list[Any]:
    match structure:
        case ("record", None, _) if isinstance(array, tuple):
            return targets(array, structure, what)
        case ("record", _, fields):
            names = [field for field, _ in fields]
            if not is_structured(array) or sorted(array.dtype.names) != sorted(names):
                raise TypeError(f"`{name}` of {what} takes a structured array with the fields ({', '.join(names)})")
            array = array if isinstance(array, DeviceRecords) else np.asanyarray(array)
            return [leaf for field, inner in fields for leaf in _leaves(array[field], inner, f"{name}.{field}", what)]
        case ("tensor", _, shape):
            array = _operands.target(array)
            if array.shape[-len(shape) :] != shape:
                raise ValueError(f"`{name}` of {what} has the shape {array.shape}, but takes `{describe(structure)}`s")
            return [array[(..., *at)] for at in np.ndindex(shape)]
    return [_operands.target(array)]
