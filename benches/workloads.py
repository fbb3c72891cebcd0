"""The inputs of the kernels in `jobs.py`, and their answers as array code that NumPy and CuPy both run."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

# An array of any library's, or a NumPy scalar.
Tensor = Any


@dataclass(frozen=True)
class Workload:
    """One launch. The kernel takes the outputs, which start at zero, then the inputs."""

    kernel: str
    outputs: list[np.ndarray]
    inputs: list[Tensor]
    # Takes `numpy` or `cupy`, the outputs and the inputs, and fills the outputs.
    compute: Callable[..., None]
    local_size: tuple[int, ...] | None = None
    # The share of elements that may differ, where one rounding can change the result.
    chaotic_share: float = 0.0
    # The default is the first output's shape.
    global_size: tuple[int, ...] | None = None

    @property
    def size(self) -> tuple[int, ...]:
        return self.global_size or self.outputs[0].shape

    @property
    def arguments(self) -> list[Tensor]:
        return [*self.outputs, *self.inputs]

    def answers(self) -> list[np.ndarray]:
        outputs = [output.copy() for output in self.outputs]
        self.compute(np, *outputs, *self.inputs)
        return outputs

    def agrees(self, results: list[np.ndarray], answers: list[np.ndarray]) -> bool:
        def close(got: np.ndarray, want: np.ndarray) -> bool:
            tolerance = {"float32": 1e-5, "float64": 1e-11}.get(want.dtype.name, 0) * np.abs(want).max()
            return got.shape == want.shape and float(np.mean(~(np.abs(got - want) <= tolerance))) <= self.chaotic_share

        return all(close(got, want) for got, want in zip(results, answers, strict=True))


def _saxpy(xp: ModuleType, o: Tensor, x: Tensor, y: Tensor, a: np.float32) -> None:
    xp.add(x * a, y, out=o)


def _axpb_sin(xp: ModuleType, o: Tensor, x: Tensor, a: np.float64, b: np.float64) -> None:
    xp.add(xp.sin(x) * a, b, out=o)


def _black_scholes(
    xp: ModuleType, call: Tensor, spot: Tensor, strike: Tensor, years: Tensor, rate: np.float32, sigma: np.float32
) -> None:
    def normal_cdf(d: Tensor) -> Tensor:
        k = 1 / (1 + 0.2316419 * abs(d))
        polynomial = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
        tail = 0.3989422804 * xp.exp(-0.5 * d * d) * polynomial
        return xp.where(d > 0, 1 - tail, tail)

    spread = xp.sqrt(years) * sigma
    d = (xp.log(spot / strike) + years * (rate + 0.5 * sigma * sigma)) / spread
    call[:] = spot * normal_cdf(d) - strike * xp.exp(years * -rate) * normal_cdf(d - spread)


def _mandelbrot(
    xp: ModuleType, turns: Tensor, left: np.float32, top: np.float32, step: np.float32, limit: np.int32
) -> None:
    cx = xp.arange(turns.shape[1], dtype="float32") * step + left
    cy = xp.arange(turns.shape[0], dtype="float32")[:, None] * step + top
    x = y = xp.zeros(turns.shape, "float32")
    turns[:] = 0
    for _ in range(limit):
        inside = x * x + y * y <= 4
        x, y = xp.where(inside, x * x - y * y + cx, x), xp.where(inside, 2 * x * y + cy, y)
        turns += inside


def _vortex(xp: ModuleType, u: Tensor, v: Tensor, x: Tensor, y: Tensor, gamma: Tensor) -> None:
    # All the pairs would not fit in memory. NumPy takes what a core's cache holds, and a GPU far more.
    step = max(1, (1 << 16 if xp is np else 1 << 25) // len(x))

    def fill(start: int) -> None:
        rows = slice(start, start + step)
        dx, dy = x[rows, None] - x, y[rows, None] - y
        r2 = dx * dx + dy * dy
        swirl = gamma / (2 * math.pi * xp.where(r2 >= 1e-14, r2, math.inf))
        u[rows], v[rows] = -(swirl * dy).sum(axis=1), (swirl * dx).sum(axis=1)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list((pool.map if xp is np else map)(fill, range(0, len(x), step)))


def _stencil(xp: ModuleType, o: Tensor, u: Tensor) -> None:
    o[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def _matmul(xp: ModuleType, c: Tensor, a: Tensor, b: Tensor) -> None:
    xp.matmul(a, b, out=c)


def _spmv(xp: ModuleType, o: Tensor, starts: Tensor, columns: Tensor, values: Tensor, x: Tensor) -> None:
    rows = xp.searchsorted(starts, xp.arange(len(values), dtype="int32"), side="right") - 1
    o[:] = xp.bincount(rows, weights=values * x[columns])


def grown(size: int, factor: float, multiple: int = 1) -> int:
    return round(size * factor / multiple) * multiple


def workloads(small: bool = False, scale: int = 1, sizes: tuple[int, ...] | None = None) -> dict[str, Workload]:
    """The ten jobs, and `launch`, which is too small to take any time but its launch's.

    `small` is for trying them. `scale` multiplies each one's work, as nearly as its shape allows. `sizes` replaces
    the usual ones.
    """
    generator = np.random.default_rng(1)
    f32, f64 = np.float32, np.float64

    def uniform(shape: int | tuple[int, int], dtype: type, low: float = -1, high: float = 1) -> np.ndarray:
        return generator.uniform(low, high, shape).astype(dtype)

    def saxpy(n: int) -> Workload:
        return Workload("saxpy", [np.zeros(n, f32)], [uniform(n, f32), uniform(n, f32), f32(2.5)], _saxpy)

    usual = (1000, 1000, 24, 256, 40, 32, 300) if small else (1 << 24, 1 << 21, 768, 4096, 2048, 512, 1 << 18)
    sizes = sizes or usual
    roots, multiples = (1, 1, 2, 2, 2, 3, 1), (1, 1, 3, 128, 1, 16, 1)
    long, n, height, vortices, plate, side, rows = map(grown, sizes, (scale ** (1 / root) for root in roots), multiples)
    options = [uniform(n, f32, 5, 30), uniform(n, f32, 1, 100), uniform(n, f32, 0.25, 10), f32(0.02), f32(0.3)]
    window = [f32(-2.2), f32(-1.2), f32(2.4 / height), np.int32(256)]
    picture = np.zeros((height, height * 4 // 3), np.int32)
    velocities = [np.zeros(vortices), np.zeros(vortices)]
    field = [uniform(vortices, f64) for _ in range(3)]
    product, factors = [np.zeros((side, side), f32)], [uniform((side, side), f32) for _ in range(2)]
    lengths = generator.integers(4, 29, rows)
    starts = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    columns = (np.repeat(np.arange(rows), lengths) + generator.integers(-64, 65, starts[-1])).clip(0, rows - 1)
    matrix = [starts, columns.astype(np.int32), uniform(len(columns), f64)]
    jobs = [
        saxpy(long),
        Workload("axpb_sin", [np.zeros(n)], [uniform(n, f64, -10, 10), f64(2.5), f64(0.5)], _axpb_sin),
        Workload("black_scholes", [np.zeros(n, f32)], options, _black_scholes),
        Workload("mandelbrot", [picture], window, _mandelbrot, chaotic_share=0.02),
        Workload("vortex", velocities, field, _vortex),
        Workload("vortex_tiled", velocities, field, _vortex, local_size=(128,)),
        Workload("stencil", [np.zeros((plate, plate), f32)], [uniform((plate, plate), f32)], _stencil),
        Workload("matmul", product, factors, _matmul),
        Workload("matmul_tiled", product, factors, _matmul, local_size=(16, 16)),
        Workload("spmv", [np.zeros(rows)], [*matrix, uniform(rows, f64)], _spmv),
    ]
    return {job.kernel: job for job in jobs} | {"launch": saxpy(32)}
