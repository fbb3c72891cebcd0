"""The jobs as Triton's kernels on PyTorch's tensors, with fixed blocks. The matrix product is in full `f32`."""

import math
from functools import partial

import numpy as np
import torch
import triton
import triton.language as tl

from timing import Measurement, measured
from workloads import Workload

HAS_TILED_FORMS = False
# The elements of each program. A job whose elements each have a long loop gets one for each thread.
BLOCKS = {1: (1024,), 2: (8, 128)}
OWN_BLOCKS: dict[str, tuple[int, ...]] = {"mandelbrot": (8, 16), "matmul": (64, 64)}
OWN_BLOCKS |= dict.fromkeys(["vortex", "spmv", "collatz", "monte_carlo"], (128,))


@triton.jit
def ids(n: tl.tensor, BLOCK: tl.constexpr) -> tl.tensor:
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    return i, i < n


@triton.jit
def ids_2d(height: tl.tensor, width: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> tl.tensor:
    i = tl.program_id(1) * ROWS + tl.arange(0, ROWS)[:, None]
    j = tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    return i, j, (i < height) & (j < width)


@triton.jit
def saxpy(o: tl.tensor, x: tl.tensor, y: tl.tensor, a: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    i, inside = ids(n, BLOCK)
    tl.store(o + i, a * tl.load(x + i, inside) + tl.load(y + i, inside), inside)


@triton.jit
def axpb_sin(o: tl.tensor, x: tl.tensor, a: tl.float64, b: tl.float64, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    i, inside = ids(n, BLOCK)
    tl.store(o + i, a * tl.sin(tl.load(x + i, inside)) + b, inside)


@triton.jit
def normal_cdf(d: tl.tensor) -> tl.tensor:
    k = 1 / (1 + 0.2316419 * tl.abs(d))
    polynomial = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = 0.3989422804 * tl.exp(-0.5 * d * d) * polynomial
    return tl.where(d > 0, 1 - tail, tail)


@triton.jit
def black_scholes(
    call: tl.tensor,
    spots: tl.tensor,
    strikes: tl.tensor,
    terms: tl.tensor,
    rate: tl.tensor,
    sigma: tl.tensor,
    n: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    i, inside = ids(n, BLOCK)
    spot, strike, years = tl.load(spots + i, inside, 1), tl.load(strikes + i, inside, 1), tl.load(terms + i, inside, 1)
    spread = sigma * tl.sqrt(years)
    d = (tl.log(spot / strike) + (rate + 0.5 * sigma * sigma) * years) / spread
    tl.store(call + i, spot * normal_cdf(d) - strike * tl.exp(-rate * years) * normal_cdf(d - spread), inside)


@triton.jit
def mandelbrot(
    turns: tl.tensor,
    left: tl.tensor,
    top: tl.tensor,
    step: tl.tensor,
    limit: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    i, j, inside = ids_2d(height, width, ROWS, COLUMNS)
    cx, cy = left + step * j, top + step * i
    x, y = tl.zeros((ROWS, COLUMNS), tl.float32), tl.zeros((ROWS, COLUMNS), tl.float32)
    counts, going, turn = tl.zeros((ROWS, COLUMNS), tl.int32), inside, 0
    while (turn < limit) & (tl.max(going.to(tl.int32)) > 0):
        x, y = tl.where(going, x * x - y * y + cx, x), tl.where(going, 2 * x * y + cy, y)
        counts += going.to(tl.int32)
        going &= x * x + y * y <= 4
        turn += 1
    tl.store(turns + i * width + j, counts, inside)


@triton.jit
def vortex(
    u: tl.tensor, v: tl.tensor, x: tl.tensor, y: tl.tensor, gamma: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr
) -> None:
    i, inside = ids(n, BLOCK)
    xi, yi = tl.load(x + i, inside), tl.load(y + i, inside)
    ui, vi = tl.zeros((BLOCK,), tl.float64), tl.zeros((BLOCK,), tl.float64)
    for j in range(n):
        dx, dy = xi - tl.load(x + j), yi - tl.load(y + j)
        r2 = dx * dx + dy * dy
        swirl = tl.where(r2 >= 1e-14, tl.load(gamma + j) / (6.283185307179586 * r2), 0)
        ui -= swirl * dy
        vi += swirl * dx
    tl.store(u + i, ui, inside)
    tl.store(v + i, vi, inside)


@triton.jit
def stencil(
    o: tl.tensor, u: tl.tensor, height: tl.tensor, width: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr
) -> None:
    i, j, inside = ids_2d(height - 1, width - 1, ROWS, COLUMNS)
    inside &= (i > 0) & (j > 0)
    at = u + i * width + j
    total = tl.load(at, inside) + tl.load(at - width, inside) + tl.load(at + width, inside)
    tl.store(o + i * width + j, 0.2 * (total + tl.load(at - 1, inside) + tl.load(at + 1, inside)), inside)


@triton.jit
def matmul(
    c: tl.tensor, a: tl.tensor, b: tl.tensor, height: tl.tensor, n: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr
) -> None:
    """The matrices are square, and their side is a multiple of 16."""
    i, j, inside = ids_2d(height, n, ROWS, COLUMNS)
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, n, 16):
        k = start + tl.arange(0, 16)
        left, right = tl.load(a + i * n + k[None, :], i < height, 0), tl.load(b + k[:, None] * n + j, j < n, 0)
        total = tl.dot(left, right, total, input_precision="ieee")
    tl.store(c + i * n + j, total, inside)


@triton.jit
def spmv(
    o: tl.tensor,
    starts: tl.tensor,
    columns: tl.tensor,
    values: tl.tensor,
    x: tl.tensor,
    n: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    i, inside = ids(n, BLOCK)
    start, end = tl.load(starts + i, inside, 0), tl.load(starts + i + 1, inside, 0)
    total = tl.zeros((BLOCK,), tl.float64)
    for step in range(tl.max(end - start)):
        k = start + step
        total += tl.load(values + k, k < end, 0) * tl.load(x + tl.load(columns + k, k < end, 0))
    tl.store(o + i, total, inside)


@triton.jit
def collatz(steps: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    i, inside = ids(n, BLOCK)
    value, count = i.to(tl.int64) + 1, tl.zeros((BLOCK,), tl.int32)
    while tl.max(value) > 1:
        count += (value > 1).to(tl.int32)
        value = tl.where(value & 1 == 0, value >> 1, tl.where(value > 1, 3 * value + 1, value))
    tl.store(steps + i, count, inside)


@triton.jit
def pixel(image: tl.tensor, i: tl.tensor, j: tl.tensor, height: tl.tensor, width: tl.tensor) -> tl.tensor:
    row, column = tl.minimum(tl.maximum(i, 0), height - 1), tl.minimum(tl.maximum(j, 0), width - 1)
    return tl.load(image + row * width + column).to(tl.int32)


@triton.jit
def sobel(
    edges: tl.tensor, image: tl.tensor, height: tl.tensor, width: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr
) -> None:
    i, j, inside = ids_2d(height, width, ROWS, COLUMNS)
    falling = pixel(image, i + 1, j + 1, height, width) - pixel(image, i - 1, j - 1, height, width)
    rising = pixel(image, i - 1, j + 1, height, width) - pixel(image, i + 1, j - 1, height, width)
    across = falling + rising + 2 * (pixel(image, i, j + 1, height, width) - pixel(image, i, j - 1, height, width))
    along = falling - rising + 2 * (pixel(image, i + 1, j, height, width) - pixel(image, i - 1, j, height, width))
    tl.store(edges + i * width + j, tl.minimum(tl.abs(across) + tl.abs(along), 255).to(tl.uint8), inside)


@triton.jit
def lookup(o: tl.tensor, x: tl.tensor, table: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    i, inside = ids(n, BLOCK)
    position = tl.load(x + i, inside, 0)
    k = position.to(tl.int32)
    low = tl.load(table + k)
    tl.store(o + i, low + (position - k) * (tl.load(table + k + 1) - low), inside)


@triton.jit
def histogram(counts: tl.tensor, values: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    i, inside = ids(n, BLOCK)
    tl.atomic_add(counts + tl.load(values + i, inside, 0).to(tl.int32), 1, inside, sem="relaxed")


@triton.jit
def draw(state: tl.tensor) -> tl.tensor:
    state ^= state << 13
    state ^= state >> 17
    state ^= state << 5
    return state, (state >> 8).to(tl.float32) / 16777216


@triton.jit
def monte_carlo(distance: tl.tensor, seeds: tl.tensor, samples: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    i, inside = ids(n, BLOCK)
    state, total = tl.load(seeds + i, inside, 1), tl.zeros((BLOCK,), tl.float32)
    for _ in range(samples):
        state, x = draw(state)
        state, y = draw(state)
        total += tl.sqrt(x * x + y * y)
    tl.store(distance + i, total / samples, inside)


@triton.jit
def scatter_add(sums: tl.tensor, places: tl.tensor, values: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr) -> None:
    i, inside = ids(n, BLOCK)
    tl.atomic_add(sums + tl.load(places + i, inside, 0), tl.load(values + i, inside), inside, sem="relaxed")


def block_of(job: Workload) -> tuple[int, ...]:
    return OWN_BLOCKS.get(job.kernel) or BLOCKS[len(job.size)]


def measure(job: Workload) -> Measurement:
    # Triton's interpreter checks the kernels where there is no GPU.
    device = torch.cpu if triton.knobs.runtime.interpret else torch.cuda
    place = device.current_device()
    arguments = [torch.tensor(each, device=place) if each.ndim else each.item() for each in job.arguments]
    block = block_of(job)
    grid = tuple(math.ceil(size / items) for size, items in zip(job.size, block, strict=True))
    launch = partial(globals()[job.kernel][grid[::-1]], *arguments, *job.size, *block)

    def read() -> list[np.ndarray]:
        return [output.cpu().numpy().copy() for output in arguments[: len(job.outputs)]]

    return measured(launch, device.synchronize, read)
