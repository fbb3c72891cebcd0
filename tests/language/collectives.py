"""Collectives in every form of source. tests/python/test_collectives.py has each one's meaning."""

import numpy as np
import pykern as pk
from pykern import Array, Array2D, f32, global_id, i32, kernel, local_id

from harness import Case


@kernel
def across_a_group(x: Array[f32], out: Array2D[f32]):
    i = global_id(0)
    out[0, i] = pk.group_sum(x[i]) + pk.group_max(x[i])
    out[1, i] = pk.group_scan(x[i]) - pk.group_broadcast(x[i], 5)
    out[2, i] = pk.group_any(x[i] == 7)


@kernel
def on_their_own_paths(x: Array[i32]):
    """The first sub-group turns round, and the second adds up until its sum is large."""
    i = global_id(0)
    value = x[i]
    if local_id(0) < 32:
        value = pk.subgroup_shuffle_xor(value, 31)
    else:
        while pk.subgroup_any(value < 1000):
            value = pk.subgroup_sum(value)
    x[i] = value


def cases():
    x = np.arange(80, dtype=f32).reshape(2, 40)
    rows = x.sum(1, keepdims=True) + x[:, -1:], x.cumsum(1) - x[:, 5:6], (x == 7).any(1, keepdims=True)
    want = np.reshape(np.broadcast_arrays(*rows), (3, 80))
    yield Case(across_a_group, x.ravel(), np.zeros((3, 80), f32), group=40, want={"out": want})
    x = np.arange(128).reshape(2, 64) % 25
    want = np.hstack([x[:, 31::-1], np.repeat(32 * x[:, 32:].sum(1, keepdims=True), 32, 1)])
    yield Case(on_their_own_paths, i32(x.ravel()), group=64, want={"x": i32(want.ravel())})
