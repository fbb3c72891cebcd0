"""What `checks="full"` costs: against scalar code with default checks, and against Numba's CUDA simulator.

scripts/build-python --release && PYTHONPATH=python python benches/sanitiser.py
"""

import importlib.util
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np

from workloads import workloads

os.environ.update(PYKERN_BACKEND="c", PYKERN_C_FORM="scalar", NUMBA_ENABLE_CUDASIM="1")
os.environ["PYKERN_THREADS"] = "1"
# Left alone, gcc vectorises some of the scalar form.
os.environ.setdefault("CC", "gcc -fno-tree-vectorize")

import pykern as pk

Checks = Literal["bounds", "full"]
Work = Callable[[], object]
GROUP = 128


@pk.kernel
def group_sums(sums: pk.Array[pk.f32], x: pk.Array[pk.f32]) -> None:
    tile, lane = pk.local_array(GROUP, pk.f32), pk.local_id(0)
    tile[lane] = x[pk.global_id(0)]
    width = GROUP // 2
    while width > 0:
        pk.local_barrier()
        if lane < width:
            tile[lane] += tile[lane + width]
        width //= 2
    if lane == 0:
        sums[pk.group_id(0)] = tile[0]


def milliseconds(*sides: Work, rounds: int = 9) -> list[float]:
    """The median time of each side. They take turns, so that a busy spell slows them alike."""

    def once(work: Work) -> float:
        start = time.process_time()
        work()
        return (time.process_time() - start) * 1e3

    for work in sides:
        work()
    turns = [[once(work) for work in sides] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def reduction(launch: Callable[[np.ndarray, np.ndarray], object], items: int) -> Work:
    x, sums = np.random.default_rng(1).random(items, np.float32), np.zeros(items // GROUP, np.float32)
    launch(sums, x)
    assert np.allclose(sums, x.reshape(-1, GROUP).sum(axis=1))
    return lambda: launch(sums, x)


def with_pykern(checks: Checks, items: int) -> Work:
    kernel = pk.Kernel(group_sums, checks=checks)
    return reduction(lambda sums, x: kernel(sums, x, global_size=items, local_size=GROUP), items)


def with_the_simulator(items: int) -> Work:
    # The simulator works by swapping the function's global `cuda`.
    global cuda
    from numba import cuda, float32

    def group_sums(sums: np.ndarray, x: np.ndarray) -> None:
        tile, lane = cuda.shared.array(GROUP, float32), cuda.threadIdx.x
        tile[lane] = x[cuda.grid(1)]
        width = GROUP // 2
        while width > 0:
            cuda.syncthreads()
            if lane < width:
                tile[lane] += tile[lane + width]
            width //= 2
        if lane == 0:
            sums[cuda.blockIdx.x] = tile[0]

    return reduction(cuda.jit(group_sums)[items // GROUP, GROUP], items)


def job(name: str, checks: Checks) -> Work:
    source, workload = (Path(__file__).parent / "jobs.py").read_text(), JOBS[name]
    kernel = pk.Kernel(source, name, checks=checks)
    return lambda: kernel(*workload.arguments, local_size=workload.local_size)


def row(name: str, *sides: Work) -> None:
    scalar, full = milliseconds(*sides)
    print(f"| {name} | {scalar:.1f} | {full:.0f} | {full / scalar:.1f} |", flush=True)


JOBS = {name: workload for name, workload in workloads().items() if name == workload.kernel}
print('| Job | Scalar, ms | `checks="full"`, ms | Times slower |\n|---|---|---|---|')
for name in JOBS:
    row(name, job(name, "bounds"), job(name, "full"))
row("group_sums", with_pykern("bounds", 1 << 22), with_pykern("full", 1 << 22))
if importlib.util.find_spec("numba"):
    (ours,), (theirs,) = milliseconds(with_pykern("full", 4096)), milliseconds(with_the_simulator(4096), rounds=1)
    print(f"\ngroup_sums of 4,096: {ours:.3f} ms, and {theirs:.0f} ms simulated: {theirs / ours:.0f} times faster")
