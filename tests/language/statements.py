"""Branches, loops and variables, with neighbouring work-items on different paths."""

import math

import numpy as np
from pykern import Array, Array2D, f16, f32, f64, global_id, i8, i32, i64, kernel, private_array, u8, u32, u64

from harness import Case


@kernel
def ranges(steps: Array[i32], top: i64, out: Array2D[i64]):
    i = global_id(0)
    for k in range(i - 10, 10 - i, steps[i]):
        out[0, i] = out[0, i] * 2 + k
    k = -1
    for k in range(i % 4):
        pass
    out[1, i] = k
    n = i % 6
    for k in range(n):
        k += 3
        n += 1
        out[2, i] += k * 100 + n
    for k in range(top - i, top, 3):
        out[3, i] += 1 + k % 2
    for k in range(-top + i, -top - 1, -5):
        out[4, i] += 1
    for k in range(-top, top, top - i):
        out[5, i] += 1
    for k in range(i, 0, -3):
        out[6, i] += k
    for k in range(u8(250), u8(255), u8(i % 4 + 3)):
        out[7, i] += k * 10
    step = steps[i]
    for k in range(0, 9 * step, step):
        step = -step
        out[8, i] += k
    for k in range(3):
        for k in range(k + i % 2):
            out[9, i] += k + 1
        out[9, i] += k * 100
    for k in range(5, 5):
        out[10, i] = 1
    for k in range(2**31 - 2, 2**31 + i % 3):
        out[11, i] += k
    for k in range(4):
        pass
    out[12, i] = k


@kernel
def jumps(wanted: Array[i32], out: Array2D[i64]):
    i = global_id(0)
    for k in range(len(wanted)):
        if wanted[k] == i:
            out[0, i] = k
            break
    else:
        out[0, i] = -1
    out[1, i] = k
    n = i
    while n > 0:
        n -= 3
        if n % 7 == 0:
            break
    else:
        n -= 100
    out[2, i] = n
    for outer in range(5):
        for inner in range(outer):
            if (inner + i) % 5 == 0:
                break
        else:
            # These belong to the outer loop.
            if (outer + i) % 7 == 0:
                break
            continue
        out[3, i] += outer
    else:
        out[3, i] += 100
    for k in range(0):
        break
    else:
        out[4, i] = 1
    while False:
        out[4, i] = 2
    total = row = 0
    while True:
        row += 1
        if row % 3 == i % 3:
            continue
        for column in range(row):
            if column > i % 5:
                break
            if (column + i) % 2:
                continue
            total += column * row
        if row > i % 11:
            break
        if total > 40:
            return
    out[5, i] = total
    n = i + 1
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        out[6, i] += 1
    return
    out[7, i] = 1


@kernel
def loops_over_arrays(out: Array2D[i64], x: Array[i32], grid: Array2D[i32]):
    i = global_id(0)
    for value in x:
        out[0, i] += value * i
    for k, value in enumerate(x):
        if k == i:
            continue
        out[1, i] += k * value
    for k, value in enumerate(x, 10):
        out[2, i] += k * value
    for row in grid:
        for value in row:
            out[3, i] = out[3, i] * 3 + value
    for k, row in enumerate(grid):
        out[4, i] += row[i % len(row)] * k
    for value in grid[i % 3]:
        if value > i:
            break
    else:
        value = i32(-1)
    out[5, i] = value
    cells = private_array(4, i32)
    for k, value in enumerate(cells):
        # The loop sees what its body stores.
        cells[(k + 1) % 4] = value + i
    out[6, i] = cells[0]


@kernel
def branches(x: Array[f64], out: Array2D[f64]):
    """A docstring, and below it a string as a statement."""
    i = global_id(0)
    "nothing"
    if x[i] > 0.5:
        kept = x[i]
        weight = 2
    else:
        weight = 0.5
    out[0, i] = weight * kept if x[i] > 0.5 else weight
    if weight == 2:
        out[1, i] = kept
    for k in range(3):
        if k:
            out[2, i] += previous
        previous = x[i] + k
    if i % 4 == 0:
        pass
    elif i % 4 == 1:
        out[3, i] = 1
    elif x[i] < 0.3:
        if i > 20:
            out[3, i] = 2
    else:
        out[3, i] = 3
    if x[i] * math.nan:
        out[4, i] = 1
    if -0.0 * x[i]:
        out[4, i] = 2
    if i << 32:
        out[5, i] = 1
    assert 0 <= x[i] < 1
    assert i >= 0, "ids are not negative"


@kernel
def augmented(x: Array[i32], out: Array2D[i64], real: Array2D[f32]):
    i = global_id(0)
    v = x[i]
    v += 5
    v *= 123456789
    v -= 3
    v //= -7
    v %= 100003
    v **= 3
    v <<= 2
    v >>= 1
    v &= ~5
    v |= 64
    v ^= 0x55
    out[0, i] = v
    out[1, i] += x[i]
    out[1, i] **= 2
    out[1, i] //= -3
    out[1, i] %= 11
    out[1, i] <<= 3
    out[1, i] ^= i
    out[2, i] += x[i] * 0.3
    out[2, i] /= 2
    v /= 7
    real[0, i] += v
    real[1, i] -= 0.1
    real[1, i] /= x[i]
    real[2, i] //= 0.3
    real[2, i] %= -2


@kernel
def changing_types(x: Array[f32], a: Array[u32], out: Array2D[f64]):
    i = global_id(0)
    total = 0
    for k in range(i + 1):
        total += x[k]
    out[0, i] = total
    h = a[i] * 2654435761
    h = h ^ (h >> 16)
    h = h / 4294967296.0
    out[1, i] = h
    h = x[i]
    out[2, i] = h * 0.1
    mean = 0.0
    for k in range(3):
        mean = mean + x[k] / (k + 1)
    out[3, i] = mean * 0.1
    # The type of `late` is known only after that of `early`, which is assigned below it.
    early = late = 0
    for k in range(4):
        late = early
        early = x[i] + k
    out[4, i] = late * 0.1
    total = lost = f32(0)
    for k in range(len(x)):
        term = x[k] * x[k] - lost
        bigger = total + term
        lost = (bigger - total) - term
        total = bigger
    out[5, i] = total
    third = 1 / 3
    out[6, i] = x[i] * third
    out[7, i] = f64(x[i]) * third


@kernel
def typed_places(
    x: Array[f64], wild: Array[f64], out: Array2D[f64], small: Array2D[i8], flags: Array[bool], big: Array[u64]
):
    i = global_id(0)
    single: f32 = 0
    single += x[i]
    out[0, i] = single
    whole: i32 = x[i]
    out[1, i] = whole
    whole = x[i] / 7
    whole *= 1.5
    out[2, i] = whole
    byte: u8 = i * 37 % 256
    byte += i32(200)
    out[3, i] = byte
    plain: int = x[i]
    loose: float = i
    truth: bool = x[i]
    out[4, i] = plain // 3
    out[5, i] = loose * f32(0.1)
    out[6, i] = truth + truth
    half: f16
    half, whole = x[i], i / 2
    out[7, i] = half + 0.1
    out[8, i] = half + whole
    for k in range(3):
        fresh: i32 = 0
        fresh += k
        cells = private_array(2, f32)
        cells[k % 2] += x[i]
        out[9, i] += fresh + cells[0]
    small[0, i] = x[i]
    small[1, i] = i32(i * 50)
    small[2, i] = x[i] > 0
    flags[i] = wild[i]
    big[i] = wild[i] if i % 2 else f32(-1)
    big[i] -= i


@kernel
def wide_literals(out: Array[u64], seed: u64):
    i = global_id(0)
    z = seed + u64(i) * 0x9E3779B97F4A7C15
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    out[i] = (z ^ (z >> 31)) & (1 << 64) - 1


@kernel
def started_within_the_loop(x: Array2D[f32]):
    i = global_id(0)
    for k in range(x.shape[1]):
        if k == 0:
            total = 1
        else:
            larger = total + x[i, k]
            total = larger
        x[i, k] = total


def cases():
    random = np.random.default_rng(2)
    yield Case(ranges, i32([1, -1, 3, -4] * 6), i64(2**63 - 1), np.zeros((13, 24), i64))
    yield Case(jumps, i32([5, 33, 5, 0, 17]), np.zeros((8, 131), i64), size=131)
    yield Case(loops_over_arrays, np.zeros((7, 19), i64), i32([4, -2, 9]), i32(random.integers(0, 20, (3, 5))), size=19)
    yield Case(started_within_the_loop, f32(range(60)).reshape(20, 3), size=20)
    yield Case(branches, random.random(50), np.zeros((6, 50)))
    yield Case(augmented, i32(range(-20, 21)), np.ones((3, 41), i64), random.random((3, 41), f32))
    yield Case(changing_types, random.random(67, f32), np.arange(67, dtype=u32), np.zeros((8, 67)))
    x = f64(
        [0, 0.25, -0.9, 1.9, -1.9, 127.9, 128, -129, 3e9, -3e9, 1e19, 1e300, math.inf, -math.inf, math.nan, 0.1, 77]
    )
    results = np.zeros((10, 17)), np.zeros((3, 17), i8), np.zeros(17, bool), np.zeros(17, u64)
    yield Case(typed_places, np.nan_to_num(x).clip(-128.9, 127.9), x, *results)
    yield Case(wide_literals, np.zeros(70, u64), u64(2**63 + 12345))
