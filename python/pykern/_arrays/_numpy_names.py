"""What to write in place of the parts of NumPy that the package and its device arrays do not have."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

HELP = "  = help: compute on `.numpy()`, which is a copy on the host, or pass the array to a `@pk.function`"

_MAKERS = "array", "arange", "eye", "full", "full_like", "identity", "linspace", "ones", "ones_like"
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**"}
_ARITHMETIC |= {"matmul": "@", "and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_UNARY = {"neg": "-", "abs": "abs", "invert": "~"}


def not_in_package(name: str) -> AttributeError:
    message = f"module 'pykern' has no attribute {name!r}"
    if name in ("zeros_like", "empty_like"):
        message += f"\n  = help: write `pk.{name.removesuffix('_like')}(x.shape, x.dtype)`"
    elif name in _MAKERS:
        message += f"\n  = help: for a device array, write `pk.asarray(np.{name}(...))`"
    elif not name.startswith("_") and callable(vars(np).get(name)):
        message += f"\n  = help: write `np.{name}`"
    return AttributeError(message)


def refuse_as_numpy(kind: type) -> None:
    """Gives a class of device arrays the operators and attributes of NumPy's that it lacks, as errors that help."""

    def operator(symbol: str) -> Callable[..., Any]:
        def refuse(self: object, other: object = 0) -> Any:
            # NumPy's own arrays and numbers, among others, can take a device array as their operand.
            if type(other) not in (bool, int, float, complex, kind):
                return NotImplemented
            raise TypeError(f"a device array has no operator `{symbol}`\n{HELP}")

        return refuse

    def attribute(self: object, name: str) -> Any:
        if not name.startswith("_") and hasattr(np.ndarray, name):
            raise AttributeError(f"a device array has no attribute {name!r}\n{HELP}")
        return object.__getattribute__(self, name)

    reflected = {f"r{name}": symbol for name, symbol in _ARITHMETIC.items()}
    methods = {name: operator(symbol) for name, symbol in (_ARITHMETIC | reflected | _COMPARISONS | _UNARY).items()}
    for name, method in (methods | {"getattr": attribute}).items():
        setattr(kind, f"__{name}__", method)
