"""Arrays of records that keep one array for each field, and the dtypes and data that they are made from."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from .._values import _records
from .._values._tensors import Tensor
from . import _protocols


def dtype_of(kind: Any) -> np.dtype[Any]:
    """NumPy would take the class of a record for `object`."""
    return np.dtype(kind) if _records.field_names(kind) is None else _records.dtype(kind)


def record_class(kind: object) -> type | None:
    return kind if isinstance(kind, type) and _records.field_names(kind) is not None else None


def check_element(dtype: np.dtype[Any], what: str) -> None:
    if dtype.names is None:
        return _protocols.check_dtype(dtype.base, what)
    if not dtype.names:
        raise TypeError(f"{what} was given a structured dtype with no fields")
    for name in dtype.names:
        if dtype[name].shape and dtype[name].base.names:
            raise TypeError(f"{what} was given the field `{name}`, which is an array of records")
        check_element(dtype[name], f"the field `{name}` of {what}")


def structured(data: Any, dtype: np.dtype[Any], what: str) -> np.ndarray:
    """A structured array, a record or lists of records, as a NumPy array that has these fields, matched by name."""
    if _protocols.is_masked(data):
        raise TypeError(f"{what} would ignore the mask of its array\n  = help: pass its `.data`, or `.filled()`")
    if not isinstance(data, np.ndarray | np.void | Fields):
        return np.array(_as_tuples(data, dtype), dtype)
    array = np.asarray(data)
    if array.dtype == dtype:
        return array
    names, given = dtype.names or (), array.dtype.names or ()
    if sorted(given) != sorted(names):
        raise TypeError(f"{what} needs the fields ({', '.join(names)}), but was given ({', '.join(given)})")
    converted = np.zeros(array.shape, dtype)
    for name in names:
        if array.dtype[name].shape != dtype[name].shape:
            wanted, found = dtype[name].shape, array.dtype[name].shape
            raise ValueError(f"{what} needs the shape {wanted} for the field `{name}`, but was given {found}")
        converted[name] = structured(array[name], dtype[name], what) if dtype[name].names else array[name]
    return converted


def _as_tuples(value: Any, dtype: np.dtype[Any]) -> Any:
    if isinstance(value, enum.Enum) and not isinstance(value, int | float):
        return list(type(value)).index(value)
    if dtype.names is None:
        return value
    if isinstance(value, list):
        return [_as_tuples(each, dtype) for each in value]
    if _records.field_names(type(value)) is not None:
        return tuple(_as_tuples(getattr(value, name), dtype[name]) for name in dtype.names)
    if isinstance(value, tuple) and len(value) == len(dtype.names):
        return tuple(_as_tuples(each, dtype[at]) for at, each in enumerate(value))
    return value


def class_of_first(data: Any) -> type | None:
    """That of the records in some lists, if they hold records that NumPy has no other meaning for."""
    while isinstance(data, list) and data:
        data = data[0]
    is_a_row = isinstance(data, tuple) and not any(
        isinstance(each, Tensor) or record_class(type(each)) for each in data
    )
    return None if is_a_row else record_class(type(data))


class Fields:
    """A field that is a record is another of these, and one that is a vector has more axes."""

    def __init__(self, dtype: np.dtype[Any], fields: dict[str, Any], kind: type | None) -> None:
        self._dtype, self._fields, self.__pykern_record__ = dtype, fields, kind
        name, first = next(iter(fields.items()))
        self._shape: tuple[int, ...] = first.shape[: first.ndim - dtype[name].ndim]

    @classmethod
    def _made(cls, dtype: np.dtype[Any], kind: type | None, make: Callable[[str, np.dtype[Any]], Any]) -> Self:
        return cls(dtype, {name: make(name, dtype[name]) for name in dtype.names or ()}, kind)

    def _changed(self, change: Callable[[Any, int], Any]) -> Self:
        """`change` is given each field, and the number of axes that it has beyond the array's."""
        return self._made(
            self.dtype, self.__pykern_record__, lambda name, dtype: change(self._fields[name], dtype.ndim)
        )

    def _field(self, name: str) -> Any:
        if name not in self._fields:
            raise ValueError(f"the array has no field `{name}`: its fields are ({', '.join(self._fields)})")
        return self._fields[name]

    def _leaves(self) -> Iterator[Any]:
        for field in self._fields.values():
            yield from field._leaves() if isinstance(field, Fields) else [field]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The structured dtype that it has on the host."""
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of no dimensions has no length")
        return self.shape[0]
