"""Which work-items run, and what their ids are."""

import numpy as np
from pykern import (
    Array,
    Array2D,
    Array3D,
    atomic_add,
    f32,
    global_id,
    global_size,
    group_id,
    i32,
    i64,
    kernel,
    local_id,
    local_size,
    num_groups,
)

from harness import Case


@kernel
def exact_size(count: Array[i64]):
    atomic_add(count, 0, 1)
    atomic_add(count, 1, global_id(0) * global_size(0))


@kernel
def no_ids(count: Array[i64]):
    atomic_add(count, 0, 1)


@kernel
def exact_in_two_axes(visits: Array2D[i32]):
    atomic_add(visits[global_id(0)], global_id(1), global_size(0) * 1000 + global_size(1))


@kernel
def exact_in_three_axes(out: Array3D[i32]):
    out[global_id(2), global_id(0), global_id(1)] += global_size(0) * 10000 + global_size(1) * 100 + global_size(2)


@kernel
def only_the_second_axis(counts: Array[i32]):
    atomic_add(counts, global_id(1), 1)


@kernel
def an_unused_id_names_its_axis(counts: Array2D[i32]):
    i, _ = global_id(0), global_id(1)
    atomic_add(counts[i], 0, 1)


@kernel
def an_unused_local_id_rounds_the_size(out: Array[i32]):
    _ = local_id(0)
    out[global_id(0)] = global_size(0)


def ask_and_ignore():
    group_id(1)


@kernel
def a_helper_asks_in_vain(count: Array[i64]):
    ask_and_ignore()
    atomic_add(count, 0, 1)


@kernel
def flattened(shape: Array2D[f32], out: Array[i32]):
    out[global_id(0)] = global_size(0) + global_id(0) + shape[global_id(0) // 7, global_id(0) % 7]


@kernel
def ids_of_one_axis(out: Array2D[i64]):
    i = global_id(0)
    out[0, i] = local_id(0)
    out[1, i] = group_id(0)
    out[2, i] = local_size(0)
    out[3, i] = num_groups(0)
    out[4, i] = global_size(0)
    out[5, i] = (local_id(0) - 3) // 2 + (group_id(0) << 40)


@kernel
def ids_of_three_axes(out: Array3D[i64]):
    code = 0
    code = ((code * 10 + local_id(0)) * 10 + local_id(1)) * 10 + local_id(2)
    code = ((code * 10 + group_id(0)) * 10 + group_id(1)) * 10 + group_id(2)
    code = ((code * 10 + local_size(0)) * 10 + local_size(1)) * 10 + local_size(2)
    code = ((code * 10 + num_groups(0)) * 10 + num_groups(1)) * 10 + num_groups(2)
    out[global_id(0), global_id(1), global_id(2)] = code * 1000 + global_size(0) * global_size(1) + global_size(2)


@kernel
def added_items_stop(x: Array[f32], y: Array[f32], before: Array[i32], after: Array[i32]):
    i = group_id(0) * local_size(0) + local_id(0)
    before[i] = 1
    y[i] = x[i] * 2
    after[i] = 1


@kernel
def added_items_stop_in_two_axes(out: Array2D[i32]):
    out[global_id(0), global_id(1)] += 1 + local_id(1)


@kernel
def splay_in_one_axis(ok: Array[bool]):
    group = local_size(0)
    if global_id(0) < len(ok):
        covered = len(ok) <= global_size(0) == num_groups(0) * group
        ok[global_id(0)] = covered and group & (group - 1) == 0 and global_id(0) == group_id(0) * group + local_id(0)


@kernel
def splay_in_two_axes(ok: Array2D[bool]):
    group = local_size(0) * local_size(1)
    if global_id(0) < ok.shape[0] and global_id(1) < ok.shape[1]:
        ok[global_id(0), global_id(1)] = group & (group - 1) == 0 and global_size(1) == num_groups(1) * local_size(1)


@kernel
def many_items(x: Array[i32]):
    x[global_id(0)] += global_id(0) * 3


@kernel
def many_rows(x: Array2D[i32]):
    x[global_id(0), global_id(1)] += global_id(0) - global_id(1)


def cases():
    yield Case(exact_size, np.zeros(2, i64), size=1001)
    yield Case(exact_size, np.zeros(2, i64), size=70, group=32, label="with_a_local_size")
    yield Case(exact_size, np.zeros(0, i64), label="empty")
    yield Case(no_ids, np.zeros(1, i64), size=(7, 11))
    yield Case(exact_in_two_axes, np.zeros((7, 70), i32), size=(5, 67))
    yield Case(exact_in_two_axes, np.zeros((3, 0), i32), label="empty")
    yield Case(exact_in_three_axes, np.zeros((19, 3, 5), i32), size=(3, 5, 19))
    yield Case(only_the_second_axis, np.zeros(21, i32), size=(6, 21))
    yield Case(an_unused_id_names_its_axis, np.zeros((2, 3), i32))
    yield Case(an_unused_local_id_rounds_the_size, np.zeros(9, i32), size=5, group=4)
    yield Case(a_helper_asks_in_vain, np.zeros(1, i64), size=(3, 5), group=(2, 4))
    yield Case(flattened, np.zeros((5, 7), f32), np.zeros(36, i32))
    yield Case(ids_of_one_axis, np.zeros((6, 50), i64), size=37, group=12)
    yield Case(ids_of_three_axes, np.zeros((4, 9, 10), i64), size=(3, 7, 10), group=(2, 3, 5))
    yield Case(added_items_stop, f32(range(70)), np.zeros(70, f32), np.zeros(96, i32), np.zeros(96, i32), group=32)
    yield Case(added_items_stop_in_two_axes, np.zeros((5, 21), i32), group=(4, 8))
    for size in (3, 100_003):
        yield Case(splay_in_one_axis, np.zeros(size, bool), want={"ok": np.ones(size, bool)}, label=f"{size}")
    yield Case(splay_in_two_axes, np.zeros((37, 300), bool), want={"ok": np.ones((37, 300), bool)})
    yield Case(many_items, np.ones(300_007, i32), want={"x": 1 + 3 * np.arange(300_007, dtype=i32)})
    yield Case(many_rows, np.ones((70_001, 3), i32), want={"x": 1 + np.subtract(*np.indices((70_001, 3), i32))})
