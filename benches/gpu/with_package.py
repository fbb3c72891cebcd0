"""The jobs' kernels, with checks on, launched from Python. They fuse multiplies and adds, as NVRTC does by default."""

from functools import partial
from typing import Any

import numpy as np
import pykern as pk

from timing import Measurement, measured
from with_pykern import file_of
from workloads import Workload


def measure(job: Workload) -> Measurement:
    pk.set_backend("cuda")
    kernel = pk.Kernel(file_of(job).read_text(), job.kernel, fp="fused")
    arguments: list[Any] = [pk.asarray(each) if isinstance(each, np.ndarray) else each.item() for each in job.arguments]
    sizes: dict[str, Any] = {"global_size": job.global_size, "local_size": job.local_size}
    launch = partial(kernel, *arguments, **{name: size for name, size in sizes.items() if size})
    return measured(launch, pk.synchronize, lambda: [output.numpy() for output in arguments[: len(job.outputs)]])
