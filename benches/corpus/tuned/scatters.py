"""Scatters. Their outputs grow from run to run, which does not change the work."""

import math

import numpy as np

from words import atomic_add, atomic_max, f64, i32, ints, job, rand, zeros


@job(
    lambda: ((150001,), [zeros(45, 45, 45, dtype=f64), rand(150001, 3, dtype=f64), rand(150001, dtype=f64)], 1e-12),
    atomics=True,
)
def cloud_in_cell(p, density, positions, masses):
    nx, ny, nz = density.shape
    x, y, z = positions[p, 0] * nx, positions[p, 1] * ny, positions[p, 2] * nz
    i, j, k = math.floor(x), math.floor(y), math.floor(z)
    for a in range(2):
        for b in range(2):
            for c in range(2):
                weight = (1 - abs(x - i - a)) * (1 - abs(y - j - b)) * (1 - abs(z - k - c))
                atomic_add(density, ((i + a) % nx, (j + b) % ny, (k + c) % nz), masses[p] * weight)


@job(
    lambda: (
        (1500000,),
        [zeros(500, 600, dtype=i32), rand(1500000, dtype=f64), rand(1500000, dtype=f64, seed=2), 0.02, 0.97],
        1e-2,
    ),
    atomics=True,
)
def histogram_2d(i, counts, x, y, low, high):
    if low <= x[i] < high and low <= y[i] < high:
        row = int((x[i] - low) / (high - low) * counts.shape[0])
        column = int((y[i] - low) / (high - low) * counts.shape[1])
        atomic_add(counts, (row, column), 1)


@job(lambda: ((120000, 20), [zeros(3001, 20), np.sort(ints(3001, 120000)), rand(120000, 20)], 1e-5), atomics=True)
def segment_sum(i, j, out, segments, values):
    atomic_add(out, (segments[i], j), values[i, j])


# Only the first run raises any maximum, but even there just one value in seventy does.
@job(lambda: ((2000003,), [zeros(4099), ints(4099, 2000003), rand(2000003)], 0), atomics=True)
def scatter_max(i, out, groups, values):
    atomic_max(out, groups[i], values[i])
