"""NumPy's array code in `pk.function`, against NumPy, which runs the same function."""

import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pykern as pk
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pykern import Array, f32, prange, vec3

from harness.array_code import agrees, on, quarters
from harness.in_process import run_script
from random_programs import arrays

# Under the size at which a statement on the host is launched, and over it.
SHAPES = {"small": (5, 7), "large": (26, 700)}


def arithmetic(a, v):
    i = a.astype(np.int8)
    return (
        a * v - 1,
        i + 3,
        i / 2,
        a[:, :1] - v,
        np.where(a > v, i, 2.5),
        np.clip(a, -1, v),
        np.exp(-abs(a)) ** 2,
        ~(a > 0),
        (a > 0) ** 2,
        abs(i).astype(np.uint64) - i,
        np.arange(40_000) // 3,
    )


def creation(a, v):
    n = len(v)
    return (
        np.zeros((2, n), np.int16),
        np.ones_like(a, dtype=bool),
        np.full(a.shape, 2.5),
        np.arange(n, 0, -2),
        np.arange(0.5, n, 0.3),
        np.linspace(-1, 2, n),
        np.eye(3, n, 1),
        np.array([[1, 2], [3, n]]),
        np.array([v, v + 1]),
        np.mgrid[0:3, 1:n],
        *np.meshgrid(v, a[:, 0]),
    )


def shapes(a, v):
    return (
        a.T.reshape(-1, 2 - a.size % 2),
        (a + 1).ravel(),
        np.concatenate((a, v[None])),
        np.stack([v, -v], axis=1),
        np.hstack((a, a[:, :2].astype(np.float32))),
        np.triu(a, 1) + np.tril(a, -1),
        np.diff(a, axis=0),
        np.roll(a, (1, -2), (0, 1)),
        np.repeat(a, 2, 0)[:, ::-1],
        np.pad(a, ((1, 2), (0, 3)), "reflect"),
        np.diag(a[:, 0], 1),
    )


def reductions(a, v):
    return (
        a.sum(),
        (a * 1j + v).mean(axis=0),
        (a * v).sum(axis=0),
        a.max(axis=1, keepdims=True),
        (a > 4).any(axis=-1),
        a.astype(np.int8).sum(axis=(0, 1)),
        a.mean(axis=1),
        a.std(ddof=1),
        v.var(dtype=np.float32),
        a.argmin(),
        a.argmax(axis=0),
        np.linalg.norm(a, axis=1),
        np.sign(a[:, :4]).prod(axis=1),
        a.cumsum(axis=1),
    )


def products(a, v):
    return a @ v, a[:, 0] @ a, v @ v, a @ a.T, np.outer(v[:9], a[0]), np.stack((a, -a)) @ a.T, np.add.outer(v[:3], v)


def selections(a, v):
    k = (abs(v) * 4).astype(np.int32) % len(a)
    picked = a[k, 1:3], a[:, k], a[a > 0], a[a[:, 0] > 0], a[k, k], *np.nonzero(a > 1)
    picked += (v[[0, -1, 0]][v[[0, -1, 0]][:] > 0],)
    a[a < -3] = 0
    a[a > 2] *= a[a > 2]
    a[k, 0] = v
    a[k, 1] += 1
    np.add.at(a[:, 2], k, v)
    return picked


def orders(a, v):
    counts, edges = np.histogram(a, 6)
    return (
        np.sort(a),
        np.argsort(v, kind="stable"),
        np.searchsorted(np.sort(v), a),
        counts,
        edges,
        np.histogram(v, edges, weights=v)[0],
    )


def overlaps(a, v):
    a[1:] = a[:-1] * 2
    a[:, ::-1] += a
    a[:4, :4] -= a[:4, :4].T
    a[:, 1] = a[:, 0] + a[:, 2]
    a -= a[0]
    a[:-1, :-1] += a[1:, 1:] - a[:-1, 1:]
    a[:] = np.minimum(a, np.add.outer(a[:, 2], a[3]))
    v[:] = v[np.arange(len(v))[::-1]]
    np.multiply(v[1:], v[:-1], out=v[1:])


@pytest.mark.parametrize("function", [arithmetic, creation, shapes, reductions, products, selections, orders, overlaps])
def test_functions_give_numpys_results(function, backend):
    for shape in SHAPES.values() if backend == "c" else [SHAPES["large"]]:
        agrees(function, quarters(*shape), quarters(shape[1], seed=1), backend=backend)


@pytest.mark.parametrize("function", [arithmetic, overlaps, shapes])
def test_arguments_may_have_any_steps(function):
    agrees(function, quarters(12, 9).T[::-1], quarters(24, seed=1)[::2])


def under_masks(a, v):
    b, whole, mask = a * v, a.astype(np.int32), a > 0
    a[mask] = np.sqrt(a[mask]) * 2 - b[mask]
    b[b < 1] += 3
    b[mask] **= 2
    whole[mask] = b[mask] / 3
    whole[whole != 0] = 100 // whole[whole != 0]
    a[mask] = a[mask] - a[mask].max()
    v[v > 0] = v[v > 0][::-1]
    return b, whole


def test_updates_under_a_mask(backend):
    agrees(under_masks, quarters(9, 300), quarters(300, seed=1), backend=backend)

    def mismatched(a, b):
        a[a > 0] = b[a > 0]

    with pytest.raises(pk.KernelFault, match="an axis of length 4 meets one of length 1"):
        pk.function(mismatched)(on(backend, np.ones(4)), np.ones(1))
        pk.synchronize()


def test_threads_with_different_masks_lose_no_update():
    @pk.function
    def count(a, mask, turns):
        for _ in range(turns):
            a[mask] += 1

    for size in (2000, 20_000):
        a, even = np.zeros(size), np.arange(size) % 2 == 0
        count(a, even, 0)
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda mask, a=a: count(a, mask, 4000), [even, ~even]))
        assert_array_equal(a, 4000)


def test_small_arrays_are_shared_in_a_function_of_numbers():
    def shared(x):
        a = np.array([1.0, x, 3.0])
        b = a
        with np.errstate(all="ignore"):
            b += x
        return a.sum()

    agrees(shared, 2.0)


def test_a_matrix_is_not_taken_for_an_array():
    with pytest.warns(PendingDeprecationWarning), pytest.raises(TypeError, match="as a plain array"):
        pk.function(halved)(np.matrix(np.eye(2)))


def test_lengths_that_change_in_a_loop():
    def triangle(a):
        out = np.zeros(a.shape[1])
        for k in range(0, a.shape[1], 7):
            out[k:] += a[:, k] @ a[:, k:]
            out[k] -= (a[:, :k] * a[0, :k]).sum(axis=1).max()
        return out

    agrees(triangle, quarters(70, 400))


def test_many_long_rows_and_columns():
    def totals(a):
        return a.sum(axis=1), a.T.min(axis=0), a.reshape(40, -1).sum(axis=0), a[:3, :40] @ a.reshape(40, -1)

    agrees(totals, quarters(2200, 140))


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.bool_, np.complex128])
def test_products_with_few_rows(dtype):
    def products(a, x):
        return x @ a, x[3:] @ a[3:, 5:9], a[:3, : len(a)] @ a

    agrees(products, quarters(70, 4200, dtype=dtype), quarters(70, dtype=dtype, seed=1))


def test_products_with_a_transpose():
    def products(a):
        shifted = a[:, 1:]
        return a.T @ a, a.T[:-1] @ shifted, np.cov(a.T)

    agrees(products, quarters(20, 410))


def test_small_statements_within_one_array():
    def shifts(a, i, j):
        a[i] += a[j]
        a[i, 1:] += a[j, :-1]
        a[i, :-1] -= a[j, 1:]
        a[:, i] = a[j, :4] * 2
        a[i, ::-1] -= a[j]
        a[i] *= a[j, 2:3]
        a[:2] += a[i:][::-1][:1]

    compiled = pk.function(shifts)
    for i, j in np.ndindex(4, 4):
        ours, theirs = quarters(4, 9), quarters(4, 9)
        compiled(ours, i, j), shifts(theirs, i, j)
        assert_array_equal(ours, theirs)


def test_an_empty_mask_suits_an_axis_of_any_length(backend):
    def picked(a):
        mask = a[:0, 0] > 0
        a[mask] = 1
        a[mask] = a[0]
        row, column = a[0], a[:, 0]
        row[mask] += column[mask]
        return a[mask], a[:, mask]

    agrees(picked, quarters(3, 4), backend=backend)


def test_python_numbers_beside_narrow_arrays():
    def joined(a):
        return np.dot(a, 3), np.concatenate((a, 0.5), axis=None), np.append(a, 0.5), np.hstack((a, 2))

    agrees(joined, quarters(4, dtype=np.float32))


def test_empty_arrays(backend):
    def empties(a):
        return a + 1, a.sum(axis=0), a.max(axis=1), a[a > 0], a.T @ a, np.sort(a), a.reshape(3, 0), a.cumsum(), a.sum()

    agrees(empties, np.zeros((0, 3)), backend=backend)


def add_one(x):
    x += 1
    return x


def halved(x):
    return x / 2


def test_names_share_memory_as_in_numpy(backend):
    def names(a, flag):
        made = a * 2
        alias, row, flat = made, made[1], made.reshape(-1)
        alias += 1
        row[0] = flat[-1] = 7
        before = a + 1
        a[0] = 0
        either = a if flag else made
        either[1:] *= 3
        small = np.zeros(3)
        same = small
        small += 2
        return made, before, same, halved(a) + add_one(a), add_one(halved(a)), halved(halved(a))

    for flag in (True, False):
        agrees(names, quarters(3, 4), flag, backend=backend)


def test_a_name_can_change_arrays_in_a_loop(backend):
    def shrink(a, b):
        while len(a) > 2:
            a, b = a[1:] + b[:-1], a[:-1].copy()
            if a.sum() > 0:
                a = -a
        return a, b

    agrees(shrink, quarters(9), quarters(9, seed=1), backend=backend)


def test_loops_over_elements_mix_with_statements(backend):
    def eliminate(a):
        order = np.arange(len(a))
        for k in range(len(a)):
            pivot = k + np.argmax(abs(a[k:, k]))
            a[[k, pivot]] = a[[pivot, k]]
            order[k], order[pivot] = order[pivot], order[k]
            for i in range(k + 1, len(a)):
                a[i, k] /= a[k, k]
            a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
        return order, math.prod(a[k, k] for k in range(len(a)))

    agrees(eliminate, quarters(5, 5) + np.eye(5) / 8, backend=backend)


def test_statistics_of_more_elements_than_f16_can_count():
    def statistics(x):
        return x.mean(dtype=np.float16), x.var(dtype=np.float16)

    @pk.kernel
    def in_a_kernel(out, x):
        out[pk.global_id(0), 0], out[0, 1] = x.mean(dtype=np.float16), x.var(dtype=np.float16)

    x, out = np.linspace(0, 1, 100_000), np.zeros((1, 2))
    in_a_kernel(out, x, global_size=1)
    assert np.allclose([pk.function(statistics)(x), out[0]], (x.mean(), x.var()), rtol=2e-3)


def test_prange_works_on_arrays_that_the_function_has_made(backend):
    def rows(a):
        out, other, total = np.zeros_like(a), a * 2, 0.0
        for i in prange(len(a)):
            chosen = a if i % 2 else other
            out[i] = chosen[i] - chosen[i].max()
            out[i, 1:] += out[i, :-1]
            total += out[i, 0]
        return out + total

    agrees(rows, quarters(300, 5), backend=backend)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_prange_whose_turns_make_arrays_runs_in_order(backend):
    def medians(a):
        out = np.empty(len(a))
        for i in prange(len(a)):
            out[i] = np.sort(a[i])[a.shape[1] // 2]
        return out

    agrees(medians, quarters(4, 5), backend=backend)
    assert "in order, because its iterations make arrays" in pk.function(medians).explain(on(backend, quarters(4, 5)))


def merge_sort(a):
    if len(a) < 2:
        return a.copy()
    low, high = merge_sort(a[: len(a) // 2]), merge_sort(a[len(a) // 2 :])
    merged = np.empty_like(a)
    merged[np.arange(len(low)) + np.searchsorted(high, low)] = low
    merged[np.arange(len(high)) + np.searchsorted(low, high, "right")] = high
    return merged


def test_recursion_keeps_its_callers_arrays():
    agrees(merge_sort, quarters(100))


class Body(NamedTuple):
    position: vec3
    mass: f32


def test_vectors_and_records_mix_with_array_code():
    def centre(bodies: Array[Body], wind: vec3):
        bodies[0].position += wind
        return (bodies.position * bodies.mass[:, None] + wind).sum(axis=0)

    for align in (True, False):
        bodies = np.ones(4, pk.dtype(Body, align=align))
        assert pk.function(centre)(bodies, (1, 2, 3)).tolist() == [9, 14, 19]
        assert bodies["position"][0].tolist() == [2, 3, 4]


def test_a_returned_view_is_of_the_argument():
    def views(a):
        return a, a[1:, ::-1].T, a.real, a + 1

    a = quarters(3, 4, dtype=complex)
    same, turned, real, new = pk.function(views)(a)
    assert same is a and np.shares_memory(turned, a) and np.shares_memory(real, a) and not np.shares_memory(new, a)
    wanted = a[1:, ::-1].T.copy()
    del a, same, real
    assert_array_equal(turned, wanted)
    new[0] = 1


def test_an_axis_of_one_element_may_have_any_step():
    compiled, x = pk.function(add_one), np.arange(6.0)
    for view in (x[:, None], x[None], x.reshape(2, 3)[:1, ::2], x.reshape(2, 3)[:, 1:2], x[:1][::5]):
        before = view.copy()
        assert compiled(view) is view
        assert_array_equal(view, before + 1)


def test_overlapping_and_unaligned_arguments():
    def shift(to, source):
        to[:] = source * 2

    shift = pk.function(shift)
    for size in (10, 50_000):
        a = quarters(size)
        wanted = a[:-1] * 2
        shift(a[1:], a[:-1])
        assert_array_equal(a[1:], wanted)
    odd = np.zeros(8 * 9 + 1, np.uint8)[1:].view(float)
    shift(odd, wanted[:9])
    assert_array_equal(odd, wanted[:9] * 2)


def test_only_an_array_that_may_be_written_must_be_writable():
    def scaled(a, out):
        out[:] = a / a.max()
        return a[1:]

    fixed = np.broadcast_to(2.0, 4)
    assert not pk.function(scaled)(fixed, np.zeros(4)).flags.writeable
    with pytest.raises(ValueError, match="`out` of function `scaled` is written, but was given a read-only array"):
        pk.function(scaled)(np.ones(4), fixed)


def test_a_host_array_joins_those_on_a_device(backend):
    def scale(a, b):
        b *= a
        return a + b

    b = np.arange(4.0)
    assert pk.function(scale)(pk.asarray(b, backend=backend), b).numpy().tolist() == [0, 2, 6, 12]
    assert b.tolist() == [0, 1, 4, 9]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sums_are_as_accurate_as_numpys(dtype, backend):
    def sums(a):
        return a.sum(), a.reshape(4, -1).sum(axis=1), a.reshape(-1, 4).sum(axis=0)

    a = np.random.default_rng(0).uniform(1, 2, 1 << (19 if backend == "c" else 14)).astype(dtype)
    whole, rows, columns = pk.function(sums)(on(backend, a))
    got = [whole, *(np.asarray(part if backend == "c" else part.numpy()) for part in (rows, columns))]
    exact = [math.fsum(a), [math.fsum(row) for row in a.reshape(4, -1)], [math.fsum(a[k::4]) for k in range(4)]]
    for own, wanted in zip(got, exact, strict=True):
        assert_allclose(own, wanted, np.finfo(dtype).eps)


def test_infinities_and_nans_in_reductions():
    def extremes(a):
        return a.sum(axis=1), a.max(axis=1), a.argmin(axis=1), a[1].sum(), a[2].argmax()

    for length in (6, 3000):
        a = quarters(4, length)
        a[1, 3], a[2, -2:], a[3, :2] = np.inf, np.nan, (np.inf, -np.inf)
        with np.errstate(invalid="ignore"):
            agrees(extremes, a)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_reductions_that_leave_out_nans():
    def known(a, k):
        along = np.nanmean(a, axis=1), np.nanvar(a, 0, ddof=1), np.nanmax(a, axis=1, keepdims=True)
        return *along, np.nansum(a), np.nanstd(a), np.nanmin(a[0]), np.nanmean(k), np.nanmax(k)

    a = quarters(4, 6, dtype=np.float32)
    a[1], a[0, 2], a[2:, 2] = np.nan, np.nan, (np.nan, 1)
    agrees(known, a, np.arange(5))


def test_results_have_the_same_bits_on_any_number_of_threads(tmp_path):
    script = """
        import numpy as np, pykern as pk

        @pk.function
        def f(a):
            return a.sum(), a.var(axis=0), np.histogram(a, 5, weights=a)[0], a[:, 0] @ a

        print([np.asarray(part).tobytes() for part in f(np.random.default_rng(0).normal(size=(3000, 90)))])
    """
    assert run_script(tmp_path, script, PYKERN_THREADS="1") == run_script(tmp_path, script, PYKERN_THREADS="3")


@pytest.mark.parametrize("seed", range(6))
def test_a_random_program_agrees_with_numpy(seed, backend, tmp_path):
    report = arrays.trial(seed + 100 * len(backend), backend, tmp_path)
    assert not report, report
