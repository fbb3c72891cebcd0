"""The stand-in's instructions on every combination of awkward operands, against exact arithmetic in Python."""

import itertools
import math
import operator
from collections.abc import Callable
from fractions import Fraction

import numpy as np
import pytest

from cuda_standin.client import Module

KINDS = {"s": "int", "u": "uint", "f": "float"}
REALS = [
    0.0,
    1e-320,
    1e-45,
    1e-39,
    3e-8,
    6e-5,
    0.1,
    0.5,
    1.0,
    1.5,
    2.5,
    2049.0,
    2049.0000001,
    65519.0,
    65520.0,
    2.0**31,
]
REALS += [2.0**63, 3e38, 1e308, math.inf]
WHOLES = [0, 1, 5, 31, 32, 33, 64, 200, 2049, 0x8B71, 0x1234_5678, 0x9E37_79B9_7F4A_7C15]
DIRECTIONS = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}


def dtype(name: str) -> np.dtype:
    return np.dtype(KINDS[name[0]] + name[1:])


def samples(name: str, is_few: bool) -> np.ndarray:
    if name[0] == "f":
        with np.errstate(over="ignore"):
            values = np.array([*REALS, *(-x for x in REALS), math.nan]).astype(dtype(name))
    else:
        top = 1 << int(name[1:]) - 1
        values = np.uint64([*WHOLES, top - 1, top, 2**64 - 7, 2**64 - 1]).astype(dtype(name))
    return values[:: 1 + is_few * (1 + (name[0] == "f"))]


def rounded(exact: Fraction, name: str, mode: str) -> float:
    info, size = np.finfo(dtype(name)), abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    step = Fraction(2) ** (max(exponent - (size < Fraction(2) ** exponent), info.minexp) - info.nmant)
    size = abs(DIRECTIONS[mode](exact / step) * step)
    if size > float(info.max):
        size = math.inf if mode in ("rn", "rp" if exact > 0 else "rm") else float(info.max)
    return -float(size) if exact < 0 else float(size)


def exactly(operation: Callable, name: str, mode: str) -> Callable:
    """It gives None for an exact zero, whose sign the fractions do not know."""

    def reference(*operands: float) -> float | None:
        if all(map(math.isfinite, operands)) and (operation is not operator.truediv or operands[1]):
            exact = operation(*map(Fraction, operands))
            return rounded(exact, name, mode) if exact else None
        # Only their signs matter now, and they must not overflow.
        operands = [math.copysign(1, x) if x and math.isfinite(x) else x for x in operands]
        return operation(*np.float64(operands))

    return reference


def flushed(x: float) -> float:
    return math.copysign(0, x) if abs(x) < 2.0**-126 else x


def extreme(choose: Callable, *operands: float) -> float:
    return choose((x for x in operands if x == x), key=lambda x: (x, math.copysign(1, x)), default=math.nan)


def to_integer(to: str, source: str, mode: str) -> Callable:
    info = np.iinfo(dtype(to))
    for_nan = 1 << info.bits - 1 if "64" in to + source else 0
    return lambda a: for_nan if a != a else min(max(DIRECTIONS[mode](min(max(a, -1e30), 1e30)), info.min), info.max)


def field(a: int, start: int, count: int, bits: int, is_signed: bool) -> int:
    start, count = start & 255, count & 255
    sign = is_signed and count and a >> min(start + count - 1, bits - 1) & 1
    return sum((a >> start + i & 1 if i < count and start + i < bits else sign) << i for i in range(bits))


def inserted(a: int, b: int, start: int, count: int) -> int:
    mask = (1 << (count & 255)) - 1 << (start & 255)
    return b & ~mask | a << (start & 255) & mask


def permuted(a: int, b: int, c: int) -> int:
    source, picks = (b << 32 | a).to_bytes(8, "little"), [c >> 4 * i & 15 for i in range(4)]
    return int.from_bytes([source[k & 7] if k < 8 else 255 * (source[k & 7] >> 7) for k in picks], "little")


def quotient(a: int, b: int) -> int:
    return math.trunc(Fraction(a, b))


def upper_word(x: float) -> float:
    return (np.float64(x if not abs(x) < 2.0**-1022 else x * 0).view(np.uint64) >> 32 << 32).view(np.float64)


# The PTX, the types of its result and its operands, and the answer. A bare opcode gets the operands in order.
CASES: dict[str, tuple[list[str], Callable]] = {}


def case(text: str, types: str, reference: Callable) -> None:
    CASES[text] = types.split(), reference


def integer_cases(t: str) -> None:
    bits, is_signed = int(t[1:]), t[0] == "s"
    case(f"mul.hi.{t}", f"{t} {t} {t}", lambda a, b: a * b >> bits)
    case(f"mad.lo.{t}", f"{t} {t} {t} {t}", lambda a, b, c: a * b + c)
    case(f"min.{t}", f"{t} {t} {t}", min)
    case(f"max.{t}", f"{t} {t} {t}", max)
    case(f"shr.{t}", f"{t} {t} u32", lambda a, b: a >> min(b, 64))
    case(f"div.{t} %0, %1, -7", f"{t} {t}", lambda a: quotient(a, -7 if is_signed else 2**bits - 7))
    case(f"rem.{t} %0, %1, 7", f"{t} {t}", lambda a: a - 7 * quotient(a, 7))
    case(f"setp.le.{t} p, %1, %2; selp.u32 %0, 1, 0, p", f"u32 {t} {t}", operator.le)
    if is_signed:
        case(f"abs.{t}", f"{t} {t}", abs)
    else:
        case(f"shl.b{bits}", f"{t} {t} u32", lambda a, b: a << min(b, 64))
    if bits < 64:
        case(f"mad.wide.{t}", f"{t[0]}{2 * bits} {t} {t} {t[0]}{2 * bits}", lambda a, b, c: a * b + c)
    if bits > 16:
        case(f"bfe.{t}", f"{t} {t} u32 u32", lambda a, b, c: field(a, b, c, bits, is_signed))
        case(f"bfind.{t}", f"u32 {t}", lambda a: max(a, ~a).bit_length() - 1)
    if bits > 16 and not is_signed:
        case(f"bfind.shiftamt.{t}", f"u32 {t}", lambda a: bits - a.bit_length() if a else -1)
        case(f"bfi.b{bits}", f"{t} {t} {t} u32 u32", inserted)
        case(f"clz.b{bits}", f"u32 {t}", lambda a: bits - a.bit_length())
        case(f"popc.b{bits}", f"u32 {t}", int.bit_count)
        case(f"brev.b{bits}", f"{t} {t}", lambda a: int(f"{a:0{bits}b}"[::-1], 2))
        three = f"{t} {t} {t} {t}"
        chain = f"{{0}}.cc.{t} %0, %1, %2; {{0}}c.cc.{t} %0, %1, %3; {{0}}c.{t} %0, %0, %2"
        case(chain.format("add"), three, lambda a, b, c: (s := a + c + (a + b >> bits)) + b + (s >> bits))
        case(chain.format("sub"), three, lambda a, b, c: (s := a - c - (a < b)) - b - (s < 0))
        case(f"mad.lo.cc.{t} %0, %1, %2, %3; madc.hi.{t} %0, %1, %2, 0", three, lambda a, b, c: a * b + c >> bits)
    for to in ("s16", "u32", "s64"):
        case(f"cvt.{to}.{t}", f"{to} {t}", int)
    if t != "s16":
        case(f"cvt.sat.s16.{t}", f"s16 {t}", lambda a: min(max(a, -32768), 32767))


def rounding_cases(mode: str) -> None:
    operations = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
    for t in ("f32", "f64"):
        for name, operation in operations.items():
            case(f"{name}.{mode}.{t}", f"{t} {t} {t}", exactly(operation, t, mode))
        case(f"fma.{mode}.{t}", f"{t} {t} {t} {t}", exactly(lambda a, b, c: a * b + c, t, mode))
    for to, source in map(str.split, ["f16 f32", "f16 f64", "f32 f64", "f16 s32", "f32 s64", "f32 u64", "f64 u64"]):
        case(f"cvt.{mode}.{to}.{source}", f"{to} {source}", exactly(operator.pos, to, mode))
    for to, source in map(str.split, ["s32 f32", "u32 f64", "s64 f32", "u64 f64", "s16 f16"]):
        case(f"cvt.{mode}i.{to}.{source}", f"{to} {source}", to_integer(to, source, mode))
    case(f"cvt.{mode}i.f32.f32", "f32 f32", {"rn": np.rint, "rz": np.trunc, "rm": np.floor, "rp": np.ceil}[mode])


def float_cases(t: str) -> None:
    case(f"min.{t}", f"{t} {t} {t}", lambda a, b: extreme(min, a, b))
    case(f"max.{t}", f"{t} {t} {t}", lambda a, b: extreme(max, a, b))
    case(f"copysign.{t}", f"{t} {t} {t}", lambda a, b: math.copysign(b, a))
    case(f"sqrt.rn.{t}", f"{t} {t}", np.sqrt)
    case(f"cvt.{t}.f16", f"{t} f16", float)
    tests = {"ne": lambda a, b: a < b or a > b, "geu": lambda a, b: not a < b, "nan": lambda a, b: a != a or b != b}
    for name, test in tests.items():
        case(f"setp.{name}.{t} p, %1, %2; selp.u32 %0, 1, 0, p", f"u32 {t} {t}", test)
    case(f"testp.finite.{t} p, %1; selp.u32 %0, 1, 0, p", f"u32 {t}", math.isfinite)


def approximation_case(name: str, function: Callable) -> None:
    case(f"{name}.approx.f32", "f32 f32", function)
    case(f"{name}.approx.ftz.f32", "f32 f32", lambda a: flushed(function(flushed(a))))


for each in ("s16", "u16", "s32", "u32", "s64", "u64"):
    integer_cases(each)
for each in DIRECTIONS:
    rounding_cases(each)
for each in ("f32", "f64"):
    float_cases(each)
for each in {
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "sin": np.sin,
    "cos": np.cos,
    "lg2": np.log2,
    "ex2": np.exp2,
}.items():
    approximation_case(*each)
approximation_case("rsqrt", lambda a: 1 / np.sqrt(a))
case("rcp.approx.ftz.f64", "f64 f64", lambda a: upper_word(1 / upper_word(a)))
case("rsqrt.approx.ftz.f64", "f64 f64", lambda a: upper_word(1 / np.sqrt(upper_word(a))))
case("div.approx.f32 %0, %1, 0f00000002", "f32 f32", lambda a: a * 2.0**148)
case("div.approx.f32 %0, %1, 0f7F000000", "f32 f32", lambda a: a * 0)
case("mul.rn.ftz.f32", "f32 f32 f32", lambda a, b: flushed(flushed(a) * flushed(b)))
case("add.rn.sat.f32", "f32 f32 f32", lambda a, b: min(a + b, 1) if a + b > 0 else 0)
case("cvt.sat.f32.f32", "f32 f32", lambda a: min(a, 1) if a > 0 else 0)
case("max.NaN.f32", "f32 f32 f32", lambda a, b: math.nan if a != a or b != b else extreme(max, a, b))
case("cvt.rn.f16x2.f32 r, %1, %2; mov.b32 {_, %0}, r", "f16 f32 f32", lambda a, b: a)
case("cvt.rn.f16x2.f32 r, %1, %2; mov.b32 {%0, _}, r", "f16 f32 f32", lambda a, b: b)
case("sub.sat.s32", "s32 s32 s32", lambda a, b: min(max(a - b, -(2**31)), 2**31 - 1))
case("mov.b64 %0, {%1, %2, %2, %1}", "u64 s16 u16", lambda a, b: a % 65536 * (1 + 2**48) + b * (2**16 + 2**32))
case("shf.l.wrap.b32", "u32 u32 u32 u32", lambda a, b, c: (b << 32 | a) << c % 32 >> 32)
case("shf.r.clamp.b32", "u32 u32 u32 u32", lambda a, b, c: (b << 32 | a) >> min(c, 32))
case("prmt.b32", "u32 u32 u32 u32", permuted)
case("lop3.b32 %0, %1, %2, %3, 0x1A", "u32 u32 u32 u32", lambda a, b, c: (a & b | c) ^ a)
case(
    "setp.gt.s32 p, %1, 5; setp.lo.xor.u32 p|q, %1, %2, !p; selp.u32 %0, 1, 0, p; @!q add.u32 %0, %0, 2",
    "u32 s32 u32",
    lambda a, b: 3 * ((a % 2**32 < b) != (a <= 5)),
)


def kernel(index: int, text: str, types: list[str]) -> str:
    """Values go in and out as bits, each through an array of its own."""
    text += "" if " " in text else " " + ", ".join(f"%{i}" for i in range(len(types)))
    holders = [{"16": ("short", "h"), "32": ("int", "r"), "64": ("long long", "l")}[name[1:]] for name in types]
    parameters = ", ".join(f"{holder}* x{i}" for i, (holder, _) in enumerate(holders))
    result, *operands = (f'{letter}"(x{i}[blockIdx.x])' for i, (_, letter) in enumerate(holders))
    inputs = ", ".join('"' + operand for operand in operands)
    body = f'asm("{{ .reg .pred p, q; .reg .b32 r; {text}; }}" : "={result} : {inputs});'
    return f'extern "C" __global__ void k{index}({parameters}) {{ {body} }}\n'


def is_right(got: np.generic, want: float | None) -> bool:
    if want is None:
        return got == 0
    if got.dtype.kind != "f":
        return (int(got) - want) % 2 ** (8 * got.itemsize) == 0
    return np.isnan(got) if want != want else got.tobytes() == got.dtype.type(want).tobytes()


@pytest.mark.slow
def test_each_instruction_computes_what_the_isa_says() -> None:
    module = Module("".join(kernel(index, text, types) for index, (text, (types, _)) in enumerate(CASES.items())))
    wrong = []
    for index, (text, ((result, *operands), reference)) in enumerate(CASES.items()):
        rows = list(itertools.product(*(samples(name, is_few=len(operands) > 2) for name in operands)))
        results = np.zeros(len(rows), dtype(result))
        module.run(f"k{index}", results, *map(np.array, zip(*rows, strict=True)), blocks=len(rows))
        with np.errstate(all="ignore"):
            answers = (reference(*(x.item() for x in row)) for row in rows)
            misses = [each for each in zip(rows, results, answers, strict=True) if not is_right(*each[1:])]
        wrong += [f"{text} of {row} is {got}, and should be {want}" for row, got, want in misses[:2]]
    assert not wrong, "\n".join(wrong)
