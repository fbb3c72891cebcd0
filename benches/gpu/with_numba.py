"""The jobs as Numba's CUDA kernels. Numba takes a literal for 64 bits, so those of `f32` code are wrapped."""

import math
import warnings

import numpy as np
from numba import cuda, float32, float64, int32, uint32

from timing import Measurement, measured
from workloads import Tensor, Workload

GROUP = 128
TILE = 16
BLOCKS = {1: (128,), 2: (8, 32)}

warnings.filterwarnings("ignore", message=".*Grid size")
# To compile anything, numba-cuda 0.30 needs this name, which NumPy 2.5 has dropped.
vars(np).setdefault("row_stack", np.vstack)


@cuda.jit
def saxpy(o: Tensor, x: Tensor, y: Tensor, a: float) -> None:
    i = cuda.grid(1)
    if i < len(o):
        o[i] = a * x[i] + y[i]


@cuda.jit
def axpb_sin(o: Tensor, x: Tensor, a: float, b: float) -> None:
    i = cuda.grid(1)
    if i < len(o):
        o[i] = a * math.sin(x[i]) + b


@cuda.jit(device=True)
def normal_cdf(d: float) -> float:
    k = float32(1) / (float32(1) + float32(0.2316419) * abs(d))
    high = float32(1.781477937) + k * (float32(-1.821255978) + k * float32(1.330274429))
    polynomial = k * (float32(0.31938153) + k * (float32(-0.356563782) + k * high))
    tail = float32(0.3989422804) * math.exp(float32(-0.5) * d * d) * polynomial
    return float32(1) - tail if d > float32(0) else tail


@cuda.jit
def black_scholes(call: Tensor, spot: Tensor, strike: Tensor, years: Tensor, rate: float, sigma: float) -> None:
    i = cuda.grid(1)
    if i < len(call):
        spread = sigma * math.sqrt(years[i])
        d = (math.log(spot[i] / strike[i]) + (rate + float32(0.5) * sigma * sigma) * years[i]) / spread
        call[i] = spot[i] * normal_cdf(d) - strike[i] * math.exp(-rate * years[i]) * normal_cdf(d - spread)


@cuda.jit
def mandelbrot(turns: Tensor, left: float, top: float, step: float, limit: int) -> None:
    j, i = cuda.grid(2)
    if i < turns.shape[0] and j < turns.shape[1]:
        cx, cy = left + step * float32(j), top + step * float32(i)
        x, y = float32(0), float32(0)
        n = 0
        while n < limit and x * x + y * y <= float32(4):
            x, y = x * x - y * y + cx, float32(2) * x * y + cy
            n += 1
        turns[i, j] = n


@cuda.jit(device=True)
def add_induced(dx: float, dy: float, gamma: float, u: float, v: float) -> tuple[float, float]:
    r2 = dx * dx + dy * dy
    if r2 < 1e-14:
        return u, v
    swirl = gamma / (2 * math.pi * r2)
    return u - swirl * dy, v + swirl * dx


@cuda.jit
def vortex(u: Tensor, v: Tensor, x: Tensor, y: Tensor, gamma: Tensor) -> None:
    i = cuda.grid(1)
    if i < len(u):
        xi, yi, ui, vi = x[i], y[i], 0.0, 0.0
        for j in range(len(x)):
            ui, vi = add_induced(xi - x[j], yi - y[j], gamma[j], ui, vi)
        u[i], v[i] = ui, vi


@cuda.jit
def vortex_tiled(u: Tensor, v: Tensor, x: Tensor, y: Tensor, gamma: Tensor) -> None:
    tile = cuda.shared.array((3, GROUP), float64)
    i, mine = cuda.grid(1), cuda.threadIdx.x
    xi, yi, ui, vi = x[i], y[i], 0.0, 0.0
    for start in range(0, len(x), GROUP):
        tile[0, mine], tile[1, mine], tile[2, mine] = x[start + mine], y[start + mine], gamma[start + mine]
        cuda.syncthreads()
        for j in range(GROUP):
            ui, vi = add_induced(xi - tile[0, j], yi - tile[1, j], tile[2, j], ui, vi)
        cuda.syncthreads()
    u[i], v[i] = ui, vi


@cuda.jit
def stencil(o: Tensor, u: Tensor) -> None:
    j, i = cuda.grid(2)
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        o[i, j] = float32(0.2) * (u[i, j] + u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


@cuda.jit
def matmul(c: Tensor, a: Tensor, b: Tensor) -> None:
    j, i = cuda.grid(2)
    if i < c.shape[0] and j < c.shape[1]:
        total = float32(0)
        for k in range(a.shape[1]):
            total += a[i, k] * b[k, j]
        c[i, j] = total


@cuda.jit
def matmul_tiled(c: Tensor, a: Tensor, b: Tensor) -> None:
    tile_a = cuda.shared.array((TILE, TILE), float32)
    tile_b = cuda.shared.array((TILE, TILE), float32)
    j, i = cuda.grid(2)
    row, column = cuda.threadIdx.y, cuda.threadIdx.x
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        tile_a[row, column] = a[i, start + column]
        tile_b[row, column] = b[start + row, j]
        cuda.syncthreads()
        for k in range(TILE):
            total += tile_a[row, k] * tile_b[k, column]
        cuda.syncthreads()
    c[i, j] = total


@cuda.jit
def spmv(o: Tensor, starts: Tensor, columns: Tensor, values: Tensor, x: Tensor) -> None:
    i = cuda.grid(1)
    if i < len(o):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * x[columns[k]]
        o[i] = total


@cuda.jit
def collatz(steps: Tensor) -> None:
    i = cuda.grid(1)
    if i < len(steps):
        n, count = i + 1, 0
        while n != 1:
            n = 3 * n + 1 if n & 1 else n >> 1
            count += 1
        steps[i] = count


@cuda.jit
def sobel(edges: Tensor, image: Tensor) -> None:
    j, i = cuda.grid(2)
    if i < image.shape[0] and j < image.shape[1]:
        up, down = max(i - 1, 0), min(i + 1, image.shape[0] - 1)
        left, right = max(j - 1, 0), min(j + 1, image.shape[1] - 1)
        a, b, c = int32(image[up, left]), int32(image[up, j]), int32(image[up, right])
        d, f = int32(image[i, left]), int32(image[i, right])
        g, h, k = int32(image[down, left]), int32(image[down, j]), int32(image[down, right])
        edges[i, j] = min(abs(c + 2 * f + k - a - 2 * d - g) + abs(g + 2 * h + k - a - 2 * b - c), 255)


@cuda.jit
def lookup(o: Tensor, x: Tensor, table: Tensor) -> None:
    i = cuda.grid(1)
    if i < len(o):
        k = int32(x[i])
        o[i] = table[k] + (x[i] - float32(k)) * (table[k + 1] - table[k])


@cuda.jit
def histogram(counts: Tensor, values: Tensor) -> None:
    i = cuda.grid(1)
    if i < len(values):
        cuda.atomic.add(counts, values[i], 1)


@cuda.jit(device=True)
def xorshift(state: int) -> int:
    state = uint32(state ^ (state << uint32(13)))
    state = uint32(state ^ (state >> uint32(17)))
    return uint32(state ^ (state << uint32(5)))


@cuda.jit
def monte_carlo(distance: Tensor, seeds: Tensor, samples: int) -> None:
    i = cuda.grid(1)
    if i < len(distance):
        state, total = seeds[i], float32(0)
        for _ in range(samples):
            state = xorshift(state)
            x = float32(uint32(state >> uint32(8))) * float32(2.0**-24)
            state = xorshift(state)
            y = float32(uint32(state >> uint32(8))) * float32(2.0**-24)
            total += math.sqrt(x * x + y * y)
        distance[i] = total / float32(samples)


@cuda.jit
def scatter_add(sums: Tensor, places: Tensor, values: Tensor) -> None:
    i = cuda.grid(1)
    if i < len(values):
        cuda.atomic.add(sums, places[i], values[i])


def measure(job: Workload) -> Measurement:
    arguments = [cuda.to_device(value) if isinstance(value, np.ndarray) else value for value in job.arguments]
    block = job.local_size or BLOCKS[len(job.size)]
    grid = tuple(math.ceil(size / items) for size, items in zip(job.size, block, strict=True))
    launcher = globals()[job.kernel][grid[::-1], block[::-1]]
    return measured(
        lambda: launcher(*arguments),
        cuda.synchronize,
        lambda: [output.copy_to_host() for output in arguments[: len(job.outputs)]],
    )
