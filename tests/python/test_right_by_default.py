"""Ordinary programs that could give a wrong number in silence. Each gives CPython's answer, a fault or a refusal."""

import dataclasses
import itertools
import math
import warnings

import numpy as np
import pykern as pk
import pytest
from numpy.testing import assert_equal
from pykern import f32, global_id, prange, u8

BIG = 3_037_000_500


def meets_bytes(x, n):
    return u8(x) // n


def meets_unsigned(x, n):
    return pk.u64(x) + (100 - n)


def in_a_typed_variable(x, n):
    small: pk.i8 = n
    return small


def product(x, n):
    return (BIG + n) * (BIG + n) % 7


def running_sum(x, n):
    total = 0
    for _ in range(n):
        total += 2**55 + n
    return total


def shift(x, n):
    return 1 << n


def negative_shift(x, n):
    return 1 >> (3 - n)


def power(x, n):
    return n**n


def negative_mask(x, n):
    return n**9 & -n


def unsigned_to_int(x, n):
    return int(pk.u64(-x))


def rounded_nan(x, n):
    return round(math.inf * x * 0)


def floor_past_64_bits(x, n):
    return math.floor(f32(x) * 1e17)


def constant_infinity(x, n):
    return int(math.inf) if x > 5 else 0


def high_bits_that_seem_to_fit(x, n):
    word: pk.i32 = (BIG * n) * (BIG + n) >> 32
    return word


def unsigned_product(x, n):
    return pk.u64(x) | (BIG + int(u8(x))) * BIG * (n & 0xFFF)


def compared_with_a_vast_constant(x, n):
    return n**9 > 2**70


def word_that_is_stored_signed(x, n):
    return -n & 0xFFFFFFFFFFFFFFFF


def unassigned(x, n):
    for k in range(n - 260):
        found = k
    return found


def only_annotated(x, n):
    found: int
    if x < 5:
        found = n
    return found


FAULTS = [
    (meets_bytes, "260 does not fit in u8"),
    (meets_unsigned, "-160 does not fit in u64"),
    (in_a_typed_variable, "260 does not fit in i8"),
    (running_sum, "overflow"),
    (shift, "overflow"),
    (negative_shift, "-257 is negative"),
    (power, "overflow"),
    (negative_mask, "overflow"),
    (unsigned_to_int, "does not fit in"),
    (rounded_nan, "nan does not fit in int"),
    (floor_past_64_bits, "2e[+]19 does not fit in int"),
    (constant_infinity, "inf does not fit in int"),
    (unassigned, "`found` is read before it is assigned"),
    (only_annotated, "`found` is read before it is assigned"),
    (high_bits_that_seem_to_fit, "overflow|does not fit"),
    (unsigned_product, "overflow|does not fit"),
    (word_that_is_stored_signed, "18446744073709551356 does not fit in"),
    (compared_with_a_vast_constant, "overflow"),
    (product, "3037000760 . 3037000760 does not fit in int"),
]


@pk.kernel
def one_of_the_faults(out, x, n, which):
    i = global_id(0)
    if which[0] == 0:
        out[i] = meets_bytes(x[i], n)
    elif which[0] == 1:
        out[i] = meets_unsigned(x[i], n)
    elif which[0] == 2:
        out[i] = in_a_typed_variable(x[i], n)
    elif which[0] == 3:
        out[i] = running_sum(x[i], n)
    elif which[0] == 4:
        out[i] = shift(x[i], n)
    elif which[0] == 5:
        out[i] = negative_shift(x[i], n)
    elif which[0] == 6:
        out[i] = power(x[i], n)
    elif which[0] == 7:
        out[i] = negative_mask(x[i], n)
    elif which[0] == 8:
        out[i] = unsigned_to_int(x[i], n)
    elif which[0] == 9:
        out[i] = rounded_nan(x[i], n)
    elif which[0] == 10:
        out[i] = floor_past_64_bits(x[i], n)
    elif which[0] == 11:
        out[i] = constant_infinity(x[i], n)
    elif which[0] == 12:
        out[i] = unassigned(x[i], n)
    elif which[0] == 13:
        out[i] = only_annotated(x[i], n)
    elif which[0] == 14:
        out[i] = high_bits_that_seem_to_fit(x[i], n)
    elif which[0] == 15:
        out[i] = unsigned_product(x[i], n)
    elif which[0] == 16:
        out[i] = word_that_is_stored_signed(x[i], n)
    elif which[0] == 17:
        out[i] = compared_with_a_vast_constant(x[i], n)
    else:
        out[i] = product(x[i], n)


def launch_fault(which, **options):
    one_of_the_faults(np.zeros(40, np.int64), np.full(40, 200), 260, np.array([which]), **options)


def test_a_number_that_python_would_not_give_is_a_fault_at_its_line(backend):
    for which, (function, message) in enumerate(FAULTS):
        with pytest.raises(pk.KernelFault, match=message) as raised:
            launch_fault(which)
        lines = {line for _, _, line in function.__code__.co_lines()}
        assert any(f"test_right_by_default.py:{line}:" in str(raised.value) for line in lines), raised.value


def test_the_python_back_end_faults_where_cpython_would_raise():
    for which, (_, message) in enumerate(FAULTS[:-2]):
        with pytest.raises(pk.KernelFault, match=message):
            launch_fault(which, backend="python")


def test_a_float_is_stored_as_numpy_stores_it(backend):
    @pk.kernel
    def store(out, x):
        out[global_id(0)] = x[global_id(0)]

    for value in (math.nan, 2.0**31, -(2.0**31) - 1):
        with pytest.raises((ValueError, OverflowError)):
            np.zeros(1, np.int32)[0] = np.float64(value)
        with pytest.raises(pk.KernelFault, match="does not fit in i32"):
            store(np.zeros(1, np.int32), np.array([value]))


def test_arithmetic_gives_numpys_bits(backend):
    r = np.random.default_rng(0).random(1000)
    assert not pk.vectorize(lambda r, d: math.sqrt(r * r - d * d))(r, r).any()


def test_a_compare_and_swap_compares_numbers(backend):
    @pk.kernel
    def swap(x, expected):
        pk.atomic_cas(x, global_id(0), expected[global_id(0)], 9.0)

    for where in (backend, "python"):
        x = np.array([np.nan, 0.0, -0.0, 1.0])
        swap(x, np.array([np.nan, -0.0, 0.0, 2.0]), backend=where)
        assert_equal(x, [np.nan, 9, 9, 1])


@pk.kernel
def add_one_to_all(x):
    pk.local_barrier()
    for i in range(len(x)):
        x[i] += 1


@pk.kernel
def count(counts, keys):
    counts[keys[global_id(0)]] += 1


@pk.kernel
def halve(out, x):
    out[global_id(0) // 2] += x[global_id(0)]


@pk.kernel
def first_of_the_next(pairs, out):
    i, j = global_id(0), global_id(1)
    out[i, j] = pairs[(i + 1) % len(pairs), j, 0]


@pytest.mark.parametrize("where", [None, "python"])
def test_the_default_size(where, backend):
    x = np.zeros(100)
    add_one_to_all(x, backend=where)
    assert (x == 1).all()
    keys, counts = np.arange(100) % 7, np.zeros(100, int)
    count(counts, keys, backend=where)
    assert_equal(counts, np.bincount(keys, minlength=100))
    for kernel in (count, halve):
        with pytest.raises(ValueError, match=r"has shape 50.*shape 100\n.*`global_size`"):
            kernel(counts[:50], keys, backend=where)
    pairs, firsts = np.arange(24).reshape(3, 4, 2), np.zeros((3, 4), int)
    first_of_the_next(pairs, firsts, backend=where)
    assert_equal(firsts, np.roll(pairs[..., 0], -1, axis=0))


def test_a_sum_that_narrows_is_warned_of_once():
    def total(x, start):
        s = 0 if start is None else start
        for v in x:
            s += v
        return s

    def from_an_int(x):
        return total(x, None)

    function, pixels = pk.function(from_an_int), np.full(1000, 200, np.uint8)
    with pytest.warns(RuntimeWarning, match="`s` becomes u8 in this sum") as warned:
        assert function(pixels) == 200_000 % 256
    assert [warning.filename for warning in warned] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert function(pixels) == pk.function(total)(pixels, np.uint8(0))
        assert function(np.int32(pixels)) == 200_000
        with pytest.raises(RuntimeWarning, match="i16"):
            function(np.int16(pixels))


@pytest.mark.parametrize(
    "step", ["s = s + v if v > 3 else s", "s, n = s + v, n + 1", "t = s + v; s = t", "s = s * 10 + v", "s = max(s, v)"]
)
def test_each_spelling_of_a_sum_is_warned_of(step):
    kernel = pk.Kernel(f"def k(x):\n    s = n = 0\n    for v in x:\n        {step}\n    x[0] = s\n", "k")
    with warnings.catch_warnings(record=True, action="always") as warned:
        kernel(np.ones(3, np.uint8))
    assert len(warned) == ("max" not in step)


@pytest.mark.parametrize(
    ("body", "is_atomic"),
    [
        ("for j in range(s[i], s[i + 1]): o[j] += 1", False),
        ("for j in range(i * n // 7, (i + 1) * n // 7): o[j] += 1", False),
        ("for j in range(i * n, min(i * n + n, len(o))): o[j] += 1", False),
        ("o[i << 2] += 1", False),
        ("for j in range(s[i], s[i + 2]): o[j] += 1", True),
        ("for j in range(s[2 * i], s[2 * i + 1]): o[j] += 1", True),
        ("for j in range(s[i], ends[i]): o[j] += 1", True),
        ("for j in range(s[i], ends[i + 1]): o[j] += 1", True),
        ("for j in range(s[i], s[i] + 3): o[j] += 1", True),
        ("for j in range(i, i + s[i]): o[j] += 1", True),
        ("for j in range(i, 2 * i): o[j] += 1", True),
        ("o[u8(i) << 4] += 1", True),
        ("k = u8(i)\n    for _ in range(n): o[k] += 1; k += u8(250)", True),
        ("a, b = s[i], s[0]\n    " + "a, b = b, min(a, b); " * 60 + "o[b] += 1", True),
    ],
)
def test_an_update_is_plain_only_where_the_element_is_the_work_items_own(body, is_atomic):
    source = f"def k(o: Array[i32], s: Array[i64], ends: Array[i64], n: int):\n    i = global_id(0)\n    {body}\n"
    assert ("atomic_add" in pk.Kernel(source, "k").source("opencl")) == is_atomic


@pytest.mark.parametrize(
    "body",
    [
        "for k in range((i + 1) // 8, (i + 1) // 2): o[k] += 1",
        "for k in range(i * 10 // 3, (i + 1) * 10 // 3): o[k] += 1; o[k + 1] += 1",
        "for k in range(i * 10 // 3, (i + 1) * 10 // 3): o[k - 3 * i] += 1",
    ],
)
def test_no_update_is_lost_where_stretches_overlap(body):
    size, expected = 2000, [0] * 8000
    code = compile(body, "body", "exec")
    for i in range(size):
        exec(code, {"i": i, "o": expected})
    counts = np.zeros(len(expected), np.int64)
    kernel = pk.Kernel(f"def kernel(o):\n    i = global_id(0)\n    {body}\n", "kernel")
    # A race need not show in one launch.
    assert "Atomics" in str(kernel.explain(counts, global_size=size))
    kernel(counts, global_size=size)
    assert counts.tolist() == expected


def test_stretches_of_two_ids_may_be_moved_onto_each_other():
    @pk.kernel
    def count(o):
        j = pk.global_id(1)
        at = 10 * pk.global_id(0) + 3000 * j
        for k in range(at // 3, (at + 10) // 3):
            o[k - 1000 * j] += 1

    counts = np.zeros(500 // 3, np.int64)
    assert "Atomics" in str(count.explain(counts, global_size=(50, 2000)))
    count(counts, global_size=(50, 2000))
    assert (counts == 2000).all()


@pytest.mark.parametrize("t", [1700000001.5, 1e300, 1e-60])
def test_a_join_keeps_a_python_float(t):
    def larger(a, b):
        return a if a > b else b

    def choices(x, t):
        u, v = t, 0.1
        if x[0] > 5:
            u = v = x[0]
        return u, v, -v, min(x[0], 0.1), t if x[0] else x[0], larger(x[0] * 0, 0.3), x[0] * 0 or t

    x = np.ones(1, np.float32)
    assert list(map(float, pk.function(choices)(x, t))) == list(map(float, choices(x, t)))


@pytest.mark.parametrize("value", [0, 0.3, 1e-25, 2e30])
def test_powers_of_a_choice_keep_a_tiny_or_a_vast_constant(value):
    def powers(x):
        tiny, vast = max(x[0], 1e-30), min(x[0], 1e30)
        return tiny * tiny, vast * vast, tiny**3, tiny * 1e-20, tiny / 1e30

    x = np.float32([value])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(np.float64(pk.function(powers)(x)), np.float64(powers(x)), 2e-7)
        assert float(pk.function(powers)(x)[0]) == float(powers(x)[0])


def test_a_hash_that_needs_the_high_bits_of_a_negative_seed_is_a_fault():
    @pk.function
    def shifted(x):
        for _ in range(3):
            x ^= x >> 7
            x ^= x << 13 & 2**64 - 1
        return x % 1000

    assert shifted(3**39) == shifted.__wrapped__(3**39)
    with pytest.raises(pk.KernelFault, match="`x` is negative"):
        shifted(-5)


def test_a_choice_that_is_only_used_as_f32_needs_no_double():
    @pk.kernel
    def clamp(x: pk.Array[f32]):
        best = 1e30
        for k in range(3):
            best = min(best, x[k])
        x[global_id(0)] = math.sqrt(max(x[global_id(0)], 1e-6)) * 0.1 + best

    assert "double" not in clamp.source("opencl")


def test_a_prange_keeps_its_conversions_and_loses_no_update():
    def survey(x, counts):
        checksum, best = 0, -1e30
        for i in prange(len(x)):
            checksum = int(u8(checksum + x[i]))
        for i in prange(len(x)):
            counts[x[i] % 5] += 1
            counts[-1] -= i
            if f32(x[i]) > best:
                best = f32(x[i])
        return checksum, best

    x, ours, theirs = np.random.default_rng(1).integers(0, 999, 30_000), np.zeros(6, int), np.zeros(6, int)
    assert pk.function(survey)(x, ours) == survey(x, theirs)
    assert_equal(ours, theirs)


def test_a_prange_overflows_when_its_shares_are_added():
    def total(n):
        s = 0
        for _ in prange(n):
            s += 2**53
        return s

    assert pk.function(total)(1023) == total(1023)
    with pytest.raises(pk.KernelFault, match="overflow"):
        pk.function(total)(1024)


def test_a_prange_treats_nan_as_the_plain_loop_does():
    def extremes(x, start):
        forgets, keeps, least = start, start, start
        for i in prange(len(x)):
            keeps = max(keeps, x[i])
            if x[i] != 7:
                forgets = max(x[i], forgets)
                least = min(x[i], least)
        return forgets, keeps, least

    function = pk.function(extremes)
    for places, start in itertools.product([[], [0], [-1], [-3], [5, 700]], [50.0, math.nan]):
        x = np.concatenate([np.linspace(100, 1, 1000), np.full(20, 7.0)])
        x[:1000][places] = math.nan
        assert_equal(function(x, start), extremes(x, start))


@dataclasses.dataclass
class Job:
    assigned: bool


def test_a_field_is_not_mistaken_for_the_compilers_own_flag():
    def maybe_made(n):
        if n:
            job = Job(False)
        return job.assigned

    def carried(x):
        job, count = Job(False), 0
        for i in prange(len(x)):
            count += job.assigned
            if x[i] > 0:
                job.assigned = True
        return count

    assert not pk.function(maybe_made)(1)
    with pytest.raises(pk.CompileError, match="job.assigned"):
        pk.function(carried)(np.ones(9))


def test_booleans_are_squared_as_bytes():
    assert pk.vectorize(lambda v: np.square(v) + np.conj(v))(np.array([True])) == 2
    assert pk.vectorize(lambda v: np.reciprocal(v))(np.array([True])).dtype == np.reciprocal(True).dtype


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_functions_at_the_extremes(dtype, backend):
    @pk.kernel
    def functions(z, out):
        i = global_id(0)
        out[i, 0], out[i, 1], out[i, 2] = np.exp(z[i]), np.log(z[i]), np.sqrt(z[i])
        out[i, 3], out[i, 4] = np.sin(z[i]), np.cos(z[i])

    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny * 9, 1e-9, 1, 2.5, np.log(info.max) + 0.4, info.max, np.inf, np.nan]
    parts = np.array([*sizes, *(-float(size) for size in sizes)], info.dtype)
    z = np.array(list(itertools.product(parts, parts))).view(dtype).ravel()
    got = np.zeros((len(z), 5), dtype)
    functions(z, got)
    with np.errstate(all="ignore"):
        want = np.stack([function(z) for function in (np.exp, np.log, np.sqrt, np.sin, np.cos)], axis=1)
    # Beside a NaN, C leaves open the sign of an infinity.
    got, want = (np.where(np.isnan(want)[..., None], abs(each), each) for each in as_parts(got, want))
    wrong = ~np.isclose(got, want, rtol=32 * info.eps, atol=2 * info.tiny, equal_nan=True).all(axis=-1)
    assert not wrong.any(), [(z[i], k, got[i, k], want[i, k]) for i, k in np.argwhere(wrong)[:9]]


def as_parts(*arrays):
    return [np.stack([each.real, each.imag], axis=-1) for each in arrays]
