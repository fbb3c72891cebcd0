"""`python programs.py PACKAGE JOB` prints the seconds that a job takes with `numba` or with `pykern.numba`."""

import importlib
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

numba = importlib.import_module(sys.argv[1])
cuda = importlib.import_module(f"{sys.argv[1]}.cuda")
float32, RNG = numba.float32, np.random.default_rng(0)
TILE, BLOCK, EVERY_LANE = 16, 128, 0xFFFFFFFF


@cuda.jit
def tiled_product(a, b, c):
    # The simulator tells shared arrays apart by their lines.
    left = cuda.shared.array((TILE, TILE), float32)
    right = cuda.shared.array((TILE, TILE), float32)
    (x, y), tx, ty, total = cuda.grid(2), cuda.threadIdx.x, cuda.threadIdx.y, float32(0)
    for start in range(0, a.shape[1], TILE):
        left[ty, tx], right[ty, tx] = a[y, start + tx], b[start + ty, x]
        cuda.syncthreads()
        for k in range(TILE):
            total += left[ty, k] * right[k, tx]
        cuda.syncthreads()
    c[y, x] = total


@cuda.jit
def sums_by_shuffles(x, sums):
    of_warps, t, total = cuda.shared.array(32, float32), cuda.threadIdx.x, x[cuda.grid(1)]
    for distance in (16, 8, 4, 2, 1):
        total += cuda.shfl_down_sync(EVERY_LANE, total, distance)
    if cuda.laneid == 0:
        of_warps[t // 32] = total
    cuda.syncthreads()
    if t < 32:
        total = of_warps[t] if t < BLOCK // 32 else float32(0)
        for distance in (2, 1):
            total += cuda.shfl_down_sync(EVERY_LANE, total, distance)
        if t == 0:
            sums[cuda.blockIdx.x] = total


@cuda.jit
def sums_in_shared_memory(x, sums):
    tile, t, width = cuda.shared.array(BLOCK, float32), cuda.threadIdx.x, BLOCK // 2
    tile[t] = x[cuda.grid(1)]
    while width > 0:
        cuda.syncthreads()
        if t < width:
            tile[t] += tile[t + width]
        width //= 2
    if t == 0:
        sums[cuda.blockIdx.x] = tile[0]


def escape_counts(counts, turns):
    for row in range(counts.shape[0]):
        for column in range(counts.shape[1]):
            c, z, count = complex(column / 16 - 2, row / 16 - 1), 0j, 0
            while count < turns and z.real * z.real + z.imag * z.imag < 4:
                z, count = z * z + c, count + 1
            counts[row, column] = count
    return counts.sum()


def sum_of_squares(x):
    total = 0.0
    for i in numba.prange(len(x)):
        total += x[i] * x[i]
    return total


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def each_launch(launch: Callable[[], object]) -> float:
    """The simulator compiles nothing, and takes seconds, so it runs once."""
    first = seconds(launch)
    return first if sys.argv[1] == "numba" else statistics.median(seconds(launch) for _ in range(21))


def product() -> float:
    a, b, c = RNG.random((3, 48, 48), np.float32)
    taken = each_launch(lambda: tiled_product[(3, 3), (TILE, TILE)](a, b, c))
    np.testing.assert_allclose(c, a @ b, rtol=1e-5)
    return taken


def reduction() -> float:
    """The simulator has no shuffles."""
    kernel = sums_in_shared_memory if sys.argv[1] == "numba" else sums_by_shuffles
    x, sums = RNG.random(32 * BLOCK, np.float32), np.zeros(32, np.float32)
    taken = each_launch(lambda: kernel[32, BLOCK](x, sums))
    np.testing.assert_allclose(sums, x.reshape(32, -1).sum(1), rtol=1e-5)
    return taken


JOBS = {
    "product": product,
    "reduction": reduction,
    "escape_counts": lambda: seconds(lambda: numba.njit(escape_counts)(np.zeros((32, 48), int), 50)),
    "sum_of_squares": lambda: seconds(lambda: numba.njit(sum_of_squares)(np.ones(1000))),
    "parallel_sum_of_squares": lambda: seconds(lambda: numba.njit(sum_of_squares, parallel=True)(np.ones(1000))),
}
print(JOBS[sys.argv[2]]())
