"""Helpers, constants, and how names are found."""

import math as m
from math import floor as round_down
from math import tau

import numpy
import numpy as np
import pykern as pk
from pykern import Array, Array2D, f32, f64, global_id, i32, i64, kernel, private_array, u8

from harness import Case

WIDTH = 4
AREA = WIDTH * WIDTH + 1
LOW, HIGH = -1.5, 2**3
SCALE: float = tau / AREA
MASK = (1 << 64) - 1
SINGLE = f32(0.1)
ENABLED = WIDTH > 2 and not AREA < 0
ROOT = m.sqrt(AREA)
Real = f32
offset = 1000


def split(value, base=10):
    return value // base, value % base


def first_factor(n):
    for candidate in range(2, n):
        if n % candidate == 0:
            return candidate
    return n


def clamp(value, low=LOW, high=HIGH):
    return min(max(value, low), high)


def twice(value):
    value += value
    return value


def narrow(value: u8, scale: f32 = 0.1) -> i32:
    return value * scale * 77


def halved(value: float) -> float:
    return value / 2


def sorted_pair(a, b):
    if a <= b:
        return a, b
    return b, a


def forwarded(a, b):
    return sorted_pair(b, a)


def fill(cells, value):
    for k in range(len(cells)):
        if k > value:
            return
        cells[k] = value + k


def total_of(cells):
    total = cells[0]
    for k in range(1, len(cells)):
        total += cells[k]
    return total


def own_id():
    return global_id(0)


def scratch_sum(value):
    cells = private_array(3, i64)
    cells[value % 3] += value
    return total_of(cells)


def search(grid, wanted):
    for row in range(grid.shape[0]):
        column = 0
        while column < grid.shape[1]:
            if grid[row, column] == wanted:
                return row, column
            column += 1
    return -1, -1


def never_called():
    return {"only what a kernel reaches": ["is checked"]}


@kernel
def calls(x: Array[f64], k: Array[i32], out: Array2D[f64]):
    i = own_id()
    whole, rest = split(x[i], base=0.25)
    tens, ones = split(k[i])
    out[0, i] = whole + rest + tens * 100 + ones
    out[1, i] = first_factor(i + 2)
    out[2, i] = clamp(x[i] * 9) + clamp(x[i], high=0.5) * 10 + clamp(high=1.0, value=x[i], low=0.0) * 100
    out[3, i] = twice(u8(k[i])) + twice(twice(i)) * 1000.0 + twice(f32(x[i]) * 0.1)
    out[4, i] = twice(i) + i
    out[5, i] = narrow(k[i]) + narrow(x[i] * 99, scale=x[i])
    out[6, i] = halved(k[i]) * f32(0.1)
    low, high = forwarded(x[i], 1 - x[i])
    out[7, i] = high - low * 3
    out[8, i] = scratch_sum(i) + scratch_sum(i + 1)
    _, out[9, i] = split(i, 3)
    if i % 3 and first_factor(i) > 2:
        out[10, i] = 1


@kernel
def array_arguments(out: Array2D[i32], grid: Array2D[i32], sums: Array2D[i64]):
    i = global_id(0)
    cells = private_array(5, i32)
    square = private_array((2, 3), f32)
    fill(cells, i)
    fill(out[i], i % 7)
    fill(square[i % 2], i)
    sums[0, i] = total_of(cells)
    sums[1, i] = total_of(out[i])
    sums[2, i] = total_of(grid[-1 - i % 3])
    sums[3, i] = total_of(square[0]) * 100 + total_of(square[1])
    sums[4, i], sums[5, i] = search(grid, i)


@pk.kernel
def constants(out: pk.Array2D[numpy.float64], x: Array[Real], y: "Array[np.uint64]"):
    i = pk.global_id(0)
    cells = private_array(WIDTH + 1, Real)
    out[0, i] = x[i] * SCALE + AREA
    out[1, i] = (y[i] * 3 & MASK) >> 40
    out[2, i] = SINGLE * i + len(cells)
    out[3, i] = LOW if ENABLED else HIGH
    out[4, i] = ROOT + m.pi + round_down(x[i] * 9) + numpy.sqrt(x[i])
    out[5, i] = Real(i) / 3
    # A name that is bound nowhere comes from the vocabulary or from `math`.
    out[6, i] = sqrt(x[i]) + pi + i16(i * 1000) + global_size(0)
    out[7, i] = with_own_offset(i) + offset


def with_own_offset(tau):
    offset = 5
    min = tau + offset
    return min


def round(value):
    """Hides the built-in."""
    return value + 0.5


@kernel
def hidden_built_in(x: Array[f64]):
    x[global_id(0)] = round(x[global_id(0)])


@kernel
def scalar_parameters(out: Array[f64], x: f32, a: u8, b: i64, c: int, d: float, e: bool, f: pk.f16, g: int = -4):
    out[0] = x * 0.1
    out[1] = a + a
    out[2] = b % 1000
    out[3] = a + c
    out[4] = x * d
    out[5] = e + e
    out[6] = f * f
    out[7] = g
    c = c * 2
    out[8] = c


@kernel
def complex_parameters(out: Array[pk.c128], narrow: pk.c64, wide: pk.c128):
    out[0] = narrow * 0.1
    out[1] = wide + narrow


def cases():
    random = np.random.default_rng(3)
    yield Case(calls, random.random(45), i32(range(-220, 230, 10)), np.zeros((11, 45)))
    grid = i32(random.integers(0, 30, (3, 6)))
    yield Case(array_arguments, np.zeros((35, 5), i32), grid, np.zeros((6, 35), i64), size=35)
    yield Case(constants, np.zeros((8, 40)), random.random(40, f32), random.integers(0, 2**64, 40, np.uint64), size=40)
    yield Case(hidden_built_in, random.random(9))
    yield Case(
        scalar_parameters, np.zeros(9), f32(0.3), u8(200), i64(-(2**63)), 100, 0.7, True, np.float16(0.1), size=1
    )
    yield Case(complex_parameters, np.zeros(2, complex), 0.1 + 0.2j, -0.3j, size=1)
