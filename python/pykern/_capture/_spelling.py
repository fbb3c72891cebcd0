"""Writes live values as the kernel language spells them."""

from __future__ import annotations

import enum
import math
import re
import sys
import typing
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

import numpy as np

from .. import _native, _numbers
from .._values._hints import unaliased
from .._values._records import field_names
from .._values._tensors import TensorType, is_element_type, matrix, vector
from . import _numba
from ._notes import word_of

OURS = "_pk_pykern."
#: With its number, the name of a value that is passed.
PASSED = "_pk_passed_"
_MODULES = "builtins", "math", "cmath", "numpy", "numpy.linalg", "operator", "functools", "itertools", "dataclasses"
_IMPORTED = {*_MODULES, "pykern", "enum", "typing"}
_LARGEST_INT_BITS = 4096


def preamble(statements: Iterable[str]) -> list[str]:
    """Statements that bind the names that these have from `value`, from other files, and from what is passed."""
    found = dict.fromkeys(re.findall(r"\b_captured_\d+\b|\b_pk_\w+", "\n".join(statements)))
    lines = [f"import {name}" for name in found if name.startswith("_captured_")]
    lines += [f"import {name[4:]} as {name}" for name in found if name[4:] in _IMPORTED]
    return lines + [f"{name} = __passed__({name[len(PASSED) :]})" for name in found if name.startswith(PASSED)]


def type_name(value: object, prefix: str = "", of_class: Callable[[Any], str | None] = lambda _: None) -> str | None:
    """Such as `f32` or `Array2D[u8]`, or None if `value` is not a type of the language or one that `of_class` names."""
    value, built_in = unaliased(value), prefix.replace("pykern", "builtins")
    if any(value is each for each in (bool, int, float, complex)):
        return built_in + typing.cast(type, value).__name__
    if isinstance(value, TensorType):
        return tensor_name(value.dtype, value.shape, prefix)
    if (element := _numba.dtype_of(value)) is not None:
        return type_name(element, prefix)
    if isinstance(value, np.dtype) or (isinstance(value, type) and value in np.ScalarType):
        dtype = np.dtype(value)
        if not is_element_type(dtype):
            return None
        return prefix + ("bool_" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}")
    origin, arguments = typing.get_origin(value), typing.get_args(value)
    if origin is typing.Annotated or origin is typing.Final:
        return type_name(arguments[0], prefix, of_class)
    if word := word_of(origin):
        if isinstance(arguments[0], typing.TypeVar) or arguments[0] is typing.Any:
            return prefix + word
        return (inner := type_name(arguments[0], prefix, of_class)) and f"{prefix}{word}[{inner}]"
    if origin is tuple:
        items = [type_name(argument, prefix, of_class) for argument in arguments]
        return f"tuple[{', '.join(map(str, items))}]" if items and all(items) else None
    return of_class(value)


def tensor_name(dtype: np.dtype[Any], shape: tuple[int, ...], prefix: str = OURS) -> str:
    kind = vector(shape[0], dtype) if len(shape) == 1 else matrix(shape[0], shape[1], dtype)
    if word := word_of(kind):
        return prefix + word
    return f"{prefix}{kind.__name__.partition('(')[0]}({', '.join(map(str, shape))}, {type_name(dtype, prefix)})"


def array_name(element: str, rank: int) -> str:
    return f"{OURS}Array{f'{rank}D' * (rank > 1)}[{element}]" if rank else element


def value(thing: object) -> str | None:
    """An expression for a number, a string, `None`, a type or a name of the language; otherwise None."""
    if thing is None:
        return "None"
    if _numbers.is_number(thing) and not word_of(thing):
        return None if _numbers.subclass_problem(thing) else _number(thing)
    if isinstance(thing, str):
        return ascii(str.__str__(thing))
    if isinstance(thing, typing.TypeVar):
        return "_pk_builtins.object"
    if path := _numba.word_for(thing):
        return OURS + path
    if isinstance(thing, ModuleType):
        if thing.__name__ in _MODULES and sys.modules.get(thing.__name__) is thing:
            return f"_pk_{thing.__name__}"
        is_ours = thing.__name__.partition(".")[0] in ("pykern", "compyle")
        return "_pk_pykern" if is_ours and thing.__name__ != "pykern.numba.config" else None
    if kind := type_name(thing, OURS):
        return kind
    # An instance of one of our records has its class's word.
    if typing.get_origin(thing) is None and field_names(type(thing)) is None and (word := word_of(thing)):
        return OURS + word
    if (found := library_name(thing)) and _native.is_in_vocabulary(*found):
        return "_pk_{}.{}".format(*found)
    return None


def _number(number: Any) -> str | None:
    if isinstance(number, np.generic):
        kind = type_name(number.dtype, OURS)
        return kind and f"{kind}({_number(number.item())})"
    if type(number) not in _numbers.PLAIN:
        base = next(each for each in _numbers.PLAIN if isinstance(number, each))
        word = "_int_flag" if isinstance(number, enum.Flag) else f"_{base.__name__}_subclass"
        return f"{OURS}{word}({_number(base(number))})"
    if isinstance(number, complex):
        return f"_pk_builtins.complex({_number(number.real)}, {_number(number.imag)})"
    if isinstance(number, float) and not math.isfinite(number):
        return f"{'-' * (math.copysign(1, number) < 0)}_pk_math.{abs(number)}"
    return repr(number) if isinstance(number, float) or number.bit_length() <= _LARGEST_INT_BITS else None


def library_name(thing: object) -> tuple[str, str] | None:
    """The module and the name of a function of one of the modules that the compiler knows."""
    name = getattr(thing, "__name__", None) if callable(thing) else None
    if isinstance(name, str):
        for module in _MODULES:
            if getattr(sys.modules.get(module), "__dict__", {}).get(name) is thing:
                return module, name
    return None
