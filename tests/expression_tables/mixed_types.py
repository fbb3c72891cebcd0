"""Operands of two types: promotion in arithmetic, and joins."""

import itertools

import numpy as np

from harness.tables import Check, Table
from harness.values import BOOLS, COMPLEXES, FLOATS, INTEGERS, edges, result_type

REALS = [*INTEGERS, *FLOATS, *BOOLS]
ROWS = 700


def variable(kind):
    return "v_" + kind.replace("np.bool_", "mask")


def samples(kinds):
    random = np.random.default_rng(5)
    return {variable(kind): (kind, random.choice(edges(kind), ROWS)) for kind in kinds}


def arithmetic(left, right):
    """Each operator that the two types allow, kept clear of faults and of answers that are not exact."""
    a, b = variable(left), variable(right)
    if left in FLOATS or right in FLOATS:
        forms = {symbol: f"{a} {symbol} {b}" for symbol in ("+", "-", "*", "/", "//", "%")}
    else:
        forms = {symbol: f"{a} {symbol} {b}" for symbol in "+-*&|^"}
        count = f"({b} & 127)" if right == "int" or (left == "int" and right not in BOOLS) else b
        forms |= {"<<": f"{a} << {count}", ">>": f"{a} >> {count}"}
        if right not in BOOLS:
            forms |= {"//": f"{a} // ({b} | 1)", "%": f"{a} % ({b} | 1)", "**": f"{a} ** ({b} & 7)"}
            forms |= {"/": f"{a} / ({b} | 1)"} if "int" not in (left, right) else {}
    return [text for symbol, text in forms.items() if result_type(symbol, left, right)]


def promotion(left):
    """Every pair of types gets a sum and a comparison. The other operators take turns."""
    checks, turn = [], itertools.count(REALS.index(left))
    for right in (kind for kind in REALS if kind != left):
        if forms := arithmetic(left, right):
            checks += [forms[0], *(forms[1 + next(turn) % (len(forms) - 1)] for _ in range(3))]
        if {left, right} != {"int", "float"}:
            checks.append(f"{variable(left)} {['<', '==', '>=', '!=', '>', '<='][next(turn) % 6]} {variable(right)}")
    if left in INTEGERS:
        checks += [f"{variable(left)} * 0.1", f"{variable(left)} // 2.5"]
    return Table(f"promotion_of_{variable(left)[2:]}", samples(REALS), checks)


def with_complex():
    random = np.random.default_rng(6)
    operands = samples(COMPLEXES)
    operands |= {variable(kind): (kind, random.integers(1, 100, ROWS)) for kind in REALS}
    checks = [f"{variable(a)} + {variable(b)}" for a, b in itertools.product([*REALS, *COMPLEXES], COMPLEXES)]
    for kind in ("i16", "i32", "int", "f32", "f64", "float"):
        checks += [Check(f"v_c64 {symbol} {variable(kind)}", ulps=4) for symbol in "*/"]
        checks += [f"{variable(kind)} + 0.1j", f"v_c64 - {variable(kind)}", f"v_c128 == {variable(kind)}"]
    return Table("promotion_with_complex", operands, checks)


# Two values, and the type of their join.
JOINS = [
    ("v_u8", "v_i8", "i16"),
    ("v_i8", "v_i32", "i32"),
    ("v_i32", "v_u32", "i64"),
    ("v_u16", "v_u64", "u64"),
    ("v_i8", "v_f16", "f16"),
    ("v_i16", "v_f16", "f32"),
    ("v_i32", "v_f32", "f64"),
    ("v_f16", "v_f32", "f32"),
    ("v_f32", "v_f64", "f64"),
    ("v_bool", "v_u8", "u8"),
    ("v_bool", "v_int", "int"),
    ("v_float", "v_i16", "f64"),
    ("v_u8", "200", "u8"),
    ("v_u64", "0", "u64"),
    ("v_f32", "0", "f32"),
    ("v_f32", "0.1", "f32"),
    ("v_f32", "math.inf", "f32"),
    ("v_i32", "0.5", "f64"),
    # A join never loses a value.
    ("v_u8", "-1", "i64"),
    ("v_u8", "300", "i64"),
    ("v_i32", "2**40", "i64"),
    ("v_u8", "v_int", "i64"),
    ("v_i32", "v_int", "i64"),
    ("v_f32", "v_int", "f64"),
    ("v_f16", "v_int", "f64"),
    ("v_f32", "1e300", "f64"),
    ("v_f32", "v_float", "f64"),
    ("v_f32", "math.pi", "f64"),
    ("v_f16", "1e5", "f64"),
]


def showing_type(text, kind):
    """Arithmetic on a value, whose answer gives its type away."""
    return f"({text}) * 0.3" if kind in FLOATS else f"({text}) * 101"


def joins_of_expressions():
    checks = []
    for number, (a, b, kind) in enumerate(JOINS):
        form = ["min({}, {})", "{} or {}", "max({1}, {0})", "{} and {}"][number % 4]
        for template in ("{} if i % 3 else {}", form):
            meaning = template.format(f"{kind}({a})", f"{kind}({b})")
            checks.append(Check(showing_type(template.format(a, b), kind), showing_type(meaning, kind)))
    return Table("joins_of_expressions", samples(REALS), checks)


def joins_of_variables():
    setup, helpers, checks = [], [], []
    for number, (a, b, kind) in enumerate(JOINS):
        name = f"joined{number}"
        if number % 3 == 0:
            setup.append(f"{name} = {b}\nif i % 2:\n    {name} = {a}")
        elif number % 3 == 1:
            setup.append(f"{name} = {b}\nfor _ in range(i % 3):\n    {name} = {a}")
        else:
            parameters = ", ".join(["i", a] + [b] * b.startswith("v_"))
            helpers.append(f"def pick{number}({parameters}):\n    if i % 2:\n        return {a}\n    return {b}\n")
            setup.append(f"{name} = pick{number}({parameters})")
        checks.append(Check(showing_type(name, kind), showing_type(f"{kind}({name})", kind)))
    return Table("joins_of_variables", samples(REALS), checks, "\n".join(setup), "\n".join(helpers))


def large_python_ints():
    """CPython does not round an int to a float before it compares or divides."""
    a, b = np.array(list(itertools.product([2**53 + 1, -(2**53) - 1, 2**63 - 1, 10**18 + 1, 5], [3, 7, 2**53 + 1]))).T
    operands = {"a": ("int", a), "b": ("int", b), "x": ("float", a.astype(float))}
    return Table("large_python_ints", operands, ["a == x", "a < x", "x <= a", "a / b", "b / a", "a + 0.5"])


def tables():
    yield from map(promotion, REALS)
    yield from (with_complex(), joins_of_expressions(), joins_of_variables(), large_python_ints())
