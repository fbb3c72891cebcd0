"""Writes live values as the kernel language spells them."""

from __future__ import annotations

import builtins
import enum
import math
import typing
from types import ModuleType

import numpy as np

from .. import _native, _numbers
from ._notes import word_of

#: Binds the prefixes that `value` uses.
IMPORTS = "import builtins as _pk_builtins, math as _pk_math, numpy as _pk_numpy, pykern as _pk_pykern"
_LARGEST_INT_BITS = 4096


def has_element_type(dtype: np.dtype[typing.Any]) -> bool:
    return dtype.char in "?bBhHiIlLqQefdFD" and dtype.isnative


def type_name(value: object, prefix: str = "") -> str | None:
    """Such as `f32` or `Array2D[u8]`, or None if `value` is not a type of the language."""
    if any(value is each for each in (bool, int, float, complex)):
        return prefix.replace("pykern", "builtins") + typing.cast(type, value).__name__
    if isinstance(value, np.dtype) or (isinstance(value, type) and value in np.ScalarType):
        dtype = np.dtype(value)
        if not has_element_type(dtype):
            return None
        return prefix + ("bool_" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}")
    origin, arguments = typing.get_origin(value), typing.get_args(value)
    if origin is typing.Annotated or origin is typing.Final:
        return type_name(arguments[0], prefix)
    if word := word_of(origin):
        if isinstance(arguments[0], typing.TypeVar) or arguments[0] is typing.Any:
            return prefix + word
        return (element := type_name(arguments[0], prefix)) and f"{prefix}{word}[{element}]"
    if origin is tuple and not prefix:
        items = [type_name(argument) for argument in arguments]
        return f"tuple[{', '.join(map(str, items))}]" if all(items) else None
    return None


def value(thing: object) -> str | None:
    """An expression for a number, a string, `None`, a type or a name of the language; otherwise None."""
    if thing is None:
        return "None"
    if _numbers.is_number(thing) and not word_of(thing):
        return None if _numbers.subclass_problem(thing) else _number(thing)
    if isinstance(thing, str):
        return ascii(str.__str__(thing))
    if isinstance(thing, ModuleType):
        if thing in (builtins, math, np):
            return f"_pk_{thing.__name__}"
        return "_pk_pykern" if thing.__name__.partition(".")[0] in ("pykern", "compyle") else None
    if kind := type_name(thing, "_pk_pykern."):
        return kind
    if typing.get_origin(thing) is None and (word := word_of(thing)):
        return f"_pk_pykern.{word}"
    if (found := library_name(thing)) and _native.is_in_vocabulary(*found):
        return "_pk_{}.{}".format(*found)
    return None


def _number(number: typing.Any) -> str | None:
    if isinstance(number, np.generic):
        kind = type_name(number.dtype, "_pk_pykern.")
        return kind and f"{kind}({_number(number.item())})"
    if type(number) not in _numbers.PLAIN:
        base = next(each for each in _numbers.PLAIN if isinstance(number, each))
        word = "_int_flag" if isinstance(number, enum.Flag) else f"_{base.__name__}_subclass"
        return f"_pk_pykern.{word}({_number(base(number))})"
    if isinstance(number, complex):
        return f"_pk_builtins.complex({_number(number.real)}, {_number(number.imag)})"
    if isinstance(number, float) and not math.isfinite(number):
        return f"{'-' * (math.copysign(1, number) < 0)}_pk_math.{abs(number)}"
    return repr(number) if isinstance(number, float) or number.bit_length() <= _LARGEST_INT_BITS else None


def library_name(thing: object) -> tuple[str, str] | None:
    """The module and the name of one of the functions of `builtins`, `math` or `numpy`."""
    name = getattr(thing, "__name__", None) if callable(thing) else None
    if isinstance(name, str):
        for module in (builtins, math, np):
            if vars(module).get(name) is thing:
                return module.__name__, name
    return None
