"""The kernels of `jobs.cl`, through PyOpenCL, on the only platform that the process can see."""

import functools
import time
from pathlib import Path

import numpy as np
import pyopencl as cl

from contender import Prepared
from workloads import Workload

PARTS = 64
GROUPS: dict[int, list[tuple[int, ...] | None]] = {1: [None, (128,)], 2: [None, (128, 1), (32, 4)]}


@functools.cache
def built() -> tuple[cl.Context, cl.CommandQueue, cl.Program]:
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    source = Path(__file__).with_name("jobs.cl").read_text()
    return context, cl.CommandQueue(context), cl.Program(context, source).build()


def prepare(job: Workload) -> Prepared:
    """Keeps the quickest of a few sizes of group."""
    context, queue, program = built()
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    arguments = [cl.Buffer(context, flags, hostbuf=value) if value.ndim else value for value in job.arguments]
    name, size = job.kernel, job.size[::-1]
    groups: list[tuple[int, ...] | None] = [job.local_size] if job.local_size else GROUPS[len(size)]
    if name == "histogram":
        arguments.append(np.int32(size[0]))
        name, size, groups = "histogram_in_parts", (PARTS,), [(1,)]
    kernel = cl.Kernel(program, name)
    kernel.set_args(*arguments)

    def seconds(group: tuple[int, ...] | None) -> float:
        start = time.perf_counter()
        cl.enqueue_nd_range_kernel(queue, kernel, size, group).wait()
        return time.perf_counter() - start

    def results() -> list[np.ndarray]:
        outputs = [np.empty_like(output) for output in job.outputs]
        for output, buffer in zip(outputs, arguments, strict=False):
            cl.enqueue_copy(queue, output, buffer)
        return outputs

    groups = [group for group in groups if not np.any(np.mod(size, group or 1))]
    best = min(groups, key=lambda group: min(seconds(group) for _ in range(3))) if len(groups) > 1 else groups[0]
    return Prepared(lambda: seconds(best), results)
