"""`np.linalg` in kernels, against NumPy's. kernels/std/linalg.py also runs here as plain NumPy code."""

import contextlib
import functools
import itertools
import runpy
import sys
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pykern as pk
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pykern import f32, f64

from harness.command import ROOT


@functools.cache
def library():
    with mock.patch.dict(sys.modules, native=SimpleNamespace(refuse=pytest.fail)):
        return SimpleNamespace(**runpy.run_path(str(ROOT / "kernels/std/linalg.py")))


def awkward(shape, dtype, count=4):
    """Random matrices, and ones that are singular or have repeated or graded values, at scales from tiny to huge."""
    rng, limits, rank = np.random.default_rng(shape), np.finfo(dtype), min(shape)
    found = [np.zeros(shape), np.ones(shape), np.eye(*shape), -np.eye(*shape)[::-1]]
    for _ in range(count):
        u, v = (np.linalg.qr(rng.normal(size=(n, n)))[0][:, :rank] for n in shape)
        graded = [(1, 1, 1), (2, 1, 1), (1, 1, 0), (1, 0, 0), (1, 1e-3, 1e-6), (1, 1 + 1e-6, -1), (1, 1e-20, 1e-30)]
        found += [u * values[:rank] @ v.T for values in graded]
        found += [u * values[:rank] @ u.T for values in graded if shape[0] == shape[1]]
        found += [rng.normal(size=shape), rng.integers(-1, 2, shape), np.eye(*shape) + 1e-5 * rng.normal(size=shape)]
        found += [rng.normal(size=shape) * 10.0 ** rng.integers(-30, 1, shape)]
    scales = itertools.cycle([1, 1, float(limits.max) / 32, 3, float(limits.tiny / limits.eps), 1e-10, 1e15])
    return np.array([each * next(scales) for each in found], dtype)


def assert_orthonormal(q):
    assert abs(q.mT.astype(f64) @ q - np.eye(q.shape[-1])).max() <= 16 * np.finfo(q.dtype).eps


def assert_near(got, want, a):
    """Within rounding of the largest element of `a`."""
    error = abs(got - want).reshape(len(a), -1).max(axis=1)
    limits = np.finfo(a.dtype)
    assert (error <= 32 * limits.eps * np.maximum(abs(a).max(axis=(1, 2)), limits.tiny).astype(f64)).all()


def check_svd(a, u, s, vh):
    rank = s.shape[1]
    assert u.dtype == s.dtype == vh.dtype == a.dtype
    assert (s >= 0).all() and (np.diff(s) <= 0).all()
    assert_orthonormal(u)
    assert_orthonormal(vh.mT)
    assert_near(s, np.linalg.svd(a.astype(f64), compute_uv=False), a)
    assert_near(u[:, :, :rank].astype(f64) * s[:, None] @ vh[:, :rank], a, a)


def check_eigh(a, values, vectors):
    symmetric = np.tril(a) + np.tril(a, -1).mT
    assert values.dtype == vectors.dtype == a.dtype and (np.diff(values) >= 0).all()
    assert_orthonormal(vectors)
    assert_near(values, np.linalg.eigvalsh(a.astype(f64)), symmetric)
    assert_near(vectors.astype(f64) * values[:, None] @ vectors.mT, symmetric, symmetric)


def of_each(function, *arrays):
    with np.errstate(all="ignore"):
        return [np.array(part) for part in zip(*map(function, *arrays), strict=True)]


@pytest.mark.parametrize("dtype", [f32, f64])
def test_decompositions(dtype):
    for shape in itertools.product((1, 2, 3), repeat=2):
        a = awkward(shape, dtype, count=2)
        check_svd(a, *of_each(library().svd, a))
        if shape[0] == shape[1]:
            check_eigh(a, *of_each(library().eigh, a))
        for options in [(True,), (False,)]:
            with np.errstate(all="ignore"):
                got, want = library().svd(a[-3], *options), np.linalg.svd(a[-3], *options)
            assert got._fields == want._fields and [*map(np.shape, got)] == [*map(np.shape, want)]


def test_decompositions_end_on_nan():
    for n, bad in itertools.product((1, 2, 3), (np.nan, np.inf)):
        a = np.arange(n * n, dtype=f32).reshape(1, n, n)
        a[0, -1, 0] = bad
        with pytest.raises(np.linalg.LinAlgError, match="SVD did not") if np.isnan(bad) else contextlib.nullcontext():
            assert not np.isfinite(of_each(library().svd, a)[1]).all()
        assert not np.isfinite(of_each(library().eigh, a)[0]).all()


@pytest.mark.parametrize("dtype", [f32, f64, np.complex128, np.int32])
def test_elimination(dtype):
    rng, ours = np.random.default_rng(1), library()
    for n in range(1, 5):
        needing_pivots = [np.eye(n)[list(order)] * 9 + 1e-20 for order in itertools.permutations(range(n))]
        for a in [*needing_pivots, *rng.normal(size=(8, n, n)) * 100]:
            a, b = (a * (1 + 2j if dtype is np.complex128 else 1)).astype(dtype), rng.normal(size=(n, 2)).astype(f32)
            for name, rest in [("det", ()), ("inv", ()), ("solve", (b,)), ("solve", (b[:, 0],))]:
                got, want = getattr(ours, name)(a, *rest), getattr(np.linalg, name)(a, *rest)
                tolerance = 16 * np.finfo(want.dtype).eps * np.linalg.cond(a) * abs(want).max()
                assert_allclose(got, want, rtol=0, atol=tolerance, strict=True)
        for singular in [
            np.zeros((n, n), dtype),
            *np.full((int(n > 1), n, n), 49 if dtype is not np.complex128 else 2j, dtype),
        ]:
            assert str(ours.det(singular)) == str(np.linalg.det(singular * 0))
            with pytest.raises(np.linalg.LinAlgError, match="Singular matrix"):
                ours.inv(singular)


def compiled_decompositions(a):
    count, rows, columns = a.shape
    rank, kind = min(rows, columns), pk.matrix(rows, columns, a.dtype)

    @pk.kernel
    def decompose(a, u, s, vh, values, vectors):
        i = pk.global_id(0)
        m = kind(a[i])
        u[i], s[i], vh[i] = np.linalg.svd(m)
        values[i], vectors[i] = np.linalg.eigh(m[:rank, :rank])

    shapes = (rows, rows), (rank,), (columns, columns), (rank,), (rank, rank)
    results = [np.zeros((count, *shape), a.dtype) for shape in shapes]
    decompose(a, *results, global_size=count)
    return results


@pytest.mark.parametrize(("shape", "dtype"), [((3, 3), f32), ((2, 3), f64)])
def test_compiled_decompositions(shape, dtype, backend):
    a = awkward(shape, dtype)
    results = compiled_decompositions(a)
    check_svd(a, *results[:3])
    check_eigh(a[:, :, : len(a[0])], *results[3:])
    with pk.use_backend("python"):
        for got, want in zip(compiled_decompositions(a[:24]), results, strict=True):
            assert_array_equal(got, want[:24])
    a[-1, -1, 0] = np.nan
    with pytest.raises(pk.KernelFault, match="SVD did not converge"):
        compiled_decompositions(a)


def test_compiled_elimination(backend):
    @pk.kernel
    def eliminate(a: pk.Array[pk.dmat4], out: pk.Array2D[pk.dmat4]):
        i = pk.global_id(0)
        out[i, 0] = np.linalg.inv(a[i])
        out[i, 1][0, :3] = np.linalg.solve(a[i][:3, :3].astype(f32), (1, 2, 3))
        out[i, 1][1, :2] = np.linalg.det(a[i]), np.linalg.det(a[i][:2, :2].astype(pk.i32))

    a, out = np.random.default_rng(2).integers(-99, 99, (40, 4, 4)).astype(f64), np.zeros((40, 2, 4, 4))
    eliminate(a, out)
    assert_allclose(out[:, 0], np.linalg.inv(a), atol=1e-12)
    assert_allclose(out[:, 1, 0, :3], np.linalg.solve(a[:, :3, :3], (1, 2, 3)), atol=1e-12)
    assert_allclose(out[:, 1, 1, :2].T, [np.linalg.det(a), np.linalg.det(a[:, :2, :2])], rtol=1e-12)
    a[7, 2] = a[7, 0]
    for place in (backend, "python"):
        with pytest.raises(pk.KernelFault, match=r"Singular matrix(.|\n)*out\[i, 0\] = np(.|\n)*work-item 7"):
            eliminate(a, out, backend=place)
