"""Records, which are NamedTuples and dataclasses, and their layout in arrays."""

from __future__ import annotations

import dataclasses
import enum
import functools
import sys
import typing
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ._hints import annotations_of, type_parameters_of, unaliased
from ._tensors import TensorType, is_element_type


def field_names(kind: object) -> tuple[str, ...] | None:
    """None if it is not the class of a record."""
    if not isinstance(kind, type):
        return None
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return getattr(kind, "_fields", None) if issubclass(kind, tuple) else None


def convert_fields(kind: Any, convert: Callable[[tuple[Any, ...]], Iterable[Any]]) -> None:
    """Makes a NamedTuple's class pass the values of each new record through `convert`."""
    new, make = kind.__new__, kind._make
    kind.__new__ = functools.wraps(new)(
        lambda cls, /, *given, **named: tuple.__new__(cls, convert(new(cls, *given, **named)))
    )
    kind._make = staticmethod(lambda values: make(convert(make(values))))


def dtype(kind: Any, /, *, align: bool = True) -> np.dtype[Any]:
    """The NumPy dtype of the elements of an `Array[kind]`. A record's is laid out as a C struct is, or else packed."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("pykern."):
        frame = frame.f_back
    around = frame.f_locals

    def dtype_of(kind: Any, path: str, within: tuple[type, ...]) -> np.dtype[Any]:
        kind = unaliased(kind)
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if origin is typing.Annotated or origin is typing.Final:
            return dtype_of(arguments[0], path, within)
        if isinstance(kind, TensorType):
            return kind.__numpy_dtype__
        if any(kind is each for each in within):
            raise TypeError(f"`{path}` holds a record of its own class, and so has no size")
        if origin is tuple:
            fields = {str(at): item for at, item in enumerate(arguments)}
        elif (names := field_names(kind)) is not None:
            fields = {name: annotation_of(kind, name, around) for name in names}
        else:
            return _of_a_number(kind, path)
        layout = [(name, dtype_of(item, f"{path}.{name}", (*within, kind))) for name, item in fields.items()]
        return np.dtype(layout, align=align)

    return dtype_of(kind, getattr(kind, "__name__", repr(kind)), ())


def _of_a_number(kind: Any, path: str) -> np.dtype[Any]:
    if isinstance(kind, enum.EnumMeta):
        return np.dtype(np.float64 if issubclass(kind, float) else np.int64)
    is_number = kind in (bool, int, float, complex, *np.ScalarType) or isinstance(kind, np.dtype)
    if is_number and is_element_type(np.dtype(kind)):
        return np.dtype(kind)
    raise TypeError(
        f"`{path}` is {kind!r}, which an array cannot hold\n"
        "  = help: an element is a number, a vector, a matrix, or a NamedTuple or dataclass of those"
    )


def annotation_of(kind: type, name: str, around: Mapping[str, Any] | None = None) -> Any:
    """The value of a field's annotation. `around` has the variables of the function that defined the class."""
    for owner in kind.__mro__:
        if name in (annotations := annotations_of(owner)):
            break
    else:
        raise TypeError(f"the field `{kind.__name__}.{name}` has no type")
    value = annotations[name]
    # As in a kernel, a name that nothing binds may be one of the language's.
    module = getattr(sys.modules.get(owner.__module__), "__dict__", {})
    local = dict(around or {}) if "<locals>" in owner.__qualname__ else {}
    scope = ChainMap(type_parameters_of(owner), local, module, vars(sys.modules["pykern"]))
    # A string that was postponed is quoted twice.
    for _ in range(2):
        value = getattr(value, "__forward_arg__", value)
        if isinstance(value, str):
            try:
                value = eval(value, {}, scope)
            except (NameError, AttributeError) as error:
                raise TypeError(f"the type of the field `{kind.__name__}.{name}` cannot be found: {error}") from None
    return unaliased(value)
