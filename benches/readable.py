"""Times the readable OpenCL of the race's jobs against the kernels of `peers/jobs.cl`.

    target/peers/bin/python benches/readable.py [--jobs A,B] [FLAGS FOR pykern compile]

It launches what `--emit json` describes, on the first OpenCL platform. `benches/race` makes that environment.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl

HERE = Path(__file__).parent
sys.path.append(str(HERE / "peers"))

from by_opencl import GROUPS, built  # noqa: E402
from further_workloads import further_workloads  # noqa: E402
from workloads import Workload, workloads  # noqa: E402

SECONDS_FOR_EACH = 1.5
Launch = Callable[[], float]


def described(flags: list[str]) -> dict[str, tuple[cl.Program, Any]]:
    """Each job's program, and what the JSON says of its kernel."""
    kernels = {}
    for file in ("jobs.py", "further_jobs.py"):
        words = [
            os.environ.get("PYKERN", "pykern"),
            "compile",
            str(HERE / file),
            "--backend",
            "opencl",
            "--emit",
            "json",
        ]
        found = json.loads(subprocess.run([*words, *flags], check=True, stdout=subprocess.PIPE).stdout)
        program = cl.Program(built()[0], found["source"]).build(found["options"])
        kernels |= {kernel["name"]: (program, kernel) for kernel in found["kernels"]}
    return kernels


def quickest(job: Workload, kernel: cl.Kernel, size: tuple[int, ...]) -> Launch:
    """A launch with the best of the sizes of group that the race tries."""

    def seconds(group: tuple[int, ...] | None) -> float:
        start = time.perf_counter()
        cl.enqueue_nd_range_kernel(built()[1], kernel, size, group).wait()
        return time.perf_counter() - start

    groups = [job.local_size] if job.local_size else GROUPS[len(size)]
    groups = [group for group in groups if not np.any(np.mod(size, group or 1))]
    best = min(groups, key=lambda group: min(seconds(group) for _ in range(3)))
    return lambda: seconds(best)


def compare(job: Workload, program: cl.Program, description: Any) -> tuple[float, float]:
    """The median seconds of the kernel in `jobs.cl` and of ours. They take turns, on the same buffers."""
    context, queue, by_hand = built()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    arguments = [cl.Buffer(context, flags, hostbuf=value) if value.ndim else value for value in job.arguments]
    parameters = description["parameters"]
    given = dict(zip((parameter["name"] for parameter in parameters), job.arguments, strict=False))
    extents = [np.int64(given[each["of"]].shape[each["axis"]]) for each in parameters[len(arguments) :]]
    theirs, ours = cl.Kernel(by_hand, job.kernel), cl.Kernel(program, description["symbol"])
    theirs.set_args(*arguments)
    ours.set_args(*arguments, *extents)
    size = tuple(job.size[axis] for axis in description["axes"])

    cl.enqueue_nd_range_kernel(queue, ours, size, job.local_size)
    results = [np.empty_like(output) for output in job.outputs]
    for result, buffer in zip(results, arguments, strict=False):
        cl.enqueue_copy(queue, result, buffer)
    if not job.agrees(results, job.answers()):
        raise SystemExit(f"{job.kernel} gives the wrong answer")

    launches, times = [quickest(job, theirs, job.size[::-1]), quickest(job, ours, size)], []
    while len(times) < 7 or sum(map(sum, times)) < SECONDS_FOR_EACH:
        times.append([launch() for launch in launches])
    return statistics.median(pair[0] for pair in times), statistics.median(pair[1] for pair in times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=lambda names: names.split(","), help="only these")
    options, flags = parser.parse_known_args()
    kernels, jobs, ratios = described(flags), workloads() | further_workloads(), []
    print(f"{built()[0].devices[0].platform.name}\n{'job':16}{'jobs.cl':>10}{'readable':>10}{'ratio':>8}")
    for name in options.jobs or kernels:
        theirs, ours = compare(jobs[name], *kernels[name])
        ratios.append(ours / theirs)
        print(f"{name:16}{theirs * 1e3:8.2f}ms{ours * 1e3:8.2f}ms{ratios[-1]:8.2f}", flush=True)
    print(f"{'geometric mean':36}{statistics.geometric_mean(ratios):8.2f}")


if __name__ == "__main__":
    main()
