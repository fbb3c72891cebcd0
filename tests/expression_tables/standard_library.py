"""`operator`, `cmath`, the functions and methods of integers, bit casts, limits, and NumPy's names for operators."""

import itertools

import numpy as np

from harness.tables import Check, Table
from harness.values import edges

IMPORTS = "import cmath\nimport operator"


def pairs(kind, extra=()):
    values = [*edges(kind), *extra]
    a, b = zip(*itertools.product(values, values), strict=True)
    return {"a": (kind, a), "b": (kind, b)}


def named_operators(kind):
    checks = [f"np.{name}(a, b)" for name in "equal not_equal less less_equal greater greater_equal".split()]
    checks += [f"np.logical_{name}(a, b)" for name in ("and", "or", "xor")]
    checks += [
        f"np.{name}(a)" for name in "logical_not negative positive real imag nan_to_num isposinf isneginf".split()
    ]
    checks += ["np.less(a, 1) + np.less(b, 1)", "np.isclose(a, b)", "np.isclose(a, b, 0.5, atol=1, equal_nan=True)"]
    checks += ["np.where(a > b, a, b)[()]", "np.where(a, b, 0.1)[()]", "np.where(i % 2, 1, 2)[()] * f32(0.1)"]
    checks = [Check(text.replace("[()]", ""), text) for text in checks]
    checks += [
        "a.is_integer()",
        "(a % 64).item() * f16(0.1)",
        "a.astype(f32) * 0.1",
        "operator.truth(a)",
        "operator.not_(a)",
    ]
    checks += [f"operator.{name}(a, b)" for name in ("add", "sub", "mul")] + ["operator.neg(a)", "operator.abs(a)"]
    checks += [Check(f"operator.{name}(a, b)", f"bool(operator.{name}(a, b))") for name in ("lt", "ge", "eq")]
    if kind[0] == "f":
        bits = kind[1:]
        checks += ["np.reciprocal(a)", "operator.truediv(a, b)", "np.nan_to_num(a, nan=2, posinf=3)"]
        checks += [f"a.view({sign}{bits}) if a == a else {sign}{bits}(0)" for sign in "iu"]
        checks += [f"(a.view(u{bits}) ^ 5).view({kind})  if abs(a) < 9 else a", f"{kind}(-1.5).view(i{bits})"]
        checks += [f"i{bits}(i * 37).view({kind})", f"u{bits}(0x3C00).view({kind})", "np.finfo(a).eps * 0.1"]
        limits = "eps epsneg max min tiny smallest_normal smallest_subnormal resolution bits nmant nexp maxexp minexp"
        checks += [f"np.finfo(a.dtype).{name}" for name in (*limits.split(), "precision")]
        checks += [Check(text, ulps=16) for text in ("np.angle(a)", f"np.logaddexp2(abs(a), {kind}(1))")]
        checks += [Check(f"np.sinc({kind}(i % 4) / 8)", ulps=16), Check("np.float_power(abs(a), 0.5)", ulps=16)]
    else:
        checks += [f"np.{name}(a, b)" for name in "bitwise_and bitwise_or bitwise_xor left_shift right_shift".split()]
        checks += ["np.gcd(a, b)", "np.lcm(a >> 1, b >> 1)", "np.invert(a)", "np.reciprocal(a | 1)", "a.bit_count()"]
        checks += ["np.bitwise_count(a) * 100", "int(a >> 1).bit_length()", "math.gcd(a, b) + 0", "math.isqrt(a)"]
        checks += [f"a.view({'u' if kind[0] == 'i' else 'i'}{kind[1:]}) >> 1", "operator.xor(a, b)", "a.astype(u8)"]
        checks += ["operator.index(a >> 1) // 3", "np.iinfo(a.dtype).max >> 1", "np.iinfo(a).min + np.iinfo(a).bits"]
    return Table(f"named_operators_of_{kind}", pairs(kind), checks, helpers=IMPORTS)


def python_integers():
    near_squares = [root * root + gap for root in (94906267, 3037000499) for gap in (-1, 0, 1)]
    checks = ["math.gcd(a, b)", "math.gcd(a)", "math.gcd(12, a, b)", "math.lcm(a, b)", "math.lcm(a % 99, 4, b % 7)"]
    checks += ["math.isqrt(a)", "a.bit_length()", "a.bit_count()", "(a & 0xFFFFFFFFFFFFFFFF).bit_count()"]
    checks += ["math.factorial(i % 23)", "math.comb(i % 71, i % 37)", "math.comb(a, 2)", "math.perm(i % 31, i % 17)"]
    checks += ["math.perm(i % 9)", "pow(a, abs(b), 1000000007)", "pow(a, i, abs(b))", "(i > 3).bit_length()"]
    # The oracle looks for results past 64 bits only in arithmetic.
    checks = [Check(text, f"{text} + 0") for text in checks]
    checks += ["math.comb(90, 45) % 1000", "math.factorial(25) // 10**9", "math.gcd() + math.lcm()", "pow(3, 99, 1001)"]
    checks += [
        "math.isqrt(10**30)",
        "(10**30).bit_length() + (-7).bit_count()",
        "math.lcm(-4, 6)",
        "(2.0).is_integer()",
    ]
    return Table("python_integers", pairs("int", near_squares), checks)


def complex_math():
    parts = [0.0, -0.0, 1e-20, 0.3, -0.9, 1, -1, 2.5, -17, 30, 1e15]
    z = [complex(*pair) for pair in itertools.product(parts, parts)]
    names = "exp log log10 sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh".split()
    near = [f"cmath.{name}(z)" for name in names] + ["cmath.log(z, 3 + 1j)", "cmath.phase(z)", "cmath.polar(z)[0]"]
    near += [
        "cmath.rect(z.real, z.imag)",
        "cmath.sqrt(z.real)",
        "cmath.exp(c64(z) / 99)",
        "cmath.rect(2, cmath.pi / 3)",
    ]
    exact = [f"cmath.{name}(complex(z.real, z.imag * cmath.inf))" for name in ("isnan", "isinf", "isfinite")]
    exact += [
        "cmath.isclose(z, 1)",
        "cmath.isclose(z, 1j, abs_tol=0.5)",
        "cmath.sqrt(-4)",
        "cmath.exp(0 * z) * f32(0.1)",
    ]
    checks = [Check(text, ulps=24) for text in near] + exact
    return Table("cmath_of_complex", {"z": ("complex", np.array(z))}, checks, helpers=IMPORTS)


def tables():
    yield from map(named_operators, ("i8", "u32", "i64", "u64", "f16", "f32", "f64"))
    yield python_integers()
    yield complex_math()
