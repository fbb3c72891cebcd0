"""`zip`, `reversed`, `np.ndindex` and their kin, generator expressions, and the functions that consume them."""

import itertools
import math

import numpy as np
from pykern import Array, Array2D, f32, f64, global_id, i32, i64, kernel, local_barrier, u8

from harness import Case

OFFSETS = tuple((a, b) for a in (-1, 0, 1) for b in (-1, 0, 1) if (a, b) != (0, 0))
SQUARES = [k * k for k in range(40)]
TOTAL = sum(SQUARES) + max(k % 7 for k in range(100)) + math.prod((2, 3, 4)) + all(k >= 0 for k in SQUARES)


@kernel
def zipped(out: Array2D[i64], a: Array[i32], b: Array[i64], rows: Array2D[i32]):
    i = global_id(0)
    n = i - 3
    for p, q in zip(a, b):  # noqa: B905
        out[0, i] = out[0, i] * 3 + p * q + i
    for k, (p, q, step) in enumerate(zip(reversed(a), range(n, 9), range(20, n, -3), strict=False), i):
        n += 2
        if p == i:
            continue
        out[1, i] = out[1, i] * 3 + k * p + q * step
    for p, q in zip(a, b, strict=True):
        if p == a[i % 5] + q * 0:
            break
    else:
        out[2, i] = -1
    for (k, row), (da, db) in zip(enumerate(rows), OFFSETS):  # noqa: B905
        out[2, i] = out[2, i] * 3 + k * row[da] + db
    for j, (k, v) in enumerate(enumerate(reversed((i, 2, 7)), 4)):
        out[3, i] = out[3, i] * 50 + j * k + v
    for p, q in zip(*(rows[0], rows[i % 3]), strict=True):
        out[4, i] += p * q


@kernel
def backward(out: Array2D[i64], rows: Array2D[i32]):
    i = global_id(0)
    n, step = i - 4, i % 7 - 3 or 5
    for k in reversed(range(n)):
        n -= 1
        out[0, i] = out[0, i] * 2 + k
    for k in reversed(range(-5, i - 9, step)):
        out[1, i] = out[1, i] * 2 + k
    for k in reversed(range(i, 2, -1)):
        out[2, i] = out[2, i] * 2 + k
    for k in reversed(range(1, 12, 3)):
        out[3, i] = out[3, i] * 20 + k
    for row in reversed(rows):
        for v in reversed(row):
            out[4, i] = out[4, i] * 2 + v


@kernel
def nests(out: Array2D[i64], rows: Array2D[i32]):
    i = global_id(0)
    n = i % 4
    for a, b, c in np.ndindex(n, 3, i % 3):
        n += 1
        if a + b == 3:
            continue
        if a * b + c == i % 5 + 1:
            break
        out[0, i] = out[0, i] * 3 + a * 4 + b * 2 + c
    else:
        out[0, i] = -out[0, i] - 1
    for k, at in enumerate(np.ndindex(rows.shape), 1):
        if k == i:
            break
        out[1, i] += k * rows[at]
    for a, b in itertools.product((-1, 1), range(i % 3, 4)):
        out[2, i] = out[2, i] * 3 + a * b
    for a, b in itertools.product(range(-1, 2), repeat=2):
        out[3, i] = out[3, i] * 3 + a - 2 * b
    for (a, b), v in zip(np.ndindex(i % 3, 2), rows[0]):  # noqa: B905
        out[4, i] = out[4, i] * 7 + a * v + b


def doubled(v):
    return 2 * v


def negated(v):
    return -v


@kernel
def unlike_items(out: Array2D[i64], a: Array[i32], b: Array[i64]):
    i = global_id(0)
    total = 0
    for k, array in enumerate((a, b, a)):
        if array[k] == i:
            continue
        for v in array:
            total += v
        if total % 7 == i % 7:
            break
    else:
        total = -total
    out[0, i] = total
    for function, v in ((doubled, i), (negated, a[1]), (abs, -3)):
        out[1, i] = out[1, i] * 100 + function(v)
    for square in SQUARES:
        out[2, i] += square * (square > i)
    for _ in ():
        out[3, i] = 1


@kernel
def reductions(ints: Array2D[i64], floats: Array2D[f64], x: Array[f32], rows: Array2D[i32]):
    i = global_id(0)
    k = 100 + i
    ints[0, i] = sum(k * k for k in range(i)) + k + sum(range(i), 5) + sum(rows[i % 3], start=i) + TOTAL
    ints[1, i] = sum(a * b for a in range(i) if a % 2 for b in range(a) if b != 3 if a + b < 20)
    ints[2, i] = sum(sum(v * k for v in row) for k, row in enumerate(rows)) - sum([v > 0.1 * i for v in x])
    ints[3, i] = math.prod(k % 3 + 1 for k in range(i)) + math.prod(rows.shape, start=i)
    ints[4, i] = min(rows[i % 3]) * 100 + max(v - i for row in rows for v in row if v != i)
    ints[5, i] = max((v for v in rows[0] if v > i), default=-1) + 100 * min(range(i), default=7)
    ints[6, i] = (
        min((abs(v - i), k) for k, v in enumerate(rows[1]))[1] + 10 * max(((i % 3, 1), (1, 2))[k] for k in (0, 1))[1]
    )
    ints[7, i] = sum(rows[(i + a) % 3, b] for a, b in OFFSETS if a * b != i % 2) + sum((), i)
    powers = [i**k for k in range(4)]
    sums = tuple(sum(v for v in row if v < i) for row in (rows[0], rows[1]))
    ints[8, i] = powers[i % 4] + 1000 * sums[0] - sums[1] + [[a * i + b for a in range(2)] for b in range(3)][2][1]
    floats[0, i] = sum(x) * 0.1
    floats[1, i] = sum(v * w for v, w in zip(x, reversed(x), strict=True)) / (i + 1)
    floats[2, i] = sum((i, x[1], 0.1, f64(i) / 3))
    floats[3, i] = max(x[k] if k != i % 9 else f32(math.nan) for k in range(len(x)))
    floats[4, i] = math.prod(x, start=0.3)


def note(log, i, value):
    log[i] = log[i] * 3 + 1 + value % 2
    return value


@kernel
def searches(out: Array2D[i64], log: Array[i64], x: Array[u8], rows: Array2D[i32]):
    i = global_id(0)
    out[0, i] = any(v == i for v in x) + 2 * all(v != i for row in rows for v in row) + 4 * all(rows[i % 3])
    # Each stops before it would index past the end.
    out[1, i] = any(x[k] >= 0 for k in range(i, 99) if k > i % 5 and k < len(x)) + 2 * all(
        x[k * 99] > 99 for k in range(3)
    )
    out[2, i] = any(note(log, i, k) > i % 4 for k in range(4)) + all([note(log, i, k) < i % 3 for k in range(3)])
    out[3, i] = any(()) + 2 * all(range(i, 3)) + 4 * any(a + b == i for a, b in np.ndindex(i % 5, 4))
    out[4, i] = (i in x) + 2 * (i not in rows) + 4 * (i in {1, 5, 8}) + 8 * (i in (k * k for k in range(9)))
    for step in (-3, -1, 1, 4):
        out[5, i] = out[5, i] * 2 + (i - 9 in range(-2 * step, 3 * step, step))
    out[6, i] = (i in range(3, 9)) + 2 * (x[i % 5] not in range(1, 20, 2)) + 4 * (i / 2 in range(i % 7))
    out[7, i] = ((i % 3, i % 2) in np.ndindex(2, i % 4)) + 2 * ((i % 3, i % 2) < (1, 1)) + 4 * ((i, 1) >= (5,))
    n = 0
    while any(v > n for v in x) and n < i:
        n += 1
    out[8, i] = n


@kernel
def search_before_a_barrier(out: Array[i64], x: Array[u8]):
    i = global_id(0)
    found = any(a + b == i for a in x for b in x)
    local_barrier()
    if all(v < 200 for v in x):
        local_barrier()
        out[i] = found + 1


def cases():
    random = np.random.default_rng(11)
    a, b, rows = i32([3, 0, 7, 2, 9]), i64([5, -4, 1, 8, 2, 6]), random.integers(0, 17, (3, 6), i32)
    out, small = np.zeros((9, 21), i64), u8([4, 0, 17, 9, 12, 3, 9])
    yield Case(zipped, out, a, b, rows, size=21)
    yield Case(backward, out, rows, size=21)
    yield Case(nests, out, rows, size=21)
    yield Case(unlike_items, out, a, b, size=21)
    yield Case(reductions, out, np.zeros((5, 21)), random.random(19, f32) + f32(0.5), rows, size=21)
    yield Case(searches, out, np.zeros(21, i64), small, rows, size=21)
    yield Case(search_before_a_barrier, np.zeros(32, i64), small, group=16)
