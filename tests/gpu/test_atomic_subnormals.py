"""Atomic sums keep subnormals, though CUDA's own `atomicAdd` flushes those of `f32` in global memory."""

import numpy as np
import pytest

import oracle
from harness import Case, configurations
from harness.snippets import write

SOURCE = """
    @kernel
    def add(sums, at, values):
        i = global_id(0)
        sums[at[i]] += values[i]
"""
# Every pair from around the subnormals, and from around the least value that goes to the hardware's addition.
POWERS = np.ldexp(np.float32(1), [-149, -127, -126, -125, -104, -103, -102, -101, -100, 0])
SIZES = np.concatenate([POWERS, np.nextafter(POWERS, 0), np.nextafter(POWERS, 2)])
SUMS, VALUES = (each.ravel() for each in np.meshgrid(*[np.concatenate([SIZES, -SIZES])] * 2))


@pytest.mark.parametrize("configuration", configurations.chosen(["cuda"]))
@pytest.mark.parametrize("dtype", [np.complex64, np.float32])
def test_an_atomic_sum_has_numpys_bits(dtype, configuration, tmp_path):
    sums, values = SUMS.astype(dtype), VALUES.astype(dtype)
    kernel = oracle.load(write(tmp_path, SOURCE)).add
    Case(kernel, sums, np.arange(len(sums)), values, want={"sums": sums + values}).check(configuration, tmp_path)
