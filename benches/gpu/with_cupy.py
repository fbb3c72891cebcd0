"""The jobs as CuPy's array code, which calls cuBLAS for a matrix product."""

import cupy
import numpy as np

from timing import Measurement, measured
from workloads import Workload

HAS_TILED_FORMS = False


def measure(job: Workload) -> Measurement:
    arguments = [cupy.asarray(value) if isinstance(value, np.ndarray) else value for value in job.arguments]
    return measured(
        lambda: job.compute(cupy, *arguments),
        cupy.cuda.runtime.deviceSynchronize,
        lambda: [cupy.asnumpy(output) for output in arguments[: len(job.outputs)]],
    )
