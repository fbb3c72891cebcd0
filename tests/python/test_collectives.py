"""The collectives of groups and sub-groups, against NumPy."""

from typing import NamedTuple

import numpy as np
import pykern as pk
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pykern import Array, f32, global_id, group_id, i32, local_array, local_id, local_size, vec3

RNG = np.random.default_rng(0)


def teams(x, size, within=32):
    """The parts of `x` that are sub-groups, or with a larger `within` groups."""
    return [group[at : at + within] for group in np.split(x, len(x) // size) for at in range(0, size, within)]


def spread(function, parts):
    return np.concatenate([np.broadcast_to(function(part), part.shape) for part in parts])


@pk.kernel
def across_group(x, out, pick):
    i = global_id(0)
    v = x[i]
    out[0, i], out[1, i], out[2, i] = pk.group_sum(v), pk.group_min(v), pk.group_max(v)
    out[3, i], out[4, i] = pk.group_scan(v), pk.group_broadcast(v, pick)
    out[5, i], out[6, i] = pk.group_any(v > 97), pk.group_all(v > 1)


@pytest.mark.parametrize("dtype, size", [("f4", 256), ("i8", 70), ("u1", 33), ("f8", 1), ("f2", 7)])
def test_a_group_of_any_size_combines_its_values(backend, dtype, size):
    x, out = RNG.integers(0, 100, 3 * size).astype(dtype), np.zeros((7, 3 * size))
    across_group(x, out, size // 2, local_size=size)
    groups = teams(x.astype(float), size, size)
    wanted = np.sum, np.min, np.max, np.cumsum, lambda g: g[size // 2], lambda g: any(g > 97), lambda g: all(g > 1)
    assert_array_equal(out, [spread(function, groups) for function in wanted])


@pk.kernel
def across_subgroup(x, out, k):
    i = global_id(0)
    v = x[i]
    out[0, i], out[1, i] = pk.subgroup_lane(), pk.subgroup_shuffle(v, pk.subgroup_lane() * 7)
    out[2, i], out[3, i] = pk.subgroup_shuffle_xor(v, k), pk.subgroup_shuffle_up(v, k)
    out[4, i], out[5, i] = pk.subgroup_shuffle_down(v, k), pk.subgroup_ballot(v % 2)
    out[6, i], out[7, i], out[8, i] = pk.subgroup_any(v > 96), pk.subgroup_all(v > 2), pk.subgroup_sum(v)


def taking(source):
    """A lane that has none to read from keeps its own value."""

    def take(part):
        own = np.arange(len(part))
        return part[np.where((source(own) >= 0) & (source(own) < len(part)), source(own), own)]

    return take


@pytest.mark.parametrize("dtype, size", [("i4", 64), ("f8", 45), ("u8", 5)])
def test_a_subgroup_has_32_lanes_or_what_is_left(backend, dtype, size):
    x, out = RNG.integers(0, 100, 2 * size).astype(dtype), np.zeros((9, 2 * size))
    across_subgroup(x, out, 3, local_size=size)
    wanted = [
        lambda part: np.arange(len(part)),
        *map(taking, [lambda k: k * 7 % 32, lambda k: k ^ 3, lambda k: k - 3, lambda k: k + 3]),
        lambda part: part % 2 @ 2.0 ** np.arange(len(part)),
        *[lambda part: any(part > 96), lambda part: all(part > 2), np.sum],
    ]
    assert_array_equal(out, [spread(function, teams(x.astype(float), size)) for function in wanted])


class Best(NamedTuple):
    score: f32
    at: i32


@pk.kernel
def of_compounds(x: Array[vec3], z, sums: Array[vec3], z_sums, neighbours):
    i = global_id(0)
    sums[i], z_sums[i] = pk.group_sum(x[i]) + pk.group_max(x[i]), pk.subgroup_sum(z[i])
    neighbours[i] = pk.subgroup_shuffle_xor(Best(x[i].x, i), 1).at


def test_vectors_complex_numbers_and_records_go_by_their_parts(backend):
    x, z = RNG.random((40, 3), np.float32), RNG.random(40) + 1j * RNG.random(40)
    sums, z_sums, neighbours = np.zeros_like(x), np.zeros_like(z), np.zeros(40, int)
    x[3, 1] = np.nan
    of_compounds(x, z, sums, z_sums, neighbours, local_size=40)
    assert_allclose(sums, np.broadcast_to(x.sum(0) + x.max(0), x.shape), rtol=1e-5)
    assert_allclose(z_sums, spread(np.sum, teams(z, 40)))
    assert_array_equal(neighbours, np.arange(40) ^ 1)


@pk.kernel
def in_two_axes(lanes, scans):
    i, j = global_id(0), global_id(1)
    lanes[i, j], scans[i, j] = pk.subgroup_shuffle_down(pk.subgroup_lane(), 1), pk.group_scan(1)


def test_axis_0_is_the_fastest(backend):
    lanes, scans = np.zeros((2, 10, 5), int)
    in_two_axes(lanes, scans, local_size=(10, 5))
    assert_array_equal(scans.ravel("F"), np.arange(1, 51))
    assert_array_equal(lanes.ravel("F"), [*range(1, 32), 31, *range(1, 18), 17])


@pk.kernel
def row_sums(starts, values, out):
    """Each sub-group has a row, and so goes round its own number of times."""
    row, lane = global_id(0) // 32, pk.subgroup_lane()
    if row >= len(out):
        return
    total, at = 0, starts[row]
    while pk.subgroup_any(at + lane < starts[row + 1]):
        part = pk.subgroup_sum(values[at + lane] if at + lane < starts[row + 1] else 0)
        at += 32
        if part % 5 == 0:
            continue
        total += part
        if total > 4000:
            break
    if lane == 0:
        out[row] = total


def test_subgroups_take_their_own_paths(backend):
    starts = np.cumsum([0, 70, 0, 200, 33, 5, 64, 131])
    values, out, wanted = RNG.integers(0, 100, starts[-1]), np.full(7, -1), []
    row_sums(starts, values, out, global_size=7 * 32, local_size=96)
    for row in np.split(values, starts[1:-1]):
        parts = [0, *(part for at in range(0, len(row), 32) if (part := row[at : at + 32].sum()) % 5)]
        wanted.append(next((total for total in np.cumsum(parts) if total > 4000), sum(parts)))
    assert_array_equal(out, wanted)


@pk.kernel
def in_two_stages(x, out, picks):
    t, of_subgroups = local_id(0), local_array(32, i32)
    v = x[picks[global_id(0)]]
    for distance in (16, 8, 4, 2, 1):
        v += pk.subgroup_shuffle_down(v, distance)
    if t % 32 == 0:
        of_subgroups[t // 32] = v
    pk.local_barrier()
    if t < 32:
        out[group_id(0), t] = pk.subgroup_sum(of_subgroups[t] if t < local_size(0) // 32 else 0)
    elif t // 32 == 2:
        pk.subgroup_barrier()


def test_one_subgroup_finishes_the_work_of_all(backend):
    x, out, picks = RNG.integers(0, 100, 256, np.int32), np.zeros((2, 32), np.int32), np.arange(256)
    in_two_stages(x, out, picks, local_size=128)
    assert_array_equal(out.T, np.broadcast_to(x.reshape(2, -1).sum(1), (32, 2)))
    picks[70] = 999
    with pytest.raises(pk.KernelFault, match="index 999"):
        in_two_stages(x, out, picks, local_size=128)


def test_a_broadcast_checks_its_index(backend):
    with pytest.raises(pk.KernelFault, match="index 8 is out of bounds"):
        across_group(np.zeros(8), np.zeros((7, 8)), 8, local_size=8)


def text(*lines):
    return "\n    ".join(["@kernel\ndef k(x: Array[i32]):", "t = local_id(0)", *lines])


@pytest.mark.parametrize(
    "lines, message",
    [
        (["if t < 32: x[t] = group_sum(t)"], "not every work-item of a group is sure to reach this collective"),
        (["if t < 16: x[t] = subgroup_sum(t)"], "of a sub-group is sure to reach this collective"),
        (["if t <= 32: subgroup_barrier()"], "of a sub-group is sure to reach this barrier"),
        (["if t % 32 == 0: return", "x[t] = subgroup_shuffle_up(t, 1)"], "only some work-items reach this `return`"),
        (["for k in range(subgroup_shuffle(t, t)): subgroup_barrier()"], "a different number of times"),
        (["if subgroup_any(x[t]): local_barrier()"], "of a group is sure to reach this barrier"),
        (["x[t] = group_broadcast(t, t)"], "may ask for different ones' values"),
        (["x[t] = group_min(1j * t)"], "complex numbers have no order"),
    ],
)
def test_what_only_some_would_reach_is_refused(lines, message):
    with pytest.raises(pk.CompileError, match=message) as refusal:
        pk.Kernel(text(*lines))(np.zeros(64, np.int32), backend="c")
    assert "<pykern>" not in str(refusal.value)


def test_a_launch_must_keep_subgroups_whole_where_the_kernel_relies_on_that():
    arguments = np.array([0, 1]), np.array([1]), np.zeros(1, int)
    with pytest.raises(ValueError, match="needs a multiple of 32"):
        row_sums(*arguments, global_size=32, local_size=48, backend="c")
    row_sums(*arguments, global_size=5, backend="c")
    assert arguments[2] == 1


@pytest.mark.parametrize(
    "between, distance, races",
    [("subgroup_barrier()", 1, False), ("subgroup_barrier()", 32, True), ("subgroup_sum(t)", 1, True)]
    + [("group_sum(t)", 1, True), ("local_barrier()", 32, False)],
)
def test_the_sanitiser_takes_only_a_barrier_to_order_its_own_team(between, distance, races):
    lines = "s = local_array(64, i32)", "s[t] = t", between, f"x[t] = s[t ^ {distance}]"
    kernel, x = pk.Kernel(text(*lines), checks="full"), np.zeros(128, np.int32)
    if races:
        with pytest.raises(pk.KernelFault, match="data race on `s"):
            kernel(x, global_size=64, local_size=64, backend="c")
    else:
        kernel(x, global_size=64, local_size=64, backend="c")
        assert_array_equal(x[:64], np.arange(64) ^ distance)


def test_cuda_has_instructions_for_them_and_the_others_local_memory():
    kernel = pk.Kernel(text("if t < 32: x[t] = subgroup_shuffle_xor(x[t], 1)"))
    assert "__shfl_sync" in kernel.source("cuda") and "__syncthreads" not in kernel.source("cuda", as_launched=True)
    assert "__local int board[1024]" in kernel.source("opencl")


def test_the_python_back_end_has_them_too():
    with pk.use_backend("python") as backend:
        test_a_group_of_any_size_combines_its_values(backend, "u1", 33)
        test_a_subgroup_has_32_lanes_or_what_is_left(backend, "f8", 45)
        test_vectors_complex_numbers_and_records_go_by_their_parts(backend)
        test_axis_0_is_the_fastest(backend)
        test_subgroups_take_their_own_paths(backend)
        test_one_subgroup_finishes_the_work_of_all(backend)
        test_a_broadcast_checks_its_index(backend)
