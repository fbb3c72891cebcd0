"""Times reduce, scan and sort against CuPy's. Each call allocates its result, as CuPy's do."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pykern as pk

import libcuda
from timing import library, measured, record

Algorithm = Callable[[Any], Any]


def ours(algorithm: Algorithm, values: np.ndarray) -> tuple[float, np.ndarray]:
    x = pk.asarray(values)
    return measured(partial(algorithm, x), pk.synchronize, lambda: algorithm(x).numpy())


def cupys(name: str, values: np.ndarray) -> tuple[float, np.ndarray]:
    cupy = library("cupy")
    call = partial(getattr(cupy, name), cupy.asarray(values))
    return measured(call, cupy.cuda.runtime.deviceSynchronize, lambda: call().get())


def reduction(op: str) -> Algorithm:
    """The result stays on the device, as CuPy's does."""
    return lambda x: pk.reduce(x, op, out=pk.empty(1, np.int64 if x.dtype.kind == "i" else x.dtype))


def equals(want: np.ndarray, got: np.ndarray) -> bool:
    return np.array_equal(got.ravel(), want.ravel())


def is_stable_order(keys: np.ndarray, order: np.ndarray) -> bool:
    """It is far quicker than NumPy's stable `argsort`. Pairs of a key and an index that rise have no index twice."""
    ordered = keys[order]
    rises = (ordered[:-1] < ordered[1:]) | (ordered[:-1] == ordered[1:]) & (order[:-1] < order[1:])
    return order.shape == keys.shape and order.min() >= 0 and bool(rises.all())


def main() -> None:
    pk.set_backend("cuda")
    generator = np.random.default_rng(4)
    length, keys = (5000, 3000) if libcuda.is_stand_in() else (1 << 27, 1 << 25)
    # Sums of these are exact in any order.
    steps = generator.integers(-1, 2, length, np.int32)
    floats = generator.standard_normal(keys, np.float32)
    words = generator.integers(0, 1 << 32, keys, np.uint32)
    rows: list[tuple[str, Algorithm, np.ndarray]] = [
        ("sum", reduction("sum"), steps.astype(np.float32)),
        ("sum", reduction("sum"), steps),
        ("max", reduction("max"), generator.random(length, np.float32)),
        ("cumsum", pk.scan, steps.astype(np.float32)),
        ("cumsum", pk.scan, steps),
        ("sort", pk.sort, words),
        ("sort", pk.sort, floats),
        ("sort", pk.sort, generator.standard_normal(keys)),
        ("argsort", pk.argsort, words),
    ]
    for name, algorithm, values in rows:
        row = f"{name} of {len(values):,} {values.dtype}"
        is_right = partial(is_stable_order, values) if name == "argsort" else partial(equals, getattr(np, name)(values))
        record("Algorithms", row, "pykern", partial(ours, algorithm, values), is_right)
        record("Algorithms", row, "CuPy", partial(cupys, name, values), is_right)


if __name__ == "__main__":
    main()
