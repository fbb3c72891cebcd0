"""Each kernel has one data race. harness/messages.py explains the marks."""

import numpy as np
from pykern import (
    GID_0,
    LDIM_0,
    LID_0,
    Array,
    Array2D,
    Array3D,
    Local,
    address,
    annotate,
    atomic_add,
    atomic_max,
    c64,
    declare,
    f32,
    global_id,
    group_id,
    i32,
    kernel,
    local_array,
    local_barrier,
    local_id,
    local_size,
    num_groups,
    u8,
)

from harness import Case, LocalMem


@kernel
def no_barrier_after_the_load(y: Array[f32], x: Array[f32], tile: Local[f32]):
    tile[local_id(0)] = x[global_id(0)]  # error: race; work-item 4 writes `tile[4]`
    y[global_id(0)] = tile[7 - local_id(0)]  # error: work-item 3 reads `tile[4]`; group 0; local_barrier


@kernel
def no_barrier_in_a_reduction(y: Array[f32], x: Array[f32], tile: Local[f32]):
    lane = local_id(0)
    tile[lane] = x[global_id(0)]
    local_barrier()
    width = local_size(0) // 2
    while width > 0:
        if lane < width:
            tile[lane] += tile[lane + width]  # error: race; work-item 1 writes `tile[1]`; work-item 0 reads
        width //= 2
    if lane == 0:
        y[group_id(0)] = tile[0]


@kernel
def no_barrier_before_the_next_tile(y: Array[f32], x: Array[f32], tile: Local[f32]):
    total = 0
    for group in range(num_groups(0)):
        tile[local_id(0)] = x[group * 8 + local_id(0)]  # error: race; work-item 0 writes `tile[0]`
        local_barrier()
        for k in range(8):
            total += tile[k]  # error: work-item 1 reads `tile[0]`
    y[global_id(0)] = total


@kernel
def scan_with_one_barrier(y: Array[f32], x: Array[f32], tile: Local[f32]):
    lane = local_id(0)
    tile[lane] = x[global_id(0)]
    for step in range(3):
        local_barrier()
        before = tile[lane - (1 << step)] if lane >= 1 << step else 0  # error: race; work-item 1 reads `tile[0]`
        tile[lane] += before  # error: work-item 0 writes
    y[global_id(0)] = tile[lane]


@kernel
def shared_value_is_overwritten(y: Array[f32], x: Array[f32], tile: Local[f32]):
    tile[local_id(0)] = x[global_id(0)]
    local_barrier()
    first = tile[0]  # error: race; work-item 1 reads `tile[0]`
    tile[local_id(0)] = first + 1  # error: work-item 0 writes
    local_barrier()
    y[global_id(0)] = tile[3]


@kernel
def flag_steers_a_barrier(y: Array[f32], x: Array[f32], flag: Local[f32]):
    if local_id(0) == 0:
        flag[0] = x[0]  # error: race; work-item 0 writes `flag[0]`
    if flag[0] > 100:  # error: work-item 1 reads
        local_barrier()
    y[global_id(0)] = 1


@kernel
def only_in_the_last_group(y: Array[f32], x: Array[f32], tile: Local[f32]):
    tile[local_id(0)] = x[global_id(0)]  # error: race; work-item 24 writes `tile[0]`; group 3
    for _ in range(3 - group_id(0)):
        local_barrier()
    y[global_id(0)] = tile[local_id(0) // 2]  # error: work-item 25 reads


def fill(scratch, value):
    scratch[local_id(0)] = value  # error: race; work-item 1 writes `tile[1]`


def neighbour(scratch):
    return scratch[(local_id(0) + 1) % len(scratch)]  # error: work-item 0 reads


@kernel
def between_helpers(y: Array[f32], x: Array[f32], tile: Local[f32]):
    fill(tile, x[global_id(0)])
    y[global_id(0)] = neighbour(tile)


@kernel
def transpose_with_no_barrier(y: Array2D[f32], x: Array2D[f32]):
    tile = local_array((4, 5), f32)
    row, column = local_id(0), local_id(1)
    tile[row, column] = x[global_id(0), global_id(1)]  # error: race; work-item (1, 0) writes `tile[1, 0]`
    y[global_id(0), global_id(1)] = tile[column][row]  # error: work-item (0, 1) reads; group (0, 0)


@kernel
def counters_are_cleared_too_late(bins: Array[i32]):
    own = local_array(8, i32)
    own[local_id(0)] = 0  # error: race; work-item 1 writes `own[1]`
    atomic_add(own, (local_id(0) + 1) % 8, 1)  # error: work-item 0 atomically
    local_barrier()
    bins[global_id(0)] = own[local_id(0)]


@annotate(gfloatp="y, x")
def in_compyles_spelling(y, x):
    tile = declare('LOCAL_MEM matrix(8, "float")')
    i = declare("int")
    i = GID_0 * LDIM_0 + LID_0
    tile[LID_0] = x[i]  # error: race; work-item 0 writes `tile[0]`
    y[i] = tile[0]  # error: work-item 1 reads


@kernel
def sum_without_an_atomic(y: Array[f32], x: Array[f32]):
    y[0] = y[0] + x[global_id(0)]  # error: race; work-item 0 writes `y[0]`; work-item 1 reads; atomic


@kernel
def equal_values(y: Array[f32], x: Array[f32]):
    if x[global_id(0)] > 29:
        y[5] = 1  # error: race; work-item 30 writes `y[5]`; work-item 31 writes


@kernel
def stencil_in_place(y: Array[f32], x: Array[f32]):
    i = global_id(0)
    left = y[max(i - 1, 0)]  # error: race; work-item 1 reads `y[0]`
    y[i] = left + x[i]  # error: work-item 0 writes


@kernel
def shift_that_works_in_order(y: Array[f32], x: Array[f32]):
    i = global_id(0)
    if i + 1 < len(y):
        ahead = y[i + 1]  # error: race; work-item 0 reads `y[1]`
        y[i] = ahead + x[i]  # error: work-item 1 writes


@kernel
def the_last_reader_writes(y: Array[f32], x: Array[f32]):
    i = global_id(0)
    seen = y[-1]  # error: race; work-item 0 reads `y[31]`
    if i == 31:
        y[i] = seen + x[i]  # error: work-item 31 writes


@kernel
def barrier_does_not_order_groups(y: Array[f32], x: Array[f32]):
    i = global_id(0)
    x[i] += 1  # error: race; work-item 8 writes `x[8]`; groups 1 and 0
    local_barrier()
    y[i] = x[(i + 1) % len(x)]  # error: work-item 7 reads


@kernel
def groups_pass_different_barriers(y: Array[f32], x: Array[f32]):
    for _ in range(group_id(0) // 2):
        local_barrier()
    if global_id(0) == 21:
        y[2] = x[0]  # error: race; work-item 21 writes `y[2]`; groups 2 and 3
    if global_id(0) == 30:
        y[2] = x[1]  # error: work-item 30 writes


@kernel
def global_memory_within_a_group(y: Array[f32], x: Array[f32]):
    i = global_id(0)
    x[i] = local_id(0)  # error: race; work-item 1 writes `x[1]`; no barrier
    y[i] = x[i ^ 1]  # error: work-item 0 reads


@kernel
def plain_read_of_an_atomic(y: Array[i32]):
    if global_id(0) > y[0]:  # error: race; work-item 0 reads `y[0]`
        atomic_max(y, 0, global_id(0))  # error: work-item 1 atomically


@kernel
def loop_over_what_is_written(y: Array[f32], x: Array[f32]):
    total = 0
    for value in y:  # error: race; work-item 1 reads `y[0]`
        total += value
    y[global_id(0)] = total + x[0]  # error: work-item 0 writes


def bump(pair):
    pair[1] = pair[0] + 1  # error: race; work-item 0 writes `y[1]`; work-item 1 reads


@kernel
def through_an_address(y: Array[f32], x: Array[f32]):
    if global_id(0) < 31:
        bump(address(y[global_id(0)]))


@kernel
def one_axis_is_forgotten(y: Array3D[u8]):
    i, j, k = global_id(0), global_id(1), global_id(2)
    y[i, min(j, 1), k] = j  # error: race; `y[0, 1, 0]`; work-item (0, 1, 0); work-item (0, 2, 0)


@kernel
def scatter_with_a_repeat(y: Array[c64], to: Array[i32]):
    y[to[global_id(0)]] = 1j  # error: race; work-item 4 writes `y[4]`; work-item 27 writes


def cases():
    x = np.arange(32, dtype=f32)
    for each in (
        no_barrier_after_the_load,
        no_barrier_in_a_reduction,
        no_barrier_before_the_next_tile,
        scan_with_one_barrier,
        shared_value_is_overwritten,
        flag_steers_a_barrier,
        only_in_the_last_group,
        between_helpers,
    ):
        yield Case(each, 0 * x, x, LocalMem(1), group=8)
    for each in (
        in_compyles_spelling,
        sum_without_an_atomic,
        equal_values,
        stencil_in_place,
        shift_that_works_in_order,
        the_last_reader_writes,
        barrier_does_not_order_groups,
        groups_pass_different_barriers,
        global_memory_within_a_group,
        loop_over_what_is_written,
        through_an_address,
    ):
        yield Case(each, 0 * x, x, group=8)
    yield Case(transpose_with_no_barrier, np.zeros((8, 4), f32), x.reshape(8, 4), group=(4, 4))
    yield Case(counters_are_cleared_too_late, np.zeros(32, i32), group=8)
    yield Case(plain_read_of_an_atomic, np.zeros(32, i32))
    yield Case(one_axis_is_forgotten, np.zeros((2, 3, 4), u8))
    yield Case(scatter_with_a_repeat, np.zeros(32, c64), i32(np.where(x == 27, 4, x)))
