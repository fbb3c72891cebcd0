"""What stands in for each built-in, conversion and `math` function that departs from CPython's."""

import functools
import math

import numpy as np

from .arithmetic import BINARY, FLOATS, TYPES, Fault, absolute, convert, wrap
from .memory import Memory


def _to_int(rounding):
    return lambda x: convert(rounding(x) if type(x) in FLOATS else x, int)


def _in_argument_type(function):
    """`function` of doubles, rounded to the type of its sized float arguments."""

    def apply(*arguments):
        sized = [type(x) for x in arguments if isinstance(x, np.floating)]
        kind = np.result_type(*sized).type if sized else float
        return kind(function(*(np.float64(kind(x)) for x in arguments)))

    return apply


def _range(*bounds):
    if len(bounds) == 3 and not bounds[2]:
        raise Fault("zero step")
    return range(*bounds)


def _pow(base, exponent, modulus=None):
    if modulus is None:
        return BINARY["**"](base, exponent)
    if exponent < 0 or modulus <= 0:
        raise Fault("negative exponent or modulus")
    return pow(int(base), int(exponent), int(modulus))


_NUMPY_NAMES = {"pow": "power"} | {
    f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
}
_SAME_NAMES = "sqrt cbrt exp exp2 expm1 log2 log10 log1p sin cos tan sinh cosh tanh hypot fabs copysign fmod"
_NUMPY_NAMES |= {name: name for name in (*_SAME_NAMES.split(), "degrees", "radians")}

STAND_INS = {
    abs: absolute,
    divmod: lambda a, b: (BINARY["//"](a, b), BINARY["%"](a, b)),
    isinstance: lambda value, kinds: isinstance(value.data if type(value) is Memory else value, kinds),
    pow: _pow,
    range: _range,
    round: _to_int(np.rint),
    math.floor: _to_int(np.floor),
    math.ceil: _to_int(np.ceil),
    math.trunc: _to_int(np.trunc),
    math.log: _in_argument_type(lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base)),
    **{function: _in_argument_type(function) for function in (math.erf, math.erfc, math.gamma, math.lgamma)},
    **{getattr(math, ours): _in_argument_type(getattr(np, theirs)) for ours, theirs in _NUMPY_NAMES.items()},
    **{kind: functools.partial(wrap, kind=kind) for kind in TYPES.values() if kind is not complex},
}
