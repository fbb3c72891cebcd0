"""Puts a launch's arguments together again from their leaves, which are numbers and arrays of numbers."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .memory import Elements
from .records import ArrayType, Records, assembled, convert, field_types
from .tensors import as_value


def count_of(structure: Any) -> int:
    """The number of its leaves."""
    match structure:
        case ("tensor", _, shape):
            return math.prod(shape)
        case ("record", _, fields):
            return sum(count_of(inner) for _, inner in fields)
        case ("array", rank, ("record", _, fields)):
            return sum(count_of(("array", rank, inner)) for _, inner in fields)
    return 1


def joined(structure: Any, kind: Any, leaves: Iterator[Any]) -> Any:
    """`structure` is as in `CheckedLaunch.sources`, and `kind` is the declared type."""
    match structure:
        case ("tensor", dtype, shape):
            return as_value(np.array([next(leaves) for _ in range(math.prod(shape))], dtype).reshape(shape))
        case ("record", _, fields):
            kind = kind or (None,) * len(fields)
            kinds = field_types(kind)
            return assembled(kind, {name: joined(inner, kinds[name], leaves) for name, inner in fields})
        case ("array", _, element):
            return _array(element, kind.element if isinstance(kind, ArrayType) else None, leaves)
    return convert(next(leaves), kind)


def _array(element: Any, kind: Any, leaves: Iterator[Any]) -> Any:
    match element:
        case ("tensor", _, shape):
            return Elements(next(leaves).data, len(shape))
        case ("record", _, fields):
            kinds = field_types(kind)
            arrays = {name: _array(inner, kinds[name], leaves) for name, inner in fields}
            return Records(kind, arrays, next(iter(arrays.values())).shape)
    return next(leaves)
