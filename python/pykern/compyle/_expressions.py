"""Operators and neutral elements, which compyle takes as text in Python's syntax or in C's."""

from __future__ import annotations

import contextlib
import math
import re
from typing import Any

import numpy as np

from ._c_syntax import translate

_NAMES: dict[str, object] = {
    **{name: value for name, value in vars(math).items() if not name.startswith("_")},
    **dict.fromkeys(["INFINITY", "INFTY", "HUGE_VAL", "HUGE_VALF"], math.inf),
    **{"NAN": math.nan, "M_PI": math.pi, "M_E": math.e, "true": True, "false": False, "float": float},
    **{"bool": bool, "MAXFLOAT": float(np.finfo(np.float32).max)},
    **{f"{name}_MAX": float(np.finfo(kind).max) for name, kind in [("FLT", "f"), ("DBL", "d")]},
    **{f"{name}_MIN": float(np.finfo(kind).tiny) for name, kind in [("FLT", "f"), ("DBL", "d")]},
    **{f"{name}_MAX": 2 ** (bits - 1) - 1 for name, bits in [("SHRT", 16), ("INT", 32), ("LONG", 64)]},
    **{f"{name}_MIN": -(2 ** (bits - 1)) for name, bits in [("SHRT", 16), ("INT", 32), ("LONG", 64)]},
    **{f"U{name}_MAX": 2**bits - 1 for name, bits in [("SHRT", 16), ("INT", 32), ("LONG", 64)]},
}
_SUFFIXED = re.compile(r"(?<![\w.])(0[xX][\da-fA-F]+|(?!0[xX])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)[fFuUlL]*(?!\w)")


def in_python(text: str) -> str:
    """The expression in Python's syntax. One that has C's `?:`, `&&`, `||` or `!` is read with C's precedence."""
    text = _SUFFIXED.sub(r"\1", text).strip()
    with contextlib.suppress(SyntaxError):  # The compiler explains those better.
        return translate(text) if re.search(r"\?|&&|\|\||!(?!=)", text) else text
    return text


def neutral_element(neutral: Any, dtype: np.dtype[Any]) -> Any:
    """Its value in `dtype`. One past the type's range, such as `INFINITY` for integers, is the end of the range."""
    try:
        value = eval(in_python(neutral), {"__builtins__": {}}, _NAMES) if isinstance(neutral, str) else neutral
        if value is None:
            raise TypeError("it is not a number")  # NumPy would make it a NaN.
        if dtype.kind in "iu":
            limits = np.iinfo(dtype)
            if dtype.kind == "u" and isinstance(value, int) and value < 0:
                value %= limits.max + 1
            value = min(max(value, limits.min), limits.max)
        with np.errstate(over="ignore"):
            return dtype.type(value)
    except (ArithmeticError, NameError, SyntaxError, TypeError, ValueError) as error:
        raise ValueError(f"`neutral` is {neutral!r}, which is not a constant of type {dtype}: {error}") from None
