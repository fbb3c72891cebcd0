"""Functions with array code, through the command."""

import re

import numpy as np
import pytest

from harness.command import output_of, pykern

SOURCE = """\
import numpy as np
from pykern import Array2D, f64, function


@function
def relax(u: Array2D[f64], steps: int):
    for _ in range(steps):
        u[1:-1] = 0.5 * (u[2:] + u[:-2])
    return np.abs(u - u.mean(axis=0)).max(axis=1), u.T, u[0, 0]
"""


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "relax.py").write_text(SOURCE)
    return path


@pytest.mark.parametrize("backend", ["c", "opencl", "cuda"])
def test_compile_shows_the_kernels_of_each_line(backend, path):
    source = output_of("compile", path, "--backend", backend)
    assert set(re.findall(r"relax_line_(\d+)", source)) == {"8", "9"}
    assert re.search(r"= 0.5\s+\* \(u_2\[", source)
    assert not re.search(r"turn_|_pair|[*/%] 1\b(?!\.)|< 1;", source)


def test_check_covers_functions(path):
    assert "ok (relax)" in output_of("check", path)
    path.write_text(SOURCE.replace("u.T", "v.T") + "\n@kernel\ndef fine(y: Array[f64]):\n    y[0] = 1\n")
    assert pykern("check", path).refused


def test_run_saves_the_arrays_that_are_returned(path, tmp_path):
    u, scope = np.random.default_rng(0).integers(0, 9, (8, 3)).astype(float), {}
    np.save(tmp_path / "u.npy", u)
    exec(SOURCE.replace("@function", "").replace("from pykern", "#").replace(": Array2D[f64]", ""), scope)
    words = ["run", path, "u=u.npy", "steps=2", "--out", "return=0.npy", "--out"]
    assert pykern(*words, "return.2=2.npy", folder=tmp_path).refused and not (tmp_path / "0.npy").exists()
    assert pykern(*words, "return.1=1.npy", folder=tmp_path).succeeded
    for at, wanted in enumerate(scope["relax"](u, 2)[:2]):
        np.testing.assert_array_equal(np.load(tmp_path / f"{at}.npy"), wanted, strict=True)
