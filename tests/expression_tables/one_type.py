"""Both operands of one type: at run time, one a literal, and both constants that the compiler folds."""

import itertools

import numpy as np

from harness.tables import Check, Table
from harness.values import BOOLS, COMPLEXES, FLOATS, INTEGERS, dtype, edges, literal, result_type

COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
REAL_CONVERSIONS = [*INTEGERS, *FLOATS, "bool", "c64", "c128"]
ANY_REAL = [
    *(f"a {symbol} b" for symbol in COMPARISONS),
    *(f"{kind}(a)" for kind in REAL_CONVERSIONS),
    *["not a", "abs(a)", "min(a, b)", "max(a, b)", "a and b", "a or b", "a if a > b else b", "not a < b"],
    *["(a < b) + (a <= b)", "type(a)(i)", "complex(a, b)"],
]


def pairs(kind):
    return np.array(list(itertools.product(edges(kind), repeat=2)), dtype(kind)).T


def folded(kind, symbols, operands):
    return [f"{kind}({literal(x)}) {symbol} {kind}({literal(y)})" for x, y in operands for symbol in symbols]


def integers(kind):
    a, b = pairs(kind)
    info = np.iinfo(dtype(kind))
    natural = np.where(b < 0, ~b, b)
    divisor = np.where((b == 0) | (kind == "int") & (a == info.min) & (b == -1), 5, b)
    operands = {"a": a, "b": b, "d": divisor, "e": natural, "s": natural if kind == "int" else b}
    checks = [*ANY_REAL, *(f"a {symbol} b" for symbol in "+-*&|^"), "a // d", "a % d", "q", "r", "a ** e", "a << s"]
    checks += ["a >> s", "-a", "+a", "~a", "pow(a, e)", "round(a)", "min(a, b, d)", "max(b, 3, a)", "2 ** e", "1 << s"]
    # Each step wraps, where C would carry on in `int` or assume that nothing overflows.
    checks += ["(a + b) // 2", "(a * b) >> 3", "(a << 3) >> 3", "a + 1 > a", "a * 2 // 2", "-a < 0", "abs(a) >= 0"]
    checks += ["~a >> 1", "a - b < 0", "a * b / 7" if kind != "int" else "a % 1000 / 7", "math.sqrt(a)"]
    checks += [f"a {symbol} {count}" for symbol in ("<<", ">>") for count in (0, info.bits - 1, info.bits, 100)]
    checks += [f"a ** {exponent}" for exponent in (0, 1, 2, 3, 13)]
    checks += [f"a {test}" for test in ("< 300", "> -1", "== -1", "<= 2**63", "!= 2**64 - 1", ">= -(2**63)", "< 2**32")]
    for constant in map(literal, (c for c in (1, 7, 8, -1, -3, -4, info.min, info.max) if c and c >= info.min)):
        checks += [f"a // {constant}", f"a % {constant}", f"{constant} // d", f"{constant} - a", f"a * {constant}"]
    if kind == "int":
        checks += ["i // 3", "(i - 50) % 7", "(i - 50) // -4", "(i - 50) >> 2", "1 << i", "i * 2**31", "i**9"]
        checks += ["100000 * 100000 + 0xFF_FF + 0b11 + 0o7", "2**100 // 2**60", "(1 << 64) - 1 >> 4", "-7 // 2"]
        checks += ["-7 % 3", "7 % -3", "-(2**2) + (-2) ** 3", "7 / 2", "2**-2", "~5 & -3 ^ 9", "round(2.5)"]
        checks += [Check("(i + 1) ** -2", ulps=20), "(a % 1000) / (d % 9 + 1)"]
        checks += ["a * b + 1", "a * 3 + 1 if a % 2 else a // 2", "-3 * a", "5 - a", "u64(7) | 1 << (a & 63)"]
    else:
        corners = [(info.min, max(info.min, -1) or 3), (info.max, info.max), (max(info.min, -7) or 7, 2)]
        checks += ["a / d", "a / 3", "100 / d", *folded(kind, ["+", "*", "//", "%", "/", "<<", ">>", "<"], corners)]
        checks += [f"-{kind}({literal(info.min)})", f"abs({kind}({literal(info.min)}))", f"{kind}(3) ** {kind}(50)"]
        checks += [f"{kind}({value})" for value in ("3.9", "f64(math.nan)", "f64(1e30)", "f32(-1e30)", "i64(-129)")]
    return Table(kind, {name: (kind, values) for name, values in operands.items()}, checks, "q, r = divmod(a, d)")


def floats(kind):
    a, b = pairs(kind)
    # Which sign a NaN has is not promised.
    operands = {"a": a, "b": b, "sign": np.where(np.isnan(b), -3, b)}
    checks = [*ANY_REAL, *(f"a {symbol} b" for symbol in ("+", "-", "*", "/", "//", "%")), "q", "r", "-a", "+a"]
    checks += ["round(a)", "min(a, b, sign)", "max(a, b, 0.5)", "math.copysign(a, sign)", "math.fmod(a, b)"]
    names = ["floor", "ceil", "trunc", "sqrt", "fabs", "isnan", "isinf", "isfinite"]
    checks += [f"{module}.{name}(a)" for name in names for module in ("math", "np")]
    # What algebra would simplify, and what wider intermediates or a fused multiply-add would change.
    checks += ["a - a", "a + 0.0", "a - 0.0", "0 - a", "a * 0", "a / a", "a != a", "(a + b) - b", "a * b + sign"]
    checks += ["a * b / b", "a + b + sign", "a + (b + sign)", "-(a - b)", "math.sqrt(a) * 0.1", "math.floor(a) + 1"]
    for constant in ("0.1", "3", "(-2)", "0.0"):
        checks += [f"a {symbol} {constant}" for symbol in ("+", "*", "/", "//", "%", "<", "==")]
        checks += [f"{constant} {symbol} a" for symbol in ("-", "/", "%")]
    checks += ["a / (i + 1)", "a * (1 / 3)", "a < math.inf", "a + math.pi", "a.real", "a.imag", "a.conjugate()"]
    checks += [Check(text, ulps=20) for text in ("a ** 2", "a ** 3", "a ** -1", "a ** 0", "a ** b", "pow(a, b)")]
    corners = [(0.1, 3.0), (-7.5, 2.0), (1.0, 0.1), (-1.0, 0.0), (-0.0, np.inf)]
    checks += folded(kind, ["+", "*", "/", "//", "%"], corners)
    checks += [f"{kind}({value})" for value in ("1 + 2**-11 + 2**-30", "2049", "1e-7", "1e-310", "-0.0")]
    return Table(kind, {name: (kind, values) for name, values in operands.items()}, checks, "q, r = divmod(a, b)")


def bools(kind):
    a, b = np.tile(pairs(kind), 9)
    symbols = [symbol for symbol in ("+", "-", "*", "&", "|", "^", "<<", ">>", "**") if result_type(symbol, kind, kind)]
    checks = [*ANY_REAL, *(f"a {symbol} b" for symbol in symbols), "a // d", "a % d", "a / d", "a + b + a", "a + 1"]
    checks += ["a * 0.1", "a == True", "a & True", "a ^ False", "a + True", "True + True", "a * 200 + b * 200"]
    checks += ["-a", "+a", "round(a)"] if kind == "bool" else ["~a"]
    operands = {"a": (kind, a), "b": (kind, b), "d": (kind, a | True)}
    return Table("python_bool" if kind == "bool" else "numpy_bool", operands, checks)


def complexes(kind):
    a, b = pairs(kind)
    operands = {"a": a, "b": b, "d": np.where(b == 0, 2 - 1j, b)}
    checks = ["a + b", "a - b", "a * b", "a == b", "a != b", "-a", "+a", "a.real", "a.imag", "a.conjugate()", "not a"]
    checks += ["bool(a)", "a or b", "a and b", "a if i % 2 else b", "c64(a)", "c128(a)", "a + 0.5j", "a * (0.1 - 2j)"]
    checks += ["a.real * 0.1", "a == 1", "a + 1", "a * b + a", "complex(a.imag, i)", "(1 + 2j) * (3 - 1j)", "1j * 1j"]
    checks += [f"{kind}(0.1 + 2j) * {kind}(3 - 0.7j)"]
    # CPython and NumPy divide in different ways, and only NumPy's bits are promised.
    checks += [Check(text, ulps=4 if kind == "complex" else 0) for text in ("a / d", "1 / d", "a / (2 + 1j)")]
    checks += [Check(text, ulps=4) for text in ("abs(a)", "a * 3", "a / 3", "a ** 2", "abs(a * 1e30)")]
    return Table(kind, {name: (kind, values) for name, values in operands.items()}, checks)


def tables():
    for kinds, table in ((INTEGERS, integers), (FLOATS, floats), (BOOLS, bools), (COMPLEXES, complexes)):
        yield from map(table, kinds)
