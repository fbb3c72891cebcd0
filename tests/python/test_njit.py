"""`njit` and Numba's typing. The types and values here are those that Numba 0.68 gives."""

import cmath

import numpy as np
import pykern as pk
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pykern import numba
from pykern.numba import float32, int8, int64, njit, prange, vectorize

U8, I8, U64, F32 = np.uint8(200), np.int8(-100), np.uint64(2**63), np.float32(0.1)


@njit
def widened(u8, i8, u64, f32):
    integers = u8 + u8, i8 * i8, -i8 - i8, u8 << 4, u8 + i8, u64 + u8, u64 + 1, 2**63 // u64, 2 ** (u8 - 201)
    return integers, (f32 * 0.1, f32 * f32, f32 * 3, f32 * u8, f32**2, u8 / u8, np.sqrt(u8))


def test_small_integers_widen_and_a_float_literal_has_64_bits():
    integers, floats = widened(U8, I8, U64, F32)
    assert integers == (400, 10000, 200, 3200, 100, 2**63 + 200, 1 - 2**63, 1, 0)
    wide, narrow = float(F32), np.float32
    assert floats == (wide * 0.1, F32 * F32, wide * 3, float(F32 * narrow(200)), F32 * F32, 1, np.sqrt(narrow(200)))
    assert {type(each) for each in (*integers, *floats)} == {int, float}


def test_a_unary_operator_wraps_before_it_widens():
    unary = njit(lambda n: (~n, -n, (~n >> 4) + (-n) * 2))
    assert unary(U8) == (55, 56, 115)
    assert unary(np.int8(-128)) == (127, -128, -249)


def test_a_variable_takes_the_type_that_holds_all_its_values_unless_it_is_declared():
    def total(x):
        result = 0
        for value in x:
            result += value
        return result

    x = np.full(1000, F32)
    assert njit(total)(x) == sum(map(float, x))
    assert njit(total, locals={"result": float32})(x) == sum(x)
    assert njit(total)(np.full(1000, U8)) == 200_000


def test_the_closest_signature_converts_the_arguments_and_the_result():
    twice = njit([int8(int64), "float32(float64)"], cache=True, nogil=True, inline="always")(lambda v: 2 * v)
    assert twice(100) == -56 and twice(F32) == 2 * F32 and twice(v=0.1) == np.float32(0.2)
    with pytest.raises(TypeError, match="No matching definition for argument type\\(s\\) complex"):
        twice(1j)


@njit(parallel=True, fastmath=True)
def normalised(x):
    total = 0.0
    for i in prange(len(x)):
        total += x[i]
    out = np.empty_like(x)
    np.multiply(x, 2, out)
    return out / total, 2 * x


def test_prange_and_arrays():
    x = np.arange(1000, dtype=np.float32)
    shares, doubled = normalised(x)
    assert_allclose(shares, 2 * x / x.sum(), rtol=1e-6)
    assert (shares.dtype, doubled.dtype) == (np.float64, np.float32)


def test_a_function_can_ask_how_many_threads_there_are():
    counts = njit(lambda: (numba.get_num_threads(), numba.int64(numba.config.NUMBA_NUM_THREADS)))()
    assert counts == (numba.get_num_threads(),) * 2 and min(counts) >= 1


def test_any_kernel_can_call_one_and_its_typing_stays_its_own(backend):
    add = njit(lambda a, b: a + b)

    @pk.kernel
    def both(x, out):
        out[0], out[1] = add(x[0], x[0]), x[0] + x[0]

    both(np.array([U8]), out := np.zeros(2, int))
    assert list(out) == [400, 144]


def test_the_python_back_end_refuses_the_typing():
    add = njit(lambda a, b: a + b)

    @pk.kernel
    def twice(x):
        x[0] = add(x[0], x[0])

    pytest.raises(pk.BackendError, twice, np.zeros(1), backend="python").match("does not have Numba's typing")


def test_vectorize_broadcasts_and_reduces():
    @vectorize(["int64(int64, int64)", "float64(float64, float64)"])
    def add(a, b):
        return a + b

    assert_array_equal(add(np.full((2, 1), U8), np.full(3, U8)), np.full((2, 3), 400))
    assert vectorize("float32(float32, int8)")(add.py_func)(np.ones(1, np.float32), 2).dtype == np.float32
    assert add.reduce(np.arange(5.0)) == 10


def test_an_exception_keeps_its_class():
    @njit
    def checked(n):
        if n < 0:
            raise ValueError("it is negative")
        return 1 // n

    pytest.raises(ValueError, checked, -1).match("it is negative")
    pytest.raises(ZeroDivisionError, checked, 0)


@pytest.mark.parametrize("name", ["asin", "acos", "acosh", "atanh", "tanh"])
def test_cmath_of_infinite_parts_is_cpythons(name):
    function = getattr(cmath, name)
    compiled = njit(lambda z: function(z))
    for z in complex(np.inf, 2), complex(-np.inf, 1), complex(-np.inf, -0.0):
        assert_allclose([compiled(z).real, compiled(z).imag], [function(z).real, function(z).imag], atol=1e-15)


@pytest.mark.parametrize(
    "use, name",
    [
        (lambda: numba.typed.List(), "numba.typed.List"),
        (lambda: njit(lambda: len(numba.typed.Dict()))(), "numba.typed.Dict"),
        (lambda: numba.experimental.jitclass([]), "jitclass"),
        (lambda: numba.extending.overload(len), "overload"),
        (lambda: njit("int64(unicode_type)"), "unicode_type"),
    ],
)
def test_what_is_lacking_is_refused_by_name(use, name):
    pytest.raises(pk.CompileError, use).match(name)


def test_an_integer_past_int64_can_be_given_by_keyword():
    @njit
    def same(x):
        return x

    assert same(x=2**63 + 1) == same.py_func(x=2**63 + 1)
