"""Operators and functions on vectors and matrices. Each check covers every element, the shape and the dtype."""

import numpy as np

from harness.tables import Check, Table
from harness.values import edges

from .library import TIGHT

COUNT = 48
COMPARISONS = ["<", "<=", "==", "!=", ">", ">="]


def operands(**kinds):
    """Three numbers for each name, half of them at the edges of their type, and the line that makes them a vector."""
    random, columns, setup = np.random.default_rng(11), {}, ""
    for name, kind in kinds.items():
        for k in range(3):
            ordinary = random.uniform(-9 * (kind[0] != "u"), 9, COUNT // 2).astype(edges(kind).dtype)
            columns[f"{name}{k}"] = (kind, [*ordinary, *random.choice(edges(kind), COUNT // 2)])
        setup += f"{name} = np.array(({name}0, {name}1, {name}2))\n"
    return columns, setup


def making():
    columns, setup = operands(a="f32", k="i32")
    checks = [f"pk.{name}(a0)" for name in "vec2 vec3 vec4 dvec2 dvec3 dvec4 mat2 mat3 dmat2".split()]
    checks += [
        "pk.mat4(i)[3]",
        "pk.dmat3(0.1)[1]",
        "pk.dmat4(k0)[:, 2]",
        "pk.ivec2(i / 3)",
        "pk.ivec4(k0, 1, True, -2.9)",
    ]
    checks += ["pk.vec3(0.1, i, k0)", "pk.dvec3(a)", "pk.vec3(k)", "pk.ivec3(a0, a1, a2)", "pk.vec2((a0, 2))"]
    checks += ["pk.mat2(a0, a1, 3, 4)", "pk.mat2(a[:2], k[1:])", "pk.dmat2((1, a0), (k0, 0.1))", "pk.mat3(a, k, a)"]
    checks += ["pk.vector(5, u8)(k0, k1, 2, 3, i)", "pk.vector(1, f16)(a0)", "pk.matrix(2, 3, i16)(k, k * 3)"]
    checks += ["pk.vector(2, c64)(a0, 1j)", "pk.vector(2, bool)(a0, k0)", "pk.matrix(1, 2, i64)(i)"]
    checks += ["np.array((i, 2))", "np.array((i, 0.1))", "np.array([a0, 0.1])", "np.array((a0, k0))", "np.array(a)"]
    checks += [
        "np.array((True, i > 3))",
        "np.array((a0, i), dtype=f16)",
        "np.array((a, a * 2))",
        "np.array([[i], [k0]])",
    ]
    checks += ["np.zeros(3)", "np.zeros((2, 2), i32)", "np.ones(2, dtype=f32)", "np.full(2, a0)", "np.full((1, 2), i)"]
    checks += ["np.eye(3)", "np.eye(2, dtype=f32)", "np.zeros_like(a)", "np.ones_like(k)", "np.zeros(len(a), a.dtype)"]
    checks += [
        "a.copy()",
        "a.astype(f64)",
        "a.astype(f16)",
        "k.astype(u8)",
        "k.astype(float)",
        "a.astype(bool)",
        "f64(k)",
    ]
    checks += ["np.where(abs(a) < 100, a, 0).astype(i8)", "a[None]", "a[:, None]", "a[...]", "a.T", "a[2:0:-1]"]
    return Table("making_tensors", columns, checks, setup)


def of_floats():
    columns, setup = operands(a="f32", b="f32")
    checks = [f"a {symbol} b" for symbol in ["+", "-", "*", "/", "//", "%", *COMPARISONS]]
    checks += ["-a", "+a", "abs(a)", "a * 0.1", "i - a", "b0 / a", "a ** 2", "a ** -1", "a % 2.5", "divmod(a, b)[1]"]
    exact = "sqrt floor ceil trunc rint sign square signbit isnan isinf isfinite abs".split()
    checks += [f"np.{name}(a)" for name in exact] + [f"np.{name}(a, b)" for name in ("copysign", "fmod", "heaviside")]
    # NumPy's choice between two zeros depends on the processor.
    checks += [
        f"{text} + 0" for text in ("np.minimum(a, b)", "np.maximum(a, 0.1)", "np.clip(a, -1, b)", "a.clip(0, 1)")
    ]
    checks += ["np.where(a > b, a, b0)", "np.where(i % 2, a, 0.1)", "np.where(a, 1, 2.5)", "np.cross(a, b)"]
    checks += ["a.sum()", "np.prod(a)", "a.mean()", "a.min() + 0", "np.max(a) + 0", "a.argmin()", "np.argmax(a)"]
    checks += ["sum(a)", "min(a)", "max(b)", "a.any()", "np.all(a < b)", "any(a > 1)", "(a < b).sum()"]
    checks += ["~(a < b)", "(a < b) & (a > 0) | (b > 1) ^ (b0 > 0)", "(a < b) + (a > 0)", "(a < b) * 0.1"]
    near = [f"np.{name}(a)" for name in "exp log log1p sin tan tanh arcsin arctan cbrt radians".split()]
    near += ["np.arctan2(a, b)", "np.hypot(a, 3)", "np.linalg.norm(a)", "abs(a) @ abs(b)", "abs(a).dot(abs(b))"]
    checks += [Check(text, ulps=TIGHT) for text in near] + [Check("abs(a) ** b", ulps=24)]
    return Table("vectors_of_floats", columns, checks, setup)


def of_integers():
    columns, setup = operands(k="i32", m="i32", u="u8", w="u8")
    checks = [f"k {symbol} m" for symbol in "+ - * / // % << >> & | ^ < ==".split()]
    checks += [f"u {symbol} w" for symbol in "+ - * / // << >=".split()]
    checks += ["-u", "~k", "abs(k)", "k ** 3", "2 ** (u % 9)", "k // 7", "i % (k | 1)", "u + i * 6", "u < i * 9 - 50"]
    checks += ["np.sign(k)", "np.sqrt(u)", "np.minimum(k, m)", "np.clip(k, -3, 5)", "np.cross(k, m)", "np.outer(u, w)"]
    checks += [
        "k.sum()",
        "(u.sum() - 1) >> 1",
        "u.prod()",
        "k.mean()",
        "k.max()",
        "u.argmax()",
        "k @ m",
        "np.dot(u, w)",
    ]
    checks += ["u.mean(dtype=int) << 1", "u.mean(dtype=f32) + 0.1", "u.var(dtype=int) << 1", "u.std(dtype=int) << 1"]
    checks += ["sum(u)", Check("np.linalg.norm(k)", ulps=TIGHT)]
    return Table("vectors_of_integers", columns, checks, setup)


def of_mixed_types():
    columns, setup = operands(a="f32", k="i32", u="u8", h="f16", z="c64")
    checks = [
        "a * k",
        "a * u",
        "a + k0",
        "k * a0",
        "k * 0.1",
        "u * 0.1",
        "u - k",
        "u - i8(i)",
        "h * u",
        "h * a",
        "h * 0.1",
    ]
    checks += ["a * f64(0.1)", "a * (i / 7)", "a + (1, 2, 0.1)", "u + [1, 2, i]", "k + True", "(a > 0) + u", "a == k"]
    checks += ["np.where(a > 0, u, k)", "np.where(a > 0, h, 0.1)", "np.maximum(u, a0) + 0", "np.cross(u, a)"]
    checks += ["h.sum()", "z + a", "z.real", "z.imag", "z.conjugate()", "z.sum()", "z == 1", "-z - k"]
    return Table("vectors_of_mixed_types", columns, checks, setup)


def matrices():
    """The numbers are small and whole, so that a product's order of adding does not show."""
    random = np.random.default_rng(11)
    columns = {name: ("f32", random.integers(1, 9, COUNT) * random.choice([-1, 1], COUNT)) for name in "abcdef"}
    setup = """
        v, w = pk.vec3(a, b, c), pk.vec2(d, e)
        m, s = pk.matrix(2, 3, f32)(f, e, d, c, b, a), pk.mat2(a, c, f, b)
        wide = pk.vector(19, f32)(0.1) * np.array((1, 2, 3, 4, 5, 6, 7, 8, 9, a, b, c, d, e, f, 1e4, 7, 8, i), f32)
    """
    products = ["m @ v", "w @ m", "s @ m", "m @ m.T", "np.dot(s, w)", "s.dot(s)", "np.matmul(m.T, w)", "v @ v"]
    checks = [f"{text} + 0" for text in [*products, "s @ w.astype(i32)", "np.trace(s)", "m.trace()"]]
    checks += [
        "m.T",
        "np.transpose(m)",
        "m * v",
        "m / w[:, None]",
        "v[None] - w[:, None]",
        "m[:1] + m",
        "s * s",
        "m > v",
    ]
    checks += ["np.outer(w, v)", "np.cross(m, v)", "np.where(v > 0, m, a)", "np.clip(m, -2, abs(v))", "np.sqrt(abs(s))"]
    checks += ["m.sum()", "m.sum(axis=0)", "np.sum(m, 1)", "m.max(axis=-1)", "m.min(0)", "m.mean(axis=1)", "m.prod()"]
    checks += ["m.argmax()", "m.argmin(axis=1)", "(m > 0).any(axis=0)", "(m > 0).all()", "sum(m)", "m[::-1, 1:]"]
    checks += ["wide.sum()", "wide[3:].mean()", "wide[::2].sum()", "wide[i % 19]"]
    norms = ["np.linalg.norm(m)", "np.linalg.norm(m, axis=1)", "np.linalg.norm(v, 1)", "np.linalg.norm(v, np.inf)"]
    return Table("matrices", columns, checks + [Check(text, ulps=TIGHT) for text in norms], setup)


def tables():
    return [making(), of_floats(), of_integers(), of_mixed_types(), matrices()]
