"""`pykern.numba` on `c`, against Numba's CUDA simulator and its `njit`. Each figure is from a new process."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs.py"
LAUNCHES = "product", "reduction"
FIRST_RESULTS = "escape_counts", "sum_of_squares", "parallel_sum_of_squares"


def milliseconds(package: str, job: str) -> float:
    with tempfile.TemporaryDirectory() as empty:
        settings = {"PYKERN_BACKEND": "c", "PYKERN_CACHE_DIR": empty, "NUMBA_ENABLE_CUDASIM": str(int(job in LAUNCHES))}
        return 1e3 * float(subprocess.check_output([sys.executable, PROGRAMS, package, job], env=os.environ | settings))


print("| Job | Numba, ms | pykern, ms | Times sooner |\n|---|---|---|---|")
for job in sys.argv[1:] or (*LAUNCHES, *FIRST_RESULTS):
    turns = [[milliseconds(package, job) for package in ("numba", "pykern.numba")] for _ in range(3)]
    theirs, ours = map(statistics.median, zip(*turns, strict=True))
    print(f"| {job} | {theirs:,.0f} | {ours:.3g} | {theirs / ours:,.1f} |", flush=True)
