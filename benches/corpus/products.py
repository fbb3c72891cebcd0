"""Times pykern's plain three-loop matrix products against NumPy's OpenBLAS, on the same number of threads."""

import argparse
import functools
import os
import sys
import time
from collections.abc import Callable

# Both libraries read these as they load.
THREADS = os.environ.setdefault("PYKERN_THREADS", str(len(os.sched_getaffinity(0))))
os.environ["OPENBLAS_NUM_THREADS"] = THREADS

import numpy as np  # noqa: E402
import pykern as pk  # noqa: E402

# OpenBLAS's idle threads spin for about a tenth of a second, and would take time from pykern's.
SETTLE_SECONDS = 0.3


@pk.kernel(fp="fused")
def product(out, a, b):
    i, j = pk.global_id(0), pk.global_id(1)
    total = 0.0
    for k in range(a.shape[1]):
        total += a[i, k] * b[k, j]
    out[i, j] = total


@pk.kernel(fp="fused")
def product_with_transpose(out, a, b):
    i, j = pk.global_id(0), pk.global_id(1)
    total = 0.0
    for k in range(a.shape[1]):
        total += a[i, k] * b[j, k]
    out[i, j] = total


def seconds(run: Callable[[], object]) -> float:
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def compare(dtype: str, transposed: bool, size: int, rounds: int) -> tuple[float, float]:
    """The GFLOP/s of OpenBLAS and of pykern, each in its best round."""
    a, b = np.random.default_rng(1).standard_normal((2, size, size)).astype(dtype)
    answer, result = np.zeros_like(a), np.zeros_like(a)
    theirs = functools.partial(np.matmul, a, b.T if transposed else b, out=answer)
    ours = functools.partial(product_with_transpose if transposed else product, result, a, b)
    theirs()
    ours()
    # Rounding errors add up as a random walk does.
    if not (error := np.linalg.norm(result - answer) / np.linalg.norm(answer)) <= 2 * size**0.5 * np.finfo(dtype).eps:
        sys.exit(f"pykern's answer in {dtype} is wrong, with a relative error of {error:.2g}")
    best = np.min([(seconds(theirs), seconds(ours)) for _ in range(rounds)], axis=0)
    return tuple(2e-9 * size**3 / best)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2048)
    parser.add_argument("--rounds", type=int, default=5)
    flags = parser.parse_args()
    print(f"| {flags.size} × {flags.size} on {THREADS} threads, GFLOP/s | OpenBLAS | pykern | Share of its speed |")
    print("| --- | --- | --- | --- |")
    for dtype in ("float32", "float64"):
        for transposed, term in ((False, "a[i, k] * b[k, j]"), (True, "a[i, k] * b[j, k]")):
            theirs, ours = compare(dtype, transposed, flags.size, flags.rounds)
            print(f"| `{term}`, {dtype} | {theirs:.1f} | {ours:.1f} | {ours / theirs:.0%} |", flush=True)


if __name__ == "__main__":
    main()
