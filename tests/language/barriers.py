"""Local memory, and barriers of every shape."""

import numpy as np
from pykern import (
    Array,
    Array2D,
    Array3D,
    Local,
    c128,
    f16,
    f32,
    f64,
    global_id,
    group_id,
    i32,
    i64,
    kernel,
    local_array,
    local_barrier,
    local_id,
    local_size,
    num_groups,
    private_array,
    u8,
)

from harness import Case, LocalMem


def group_sum(scratch, value):
    lane = local_id(0)
    scratch[lane] = value
    width = local_size(0) // 2
    while width > 0:
        local_barrier()
        if lane < width:
            scratch[lane] += scratch[lane + width]
        width //= 2
    local_barrier()
    total = scratch[0]
    local_barrier()
    return total


def from_neighbour(tile, value, distance=1):
    tile[local_id(0)] = value
    local_barrier()
    value = tile[(local_id(0) + distance) % local_size(0)]
    local_barrier()
    return value


def passed_on(tile, value, turns):
    """Returns from inside a loop that holds barriers."""
    for turn in range(9):
        if turn == turns:
            return value
        value += from_neighbour(tile, value)
    return -value


def reversed_in_group(value):
    own = local_array(32, i64)
    own[local_id(0)] = value
    local_barrier()
    value = own[local_size(0) - 1 - local_id(0)]
    local_barrier()
    return value


@kernel
def in_helpers(x: Array[f64], scratch: Local[f64]):
    i = global_id(0)
    mine = x[i]
    mean = group_sum(scratch, mine) / local_size(0)
    x[i] = (mine - mean) / group_sum(scratch, (mine - mean) * (mine - mean))


@kernel
def inside_expressions(out: Array2D[i64], tile: Local[i64]):
    i = global_id(0)
    out[0, i] = i * 7 + from_neighbour(tile, from_neighbour(tile, i) * 2, 3) - from_neighbour(tile, -i)
    out[1, i] = from_neighbour(tile, i) if group_id(0) % 2 else from_neighbour(tile, i, 2)
    out[2, i] = group_id(0) and from_neighbour(tile, i)
    out[3, i] = passed_on(tile, i64(i), group_id(0) * 5)
    out[4, i] = reversed_in_group(i) * 1000 + reversed_in_group(i * 2)
    out[5, i] += from_neighbour(tile, out[0, i])
    if from_neighbour(tile, i) % 3:
        out[6, i] = 1
    for _ in range(from_neighbour(tile, i) % 4):
        out[7, i] += 1


@kernel
def scan_in_place(x: Array[i64], tile: Local[i64]):
    lane = local_id(0)
    tile[lane] = x[global_id(0)]
    reach = 1
    while reach < local_size(0):
        local_barrier()
        before = tile[lane - reach] if lane >= reach else 0
        local_barrier()
        tile[lane] += before
        reach *= 2
    x[global_id(0)] = tile[lane]


@kernel
def uniform_jumps(out: Array2D[i32], tile: Local[i32], rounds: int):
    group = group_id(0)
    if group == 1:
        return
    i, value = global_id(0), i32(local_id(0))
    for turn in range(rounds):
        if turn == 2:
            continue
        value += from_neighbour(tile, value)
        if turn > group + 2:
            break
        value += 1
    else:
        value -= from_neighbour(tile, value, 2)
    out[0, i] = value + turn
    count = 0
    while True:
        count += 1
        for inner in range(count):
            if inner == group:
                break
            value ^= from_neighbour(tile, value + inner)
        if count == 3:
            break
    out[1, i] = value + count
    if group == 0:
        local_barrier()
    elif group == 2:
        value = from_neighbour(tile, value)
    else:
        value += 5
    for turn in range(4):
        out[2, i] = value
        if turn + group == 5:
            return
        value = from_neighbour(tile, value)
    if local_id(0) % 2:
        return
    out[3, i] = value


@kernel
def values_cross_barriers(x: Array[f32], out: Array2D[f64], tile: Local[f32]):
    i, lane = global_id(0), local_id(0)
    loaded, shared = x[i], x[group_id(0) * local_size(0)]
    odd, byte, half, z = lane % 2 == 1, u8(i * 9), f16(loaded), c128(loaded) * 1j
    cells = private_array(3, f32)
    cells[lane % 3] = loaded
    row = out[lane % 2]
    if odd:
        sometimes = loaded
    for steps in range(lane % 5 + 1):
        if loaded * steps > 1:
            break
    local_barrier()
    # What was loaded before must not be loaded again.
    x[i] = -1
    lane = lane + 1
    local_barrier()
    local_barrier()
    row[i] = loaded + shared
    out[2, i] = odd + byte + half + z.imag + (sometimes if odd else 0) + steps * 10 + lane * 100
    out[3, i] = cells[0] + cells[1] * 2
    for _ in range(3):
        cells[2] += from_neighbour(tile, cells[2] + loaded)
    out[4, i] = cells[2]


@kernel
def uniform_values(x: Array[i32], out: Array2D[i32], tile: Local[i32], again: Local[bool]):
    i, lane = global_id(0), local_id(0)
    # One name, first for a value that varies and then for one that does not.
    k = lane * 2
    out[0, i] = k
    for k in range(len(x) % 4):
        out[0, i] += from_neighbour(tile, i + k)
    # A load from one address is the same for the whole group.
    for k in range(x[group_id(0)] % 3):
        out[1, i] += from_neighbour(tile, i)
    value = x[i]
    while True:
        if lane == 0:
            again[0] = False
        local_barrier()
        if lane == value % 7 and value > 9:
            again[0] = True
        local_barrier()
        more = again[0]
        local_barrier()
        if not more:
            break
        value //= 2
    out[2, i] = value
    # A varying branch or loop that has ended does not matter.
    limit = num_groups(0)
    while value > 0:
        value -= 3
    while limit:
        limit -= 1
        out[3, i] += from_neighbour(tile, value)


@kernel
def orders_global_memory(x: Array[i32], out: Array[i32]):
    x[global_id(0)] *= 3
    local_barrier()
    out[global_id(0)] = x[(group_id(0) + 1) * local_size(0) - 1 - local_id(0)]


@kernel
def local_memory_does_not_overlap(out: Array[f64], small: Local[u8], wide: Local[f64], pairs: Local[c128]):
    fixed = local_array(7, i32)
    halves = local_array(7, f16)
    lane = local_id(0)
    small[lane], fixed[lane], halves[lane], pairs[lane] = lane + 1, lane * 100, lane / 8, lane * 1j
    for k in range(3):
        wide[3 * lane + k] = lane + k / 4
    local_barrier()
    other = -1 - lane
    out[global_id(0)] = (
        wide[3 * other + 2] + small[other] + fixed[other] + halves[other] + pairs[other].imag + len(wide)
    )


@kernel
def tiled_transpose(out: Array2D[f32], a: Array2D[f32]):
    tile = local_array((8, 9), f32)
    r, c, top, left = local_id(1), local_id(0), group_id(1) * 8, group_id(0) * 8
    if top + r < a.shape[0] and left + c < a.shape[1]:
        tile[r, c] = a[top + r, left + c]
    local_barrier()
    if left + r < a.shape[1] and top + c < a.shape[0]:
        out[left + r, top + c] = tile[c, r]


@kernel
def mirrored_cube(x: Array3D[i32]):
    cube = local_array((2, 3, 5), i32)
    i, j, k = local_id(0), local_id(1), local_id(2)
    cube[i, j, k] = x[global_id(0), global_id(1), global_id(2)]
    local_barrier()
    x[global_id(0), global_id(1), global_id(2)] = cube[1 - i][2 - j][4 - k]


@kernel
def racing_flag(out: Array[i32], flag: Local[i32]):
    """Work-items may read different values of the flag. The group must not split at the barrier, and so ends."""
    flag[0] = local_id(0) % 2
    if flag[0]:
        local_barrier()
    for _ in range(flag[0] & 3):
        flag[0] = local_id(0)
        local_barrier()
    out[global_id(0)] = 1


@kernel
def unrolled_steps(x: Array[i64], out: Array[i64], n: int):
    shared, t = local_array(64, i64), local_id(0)
    shared[t] = x[global_id(0)]
    local_barrier()
    if n >= 64:
        if t < 32:
            shared[t] += shared[t + 32]
        local_barrier()
    if n >= 32:
        if t < 16:
            shared[t] += shared[t + 16]
        local_barrier()
        n = 0
        mine = shared[t ^ 1]
        local_barrier()
        if shared[0] % 2 == 0:
            local_barrier()
            shared[t] = mine
    else:
        local_barrier()
        shared[t] += 1000
    local_barrier()
    out[global_id(0)] = shared[63 - t] + n


def passed_round(shared, value, times):
    if shared[0] % 3 == 0:
        for _ in range(times):
            local_barrier()
            shared[local_id(0)] = value
            local_barrier()
            value += shared[local_id(0) - 1]
        return value
    local_barrier()
    return value + 1


@kernel
def many_ways_round_barriers(x: Array[i64], out: Array[i64], n: int):
    shared, kept, i = local_array(8, i64), private_array(2, i64), global_id(0)
    value = shared[local_id(0)] = x[i]
    local_barrier()
    for turn in range(n, 0, -1):
        kept[turn % 2] += passed_round(shared, value, turn)
        if group_id(0) == turn:
            continue
        while shared[1] % 2:
            local_barrier()
            shared[local_id(0)] //= 2
            local_barrier()
            if shared[2] == 5:
                break
        value = passed_round(shared, value % 50, group_id(0) % 2)
        if x[group_id(0)] == turn:
            return
    out[i] = passed_round(shared, value, 1) + kept[0] * 3 + kept[1]


@kernel
def uneven_loops_after_a_watched_one(o: Array[i64], x: Array[i32], sh: Local[i64], p: int):
    i, t, w = global_id(0), local_id(0), private_array(3, i64)
    s, turn = i64(x[i]), 0
    while turn < p:
        turn += 1
        local_barrier()
        sh[t] = s
        local_barrier()
        s += sh[-1 - t]
    local_barrier()
    if p > 1:
        sh[t] = s
    local_barrier()
    if p > 1:
        s += sh[t - 1]
        for e in range(t % 4):
            s += w[e] + e
            if x[i] > 4:
                break
    elif t % 2:
        s += x[i + p * 3]
    for e in range(t % 4):
        s += w[e] + e
        if t == 0:
            break
    local_barrier()
    sh[t] = s
    local_barrier()
    o[i] += s + sh[t - 1]


@kernel
def overwritten_by_another(out: Array[i32], tile: Local[i32], shared: Array[i32]):
    """It has no check to keep a compiler from reusing what the work-item itself last saw."""
    lane, before = local_id(0), shared[0]
    tile[lane] = 1
    local_barrier()
    if lane < 7:
        tile[lane + 1] = 100
    if lane == 0:
        shared[0] = before * 2
    local_barrier()
    out[lane] = tile[lane] + shared[0] - before


def cases():
    yield Case(overwritten_by_another, np.zeros(8, i32), LocalMem(1), i32([5]), group=8)
    yield Case(
        uneven_loops_after_a_watched_one, np.zeros(48, i64), i32(np.arange(48) * 7 % 9), LocalMem(1), 2, group=16
    )
    yield Case(many_ways_round_barriers, np.arange(48) * 21 % 23, np.zeros(48, i64), 3, group=8)
    for n in (16, 32):
        yield Case(unrolled_steps, np.arange(192) ** 2 % 97, np.zeros(192, i64), n, group=64)
    random = np.random.default_rng(4)
    one = LocalMem(1)
    yield Case(in_helpers, random.random(96), one, group=32)
    yield Case(inside_expressions, np.zeros((8, 60), i64), one, size=60, group=20)
    for group in (24, 200):
        yield Case(scan_in_place, random.integers(-9, 9, 600), one, group=group, label=f"{group}")
    yield Case(uniform_jumps, np.zeros((4, 95), i32), one, 7, size=95, group=19)
    yield Case(values_cross_barriers, random.random(140, f32), np.zeros((5, 140)), one, group=70)
    yield Case(uniform_values, i32(random.integers(0, 999, 99)), np.zeros((4, 99), i32), one, one, group=33)
    yield Case(orders_global_memory, i32(range(256)), np.zeros(256, i32), group=128)
    yield Case(orders_global_memory, i32(range(5)), np.zeros(5, i32), group=1, label="alone")
    yield Case(local_memory_does_not_overlap, np.zeros(21), one, LocalMem(3), one, group=7)
    yield Case(tiled_transpose, np.zeros((21, 13), f32), random.random((13, 21), f32), group=(8, 8))
    yield Case(mirrored_cube, i32(random.integers(0, 999, (4, 6, 10))), group=(2, 3, 5))
    yield Case(racing_flag, np.zeros(64, i32), one, group=32, want={"out": np.ones(64, i32)}, races=True)
