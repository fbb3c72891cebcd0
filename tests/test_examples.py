"""The examples in kernels/: their answers, and their generated sources.

`PYKERN_UPDATE_GENERATED=1` rewrites kernels/generated/.
"""

import functools
import os
import re

import numpy as np
import pytest

import nvrtc
import oracle
from harness import Case, LocalMem, configurations
from harness.command import ROOT, output_of
from harness.compilers import assert_c_compiles, assert_opencl_compiles

KERNELS = ROOT / "kernels"
NAMES = sorted(path.stem for path in KERNELS.glob("*.py"))
SUFFIXES = {"c": "c", "opencl": "cl", "cuda": "cu"}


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


BY_NUMPY = [name for name in NAMES if name in globals()]
RANDOM = np.random.default_rng(1)


def floats(*shape, dtype=np.float32):
    return RANDOM.random(shape).astype(dtype)


def integers(end, *shape, dtype):
    return RANDOM.integers(0, end, shape, dtype)


def given(*arguments, **options):
    return lambda kernel: Case(kernel, *arguments, **options)


# CPython gives the answers of the rest.
PARTICLE = np.dtype([("position", "f4", 3), ("velocity", "f4", 3)])
BY_CPYTHON = {
    "bitonic": given(floats(64), np.int32(8), np.int32(4)),
    "blur": given(floats(5, 19), floats(5, 19)),
    "bounce": given((floats(40, 6) - 0.3).view(PARTICLE)[:, 0], (0, -9.8, 0), np.float32(0.1)),
    "crc32": given(np.zeros(9, np.uint32), integers(256, 9, 7, dtype=np.uint8)),
    "dither": given(np.zeros((9, 21), np.uint8), integers(256, 9, 21, dtype=np.uint8)),
    "dot_product": given(floats(150), floats(150), floats(3), group=64),
    "jacobi": given(floats(4, 5, 11), floats(4, 5, 11), floats(4, 5, 11), np.float32(0.01)),
    "kmeans": given(np.zeros(30, np.int32), np.zeros(4, np.int32), floats(30, 16), floats(4, 16)),
    "life": given(np.zeros((7, 18), np.uint8), integers(2, 7, 18, dtype=np.uint8)),
    "lower_bound": given(np.zeros(50, np.int64), floats(50), np.sort(floats(13))),
    "murmur": given(np.zeros(50, np.uint32), integers(2**32, 50, dtype=np.uint32), np.uint32(42)),
    "options": given(
        *np.zeros((2, 30)), np.linspace(15, 25, 30), *np.float64([20, 1, 0.02, 0.3]), ulps={"call": 2048, "put": 2048}
    ),
    "prefix_sum": given(floats(100), LocalMem(1), group=32),
    "quadratic": given(*floats(2, 30, dtype=float), np.ones(30), np.linspace(-9, 9, 30), np.ones(30)),
    "resize": given(floats(10, 22), floats(5, 11), np.float32(0.5)),
    "rms_norm": given(floats(6, 20, dtype=np.float16), floats(6, 20, dtype=np.float16), floats(20), size=6),
    "spmv": given(
        np.zeros(10), np.int32(range(0, 33, 3)), integers(8, 30, dtype=np.int32), RANDOM.random(30), RANDOM.random(8)
    ),
    "tone_map": given(np.zeros(50, np.uint8), 8 * floats(50), np.float32(1.5)),
    "transpose": given(floats(19, 35), floats(35, 19), group=(16, 16)),
    "unpack": given(integers(2**32, 12, dtype=np.uint32), floats(3), floats(96)),
    "wave": given(RANDOM.random(63), RANDOM.random(63), np.int32(9), np.int32(7), 0.25),
}
RUNS = [(name, c) for name in BY_NUMPY for c in configurations.spread(name) + configurations.plain()]
RUNS += [(name, c) for name in BY_CPYTHON for c in configurations.one(name)]
# Each way of doing without pykern takes its turn.
STANDALONE = configurations.plain() if configurations.requested() else configurations.STANDALONE
RUNS += [(name, c) for at, name in enumerate(NAMES) for c in STANDALONE[at % (len(STANDALONE) or 1) :][:1]]
RUNS = sorted(set(RUNS))


def example(name):
    kernel = getattr(oracle.load(KERNELS / f"{name}.py"), name)
    return BY_CPYTHON[name](kernel) if name in BY_CPYTHON else globals()[name](kernel, np.random.default_rng(1))


def flags_of(name):
    """Those of the `pykern compile` that the file's docstring shows."""
    return "".join(re.findall(r"^pykern compile \S+(.*)", (KERNELS / f"{name}.py").read_text(), re.MULTILINE)).split()


@functools.cache
def plain_source(name, backend):
    return output_of("compile", f"kernels/{name}.py", "--backend", backend, *flags_of(name), folder=ROOT)


def all_sources(backend):
    """As if one file included them all."""
    return "".join(plain_source(name, backend) for name in NAMES)


@pytest.mark.parametrize(("name", "configuration"), RUNS)
def test_gives_the_right_answer(name, configuration, tmp_path):
    is_unchecked = configuration in configurations.STANDALONE and configuration != configurations.LIBRARY
    example(name).with_flags(*flags_of(name) * is_unchecked).check(configuration, tmp_path)


@pytest.mark.parametrize("name", BY_NUMPY)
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
def test_c_compiles_together_without_warnings(compiler):
    assert_c_compiles(all_sources("c"), compiler, "-O2", "-Wall", "-Wextra", "-Werror")


def test_opencl_compiles_together():
    assert_opencl_compiles(all_sources("opencl"))


@pytest.mark.parametrize(("major", "architecture"), [(12, 75), (13, 90)])
def test_cuda_compiles_together_to_cubin(major, architecture):
    assert nvrtc.cubin(all_sources("cuda"), architecture, major).startswith(b"\x7fELF")
