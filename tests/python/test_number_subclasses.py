"""A number whose type is a subclass of `int`, `float` or `complex` computes as it does with NumPy, or is refused."""

import enum
import math

import numpy as np
import pykern as pk
import pytest
from numpy.testing import assert_array_equal
from pykern._capture._source import function_from_text


class Gain(enum.IntEnum):
    DOUBLE = 2


class Access(enum.IntFlag):
    READ = 1
    WRITE = 2


class Metres(float):
    def __repr__(self):
        return "some metres"


class Phase(complex):
    pass


class Clock(int):
    def __add__(self, other):
        return (int(self) + other) % 12


class Wrapping(np.float64):
    def __rmul__(self, other):
        return 0.0


BYTES, SINGLES = np.array([3, 200, 255], np.uint8), np.array([0.1, 3, 1e30], np.float32)
#: NumPy takes a subclass as a 64-bit type. Most operations give a plain number, which takes the type that it meets.
FORMS = ["n", "same(n)", "(n, 1)[0]", "n or n", "+n", "-(-n)", "abs(n)", "n + 0", "n.real", "n.conjugate()"]


def same(value):
    return value


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("is_passed", [False, True], ids=["captured", "passed"])
@pytest.mark.parametrize(
    ("number", "values", "more"),
    [
        (Gain.DOUBLE, BYTES, ["int(n)", "n | 1", "round(n)"]),
        (Access.WRITE, BYTES, ["n | 1", "3 & n", "n ^ n", "n << 1"]),
        (Metres(0.1), SINGLES, ["float(n)", "min(n, n)"]),
        (Phase(0.5), SINGLES, ["complex(n)"]),
    ],
    ids=["IntEnum", "IntFlag", "float", "complex"],
)
def test_types_and_values_are_numpys(number, values, more, is_passed):
    forms = FORMS + more
    text = f"def f(v{', n' * is_passed}): return {', '.join(f'v * ({form})' for form in forms)}"
    function, passed = function_from_text(text, "f", {"n": number, "same": same}), [number] * is_passed
    want = zip(*(function(v, *passed) for v in values), strict=True)
    for form, got, column in zip(forms, pk.vectorize(function, fp="exact")(values, *passed), want, strict=True):
        assert_array_equal(got, np.array(column), strict=True, err_msg=form)


@pk.kernel
def amplify(y, x, passed, default=Gain.DOUBLE):
    i = pk.global_id(0)
    y[i] = x[i] * Gain.DOUBLE + x[i] * passed + x[i] * default


def test_a_launch_takes_a_subclass_apart_from_the_plain_type(backend):
    for name in backend, "python":
        y = np.zeros(3, np.int64)
        amplify(y, BYTES, Gain.DOUBLE, backend=name)
        assert y.tolist() == [6 * x for x in BYTES.tolist()]
        amplify(y, BYTES, 2, backend=name)
        assert y.tolist() == [4 * x + 2 * x % 256 for x in BYTES.tolist()]


@pytest.mark.parametrize("name", ["c", "python"])
def test_flags_combine_into_flags(name):
    @pk.kernel
    def combine(y, x, passed):
        i = pk.global_id(0)
        y[i] = x[i] * (passed | 1) + x[i] * (3 & Access.WRITE)

    combine(y := np.zeros(3, np.int64), BYTES, Access.WRITE, backend=name)
    assert y.tolist() == [5 * x for x in BYTES.tolist()]


def test_a_graph_keeps_a_subclass():
    y = np.zeros(3, np.int64)
    with pk.Graph() as graph:
        amplify(y, BYTES, Gain.DOUBLE)
    graph.run(passed=enum.IntEnum("Other", {"TEN": 10}).TEN)
    assert y.tolist() == [14 * x for x in BYTES.tolist()]


def test_flags_can_be_tested():
    def rights(mode):
        return (1 if mode & Access.READ else 0) + (mode & (Access.READ | Access.WRITE))

    assert [pk.function(rights)(mode) for mode in range(-2, 6)] == [rights(mode) for mode in range(-2, 6)]


@pytest.mark.parametrize(("number", "method"), [(Clock(9), "__add__"), (Wrapping(9), "__rmul__")])
def test_arithmetic_of_its_own_is_refused(number, method):
    with pytest.raises(pk.CompileError, match=f"{type(number).__name__}.*{method}"):
        pk.function(lambda v: v * (number + 5))(1)
    with pytest.raises(TypeError, match=f"parameter `n`.*{method}"):
        pk.function(lambda v, n: v * (n + 5))(1, number)
    with pytest.raises(TypeError, match=f"parameter `passed`.*{method}"):
        amplify(np.zeros(3), BYTES, number)


@pytest.mark.parametrize(
    "function", [lambda v: ~Access.READ, lambda v: v | Access.READ, lambda v: type(Gain.DOUBLE)(v)]
)
def test_what_depends_on_the_class_is_refused(function):
    with pytest.raises(pk.CompileError, match="IntFlag|subclass"):
        pk.function(function)(-1)


def test_a_nan_keeps_its_sign(backend):
    plain, single, half, pair = -math.nan, -np.float32("nan"), -np.float16("nan"), complex(math.nan, -math.nan)

    def nans(v, default=-math.nan):
        return plain, -plain, single, half, pair.real, pair.imag, default

    def signs(v):
        a, b, c, d, e, f, g = nans(v)
        return np.signbit(a), np.signbit(b), np.signbit(c), np.signbit(d), np.signbit(e), np.signbit(f), np.signbit(g)

    assert [np.signbit(each[0]) for each in pk.vectorize(nans)(np.ones(1))] == list(signs(1))
    assert [each[0] for each in pk.vectorize(signs)(np.ones(1))] == list(signs(1))


def test_a_class_of_flags_lists_only_its_single_bits():
    class Mode(enum.IntFlag):
        NONE = 0
        READ = 1
        WRITE = 2
        BOTH = 3

    def survey():
        return len(Mode), sum(int(flag) for flag in Mode), int(Mode.BOTH)

    assert pk.function(survey)() == survey()
