"""The inputs of the kernels in `further_jobs.py`, and their answers."""

from types import ModuleType

import numpy as np

from workloads import Tensor, Workload, grown


def _collatz(xp: ModuleType, steps: Tensor) -> None:
    going, n = xp.arange(1, len(steps)), xp.arange(2, len(steps) + 1)
    steps[:] = 0
    while len(going):
        n = xp.where(n % 2 == 0, n // 2, 3 * n + 1)
        steps[going] += 1
        going, n = going[n != 1], n[n != 1]


def _sobel(xp: ModuleType, edges: Tensor, image: Tensor) -> None:
    padded = xp.pad(image.astype("int32"), 1, mode="edge")
    columns = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    rows = padded[:, :-2] + 2 * padded[:, 1:-1] + padded[:, 2:]
    edges[:] = xp.minimum(abs(columns[:, 2:] - columns[:, :-2]) + abs(rows[2:] - rows[:-2]), 255)


def _lookup(xp: ModuleType, o: Tensor, x: Tensor, table: Tensor) -> None:
    o[:] = xp.interp(x, xp.arange(len(table)), table)


def _histogram(xp: ModuleType, counts: Tensor, values: Tensor) -> None:
    counts += xp.bincount(values, minlength=len(counts))


def _monte_carlo(xp: ModuleType, distance: Tensor, seeds: Tensor, samples: np.int32) -> None:
    state = seeds.copy()

    def draw() -> Tensor:
        nonlocal state
        state ^= state << 13
        state ^= state >> 17
        state ^= state << 5
        return (state >> 8) * 2.0**-24

    distance[:] = sum(xp.hypot(draw(), draw()) for _ in range(samples)) / samples


def further_workloads(small: bool = False, scale: int = 1, sizes: tuple[int, ...] | None = None) -> dict[str, Workload]:
    """The arguments are those of `workloads`."""
    generator = np.random.default_rng(2)
    usual = (300, 70, 1000, 5000, 100, 20) if small else (1 << 18, 2048, 1 << 22, 1 << 23, 1 << 15, 512)
    sizes = sizes or usual
    starts, side, points, values, walkers, samples = map(grown, sizes, (scale, scale**0.5, scale, scale, scale, 1))
    image = generator.integers(0, 40, (side, side), np.uint8)
    table = generator.uniform(-1, 1, 4096).astype(np.float32)
    positions = generator.uniform(0, len(table) - 1.01, points).astype(np.float32)
    levels = generator.normal(128, 40, values).clip(0, 255).astype(np.uint8)
    seeds = generator.integers(1, 1 << 32, walkers, np.uint32)
    jobs = [
        Workload("collatz", [np.zeros(starts, np.int32)], [], _collatz),
        Workload("sobel", [np.zeros_like(image)], [image], _sobel),
        Workload("lookup", [np.zeros_like(positions)], [positions, table], _lookup),
        Workload("histogram", [np.zeros(256, np.int32)], [levels], _histogram, global_size=(values,)),
        Workload("monte_carlo", [np.zeros(walkers, np.float32)], [seeds, np.int32(samples)], _monte_carlo),
    ]
    return {job.kernel: job for job in jobs}
