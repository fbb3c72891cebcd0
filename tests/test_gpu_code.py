"""What makes code fast on a GPU, read from the launched source and from what NVRTC makes of it."""

import functools
import re

import pytest

import nvrtc
from harness.command import ROOT, output_of

JOBS = ROOT / "benches" / "jobs.py"
SINGLE = ["saxpy", "black_scholes", "mandelbrot", "stencil", "matmul", "matmul_tiled"]
DOUBLE = ["axpb_sin", "vortex", "vortex_tiled", "spmv"]

MIXED = """
import math

SCALE = 0.1

def blend(a, b, weight=0.25):
    return a * (1 - weight) + b * weight

@kernel
def sample(out: Array[f32], x: Array[f32]):
    i = global_id(0)
    total, floor = 0, -1.5
    for k in range(4):
        total += x[k] * SCALE / (i + 1)
    sign = 1.0 if total > 0 else -1.0
    out[i] = sign * max(blend(total, math.sqrt(x[i]) * math.pi), floor) ** 2 + round(x[i])
"""


@functools.cache
def launched(name, backend="cuda", *flags):
    return output_of("compile", JOBS, "--kernel", name, "--backend", backend, "--as-launched", *flags)


@pytest.mark.parametrize("name", SINGLE)
def test_f32_job_has_no_f64_instruction(name):
    assert ".f64" not in nvrtc.ptx(launched(name), 90)
    assert "double" not in launched(name, "opencl")


def test_python_scalars_bring_no_f64(tmp_path):
    (path := tmp_path / "mixed.py").write_text(MIXED)
    assert "double" not in output_of("compile", path, "--backend", "opencl", "--as-launched")
    assert ".f64" not in nvrtc.ptx(output_of("compile", path, "--backend", "cuda", "--as-launched"), 90)


@pytest.mark.parametrize("name", SINGLE + DOUBLE)
def test_no_register_spills(name):
    assert nvrtc.spill_bytes(launched(name, "cuda", "--checks", "off"), 90) == 0
    # With every check left in, ptxas may give up a word or two to fit another block on a multiprocessor.
    assert nvrtc.spill_bytes(launched(name), 90) <= 16


@pytest.mark.parametrize("name", SINGLE + DOUBLE)
def test_inputs_are_read_through_the_read_only_cache(name):
    """The compiler may do that only for a pointer that is both const and restrict."""
    loads = re.findall(r"ld\.global\S*", nvrtc.ptx(launched(name, "cuda", "--checks", "off"), 90))
    assert all(".nc" in load for load in loads)
    assert loads or name == "mandelbrot"
    pointers = re.findall(r"__global [^,]*\*[^,]*", launched(name, "opencl", "--checks", "off"))
    # With `restrict`, a compiler may move the accesses to a written array across a barrier.
    has_barriers = name.endswith("tiled")
    assert pointers and all(("restrict" in each) == ("const" in each or not has_barriers) for each in pointers)


@pytest.mark.parametrize("name", ["saxpy", "stencil", "matmul", "matmul_tiled"])
def test_indices_have_32_bits(name):
    assert not re.search(r"(mul|mad)\.lo\.[su]64", nvrtc.ptx(launched(name), 90))


@pytest.mark.parametrize("name", ["mandelbrot", "stencil", "matmul", "matmul_tiled"])
def test_neighbouring_threads_take_the_contiguous_axis(name):
    assert re.search(r"global_id_1_ =[^;]*threadIdx\.x", launched(name))
    assert re.search(r"global_id_1_ = (\(int\))?get_global_id\(0\)", launched(name, "opencl"))


def test_checks_do_not_stop_a_loop_that_only_reads_from_unrolling():
    assert nvrtc.ptx(launched("spmv"), 90).count("mul.rn.f64") >= 5


def test_the_hardware_converts_halves(tmp_path):
    (path := tmp_path / "halves.py").write_text("@kernel\ndef sample(x: Array[f16]):\n    x[global_id(0)] *= 3\n")
    text = nvrtc.ptx(output_of("compile", path, "--backend", "cuda", "--as-launched"), 90)
    assert (text.count("cvt.f32.f16"), text.count("cvt.rn.f16.f32")) == (1, 1)
    assert "vstore_half_rte" in output_of("compile", path, "--backend", "opencl", "--as-launched")
