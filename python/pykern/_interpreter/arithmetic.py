"""CPython's and NumPy's arithmetic, with the language's departures from it."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

Binary = Callable[[Any, Any], Any]

_INTEGERS: dict[Any, tuple[int, int]] = {
    kind: (int(np.iinfo(kind).min), int(np.iinfo(kind).max))
    for kind in (int, *(np.dtype(code).type for code in "bBhHiIlLqQ"))
}
SCALAR_TYPES = {*_INTEGERS, bool, float, complex, *(np.dtype(code).type for code in "?efdFD")}
_WHOLE = {*_INTEGERS, bool, np.bool_}
_PYTHON = {bool, int, float, complex}
#: An `int` is exact here, as in CPython, but one operation may not take for ever.
_MOST_BITS = 1 << 20


class Fault(Exception):
    """A failed check, before it is known where."""


def wrap(value: Any, kind: Any) -> Any:
    """`u8(value)` and the like: integers wrap, and floats truncate and saturate."""
    if kind not in _INTEGERS or kind is int:
        return convert(value, kind)
    least, greatest = _INTEGERS[kind]
    if type(value) in _WHOLE:
        return kind((int(value) - least) % (greatest - least + 1) + least)
    return kind(0 if math.isnan(value) else int(max(least, min(float(value), greatest))))


def convert(value: Any, kind: Any) -> Any:
    """As a typed variable or an element takes it. A tuple of types takes a tuple."""
    if isinstance(kind, tuple):
        return tuple(map(convert, value, kind))
    if kind is None or type(value) is kind:
        return value
    if kind not in _INTEGERS:
        return kind(value)
    least, greatest = _INTEGERS[kind]
    if kind is int and type(value) in _WHOLE:
        return int(value)
    if isinstance(value, np.integer) or (isinstance(value, np.floating) and least == 0):
        return wrap(value, kind)
    if (type(value) in _WHOLE or math.isfinite(value)) and least <= int(value) <= greatest:
        return kind(int(value))
    name = "int" if kind is int else f"{np.dtype(kind).kind}{8 * np.dtype(kind).itemsize}"
    raise Fault(f"conversion overflow: {value!s} does not fit in {name}")


def _meeting(operation: Binary) -> Binary:
    def apply(a: Any, b: Any) -> Any:
        if type(a) is int and isinstance(b, np.integer):
            a = convert(a, type(b))
        elif type(b) is int and isinstance(a, np.integer):
            b = convert(b, type(a))
        return operation(a, b)

    return apply


def _in_floats(operation: Binary, a: Any, b: Any) -> Any:
    """Python's floats raise where NumPy's give infinity or NaN."""
    if type(a) not in _PYTHON or type(b) not in _PYTHON:
        return operation(a, b)
    kind = np.complex128 if complex in (type(a), type(b)) else np.float64
    return operation(kind(a), kind(b)).item()


def _are_whole(a: Any, b: Any) -> bool:
    return type(a) in _WHOLE and type(b) in _WHOLE


def _divide(a: Any, b: Any) -> Any:
    if not _are_whole(a, b):
        return _in_floats(operator.truediv, a, b)
    if type(a) in _PYTHON and type(b) in _PYTHON:
        return a / b if b else _in_floats(operator.truediv, a, b)
    return np.float64(a) / np.float64(b)


def _floored(operation: Binary, a: Any, b: Any) -> Any:
    if not _are_whole(a, b):
        return _in_floats(operation, a, b)
    if not b:
        raise Fault("integer division or modulo by zero")
    return operation(a, b)


def _power(a: Any, b: Any) -> Any:
    if not _are_whole(a, b):
        return _in_floats(operator.pow, a, b)
    if b < 0:
        raise Fault("an integer is raised to a negative power")
    if type(a) is int and type(b) is int and abs(a) > 1 and a.bit_length() * b > _MOST_BITS:
        raise Fault(f"signed overflow: {a} ** {b} does not fit in int")
    return a**b


def _shifted(operation: Binary, a: Any, count: Any) -> Any:
    if type(count) is int and count < 0 and type(a) in _PYTHON:
        raise Fault(f"the shift count {count} is negative")
    if operation is operator.lshift and type(a) in _PYTHON and type(count) is int and a and count > _MOST_BITS:
        raise Fault(f"signed overflow: {a} << {count} does not fit in int")
    return operation(a, count)


#: By the name of the operator's class in `ast`.
BINARY: dict[str, Binary] = {
    "Add": _meeting(operator.add),
    "Sub": _meeting(operator.sub),
    "Mult": _meeting(operator.mul),
    "Div": _divide,
    "FloorDiv": _meeting(functools.partial(_floored, operator.floordiv)),
    "Mod": _meeting(functools.partial(_floored, operator.mod)),
    "Pow": _meeting(_power),
    "LShift": _meeting(functools.partial(_shifted, operator.lshift)),
    "RShift": _meeting(functools.partial(_shifted, operator.rshift)),
    "BitAnd": _meeting(operator.and_),
    "BitOr": _meeting(operator.or_),
    "BitXor": _meeting(operator.xor),
}


def _range(*bounds: Any) -> range:
    if bounds[2:] == (0,):
        raise Fault("the step of `range` is zero")
    return range(*bounds)


def _to_int(rounding: Callable[[Any], Any]) -> Callable[[Any], int]:
    return lambda value: convert(value if type(value) in _WHOLE else rounding(value), int)


def in_float_type(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of doubles, which keeps the type of its sized float arguments."""

    def apply(*values: Any) -> Any:
        sized = [value for value in values if isinstance(value, np.floating)]
        kind = np.result_type(*sized).type if sized else float
        result = function(*(np.float64(kind(value)) for value in values))
        return tuple(map(kind, result)) if isinstance(result, tuple) else kind(result)

    return apply


def _without_raising(function: Callable[..., float]) -> Callable[..., float]:
    def apply(*values: float) -> float:
        try:
            return function(*values)
        except (OverflowError, ValueError) as error:
            if function is math.lgamma or isinstance(error, OverflowError):
                return math.inf
            return math.copysign(math.inf, values[0]) if function is math.gamma and not values[0] else math.nan

    return apply


def _math_functions() -> dict[Any, Callable[..., Any]]:
    same = (
        "sqrt cbrt exp exp2 expm1 log2 log10 log1p sin cos tan sinh cosh tanh fabs copysign fmod degrees radians modf"
    )
    functions = {getattr(math, name): getattr(np, name) for name in same.split()}
    for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh"):
        functions[getattr(math, f"a{name}")] = getattr(np, f"arc{name}")
    functions |= {
        each: _without_raising(each) for each in (math.erf, math.erfc, math.gamma, math.lgamma, math.remainder)
    }
    functions |= {math.pow: np.power, math.hypot: math.hypot}
    functions[math.log] = lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base)
    return {ours: in_float_type(function) for ours, function in functions.items()}


def _keeping_type(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function whose answer depends on the width of its first argument."""

    def apply(value: Any, *rest: Any) -> Any:
        if isinstance(value, np.floating):
            return function(value, *(type(value)(each) if isinstance(each, float) else each for each in rest))
        return float(function(np.float64(value), *rest))

    return apply


def _frexp(value: Any) -> tuple[Any, int]:
    fraction, exponent = math.frexp(value)
    return type(value)(fraction) if isinstance(value, np.floating) else fraction, exponent


#: For the functions of numbers.
STAND_INS: dict[Any, Callable[..., Any]] = {
    range: _range,
    round: _to_int(np.rint),
    math.floor: _to_int(np.floor),
    math.ceil: _to_int(np.ceil),
    math.trunc: _to_int(np.trunc),
    math.frexp: _frexp,
    math.ldexp: _keeping_type(lambda value, power: np.ldexp(value, max(-9999, min(int(power), 9999)))),
    math.nextafter: _keeping_type(np.nextafter),
    math.ulp: _keeping_type(lambda value: abs(value) if np.isinf(value) else np.spacing(abs(value))),
    **_math_functions(),
    **{kind: functools.partial(wrap, kind=kind) for kind in SCALAR_TYPES - {complex, np.complex64, np.complex128}},
}
