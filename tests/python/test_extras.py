"""What works with no C compiler, and how the packages that the extras install are found.

`tests/packaging` installs the real ones.
"""

import shutil

from harness.command import ROOT
from harness.in_process import run_script

START = """
        import sys
        sys.path.append(sys.path[0] + "/packages")
        import numpy as np, pykern as pk
        from pykern.__main__ import main

        @pk.kernel
        def double(y: pk.Array[pk.f64]):
            y[pk.global_id(0)] *= 2
"""


def run_bare(folder, script):
    """With no program to be found, and no environment active."""
    nothing = dict.fromkeys(["PATH", "HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"], str(folder))
    return run_script(folder, START + script, CC="", **nothing)


def test_the_python_back_end_and_compile_need_no_compiler(tmp_path):
    script = f"""
        with pk.use_backend("python"):
            y = pk.asarray(np.array([3.0, 1.0, 2.0]))
            double(y)
            assert y.copy().numpy().tolist() == [6, 2, 4] and not pk.zeros(2, np.int8).numpy().any()
            y[::2] = 5
            assert y[::2].copy().numpy().tolist() == [5, 5]
        for backend in ("c", "opencl", "cuda"):
            for more in ([], ["--as-launched"], ["--emit", "header"]):
                sys.argv[1:] = ["compile", {str(ROOT / "kernels/saxpy.py")!r}, "--backend", backend, *more]
                assert main() == 0 and "double" in double.source(backend)
        try:
            double(np.ones(1), backend="c")
        except pk.BackendError as error:
            print(error)
    """
    assert "pip install 'pykern-jit[cc]'" in run_bare(tmp_path, script)


def test_a_compiler_is_found_on_pythons_path_once_it_is_installed(tmp_path):
    (tmp_path / "waiting/ziglang").mkdir(parents=True)
    (stand_in := tmp_path / "waiting/ziglang/zig").write_text(
        f'#!/bin/sh\n[ "$1" = cc ] && shift && PATH=/usr/bin:/bin exec {shutil.which("clang")} "$@"\n'
    )
    stand_in.chmod(0o755)
    script = """
        import os, pytest
        y = np.ones(1)
        pytest.raises(pk.BackendError, double, y)
        os.rename("waiting", "packages")
        double(y)
        assert y[0] == 2
    """
    run_bare(tmp_path, script)


def test_nvrtc_is_found_in_an_environment_that_is_not_active(tmp_path):
    script = f"""
        sys.argv[1:] = ["compile", {str(ROOT / "kernels/saxpy.py")!r}, "--emit", "ptx"]
        assert main() == 0
    """
    assert ".entry saxpy" in run_bare(tmp_path, script)
