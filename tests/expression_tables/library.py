"""`math`'s functions and constants, and NumPy's names for them."""

import numpy as np

from harness.tables import Check, Table
from harness.values import FLOATS, edges

# OpenCL's bounds, and a little for the reference's own error.
TIGHT, LOOSE = 7, 24
FUNCTIONS = "exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan sinh cosh tanh degrees radians".split()
INVERSES = "sin cos tan sinh cosh tanh".split()


def of_floats(kind):
    random = np.random.default_rng(7)
    ordinary = [random.uniform(-1, 1, 90), random.uniform(-12, 12, 90), random.uniform(0, 6e4, 20)]
    x = np.concatenate([*ordinary, edges(kind)])
    positive = random.uniform(0.1, 7, len(x))
    operands = {"x": (kind, x), "y": (kind, random.permutation(x)), "p": (kind, positive)}
    tight = [f"math.{name}(x)" for name in FUNCTIONS] + [f"math.a{name}(x)" for name in INVERSES]
    tight += ["math.atan2(x, y)", "math.hypot(x, y)", "math.atan2(x, -1)", "math.hypot(3, x)"]
    tight += [f"np.{name}(p)" for name in FUNCTIONS] + [f"np.arc{name}(p)" for name in INVERSES]
    tight += ["np.arctan2(x, p)", "np.hypot(x, p)", f"math.sin({kind}(0.7))", f"math.exp({kind}(0.7))"]
    # A result near zero is a difference of larger terms, so only positive ones are close in ulps.
    tight += ["np.logaddexp(x, p)", "np.logaddexp(p, x)", "np.logaddexp(x, 2)", "np.logaddexp(abs(x), abs(y))"]
    tight += ["np.logaddexp(x * math.inf, y * math.inf)", "np.logaddexp(-p - 1000, -1001)"]
    loose = ["math.erf(x)", "math.erfc(x)", "math.gamma(p)", "math.lgamma(p + 3)", "math.pow(x, y)", "np.power(p, x)"]
    loose += ["math.log(p, 2)", "math.log(p + 1, p + 2)", "p ** 2.5", "p ** 0.5", "2 ** p", "p ** (i % 5)"]
    # 0.1 takes the type of the result that it meets.
    types = [f"{call} * 0 + 0.1" for call in ("math.exp(p)", "np.exp(p)", "math.atan2(p, 2.0)", "math.erf(p)")]
    exact = [*types, "np.copysign(x, -p)", "np.fmod(x, p)", "np.sqrt(p) * f16(0.1)", "math.sqrt(p) * f16(0.1)"]
    exact += ["np.heaviside(x, y)", "np.heaviside(x, 0.1)", "np.heaviside(x * 0, y)", "np.logaddexp(p, 2) * 0 + 0.1"]
    checks = [Check(text, ulps=TIGHT) for text in tight] + [Check(text, ulps=LOOSE) for text in loose] + exact
    return Table(f"math_of_{kind}", operands, checks)


def of_integers():
    kinds = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "int"]
    checks = []
    for name in (f"v_{kind}" for kind in kinds):
        # `math` gives a Python float or int, and NumPy the smallest float that holds the type.
        checks += [f"np.sqrt({name})", f"math.sqrt({name}) * f32(0.1)", f"math.floor({name}) * 1000"]
        checks += [f"math.fabs({name} - 50)", f"math.isnan({name})", Check(f"math.log({name})", ulps=TIGHT)]
        checks += [f"np.heaviside({name}, {other}) + 0.1" for other in ("v_i8", "v_u16", "2", "0.5", "f16(0.5)")]
        checks += [Check(f"np.logaddexp({name}, v_u8)", ulps=TIGHT)]
    checks += [f"{module}.{name}" for module in ("math", "np") for name in ("pi", "e", "inf", "nan")]
    checks += ["math.tau", "-math.inf", "math.sqrt(2)", "math.pi * f32(i)", "math.floor(-2.5)", "math.sqrt(-1.0)"]
    checks += [
        f"np.{name}(v_int * 1000 + 1)" for name in ("int8", "uint16", "int64", "float16", "float32", "complex64")
    ]
    checks += ["np.frexp(v_int * 1.5)[1] * i32(2**30)", "math.frexp(v_int * 1.5)[1] * 2**30"]
    # NumPy's integers are rounded once, and Python's first become doubles.
    checks += [f"np.{name}(np.int64(2**60 + 2**36 + 1))" for name in ("float32", "complex64")]
    checks += ["np.float32(2**60 + 2**36 + 1)"]
    checks += ["np.isnan(v_int * 0.5) + np.isfinite(v_int * 0.5) + np.isfinite(v_int * 0.5)"]
    return Table("math_of_integers", {f"v_{kind}": (kind, range(128)) for kind in kinds}, checks)


def tables():
    yield from map(of_floats, FLOATS)
    yield of_integers()
