"""Times the race's jobs in a library that `pykern compile` has built, against pykern's own launches on `c`.

PYTHONPATH=python .venv/bin/python benches/library.py
"""

import ctypes
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import further_jobs
import jobs
from further_workloads import further_workloads
from workloads import Workload, workloads

SECONDS_FOR_EACH = 1.0


class Size(ctypes.Structure):
    _fields_ = (("along", ctypes.c_int64 * 3),)


def from_library(job: Workload, file: str, folder: Path) -> Callable[[], object]:
    library = folder / f"lib{job.kernel}.so"
    group = ["--local-size", ",".join(map(str, job.local_size))] if job.local_size else []
    subprocess.run(
        [sys.executable, "-m", "pykern", "compile", file, "--kernel", job.kernel, *group, "-o", library], check=True
    )
    arguments: list[object] = []
    for value in job.arguments:
        if value.ndim:
            arguments += [ctypes.c_void_p(value.ctypes.data), *map(ctypes.c_int64, value.shape)]
        else:
            arguments.append(np.ctypeslib.as_ctypes_type(value.dtype)(value))
    launch = getattr(ctypes.CDLL(str(library)), f"{job.kernel}_launch")
    return lambda: launch(*arguments, Size((*job.size, 1, 1)[:3]), Size())


def seconds(launch: Callable[[], object]) -> float:
    """The median, once it has settled."""
    times: list[float] = []
    while len(times) < 9 or sum(times) < SECONDS_FOR_EACH:
        start = time.perf_counter()
        launch()
        times.append(time.perf_counter() - start)
    return statistics.median(times[len(times) // 2 :])


def compare(job: Workload, folder: Path) -> tuple[float, float]:
    module = jobs if hasattr(jobs, job.kernel) else further_jobs
    answers, in_library = job.answers(), from_library(job, str(module.__file__), folder)
    if in_library() != 0 or not job.agrees(job.outputs, answers):
        raise SystemExit(f"{job.kernel} gives the wrong answer")
    kernel = getattr(module, job.kernel)
    return seconds(lambda: kernel(*job.arguments, global_size=job.size, local_size=job.local_size)), seconds(in_library)


def main() -> None:
    ratios = []
    print(f"{'job':16}{'launched':>10}{'library':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for name, job in (workloads() | further_workloads()).items():
            if name == job.kernel:
                launched, in_library = compare(job, Path(folder))
                ratios.append(in_library / launched)
                print(f"{name:16}{launched * 1e3:8.2f}ms{in_library * 1e3:8.2f}ms{ratios[-1]:8.2f}", flush=True)
    print(f"{'geometric mean':36}{statistics.geometric_mean(ratios):8.2f}")


if __name__ == "__main__":
    main()
