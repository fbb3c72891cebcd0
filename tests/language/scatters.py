"""`a[k] += v` where other work-items have the same `k`. Every order of these updates gives the same result."""

import numpy as np
from pykern import (
    Array,
    Array2D,
    c64,
    c128,
    f16,
    f32,
    f64,
    global_id,
    global_size,
    group_id,
    i8,
    i16,
    i32,
    i64,
    kernel,
    local_array,
    local_barrier,
    local_id,
    u8,
    u16,
    u32,
    u64,
)

from harness import Case


@kernel
def words(keys: Array[i32], a: Array[i32], b: Array[u32], c: Array[i64], d: Array[u64], e: Array[f32], f: Array[f64]):
    k = keys[global_id(0)]
    a[k] += 1
    b[k] -= k
    c[0] += k
    d[k] -= 3
    e[k] += k * 0.25
    f[-1] -= f32(k)


@kernel
def other_types(
    keys: Array[i32], a: Array[u8], b: Array[i16], c: Array[bool], d: Array[f16], e: Array[c64], f: Array[c128]
):
    k = keys[global_id(0)]
    a[k] += 1
    b[k] -= k * 999
    c[k] += k % 3 == 0
    d[k] += 0.5
    e[k] += complex(1, k)
    f[k] -= k


@kernel
def other_operators(keys: Array[i32], a: Array[i32], b: Array[u64], c: Array[i8], d: Array[u16], e: Array[f64]):
    i = global_id(0)
    k = keys[i]
    a[k] *= 2 * k + 1
    b[k] |= 1 << i % 64
    c[k] ^= i % 128
    d[k] &= ~u16(1 << i % 7)
    e[k] *= -1 if i % 5 else -2


@kernel
def phases(keys: Array[i32], a: Array[c64], b: Array[c128], c: Array2D[c128], d: Array[c128], e: Array[c64]):
    k = keys[global_id(0)]
    a[k] *= 1j
    b[k] /= complex(0, -1)
    c[k] *= -1
    d[k] **= 3
    e[k] /= -1
    b[k] += 0


def phases_case(keys, label):
    """Each factor turns a number by a right angle or two, which is exact."""
    counts = np.bincount(keys)
    quarters = np.array([1, 1j, -1, -1j])
    start = {"a": c64(2 + 3j), "b": c128(2 + 3j), "c": np.array([2 + 3j, 1 + 1j]), "d": c128(1j), "e": c64(2 + 3j)}
    given = {name: np.array([value] * len(counts)) for name, value in start.items()}
    halves = quarters[2 * counts % 4]
    factors = {"a": quarters[counts % 4], "b": quarters[counts % 4], "c": halves[:, None], "d": halves, "e": halves}
    want = {name: (given[name] * factors[name]).astype(given[name].dtype) for name in given}
    return Case(phases, keys, *given.values(), want=want, fp=None, label=label)


@kernel
def powers(keys: Array[i32], a: Array[u32], b: Array[i64], c: Array2D[u16], d: Array[f32], exponent: int):
    k = keys[global_id(0)]
    a[(k * k + 5 * k + 1) % 7 + (k + 3) // 4 % 5] **= 3
    b[k] **= exponent
    c[k] **= u16(exponent)
    d[k] **= 1
    d[k] **= -1


def draw(states, i):
    states[i] = states[i] * 5 + 1
    return states[i] >> 29


def count(row, at):
    row[at] += 1


@kernel
def through_helpers(states: Array[u32], sums: Array[i64], table: Array2D[i32]):
    i = global_id(0)
    sums[i % 2] += draw(states, i)
    count(table[i % 3], draw(states, i))


@kernel
def neighbours(x: Array[i32], pairs: Array[i32], window: Array[i32], columns: Array[i32], round_: Array[i32]):
    """Each index is different for each work-item, but not from the others that it has."""
    i = global_id(0)
    pairs[i] += x[i]
    pairs[i + 1] -= 2 * x[i]
    for j in range(max(i - 2, 0), min(i + 3, len(window))):
        window[j] += x[i]
    for j in range(len(columns)):
        columns[j] += x[i] * j
    round_[i - len(round_)] += x[i]


@kernel
def deposits(cells: Array[i32], grid: Array2D[i32]):
    """The counter of a `range` is shared where it starts from data, or its stretch reaches into the next."""
    i = global_id(0)
    for j in range(cells[i], cells[i] + 3):
        grid[0, j] += 1
    end = i + 4
    if end > grid.shape[1]:
        end = grid.shape[1]
    for j in range(i, end):
        grid[1, j] += 1
    for j in range(i, max(i - 4, -1), -1):
        grid[2, j] += 1


@kernel
def coverage(starts: Array[i32], ends: Array[i32], depth: Array[i32]):
    i = global_id(0)
    for j in range(starts[i], ends[i]):
        depth[j] += 1


@kernel
def forces(x: Array[i64], force: Array[i64]):
    i = global_id(0)
    for j in range(i + 1, len(x)):
        force[i] += x[j] - x[i]
        force[j] -= x[j] - x[i]


@kernel
def along_one_axis(image: Array2D[u8], rows: Array[i32], diagonals: Array[i32], flat: Array[i32], width: int):
    i, j = global_id(0), global_id(1)
    rows[i] += image[i, j]
    diagonals[i + j] += image[i, j]
    flat[i * width + j] += image[i, j]


@kernel
def in_local_memory(keys: Array[i32], counts: Array2D[i32], bytes_: Array2D[u8]):
    tile, small, lane = local_array(16, i32), local_array(16, u8), local_id(0)
    tile[lane], small[lane] = 0, 0
    local_barrier()
    for at in range(global_id(0), len(keys), global_size(0)):
        tile[keys[at]] += 1
        small[keys[at]] += 77
    local_barrier()
    counts[group_id(0), lane], bytes_[group_id(0), lane] = tile[lane], small[lane]


def add_rows(keys, narrow, wide):
    k = keys[global_id(0)]
    if k % 5:
        narrow[k, :3] += np.array((k, 1, k & 3), narrow.dtype) * 3
    wide[k // 2] -= np.array((1, k, k * k, 7, 8, k & 1, 3), wide.dtype)


@kernel
def rows(keys: Array[i32], a: Array2D[f32], b: Array2D[f32], c: Array2D[u32], d: Array2D[i32], e: Array2D[f64]):
    add_rows(keys, a, b)
    add_rows(keys, c, d)
    k = keys[global_id(0)]
    e[k, 1:] += np.array((k, 0.5, 2))


@kernel
def segments(values: Array2D[f32], keys: Array[i32], sums: Array2D[f32]):
    sums[keys[global_id(0)], global_id(1)] += values[global_id(0), global_id(1)]


def cases():
    random = np.random.default_rng(11)
    sums = [np.ones((12, width), kind) for width, kind in ((3, f32), (7, f32), (4, u32), (7, i32), (4, f64))]
    yield Case(rows, np.arange(300, dtype=i32) ** 2 % 17 % 12, *sums, fp=None)
    keys = random.integers(0, 12, 300, i32)
    yield Case(words, keys, *(np.ones(12, kind) for kind in (i32, u32, i64, u64, f32, f64)))
    many = random.integers(0, 5000, 200_000, i32)
    counts, totals = np.bincount(many), np.bincount(many, many)
    want = {"a": i32(counts), "b": u32(-i64(totals)), "c": i64([totals.sum()]), "d": u64(-3 * counts)}
    want |= {"e": f32(totals / 4), "f": f64([-totals.sum()])}
    yield Case(words, many, *map(np.zeros_like, want.values()), want=want, fp=None, label="on-every-thread")
    values, sums = np.ones((len(many), 16), f32), np.zeros((3, 16), f32)
    want = {"values": values, "keys": many % 3, "sums": sums + f32(np.bincount(many % 3))[:, None]}
    yield Case(segments, values, many % 3, sums, want=want, fp=None, label="on-every-thread")
    yield phases_case(keys, "few")
    yield phases_case(many % 7, "on-every-thread")
    # The second has so few elements that each thread keeps copies of its own.
    for length in (12, 4):
        sums = [np.zeros(length, kind) for kind in (u8, i16, bool, f16, c64, c128)]
        yield Case(other_types, keys % length, *sums, fp=None, label=f"{length}")
    yield Case(other_operators, keys, *(np.full(12, 127, kind) for kind in (i32, u64, i8, u16, f64)))
    bases = np.full(12, 3, u32), np.full(12, 5), np.full((12, 2), 7, u16), np.full(12, 4, f32)
    yield Case(powers, keys, *bases, 5)
    yield Case(through_helpers, random.integers(0, 2**32, 99, u32), np.zeros(2, i64), np.zeros((3, 8), i32))
    yield Case(neighbours, keys[:70], *(np.zeros(length, i32) for length in (71, 70, 9, 35)))
    yield Case(deposits, keys[:60], np.zeros((3, 60), i32))
    yield Case(coverage, keys, keys + keys[::-1], np.zeros(24, i32))
    yield Case(forces, i64(keys[:40]), np.zeros(40, i64))
    for width in (3, 19):
        image, sums = random.integers(0, 256, (5, 19), u8), [np.zeros(length, i32) for length in (5, 23, 95)]
        yield Case(along_one_axis, image, *sums, width, label=f"{width}")
    yield Case(in_local_memory, keys, np.zeros((3, 16), i32), np.zeros((3, 16), u8), size=48, group=16)
