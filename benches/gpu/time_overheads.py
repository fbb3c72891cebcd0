"""Times what surrounds the kernels: launches on each kind of array, transfers, and the replay of graphs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pykern as pk

import libcuda
from timing import library, measured, record

Measurement = tuple[float, np.ndarray]


@pk.kernel
def add(y: pk.Array[pk.i32], x: pk.Array[pk.i32]) -> None:
    y[pk.global_id(0)] += x[pk.global_id(0)]


def launch_on(place: Callable[[np.ndarray], Any], waits: bool, values: np.ndarray) -> Measurement:
    y, x = place(values), place(values)

    def launch_and_wait() -> None:
        add(y, x)
        pk.synchronize()

    return measured(launch_and_wait if waits else partial(add, y, x), pk.synchronize, lambda: pk.asarray(y).numpy())


def launches() -> None:
    values = np.arange(32, dtype=np.int32)
    rows: dict[str, tuple[Callable[[np.ndarray], Any], bool]] = {
        "device arrays": (pk.asarray, False),
        "device arrays, and a wait": (pk.asarray, True),
        "NumPy's arrays": (np.copy, False),
        "CuPy's arrays": (lambda values: library("cupy").asarray(values), False),
        "PyTorch's tensors": (lambda values: library("torch").from_numpy(values).cuda(), False),
    }
    for row, (place, waits) in rows.items():
        measure = partial(launch_on, place, waits, values)
        record("Launches from Python", row, "pykern", measure, partial(np.array_equal, 2 * values))


def our_transfer(way: str, values: np.ndarray) -> Measurement:
    source, target, host = pk.asarray(values), pk.zeros(len(values), values.dtype), np.zeros_like(values)
    if way == "to the host":
        return measured(partial(source.numpy, out=host), pk.synchronize, host.copy)
    copy = partial(target.__setitem__, ..., values if way == "to the device" else source)
    return measured(copy, pk.synchronize, target.numpy)


def cupys_transfer(way: str, values: np.ndarray) -> Measurement:
    cupy = library("cupy")
    source, target, host = cupy.asarray(values), cupy.zeros(len(values), values.dtype), np.zeros_like(values)
    wait = cupy.cuda.runtime.deviceSynchronize
    if way == "to the host":
        return measured(partial(source.get, out=host), wait, host.copy)
    copy = partial(target.set, values) if way == "to the device" else partial(cupy.copyto, target, source)
    return measured(copy, wait, target.get)


def transfers(large: int) -> None:
    for length in (1024, large):
        values = np.random.default_rng(5).integers(1, 1 << 31, length, np.int32)
        for way in ("to the device", "to the host", "within the device"):
            row, is_right = f"{values.nbytes >> 10:,} KiB {way}", partial(np.array_equal, values)
            record("Transfers", row, "pykern", partial(our_transfer, way, values), is_right)
            record("Transfers", row, "CuPy", partial(cupys_transfer, way, values), is_right)


def replay(fuse: bool | None, count: int, values: np.ndarray) -> Measurement:
    """With `fuse` as None, there is no graph."""
    y, x = pk.asarray(values), pk.asarray(values)

    def step() -> None:
        for _ in range(count):
            add(y, x)

    if fuse is None:
        return measured(step, pk.synchronize, y.numpy)
    with pk.graph(fuse=fuse) as graph:
        step()
    return measured(graph.run, pk.synchronize, y.numpy)


def replays(large: int) -> None:
    for count, length in ((100, 64), (4, large)):
        values = np.arange(length, dtype=np.int32)
        row, is_right = f"{count} launches on {length:,} elements", partial(np.array_equal, (count + 1) * values)
        for column, fuse in (("Plain launches", None), ("Replayed", False), ("Replayed and fused", True)):
            record("Replay", row, column, partial(replay, fuse, count, values), is_right)


def main() -> None:
    pk.set_backend("cuda")
    large = 4096 if libcuda.is_stand_in() else 1 << 26
    replays(large)
    transfers(large)
    launches()


if __name__ == "__main__":
    main()
