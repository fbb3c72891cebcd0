"""Map, reduce, scan and sort against NumPy. Sizes straddle each back end's groups, runs and tiles."""

import functools
import itertools
import pickle

import numpy as np
import pykern as pk
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pykern._algorithms._reduce import Reduction
from pykern._algorithms._scan import Scan

from harness.in_process import chosen, run_script

SIZES = [1, 7, 257, 3841, 16384, 70_001]


def same(got, want):
    got = got.numpy() if isinstance(got, pk.DeviceArray) else got
    assert_array_equal(got, want, strict=True)


def integers(*shape, dtype=np.int64):
    limits = np.iinfo(dtype)
    return np.random.default_rng(shape).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def compose(f, g):
    """Of the maps `x -> a * x + b` on 16 bits, each packed in a word. It is associative, and does not commute."""
    return ((f >> 16) * (g >> 16) & 0xFFFF) << 16 | ((g >> 16) * (f & 0xFFFF) + (g & 0xFFFF)) & 0xFFFF


def maps(*shape):
    """Odd factors, so that no map is forgotten."""
    return integers(*shape, dtype=np.uint32).astype(np.int64) | 1 << 16


def composed(values, starts=None, initial=None, exclusive=False):
    results, item = [], None
    for k, value in enumerate(values.tolist()):
        before = initial if k == 0 or (starts is not None and starts[k]) else item
        item = value if before is None else compose(before, value)
        results.append(before if exclusive else item)
    return np.array(results, np.int64)


@pytest.mark.slow
def test_sums_and_scans_of_every_size(backend):
    for size in [0, *SIZES]:
        x = integers(size, dtype=np.int32)
        same(pk.reduce(x), x.sum())
        same(pk.scan(x), x.cumsum())


@pytest.mark.parametrize("shape", [(3, 0), (0, 3), (0, 0), (2, 0, 3), (2, 3, 0), (0, 2, 3), (2, 0, 1, 3)])
def test_empty_arrays_of_several_axes(backend, shape):
    host = np.zeros(shape)
    for x, axis in itertools.product([host, pk.asarray(host)] if host.ndim < 4 else [host], [None, *range(host.ndim)]):
        same(pk.scan(x, axis=axis, segments=host != 0), host.cumsum(axis))
        same(pk.reduce(x, axis=axis), host.sum(axis))
        same(pk.sort(x, axis), np.sort(host, axis))
        same(pk.argsort(x, axis), np.argsort(host, axis))
        same(axpb(2, x, x), host)


@pytest.mark.slow
def test_a_narrower_out_takes_the_finished_result(backend):
    x, wide = np.array([2.0**24, 1, -(2.0**24)]) + 0.25, np.array([[200, 5]])
    same(pk.reduce(x, out=np.zeros((), np.float32)), x.sum(out=np.zeros((), np.float32)))
    same(pk.scan(pk.asarray(x), out=pk.zeros(3, np.float32)), x.cumsum(out=np.zeros(3, np.float32)))
    same(pk.reduce(wide, "max", axis=1, out=np.zeros(1, np.int8)), wide.max(axis=1).astype(np.int8))
    peaks = np.array([1, 200, 300, -5])
    same(pk.scan(peaks, "max", out=np.zeros(4, np.int8)), np.maximum.accumulate(peaks, out=np.zeros(4, np.int8)))
    same(pk.scan([0, 0.5, 0], np.logical_or, out=np.zeros(3, np.int32)), np.int32([0, 1, 1]))
    assert pk.reduce(np.float32([-1e8]), "sum", np.float64(1e8 + 1), out=np.zeros((), np.float32)) == 1
    same(pk.scan(x, dtype=np.int32, out=np.zeros(3, np.int32)), x.cumsum(dtype=np.int32))


def test_a_packed_field_is_updated_in_place(backend):
    records = np.zeros(5, [("tag", "u1"), ("mass", "f8")])
    records["tag"], records["mass"] = 7, np.arange(5)
    axpb(2, records["mass"], 1, out=records["mass"])
    pk.scan(records["mass"], out=records["mass"])
    same(records["mass"], (2 * np.arange(5.0) + 1).cumsum())
    assert (records["tag"] == 7).all()


def test_an_operator_need_not_commute(backend):
    for size in SIZES:
        x = maps(size)
        assert pk.reduce(x, compose, 0x30005) == functools.reduce(compose, x.tolist(), 0x30005)
        same(pk.scan(x, compose), composed(x))


def test_segments_start_again_from_initial(backend):
    x = maps(70_001)
    for density in [0.3, 0.0001, 0]:
        starts = np.random.default_rng(1).random(len(x)) < density
        got = pk.scan(pk.asarray(x), compose, 0x30005, exclusive=True, segments=pk.asarray(starts))
        same(got, composed(x, starts, 0x30005, exclusive=True))


def test_a_scan_carries_across_threads_and_works_in_place():
    x = integers((2 << 20) + 5)
    want, starts = x.cumsum(), np.arange(len(x)) % 1_500_000 == 0
    same(pk.scan(x, segments=starts), np.concatenate([x[:1_500_000].cumsum(), x[1_500_000:].cumsum()]))
    assert pk.scan(x, out=x) is x
    same(x, want)
    y = x[:100].copy()
    pk.scan(y[:-1], out=y[1:])
    same(y[1:], x[:99].cumsum())


@pytest.mark.parametrize(
    ("op", "ufunc", "dtype"),
    [
        ("sum", np.add, bool),
        ("prod", np.multiply, np.uint8),
        ("min", np.minimum, np.int16),
        ("max", np.maximum, np.float32),
        ("sum", np.add, np.complex64),
        (np.bitwise_xor, np.bitwise_xor, np.uint16),
    ],
)
def test_types_and_values_are_numpys(op, ufunc, dtype):
    x = (integers(300) % 100 | 1).astype(dtype)
    same(pk.reduce(x, op), ufunc.reduce(x))
    same(pk.scan(x, op), ufunc.accumulate(x))


def test_initial_promotes_halves_add_up_and_nans_spread():
    same(pk.reduce(np.arange(4), "sum", 0.5), np.float64(6.5))
    same(pk.reduce(np.arange(4), "sum", np.array(0.5)), np.float64(6.5))
    same(pk.reduce(np.zeros(4, bool), "max", True), np.True_)
    same(pk.reduce(np.ones(5000, np.float16)), np.float16(5000))
    x = np.arange(1000, dtype=np.float32)
    x[600] = np.nan
    assert np.isnan(pk.reduce(x, "max"))
    same(pk.scan(x, "max"), np.maximum.accumulate(x))


def test_reductions_along_axes(backend):
    x = integers(3, 70, 600)
    on_device = pk.asarray(x)
    for axis in [0, 1, -1, (0, 2)]:
        same(pk.reduce(on_device, axis=axis), x.sum(axis))
    same(pk.reduce(on_device[:, ::2, :5]), x[:, ::2, :5].sum())
    total = pk.zeros(1, np.int64)
    assert pk.reduce(on_device, out=total) is total
    assert total.item() == x.sum()


@pytest.mark.slow
def test_views_keep_their_order_and_any_number_of_axes():
    x = maps(4, 5, 6, 7)
    assert pk.reduce(x[0].T, compose) == functools.reduce(compose, x[0].T.ravel().tolist())
    same(pk.scan(x[0].T, compose), composed(x[0].T.ravel()))
    same(pk.reduce(x, axis=2, keepdims=True, initial=3), x.sum(2, keepdims=True, initial=3))
    same(pk.reduce(x[0, :, :0], axis=1), x[0, :, :0].sum(1))
    for axis in range(4):
        same(pk.scan(x, axis=axis), x.cumsum(axis))
    same(pk.sort(x.view(np.memmap), 1), np.sort(x, 1))
    same(pk.argsort(x, None), np.argsort(x, None, stable=True))


@pytest.mark.slow
def test_floats_have_the_same_bits_for_any_number_of_threads(tmp_path):
    script = """
        import hashlib, numpy as np, pykern as pk

        @pk.function
        def total(x):
            s = pk.f32(0)
            for i in pk.prange(len(x)):
                s += x[i]
            return s

        x = np.random.default_rng(0).standard_normal(1_200_000, np.float32)
        assert abs(pk.reduce(x) - x.sum(dtype=float)) < 1e-2 and abs(total(x) - x.sum(dtype=float)) < 1e-2
        print(pk.reduce(x).tobytes(), total(x).tobytes(), hashlib.sha256(pk.scan(x)).hexdigest())
    """
    assert len({run_script(tmp_path, script, PYKERN_THREADS=threads) for threads in "125"}) == 1


def awkward(dtype, size):
    """Many equal keys, and every kind of special one."""
    rng = np.random.default_rng(size)
    if np.dtype(dtype).kind in "iu":
        return rng.choice(integers(size // 3 + 1, dtype=dtype), size)
    if np.dtype(dtype).kind == "c":
        return np.stack([awkward(np.float32, size), awkward(np.float32, size + 1)[1:]], 1).view(dtype)[:, 0]
    special = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, np.finfo(np.float32).smallest_subnormal, 1.0]
    return np.where(rng.random(size) < 0.4, rng.choice(special, size), rng.standard_normal(size)).astype(dtype)


def test_a_sort_is_stable_and_puts_nans_last(backend):
    for size in [0, 1, 100, 9000]:
        x = awkward(np.float32, size)
        same(pk.argsort(pk.asarray(x)), np.argsort(x, stable=True))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int64, np.float16, np.float64, np.complex64])
def test_keys_of_every_kind(dtype):
    for size in [50, 70_000]:
        x = awkward(dtype, size)
        assert pk.sort(x).tobytes() == np.sort(x, stable=True).tobytes()


@pytest.mark.parametrize("dtype", [np.int8, np.float64, np.complex64, np.complex128])
@pytest.mark.parametrize("backend", [name for name in chosen() if name.startswith("cuda")], indirect=True)
def test_a_gpu_sorts_keys_of_every_size_in_tiles(dtype, backend):
    x = awkward(np.complex64 if dtype is np.complex128 else dtype, 2500).astype(dtype)
    assert pk.sort(x).tobytes() == np.sort(x, stable=True).tobytes()


def test_values_follow_their_keys_in_each_row(backend):
    keys, values = awkward(np.int8, 600).reshape(200, 3), integers(200, 3)
    same(pk.sort(values, 0, by=keys), np.take_along_axis(values, np.argsort(keys, 0, stable=True), 0))


def test_a_sort_may_overwrite_its_input():
    x = awkward(np.int8, 1000)
    want = np.sort(x)
    same(pk.sort(x, out=x), want)


@pk.vectorize
def axpb(a, x, *, b=1):
    return a * x + b


def test_operands_broadcast(backend):
    a, x = integers(5, 1, 3, dtype=np.int16), np.linspace(0, 1, 4, dtype=np.float32)[:, None]
    assert_allclose(axpb(pk.asarray(a), pk.asarray(x), b=0.5).numpy(), a * x + 0.5, rtol=1e-6, strict=True)


def test_a_vectorized_function_gives_the_types_that_it_would_in_numpy():
    x = integers(4, 6, dtype=np.uint8)
    same(axpb(3, x), 3 * x + 1)
    same(axpb(0.5, x.T[::-1]), 0.5 * x.T[::-1] + 1)
    same(axpb(x[:0], x[0]), x[:0])
    same(axpb(np.int16(2), 4), np.int16(9))
    deep = x.reshape(2, 2, 3, 2)
    same(axpb(deep, deep[0, :, :1]), deep * deep[0, :, :1] + 1)
    quotient, is_even = pk.vectorize(lambda n: (n // 2, n % 2 == 0))(x)
    same(quotient, x // 2)
    same(is_even, x % 2 == 0)


def test_a_function_that_is_decorated_again_keeps_its_options_and_can_be_pickled():
    again = pickle.loads(pickle.dumps(pk.vectorize(pk.vectorize(axpb, fp="exact"), checks="full")))
    assert again._options[:2] == ("exact", "full")


def test_a_result_may_overlap_an_operand():
    x = integers(1000)
    want = 2 * x[::-1] + x
    assert axpb(2, x[::-1], b=x, out=x) is x
    same(x, want)


def test_other_arrays_can_take_a_call_over():
    class Lazy:
        def __pykern_vectorize__(self, function, operands, out):
            return function.name, operands, out

    lazy = Lazy()
    assert axpb(2, x=lazy) == ("axpb", (2, lazy), None)


def test_a_map_is_called_once_for_each_index(backend):
    def product(i, x, y, calls):
        calls[i] += 1
        return x[i] * y[i]

    x, y, calls = integers(1000), integers(1001)[1:], np.zeros(1000, np.int32)
    assert Reduction("a + b", product)(x, y, calls) == x @ y
    assert (calls == 1).all()


def test_a_scan_between_two_functions(backend):
    def is_new(i, x):
        return i == 0 or x[i] != x[i - 1]

    def keep(i, item, prev_item, last_item, N, x, count):
        if item != prev_item:
            count[item] = i
        if i == N - 1:
            count[0] = last_item
        x[i] = -1

    x = np.sort(integers(20_000) % 5000)
    firsts, count = np.unique(x, return_index=True)[1], np.zeros(5001, np.int64)
    Scan("a + b", is_new, keep, dtype=np.int32, initial=0)(x=x, count=count)
    same(count[: count[0] + 1], np.append(len(firsts), firsts))


@pytest.mark.slow
def test_the_kernels_have_no_races():
    x, checked = maps(70_000), pk.function(compose, checks="full")
    assert pk.reduce(x, checked) == functools.reduce(compose, x.tolist())
    same(pk.scan(x, checked), np.array(list(itertools.accumulate(x.tolist(), compose))))


def test_a_fault_is_reported_at_the_users_line():
    with pytest.raises(pk.KernelFault, match=r"(?s)division.*a // b"):
        pk.vectorize(lambda a, b: a // b)(np.arange(4), np.arange(4))


ONES = np.ones(3)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: pk.reduce(ONES[:0], "min"), ValueError, "nothing to reduce"),
        (lambda: pk.reduce(ONES, "mean"), ValueError, "no operator named `mean`"),
        (lambda: pk.reduce(ONES, np.hypot), TypeError, "`op`"),
        (lambda: pk.reduce(ONES, lambda a: a), TypeError, "takes 1 argument"),
        (lambda: pk.reduce(ONES, lambda a, b: (a, b)), TypeError, "one number"),
        (lambda: pk.reduce(ONES, lambda a, b: a + pk.global_id(0)), pk.CompileError, "only for kernels"),
        (lambda: pk.reduce(ONES, "a +"), pk.CompileError, "invalid syntax"),
        (lambda: pk.reduce(ONES.astype(np.int8), "max", 300), ValueError, "`initial` is 300"),
        (lambda: pk.reduce(ONES * 1j, "max"), TypeError, "no order"),
        (lambda: pk.reduce(ONES, axis=1), ValueError, "axis 1"),
        (lambda: pk.reduce("text"), TypeError, "`x` takes an array"),
        (lambda: pk.scan(ONES, "a * b", exclusive=True), ValueError, "needs `initial`"),
        (lambda: pk.scan(ONES, segments=ONES[1:]), ValueError, "`segments` has the shape"),
        (lambda: pk.scan(ONES, out=np.broadcast_to(0.0, 3)), ValueError, "read-only"),
        (lambda: pk.scan(ONES, out=np.ones(3, int)), TypeError, "`out` cannot hold as int64"),
        (lambda: axpb(pk.zeros(3, backend="c"), pk.zeros(3, backend="opencl")), ValueError, "`x` is on opencl"),
        (lambda: pk.sort(ONES, out=np.ones(3, int)), TypeError, "must be one of f64"),
        (lambda: pk.argsort(np.ones(300), out=np.ones(300, np.uint8)), TypeError, "cannot hold 300 indices"),
        (lambda: axpb(ONES, ONES[1:]), ValueError, "cannot be broadcast"),
        (lambda: axpb(np.ones((2,) * 9), ONES), ValueError, "do not broadcast"),
        (lambda: axpb(np.ones((3,) * 9), 1, out=ONES), ValueError, "`out` of function `axpb` has the shape"),
        (lambda: pk.reduce(ONES, dtype=object), TypeError, "`dtype` was given"),
        (lambda: axpb(ONES), TypeError, "no argument for parameter `x`"),
        (lambda: axpb(ONES, 1, 2, 3), TypeError, "takes 3 arguments"),
        (lambda: axpb(ONES, 1, out=np.ones(3, int)), TypeError, "cannot hold"),
    ],
)
def test_mistakes_are_refused_by_name(call, error, words):
    with pytest.raises(error, match=words):
        call()
