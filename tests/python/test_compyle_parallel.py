"""`Elementwise`, `Reduction` and `Scan` of the compyle layer, against NumPy and plain Python."""

import math
import pickle

import numpy as np
import pykern as pk
import pytest
from pykern.compyle import array
from pykern.compyle._expressions import in_python, neutral_element
from pykern.compyle.api import Elementwise, Reduction, Scan, annotate, declare, elementwise, use_config, wrap
from pykern.compyle.low_level import address, atomic_dec, atomic_inc, cast
from pykern.compyle.parallel import serial
from pykern.compyle.profile import get_profile_info
from pykern.compyle.types import doublep, int_

RANDOM = np.random.default_rng(7)


@pytest.fixture
def where(backend):
    """compyle's name for each back end, with 64-bit floats on."""
    with use_config(use_double=True):
        yield "cython" if backend == "c" else backend


@annotate(int="i", doublep="x, y", double="a")
def typed(i, x, y, a):
    y[i] = a * x[i] + i


@annotate
def untyped(i, x, y, a):
    y[i] = a * x[i] + i


def by_annotation(i: int_, x: doublep, y: doublep, a):
    y[i] = a * x[i] + i


def by_default(i=0, x=[0.0], y=[0.0], a=1.0):  # noqa: B006
    y[i] = a / 2 * 2 * x[i] + i


@pytest.mark.parametrize("function", [typed, untyped, by_annotation, by_default])
def test_each_way_of_typing(where, function):
    x, y = wrap(np.arange(50.0), np.zeros(50), backend=where)
    scale = Elementwise(function, where)
    scale(x, y, 3)
    y.pull()
    assert y.data.tolist() == [4.0 * i for i in range(50)]
    assert function.__name__ in scale.source and scale.source in scale.all_source != scale.source


@pytest.mark.parametrize("function", [typed, untyped])
def test_an_elementwise_can_be_pickled_after_a_call(where, function):
    x, y = wrap(np.arange(3.0), np.zeros(3), backend=where)
    scale = Elementwise(function, where)
    scale(x, y, 1)
    pickle.loads(pickle.dumps(scale))(x, y, 3)
    assert list(y) == [0, 4, 8]


def test_an_untyped_function_is_compiled_for_each_set_of_types(where):
    scale = Elementwise(untyped, where)
    for dtype in (np.int32, np.float32, np.float64):
        x, y = array.arange(0, 9, 1, dtype, where), array.zeros(9, dtype, where)
        scale(x, a=2, y=y)
        assert y.get().tolist() == [3 * i for i in range(9)]


def test_the_back_end_is_bound_at_the_first_call():
    scale = elementwise(untyped)
    assert scale.elementwise is None and scale.__name__ == "untyped"
    with use_config(use_opencl=True):
        x, y = wrap(np.ones(3), np.ones(3))
        scale(x, y, 1.0)
    assert scale.elementwise.backend == "opencl" and "__kernel" in scale.source
    scale.set_backend("cython")
    with pytest.raises(ValueError, match="on opencl"):
        scale(x, y, 1.0)


def test_part_of_the_indices(where):
    x, y = wrap(np.ones(10), np.zeros(10), backend=where)
    scale = Elementwise(typed, where)
    scale(x, y, 10.0, range=slice(1, 6, 2))
    scale(x, y, 20.0, slice=slice(-2, None))
    assert y.get().tolist() == [0, 11, 0, 13, 0, 15, 0, 0, 28, 29]


@annotate
def running_total(i, x):
    if i > 0:
        x[i] += x[i - 1]


@annotate
def tally(i, keys, counts):
    counts[keys[i]] += 1


@annotate
def shift(i, to, source):
    to[i] = source[i] + 1


def test_without_openmp_the_cpu_gives_what_a_plain_loop_would():
    keys, counts = RANDOM.integers(0, 5, 300_000), np.zeros(5, int)
    totals, chain = keys.copy(), np.zeros(300_001, int)
    with use_config():
        Elementwise(running_total)(totals)
        Elementwise(tally)(keys, counts)
        Elementwise(shift)(chain[1:], chain[:-1])
    assert np.array_equal(totals, np.cumsum(keys)) and np.array_equal(counts, np.bincount(keys))
    assert np.array_equal(chain, np.arange(300_001))


def test_serial_holds_with_openmp():
    @serial
    @annotate
    def number(i, ranks, counter):
        ranks[i] = atomic_inc(counter[0])

    ranks = np.zeros(300_000, np.int32)
    with use_config(use_openmp=True):
        Elementwise(number)(ranks, np.zeros(1, np.int32))
    assert np.array_equal(ranks, np.arange(300_000))


def test_independent_indices_get_vectors_even_without_openmp():
    @annotate(floatp="x")
    def root(i, x):
        x[i] = math.sqrt(x[i] * x[i] + 1)

    @annotate(floatp="x")
    def dependent(i, x):
        x[i] = math.sqrt(x[i] * x[0] + 1)

    with use_config():
        assert "Form: vectors" in Elementwise(root).all_source
        assert "Form: scalars, and each core runs 1 work-item at" in Elementwise(dependent).all_source


@annotate(pair="doublep", return_="double")
def difference(pair):
    return pair[1] - pair[0]


def test_compyle_s_words(where):
    @annotate
    def words(i, out, x, counters):
        table = declare('matrix((2, 2), "int")')
        table[1][1] = cast(x[i] * 1.5, "int")
        out[i] = table[1][1] + table[0][0] + difference(address(x[i])) + i % 2 * M_PI  # noqa: F821
        atomic_inc(counters[0])
        atomic_dec(counters[1])

    x = np.arange(8.0) ** 2
    out, counters = array.zeros(7, float, where), array.zeros(2, np.int32, where)
    Elementwise(words, where)(out, wrap(x, backend=where), counters)
    assert np.allclose(out.get(), np.trunc(x[:7] * 1.5) + np.diff(x) + np.arange(7) % 2 * np.pi)
    assert counters.get().tolist() == [7, -7]


def test_pointer_sums_and_the_addresses_of_variables(where):
    @annotate(doublep="p, total", turns="intp", return_="int")
    def add_first(p, total, turns):
        total[0] += p[0]
        turns[0] += 1
        return 10

    @annotate
    def window(i, out, x):
        turns = declare("int")
        total = 0.0
        for k in range(3):
            if k != 1:
                add_first(x + i + k, address(total), address(turns))
        counted = turns
        turns = add_first(x, address(total), address(turns))
        out[i] = total + 100 * counted + 1000 * turns

    x, out = np.arange(1.0, 23), array.zeros(20, float, where)
    Elementwise(window, where)(out, wrap(x, backend=where))
    assert np.array_equal(out.get(), x[:-2] + x[2:] + x[0] + 10_200)


def test_what_would_be_guessed_is_refused():
    @annotate
    def guesses(i, x):
        shared = declare("LOCAL_MEM int")  # noqa: F841
        n, y = 0, 0.0
        difference(address(n))
        x[i] = 1 + difference(address(y))

    with pytest.raises(pk.CompileError, match="(?s)only an array can be in local.*`n` needs a type.*whole statement"):
        Elementwise(guesses)(np.zeros(2))


def test_a_fault_is_raised_by_the_call_that_caused_it(where):
    with pytest.raises(pk.KernelFault, match="out of bounds"):
        Elementwise(tally, where)(array.arange(0, 9, 1, backend=where), array.zeros(3, int, where))


@pytest.mark.parametrize("use_double", [False, True])
@pytest.mark.parametrize("dtypes", ["ff", "dd", "fd", "df"])
def test_a_device_never_reads_one_precision_as_another(use_double, dtypes):
    @annotate(doublep="x", floatp="y")
    def differences(i, y, x):
        y[i] = difference(address(x[i]))

    values = np.array([1, 1 + 2.0**-30, 5]).astype(dtypes[1])
    with use_config(use_double=use_double):
        x, y = array.to_device(values, "opencl"), array.zeros(2, dtypes[0], "opencl")
        Elementwise(differences, "opencl")(y, x)
    assert np.array_equal(y.get(), np.diff(values).astype(dtypes[0]))


def test_scans_and_reductions_take_the_precision_that_they_are_given():
    @annotate(double="item", doublep="u")
    def store(i, item, u):
        u[i] = item

    with use_config():
        u, v = wrap(np.ones(4), backend="opencl"), array.to_device(np.full(4, 1 + 2.0**-40), "opencl")
        Scan(output=store, backend="opencl")(input=u, u=u)
        assert Reduction("a+b", energy, backend="opencl")(u, v) == 10 * (1 + 2.0**-40)


def test_a_result_is_dropped():
    def scaled(i, x, a=2.0, *, b=1):
        x[i] = a * x[i] + b
        return x[i]

    x = np.ones(3)
    Elementwise(scaled)(x)
    Elementwise(scaled)(x, b=0, range=slice(None, 0, -1))
    assert x.tolist() == [3, 6, 6]


def test_without_use_double_a_device_works_in_32_bits():
    with use_config():
        x, y = wrap(np.full(3, 0.1), np.zeros(3), backend="opencl")
        scale, total = Elementwise(typed, "opencl"), Reduction("a+b", energy, backend="opencl")
        scale(x, y, 0.0)
        assert total(y, y) == 5 and total(y, y).dtype == x.dtype == x.data.dtype == np.float32
    assert "double" not in scale.source + total.source


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_the_cpu_refuses_an_array_of_another_type(dtype):
    with pytest.raises(TypeError, match="parameter `x`"):
        Elementwise(typed)(np.zeros(3, dtype), np.zeros(3), 1.0)


def test_division_of_integers_is_never_guessed():
    def halve(i=0, x=[0.0]):  # noqa: B006
        x[i] = i / 2

    with pytest.raises(pk.CompileError, match="//"):
        Elementwise(halve)(np.zeros(3))


def test_a_wrapped_grid_is_one_row(where):
    x, y = wrap(np.ones((3, 4)), np.zeros((3, 4)), backend=where)
    Elementwise(typed, where)(x, y, 1.0)
    y.pull()
    assert np.array_equal(y.data, 1 + np.arange(12).reshape(3, 4))


def test_the_interpreter_is_a_back_end_too():
    x, y = wrap(np.ones(3), np.zeros(3), backend="python")
    Elementwise(typed, "python")(x, y, 2.0)
    assert y.data.tolist() == [2, 3, 4]


@annotate(i="int", doublep="u, v")
def energy(i, u, v):
    return u[i] * v[i]


@pytest.mark.parametrize(
    ("expression", "neutral", "dtype", "expected"),
    [
        ("a+b", "0", np.float64, np.sum),
        ("min(a, b)", "INFINITY", np.int32, np.min),
        ("a > b ? a : b", "-1e30f", np.float32, np.max),
        ("a | b", "0", np.int64, np.bitwise_or.reduce),
    ],
)
def test_reductions(expression, neutral, dtype, expected):
    values = RANDOM.integers(3, 900, 5000).astype(dtype)
    reduction = Reduction(expression, dtype_out=dtype, neutral=neutral)
    assert reduction.reduction is None
    assert reduction(values) == expected(values)
    assert reduction(values[:0]) == neutral_element(neutral, np.dtype(dtype))


def test_a_reduction_with_a_map(where):
    u, v = RANDOM.integers(0, 9, (2, 3000)).astype(float)
    reduction = Reduction("a+b", energy, backend=where)
    calls = get_profile_info()[0]["reduce_energy"]["calls"]
    assert reduction(*wrap(u, v, backend=where)) == u @ v
    assert "energy" in reduction.source
    assert pickle.loads(pickle.dumps(get_profile_info()))[0]["reduce_energy"]["calls"] == calls + 1


def test_a_scan_supplies_each_of_its_names(where):
    @annotate(int="i, item, prev_item, last_item, N", intp="out")
    def output(i, N, item, prev_item, last_item, out):
        out[4 * i], out[4 * i + 1], out[4 * i + 2], out[4 * i + 3] = item, prev_item, last_item, N

    values, out = RANDOM.integers(0, 9, 3000, np.int32), array.zeros(12_000, np.int32, where)
    Scan(output=output, dtype=np.int32, backend=where)(input=wrap(values, backend=where), out=out, unused=1)
    totals = np.cumsum(values)
    expected = np.broadcast_arrays(totals, totals - values, totals[-1], 3000)
    assert np.array_equal(out.get().reshape(-1, 4).T, expected)


def test_a_segmented_scan_in_place(where):
    @annotate
    def value(i, x):
        return x[i]

    @annotate
    def starts(i, length):
        return i % length == 0

    @annotate
    def store(i, item, x):
        x[i] = item

    values = RANDOM.normal(size=(30, 100))
    x = wrap(values.flatten(), backend=where)
    Scan(value, store, "max(a, b)", starts, neutral="-INFINITY", backend=where)(x=x, length=100)
    assert np.array_equal(x.get(), np.maximum.accumulate(values, axis=1).ravel())


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("a && !b || !a && b", lambda a, b: bool(a) != bool(b)),
        ("(a < b) ? (a) : (b)", min),
        ("a == 0 ? b : b == 0 ? a : 2L", lambda a, b: b if a == 0 else a if b == 0 else 2),
        ("a ? b ? 1 : 2 : 3", lambda a, b: (1 if b else 2) if a else 3),
        ("max(a ? min(b, 1) : 0.5f, 0) != 0x1f", lambda a, b: True),
        ("!(a) + b", lambda a, b: (a == 0) + b),
        ("a & b == 0 ? 1e+1 : -!b", lambda a, b: 10 if a & (b == 0) else -(b == 0)),
        ("a < b < 1 || 0", lambda a, b: a >= b),
        ("a & b == 0", lambda a, b: a & b == 0),
        ("a if a > b else b", max),
    ],
)
def test_operators_in_c_s_syntax(text, function):
    for a in range(3):
        for b in range(3):
            assert eval(in_python(text)) == function(a, b)


def test_neutral_elements():
    assert neutral_element("1 && 2", np.dtype(np.int32)) == 1
    with pytest.raises(ValueError, match="`neutral` is None"):
        Reduction("a+b", neutral=None)(np.ones(2))
    cases = [("-INFINITY", "i2", -32768), ("INT_MAX", "i8", 2**31 - 1), ("-1", "u1", 255), ("1e300", "f4", math.inf)]
    assert [neutral_element(text, np.dtype(dtype)) for text, dtype, _ in cases] == [case[2] for case in cases]
    with pytest.raises(ValueError, match="`neutral` is 'nothing'"):
        Reduction("a+b", neutral="nothing")(np.ones(3))
