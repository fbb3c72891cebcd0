"""CPU functions behind C function pointers, which `ctypes` calls here as a C library would."""

import ctypes
import gc
import math
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pykern as pk
import pytest
from pykern import Array, f32, i32, u8


def address(array):
    return array.ctypes.data_as(ctypes.POINTER(np.ctypeslib.as_ctypes_type(array.dtype)))


def test_a_function_of_numbers_needs_no_prototype():
    def bell(x):
        return math.exp(-x * x)

    def mixed(n: i32, x: f32, bits: u8):
        return x * f32(n) + bits

    pointer = pk.function(bell).pointer()
    gc.collect()
    assert (pointer.restype, pointer.argtypes) == (ctypes.c_double, (ctypes.c_double,))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(pointer, range(6))) == pytest.approx([bell(x) for x in range(6)])
    pointer = pk.function(mixed).pointer()
    assert (pointer.restype, pointer.argtypes) == (ctypes.c_float, (ctypes.c_int32, ctypes.c_float, ctypes.c_uint8))
    assert pointer(-3, 0.5, 200) == 198.5


def test_a_prototype_gives_arrays_their_shapes():
    def spread(values, out, scale=2):
        out[0] = np.ptp(values.sum(axis=1)) * scale
        return True

    pointer = pk.function(spread).pointer("int (const double values[n][2], intptr_t n, float *out, void *data)")
    values, out = np.arange(8.0) ** 2, np.zeros(1, np.float32)
    assert pointer(address(values), 3, address(out), None) == 1
    assert out[0] == 2 * np.ptp(values[:6].reshape(3, 2).sum(axis=1))


def test_a_pointer_keeps_what_was_captured_and_leaves_out_defaults():
    places, values = np.arange(50.0), np.arange(100.0)[::2] ** 2

    def tabulated(x, scale=3.0):
        return np.interp(x, places, values) * scale

    pointer, wanted = pk.function(tabulated).pointer(), tabulated(7.5)
    values[:] = 0
    assert pointer(7.5) == wanted


def test_parameters_without_names_go_by_position():
    def less(a, b):
        return a - b

    assert pk.function(less).pointer("double less(int, long, void *);")(2, 5, None) == -3


def test_a_failed_call_gives_nan_and_is_reported(monkeypatch):
    def third(x):
        return x[2]

    reports, x = [], np.arange(3.0)
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reports.append(str(report.exc_value)))
    pointer = pk.function(third).pointer("double (int n, double x[n])")
    assert pointer(3, address(x)) == 2
    assert np.isnan([pointer(2, address(x)), pointer(-1, address(x)), pointer(3, None)]).all()
    for report, part in zip(reports, ["out of bounds", "cannot have -1 elements", "null"], strict=True):
        assert part in report


def test_later_calls_may_differ_from_the_first(monkeypatch):
    def shift(x, y, k, scale: f32):
        for i in range(len(x)):
            y[i] = x[i] * scale + x[0]
        return y[k] / scale

    reports = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reports.append(str(report.exc_value)))
    pointer = pk.function(shift).pointer("double (const double x[n], double y[n], int n, int k, float scale)")
    for x, y, n, k, scale in [
        (0, 20, 9, 1, 2),
        (1, 21, 9, 1, 4),
        (3, 4, 9, 1, 2),
        (0, 20, 12, 11, 2),
        (20, 0, 9, 1, 8),
    ]:
        ours, theirs = np.arange(40.0), np.arange(40.0)
        assert pointer(address(ours[x:]), address(ours[y:]), n, k, scale) == shift(
            theirs[x:][:n], theirs[y:][:n], k, scale
        )
        assert ours.tolist() == theirs.tolist()
    assert np.isnan([pointer(None, address(ours), 9, 1, 2), pointer(address(ours), address(theirs), 9, 9, 2)]).all()

    root = pk.function(lambda x: 1 // int(x)).pointer("int (double)")
    assert [root(1), root(0.5), root(-1)] == [1, 0, -1]
    for report, part in zip(reports, ["null", "out of bounds", "by zero"], strict=True):
        assert part in report


def test_a_later_number_is_converted_and_checked_as_the_first_was(monkeypatch):
    table, reports = np.arange(5.0), []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reports.append(report.exc_value))

    def look(i: int, scale: f32, shift):
        return table[i] * scale + shift

    pointer = pk.function(look).pointer("double (double i, double scale, long shift)")
    assert [pointer(1, 1, 0), pointer(1, 2, 0), pointer(-1, 1, 0), pointer(1, 1, 3)] == [1, 2, 4, 4]
    assert np.isnan([pointer(1.5, 1, 0), pointer(7, 1, 0), pointer(1e12, 1, 0), pointer(1, 1e300, 0)]).all()
    assert len(reports) == 4


def halve(x):
    return x / 2


def clear(x: Array[f32]):
    x[0] = 0


@pytest.mark.parametrize(
    ("function", "prototype", "message"),
    [
        (halve, "double", "is not a C prototype"),
        (halve, "double (struct point x)", "is not a C parameter"),
        (halve, "double (long double)", "is not a C parameter"),
        (halve, "double (double y)", "no argument for parameter `x`"),
        (halve, "double (void *x)", "has no element type"),
        (halve, "int (double x)", "returns a float"),
        (halve, "double (double x[2])", "must return one real number"),
        (clear, "void (float x[n], double n)", "the length `n`"),
        (clear, "int (float x[1])", "returns nothing"),
        (clear, None, "needs a prototype"),
    ],
)
def test_mistakes_are_refused_at_once(function, prototype, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pk.function(function).pointer(prototype)
