"""What the language's own names do in the interpreter. Types and constants are the compiler's."""

from __future__ import annotations

import math
import re
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np

from .. import _native
from .._values import _tensors
from . import collectives, records, tensors
from .arithmetic import BINARY, STAND_INS, convert, in_float_type, wrap
from .barriers import local_barrier
from .memory import Elements
from .records import ArrayType, declared_type, type_named
from .work_item import Axes, item

_atomic_turn = threading.Lock()
#: Marks the scopes of the files being interpreted.
INTERPRETED = "__interpreted__"


class Query:
    """`LID_0` and its kin, which are asked wherever they are read."""

    def __init__(self, field: str, axis: int) -> None:
        self.field, self.axis = field, axis

    def __index__(self) -> int:
        return getattr(item, self.field)[self.axis]

    def __repr__(self) -> str:
        return repr(self.__index__())


def global_id(axis: int) -> int:
    return item.group_id[axis] * item.local_size[axis] + item.local_id[axis]


def private_array(shape: int | Axes, dtype: Any) -> Any:
    return records.zeros(shape, declared_type(dtype))


def local_array(shape: int | Axes, dtype: Any) -> Any:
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
    zero = convert(0, declared_type(type))
    return zero if num == 1 else (zero,) * num


def _atomic(combine: Callable[..., Any]) -> Callable[..., Any]:
    def update(array: Elements, index: Any, *operands: Any) -> Any:
        with _atomic_turn:
            old = array[index]
            operands = tuple(tensors.stored(operand, array.dtype) for operand in operands)
            if isinstance(old, tensors.ARRAYS):
                old = tensors.as_value(np.array(old))
                array[index] = tensors.by_element(combine, old, *operands)
            else:
                array[index] = combine(old, *operands)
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
    **collectives.WORDS,
    "local_array": local_array,
    "private_array": private_array,
    "declare": declare,
    "cast": lambda value, kind: wrap(value, declared_type(kind)),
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
    "normalize": lambda v: tensors.BINARY["Div"](v, tensors.norm(v)),
    "lerp": lambda a, b, t: tensors.BINARY["Add"](a, tensors.BINARY["Mult"](tensors.BINARY["Sub"](b, a), t)),
    "vector": lambda length, dtype: _tensors.vector(length, declared_type(dtype)),
    "matrix": lambda rows, columns, dtype: _tensors.matrix(rows, columns, declared_type(dtype)),
    **dict.fromkeys(("Array", "Local", *(f"Array{rank}D" for rank in range(2, _native.MAX_RANK + 1))), ArrayType()),
}


_FOR_CLASSES = {("builtins", name) for name in ("property", "staticmethod", "classmethod", "object", "tuple")}


class Namespace:
    """A module, with only the names that the compiler finds in it."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return _native.vocabulary(self.__name__)
        if not _native.is_in_vocabulary(self.__name__, name) and (self.__name__, name) not in _FOR_CLASSES:
            raise AttributeError(f"`{self.__name__}.{name}` is not part of the kernel language")
        if self.__name__ != "pykern":
            value = getattr(sys.modules[self.__name__], name, None)
        elif name in WORDS:
            value = WORDS[name]
        elif isinstance(kind := getattr(sys.modules["pykern"], name, None), type) and records.is_compound(kind):
            value = kind
        elif (constant := _native.constant_named(name)) is not None:
            value = constant
        else:
            # What is left are the package's modules and decorators.
            value = type_named(name, False) or (NAMESPACES["math"] if name == "math" else self)
        setattr(self, name, value)
        return value


NAMESPACES = {name: Namespace(name) for name in ("builtins", "pykern", "math", "numpy")}
