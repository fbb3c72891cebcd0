"""Declared types, the records whose fields have them, and arrays of records."""

from __future__ import annotations

import copy
import dataclasses
import enum
import functools
import math
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import _native
from .._values import _records
from .._values._hints import annotations_of, unaliased
from .._values._tensors import TensorType
from . import arithmetic, tensors
from .memory import Array, Elements, checked
from .tensors import Shape


class ArrayType:
    """`Array[f32]` and its kin. They convert nothing, but say which axes are those of the elements."""

    def __init__(self, element: Any = None) -> None:
        self.element = element

    def __getitem__(self, element: Any) -> ArrayType:
        return ArrayType(declared_type(element, compyle=False))


class _Flag(enum.IntFlag):
    """It keeps any bits, but needs a member before it can be called."""

    ONE = 1


@functools.cache
def subclass_for(kind: str, dtype: np.dtype[Any]) -> type:
    """A subclass of the Python type that `dtype` holds, which NumPy treats as it does an `IntEnum`."""
    if kind == "flag":
        return _Flag
    plain = type(dtype.type().item())
    return type(plain.__name__, (plain,), {})


@functools.cache
def type_named(text: str, compyle: bool) -> Any:
    """A scalar type, an `ArrayType`, or None."""
    match _native.type_named(text, compyle):
        case ("sized", dtype):
            return dtype.type
        case ("python", dtype):
            return type(dtype.type().item())
        case ("subclass" | "flag" as kind, dtype):
            return subclass_for(kind, dtype)
        case ("array" | "local", _):
            return ArrayType()
    return None


def declared_type(value: Any, compyle: bool = True) -> Any:
    """The type that an annotation converts to, a tuple of them, or None."""
    value = unaliased(value)
    if getattr(value, "__origin__", None) is tuple:
        value = value.__args__
    if type(value) is tuple:
        return tuple(declared_type(each, compyle) for each in value)
    kind = (
        type_named(value, compyle) if isinstance(value, str) else value.type if isinstance(value, np.dtype) else value
    )
    is_known = isinstance(kind, type) and (kind in arithmetic.SCALAR_TYPES or is_compound(kind))
    return kind if is_known or isinstance(kind, ArrayType | enum.EnumMeta) else None


def is_compound(kind: type) -> bool:
    return isinstance(kind, TensorType) or _records.field_names(kind) is not None


def declared(annotation: Callable[[], Any], compyle: bool = False) -> Any:
    """The rewriter leaves each annotation as a function that evaluates it."""
    try:
        return declared_type(annotation(), compyle)
    except (NameError, AttributeError, TypeError):
        return None  # Such as `Any`, which the compiler passes over too.


def convert(value: Any, kind: Any) -> Any:
    """As a typed variable, parameter, field or result takes it."""
    if kind is None or type(value) is kind:
        return value
    if type(kind) is tuple:
        return tuple(map(convert, value, kind))
    if isinstance(kind, ArrayType):
        return _with_elements(value, kind.element)
    if isinstance(kind, TensorType):
        for length, wanted in zip(np.shape(value), kind.shape, strict=False):
            tensors.require_length(length, wanted)
        return tensors.make(kind, value)
    if isinstance(kind, enum.EnumMeta):
        return _member(kind, value)
    return arithmetic.convert(value, kind) if kind in arithmetic.SCALAR_TYPES else value


def _member(kind: Any, number: Any) -> Any:
    """The member that a launch or an array holds as a number."""
    if not issubclass(kind, int | float):
        return list(kind)[number]
    try:
        return kind(np.asarray(number).item())
    except ValueError:  # Nothing checks it.
        return subclass_for("subclass", np.dtype(np.int64))(number)


def _with_elements(array: Any, element: Any) -> Any:
    if not isinstance(array, Elements) or element is None:
        return array
    shape = element.shape if isinstance(element, TensorType) else ()
    for length, wanted in zip(reversed(array.data.shape), reversed(shape), strict=False):
        tensors.require_length(length, wanted)
    return array if array.element_rank == len(shape) else Elements(array.data, len(shape))


def field_types(kind: Any) -> dict[str, Any]:
    """Of a record's class or a tuple of types, in order."""
    if type(kind) is tuple:
        return {str(at): item for at, item in enumerate(kind)}
    if "<fields>" not in vars(kind):
        written = {name: _records.annotation_of(kind, name) for name in _records.field_names(kind) or ()}
        found = {
            name: declared(each) if type(each) is types.FunctionType else declared_type(each)
            for name, each in written.items()
        }
        setattr(kind, "<fields>", found)
    known: dict[str, Any] = vars(kind)["<fields>"]
    return known


def assembled(kind: Any, values: dict[str, Any]) -> Any:
    """A record that already exists elsewhere, so that none of its own code runs."""
    if type(kind) is tuple or issubclass(kind, tuple):
        return tuple.__new__(tuple if type(kind) is tuple else kind, values.values())
    record = object.__new__(kind)
    vars(record).update(values)
    return record


class _Field:
    """A dataclass's. Even the `__init__` of a frozen one goes through it."""

    def __init__(self, name: str, default: Any) -> None:
        self.name, self.default = name, default

    def __get__(self, record: Any, kind: type) -> Any:
        return self.default if record is None else vars(record).get(self.name, self.default)

    def __set__(self, record: Any, value: Any) -> None:
        vars(record)[self.name] = convert(value, field_types(type(record)).get(self.name))


def dataclass(kind: Any = None, /, **options: Any) -> Any:
    """`dataclasses.dataclass`, for a class whose fields convert."""
    if kind is None:
        return functools.partial(dataclass, **options)
    for name in annotations_of(kind):
        if isinstance(default := vars(kind).get(name), np.ndarray) or dataclasses.is_dataclass(default):
            setattr(kind, name, dataclasses.field(default_factory=functools.partial(copy.deepcopy, default)))
    kind = dataclasses.dataclass(**options | {"slots": False, "weakref_slot": False})(kind)
    for field in dataclasses.fields(kind):
        setattr(kind, field.name, _Field(field.name, field.default))
    return kind


def finished(kind: Any) -> Any:
    """The outermost decorator of every class."""
    if issubclass(kind, tuple) and _records.field_names(kind) is not None:
        _records.convert_fields(kind, lambda values: map(convert, values, field_types(kind).values()))
    # NumPy then leaves `v * record` to the record, as the compiler does.
    if any(f"__{side}{name.rstrip('_')}__" in vars(kind) for name in tensors.FUNCTIONS.values() for side in ("", "r")):
        kind.__array_ufunc__ = None
    return kind


class Records(Array):
    """An array of records, which is an array for each field. A field may have any name, so its own are private."""

    def __init__(self, kind: Any, fields: dict[str, Any], shape: Shape) -> None:
        vars(self).update({"<kind>": kind, "<fields>": fields, "<shape>": shape})

    def __len__(self) -> int:
        return int(vars(self)["<shape>"][0])

    def __iter__(self) -> Iterator[Any]:
        return (self[k] for k in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        part = Records.place(self, index)
        return _loaded(part, None) if isinstance(part, Records) and not vars(part)["<shape>"] else part

    def place(self, index: Any) -> Any:
        kind, fields, shape = vars(self).values()
        if isinstance(index, str) or not shape:
            return getattr(self, index if isinstance(index, str) else list(fields)[index])
        index = (*checked(index, shape), ...)
        return _mapped(self, lambda data: data[index], np.broadcast_to(0, shape)[index].shape)

    def __setitem__(self, index: Any, record: Any) -> None:
        _store(vars(self)["<fields>"][index] if isinstance(index, str) else Records.place(self, index), record)

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("__"):
            return super().__getattribute__(name)
        kind, fields, shape = vars(self).values()
        if name in fields:
            is_number = isinstance(fields[name], Elements) and not fields[name].data.ndim
            return _loaded(fields[name], field_types(kind)[name]) if is_number else fields[name]
        if name == "T":
            axes = range(len(shape))
            return _mapped(self, lambda data: np.moveaxis(data, axes, axes[::-1]), shape[::-1])
        if name not in (known := {"shape": shape, "ndim": len(shape), "size": math.prod(shape), "dtype": kind}):
            raise AttributeError(f"the records have no field `{name}`")
        return known[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __repr__(self) -> str:
        return repr(list(self) if vars(self)["<shape>"] else _loaded(self, None))


def _mapped(array: Any, change: Callable[[np.ndarray], np.ndarray], shape: Shape) -> Any:
    if isinstance(array, Elements):
        return Elements(change(array.data), array.element_rank)
    kind, fields, _ = vars(array).values()
    return Records(kind, {name: _mapped(field, change, shape) for name, field in fields.items()}, shape)


def _loaded(place: Any, kind: Any) -> Any:
    if isinstance(place, Elements):
        return convert(place[()], kind)
    kind, fields, _ = vars(place).values()
    return assembled(kind, {name: _loaded(fields[name], inner) for name, inner in field_types(kind).items()})


def _store(place: Any, value: Any) -> None:
    if isinstance(place, Elements):
        is_position = isinstance(value, enum.Enum) and not isinstance(value, int | float)
        place[...] = type(value)._member_names_.index(value.name) if is_position else value
        return
    for at, (name, field) in enumerate(vars(place)["<fields>"].items()):
        if isinstance(value, Records):
            _store(field, vars(value)["<fields>"][name])
        else:
            _store(field, value[at] if isinstance(value, tuple) else getattr(value, name))


def zeros(shape: int | Shape, kind: Any) -> Any:
    """An array of elements of any declared type."""
    shape = shape if isinstance(shape, tuple) else (shape,)
    if isinstance(kind, TensorType):
        return Elements(np.zeros(shape + kind.shape, kind.dtype), len(kind.shape))
    if isinstance(kind, enum.EnumMeta) or kind in arithmetic.SCALAR_TYPES:
        return Elements(np.zeros(shape, _records.dtype(kind)))
    return Records(kind, {name: zeros(shape, inner) for name, inner in field_types(kind).items()}, shape)
