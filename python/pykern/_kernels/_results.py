"""Puts together what a function returns, from its leaves."""

from __future__ import annotations

import collections
import dataclasses
import enum
import functools
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._values._records import field_names
from .._values._tensors import Tensor

if TYPE_CHECKING:
    from .._native import Structure


def assemble(classes: Sequence[type], structure: Structure, leaves: Iterable[Any]) -> Any:
    """`classes` are those of the records and enums that the function knows."""
    rest = iter(leaves)
    match structure:
        case ("tensor", dtype, shape):
            return np.fromiter(rest, dtype, math.prod(shape)).reshape(shape).view(Tensor)
        case ("enum", str(name), members):
            return class_named(classes, name, members)[members[next(rest)]]
        case ("record", name, fields):
            values = {field: assemble(classes, inner, rest) for field, inner in fields}
            return _record(class_named(classes, name, list(values)) if name else tuple, values)
    return next(rest)


def class_named(classes: Sequence[type], name: str, members: Sequence[str]) -> Any:
    """With these fields or members. A structured array's records may have no class, and so get one here."""
    from .. import Quaternion, Transform  # Their file imports the package.

    for kind in [*classes, Quaternion, Transform]:
        own = [each.name for each in kind] if issubclass(kind, enum.Enum) else field_names(kind)
        if kind.__name__ == name and list(own or ()) == list(members):
            return kind
    return _made(name, tuple(members))


@functools.lru_cache(maxsize=256)
def _made(name: str, fields: tuple[str, ...]) -> type:
    return collections.namedtuple(name, fields, rename=True)


def _record(kind: Any, values: dict[str, Any]) -> Any:
    """It has been constructed once already."""
    if not dataclasses.is_dataclass(kind):
        return tuple.__new__(kind, values.values())
    record: Any = object.__new__(kind)  # type: ignore[arg-type]
    for name, value in values.items():
        object.__setattr__(record, name, value)
    return record
