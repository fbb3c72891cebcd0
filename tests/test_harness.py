"""What makes the suite cheap hides nothing."""

import os
import signal

import numpy as np
import pytest

import oracle
from harness import Case
from harness.command import SCRATCH
from harness.snippets import write

SOURCE = """
@kernel
def store(x: Array[i64], at: int):
    x[at] = 7

@kernel
def endless(x: Array[i64]):
    while atomic_add(x, 0, 0) == 0:
        pass

@kernel
def with_built_ins(x: Array[f32], h: Array[f16], k: Array[i32]):
    i = global_id(0)
    x[i] = max(math.sin(x[i]), math.hypot(h[i], k[i]))
    local_barrier()
    atomic_max(k, 0, abs(k[i]))
"""


@pytest.fixture
def module(tmp_path):
    return oracle.load(write(tmp_path, SOURCE))


def test_a_crash_or_a_hang_fails_its_own_case_and_not_the_next(module, tmp_path):
    sound = Case(module.store, np.zeros(3, int), 1)
    sound.check("opencl", tmp_path)
    crashed, _ = Case(module.store, np.zeros(3, int), 2**44, flags=["--checks", "off"]).run("opencl", tmp_path)
    assert crashed.status == -signal.SIGSEGV, str(crashed)
    hung, _ = Case(module.endless, np.zeros(1, int)).run("opencl", tmp_path, timeout=0.2)
    assert hung.status is None, str(hung)
    sound.check("opencl", tmp_path)


@pytest.mark.slow
def test_pocls_shorter_header_gives_the_same_machine_code(module, tmp_path, monkeypatch):
    case = Case(module.with_built_ins, *(np.ones(64, kind) for kind in ("f4", "f2", "i4")))

    def machine_code(cache):
        outcome, _ = case.run("opencl", tmp_path, {"POCL_CACHE_DIR": str(cache)})
        assert outcome.succeeded, str(outcome)
        (library,) = cache.rglob("with_built_ins*.so")
        return library.read_bytes()

    if not os.environ.get("OCL_ICD_VENDORS", "").startswith(SCRATCH):
        pytest.skip("the tests are using the drivers as they are")
    shortened = machine_code(tmp_path / "shortened")
    monkeypatch.delenv("OCL_ICD_VENDORS")
    assert machine_code(tmp_path / "whole") == shortened
