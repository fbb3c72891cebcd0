"""Times the parallel algorithms on `c`: sum, dot and scan against the memory's bandwidth, and argsort against NumPy.

scripts/build-python --release && PYTHONPATH=python python benches/algorithms.py
"""

import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pykern as pk
from pykern._algorithms._reduce import Reduction

SIZE = 1 << 24
Job = Callable[[], object]


@pk.function
def dot(x: Any, y: Any) -> Any:
    total = x.dtype(0)
    for i in pk.prange(len(x)):
        total += x[i] * y[i]
    return total


def load_baseline() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("bandwidth.c"), f"{folder}/bandwidth.so"
        flags = ["-O3", "-march=native", "-fopenmp", "-shared", "-fPIC"]
        subprocess.run([os.environ.get("CC", "cc"), *flags, source, "-o", library], check=True)
        # OpenMP's idle threads must not spin while the other side is timed.
        os.environ.update(GOMP_SPINCOUNT="10000", OMP_NUM_THREADS=str(pk.get_backend().compute_units))
        return ctypes.CDLL(library)


def race(*jobs: Job, rounds: int = 9, runs: int = 5) -> list[float]:
    """The median milliseconds of each job. They take turns, and each turn starts with a run that is not timed."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, own in zip(jobs, times, strict=True):
            for _ in range(runs > 1):
                job()
            for _ in range(runs):
                start = time.perf_counter()
                job()
                own.append(time.perf_counter() - start)
    return [1e3 * statistics.median(own) for own in times]


def against_memory(baseline: ctypes.CDLL, dtype: type) -> None:
    x, y = (np.random.default_rng(seed).integers(0, 10, SIZE).astype(dtype) for seed in (0, 1))
    out, fused = np.zeros_like(x), Reduction("sum", lambda i, x, y: x[i] * y[i], dtype)
    at_x, at_y, at_out = (ctypes.c_void_p(each.ctypes.data) for each in (x, y, out))
    size, threads = ctypes.c_long(x.nbytes), ctypes.c_long(pk.get_backend().compute_units)
    read_one, read_two = (partial(baseline.read_all, at_x, other, size) for other in (None, at_y))
    half = x.nbytes // 2
    read_halves = partial(baseline.read_all, at_x, ctypes.c_void_p(x.ctypes.data + half), ctypes.c_long(half))
    copies = [partial(baseline.copy_by_loop, at_out, at_x, size)]
    copies.append(partial(baseline.copy_by_memcpy, at_out, at_x, size, threads))
    product = x.astype(float) @ y.astype(float)
    for name, job, want, arrays, floors in [
        ("sum", partial(pk.reduce, x, dtype=dtype), x.sum(dtype=float), 1, [read_one, read_halves]),
        ("dot, as a reduction", partial(fused, x, y), product, 2, [read_two]),
        ("dot, by `prange`", partial(dot, x, y), product, 2, [read_two]),
        ("scan", partial(pk.scan, x, out=out), x.cumsum(dtype=float), 2, copies),
    ]:
        np.testing.assert_allclose(job(), want, rtol=1e-4)
        ours, *theirs = race(job, *floors)
        rate, bandwidth = (arrays * x.nbytes / each / 1e6 for each in (ours, min(theirs)))
        print(f"| {name} | `{x.dtype}` | {ours:.2f} | {rate:.1f} | {bandwidth:.1f} | {rate / bandwidth:.0%} |")


def against_numpy(dtype: type) -> None:
    rng = np.random.default_rng(0)
    x = rng.standard_normal(SIZE, np.float32) if dtype is np.float32 else rng.integers(0, 1 << 32, SIZE).astype(dtype)
    np.testing.assert_array_equal(pk.argsort(x), np.argsort(x, stable=True))
    jobs = partial(pk.argsort, x), partial(np.argsort, x, stable=True), partial(np.argsort, x)
    ours, stable, unstable = race(*jobs, rounds=3, runs=1)
    print(f"| `{x.dtype}` | {ours:.0f} | {stable:.0f} | {stable / ours:.1f} | {unstable:.0f} | {unstable / ours:.1f} |")


def main(chosen: list[str]) -> None:
    pk.set_backend("c")
    if "sort" not in chosen:
        print("| Job | Type | ms | GB/s | Memory, GB/s | Share |\n|---|---|---|---|---|---|")
        baseline = load_baseline()
        for dtype in (np.float32, np.float64, np.int32):
            against_memory(baseline, dtype)
    if "memory" not in chosen:
        print("\n| Keys | ms | NumPy, stable | Ratio | NumPy, unstable | Ratio |\n|---|---|---|---|---|---|")
        for dtype in (np.uint32, np.float32):
            against_numpy(dtype)


if __name__ == "__main__":
    main(sys.argv[1:])
