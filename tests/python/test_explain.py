"""What `explain` and `--explain` say of kernels and of CPU functions."""

import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pykern as pk
from pykern import prange

from harness.in_process import PACKAGE_FOLDER


def test_explaining_a_function_leaves_its_arrays_as_they_were() -> None:
    @pk.function
    def gather(out: Any, x: Any, order: Any, again: bool = False) -> None:
        for i in prange(len(out)):
            out[i] += 1
        for i in prange(len(out)):
            out[i] = x[order[i]]
        if again:
            for i in prange(len(out)):
                out[i] = 0

    out = np.zeros(2000)[::2]
    _, direct, indirect, unreached = gather.explain(out, np.ones(5), order=np.zeros(1000, int)).split("The `prange`")
    assert "Checks: none" in direct and "Checks: 1 left" in indirect and "Form: " in indirect
    assert "ran no iteration of it" in unreached
    assert not out.any()


def test_explaining_a_kernel_runs_nothing() -> None:
    @pk.kernel
    def bump(x: Any, step: Any = None) -> None:
        x[pk.global_id(0)] += 1 if step is None else step

    x = np.zeros(100)
    assert "Checks: none" in bump.explain(x, backend="c")
    assert "Checks: 1 left" in bump.explain(x, step=2, global_size=101, backend="c")
    assert "in Python" in bump.explain(x, backend="python")
    assert not x.any()


FILE = """\
import pykern as pk

def clear(x: pk.Array[pk.f64], i: int):
    x[i] = 0

@pk.function
def survey(x: pk.Array[pk.f64]):
    best, at, h = -1.0, -1, 0
    for i in pk.prange(len(x)):
        if x[i] >= best:
            best, at = x[i], i
        clear(x, i)
    for i in pk.prange(3):
        h = h * 31 + i
    return at, h
"""


def command(*args: object) -> subprocess.CompletedProcess[str]:
    line = [sys.executable, "-m", "pykern", *map(str, args)]
    return subprocess.run(line, capture_output=True, text=True, cwd=PACKAGE_FOLDER)


def test_the_command_explains_and_runs_a_function(tmp_path: Path) -> None:
    path = tmp_path / "survey.py"
    path.write_text(FILE)
    compiled, ran = command("compile", path, "--explain"), command("run", path, "x=ones:1000", "--explain")
    for done in (compiled, ran):
        assert re.search(r"(?s)survey.py:9 runs in parallel.*Checks.*Form.*:13 runs in order, because `h`", done.stdout)
        assert done.stderr.startswith("warning: this `prange` runs in order")
    assert re.search(r"(?s)\nx: .*\nsurvey returned \(999, 33\)", ran.stdout)
    assert command("run", path, "x=ones:4", "--global-size", 4).returncode == 2


def test_the_command_explains_kernels_and_typed_functions_together(tmp_path: Path) -> None:
    path = tmp_path / "both.py"
    kernel = "@pk.kernel\ndef fill(x: pk.Array[int]):\n    x[pk.global_id(0)] = 1\n"
    path.write_text(f"{FILE}\n{kernel}\n@pk.function\ndef twice(n):\n    return 2 * n\n")
    assert re.findall(r"(?m)^\w+", command("compile", path, "--explain").stdout) == ["fill", "survey"]
    assert "--type" in command("compile", path, "--explain", "--kernel", "twice").stderr
    assert "no `prange`" in command("compile", path, "--explain", "--kernel", "twice", "--type", "n=int").stdout
