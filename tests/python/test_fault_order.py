"""Which fault a launch reports, when it ends, and what becomes of one that nobody reads."""

import subprocess
import textwrap

import numpy as np
import pykern as pk
import pytest

from harness import configurations
from harness.in_process import python_command, run_script

# In each kernel a later work-item meets its fault at an earlier line, or in an earlier turn.
KERNELS = """
import numpy as np
import pykern as pk
from pykern.distributed import REPLICA, distributed_array

@pk.kernel
def shift(y, x):
    y[pk.global_id(0)] = x[pk.global_id(0) + 1]

@pk.kernel
def two_lines(y, at, divisor):
    i = pk.global_id(0)
    taken = divisor[at[i]]
    y[i] = (y[i] + taken) // divisor[i]

@pk.kernel
def in_turns(y, last):
    i, total = pk.global_id(0), 0.0
    for k in range(40):
        assert k != last[i]
        total = total * 0.5 + k
    y[i] = total

@pk.kernel
def product(c, a, b, last):
    i, j, total = pk.global_id(0), pk.global_id(1), 0.0
    for k in range(a.shape[1]):
        total += a[i, k] * b[k, j]
    assert last[i, j] != 0
    c[i, j] = total

@pk.kernel
def smooth(y, at, divisor):
    i = pk.global_id(0)
    y[i] = (divisor[max(i - 1, 0)] + divisor[at[i]]) // divisor[i]

@pk.kernel
def grouped(y, at, divisor):
    i, tile = pk.global_id(0), pk.local_array(32, pk.i64)
    tile[pk.local_id(0)] = at[i]
    pk.local_barrier()
    y[i] = divisor[tile[pk.local_id(0)]] // divisor[i]

# These change what decides their faults, so running them again would not find the first.
@pk.kernel
def in_place(y, at, divisor):
    i = pk.global_id(0)
    at[i] += 1
    if i % 4 < 2:
        y[i] = divisor[at[i] - 1]
    for k in range(3):
        at[i] = 99 // (divisor[i] + 2 - k) + (1 << 20)

@pk.kernel
def spoils_last(y, at, divisor):
    i = pk.global_id(0)
    y[i] = divisor[at[i]] // divisor[i] + pk.local_id(0)
    at[i] = 1 << 20

def fault_of(kernel, *args, **sizes):
    try:
        kernel(*args, **sizes)
    except pk.KernelFault as fault:
        return str(fault)

def marked(shape, usual, marks):
    array = np.full(shape, usual)
    for at, value in marks.items():
        array[at] = value
    return array

n = 1 << 16
for first in (0, 8, 3, 27, 40_004):
    groups = {"local_size": 32}
    for kernel, sizes in [(two_lines, {}), (smooth, {}), (grouped, groups), (in_place, {}), (spoils_last, groups)]:
        arrays = np.zeros(n, int), marked(n, 0, {first + 1: n, n - 1: n}), marked(n, 1, {first: 0})
        told = fault_of(kernel, *arrays, **sizes)
        assert "by zero" in told and f"work-item {first} " in told, told
    told = fault_of(in_turns, np.zeros(n), marked(n, -1, {first: 30, first + 1: 2}))
    assert f"work-item {first} " in told, told
told = fault_of(product, *np.ones((3, 128, 128)), marked((128, 128), 1, {(9, 0): 0, (8, 100): 0}))
assert "work-item (8, 100) " in told, told
# At one of these lengths, a gang of any width holds both the first work-item and the one that reads past the end.
for length in (3, 5, 9):
    strided = {"c": [slice(0, None, 2), slice(1, None, 2)]}
    told = fault_of(shift, *(distributed_array(np.zeros(length), strided, REPLICA) for _ in range(2)))
    assert "index 1 of `x` is read" in told, told
"""


@pytest.mark.slow
@pytest.mark.parametrize("configuration", configurations.chosen(["c-scalar", "c-vector", "c-portable"]))
def test_the_fault_on_c_is_the_first_in_order_in_every_form(configuration, tmp_path):
    run_script(tmp_path, KERNELS, **configurations.CONFIGURATIONS[configuration].variables(), PYKERN_THREADS="3")


def test_a_fault_is_not_invented_by_running_a_work_item_twice():
    @pk.kernel
    def step(x, table):
        i = pk.global_id(0)
        x[i] += table[x[i]]
        assert x[i] < 2

    with pytest.raises(pk.KernelFault, match="work-item 3 "):
        step(np.array([0, 0, 0, 1] + [0] * 60), np.ones(2, int), backend="c")


@pk.kernel
def fill(y):
    y[pk.global_id(0)] = 1


def test_a_vast_launch_ends_at_its_fault(backend):
    with pytest.raises(pk.KernelFault, match="out of bounds"):
        fill(np.zeros(4), global_size=10**12)


def test_a_launch_that_is_cut_into_slices_runs_each_work_item_once():
    @pk.kernel
    def sample(y, at):
        i, j = pk.global_id(0), pk.global_id(1)
        if j % 1024 == 5:
            y[i, pk.group_id(1) // 4 + at[0]] += j

    y = np.zeros((70, 1024), int)
    sample(y, np.zeros(1, int), global_size=(70, 1 << 20), local_size=(1, 256), backend="opencl")
    assert (y == np.arange(5, 1 << 20, 1024)).all()


def spin(y, turns):
    total = 0.0
    for _ in range(turns):
        total = total * 0.5 + y[1]
    return total


def test_the_other_work_items_of_a_launch_give_up_their_loops(backend):
    @pk.kernel
    def waits(y, turns: int):
        y[1 + 99 * (pk.global_id(0) == 0)] = 0
        y[2] = spin(y, turns)
        while y[3] == 0:
            pass

    @pk.kernel
    def waits_in_groups(y, turns: int):
        y[1 + 99 * (pk.global_id(0) == 0)] = 0
        pk.local_barrier()
        y[2] = spin(y, turns)
        while y[3] == 0:
            pk.local_barrier()

    for kernel in (waits, waits_in_groups):
        with pytest.raises(pk.KernelFault, match="index 100 "):
            kernel(np.zeros(4), 2**60, global_size=8, local_size=4)


def test_a_fault_does_not_cut_short_the_launches_that_are_queued_behind_it(backend):
    @pk.kernel
    def count(y, at, turns: int):
        for _ in range(turns):
            y[at[0]] += 1

    spoilt, y, far, near = map(pk.asarray, ([0], [0], [9], [0]))
    with pytest.raises(pk.KernelFault):
        try:
            count(spoilt, far, 300_000)
        finally:
            count(y, near, 300_000)
        pk.synchronize()
    assert y.numpy() == [300_000]


def test_loops_that_are_cut_into_strips_take_the_turns_of_range(backend):
    @pk.kernel
    def walk(y, bounds, last: int):
        start, stop, total = bounds[0], bounds[1], pk.u64(0)
        for k in range(start, stop, 3):
            if k == last:
                break
            if k % 2 == 0:
                continue
            total = total * pk.u64(31) + pk.u64(k & 0xFFFF)
        for k in range(pk.i32(stop - start), 0, -2):
            total = total * pk.u64(31) + pk.u64(k)
        y[bounds[2]] = total

    def hashed(values):
        total = 0
        for value in values:
            total = (total * 31 + value) % 2**64
        return total

    for start, stop, last in [
        (5, 5, 0),
        (9, -9, 0),
        (-7, 3 << 17, 1),
        (0, 1 << 19, 300_000),
        (-(2**62), 99 - 2**62, 1),
    ]:
        y, rising = np.zeros(1, np.uint64), range(start, stop, 3)
        walk(y, np.array([start, stop, 0]), last)
        rising = range(start, last, 3) if last in rising else rising
        assert y[0] == hashed([k & 0xFFFF for k in rising if k % 2] + list(range(stop - start, 0, -2)))


@pytest.mark.parametrize("configuration", configurations.chosen(["opencl", "cuda"]))
@pytest.mark.parametrize("ending", ["", "ctypes.CDLL(None).exit(0)"], ids=["Python's exit", "C's exit"])
def test_each_fault_that_nobody_read_is_told_at_exit(ending, configuration, tmp_path):
    script = """
        import contextlib, ctypes, threading, pykern as pk

        put, y = pk.Kernel("@kernel\\ndef put(y, at: int): y[at] = 1"), pk.zeros(1, float)
        with contextlib.suppress(pk.KernelFault):
            put(y, 111), pk.synchronize()
        other = threading.Thread(target=put, args=[y, 222])
        other.start(), other.join()
        put(y, 333)
    """
    setup = configurations.CONFIGURATIONS[configuration]
    command = python_command(
        tmp_path, textwrap.dedent(script) + ending, **setup.variables(), PYKERN_BACKEND=setup.backend
    )
    ended = subprocess.run(**command, capture_output=True, timeout=120)
    assert ended.returncode == 0, ended.stderr
    assert [ended.stderr.count(f"index {at} is out of bounds") for at in (111, 222, 333)] == [0, 1, 1], ended.stderr
