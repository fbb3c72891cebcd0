"""`group_sum` on `c`, against the same sum through local memory, and by shuffles."""

import statistics
import timeit
from functools import partial

import numpy as np
import pykern as pk
from pykern import Array, f32

ITEMS = 1 << 22


@pk.kernel
def by_group_sum(x: Array[f32], sums: Array[f32]) -> None:
    total = pk.group_sum(x[pk.global_id(0)])
    if pk.local_id(0) == 0:
        sums[pk.group_id(0)] = total


@pk.kernel
def through_local_memory(x: Array[f32], sums: Array[f32]) -> None:
    tile, t, width = pk.local_array(1024, f32), pk.local_id(0), pk.local_size(0) // 2
    tile[t] = x[pk.global_id(0)]
    while width > 0:
        pk.local_barrier()
        if t < width:
            tile[t] += tile[t + width]
        width //= 2
    if t == 0:
        sums[pk.group_id(0)] = tile[0]


@pk.kernel
def by_shuffles(x: Array[f32], sums: Array[f32]) -> None:
    of_subgroups, t, total = pk.local_array(32, f32), pk.local_id(0), x[pk.global_id(0)]
    for distance in (16, 8, 4, 2, 1):
        total += pk.subgroup_shuffle_xor(total, distance)
    if pk.subgroup_lane() == 0:
        of_subgroups[t // 32] = total
    pk.local_barrier()
    if t == 0:
        sums[pk.group_id(0)] = sum(of_subgroups[k] for k in range(pk.local_size(0) // 32))


def row(group: int) -> str:
    x, launches = np.random.default_rng(0).random(ITEMS, np.float32), []
    for kernel in by_group_sum, through_local_memory, by_shuffles:
        sums = np.zeros(ITEMS // group, np.float32)
        launches.append(partial(kernel, x, sums, local_size=group, backend="c"))
        launches[-1]()
        np.testing.assert_allclose(sums, x.reshape(-1, group).sum(1), rtol=1e-5)
    turns = [[timeit.timeit(launch, number=1) for launch in launches] for _ in range(101)]
    return " | ".join(f"{1e3 * statistics.median(times):.2f}" for times in zip(*turns, strict=True))


print("| Group | `group_sum`, ms | Local memory, ms | Shuffles, ms |\n|---|---|---|---|")
for group in 32, 128, 256, 1024:
    print(f"| {group} | {row(group)} |", flush=True)
