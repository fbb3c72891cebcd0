"""A fault ends the launch with a message at its line. harness/messages.py explains the marks."""

import math

import numpy as np
from pykern import (
    Array,
    Array2D,
    Array3D,
    Local,
    annotate,
    atomic_add,
    f64,
    global_id,
    i32,
    i64,
    kernel,
    local_array,
    local_barrier,
    local_id,
    private_array,
    u64,
)

from harness import Case, LocalMem


@kernel
def load_past_the_end(x: Array[f64], samples: Array[f64]):
    i = global_id(0)
    x[i] = samples[i + 100 * (i == 13)]  # error: bounds; samples; 113; 40; 13


@kernel
def one_past_the_end(x: Array[f64], samples: Array[f64]):
    i = global_id(0)
    x[i] = samples[i + 1]  # error: bounds; samples; 40; 39


@kernel
def before_the_start(x: Array[f64], samples: Array[f64]):
    i = global_id(0)
    x[i] = samples[-2 - i]  # error: bounds; samples; -41; 40; 39


@kernel
def store_far_away(x: Array[f64]):
    x[global_id(0) * 1_000_000_007] = 1  # error: bounds


@kernel
def index_is_not_cut_to_32_bits(x: Array[f64]):
    x[global_id(0) + (global_id(0) == 7) * 2**32] = 1  # error: bounds; 4294967303


@kernel
def unsigned_index_is_not_negative(x: Array[f64], at: u64):
    x[at] = 1  # error: bounds


@kernel
def gathered(x: Array[f64], at: Array[i32]):
    value = x[at[global_id(0)]]  # error: bounds; 777; 21
    at[global_id(0)] = value


@kernel
def gathered_in_a_loop(x: Array[f64], at: Array[i32]):
    total = 0.0
    for k in range(len(at)):
        total += x[at[k]]  # error: bounds; 777
    x[0] = total


@kernel
def unused_load(x: Array[f64]):
    unused = x[global_id(0) + 1]  # error: bounds


@kernel
def empty_array(x: Array[f64], nothing: Array[f64]):
    x[global_id(0)] = nothing[-1]  # error: bounds; nothing


@kernel
def column_out_of_range(grid: Array2D[f64]):
    grid[0, global_id(0)] = 1  # error: bounds; grid; 5


@kernel
def past_a_table(x: Array[f64]):
    i, weights = global_id(0), (0.5, 0.25, 0.25)
    x[i] = weights[i // 13]  # error: index 3; `weights`; length 3


@kernel
def unused_item_of_a_table(x: Array[f64]):
    i = global_id(0)
    x[i] = (1.0, x[i + len(x)])[i // 99]  # error: bounds; 40


@kernel
def middle_axis(cube: Array3D[f64]):
    i, j, k = global_id(0), global_id(1), global_id(2)
    cube[i, j + (i == 1 and k == 4), k] = 1  # error: bounds; cube; 3


def third(row):
    return row[2]


@kernel
def row_out_of_range(grid: Array2D[f64], out: Array[f64]):
    out[global_id(0)] = third(grid[global_id(0)])  # error: bounds; grid; 9


def element(cells, at):
    return cells[at]  # error: bounds; 40


@kernel
def in_a_helper(x: Array[f64], samples: Array[f64]):
    x[global_id(0)] = element(samples, global_id(0) + 1)


@kernel
def search_runs_off_the_end(x: Array[f64]):
    k = global_id(0)
    while x[k] != 5:  # error: bounds
        k += 1


@kernel
def endless_after_the_fault(x: Array[f64]):
    value = x[global_id(0) + 40]  # error: bounds
    while value < 1:
        value *= 2
    x[global_id(0)] = value


@kernel
def last_turn_of_a_loop(x: Array[f64], samples: Array[f64]):
    for k in range(len(samples) + 1):
        x[global_id(0)] += samples[k]  # error: bounds; samples; 40


@kernel
def private_overrun(x: Array[f64]):
    cells = private_array(39, f64)
    cells[global_id(0)] = 1  # error: bounds; cells; 39
    x[global_id(0)] = cells[0]


@kernel
def local_overrun(x: Array[f64], tile: Local[f64]):
    tile[local_id(0) * 2] = 1  # error: bounds; tile
    local_barrier()
    x[global_id(0)] = tile[0]


@kernel
def between_barriers(x: Array[f64]):
    """Only the work-item that faults could end the loop."""
    done = local_array(1, f64)
    if local_id(0) == 0:
        done[0] = 0
    local_barrier()
    while done[0] == 0:
        local_barrier()
        if local_id(0) == 3:
            done[0] = x[global_id(0) + 40] + 1  # error: bounds
        local_barrier()


@kernel
def atomic_out_of_range(bins: Array[i32]):
    atomic_add(bins, global_id(0) + 1, 1)  # error: bounds; bins; 40


@kernel
def remainder_by_zero(x: Array[i32]):
    x[global_id(0)] = 7 % x[global_id(0)]  # error: zero; 17


@kernel
def python_int_by_zero(x: Array[i64], n: int):
    x[global_id(0)] = global_id(0) // n  # error: zero


@kernel
def zero_step(x: Array[i32]):
    for k in range(0, 9, x[global_id(0)]):  # error: step; zero; 17
        x[global_id(0)] = k


@kernel
def negative_power(x: Array[i32]):
    x[global_id(0)] = 2 ** x[global_id(0)]  # error: negative


@kernel
def assert_with_message(x: Array[f64]):
    assert x[global_id(0)] > 0, "needs a positive mass"  # error: needs a positive mass


@kernel
def bare_assert(x: Array[f64]):
    assert global_id(0) != 29  # error: assert; 29


@kernel
def first_of_two(x: Array[i32]):
    i = global_id(0)
    if i == 17:
        quotient = 5 // x[i]  # error: zero
        x[i + 100] = quotient


@kernel
def added_item_divides(x: Array[i32]):
    share = 100 // (len(x) - global_id(0) + local_id(0) * 0)  # error: zero; round
    x[global_id(0)] = share


@kernel
def added_item_with_a_barrier(x: Array[f64]):
    x[global_id(0)] = 1  # error: bounds; round
    local_barrier()


@annotate(x="gdoublep")
def requested_item_does_not_just_stop(x):
    x[GID_0 * LDIM_0 + LID_0 + 1] = 1  # error: bounds; 39


@kernel
def index_moves_after_its_test(a: Array[f64]):
    x = a[global_id(0)]
    if 0 <= int(x) < len(a):
        for _ in range(3):
            a[int(x)] = 0  # error: bounds
            x += 1e9


def checked_root(v):
    if v < 0:
        raise ValueError("no root of a negative")  # error: ValueError: no root of a negative; 0
    return math.sqrt(v)


@kernel
def raise_in_a_helper(k: Array[i32]):
    k[global_id(0)] = checked_root(k[global_id(0)] + 16)


@kernel
def raise_before_a_barrier(k: Array[i32]):
    i = global_id(0)
    match k[i]:
        case 5:
            raise np.linalg.LinAlgError(f"at {i}")  # error: LinAlgError; at {i}; 22
    local_barrier()
    k[i] = 0


@kernel
def strict_zip(k: Array[i32]):
    sum(a * b for a, b in zip(k, range(40 + (global_id(0) == 7)), strict=True))  # error: zip; lengths; 7


@kernel
def least_of_nothing(k: Array[i32]):
    i = global_id(0)
    k[i] = min(range(abs(i - 11)))  # error: empty; 11


@kernel
def negative_isqrt(k: Array[i32]):
    k[global_id(0)] = math.isqrt(21 - k[global_id(0)])  # error: isqrt; negative; 39


def cases():
    for function in (raise_in_a_helper, strict_zip, least_of_nothing, negative_isqrt):
        yield Case(function, np.arange(-17, 23, dtype=i32))
    yield Case(raise_before_a_barrier, np.arange(-17, 23, dtype=i32), group=8)
    yield Case(index_moves_after_its_test, np.zeros(8), size=1)
    x, ramp = np.zeros(40), np.arange(-17, 23, dtype=i32)
    for function in (load_past_the_end, one_past_the_end, before_the_start, in_a_helper, last_turn_of_a_loop):
        yield Case(function, x, x)
    for function in (store_far_away, index_is_not_cut_to_32_bits, unused_load, search_runs_off_the_end):
        yield Case(function, x)
    yield from (Case(function, x) for function in (past_a_table, unused_item_of_a_table))
    for function in (endless_after_the_fault, private_overrun, assert_with_message, bare_assert):
        yield Case(function, x)
    for function in (atomic_out_of_range, remainder_by_zero, zero_step, negative_power, first_of_two):
        yield Case(function, ramp)
    for function in (between_barriers, added_item_with_a_barrier, requested_item_does_not_just_stop):
        yield Case(function, x, group=16)
    yield Case(unsigned_index_is_not_negative, x, u64(2**64 - 1), size=1)
    yield Case(gathered, x, i32([0] * 21 + [777] + [1] * 18))
    yield Case(gathered_in_a_loop, x, i32([0, -1, 777, 888]), size=1)
    yield Case(empty_array, x, np.zeros(0))
    yield Case(column_out_of_range, np.zeros((4, 5)), size=6)
    yield Case(middle_axis, np.zeros((2, 3, 7)))
    yield Case(row_out_of_range, np.zeros((9, 3)), x, size=10)
    yield Case(local_overrun, x, LocalMem(1), group=8)
    yield Case(python_int_by_zero, i64(ramp), 0)
    yield Case(added_item_divides, ramp, group=16)
