"""Atomics on every type, in global and in local memory."""

import numpy as np
from pykern import (
    Array,
    Array2D,
    Array3D,
    atomic_add,
    atomic_and,
    atomic_cas,
    atomic_exchange,
    atomic_max,
    atomic_min,
    atomic_or,
    atomic_xor,
    f32,
    f64,
    global_id,
    i32,
    i64,
    kernel,
    local_array,
    local_barrier,
    local_id,
    u8,
    u32,
    u64,
)

from harness import Case


def contend(cells, value):
    """Any order gives the same cells."""
    atomic_add(cells, global_id(0) % 2, value)
    atomic_min(cells, 2, value)
    atomic_max(cells, -2, value)
    # Of those who try to swap the first value out, one succeeds.
    if atomic_cas(cells, 3, 5, 6) == 5:
        atomic_add(cells, 5, 1)


def alone(cells, at, value, old):
    """No one else uses the element, so each old value is known."""
    i = global_id(0)
    old[0, i] = atomic_exchange(cells, at, value)
    old[1, i] = atomic_add(cells, at, 3)
    old[2, i] = atomic_min(cells, at, 9)
    old[3, i] = atomic_max(cells, at, value)
    old[4, i] = atomic_cas(cells, at, 77, 1)
    old[5, i] = atomic_cas(cells, at, value, 2.75)
    old[6, i] = cells[at]


def exercise(x, shared, cells, old, tile):
    i, lane = global_id(0), local_id(0)
    contend(shared, x[i])
    alone(cells[0], i, x[i], old[0])
    tile[lane] = 5
    local_barrier()
    contend(tile, x[i])
    local_barrier()
    cells[1, i] = tile[lane]
    alone(tile, lane, x[i], old[1])


@kernel
def of_i32(x: Array[i32], shared: Array[i32], cells: Array2D[i32], old: Array3D[i32]):
    tile = local_array(24, i32)
    exercise(x, shared, cells, old, tile)


@kernel
def of_u32(x: Array[u32], shared: Array[u32], cells: Array2D[u32], old: Array3D[u32]):
    tile = local_array(24, u32)
    exercise(x, shared, cells, old, tile)


@kernel
def of_i64(x: Array[i64], shared: Array[i64], cells: Array2D[i64], old: Array3D[i64]):
    tile = local_array(24, i64)
    exercise(x, shared, cells, old, tile)


@kernel
def of_u64(x: Array[u64], shared: Array[u64], cells: Array2D[u64], old: Array3D[u64]):
    tile = local_array(24, u64)
    exercise(x, shared, cells, old, tile)


@kernel
def of_f32(x: Array[f32], shared: Array[f32], cells: Array2D[f32], old: Array3D[f32]):
    tile = local_array(24, f32)
    exercise(x, shared, cells, old, tile)


@kernel
def of_f64(x: Array[f64], shared: Array[f64], cells: Array2D[f64], old: Array3D[f64]):
    tile = local_array(24, f64)
    exercise(x, shared, cells, old, tile)


def flip(shared, value, old):
    i = global_id(0)
    atomic_and(shared, 0, ~(1 << i % 29))
    atomic_or(shared, 1, value & value >> 9 & value >> 17 & value >> 22)
    atomic_xor(shared, 2 + i % 2, value)
    old[i, 0] = atomic_xor(old, (i, 3), value)
    old[i, 1] = atomic_or(old, (i, 3), 0x505)
    old[i, 2] = atomic_and(old, (i, 3), value >> 1)


@kernel
def bitwise(x: Array[i64], a: Array2D[i32], b: Array2D[u32], c: Array2D[i64], d: Array2D[u64]):
    i = global_id(0)
    flip(a[-1], i32(x[i]), a)
    flip(c[-1], x[i], c)
    atomic_xor(b, (i % 3, 0), u32(x[i]))
    atomic_and(b, (i % 5, 1), u32(x[i]))
    atomic_or(d, (i % 20, 0), u64(x[i]))
    atomic_xor(d, (0, 1), u64(x[i]))


@kernel
def bitwise_in_a_group(x: Array[i64], narrow: Array[u32], wide: Array[i64]):
    i, lane, a, b = global_id(0), local_id(0), local_array(24, u32), local_array(24, i64)
    a[lane], b[lane] = 0xFF00, -256
    local_barrier()
    atomic_xor(a, lane % 3, u32(x[i]))
    atomic_and(b, lane % 12, x[i])
    atomic_or(b, 12 + lane % 12, x[i])
    local_barrier()
    narrow[i], wide[i] = a[lane], b[lane]


@kernel
def under_contention(x: Array[u8], bins: Array[i32], weight: Array[f64], peak: Array[f32]):
    value = x[global_id(0)]
    atomic_add(bins, value % 7, 1)
    atomic_add(weight, value % 3, value * 0.25)
    if value % 2:
        atomic_max(peak, 0, f32(value) - 300)


@kernel
def tickets(taken: Array[i32], counters: Array[i32]):
    """Each old value goes to one work-item only."""
    atomic_add(taken, atomic_add(counters, 0, 1), 1)
    seen = atomic_add(counters, 1, 0)
    while True:
        found = atomic_cas(counters, 1, seen, seen + 2)
        if found == seen:
            break
        seen = found


def cases():
    random = np.random.default_rng(8)
    for function, kind in ((of_i32, i32), (of_u32, u32), (of_i64, i64), (of_u64, u64), (of_f32, f32), (of_f64, f64)):
        if kind in (f32, f64):
            # Sums of these are exact.
            x = kind(random.integers(-999, 999, 96) / 4)
        else:
            x = random.integers(np.iinfo(kind).min, np.iinfo(kind).max, 96, kind)
        yield Case(function, x, np.full(6, 5, kind), np.ones((2, 96), kind), np.zeros((2, 7, 96), kind), group=24)
    x = random.integers(-(2**63), 2**63, 48)
    yield Case(bitwise, x, *(np.full((49, 4), -6).astype(kind) for kind in (i32, u32, i64, u64)))
    yield Case(bitwise_in_a_group, x, np.zeros(48, u32), np.zeros(48, i64), group=24)
    x = random.integers(0, 256, 200_000, u8)
    want = {"bins": i32(np.bincount(x % 7)), "weight": np.bincount(x % 3, x * 0.25), "peak": f32([-45])}
    yield Case(under_contention, x, np.zeros(7, i32), np.zeros(3), f32([-1000]), want=want)
    yield Case(tickets, np.zeros(5000, i32), np.zeros(2, i32))
