"""How each job's time on `c` grows with ten times the work.

scripts/build-python --release && PYTHONPATH=python python benches/scaling.py
"""

import math
import statistics
import time

import pykern as pk

import further_jobs
import jobs
from further_workloads import further_workloads
from workloads import Workload, workloads

ROUNDS = 7
ROUND_SECONDS = 0.1


def work(job: Workload) -> float:
    """The work-items, times the turns of their inner loop where that grows too. The job has been run."""
    if job.kernel in ("mandelbrot", "collatz"):
        return float(job.outputs[0].sum())
    turns = len(job.inputs[0]) if job.kernel.startswith(("vortex", "matmul")) else 1
    return math.prod(job.size) * turns


def milliseconds(job: Workload) -> float:
    kernel = getattr(jobs, job.kernel, None) or getattr(further_jobs, job.kernel)
    times: list[float] = []
    while sum(times) < ROUND_SECONDS or len(times) < 3:
        start = time.perf_counter()
        kernel(*job.arguments, global_size=job.size, local_size=job.local_size)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def main() -> None:
    pk.set_backend("c")
    usual, larger = (workloads(scale=scale) | further_workloads(scale=scale) for scale in (1, 10))
    print("| Job | ms | Larger, ms | Growth of time, over that of work |\n|---|---|---|---|")
    for name in (name for name, job in usual.items() if name == job.kernel):
        pair = usual[name], larger[name]
        rounds = [[milliseconds(job) for job in pair] for _ in range(ROUNDS)]
        before, after = map(statistics.median, zip(*rounds, strict=True))
        growth = after / before / (work(pair[1]) / work(pair[0]))
        print(f"| {name} | {before:.3g} | {after:.3g} | {growth:.2f} |", flush=True)


if __name__ == "__main__":
    main()
