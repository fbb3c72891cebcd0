"""What the language's own names do in the interpreter. Types and constants are the compiler's."""

from __future__ import annotations

import enum
import functools
import math
import re
import sys
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import numpy as np

from .. import _native
from .arithmetic import BINARY, SCALAR_TYPES, STAND_INS, convert, in_float_type, wrap
from .memory import Elements

Axes = tuple[int, ...]


class _WorkItem(threading.local):
    group_id: Axes
    local_id: Axes
    local_size: Axes
    num_groups: Axes
    #: The group's, by the calls that led to each.
    local_arrays: dict[object, Elements]


item = _WorkItem()
_atomic_turn = threading.Lock()
#: Marks the scopes of the files being interpreted.
INTERPRETED = "__interpreted__"


class ArrayType:
    """`Array[f32]` and its kin, which convert nothing."""

    def __getitem__(self, _: object) -> ArrayType:
        return self


class Query:
    """`LID_0` and its kin, which are asked wherever they are read."""

    def __init__(self, field: str, axis: int) -> None:
        self.field, self.axis = field, axis

    def __index__(self) -> int:
        return getattr(item, self.field)[self.axis]

    def __repr__(self) -> str:
        return repr(self.__index__())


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


def scalar_type(value: Any, compyle: bool = True) -> Any:
    """The type that an annotation converts to, a tuple of them, or None."""
    if getattr(value, "__origin__", None) is tuple:
        value = value.__args__
    if isinstance(value, tuple):
        return tuple(scalar_type(each, compyle) for each in value)
    kind = (
        type_named(value, compyle) if isinstance(value, str) else value.type if isinstance(value, np.dtype) else value
    )
    return kind if isinstance(kind, type) and kind in SCALAR_TYPES else None


def global_id(axis: int) -> int:
    return item.group_id[axis] * item.local_size[axis] + item.local_id[axis]


def local_barrier() -> Iterator[None]:
    """The launch resumes each work-item once all have come here."""
    yield


def private_array(shape: int | Axes, dtype: Any) -> Elements:
    return Elements(np.zeros(shape, scalar_type(dtype)))


def local_array(shape: int | Axes, dtype: Any) -> Elements:
    calls = []
    frame: FrameType | None = sys._getframe()
    while frame:
        if INTERPRETED in frame.f_globals:
            calls.append((frame.f_code, frame.f_lasti))
        frame = frame.f_back
    if tuple(calls) not in item.local_arrays:
        item.local_arrays[tuple(calls)] = private_array(shape, dtype)
    return item.local_arrays[tuple(calls)]


def declare(type: Any, num: int = 1) -> Any:
    if isinstance(type, str) and "matrix" in type:
        space, _, details = type.partition("matrix")
        element = re.search("[\"'](.*)[\"']", details)
        shape = tuple(map(int, re.findall(r"\b\d+\b", details)))
        make = local_array if space.strip() else private_array
        if num == 1:
            return make(shape, element[1] if element else "double")
        return tuple(make((num, *shape), element[1] if element else "double"))
    zero = convert(0, scalar_type(type))
    return zero if num == 1 else (zero,) * num


def _atomic(combine: Callable[..., Any]) -> Callable[..., Any]:
    def update(array: Elements, index: Any, *operands: Any) -> Any:
        with _atomic_turn:
            old = array[index]
            array[index] = combine(old, *(convert(operand, type(old)) for operand in operands))
        return old

    return update


def printf(text: str, *values: Any) -> None:
    print(re.sub(r"(%[-+ #\d.]*)(?:hh?|ll?|z)", r"\1", text) % values, end="")


_add = _atomic(BINARY["Add"])
#: These are written with an element, as in `f(a[k])`, and called as `f(a, k)`.
TAKE_AN_ELEMENT = ("atomic_inc", "atomic_dec", "address")
_QUERIES = {"LID": "local_id", "LDIM": "local_size", "GID": "group_id", "GDIM": "num_groups"}
WORDS: dict[str, Any] = {
    "global_id": global_id,
    "global_size": lambda axis: item.num_groups[axis] * item.local_size[axis],
    **{field: lambda axis, field=field: getattr(item, field)[axis] for field in _QUERIES.values()},
    **{f"{name}_{axis}": Query(field, axis) for name, field in _QUERIES.items() for axis in range(_native.MAX_AXES)},
    "local_barrier": local_barrier,
    "local_array": local_array,
    "private_array": private_array,
    "declare": declare,
    "cast": lambda value, kind: wrap(value, scalar_type(kind)),
    "KnownType": lambda text, *_: text,
    "atomic_add": _add,
    "atomic_min": _atomic(min),
    "atomic_max": _atomic(max),
    "atomic_and": _atomic(BINARY["BitAnd"]),
    "atomic_or": _atomic(BINARY["BitOr"]),
    "atomic_xor": _atomic(BINARY["BitXor"]),
    "atomic_exchange": _atomic(lambda _, new: new),
    "atomic_cas": _atomic(lambda old, expected, new: new if old == expected else old),
    "atomic_inc": lambda array, index: _add(array, index, 1),
    "atomic_dec": lambda array, index: _add(array, index, -1),
    "address": Elements.starting_at,
    "printf": printf,
    "prange": STAND_INS[range],
    "fmin": in_float_type(np.fmin),
    "fmax": in_float_type(np.fmax),
    "rint": in_float_type(np.rint),
    "tgamma": STAND_INS[math.gamma],
    **dict.fromkeys(("Array", "Local", *(f"Array{rank}D" for rank in range(2, _native.MAX_RANK + 1))), ArrayType()),
}


class Namespace:
    """A module, with only the names that the compiler finds in it."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return _native.vocabulary(self.__name__)
        if not _native.is_in_vocabulary(self.__name__, name):
            raise AttributeError(f"`{self.__name__}.{name}` is not part of the kernel language")
        if self.__name__ != "pykern":
            value = getattr(sys.modules[self.__name__], name, None)
        elif name in WORDS:
            value = WORDS[name]
        elif (constant := _native.constant_named(name)) is not None:
            value = constant
        else:
            # What is left are the package's modules and decorators.
            value = type_named(name, False) or (NAMESPACES["math"] if name == "math" else self)
        setattr(self, name, value)
        return value


NAMESPACES = {name: Namespace(name) for name in ("builtins", "pykern", "math", "numpy")}
