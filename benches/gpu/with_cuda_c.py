"""`handwritten.cu`, built with NVRTC's default options and launched through the driver API."""

import functools
import math
from ctypes import c_void_p
from pathlib import Path

import numpy as np

import libcuda
from timing import Measurement, measured
from workloads import Workload

# Where the kernel leaves the block free, the fastest of these counts, as if its author had tuned it.
BLOCKS: dict[int, list[tuple[int, ...]]] = {
    1: [(64,), (128,), (256,), (512,)],
    2: [(4, 32), (8, 32), (16, 16), (1, 256)],
}
SOURCE = Path(__file__).with_name("handwritten.cu").read_text()


@libcuda.current()
def measure(job: Workload) -> Measurement:
    function, stream = libcuda.function(SOURCE, job.kernel), libcuda.new_stream()
    wait = functools.partial(libcuda.call, "cuStreamSynchronize", stream)

    def parameter(value: np.ndarray | np.generic) -> c_void_p:
        if isinstance(value, np.generic):
            return c_void_p(int.from_bytes(value.tobytes(), "little"))
        libcuda.write(address := libcuda.allocate(value.nbytes), value, stream)
        return address

    words = [parameter(value) for value in [*job.arguments, *map(np.int32, job.size)]]
    outputs = list(zip(words, job.outputs, strict=False))

    def with_block(block: tuple[int, ...]) -> Measurement:
        grid = [math.ceil(size / items) for size, items in zip(job.size, block, strict=True)]
        sizes = [*[*reversed(grid), 1, 1][:3], *[*reversed(block), 1, 1][:3]]
        arguments = (function, *sizes, 0, stream, libcuda.parameters(words), None)
        # This launch is checked. The timed ones go straight to the driver, to keep Python's share of them small.
        libcuda.call("cuLaunchKernel", *arguments)
        for address, zeros in outputs:
            libcuda.write(address, zeros, stream)
        launch = functools.partial(libcuda.driver().cuLaunchKernel, *arguments)
        return measured(launch, wait, lambda: [libcuda.read(address, like, stream) for address, like in outputs])

    fastest = min(map(with_block, [job.local_size] if job.local_size else BLOCKS[len(job.size)]), key=lambda it: it[0])
    for value, address in zip(job.arguments, words, strict=False):
        if isinstance(value, np.ndarray):
            libcuda.free(address)
    return fastest
