"""The kernels of `jobs.py` and `further_jobs.py`, launched from Python."""

from typing import Any

import pykern as pk

import further_jobs
import jobs
from contender import Prepared, on_host
from workloads import Workload


def prepare(job: Workload, backend: str, **settings: Any) -> Prepared:
    function = getattr(jobs, job.kernel, None) or getattr(further_jobs, job.kernel)
    kernel = pk.kernel(**settings)(function.__wrapped__)
    sizes: dict[str, Any] = {"global_size": job.size, "local_size": job.local_size}
    pk.set_backend(backend)
    if backend == "c":
        return on_host(job, lambda *arguments: kernel(*arguments, **sizes))
    arguments = [pk.asarray(value) if value.ndim else value for value in job.arguments]

    def run() -> None:
        kernel(*arguments, **sizes)
        pk.synchronize()

    return Prepared(run, lambda: [array.numpy() for array in arguments[: len(job.outputs)]])
