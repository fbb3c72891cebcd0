"""The examples in kernels/: their answers, and their generated sources.

`PYKERN_UPDATE_GENERATED=1` rewrites kernels/generated/.
"""

import os

import numpy as np
import pytest

import nvrtc
import oracle
from harness import Case, LocalMem, configurations
from harness.command import ROOT, output_of
from harness.compilers import assert_c_compiles

KERNELS = ROOT / "kernels"
NAMES = sorted(path.stem for path in KERNELS.glob("*.py"))
SUFFIXES = {"c": "c", "opencl": "cl", "cuda": "cu"}
RUNS = [(name, c) for name in NAMES for c in configurations.spread(name) + configurations.plain()]


def saxpy(kernel, random):
    y, x = random.random((2, 1003), np.float32)
    return Case(kernel, y, x, np.float32(2.5), want={"y": y + 2.5 * x}, ulps={"y": 2}, fp=None)


def nbody(kernel, random):
    x, y, gamma = random.random((3, 150))
    dx, dy = x[:, None] - x, y[:, None] - y
    r2 = dx * dx + dy * dy
    swirl = gamma / (2 * np.pi * np.where(r2 < 1e-14, np.inf, r2))
    want = {"u": -(swirl * dy).sum(axis=1), "v": (swirl * dx).sum(axis=1)}
    # The terms cancel, so about ten digits are asked for.
    ulps = dict.fromkeys(want, 2**20)
    return Case(kernel, x, y, gamma, 0 * x, 0 * x, 150, *[LocalMem(1)] * 3, want=want, ulps=ulps, fp=None)


def mandelbrot(kernel, random):
    left, top, pixel = np.float32([-2.25, -1.125, 0.045])
    rows, columns = np.indices((50, 67), np.float32)
    cx, cy = left + columns * pixel, top + rows * pixel
    x, y, turns = 0 * cx, 0 * cx, np.zeros(cx.shape, np.int32)
    for _ in range(256):
        inside = x * x + y * y <= 4
        x, y = np.where(inside, (x * x - y * y + cx, 2 * x * y + cy), (x, y))
        turns += inside
    return Case(kernel, 0 * turns, left, top, pixel, want={"turns": turns})


def heat(kernel, random):
    u = 1 + random.random((37, 71), np.float32)
    after = u.copy()
    after[1:-1, 1:-1] += 0.2 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1])
    return Case(kernel, 0 * u, u, np.float32(0.2), want={"after": after}, ulps={"after": 4}, fp=None)


def matmul(kernel, random):
    a, b = random.random((35, 41), np.float32), random.random((41, 19), np.float32)
    return Case(kernel, np.zeros_like(a @ b), a, b, group=(16, 16), want={"c": a @ b}, ulps={"c": 32}, fp=None)


def reduce(kernel, random):
    x = random.random(1001)
    return Case(kernel, x, np.zeros(1), LocalMem(1), want={"total": x.sum(keepdims=True)}, ulps={"total": 32}, fp=None)


def histogram(kernel, random):
    data = random.integers(0, 256, 5003, np.uint8)
    counts = np.uint32(np.bincount(data, minlength=256))
    return Case(kernel, data, 0 * counts, size=200, want={"counts": counts}, fp=None)


def example(name):
    return globals()[name](getattr(oracle.load(KERNELS / f"{name}.py"), name), np.random.default_rng(1))


def plain_source(name, backend):
    return output_of("compile", f"kernels/{name}.py", "--backend", backend, folder=ROOT)


@pytest.mark.parametrize(("name", "configuration"), RUNS)
def test_gives_numpys_answer(name, configuration, tmp_path):
    example(name).check(configuration, tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_cpython_gives_numpys_answer(name):
    case = example(name)
    want, _ = case.expected()
    case.want = None
    assert not case.differences(case.expected()[0], want)


@pytest.mark.cheap
@pytest.mark.parametrize("backend", SUFFIXES)
@pytest.mark.parametrize("name", NAMES)
def test_generated_source_is_current(name, backend):
    source, saved = plain_source(name, backend), KERNELS / "generated" / f"{name}.{SUFFIXES[backend]}"
    if os.environ.get("PYKERN_UPDATE_GENERATED"):
        saved.parent.mkdir(exist_ok=True)
        saved.write_text(source)
    assert source == saved.read_text(), "if the change is meant, run this test with PYKERN_UPDATE_GENERATED=1"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("name", NAMES)
def test_c_compiles_without_warnings(name, compiler):
    assert_c_compiles(plain_source(name, "c"), compiler, "-O2", "-Wall", "-Werror")


@pytest.mark.parametrize(("major", "architecture"), [(12, 75), (13, 90)])
@pytest.mark.parametrize("name", NAMES)
def test_cuda_compiles_to_cubin(name, major, architecture):
    assert nvrtc.cubin(plain_source(name, "cuda"), architecture, major).startswith(b"\x7fELF")
