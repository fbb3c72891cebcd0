"""OpenCL devices with no `f64`, whose kernels allow only small groups. Oclgrind passes for one."""

import subprocess

import pytest

from harness.in_process import python_command

HEADING = """
import math
import numpy as np
import pykern as pk
from numpy.testing import assert_allclose, assert_array_equal
from pykern import f32, global_id

pk.set_backend("opencl")
x = np.random.default_rng(0).standard_normal(2500, np.float32)
"""

KERNELS = """
def scaled(value, factor):
    return value * factor

@pk.kernel
def step(x, z, dt: float, floor: float, unused: float, turn: complex):
    i = global_id(0)
    half = 0.5
    if i % 2:
        half = -dt
    x[i] = max(scaled(x[i], dt), floor) + x[i] * half
    z[i] *= turn

want, z = np.maximum(x * 0.1, -0.05) + x * f32([0.5, -0.1] * (len(x) // 2)), x.astype(np.complex64)
turned = z * (0.1 + 0.3j)
step(x, z, 0.1, -0.05, 1e300, 0.1 + 0.3j)
assert_array_equal(x, want)
assert_allclose(z, turned, rtol=1e-6)

@pk.kernel
def needs_them(x, dt: float):
    i = global_id(0)
    x[i] *= dt
    x[i] += scaled(dt, dt)

try:
    needs_them(x, 0.1)
except pk.BackendError as error:
    print(error)
"""

ALGORITHMS = """
keys = (x * 1e8).astype(np.int32)
assert pk.reduce(keys, "max") == keys.max()
assert_allclose(pk.reduce(x, initial=0.5), x.sum() + 0.5, rtol=1e-4)
assert_array_equal(pk.scan(keys), keys.cumsum())
assert_array_equal(pk.argsort(x), np.argsort(x, stable=True))
"""


def run_on_a_small_gpu(folder, script):
    command = python_command(folder, HEADING + script, PYKERN_OPENCL_AS="small-gpu")
    command["args"] = ["oclgrind", "--data-races", *command["args"]]
    ended = subprocess.run(**command, capture_output=True, timeout=120)
    assert ended.returncode == 0 and "\tKernel: " not in ended.stderr, ended.stderr
    return ended.stdout


def test_a_kernel_runs_unless_its_arithmetic_needs_f64(tmp_path):
    printed = run_on_a_small_gpu(tmp_path, KERNELS)
    assert "kernel `needs_them` uses 64-bit floats" in printed and "return value * factor" in printed


@pytest.mark.slow
def test_the_algorithms_keep_within_each_kernels_limit(tmp_path):
    run_on_a_small_gpu(tmp_path, ALGORITHMS)
