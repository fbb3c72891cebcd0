"""Numbers whose types are subclasses of Python's or NumPy's."""

from __future__ import annotations

import enum
import re

import numpy as np

PLAIN = bool, int, float, complex
_BINARY = "add|sub|mul|truediv|floordiv|mod|divmod|pow|lshift|rshift|and|or|xor"
_OTHERS = "neg|pos|abs|invert|lt|le|eq|ne|gt|ge|bool|int|float|complex|index|round|trunc|floor|ceil|array.*"
_ARITHMETIC = f"__([ri]?({_BINARY})|{_OTHERS})__|real|imag|conjugate"


def is_number(thing: object) -> bool:
    return issubclass(type(thing), int | float | complex | np.number | np.bool_)


def subclass_problem(number: object) -> str | None:
    """Why a kernel would not compute with this number as Python does, if it would not."""
    kind = type(number)
    base = next(each for each in kind.__mro__ if each.__module__ in ("builtins", "numpy"))
    if kind is base:
        return None
    advice = f"\n  = help: convert it with `{'np.' * (base not in PLAIN)}{base.__name__}`"
    # The compiler knows these operators, as they are when they keep every bit.
    is_flag = isinstance(number, enum.Flag) and getattr(kind, "_boundary_", None) is enum.KEEP
    for name in dict.fromkeys(name for each in kind.__mro__ if each not in base.__mro__ for name in vars(each)):
        if re.fullmatch(_ARITHMETIC, name):
            own = next(vars(each)[name] for each in kind.__mro__ if name in vars(each))
            is_known = own is getattr(base, name, ...) or is_flag and own is getattr(enum.Flag, name, ...)
            if not is_known:
                return f"of type `{kind.__name__}`, whose own `{name}` a kernel would ignore{advice}"
    if isinstance(number, int) and not (0 if is_flag else -(1 << 63)) <= number < 1 << 63:
        return f"of type `{kind.__name__}`, and too large for 64 bits{advice}"
    return None
