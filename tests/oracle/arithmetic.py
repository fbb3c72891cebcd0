"""Conversions and operators: CPython's and NumPy's, with the language's departures."""

import operator

import numpy as np

from .work_item import Running

TYPES = {
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "u8": np.uint8,
    "u16": np.uint16,
    "u32": np.uint32,
    "u64": np.uint64,
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
    "c64": np.complex64,
    "c128": np.complex128,
    "np.bool_": np.bool_,
    "bool": bool,
    "int": int,
    "float": float,
    "complex": complex,
}
NUMBERS = set(TYPES.values())
SIZED_INTEGERS = {kind for kind in TYPES.values() if issubclass(kind, np.integer)}
LIMITS = {kind: (int(np.iinfo(kind).min), int(np.iinfo(kind).max)) for kind in (*SIZED_INTEGERS, int)}
WHOLE = {*LIMITS, bool, np.bool_}
FLOATS = {float, np.float16, np.float32, np.float64}
PYTHON = {bool, int, float, complex}
_MOST_BITS = 1 << 16


class Fault(Exception):
    """What the bounds checks catch."""


class Misfit(Fault):
    """A number that CPython or NumPy would not convert."""


class TooLarge(Fault):
    """An `int` that the oracle will not go on with."""


# NumPy raises the last two for an index past a vector, a zero step, and shapes that do not broadcast.
FAULTS = (Fault, IndexError, ValueError)


def note_size(value):
    """A kernel may fault at an `int` past 64 bits, where CPython goes on."""
    if type(value) is int and not -(2**63) <= value < 2**63:
        Running.passed_64_bits = True
        if Running.keeps_to_64_bits or value.bit_length() > _MOST_BITS:
            raise TooLarge
    return value


def wrap(value, kind):
    """`u8(value)` and the like. Integers wrap. Floats truncate and saturate, and NaN gives 0."""
    if is_array(value):
        return convert_each(value, kind, wrap)
    if kind not in SIZED_INTEGERS:
        return convert(value, kind)
    low, high = LIMITS[kind]
    if type(value) in FLOATS:
        value = float(value)
        return kind(0 if value != value else int(min(max(value, low), high)))
    return kind((int(value) - low) % (high - low + 1) + low)


def convert(value, kind):
    """As an element takes it. A sized integer wraps, and a sized float saturates on its way to an unsigned one."""
    if type(value) is kind:
        return value
    if kind not in LIMITS:
        return kind(value)
    low, high = LIMITS[kind]
    if kind is not int and (type(value) in SIZED_INTEGERS or (isinstance(value, np.floating) and low == 0)):
        return wrap(value, kind)
    if kind is int and type(value) in WHOLE:
        return note_size(int(value))
    if (type(value) in FLOATS and not np.isfinite(value)) or not low <= int(value) <= high:
        raise Misfit(f"{value} does not fit in {kind.__name__}")
    return kind(int(value))


def is_array(value):
    return type(value) not in NUMBERS and isinstance(value, (np.ndarray, np.lib.mixins.NDArrayOperatorsMixin))


def convert_each(value, kind, conversion=convert):
    """A new array from a number, an array, or nested sequences of them."""
    if is_array(value):
        value = np.array(value)
        if value.dtype == kind:
            return value
        return np.array([conversion(each, kind) for each in value.flat], kind).reshape(value.shape)
    if isinstance(value, tuple | list):
        return np.array([convert_each(each, kind, conversion) for each in value], kind)
    return np.array(conversion(value, kind))


def _are_whole(*values):
    return all(each.dtype.kind in "biu" if is_array(each) else type(each) in WHOLE for each in values)


def _checked(operation):
    def apply(a, b):
        try:
            return note_size(operation(a, b))
        except OverflowError as error:
            raise Misfit(error) from None

    return apply


def _without_raising(operation, a, b):
    """Python floats give infinity or NaN, as NumPy's do."""
    if type(a) in PYTHON and type(b) in PYTHON:
        kind = np.complex128 if complex in (type(a), type(b)) else np.float64
        return operation(kind(a), kind(b)).item()
    return operation(a, b)


def _flooring(operation):
    def apply(a, b):
        if not _are_whole(a, b):
            return _without_raising(operation, a, b)
        if not (np.all(np.broadcast_arrays(a, b)[1]) if is_array(a) or is_array(b) else b):
            raise Fault("division by zero")
        return operation(a, b)

    return _checked(apply)


def _divide(a, b):
    if type(a) in WHOLE and type(b) in WHOLE:
        if type(a) not in PYTHON or type(b) not in PYTHON:
            return np.float64(a) / np.float64(b)
        if b:
            return a / b
    return _without_raising(operator.truediv, a, b)


def _power(a, b):
    if type(a) not in WHOLE or type(b) not in WHOLE:
        return _without_raising(operator.pow, a, b)
    if b < 0:
        raise Fault("negative power")
    if type(a) is type(b) is int and (abs(a).bit_length() - 1) * b > _MOST_BITS:
        raise TooLarge
    return a**b


def _shift(operation):
    def apply(a, b):
        if type(a) in PYTHON and type(b) in PYTHON and b < 0:
            raise Fault("negative shift count")
        return operation(a, min(b, _MOST_BITS + 2) if type(a) in PYTHON and type(b) is int else b)

    return _checked(apply)


BINARY = {
    "+": _checked(operator.add),
    "-": _checked(operator.sub),
    "*": _checked(operator.mul),
    "/": _divide,
    "//": _flooring(operator.floordiv),
    "%": _flooring(operator.mod),
    "**": _checked(_power),
    "<<": _shift(operator.lshift),
    ">>": _shift(operator.rshift),
    "&": _checked(operator.and_),
    "|": _checked(operator.or_),
    "^": _checked(operator.xor),
    "@": operator.matmul,
}


def truth(comparison):
    """A comparison of numbers gives Python's `bool`."""
    return comparison if is_array(comparison) else bool(comparison)


def negate(a):
    return note_size(-a)


def absolute(a):
    return note_size(abs(a))


def constant_negative_power(a, b):
    return BINARY["**"](float(a) if type(a) is int else a, b)
